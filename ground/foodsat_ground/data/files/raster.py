"""Opening a raster with GDAL, within bounded memory and with faults that name the file."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from foodsat_ground.data.files.archives import file_on_disk, gdal_name
from foodsat_ground.data.grid import Grid, Window
from foodsat_shared import FoodsatError
from foodsat_shared.files import check_is_file

# GDAL's default is a twentieth of the machine's memory, which a streamed scene fills to no purpose.
BLOCK_CACHE_BYTES = 128 * 2**20
MAX_BLOCK_BYTES = 512 * 2**20
GDAL_ERRORS = RasterioError, CPLE_BaseError

if "GDAL_CACHEMAX" not in os.environ:
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", BLOCK_CACHE_BYTES)
# Callers look at the grid, and say so themselves.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def corrupt_raster(path: Path, error: Exception) -> FoodsatError:
    cause = str(error.__cause__ or error).rstrip(".")
    return FoodsatError(
        f"{path}: it is cut, corrupt or not a raster ({cause}). Check the file, or fetch it again."
    )


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except GDAL_ERRORS as error:
        raise corrupt_raster(path, error) from None


def open_raster(path: Path, **options: str) -> DatasetReader:
    if path.is_dir():
        raise FoodsatError(f"{path}: this is a folder. Name a file in it, such as a bundle's need.tif.")
    check_is_file(file_on_disk(path))
    with naming_faults(path):
        dataset = rasterio.open(gdal_name(path), **options)
    if not dataset.count:
        raise FoodsatError(f"{path}: it has no bands of its own. Save the layer you mean as a GeoTIFF.")
    rows, cols = dataset.block_shapes[0]
    if rows * cols * dataset.count * 2 > MAX_BLOCK_BYTES:
        raise FoodsatError(
            f"{path}: it is stored in blocks of {rows:,}×{cols:,} pixels, too large to read a piece at a "
            "time. Tile it: gdal_translate -co TILED=YES."
        )
    return dataset


def gdal_window(window: Window) -> rasterio.windows.Window:
    return rasterio.windows.Window(window.col, window.row, window.cols, window.rows)


def grid_of(dataset: DatasetReader) -> Grid:
    crs = None
    on_earth = dataset.crs and (dataset.crs.is_geographic or dataset.crs.is_projected)
    if on_earth and not dataset.transform.is_identity and not dataset.transform.is_degenerate:
        authority = dataset.crs.to_authority(confidence_threshold=90)
        crs = ":".join(authority) if authority else dataset.crs.to_wkt()
    return Grid(dataset.height, dataset.width, dataset.transform, crs)
