"""When a satellite can capture each named place, and when it comes near a map."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import jitable, kernel
from foodsat_ground.orbits.earth import WGS84_RADIUS_KM, earth_fixed_km
from foodsat_ground.orbits.ephemeris import (
    EARTH_RAD_PER_MS,
    KNOT_MS,
    POLE_KM,
    Ephemeris,
    Vector,
    along,
    dot,
    frame_at,
    state_at,
    unit,
    vector_in,
)
from foodsat_ground.orbits.events import sun_is_up, verticals
from foodsat_ground.passes.opportunities.layout import VISIT, Visits
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.slew import Agility, agility_of, slew_s
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.passes.targets import Target

POINTING_MARGIN_DEG = 0.006
FASTEST_TRACK_RAD_MS = 1.3e-6  # of the point below a satellite, about the Earth's centre
SCAN_STEP_MS = 20_000
SCAN_STEP_RAD = FASTEST_TRACK_RAD_MS * SCAN_STEP_MS
# How far the plane of an orbit turns over the ground in a step: the Earth's rotation, and precession.
PLANE_STEP_RAD = 7.6e-8 * SCAN_STEP_MS
PLANE_WOBBLE_RAD = 0.004  # within an orbit, from the Earth's flattening
APPROACHES_AT_ONCE = 2**16
RATE_SEARCH_STEP_MS = 250
MOST_SWEEPS = 5
INSTANT = Agility(np.inf, 1e30, 0.0, margin_deg=-180.0)  # no slew takes any time

# The first obstacle that a satellite meets on the way to a target. Over a fleet, the highest counts.
NO_SATELLITE, OUTSIDE_PLAN, NEEDS_PITCH, OUT_OF_REACH, TOO_BRIEF, IN_DARKNESS, REACHED = range(7)
OBSTACLES = {
    NO_SATELLITE: "no satellite in the plan has its sensor, or is among its `satellites`",
    OUTSIDE_PLAN: "its window lies outside the plan, or is shorter than its duration",
    NEEDS_PITCH: "it has a duration, and tracking it needs a spacecraft with `pitch = true`",
    OUT_OF_REACH: "no pass in its window comes within the limit off nadir",
    TOO_BRIEF: "no pass keeps it within the limits of angle and rate for its whole duration",
    IN_DARKNESS: "it is dark there at every pass",
}


class Accesses(NamedTuple):
    safe: Visits  # by the margins
    loose: Visits  # against them: all that any schedule could use
    obstacles: NDArray[np.int64]  # of each target


class Places(NamedTuple):
    """Targets as arrays."""

    points: Floats
    up: Floats
    windows_ms: Floats  # [target, opens | closes], in Unix time unless they are shifted to an ephemeris's
    durations_ms: NDArray[np.int64]


def places_for(targets: Sequence[Target], span_unix_ms: tuple[float, float]) -> Places:
    rows = [
        (one.latitude, one.longitude, one.altitude_m, one.from_unix_s, one.until_unix_s, one.duration_s)
        for one in targets
    ]
    latitude, longitude, altitude_m, first_s, last_s, duration_s = np.array(rows, float).reshape(-1, 6).T
    windows = np.fmax(first_s * 1e3, span_unix_ms[0]), np.fmin(last_s * 1e3, span_unix_ms[1])
    points = earth_fixed_km(latitude, longitude, altitude_m / 1e3)
    durations_ms = np.ceil(np.round(duration_s * 1e3, 6)).astype(np.int64)
    return Places(points, verticals(latitude, longitude), np.column_stack(windows), durations_ms)


def reach_rad(radius_km: float, off_nadir_deg: float, earth_km: float = POLE_KM) -> float:
    """Return how far from the track a satellite can look, as an angle about the Earth's centre."""
    angle = min(np.radians(off_nadir_deg), np.arcsin(earth_km / radius_km))
    return float(np.arcsin(min(radius_km / earth_km * np.sin(angle), 1)) - angle)


def widest_reach_rad(ephemeris: Ephemeris, off_nadir_deg: float) -> float:
    return reach_rad(np.linalg.norm(ephemeris.knots[:, :3], axis=1).max() + 1, off_nadir_deg) + 1e-4


