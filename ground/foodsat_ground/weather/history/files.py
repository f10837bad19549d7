"""The scenes in a file of clouds: the bands of a raster, or the layers of a .npy array."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.files.inputs import map_npy
from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import FORMAT_TAG
from foodsat_ground.weather.history.dates import date_in
from foodsat_ground.weather.history.finding import NETCDF_SUFFIXES, CloudFile
from foodsat_ground.weather.history.grib import grib_scenes
from foodsat_ground.weather.history.legend import NAMED_KINDS, Mask, kind_in, measures_clear_sky
from foodsat_ground.weather.history.netcdf import netcdf_scenes
from foodsat_ground.weather.history.scene import CloudScene, band_scenes, check_size, opened
from foodsat_shared import FoodsatError

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

READ_AHEAD_PIXELS = 2**25
UDM2_BANDS = 8
UDM2_HEAVY_HAZE, UDM2_CLOUD, UDM2_UNUSABLE = 5, 6, 8  # bands; bit 0 of the last marks fill
COLOUR = re.compile(r"(SR_)?B\d+")  # as Earth Engine names the bands of Landsat and Sentinel-2
ROUNDING = 1e-4


def _stack(path: Path) -> NDArray:
    """Return a .npy file as [scene, row, column]."""
    array = map_npy(path)
    one_band = array.ndim > 2 and array.shape[-1] == 1 and array.shape[-2] > 1
    shape = array.shape[:-1] if one_band else array.shape
    colours = len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 16
    if colours or not 1 <= len(shape) <= 3 or array.dtype.kind not in "fiub" or not array.size:
        raise FoodsatError(
            f"{path}: it holds {array.dtype} in the shape {array.shape}. Give numbers as (rows, columns) or "
            "(dates, rows, columns)."
        )
    return array.reshape((1,) * (3 - len(shape)) + shape)


def _is_grey_picture(path: Path, dataset: "DatasetReader") -> bool:
    """GDAL calls any three or four bands of bytes a colour picture, so go by the values too."""
    if dataset.colorinterp[0].name != "red" and dataset.colorinterp[-1].name != "alpha":
        return False
    sample = dataset.read(out_shape=(dataset.count, min(dataset.height, 256), min(dataset.width, 256)))
    colours = sample[: 1 if dataset.count == 2 else 3]
    if sample.max() > 1 and (colours == colours[0]).all():
        return True
    if len(np.unique(colours)) > 16:
        raise FoodsatError(
            f"{path}: it is marked as a colour picture. Give one band of cloud mask, brightness or "
            "probability; if its bands are dates, give --dates."
        )
    return False


def _cloud_bands(path: Path, names: list[str], variable: str | None) -> list[int]:
    """Bands are the scenes of a series, unless their names show them to be different things."""
    if variable:
        bands = [n for n, name in enumerate(names) if variable.casefold() in (name.casefold(), str(n + 1))]
    elif len(names) == 1:
        return [0]
    elif len({re.sub(r"\d+", "", name) for name in names}) == 1 and not COLOUR.fullmatch(names[-1]):
        return list(range(len(names)))
    else:
        bands = [n for n, name in enumerate(names) if kind_in(name)]
        if not bands and len({date_in(name) for name in names} - {None}) == len(names):
            return list(range(len(names)))
        bands = bands or [n for n, name in enumerate(names) if name.lower() in ("cloud", "clouds")]
    if not bands:
        listed = ", ".join(name[:40] or str(n) for n, name in enumerate(names[:20], 1))
        if variable:
            raise FoodsatError(
                f"{path}: it has no band `{variable}`, only {listed}. Correct or remove --cloud-variable."
            )
        raise FoodsatError(
            f"{path}: its bands are {listed}, which are not dates. If one of them holds the clouds, name it "
            "with --cloud-variable; if they are dates, give --dates."
        )
    return bands


def _raster_scenes(file: CloudFile, dated: bool, variable: str | None) -> list[CloudScene]:
    path, name = file.path, PurePath(file.name)
    with opened(path, file.address) as dataset:
        if dataset.driver == "GRIB":
            return grib_scenes(path, dataset, variable)
        check_size(path, dataset.count)
        scenes = band_scenes(path, dataset, file.address)
        titles = [title or "" for title in dataset.descriptions]
        named = kind_in(name.stem)
        own_day = date_in(name.name) or (date_in(name.parent.name) if named else None)
        if dataset.count == UDM2_BANDS and (named == "udm2" or {"clear", "cloud"} <= set(titles)):
            return [replace(scenes[0], day=own_day, kind="udm2", nodata=None)]
        if named == "udm2":
            raise FoodsatError(
                f"{path}: PlanetScope's udm2 has {UDM2_BANDS} bands, and this has {dataset.count}. Give the "
                "whole file, or take udm2 out of this one's name."
            )
        series = dated or variable or any(titles) or dataset.count == 1
        picture = not series and _is_grey_picture(path, dataset)
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        masked = "per_dataset" in flags and (picture or "alpha" not in flags)
        if picture or FORMAT_TAG in dataset.tags():
            bands = [0]
        elif dated and not variable and not any(map(kind_in, titles)):
            bands = list(range(dataset.count))
        else:
            bands = _cloud_bands(path, titles, variable)
    return [
        replace(
            scenes[n],
            day=date_in(titles[n]) or (own_day if len(bands) == 1 else None),
            kind=kind_in(titles[n]) or named,
            masked=masked,
            unit="clear sky" if measures_clear_sky(titles[n]) else scenes[n].unit,
        )
        for n in bands
    ]


def scenes_in(file: CloudFile, dated: bool, variable: str | None = None) -> list[CloudScene]:
    """List a file's scenes without reading them. `dated` says that the user gave their dates."""
    path = file.path
    if path.suffix.lower() in NETCDF_SUFFIXES:
        return netcdf_scenes(path, variable)
    if path.suffix.lower() != ".npy":
        return _raster_scenes(file, dated, variable)
    count, rows, cols = _stack(path).shape
    check_size(path, count, rows, cols)
    grid, day = Grid(rows, cols, Affine.identity(), None), date_in(path.name) if count == 1 else None
    kind = kind_in(path.stem)
    return [CloudScene(path, n, count, grid, day, None if kind == "udm2" else kind) for n in range(count)]


