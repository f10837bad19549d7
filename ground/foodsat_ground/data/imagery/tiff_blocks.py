"""Reading a tiled GeoTIFF's blocks with tifffile, for the encodings that it unpacks better than GDAL.

It unpacks JPEG three times as fast as the GDAL in rasterio's wheels, and it checks deflate's checksum.
"""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from rasterio.io import DatasetReader

from foodsat_ground.data.files.raster import corrupt_raster
from foodsat_ground.data.grid import Window
from foodsat_ground.data.imagery.stretch import Raw

# Each with its colour space, which GDAL names where it is neither grey nor RGB.
# JPEG of other kinds is left out, since tifffile takes some of them for YCbCr.
COMPRESSIONS = {("DEFLATE", None), ("ZSTD", None), ("YCbCr JPEG", "YCbCr")}
LARGEST_BLOCK_BYTES = 4 * 2**20
KEPT_BYTES = 96 * 2**20
KEPT_FILES = 64

# GDAL has read the tags already, and tifffile would grumble at usual ones, such as a nodata of "-9999.0".
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def suits_tifffile(path: Path, dataset: DatasetReader) -> bool:
    structure, (rows, cols) = dataset.tags(ns="IMAGE_STRUCTURE"), dataset.block_shapes[0]
    return (
        dataset.driver == "GTiff"
        and path.is_file()  # and so not in an archive
        and (structure.get("COMPRESSION"), structure.get("SOURCE_COLOR_SPACE")) in COMPRESSIONS
        and (dataset.count == 1 or structure.get("INTERLEAVE") == "PIXEL")
        and "NBITS" not in dataset.tags(1, ns="IMAGE_STRUCTURE")
        and cols < dataset.width
        and rows * cols * dataset.count * np.dtype(dataset.dtypes[0]).itemsize <= LARGEST_BLOCK_BYTES
    )


class TiffBlocks:
    """Threads may share one, since it holds no open file."""

    def __init__(self, path: Path, nodata: float | None) -> None:
        from tifffile import TiffFile

        self._path, self._fill = path, nodata or 0
        with TiffFile(path) as file:
            self._page, self._file_size = file.pages.first, file.filehandle.size
            self._decode: Callable[..., Any] = self._page.decode

    def parts(self, window: Window) -> Iterator[tuple[Window, Raw]]:
        """Yield each block's share of a window: its place in the window, and its [rows, cols, bands]."""
        rows, cols = self._page.tilelength, self._page.tilewidth
        top, left = window.row // rows * rows, window.col // cols * cols
        for row in range(top, window.row + window.rows, rows):
            for col in range(left, window.col + window.cols, cols):
                block = Window(row, col, rows, cols)
                part = block.overlap(window)
                assert part
                number = row // rows * -(-self._page.imagewidth // cols) + col // cols
                # A neighbouring window will want the rest of a block that this one only cuts.
                values = self._unpack(number) if part == block else self._unpack_and_keep(number)
                yield part.within(window), values[part.within(block).slices]

    def _unpack(self, number: int) -> Raw:
        page = self._page
        start, size = page.dataoffsets[number], page.databytecounts[number]
        if not size:  # a sparse file leaves out the blocks that have no data
            return np.full((page.tilelength, page.tilewidth, page.samplesperpixel), self._fill, page.dtype)
        if start + size > self._file_size:
            raise corrupt_raster(self._path, EOFError("it ends before its last block"))
        packed = np.fromfile(self._path, np.uint8, size, offset=start).data
        try:
            return self._decode(packed, number, jpegtables=page.jpegtables)[0][0]
        except (ValueError, RuntimeError) as error:
            raise corrupt_raster(self._path, error) from None

    _unpack_and_keep = cached(LRUCache(KEPT_BYTES, lambda values: values.nbytes), lock=Lock())(_unpack)


@lru_cache(KEPT_FILES)
def blocks_of(path: Path, stamp: tuple[int, ...], nodata: float | None) -> TiffBlocks:
    """`stamp` changes with the file, so that a rewritten one is opened again."""
    return TiffBlocks(path, nodata)
