"""The look-ahead camera, and the time and attitude that come with its frames."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.native import ffi
from foodsat_shared import FoodsatError

RawPixels = NDArray[np.uint8] | NDArray[np.uint16]


class Pose(NamedTuple):
    """When a frame was exposed, and the body's attitude then.

    From the orbit frame, the body yaws to the right, then rolls to the right, then pitches forward.
    """

    unix_ms: int
    roll_deg: float = 0.0
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0

    def native_fields(self) -> tuple[int, int, int, int]:
        """Return Unix milliseconds and microdegrees, as libfoodsat takes them."""
        unix_ms, roll, pitch, yaw = self
        if not (abs(unix_ms) < 2**62 and abs(roll) <= 180 and abs(pitch) <= 180 and abs(yaw) <= 180):
            raise FoodsatError(f"frame: it has {self}. Give Unix milliseconds, and angles within ±180°.")
        return int(unix_ms), round(roll * 1e6), round(pitch * 1e6), round(yaw * 1e6)


class Camera(NamedTuple):
    width_px: int
    height_px: int
    bits: int
    period_s: float
    blue_first: bool  # BGR, not RGB

    @classmethod
    def of(cls, native: Any) -> Camera | None:
        if not native.width_px:
            return None
        return cls(native.width_px, native.height_px, native.bits, native.period_ms / 1e3, native.blue_first)

    @property
    def period_ms(self) -> int:
        return round(self.period_s * 1e3)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height_px, self.width_px, 3

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("<u2" if self.bits > 8 else "u1")

    def content_of(self, pixels: RawPixels) -> Any:
        """Return a frame's bytes as libfoodsat reads them."""
        dtype, is_array = self.dtype, isinstance(pixels, np.ndarray)
        if not is_array or pixels.shape != self.shape or pixels.dtype.char != dtype.char:
            given = f"{pixels.dtype.name} {list(pixels.shape)}" if is_array else type(pixels).__name__
            raise FoodsatError(
                f"frame: it is {given}, but the policy's camera gives {dtype.name} {list(self.shape)}. Set "
                "the camera so, or correct [lookahead] in the spacecraft file and plan again."
            )
        return ffi.from_buffer("uint8_t[]", np.ascontiguousarray(pixels, dtype))
