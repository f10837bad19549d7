"""Maps of where each policy's captures fell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.orbits.ephemeris import ground_points, places_of
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.passes.campaign.spots import captures_at
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.report.names import titles_of, top_of_scale
from foodsat_ground.passes.terrain import values_at
from foodsat_ground.report import style
from foodsat_ground.report.maps import draw_clouds, draw_map
from foodsat_ground.report.page import Page
from foodsat_ground.weather.opacity import is_cloudy

TRACK_POINTS = 24
CLEAR, LOST, TARGET = "captured clear", "lost to cloud", "target"


def _marker(kind: str, size: float, on_map: bool = True) -> dict[str, Any]:
    dot = "white" if on_map else style.BLUE
    looks: dict[str, dict[str, Any]] = {
        CLEAR: {"marker": "o", "ms": size, "mew": size / 7, "color": dot, "mec": style.INK},
        LOST: {"marker": "x", "ms": size, "mew": size / 3.5, "color": style.VERMILION},
        TARGET: {"marker": "s", "ms": 1.5 * size, "mew": size / 5, "mfc": "none", "mec": style.PURPLE},
    }
    return {"linestyle": "", **looks[kind]}


def _located(grid: Grid, latitude: Floats, longitude: Floats) -> Floats:
    """Return [x | y, place]."""
    return np.array(grid.locate(latitude, longitude))[::-1] - 0.5


def _values_on_grid(problem: Problem, targets: Floats) -> tuple[Grid, Floats]:
    """Return a grid that holds the map and all targets, and the map's values on it."""
    if not (terrain := problem.terrain):
        return problem.sky_grid, np.full(problem.sky_grid.shape, np.nan)
    grid = terrain.patches.pooled_grid
    values = (terrain.need * terrain.weight if terrain.weighted else terrain.need).astype(float)
    if not problem.targets or grid.holds(*grid.locate(*targets)).all():
        return grid, values
    return problem.sky_grid, values_at(
        values, grid, *problem.sky_grid.places(*np.indices(problem.sky_grid.shape))
    )


def _draw_tracks(axes: Axes, shown: Sequence[PassRecord], grid: Grid) -> None:
    layouts = [each for record in shown if isinstance(each := record.overflight.layout, OrbitPass)]
    frames = np.stack([each.ephemeris.frames(np.linspace(0, each.end_ms, TRACK_POINTS)) for each in layouts])
    x, y = _located(grid, *places_of(ground_points(frames[:, :, 0], frames[:, :, 3])))
    # A track that crosses the grid's seam must not be drawn back across it.
    strides = np.abs(np.diff(x, prepend=x[:, :1]))
    x[strides > np.maximum(grid.cols / 2, 4 * np.median(strides, axis=1, keepdims=True))] = np.nan
    broken = (np.pad(part, ((0, 0), (0, 1)), constant_values=np.nan).ravel() for part in (x, y))
    axes.plot(*broken, color=style.INK, linewidth=0.6 if len(layouts) < 100 else 0.2)


def _captures(shown: Sequence[PassRecord], name: str, grid: Grid) -> tuple[Floats, np.ndarray]:
    """Return [x | y, capture], and which were cloudy."""
    cloudy = np.concatenate([is_cloudy(record.opacity[record.flown[name].spots]) for record in shown])
    places = [
        captures_at(layout, record.flown[name].spots).where.T
        for record in shown
        if isinstance(layout := record.overflight.layout, OrbitPass)
    ]
    if places:
        return _located(grid, *np.hstack(places)), cloudy
    return np.array(np.divmod(shown[0].flown[name].spots, grid.cols), float)[::-1], cloudy


def _panel_grid(count: int, aspect: float) -> tuple[int, int, float]:
    """Return the rows and columns for so many maps of that height over width, and their height in inches."""
    cols = count if aspect > 2 else 2 if aspect < 0.5 or count == 4 else 3
    rows = -(-count // cols)
    return rows, cols, rows * float(np.clip(aspect * 9 / cols, 1.2, 6 if aspect > 2 else 4)) + 1.1


class _Backdrop:
    """The map and the targets, which every panel shows."""

    def __init__(self, problem: Problem) -> None:
        self._targets = (
            np.array([(each.latitude, each.longitude) for each in problem.targets]).reshape(-1, 2).T
        )
        self.grid, self._values = _values_on_grid(problem, self._targets)
        self._weighted = bool(problem.terrain and problem.terrain.weighted)
        self._limits = (0.0, 1.0) if np.isnan(self._values).all() else None
        if self._weighted:
            self._limits = 0, top_of_scale(self._values)

    def draw(self, axes: Axes, title: str, marker_size: float, with_scale: bool = False) -> None:
        label = "need × weight" if self._weighted else "predicted need"
        image = draw_map(
            axes, self._values, label, self.grid, title=title, limits=self._limits, percent=not self._weighted
        )
        if image.colorbar and not with_scale:
            image.colorbar.remove()
        if self._targets.size:
            axes.plot(*_located(self.grid, *self._targets), **_marker(TARGET, marker_size))


def add_capture_maps(page: Page, campaign: Campaign, shown_run: int, shown: Sequence[PassRecord]) -> None:
    """The first panel shows the ground tracks or the clouds, and each further one a policy."""
    problem, titles, backdrop = campaign.problem, titles_of(campaign), _Backdrop(campaign.problem)
    grid, on_map, count = backdrop.grid, bool(problem.terrain), len(titles) + 1
    captures = {name: _captures(shown, name, grid) for name in titles}
    size = float(np.clip(45 / np.sqrt(1 + len(captures["ours"][1]) + len(problem.targets)), 1.5, 5.5))
    rows, cols, height_in = _panel_grid(count, grid.rows / grid.cols)
    caption = f"Each policy's captures in run {shown_run}{', over the map that was planned on' * on_map}."
    with page.figure("captures", caption, height_in) as figure:
        first, *panels = figure.subplots(rows, cols, sharex=True, sharey=True).ravel()
        if problem.on_orbit:
            backdrop.draw(first, "ground tracks", size)
            _draw_tracks(first, shown, grid)
        elif campaign.sky:
            opacity = shown[0].opacity.reshape(grid.shape)
            draw_clouds(first, opacity, grid, title=f"clouds: {is_cloudy(opacity).mean():.0%}")
        else:
            backdrop.draw(first, "the map", size)
        first.label_outer()
        for axes, (name, (points, cloudy)) in zip(panels, captures.items(), strict=False):
            backdrop.draw(axes, titles[name], size, with_scale=on_map and axes is panels[len(titles) - 1])
            axes.plot(*points[:, cloudy], **_marker(LOST, size))
            axes.plot(*points[:, ~cloudy], **_marker(CLEAR, size, on_map))
            axes.label_outer()
        for unused in panels[len(titles) :]:
            unused.remove()
        kinds = [CLEAR, *[LOST] * bool(campaign.sky), *[TARGET] * bool(problem.targets)]
        handles = [Line2D([], [], label=kind, **_marker(kind, 6, on_map)) for kind in kinds]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(kinds), frameon=False)
