"""Need maps, and other one-band rasters laid onto a grid. rasterio is imported only for a GeoTIFF."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.files.inputs import map_npy
from foodsat_ground.data.grid import Grid, Window
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import check_format

Layer = NDArray[np.float32]

FORMAT_TAG = "foodsat_need_format"
NEED_FORMAT = 1
MAX_CELLS_IN_MEMORY = 100_000_000
BAND_NAMES = ("need", "standard deviation")


@dataclass(frozen=True)
class NeedMap:
    need: Layer  # NaN where there is no data
    std: Layer | None
    grid: Grid
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def model_id(self) -> int:
        """The model that made the map, or 0."""
        return int(self.tags.get("model_id", 0))

    @property
    def tiles_per_cell(self) -> int:
        return int(self.tags.get("tiles_per_cell", 1))

    @property
    def errors(self) -> dict[str, Any] | None:
        """The error model of the run that made the map."""
        return json.loads(self.tags.get("errors", "null"))


def _check_size(path: Path, rows: int, cols: int) -> None:
    if rows * cols > MAX_CELLS_IN_MEMORY:
        raise FoodsatError(
            f"{path}: it has {rows:,}×{cols:,} cells, and the limit is {MAX_CELLS_IN_MEMORY:,}. "
            "Map a smaller --area, or with more --tiles-per-cell."
        )


def _read_npy(path: Path) -> Layer:
    array = map_npy(path)
    if array.ndim != 2 or array.dtype.kind not in "fiub" or not array.size:
        raise FoodsatError(
            f"{path}: it holds {array.dtype} in the shape {array.shape}. Give rows and columns of numbers."
        )
    _check_size(path, *array.shape)
    return np.array(array, np.float32, order="C")


def _read_geotiff(path: Path) -> NeedMap:
    from foodsat_ground.data.files.raster import grid_of, naming_faults, open_raster

    with open_raster(path) as dataset, naming_faults(path):
        if dataset.count > 2:
            raise FoodsatError(
                f"{path}: it has {dataset.count} bands, so it looks like imagery. A need map has one or two: "
                "make one with `foodsat map`."
            )
        _check_size(path, *dataset.shape)
        layers = dataset.read(masked=True, out_dtype=np.float32).filled(np.nan)
        for layer, scale, offset in zip(layers, dataset.scales, dataset.offsets, strict=True):
            if (scale, offset) != (1, 0):
                layer[:] = layer * scale + offset
        has_std = dataset.count == 2 and dataset.colorinterp[1].name != "alpha"
        std = layers[1] if has_std and np.isfinite(layers[1]).any() else None
        return NeedMap(layers[0], std, grid_of(dataset), dataset.tags())


def _check_tags(path: Path, need_map: NeedMap) -> None:
    try:
        check_format(path, int(need_map.tags.get(FORMAT_TAG, NEED_FORMAT)), NEED_FORMAT)
        in_range = need_map.model_id >= 0 and need_map.tiles_per_cell > 0
        sound = in_range and isinstance(need_map.errors, dict | None)
    except (ValueError, RecursionError):
        sound = False
    if not sound:
        raise FoodsatError(f"{path}: its foodsat tags are corrupt. Make the map again.")


def check_shares(path: Path, values: Layer, what: str, if_empty: str) -> None:
    """Refuse values outside 0 to 1, or none but NaN."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(low):
        raise FoodsatError(f"{path}: {if_empty}")
    if low < 0 or high > 1:
        if low < 0 and np.unique(values[values < 0]).size == 1:
            mend = f"If {low:g} marks missing cells, declare it as nodata, or make it NaN."
        elif low < 0:
            mend = "Divide percentages by 100; scores that can be negative, such as z-scores, cannot serve."
        elif np.unique(values[values > 1]).size == 1 and (values < 1).any():
            mend = f"If {high:g} marks missing cells, declare it as nodata, or make it NaN."
        elif high <= 100:
            mend = "If they are percentages, divide them by 100; classes and counts cannot serve."
        else:
            mend = "Check that it is the file you meant, and that it states its scale and its nodata."
        raise FoodsatError(
            f"{path}: its values run from {low:g} to {high:g}, but {what} is a share from 0 to 1. {mend}"
        )


