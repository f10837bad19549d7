"""The Sun, and the spans of time in which a satellite is in eclipse or in contact with a station."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.earth import WGS84_RADIUS_KM, earth_fixed_km
from foodsat_ground.orbits.elements import DAY_S
from foodsat_ground.orbits.ephemeris import Ephemeris, sidereal_angles, turned

SEARCH_STEP_MS = 20_000
REFINEMENTS = 3
J2000_UNIX_S = 946_728_000

Spans = Floats  # [span, start | end], in an ephemeris's milliseconds


def sun_directions(unix_s: Floats) -> Floats:
    """Return Earth-fixed unit vectors, by the Astronomical Almanac's short formula, good to 0.01°."""
    days = (unix_s - J2000_UNIX_S) / DAY_S
    anomaly, obliquity = np.radians(357.528 + 0.9856003 * days), np.radians(23.439 - 4e-7 * days)
    longitude = np.radians(280.46 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.02 * np.sin(2 * anomaly))
    ecliptic = np.cos(longitude), np.sin(longitude) * np.cos(obliquity), np.sin(longitude) * np.sin(obliquity)
    return turned(np.stack(ecliptic, axis=-1), -sidereal_angles(unix_s))


def verticals(latitude: Floats | float, longitude: Floats | float) -> Floats:
    return earth_fixed_km(latitude, longitude, radius_km=1, flattening=0)


def sun_is_up(up: Floats, unix_s: Floats, min_sun_deg: float) -> NDArray[np.bool_]:
    return np.einsum("ij,ij->i", up, sun_directions(unix_s)) >= np.sin(np.radians(min_sun_deg))


def _spans_above_zero(excess: Callable[[Floats], Floats], start_ms: float, end_ms: float) -> Spans:
    """One that is shorter than the search's step may be missed."""
    times = np.append(np.arange(start_ms, end_ms, SEARCH_STEP_MS), end_ms)
    values = excess(times)
    (before,) = np.nonzero(np.diff(values > 0))
    low, high, at_low, at_high = times[before], times[before + 1], values[before], values[before + 1]
    for _ in range(REFINEMENTS if len(before) else 0):
        middle = (low + high) / 2
        at_middle = excess(middle)
        later = (at_middle > 0) == (at_low > 0)
        low, at_low = np.where(later, middle, low), np.where(later, at_middle, at_low)
        high, at_high = np.where(later, high, middle), np.where(later, at_high, at_middle)
    crossings = low + (high - low) * at_low / (at_low - at_high)
    return np.concatenate([times[:1][values[:1] > 0], crossings, times[-1:][values[-1:] > 0]]).reshape(-1, 2)


def eclipses(ephemeris: Ephemeris, start_ms: float, end_ms: float) -> Spans:
    """Return the spans in the Earth's shadow, taken as a cylinder."""

    def depth_km(at_ms: Floats) -> Floats:
        positions = ephemeris.states(at_ms)[:, 0]
        sunward = np.einsum("ij,ij->i", positions, sun_directions((ephemeris.start_unix_ms + at_ms) / 1e3))
        return -sunward - np.sqrt(np.einsum("ij,ij->i", positions, positions) - WGS84_RADIUS_KM**2)

    return _spans_above_zero(depth_km, start_ms, end_ms)


def contacts(
    ephemeris: Ephemeris,
    latitude: float,
    longitude: float,
    min_elevation_deg: float,
    start_ms: float,
    end_ms: float,
) -> Spans:
    station, up = earth_fixed_km(latitude, longitude), verticals(latitude, longitude)

    def above_mask(at_ms: Floats) -> Floats:
        sight = ephemeris.states(at_ms)[:, 0] - station
        sine = np.einsum("ij,j", sight, up) / np.linalg.norm(sight, axis=1)
        return sine - np.sin(np.radians(min_elevation_deg))

    return _spans_above_zero(above_mask, start_ms, end_ms)
