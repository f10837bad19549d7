"""The look-ahead camera: the terrain under a policy's cells, seen through clouds and with faults."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats, Grid, Window
from foodsat_ground.data.imagery import Imagery, open_imagery
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.tasking.settings import CameraOptions
from foodsat_ground.weather.fields import Seed
from foodsat_ground.weather.opacity import Opacity
from foodsat_ground.weather.overlay import Pixels, lay_clouds
from foodsat_onboard.frames import ppm_bytes
from foodsat_shared import FoodsatError

MAX_TERRAIN_PIXELS = 2**28
READ_SIDE_PX = 512


@dataclass(frozen=True)
class TerrainPixels:
    """The cloudless picture of a grid, with `cell_px` pixels to a cell's side."""

    pixels: Pixels
    valid: NDArray[np.bool_]
    cell_px: int


def picture_size_px(
    shape: tuple[int, ...], cell_px: int, remedy: str = "Simulate without --imagery"
) -> tuple[int, int]:
    height, width = shape[0] * cell_px, shape[1] * cell_px
    if height * width > MAX_TERRAIN_PIXELS:
        raise FoodsatError(
            f"The plan's picture would have {height:,} × {width:,} pixels, and the limit is "
            f"{MAX_TERRAIN_PIXELS:,} in all. {remedy}, or plan over a smaller area."
        )
    return height, width


def pixel_grid(grid: Grid, cell_px: int) -> Grid:
    """Return the pixels of a need map's grid of cells."""
    return Grid(*picture_size_px(grid.shape, cell_px), grid.transform @ Affine.scale(1 / cell_px), grid.crs)


def terrain_under(imagery: Imagery, latitude: Floats, longitude: Floats) -> TerrainPixels:
    """Read the terrain under pixels that lie at these places, such as those along a track."""
    pixels, valid = np.zeros((*latitude.shape, 3), np.uint8), np.zeros(latitude.shape, bool)
    with np.errstate(invalid="ignore"):
        rows, cols = imagery.grid.locate(latitude, longitude)
        # Blocks keep each read small where the track runs aslant, or the imagery is much finer.
        steps = (np.median(np.abs(np.diff(each, axis=0))) for each in (rows, cols))
        side = int(np.clip(READ_SIDE_PX / max(*np.nan_to_num([*steps], posinf=0), 1), 1, READ_SIDE_PX))
        for block in Window(0, 0, *latitude.shape).split(side, side):
            part = block.slices
            _fill_block(imagery, rows[part], cols[part], pixels[part], valid[part])
    return TerrainPixels(pixels, valid, 1)


def _fill_block(
    imagery: Imagery, rows: Floats, cols: Floats, pixels: Pixels, valid: NDArray[np.bool_]
) -> None:
    inside = imagery.grid.holds(rows, cols)
    if inside.any():
        row, col = rows[inside].astype(int), cols[inside].astype(int)
        top, left = int(row.min()), int(col.min())
        read, known = imagery.read(Window(top, left, int(row.max()) - top + 1, int(col.max()) - left + 1))
        pixels[inside], valid[inside] = read[row - top, col - left], known[row - top, col - left]


class SimulatedCamera:
    """Frames under one cloud field. A cell's cloud is even, so its opacity is also the truth for the cell."""

    def __init__(
        self, terrain: TerrainPixels, opacity: Opacity, options: CameraOptions | None = None, seed: Seed = 0
    ) -> None:
        self.terrain, self.opacity = terrain, opacity
        self.options = options or CameraOptions.model_validate({})
        self._rng = np.random.default_rng((*np.atleast_1d(seed), *b"camera"))

    def frame(self, rows: slice = slice(None), cols: slice = slice(None)) -> tuple[Pixels, NDArray[np.bool_]]:
        """Return the pixels of a view, by default the whole grid, and which of them are valid."""
        terrain, options, cell_px = self.terrain, self.options, self.terrain.cell_px
        offsets = np.rint(self._rng.normal(0, options.pointing_error_px, 2)).astype(int)
        down, across = self._pixel_indices(rows, 0, offsets[0]), self._pixel_indices(cols, 1, offsets[1])
        opacity = self.opacity.take(down // cell_px, 0).take(across // cell_px, 1)
        pixels = lay_clouds(_cut(terrain.pixels, down, across), opacity)
        if options.gain != 1 or options.noise_levels:
            levels = pixels * np.float32(options.gain)
            if options.noise_levels:
                levels += self._rng.standard_normal(pixels.shape, np.float32) * options.noise_levels
            pixels = np.rint(levels).clip(0, 255).astype(np.uint8)
        return pixels, _cut(terrain.valid, down, across)

    def _pixel_indices(self, cells: slice, axis: int, offset_px: int) -> NDArray[np.int_]:
        start, stop, _ = cells.indices(self.opacity.shape[axis])
        indices = np.arange(start * self.terrain.cell_px, stop * self.terrain.cell_px) + offset_px
        # Where a pointing error carries the frame off the grid, the edge's pixels are repeated.
        return indices.clip(0, self.terrain.valid.shape[axis] - 1)


def save_frame(path: Path, pixels: Pixels) -> None:
    """Write a .ppm file, or else a .npy of the same name, since PPM holds exactly three bands."""
    if pixels.shape[2] == 3:
        path.write_bytes(ppm_bytes(pixels))
    else:
        np.save(path.with_suffix(".npy"), pixels)


def _cut(picture: NDArray, down: NDArray[np.int_], across: NDArray[np.int_]) -> NDArray:
    """Slicing is much faster, where no index repeats."""
    if len(down) and len(across) and (np.ptp(down) + 1, np.ptp(across) + 1) == (len(down), len(across)):
        return picture[down[0] : down[-1] + 1, across[0] : across[-1] + 1].copy()
    return picture[np.ix_(down, across)]


def imagery_on_grid(imagery: Path, grid: Grid, cell_px: int, like: PixelSpec | None) -> Imagery:
    try:
        return open_imagery(imagery, like=like, grid=pixel_grid(grid, cell_px))
    except FoodsatError as error:
        if not any(flag in str(error) for flag in ("--stretch", "--bands", "--pixel-size-m")):
            raise
        raise FoodsatError(
            f"{error} That is a flag of `foodsat map`: flights read imagery as the need map did, so map this "
            "imagery and plan again."
        ) from None


def terrain_on_grid(imagery: Path, grid: Grid, cell_px: int, like: PixelSpec | None = None) -> TerrainPixels:
    """Read the terrain under a need map's grid of cells."""
    source = imagery_on_grid(imagery, grid, cell_px, like)
    pixels, valid = source.read(source.grid.window)
    if not valid.any():
        raise FoodsatError(f"{imagery}: it has no data under the plan. Name imagery of the need map's area.")
    return TerrainPixels(pixels, valid, cell_px)