def _read_together(scenes: Sequence[CloudScene]) -> tuple[Iterable[NDArray], Mask | None]:
    """Read scenes of one file at once, since it may store its bands pixel by pixel."""
    first = scenes[0]
    if first.path.suffix.lower() == ".npy":
        stack = _stack(first.path)
        return (np.asarray(stack[scene.index]) for scene in scenes), None
    with opened(first.path, first.address) as dataset:
        if first.kind == "udm2":
            cloudy = dataset.read([UDM2_HEAVY_HAZE, UDM2_CLOUD]).any(axis=0)
            # Clipping an order leaves a border in which no class is set.
            classed = dataset.read(list(range(1, UDM2_CLOUD + 1))).any(axis=0)
            imaged = dataset.read(UDM2_UNUSABLE, out_dtype=np.uint8) & 1 == 0
            return [cloudy] * len(scenes), classed & imaged
        bands = [scene.index + 1 for scene in scenes]
        values = dataset.read(bands) if len(set(dataset.dtypes)) == 1 else list(map(dataset.read, bands))
        return values, dataset.read_masks(1) > 0 if first.masked else None


def _batches(scenes: Iterable[CloudScene]) -> Iterator[list[CloudScene]]:
    for _, of_file in groupby(scenes, lambda scene: (scene.path, scene.address)):
        run = list(of_file)
        size = 1 + READ_AHEAD_PIXELS // (run[0].grid.rows * run[0].grid.cols)
        yield from (run[start : start + size] for start in range(0, len(run), size))


def _in_physical_units(stored: NDArray, scene: CloudScene) -> NDArray:
    scaled = (scene.scale, scene.offset) != (1, 0)
    if scene.kind in NAMED_KINDS or not (scaled or (scene.unit and stored.dtype.kind == "f")):
        return stored
    values = (stored * np.float64(scene.scale) + scene.offset).astype(np.float32)
    # Packing leaves clear sky just under 0, where it would be fill, and full cover just over 1.
    values[(values < 0) & (values > -max(ROUNDING, abs(scene.scale) / 2 * scaled))] = 0
    values[(values > 1) & (values < 1 + ROUNDING)] = 1
    return values


def read_scenes(scenes: Sequence[CloudScene], fill: float | None) -> Iterator[tuple[NDArray, Mask]]:
    """Yield each scene's physical values, and which are data. `fill` takes the place of the file's nodata."""
    for batch in _batches(scenes):
        stack, mask = _read_together(batch)
        for scene, layer in zip(batch, stack, strict=True):
            stored = layer.view(np.uint8) if layer.dtype == bool else layer
            valid = np.isfinite(stored)
            if (nodata := scene.nodata if fill is None else fill) is not None:
                valid &= stored != nodata
            yield _in_physical_units(stored, scene), valid if mask is None else valid & mask
