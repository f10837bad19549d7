"""Choosing the one grid on which all the scenes are read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from affine import Affine

from foodsat_ground.data.grid import KM_PER_DEGREE, WGS84, Grid, is_geographic, nearest_turn
from foodsat_ground.data.imagery.mosaic import Mosaic
from foodsat_ground.data.imagery.warp import outline_on
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_shared import FoodsatError

# Pixels vary this much within one UTM zone's neighbours, or over a tropical country in degrees.
SAME_SIZE_WITHIN = 0.03
MOST_ENLARGEMENT = 2.1
WIDEST_IN_ONE_PROJECTION_DEG = 18


def _north_up(grid: Grid) -> Grid:
    a, b, x, d, e, y = grid.transform[:6]
    return replace(grid, transform=Affine(np.hypot(a, d), 0, x, 0, -np.hypot(b, e), y))


def _lattice(mosaics: list[Mosaic]) -> Grid:
    """Take the pixels of the largest mosaic, so that most of the imagery is read as it is."""
    largest = max(mosaics, key=lambda mosaic: mosaic.boxes[:, 2:].prod(axis=1).sum()).grid
    if len({mosaic.grid.crs for mosaic in mosaics}) == 1 or is_geographic(largest.crs):
        return _north_up(largest)
    latitude, longitude = largest.places(0, 0)
    corners = np.array([mosaic.grid.places(0, 0)[1] for mosaic in mosaics])
    if np.ptp(nearest_turn(corners, float(longitude))) <= WIDEST_IN_ONE_PROJECTION_DEG:
        return _north_up(largest)
    height_deg = largest.cell_size_m()[0] / 1000 / KM_PER_DEGREE
    width_deg = height_deg / np.cos(np.radians(latitude))
    return Grid(1, 1, Affine(width_deg, 0, float(longitude), 0, -height_deg, float(latitude)), WGS84)


def joint_grid(path: Path, mosaics: list[Mosaic]) -> Grid:
    if mosaics[0].grid.crs is None:
        return mosaics[0].grid
    lattice = _lattice(mosaics)
    outlines = [outline_on(lattice, mosaic.grid) for mosaic in mosaics]
    if None in outlines or not np.isfinite(lattice.cell_size_m()).all():
        raise FoodsatError(f"{path}: its coordinates lie off the Earth. Check its coordinate system.")
    corners = np.array(outlines)
    top, left = np.floor(corners[:, :2].min(axis=0) + 0.02).astype(int).tolist()
    bottom, right = np.ceil(corners[:, 2:].max(axis=0) - 0.02).astype(int).tolist()
    return lattice.cropped(top, left, bottom - top, right - left)


def _factor(wanted_m: float, size_m: float) -> float:
    ratio = wanted_m / size_m
    # A whole number keeps the map's cells on the imagery's pixel edges.
    neat = round(ratio) if ratio >= 1 else 1 / round(1 / ratio)
    return neat if abs(ratio / neat - 1) <= SAME_SIZE_WITHIN else ratio


def with_model_pixels(path: Path, grid: Grid, size_m: tuple[float, float], like: PixelSpec) -> Grid:
    """Return the same extent, with pixels of the size that the model was trained on."""
    assert like.pixel_size_m
    down = _factor(like.pixel_size_m, size_m[0])
    across = _factor(like.pixel_width_m or like.pixel_size_m, size_m[1])
    if down * MOST_ENLARGEMENT < 1:
        raise FoodsatError(
            f"{path}: its pixels are {size_m[0]:.4g} m, but the model was trained on {like.pixel_size_m:.4g} "
            "m, and enlarging cannot restore that detail. Give finer imagery, or train on this."
        )
    rows, cols = int(grid.rows / down + 1e-6), int(grid.cols / across + 1e-6)
    return Grid(rows, cols, grid.transform @ Affine.scale(across, down), grid.crs)
