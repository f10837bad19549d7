"""Drawing maps. Everything is placed by cell, (row, column), whatever the axes are labelled with."""

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.grid import WGS84, Grid
from foodsat_ground.report import style

MAX_DRAWN_SIDE = 2000


def _is_north_up_in_degrees(grid: Grid) -> bool:
    if grid.crs is None or grid.transform.b or grid.transform.d:
        return False
    return grid.crs == WGS84 or grid.crs.startswith(("GEOGCS", "GEOGCRS"))


def _degrees(value: float, signs: str) -> str:
    value = round(180 - (180 - value) % 360, 6)
    return f"{abs(value):.8g}°{signs[value < 0] if value else ''}"


def label_axes(axes: Axes, shape: tuple[int, int], grid: Grid | None = None) -> None:
    """Label with latitude and longitude where the grid runs along them, else with rows and columns."""
    axes.spines[:].set_visible(True)
    axes.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5))
    if grid is None or not _is_north_up_in_degrees(grid):
        axes.set(xlabel="column", ylabel="row")
        axes.locator_params(integer=True, nbins="auto", min_n_ticks=1)
        return
    to = grid.transform
    for axis, origin, step, cells, name, signs in (
        (axes.xaxis, to.c, to.a, shape[1], "longitude", "EW"),
        (axes.yaxis, to.f, to.e, shape[0], "latitude", "NS"),
    ):
        low, high = sorted((origin, origin + step * cells))
        ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        axis.set_ticks((ticks - origin) / step - 0.5, [_degrees(float(tick), signs) for tick in ticks])
        axis.set_label_text(name)


def _show(axes: Axes, image: NDArray, shape: tuple[int, int], **options: object) -> AxesImage:
    stride = -(-max(image.shape[:2]) // MAX_DRAWN_SIDE)
    extent = (-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    return axes.imshow(image[::stride, ::stride], extent=extent, **options)  # type: ignore[arg-type]


def draw_map(
    axes: Axes,
    values: ArrayLike,
    label: str,
    grid: Grid | None = None,
    *,
    title: str = "",
    colours: str = style.NEED_COLOURS,
    limits: tuple[float, float] | None = None,
    percent: bool = False,
) -> AxesImage:
    """Draw one value a cell, with a colour bar named `label`. NaN is grey."""
    cells = np.asarray(values, np.float32)
    low, high = limits or (None, None)
    palette = colormaps[colours].with_extremes(bad=style.NO_DATA)
    # At the data stage, only the cells that show are coloured.
    image = _show(axes, cells, cells.shape, cmap=palette, vmin=low, vmax=high, interpolation_stage="data")
    label_axes(axes, cells.shape, grid)
    axes.set_title(title)
    # An inset is as tall as the map, whatever the map's shape.
    width = min(0.045 * cells.shape[0] / cells.shape[1], 0.3)
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1 + 0.8 * width, 0, width, 1)), label=label)
    bar.outline.set_visible(False)
    if percent:
        bar.locator, bar.formatter = (
            MaxNLocator(5, steps=[1, 2, 5, 10]),
            FuncFormatter(lambda share, _: f"{100 * share:g}%"),
        )
    return image


def draw_clouds(axes: Axes, opacity: ArrayLike, grid: Grid | None = None, *, title: str = "") -> None:
    draw_map(axes, opacity, "cloud opacity", grid, title=title, colours=style.CLOUD_COLOURS, limits=(0, 1))


def draw_picture(
    axes: Axes,
    pixels: NDArray[np.uint8],
    shape: tuple[int, int],
    grid: Grid | None = None,
    *,
    title: str = "",
) -> None:
    """Draw a picture that covers `shape` cells, from its first three bands, or else in grey."""
    # matplotlib would take a fourth band for transparency.
    colours = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
    _show(axes, colours, shape, interpolation="antialiased")
    label_axes(axes, shape, grid)
    axes.set_title(title)


def draw_path(
    axes: Axes, cells: ArrayLike, label: str = "", colour: str = style.VERMILION, ends: bool = True
) -> None:
    """Draw a path of (row, column), outlined to show on any map: a dot at its start, a star at its end."""
    rows, cols = np.asarray(cells).reshape(-1, 2).T
    outline = [patheffects.withStroke(linewidth=3.6, foreground="white")]
    axes.plot(cols, rows, color=colour, label=label, path_effects=outline, solid_capstyle="round")
    if ends:
        for end, marker, size in (slice(1), "o", 8), (slice(-1, None), "*", 14):
            axes.plot(
                cols[end], rows[end], marker, color=colour, ms=size, mec="white", clip_on=False, zorder=4
            )
