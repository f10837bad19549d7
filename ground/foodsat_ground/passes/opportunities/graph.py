"""A pass as a directed acyclic graph: its nodes are opportunities, and its edges the feasible slews.

Nodes lie in lanes, one for each attitude of the lattice, and then come those of the named places. From one
lane to another only the earliest reachable row needs an edge, and that is the same number of rows all along.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined, jitable, kernel
from foodsat_ground.orbits.ephemeris import (
    EARTH_RAD_PER_MS,
    ZERO,
    Ephemeris,
    Vector,
    along,
    attitudes_deg,
    boresights,
    dot,
    frame_at,
    put_vector,
    turned,
    unit,
    vector_in,
)
from foodsat_ground.passes.opportunities.layout import MapPass, OrbitPass, Pass, Visits
from foodsat_ground.passes.slew import Agility, fits_slew, least_cosines, slew_between_s
from foodsat_ground.passes.terrain import Indices
from foodsat_shared import FoodsatError

NEVER = 2**14  # rows
MAX_MAP_STATES = 50_000_000


class Rest(NamedTuple):
    """An attitude that a satellite holds from that time on."""

    unix_ms: int
    roll_deg: float = 0.0
    pitch_deg: float = 0.0


class PassGraph(NamedTuple):
    rows: int
    lanes: int
    spot: Indices  # of each node
    rank: Indices  # along the track; an edge leads only to a higher one
    order: Indices  # the nodes, from the highest rank to the lowest
    far: Indices  # for each place in `order`, how many before it can be reached whatever the attitude
    start: Indices  # in milliseconds, or down a map in rows
    end: Indices
    sights: Floats  # [node, inertial line of sight at its start and at its end]; empty down a map
    gaps: NDArray[np.int16]  # [lane, lane]: the fewest rows from one to the other
    agility: Agility
    slew: int = 0  # down a map, these two stand in for `gaps`
    min_gap: int = 0

    @property
    def on_orbit(self) -> bool:
        return len(self.sights) > 0


class Start(NamedTuple):
    """Where a flight begins."""

    time: int
    lane: int  # that it holds; -1 for none
    sight: Vector


@inlined
def lane_of(graph: PassGraph, node: int) -> int:
    """Return -1 for the node of a named place."""
    return node % graph.lanes if node < graph.rows * graph.lanes else -1


@jitable
def _slew_ms(graph: PassGraph, start: Start, node: int, to: int) -> float:
    """Return the time to slew to a node and settle, from `node` or, where that is -1, from the start."""
    lane = start.lane if node < 0 else lane_of(graph, node)
    if lane >= 0 and lane == lane_of(graph, to):
        return 0.0
    sight = start.sight if node < 0 else vector_in(graph.sights, node, 3)
    return 1e3 * slew_between_s(graph.agility, sight, vector_in(graph.sights, to))


@inlined
def slews_in_time(graph: PassGraph, node: int, to: int) -> bool:
    """Tell whether there is time to slew between two nodes, of which one or both are named places."""
    spare_ms = graph.start[to] - graph.end[node]
    return fits_slew(graph.agility, vector_in(graph.sights, node, 3), vector_in(graph.sights, to), spare_ms)


@jitable
def can_follow(graph: PassGraph, start: Start, node: int, to: int) -> bool:
    """Tell whether `to` can be captured after `node` or, where that is -1, first of all."""
    lattice = graph.rows * graph.lanes
    if node >= 0 and graph.rank[to] <= graph.rank[node]:
        return False
    if not len(graph.sights):
        row, lane = (-1, start.lane) if node < 0 else divmod(node, graph.lanes)
        rows = to // graph.lanes - row
        return abs(to % graph.lanes - lane) <= graph.slew * rows and (node < 0 or rows > graph.min_gap)
    if node < 0:
        return graph.start[to] - start.time >= _slew_ms(graph, start, node, to)
    if node < lattice and to < lattice:
        return to // graph.lanes - node // graph.lanes >= graph.gaps[node % graph.lanes, to % graph.lanes]
    return slews_in_time(graph, node, to)


@jitable
def energy_wh(graph: PassGraph, start: Start, node: int, to: int) -> float:
    """Return what the slew to a node and its capture draw."""
    if not (graph.agility.slew_w or graph.agility.imaging_w):
        return 0.0
    slewing = graph.agility.slew_w * _slew_ms(graph, start, node, to)
    return (slewing + graph.agility.imaging_w * (graph.end[to] - graph.start[to])) / 3.6e6


@inlined
def _inertial(vector: Vector, at_ms: float) -> Vector:
    cos, sin = math.cos(EARTH_RAD_PER_MS * at_ms), math.sin(EARTH_RAD_PER_MS * at_ms)
    return cos * vector[0] - sin * vector[1], sin * vector[0] + cos * vector[1], vector[2]


@kernel
def _find_sights(
    knots: Floats,
    points: Floats,
    times: NDArray[np.int64],
    tracked: NDArray[np.bool_],
    pitches: bool,
    sights: Floats,
) -> None:
    """A tracked place stays in the line of sight. A sweep holds the attitude that it has at its middle."""
    for node in range(len(points)):
        point, middle_ms = vector_in(points, node), (times[node, 0] + times[node, 1]) // 2
        position, forward, right, down = frame_at(knots, float(middle_ms))
        towards = along(point, position, -1.0)
        held = unit((dot(towards, forward) * pitches, dot(towards, right), dot(towards, down)))
        for edge in range(2):
            at_ms = float(times[node, edge])
            position, forward, right, down = frame_at(knots, at_ms)
            if tracked[node]:
                sight = unit(along(point, position, -1.0))
            else:
                sight = along(along(along(ZERO, forward, held[0]), right, held[1]), down, held[2])
            put_vector(sights, node, 3 * edge, _inertial(sight, at_ms))


def visit_nodes(
    ephemeris: Ephemeris, visits: Visits, sweep_ms: int, pitches: bool
) -> tuple[NDArray[np.intp], NDArray[np.int64], Floats]:
    """Return for every start of every visit: which visit it is, [start | end], and its lines of sight."""
    visit = np.repeat(np.arange(len(visits)), visits["count"])
    number = np.arange(len(visit)) - (np.cumsum(visits["count"]) - visits["count"])[visit]
    start = visits["first_ms"][visit] + number * visits["step_ms"][visit]
    duration = visits["duration_ms"][visit]
    times = np.column_stack([start, start + np.where(duration, duration, sweep_ms)])
    sights = np.empty((len(visit), 6))
    if len(visit):  # a plan of the map alone does not wait for this to compile
        _find_sights(ephemeris.knots, visits["point"][visit], times, duration > 0, pitches, sights)
    return visit, times, sights


def _inertial_axes(layout: OrbitPass, at_ms: NDArray) -> Floats:
    return turned(layout.ephemeris.frames(at_ms)[:, 1:], EARTH_RAD_PER_MS * np.reshape(at_ms, (-1, 1)))


def _lanes(layout: OrbitPass, pitches: bool) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return each lane's column, how many rows it looks ahead, and its attitude. Level lanes come first."""
    pitch, col = np.nonzero(~np.isnan(layout.attitudes[: None if pitches else 1, :, 0]))
    return col, np.array(layout.rows_ahead)[pitch], layout.attitudes[pitch, col]


