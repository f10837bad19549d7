"""Real cloudy imagery with its mask, made to look as the survey's imagery does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid, Window
from foodsat_ground.data.imagery import Imagery, open_imagery
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.predict.settings import RealCloudOptions
from foodsat_ground.weather.history.legend import Mask
from foodsat_ground.weather.history.reading import open_history
from foodsat_ground.weather.history.scene import MAX_SCENE_PIXELS
from foodsat_shared import FoodsatError

# Clouds look alike over such a range of scales, and resampling would blur them.
SAME_SCALE_RATIO = 2
# Another sensor's clear ground is put at these levels, where land lies in a true-colour picture.
LAND_PERCENTILES, LAND_LEVELS = (2, 98), (16, 112)
SAMPLE_WINDOWS, SAMPLE_WINDOW_PX = 200, 128


@dataclass(frozen=True, eq=False)
class CloudPictures:
    imagery: Imagery
    masks: list[tuple[Grid, Mask, Mask]]  # each scene's grid, and its cloudy and valid pixels

    def read(self, window: Window) -> tuple[NDArray[np.uint8], Mask, Mask]:
        """Return pixels, which are cloudy, and which have both a picture and a label."""
        pixels, valid = self.imagery.read(window)
        cloudy, labels = np.zeros_like(valid), np.zeros_like(valid, int)
        own = self.imagery.grid
        down, across = np.mgrid[window.slices].astype(float)
        for grid, mask, known in self.masks if valid.any() else ():
            rows, cols = (down, across) if grid == own else grid.locate(*own.places(down, across))
            inside = grid.holds(rows, cols)
            at = rows[inside].astype(int), cols[inside].astype(int)
            cloudy[inside] |= mask[at]
            labels[inside] += known[at]
        # Where scenes overlap, the picture is of one day and the masks are of several.
        return pixels, cloudy, valid & (labels == 1)

    def spread_windows(self, side_px: int, most: int) -> Iterator[Window]:
        """Yield the grid's windows that may hold data, or a fixed random choice of `most` of them."""
        grid = self.imagery.grid
        across = -(-grid.cols // side_px)
        count = -(-grid.rows // side_px) * across
        tried = np.random.default_rng(0).choice(count, min(count, 100 * most), replace=False)
        windows = (
            Window(n // across * side_px, n % across * side_px, side_px, side_px) for n in tried.tolist()
        )
        return islice(filter(self.imagery.covers, windows), most)


def _masks(options: RealCloudOptions, own: Grid) -> list[tuple[Grid, Mask, Mask]]:
    assert options.cloud_mask
    history = open_history([options.cloud_mask], options)
    grids = [scene.grid for scene in history.scenes]
    if sum(grid.rows * grid.cols for grid in grids) > 4 * MAX_SCENE_PIXELS:
        raise FoodsatError(
            f"{history.name}: the masks have more than {4 * MAX_SCENE_PIXELS:,} pixels, the limit. "
            "Give fewer scenes."
        )
    for index, grid in enumerate(grids):
        if not (grid.crs and own.crs):
            if grid.shape != own.shape:
                raise FoodsatError(
                    f"{history.name}: it has {grid.rows} × {grid.cols} pixels and {options.cloud_imagery} "
                    f"has {own.rows} × {own.cols}, and one of them is not georeferenced. Give the same size."
                )
            grids[index] = own
    return [(grid, *mask) for grid, mask in zip(grids, history.masks(), strict=True)]


def _clear_land_stretch(pictures: CloudPictures) -> tuple[float, float]:
    """Stretch by the clear ground. A stretch by all pixels would leave it black under much cloud."""
    low, high = pictures.imagery.pixels.stretch[0]
    parts = map(pictures.read, pictures.spread_windows(SAMPLE_WINDOW_PX, SAMPLE_WINDOWS))
    clear = np.concatenate([pixels[valid & ~cloudy] for pixels, cloudy, valid in parts])
    dark, bright = np.percentile(clear, LAND_PERCENTILES) if clear.size else (0, 0)
    if dark == bright:
        return low, high
    dark, bright = low + np.array([dark, bright]) * (high - low) / 255
    a_level = (bright - dark) / (LAND_LEVELS[1] - LAND_LEVELS[0])
    black = dark - LAND_LEVELS[0] * a_level
    return float(f"{black:.5g}"), float(f"{black + 255 * a_level:.5g}")


def _open(options: RealCloudOptions, **how: Any) -> Imagery:
    assert options.cloud_imagery
    try:
        return open_imagery(options.cloud_imagery, **how)
    except FoodsatError as error:
        message = str(error).replace("--bands", "--cloud-bands").replace("--stretch", "--cloud-stretch")
        raise FoodsatError(message) from None


def open_cloud_pictures(options: RealCloudOptions, like: PixelSpec) -> CloudPictures:
    """Open `options.cloud_imagery` and its mask for a network whose pixels are `like`."""
    own = _open(options, bands=options.cloud_bands or like.bands, stretch=options.cloud_stretch)
    pictures = CloudPictures(own, _masks(options, own.grid))
    stretch = options.cloud_stretch
    same_sensor = own.pixels.source_dtype == like.source_dtype
    if not (stretch or same_sensor):
        stretch = (0, 255) if own.pixels.source_dtype == "uint8" else _clear_land_stretch(pictures)
    own_m, model_m = own.pixels.pixel_size_m, like.pixel_size_m
    ratio = own_m / model_m if own_m and model_m else 1
    if 1 / SAME_SCALE_RATIO <= ratio <= SAME_SCALE_RATIO:
        like = like.at_any_size()
    return replace(pictures, imagery=_open(options, bands=options.cloud_bands, like=like, stretch=stretch))
