"""The cheapest route over a known need map."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.route import cost_grid
from foodsat_ground.route.cost_grid import MOVE_COST, Cell, Floats
from foodsat_ground.route.search import wavefront
from foodsat_ground.route.search.wavefront import UNIT, UNSEEN, WALL, Ints
from foodsat_ground.route.settings import Cost
from foodsat_shared import FoodsatError

NO_WAY = -1


@dataclass(frozen=True)
class Route:
    cells: list[Cell]  # from the start to the goal, both included
    cost: float

    @property
    def moves(self) -> int:
        return len(self.cells) - 1


def search_workspace(shape: tuple[int, ...], cost: Cost, neighbours: int) -> wavefront.Workspace:
    if cost not in get_args(Cost):
        raise FoodsatError(f"the cost {cost!r} is unknown. Choose from {', '.join(get_args(Cost))}.")
    if neighbours not in (4, 8):
        raise FoodsatError(f"a cell has 4 or 8 neighbours, not {neighbours!r}. Choose one of those.")
    extra = round((math.sqrt(2) - 1) * UNIT) if cost == "distance" else 0
    return wavefront.workspace(shape, neighbours == 8, extra)


def shortfall_price(cost: Cost, cells: int) -> float:
    """Return what entering the least needy cell costs beyond the neediest, in the search's integers."""
    # Under `moves`, need only breaks ties: over a whole route it adds up to less than one move.
    return {"need": UNIT / MOVE_COST, "moves": UNIT / cells, "distance": 0.0}[cost]


def fresh_state(scaled_need: Floats, price: float) -> Ints:
    """Return the array that a search starts from. `price` is as `shortfall_price` gives it."""
    no_go = np.isnan(scaled_need)
    state = (np.where(no_go, 0.0, 1.0 - scaled_need) * price).astype(np.int64) + (UNSEEN + UNIT)
    state[no_go] = WALL
    return cost_grid.bordered(state, WALL)


def path_between(state: Ints, start: Cell, goal: Cell, work: wavefront.Workspace) -> list[Cell]:
    cols = work.width - 2
    path = wavefront.cheapest_path(
        state, cost_grid.index_of(start, cols), cost_grid.index_of(goal, cols), work
    )
    if not path.size:
        raise cost_grid.unreachable(start, goal)
    return cost_grid.cells_at(path, cols)


def cost_along(costs: Floats, cells: ArrayLike) -> float:
    """Add up the cells that a route enters, which leaves out its start."""
    rows, cols = np.asarray(cells)[1:].T
    return float(costs[rows, cols].sum())


def find_route(
    need: ArrayLike, start: Cell, goal: Cell | None = None, cost: Cost = "moves", neighbours: int = 4
) -> Route:
    """Find the cheapest route from `start` to `goal`, by default the neediest cell. NaN is no-go.

    `moves` counts the moves, and takes the neediest of the shortest routes. `need` charges 1.1 less
    the need, scaled to 0–1, of each cell entered. `distance` charges 1, or √2 for a diagonal.
    """
    grid = cost_grid.as_need(need)
    work = search_workspace(grid.shape, cost, neighbours)
    start = cost_grid.checked_cell(grid, start, "start")
    goal = cost_grid.neediest(grid) if goal is None else cost_grid.checked_cell(grid, goal, "goal")
    scaled = cost_grid.scale_to_unit(grid)
    cells = path_between(fresh_state(scaled, shortfall_price(cost, grid.size)), start, goal, work)
    if cost == "need":
        return Route(cells, cost_along(cost_grid.entry_costs(scaled), cells))
    lengths = np.hypot(*np.diff(cells, axis=0).T)
    return Route(cells, float(lengths.sum() if cost == "distance" else lengths.size))


def moves_to(need: Floats, goal: Cell) -> NDArray[np.int32]:
    """Return the fewest straight moves from each cell to `goal`, or NO_WAY."""
    state = cost_grid.bordered(np.where(np.isnan(need), WALL, UNSEEN + UNIT), WALL)
    wavefront.flood(state, cost_grid.index_of(goal, need.shape[1]), wavefront.workspace(need.shape))
    state = cost_grid.unbordered(state, need.shape)
    return np.where(state < WALL, state >> wavefront.UNIT_BITS, NO_WAY).astype(np.int32)


def seeded_start(moves: NDArray[np.int32], seed: int) -> Cell:
    """Draw a start that can reach the goal, and lies at least half as far from it as any cell does."""
    far = np.flatnonzero(moves >= (moves.max() + 1) // 2)
    return divmod(int(np.random.default_rng(seed).choice(far)), moves.shape[1])
