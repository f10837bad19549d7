"""Runs a mission's stages, and gathers their outputs into a bundle."""

import shutil
from pathlib import Path

from foodsat_ground.data.bundle import check_out_bundle, copy_bundle
from foodsat_ground.mission.cache import CachedOutput, cached
from foodsat_ground.mission.mission_file import CloudStage, MapStage, Mission
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.spelling import spelt_as_keys
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MANIFEST, MODEL_BIN, MODEL_TFLITE, NEED_MAP, WEATHER, policy_file

DEFAULT_CACHE = "foodsat-cache"


def build(mission: Mission, out: Path, cache: Path) -> Facts:
    _check_out(mission, out, cache)
    stages = stages_before_plans(mission, cache)
    planned = _plan(mission, stages, cache)
    copy_bundle(planned.output, out, caveat=mission.caveat)
    plans = [facts | {"bundle": out, "cached": planned.facts["cached"]} for facts in planned.facts["plans"]]
    return {"bundle": out, **{name: stage.facts for name, stage in stages.items()}, "plans": plans}


def stages_before_plans(mission: Mission, cache: Path) -> dict[str, CachedOutput]:
    stages: dict[str, CachedOutput] = {}
    if mission.clouds:
        stages["clouds"] = _fit_clouds(mission.clouds, cache)
    if mission.train:
        stages["train"] = _train(mission.train, cache)
    if mission.export:
        stages["export"] = _export(stages["train"], mission.export, cache)
    if mission.map:
        stages["map"] = _map(stages["train"], mission.map, cache)
    return stages


def _check_out(mission: Mission, out: Path, cache: Path) -> None:
    if mission.train and cache.resolve().is_relative_to(out.resolve()):
        raise FoodsatError(
            f"{out}: the cache {cache} would lie in this bundle, and a cache may hold survey rows. Name "
            "another folder, or move the cache with --cache."
        )
    names = [NEED_MAP, WEATHER, *(policy_file(plan.name) for plan in mission.plans)]
    names += [MODEL_BIN, MODEL_TFLITE] if mission.train else []
    # A bundle may be built again from its own map and weather, which stay as they are.
    own = (mission.need, mission.plans[0].weather) if (out / MANIFEST).exists() else ()
    check_out_bundle(out, names, mission.input_paths(), copied=own)


# Each stage imports its pipeline only when it runs: a cached build must not wait for TensorFlow.
@spelt_as_keys(CloudStage.model_fields)
def _fit_clouds(settings: CloudStage, cache: Path) -> CachedOutput:
    def make(output: Path) -> Facts:
        from foodsat_ground.weather.stage import fit_clouds

        return fit_clouds(settings.history, output, settings)

    return cached(cache, "clouds", WEATHER, dict(settings), make)


@spelt_as_keys(TrainSettings.model_fields)
def _train(settings: TrainSettings, cache: Path) -> CachedOutput:
    def make(output: Path) -> Facts:
        from foodsat_ground.predict.train import train

        return train(output, settings)

    return cached(cache, "train", "run", dict(settings), make)


@spelt_as_keys(ExportSettings.model_fields)
def _export(run: CachedOutput, settings: ExportSettings, cache: Path) -> CachedOutput:
    def make(output: Path) -> Facts:
        from foodsat_ground.predict.export.stage import export

        return export(run.output, output, settings)

    return cached(cache, "export", "bundle", [run.sha256, dict(settings)], make)


@spelt_as_keys(MapStage.model_fields)
def _map(run: CachedOutput, settings: MapStage, cache: Path) -> CachedOutput:
    def make(output: Path) -> Facts:
        from foodsat_ground.predict.map.stage import map_need

        return map_need(run.output, settings.imagery, output, settings)

    return cached(cache, "map", NEED_MAP, [run.sha256, dict(settings)], make)


def with_fitted_weather(settings: PlanSettings, stages: dict[str, CachedOutput]) -> PlanSettings:
    if "clouds" not in stages or settings.weather or not settings.cloud:
        return settings
    return settings.model_copy(update={"weather": stages["clouds"].output})


@spelt_as_keys(PlanSettings.model_fields)
def _plan(mission: Mission, stages: dict[str, CachedOutput], cache: Path) -> CachedOutput:
    need = stages["map"].output if "map" in stages else mission.need
    plans = [with_fitted_weather(settings, stages) for settings in mission.plans]
    exported = stages.get("export")

    def make(output: Path) -> Facts:
        if exported:
            shutil.copytree(exported.output, output)
        return {"plans": [plan(need, output, settings) for settings in plans]}

    inputs = [need, exported and exported.sha256, [dict(settings) for settings in plans]]
    return cached(cache, "plan", "bundle", inputs, make)
