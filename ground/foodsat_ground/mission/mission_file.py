"""A mission: the settings of every stage, as a mission file gives them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from foodsat_ground.data.bundle import case_twins
from foodsat_ground.data.files.toml import read_toml
from foodsat_ground.mission.imagery import has_use_for_imagery
from foodsat_ground.mission.settings import PlanSettings, SimulateSettings, flight_facts
from foodsat_ground.mission.tables import MissionTables, keys_of
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.map.settings import MapSettings
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.settings import InputPath, InputPaths, Settings
from foodsat_ground.weather.settings import CloudCoding, CloudSettings
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MAIN_POLICY, check_format

MISSION_FORMAT = 1
MAX_PLANS = 100


class Head(Settings):
    """The keys that belong to no stage."""

    format: int = Field(MISSION_FORMAT, ge=1, description="The version of the file's format.")
    need: InputPath | None = Field(None, description="A ready need map, in place of training and mapping.")
    caveat: str = Field("", description="A text that every report on this mission shows.")


class MapStage(MapSettings):
    imagery: InputPath = Field(description="The imagery to map.")


class CloudStage(CloudSettings):
    history: InputPaths = Field([], description="The cloud history to fit the weather to.")


STAGES: dict[str, type[Settings]] = {
    "train": TrainSettings,
    "export": ExportSettings,
    "map": MapStage,
    "clouds": CloudStage,
    "plan": PlanSettings,
    "simulate": SimulateSettings,
}


@dataclass(frozen=True)
class Mission:
    need: Path | None  # a ready map, in place of the map stage
    caveat: str
    train: TrainSettings | None
    export: ExportSettings | None
    map: MapStage | None
    clouds: CloudStage | None
    plans: list[PlanSettings]
    simulate: SimulateSettings

    def input_paths(self) -> list[Path]:
        stages = self.train, self.export, self.map, self.clouds, *self.plans, self.simulate
        paths = [path for settings in stages if settings for path in settings.input_paths()]
        return [*paths, self.need] if self.need else paths

    def simulation(self, flags: Mapping[str, Any]) -> SimulateSettings:
        """Return [simulate] under these flags. One that would do nothing is refused before the long build."""
        settings = self.simulate.model_copy(update=flags)
        name = settings.name or MAIN_POLICY
        flown = next((plan for plan in self.plans if plan.name == name), self.plans[0])
        if settings.imagery and "imagery" not in settings.model_fields_set and flown.has_orbits:
            from foodsat_ground.passes.opening import designs_of

            if not has_use_for_imagery(flown, designs_of(flown).values(), scores_captures=True):
                settings = settings.model_copy(update={"imagery": None})
        settings.refuse_idle(**flight_facts(flown.mission, flown.has_orbits, bool(self.train)))
        return settings


def read_mission(path: Path) -> Mission:
    content = read_toml(path)
    if isinstance(version := content.get("format"), int):
        check_format(str(path), version, MISSION_FORMAT)
    file = MissionTables(content, path, STAGES)
    file.refuse_unknown_keys([Head, *STAGES.values()])
    head = file.stage(Head, "")
    train = file.stage(TrainSettings, "train") if "train" in file.tables or "survey" in file.top else None
    plans = _plans(file)
    fits_weather = "clouds" in file.tables or "history" in file.top or "chain" in file.top
    _check_stages(file, bool(train), bool(head.need), fits_weather, plans)

    mapping = file.stage(MapStage, "map") if train and not head.need else None
    if train and mapping and train.imagery != mapping.imagery and "pixel_size_m" in file.top:
        # It may be meant for only one of the two, where the other states its own.
        train, mapping = train.as_defaults(["pixel_size_m"]), mapping.as_defaults(["pixel_size_m"])
    export = file.stage(ExportSettings, "export", from_run=True) if train else None
    clouds = file.stage(CloudStage, "clouds") if fits_weather else None
    simulate = _simulation(file, train, mapping, plans)
    file.refuse_unused_keys()
    return Mission(head.need, head.caveat, train, export, mapping, clouds, plans, simulate)


def _plans(file: MissionTables) -> list[PlanSettings]:
    tables = file.tables.get("plan", {})
    tables = tables if isinstance(tables, list) else [tables]
    if len(tables) > MAX_PLANS:
        raise FoodsatError(f"{file.path}: it has {len(tables)} plans, and the limit is {MAX_PLANS}.")
    # Given to all the plans, `replace` would leave only the last.
    shared = keys_of(PlanSettings) - ({"replace"} if len(tables) > 1 else set())
    plans = [file.filled(PlanSettings, "plan", table, shared) for table in tables]
    names = [plan.name for plan in plans]
    if len(set(names)) < len(names):
        raise FoodsatError(f"{file.path}: two plans have one name. Give each [[plan]] a `name` of its own.")
    if twins := case_twins(names):
        raise FoodsatError(
            f"{file.path}: the plans `{twins[0]}` and `{twins[1]}` differ only in letter case, so a Mac or "
            "an SD card would take them for one. Rename one."
        )
    return plans


def _check_stages(
    file: MissionTables, trains: bool, has_ready_map: bool, fits_weather: bool, plans: list[PlanSettings]
) -> None:
    """Refuse stages that do not fit together."""
    path = file.path
    if not (trains or has_ready_map or all(plan.targets for plan in plans)):
        raise FoodsatError(
            f"{path}: it has no `survey` and `imagery` to learn from, and no `need` map or `targets`. "
            "Add them."
        )
    if has_ready_map and "map" in file.tables:
        raise FoodsatError(f"{path}: it has both a ready `need` map and a [map] table. Remove one.")
    for stage in "map", "export":
        if stage in file.tables and not trains:
            raise FoodsatError(f"{path}: it trains no model, so [{stage}] has no effect. Remove the table.")
    if fits_weather and any(plan.weather for plan in plans):
        raise FoodsatError(f"{path}: it has both a `weather` file and [clouds] to fit one to. Remove one.")
    if fits_weather and not any(plan.cloud for plan in plans):
        raise FoodsatError(f"{path}: cloud matters to no plan, so [clouds] has no effect. Remove the table.")


def _simulation(
    file: MissionTables, train: TrainSettings | None, mapping: MapStage | None, plans: list[PlanSettings]
) -> SimulateSettings:
    """Unless [simulate] says otherwise, it flies over the map's imagery and counts the survey's districts."""
    table = file.tables.get("simulate", {})
    settings = file.validated(SimulateSettings, "simulate", table, keys_of(SimulateSettings))
    from_top = settings.model_fields_set - table.keys()
    if not train:
        from_top.discard("imagery")  # the top-level imagery is for training and mapping
    defaults = {
        "imagery": mapping.imagery if mapping else settings.imagery if train else None,
        "districts": settings.districts or (train and train.survey),
    }
    settings = settings.model_copy(update={key: path for key, path in defaults.items() if key not in table})

    idle = [settings.idle(**flight_facts(plan.mission, plan.has_orbits, bool(train))) for plan in plans]
    always_idle = {key: reason for key, reason in idle[0].items() if all(key in each for each in idle)}
    for key, reason in always_idle.items():
        if key not in table:
            file.mark_idle(key, reason)
        # A flag may yet bring the clouds that a coding describes, so that is checked with the flags.
        elif key not in CloudCoding.model_fields:
            raise FoodsatError(f"{file.path}, [simulate], {reason}")
    file.mark_used(from_top - always_idle.keys())
    # A key that serves another plan or stage is no fault when this plan is flown.
    idle_somewhere = set().union(*idle) - (always_idle.keys() & table.keys())
    return settings.as_defaults(idle_somewhere | ({"imagery"} - table.keys()))
