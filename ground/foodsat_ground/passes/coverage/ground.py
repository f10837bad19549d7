"""How much of each cell of a map, and of each district, lies in clear footprints."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from foodsat_ground.data.grid import Floats, Grid, Window, is_geographic
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.passes.coverage.outlines import Shapes, on_grid
from foodsat_ground.passes.districts import Districts
from foodsat_ground.progress import track

# Few footprints get more samples along a side, since their errors do not yet cancel.
SAMPLES_A_SIDE, SAMPLES_IN_ALL = (16, 256), 20_000_000
TILE_SAMPLES, MOST_SAMPLES_A_CELL = 512, 2048
FOOTPRINTS_A_CUT = 32
MANY_CUTS = 5000  # of a footprint from a district: enough to show progress for


class Imaged(NamedTuple):
    share: Layer  # of each cell
    first: NDArray[np.int32]  # the first footprint in each cell; -1 for none
    gains: dict[str, Floats]  # how much of each layer each footprint was the first to hold


def _laid(corners: Floats, grid: Grid) -> tuple[Floats, NDArray[np.intp]]:
    """Return the footprints that lie on the grid, and their numbers."""
    turns = (0, -360, 360) if is_geographic(grid.crs) else (0,)
    shifts = [np.subtract(~grid.transform @ (turn, 0), ~grid.transform @ (0, 0)) for turn in turns]
    laid = (on_grid(corners, grid)[:, None] + np.array(shifts)[:, None]).reshape(-1, 4, 2)
    on_map = ((laid.max(axis=1) > 0) & (laid.min(axis=1) < grid.shape[::-1])).all(axis=1)
    (kept,) = np.nonzero(on_map & np.isfinite(laid).all(axis=(1, 2)))
    return laid[kept], kept // len(turns)


def _tiles(laid: Floats, side: int, grid: Grid) -> Iterator[tuple[Window, list[int]]]:
    """Yield each square of `side` cells that footprints touch, with those footprints."""
    touching: dict[tuple[int, int], list[int]] = {}
    ends = np.hstack([laid.min(axis=1), laid.max(axis=1)]).clip(0, np.tile(grid.shape[::-1], 2) - 1) // side
    for index, (left, top, right, bottom) in enumerate(ends.astype(int).tolist()):
        for row in range(top, bottom + 1):
            for col in range(left, right + 1):
                touching.setdefault((row * side, col * side), []).append(index)
    for (row, col), indices in touching.items():
        yield Window(row, col, min(side, grid.rows - row), min(side, grid.cols - col)), indices


def imaged_on(grid: Grid, corners: Floats, layers: Mapping[str, NDArray[np.floating]]) -> Imaged:
    """Take footprints in order of time, and layers that hold a total for each cell."""
    count, (laid, numbers) = len(corners), _laid(corners, grid)
    gains = {name: np.zeros(count) for name in layers}
    found = Imaged(np.zeros(grid.shape, np.float32), np.full(grid.shape, -1, np.int32), gains)
    if not len(laid):
        return found
    wanted = np.clip(np.sqrt(SAMPLES_IN_ALL / len(laid)), *SAMPLES_A_SIDE)
    side_cells = np.sqrt(np.median(shapely.area(shapely.polygons(laid))))
    samples = int(min(np.ceil(wanted / side_cells), MOST_SAMPLES_A_CELL))
    rings = laid[:, [0, 1, 2, 3, 0]].tolist()
    for window, indices in _tiles(laid, max(TILE_SAMPLES // samples, 1), grid):
        # The last one drawn wins, so the earliest comes last.
        shapes = [({"type": "Polygon", "coordinates": [rings[at]]}, own) for own, at in enumerate(indices)]
        to_cells = Affine.translation(window.col, window.row) @ Affine.scale(1 / samples)
        firsts = rasterize(
            shapes[::-1], window.scaled(samples)[2:], fill=len(indices), transform=to_cells, dtype="int32"
        ).reshape(window.rows, samples, window.cols, samples)
        known = np.append(numbers[indices], -1)
        found.share[window.slices] = (firsts < len(indices)).mean(axis=(1, 3))
        found.first[window.slices] = known[firsts.min(axis=(1, 3))]
        for name, layer in layers.items():
            weights = np.broadcast_to(layer[window.slices][:, None, :, None], firsts.shape)
            totals = np.bincount(firsts.ravel(), weights.ravel(), len(known))
            np.add.at(gains[name], known[:-1], totals[:-1] / samples**2)
    return found


def imaged_of(districts: Districts, footprints: Shapes) -> tuple[NDArray[np.intp], Floats]:
    """Return the first footprint that reaches each district, or -1, and the share of it that they hold."""
    first, share = np.full(districts.count, -1), np.zeros(districts.count)
    footprint, district = districts.held_by(footprints)
    order = np.lexsort((footprint, district))
    reached, starts = np.unique(district[order], return_index=True)
    groups = zip(reached, np.split(footprint[order], starts[1:]), strict=False)
    for number, own in (
        track(groups, "Measuring districts", len(reached)) if len(order) >= MANY_CUTS else groups
    ):
        whole = left = districts.shapes[number]
        first[number] = own[0]
        # Footprints are cut out a few at a time, and those that touch nothing of the rest are dropped.
        while whole.area and len(own):
            left -= shapely.union_all(footprints[own[:FOOTPRINTS_A_CUT]])
            shapely.prepare(left)
            own = own[FOOTPRINTS_A_CUT:][shapely.intersects(left, footprints[own[FOOTPRINTS_A_CUT:]])]
        share[number] = 1 - left.area / whole.area if whole.area else 1.0
    return first, share
