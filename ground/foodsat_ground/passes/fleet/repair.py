"""Making a path through a timeline keep every limit: dropping captures, and then filling the room left."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined, jitable, kernel
from foodsat_ground.passes.fleet.timeline import Nodes, Timeline, drawn_wh, slew_to_s
from foodsat_ground.passes.reservoir import (
    Account,
    Reservoir,
    book,
    cancel,
    empty_account,
    shortfall,
    suffices,
)


class Limits(NamedTuple):
    budget: int  # captures in a chain of passes
    chains: Nodes  # of each visit
    storage: Reservoir
    battery: Reservoir


class _Draft(NamedTuple):
    """A path that is being changed. Use n of each account is the capture of visit n, if there is one."""

    nodes: Nodes  # with room for every visit; the kernels count how many are in the path
    visits: Nodes  # of those nodes
    storage: Account
    battery: Account


@inlined
def _neighbours(nodes: Nodes, length: int, before: int, after: int) -> tuple[int, int]:
    """Return the nodes at these two places in a path; -1 beyond either end."""
    return nodes[before] if before >= 0 else -1, nodes[after] if after < length else -1


@jitable
def _place_of(visits: Nodes, length: int, visit: int) -> int:
    """Return how many of a path's captures come before a visit."""
    low, high = 0, length
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if visits[middle] < visit else (low, middle)
    return low


@jitable
def _extra_wh(line: Timeline, before: int, node: int, after: int) -> float:
    """Return what a node adds between two others, each of which may be -1; infinity if it does not fit."""
    seconds = slew_to_s(line, before, node) + (slew_to_s(line, node, after) if after >= 0 else 0.0)
    if seconds == np.inf:
        return np.inf
    direct = slew_to_s(line, before, after) if after >= 0 else 0.0
    return drawn_wh(line, seconds - direct, node) if direct < np.inf else 0.0


@jitable
def _book_capture(line: Timeline, draft: _Draft, before: int, node: int) -> None:
    """Book a capture and the idle time before it. For node -1, book the idle time after the last one."""
    idle_from = line.end[before] if before >= 0 else -np.inf
    if node < 0:
        book(draft.storage, 2 * len(draft.nodes), idle_from, np.inf, 0.0)
        book(draft.battery, 2 * len(draft.nodes), idle_from, np.inf, 0.0)
        return
    period, slew, start = 2 * line.visit[node], slew_to_s(line, before, node), line.start[node]
    book(draft.storage, period, idle_from, start, 0.0)
    book(draft.storage, period + 1, start, line.end[node], 1.0)
    book(draft.battery, period, idle_from, start - 1e3 * slew, 0.0)
    book(draft.battery, period + 1, start - 1e3 * slew, line.end[node], drawn_wh(line, slew, node))


@jitable
def _cancel_capture(draft: _Draft, visit: int) -> None:
    for period in range(2 * visit, 2 * visit + 2):
        cancel(draft.storage, period)
        cancel(draft.battery, period)


@jitable
def _drop(line: Timeline, draft: _Draft, length: int, at: int) -> int:
    """Drop a capture, and the next ones until a slew can reach one. Return how many were dropped."""
    before, end = draft.nodes[at - 1] if at else -1, at + 1
    while end < length and slew_to_s(line, before, draft.nodes[end]) == np.inf:
        end += 1
    for place in range(at, end):
        _cancel_capture(draft, draft.visits[place])
    for place in range(end, length):
        draft.nodes[place + at - end], draft.visits[place + at - end] = (
            draft.nodes[place],
            draft.visits[place],
        )
    return end - at


@jitable
def _lowest_between(merits: Floats, visits: Nodes, first: int, end: int) -> int:
    """Return the place, from `first` up to `end`, whose visit has the lowest merit; by default the last."""
    worst, lowest = end - 1, np.inf
    for at in range(first, end):
        if merits[visits[at]] < lowest:
            worst, lowest = at, merits[visits[at]]
    return worst


@kernel
def _keep_slews_and_budget(
    line: Timeline, budget: int, chains: Nodes, wanted: Nodes, worth: Floats, draft: _Draft
) -> int:
    """Make the draft of the `wanted` nodes, and return its length. `worth` is each visit's."""
    length = 0
    for index in range(len(wanted)):
        if slew_to_s(line, draft.nodes[length - 1] if length else -1, wanted[index]) == np.inf:
            continue
        draft.nodes[length], draft.visits[length] = wanted[index], line.visit[wanted[index]]
        length += 1
        first = length - 1 - budget
        if first >= 0 and chains[draft.visits[first]] == chains[draft.visits[length - 1]]:
            length -= _drop(line, draft, length, _lowest_between(worth, draft.visits, first, length))
    for at in range(length + 1):
        _book_capture(line, draft, *_neighbours(draft.nodes, length, at - 1, at))
    return length


