"""Sampling the land around the sites, or around a map: a few tiles from each cell of a coarse grid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from foodsat_ground.data.grid import Floats, Grid, Window
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.model.kriging_map import KrigingMap
from foodsat_ground.data.model.predictor import Predictor
from foodsat_ground.data.model.texture_map import REACHES_COUNTED
from foodsat_ground.predict.examples.dataset import Tiles, read_windows, whole_tiles
from foodsat_ground.predict.validation.scores import Indices
from foodsat_onboard.tiles import split_tiles

SAMPLE_TILES = 3  # a side
# Of the weight that full imagery has. Below it, training saw too little of a place's surroundings.
LEAST_SEEN = 0.25
EXTENT_POINTS = 256  # a side: several to each reach


def cells_of(grid: Grid, latitude: Floats, longitude: Floats) -> Indices:
    """Number the cell of each place, row by row, or give −1 off the grid."""
    rows, cols = grid.locate(latitude, longitude)
    with np.errstate(invalid="ignore"):
        numbers = np.floor(rows) * grid.cols + np.floor(cols)
        return np.where(grid.holds(rows, cols), numbers, -1).astype(np.intp)


def within_reach(grid: Grid, cells: Indices, reach_cells: float) -> NDArray[np.bool_]:
    marked = np.zeros(grid.shape, bool)
    marked.flat[cells[cells >= 0]] = True
    return maximum_filter(marked, 2 * round(REACHES_COUNTED * reach_cells) + 1)


def _windows_at(imagery: Imagery, latitude: Floats, longitude: Floats, side_px: int) -> list[Window | None]:
    rows, cols = imagery.grid.locate(latitude, longitude)
    return [
        Window(int(row) - side_px // 2, int(col) - side_px // 2, side_px, side_px)
        if inside and imagery.covers(Window(int(row), int(col), 1, 1))
        else None
        for row, col, inside in zip(rows, cols, imagery.grid.holds(rows, cols), strict=True)
    ]


def sample_cells(
    imagery: Imagery, grid: Grid, wanted: Indices, tile_px: int, pictured: Indices | None = None
) -> Iterator[tuple[int, Tiles]]:
    """Yield tiles from the middle of each wanted cell, or else from the middle of a scene that lies in it.

    `pictured` cells have a site's picture to fall back on, so none of their scenes is read.
    """
    side_px = SAMPLE_TILES * tile_px
    middles = _windows_at(imagery, *grid.places(*np.divmod(wanted, grid.cols)), side_px)
    windows = {cell: window for cell, window in zip(wanted.tolist(), middles, strict=True) if window}
    latitude, longitude = np.hstack(
        [each.grid.places(*(each.boxes[:, :2] + each.boxes[:, 2:] // 2).T) for each in imagery.mosaics]
    )
    cells, scenes = np.unique(cells_of(grid, latitude, longitude), return_index=True)
    lacking = np.isin(cells, np.setdiff1d(wanted, [*windows, *(() if pictured is None else pictured)]))
    of_scenes = _windows_at(imagery, latitude[scenes[lacking]], longitude[scenes[lacking]], side_px)
    windows |= {
        cell: window for cell, window in zip(cells[lacking].tolist(), of_scenes, strict=True) if window
    }
    for cell, (pixels, valid) in zip(windows, read_windows(imagery, list(windows.values())), strict=True):
        if (whole := whole_tiles(valid, tile_px).ravel()).any():
            yield cell, split_tiles(pixels, tile_px)[whole]


def with_surroundings(
    kriging_map: KrigingMap, imagery: Imagery, extent: Grid, predictor: Predictor, max_cloud: float
) -> KrigingMap:
    """Look at the land in and around `extent` that the training imagery did not show."""
    texture = kriging_map.texture
    assert texture
    axes = (np.linspace(0, side - 1, min(side, EXTENT_POINTS)) for side in extent.shape)
    mapped = cells_of(texture.grid, *extent.places(*np.meshgrid(*axes)))
    wanted = within_reach(texture.grid, mapped, texture.reach_cells) & (texture.seen[1] < LEAST_SEEN)
    scores = {}
    for cell, tiles in sample_cells(imagery, texture.grid, np.flatnonzero(wanted), predictor.model.tile_px):
        if len(clear := tiles[predictor.cloud(predictor.tile_scores(tiles)) <= max_cloud]):
            scores[cell] = texture.scores(clear)[:, 1].mean()
    added = np.array(list(scores), np.intp), np.array(list(scores.values()))
    return replace(kriging_map, texture=texture.with_cells(*added))
