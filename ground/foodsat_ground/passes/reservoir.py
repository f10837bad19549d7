"""A battery or a store of free memory: it is filled over time, up to a capacity, and captures draw on it.

An account holds a reservoir's periods, each with its use, as the leaves of a segment tree. To change one use
and learn whether the reservoir still suffices then takes logarithmic time, however long the plan is.
"""

from typing import NamedTuple

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined, jitable, kernel

ROUNDING = 1e-6
ROOT = 1


class Reservoir(NamedTuple):
    """Its level must never fall below 0, and must end at `final` or above."""

    unix_ms: Floats
    supplied: Floats  # up to each of those times, and linear between them; it falls where the drain is larger
    initial: float
    capacity: float
    final: float = 0.0


def unlimited() -> Reservoir:
    return Reservoir(np.array([0.0, 1.0]), np.zeros(2), np.inf, np.inf)


class Effect(NamedTuple):
    """What a stretch of time does to a level: it becomes min(level + gain, ceiling)."""

    gain: float = 0.0
    ceiling: float = np.inf
    needed: float = -np.inf  # the least level at its start that lasts through it
    full_in: float = 0.0  # the period in which the reservoir is last full, if the ceiling is reached


class Account(NamedTuple):
    """Period 2n + 1 is the span of use n, and period 2n the idle time before it. The last period is idle."""

    reservoir: Reservoir
    tree: Floats  # [node, Effect]; its second half holds the periods


@inlined
def _effect_at(tree: Floats, node: int) -> Effect:
    return Effect(tree[node, 0], tree[node, 1], tree[node, 2], tree[node, 3])


@jitable
def _one_after_another(first: Effect, then: Effect) -> Effect:
    needed = max(first.needed, then.needed - first.gain) if first.ceiling >= then.needed else np.inf
    if then.ceiling < first.ceiling + then.gain:
        return Effect(first.gain + then.gain, then.ceiling, needed, then.full_in)
    return Effect(first.gain + then.gain, first.ceiling + then.gain, needed, first.full_in)


@jitable
def _put(tree: Floats, period: int, effect: Effect) -> None:
    node = len(tree) // 2 + period
    while True:
        tree[node, 0], tree[node, 1], tree[node, 2], tree[node, 3] = effect
        if node == ROOT:
            break
        node //= 2
        effect = _one_after_another(_effect_at(tree, 2 * node), _effect_at(tree, 2 * node + 1))


@jitable
def _supply(reservoir: Reservoir, begin: float, end: float) -> tuple[float, float, float, float]:
    """Return the supply's change between two times: in all, at its lowest and highest, and its worst fall."""
    times, supplied = reservoir.unix_ms, reservoir.supplied
    now, end = max(begin, times[0]), min(end, times[-1])
    if now >= end:
        return 0.0, 0.0, 0.0, 0.0
    before, knot = 0, len(times) - 1
    while knot - before > 1:
        middle = (before + knot) // 2
        before, knot = (middle, knot) if times[middle] <= now else (before, middle)
    change = lowest = highest = fall = 0.0
    while now < end:
        rate = (supplied[knot] - supplied[knot - 1]) / (times[knot] - times[knot - 1])
        change += rate * (min(times[knot], end) - now)
        lowest, highest = min(lowest, change), max(highest, change)
        fall, now, knot = max(fall, highest - change), times[knot], knot + 1
    return change, lowest, highest, fall


@jitable
def book(account: Account, period: int, begin: float, end: float, use: float) -> None:
    """Set a period's times and its use, which is taken at whichever of its moments is worst."""
    capacity = account.reservoir.capacity
    if capacity < np.inf:
        change, lowest, highest, fall = _supply(account.reservoir, begin, end)
        needed = use - lowest - ROUNDING if capacity - fall >= use - ROUNDING else np.inf
        ceiling = capacity + (change - highest) - use
        _put(account.tree, period, Effect(change - use, ceiling, needed, float(period)))


@jitable
def cancel(account: Account, period: int) -> None:
    if account.reservoir.capacity < np.inf:
        _put(account.tree, period, Effect(0.0, np.inf, -np.inf, 0.0))


