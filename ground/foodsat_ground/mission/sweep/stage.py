"""Flies every combination that is not finished yet, and writes the table and the report."""

from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from pathlib import Path

from foodsat_ground.data.executors import core_count, open_executor
from foodsat_ground.data.files.checkpoint import read_checkpoint, write_checkpoint
from foodsat_ground.data.files.folders import check_own_folder, whole_folder
from foodsat_ground.mission.build import DEFAULT_CACHE, stages_before_plans, with_fitted_weather
from foodsat_ground.mission.mission_file import read_mission
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.mission.sweep.combinations import Combination, combinations_of, flown_plan
from foodsat_ground.mission.sweep.flying import Runs
from foodsat_ground.mission.sweep.opening import Opener
from foodsat_ground.mission.sweep.report import sweep_page
from foodsat_ground.mission.sweep.results import Outcome, summary_of, write_tables
from foodsat_ground.mission.sweep.settings import SWEEP_FILES, USUAL_RUNS, SweepSettings
from foodsat_ground.passes.campaign.campaign import Interruption
from foodsat_ground.progress import track
from foodsat_ground.report.page import REPORT
from foodsat_ground.spelling import IdleSetting, spelt_as_keys, without_flags
from foodsat_ground.stage import Facts, naming
from foodsat_shared import FoodsatError

FINISHED = "finished"  # the folder of each combination's runs, from which a sweep goes on
AHEAD_ON_A_CLUSTER = 32


def sweep(source: Path, out: Path, settings: SweepSettings) -> Facts:
    if source.is_dir():
        raise FoodsatError(f"{source}: a sweep plans anew, so it needs a .toml mission file. Name one.")
    mission = read_mission(source)
    with naming(source):
        plan = flown_plan(mission)
    combinations = combinations_of(mission, plan, settings.vary, settings.pixels)
    if settings.pixels and not any(each.simulate.imagery for each in combinations):
        raise FoodsatError(f"--pixels: {source} has no imagery to fly from. Add `imagery` to [simulate].")
    varied = (path for each in combinations for path in each.input_paths())
    check_own_folder(out, SWEEP_FILES, {source, *mission.input_paths(), *varied})

    cache = settings.cache or source.parent / DEFAULT_CACHE
    stages = stages_before_plans(mission, cache)
    combinations = [replace(each, plan=with_fitted_weather(each.plan, stages)) for each in combinations]
    runs = settings.runs or mission.simulate.runs or USUAL_RUNS
    need = stages["map"].output if "map" in stages else mission.need
    exported = stages["export"].output if "export" in stages else cache / "no model"
    opener = Opener(combinations, need, exported, runs, settings.baselines, Interruption())
    outcomes, resumed = _outcomes(opener, out / FINISHED, settings.scheduler or mission.simulate.scheduler)

    summary = summary_of(combinations, outcomes, settings.goal)
    summary |= {
        "runs": runs,
        "resumed": resumed,
        "sees": "pixels" if settings.pixels else "exact cloud flags",
    }
    page = sweep_page(source.name, summary, mission.caveat)
    with whole_folder(out, outdated=SWEEP_FILES.__contains__) as draft:
        page.save(draft)
        write_tables(draft, summary, outcomes)
    return {"report": out / REPORT, **summary}


def _outcomes(opener: Opener, folder: Path, scheduler: str | None) -> tuple[list[Outcome], int]:
    """Also return how many were finished before."""
    paths = [folder / f"{opener.key(each)}.npz" for each in opener.combinations]
    done = {path: Outcome(*found) for path in paths if (found := read_checkpoint(path))}
    resumed = sum(path in done for path in paths)
    # The largest go first, so that none of them is left to run alone at the end.
    to_fly = sorted(zip(paths, opener.combinations, strict=True), key=lambda pair: -_size(pair[1]))
    if left := {path: each for path, each in to_fly if path not in done}:
        for each in left.values():
            with naming(each.source), spelt_as_keys(PlanSettings.model_fields):
                opener.inputs(each)
        with open_executor(scheduler) as executor:
            try:
                flown = _flown(opener, left, executor, AHEAD_ON_A_CLUSTER if scheduler else core_count() + 1)
                for path, outcome in track(flown, "Flying combinations", len(left)):
                    done[path] = outcome
                    if outcome.runs:
                        folder.mkdir(parents=True, exist_ok=True)
                        write_checkpoint(path, *outcome)
            except BaseException:
                opener.interruption.set()
                raise
    outcomes = [done[path] for path in paths]
    if not any(outcome.runs for outcome in outcomes):
        raise FoodsatError(f"{opener.combinations[0].source}: {outcomes[0].facts['note']}")
    return outcomes, resumed


def _size(combination: Combination) -> float:
    plan = combination.plan
    return plan.days * (plan.constellation.satellites if plan.constellation else 1)


def _flown(
    opener: Opener, combinations: Mapping[Path, Combination], executor: Executor, ahead: int
) -> Iterator[tuple[Path, Outcome]]:
    """Yield each as soon as it is finished. One that cannot be flown has the reason, and no runs."""
    under_way: dict[Future[Runs], tuple[Path, Facts]] = {}

    def finished(timeout_s: float | None) -> Iterator[tuple[Path, Outcome]]:
        for future in wait(under_way, timeout_s, FIRST_COMPLETED).done:
            path, facts = under_way.pop(future)
            with naming(combinations[path].source):
                runs = future.result()
            yield path, Outcome(facts, runs)

    for path, combination in combinations.items():
        try:
            flights, facts = opener.flights(combination)
        except IdleSetting:
            raise
        except FoodsatError as error:
            yield path, Outcome({"note": without_flags(str(error), PlanSettings.model_fields)}, {})
            continue
        under_way[executor.submit(flights)] = path, facts
        yield from finished(None if len(under_way) >= ahead else 0)
    while under_way:
        yield from finished(None)
