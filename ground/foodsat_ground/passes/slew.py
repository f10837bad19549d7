"""The slew rule: a turn from rest to rest, and then settling. libfoodsat has the board's own."""

import math
from typing import NamedTuple

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined, jitable, kernel
from foodsat_ground.orbits.ephemeris import Vector, dot
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_onboard.native import lib
from foodsat_shared import FoodsatError

# Wider than the board's, so that it accepts every slew of the ground's.
MARGIN_DEG = 1.25 * lib.FS_SLEW_MARGIN_MICRODEG / 1e6
FASTEST_ORBIT_DEG_S = 0.075  # at which the orbit frame turns
LONGEST_LEAD_S = 3 * 3600
BISECTIONS = 48
NO_TURN, EVERY_TURN = 2.0, -2.0  # in place of a least cosine: none reaches the first, and all the second


class Agility(NamedTuple):
    """What a slew takes, and what it and a capture draw."""

    rate_deg_s: float
    accel_deg_s2: float
    settle_s: float
    slew_w: float = 0.0
    imaging_w: float = 0.0
    margin_deg: float = MARGIN_DEG

    def optimistic(self) -> "Agility":
        """Return it with the margin in our favour, as an upper bound needs it."""
        return self._replace(margin_deg=-self.margin_deg)


def agility_of(spacecraft: Spacecraft) -> Agility:
    attitude, power = spacecraft.attitude, spacecraft.power
    loads = (power.slew_w, power.imaging_w) if power else (0.0, 0.0)
    return Agility(
        *map(float, (attitude.max_rate_deg_s, attitude.max_accel_deg_s2, attitude.settle_s, *loads))
    )


@jitable
def slew_s(agility: Agility, angle_deg: float) -> float:
    """Return the time to turn through this angle and settle."""
    rate, acceleration = agility.rate_deg_s, agility.accel_deg_s2
    angle_deg = max(angle_deg + agility.margin_deg, 0.0)
    if angle_deg <= rate * rate / acceleration:
        return 2 * math.sqrt(angle_deg / acceleration) + agility.settle_s
    return rate / acceleration + angle_deg / rate + agility.settle_s


@jitable
def _slew_by_cosine_s(agility: Agility, cosine: float) -> float:
    return slew_s(agility, math.degrees(math.acos(min(max(cosine, -1.0), 1.0))))


@jitable
def slew_between_s(agility: Agility, last: Vector, first: Vector) -> float:
    """Return the time to turn from one inertial line of sight to another, and settle."""
    return _slew_by_cosine_s(agility, dot(last, first))


@inlined
def fits_slew(agility: Agility, last: Vector, first: Vector, spare_ms: int) -> bool:
    """Tell whether there is time for that slew."""
    # Most that fail would fail even at the top rate throughout, which needs no arc cosine to tell.
    widest = math.radians((spare_ms / 1e3 - agility.settle_s) * agility.rate_deg_s + abs(agility.margin_deg))
    if spare_ms < 0 or widest < 0 or 2 - 2 * dot(last, first) > widest * widest:
        return False
    return spare_ms >= 1e3 * slew_between_s(agility, last, first)


@kernel
def _bisect_cosines(agility: Agility, step_s: float, cosines: Floats) -> None:
    for step in range(len(cosines)):
        if _slew_by_cosine_s(agility, 1.0) <= step * step_s:
            low, high = -1.0, 1.0
            for _ in range(BISECTIONS):
                middle = (low + high) / 2
                if _slew_by_cosine_s(agility, middle) <= step * step_s:
                    high = middle
                else:
                    low = middle
            cosines[step] = high if low > -1 else EVERY_TURN


def least_cosines(agility: Agility, step_s: float, count: int) -> Floats:
    """Invert the rule: return the cosine of the widest turn that fits in each number of steps."""
    cosines = np.full(count, NO_TURN)
    _bisect_cosines(agility, step_s, cosines)
    return cosines


def longest_slew_s(spacecraft: Spacecraft) -> float:
    """Return a time that is enough to get from any attitude to any other, while the orbit frame turns on."""
    agility, span_deg, seconds = agility_of(spacecraft), 2 * spacecraft.attitude.max_off_nadir_deg, 0.0
    while (needed := slew_s(agility, min(span_deg + FASTEST_ORBIT_DEG_S * seconds, 180))) > seconds:
        seconds = needed + 0.1
    if seconds > LONGEST_LEAD_S:
        raise FoodsatError(
            f"a slew would take it {seconds / 3600:.1f} hours. Check its rate and acceleration."
        )
    return seconds
