"""Satellites that do not exist yet: circular orbits that are kept against drag, in a Walker pattern."""

import math
import re
from datetime import time
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from foodsat_ground.settings import Settings

if TYPE_CHECKING:
    from sgp4.api import Satrec

    from foodsat_ground.orbits.elements import ElementSet

MAX_SATELLITES = 1000
# Midnight on 1 January 2026. It never moves, so that every plan finds the satellites in the same places.
EPOCH_JD = 2461041.5
SGP4_ORIGIN_JD = 2433281.5  # from which SGP4 counts an epoch's days
MEAN_SUN_RAD_MIN = 2 * math.pi / (365.2421897 * 1440)
DEGREES_AN_HOUR = 15
REFINEMENTS = 8


def _clock_text(value: Any) -> str:
    """Take a TOML time, 10:30, or hours such as 10.5."""
    text = value.strftime("%H:%M") if isinstance(value, time) else str(value).strip()
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", text):
        return f"{int(clock[1]):02}:{clock[2]}"
    if re.fullmatch(r"([01]?\d|2[0-3])(\.(0|5|25|75))?", text):
        return "{:02}:{:02}".format(*divmod(round(float(text) * 60), 60))
    raise ValueError(f"{text[:40]} is not a time of day. Write it as 10:30.")


class Constellation(Settings):
    altitude_km: float = Field(ge=200, le=1900, description="The mean height above the equator.")
    inclination_deg: float | None = Field(default=None, ge=0, le=179, description="In place of `local_time`.")
    local_time: Annotated[str, BeforeValidator(_clock_text)] | None = Field(
        default=None, description="That of the descending node. It makes the orbit sun-synchronous."
    )
    satellites: int = Field(default=1, ge=1, le=MAX_SATELLITES, description="In all planes together.")
    planes: int = Field(default=1, ge=1, le=MAX_SATELLITES, description="The number of orbital planes.")
    plane_spacing_deg: float | None = Field(
        default=None, ge=0, le=360, description="The angle between neighbouring planes."
    )
    phasing: int = Field(default=1, ge=0, le=MAX_SATELLITES, description="Walker's F.")
    name: str = Field(
        default="SAT",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9 _-]{0,19}$",
        description="What each satellite's name starts with.",
    )

    @model_validator(mode="after")
    def _tilt_its_planes_one_way(self) -> "Constellation":
        if (self.inclination_deg is None) == (self.local_time is None):
            raise ValueError(
                "give either `inclination_deg`, or the `local_time` of a sun-synchronous orbit, but not both."
            )
        return self

    def element_sets(self) -> list["ElementSet"]:
        """Deal the satellites to the planes in turn, and space them evenly in each."""
        from foodsat_ground.orbits.elements import ElementSet

        planes, digits = min(self.planes, self.satellites), max(len(str(self.satellites)), 2)
        shape, sets = self._inclination_and_motion(), []
        for number in range(self.satellites):
            slot, plane = divmod(number, planes)
            turns = slot / len(range(plane, self.satellites, planes)) + self.phasing * plane / self.satellites
            model = _circular(*shape, self._node_rad(plane, planes), 2 * math.pi * (turns % 1))
            sets.append(ElementSet(f"{self.name}-{number + 1:0{digits}}", "", model, designed=True))
        return sets

    def _node_rad(self, plane: int, planes: int) -> float:
        from sgp4.propagation import gstime

        if self.local_time is None:
            spacing = 360 / planes if self.plane_spacing_deg is None else self.plane_spacing_deg
            return math.radians(plane * spacing % 360)
        # Spread round the clock, most planes would pass at dusk or dawn.
        spacing = DEGREES_AN_HOUR if self.plane_spacing_deg is None else self.plane_spacing_deg
        hours, minutes = map(int, self.local_time.split(":"))
        east_deg = (hours + minutes / 60 + 12) * DEGREES_AN_HOUR + (plane - (planes - 1) / 2) * spacing
        return float(gstime(EPOCH_JD) + math.radians(east_deg)) % (2 * math.pi)

    def _inclination_and_motion(self) -> tuple[float, float]:
        """Under SGP4 they give this mean altitude and, with a local time, a node that follows the Sun."""
        inclination, motion = math.radians(98 if self.inclination_deg is None else self.inclination_deg), 0.06
        for _ in range(REFINEMENTS):
            model = _circular(inclination, motion, 0, 0)
            motion *= (model.a / (1 + self.altitude_km / model.radiusearthkm)) ** 1.5
            if self.local_time:
                inclination = math.acos(math.cos(inclination) * MEAN_SUN_RAD_MIN / model.nodedot)
        return inclination, motion


def _circular(inclination_rad: float, motion_rad_min: float, node_rad: float, anomaly_rad: float) -> "Satrec":
    from sgp4.api import WGS72, Satrec

    model, angles = Satrec(), (0.0, inclination_rad, anomaly_rad, motion_rad_min, node_rad)
    model.sgp4init(WGS72, "i", 0, EPOCH_JD - SGP4_ORIGIN_JD, 0.0, 0.0, 0.0, 0.0, *angles)
    return model


def keys_and_values(value: Any) -> Any:
    """A flag gives the table as `altitude_km=500,local_time=10:30`."""
    if not isinstance(value, str):
        return value
    pairs = [[word.strip() for word in part.split("=")] for part in value.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("write it as altitude_km=500,local_time=10:30,satellites=4.")
    return dict(pairs)
