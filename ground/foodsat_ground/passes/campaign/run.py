"""Runs: in each, every policy flies all passes under the same clouds, with the same uploads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from foodsat_ground.data.executors import core_count, in_order
from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.campaign import PILOTS, Campaign, RunSky
from foodsat_ground.passes.campaign.downlink import Deliveries
from foodsat_ground.passes.campaign.grading import Grades
from foodsat_ground.passes.campaign.operations import Operator
from foodsat_ground.passes.fleet.pilots import Orders, PassFlown
from foodsat_ground.passes.opportunities.layout import MapPass, Pass
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.progress import Advance
from foodsat_ground.weather.opacity import Opacity, is_cloudy

# The columns of a score. GROSS is what its clear captures would be worth had nothing been captured before.
NEED, GROSS, CAPTURES, LOST = range(4)
FLIGHTS_A_BATCH = 100

RunTally = tuple[Any, ...]  # a row of each of the arrays in `Tallies`


class Prepared(NamedTuple):
    """What is worked out once for all runs."""

    orders: Mapping[str, Mapping[Pass, Orders]]  # each policy's first upload
    cap: float  # of the bound


class PassRecord(NamedTuple):
    """One pass of one run. `gains` and `deliveries` are final only when the run is over."""

    overflight: Overflight
    opacity: Opacity  # of each spot
    flown: dict[str, PassFlown]  # by policy
    gains: dict[str, Floats]  # of each capture; 0 where it was cloudy, or is not down in time
    deliveries: dict[str, dict[Pass, Deliveries]]  # of all passes that have a station


@dataclass(frozen=True)
class Tallies:
    policies: tuple[str, ...]
    cover: Floats  # [run]: the share of the spots of any worth that were cloudy
    scores: Floats  # [run, pass, policy, NEED | GROSS | CAPTURES | LOST]
    districts: Floats  # [run, policy]: how many were reached
    targets: Floats  # [run, target]: whether ours imaged it clear, or a log already had
    targets_reached: Floats  # [run, policy]
    bounds: Floats  # [run]
    downlinks: Floats  # [run, policy, the tally of its downlinks]

    @staticmethod
    def of(policies: tuple[str, ...], runs: Sequence[RunTally]) -> "Tallies":
        return Tallies(policies, *(np.array(column, float) for column in zip(*runs, strict=True)))


def _unwatched(passes: int) -> None:
    """Stands in where no progress is shown."""


def _counted(campaign: Campaign, advance: Advance, layouts: Iterable[Pass]) -> Iterator[Pass]:
    for layout in campaign.interruption.checked(layouts):
        yield layout
        advance(1)


def _score(grades: Grades | None) -> tuple[float, ...]:
    if not grades:
        return 0, 0, 0, 0
    return grades.gains.sum(), grades.gross.sum(), len(grades.spots), (~grades.clear).sum()


class CampaignRun:
    def __init__(self, campaign: Campaign, prepared: Prepared, number: int, with_bound: bool = True) -> None:
        self.campaign, self.sky = campaign, RunSky(campaign.sky, campaign.options.seed, number)
        self.operators = {
            name: Operator(campaign, name, prepared.orders.get(name, {})) for name in campaign.policies
        }
        self.bound = (
            campaign.bound_with(prepared.cap) if with_bound and "clairvoyant" in campaign.policies else None
        )
        self._cloudy = self._spots = 0  # of any worth

    def passes(self, advance: Advance = _unwatched) -> Iterator[PassRecord]:
        """Fly them one by one. A pass in which no policy may capture yields no record."""
        campaign, operators = self.campaign, self.operators
        uploads = sorted(set(campaign.upload_numbers.values()) - {0})
        for index, layout in enumerate(_counted(campaign, advance, campaign.problem.to_fly)):
            while uploads and uploads[0] <= campaign.upload_numbers[layout]:
                number = uploads.pop(0)
                for name in PILOTS.keys() & operators.keys():
                    operators[name].upload(number)
            allowances = [each.allowances[layout] for each in operators.values()]
            if captures := campaign.bound_captures(layout, allowances):
                record = self._fly(layout, index)
                self._add_to_bound(record, captures)
                self._add_to_cover(record)
                yield record
            else:
                for each in operators.values():
                    each.skip(layout)
        for each in operators.values():
            each.grader.settle()

    def _fly(self, layout: Pass, index: int) -> PassRecord:
        overflight, ours = self.campaign.problem.overflight(layout), self.operators["ours"].allowances[layout]
        record = PassRecord(overflight, self.sky.over(overflight), {}, {}, {})
        for name, each in self.operators.items():
            flown = record.flown[name] = each.fly(overflight, record.opacity, self.sky, index, ours)
            record.gains[name] = each.grader.grade(overflight, flown, record.opacity)
            record.deliveries[name] = each.grader.downlinks.deliveries
        return record

    def _add_to_bound(self, record: PassRecord, captures: int) -> None:
        if self.bound and isinstance(record.overflight.layout, MapPass):
            self.bound.add_exactly(float(record.gains["clairvoyant"].sum()))
        elif self.bound:
            self.bound.add(record.overflight, ~is_cloudy(record.opacity), captures)

    def _add_to_cover(self, record: PassRecord) -> None:
        of_worth = np.ones(len(record.opacity), bool)
        of_worth[: record.overflight.cells] = (
            self.campaign.problem.patch_worth[record.overflight.inner_patches] > 0
        )
        self._cloudy += int(np.count_nonzero(is_cloudy(record.opacity) & of_worth))
        self._spots += int(np.count_nonzero(of_worth))

    def tally(self) -> RunTally:
        """Call it once all passes have been flown."""
        total, graders = self.campaign.total_worth, [each.grader for each in self.operators.values()]
        scores = np.array(
            [
                [_score(each.grades.get(layout)) for each in graders]
                for layout in self.campaign.problem.to_fly
            ],
            float,
        )
        # Footprints only sample the patches, so all of a map can come to a shade more than its total.
        scores[..., NEED] *= total / np.maximum(scores[..., NEED].sum(axis=0), total or 1)
        return (
            self._cloudy / max(self._spots, 1),
            scores,
            [each.districts_reached for each in graders],
            self.operators["ours"].grader.targets_reached,
            [np.count_nonzero(each.targets_reached) for each in graders],
            min(self.bound.total(), total) if self.bound else np.nan,
            [each.downlinks.tally for each in graders],
        )


def preparing_passes(campaign: Campaign) -> int:
    """Return how many passes `prepare` goes through."""
    baselines = len(PILOTS.keys() & set(campaign.policies) - {"ours"})
    reserving = "greedy" in campaign.policies and campaign.planner.may_stray(campaign.first_passes)
    sweeps = baselines + reserving
    return sweeps * len(campaign.first_passes) + len(campaign.problem.to_fly) * campaign.chooses_cap


def prepare(campaign: Campaign, threads: Executor | None = None, advance: Advance = _unwatched) -> Prepared:
    campaign.fill_caches()
    names, progress = (
        [name for name in campaign.policies if name in PILOTS],
        partial(_counted, campaign, advance),
    )
    jobs: list[Callable[[], Any]] = [partial(campaign.first_orders, name, progress) for name in names]
    jobs.append(partial(campaign.best_cap, progress))
    *orders, cap = (threads.map if threads else map)(lambda job: job(), jobs)
    return Prepared(dict(zip(names, orders, strict=True)), cap)


def _fly_batch(
    campaign: Campaign, prepared: Prepared, advance: Advance, numbers: Sequence[int]
) -> list[RunTally]:
    tallies = []
    for number in numbers:
        run = CampaignRun(campaign, prepared, number)
        for _ in run.passes(advance):
            pass
        tallies.append(run.tally())
    return tallies


def fly_runs(
    campaign: Campaign,
    prepared: Prepared,
    numbers: Sequence[int],
    executor: Executor | None = None,
    advance: Advance = _unwatched,
) -> Tallies:
    """`advance` is told of each pass that is flown or, on a cluster, of each batch of runs."""
    passes, is_remote = len(campaign.problem.to_fly), not isinstance(executor, ThreadPoolExecutor | None)
    size = max(min(FLIGHTS_A_BATCH // passes, len(numbers) // core_count()), 1)
    batches = [numbers[first : first + size] for first in range(0, len(numbers), size)]
    job = partial(_fly_batch, campaign, prepared, _unwatched if is_remote else advance)
    runs = []
    for batch in in_order(executor, job, batches) if executor else map(job, batches):
        runs += batch
        if is_remote:
            advance(len(batch) * passes)
    return Tallies.of(campaign.policies, runs)
