"""Cloud history: files and folders of scenes, in order of date, under one legend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.files.companions import DATES_BESIDE
from foodsat_ground.data.grid import Grid
from foodsat_ground.progress import track
from foodsat_ground.weather.history.choosing import choose_legend
from foodsat_ground.weather.history.dates import read_dates
from foodsat_ground.weather.history.files import read_scenes, scenes_in
from foodsat_ground.weather.history.finding import cloud_files
from foodsat_ground.weather.history.legend import Legend, Mask, Unit
from foodsat_ground.weather.history.scene import MAX_SCENES, CloudScene, check_size
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared import FoodsatError

OVERPASS_HOUR = 10.5  # local solar time, when most imaging satellites pass
MOST_PIXEL_RATIO = 1.25
SLOW_FROM_SCENES, SLOW_FROM_PIXELS = 200, 2**27


@dataclass(frozen=True)
class History:
    name: str
    scenes: list[CloudScene]
    legend: Legend
    fill: float | None

    @property
    def dates(self) -> list[date] | None:
        days = [scene.day for scene in self.scenes if scene.day]
        return days if len(days) == len(self.scenes) else None

    def masks(self) -> Iterator[tuple[Mask, Mask]]:
        """Yield which pixels of each scene are cloudy, and which are valid."""
        for scene, (values, valid) in zip(self.scenes, read_scenes(self.scenes, self.fill), strict=True):
            yield self.legend.decode(values, valid, str(scene.path))

    def pixel_km(self) -> float | None:
        """Return the side of a square as large as a pixel, or None where a scene is not georeferenced."""
        paths = {scene.grid: scene.path for scene in self.scenes}
        if not all(grid.crs for grid in paths):
            return None
        sizes = np.array([grid.cell_size_m() for grid in paths]) / 1000
        finest, coarsest = sizes[:, 0].argmin(), sizes[:, 0].argmax()
        if sizes[coarsest, 0] > MOST_PIXEL_RATIO * sizes[finest, 0]:
            names = list(paths.values())
            raise FoodsatError(
                f"{names[coarsest]}: its pixels are {sizes[coarsest, 0]:.3g} km, but those of "
                f"{names[finest]} are {sizes[finest, 0]:.3g} km, and a chain has one step. "
                "Give scenes of one pixel size."
            )
        return float(f"{np.sqrt(sizes.prod(axis=1)).mean():.5g}") if np.isfinite(sizes).all() else None


def _one_step_a_day(scenes: list[CloudScene]) -> list[CloudScene]:
    """Of a series with several steps a day, keep those nearest to the hour at which pictures are taken."""
    grids = {scene.grid for scene in scenes if scene.time and scene.grid.crs}
    east_hours = {grid: float(grid.places(grid.rows // 2, grid.cols // 2)[1]) / 15 for grid in grids}
    days: dict[tuple[Grid, date], list[tuple[float, int]]] = {}
    for index, scene in enumerate(scenes):
        if scene.time:
            hours = scene.time.hour + scene.time.minute / 60 + east_hours.get(scene.grid, 0) - OVERPASS_HOUR
            days.setdefault((scene.grid, scene.time.date()), []).append((abs((hours + 12) % 24 - 12), index))
    nearest = {day: min(steps)[0] for day, steps in days.items()}
    dropped = {index for day, steps in days.items() for hours, index in steps if hours > nearest[day]}
    return [scene for index, scene in enumerate(scenes) if index not in dropped]


def _in_one_unit(scenes: list[CloudScene]) -> tuple[list[CloudScene], Unit | None]:
    units = {scene.unit for scene in scenes}
    if units == {"percent", "share"}:
        in_percent = [
            replace(s, scale=100 * s.scale, offset=100 * s.offset, unit="percent") if s.unit == "share" else s
            for s in scenes
        ]
        return in_percent, "percent"
    if len(units) > 1 and units != {"share", None}:
        odd = next(scene for scene in scenes if scene.unit != scenes[0].unit)
        raise FoodsatError(
            f"{odd.path}: its unit is {odd.unit or 'not stated'}, but that of {scenes[0].path} is "
            f"{scenes[0].unit or 'not stated'}. Give one kind of file at a time."
        )
    return scenes, scenes[0].unit


def _with_dates(scenes: list[CloudScene], dates_file: Path) -> list[CloudScene]:
    days = read_dates(dates_file)
    if len(days) != len(scenes):
        raise FoodsatError(
            f"{dates_file}: it has {len(days):,} dates for {len(scenes):,} scenes. Give one date, such as "
            "2024-01-31, for each scene in order, and none in a title. In .npy, dates are the first axis."
        )
    return [replace(scene, day=day) for scene, day in zip(scenes, days, strict=True)]


def _list_scenes(
    name: str, paths: Sequence[Path], variable: str | None, dates_file: Path | None
) -> list[CloudScene]:
    """Return the scenes with their dates, in order of date if all have one."""
    files = [file for path in paths for file in cloud_files(path)]
    scenes: list[CloudScene] = []
    for file in track(files, "Opening clouds") if len(files) >= SLOW_FROM_SCENES else files:
        own, beside = scenes_in(file, bool(dates_file), variable), file.path.with_name(DATES_BESIDE)
        if not dates_file and len(own) > 1 and file.path.suffix.lower() == ".npy" and beside.is_file():
            own = _with_dates(own, beside)
        scenes += own
        if len(scenes) > 2 * MAX_SCENES:  # refuse too many before opening the rest
            scenes = scenes if dates_file else _one_step_a_day(scenes)
            check_size(name, len(scenes))
    scenes = scenes if dates_file else _one_step_a_day(scenes)
    check_size(name, len(scenes))
    if dates_file:
        scenes = _with_dates(scenes, dates_file)
    if all(scene.day for scene in scenes):
        scenes.sort(key=lambda scene: scene.day or date.min)
    return scenes


def _values(scenes: list[CloudScene], fill: float | None) -> Iterator[tuple[NDArray, Mask]]:
    pixels = sum(scene.grid.rows * scene.grid.cols for scene in scenes)
    if len(scenes) >= SLOW_FROM_SCENES or pixels >= SLOW_FROM_PIXELS:
        return track(read_scenes(scenes, fill), "Checking cloud values", len(scenes))
    return read_scenes(scenes, fill)


def _check_nodata(scenes: list[CloudScene], legend: Legend) -> None:
    """A GIS often declares 0 or 1 as nodata only to make that class transparent."""
    if scene := next((scene for scene in scenes if scene.nodata in (0, 1) and not scene.offset), None):
        meaning = "cloud" if bool(scene.nodata) == (legend.cloudy_below is None) else "clear sky"
        raise FoodsatError(
            f"{scene.path}: it marks {scene.nodata:g} as no data, but that value can also mean {meaning}. "
            f"Give --fill {scene.nodata:g} if it is fill, or else --fill -1."
        )


def open_history(
    paths: Sequence[Path],
    coding: CloudCoding,
    dates_file: Path | None = None,
    usual: Legend | None = None,
) -> History:
    name = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    scenes, unit = _in_one_unit(_list_scenes(name, paths, coding.cloud_variable, dates_file))
    odd = next((scene for scene in scenes if scene.kind != scenes[0].kind), None)
    if odd and coding.coding == "auto":
        raise FoodsatError(
            f"{odd.path}: by its name it is another kind of file than {scenes[0].path}. Give one kind at a "
            "time."
        )
    legend = choose_legend(name, scenes[0].kind, unit, _values(scenes, coding.fill), coding, usual)
    if coding.fill is None and legend.kind in ("mask", "threshold") and unit != "kelvin":
        _check_nodata(scenes, legend)
    return History(name, scenes, legend, coding.fill)
