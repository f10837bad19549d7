"""One satellite's opportunities at named places over a whole plan, and the longest path through them."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import as_index, inlined, jitable, kernel
from foodsat_ground.orbits.ephemeris import EARTH_RAD_PER_MS, Ephemeris, Vector, dot, turned, vector_in
from foodsat_ground.passes.opportunities.graph import visit_nodes
from foodsat_ground.passes.opportunities.layout import OrbitPass, Visits
from foodsat_ground.passes.slew import Agility, least_cosines, slew_between_s, slew_s

Nodes = NDArray[np.int64]
BLOCK = 32  # nodes that are tested together, in vector instructions


class Timeline(NamedTuple):
    """Its nodes lie in order of their starts. Times are Unix milliseconds."""

    start: Floats
    end: Floats
    sights: Floats  # [node, inertial line of sight at its start and at its end]
    target: Nodes
    visit: Nodes  # in order along the track
    agility: Agility
    begin: float  # when the plan starts, at nadir
    nadir: Vector
    first_after: Nodes  # the first node that starts after each one has ended, and there was time to settle
    least_cosines: Floats  # of the turn that each whole number of seconds allows


def timeline_of(
    ephemeris: Ephemeris, visits: Visits, layout: OrbitPass, agility: Agility, begin_unix_ms: int
) -> Timeline:
    """The visits' times are the ephemeris's. `layout` is any pass of the satellite."""
    pitches, begin_ms = layout.satellite.spacecraft.attitude.pitch, begin_unix_ms - ephemeris.start_unix_ms
    visit, times, sights = visit_nodes(ephemeris, visits, layout.step_ms, pitches)
    order = np.argsort(times[:, 0], kind="stable")
    start, end = (times[order] + float(ephemeris.start_unix_ms)).T.copy()
    return Timeline(
        start,
        end,
        sights[order],
        target=visits["target"][visit[order]],
        visit=visit[order],
        agility=agility,
        begin=float(begin_unix_ms),
        nadir=tuple(turned(ephemeris.frames(begin_ms)[0, 3], EARTH_RAD_PER_MS * begin_ms)),
        first_after=np.searchsorted(start, end + int(1e3 * agility.settle_s)),
        least_cosines=least_cosines(agility, 1.0, int(slew_s(agility, 180.0)) + 3),
    )


@jitable
def slew_to_s(line: Timeline, node: int, to: int) -> float:
    """Return infinity if there is no time for the slew. Node -1 is the plan's start."""
    sight, free = (line.nadir, line.begin) if node < 0 else (vector_in(line.sights, node, 3), line.end[node])
    seconds = slew_between_s(line.agility, sight, vector_in(line.sights, to))
    return seconds if 1e3 * seconds <= line.start[to] - free else np.inf


@jitable
def drawn_wh(line: Timeline, slew_seconds: float, node: int) -> float:
    imaging_ws = line.agility.imaging_w * (line.end[node] - line.start[node]) / 1e3
    return (line.agility.slew_w * slew_seconds + imaging_ws) / 3600


@kernel
def _find_energies(line: Timeline, path: Nodes, energies: Floats) -> None:
    for at in range(len(path)):
        energies[at] = drawn_wh(line, slew_to_s(line, path[at - 1] if at else -1, path[at]), path[at])


def path_energies_wh(line: Timeline, path: Nodes) -> Floats:
    """Return what each capture draws, with the slew to it."""
    energies = np.empty(len(path))
    _find_energies(line, path, energies)
    return energies


class _Worthwhile(NamedTuple):
    """The nodes from which a path has any value, from the last node to the first."""

    nodes: Nodes
    values: Floats
    best: Floats  # the highest of the values so far
    sights: Floats  # [axis, node] at its start, laid out for vector instructions
    count_from: Nodes  # for each node of the timeline, how many of these lie at or after it


@inlined
def _rivals(later: _Worthwhile, first: int, sight: Vector, least_cosine: float, best: float) -> np.uint64:
    """Return a bit for each node of a block that is within that angle of `sight`, and valued above `best`."""
    bits = np.uint64(0)
    for offset in range(BLOCK):
        index = np.uintp(first + offset)
        cosine = dot(sight, (later.sights[0, index], later.sights[1, index], later.sights[2, index]))
        bits |= np.uint64((cosine >= least_cosine) & (later.values[index] > best)) << np.uint64(offset)
    return bits


