"""What the reports before and after a flight share: a map with footprints and targets, and long tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.passes.coverage.outlines import on_grid
from foodsat_ground.passes.sky import sky_grid
from foodsat_ground.passes.targets import Target
from foodsat_ground.report import style
from foodsat_ground.report.maps import draw_map, label_axes
from foodsat_ground.report.page import WIDTH_IN, Page

MOST_ROWS, MOST_NAMES = 1000, 30


def add_rows(
    page: Page, header: Sequence[str], rows: Sequence[Sequence[object]], caption: str, file: str
) -> None:
    more = f" These are the first {MOST_ROWS:,}, and {file} has all." * (len(rows) > MOST_ROWS)
    page.table(header, rows[:MOST_ROWS], caption + more)


@dataclass(frozen=True)
class Chart:
    grid: Grid
    need_map: NeedMap | None
    targets: Sequence[Target]

    @staticmethod
    def around(need_map: NeedMap | None, targets: Sequence[Target], footprint_km: float | None) -> "Chart":
        return Chart(
            need_map.grid if need_map else sky_grid(None, targets, footprint_km or 1), need_map, targets
        )

    def height_in(self, panels: int) -> float:
        return float(np.clip(0.78 * WIDTH_IN / panels * self.grid.rows / self.grid.cols + 1.1, 3, 7.5))

    def draw(
        self, axes: Axes, title: str, values: NDArray | None = None, label: str = "need", top: float = 0
    ) -> None:
        if self.need_map:
            need = self.need_map.need
            limits = 0, top or float(np.nanmax(need)) or 1
            draw_map(axes, need if values is None else values, label, self.grid, title=title, limits=limits)
        else:
            label_axes(axes, self.grid.shape, self.grid)
            axes.set(title=title, aspect="equal", facecolor=style.NO_DATA)

    def add_outlines(
        self,
        axes: Axes,
        rings: Floats | Sequence[Floats],
        label: str,
        face: str,
        edge: str,
        alpha: float = 0.85,
    ) -> None:
        """Take rings of [point, longitude | latitude]."""
        # Rings of one length are projected all at once, which is many times faster.
        groups = [rings] if isinstance(rings, np.ndarray) else [ring[None] for ring in rings]
        projected = (ring for group in groups for ring in on_grid(group, self.grid) - 0.5)
        if laid := [ring for ring in projected if np.isfinite(ring).all()]:
            drawn = PolyCollection(
                laid, facecolors=face, edgecolors=edge, linewidths=0.6, alpha=alpha, label=label
            )
            axes.add_collection(drawn, autolim=False)

    def add_targets(
        self, axes: Axes, chosen: NDArray[np.bool_], label: str, marker: str, colour: str
    ) -> None:
        if not (targets := [self.targets[index] for index in np.flatnonzero(chosen).tolist()]):
            return
        rows, cols = self.grid.locate(*np.transpose([(one.latitude, one.longitude) for one in targets]))
        few = len(self.targets) <= MOST_NAMES
        look = {"color": colour, "mec": style.INK, "ms": 7 if few else 3, "mew": 0.8 if few else 0.3}
        axes.plot(cols - 0.5, rows - 0.5, marker, label=label, scalex=False, scaley=False, **look)  # type: ignore[arg-type]
        halo = [patheffects.withStroke(linewidth=2.2, foreground="white")]
        for one, row, col in zip(targets, rows, cols, strict=True) if few else ():
            place = col - 0.5, row - 0.5
            name = axes.annotate(
                one.name[:24], place, (5, 4), textcoords="offset points", size=8, path_effects=halo
            )
            name.set_in_layout(False)

    @staticmethod
    def add_legend(figure: Figure) -> None:
        if any(axes.get_legend_handles_labels()[0] for axes in figure.axes):
            figure.legend(loc="outside lower center", ncols=5, frameon=False)