@kernel
def _keep_reservoir(
    line: Timeline, draft: _Draft, length: int, worth: Floats, by_energy: bool, merits: Floats
) -> int:
    """Drop the captures that are worth least for what they use, until the storage or the battery suffices.

    `merits` starts as a copy of `worth`, which is each visit's. Return the draft's new length.
    """
    account, first_changed, end_changed = draft.battery if by_energy else draft.storage, 0, length
    while not suffices(account):
        for at in range(first_changed, end_changed if by_energy else 0):
            before, after = _neighbours(draft.nodes, length, at - 1, at + 1)
            cost_wh, visit = _extra_wh(line, before, draft.nodes[at], after), draft.visits[at]
            merits[visit] = worth[visit] / cost_wh if cost_wh > 0 else np.inf
        first_visit, end_visit = shortfall(account)
        first, end = _place_of(draft.visits, length, first_visit), _place_of(draft.visits, length, end_visit)
        if end == 0:  # no capture is the cause
            break
        worst = _lowest_between(merits, draft.visits, first, end)
        length -= _drop(line, draft, length, worst)
        _book_capture(line, draft, *_neighbours(draft.nodes, length, worst - 1, worst))
        first_changed, end_changed = max(worst - 1, 0), min(worst + 1, length)
    return length


@kernel
def _find_extras_wh(line: Timeline, path: Nodes, visits: Nodes, nodes: Nodes, extras_wh: Floats) -> None:
    for index in range(len(nodes)):
        at = _place_of(visits, len(path), line.visit[nodes[index]])
        before, after = _neighbours(path, len(path), at - 1, at)
        extras_wh[index] = _extra_wh(line, before, nodes[index], after)


@kernel
def _fill(
    line: Timeline,
    draft: _Draft,
    length: int,
    nodes: Nodes,
    chains: Nodes,
    room: Nodes,
    free: NDArray[np.bool_],
) -> int:
    """Add each of `nodes` that still fits, and return the draft's new length.

    `room` holds the captures that each chain may still make, and `free` the targets that none has taken.
    """
    for index in range(len(nodes)):
        node, visit = nodes[index], line.visit[nodes[index]]
        if not (free[line.target[node]] and room[chains[visit]]):
            continue
        at = _place_of(draft.visits, length, visit)
        before, after = _neighbours(draft.nodes, length, at - 1, at)
        if _extra_wh(line, before, node, after) == np.inf:
            continue
        _book_capture(line, draft, before, node)
        _book_capture(line, draft, node, after)
        if suffices(draft.storage) and suffices(draft.battery):
            for place in range(length, at, -1):
                draft.nodes[place], draft.visits[place] = draft.nodes[place - 1], draft.visits[place - 1]
            draft.nodes[at], draft.visits[at], free[line.target[node]] = node, visit, False
            room[chains[visit]] -= 1
            length += 1
        else:
            _cancel_capture(draft, visit)
            _book_capture(line, draft, before, after)
    return length


def repaired(
    line: Timeline, limits: Limits, path: Nodes, worth: Floats, capture_prices: Floats, wh_prices: Floats
) -> Nodes:
    """`worth` is each target's, and 0 for those that other satellites have. The prices are each node's."""
    chains, count = limits.chains, len(limits.chains)
    accounts = empty_account(limits.storage, count), empty_account(limits.battery, count)
    draft, visit_worth = (
        _Draft(np.empty(count, np.int64), np.empty(count, np.int64), *accounts),
        np.zeros(count),
    )
    visit_worth[line.visit[path]] = worth[line.target[path]]
    length = _keep_slews_and_budget(line, limits.budget, chains, path, visit_worth, draft)
    for by_energy, account in zip((False, True), accounts, strict=True):
        if not suffices(account):
            length = _keep_reservoir(line, draft, length, visit_worth, by_energy, visit_worth.copy())

    path, visits, free = draft.nodes[:length], draft.visits[:length], worth > 0
    free[line.target[path]] = False
    room = limits.budget - np.bincount(chains[visits], minlength=chains[-1] + 1)
    nodes = np.flatnonzero(free[line.target])
    extras_wh = np.empty(len(nodes))
    _find_extras_wh(line, path, visits, nodes, extras_wh)
    nodes, extras_wh = nodes[extras_wh < np.inf], extras_wh[extras_wh < np.inf].clip(0)
    merits = worth[line.target[nodes]] / (capture_prices[nodes] + wh_prices[nodes] * extras_wh + 1e-9)
    length = _fill(line, draft, length, nodes[np.argsort(-merits, kind="stable")], chains, room, free)
    return draft.nodes[:length].copy()
