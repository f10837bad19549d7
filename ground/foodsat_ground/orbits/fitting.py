"""The orbit that flies a known ground track."""

import numpy as np
from scipy.optimize import least_squares
from sgp4.api import WGS72, Satrec

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.constellation import SGP4_ORIGIN_JD
from foodsat_ground.orbits.elements import DAY_S, UNIX_EPOCH_JD, ElementSet
from foodsat_ground.orbits.ephemeris import sidereal_angles, turned
from foodsat_shared import FoodsatError

EARTH_KM3_S2 = 398600.8
MOST_POINTS, FIRST_ARC_S, WORST_FIT_KM = 24, 600, 1.0


def _model(elements: Floats, epoch_unix_s: float) -> Satrec:
    """The eccentricity is a vector here, since a round orbit has no perigee."""
    rad_per_hour, e_cos, e_sin, inclination, node, from_node = elements
    perigee, model = np.arctan2(e_sin, e_cos), Satrec()
    epoch = epoch_unix_s / DAY_S + (UNIX_EPOCH_JD - SGP4_ORIGIN_JD)
    shape = np.hypot(e_cos, e_sin), perigee, inclination, from_node - perigee, rad_per_hour / 60, node
    model.sgp4init(WGS72, "i", 0, epoch, 0.0, 0.0, 0.0, *shape)
    return model


def _circle_through(first: Floats, second: Floats) -> Floats:
    pole = np.cross(first, second)
    pole /= np.linalg.norm(pole)
    node = np.arctan2(pole[0], -pole[1])
    to_node = np.array([np.cos(node), np.sin(node), 0])
    from_node = np.arctan2(first @ np.cross(pole, to_node), first @ to_node)
    rad_per_hour = 3600 * np.sqrt(EARTH_KM3_S2 / np.linalg.norm(first) ** 3)
    return np.array([rad_per_hour, 1e-3, 1e-3, np.arccos(pole[2]), node, from_node])


def fit_elements(name: str, unix_s: Floats, positions_km: Floats) -> ElementSet:
    """Fit SGP4 to two or more Earth-fixed positions, in order of time. It holds for minutes beyond them."""
    inertial = turned(positions_km, sidereal_angles(unix_s))
    days, seconds = np.divmod(unix_s, DAY_S)

    def misses_km(elements: Floats, at: np.ndarray) -> Floats:
        flown = _model(elements, unix_s[0]).sgp4_array(days[at] + UNIX_EPOCH_JD, seconds[at] / DAY_S)[1]
        return np.nan_to_num(flown - inertial[at], nan=1e5).ravel()

    elements = _circle_through(inertial[0], inertial[1])
    # A short arc first, or a long one could settle on the wrong number of revolutions.
    for count in sorted({max(int(np.searchsorted(unix_s, unix_s[0] + FIRST_ARC_S)), 2), len(unix_s)}):
        at = np.unique(np.linspace(0, count - 1, MOST_POINTS).astype(int))
        fit = least_squares(misses_km, elements, args=(at,), method="lm")
        elements = fit.x
    if np.abs(fit.fun).max() > WORST_FIT_KM:
        raise FoodsatError(f"{name}: no orbit fits its ground track.")
    return ElementSet(name, "", _model(elements, unix_s[0]))
