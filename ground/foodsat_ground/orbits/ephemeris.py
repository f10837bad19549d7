"""Where a satellite is, and its orbit frame: a spline through Earth-fixed states, as a policy carries it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from sgp4.api import SGP4_ERRORS
from skyfield.sgp4lib import theta_GMST1982
from skyfield.timelib import Timescale

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined, jitable, kernel
from foodsat_ground.orbits.earth import WGS84_FLATTENING, WGS84_RADIUS_KM
from foodsat_ground.orbits.elements import DAY_S, UNIX_EPOCH_JD, ElementSet
from foodsat_shared import FoodsatError
from foodsat_shared.times import utc_text

KNOT_MS = 60_000  # the spline then errs by under a metre
EARTH_RAD_PER_MS = 7.2921159e-8
MAX_DAYS_FROM_EPOCH = 35  # a calendar month, from elements that are up to four days old
MAX_HEIGHT_KM = 2000
POLE_KM = WGS84_RADIUS_KM * (1 - WGS84_FLATTENING)

Vector = tuple[float, float, float]
ZERO = 0.0, 0.0, 0.0


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def along(a: Vector, b: Vector, by: float) -> Vector:
    """Return a + b × by."""
    return a[0] + b[0] * by, a[1] + b[1] * by, a[2] + b[2] * by


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def unit(a: Vector) -> Vector:
    return along(ZERO, a, 1 / np.sqrt(dot(a, a)))


@inlined
def vector_in(array: Floats, row: int, first: int = 0) -> Vector:
    return array[row, first], array[row, first + 1], array[row, first + 2]


@inlined
def put_vector(array: Floats, row: int, first: int, vector: Vector) -> None:
    array[row, first], array[row, first + 1], array[row, first + 2] = vector


@jitable
def state_at(knots: Floats, at_ms: float) -> tuple[Vector, Vector]:
    """Return position in km and velocity in km/s, from a cubic Hermite spline."""
    knot = min(max(int(at_ms // KNOT_MS), 0), len(knots) - 2)
    t, knot_s = at_ms / KNOT_MS - knot, KNOT_MS / 1e3
    start = vector_in(knots, knot)
    chord = along(vector_in(knots, knot + 1), start, -1.0)
    first = along(ZERO, vector_in(knots, knot, 3), knot_s)
    last = along(ZERO, vector_in(knots, knot + 1, 3), knot_s)
    cubic = along(along(first, last, 1.0), chord, -2.0)
    square = along(along(chord, first, -1.0), cubic, -1.0)
    slope = along(along(first, square, 2 * t), cubic, 3 * t * t)
    return along(start, along(first, along(square, cubic, t), t), t), along(ZERO, slope, 1 / knot_s)


@jitable
def frame_at(knots: Floats, at_ms: float) -> tuple[Vector, Vector, Vector, Vector]:
    """Return position, and the directions forward along the ground track, right, and geocentric down."""
    position, velocity = state_at(knots, at_ms)
    down, right = along(ZERO, unit(position), -1.0), unit(_cross(velocity, position))
    return position, _cross(right, down), right, down


@kernel
def _sample(knots: Floats, at_ms: Floats, frames: bool, sampled: Floats) -> None:
    """Fill each row of `sampled` with a frame or with a state."""
    for row in range(len(at_ms)):
        if frames:
            for index, vector in enumerate(frame_at(knots, at_ms[row])):
                put_vector(sampled, row, 3 * index, vector)
        else:
            position, velocity = state_at(knots, at_ms[row])
            put_vector(sampled, row, 0, position)
            put_vector(sampled, row, 3, velocity)


@dataclass(frozen=True)
class Ephemeris:
    """Times are milliseconds from `start_unix_ms`."""

    start_unix_ms: int
    knots: Floats  # [knot, position in km and velocity in km/s], every KNOT_MS

    def states(self, at_ms: ArrayLike) -> Floats:
        """Return [time, position | velocity, 3]."""
        return self._sampled(at_ms, frames=False)

    def frames(self, at_ms: ArrayLike) -> Floats:
        """Return [time, position | forward | right | down, 3]."""
        return self._sampled(at_ms, frames=True)

    def _sampled(self, at_ms: ArrayLike, frames: bool) -> Floats:
        times, vectors = np.asarray(at_ms, float).ravel(), 4 if frames else 2
        sampled = np.empty((len(times), 3 * vectors))
        _sample(self.knots, times, frames, sampled)
        return sampled.reshape(-1, vectors, 3)

    def part(self, start_ms: int, duration_ms: int) -> "Ephemeris":
        states = self.states(start_ms + np.arange(duration_ms // KNOT_MS + 2) * KNOT_MS)
        return Ephemeris(self.start_unix_ms + start_ms, states.reshape(-1, 6))


def turned(vectors: Floats, radians: ArrayLike) -> Floats:
    """Rotate [..., 3] eastwards about the Earth's axis."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    cos, sin = np.cos(radians), np.sin(radians)
    return np.stack([cos * x - sin * y, sin * x + cos * y, z], axis=-1)


