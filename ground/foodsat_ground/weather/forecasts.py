"""Forecasts of cloud, as the chance of cloud in each cell on each day of a plan."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, timezone
from pathlib import Path

import numpy as np

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.maps.need_map import Layer, cell_for_cell, check_shares
from foodsat_ground.weather.history.files import read_scenes, scenes_in
from foodsat_ground.weather.history.finding import cloud_files
from foodsat_ground.weather.history.scene import CloudScene
from foodsat_shared import FoodsatError

DAY = timedelta(1)
MAX_DAYS = 400
NIGHT_WEIGHT = 1e-6  # a step at night counts only on a day that has no other


def _middles(scenes: list[CloudScene]) -> list[datetime]:
    """Return when each scene holds. A whole day, which files stamp with its midnight, counts from noon."""
    stepped = any(scene.time and scene.time.time() != time.min for scene in scenes)
    return [
        scene.time if stepped and scene.time else datetime.combine(scene.day, time(12), timezone.utc)
        for scene in scenes
        if scene.day
    ]


def _goes_by_date(scenes: list[CloudScene], start: datetime | None, in_folder: bool) -> bool:
    """A date in a name may be the day of issue, so it counts only where the names read as a series."""
    named = [scene for scene in scenes if not scene.time]
    if not all(scene.day for scene in named):
        return False
    if len({(scene.day, scene.grid) for scene in named}) < len(named):
        return False
    return in_folder or not start or all(scene.day and scene.day >= start.date() for scene in named)


def _by_day(scenes: list[CloudScene], start: datetime | None, in_folder: bool) -> dict[int, list[CloudScene]]:
    if not _goes_by_date(scenes, start, in_folder):
        mend = "Give a file for each day, named with that day, as in 2026-05-31.tif."
        if timed := next((scene for scene in scenes if scene.time), None):
            raise FoodsatError(
                f"{timed.path}: it states its times, but another forecast has no day of its own. {mend}"
            )
        one_band = {(scene.path, scene.address): scene.index for scene in scenes}
        if stack := next((s for s in scenes if s.index != one_band[s.path, s.address]), None):
            raise FoodsatError(f"{stack.path}: it has {stack.count:,} bands, without a day for each. {mend}")
        return {day: [scene] for day, scene in enumerate(scenes)}
    moments = _middles(scenes)
    first = start or datetime.combine(min(moments), time.min, timezone.utc)
    newest: dict[tuple[datetime, Grid], datetime] = {}
    for scene, moment in zip(scenes, moments, strict=True):
        if scene.issued:
            newest[moment, scene.grid] = max(scene.issued, newest.get((moment, scene.grid), scene.issued))
    days: dict[int, list[CloudScene]] = {}
    for scene, moment in zip(scenes, moments, strict=True):
        current = not scene.issued or scene.issued == newest[moment, scene.grid]
        if current and 0 <= (day := (moment - first) // DAY) < MAX_DAYS:
            days.setdefault(day, []).append(scene)
    if not days:
        raise FoodsatError(
            f"{scenes[0].path}: the forecast runs from {min(moments):%Y-%m-%d} to {max(moments):%Y-%m-%d}, "
            f"but the plan starts at {first:%Y-%m-%d %H:%M} UTC. Give a forecast for the plan's days."
        )
    return days


def _on_grid(scene: CloudScene, values: np.ndarray, valid: np.ndarray, grid: Grid) -> Layer:
    from foodsat_ground.data.maps.regrid import regrid

    if scene.kind or scene.unit not in (None, "share", "percent"):
        raise FoodsatError(
            f"{scene.path}: it holds {scene.kind or scene.unit}, not the chance of cloud. Give total cloud "
            "cover."
        )
    cover = np.where(valid, values / (100 if scene.unit == "percent" else 1), np.nan).astype(np.float32)
    if scene.grid.crs and grid.crs:
        laid = regrid(lambda window: cover[window.slices], scene.grid, grid)
    else:
        laid = cell_for_cell(scene.path, cover, grid)
    return np.where((laid > 1) & (laid < 1.001), np.float32(1), laid)  # packing rounds full cover up


def _daylight(scene: CloudScene, longitude: Floats | None) -> Floats | float:
    """Weigh a step by how high the sun stands, since pictures are taken by day."""
    if scene.time is None or longitude is None:
        return 1.0
    hour_angle = np.radians(15 * (scene.time.hour + scene.time.minute / 60 - 12) + longitude)
    return np.maximum(np.cos(hour_angle), NIGHT_WEIGHT)


def read_forecasts(paths: Sequence[Path], grid: Grid, from_unix_s: float | None) -> list[Layer]:
    """Return p(cloud) for each 24 hours from the plan's start, up to the last that is forecast.

    NaN marks what is unknown. With no start, the first day forecast is the first. Undated files go in order.
    """
    scenes = [scene for path in paths for file in cloud_files(path) for scene in scenes_in(file, dated=False)]
    if not scenes:
        return []
    start = None if from_unix_s is None else datetime.fromtimestamp(from_unix_s, timezone.utc)
    days = _by_day(scenes, start, any(path.is_dir() for path in paths))
    longitude = places[1] if (places := grid.all_places()) else None
    layers = [np.full(grid.shape, np.nan, np.float32)] * (max(days) + 1)
    for day, steps in days.items():
        total, weights = np.zeros((2, *grid.shape))
        for scene, (values, valid) in zip(steps, read_scenes(steps, None), strict=True):
            cover = _on_grid(scene, values, valid, grid)
            if (known := ~np.isnan(cover)).any():
                check_shares(scene.path, cover, "the chance of cloud", "")
                weight = known * _daylight(scene, longitude)
                total, weights = total + weight * np.nan_to_num(cover), weights + weight
        if not weights.any():
            raise FoodsatError(
                f"{steps[0].path}: it has no data over the need map. Give a forecast for that area."
            )
        layers[day] = (total / np.where(weights > 0, weights, np.nan)).clip(0, 1).astype(np.float32)
    return layers
