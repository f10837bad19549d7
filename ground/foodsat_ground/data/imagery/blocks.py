"""Unpacking the blocks of a tiled, deflated RGB GeoTIFF straight into a picture.

GDAL clears each block, unpacks it and copies it on, which takes a quarter longer. It reads all else.
"""

from pathlib import Path
from typing import Any, BinaryIO

import deflate
import numpy as np
from numpy.typing import NDArray
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader

from foodsat_ground.data.grid import Window

PLAIN = {"COMPRESSION": "DEFLATE", "INTERLEAVE": "PIXEL", "PREDICTOR": "1"}


def _has_plain_blocks(dataset: DatasetReader) -> bool:
    """Any other word on a file's structure, such as a predictor, may change what its bytes mean."""
    structure = dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(1, ns="IMAGE_STRUCTURE")
    for harmless in ("LAYOUT", "OVERVIEW_RESAMPLING"):
        structure.pop(harmless, None)
    return (
        dataset.driver == "GTiff"
        and dataset.dtypes == ("uint8",) * 3
        and {"PREDICTOR": "1"} | structure == PLAIN
    )


def _unpacked(dataset: DatasetReader, file: BinaryIO, row: int, col: int, side: int) -> NDArray[np.uint8]:
    """Return a block's bytes, or none where the file leaves it out."""
    offset, size = (
        int(dataset.get_tag_item(f"BLOCK_{what}_{col}_{row}", "TIFF", 1) or 0) for what in ("OFFSET", "SIZE")
    )
    whole = side * side * 3
    try:
        file.seek(offset)
        content = deflate.zlib_decompress(file.read(min(size, 2 * whole)), whole) if size else b""
    except (deflate.DeflateError, OSError, OverflowError):
        raise RasterioIOError(f"block {row},{col} cannot be unpacked") from None
    return np.frombuffer(content, np.uint8)


def unpack_blocks(dataset: DatasetReader, window: Window, pixels: NDArray[Any]) -> bool:
    """Fill `pixels` with the window's three bands, or return False to leave it to GDAL."""
    side, width = dataset.block_shapes[0]
    # Smaller reads share their blocks, and so gain from GDAL's cache.
    on_blocks = not (window.row % side or window.col % side) and window.rows * window.cols >= side**2
    if not (on_blocks and side == width and pixels.shape[:2] == window[2:] and _has_plain_blocks(dataset)):
        return False
    with Path(dataset.name).open("rb", buffering=0) as file:
        for part in window.split(side, side):
            block = _unpacked(dataset, file, part.row // side, part.col // side, side)
            if block.size != side * side * 3:
                return False
            pixels[part.within(window).slices] = block.reshape(side, side, 3)[: part.rows, : part.cols]
    return True
