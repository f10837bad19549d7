"""PNG and JPEG pictures, whose only tie to a place is their name."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import KM_PER_DEGREE, WGS84
from foodsat_ground.data.imagery.scene import Scene
from foodsat_shared import FoodsatError

PLACE_IN_NAME = re.compile(r"(?<![\d.])(-?\d{1,2}\.\d+)[_, ]+(?:lon[_=]?)?(-?\d{1,3}\.\d+)")
WHOLE_DEGREES = re.compile(r"^(-?\d{1,2}(?:\.\d+)?)_(-?\d{1,3}(?:\.\d+)?)(?![\d.])")
PAPER_PIXEL_SIZE_M = 2.4
COARSEST_PIXEL_SIZE_M = 1000  # that of MODIS and similar sensors


def check_far_apart(path: Path, scenes: list[Scene], origins: NDArray, held_out: list[NDArray]) -> None:
    """Refuse pictures of no stated pixel size, if at any likely size a test picture overlaps another.

    `origins` are the cuts' corners at the paper's pixel size, and `held_out` has each fold's mask of them.
    """
    from scipy.spatial import KDTree

    side_px = max(max(scene.grid.shape) for scene in scenes)
    gap_px = min(KDTree(origins[mask]).query(origins[~mask], p=np.inf)[0].min() for mask in held_out)
    overlap_from_m = max(0, gap_px - side_px) * PAPER_PIXEL_SIZE_M / side_px
    if overlap_from_m < COARSEST_PIXEL_SIZE_M:
        raise FoodsatError(
            f"{path}: plain pictures do not say how large their pixels are, and some of these lie close "
            "enough to show the same ground in training and in the test. Give their size with "
            f"--pixel-size-m. The paper's was {PAPER_PIXEL_SIZE_M}."
        )


def place_in_name(path: Path) -> tuple[float, float] | None:
    """Return the latitude and longitude in a name such as 9.05_7.49_2018.png."""
    found = PLACE_IN_NAME.search(path.stem) or WHOLE_DEGREES.search(path.stem)
    if not found or abs(float(found[1])) > 90 or abs(float(found[2])) > 360:
        return None
    return float(found[1]), float(found[2])


def place_by_name(path: Path, scenes: list[Scene], pixel_size_m: float | None) -> list[Scene]:
    """Centre each picture on the place in its name, to the nearest pixel. A lone one need not have any."""
    places = [place_in_name(scene.path) for scene in scenes]
    if pixel_size_m is None or None in places:
        if len(scenes) == 1:
            return scenes
        raise FoodsatError(
            f"{path}: its pictures are not georeferenced. Give --pixel-size-m and name each picture by its "
            "centre, as in 9.05_7.49.png, or give a GeoTIFF."
        )
    centres = np.array(places)
    height_deg = pixel_size_m / 1000 / KM_PER_DEGREE
    width_deg = height_deg / np.cos(np.radians(centres[:, 0].mean()))
    placed = []
    for scene, (latitude, longitude) in zip(scenes, centres, strict=True):
        row = round(-latitude / height_deg - scene.grid.rows / 2)
        col = round(longitude / width_deg - scene.grid.cols / 2)
        transform = Affine.scale(width_deg, -height_deg) @ Affine.translation(col, row)
        placed.append(replace(scene, grid=replace(scene.grid, transform=transform, crs=WGS84)))
    return placed
