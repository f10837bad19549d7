"""One satellite's part in the Lagrangian relaxation: its timelines, and the prices on its own limits.

Limits are priced on periods: the runs of opportunities between the long gaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.ephemeris import Ephemeris
from foodsat_ground.passes.fleet.allowances import busy_spans, chains_of
from foodsat_ground.passes.fleet.repair import Limits, repaired
from foodsat_ground.passes.fleet.timeline import Nodes, Timeline, longest_path, path_energies_wh, timeline_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Visits
from foodsat_ground.passes.reservoir import Reservoir, headroom
from foodsat_ground.passes.slew import slew_s

REPEAT_ROUNDS = 3
USUAL_SLEW_DEG = 30.0


class Reach(NamedTuple):
    """All that one satellite could capture. Times are those of its ephemeris."""

    ephemeris: Ephemeris
    layouts: Sequence[OrbitPass]
    loose: Visits  # without the margins, for the bound


@dataclass
class PricedLimit:
    """The uses in periods i to j together are at most before[i] + after[j].

    Only the ranges of periods that have broken the limit get a price.
    """

    before: Floats
    after: Floats
    unit: float  # of use, about one capture's
    each_alone: bool = False  # the limit holds for single periods, and not for ranges of them
    ranges: Nodes = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    prices: Floats = field(default_factory=lambda: np.zeros(0))

    def period_prices(self) -> Floats:
        """Return the sum of the prices of the ranges that hold each period."""
        size, (firsts, lasts) = len(self.before) + 1, self.ranges.T
        changes = np.bincount(firsts, self.prices, size) - np.bincount(lasts + 1, self.prices, size)
        return np.cumsum(changes)[:-1].clip(0)

    def rooms(self) -> Floats:
        return self.before[self.ranges[:, 0]] + self.after[self.ranges[:, 1]]

    def _broken_ranges(self, total: Floats) -> Nodes:
        """Return every period that breaks the limit alone, or else the one range that breaks it most."""
        opening, closing = total[:-1] + self.before, total[1:] - self.after
        if self.each_alone:
            return np.repeat(np.flatnonzero(closing > opening), 2).reshape(-1, 2)
        over = closing - np.minimum.accumulate(opening)
        last = over.argmax()
        return np.array([[opening[: last + 1].argmin(), last]]) if over[last] > 0 else self.ranges[:0]

    def subgradient(self, uses: NDArray) -> "Subgradient":
        """Take the use in each period. Ranges that newly break the limit are added, at a price of 0."""
        total = np.append(0, np.cumsum(uses))
        if len(broken := self._broken_ranges(total)):
            new = broken[~np.isin(broken @ (len(total), 1), self.ranges @ (len(total), 1))]
            self.ranges, self.prices = (
                np.vstack([self.ranges, new]),
                np.append(self.prices, np.zeros(len(new))),
            )
        used = total[self.ranges[:, 1] + 1] - total[self.ranges[:, 0]]
        excess = used - self.rooms()
        scale = 1 / (self.unit * np.maximum(np.maximum(used, used - excess), self.unit))
        return Subgradient(self, np.where((self.prices > 0) | (excess > 0), excess, 0), scale)


class Subgradient(NamedTuple):
    limit: PricedLimit
    excess: Floats  # of each range
    scale: Floats  # of each range's step, beside a target's


def _priced_reservoir(reservoir: Reservoir, begins: Floats, ends: Floats, unit: float) -> PricedLimit | None:
    if reservoir.capacity == np.inf or not unit:
        return None
    return PricedLimit(headroom(reservoir, begins)[0], headroom(reservoir, ends)[1], unit)


def _joined_visits(reach: Reach) -> tuple[Visits, Nodes]:
    """Return the visits of all passes, in the ephemeris's times, and the number of each one's pass."""
    visits = np.concatenate([layout.visits for layout in reach.layouts])
    owners = np.repeat(np.arange(len(reach.layouts)), [len(layout.visits) for layout in reach.layouts])
    starts_ms = np.array([layout.start_unix_ms for layout in reach.layouts]) - reach.ephemeris.start_unix_ms
    visits["first_ms"] += starts_ms[owners]
    return visits, owners


def _periods(line: Timeline, gap_ms: float) -> tuple[Floats, Floats]:
    """Return when each run of opportunities begins and ends, with longer gaps than `gap_ms` between them."""
    reached = np.maximum.accumulate(line.end)
    (firsts,) = np.nonzero(np.append(True, line.start[1:] - reached[:-1] > gap_ms))
    return line.start[firsts], reached[np.append(firsts[1:], len(reached)) - 1]


def _priced_budget(layouts: Sequence[OrbitPass], begins: Floats, ends: Floats) -> PricedLimit:
    """A period may spend the budget of every chain of passes that it overlaps."""
    chain_begins, chain_ends = busy_spans(layouts)
    chains = np.searchsorted(chain_begins, ends) - np.searchsorted(chain_ends, begins)
    return PricedLimit(
        np.zeros(len(begins)), np.maximum(chains, 1.0) * layouts[0].budget, 1.0, each_alone=True
    )


def _usual_capture_wh(line: Timeline) -> float:
    agility, mean_ms = line.agility, float(np.mean(line.end - line.start))
    return (agility.slew_w * slew_s(agility, USUAL_SLEW_DEG) + agility.imaging_w * mean_ms / 1e3) / 3600


class Bidder:
    """Its `safe` timeline keeps the margins, and gives schedules. Its `loose` one gives the bound."""

    def __init__(self, reach: Reach, begin_unix_ms: int) -> None:
        self._layouts, first = reach.layouts, reach.layouts[0]
        satellite, agility = first.satellite, first.satellite.agility
        self._visits, self._owners = _joined_visits(reach)
        self.safe = timeline_of(reach.ephemeris, self._visits, first, agility, begin_unix_ms)
        self.loose = timeline_of(reach.ephemeris, reach.loose, first, agility.optimistic(), begin_unix_ms)
        chains = chains_of(reach.layouts)[self._owners]
        self._limits = Limits(first.budget, chains, satellite.storage, satellite.battery)

        begins, ends = _periods(self.loose, 2 * first.slew_rows * first.step_ms)
        self._safe_periods, self._loose_periods = (
            np.searchsorted(begins, line.start, "right").clip(1) - 1 for line in (self.safe, self.loose)
        )
        self._budget = _priced_budget(reach.layouts, begins, ends)
        self._storage = _priced_reservoir(satellite.storage_with(-1), begins, ends, 1.0)
        first_slews = begins - 1e3 * slew_s(agility, 180.0)
        usual_wh = _usual_capture_wh(self.safe)
        self._battery = _priced_reservoir(satellite.battery_with(-1), first_slews, ends, usual_wh)
        self._capture_prices = self._wh_prices = np.zeros(len(begins))  # in each period

    def _priced(self, *limits: PricedLimit | None) -> list[PricedLimit]:
        return [limit for limit in limits if limit and len(limit.prices)]

    def relaxed(self, gains: Floats, exact: bool) -> tuple[Nodes, float]:
        """Return the best path at today's prices, which may break any limit, and its part of the bound."""
        periods = self._loose_periods
        node_gains = gains[self.loose.target] - self._capture_prices[periods]
        path, value = longest_path(
            self.loose, node_gains, self._wh_prices[periods], ordered=False, exact=exact
        )
        limits = self._priced(self._budget, self._storage, self._battery)
        return path, value + sum(float(limit.prices @ limit.rooms()) for limit in limits)

    def subgradients(self, path: Nodes) -> list[Subgradient]:
        """Return by how much a relaxed path exceeds each limit that has a price, or now gets one."""
        periods, count = self._loose_periods[path], len(self._wh_prices)
        captures, found = np.bincount(periods, minlength=count), []
        if len(path) > self._limits.budget or len(self._budget.prices):
            found.append(self._budget.subgradient(captures))
        if self._storage:
            found.append(self._storage.subgradient(captures))
        if self._battery:
            energies_wh = np.bincount(periods, path_energies_wh(self.loose, path), count)
            found.append(self._battery.subgradient(energies_wh))
        return [each for each in found if len(each.excess)]

    def move_prices(self, subgradients: Sequence[Subgradient], step: float) -> None:
        for limit, excess, scale in subgradients:
            limit.prices = np.maximum(limit.prices + step * excess * scale, 0)
        if counted := self._priced(self._budget, self._storage):
            self._capture_prices = np.sum([limit.period_prices() for limit in counted], axis=0)
        for limit in self._priced(self._battery):
            self._wh_prices = limit.period_prices()

    def feasible(self, gains: Floats, worth: Floats) -> Nodes:
        """Return a path that keeps every limit. `gains` steer it, and `worth` is 0 for what others have."""
        line = self.safe
        capture_prices, wh_prices = (
            self._capture_prices[self._safe_periods],
            self._wh_prices[self._safe_periods],
        )
        node_gains = np.where(worth[line.target] > 0, gains[line.target] - capture_prices, 0)
        for _ in range(REPEAT_ROUNDS):
            path = longest_path(line, node_gains, wh_prices, ordered=True)[0]
            targets, firsts = np.unique(line.target[path], return_index=True)
            if len(targets) == len(path):
                break
            # A target that was taken in several passes keeps only its first.
            kept = np.full(len(worth), -1)
            kept[targets] = line.visit[path[firsts]]
            node_gains[(kept[line.target] >= 0) & (kept[line.target] != line.visit)] = 0
        return repaired(line, self._limits, path[np.sort(firsts)], worth, capture_prices, wh_prices)

    def by_pass(self, path: Nodes) -> dict[OrbitPass, tuple[Visits, float]]:
        """Return each pass's visits in a feasible path, with the one start chosen, and the energy in Wh."""
        line, found = self.safe, {}
        drawn_wh = path_energies_wh(line, path)
        numbers, firsts, counts = np.unique(
            self._owners[line.visit[path]], return_index=True, return_counts=True
        )
        for number, first, end in zip(numbers, firsts, firsts + counts, strict=True):
            layout, own = self._layouts[number], path[first:end]
            chosen = self._visits[line.visit[own]]
            chosen["first_ms"], chosen["count"] = line.start[own] - layout.start_unix_ms, 1
            found[layout] = chosen, float(drawn_wh[first:end].sum())
        return found