def read_need_map(path: Path) -> NeedMap:
    """Read a GeoTIFF or a .npy array of shares."""
    if path.suffix.lower() == ".npy":
        need = _read_npy(path)
        need_map = NeedMap(need, None, Grid(need.shape[0], need.shape[1], Affine.identity(), None))
    else:
        need_map = _read_geotiff(path)
    _check_tags(path, need_map)
    if_empty = "no cell of it has data. Check the imagery and area that it was made from."
    check_shares(path, need_map.need, "need", if_empty)
    return need_map


def write_need_pieces(
    path: Path, grid: Grid, tags: dict[str, str], pieces: Iterable[tuple[Window, Layer]]
) -> None:
    """Write a cloud-optimised GeoTIFF from pieces of [need and std, rows, cols]. The rest has no data."""
    from foodsat_ground.data.files.cog import write_cog

    write_cog(path, grid, BAND_NAMES, tags | {FORMAT_TAG: str(NEED_FORMAT)}, pieces)


def is_need_map(path: Path) -> bool:
    from foodsat_ground.data.files.raster import open_raster

    with open_raster(path) as dataset:
        return FORMAT_TAG in dataset.tags()


def write_need_map(path: Path, need_map: NeedMap) -> None:
    std = np.full_like(need_map.need, np.nan) if need_map.std is None else need_map.std
    layers = np.stack([need_map.need, std], dtype=np.float32)
    write_need_pieces(path, need_map.grid, need_map.tags, [(need_map.grid.window, layers)])


def read_onto(path: Path, grid: Grid, total: bool = False) -> Layer:
    """Return the mean or the total of a raster's first band in each cell, with NaN where it has no data."""
    if path.suffix.lower() == ".npy":
        return cell_for_cell(path, _read_npy(path), grid)
    from foodsat_ground.data.files.raster import gdal_window, grid_of, naming_faults, open_raster
    from foodsat_ground.data.maps.regrid import regrid

    with open_raster(path) as dataset, naming_faults(path):
        own, scale, offset = grid_of(dataset), dataset.scales[0], dataset.offsets[0]

        def read(window: Window) -> Layer:
            piece = dataset.read(1, window=gdal_window(window), masked=True, out_dtype=np.float32)
            values = piece.filled(np.nan)
            if (scale, offset) != (1, 0):
                values = values * np.float32(scale) + np.float32(offset)
            if total:  # or a negative count would hide in its cell's sum
                values[(values < 0) | (values == np.inf)] = -np.inf
            return values

        if grid.crs and own.crs:
            return regrid(read, own, grid, total)
        _check_size(path, *own.shape)
        return cell_for_cell(path, read(own.window), grid)


def cell_for_cell(path: Path, values: Layer, grid: Grid) -> Layer:
    if values.shape != grid.shape:
        raise FoodsatError(
            f"{path}: it has {values.shape[0]}×{values.shape[1]} cells and the map {grid.rows}×{grid.cols}, "
            "and one of them is not georeferenced. Give the same size, or two GeoTIFFs."
        )
    return values


def read_truth(path: Path, need_map: NeedMap) -> tuple[Layer, float]:
    """Return need on the map's cells, and the share of them where the map's own had to fill a gap."""
    truth, mapped = read_onto(path, need_map.grid), ~np.isnan(need_map.need)
    known = mapped & ~np.isnan(truth)
    if_empty = "it has no data where the need map has. Name a map of the plan's area."
    check_shares(path, truth[mapped], "need", if_empty)
    return np.where(known, truth, need_map.need), float(1 - known.sum() / mapped.sum())
