"""The stages as functions. Each imports its stage when called, so that none waits for another's libraries."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import Unpack

from foodsat_ground.api.arguments import as_path, output_path, settings_from
from foodsat_ground.api.keywords import (
    BuildKeywords,
    CoverageKeywords,
    ExportKeywords,
    MapKeywords,
    PassKeywords,
    RouteKeywords,
    SimulateKeywords,
    StrPath,
    SweepKeywords,
    TrainKeywords,
    WeatherKeywords,
)
from foodsat_ground.api.results import (
    BundleResult,
    CoverageResult,
    MapResult,
    PlanResult,
    SimulationResult,
    SweepResult,
    TrainResult,
    WeatherResult,
)
from foodsat_ground.settings import as_list
from foodsat_shared.manifest import MANIFEST, MODEL_TFLITE, NEED_MAP, WEATHER

if TYPE_CHECKING:
    from foodsat_ground.passes.campaign.environment.down_the_map import MapPassEnvironment
    from foodsat_ground.passes.campaign.environment.on_orbit import OrbitEnvironment

# `from` is a reserved word in Python.
PASS_KEYWORDS = {"from_": "start"}


def train_model(
    imagery: StrPath | None = None,
    survey: StrPath | None = None,
    *,
    clouds: StrPath | None = None,
    out: StrPath | None = None,
    **options: Unpack[TrainKeywords],
) -> TrainResult:
    """Train the flight network on a survey, and score it by spatial cross-validation.

    `imagery` is a GeoTIFF or a folder of scenes, and `survey` a table of sites or a file of areas. `out` is
    the run's folder. The options are the flags of `foodsat train`. With `clouds`, a folder of pictures and
    masks, in place of both, it trains a cloud detector.

    >>> run = train_model("day.tif", "survey.csv", target="stunting")
    >>> run.summary["r2"], run.held_out["surveyed"]
    """
    path, given = output_path(out, "run"), dict(options, imagery=imagery, survey=survey)
    if clouds is not None:
        from foodsat_ground.predict.clouds.settings import DetectorSettings

        given = {name: value for name, value in given.items() if value is not None}
        with settings_from(DetectorSettings, dict(given, clouds=clouds)) as detector_settings:
            from foodsat_ground.predict.clouds.stage import train_detector

            return TrainResult(path, train_detector(path, detector_settings))

    from foodsat_ground.predict.settings import TrainSettings

    with settings_from(TrainSettings, given) as settings:
        from foodsat_ground.predict.train import train

        return TrainResult(path, train(path, settings))


def export_model(
    source: StrPath, *, out: StrPath | None = None, **options: Unpack[ExportKeywords]
) -> BundleResult:
    """Make the int8 model files that fly, from a training run or your own .tflite file.

    `out` is a bundle, new or to add to. The options are the flags of `foodsat export`.

    >>> export_model(run).model.scores(frame)
    """
    from foodsat_ground.predict.export.settings import ExportSettings
    from foodsat_ground.predict.export.stage import export

    with settings_from(ExportSettings, options) as settings:
        path = output_path(out, "bundle")
        return BundleResult(path, export(as_path(source), path, settings))


def map_need(
    source: StrPath, imagery: StrPath, *, out: StrPath | None = None, **options: Unpack[MapKeywords]
) -> MapResult:
    """Map need over imagery, with the model of a training run or of a bundle.

    `out` is a GeoTIFF. The options are the flags of `foodsat map`.

    >>> need_map = map_need(run, "day.tif", area=(4, 6, 12, 14))
    >>> need_map.need.shape
    """
    from foodsat_ground.predict.map import stage
    from foodsat_ground.predict.map.settings import MapSettings

    with settings_from(MapSettings, options) as settings:
        model, path = as_path(source), output_path(out, NEED_MAP)
        return MapResult(path, stage.map_need(model, as_path(imagery), path, settings), model)


def fit_weather(
    history: StrPath | Sequence[StrPath] = (),
    *,
    out: StrPath | None = None,
    **options: Unpack[WeatherKeywords],
) -> WeatherResult:
    """Fit a weather model to cloud history: files or folders of masks, brightness or probability.

    In place of history, `chain` gives a Markov chain. `out` is a .json file. The options are the flags of
    `foodsat clouds`.

    >>> weather = fit_weather("cloud-masks/")
    >>> plan_route(need_map, weather=weather)
    """
    from foodsat_ground.weather.settings import CloudSettings
    from foodsat_ground.weather.stage import fit_clouds

    with settings_from(CloudSettings, options) as settings:
        path = output_path(out, WEATHER)
        return WeatherResult(path, fit_clouds([as_path(each) for each in as_list(history)], path, settings))


def plan_route(need: StrPath, *, out: StrPath | None = None, **options: Unpack[RouteKeywords]) -> PlanResult:
    """Solve the paper's route over a need map as an MDP, and make its policy.

    `out` is a bundle, new or to add to. A new one also gets the model, if `need` is a result of `map_need`.
    The options are the flags of `foodsat plan`.

    >>> route = plan_route(need_map, start=(30, 4), look_ahead=4)
    >>> route.policies["main"].start().step()
    """
    return _plan(need, out, dict(**options, mission="route"), {})


def plan_passes(
    need: StrPath | None = None, *, out: StrPath | None = None, **options: Unpack[PassKeywords]
) -> PlanResult:
    """Plan the passes of satellites over a need map, named `targets` or both, and make a policy for each.

    `out` is a bundle, new or to add to. A new one also gets the model, if `need` is a result of `map_need`.
    The options are the flags of `foodsat plan --mission pass`, with `start` for `--from`.

    >>> week = plan_passes(need_map, tle="fleet.tle", start="2026-05-31", days=7, budget=20)
    >>> week.save("bundle")
    """
    return _plan(need, out, dict(**options, mission="pass"), PASS_KEYWORDS)


def simulate(
    source: StrPath, *, out: StrPath | None = None, **options: Unpack[SimulateKeywords]
) -> SimulationResult:
    """Fly a plan under clouds, beside baselines and the clairvoyant bound, and make a report.

    `source` is a plan, a bundle, or a mission file, which is built first. `out` is the report's folder. The
    options are the flags of `foodsat simulate`.

    >>> flown = simulate(week, runs=100)
    >>> flown.runs["cover"].mean(), flown.report
    """
    from foodsat_ground.mission import simulate as stage
    from foodsat_ground.mission.settings import SimulateSettings

    with settings_from(SimulateSettings, _with_plan_name(source, options)) as settings:
        path = output_path(out, "report")
        return SimulationResult(path, stage.simulate(as_path(source), path, settings))


def coverage(
    bundle: StrPath,
    logs: StrPath | Sequence[StrPath],
    *,
    out: StrPath | None = None,
    **options: Unpack[CoverageKeywords],
) -> CoverageResult:
    """Count what flight logs achieved against a bundle's passes, and make a report and a STAC catalogue.

    `logs` are files, folders of them, or simulations. `out` is the report's folder. The options are the flags
    of `foodsat coverage`.

    >>> achieved = coverage(week, flown)
    >>> achieved.summary["need_share"], achieved.table("passes")
    """
    from foodsat_ground.passes.coverage.settings import CoverageSettings
    from foodsat_ground.passes.coverage.stage import report_coverage

    with settings_from(CoverageSettings, options) as settings:
        path = output_path(out, "coverage")
        paths = [as_path(each) for each in as_list(logs)]
        return CoverageResult(path, report_coverage(as_path(bundle), paths, path, settings))


def sweep(
    mission: StrPath,
    vary: Mapping[str, Any] | Sequence[str],
    *,
    out: StrPath | None = None,
    **options: Unpack[SweepKeywords],
) -> SweepResult:
    """Plan and fly a mission file with every combination of some values, under the same clouds.

    `vary` gives the values of each key: a setting, or a field of the spacecraft or the constellation. `out`
    is the report's folder, from which a stopped sweep goes on. The options are the flags of `foodsat sweep`.

    >>> sized = sweep("mission.toml", {"satellites": [1, 2, 4], "lookahead": [True, False]}, goal=0.8)
    >>> sized.table("sweep")["share"], sized.report
    """
    from foodsat_ground.mission.sweep import stage
    from foodsat_ground.mission.sweep.settings import SweepSettings

    with settings_from(SweepSettings, dict(options, vary=vary)) as settings:
        path = output_path(out, "sweep")
        return SweepResult(path, stage.sweep(as_path(mission), path, settings))


def build(mission: StrPath, *, out: StrPath | None = None, **options: Unpack[BuildKeywords]) -> BundleResult:
    """Train, export, map and plan as a mission file says. Stages that have not changed come from the cache.

    `out` is the bundle. The options are the flags of `foodsat build`.

    >>> list(build("mission.toml", out="bundle").policies)
    """
    from foodsat_ground.mission import build as stage
    from foodsat_ground.mission.mission_file import read_mission
    from foodsat_ground.mission.settings import BuildSettings

    with settings_from(BuildSettings, options) as settings:
        file, path = as_path(mission), output_path(out, "bundle")
        cache = as_path(settings.cache or file.parent / stage.DEFAULT_CACHE)
        return BundleResult(path, stage.build(read_mission(file), path, cache))


def upgrade(folder: StrPath) -> BundleResult | TrainResult:
    """Bring a bundle or a run of an earlier foodsat up to date, in place, and whole or not at all.

    Older passes are planned again from what the bundle holds. Routes and models keep their bytes.

    >>> list(upgrade("bundle").summary["plans"])  # those that were planned again
    """
    from foodsat_ground.mission import upgrade as stage

    facts = stage.upgrade(as_path(folder))
    return (BundleResult if facts["kind"] == "bundle" else TrainResult)(as_path(folder), facts)


def pass_environment(bundle: StrPath, **options: Any) -> "MapPassEnvironment | OrbitEnvironment":
    """Open a plan of passes as a Gymnasium environment, in which you can fly a policy of your own.

    The options are those of `simulate` that set up a flight, such as `clouds="clouds.tif"` or `name="week"`.

    >>> observation, info = pass_environment(week).reset(seed=0)
    """
    from foodsat_ground.passes.campaign.environment import opening
    from foodsat_ground.passes.settings import CampaignOptions

    with settings_from(CampaignOptions, _with_plan_name(bundle, options)) as settings:
        return opening.pass_environment(as_path(bundle), **settings.given())


def _with_plan_name(source: StrPath, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """A plan's result stands for that plan, among all that its bundle holds."""
    return {"name": source.name, **options} if isinstance(source, PlanResult) else options


def _plan(
    need: StrPath | None, out: StrPath | None, options: Mapping[str, Any], renamed: Mapping[str, str]
) -> PlanResult:
    from foodsat_ground.data.bundle import manifest_or_empty
    from foodsat_ground.mission.plan import plan
    from foodsat_ground.mission.settings import PlanSettings

    with settings_from(PlanSettings, options, renamed) as settings:
        path, exported = output_path(out, "bundle"), None
        if isinstance(need, MapResult) and "model" not in manifest_or_empty(path):
            exported = _exported(need.source)
        facts = plan(None if need is None else as_path(need), path, settings, exported)
    return PlanResult(path, facts, settings.name)


def _exported(source: Path) -> Path | None:
    """Return a bundle that holds the model of this run or bundle, unless the folder has since gone."""
    if (source / MANIFEST).exists():
        return source if (source / MODEL_TFLITE).exists() else None
    return export_model(source).path if source.exists() else None