def _scanned_track(ephemeris: Ephemeris) -> Floats:
    """Return two unit vectors for every SCAN_STEP_MS: up to the satellite, and normal to its orbit."""
    track = ephemeris.states(np.arange(0, (len(ephemeris.knots) - 1) * KNOT_MS + 1, SCAN_STEP_MS))
    positions, velocities = track.swapaxes(0, 1)
    track[:, 1] = np.cross(positions, velocities + np.cross([0, 0, EARTH_RAD_PER_MS * 1e3], positions))
    return (track / np.linalg.norm(track, axis=2, keepdims=True)).reshape(-1, 6)


@kernel
def _next_approach(track: Floats, directions: Floats, reach: float, step: int, end: int) -> tuple[int, int]:
    """Return the first run of the track's steps, from `step` up to `end`, that lie near a direction.

    Near is within `reach` and one more step. The run is empty if there is none.
    """
    first, least_cosine = -1, math.cos(reach + SCAN_STEP_RAD)
    while step < end:
        up, normal, cosine, off_plane = vector_in(track, step), vector_in(track, step, 3), -1.0, 1.0
        for index in range(len(directions)):
            direction = vector_in(directions, index)
            cosine, off_plane = max(cosine, dot(up, direction)), min(off_plane, abs(dot(normal, direction)))
        if cosine > least_cosine:
            first, step = step if first < 0 else first, step + 1
        elif first >= 0:
            break
        else:
            # Both distances understate an arc, so no step that is near is skipped. The plane turns slowly.
            by_track = (math.sqrt(2 - 2 * cosine) - reach) / SCAN_STEP_RAD
            by_plane = (off_plane - reach - SCAN_STEP_RAD - PLANE_WOBBLE_RAD) / PLANE_STEP_RAD
            step += int(max(max(by_track, by_plane), 1.0))
    return step if first < 0 else first, step


def approaches(ephemeris: Ephemeris, directions: Floats, reach: float) -> Iterator[tuple[float, float]]:
    """Yield spans of time that hold every moment within `reach` of one of these unit vectors."""
    track, end = _scanned_track(ephemeris), 0
    while end < len(track):
        first, end = _next_approach(track, directions, reach, end, len(track))
        if first < end:
            yield float((first - 1) * SCAN_STEP_MS), float(end * SCAN_STEP_MS)


@jitable
def _off_nadir_deg(knots: Floats, point: Vector, at_ms: float) -> float:
    position = state_at(knots, at_ms)[0]
    sight = unit(along(point, position, -1.0))
    if dot(sight, point) > 0:  # below the horizon
        return 180.0
    return math.degrees(math.acos(min(-dot(sight, unit(position)), 1.0)))


@jitable
def _abeam_ms(knots: Floats, point: Vector, at_ms: float) -> float:
    """Return the time near `at_ms` at which the point lies neither ahead nor behind."""
    for _ in range(8):
        position, forward, _, _ = frame_at(knots, at_ms)
        to_ground = math.sqrt(dot(point, point) / dot(position, position))
        speed = dot(state_at(knots, at_ms)[1], forward) * to_ground
        at_ms += 1e3 * dot(along(point, position, -1.0), forward) / speed
    return at_ms


@jitable
def _leaves_cone_ms(
    knots: Floats, point: Vector, inside_ms: float, outside_ms: float, limit_deg: float
) -> float:
    while abs(outside_ms - inside_ms) > 0.5:
        middle = (inside_ms + outside_ms) / 2
        if _off_nadir_deg(knots, point, middle) <= limit_deg:
            inside_ms = middle
        else:
            outside_ms = middle
    return inside_ms


@jitable
def _too_fast_for_ms(
    knots: Floats, point: Vector, abeam: float, rate_deg_s: float, longest_ms: float
) -> float:
    """Return for how long, before it is abeam and again after, a point moves too fast to be tracked."""
    away_ms = 0.0
    while away_ms < longest_ms:
        position, velocity = state_at(knots, abeam - away_ms)
        sight = along(point, position, -1.0)
        moving = along(velocity, (sight[1], -sight[0], 0.0), EARTH_RAD_PER_MS * 1e3)
        across = along(moving, sight, -dot(moving, sight) / dot(sight, sight))
        if math.degrees(math.sqrt(dot(across, across) / dot(sight, sight))) <= rate_deg_s:
            break
        away_ms += RATE_SEARCH_STEP_MS
    return away_ms


class _Rules(NamedTuple):
    """What decides when a capture may start. Times are the ephemeris's."""

    limit_deg: float
    agility: Agility
    pitches: bool
    origin_ms: float  # the start of the plan, and of the grid on which tracking starts
    step_ms: float  # of that grid
    sweep_ms: float


