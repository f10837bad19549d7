"""Scheduling named places where cloud does not matter, by Lagrangian relaxation.

With a price on each target and on each limit, every satellite finds its own longest path. Their sum is an
upper bound, which subgradient steps lower. The same prices guide the schedules that keep every limit.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import chain
from typing import NamedTuple

import numpy as np

from foodsat_ground.data.executors import core_count, open_executor
from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.bidders import Bidder, Reach
from foodsat_ground.passes.fleet.timeline import Nodes
from foodsat_ground.passes.opportunities.layout import OrbitPass, Visits
from foodsat_ground.passes.phases import phase

ITERATIONS = 70
PATIENCE = 3  # iterations with no lower bound, after which the pace is halved
SCHEDULED_AT = (0, 15, 40, 50, 60, 65, 70)
FIRST_PRICE, FIRST_PACE = 0.3, 1.0  # as a share of the worth, and of Polyak's step
CLOSE_ENOUGH = 0.002  # to the bound, as a share of it
MOMENTUM = 0.5


class Schedule(NamedTuple):
    passes: dict[OrbitPass, tuple[Visits, float]]  # the captures of each, and their energy in Wh
    bound: float


def _schedule(
    bidders: Sequence[Bidder], worth: Floats, prices: Floats, wishes: Sequence[Nodes]
) -> list[Nodes]:
    """Satellites choose in turn. Each leaves a target, at its price, to a later one that wishes for it."""
    last_wish = np.full(len(worth), -1)
    for number, (bidder, wish) in enumerate(zip(bidders, wishes, strict=True)):
        last_wish[bidder.loose.target[wish]] = number
    left, paths = worth.copy(), []
    for number, bidder in enumerate(bidders):
        paths.append(bidder.feasible(worth - prices * (last_wish > number), left))
        left[bidder.safe.target[paths[-1]]] = 0
    # Then each chooses again, among its own targets and those that none took.
    for number, bidder in enumerate(bidders):
        own = bidder.safe.target[paths[number]]
        left[own] = worth[own]
        path = bidder.feasible(left, left)
        if worth[bidder.safe.target[path]].sum() >= worth[own].sum():
            paths[number] = path
        left[bidder.safe.target[paths[number]]] = 0
    return paths


def _relax(
    bidders: Sequence[Bidder], gains: Floats, threads: Executor, exact: bool = False
) -> tuple[list[Nodes], float]:
    """Return each satellite's own best path, and the sum of their values."""
    size = -(-len(bidders) // core_count()) or 1
    shares = [bidders[first : first + size] for first in range(0, len(bidders), size)]
    found = [*chain(*threads.map(lambda share: [bidder.relaxed(gains, exact) for bidder in share], shares))]
    return [path for path, _ in found], sum(value for _, value in found)


def _move_prices(
    bidders: Sequence[Bidder], wishes: Sequence[Nodes], prices: Floats, direction: Floats, gap: float
) -> tuple[Floats, Floats]:
    """Take the step that would lower the bound by `gap`. Return the targets' prices and their direction."""
    taken = np.concatenate([bidder.loose.target[wish] for bidder, wish in zip(bidders, wishes, strict=True)])
    excess = np.bincount(taken, minlength=len(prices)) - 1.0
    direction = np.where((prices > 0) | (excess > 0), excess + MOMENTUM * direction, 0)
    of_limits = [bidder.subgradients(wish) for bidder, wish in zip(bidders, wishes, strict=True)]
    squared = np.square(direction).sum() + sum((one.excess**2 * one.scale).sum() for one in chain(*of_limits))
    step = gap / max(float(squared), 1)
    for bidder, own in zip(bidders, of_limits, strict=True):
        bidder.move_prices(own, step)
    return prices + step * direction, direction


def _solve(bidders: Sequence[Bidder], worth: Floats, threads: Executor) -> tuple[list[Nodes], float]:
    """Return the best paths found, and the upper bound."""
    reachable = np.zeros(len(worth), bool)
    for bidder in bidders:
        reachable[bidder.loose.target] = True
    prices, direction = worth * reachable * FIRST_PRICE, np.zeros(len(worth))
    best: list[Nodes] = []
    captured, lowest, pace, stalled = -1.0, np.inf, FIRST_PACE, 0
    for iteration in phase(range(ITERATIONS + 1), "Scheduling targets", may_end_early=True):
        wishes, value = _relax(bidders, worth - prices, threads)
        value += float(prices.sum())
        stalled, lowest = (0, value) if value < lowest else (stalled + 1, lowest)
        if stalled == PATIENCE:
            pace, stalled = pace / 2, 0
        if iteration in SCHEDULED_AT:
            paths = _schedule(bidders, worth, prices, wishes)
            total = sum(
                float(worth[one.safe.target[path]].sum()) for one, path in zip(bidders, paths, strict=True)
            )
            if total > captured:
                best, captured = paths, total
        if min(value, worth[reachable].sum()) - captured <= CLOSE_ENOUGH * captured:
            break
        if iteration < ITERATIONS:
            prices, direction = _move_prices(bidders, wishes, prices, direction, pace * (value - captured))
            prices = prices.clip(0, worth)
    bound = _relax(bidders, worth - prices, threads, exact=True)[1] + prices.sum()
    return best, float(min(bound, worth[reachable].sum()))


def schedule_of(reaches: Sequence[Reach], worth: Floats, begin_unix_ms: int) -> Schedule:
    bidders = [Bidder(reach, begin_unix_ms) for reach in phase(reaches, "Listing slews") if reach.layouts]
    with open_executor(None) as threads:
        paths, bound = _solve(bidders, worth, threads)
    # A satellite may reach targets only by using up the margins.
    bound += sum(worth[np.unique(reach.loose["target"])].sum() for reach in reaches if not reach.layouts)
    passes: dict[OrbitPass, tuple[Visits, float]] = {}
    for bidder, path in zip(bidders, paths, strict=True):
        passes |= bidder.by_pass(path)
    return Schedule(passes, bound)
