"""The look-ahead camera: [lookahead] of a spacecraft file, and its section of a policy.

docs/guides/camera.md explains the keys, and docs/reference/policy-format.md gives the bytes.
"""

import struct
from math import ceil
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from foodsat_ground.data.grid import Floats
from foodsat_ground.settings import Settings

GAIN_BITS = 24
RADIUS_STEPS = 4096
WIDEST_RAD = np.radians(89)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def body_axes(roll_deg: float, pitch_deg: float, yaw_deg: float = 0.0) -> Floats:
    """Return the forward, right and down of a body that yaws, rolls and pitches, as rows."""
    axes = np.eye(3)
    for one, towards, degrees in ((0, 1, yaw_deg), (2, 1, roll_deg), (2, 0, pitch_deg)):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        axes[[one, towards]] = np.array([[cos, sin], [-sin, cos]]) @ axes[[one, towards]]
    return axes


class LookAheadCamera(Settings):
    width_px: int = Field(default=640, ge=12, le=16384)
    height_px: int = Field(default=480, ge=12, le=16384)
    hfov_deg: float = Field(default=70.0, ge=0.01, lt=180)
    centre_px: tuple[float, float] | None = None
    distortion: Annotated[
        tuple[Annotated[float, Field(ge=-100, le=100)], ...], BeforeValidator(_listed), Field(max_length=3)
    ] = ()
    tilt_deg: float = Field(default=40.0, ge=0, lt=90)
    side_deg: float = Field(default=0.0, gt=-90, lt=90)
    twist_deg: float = Field(default=0.0, ge=-360, le=360)
    period_s: float = Field(default=3.0, ge=0.01, le=3600)
    latency_s: float = Field(default=0.5, ge=0, le=60)
    pointing_error_deg: float = Field(default=0.1, ge=0, le=10)
    cloud_height_km: float = Field(default=4.0, ge=0, le=20)
    bits: int = Field(default=8, ge=8, le=16)
    bands: Annotated[Literal["rgb", "bgr"], BeforeValidator(_lower)] = "rgb"
    gain: Annotated[tuple[Annotated[float, Field(ge=0.1, le=250)], ...], BeforeValidator(_listed)] = (1.0,)
    offset: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _make_a_picture(self) -> "LookAheadCamera":
        if len(self.gain) not in (1, 3):
            raise ValueError("`gain` is one number, or one each for red, green and blue.")
        if self.offset >= self.top_count:
            raise ValueError(
                f"`offset` is not below {self.top_count:,}, the most that `bits` hold. Lower it."
            )
        x, y = self.principal_point
        if not (0 <= x < self.width_px and 0 <= y < self.height_px):
            raise ValueError("`centre_px` lies outside the frame. Give its column, and then its row.")
        if self.radii()[1][-1] < self._corner_px and self.distortion:
            raise ValueError(
                "`distortion` turns back before the frame's corners. Calibrate again with points in the "
                "corners, and check that `hfov_deg` is that of the pinhole, without the distortion."
            )
        return self

    @property
    def focal_px(self) -> float:
        return float(self.width_px / 2 / np.tan(np.radians(self.hfov_deg / 2)))

    @property
    def principal_point(self) -> tuple[float, float]:
        return self.centre_px or ((self.width_px - 1) / 2, (self.height_px - 1) / 2)

    @property
    def top_count(self) -> int:
        return int(2**self.bits - 1)

    @property
    def levels_per_count(self) -> Floats:
        """For red, green and blue."""
        return np.resize(self.gain, 3) * 255 / (self.top_count - self.offset)

    @property
    def mounting(self) -> Floats:
        """The picture's right and down, and its axis, as rows in the body's forward, right and down."""
        forward, right, axis = body_axes(self.side_deg, self.tilt_deg)
        forward, right, axis = body_axes(0, 0, self.twist_deg) @ np.array([forward, right, axis])
        return np.array([right, -forward, axis])

    @property
    def _corner_px(self) -> float:
        x, y = self.principal_point
        return float(np.hypot(max(x, self.width_px - 1 - x), max(y, self.height_px - 1 - y)))

    def levels_of(self, counts: NDArray[np.unsignedinteger]) -> NDArray[np.uint8]:
        """Return a raw frame as the RGB levels that the detector is shown."""
        in_order = counts[..., ::-1] if self.bands == "bgr" else counts
        return np.rint((in_order - float(self.offset)) * self.levels_per_count).clip(0, 255).astype(np.uint8)

    def radii(self) -> tuple[Floats, Floats]:
        """Return tangents off the axis, and how far from the centre they fall, for as long as that grows."""
        widest = min(3 * np.arctan(self._corner_px / self.focal_px), WIDEST_RAD)
        tangents = np.tan(np.linspace(0, widest, RADIUS_STEPS))
        radii_px = self.focal_px * tangents * np.polyval([*self.distortion[::-1], 1], tangents**2)
        growing = np.argmin(np.append(np.diff(radii_px) > 0, False)) + 1
        return tangents[:growing], radii_px[:growing]

    def section(self, footprint_km: float, look_ahead: int, step_ms: int) -> bytes:
        # The last row in view must have been in a frame that has arrived.
        reach_rows = min(look_ahead + ceil(1e3 * (self.period_s + self.latency_s) / step_ms), 2**16 - 1)
        return struct.pack(
            "<2H2BH2I2H3I16f",
            *(self.width_px, self.height_px, self.bits, self.bands == "bgr", reach_rows),
            *(round(self.period_s * 1e3), round(footprint_km * 1e3), round(self.cloud_height_km * 1e3)),
            self.offset,
            *(min(round(gain * 2**GAIN_BITS), 2**32 - 1) for gain in self.levels_per_count),
            *self.mounting.ravel(),
            *(self.focal_px, *self.principal_point, *(*self.distortion, 0, 0, 0)[:3]),
            self.radii()[0][-1] ** 2,
        )
