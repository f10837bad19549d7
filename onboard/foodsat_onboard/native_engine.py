"""model.bin on libfoodsat's own kernels."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.native import check, ffi, lib
from foodsat_shared import FoodsatError

CACHE_LINE_BYTES = 64
KERNEL_VARIABLE = "FOODSAT_KERNEL"
KERNELS = {ffi.string(lib.fs_kernel_name(number)).decode(): number for number in range(lib.FS_KERNEL_COUNT)}
_BYTES, _SCORES = ffi.typeof("uint8_t[]"), ffi.typeof("int8_t[]")


def available_kernels() -> list[str]:
    """Return the kernels that this CPU has, the fastest last."""
    return [name for name, number in KERNELS.items() if lib.fs_kernel_available(number)]


def _on_cache_line(content: bytes) -> Any:
    # A vector load that straddles two cache lines costs twice.
    room = np.empty(len(content) + CACHE_LINE_BYTES, np.uint8)
    start = -room.ctypes.data % CACHE_LINE_BYTES
    aligned = room[start : start + len(content)]
    aligned[:] = np.frombuffer(content, np.uint8)
    return ffi.from_buffer(_BYTES, aligned)


class NativeEngine:
    name = "native"

    def __init__(self, source: str, content: bytes, kernel: str | None) -> None:
        self.source = source
        self._file = _on_cache_line(content)
        self.native = ffi.new("fs_model *")
        check(lib.fs_model_load(self.native, self._file, len(content)), source)
        self._use_kernel(kernel or os.environ.get(KERNEL_VARIABLE, ""))
        self.kernel = ffi.string(lib.fs_kernel_name(self.native.kernel)).decode()
        self.id: int = self.native.id
        self.tile_px: int = self.native.tile_px
        self.bands: int = self.native.bands
        self.outputs = ffi.addressof(self.native, "outputs")
        self._arena_bytes: int = self.native.arena_bytes
        # A call takes one and gives it back, so that threads may share the engine.
        self._idle: list[tuple[Any, Any]] = []

    def _use_kernel(self, asked: str) -> None:
        name = asked.strip().lower().replace("_", "-")
        if name in ("", "auto"):
            return
        if name not in KERNELS or lib.fs_model_use_kernel(self.native, KERNELS[name]) != lib.FS_OK:
            raise FoodsatError(
                f"{KERNEL_VARIABLE}: this CPU has no kernel `{asked}`. "
                f"Choose among {', '.join(available_kernels())}, or unset it."
            )

    def score(self, frame: NDArray[np.uint8], scores: NDArray[np.int8]) -> None:
        """Fill `scores`. cffi releases the GIL meanwhile."""
        row_stride, pixel_stride, band_stride = frame.strides
        height, width, bands = frame.shape
        if pixel_stride != bands or band_stride != 1 or row_stride < width * bands:
            frame, row_stride = np.ascontiguousarray(frame), width * bands
        try:
            described, arena = work = self._idle.pop()
        except IndexError:
            described, arena = work = ffi.new("fs_frame *"), ffi.new(_BYTES, self._arena_bytes)
        # A window of a larger picture has no buffer of its own, but its first row does.
        described.pixels = ffi.from_buffer(_BYTES, frame[0])
        described.height_px, described.width_px, described.row_stride_bytes = height, width, row_stride
        status = lib.fs_model_scores(
            self.native, described, ffi.from_buffer(_SCORES, scores), scores.size, arena, self._arena_bytes
        )
        self._idle.append(work)
        if status:
            check(status, "frame")

    def selftest(self) -> None:
        arena = ffi.new(_BYTES, self._arena_bytes)
        check(lib.fs_model_selftest(self.native, arena, self._arena_bytes), self.source)

    def scrub(self) -> None:
        check(lib.fs_model_scrub(self.native), self.source)
