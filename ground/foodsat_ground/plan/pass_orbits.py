"""From satellites and dates to the passes that are worth a policy."""

import re
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from foodsat_ground.data.elements.element_set import DAY_S, ElementSet
from foodsat_ground.orbits.passes import Targets, daylight_approaches
from foodsat_ground.orbits.swath import Swath, columns_within, largest_turn_deg, lay_swath
from foodsat_ground.orbits.track import utc
from foodsat_ground.plan.pass_problem import PassRules
from foodsat_ground.plan.pass_tasking import PassLayout
from foodsat_ground.plan.pass_terrain import Terrain
from foodsat_ground.settings.plan_pass import PassOptions
from foodsat_shared import FoodsatError

MAX_PASSES = 2000
MAX_TARGETS_A_SIDE = 200


def real_passes(
    satellites: Sequence[ElementSet],
    terrain: Terrain,
    window_unix_s: tuple[float, float],
    cell_km: float,
    options: PassOptions,
) -> list[PassLayout]:
    """Return, in order of time, the daylight passes that start in the window and can reach data."""
    targets = _targets(terrain)
    sight = cell_km, options.off_nadir_deg
    approaches = [
        (satellite, clock)
        for satellite in satellites
        for clock in daylight_approaches(satellite, targets, window_unix_s, *sight, options.min_sun_deg)
    ]
    if len(approaches) > MAX_PASSES:
        raise FoodsatError(
            f"These satellites come near the map {len(approaches):,} times, and a plan holds at most "
            f"{MAX_PASSES:,} passes. Plan fewer days or satellites."
        )
    approaches.sort(key=lambda approach: approach[1].start_unix_ms)
    swaths = (lay_swath(satellite, clock, *sight) for satellite, clock in approaches)
    found = [each for swath in swaths for each in _over_data(swath, terrain, options)]
    layouts = []
    for swath, rules in sorted(found, key=lambda each: each[0].clock.start_unix_ms):
        start_unix_s = swath.clock.start_unix_ms / 1000
        if window_unix_s[0] <= start_unix_s < window_unix_s[1]:
            satellite = "-".join(re.findall(r"[A-Za-z0-9]+", swath.satellite))[:32]
            name = f"{options.name}-{utc(start_unix_s):%Y%m%dT%H%M%SZ}-{satellite}".rstrip("-")
            layouts.append(PassLayout(name, rules, swath, int((start_unix_s - window_unix_s[0]) // DAY_S)))
    return layouts


def _targets(terrain: Terrain) -> Targets:
    grid = terrain.area.pooled_grid
    block = ceil(max(grid.shape) / MAX_TARGETS_A_SIDE)
    rows, cols = (np.arange(0, size, block) for size in grid.shape)
    known = np.logical_or.reduceat(np.logical_or.reduceat(~np.isnan(terrain.need), rows), cols, axis=1)
    places = grid.places(*(index * block + (block - 1) / 2 for index in np.nonzero(known)))
    return Targets(*places, radius_km=block * max(grid.cell_size_m()) / 1000)


def _over_data(swath: Swath, terrain: Terrain, options: PassOptions) -> Iterator[tuple[Swath, PassRules]]:
    """Yield the rows that hold data, and before them enough to roll there from straight down."""
    assert options.budget
    centres, area = swath.centres(), terrain.area
    (useful,) = np.nonzero(~np.isnan(area.sample(terrain.need, area.keys(centres))).all(axis=(1, 2)))
    if not len(useful):
        return
    step_s, roll_deg = swath.clock.step_us / 1e6, swath.roll_deg(centres)
    slew = columns_within(roll_deg, options.slew_deg_s * step_s)
    if slew == 0 and swath.cols > 1:
        raise FoodsatError(
            f"--slew-deg-s: {swath.satellite} needs {ceil(largest_turn_deg(roll_deg, 1) / step_s * 100) / 100} "
            f"degrees a second to move one column in a row, and it has {options.slew_deg_s:g}. Raise that, or "
            "plan straight down with --off-nadir-deg 0."
        )
    lead_rows = ceil(swath.cols // 2 / max(slew, 1))
    swath = swath.cropped(max(int(useful[0]) - lead_rows, 0), int(useful[-1]) + 1)
    rules = PassRules(options.budget, slew, ceil(options.settle_s / step_s), swath.cols // 2)
    yield swath, rules.within(swath.shape)
