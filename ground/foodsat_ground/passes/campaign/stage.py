"""Flies a bundle's passes under clouds, beside their baselines, and writes the report."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_ground.data.executors import open_executor
from foodsat_ground.data.files.folders import whole_folder
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.downlink import with_deliveries
from foodsat_ground.passes.campaign.eyes import what_is_seen
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.results import results_of
from foodsat_ground.passes.campaign.run import (
    CAPTURES,
    LOST,
    NEED,
    CampaignRun,
    PassRecord,
    Prepared,
    Tallies,
    fly_runs,
    prepare,
    preparing_passes,
)
from foodsat_ground.passes.report.frame import write_frame
from foodsat_ground.passes.report.page import campaign_page
from foodsat_ground.passes.schedule import COLUMNS, capture_rows, in_order_of_time
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.progress import progress_bar
from foodsat_ground.report.page import REPORT
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.opened import OpenPlan
from foodsat_ground.tasking.settings import SIMULATION_FILES
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_onboard.log import log_row, write_log
from foodsat_shared import FoodsatError
from foodsat_shared.tables import Row, write_csv

# A count of work, and not a time, so that the same inputs give the same bytes.
USUAL_FLIGHTS, USUAL_CELLS, FEWEST_USUAL_RUNS = 1000, 5_000_000, 5
PIXELS_COST, REPLANNING_COST = 10, 4
MAX_FLIGHTS = 500_000


def simulate_passes(opened: OpenPlan, out: Path, settings: CampaignOptions) -> Facts:
    campaign = open_campaign(opened, settings)
    passes, runs = len(campaign.problem.to_fly), settings.runs or _usual_runs(campaign)
    if runs * passes > MAX_FLIGHTS:
        raise FoodsatError(
            f"--runs: {runs:,} runs of {passes:,} passes are more than the limit of {MAX_FLIGHTS:,} flights. "
            f"Ask for at most {MAX_FLIGHTS // passes:,}."
        )
    tallies, shown_run, shown = _fly_and_show(campaign, runs)
    results = results_of(tallies, campaign.total_worth)
    page = campaign_page(campaign, tallies, results, shown_run, shown, opened.caveat)
    with whole_folder(out, outdated=SIMULATION_FILES.__contains__) as draft:
        page.save(draft)
        write_frame(draft / "frame.ppm", campaign, shown)
        write_log(draft / "decisions.csv", list(_decisions(shown)))
        write_csv(draft / "captures.csv", [*COLUMNS, "cloud", "fate", "down_utc"], _captures(campaign, shown))
        write_csv(draft / "runs.csv", ["run", "cover", *tallies.policies, "bound"], _run_rows(tallies))
    return {
        "report": out / REPORT,
        "runs": runs,
        "passes": len(campaign.uploaded),
        "uploads": campaign.upload_count,
        "seed": settings.seed,
        "shown_run": shown_run,
        "clouds": campaign.sky.sky.description if campaign.sky else "Cloud does not matter to this plan.",
        "sees": what_is_seen(campaign.problem, bool(campaign.imagery)),
        "graded_on": ("true need" if settings.truth else "predicted need")
        if campaign.problem.terrain
        else "worth",
        "districts": campaign.districts.count if campaign.districts else 0,
        "targets": len(campaign.problem.targets),
        "targets_already_imaged": int(campaign.problem.targets_imaged.sum()),
        **asdict(results),
    }


def _usual_runs(campaign: Campaign) -> int:
    """Return as many runs as take well under a minute."""
    if not campaign.sky:
        return 1
    layouts, options = campaign.problem.to_fly, campaign.options
    flights = min(
        USUAL_FLIGHTS // len(layouts), USUAL_CELLS // sum(each.shape[0] * each.shape[1] for each in layouts)
    )
    cost = (PIXELS_COST if options.imagery else 1) * (REPLANNING_COST if options.replan_every_h else 1)
    return max(flights // cost, FEWEST_USUAL_RUNS)


@contextmanager
def _interruptible(campaign: Campaign, scheduler: str | None = None) -> Iterator[Executor]:
    """Open an executor whose threads stop at their next pass when this one fails, or gets Ctrl-C."""
    with open_executor(scheduler) as executor:
        try:
            yield executor
        except BaseException:
            campaign.interruption.set()
            raise


def _prepare(campaign: Campaign) -> Prepared:
    with _interruptible(campaign) as threads:
        if len(campaign.problem.to_fly) == 1:
            return prepare(campaign, threads)
        with progress_bar("Planning the baselines", preparing_passes(campaign)) as advance:
            return prepare(campaign, threads, advance)


def fly_campaign(campaign: Campaign, runs: int) -> tuple[Prepared, Tallies]:
    # The scheduler is opened first, so that a wrong address is refused before any work.
    with _interruptible(campaign, campaign.options.scheduler) as executor:
        prepared = _prepare(campaign)
        with progress_bar("Flying passes", runs * len(campaign.problem.to_fly)) as advance:
            return prepared, fly_runs(campaign, prepared, range(runs), executor, advance)


def _records_of(run: CampaignRun, description: str) -> list[PassRecord]:
    if (passes := len(run.campaign.problem.to_fly)) == 1:
        return list(run.passes())
    with progress_bar(description, passes) as advance:
        return list(run.passes(advance))


def _fly_and_show(campaign: Campaign, runs: int) -> tuple[Tallies, int, list[PassRecord]]:
    """Return the tallies of all runs, and the number and the records of the one that the report shows."""
    options = campaign.options
    if runs == 1 and not (options.show_run or options.scheduler):
        only = CampaignRun(campaign, _prepare(campaign), 0)
        records = _records_of(only, "Flying passes")
        return Tallies.of(campaign.policies, [only.tally()]), 0, records
    # Records are too large to keep for every run, so the one to show is flown again.
    prepared, tallies = fly_campaign(campaign, runs)
    number = _telling_run(tallies) if options.show_run is None else options.show_run
    again = CampaignRun(campaign, prepared, number, with_bound=False)
    return tallies, number, _records_of(again, f"Replaying run {number} for the report")


def _telling_run(tallies: Tallies) -> int:
    """Return the run in which the plan that sees no clouds comes nearest to losing half of its captures."""
    blind = tallies.scores[:, :, tallies.policies.index("blind")].sum(axis=1)
    return int(np.abs(blind[:, LOST] - blind[:, CAPTURES] / 2).argmin())


def _decisions(shown: Sequence[PassRecord]) -> Iterator[Row]:
    for record in shown:
        steps, flight = record.flown["ours"].steps, record.flown["ours"].flight
        if flight and steps is not None:
            # On an orbit most steps only wait. With no capture, the last shows that the pass was flown.
            numbers = np.arange(len(steps))
            if flight.policy.step_us:
                numbers = numbers[steps["capture"]] if steps["capture"].any() else numbers[-1:]
            name = record.overflight.layout.name
            yield from (log_row(name, flight, int(number) + 1, steps[number]) for number in numbers)


def _captures(campaign: Campaign, shown: Sequence[PassRecord]) -> list[dict[str, Any]]:
    rows = []
    for record in shown:
        if len((flown := record.flown["ours"]).spots):
            described = capture_rows(campaign.problem, record.overflight.layout, flown, record.gains["ours"])
            logged = [
                row | {"cloud": int(cloudy)}
                for row, cloudy in zip(described, is_cloudy(record.opacity[flown.spots]), strict=True)
            ]
            rows += with_deliveries(logged, record.deliveries["ours"].get(record.overflight.layout))
    return in_order_of_time(rows)


def _run_rows(tallies: Tallies) -> Iterator[Row]:
    for run, need in enumerate(tallies.scores[..., NEED].sum(axis=1)):
        figures = {
            "cover": tallies.cover[run],
            **dict(zip(tallies.policies, need, strict=True)),
            "bound": tallies.bounds[run],
        }
        yield {"run": run} | {name: float(f"{value:.7g}") for name, value in figures.items()}
