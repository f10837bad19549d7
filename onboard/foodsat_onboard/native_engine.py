"""model.bin on libfoodsat's own kernels."""

import os
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.native import check, ffi, lib
from foodsat_shared import FoodsatError

CACHE_LINE_BYTES = 64
KERNEL_VARIABLE = "FOODSAT_KERNEL"
KERNELS = {ffi.string(lib.fs_kernel_name(number)).decode(): number for number in range(lib.FS_KERNEL_COUNT)}
_BYTES, _SCORES = ffi.typeof("uint8_t[]"), ffi.typeof("int8_t[]")
# A small frame takes only microseconds, so each look-up counts.
_from_buffer, _model_scores = ffi.from_buffer, lib.fs_model_scores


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


class _Desk:
    """What one thread needs to score. It remembers the last frame's layout, since a camera repeats it."""

    def __init__(self, arena_bytes: int) -> None:
        self.frame, self.arena = ffi.new("fs_frame *"), ffi.new(_BYTES, arena_bytes)
        self.shape: tuple[int, ...] = ()
        self.strides: tuple[int, ...] = ()
        self.whole = False

    def describe(self, frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return `frame`, or a copy where C cannot read it as it lies."""
        height, width, bands = frame.shape
        if frame.strides[1:] != (bands, 1) or frame.strides[0] < width * bands:
            frame = np.ascontiguousarray(frame)
        self.shape, self.strides, self.whole = frame.shape, frame.strides, frame.flags.c_contiguous
        self.frame.height_px, self.frame.width_px = height, width
        self.frame.row_stride_bytes = width * bands if self.whole else frame.strides[0]
        return frame


class _TileDesk:
    """A call that is ready for a lone tile. Copying one in and out is quicker than pointing C at it."""

    def __init__(self, model: Any) -> None:
        self.tile = np.empty((model.tile_px, model.tile_px, model.bands), np.uint8)
        self.scores = np.empty((1, 1, model.outputs.count), np.int8)
        frame = ffi.new(
            "fs_frame *", (_from_buffer(_BYTES, self.tile), *self.tile.shape[:2], self.tile[0].size)
        )
        out, arena = _from_buffer(_SCORES, self.scores), ffi.new(_BYTES, model.arena_bytes)
        self.score = partial(_model_scores, model, frame, out, len(out), arena, len(arena))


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
        self._idle: list[_Desk] = []
        self._idle_for_tiles: list[_TileDesk] = []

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
        try:
            desk = self._idle.pop()
        except IndexError:
            desk = _Desk(self._arena_bytes)
        if frame.strides != desk.strides or frame.shape != desk.shape:
            frame = desk.describe(frame)
        # A window of a larger picture has no buffer of its own, but its first row does.
        desk.frame.pixels = _from_buffer(_BYTES, frame if desk.whole else frame[0])
        out = _from_buffer(_SCORES, scores)
        status = _model_scores(self.native, desk.frame, out, scores.size, desk.arena, self._arena_bytes)
        self._idle.append(desk)
        if status:
            check(status, "frame")

    def score_tile(self, tile: NDArray[np.uint8]) -> NDArray[np.int8]:
        try:
            desk = self._idle_for_tiles.pop()
        except IndexError:
            desk = _TileDesk(self.native)
        desk.tile[...] = tile
        status = desk.score()
        scores = desk.scores.copy()
        self._idle_for_tiles.append(desk)
        if status:
            check(status, "frame")
        return scores

    def selftest(self) -> None:
        arena = ffi.new(_BYTES, self._arena_bytes)
        check(lib.fs_model_selftest(self.native, arena, self._arena_bytes), self.source)

    def scrub(self) -> None:
        check(lib.fs_model_scrub(self.native), self.source)
