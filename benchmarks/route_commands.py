"""`foodsat route` and `foodsat plan`, each as a whole process with numba's cache filled."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Figure, real_data


def seconds_and_megabytes(*arguments: object) -> tuple[float, float]:
    """Return the best of three runs, after a first one."""
    words = [sys.executable, "-m", "foodsat_ground", *map(str, arguments)]
    runs = []
    for _ in range(4):
        started = time.perf_counter()
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, words
        runs.append(
            (time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
        )
    return min(runs[1:])


def figures(full: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small, large = folder / "small.npy", folder / "large.npy"
        np.save(small, np.random.default_rng(0).random((33, 33)))
        np.save(large, np.random.default_rng(0).random((1000, 1000)))
        seconds, megabytes = seconds_and_megabytes("plan", large, "--out", folder / "bundle")
        yield Figure("`foodsat plan`, a route on 1,000×1,000", seconds, "s", at_most=2)
        yield Figure("its peak memory", megabytes, "MB", at_most=500)
        maps = {"33×33": small} | (
            {"stunting.tif": data / "nigeria/stunting.tif"} if (data := real_data()) else {}
        )
        for name, need in maps.items():
            yield Figure(
                f"`foodsat route` on {name}", seconds_and_megabytes("route", need)[0], "s", at_most=2
            )
        seconds = seconds_and_megabytes("route", need, "--samples", 1000)[0]
        yield Figure(f"`foodsat route --samples 1000` on {name}", seconds, "s", at_most=2)
        seconds = seconds_and_megabytes("route", need, "--out", folder / "route")[0]
        yield Figure(f"`foodsat route --out`, with its report, on {name}", seconds, "s", at_most=2)
        seconds = seconds_and_megabytes("route", need, "--samples", 1000, "--out", folder / "route")[0]
        yield Figure(f"`foodsat route --samples 1000 --out` on {name}", seconds, "s", at_most=2)