@jitable
def last_level(account: Account) -> float:
    return min(account.reservoir.initial + account.tree[ROOT, 0], account.tree[ROOT, 1])


@jitable
def suffices(account: Account) -> bool:
    reservoir = account.reservoir
    return reservoir.initial >= account.tree[ROOT, 2] and last_level(account) >= reservoir.final - ROUNDING


@jitable
def shortfall(account: Account) -> tuple[int, int]:
    """Return the range of uses that first overdraw a reservoir: those since it was last full."""
    tree, initial = account.tree, account.reservoir.initial
    lasted, node = Effect(0.0, np.inf, -np.inf, 0.0), ROOT
    if initial >= tree[ROOT, 2]:  # only its final level is too low
        lasted, node = _effect_at(tree, ROOT), len(tree) - 1
    while node < len(tree) // 2:
        longer = _one_after_another(lasted, _effect_at(tree, 2 * node))
        lasted, node = (longer, 2 * node + 1) if initial >= longer.needed else (lasted, 2 * node)
    full_in = int(lasted.full_in) if lasted.ceiling < initial + lasted.gain else 0
    return full_in // 2, (node - len(tree) // 2 + 1) // 2


def empty_account(reservoir: Reservoir, uses: int) -> Account:
    leaves = 1 << (2 * uses).bit_length() if reservoir.capacity < np.inf else 1
    return Account(reservoir, np.full((2 * leaves, len(Effect._fields)), Effect()))


@kernel
def _book_all(account: Account, edges: Floats, uses: Floats) -> None:
    for period in range(len(edges) - 1):
        book(account, period, edges[period], edges[period + 1], uses[period // 2] if period % 2 else 0.0)


def period_edges(begins: Floats, ends: Floats) -> Floats:
    """Return when each period starts, and the last one ends. A span that overlaps the one before is cut."""
    return np.maximum.accumulate(
        np.concatenate([[-np.inf], np.column_stack([begins, ends]).ravel(), [np.inf]])
    )


def account_of(reservoir: Reservoir, edges: Floats, uses: Floats) -> Account:
    account = empty_account(reservoir, len(uses))
    _book_all(account, edges, uses)
    return account


def level_at(reservoir: Reservoir, unix_ms: float, edges: Floats, uses: Floats) -> float:
    """Return the lowest that the level can be at that time, after these uses."""
    return float(last_level(account_of(reservoir, np.minimum(edges, unix_ms), uses)))


def _lowest_supply_ahead(reservoir: Reservoir) -> Floats:
    """Return for each knot the lowest supply from there on, with the final level as a last drain."""
    return np.minimum.accumulate(reservoir.supplied[::-1])[::-1].clip(
        None, reservoir.supplied[-1] - reservoir.final
    )


def headroom(reservoir: Reservoir, unix_ms: Floats) -> tuple[Floats, Floats]:
    """Return `before` and `after` for each time. Between times i and j, before[i] + after[j] can be used."""
    times, supplied = reservoir.unix_ms, reservoir.supplied
    here, knot = np.interp(unix_ms, times, supplied), np.searchsorted(times, unix_ms).clip(1, len(times) - 1)
    most = np.maximum(np.maximum.accumulate(supplied)[knot - 1], here)
    before = np.minimum(reservoir.initial - supplied[0], reservoir.capacity - most)
    return before, np.minimum(_lowest_supply_ahead(reservoir)[knot], here)


def lasts_unused(reservoir: Reservoir) -> bool:
    return bool(np.add(*headroom(reservoir, reservoir.unix_ms)).min() >= -ROUNDING)


class LevelNeeded:
    """Gives the level that a reservoir needs at any time, to last with no further use."""

    def __init__(self, reservoir: Reservoir) -> None:
        self._times, self._supplied = reservoir.unix_ms, reservoir.supplied
        self._lowest_ahead = _lowest_supply_ahead(reservoir)

    def __call__(self, unix_ms: float) -> float:
        knot = np.searchsorted(self._times, unix_ms).clip(1, len(self._times) - 1)
        return max(float(np.interp(unix_ms, self._times, self._supplied) - self._lowest_ahead[knot]), 0.0)
