"""What a route mission asks: from where, to where, and in how many moves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.route import cost_grid
from foodsat_ground.route.cost_grid import Cell, Floats
from foodsat_ground.route.search.shortest_path import NO_WAY, moves_to, seeded_start
from foodsat_shared import FoodsatError

# A goal that less than this share of the map can reach lies on an island.
ISLAND_SHARE = 0.05


@dataclass(frozen=True)
class RouteMission:
    scaled_need: Floats  # 0 to 1, with NaN where a flight cannot go
    moves: NDArray[np.int32]  # the fewest from each cell to the goal
    start: Cell
    goal: Cell
    horizon: int

    @property
    def distance(self) -> int:
        return int(self.moves[self.start])


def _refuse_island(need: Floats, moves: NDArray[np.int32], goal: Cell) -> None:
    """A start drawn beside a goal that is cut off would make a mission that sees almost none of the map."""
    joined, with_data = (moves != NO_WAY).sum(), np.isfinite(need).sum()
    if joined < with_data and (joined == 1 or joined < ISLAND_SHARE * with_data):
        row, col = cost_grid.neediest(np.where(moves == NO_WAY, need, np.nan))
        raise FoodsatError(
            f"the goal {goal[0]},{goal[1]} is unreachable from {with_data - joined:,} of the {with_data:,} "
            f"cells with data. Give a start near it, or another goal: the neediest of those is {row},{col}."
        )


def route_mission(
    need: ArrayLike,
    start: Cell | None = None,
    goal: Cell | None = None,
    horizon: int | None = None,
    seed: int = 0,
) -> RouteMission:
    """Check a mission. What is left out becomes a seeded start, the neediest cell, and twice the distance."""
    grid = cost_grid.as_need(need)
    goal = cost_grid.neediest(grid) if goal is None else cost_grid.checked_cell(grid, goal, "goal")
    moves = moves_to(grid, goal)
    if start is None:
        _refuse_island(grid, moves, goal)
        start = seeded_start(moves, seed)
    start = cost_grid.checked_cell(grid, start, "start")
    distance = int(moves[start])
    if distance == NO_WAY:
        raise cost_grid.unreachable(start, goal)
    if horizon is None:
        horizon = 2 * distance
    if horizon < distance:
        raise FoodsatError(
            f"the horizon of {horizon} moves is too short: the goal {goal[0]},{goal[1]} is {distance} moves "
            f"from the start {start[0]},{start[1]}. Give a horizon of at least {distance}, or a nearer start."
        )
    scaled_need = np.where(moves == NO_WAY, np.nan, cost_grid.scale_to_unit(grid))
    # A flight that enters no cell twice cannot use a longer horizon.
    return RouteMission(scaled_need, moves, start, goal, min(horizon, grid.size - 1))
