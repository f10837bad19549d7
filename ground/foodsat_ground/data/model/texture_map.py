"""What texture says of need, as a run keeps it: that of a tile itself, and that of the land around it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import Layer

Tiles = NDArray[np.uint8]

TILES_A_BATCH = 1024
# Land that no imagery showed counts as typical, with this share of the weight that full imagery has.
TYPICAL_WEIGHT = 0.03
REACHES_COUNTED = 3.0  # where the Gaussian is cut off
BASIS_TABLES = ("texture_colour_axes", "texture_axes", "texture_landmarks")


@dataclass(frozen=True, eq=False)
class TextureBasis:
    """A Gaussian kernel between a tile's statistics and some landmarks."""

    colour_axes: Layer  # [bands, axes]
    axes: Layer  # [statistics + 1, statistics]: (statistics, 1) to a position among the landmarks
    landmarks: Layer  # [landmarks, statistics]

    def similarities(self, tiles: Tiles) -> Layer:
        from foodsat_ground.data.model.tile_statistics import tile_statistics

        positions = tile_statistics(tiles, self.colour_axes) @ self.axes[:-1] + self.axes[-1]
        exponents = positions @ (2 * self.landmarks.T)
        exponents -= np.square(self.landmarks).sum(axis=1)
        exponents -= np.square(positions).sum(axis=1, keepdims=True)
        return np.exp(exponents, out=exponents)


@dataclass(frozen=True, eq=False)
class TextureMap:
    basis: TextureBasis
    # [landmarks + 1, 2]: (similarities, 1) to what a tile adds to itself, and to its surroundings.
    weights: Layer
    grid: Grid
    reach_cells: float  # the standard deviation of the Gaussian that weighs the surroundings
    # [2, rows, cols] on `grid`, blurred by that Gaussian: what each seen cell adds, and 1 for each.
    seen: Layer

    def scores(self, tiles: Tiles) -> Layer:
        """Return [tiles, 2]: what each adds to its own need, and to that of the land around it."""
        batches = np.array_split(tiles, len(tiles) // TILES_A_BATCH + 1)
        sums = [self.basis.similarities(batch) @ self.weights[:-1] for batch in batches if len(batch)]
        return np.concatenate([np.empty((0, 2), np.float32), *sums]) + self.weights[-1]

    def with_cells(self, cells: NDArray[np.intp], scores: NDArray[np.floating]) -> "TextureMap":
        """Add the scores for their surroundings of more cells, which are numbered row by row."""
        from scipy.ndimage import gaussian_filter

        added = np.zeros_like(self.seen)
        added[0].flat[cells], added[1].flat[cells] = scores, 1
        blurred = gaussian_filter(
            added, self.reach_cells, mode="constant", truncate=REACHES_COUNTED, axes=(1, 2)
        )
        return replace(self, seen=self.seen + blurred)

    def surroundings(self) -> Layer:
        return self.seen[0] / (self.seen[1] + np.float32(TYPICAL_WEIGHT))

    def tables(self) -> dict[str, Layer]:
        basis = dict(zip(BASIS_TABLES, vars(self.basis).values(), strict=True))
        return basis | {"texture_weights": self.weights, "texture_seen": self.seen}

    def to_json(self) -> dict[str, Any]:
        return {"transform": self.grid.transform[:6], "reach_cells": self.reach_cells}

    @classmethod
    def from_json(cls, content: dict[str, Any], crs: str, tables: dict[str, Layer]) -> "TextureMap":
        seen, basis = tables["texture_seen"], TextureBasis(*(tables[name] for name in BASIS_TABLES))
        grid = Grid(seen.shape[1], seen.shape[2], Affine(*content["transform"]), crs)
        return cls(basis, tables["texture_weights"], grid, float(content["reach_cells"]), seen)
