"""Backward induction on a pass's graph, for gains that are known. A state is (opportunity, captures left).

A line holds one value for each number of captures left. The lines of a pass lie in one array, and the
induction is a series of element-wise maxima of them.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from foodsat_ground.kernels import as_index, inlined, kernel
from foodsat_ground.passes.opportunities.graph import PassGraph, slews_in_time
from foodsat_ground.passes.terrain import Indices

Gains = NDArray[np.float32]  # of each spot
Lines = NDArray[np.float32]  # [line, captures left]
VECTOR = 8
NO_GAIN = np.float32(-0.0)  # the compiler drops an addition of -0, but not one of 0


def _vector_maximum(typing_context: Any, values: Any, into: Any, kept: Any, rival: Any, gain: Any) -> Any:
    """Write the larger of `values[kept:]` and `values[rival:] + gain`, for one VECTOR. Tell if a rival won.

    The indices are flat. LLVM leaves a loop this short scalar, so it is spelled out.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.FloatType(), VECTOR)
        target, *sources = (
            builder.bitcast(builder.gep(data, [index]), vector.as_pointer()) for index in arguments[1:4]
        )
        gains = ir.Constant(vector, None)
        for lane in range(VECTOR):
            gains = builder.insert_element(gains, arguments[4], ir.IntType(32)(lane))
        old, new = builder.load(sources[0], align=4), builder.fadd(builder.load(sources[1], align=4), gains)
        won = builder.fcmp_ordered(">", new, old)
        builder.store(builder.select(won, new, old), target, align=4)
        return builder.icmp_unsigned("!=", builder.bitcast(won, ir.IntType(VECTOR)), ir.IntType(VECTOR)(0))

    return numba.boolean(values, numba.intp, numba.intp, numba.intp, numba.float32), build


_larger: Any = intrinsic(_vector_maximum)


class Values(NamedTuple):
    """Only a node that betters all later ones in its lane gets a slot. Slot 0 is worth nothing."""

    table: Lines  # [slot, captures left]: the value of capturing there, or of going on from there
    best: Lines  # [slot, captures left]: the largest among the slots so far
    nodes: Indices  # of each slot
    slots: Indices  # of each node: the first slot at or after it in its lane
    counts: Indices  # slots given out before each place in the graph's order
    spent: int  # what a capture takes from the captures left: 1, or 0 where they are not counted


@inlined
def _maximum(lines: Lines, into: int, kept: int, rival: int, gain: np.float32, spent: int) -> bool:
    """Set line `into` to the larger of line `kept` and line `rival` plus a capture. Tell if the rival won.

    Where captures are counted, a line has one value more than a multiple of VECTOR. That first one stays 0.
    """
    width, won = lines.shape[1], False
    # From the top down, so that `into` may be the rival itself.
    left = width - VECTOR
    while left >= 0:
        won |= _larger(lines, into * width + left, kept * width + left, rival * width + left - spent, gain)
        left -= VECTOR
    return won


@inlined
def _merge(lines: Lines, into: int, one: int, other: int) -> None:
    _maximum(lines, into, one, other, NO_GAIN, 0)


