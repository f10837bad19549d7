"""What the rest of a pass is worth on average: each sample of its clouds is solved exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import as_index, kernel
from foodsat_ground.passes.opportunities.graph import PassGraph, slews_in_time
from foodsat_ground.passes.solver.induction import Gains, Lines, induce
from foodsat_ground.passes.terrain import Indices


class MeanValues(NamedTuple):
    totals: Floats  # [row, captures left]: the best value from each row on
    entering: Floats  # of each block of cells: the value of coming into its first row from its middle column


class _Blocks(NamedTuple):
    rows: NDArray[np.intp]  # the first of each
    lanes: NDArray[np.intp]  # the middle one of each
    captures_left: Indices  # at each of those rows


@kernel
def _enter_lanes(
    gaps: NDArray[np.int16],
    slew: int,
    rows: int,
    lanes: int,
    table: Lines,
    slots: Indices,
    blocks: _Blocks,
    entering: Gains,
) -> None:
    """Raise each block's value to that of the earliest footprint which a slew reaches in any lane."""
    reach = lanes if len(gaps) else slew
    for down in range(len(blocks.rows)):
        row, left = blocks.rows[down], blocks.captures_left[down]
        for across in range(len(blocks.lanes)):
            lane, value = blocks.lanes[across], entering[down, across]
            for other in range(max(lane - reach, 0), min(lane + reach + 1, lanes)):
                to_row = row - 1 + gaps[lane, other] if len(gaps) else row
                if to_row < rows:
                    value = max(value, table[slots[to_row * lanes + other], left])
            entering[down, across] = value


@kernel
def _enter_named_places(
    graph: PassGraph, table: Lines, nodes: Indices, near_slots: Indices, blocks: _Blocks, entering: Gains
) -> None:
    """Raise each block's value to that of any named place in reach. `near_slots` is [after | last, row]."""
    for down in range(len(blocks.rows)):
        row, left = blocks.rows[down], blocks.captures_left[down]
        for slot in range(near_slots[0, down] + 1, near_slots[1, down] + 1):
            node, value = as_index(nodes[slot]), table[slot, left]
            if node >= graph.rows * graph.lanes:
                for across in range(len(blocks.lanes)):
                    cell_before = (row - 1) * graph.lanes + blocks.lanes[across]
                    if value > entering[down, across] and (
                        row == 0 or slews_in_time(graph, cell_before, node)
                    ):
                        entering[down, across] = value


def mean_values(
    graph: PassGraph, cols: int, fields: Sequence[Gains] | Gains, captures: int, usual: Indices, stride: int
) -> MeanValues:
    """`usual` gives the captures left at each row, and `stride` the side of a block."""
    rows, lanes = graph.rows, graph.lanes
    middles = np.minimum(np.arange(0, cols, stride) + stride // 2, lanes - 1)
    blocks = _Blocks(np.arange(0, rows, stride), middles, usual[::stride].copy())
    # How many nodes lie beyond the row before each row, and how many of those any slew can reach.
    rank_before = np.append(-1, graph.rank[: (rows - 1) * lanes : lanes])
    places = np.searchsorted(-graph.rank[graph.order], -rank_before)
    far_places = np.where(blocks.rows > 0, graph.far[places[::stride].clip(None, len(graph.order) - 1)], 0)
    near_places = np.stack([far_places, places[::stride]])

    totals, entering = np.zeros((rows, captures + 1)), np.zeros((len(blocks.rows), len(middles)))
    for gains in fields:
        table, best, nodes, slots, counts, _ = induce(graph, gains, captures)
        totals += best[counts[places], : captures + 1]
        near_slots = counts[near_places]
        own = np.repeat(best[near_slots[0], blocks.captures_left], len(middles)).reshape(entering.shape)
        _enter_lanes(graph.gaps, graph.slew, rows, lanes, table, slots, blocks, own)
        if len(graph.spot) > rows * lanes:
            _enter_named_places(graph, table, nodes, near_slots, blocks, own)
        entering += own
    return MeanValues(totals / len(fields), entering / len(fields))
