"""Every command as a whole process: cold, with numba's cache empty, and then warm."""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

from benchmarks.measure import Figure, duration_text, real_data, run_process

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
WARM_RUNS = 2

# Each with its most seconds, if it has a target. `small` has 33×33 cells and `large` 1,000×1,000.
COMMANDS = {
    "foodsat --help": 0.2,
    "foodsat plan --help": None,
    "foodsat build demo/mission.toml --out bundle": None,
    "foodsat inspect bundle": None,
    "foodsat inspect demo/week/bundle": None,
    "foodsat upgrade bundle": None,
    "foodsat train --imagery demo/nigeria.tif --survey demo/survey.csv --out trained": None,
    "foodsat export run --out exported": None,
    "foodsat map run demo/nigeria.tif --out need.tif": None,
    "foodsat clouds masks.npy --out weather.json": None,
    "foodsat route small.npy": 2,
    "foodsat route large.npy": 2,
    "foodsat route bundle/need.tif --samples 1000 --out route": 2,
    "foodsat plan small.npy --out small": 2,
    "foodsat plan large.npy --out large": 2,
    "foodsat plan small.npy --mission pass --budget 8 --out small": None,
    "foodsat plan large.npy --mission pass --budget 20 --out large": None,
    "foodsat simulate bundle --imagery demo/flight.tif --out report": None,
    "foodsat simulate bundle --name pass --imagery demo/flight.tif --out report": None,
    "foodsat plan demo/week/bundle/need.tif --mission pass --spacecraft demo/cubesat.toml --targets "
    "demo/towns.csv "
    "--constellation altitude_km=520,local_time=10:30 --from 2026-06-01 --days 7 --replace --out week": None,
    "foodsat simulate week --runs 10 --out flown": None,
    "foodsat simulate week --runs 10 --imagery demo/nigeria.tif --out flown": None,
    "foodsat coverage week flown --out coverage": None,
    "foodsat sweep demo/week.toml --vary lookahead=on,off --out sweep-$run": None,
    "foodsat hil bundle --link local --out hil": None,
    "foodsat-onboard selftest bundle": None,
    "foodsat-onboard run bundle demo/report/frame.ppm": None,
    "foodsat-onboard triage bundle demo/report/frame.ppm": None,
    "foodsat-onboard bench bundle": None,
    "foodsat-fly bundle demo/report/frame.ppm": None,
}
ON_REAL_DATA = {
    "foodsat survey data/dhs/ZZPR62FL.DTA --out sites.csv": None,
    "foodsat map run data/nigeria/day.tif --out need.tif": None,
    "foodsat clouds data/clouds/tropics-history.tif --cloudy-from 64 --out weather.json": None,
    "foodsat route data/nigeria/stunting.tif": 2,
    "foodsat compare --imagery data/nigeria/day.tif --survey data/nigeria/survey.csv "
    "--methods colour --out study": None,
}
MOST_MEGABYTES = {"foodsat plan large.npy --out large": 500}


def write_arrays(folder: Path) -> None:
    rng = np.random.default_rng(0)
    np.save(folder / "small.npy", rng.random((33, 33)))
    np.save(folder / "large.npy", rng.random((1000, 1000)))
    np.save(folder / "masks.npy", zoom(rng.random((40, 40)), 8) > 0.6)


def _build_flight_program(folder: Path) -> None:
    run_process("cmake", "-S", ROOT, "-B", folder / "c")
    run_process("cmake", "--build", folder / "c", "--parallel", 2)


def _runner(line: str, folder: Path) -> Callable[[], tuple[float, float]]:
    """Return a function that runs the command, each time with the same, at first empty, numba cache."""
    path = os.pathsep.join([str(BIN), str(folder / "c"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
    # A sweep resumes in a folder that it knows, so each run gets a new one.
    lines = (line.replace("$run", str(number)) for number in count())
    return lambda: run_process(*shlex.split(next(lines)), cwd=folder, env=environment)


def _once(line: str, folder: Path, most_s: float) -> Figure:
    seconds, megabytes = _runner(line, folder)()
    return Figure(f"`{line}`, cold", seconds, "s", at_most=most_s, note=f"{megabytes:,.0f} MB")


def _cold_and_warm(line: str, folder: Path, most_s: float | None) -> Iterator[Figure]:
    run = _runner(line, folder)
    cold_s = run()[0]
    seconds, megabytes = min(run() for _ in range(WARM_RUNS))
    yield Figure(f"`{line}`", seconds, "s", at_most=most_s, note=f"cold {duration_text(cold_s)}")
    if line in MOST_MEGABYTES:
        yield Figure("its peak memory", megabytes, "MB", at_most=MOST_MEGABYTES[line])


def figures(full: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = Path(scratch), real_data()
        write_arrays(folder)
        _build_flight_program(folder)
        yield _once("foodsat demo", folder, 180)
        (folder / "run").symlink_to(next(folder.glob("demo/foodsat-cache/train-*/run")))
        if data:
            (folder / "data").symlink_to(data)
        for line, most_s in (COMMANDS | ON_REAL_DATA if data else COMMANDS).items():
            yield from _cold_and_warm(line, folder, most_s)
        if data and full:
            inputs = 'imagery = "data/nigeria/day.tif"\nsurvey = "data/nigeria/survey.csv"\n'
            (folder / "nigeria.toml").write_text(inputs)
            yield _once("foodsat build nigeria.toml --out nigeria", folder, 300)