def boresights(roll_deg: ArrayLike, pitch_deg: ArrayLike) -> Floats:
    """Return [..., forward | right | down] for a body that rolls to the right, and then pitches forward."""
    roll, pitch = np.broadcast_arrays(np.radians(roll_deg), np.radians(pitch_deg))
    return np.stack([np.sin(pitch), np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll)], axis=-1)


def attitudes_deg(directions: Floats) -> Floats:
    """Invert `boresights`: return [..., roll | pitch]."""
    forward, right, down = np.moveaxis(directions, -1, 0)
    return np.degrees(
        np.stack([np.arctan2(right, down), np.arctan2(forward, np.hypot(right, down))], axis=-1)
    )


def ground_points(positions: Floats, directions: Floats) -> Floats:
    """Return where Earth-fixed rays meet the ellipsoid; NaN where they miss."""
    axes = np.array([WGS84_RADIUS_KM, WGS84_RADIUS_KM, POLE_KM])
    start, ray = positions / axes, directions / axes
    closing, clearance = -np.einsum("...i,...i", start, ray), np.einsum("...i,...i", start, start) - 1
    with np.errstate(invalid="ignore"):
        distance = clearance / (closing + np.sqrt(closing**2 - np.einsum("...i,...i", ray, ray) * clearance))
    return positions + directions * distance[..., None]


def places_of(points: Floats) -> tuple[Floats, Floats]:
    """Return the latitudes and longitudes of points on the ellipsoid."""
    x, y, z = np.moveaxis(points, -1, 0)
    flattened = (1 - WGS84_FLATTENING) ** 2 * np.sqrt(x * x + y * y)
    return np.degrees(np.arctan2(z, flattened)), np.degrees(np.arctan2(y, x))


@cache
def timescale() -> Timescale:
    from skyfield.iokit import Loader

    return Loader(".").timescale(builtin=True)


@cache
def _ut1_minus_utc_s(unix_day: int) -> float:
    """It drifts by a millisecond a day, but jumps at a leap second, which comes only at midnight."""
    return float(timescale().utc(1970, 1, 1 + unix_day, 12).dut1)


def sidereal_angles(unix_s: Floats) -> Floats:
    """Return the turn from SGP4's inertial frame to the Earth's, which spares Skyfield's slow nutation."""
    days, seconds = np.divmod(unix_s, DAY_S)
    known, which = np.unique(days, return_inverse=True)
    ut1_s = seconds + np.array([_ut1_minus_utc_s(int(day)) for day in known])[which]
    return theta_GMST1982(days + UNIX_EPOCH_JD, ut1_s / DAY_S)[0]


def check_near_epoch(satellite: ElementSet, from_unix_s: float, to_unix_s: float) -> None:
    days = max(abs(moment - satellite.epoch_unix_s) for moment in (from_unix_s, to_unix_s)) / DAY_S
    if days > MAX_DAYS_FROM_EPOCH and not satellite.designed:
        epoch = utc_text(round(satellite.epoch_unix_s * 1e3))[:10]
        raise FoodsatError(
            f"{satellite.name}: its elements have the epoch {epoch}, and the plan reaches {days:,.1f} days "
            f"from that. Past {MAX_DAYS_FROM_EPOCH} days they no longer say where the satellite is. Get "
            "newer elements, or change --from and --days."
        )


def propagate(satellite: ElementSet, start_unix_ms: int, end_unix_ms: int) -> Ephemeris:
    """Its knots lie on whole minutes, so that a pass is the same in every span that holds it."""
    unix_ms = np.arange(start_unix_ms // KNOT_MS, end_unix_ms // KNOT_MS + 2) * KNOT_MS
    days, seconds = np.divmod(unix_ms / 1e3, DAY_S)
    errors, positions, velocities = satellite.model.sgp4_array(days + UNIX_EPOCH_JD, seconds / DAY_S)
    if len(failed := np.flatnonzero((errors > 0) | ~np.isfinite(positions).all(axis=1))):
        cause = SGP4_ERRORS.get(errors[failed[0]], "it gave no position")
        moment = utc_text(int(unix_ms[failed[0]]))[:16]
        raise FoodsatError(
            f"{satellite.name}: the propagation of its orbit failed at {moment} UTC: {cause}. Get newer "
            "elements."
        )
    if (height_km := np.linalg.norm(positions, axis=1).max() - WGS84_RADIUS_KM) > MAX_HEIGHT_KM:
        raise FoodsatError(
            f"{satellite.name}: it rises to {height_km:,.0f} km, and passes are planned only for orbits "
            f"below {MAX_HEIGHT_KM:,} km. Choose another satellite."
        )
    angles = -sidereal_angles(unix_ms / 1e3)
    positions = turned(positions, angles)
    velocities = turned(velocities, angles) - np.cross([0, 0, EARTH_RAD_PER_MS * 1e3], positions)
    return Ephemeris(int(unix_ms[0]), np.hstack([positions, velocities]))
