"""What ten times the input costs `simulate` and `coverage`, in CPU time within one warm process.

Each figure is the larger of two ratios: that of the whole function, and that of its work without the
report's pictures, whose fixed cost would flatter it. The map, the towns and the spacecraft are made up.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import tomlkit
from scipy.ndimage import gaussian_filter

import foodsat_ground as fg
from benchmarks.measure import Figure, duration_text
from foodsat_ground.report.page import Page
from foodsat_shared.tables import csv_text
from foodsat_shared.times import utc_text
from tests.passes import write_map
from tests.spacecraft import POWER, spacecraft

MOST_RATIO = 12
WEST, NORTH, SIDE_DEG, STEP_DEG = 100.0, 22.0, 9.0, 0.1
START, START_UNIX_MS = "2026-09-14", 1_789_344_000_000
ATTITUDE = {"max_rate_deg_s": 2.2, "max_accel_deg_s2": 0.4, "settle_s": 4, "max_off_nadir_deg": 32}
STATION = {"lat": 13.7, "lon": 100.5, "downlink_mbit_s": 4}
USUAL = {"satellites": 2, "days": 8, "targets": 20}
CAPTURES_A_LOG = 12


class Cost(NamedTuple):
    whole_s: float
    work_s: float  # without drawing pictures


def _cost(job: Callable[[], object]) -> Cost:
    drawing_s, figure = [], Page.figure

    @contextmanager
    def timed_figure(*arguments: Any) -> Iterator[Any]:
        started = time.process_time()
        with figure(*arguments) as drawn:
            yield drawn
        drawing_s.append(time.process_time() - started)

    with mock.patch.object(Page, "figure", timed_figure):
        started = time.process_time()
        job()
        whole_s = time.process_time() - started
    return Cost(whole_s, whole_s - sum(drawing_s))


def _tenfold(name: str, small: Callable[[], object], large: Callable[[], object]) -> Figure:
    """The small job runs before and after the large one, and its quicker run counts."""
    first, many, again = _cost(small), _cost(large), _cost(small)
    few = min(first, again)
    times = [" to ".join(map(duration_text, pair)) for pair in zip(few, many, strict=True)]
    ratio = max(many.whole_s / few.whole_s, many.work_s / few.work_s)
    return Figure(name, ratio, "×", at_most=MOST_RATIO, note="{}; without pictures, {}".format(*times))


def _places(number: int, seed: int) -> list[dict[str, float]]:
    offsets = np.random.default_rng(seed).uniform(0, SIDE_DEG, (number, 2)).round(5).tolist()
    return [{"latitude": NORTH - south, "longitude": WEST + east} for south, east in offsets]


class Inputs:
    """Writes the inputs into a folder, and plans each bundle once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._numbers, self._bundles = folder, count(), dict[str, Path]()
        side = round(SIDE_DEG / STEP_DEG)
        hills = gaussian_filter(np.random.default_rng(18).normal(size=(side, side)), 5)
        self.need = write_map(folder / "need.tif", 0.35 + 0.1 * hills / hills.std(), WEST, NORTH, STEP_DEG)
        craft = spacecraft(ATTITUDE, 28, power=POWER, storage={"capacity_mb": 5000}, station=[STATION])
        (folder / "craft.toml").write_text(tomlkit.dumps(craft), encoding="utf-8")

    def fresh_path(self) -> Path:
        return self.folder / str(next(self._numbers))

    def bundle(self, **sizes: int) -> Path:
        satellites, days, targets = sizes = (USUAL | sizes).values()
        if (key := str(list(sizes))) not in self._bundles:
            towns = [row | {"name": f"Town {at}"} for at, row in enumerate(_places(targets, 0))]
            (self.folder / "towns.csv").write_text(csv_text(list(towns[0]), towns), encoding="utf-8")
            self._bundles[key] = fg.plan_passes(
                self.need,
                constellation={"altitude_km": 540, "local_time": "11:00", "satellites": satellites},
                spacecraft=self.folder / "craft.toml",
                targets=self.folder / "towns.csv",
                start=START,
                days=days,
                products=False,
                out=self.fresh_path(),
            ).path
        return self._bundles[key]

    def logs(self, number: int) -> Path:
        """Return a folder of that many logs, one for each hour."""
        (folder := self.fresh_path()).mkdir()
        for log in range(number):
            rows = [
                row
                | {"start_utc": utc_text(START_UNIX_MS + log * 3_600_000 + at * 4000), "cloud": at % 3 / 2}
                for at, row in enumerate(_places(CAPTURES_A_LOG, log))
            ]
            (folder / f"{log}.csv").write_text(csv_text(list(rows[0]), rows), encoding="utf-8")
        return folder

    def simulation(self, bundle: Path, runs: int = 3, **options: Any) -> Callable[[], Any]:
        return lambda: fg.simulate(bundle, runs=runs, out=self.fresh_path(), **options)

    def coverage(self, bundle: Path, logs: Path | None = None) -> Callable[[], Any]:
        """With no `logs`, it counts a simulated flight of the bundle."""
        logs = logs or self.simulation(bundle, runs=1)().path / "captures.csv"
        return lambda: fg.coverage(bundle, logs, out=self.fresh_path())


def figures(full: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(Path(scratch))
        usual = inputs.bundle()
        inputs.coverage(usual)()  # loads and compiles what both need
        for name, size in USUAL.items():
            large, change = inputs.bundle(**{name: 10 * size}), f"{size} to {10 * size} {name}"
            yield _tenfold(f"simulate, {change}", inputs.simulation(usual), inputs.simulation(large))
            yield _tenfold(f"coverage, {change}", inputs.coverage(usual), inputs.coverage(large))
        yield _tenfold("simulate, 10 to 100 runs", *(inputs.simulation(usual, runs) for runs in (10, 100)))
        daily = (inputs.simulation(inputs.bundle(days=days), 1, replan_every_h=24) for days in (8, 80))
        yield _tenfold("simulate with an upload a day, 8 to 80 days", *daily)
        yield _tenfold(
            "coverage, 200 to 2,000 logs",
            *(inputs.coverage(usual, inputs.logs(logs)) for logs in (200, 2000)),
        )