@inlined
def _betters(lines: Lines, one: int, other: int) -> bool:
    """Tell whether line `one` is higher than line `other` anywhere."""
    return _maximum(lines, len(lines) // 2 - 1, other, one, NO_GAIN, 0)


class _Work(NamedTuple):
    """What the induction on an orbit keeps beside its result."""

    lines: Lines  # each slot's values; each slot's `best`; and last, the best value after the node in hand
    latest: Indices  # the newest slot of each lane
    near_lanes: Indices  # the lanes whose newest slot lies too near to be reached from every attitude
    named_slots: Indices  # the slots of named places, oldest first


@inlined
def _list_near_lanes(work: _Work, far_slot: int) -> int:
    count = 0
    for lane in range(len(work.latest)):
        work.near_lanes[count] = lane
        count += work.latest[lane] > far_slot
    return count


@inlined
def _merge_lanes(
    graph: PassGraph, slots: Indices, work: _Work, row: int, lane: int, near_count: int, far_slot: int
) -> None:
    """Raise the onward line by the earliest footprint that a slew reaches in each near lane."""
    onward = len(work.lines) - 1
    for index in range(near_count):
        other = work.near_lanes[index]
        to_row = row + graph.gaps[lane, other]
        if to_row < graph.rows and slots[to_row * graph.lanes + other] > far_slot:
            _merge(work.lines, onward, onward, as_index(slots[to_row * graph.lanes + other]))


@inlined
def _merge_tested(
    graph: PassGraph, nodes: Indices, work: _Work, node: int, newest: int, far_slot: int
) -> None:
    """Raise the onward line over slews to or from a named place, which `gaps` does not hold.

    From a footprint it tries the slots of named places, and otherwise all, from number `newest` down.
    """
    lines, on_map = work.lines, node < graph.rows * graph.lanes
    best, onward = len(lines) // 2, len(lines) - 1
    for index in range(newest, 0, -1):
        slot = work.named_slots[index] if on_map else index
        if slot <= far_slot or not _betters(lines, best + slot, onward):
            break
        if _betters(lines, slot, onward) and slews_in_time(graph, node, as_index(nodes[slot])):
            _merge(lines, onward, onward, slot)


@kernel
def _induce_on_orbit(
    graph: PassGraph, gains: Gains, spent: int, nodes: Indices, slots: Indices, counts: Indices, work: _Work
) -> int:
    """Take the nodes from the last to the first, and return how many got a slot."""
    lines, lattice = work.lines, graph.rows * graph.lanes
    best, onward = len(lines) // 2, len(lines) - 1
    count = named_count = near_count = later_slot = row = 0
    rank = -1
    for place in range(len(graph.order)):
        node, counts[place] = as_index(graph.order[place]), count
        # Every slot up to `far_slot` can be reached from this node, and none beyond `later_slot`.
        far_slot = as_index(counts[graph.far[place]])
        if graph.rank[node] != rank:
            rank, later_slot, row = graph.rank[node], count, node // graph.lanes
            near_count = _list_near_lanes(work, far_slot)
        on_map, lane = node < lattice, node - row * graph.lanes
        slots[node] = work.latest[lane] if on_map else 0
        gain = gains[graph.spot[node]]
        if gain <= 0 or graph.start[node] < 0:
            continue
        # A node is of no use unless, with any later node after it, it would better the far ones.
        if not _maximum(lines, onward, best + far_slot, best + later_slot, gain, spent):
            continue

        _merge(lines, onward, best + far_slot, best + far_slot)
        if on_map:
            _merge_lanes(graph, slots, work, row, lane, near_count, far_slot)
        _merge_tested(graph, nodes, work, node, named_count if on_map else later_slot, far_slot)

        # Capture here, or wait in the lane.
        lines[count + 1, 0] = lines[best + count + 1, 0] = 0
        if _maximum(lines, count + 1, as_index(slots[node]), onward, gain, spent):
            count += 1
            _merge(lines, best + count, best + count - 1, count)
            nodes[count], slots[node] = node, count
            if on_map:
                work.latest[lane] = count
            else:
                named_count += 1
                work.named_slots[named_count] = count
    counts[-1] = count
    return count


@inlined
def _merge_cells(lines: Lines, into: int, rows: int, cols: int, row: int, col: int, radius: int) -> None:
    """Set line `into` to the best of a row's cells within `radius` of a column; to 0 below the last row."""
    width, first_slot = lines.shape[1], (rows - row) * cols
    for left in range(width % VECTOR, width, VECTOR):
        at = into * width + left
        _larger(lines, at, left, left, NO_GAIN)
        for other in range(max(col - radius, 0), min(col + radius + 1, cols) if row < rows else 0):
            _larger(lines, at, at, (first_slot - other) * width + left, NO_GAIN)


@kernel
def _induce_down_map(
    rows: int, cols: int, slew: int, min_gap: int, gains: Gains, spent: int, lines: Lines
) -> None:
    """Down a map the camera can cross a cell without stopping, so each needs edges only to its neighbours.

    Every cell has a slot, from the last cell to the first.
    """
    best, after_gap, slot = len(lines) // 2, len(lines) - 1, 0
    for row in range(rows - 1, -1, -1):
        for col in range(cols - 1, -1, -1):
            slot, gain = slot + 1, gains[row * cols + col]
            lines[slot, 0] = lines[best + slot, 0] = 0
            _merge_cells(lines, slot, rows, cols, row + 1, col, slew)
            if gain > 0:
                if min_gap:
                    _merge_cells(lines, after_gap, rows, cols, row + 1 + min_gap, col, slew * (1 + min_gap))
                _maximum(lines, slot, slot, after_gap if min_gap else slot, gain, spent)
            _merge(lines, best + slot, best + slot - 1, slot)


def _blank_lines(slots: int, width: int) -> Lines:
    """Return [values | best, slot, captures left], with slot 0, and a line to work in after each half."""
    lines = np.empty((2, slots + 3, width), np.float32)
    lines[:, 0] = lines[:, -1] = 0
    return lines


def work_of(graph: PassGraph, captures: int) -> int:
    """Return roughly how many edges an induction visits. It stands in for time, which would not repeat."""
    if graph.on_orbit:
        named = np.flatnonzero(graph.order >= graph.rows * graph.lanes)
        slews_to_test = int((named - graph.far[named]).sum())
        return (graph.rows * graph.lanes**2 + slews_to_test) * -(-captures // 32)
    return graph.rows * graph.lanes * 5


def induce(graph: PassGraph, gains: Gains, captures: int | None) -> Values:
    """With None, there is no limit on captures."""
    spent = int(captures is not None)
    width = spent + max(-(-(captures or 0) // VECTOR), 1) * VECTOR
    if graph.on_orbit:
        most = int(np.count_nonzero((gains > 0).take(graph.spot)))
        lines, counts = _blank_lines(most, width), np.empty(len(graph.order) + 1, np.int32)
        nodes, named_slots = np.empty((2, most + 1), np.int32)
        slots, (latest, near_lanes) = np.zeros_like(graph.spot), np.zeros((2, graph.lanes), np.int32)
        work = _Work(lines.reshape(-1, width), latest, near_lanes, named_slots)
        count = _induce_on_orbit(graph, gains, spent, nodes, slots, counts, work)
    else:
        count = len(graph.spot)
        lines, counts = _blank_lines(count, width), np.arange(count + 1, dtype=np.int32)
        _induce_down_map(
            graph.rows, graph.lanes, graph.slew, graph.min_gap, gains, spent, lines.reshape(-1, width)
        )
        nodes = count - counts
        slots = nodes[:-1]
    return Values(lines[0, : count + 1], lines[1, : count + 1], nodes, slots, counts, spent)
