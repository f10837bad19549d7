"""Flies a bundle's passes under clouds, beside their yardsticks, and writes the report."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from foodsat_ground.data.executors import core_count, in_order, open_executor
from foodsat_ground.data.folders import check_replaceable, whole_folder
from foodsat_ground.pipeline import Facts
from foodsat_ground.pipeline.campaign_parts import open_campaign
from foodsat_ground.pipeline.simulate_parts import OpenPlan
from foodsat_ground.progress import track
from foodsat_ground.report.campaign import campaign_page
from foodsat_ground.report.page import REPORT
from foodsat_ground.settings.campaign import CampaignOptions
from foodsat_ground.simulate.campaign import Tallies, fly_runs, joined
from foodsat_ground.simulate.campaign_ledger import NEED
from foodsat_ground.simulate.campaign_replay import replay
from foodsat_ground.simulate.campaign_results import Results, results_of
from foodsat_ground.simulate.campaign_setup import Campaign
from foodsat_onboard.frames import ppm_bytes
from foodsat_onboard.log import write_log
from foodsat_shared import FoodsatError
from foodsat_shared.tables import Row, write_csv

USUAL_FLIGHTS, USUAL_RUNS = 1000, (10, 1000)
USUAL_FLIGHTS_FROM_PIXELS = 200
MAX_FLIGHTS = 500_000
BATCH_FLIGHTS, BATCH_PATCHES = 500, 3_000_000
SHOWN_COVER = 0.5
OCCASIONAL_FILES = {"frame.ppm", "decisions.geojson", "tracks.png"}


def simulate_passes(opened: OpenPlan, out: Path, settings: CampaignOptions) -> Facts:
    check_replaceable(out)
    passes = len(opened.policies)
    usual_flights = USUAL_FLIGHTS_FROM_PIXELS if settings.imagery else USUAL_FLIGHTS
    runs = settings.runs or int(np.clip(usual_flights // passes, *USUAL_RUNS))
    if runs * passes > MAX_FLIGHTS:
        raise FoodsatError(
            f"--runs: {runs:,} runs of {passes:,} passes are more than the limit of {MAX_FLIGHTS:,} flights. "
            f"Ask for at most {MAX_FLIGHTS // passes:,}."
        )
    campaign = open_campaign(opened, settings)
    tallies = fly_campaign(campaign, runs, settings.scheduler)
    results = results_of(tallies, campaign.thresholds)
    telling_run = int(np.abs(tallies.cover.mean(axis=1) - SHOWN_COVER).argmin()) if passes == 1 else 0
    shown = replay(campaign, telling_run if settings.show_run is None else settings.show_run)
    page = campaign_page(campaign, tallies, results, shown, opened.caveat)
    with whole_folder(out, outdated=OCCASIONAL_FILES.__contains__) as draft:
        page.save(draft)
        write_log(draft / "decisions.csv", [row for each in shown.passes for row in each.log])
        write_csv(draft / "runs.csv", ["run", "cover", *results.places, "bound"], _run_rows(tallies, results))
        if shown.first_frame is not None:
            (draft / "frame.ppm").write_bytes(ppm_bytes(shown.first_frame))
    return {
        "report": out / REPORT,
        "runs": runs,
        "passes": passes,
        "seed": settings.seed,
        "shown_run": shown.run,
        "clouds": campaign.sky.sky.description,
        "sees": "pixels" if settings.imagery else "cloud flags",
        "graded_on": "true need" if settings.truth else "predicted need",
        "districts": campaign.districts.count,
        **{name: part for name, part in asdict(results).items() if name != "places"},
    }


def fly_campaign(campaign: Campaign, runs: int, scheduler: str | None = None) -> Tallies:
    # A batch prepares each pass once for all its runs, but holds a ledger for each.
    passes = len(campaign.tasking.passes)
    most = (
        max(BATCH_FLIGHTS // passes, 5),
        BATCH_PATCHES // len(campaign.patches.worth),
        -(-runs // core_count()),
    )
    size = max(min(most), 1)
    batches = [range(first, min(first + size, runs)) for first in range(0, runs, size)]
    with open_executor(scheduler) as executor:
        flown = in_order(executor, partial(fly_runs, campaign), batches)
        return joined(list(track(flown, "Flying passes", len(batches))))


def _run_rows(tallies: Tallies, results: Results) -> Iterator[Row]:
    need = tallies.scores[..., NEED].sum(axis=1)
    for run, cover in enumerate(tallies.cover.mean(axis=1)):
        totals = {name: need[run, place] for name, place in results.places.items()}
        figures = {"cover": cover, **totals, "bound": tallies.bounds[run, -1]}
        yield {"run": run} | {name: float(f"{value:.7g}") for name, value in figures.items()}
