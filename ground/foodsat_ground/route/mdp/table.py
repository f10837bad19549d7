"""Value iteration for the route's MDP, a stochastic shortest path problem whose state is (cell, cloud bit).

Its result is the value table that flies, whose bytes docs/reference/route-table.md gives.
"""

import bisect
import struct
from dataclasses import dataclass

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from foodsat_ground.route import cost_grid
from foodsat_ground.route.cost_grid import MOVE_COST, Cell, Floats
from foodsat_ground.route.mission import RouteMission
from foodsat_ground.route.search import wavefront
from foodsat_ground.route.search.shortest_path import fresh_state, path_between
from foodsat_ground.weather.model import stationary_cover
from foodsat_shared.grid import LEVEL_ONE, UNKNOWN

# p(cloud | clear before), p(cloud | cloud before)
Chain = tuple[float, float]

FAR = 1e30  # finite, since a chance of 0 must cancel it
COST_ONE = LEVEL_ONE**2
# Values take 16 bits while one count of them is no coarser than a level of need.
NARROW_LIMIT = 2**16 - 1
MOVE_COSTS = MOVE_COST * 2 ** (np.arange(32) / 4)
TOLERANCE = 1e-4


@njit(cache=True, nogil=True)
def _iterate_to_convergence(
    values: Floats,
    scaled_need: Floats,
    order: NDArray[np.uint32],
    width: int,
    chain: Chain,
    move_cost: float,
    tolerance: float,
) -> None:
    step, one = uint64(width), uint64(1)
    stale = np.ones(len(values), np.bool_)
    changed = True
    while changed:
        changed = False
        for at in range(order.size):
            cell = uint64(order[at])
            if not stale[cell]:
                continue
            stale[cell] = False
            up, left, right, down = cell - step, cell - one, cell + one, cell + step
            clear = min(values[up, 0], values[left, 0], values[right, 0], values[down, 0])
            cloudy = min(values[up, 1], values[left, 1], values[right, 1], values[down, 1])
            if at == 0:
                clear = cloudy = 0.0
            clear += move_cost + 1.0 - scaled_need[cell]
            cloudy += move_cost + 1.0
            after_clear = clear + chain[0] * (cloudy - clear)
            after_cloud = clear + chain[1] * (cloudy - clear)
            if max(values[cell, 0] - after_clear, values[cell, 1] - after_cloud) > tolerance:
                values[cell, 0], values[cell, 1] = after_clear, after_cloud
                stale[up] = stale[left] = stale[right] = stale[down] = changed = True


def entry_values(
    scaled_need: Floats, goal: Cell, chain: Chain, move_cost: float = MOVE_COST, tolerance: float = 1e-12
) -> Floats:
    """Return [rows, cols, cloud bit before]: the expected cost of entering a cell and going on to the goal.

    The value of a state is the least of these among the cell's neighbours. Infinity means no way.
    """
    shape = scaled_need.shape
    # Sweeping outwards along the routes that are cheapest on average settles nearly all in one sweep.
    mean_need = scaled_need * (1 - stationary_cover(chain))
    state = fresh_state(mean_need, wavefront.UNIT / move_cost)
    order = wavefront.flood(state, cost_grid.index_of(goal, shape[1]), wavefront.workspace(shape))
    values = np.full((state.size, 2), FAR)
    flat_need = cost_grid.bordered(scaled_need, np.nan)
    chain = float(chain[0]), float(chain[1])
    _iterate_to_convergence(values, flat_need, order, shape[1] + 2, chain, move_cost, tolerance)
    values[values == FAR] = np.inf
    return cost_grid.unbordered(values, shape)


@dataclass(frozen=True)
class RouteTable:
    mission: RouteMission
    chain: Chain
    first_cover: float
    move_cost: float
    values: Floats

    def to_bytes(self) -> bytes:
        mission = self.mission
        cols = mission.moves.shape[1]
        no_go = np.isnan(mission.scaled_need)
        need = np.where(no_go, UNKNOWN, np.rint(mission.scaled_need * LEVEL_ONE)).astype(np.uint8)
        values = np.where(no_go[..., None], 0.0, self.values)
        unit = max(1, int(np.ceil(values.max() * COST_ONE / NARROW_LIMIT)))
        entry: np.dtype = np.dtype("<u2")
        if unit > LEVEL_ONE or mission.moves.max() > NARROW_LIMIT:
            unit, entry = -(-unit // NARROW_LIMIT), np.dtype("<u4")
        head = struct.pack(
            "<5I4B",
            mission.start[0] * cols + mission.start[1],
            mission.goal[0] * cols + mission.goal[1],
            mission.horizon,
            round(self.move_cost * COST_ONE),
            unit,
            entry.itemsize,
            *(round(chance * LEVEL_ONE) for chance in (self.first_cover, *self.chain)),
        )
        values *= COST_ONE / unit
        planes = need, np.maximum(mission.moves, 0).astype(entry), np.rint(values, out=values).astype(entry)
        return b"".join([head, *(plane.tobytes() for plane in planes)])


def _planned_route(mission: RouteMission, cover: float, move_cost: float) -> list[Cell]:
    state = fresh_state(mission.scaled_need * (1 - cover), wavefront.UNIT / move_cost)
    return path_between(state, mission.start, mission.goal, wavefront.workspace(mission.moves.shape))


def fitting_move_cost(mission: RouteMission, cover: float) -> float:
    """Return the cost of a move at which the route that is best on average fits the horizon.

    The table has no time axis. Unless moves cost more, a flight would set out on a long route that a
    tight horizon then cuts short.
    """

    def fits(move_cost: float) -> bool:
        return len(_planned_route(mission, cover, move_cost)) - 1 <= mission.horizon

    if fits(MOVE_COST):
        return MOVE_COST
    return float(MOVE_COSTS[bisect.bisect_left(MOVE_COSTS, True, 1, len(MOVE_COSTS) - 1, key=fits)])


def solve_route(mission: RouteMission, chain: Chain, first_cover: float) -> RouteTable:
    move_cost = fitting_move_cost(mission, stationary_cover(chain))
    values = entry_values(mission.scaled_need, mission.goal, chain, move_cost, TOLERANCE)
    return RouteTable(mission, chain, first_cover, move_cost, values)
