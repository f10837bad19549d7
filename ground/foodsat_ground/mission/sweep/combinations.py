"""A mission with each combination of the varied values put in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from foodsat_ground.mission.mission_file import Mission
from foodsat_ground.mission.settings import PlanSettings, SimulateSettings
from foodsat_ground.mission.sweep.keys import STATIONS, SettingPath, places_of
from foodsat_ground.mission.sweep.words import label_of
from foodsat_ground.passes.opening import designs_of
from foodsat_ground.passes.spacecraft import Spacecraft, checked_spacecraft
from foodsat_ground.settings import Settings, fill, is_switch
from foodsat_ground.stage import naming
from foodsat_ground.tasking.settings import CAMERA_FAULTS
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MAIN_POLICY

ON, OFF = ("on", "true", "yes"), ("off", "false", "no", "none")
# Each sets an orbit's inclination, so a varied one takes the place of the other.
TILTS = {"inclination_deg", "local_time"}
OF_PIXELS = ("imagery", *CAMERA_FAULTS.split())

Axes = Sequence[tuple[str, list[Any]]]
Changes = Mapping[tuple[str, ...], Any]


@dataclass(frozen=True)
class Combination:
    values: dict[str, str]  # by key, as the user wrote them
    plan: PlanSettings
    simulate: SimulateSettings
    designs: dict[str, Spacecraft]  # empty for a pass down the map

    @property
    def source(self) -> str:
        return f"--vary {label_of(self.values)}"

    def input_paths(self) -> list[Path]:
        return [*self.plan.input_paths(), *self.simulate.input_paths()]


def flown_plan(mission: Mission) -> PlanSettings:
    plans = {plan.name: plan for plan in mission.plans}
    passes = [plan.name for plan in mission.plans if plan.mission == "pass"]
    name = mission.simulate.name or (passes[0] if len(passes) == 1 else MAIN_POLICY)
    if not passes:
        raise FoodsatError('a sweep flies passes, and this mission has none. Add `mission = "pass"`.')
    if name not in passes:
        raise FoodsatError(f"say which plan to fly with `name` in [simulate]: {', '.join(passes)}.")
    return plans[name]


def combinations_of(mission: Mission, plan: PlanSettings, axes: Axes, pixels: bool) -> list[Combination]:
    """All are checked here, before any is flown."""
    places = [places_of(key) for key, _ in axes]
    every = [place for own in places for place in own]
    if twice := [place for place in every if every.count(place) > 1]:
        raise FoodsatError(f"--vary: {twice[0]} is varied twice. Give all its values at once.")
    combinations = []
    for values in product(*(values for _, values in axes)):
        changes = {place: value for own, value in zip(places, values, strict=True) for place in own}
        written = {key: _text(value) for (key, _), value in zip(axes, values, strict=True)}
        with naming(f"--vary {label_of(written)}"):
            own = _plan(plan, _at(changes, "plan"), _at(changes, "constellation"))
            designs = _designs(own, _at(changes, "spacecraft"))
            simulate = _simulate(mission, _at(changes, "simulate"), pixels)
        combinations.append(Combination(written, own, simulate, designs))
    return combinations


def _text(value: Any) -> str:
    return "on" if value is True else "off" if value is False or value is None else str(value)


def _at(changes: Mapping[SettingPath, Any], home: str) -> Changes:
    return {place.path: value for place, value in changes.items() if place.home == home}


def _changed(model: type[Settings], given: Mapping[str, Any], changes: Changes) -> dict[str, Any]:
    """`off` leaves a setting out, unless it is a switch."""
    content = dict(given)
    for (name,), value in changes.items():
        content[name] = value
        if _text(value).lower() in OFF and not is_switch(model.model_fields[name].annotation):
            del content[name]
    return content


def _plan(plan: PlanSettings, changes: Changes, orbits: Changes) -> PlanSettings:
    content = _changed(PlanSettings, plan.given(), changes)
    varied = fill(PlanSettings, content, ".".join, refuse_idle=False)
    # The mission's weather, say, is no fault where cloud is switched off for a comparison.
    for name in varied.idle().keys() - {name for (name,) in changes}:
        del content[name]
    if orbits:
        if not (constellation := fill(PlanSettings, content, ".".join).constellation):
            raise FoodsatError("the mission has no [constellation]. Add one in place of `tle`.")
        replaced = TILTS if TILTS & {name for (name,) in orbits} else set()
        kept = {name: value for name, value in constellation.given().items() if name not in replaced}
        content["constellation"] = _changed(type(constellation), kept, orbits)
    return fill(PlanSettings, content, ".".join)


def _simulate(mission: Mission, changes: Changes, pixels: bool) -> SimulateSettings:
    if not pixels and (idle := [name for (name,) in changes if name in OF_PIXELS]):
        raise FoodsatError(f"`{idle[0]}` has an effect only with --pixels. Add that.")
    # The mission's own may hold values that do not count as given.
    base = mission.simulate
    content = {name: getattr(base, name) for name in base.changed(SimulateSettings)}
    content = {name: value for name, value in content.items() if pixels or name not in OF_PIXELS}
    settings = fill(SimulateSettings, _changed(SimulateSettings, content, changes), ".".join)
    settings = settings.as_defaults(content.keys() - base.model_fields_set - {name for (name,) in changes})
    settings.refuse_idle(mission="pass")
    return settings


def _designs(plan: PlanSettings, changes: Changes) -> dict[str, Spacecraft]:
    if not plan.has_orbits:
        if changes:
            raise FoodsatError("a pass down the map has no spacecraft. Add `tle` or a [constellation].")
        return {}
    designs = designs_of(plan)
    for source, design in designs.items():
        content = design.model_dump()
        # A table is switched last, so that its fields may be varied beside it.
        with naming(source):
            for path, value in sorted(changes.items(), key=lambda change: -len(change[0])):
                _change_design(content, path, value, switched=path[:1] in changes)
        designs[source] = checked_spacecraft(content, source)
    return designs


def _change_design(content: dict[str, Any], path: tuple[str, ...], value: Any, switched: bool) -> None:
    table, word = path[0], _text(value).lower()
    if table == STATIONS:
        listed = len(content["station"])
        if not (word.isdecimal() and 1 <= int(word) <= listed):
            raise FoodsatError(
                f"`{STATIONS}` takes the first so many of the {listed} that it lists, and at least one. List "
                "every candidate as a [[station]]."
            )
        content["station"] = content["station"][: int(word)]
    elif len(path) == 1:
        if word not in (*ON, *OFF):
            raise FoodsatError(f"`{table}` is a table, which can only be switched. Give on or off.")
        content[table] = (content[table] or {}) if word in ON else None
    else:
        if content[table] is None and switched:
            content[table] = {}
        if content[table] in (None, []):
            raise FoodsatError(f"it has no [{table}] to change. Add one.")
        for each in content[table] if table == "station" else [content[table]]:
            each[path[1]] = value
