"""Reading a folder of pictures, each with a mask of its clouds beside it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.enums import ColorInterp

from foodsat_ground.data.files.inputs import files_below
from foodsat_ground.data.files.raster import grid_of, naming_faults, open_raster
from foodsat_ground.data.grid import Grid
from foodsat_ground.data.imagery import open_imagery
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.predict.clouds.labelled_tiles import MaskedPicture, Shares
from foodsat_ground.predict.clouds.settings import DetectorSettings
from foodsat_shared import FoodsatError
from foodsat_shared.grid import TILE_PX

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".jp2")
MASK_ENDING = re.compile(r"[_\-. ]mask$", re.IGNORECASE)
MOST_FILES = 40_000
MOST_SCENE_PIXELS = 2**27  # a whole Sentinel-2 scene at 10 m
MOST_PATCH_SHARE = 0.02
MASK_RULE = "A mask is 0 where it is clear, and 255 or 1 where it is cloudy."


class SceneFiles(NamedTuple):
    name: str
    picture: Path
    mask: Path


def find_scene_files(folder: Path) -> list[SceneFiles]:
    """Pair each picture with its mask, in the order of their names."""
    if not folder.is_dir():
        raise FoodsatError(f"{folder}: it is not a folder. Name one that holds NAME.png and NAME_mask.png.")
    pictures: dict[str, Path] = {}
    masks: dict[str, Path] = {}
    for path in files_below(folder, SUFFIXES, "PNG, JPEG or TIFF", MOST_FILES):
        name, is_mask = MASK_ENDING.subn("", path.relative_to(folder).with_suffix("").as_posix())
        if (twin := (masks if is_mask else pictures).setdefault(name.casefold(), path)) != path:
            raise FoodsatError(f"{path}: {twin.name} has the same name. Keep one of them.")
    if unpaired := pictures.keys() ^ masks.keys():
        key = min(unpaired)
        if key in masks:
            raise FoodsatError(f"{masks[key]}: its picture is not beside it. Add that, or remove the mask.")
        raise FoodsatError(
            f"{pictures[key]}: it has no mask. Add {pictures[key].stem}_mask.png, or remove the picture."
        )
    return [
        SceneFiles(path.relative_to(folder).with_suffix("").as_posix(), path, masks[key])
        for key, path in sorted(pictures.items())
    ]


def _read_mask(path: Path, picture: Grid) -> Shares:
    with open_raster(path) as dataset, naming_faults(path):
        grid = grid_of(dataset)
        if grid.shape != picture.shape:
            raise FoodsatError(
                f"{path}: it has {grid.rows}×{grid.cols} pixels, and its picture "
                f"{picture.rows}×{picture.cols}. Give both the same size."
            )
        if grid.crs and picture.crs and not grid.transform.almost_equals(picture.transform):
            raise FoodsatError(f"{path}: it lies on another grid than its picture. Resample it to that grid.")
        values, known = dataset.read(1), dataset.read_masks(1) > 0
        colours = dataset.read((1, 2, 3)) if dataset.count >= 3 else values[None]
        # A palette's numbers are in any order, so its colours say which is cloud.
        if dataset.colorinterp[0] == ColorInterp.palette:
            palette = np.array(list(dataset.colormap(1).values()), np.uint8)
            colours = palette[:, :3].T[:, values]
        values = colours[0]
        if (colours[1:] != values).any():
            raise FoodsatError(f"{path}: it is in colour. Save it in grey. {MASK_RULE}")
        if dataset.nodata in (0, 1):  # set only to make one class transparent in a GIS
            known[:] = True
    known &= ~np.isnan(values)
    lowest, highest = values.min(initial=0, where=known), values.max(initial=0, where=known)
    shares = np.where(known, values / np.float32(1 if highest <= 1 else 255), np.nan).astype(np.float32)
    if lowest < 0 or highest > 255 or _has_class_codes(shares):
        raise FoodsatError(
            f"{path}: its values, which run from {lowest:g} to {highest:g}, look like classes or flags. "
            f"Convert it. {MASK_RULE}"
        )
    return shares


def _has_class_codes(shares: Shares) -> bool:
    """A share between clear and cloudy belongs to a cloud's edge, but a class's code fills whole patches."""
    inner = shares[1:-1, 1:-1]
    patches = (inner > 0) & (inner < 0.98)
    for neighbour in shares[:-2, 1:-1], shares[2:, 1:-1], shares[1:-1, :-2], shares[1:-1, 2:]:
        patches &= inner == neighbour
    return bool(patches.mean() > MOST_PATCH_SHARE)


def read_scenes(
    scenes: list[SceneFiles], settings: DetectorSettings
) -> Iterator[tuple[MaskedPicture, PixelSpec]]:
    """Yield one scene at a time, so that memory does not grow with their number."""
    for scene in scenes:
        imagery = open_imagery(
            scene.picture, settings.bands, stretch=settings.stretch, pixel_size_m=settings.pixel_size_m
        )
        grid, dtype = imagery.grid, imagery.pixels.source_dtype
        if min(grid.shape) < TILE_PX or grid.rows * grid.cols > MOST_SCENE_PIXELS:
            raise FoodsatError(
                f"{scene.picture}: it has {grid.rows:,}×{grid.cols:,} pixels. Give pictures from "
                f"{TILE_PX}×{TILE_PX} up to {MOST_SCENE_PIXELS:,} pixels."
            )
        # A stretch that is fitted to each scene would hide how bright its clouds are.
        if dtype != "uint8" and not settings.stretch:
            raise FoodsatError(
                f"{scene.picture}: it is {dtype}, and all scenes must come to 8 bits in one way. Give the "
                "values of black and of the brightest cloud, as in --stretch 0,10000."
            )
        pixels, valid = imagery.read(grid.window)
        cloud = _read_mask(scene.mask, grid)
        cloud[~valid] = np.nan
        yield MaskedPicture(pixels, cloud), imagery.pixels
