"""How sure a route is: draw the need map's errors many times, and search again on each draw."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.plan import terrain
from foodsat_ground.plan.search import NO_WAY, moves_to, search_workspace, shortfall_price
from foodsat_ground.plan.terrain import Cell, Floats
from foodsat_ground.plan.wavefront import UNIT, UNSEEN, WALL, Indices, Ints, Workspace, cheapest_path
from foodsat_ground.settings.route import MAX_SAMPLES, Cost
from foodsat_shared import FoodsatError

# A batch of draws has a seed of its own, so the result does not depend on which thread takes it.
BATCH_CELLS = 2**16
SHARP_FROM = 0.5  # two draws share most of their route

Draws = NDArray[np.float32]
# Returns [count, rows, cols] of standard normal values.
Noise = Callable[[np.random.Generator, int], Draws]


@dataclass(frozen=True)
class RouteOdds:
    path: Floats  # the share of draws whose route crosses each cell
    goal: Floats  # the share in which each cell is the goal
    start: Cell
    samples: int

    @property
    def error(self) -> Floats:
        """The Monte Carlo standard error of `path`."""
        return np.sqrt(self.path * (1 - self.path) / self.samples)

    @property
    def sharpness(self) -> float:
        """The share of one draw's route, past the start, that another draw's route also crosses."""
        moved_to = self.path.copy()
        moved_to[self.start] = 0
        if self.samples == 1 or not moved_to.any():
            return 1.0
        # Leaves out each draw's agreement with itself, which would make few samples look sharp.
        agreeing = moved_to * (moved_to * self.samples - 1) / (self.samples - 1)
        return float(agreeing.sum() / moved_to.sum())

    @property
    def reading(self) -> str:
        """What the paper makes of such a matrix."""
        if self.sharpness >= SHARP_FROM:
            return "sharp, which builds trust in the model"
        return "diffuse, which says that the training data does not fit this area"

    def likely_goals(self, most: int = 5) -> list[tuple[Cell, float]]:
        cells = np.argwhere(self.goal)
        ranked = cells[np.argsort(-self.goal[self.goal > 0], kind="stable")[:most]]
        return [((row, col), float(self.goal[row, col])) for row, col in ranked.tolist()]


@njit(cache=True, nogil=True)
def _count_paths(
    draws: Draws,
    highs: Floats,
    prices: Floats,
    places: Indices,
    start: int,
    goals: Indices,
    state: Ints,
    work: Workspace,
    crossings: Ints,
) -> None:
    for draw in range(len(draws)):
        need, high, price = draws[draw], highs[draw], prices[draw]
        for at in range(places.size):
            state[places[at]] = np.int64((high - need[at]) * price) + (UNSEEN + UNIT)
        for cell in cheapest_path(state, start, np.int64(goals[draw]), work):
            crossings[cell] += 1


def batch_generator(seed: int, batch: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, batch]))


def _checked_sigma(sigma: ArrayLike, need: Floats) -> Floats:
    if np.shape(sigma) not in ((), need.shape):
        raise FoodsatError(f"sigma has the shape {np.shape(sigma)}. Give one number, or a grid like the map.")
    spread = np.broadcast_to(np.asarray(sigma, float), need.shape)
    if not (np.isnan(need) | ((spread >= 0) & np.isfinite(spread))).all():
        raise FoodsatError("sigma is negative or not a number where the map has data. Give 0 or more.")
    return spread


def route_odds(
    need: ArrayLike,
    start: Cell,
    sigma: ArrayLike,
    samples: int,
    seed: int = 0,
    *,
    goal: Cell | None = None,
    cost: Cost = "need",
    neighbours: int = 4,
    noise: Noise | None = None,
    threads: int | None = None,
) -> RouteOdds:
    """Search `samples` draws of need + sigma × noise, which is independent from cell to cell by default.

    Each draw is scaled on its own. Without `goal`, it goes to its own neediest cell within reach.
    """
    grid = terrain.as_need(need)
    start = terrain.checked_cell(grid, start, "start")
    target = terrain.neediest(grid) if goal is None else terrain.checked_cell(grid, goal, "goal")
    spread = _checked_sigma(sigma, grid)
    if not (isinstance(samples, Integral) and 1 <= samples <= MAX_SAMPLES and seed >= 0):
        raise FoodsatError(f"samples is {samples} and seed {seed}. Give 1 to {MAX_SAMPLES:,}, and 0 or more.")
    within_reach = moves_to(grid, start) != NO_WAY
    if not within_reach[target]:
        raise terrain.unreachable(start, target)

    # Cells with data, and first among them those that may be the goal.
    cells = np.concatenate([np.flatnonzero(within_reach), np.flatnonzero(~within_reach & ~np.isnan(grid))])
    cols, candidates = grid.shape[1], int(within_reach.sum())
    places = (cells + 2 * (cells // cols) + cols + 3).astype(np.uint32)
    mean, deviation = grid.ravel()[cells].astype(np.float32), spread.ravel()[cells].astype(np.float32)
    price, batch_size = shortfall_price(cost, grid.size), max(1, BATCH_CELLS // cells.size)
    batches = range(-(-samples // batch_size))

    def count(some_batches: range) -> Ints:
        work = search_workspace(grid.shape, cost, neighbours)
        state, counts = np.full(work.order.size, WALL), np.zeros((2, work.order.size), np.int64)
        for batch in some_batches:
            rng, size = batch_generator(seed, batch), min(batch_size, samples - batch * batch_size)
            if noise is None:
                draws = rng.standard_normal((size, cells.size), np.float32)
            else:
                draws = noise(rng, size).reshape(size, -1).take(cells, axis=1)
            draws *= deviation
            draws += mean
            highs, lows = draws.max(axis=1).astype(float), draws.min(axis=1)
            prices = price / np.where(highs > lows, highs - lows, 1)
            if goal is None:
                goals = places[draws[:, :candidates].argmax(axis=1)]
            else:
                goals = np.full(size, terrain.index_of(target, cols), np.uint32)
            source = terrain.index_of(start, cols)
            _count_paths(draws, highs, prices, places, source, goals, state, work, counts[0])
            np.add.at(counts[1], goals, 1)
        return counts

    threads = min(threads or os.cpu_count() or 1, len(batches))
    with ThreadPoolExecutor(threads) as pool:
        counts = np.sum(list(pool.map(count, [batches[first::threads] for first in range(threads)])), axis=0)
    path, goals = (terrain.unbordered(plane, grid.shape) / samples for plane in counts)
    return RouteOdds(path, goals, start, samples)


def path_probability(need: ArrayLike, start: Cell, sigma: ArrayLike, samples: int, seed: int = 0) -> Floats:
    """Return the paper's path-probability matrix: the share of draws whose route crosses each cell.

    Each draw takes every cell from N(need, sigma²), and goes to its neediest cell under `need` costs.
    `sigma` is one number or a grid. All cores are used; the result depends on the seed alone.
    """
    return route_odds(need, start, sigma, samples, seed).path
