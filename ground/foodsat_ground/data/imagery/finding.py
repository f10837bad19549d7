"""From a file, a folder or an archive to its scenes."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from affine import Affine
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader

from foodsat_ground.data.files.archives import file_on_disk, is_archive
from foodsat_ground.data.files.raster import grid_of, open_raster
from foodsat_ground.data.imagery.bands import BandChoice, split_band_file, too_few_bands
from foodsat_ground.data.imagery.calibration import calibration_of
from foodsat_ground.data.imagery.products import (
    LANDSAT_BAND,
    PICTURE_SUFFIXES,
    SCENE_SUFFIXES,
    SENTINEL_BAND,
    check_is_ground,
    ground_files,
)
from foodsat_ground.data.imagery.scene import BandFile, Scene
from foodsat_ground.data.imagery.sensors import CONVENTIONS, Sensor, sensor_of
from foodsat_ground.data.imagery.tiff_blocks import suits_tifffile
from foodsat_ground.data.maps.need_map import FORMAT_TAG
from foodsat_shared import FoodsatError

MAX_PIXELS = 10**12

BandFiles = dict[str, Scene]  # one scene's files of one band each, by the band's name


def check_pixel_count(path: Path, rows: int, cols: int) -> None:
    if rows * cols > MAX_PIXELS:
        raise FoodsatError(
            f"{path}: it spans {rows:,}×{cols:,} pixels, and the limit is {MAX_PIXELS:,}. "
            "Give it a part at a time, and check that no scene lies far from the rest."
        )


def _is_lossy(dataset: DatasetReader) -> bool:
    if dataset.driver == "VRT" and dataset.files[1:] and Path(dataset.files[1]).is_file():
        with open_raster(Path(dataset.files[1])) as source:
            return source.driver != "VRT" and _is_lossy(source)
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    method = f"{dataset.driver} {structure.get('COMPRESSION')}"
    lossless = structure.get("COMPRESSION_REVERSIBILITY", "").startswith("LOSSLESS")
    return not lossless and any(name in method for name in ("JPEG", "WEBP", "JXL"))


def _band_file(path: Path, dataset: DatasetReader, indexes: tuple[int, ...]) -> BandFile:
    stats = [name.stat() for name in (file_on_disk(path), *map(Path, dataset.files)) if name.exists()]
    alphas = [
        n for n, colour in enumerate(dataset.colorinterp, 1) if colour.name == "alpha" and n not in indexes
    ]
    flags, nodata = dataset.mask_flag_enums[indexes[0] - 1], dataset.nodatavals[indexes[0] - 1]
    if nodata is None and (SENTINEL_BAND.match(path.name) or LANDSAT_BAND.match(path.name)):
        nodata = 0  # as their formats say. The bands of a swath end at different pixels.
    return BandFile(
        path.absolute(),
        tuple(number for stat in stats for number in (stat.st_size, stat.st_mtime_ns)),
        indexes,
        nodata,
        alphas[0] if alphas else None,
        MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags,
        tuple(calibration_of(path, dataset, index) for index in indexes),
        suits_tifffile(path, dataset),
    )


def _scene_of(path: Path, dataset: DatasetReader, indexes: tuple[int, ...], bands: tuple[str, ...]) -> Scene:
    check_pixel_count(path, *dataset.shape)
    dtype = dataset.dtypes[indexes[0] - 1]
    if "complex" in dtype:
        raise FoodsatError(f"{path}: it holds complex numbers, as radar does. Give a colour picture.")
    grid = grid_of(dataset)
    south_up = grid.crs is not None and grid.transform.is_rectilinear and grid.transform.e > 0
    if south_up:
        grid = replace(grid, transform=grid.transform @ Affine(1, 0, 0, 0, -1, grid.rows))
    if grid.crs is None:
        grid = replace(grid, transform=Affine.identity())
    files, lossy = (_band_file(path, dataset, indexes),), dtype == "uint8" and _is_lossy(dataset)
    return Scene(files, bands, grid, dtype, dataset.count, dataset.block_shapes[0], south_up, lossy)


def _has_palette(dataset: DatasetReader) -> bool:
    """Map services send colour pictures so. In a GeoTIFF, a palette only tints classes."""
    return dataset.driver == "PNG" and dataset.colorinterp[0].name == "palette"


def _colour_scene(path: Path, dataset: DatasetReader, choice: BandChoice) -> Scene:
    if not _has_palette(dataset):
        return _scene_of(path, dataset, *choice.in_file(path, dataset))
    if len(choice.wanted) != 3:
        raise FoodsatError(f"{path}: it has only red, green and blue. Give {', '.join(choice.wanted)}.")
    scene, colours = _scene_of(path, dataset, (1, 1, 1), choice.wanted), dataset.colormap(1)
    palette = bytes(level for value in range(256) for level in colours.get(value, (0, 0, 0, 0)))
    return replace(scene, files=(replace(scene.files[0], nodata=None, palette=palette),), band_count=3)


def _joined(bands: list[Scene], names: tuple[str, ...]) -> Scene:
    """A band may be coarser than the finest by a whole number, as Sentinel-2's infrared ones are."""
    finest, files = max(bands, key=lambda band: band.grid.cols), []
    for band in bands:
        zoom = finest.grid.cols // band.grid.cols
        fits = band.grid == (finest.grid.coarsened(zoom) if zoom > 1 else finest.grid)
        if not fits or finest.grid.shape != (band.grid.rows * zoom, band.grid.cols * zoom):
            raise FoodsatError(
                f"{band.path}: its size or place differs from {finest.path.name}'s. Give bands of one scene."
            )
        if (band.dtype, band.south_up) != (finest.dtype, finest.south_up):
            raise FoodsatError(
                f"{band.path}: its number type or its orientation differs from {finest.path.name}'s. "
                "Give bands of one scene."
            )
        files.append(replace(band.files[0], zoom=zoom))
    return replace(finest, files=tuple(files), bands=names)


