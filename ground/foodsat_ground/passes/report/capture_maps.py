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
from foodsat_ground.passes.campaign.spots import places_of_spots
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


def _backdrop(problem: Problem, targets: Floats) -> tuple[Grid, Floats]:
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
        places_of_spots(layout, record.flown[name].spots)
        for record in shown
        if isinstance(layout := record.overflight.layout, OrbitPass)
    ]
    if places:
        return _located(grid, *np.hstack(places)), cloudy
    return np.array(np.divmod(shown[0].flown[name].spots, grid.cols), float)[::-1], cloudy


def add_capture_maps(page: Page, campaign: Campaign, shown_run: int, shown: Sequence[PassRecord]) -> None:
    problem, titles = campaign.problem, titles_of(campaign)
    targets = np.array([(each.latitude, each.longitude) for each in problem.targets]).reshape(-1, 2).T
    grid, values = _backdrop(problem, targets)
    weighted, aspect = bool(problem.terrain and problem.terrain.weighted), grid.rows / grid.cols
    limits = (0, top_of_scale(values)) if weighted else (0, 1) if np.isnan(values).all() else None
    captures = {name: _captures(shown, name, grid) for name in titles}
    size = float(np.clip(45 / np.sqrt(1 + len(captures["ours"][1]) + len(problem.targets)), 1.5, 5.5))
    count = len(titles) + 1
    panel_cols = count if aspect > 2 else 2 if aspect < 0.5 or count == 4 else 3
    panel_rows = -(-count // panel_cols)
    height_in = panel_rows * float(np.clip(aspect * 9 / panel_cols, 1.2, 6 if aspect > 2 else 4)) + 1.1
    on_map = bool(problem.terrain)
    over = ", over the map that was planned on" * on_map
    with page.figure("captures", f"Run {shown_run}: each policy's captures{over}.", height_in) as figure:
        every = figure.subplots(panel_rows, panel_cols, sharex=True, sharey=True).ravel()
        for axes, name in zip(every, [None, *titles, None], strict=False):
            if axes is not every[0] and not name:
                axes.remove()
                continue
            if not name and campaign.sky and not problem.on_orbit:
                opacity = shown[0].opacity.reshape(grid.shape)
                draw_clouds(axes, opacity, grid, title=f"clouds: {is_cloudy(opacity).mean():.0%}")
                axes.label_outer()
                continue
            label = "need × weight" if weighted else "predicted need"
            title = titles[name] if name else "ground tracks" if problem.on_orbit else "the map"
            image = draw_map(axes, values, label, grid, title=title, limits=limits, percent=not weighted)
            if image.colorbar and not (axes is every[count - 1] and problem.terrain):
                image.colorbar.remove()
            if problem.targets:
                axes.plot(*_located(grid, *targets), **_marker(TARGET, size))
            if name:
                points, cloudy = captures[name]
                axes.plot(*points[:, cloudy], **_marker(LOST, size))
                axes.plot(*points[:, ~cloudy], **_marker(CLEAR, size, on_map))
            elif problem.on_orbit:
                _draw_tracks(axes, shown, grid)
            axes.label_outer()
        kinds = [CLEAR, *[LOST] * bool(campaign.sky), *[TARGET] * bool(problem.targets)]
        handles = [Line2D([], [], label=kind, **_marker(kind, 6, on_map)) for kind in kinds]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(kinds), frameon=False)