@kernel
def _count_steps(sights: Floats, least_cosines: Floats, steps: NDArray[np.int16]) -> None:
    """Enter in `steps[lane, to]` the fewest steps of time in which a slew from one lane reaches another.

    `sights` has a row for each lane at the slew's start, then one for each lane a step later, and so on.
    """
    lanes = len(steps)
    for lane in range(lanes):
        sight, step = vector_in(sights, lane), 0
        for to in range(lanes):
            # Neighbouring lanes need about as long, so the search goes on from the last answer.
            while (
                step > 0 and dot(sight, vector_in(sights, (step - 1) * lanes + to)) >= least_cosines[step - 1]
            ):
                step -= 1
            while (
                step < len(least_cosines)
                and dot(sight, vector_in(sights, step * lanes + to)) < least_cosines[step]
            ):
                step += 1
            steps[lane, to] = 0 if to == lane else step


@lru_cache(maxsize=512)
def _orbit_gaps(layout: OrbitPass, pitches: bool, agility: Agility) -> NDArray[np.int16]:
    """Return [lane, lane]: the fewest rows from a capture in one to a capture in the other.

    The geometry changes a little along a pass, so its start, middle and end are tried. A negative margin asks
    for the best of them, and any other for the worst.
    """
    _, ahead, attitudes = _lanes(layout, pitches)
    directions, steps = boresights(*attitudes.T), np.arange(layout.slew_rows + 1)
    cosines = least_cosines(agility, layout.step_ms / 1e3, len(steps))
    first = max(layout.lead_rows - ahead.max(), 0)
    last = max(layout.end_ms // layout.step_ms - len(steps) // 2, 0)
    fewest = np.empty((3, len(ahead), len(ahead)), np.int16)
    for tick, counted in zip(np.linspace(first, last, 3), fewest, strict=True):
        sights = directions @ _inertial_axes(layout, (tick + steps) * layout.step_ms)
        _count_steps(sights.reshape(-1, 3), cosines, counted)
    idle = fewest.min(axis=0) if agility.margin_deg < 0 else fewest.max(axis=0)
    return np.clip(idle + 1 + ahead - ahead[:, None], 1, NEVER).astype(np.int16)


def _far_counts(order: Indices, rank: Indices, start: Indices, end: Indices, longest_slew_ms: int) -> Indices:
    """Count, for each place in `order`, the leading nodes that any slew from there on reaches in time."""
    latest_end = np.maximum.accumulate(end[order[::-1]].clip(0))[::-1]
    earliest_start, falling_rank = np.minimum.accumulate(start[order]), -rank[order]
    in_time = np.searchsorted(-earliest_start, -(latest_end + longest_slew_ms), side="right")
    return np.minimum(in_time, np.searchsorted(falling_rank, falling_rank)).astype(np.int32)


@lru_cache(maxsize=2)
def _map_graph(layout: MapPass) -> PassGraph:
    rows, cols = layout.shape
    if (states := rows * cols * layout.most_captures) > MAX_MAP_STATES:
        raise FoodsatError(
            f"A pass of {rows:,}×{cols:,} cells with {layout.most_captures:,} captures has {states:,} "
            f"states, and the limit is {MAX_MAP_STATES:,}. Use larger cells, a smaller map or a lower budget."
        )
    spot = np.arange(rows * cols, dtype=np.int32)
    row, order, no_gaps = spot // cols, spot[::-1].copy(), np.zeros((0, 0), np.int16)
    timing = np.zeros_like(spot), row, row + 1, np.zeros((0, 6)), no_gaps, Agility(1.0, 1.0, 0.0)
    return PassGraph(rows, cols, spot, row, order, *timing, layout.slew, layout.min_gap)


def graph_of(layout: Pass, pitches: bool = True, optimistic: bool = False) -> PassGraph:
    """An `optimistic` graph has every edge that any flight could take."""
    if isinstance(layout, MapPass):
        return _map_graph(layout)
    (rows, cols), step, agility = layout.shape, layout.step_ms, layout.satellite.agility
    agility = agility.optimistic() if optimistic else agility
    col, ahead, attitudes = _lanes(layout, pitches)
    row = np.arange(rows)[:, None]
    tick = layout.lead_rows + row - ahead
    axes, directions = _inertial_axes(layout, np.arange(tick.max() + 2) * step), boresights(*attitudes.T)
    held = np.matmul(directions, axes)[
        np.stack([tick, tick + 1], axis=-1).clip(0), np.arange(len(col))[:, None]
    ]

    visit, times, sights = visit_nodes(
        layout.ephemeris, layout.visits, step, layout.satellite.spacecraft.attitude.pitch
    )
    # A row's named places come before its footprints.
    visit_rows = layout.visits["row"]
    row_ranks = row + np.searchsorted(visit_rows, row, side="right")
    lattice = row * cols + col, np.broadcast_to(row_ranks, tick.shape), tick * step, (tick + 1) * step
    named = rows * cols + visit, visit + visit_rows[visit], *times.T
    spot, rank, start, end = (
        np.append(*parts).astype(np.int32) for parts in zip(lattice, named, strict=True)
    )
    order = np.argsort(rank, kind="stable")[::-1].astype(np.int32)
    far = _far_counts(order, rank, start, end, layout.slew_rows * step)
    every_sight = np.concatenate([held.reshape(-1, 6), sights])
    gaps = _orbit_gaps(layout, pitches, agility)
    return PassGraph(rows, len(col), spot, rank, order, far, start, end, every_sight, gaps, agility)


def start_of(layout: Pass, rest: Rest | None = None) -> Start:
    """With no `rest`, the flight starts at nadir."""
    if isinstance(layout, MapPass):
        return Start(0, layout.start_col, (0.0, 0.0, 0.0))
    unix_ms, *attitude = rest or Rest(layout.start_unix_ms)
    time = max(unix_ms - layout.start_unix_ms, 0)
    (held,) = np.nonzero((np.abs(_lanes(layout, True)[2] - attitude) < 1e-7).all(axis=1))
    sight = boresights(*attitude) @ _inertial_axes(layout, np.array([time]))[0]
    return Start(time, int(held[0]) if len(held) else -1, tuple(sight))


def rest_after(layout: OrbitPass, graph: PassGraph, node: int) -> Rest:
    (axes,) = _inertial_axes(layout, graph.end[node : node + 1])
    roll_deg, pitch_deg = attitudes_deg(axes @ graph.sights[node, 3:])
    return Rest(layout.start_unix_ms + int(graph.end[node]), float(roll_deg), float(pitch_deg))