@jitable
def _tracking_starts(
    rules: _Rules, first: float, last: float, abeam: float, too_fast_ms: float, duration_ms: int
) -> tuple[float, float, float]:
    """Return the first and the last start of a tracked capture within these limits, and their spacing."""
    if too_fast_ms:
        # It is tracked on the way in or on the way out, whichever leaves more time.
        last_inbound, first_outbound = (
            min(last, abeam - too_fast_ms - duration_ms),
            max(first, abeam + too_fast_ms),
        )
        if last_inbound - first >= last - first_outbound:
            last = last_inbound
        else:
            first = first_outbound
    return (
        rules.origin_ms + math.ceil((first - rules.origin_ms) / rules.step_ms) * rules.step_ms,
        last,
        rules.step_ms,
    )


@jitable
def _sweep_starts(
    rules: _Rules, enters: float, leaves: float, opens: float, closes: float
) -> tuple[float, float, float]:
    """Return the same for a sweep, whose middle lies between when a place enters reach and leaves it."""
    half_ms = rules.sweep_ms // 2
    first, last = (
        float(math.ceil(max(enters - half_ms, opens))),
        min(leaves - half_ms, closes - rules.sweep_ms),
    )
    if not rules.pitches and last == leaves - half_ms:
        last += 1  # the one possible start was rounded up
    return first, last, max((last - first) // (MOST_SWEEPS - 1), rules.sweep_ms)


@kernel
def _find_visits(
    knots: Floats,
    track: Floats,
    directions: Floats,
    reach: float,
    places: Places,
    rules: _Rules,
    in_cone: NDArray[np.bool_],
    found: NDArray[np.int64],
) -> int:
    """Fill `found` with [visit, target | first start | spacing | count], and return how many there are.

    `in_cone` is set for each place that comes within the limit off nadir during its window.
    """
    # The whole approach is needed, though the window may cut it.
    count, slack_ms = 0, 3 * reach / FASTEST_TRACK_RAD_MS + 4 * SCAN_STEP_MS
    for target in range(len(directions)):
        point, duration = vector_in(places.points, target), places.durations_ms[target]
        opens, closes = places.windows_ms[target, 0], places.windows_ms[target, 1]
        step = max(int((opens - slack_ms) / SCAN_STEP_MS), 0)
        end_step = min(int((closes + slack_ms) / SCAN_STEP_MS) + 1, len(track))
        while step < end_step:
            first_step, step = _next_approach(track, directions[target : target + 1], reach, step, end_step)
            if first_step == step:
                break
            begin, end = (first_step - 1.0) * SCAN_STEP_MS, float(step * SCAN_STEP_MS)
            first = last = abeam = _abeam_ms(knots, point, (begin + end) / 2)
            if _off_nadir_deg(knots, point, abeam) > rules.limit_deg:
                continue
            if rules.pitches:
                first = _leaves_cone_ms(knots, point, abeam, begin, rules.limit_deg)
                last = _leaves_cone_ms(knots, point, abeam, end, rules.limit_deg)
            if last < opens or first > closes:
                continue
            in_cone[target] = True
            if duration:
                away_ms = _too_fast_for_ms(knots, point, abeam, rules.agility.rate_deg_s, end - begin)
                starts = _tracking_starts(
                    rules, max(first, opens), min(last, closes) - duration, abeam, away_ms, duration
                )
            else:
                starts = _sweep_starts(rules, first, last, opens, closes)
            first, last, spacing = starts
            # The plan starts at nadir. Its first slew gets no help from the turning of the orbit frame.
            while first <= last and first - rules.origin_ms < 1e3 * slew_s(
                rules.agility, _off_nadir_deg(knots, point, first)
            ):
                first += spacing
            if first <= last:
                found[count, 0], found[count, 1], found[count, 2] = target, first, spacing
                found[count, 3] = (last - first) // spacing + 1
                count += 1
    return count


def _visits_within(
    ephemeris: Ephemeris, places: Places, tried: NDArray[np.intp], reach: float, rules: _Rules
) -> tuple[Visits, NDArray[np.bool_]]:
    """Return the visits to the `tried` places, and which of those places come within the limit off nadir."""
    in_cone, parts = np.zeros(len(tried), bool), [np.zeros(0, VISIT)]
    if not len(tried):
        return parts[0], in_cone
    track = _scanned_track(ephemeris)
    # An orbit takes over 80 minutes, and comes near a place at most twice.
    most_each = len(track) * SCAN_STEP_MS // (40 * 60_000) + 2
    batch = max(APPROACHES_AT_ONCE // most_each, 1)
    found = np.empty((min(batch, len(tried)) * most_each, 4), np.int64)
    for first in phase(range(0, len(tried), batch), "Finding access windows"):
        numbers = tried[first : first + batch]
        own = Places._make(part[numbers] for part in places)
        directions = own.points / np.linalg.norm(own.points, axis=1, keepdims=True)
        count = _find_visits(ephemeris.knots, track, directions, reach, own, rules, in_cone[first:], found)
        visits = np.zeros(count, VISIT)
        index, visits["first_ms"], visits["step_ms"], visits["count"] = found[:count].T
        visits["target"], visits["point"] = numbers[index], own.points[index]
        visits["duration_ms"] = own.durations_ms[index]
        parts.append(visits)
    return np.concatenate(parts), in_cone


def accesses_of(
    ephemeris: Ephemeris,
    spacecraft: Spacecraft,
    sweep_ms: int,
    places: Places,
    allowed: NDArray[np.bool_],
    start_grid_unix_ms: tuple[int, int],
    min_sun_deg: float | None,
) -> Accesses:
    """Tracked targets start on a grid, given as its origin and step. Visits are in the ephemeris's times."""
    attitude, origin, tracked = spacecraft.attitude, ephemeris.start_unix_ms, places.durations_ms > 0
    places = places._replace(windows_ms=places.windows_ms - origin)
    too_short = np.diff(places.windows_ms)[:, 0] < np.maximum(places.durations_ms, 1)
    obstacles = np.select(
        [~allowed, too_short, tracked & (not attitude.pitch)],
        [NO_SATELLITE, OUTSIDE_PLAN, NEEDS_PITCH],
        OUT_OF_REACH,
    )
    (tried,) = np.nonzero(obstacles == OUT_OF_REACH)
    reach = widest_reach_rad(ephemeris, attitude.max_off_nadir_deg + 1)
    times_ms = map(float, (start_grid_unix_ms[0] - origin, start_grid_unix_ms[1], sweep_ms))
    limit_deg = attitude.max_off_nadir_deg
    rules = _Rules(limit_deg - POINTING_MARGIN_DEG, agility_of(spacecraft), attitude.pitch, *times_ms)

    def by_daylight_in_order(visits: Visits) -> Visits:
        middles_ms = middles_of(visits, sweep_ms)
        order = np.argsort(middles_ms, kind="stable")
        if min_sun_deg is None:
            return visits[order]
        lit = sun_is_up(places.up[visits["target"]], (origin + middles_ms) / 1e3, min_sun_deg)
        return visits[order[lit[order]]]

    any_time, in_cone = _visits_within(ephemeris, places, tried, reach, rules)
    safe = by_daylight_in_order(any_time)
    obstacles[tried[in_cone & tracked[tried]]] = TOO_BRIEF
    obstacles[any_time["target"]] = IN_DARKNESS
    obstacles[safe["target"]] = REACHED

    loose_rules = rules._replace(limit_deg=limit_deg + POINTING_MARGIN_DEG, agility=INSTANT)
    loose = _visits_within(ephemeris, places, tried[tracked[tried]], reach, loose_rules)[0]
    return Accesses(safe, np.append(by_daylight_in_order(loose), safe[safe["duration_ms"] == 0]), obstacles)


def spans_of(visits: Visits, sweep_ms: int) -> Floats:
    """Return [visit, first start | last end]."""
    last_ms = visits["first_ms"] + visits["step_ms"] * (visits["count"] - 1)
    return np.column_stack(
        [visits["first_ms"], last_ms + np.where(visits["duration_ms"], visits["duration_ms"], sweep_ms)]
    )


def middles_of(visits: Visits, sweep_ms: int) -> Floats:
    return spans_of(visits, sweep_ms).mean(axis=1)


def ground_speed_km_s(ephemeris: Ephemeris, at_ms: ArrayLike) -> float:
    position, velocity = ephemeris.states(at_ms).swapaxes(0, 1)
    turning = np.linalg.norm(np.cross(position, velocity), axis=1) / np.einsum("ij,ij->i", position, position)
    return float(turning.mean() * WGS84_RADIUS_KM)