@inlined
def _whole_seconds(line: Timeline, free: float, to: int) -> int:
    return min(int((line.start[to] - free) / 1e3), len(line.least_cosines) - 2)


@inlined
def _best_successor(
    line: Timeline, node: int, later: _Worthwhile, wh_prices: Floats, ordered: bool
) -> tuple[int, float]:
    """Return the best node to go on to, or -1, and its value less the price of the slew."""
    first, free, sight, target, visit = 0, line.begin, line.nadir, -1, -1
    if node >= 0:
        first, free, sight = line.first_after[node], line.end[node], vector_in(line.sights, node, 3)
        target, visit = line.target[node], line.visit[node]
    successor, best, cosines = -1, 0.0, line.least_cosines
    block, bits = later.count_from[first], np.uint64(0)
    while bits or (block > 0 and later.best[block - 1] > best):
        if not bits:
            # Among crowded targets, most of the next ones are too far to slew to in time.
            size, block = min(block, BLOCK), max(block - BLOCK, 0)
            widest = cosines[_whole_seconds(line, free, later.nodes[block]) + 1]
            bits = _rivals(later, block, sight, widest, best) & np.uint64((1 << size) - 1)
            continue
        offset = 63 - as_index(leading_zeros(bits))  # type: ignore[call-arg]
        index, bits = block + offset, bits ^ np.uint64(1 << offset)
        to, value = later.nodes[index], later.values[index]
        if value <= best or line.target[to] == target or (ordered and line.visit[to] < visit):
            continue
        # Whole seconds settle most slews, with no arc cosine.
        next_sight, seconds = vector_in(line.sights, to), _whole_seconds(line, free, to)
        cosine = dot(sight, next_sight)
        if cosine < cosines[seconds + 1]:
            continue
        if wh_prices[to] > 0 or cosine < cosines[seconds]:
            slew = slew_between_s(line.agility, sight, next_sight)
            if 1e3 * slew > line.start[to] - free:
                continue
            value -= wh_prices[to] * line.agility.slew_w * slew / 3600
        if value > best:
            successor, best = to, value
    return successor, best


@kernel
def _find_longest_path(
    line: Timeline,
    gains: Floats,
    wh_prices: Floats,
    ordered: bool,
    exact: bool,
    later: _Worthwhile,
    path: Nodes,
) -> tuple[int, float]:
    """Return the path's length and its value. `path` first holds each node's successor, and then the path."""
    count, highest = 0, 0.0
    for node in range(len(gains) - 1, -1, -1):
        duration_ms = line.end[node] - line.start[node]
        net = gains[node] - wh_prices[node] * line.agility.imaging_w * duration_ms / 3.6e6
        if net > 0 or exact:
            path[node], onward = _best_successor(line, node, later, wh_prices, ordered)
            if net + onward > 0:
                highest = max(highest, net + onward)
                later.nodes[count], later.values[count], later.best[count] = node, net + onward, highest
                for axis in range(3):
                    later.sights[axis, count] = line.sights[node, axis]
                count += 1
        later.count_from[node] = count
    length, (node, value) = 0, _best_successor(line, -1, later, wh_prices, ordered)
    while node >= 0:
        successor = path[node]
        path[length], node, length = node, successor, length + 1
    return length, value


def longest_path(
    line: Timeline, gains: Floats, wh_prices: Floats, *, ordered: bool, exact: bool = False
) -> tuple[Nodes, float]:
    """Return the path whose gains, less the price of its energy, are largest; and that value.

    Unless it is `ordered` along the track, it may come back to a target. Unless it is `exact`, it never takes
    a node at a loss, though that could shorten a slew.
    """
    count = len(gains)
    later = _Worthwhile(
        np.empty(count, np.int64),
        np.empty(count + BLOCK),
        np.empty(count),
        np.empty((3, count + BLOCK)),
        np.zeros(count + 1, np.int64),
    )
    path = np.empty(count, np.int64)
    length, value = _find_longest_path(line, gains, wh_prices, ordered, exact, later, path)
    return path[:length].copy(), value
