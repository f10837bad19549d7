"""Flying every agent under the same cloud fields, and scoring each flight against the clairvoyant bound."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from foodsat_ground.report.intervals import Interval, mean_interval, ratio_interval
from foodsat_ground.route import cost_grid
from foodsat_ground.route.cost_grid import MOVE_COST, Cell, Floats
from foodsat_ground.route.mission import RouteMission
from foodsat_ground.route.search import wavefront
from foodsat_ground.route.search.shortest_path import cost_along, fresh_state, moves_to, path_between
from foodsat_ground.route.search.study import RouteStudy
from foodsat_ground.route.simulation.agents import Agent, Cells
from foodsat_ground.weather.opacity import Opacity, is_cloudy
from foodsat_ground.weather.overlay import Pixels

# The columns that score one flight.
GRADE = {"cost": float, "moves": int, "cloudy_moves": int, "need_seen": float, "arrived": int}
SEARCH = "search that sees no clouds"
DISCOUNTED = "paper's discounted reward"
PAPER = "paper's policy (look-ahead 0)"


@njit(cache=True, nogil=True)
def _least_within(costs: Floats, moves: NDArray[np.int32], width: int, start: int, horizon: int) -> Floats:
    """Bellman-Ford, one round a move, over the cells that the last round improved."""
    best = np.full(costs.size, np.inf)
    improved_in = np.zeros(costs.size, np.int32)
    tips, next_tips = np.empty(costs.size, np.int64), np.empty(costs.size, np.int64)
    best[start], tips[0], count = 0.0, start, 1
    for made in range(1, horizon + 1):
        so_far = best[tips[:count]]
        count = 0
        for at in range(so_far.size):
            for beside in (tips[at] - width, tips[at] - 1, tips[at] + 1, tips[at] + width):
                total = so_far[at] + costs[beside]
                if total < best[beside] and made + moves[beside] <= horizon:
                    best[beside] = total
                    if improved_in[beside] < made:
                        improved_in[beside], next_tips[count] = made, beside
                        count += 1
        tips, next_tips = next_tips, tips
    return best


def clairvoyant_cost(clear_need: Floats, start: Cell, goal: Cell, horizon: int) -> float:
    """Return the least cost for one who knew all clouds. `clear_need` is 0 under them, and NaN if no-go."""
    costs, cols = cost_grid.entry_costs(clear_need), clear_need.shape[1]
    state = fresh_state(clear_need, wavefront.UNIT / MOVE_COST)
    cheapest = path_between(state, start, goal, wavefront.workspace(clear_need.shape))
    if len(cheapest) - 1 <= horizon:
        return cost_along(costs, cheapest)
    moves = cost_grid.bordered(moves_to(clear_need, goal), 0)
    best = _least_within(
        cost_grid.bordered(costs, np.nan), moves, cols + 2, cost_grid.index_of(start, cols), horizon
    )
    return float(best[cost_grid.index_of(goal, cols)])


@dataclass(frozen=True)
class Score:
    """An agent's means over the runs."""

    cost: Interval
    excess: Interval  # over the bound; none for an agent that does not always arrive
    excess_share: Interval  # of the baseline's excess
    moves: float
    cloudy_share: float
    need_seen: Interval
    arrived: float


@dataclass(frozen=True)
class GradedRuns:
    cover: Floats  # for each run
    bound: Floats
    grades: dict[str, np.ndarray]  # by agent: a GRADE for each run
    visits: dict[str, Floats]  # by agent: the share of runs that cross each cell

    def excess(self, agent: str) -> Floats:
        # Sums of the same costs in another order differ in their last bits.
        return np.round(self.grades[agent]["cost"] - self.bound, 6) + 0.0

    def typical_run(self, agent: str, baseline: str) -> int:
        """Return the run in which `agent` saves its median amount."""
        saved = self.excess(baseline) - self.excess(agent)
        return int(np.argsort(saved, kind="stable")[len(saved) // 2])

    def score(self, agent: str, baseline: str) -> Score:
        grades, no_estimate = self.grades[agent], Interval(np.nan, np.nan, np.nan)
        arrives = grades["arrived"].all()
        return Score(
            cost=mean_interval(grades["cost"]),
            excess=mean_interval(self.excess(agent)) if arrives else no_estimate,
            excess_share=ratio_interval(self.excess(agent), self.excess(baseline))
            if arrives
            else no_estimate,
            moves=float(grades["moves"].mean()),
            cloudy_share=float(grades["cloudy_moves"].sum() / max(grades["moves"].sum(), 1)),
            need_seen=mean_interval(grades["need_seen"]),
            arrived=float(grades["arrived"].mean()),
        )


def grade_runs(
    mission: RouteMission, need: Floats, agents: Mapping[str, Agent], fields: Iterable[Opacity]
) -> GradedRuns:
    """Grade on `need`, which has data wherever the mission can go."""
    scaled = np.where(np.isnan(mission.scaled_need), np.nan, cost_grid.scale_to_unit(need))
    cover, bound = [], []
    grades: dict[str, list[tuple[float, ...]]] = {name: [] for name in agents}
    visits = {name: np.zeros(need.shape) for name in agents}

    def grade(cells: Cells, cloudy: np.ndarray, costs: Floats) -> tuple[float, ...]:
        entered = np.ravel_multi_index(tuple(cells[1:].T), need.shape)
        once = np.unique(entered)
        seen = need.take(once)[~cloudy.take(once)].sum()
        arrived = tuple(cells[-1]) == mission.goal
        return cost_along(costs, cells), entered.size, cloudy.take(entered).sum(), seen, arrived

    for run, opacity in enumerate(fields):
        cloudy = is_cloudy(opacity)
        clear_need = scaled * ~cloudy
        costs = cost_grid.entry_costs(clear_need)
        cover.append(cloudy.mean())
        bound.append(clairvoyant_cost(clear_need, mission.start, mission.goal, mission.horizon))
        for name, agent in agents.items():
            cells = agent(opacity, run)
            grades[name].append(grade(cells, cloudy, costs))
            visits[name][tuple(cells.T)] += 1
    return GradedRuns(
        np.array(cover),
        np.array(bound),
        {name: np.array(rows, list(GRADE.items())) for name, rows in grades.items()},
        {name: counts / len(bound) for name, counts in visits.items()},
    )


@dataclass(frozen=True)
class ExampleRun:
    """The run that the report draws."""

    run: int
    opacity: Opacity
    routes: dict[str, Cells]
    picture: Pixels | None  # without clouds; None where no imagery was given


@dataclass(frozen=True)
class RouteSimulation:
    mission: RouteMission
    study: RouteStudy
    example: ExampleRun
    graded: GradedRuns
    ours: str  # the agent that flies as the bundle would
    graded_on: str
    notes: list[str]
    setup: dict[str, object]

    def scores(self) -> dict[str, Score]:
        return {name: self.graded.score(name, PAPER) for name in self.graded.grades}
