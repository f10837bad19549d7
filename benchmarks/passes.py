"""How small and how fast one pass is: its policy, its planning, its flight, and the work of one decision."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d

import foodsat_ground as fg
from benchmarks.measure import Figure, best_seconds, real_data, speedup
from benchmarks.pass_quality import CLOUDY_BAND, campaign_of, map_problems, runs_within, tropical_clouds
from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.campaign import RunSky
from foodsat_ground.passes.campaign.run import fly_runs, prepare
from foodsat_ground.passes.opportunities.graph import graph_of, start_of
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.passes.solver.paths import best_path
from foodsat_ground.weather.opacity import cloud_levels
from tests.spacecraft import AGILE, POWER, SLOW, plan_for, spacecraft

ROOT = Path(__file__).parents[1]
RUNS = 300


def numpy_value(gains: Floats, rules: MapPass) -> float:
    """The same dynamic programme, as one would write it with NumPy and SciPy."""
    values = np.zeros((rules.budget + 1, gains.shape[1]))
    for row in gains[::-1]:
        values[1:] = np.maximum(values[1:], values[:-1] + row)
        values = maximum_filter1d(values, 2 * rules.slew + 1, mode="constant")
    return values[-1, rules.start_col]


def _down_the_map(data: Path) -> Iterator[Figure]:
    clouds = tropical_clouds(data)
    problem = map_problems(data, clouds.weather)[0]
    (planning_s,) = best_seconds(lambda: campaign_of(replace(problem), clouds.sky))
    campaign, (layout,) = campaign_of(problem, clouds.sky), problem.passes
    policy, overflight = campaign.uploaded[layout].policy, problem.overflight(layout)
    yield Figure("a 100×33 policy with 20 captures", len(policy.content) / 1024, "KiB", at_most=16)
    yield Figure("planning it, warm", planning_s * 1e3, "ms", at_most=50, note="with its 32 cloud fields")

    skies = (RunSky(campaign.sky, 0, run).over(overflight) for run in runs_within(campaign, CLOUDY_BAND, 50))
    levels = [cloud_levels(sky).reshape(layout.shape) for sky in skies]
    # After its last capture a flight has nothing to search, so those steps are not counted.
    searched = sum(int(np.flatnonzero(policy.fly(each).captures).max(initial=0)) + 1 for each in levels)
    (flying_s,) = best_seconds(lambda: [policy.fly(each) for each in levels])
    yield Figure("observing and deciding, in C", flying_s / searched * 1e6, "µs a step", at_most=3)
    alone = replace(campaign, policies=("ours",))
    ours_s, all_s = best_seconds(
        *(partial(fly_runs, each, prepare(each), range(RUNS)) for each in (alone, campaign))
    )
    note = "cutting a strip of real clouds, flying and scoring; one thread"
    yield Figure("simulated passes, on cloud flags", RUNS / ours_s, "passes/s", at_least=2600, note=note)
    yield Figure("the same with all baselines and the bound", RUNS / all_s, "runs/s", at_least=950)

    gains = (problem.patch_worth[:-1].reshape(layout.shape) * (levels[0] == 0)).astype(np.float32)

    def solve() -> float:
        return gains.ravel()[
            best_path(graph_of(layout), gains.ravel(), start_of(layout), layout.budget)
        ].sum()

    assert np.isclose(solve(), numpy_value(gains, layout))
    yield speedup(
        "the clairvoyant flight, against NumPy and SciPy",
        *best_seconds(solve, lambda: numpy_value(gains, layout)),
        at_least=2,
    )


def _hard_policies(scratch: Path) -> Iterator[tuple[str, Path]]:
    """Nearly even need leaves the most opportunities worth weighing."""
    rng = np.random.default_rng(0)
    even = 0.5 + 0.01 * rng.random((80, 120))
    towns = "lat,lon,duration_s\n" + "".join(
        f"{a},{b},{n % 2 * 3}\n" for n, (a, b) in enumerate(rng.uniform(4, 12, (1500, 2)))
    )
    plans = {
        "a CubeSat": plan_for(scratch / "slow", spacecraft(SLOW, power=POWER), even, budget=15),
        "an agile satellite": plan_for(
            scratch / "agile", spacecraft(AGILE, 10, power=POWER), even, budget=40
        ),
        "footprints of 3 km, with no budget": plan_for(
            scratch / "fine", spacecraft(AGILE, 3), even[:40], days=2
        ),
        "a map and 1,500 targets": plan_for(scratch / "towns", spacecraft(AGILE), even, towns),
    }
    np.save(scratch / "even.npy", 0.5 + 0.01 * rng.random((60, 600)))
    plans["a wide map, 32 rows in view"] = fg.plan_passes(
        scratch / "even.npy", budget=40, slew=40, look_ahead=32
    )
    for title, plan in plans.items():
        yield title, max((plan.path / "policies").iterdir(), key=lambda path: path.stat().st_size)


def _decisions(scratch: Path) -> Iterator[Figure]:
    """Counted without vector instructions, as on the smallest Pi."""
    sources = ["benchmarks/decide.c", *ROOT.glob("cext/src/**/*.c")]
    flags = "-std=c99", "-O2", "-fno-tree-vectorize", "-ffp-contract=off", "-Icext/include", "-Icext/src"
    subprocess.run(["cc", *flags, *sources, "-o", scratch / "decide"], cwd=ROOT, check=True)
    counting = (
        "--tool=callgrind",
        "--toggle-collect=fs_flight_step",
        "--dump-after=fs_flight_step",
        "--combine-dumps=yes",
    )
    for title, policy in _hard_policies(scratch):
        counts = []
        for cloudy_percent in "0", "50":
            words = (
                "valgrind",
                *counting,
                f"--callgrind-out-file={scratch / 'counts'}",
                scratch / "decide",
                policy,
                cloudy_percent,
            )
            memory = int(subprocess.run(words, check=True, capture_output=True).stdout)
            counts += map(int, re.findall(r"^summary: (\d+)", (scratch / "counts").read_text(), re.MULTILINE))
        note = f"a policy of {policy.stat().st_size / 1024:.0f} KiB, in {memory / 1024:.0f} KiB of memory"
        yield Figure(
            f"the longest decision: {title}", max(counts) / 1e6, "million instructions", at_most=10, note=note
        )


def figures(full: bool) -> Iterator[Figure]:
    if data := real_data():
        yield from _down_the_map(data)
    if shutil.which("valgrind"):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _decisions(Path(scratch))
