"""What the ground is worth, on patches that all passes share.

Footprints lie along each pass's own track, aslant of the map and of each other. Patches stay put, so what one
pass captures can be taken from the next. A footprint is worth the sum of its patches.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import KM_PER_DEGREE, Floats, Grid, nearest_turn
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.passes.phases import phase
from foodsat_shared import FoodsatError

Indices = NDArray[np.int32]

PATCHES_A_SIDE = 4
USUAL_PATCHES, MAX_PATCHES = 12_000_000, 100_000_000
PATCHES_A_READ = 2**20


def values_at(layer: NDArray, grid: Grid, latitude: Floats, longitude: Floats) -> Floats:
    """Return the value of the cell that holds each place; NaN off the grid."""
    rows, cols = grid.locate(latitude, longitude)
    inside = grid.holds(rows, cols)
    values = np.full(rows.shape, np.nan)
    values[inside] = layer[rows[inside].astype(int), cols[inside].astype(int)]
    return values


def cell_areas_km2(grid: Grid) -> Floats:
    rows, cols = np.indices(grid.shape)
    centre = grid.places(rows, cols)
    down, across = (grid.places(rows + step, cols + 1e-2 - step) for step in (1e-2, 0))
    north = down[0] - centre[0], across[0] - centre[0]
    east = nearest_turn(down[1] - centre[1], 0), nearest_turn(across[1] - centre[1], 0)
    square_deg = np.abs(north[0] * east[1] - north[1] * east[0]) * 1e4
    return square_deg * KM_PER_DEGREE**2 * np.cos(np.radians(centre[0]))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _find_patches(
    latitude: Floats,
    longitude: Floats,
    heading: Floats,
    side: int,
    spacing: float,
    bounds: tuple[float, float, float, float],
    firsts: NDArray[np.int64],
    found: Indices,
) -> None:
    """Enter in `found` the patches that lie on the map, for `side` × `side` points of each footprint.

    `spacing` is that of the points, in patches. `firsts` holds the first patch of each row of latitude.
    """
    west, south, width, patch_deg = bounds
    reach = side * spacing
    for cell in range(len(latitude)):
        y = (latitude[cell] - south) / patch_deg
        x = (longitude[cell] - west - width / 2 + 180) % 360 - 180 + width / 2
        stretch = patch_deg / max(math.cos(math.radians(latitude[cell])), 1e-3)
        if not (-reach < y < len(firsts) + reach and -reach * stretch < x < width + reach * stretch):
            continue
        for i in range(side):
            for j in range(side):
                ahead, aside = (i - (side - 1) / 2) * spacing, (j - (side - 1) / 2) * spacing
                row = y + ahead * heading[cell, 0] - aside * heading[cell, 1]
                east = x + (ahead * heading[cell, 1] + aside * heading[cell, 0]) * stretch
                east = east % 360 if width >= 360 else east
                if 0 <= row < len(firsts) - 1 and 0 <= east < width:
                    first, end = firsts[int(row)], firsts[int(row) + 1]
                    found[cell, i * side + j] = first + int(east / width * (end - first))


@dataclass(frozen=True)
class PatchGrid:
    """Squares of equal area over a map, in rows of latitude.

    With no `footprint_km`, a patch is a cell of the map.
    """

    map_grid: Grid
    footprint_km: float | None = None  # the smallest in the fleet: one of them is worth its mean need

    @cached_property
    def _bounds_deg(self) -> tuple[float, float, float, float]:
        west, south, east, north = self.map_grid.bounds_deg()
        for pole in (-90, 90):
            if self.map_grid.holds(*self.map_grid.locate(pole, 0)):
                west, east, south, north = -180, 180, min(south, pole), max(north, pole)
        return west, south, min(east, west + 360), north

    @cached_property
    def side(self) -> int:
        """Patches along a footprint's side: fewer on a large map."""
        if self.footprint_km is None:
            return 1
        west, south, east, north = self._bounds_deg
        square_deg = (east - west) * np.degrees(np.sin(np.radians(north)) - np.sin(np.radians(south)))
        footprints = square_deg * (KM_PER_DEGREE / self.footprint_km) ** 2
        if footprints > MAX_PATCHES:
            raise FoodsatError(
                f"The map spans {footprints:,.0f} footprints of {self.footprint_km:g} km, and the limit is "
                f"{MAX_PATCHES:,}. Plan over a smaller map."
            )
        return int(np.clip(np.sqrt(USUAL_PATCHES / footprints), 1, PATCHES_A_SIDE))

    @property
    def patch_km(self) -> float:
        assert self.footprint_km
        return self.footprint_km / self.side

    @cached_property
    def _rows(self) -> tuple[Floats, NDArray[np.int64]]:
        """Each row's latitude, and the index of its first patch."""
        west, south, east, north = self._bounds_deg
        patch_deg = self.patch_km / KM_PER_DEGREE
        latitude = np.minimum(south + (np.arange(np.ceil((north - south) / patch_deg)) + 0.5) * patch_deg, 90)
        counts = np.maximum(np.rint((east - west) / patch_deg * np.cos(np.radians(latitude))), 1)
        return latitude, np.append(0, np.cumsum(counts.astype(np.int64)))

    @property
    def count(self) -> int:
        """One more patch, with this index and no worth, stands for all that lies off the map."""
        return int(self._rows[1][-1]) if self.footprint_km else self.map_grid.rows * self.map_grid.cols

    def places(self, patches: NDArray[np.integer]) -> tuple[Floats, Floats]:
        (latitude, firsts), (west, _, east, _) = self._rows, self._bounds_deg
        row = np.searchsorted(firsts, patches, side="right") - 1
        share = (patches - firsts[row] + 0.5) / (firsts[row + 1] - firsts[row])
        return latitude[row], nearest_turn(west + share * (east - west), 0)

    def under(self, latitude: Floats, longitude: Floats, heading: Floats, footprint_km: float) -> Indices:
        """Return [footprint, patch] for squares with these centres.

        `heading` is the track's direction, as [footprint, north | east].
        """
        west, south, east, _ = self._bounds_deg
        side = round(footprint_km / self.patch_km)
        bounds = float(west), float(south), float(east - west), self.patch_km / KM_PER_DEGREE
        spacing = footprint_km / self.patch_km / side
        found = np.full((len(latitude), side * side), self.count, np.int32)
        _find_patches(latitude, longitude, heading, side, spacing, bounds, self._rows[1], found)
        return found

    @cached_property
    def _pool(self) -> int:
        """How many of the map's cells are pooled, a side, so that none slips between two patches."""
        return (
            int(np.ceil(self.patch_km / (min(self.map_grid.cell_size_m()) / 1000)))
            if self.footprint_km
            else 1
        )

    @cached_property
    def pooled_grid(self) -> Grid:
        rows, cols = (-(-size // self._pool) for size in self.map_grid.shape)
        return Grid(rows, cols, self.map_grid.transform @ Affine.scale(self._pool), self.map_grid.crs)

    def pooled(self, values: Layer, total: bool = False) -> Layer:
        """Return a layer to sample: the mean of `values`, or their total over the area of one footprint."""
        if self.footprint_km is None:
            return values
        rows, cols = (np.arange(0, size, self._pool) for size in values.shape)

        def summed(layer: NDArray) -> Floats:
            return np.add.reduceat(np.add.reduceat(layer, rows, dtype=float), cols, axis=1)

        known = summed(~np.isnan(values))
        share = self.footprint_km**2 / cell_areas_km2(self.pooled_grid) if total else 1 / np.maximum(known, 1)
        return np.where(known > 0, summed(np.nan_to_num(values)) * share, np.nan).astype(np.float32)

    def sample(self, pooled: Layer) -> Layer:
        """Return a pooled layer's value in each patch, and NaN in the one that lies off the map."""
        values = np.full(self.count + 1, np.nan, np.float32)
        if self.footprint_km is None:
            values[:-1] = pooled.ravel()
            return values
        for first in phase(range(0, self.count, PATCHES_A_READ), "Laying the map on the ground"):
            patches = np.arange(first, min(first + PATCHES_A_READ, self.count))
            values[patches] = values_at(pooled, self.pooled_grid, *self.places(patches))
        return values


@dataclass(frozen=True)
class Terrain:
    """Its layers are pooled by `patches`."""

    patches: PatchGrid
    need: Layer
    weight: Layer
    weighted: bool  # by the user's raster, and not just by where the map has data

    def worth_by(self, need: Layer) -> Layer:
        """Return each patch's worth, for this pooled need."""
        return np.nan_to_num(self.patches.sample(need * self.weight / np.float32(self.patches.side**2)))

    @cached_property
    def worth(self) -> Layer:
        return self.worth_by(self.need)

    @cached_property
    def patch_need(self) -> Layer:
        return self.patches.sample(self.need)

    @cached_property
    def highest_worth(self) -> float:
        """Of a footprint that lay wholly on the best patch."""
        return float(self.worth.max()) * self.patches.side**2


def terrain_of(patches: PatchGrid, need: Layer, weight: Layer | None) -> Terrain:
    """Take layers on the map's grid. `weight` counts what each of its cells holds."""
    known = ~np.isnan(need)
    counted = known.astype(np.float32) if weight is None else np.where(known, weight, 0)
    weighted = weight is not None
    return Terrain(patches, patches.pooled(need), patches.pooled(counted, total=weighted), weighted)
