"""The best flight through a pass's graph, read from the values of the backward induction."""

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import as_index, kernel
from foodsat_ground.passes.opportunities.graph import PassGraph, Start, can_follow, energy_wh
from foodsat_ground.passes.solver.induction import Gains, Values, induce
from foodsat_ground.passes.terrain import Indices


@kernel
def _follow(graph: PassGraph, values: Values, start: Start, left: int, path: Indices) -> int:
    """Fill `path`, and return its length."""
    length, node, end = 0, -1, len(values.table)
    while left >= values.spent:
        # From the earliest on, until no later one can do as well. Of equals, the latest is itself captured.
        chosen, value = 0, np.float32(0)
        for slot in range(end - 1, 0, -1):
            if values.best[slot, left] < value:
                break
            if values.table[slot, left] >= value and can_follow(
                graph, start, node, as_index(values.nodes[slot])
            ):
                chosen, value = slot, values.table[slot, left]
        if value <= 0:
            break
        node, end, left = values.nodes[chosen], chosen, left - values.spent
        path[length] = node
        length += 1
    return length


def path_from(graph: PassGraph, values: Values, start: Start, captures: int) -> Indices:
    path = np.empty(len(values.table), np.int32)
    return path[: _follow(graph, values, start, captures * values.spent, path)].copy()


@kernel
def _find_energies(graph: PassGraph, start: Start, path: Indices, drawn_wh: Floats) -> None:
    for at in range(len(path)):
        drawn_wh[at] = energy_wh(graph, start, path[at - 1] if at else -1, as_index(path[at]))


def energies_wh(graph: PassGraph, start: Start, path: Indices) -> Floats:
    """Return what each capture draws, with the slew to it."""
    drawn_wh = np.empty(len(path))
    _find_energies(graph, start, path, drawn_wh)
    return drawn_wh


@kernel
def _fit_to_energy(
    graph: PassGraph, gains: Gains, start: Start, allowed_wh: float, path: Indices, drawn_wh: Floats
) -> int:
    """Drop the captures that gain least for the energy that dropping them saves. Return how many are left."""
    for length in range(len(path), 0, -1):
        total_wh, worst = 0.0, length - 1
        for at in range(length):
            total_wh += drawn_wh[at]
        if total_wh <= allowed_wh:
            return length
        lowest = gains[graph.spot[path[worst]]] / max(drawn_wh[worst], 1e-12)
        for at in range(length - 1):
            before, gain = path[at - 1] if at else -1, gains[graph.spot[path[at]]]
            saved_wh = drawn_wh[at] + drawn_wh[at + 1] - energy_wh(graph, start, before, path[at + 1])
            if saved_wh > 0 and gain / saved_wh < lowest and can_follow(graph, start, before, path[at + 1]):
                worst, lowest = at, gain / saved_wh
        for at in range(worst, length - 1):
            path[at], drawn_wh[at] = path[at + 1], drawn_wh[at + 1]
        drawn_wh[worst] = energy_wh(graph, start, path[worst - 1] if worst else -1, path[worst])
    return 0


def best_path(
    graph: PassGraph, gains: Gains, start: Start, captures: int, allowed_wh: float = np.inf
) -> Indices:
    """Return the nodes of the flight that gains most. It is exact unless the energy runs out."""
    # Each rank holds one capture at most.
    counted = captures <= graph.rank[graph.order[0]]
    path = path_from(graph, induce(graph, gains, captures if counted else None), start, captures)
    if allowed_wh == np.inf:
        return path
    return path[: _fit_to_energy(graph, gains, start, allowed_wh, path, energies_wh(graph, start, path))]
