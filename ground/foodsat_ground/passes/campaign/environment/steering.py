"""One pass on an orbit, flown a choice at a time along the edges of its graph."""

from typing import NamedTuple

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import kernel
from foodsat_ground.passes.opportunities.graph import (
    PassGraph,
    Rest,
    Start,
    can_follow,
    energy_wh,
    graph_of,
    lane_of,
    rest_after,
    start_of,
)
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.solver.table import Allowance
from foodsat_ground.passes.terrain import Indices


class Offer(NamedTuple):
    """The earliest opportunity of each spot that can be reached, in order of time."""

    nodes: Indices
    energies_wh: Floats


def horizon_rows(layout: OrbitPass) -> int:
    """How far ahead an opportunity may start: through the view, and far enough for any slew."""
    return max(layout.look_ahead, layout.slew_rows + 1)


def most_offered(layout: OrbitPass) -> int:
    rows = horizon_rows(layout) + max(layout.rows_ahead) - min(layout.rows_ahead) + 1
    return min(rows, int(layout.mapped.sum())) * layout.shape[1] + len(layout.visits)


@kernel
def _fill_energies_wh(graph: PassGraph, now: Start, last: int, nodes: Indices, energies: Floats) -> None:
    """Leave out the nodes that cannot follow `last`, or cannot be reached by a slew that begins `now`."""
    for index, node in enumerate(nodes):
        if can_follow(graph, now, last, node) and can_follow(graph, now, -1, node):
            energies[index] = energy_wh(graph, now, -1, node)


class Steering:
    """Times are milliseconds from the pass's start."""

    def __init__(self, layout: OrbitPass, worth: Floats, allowance: Allowance, rest: Rest | None) -> None:
        self.layout, self.graph, self.rest = layout, graph_of(layout), rest or Rest(layout.start_unix_ms)
        self.captures_left, self.energy_left_wh = allowance
        start = start_of(layout, rest)
        self.now_ms, self._lane, self._last = start.time, start.lane, -1
        (nodes,) = np.nonzero(worth[self.graph.spot] > 0)
        self._nodes = nodes[np.argsort(self.graph.start[nodes], kind="stable")].astype(np.int32)
        self._starts = self.graph.start[self._nodes]

    @property
    def done(self) -> bool:
        return not (self.captures_left and len(self._starts) and self.now_ms <= self._starts[-1])

    def offer(self) -> Offer:
        layout, until_ms = self.layout, self.now_ms + horizon_rows(self.layout) * self.layout.step_ms
        nodes = self._nodes[slice(*np.searchsorted(self._starts, [self.now_ms, until_ms + 1]))]
        now = start_of(layout, self.rest._replace(unix_ms=layout.start_unix_ms + self.now_ms))
        energies = np.full(len(nodes), np.inf)
        _fill_energies_wh(self.graph, now._replace(lane=self._lane), self._last, nodes, energies)
        (possible,) = np.nonzero(np.isfinite(energies) & (energies <= self.energy_left_wh))
        earliest = possible[np.sort(np.unique(self.graph.spot[nodes[possible]], return_index=True)[1])]
        return Offer(nodes[earliest], energies[earliest])

    def wait(self) -> None:
        """Hold the attitude until the next row."""
        self.now_ms += self.layout.step_ms - self.now_ms % self.layout.step_ms

    def capture(self, node: int, drawn_wh: float) -> None:
        self.captures_left, self.energy_left_wh = self.captures_left - 1, self.energy_left_wh - drawn_wh
        self.now_ms, self._lane, self._last = int(self.graph.end[node]), lane_of(self.graph, node), node
        self.rest = rest_after(self.layout, self.graph, node)