def _sensor(bands: BandFiles) -> Sensor:
    names = [band.path.name for band in bands.values()]
    return sensor_of(names[0], names)


def _from_band_files(
    folder: Path, groups: list[BandFiles], choice: BandChoice, required: bool
) -> list[Scene]:
    """Join each scene's band files. A group with none of the wanted bands is passed over."""
    wanted = [choice.names_among(_sensor(bands), bands) for bands in groups]
    begun = [(bands, names) for bands, names in zip(groups, wanted, strict=True) if set(names) & set(bands)]
    broken = [bands for bands, names in begun if set(names) - set(bands)]
    if broken or (required and groups and not begun):
        bands = broken[0] if broken else max(groups, key=len)
        files = [band.path.name for band in bands.values()]
        what = f"the band files of {files[0]}'s scene ({', '.join(bands)})"
        raise choice.not_found(folder, what, [Path(name).stem for name in files], _sensor(bands))
    return [
        _joined([bands[name] for name in names], choice.recorded(_sensor(bands), names))
        for bands, names in begun
    ]


def _scenes_in(folder: Path, choice: BandChoice) -> list[Scene]:
    scenes: list[Scene] = []
    band_files: dict[object, BandFiles] = defaultdict(dict)
    unnamed = []
    true_colour = bool(choice.like and choice.like.source_dtype == "uint8" and not choice.like.calibration)
    for path in ground_files(folder, true_colour):
        with open_raster(path) as dataset:
            if FORMAT_TAG in dataset.tags():
                continue
            if dataset.count > 1 or _has_palette(dataset):
                scenes.append(_colour_scene(path, dataset, choice))
            elif named := split_band_file(path):
                bands, name = band_files[named[0]], named[1]
                if name not in bands or dataset.width >= bands[name].grid.cols:
                    bands[name] = _scene_of(path, dataset, (1,), (name,))
            elif path.suffix.lower() in PICTURE_SUFFIXES:
                raise too_few_bands(path, 1)
            else:
                unnamed.append(path.name)  # such as the quality band that comes with a scene
    placed = any(scene.grid.crs for scene in scenes)
    scenes += _from_band_files(folder, list(band_files.values()), choice, required=not placed)
    if not scenes:
        raise FoodsatError(
            f"{folder}: it holds no colour picture, and no name says which band a file is "
            f"({', '.join(unnamed[:5])}). End the names with red, green and blue. {CONVENTIONS}"
        )
    # Beside georeferenced scenes, a plain picture is only a thumbnail.
    if any(scene.grid.crs for scene in scenes):
        return [scene for scene in scenes if scene.grid.crs or scene.path.suffix.lower() in SCENE_SUFFIXES]
    return scenes


def find_scenes(path: Path, choice: BandChoice) -> list[Scene]:
    if path.is_dir() or is_archive(path):
        scenes = _scenes_in(path, choice)
    else:
        check_is_ground(path)
        with open_raster(path) as dataset:
            scenes = [_colour_scene(path, dataset, choice)]
    for scene in scenes:
        if scene.grid.crs is None and scene.path.suffix.lower() not in PICTURE_SUFFIXES:
            raise FoodsatError(
                f"{scene.path}: it is not georeferenced: it has no coordinate system and grid. Set them with "
                "gdal_translate -a_srs and -a_ullr, or run gdalwarp if it has control points."
            )
    return scenes
