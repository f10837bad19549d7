"""Timing, and a measured figure beside its target."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        return too_low or (self.at_most is not None and not self.value <= self.at_most)


def real_data() -> Path | None:
    """Return the folder of real data. Without it, an area leaves out the figures that need it."""
    folder = os.environ.get("FOODSAT_DATA")
    return Path(folder).resolve() if folder else None


def best_seconds(*jobs: Callable[[], object], budget_s: float = 1.0, least_rounds: int = 3) -> list[float]:
    """Return each job's best warm time. They take turns, so that all meet the same noise."""
    for job in jobs:
        job()
    best = [float("inf")] * len(jobs)
    deadline, rounds = time.perf_counter() + budget_s, 0
    while rounds < least_rounds or time.perf_counter() < deadline:
        for index, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - started)
        rounds += 1
    return best


def duration_text(seconds: float) -> str:
    scale, unit = next(
        (pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= pair[0]), (1e-9, "ns")
    )
    return f"{seconds / scale:.3g} {unit}"


def speedup(name: str, ours_s: float, peer_s: float, at_least: float | None = None) -> Figure:
    note = f"{duration_text(ours_s)} against {duration_text(peer_s)}"
    return Figure(name, peer_s / ours_s, "×", at_least=at_least, note=note)


# A child's peak memory starts at its parent's, so a small process stands between the two.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}", file=sys.stderr)
sys.exit(status != 0)
"""


def run_process(*words: object, **options: Any) -> tuple[float, float]:
    """Run a command to its end. Return its seconds and its peak megabytes."""
    command = [sys.executable, "-S", "-c", LAUNCHER, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    seconds, peak = map(float, done.stderr.split()[-2:])
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
