"""The kriging model as a run keeps it: lookup tables, so that a cell costs the same for any survey."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.data.model.spec import ErrorModel
from foodsat_ground.data.model.texture_map import TextureMap


def tile_colours(pixels: NDArray[np.uint8], tile_px: int) -> Layer:
    """uint8 [..., R × tile_px, C × tile_px, bands] -> each tile's mean, [..., R, C, bands]"""
    *lead, height, width, bands = pixels.shape
    rows, cols = height // tile_px, width // tile_px
    # Whole rows add up in SIMD lanes, so they go first.
    strips = pixels.reshape(*lead, rows, tile_px, width * bands).sum(-2, dtype=np.uint16).astype(np.float32)
    means = np.tile(np.eye(bands, dtype=np.float32), (tile_px, 1))
    sums = strips.reshape(-1, tile_px * bands) @ means
    return sums.reshape(*lead, rows, cols, bands) / np.float32(tile_px**2)


def look_up(table: Layer, positions: Any) -> Layer:
    """Interpolate linearly at fractional indices [axes, ...]. Past its edge, a table stays as it ends."""
    from scipy.ndimage import map_coordinates

    return map_coordinates(table, positions, order=1, mode="nearest")


@dataclass(frozen=True, eq=False)
class ColourMap:
    by_colour: Layer  # a cube
    colour_axes: Layer  # [bands + 1, 3]: (a tile's mean in each band, 1) to a position in the cube

    def at(self, colours: Layer) -> Layer:
        *axes, origin = self.colour_axes
        in_cube = origin + sum(colours[:, [band]] * axis for band, axis in enumerate(axes))
        return look_up(self.by_colour, in_cube.T)


@dataclass(frozen=True, eq=False)
class KrigingMap:
    """need = by_place at the tile's centre + imagery_share there × what colour, or else texture, says"""

    grid: Grid
    by_place: Layer  # on `grid`: what location and night lights say
    std: Layer  # on `grid`
    errors: ErrorModel
    imagery_share: Layer | None  # on `grid`; format 1 has none, since its share is part of `colour`
    colour: ColourMap | None = None
    texture: TextureMap | None = None

    def predict(self, pixels: NDArray[np.uint8], tile_need: Layer, tile_grid: Grid) -> tuple[Layer, Layer]:
        """Return each tile's need and standard deviation. Tiles that the network left out stay out."""
        scored, tile_px = np.nonzero(np.isfinite(tile_need)), len(pixels) // tile_grid.rows
        rows, cols = self.grid.locate(*tile_grid.places(*scored))
        near = self.grid.holds(rows, cols)
        place = np.where(near, [rows - 0.5, cols - 0.5], 0)

        if self.colour:
            by_imagery = self.colour.at(tile_colours(pixels, tile_px)[scored])
        elif texture := self.texture:
            by_tile = pixels.reshape(tile_grid.rows, tile_px, tile_grid.cols, tile_px, -1)
            tiles = by_tile[scored[0], :, scored[1]]
            coarse = np.subtract(texture.grid.cells_at(*self.grid.coordinates(*(place + 0.5))), 0.5)
            by_imagery = texture.scores(tiles)[:, 0] + look_up(texture.surroundings(), coarse)
        if self.imagery_share is not None:
            by_imagery *= look_up(self.imagery_share, place)
        ours = look_up(self.by_place, place) + by_imagery
        need, std = np.full((2, *tile_need.shape), np.nan, np.float32)
        # Far from the survey, location says nothing, so the network's prediction stands.
        need[scored] = np.where(near, ours.clip(0, 1), tile_need[scored])
        std[scored] = np.where(near, look_up(self.std, place), self.std.max())
        return need, std

    def tables(self) -> dict[str, Layer]:
        imagery = self.texture.tables() if self.texture else vars(self.colour)
        share = {} if self.imagery_share is None else {"imagery_share": self.imagery_share}
        return {"by_place": self.by_place, "std": self.std, **share, **imagery}

    def to_json(self) -> dict[str, Any]:
        texture = {"texture": self.texture.to_json()} if self.texture else {}
        return {"crs": self.grid.crs, "transform": self.grid.transform[:6], "errors": self.errors, **texture}

    @classmethod
    def from_json(cls, content: dict[str, Any], tables: dict[str, Layer]) -> "KrigingMap":
        rows, cols = tables["by_place"].shape
        grid = Grid(rows, cols, Affine(*content["transform"]), content["crs"])
        errors = ErrorModel.model_validate(content["errors"])
        common = grid, tables["by_place"], tables["std"], errors, tables.get("imagery_share")
        if "texture" in content:
            return cls(*common, texture=TextureMap.from_json(content["texture"], content["crs"], tables))
        return cls(*common, colour=ColourMap(tables["by_colour"], tables["colour_axes"]))
