"""Where a raster's rows and columns lie on the Earth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from pyproj import Transformer

Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
WGS84 = "EPSG:4326"
KM_PER_DEGREE = 111.195  # on a sphere of the Earth's mean radius
EARTH_RADIUS_KM = float(np.degrees(KM_PER_DEGREE))


class Window(NamedTuple):
    """A rectangle of a grid. It may reach outside it."""

    row: int
    col: int
    rows: int
    cols: int

    def overlap(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        rows = min(self.row + self.rows, other.row + other.rows) - row
        cols = min(self.col + self.cols, other.col + other.cols) - col
        return Window(row, col, rows, cols) if rows > 0 and cols > 0 else None

    def within(self, outer: "Window") -> "Window":
        """Return this window counted from the top left of `outer`."""
        return Window(self.row - outer.row, self.col - outer.col, self.rows, self.cols)

    def scaled(self, factor: int) -> "Window":
        return Window(*(factor * number for number in self))

    def split(self, rows: int, cols: int) -> Iterator["Window"]:
        """Yield pieces of at most that size, row by row."""
        for row in range(0, self.rows, rows):
            for col in range(0, self.cols, cols):
                yield Window(
                    self.row + row, self.col + col, min(rows, self.rows - row), min(cols, self.cols - col)
                )

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.rows), slice(self.col, self.col + self.cols)


@dataclass(frozen=True)
class Grid:
    rows: int
    cols: int
    transform: Affine
    crs: str | None  # WKT or an authority's code; None for an array that is not georeferenced

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def window(self) -> Window:
        return Window(0, 0, self.rows, self.cols)

    def coarsened(self, factor: int) -> "Grid":
        """Return the grid of whole `factor`×`factor` blocks, from the top left."""
        return Grid(self.rows // factor, self.cols // factor, self.transform @ Affine.scale(factor), self.crs)

    def cropped(self, row: int, col: int, rows: int, cols: int) -> "Grid":
        return Grid(rows, cols, self.transform @ Affine.translation(col, row), self.crs)

    def coordinates(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Floats, Floats]:
        """Return x and y, in this grid's own system, of fractional rows and columns."""
        return _applied(self.transform, np.asarray(cols, float), np.asarray(rows, float))

    def places(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Floats, Floats]:
        """Return the latitudes and longitudes (−180 to 180) of cells' centres."""
        x, y = self.coordinates(np.add(rows, 0.5), np.add(cols, 0.5))
        longitude, latitude = reproject_points(self.crs, WGS84, x, y)
        return latitude, longitude if self.crs is None else nearest_turn(longitude, 0)

    def all_places(self) -> tuple[Floats, Floats] | None:
        """Return `places` of every cell, or None if the grid is not georeferenced."""
        return self.places(*np.indices(self.shape)) if self.crs else None

    def holds(self, rows: NDArray[np.number], cols: NDArray[np.number]) -> NDArray[np.bool_]:
        """Tell which rows and columns, whole or fractional, lie on the grid."""
        return (rows >= 0) & (rows < self.rows) & (cols >= 0) & (cols < self.cols)

    def locate(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """Return fractional rows and columns; their floor is the cell that holds the place."""
        return self.cells_at(*reproject_points(WGS84, self.crs, longitude, latitude))

    def cells_at(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return fractional rows and columns of points in this grid's own coordinates."""
        with np.errstate(invalid="ignore"):  # a place outside a projection's domain is infinite
            if is_geographic(self.crs):
                x = nearest_turn(x, (self.transform @ (self.cols / 2, self.rows / 2))[0])
            cols, rows = _applied(~self.transform, x, y)
        return rows, cols

    def cell_size_m(self) -> tuple[float, float]:
        """Return the height and width on the ground of the middle cell."""
        from pyproj import Geod

        row, col = (self.rows - 1) / 2, (self.cols - 1) / 2
        latitude, longitude = self.places([row - 0.5, row, row + 0.5, row], [col, col - 0.5, col, col + 0.5])
        height, width = Geod(ellps="WGS84").inv(longitude[:2], latitude[:2], longitude[2:], latitude[2:])[2]
        return float(height), float(width)

    def bounds_deg(self) -> tuple[float, float, float, float]:
        """Return west, south, east and north. Across the date line, one of them lies past ±180."""
        if self.crs == WGS84 and self.transform.is_rectilinear:  # `map` asks for every window
            corners = self.transform @ (0, 0), self.transform @ (self.cols, self.rows)
            (west, east), (south, north) = map(sorted, zip(*corners, strict=True))
            turns = 360 * round((west + east) / 720)
            return west - turns, south, east - turns, north
        steps = np.arange(17) / 16
        latitude, longitude = self.places(steps * self.rows - 0.5, steps[:, None] * self.cols - 0.5)
        on_earth = np.isfinite(latitude + longitude)
        latitude, longitude = latitude[on_earth], nearest_turn(longitude[on_earth], longitude[8, 8])
        return float(longitude.min()), float(latitude.min()), float(longitude.max()), float(latitude.max())

    def cell_km(self) -> float | None:
        """Return the side of a square as large as the middle cell, or None if not georeferenced."""
        return float(np.sqrt(np.prod(self.cell_size_m()))) / 1000 if self.crs else None


def _applied(transform: Affine, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f


def describe_bounds(west: float, south: float, east: float, north: float) -> str:
    return f"latitude {south:.2f} to {north:.2f}, longitude {west:.2f} to {east:.2f}"


def nearest_turn(longitude: Floats, centre: float) -> Floats:
    """Add or take whole turns, so that each longitude lies within 180° of `centre`."""
    with np.errstate(invalid="ignore"):
        return longitude - 360 * np.round((longitude - centre) / 360)


@lru_cache(maxsize=256)
def is_geographic(crs: str | None) -> bool:
    if crs in (None, WGS84):
        return crs is not None
    from pyproj import CRS

    return CRS(crs).is_geographic


@lru_cache(maxsize=256)
def _transformer(source: str | None, target: str | None) -> "Transformer":
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)


def reproject_points(
    source: str | None, target: str | None, x: ArrayLike, y: ArrayLike
) -> tuple[Floats, Floats]:
    x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    if source == target:
        return x, y
    new_x, new_y = _transformer(source, target).transform(x, y)
    return np.asarray(new_x), np.asarray(new_y)
