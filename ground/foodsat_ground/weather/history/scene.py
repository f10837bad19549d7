"""One picture of the clouds: where it is stored, and what its file says of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from foodsat_ground.data.grid import Grid
from foodsat_ground.weather.history.legend import Kind, Unit, unit_of
from foodsat_shared import FoodsatError

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

MAX_SCENES = 5000
MAX_SCENE_PIXELS = 2**28


@dataclass(frozen=True)
class CloudScene:
    path: Path
    index: int  # among the file's scenes, from 0
    count: int
    grid: Grid
    day: date | None
    kind: Kind | None  # what its name says it is
    nodata: float | None = None  # as stored
    masked: bool = False  # by an alpha or mask band
    address: str | None = None  # GDAL's name for it, where it is a variable or lies in an archive
    scale: float = 1.0
    offset: float = 0.0
    unit: Unit | None = None  # of its values, once scaled
    time: datetime | None = None  # in UTC, where the file states it
    issued: datetime | None = None  # when the forecast was made


def check_size(name: object, scenes: int, rows: int = 1, cols: int = 1) -> None:
    if scenes > MAX_SCENES or rows * cols > MAX_SCENE_PIXELS:
        size = f"{scenes:,} scenes" if scenes > MAX_SCENES else f"{rows:,} × {cols:,} pixels"
        raise FoodsatError(
            f"{name}: it has {size}, and the limits are {MAX_SCENES:,} scenes of {MAX_SCENE_PIXELS:,} "
            "pixels. Give a part of it, or a coarser copy."
        )


@contextmanager
def opened(path: Path, address: str | None) -> Iterator["DatasetReader"]:
    import rasterio

    from foodsat_ground.data.files.raster import naming_faults, open_raster

    # GDAL would turn a GRIB file's kelvins into degrees Celsius.
    with (
        rasterio.Env(GRIB_NORMALIZE_UNITS="NO"),
        naming_faults(path),
        rasterio.open(address) if address else open_raster(path) as dataset,
    ):
        yield dataset


def band_scenes(path: Path, dataset: "DatasetReader", address: str | None = None) -> list[CloudScene]:
    """Return a scene for each band, with what any raster states of it."""
    from foodsat_ground.data.files.raster import grid_of

    check_size(path, 1, *dataset.shape)
    if "complex" in dataset.dtypes[0]:
        raise FoodsatError(f"{path}: it holds complex numbers. Give a cloud mask, brightness or probability.")
    common = CloudScene(path, 0, dataset.count, grid_of(dataset), day=None, kind=None, address=address)
    bands = zip(dataset.nodatavals, dataset.scales, dataset.offsets, dataset.units, strict=True)
    return [
        replace(common, index=n, nodata=nodata, scale=scale, offset=offset, unit=unit_of(unit))
        for n, (nodata, scale, offset, unit) in enumerate(bands)
    ]
