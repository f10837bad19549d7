"""Frames and stacks of tiles, for engines and tools that do not cut tiles in C."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


def split_tiles(frame: Pixels, tile_px: int) -> Pixels:
    """Return [tiles, tile_px, tile_px, bands], row by row."""
    rows, cols = frame.shape[0] // tile_px, frame.shape[1] // tile_px
    whole = frame[: rows * tile_px, : cols * tile_px].reshape(rows, tile_px, cols, tile_px, -1)
    return whole.swapaxes(1, 2).reshape(rows * cols, tile_px, tile_px, -1)


def network_input(pixels: Pixels) -> NDArray[np.int8]:
    """A pixel goes in as its value − 128."""
    return (pixels ^ np.uint8(128)).view(np.int8)


def selftest_frame(pixels: bytes, tiles: int, tile_px: int, bands: int) -> Pixels:
    """Return a model's test frame: one row of tiles, whose pixel rows overlap in `pixels`."""
    shape = (tile_px, tiles * tile_px, bands)
    return np.ndarray(shape, np.uint8, pixels, strides=((tile_px + 1) * bands, bands, 1)).copy()
