"""The strongest baseline: the plan that sees no clouds, repaired in flight by a greedy rule.

As each row comes into view, the rule books those of its clear opportunities that pass a threshold. A booking
cancels the earlier ones that stand in its way, if it has more priority than all of them together. Planned
captures always pass, and have extra priority, so the flight keeps to its plan wherever that is clear.

The rule knows the clouds in its view exactly, and a slew may begin before its target has come into view.
No spacecraft has either advantage.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import jitable, kernel
from foodsat_ground.passes.campaign.baselines import best_flight, flown_along, recent_graph
from foodsat_ground.passes.campaign.spots import rows_of
from foodsat_ground.passes.fleet.pilots import Flags, PassFlown
from foodsat_ground.passes.opportunities.graph import (
    PassGraph,
    Rest,
    Start,
    can_follow,
    energy_wh,
    start_of,
)
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.solver.table import Allowance, Outlook
from foodsat_ground.passes.terrain import Indices

# A spot passes the threshold if it is among the best so many of those ahead, for each capture that is left.
# So the threshold rises as captures are spent, and falls towards the end of the pass.
SPOTS_A_CAPTURE = (1, 2, 4, 8, 16, 32, 64, 128, 256)
PLANNED_PRIORITY = 6  # times a spot's worth; factors from 6 to 20 capture about the same
WORTH_LEVELS = 256
PASS_START = -1  # stands for the node before a flight's first

# The solver's kernels pass nodes as this type, and another would compile `can_follow` again.
Nodes = NDArray[np.intp]


class Candidates(NamedTuple):
    """The opportunities of a pass, in the order in which they come into view."""

    nodes: Nodes
    spots: Indices
    rows: Indices
    priorities: Floats
    reserves: Indices  # each is booked only while more captures than this are left


@jitable
def _node_before(candidates: Candidates, booked: Indices, place: int) -> int:
    return candidates.nodes[booked[place - 1]] if place else PASS_START


@jitable
def _weakest(candidates: Candidates, booked: Indices, first: int, end: int) -> int:
    """Return the place of the booking with the least priority."""
    weakest = first
    for place in range(first, end):
        if candidates.priorities[booked[place]] < candidates.priorities[booked[weakest]]:
            weakest = place
    return weakest


@kernel
def _book(
    graph: PassGraph,
    start: Start,
    candidates: Candidates,
    clear: Flags,
    view_rows: int,
    captures: int,
    allowed_wh: float,
    booked: Indices,
) -> int:
    """Fill `booked` with the indices of the candidates that are captured, and return their number."""
    nodes, spots, rows, priorities, reserves = candidates
    count = settled = 0  # a settled booking has left the view, and can no longer be cancelled
    for new in range(len(nodes)):
        while settled < count and rows[booked[settled]] <= rows[new] - view_rows:
            settled += 1
        if not clear[spots[new]] or captures - settled <= reserves[new]:
            continue

        # Cancel the latest bookings, until the slew fits.
        kept, gain = count, priorities[new]
        while gain > 0 and not can_follow(graph, start, _node_before(candidates, booked, kept), nodes[new]):
            gain = gain - priorities[booked[kept - 1]] if kept > settled else 0.0
            kept -= 1
        if gain <= 0:
            continue

        # If too few captures are left, also drop the weakest booking in view.
        dropped = -1
        if captures - kept <= reserves[new]:
            dropped = _weakest(candidates, booked, settled, kept)
            before = _node_before(candidates, booked, dropped)
            after = nodes[booked[dropped + 1] if dropped + 1 < kept else new]
            if gain <= priorities[booked[dropped]] or not can_follow(graph, start, before, after):
                continue

        drawn_wh, last = 0.0, PASS_START
        for place in range(kept + 1 if allowed_wh < np.inf else 0):
            if place != dropped:
                node = nodes[booked[place] if place < kept else new]
                drawn_wh, last = drawn_wh + energy_wh(graph, start, last, node), node
        if drawn_wh > allowed_wh:
            continue

        booked[kept], count = new, kept + 1
        if dropped >= 0:
            count -= 1
            for place in range(dropped, count):
                booked[place] = booked[place + 1]
    return count


@dataclass(frozen=True)
class GreedyOrders:
    """On a spacecraft with no look-ahead camera it takes every spot to be clear."""

    layout: Pass
    worth: Floats  # of each spot
    candidates: Candidates
    allowance: Allowance

    def path(self, graph: PassGraph, start: Start, clear: Flags) -> Nodes:
        layout, booked = self.layout, np.empty(self.allowance.captures + 1, np.int32)
        view_rows = max(layout.look_ahead, 1)
        if isinstance(layout, OrbitPass):
            # Even with a short view, it knows its plan far enough ahead to slew back to it.
            view_rows = max(view_rows, layout.slew_rows)
            clear = clear if layout.look_ahead else np.ones_like(clear)
        count = _book(graph, start, self.candidates, clear, view_rows, *self.allowance, booked)
        return self.candidates.nodes[booked[:count]]

    def fly(self, clear: Flags, rest: Rest | None) -> PassFlown:
        graph = recent_graph(self.layout, True)
        path = self.path(graph, start_of(self.layout, rest), clear)
        return flown_along(self.layout, graph, path, rest, self.worth)


def count_better_ahead(rows: Indices, worth: Floats, rivals: Floats) -> NDArray[np.intp]:
    """For each spot, count the spots in later rows whose value in `rivals` exceeds its `worth`.

    The rivals' values are rounded down to a few levels, which lie closest among the highest.
    """
    ranked = np.sort(rivals[rivals > 0])[::-1]
    if not len(ranked):
        return np.zeros(len(worth), np.intp)
    levels = np.unique(ranked[np.geomspace(1, len(ranked), WORTH_LEVELS).round().astype(int) - 1])
    counts = np.zeros((rows.max() + 2, len(levels) + 2), np.intp)
    np.add.at(counts, (rows, np.searchsorted(levels, rivals, "right")), 1)
    from_here_on = np.flip(np.flip(counts).cumsum(axis=0).cumsum(axis=1))
    return from_here_on[rows + 1, np.searchsorted(levels, worth, "right") + 1]


def _in_order_of_view(graph: PassGraph, priorities: Floats) -> Nodes:
    """Return the nodes of any worth. Within a row the best comes first, and of equals the earliest."""
    (nodes,) = np.nonzero((priorities[graph.spot] > 0) & (graph.start >= 0))
    order = np.lexsort((graph.end[nodes], -priorities[graph.spot[nodes]], graph.rank[nodes]))
    return nodes[order]


def greedy_pilot(
    problem: Problem, overflight: Overflight, worth: Floats, allowance: Allowance, outlook: Outlook
) -> GreedyOrders:
    """Each pass gets the threshold that does best under the clouds that ours is planned on."""
    layout, every_spot = overflight.layout, np.arange(len(worth))
    graph, start, rows = (
        recent_graph(layout, True),
        start_of(layout),
        rows_of(layout, every_spot).astype(np.int32),
    )
    expected = worth * (1 - outlook.cover)
    planned = np.isin(every_spot, best_flight(layout, expected, allowance, None).spots)
    priorities = np.where(planned, PLANNED_PRIORITY * worth, worth)
    nodes = _in_order_of_view(graph, priorities)
    spots = graph.spot[nodes]
    better_spots = np.where(planned, 0, count_better_ahead(rows, worth, worth))[spots]
    # Whatever the threshold, a capture is saved for each named target ahead that is expected to pay more.
    better_targets = count_better_ahead(rows, worth, expected * (every_spot >= overflight.cells))[spots]

    def with_threshold(spots_a_capture: int) -> GreedyOrders:
        reserves = np.maximum(better_spots // spots_a_capture, better_targets).astype(np.int32)
        columns = nodes, spots, rows[spots], priorities[spots], reserves
        candidates = Candidates(*(column[reserves < allowance.captures] for column in columns))
        return GreedyOrders(layout, worth, candidates, allowance)

    def captured(orders: GreedyOrders) -> float:
        flights = ((graph.spot[orders.path(graph, start, clear)], clear) for clear in outlook.clear_fields)
        return sum(float(worth[taken] @ clear[taken]) for taken, clear in flights)

    return max(map(with_threshold, SPOTS_A_CAPTURE), key=captured)
