"""Conservative regridding: each pixel is shared among the cells that it overlaps, so totals are kept."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foodsat_ground.data.grid import Floats, Grid, Window, is_geographic, reproject_points

Read = Callable[[Window], NDArray[np.float32]]  # a piece of the raster, with NaN where it has no data

PIECE_ROWS, PIECE_COLS = 512, 8192
PARCELS_AT_ONCE = 2**19
# More parcels to a cell place a count more exactly, and take longer.
PARCELS_FOR_TOTALS, PARCELS_FOR_MEANS = 2**22, 2**18
PARCELS_ALONG_A_CELL = 1.5, 6
PROBES = 65  # along each side of a grid, to find where it lies in the raster


def _turn_px(raster: Grid) -> float | None:
    """Return how many columns go once round the Earth, if columns are longitudes."""
    return 360 / abs(raster.transform.a) if is_geographic(raster.crs) and not raster.transform.b else None


def _overlaps(edges: Floats, pixels: int, turn_px: float | None = None) -> csr_array:
    """Return [span, pixel]: the share of each pixel that lies between two neighbouring edges."""
    low, high = np.sort([edges[:-1], edges[1:]], axis=0)
    spans, end = np.arange(len(low)), float(pixels)
    if turn_px:
        # A span may lie whole turns away, or on both sides of the seam. Columns past one turn are repeats.
        turns = np.floor(low / turn_px) * turn_px
        low, high = (np.r_[edge - turns, edge - turns - turn_px] for edge in (low, high))
        spans, end = np.r_[spans, spans], min(end, turn_px)
    # Rounding must not give a cell a sliver of its neighbour.
    low, high = (np.where(abs(e - e.round()) < 1e-4, e.round(), e).clip(0, end) for e in (low, high))
    first = np.floor(low).astype(int)
    counts = np.where(high > low, np.ceil(high).astype(int) - first, 0)
    pixel = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    share = np.minimum(np.repeat(high, counts), pixel + 1) - np.maximum(np.repeat(low, counts), pixel)
    return csr_array((share, (np.repeat(spans, counts), pixel)), (len(edges) - 1, pixels))


def _pieces(overlaps: csr_array, most: int) -> Iterator[tuple[slice, NDArray[np.intp], csr_array]]:
    """Yield runs of the pixels that matter, each with the spans that it reaches and their shares."""
    used, by_pixel = np.unique(overlaps.indices), overlaps.tocsc()
    for run in np.split(used, np.flatnonzero((np.diff(used) > 1) | (np.diff(used // most) > 0)) + 1):
        if len(run):
            pixels = slice(int(run[0]), int(run[-1]) + 1)
            part = by_pixel[:, pixels].tocsr()
            spans = np.flatnonzero(np.diff(part.indptr))
            yield pixels, spans, part[spans]


def _binned(read: Read, raster: Grid, row_edges: Floats, col_edges: Floats) -> Floats:
    """Return [sum and count of pixels with data, row, column] between edges, which are in pixels."""
    bins = np.zeros((2, len(row_edges) - 1, len(col_edges) - 1))
    across = list(_pieces(_overlaps(col_edges, raster.cols, _turn_px(raster)), PIECE_COLS))
    for rows, row_spans, down in _pieces(_overlaps(row_edges, raster.rows), PIECE_ROWS):
        for cols, col_spans, along in across:
            values = read(Window(rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start))
            known = ~np.isnan(values)
            # In float32, the mean of equal values could exceed them.
            for layer, part in zip(bins, (np.where(known, values, np.float64(0)), known), strict=True):
                layer[np.ix_(row_spans, col_spans)] += (along @ (down @ part).T).T
    return bins


def _cells_in(other: Grid, grid: Grid, rows: Floats, cols: Floats) -> tuple[Floats, Floats]:
    """Return where fractional rows and columns of `grid` lie in `other`."""
    return other.cells_at(*reproject_points(grid.crs, other.crs, *grid.coordinates(rows, cols)))


def _parcel_edges(raster: Grid, grid: Grid, count: int) -> Iterator[tuple[Floats, Floats]]:
    """Cut the raster under the grid into parcels, each a fraction of a cell, and yield strips of them."""
    rows, cols = np.meshgrid(*(np.linspace(0, side, PROBES) for side in grid.shape))
    here, below, beside = (
        np.reshape(_cells_in(raster, grid, rows + down, cols + along), (2, -1))
        for down, along in ((0, 0), (1, 0), (0, 1))
    )
    on_earth = np.isfinite(here + below + beside).all(axis=0)
    if not on_earth.any():
        return
    here, below, beside = here[:, on_earth], below[:, on_earth], beside[:, on_earth]
    cell_px = np.median(np.hypot(below - here, beside - here), axis=1)
    steps = cell_px / np.clip(np.sqrt(count / (grid.rows * grid.cols)), *PARCELS_ALONG_A_CELL)
    margins = 2 * cell_px * (max(grid.shape) / PROBES + 1)

    def edges(axis: int, low: float, high: float) -> Floats:
        end = (axis and _turn_px(raster)) or raster.shape[axis]
        low, high = max(low - margins[axis], 0), min(high + margins[axis], end)
        return np.linspace(low, high, int((high - low) / steps[axis]) + 2) if high > low else np.zeros(1)

    # Across the raster's seam, the grid lies at both of its ends.
    across = np.sort(here[1] % turn_px if (turn_px := _turn_px(raster)) else here[1])
    sides = np.split(across, np.flatnonzero(np.diff(across) > 2 * margins[1]) + 1)
    row_edges = edges(0, here[0].min(), here[0].max())
    for col_edges in (edges(1, side[0], side[-1]) for side in sides):
        strip = PARCELS_AT_ONCE // len(col_edges) + 1
        for top in range(0, len(row_edges) - 1 if len(col_edges) > 1 else 0, strip):
            yield row_edges[top : top + strip + 1], col_edges


def _two_cells(centres: Floats, cells: int, turn_px: float | None) -> list[tuple[NDArray[np.intp], Floats]]:
    """Return the two cells along one axis that each parcel may reach, and its share in each."""
    centre = centres[:-1, :-1]
    width = np.hypot(centres[1:, :-1] - centre, centres[:-1, 1:] - centre)
    width = np.where((width < 1) & (width > 0), width, 1e-9)  # a wider one has a seam beside it
    low = np.where(np.isfinite(centre), centre - width / 2, -2)
    first = np.floor(low)
    share = np.minimum((first + 1 - low) / width, 1)
    reached = (first.astype(np.intp), share), (first.astype(np.intp) + 1, 1 - share)
    circles = turn_px is not None and abs(turn_px - cells) < 0.5
    return [(cell % cells, part * (circles or (cell >= 0) & (cell < cells))) for cell, part in reached]


def _projected(read: Read, raster: Grid, grid: Grid, parcel_count: int) -> Floats:
    bins = np.zeros((2, grid.rows * grid.cols))
    for row_edges, col_edges in _parcel_edges(raster, grid, parcel_count):
        parcels = _binned(read, raster, row_edges, col_edges)
        middles = (edges + (edges[1] - edges[0]) / 2 for edges in (row_edges, col_edges))
        rows, cols = _cells_in(grid, raster, *np.meshgrid(*middles, indexing="ij"))
        across = _two_cells(cols, grid.cols, _turn_px(grid))
        for row, down in _two_cells(rows, grid.rows, None):
            for col, along in across:
                reached = down * along > 0
                cells, shares = (row * grid.cols + col)[reached], (down * along)[reached]
                for layer, amounts in zip(bins, parcels, strict=True):
                    np.add.at(layer, cells, amounts[reached] * shares)
    return bins.reshape(2, *grid.shape)


def _aligned(raster: Grid, grid: Grid) -> bool:
    """Tell whether rows run along rows. Weather models have a system of their own for plain degrees."""
    if any(each.transform.b or each.transform.d for each in (raster, grid)):
        return False
    x, y = grid.coordinates([0, 0, grid.rows], [0, grid.cols, 0])
    return np.allclose(reproject_points(grid.crs, raster.crs, x, y), (x, y), rtol=0, atol=1e-9)


def regrid(read: Read, raster: Grid, grid: Grid, total: bool = False) -> NDArray[np.float32]:
    """Return the mean or the total of a raster in each cell of a grid, with NaN where it has no data."""
    with np.errstate(invalid="ignore"):  # a place outside a projection's domain is infinite
        if _aligned(raster, grid):
            to_px = ~raster.transform @ grid.transform
            row_edges = to_px.f + to_px.e * np.arange(grid.rows + 1)
            sums, counts = _binned(read, raster, row_edges, to_px.c + to_px.a * np.arange(grid.cols + 1))
        else:
            sums, counts = _projected(read, raster, grid, PARCELS_FOR_TOTALS if total else PARCELS_FOR_MEANS)
        return np.where(counts > 0, sums if total else sums / counts, np.nan).astype(np.float32)
