"""The baselines that fly a fixed plan. Each keeps the same limits as ours, and gets the same uploads."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.pilots import Flags, PassFlown
from foodsat_ground.passes.opportunities.graph import PassGraph, Rest, graph_of, rest_after, start_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.solver.paths import best_path
from foodsat_ground.passes.solver.table import Allowance, Outlook

# Several policies and the bound take each pass in turn, and each would build its graph again.
recent_graph = lru_cache(maxsize=8)(graph_of)


def flown_along(
    layout: Pass, graph: PassGraph, path: NDArray[np.integer], rest: Rest | None, worth: NDArray
) -> PassFlown:
    """Describe a flight that starts from `rest` and captures the nodes of `path`."""
    if len(path) and isinstance(layout, OrbitPass):
        rest = rest_after(layout, graph, path[-1])
    spots = graph.spot[path]
    return PassFlown(spots, rest, end_ms=graph.end[path], worth=worth[spots])


def best_flight(
    layout: Pass, gains: Floats, allowance: Allowance, rest: Rest | None, pitches: bool = True
) -> PassFlown:
    graph = recent_graph(layout, pitches)
    path = best_path(graph, gains.astype(np.float32), start_of(layout, rest), *allowance)
    return flown_along(layout, graph, path, rest, gains)


@dataclass(frozen=True)
class FixedOrders:
    """The best flight for the expected clouds, whatever the real ones."""

    layout: Pass
    gains: Floats
    allowance: Allowance
    pitches: bool = True
    _flights: dict[Rest | None, PassFlown] = field(default_factory=dict)

    def fly(self, clear: Flags, rest: Rest | None) -> PassFlown:
        if rest not in self._flights:
            self._flights[rest] = best_flight(self.layout, self.gains, self.allowance, rest, self.pitches)
        return self._flights[rest]


def blind_pilot(
    problem: Problem, overflight: Overflight, worth: Floats, allowance: Allowance, outlook: Outlook
) -> FixedOrders:
    return FixedOrders(overflight.layout, worth * (1 - outlook.cover), allowance)


def nadir_pilot(
    problem: Problem, overflight: Overflight, worth: Floats, allowance: Allowance, outlook: Outlook
) -> FixedOrders:
    layout, gains = overflight.layout, np.zeros(len(worth))
    below = slice(layout.start_col, overflight.cells, layout.shape[1])
    gains[below] = (worth * (1 - outlook.cover))[below]
    return FixedOrders(layout, gains, allowance, pitches=False)
