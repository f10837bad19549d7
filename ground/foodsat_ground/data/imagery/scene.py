"""One picture: the chosen bands, from one file or from a file each, with north up."""

import atexit
import threading
from collections import OrderedDict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader

from foodsat_ground.data.executors import core_count
from foodsat_ground.data.files.raster import gdal_window, naming_faults, open_raster
from foodsat_ground.data.grid import Grid, Window
from foodsat_ground.data.imagery.nodata import (
    SURROUNDINGS_PX,
    Mask,
    is_dark_at_edge,
    mark_undeclared_nodata,
    near_black_margin,
)
from foodsat_ground.data.imagery.stretch import Raw, Stretch
from foodsat_ground.data.imagery.tiff_blocks import blocks_of
from foodsat_ground.data.model.spec import Calibration

OPEN_FILES_A_THREAD = 12
EDGE_PROBE_PX = 64
_thread = threading.local()


@atexit.register
def _close_main_threads_files() -> None:
    """rasterio cannot close a file once Python has begun to take its modules apart."""
    for dataset in _thread.__dict__.pop("handles", {}).values():
        dataset.close()


@dataclass(frozen=True)
class BandFile:
    path: Path
    stamp: tuple[int, ...]  # sizes and times of change, so that a rewritten file is a new file
    indexes: tuple[int, ...]
    nodata: float | None
    alpha_index: int | None
    has_mask: bool
    calibration: tuple[Calibration | None, ...]  # of each index
    read_by_blocks: bool  # with tifffile, wherever all of a window's pixels are wanted
    zoom: int = 1  # the scene's pixels along a side of one of this file's
    palette: bytes | None = None  # red, green, blue and alpha of each value, where one band stands for three

    def dataset(self) -> DatasetReader:
        """Return this thread's handle, since threads cannot share one and opening is slow."""
        handles = _thread.__dict__.setdefault("handles", OrderedDict())
        key = self.path, self.stamp
        if key not in handles:
            # With threads, GDAL unpacks whole blocks straight into our array and skips two copies.
            is_tiff = self.path.suffix.lower() in (".tif", ".tiff")  # other drivers warn of the option
            options = {"num_threads": str(max(2, core_count()))} if is_tiff else {}
            handles[key] = open_raster(self.path, **options)
            if len(handles) > OPEN_FILES_A_THREAD:
                handles.popitem(last=False)[1].close()
        handles.move_to_end(key)
        return handles[key]

    def read_into(self, raw: Raw, window: Window) -> Mask | None:
        """Fill `raw`, thinning the pixels if it is smaller than `window`. Return the file's mask, if any."""
        if self.zoom > 1:
            return self._read_enlarged(raw, window)
        if self.read_by_blocks and raw.shape[:2] == window[2:]:
            return self._read_blocks(raw, window)
        dataset, shape, where = self.dataset(), raw.shape[:2], gdal_window(window)
        with naming_faults(self.path):
            if self.palette:
                values = dataset.read(1, out_shape=shape, window=where)
                colours = np.frombuffer(self.palette, np.uint8).reshape(-1, 4)[values]
                raw[:] = colours[..., :3]
                return colours[..., 3] > 0
            dataset.read(self.indexes, out=raw.transpose(2, 0, 1), window=where)
            if self.alpha_index:
                return dataset.read(self.alpha_index, out_shape=shape, window=where) > 0
        return self._read_mask(shape, window)

    def _read_mask(self, shape: tuple[int, ...], window: Window) -> Mask | None:
        if not self.has_mask:
            return None
        with naming_faults(self.path):
            return self.dataset().read_masks(self.indexes[0], out_shape=shape, window=gdal_window(window)) > 0

    def _read_blocks(self, raw: Raw, window: Window) -> Mask | None:
        opaque = np.empty(window[2:], bool)
        for place, values in blocks_of(self.path, self.stamp, self.nodata).parts(window):
            if self.indexes == tuple(range(1, values.shape[2] + 1)):
                raw[place.slices] = values
            else:  # numpy is quicker to copy a band at a time than to pick from so short an axis
                for band, index in enumerate(self.indexes):
                    raw[(*place.slices, band)] = values[..., index - 1]
            if self.alpha_index:
                opaque[place.slices] = values[..., self.alpha_index - 1] > 0
        return opaque if self.alpha_index else self._read_mask(window[2:], window)

    def _read_enlarged(self, raw: Raw, window: Window) -> Mask | None:
        rows, cols = (
            ((start + (np.arange(count) + 0.5) * size / count) // self.zoom).astype(int)
            for start, size, count in zip(window[:2], window[2:], raw.shape[:2], strict=True)
        )
        own = Window(int(rows[0]), int(cols[0]), int(np.ptp(rows)) + 1, int(np.ptp(cols)) + 1)
        values, nearest = (
            np.empty((*own[2:], raw.shape[2]), raw.dtype),
            np.ix_(rows - own.row, cols - own.col),
        )
        mask = replace(self, zoom=1).read_into(values, own)
        raw[:] = values[nearest]
        return None if mask is None else mask[nearest]


@dataclass(frozen=True)
class Scene:
    files: tuple[BandFile, ...]
    bands: tuple[str, ...]  # what a model should call them
    grid: Grid
    dtype: str
    band_count: int
    block_shape: tuple[int, int]
    south_up: bool
    lossy: bool
    stretch: Stretch = ()  # in this scene's own numbers

    @property
    def path(self) -> Path:
        return self.files[0].path

    @property
    def depth(self) -> int:
        """How many bands are read, of the `band_count` that the file has."""
        return len(self.bands)

    @property
    def calibration(self) -> tuple[Calibration, ...] | None:
        stated = tuple(each for file in self.files for each in file.calibration if each)
        return stated if len(stated) == self.depth else None

    def read(self, window: Window, shape: tuple[int, int]) -> tuple[Raw, Mask]:
        """Read a window that lies inside the scene into an array of `shape`, and find its nodata."""
        raw, valid = self._read_declared(window, shape)
        if self.dtype == "uint8" and not any(file.has_mask or file.alpha_index for file in self.files):
            margin = self._near_black_margin(window, raw)
            if margin is not None:
                valid &= ~margin
        mark_undeclared_nodata(raw, valid)
        return raw, valid

    @cached_property
    def _has_margin(self) -> bool:
        """Look at the corners and the middles of the sides, to spare most scenes a wider look."""
        rows, cols = (min(side, EDGE_PROBE_PX) for side in self.grid.shape)
        places = [(down, across) for down in range(3) for across in range(3) if (down, across) != (1, 1)]
        probes = (
            Window((self.grid.rows - rows) * down // 2, (self.grid.cols - cols) * across // 2, rows, cols)
            for down, across in places
        )
        return any(near_black_margin(self._read_declared(at, at[2:])[0], True) is not None for at in probes)

    def _near_black_margin(self, window: Window, raw: Raw) -> Mask | None:
        partial = window != self.grid.window and raw.shape[:2] == window[2:]
        if not (self.lossy and partial and is_dark_at_edge(raw) and self._has_margin):
            return near_black_margin(raw, self.lossy)
        start, size = np.subtract(window[:2], SURROUNDINGS_PX), np.add(window[2:], 2 * SURROUNDINGS_PX)
        around = Window(*start.tolist(), *size.tolist()).overlap(self.grid.window)
        assert around
        margin = near_black_margin(self._read_declared(around, around[2:])[0], True)
        return None if margin is None else margin[window.within(around).slices]

    def _read_declared(self, window: Window, shape: tuple[int, int]) -> tuple[Raw, Mask]:
        if self.south_up:
            window = window._replace(row=self.grid.rows - window.row - window.rows)
        raw = np.empty((*shape, self.depth), self.dtype)
        valid = np.ones(shape, bool)
        for band, file in enumerate(self.files):
            mask = file.read_into(raw[..., band : band + len(file.indexes)], window)
            if mask is not None:
                valid &= mask
        self._mark_nodata(raw, valid)
        return (raw[::-1], valid[::-1]) if self.south_up else (raw, valid)

    def _mark_nodata(self, raw: Raw, valid: Mask) -> None:
        bands = [raw[..., band] for band in range(self.depth)]
        nodata = [file.nodata for file in self.files for _ in file.indexes]
        present = [band != value for band, value in zip(bands, nodata, strict=True) if value is not None]
        if present and raw.dtype == np.uint8:
            # In 8 bits, one band at 0 or 255 is only a strong colour.
            present = [np.logical_or.reduce(present)]
        if raw.dtype.kind == "f":
            present += [np.isfinite(band) for band in bands]
        for mask in present:
            valid &= mask
