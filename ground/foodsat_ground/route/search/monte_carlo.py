"""Monte Carlo path probabilities: draw the need map's errors many times, and search on each draw."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from foodsat_ground.data.executors import core_count
from foodsat_ground.route import cost_grid
from foodsat_ground.route.cost_grid import Cell, Floats
from foodsat_ground.route.search.map_errors import Noise
from foodsat_ground.route.search.shortest_path import NO_WAY, moves_to, search_workspace, shortfall_price
from foodsat_ground.route.search.wavefront import (
    NO_TARGET,
    UNIT,
    UNSEEN,
    WALL,
    Indices,
    Ints,
    Workspace,
    cheapest_path,
)
from foodsat_ground.route.search.ziggurat import fill_standard_normal
from foodsat_ground.route.settings import MAX_SAMPLES, Cost
from foodsat_shared import FoodsatError

SHARP_SPREAD_CELLS = 4
# A batch of draws has a seed of its own, so the result does not depend on which thread takes it.
BATCH_CELLS = 2**17
MAX_DRAWN_CELLS = 10**12
# Each thread holds about 40 bytes a cell.
MAX_CELLS_OVER_THREADS = 2**26
# Dividing by less would overflow, and the search trusts its costs.
LEAST_SPAN = 1e-290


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
    def spread_cells(self) -> float:
        """The width of a corridor that would be as sharp, if the routes filled it evenly."""
        return 1 / max(self.sharpness, 1 / self.samples)

    @property
    def reading(self) -> str:
        """What the paper makes of such a matrix."""
        if self.sharpness and self.spread_cells <= SHARP_SPREAD_CELLS:
            return "sharp, which builds trust in the model"
        return "diffuse, which says that the training data does not fit this area"

    def likely_goals(self, most: int = 5) -> list[tuple[Cell, float]]:
        cells = np.argwhere(self.goal)
        ranked = cells[np.argsort(-self.goal[self.goal > 0], kind="stable")[:most]]
        return [((row, col), float(self.goal[row, col])) for row, col in ranked.tolist()]


class _Problem(NamedTuple):
    """The arrays list the cells with data, and first among them those that may be the goal."""

    places: Indices
    mean: Floats
    deviation: Floats
    candidates: int
    start: int
    goal: int  # NO_TARGET for each draw's neediest
    price: float


@njit(cache=True, nogil=True)
def _count_routes(noise: Floats, problem: _Problem, state: Ints, work: Workspace, counts: Ints) -> None:
    places, mean, deviation = problem.places, problem.mean, problem.deviation
    for need in noise:
        low, high, top = np.inf, -np.inf, 0
        for at in range(places.size):
            need[at] = value = mean[at] + deviation[at] * need[at]
            low = min(low, value)
            if value > high:
                high, top = value, at if at < problem.candidates else top
        price = problem.price / (high - low) if high - low > LEAST_SPAN else 0.0
        for at in range(places.size):
            state[places[at]] = np.int64((high - need[at]) * price) + (UNSEEN + UNIT)
        goal = places[top] if problem.goal == NO_TARGET else problem.goal
        for cell in cheapest_path(state, problem.start, goal, work):
            counts[0, cell] += 1
        counts[1, goal] += 1


def batch_size_for(cells: int) -> int:
    """It is even, since correlated noise comes in pairs."""
    return 2 * max(1, BATCH_CELLS // (2 * cells))


def batch_generator(seed: int, batch: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, batch]))


def _checked_sigma(sigma: ArrayLike, need: Floats) -> Floats:
    given = cost_grid.as_numbers(sigma, "sigma")
    if given.shape not in ((), need.shape):
        raise FoodsatError(f"sigma has the shape {given.shape}. Give one number, or a grid like the map.")
    spread = np.broadcast_to(given, need.shape)
    if not (np.isnan(need) | ((spread >= 0) & (spread <= cost_grid.LARGEST))).all():
        raise FoodsatError("sigma is negative, huge or not a number where the map has data. Give 0 or more.")
    return spread


def _check_draws(samples: int, seed: int, cells: int) -> None:
    if not (isinstance(samples, Integral) and 1 <= samples <= MAX_SAMPLES):
        raise FoodsatError(f"samples is {samples!r}. Give an integer from 1 to {MAX_SAMPLES:,}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise FoodsatError(f"the seed is {seed!r}. Give an integer, 0 or more.")
    if int(samples) * cells > MAX_DRAWN_CELLS:
        raise FoodsatError(
            f"{samples:,} draws of {cells:,} cells would take hours. "
            f"Give at most {MAX_DRAWN_CELLS // cells:,}."
        )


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
    grid = cost_grid.as_need(need)
    start = cost_grid.checked_cell(grid, start, "start")
    target = cost_grid.neediest(grid) if goal is None else cost_grid.checked_cell(grid, goal, "goal")
    spread = _checked_sigma(sigma, grid)
    _check_draws(samples, seed, grid.size)
    within_reach = moves_to(grid, start) != NO_WAY
    if not within_reach[target]:
        raise cost_grid.unreachable(start, target)

    cols = grid.shape[1]
    cells = np.concatenate([np.flatnonzero(within_reach), np.flatnonzero(~within_reach & ~np.isnan(grid))])
    problem = _Problem(
        places=(cells + 2 * (cells // cols) + cost_grid.index_of((0, 0), cols)).astype(np.uint32),
        mean=grid.take(cells),
        deviation=spread.take(cells),
        candidates=int(within_reach.sum()),
        start=cost_grid.index_of(start, cols),
        goal=NO_TARGET if goal is None else cost_grid.index_of(target, cols),
        price=shortfall_price(cost, grid.size),
    )
    batch_size = batch_size_for(grid.size)
    batches, stopped = range(-(-samples // batch_size)), threading.Event()

    def count(some_batches: range) -> Ints:
        work = search_workspace(grid.shape, cost, neighbours)
        state, counts = np.full(work.order.size, WALL), np.zeros((2, work.order.size), np.int64)
        errors = np.empty((batch_size, cells.size))
        for batch in some_batches:
            if stopped.is_set():
                break
            rng, size = batch_generator(seed, batch), min(batch_size, samples - batch * batch_size)
            if noise is None:
                fill_standard_normal(rng, errors[:size])
            else:
                errors[:size] = noise(rng, size).reshape(size, -1).take(cells, axis=1)
            _count_routes(errors[:size], problem, state, work, counts)
        return counts

    threads = min(threads or core_count(), len(batches), MAX_CELLS_OVER_THREADS // grid.size)
    with ThreadPoolExecutor(threads) as pool:
        try:
            counts = np.sum(list(pool.map(count, [batches[at::threads] for at in range(threads)])), axis=0)
        finally:
            stopped.set()  # or Ctrl-C would wait for every draw
    path, goals = (cost_grid.unbordered(plane, grid.shape) / samples for plane in counts)
    return RouteOdds(path, goals, start, samples)


def path_probability(need: ArrayLike, start: Cell, sigma: ArrayLike, samples: int, seed: int = 0) -> Floats:
    """Return the paper's path-probability matrix: the share of draws whose route crosses each cell.

    Each draw takes every cell from N(need, sigma²), and goes to its neediest cell under `need` costs.
    `sigma` is one number or a grid. All cores are used; the result depends on the seed alone.
    """
    return route_odds(need, start, sigma, samples, seed).path
