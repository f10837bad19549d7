"""How the time and the memory of planning passes grow with ten times the satellites, days or targets.

The inputs are ones that nothing was tuned to: a Walker constellation over South-East Asia. A few satellites
cross the region by luck in a few days, so the smaller plan's cost is the mean over ten spans of days, which
together make the longer plan. Only for more targets, whose passes stay the same, is it the first span's.

The time is the CPU time of `plan_passes` in a process that has planned before, so start-up is left out.
The memory is the peak of what the call allocates, in a run of its own, since tracing slows it down.
The products are left out of all but one mission, since their fixed cost would also flatter a ratio.
"""

import contextlib
import gc
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from affine import Affine

import foodsat_ground as fg
from benchmarks.measure import Figure, duration_text
from foodsat_ground.data.grid import WGS84, Grid
from foodsat_ground.data.maps.need_map import NeedMap, write_need_map

FACTOR, MOST_GROWTH = 10, 12
WEST, SOUTH, EAST, NORTH = 98, 12, 108, 17
FREE = """
[attitude]
max_rate_deg_s = 1.5
max_accel_deg_s2 = 0.3
max_off_nadir_deg = 28
[imager]
footprint_km = 25
capture_mb = 40
[lookahead]
"""
LIMITED = f"""{FREE}
[power]
battery_wh = 30
reserve_wh = 10
solar_w = 15
idle_w = 8
imaging_w = 15
slew_w = 10
downlink_w = 10
[storage]
capacity_mb = 4000
[[station]]
lat = 1.35
lon = 103.8
downlink_mbit_s = 2
"""


class Size(NamedTuple):
    satellites: int
    days: int
    targets: int


class Mission(NamedTuple):
    name: str
    has_map: bool
    size: Size  # the smaller one
    grown: tuple[str, ...] = Size._fields
    pitch: bool = False
    cloud: bool = True
    products: bool = False


MAP = Mission("a map", True, Size(3, 5, 0), ("satellites", "days"))
TARGETS = Mission("targets", False, Size(3, 5, 150), pitch=True)
BOTH = Mission("a map and targets", True, Size(3, 5, 150))
# So many that even the larger plans cannot capture them all, which would end the search at once.
CLOUDLESS = Mission("targets without cloud", False, Size(3, 5, 2500), ("satellites", "days"), cloud=False)
CROWDED = Mission("crowded targets without cloud", False, Size(3, 5, 400), ("targets",), True, cloud=False)
PRODUCTS = Mission("a map and targets, and the products", True, Size(3, 5, 100), products=True)
MISSIONS = MAP, TARGETS, BOTH, CLOUDLESS, CROWDED, PRODUCTS
# Without --full: a mission, whether it has a battery and a station, and whether its memory is measured.
QUICK = (
    (MAP, False, False),
    (TARGETS, False, False),
    (BOTH, True, True),
    (CLOUDLESS, True, True),
    (CROWDED, False, False),
    (PRODUCTS, True, False),
)


def _write_map(path: Path) -> Path:
    step_deg = 0.05
    shape = round((NORTH - SOUTH) / step_deg), round((EAST - WEST) / step_deg)
    rows, cols = np.indices(shape)
    need = 0.3 + 0.15 * np.sin(rows / 23) * np.cos(cols / 17) + 0.05 * np.random.default_rng(0).random(shape)
    grid = Grid(*shape, Affine(step_deg, 0, WEST, 0, -step_deg, NORTH), WGS84)
    write_need_map(path, NeedMap(need.astype(np.float32), None, grid))
    return path


def _write_targets(path: Path, count: int) -> Path:
    rows = np.random.default_rng(1).uniform((SOUTH, WEST, 0.1), (NORTH, EAST, 1), (count, 3))
    np.savetxt(path, rows, "%.4f", ",", header="latitude,longitude,worth", comments="")
    return path


def planning(folder: Path, mission: Mission, spacecraft: str, size: Size, span: int = 0) -> Callable[[], int]:
    """Write the inputs, and return a call that plans on them and counts the passes."""
    attitude = f"[attitude]\npitch = {str(mission.pitch).lower()}"
    (folder / "spacecraft.toml").write_text(spacecraft.replace("[attitude]", attitude), encoding="utf-8")
    need = _write_map(folder / "need.tif") if mission.has_map else None
    options: dict[str, Any] = {
        "constellation": f"altitude_km=550,local_time=11:00,satellites={size.satellites},planes=3",
        "spacecraft": folder / "spacecraft.toml",
        "start": str(date(2026, 3, 1) + timedelta(span * size.days)),
        "days": size.days,
        "budget": 20,
        "cloud": mission.cloud,
        "products": mission.products,
    }
    if size.targets:
        options["targets"] = _write_targets(folder / "targets.csv", size.targets)

    def plan() -> int:
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
            return len(fg.plan_passes(need, out=Path(out, "bundle"), **options).summary["passes"])

    return plan


def _cpu_seconds_and_passes(plan: Callable[[], int]) -> tuple[float, int]:
    gc.collect()
    started = time.process_time()
    passes = plan()
    return time.process_time() - started, passes


def _peak_mb(plan: Callable[[], int]) -> float:
    gc.collect()
    tracemalloc.start()
    plan()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _growth(folder: Path, mission: Mission, limited: bool, with_memory: bool) -> Iterator[Figure]:
    spacecraft, small = LIMITED if limited else FREE, mission.size
    planning(folder, mission, spacecraft, small)()  # loads the libraries
    spans = []
    for span in range(FACTOR):
        plan = planning(folder, mission, spacecraft, small, span)
        spans.append((*_cpu_seconds_and_passes(plan), _peak_mb(plan) if with_memory else 0))
    for axis in mission.grown:
        small_s, few, small_mb = spans[0] if axis == "targets" else np.mean(spans, axis=0)
        count = getattr(small, axis)
        plan = planning(folder, mission, spacecraft, small._replace(**{axis: FACTOR * count}))
        limits = "with a battery and a station" if limited else "with no battery or station"
        name = f"{mission.name}, {limits}: {count:,} to {FACTOR * count:,} {axis}"
        seconds, many = _cpu_seconds_and_passes(plan)
        note = f"{duration_text(small_s)} to {duration_text(seconds)}, for {few:.0f} and {many} passes"
        yield Figure(f"{name}, CPU time", seconds / small_s, "×", at_most=MOST_GROWTH, note=note)
        if with_memory:
            peak_mb = _peak_mb(plan)
            note = f"{small_mb:,.1f} to {peak_mb:,.1f} MB"
            yield Figure(f"{name}, memory", peak_mb / small_mb, "×", at_most=MOST_GROWTH, note=note)


def figures(full: bool) -> Iterator[Figure]:
    gc.set_threshold(200_000)  # as the `foodsat` command does
    with tempfile.TemporaryDirectory() as folder:
        for case in product(MISSIONS, (False, True), (True,)) if full else QUICK:
            yield from _growth(Path(folder), *case)
