"""Districts, as areas or points, and which of them a footprint reaches."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.data.tables.columns import NAMES, find_columns
from foodsat_ground.data.tables.table import Table
from foodsat_ground.passes.coverage.outlines import WORLD, Shapes
from foodsat_ground.passes.flight_log import Pairs
from foodsat_shared import FoodsatError

BLOCK_KM = 50
UNPLACED_BLOCK_CELLS = 5
# The finest level first, as OCHA, GADM and geoBoundaries title them.
NAME_COLUMNS = (
    *("district", "district name", "name", "lga", "lga name", "shape name"),
    *(form.format(level) for level in (4, 3, 2, 1) for form in ("adm{} name", "adm{} en", "adm{} fr")),
    *(form.format(level) for level in (4, 3, 2, 1) for form in ("admin{} name", "name {}")),
    *NAMES["name"],
    *NAMES["region"],
)


@dataclass(frozen=True, eq=False)
class Squares:
    """They stand in for districts. One is reached if it holds the centre of a clear footprint."""

    layer: Layer  # each cell's square, counted from 0; NaN for none
    count: int
    kind: str  # what a report calls them


@dataclass(frozen=True, eq=False)
class Districts:
    """A point is reached if it lies in a clear footprint, and an area if some of it does."""

    names: list[str]
    shapes: Shapes  # in longitude and latitude
    kind = "districts"

    @property
    def count(self) -> int:
        return len(self.names)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def held_by(self, footprints: Shapes) -> Pairs:
        footprint, district = self._tree.query(footprints, "intersects")
        return footprint, district


def block_districts(grid: Grid, has_data: NDArray[np.bool_]) -> Squares:
    """Cut the map into squares, and keep those that have data."""
    cell_km = grid.cell_km()
    side = max(round(BLOCK_KM / cell_km), 1) if cell_km else UNPLACED_BLOCK_CELLS
    size = f"{side * cell_km:.0f} km" if cell_km else f"{side} cells"
    rows, cols = np.indices(grid.shape) // side
    labels = rows * grid.cols + cols
    kept = np.unique(labels[has_data])
    layer = np.where(np.isin(labels, kept), np.searchsorted(kept, labels), np.nan).astype(np.float32)
    return Squares(layer, len(kept), f"squares of {size}")


def _names(table: Table) -> list[str]:
    columns = find_columns(table.header, NAME_COLUMNS)
    names = table.texts(columns[0]) if columns else [""] * len(table.rows)
    return [name or f"{table.row_word} {number}" for name, number in zip(names, table.numbers, strict=True)]


def _within_one_turn(shapes: Shapes) -> Shapes:
    """Footprints lie within ±180°, but a file may count its longitudes to 360°."""
    shapes, (west, _, east, _) = shapes.copy(), shapely.bounds(shapes).T
    for index in np.flatnonzero((west < -180) | (east > 180)):
        copies = [
            shapely.transform(shapes[index], (turn * np.array([360, 0])).__add__) for turn in (-1, 0, 1)
        ]
        shapes[index] = shapely.union_all(shapely.intersection(copies, WORLD))
    return shapes


def _on_the_map(shapes: Shapes, grid: Grid, has_data: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell which hold the centre of a cell with data, or lie in such a cell."""
    from rasterio.features import rasterize

    longitude, latitude = shapely.bounds(shapely.point_on_surface(shapes))[:, :2].T
    rows, cols = grid.locate(latitude, longitude)
    kept = grid.holds(rows, cols)
    kept[kept] = has_data[rows[kept].astype(int), cols[kept].astype(int)]
    # One on the far side of the Earth would be stretched across the map, where longitudes wrap.
    west, south, east, north = grid.bounds_deg()
    turns = np.array([[-360], [0], [360]])
    near = shapely.intersects(shapes, shapely.box(west + turns, south, east + turns, north)).any(axis=0)
    if len(unsure := np.flatnonzero(near & ~kept & (shapely.area(shapes) > 0))):
        laid = shapely.transform(shapes[unsure], lambda xy: np.column_stack(grid.locate(*xy.T[::-1])[::-1]))
        labels = rasterize(zip(laid, unsure.tolist(), strict=True), grid.shape, fill=-1, dtype="int32")
        kept[labels[has_data & (labels >= 0)]] = True
    return kept


def read_districts(path: Path, grid: Grid | None, has_data: NDArray[np.bool_] | None) -> Districts:
    """Read areas or points. With a map, keep those that lie on its data."""
    from foodsat_ground.data.tables.places import places_of
    from foodsat_ground.data.tables.reading import read_table

    if grid and grid.crs is None:
        raise FoodsatError(
            f"{path}: the need map is not georeferenced, so districts cannot be laid on it. Leave out "
            "--districts."
        )
    table = read_table(path, [NAMES["latitude"], NAMES["longitude"]]).without_footer().without_totals()
    if table.shapes is None:
        latitude, longitude = places_of(table)
        (kept,) = np.nonzero(~np.isnan(latitude + longitude))
        shapes = shapely.points(longitude[kept], latitude[kept])
    else:
        (kept,) = np.nonzero(shapely.get_num_coordinates(table.shapes) > 0)
        shapes = _within_one_turn(shapely.make_valid(table.shapes[kept], method="structure"))
    if grid and has_data is not None:
        chosen = _on_the_map(shapes, grid, has_data)
        kept, shapes = kept[chosen], shapes[chosen]
    if not len(kept):
        raise FoodsatError(
            f"{path}: none of its districts lies on the need map. Give those of the map's area."
            if grid
            else f"{path}: it holds no district. Give areas, or a table of points."
        )
    return Districts(_names(table.take(kept.tolist())), shapes)
