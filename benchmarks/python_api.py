"""Every public Python function on a small and a large input: its first call in a process, and its second.

The first call includes all imports, but numba's cache is warm. A case may use what earlier ones wrote.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

import foodsat_ground as fg
from benchmarks.commands import ROOT, write_arrays
from benchmarks.measure import Figure, duration_text, real_data, run_process
from foodsat_ground.mission.demo.stage import write_blue_marble, write_demo_inputs
from tests.networks import mobile_network

AFRICA_DEG = (-18, -35, 52, 37)
MISSION = """need = "need.tif"
mission = "pass"
spacecraft = "cubesat.toml"
targets = "towns.csv"
from = 2026-06-01
days = 7
constellation = {{ altitude_km = 520, local_time = "10:30", satellites = {satellites} }}
"""
TIMER = """
import json, pathlib, shutil, sys, tempfile, time

def copy_of(folder):
    return shutil.copytree(folder, tempfile.mkdtemp(dir="."), dirs_exist_ok=True)

def cubesats(satellites):
    orbit = {"altitude_km": 520, "local_time": "10:30", "satellites": satellites}
    files = {"spacecraft": "cubesat.toml", "targets": "towns.csv"}
    return files | {"constellation": orbit, "start": "2026-06-01", "days": 7, "replace": True}

times = []
for _ in range(2):
    wall, cpu = time.perf_counter(), time.process_time()
    import foodsat_ground as fg, numpy as np
    eval(sys.argv[1])
    times.append([time.perf_counter() - wall, time.process_time() - cpu])
pathlib.Path("times.json").write_text(json.dumps(times))
"""

# By function and input. A week has one CubeSat, and a fleet is ten of them for that week.
CASES = {
    "train_model: 37 sites": "fg.train_model('nigeria.tif', 'survey.csv', out='run')",
    "export_model: the flight network": "fg.export_model('run')",
    "export_model: a MobileNet, 4 times as wide": "fg.export_model('mobile.tflite', input_range=(0, 1))",
    "map_need: 650×500 pixels": "fg.map_need('run', 'nigeria.tif', out='need.tif')",
    "map_need: 3,500×3,600 pixels": "fg.map_need('run', 'africa.tif', area='all', insist=True)",
    "fit_weather: 320×320 pixels": "fg.fit_weather('masks.npy')",
    "fit_weather: 4,000×4,000 pixels": "fg.fit_weather('large-masks.npy')",
    "find_route: 33×33 cells": "fg.find_route(np.load('small.npy'), (0, 0), cost='need')",
    "find_route: 1,000×1,000 cells": "fg.find_route(np.load('large.npy'), (0, 0), cost='need')",
    "path_probability: 33×33, 1,000 draws": "fg.path_probability(np.load('small.npy'), (0, 0), 0.05, 1000)",
    "path_probability: 1,000×1,000, 20 draws": "fg.path_probability(np.load('large.npy'), (0, 0), 0.05, 20)",
    "plan_route: 33×33 cells": "fg.plan_route('small.npy', out='small')",
    "plan_route: 1,000×1,000 cells": "fg.plan_route('large.npy', out='large')",
    "plan_route: with `map_need` and its model": "fg.plan_route(fg.map_need('run', 'flight.tif'))",
    "plan_passes: a week": "fg.plan_passes('need.tif', **cubesats(1), out='week')",
    "plan_passes: a fleet": "fg.plan_passes('need.tif', **cubesats(10), out='fleet')",
    "simulate: the small route, 200 runs": "fg.simulate('small', runs=200)",
    "simulate: the large route, 20 runs": "fg.simulate('large', runs=20)",
    "simulate: the week, 10 runs": "fg.simulate('week', runs=10, out='week-flown')",
    "simulate: the fleet, 10 runs": "fg.simulate('fleet', runs=10, out='fleet-flown')",
    "coverage: the week": "fg.coverage('week', 'week-flown')",
    "coverage: the fleet": "fg.coverage('fleet', 'fleet-flown')",
    "pass_environment: the week": "fg.pass_environment('week').reset(seed=0)",
    "pass_environment: the fleet": "fg.pass_environment('fleet').reset(seed=0)",
    "build: the week, then from the cache": "fg.build('week.toml')",
    "build: the fleet, then from the cache": "fg.build('fleet.toml')",
    "sweep: the week, in 2 combinations": "fg.sweep('week.toml', {'lookahead': [True, False]})",
    "sweep: the fleet, in 2 combinations": "fg.sweep('fleet.toml', {'lookahead': [True, False]})",
    "upgrade: 7 passes of 0.1.0": "fg.upgrade(copy_of('passes-0.1.0'))",
    "upgrade: the fleet, which is up to date": "fg.upgrade('fleet')",
}
FULL_ON_REAL_DATA = {
    "train_model: 774 sites": "fg.train_model('data/nigeria/day.tif', 'data/nigeria/survey.csv')",
}


def write_inputs(folder: Path) -> None:
    write_arrays(folder)
    write_demo_inputs(folder)
    write_blue_marble(folder / "africa.tif", AFRICA_DEG)
    np.save(folder / "large-masks.npy", zoom(np.random.default_rng(0).random((500, 500)), 8, order=1) > 0.6)
    (folder / "mobile.tflite").write_bytes(mobile_network(width=4).tflite())
    (folder / "week.toml").write_text(MISSION.format(satellites=1))
    (folder / "fleet.toml").write_text(MISSION.format(satellites=10))
    shutil.copytree(ROOT / "tests/stored/passes-0.1.0", folder / "passes-0.1.0")


def _compiled() -> dict[Path, float]:
    return {path: path.stat().st_mtime for path in Path(fg.__file__).parent.rglob("*.nbc")}


def timed(name: str, call: str, folder: Path) -> Figure:
    """A process in which numba had to compile does not count, and is run again."""
    for _ in range(2):
        shutil.rmtree(folder / "foodsat-cache", ignore_errors=True)
        before = _compiled()
        run_process(sys.executable, "-c", TIMER, call, cwd=folder)
        if _compiled() == before:
            break
    (first_s, first_cpu_s), (again_s, again_cpu_s) = json.loads((folder / "times.json").read_text())
    cpu = f"CPU {duration_text(first_cpu_s)} and {duration_text(again_cpu_s)}"
    return Figure(name, first_s, "s", note=f"again {duration_text(again_s)}; {cpu}")


def figures(full: bool) -> Iterator[Figure]:
    assert {name for name in fg.__all__ if name.islower()} == {name.partition(":")[0] for name in CASES}
    with tempfile.TemporaryDirectory() as scratch:
        folder, cases = Path(scratch), CASES
        write_inputs(folder)
        if full and (data := real_data()):
            (folder / "data").symlink_to(data)
            cases = CASES | FULL_ON_REAL_DATA
        for name, call in cases.items():
            yield timed(name, call, folder)
