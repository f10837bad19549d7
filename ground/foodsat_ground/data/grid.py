"""Where a raster's rows and columns lie on the Earth."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
WGS84 = "EPSG:4326"


@dataclass(frozen=True)
class Grid:
    rows: int
    cols: int
    transform: Affine
    crs: str | None  # WKT or an authority's code; None for an array that has no place

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    def coarsened(self, factor: int) -> "Grid":
        """Return the grid of whole `factor`×`factor` blocks, from the top left."""
        return Grid(self.rows // factor, self.cols // factor, self.transform @ Affine.scale(factor), self.crs)

    def cropped(self, row: int, col: int, rows: int, cols: int) -> "Grid":
        return Grid(rows, cols, self.transform @ Affine.translation(col, row), self.crs)

    def places(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Floats, Floats]:
        """Return the latitudes and longitudes of cells' centres."""
        x, y = self.transform @ (np.asarray(cols) + 0.5, np.asarray(rows) + 0.5)
        longitude, latitude = _reproject(self.crs, WGS84, x, y)
        return latitude, longitude

    def locate(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """Return fractional rows and columns; their floor is the cell that holds the place."""
        cols, rows = ~self.transform @ _reproject(WGS84, self.crs, longitude, latitude)
        return rows, cols


def _reproject(source: str | None, target: str | None, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    if source == target:
        return x, y
    from pyproj import Transformer

    x, y = Transformer.from_crs(source, target, always_xy=True).transform(x, y)
    return np.asarray(x), np.asarray(y)
