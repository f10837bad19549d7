"""From the inputs of `foodsat plan` to the problem that is solved."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.data.model.spec import tile_km_of
from foodsat_ground.orbits.element_files import read_elements
from foodsat_ground.orbits.elements import ElementSet, choose_satellites
from foodsat_ground.passes.camera import tiles_in_cell
from foodsat_ground.passes.coverage.logs import read_logs
from foodsat_ground.passes.earlier import Earlier
from foodsat_ground.passes.fleet.bidders import Reach
from foodsat_ground.passes.fleet.members import FleetBrief, Member, spacecraft_for
from foodsat_ground.passes.flight_log import Captures, joined
from foodsat_ground.passes.opportunities.access import OBSTACLES, REACHED
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Choices, Forecasts, Problem
from foodsat_ground.passes.satellite import HOUR_MS, Satellite
from foodsat_ground.passes.settings import MAX_BUDGET, PassOptions
from foodsat_ground.passes.spacecraft import (
    Spacecraft,
    assumed_spacecraft,
    checked_spacecraft,
    read_spacecraft,
)
from foodsat_ground.passes.targets import Target, read_targets
from foodsat_ground.passes.terrain import PatchGrid, Terrain, terrain_of
from foodsat_ground.passes.weights import read_weight
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.plan import PlanInputs
from foodsat_ground.tasking.policy_file import check_grid_fits
from foodsat_shared import FoodsatError

MAX_PASSES = 20_000
MAX_FOOTPRINT_RATIO = 8


@dataclass(frozen=True)
class OpenedProblem:
    problem: Problem
    facts: Facts
    reaches: list[Reach] = field(default_factory=list)
    withdrawn: frozenset[int] = frozenset()  # the targets of an earlier plan that are no longer asked for


def _terrain(need_map: NeedMap, footprint_km: float | None, settings: PassOptions) -> tuple[Terrain, float]:
    """Also return the share of the map that lies beyond the weights."""
    weight, share_beyond = read_weight(settings.weight, need_map) if settings.weight else (None, 0.0)
    return terrain_of(PatchGrid(need_map.grid, footprint_km), need_map.need, weight), share_beyond


def _with_logs(problem: Problem, logs: Captures, before: Captures | None = None) -> tuple[Problem, Facts]:
    if not problem.weather:
        logs = logs._replace(cloud=np.nan_to_num(logs.cloud))  # no frame is needed to know that it counts
    terrain = problem.terrain
    patches, worth = (terrain.patches, terrain.worth) if terrain else (None, None)
    useful = logs.only(logs.of_use(patches, worth, problem.targets, problem.choices.cell_km))
    facts = {
        "earlier_captures": int((useful.cloud < 1).sum()),
        "unseen_captures": int(np.isnan(useful.cloud).sum()),
        "captures_elsewhere": len(logs.cloud) - len(useful.cloud),
    }
    logged = [useful.only(useful.cloud < 1), *([before.without(logs)] if before else [])]
    return replace(problem, logged=joined(logged)), facts


def open_map_pass(inputs: PlanInputs, settings: PassOptions) -> OpenedProblem:
    need_map = inputs.need_map
    assert need_map and settings.budget
    grid, tiles_per_cell = need_map.grid, need_map.tiles_per_cell
    check_grid_fits(grid.shape)
    if (tile_km := tile_km_of(inputs.spec)) and grid.crs and not need_map.model_id:
        # A model's pixel size is stated from north to south.
        tiles_per_cell = tiles_in_cell(grid.cell_size_m()[0] / 1000, tile_km, inputs.source)
    terrain, share_beyond = _terrain(need_map, None, settings)
    limits = settings.budget, min(settings.slew, grid.cols - 1), min(settings.min_gap, grid.rows - 1)
    layout = MapPass(settings.name, grid.shape, settings.look_ahead, *limits, grid.cols // 2)
    choices = Choices(
        settings.seed, settings.blend, inputs.model_id, tiles_per_cell, grid.cell_km(), settings.pixel_a_cell
    )
    forecasts = _forecasts(settings, grid) if settings.forecast else None
    problem = Problem(
        [layout], terrain, [], inputs.weather if settings.cloud else None, choices, forecasts=forecasts
    )
    problem, facts = _with_logs(
        problem, read_logs(settings.captured, None if grid.crs else grid).for_planning
    )
    return OpenedProblem(problem, facts | {"share_beyond_weights": share_beyond})


def designs_of(settings: PassOptions) -> dict[str, Spacecraft]:
    """Return each spacecraft file, or else the assumed one, under the settings that override it."""
    files = {str(path): read_spacecraft(path) for path in settings.spacecraft}
    if not files:
        files["assumed"] = assumed_spacecraft()
    overwrite = settings.overwrite_cloudy if "overwrite_cloudy" in settings.model_fields_set else None
    for source, each in files.items():
        each = with_flags(each, settings).overridden(
            "downlink", overbook=settings.overbook, overwrite_cloudy=overwrite
        )
        files[source] = checked_spacecraft(each.model_dump(), source)
    return files


def with_flags(spacecraft: Spacecraft, settings: PassOptions) -> Spacecraft:
    """Return it under the settings that override its attitude and its footprint."""
    return spacecraft.overridden(
        "attitude",
        max_rate_deg_s=settings.slew_deg_s,
        max_off_nadir_deg=settings.off_nadir_deg,
        settle_s=settings.settle_s,
    ).overridden("imager", footprint_km=settings.cell_km)


def _fleet(
    files: Mapping[str, Spacecraft], settings: PassOptions, middle_unix_s: float
) -> tuple[list[ElementSet], dict[str, Spacecraft], dict[str, str]]:
    """Return the satellites, the spacecraft of those that have one, and why any other cannot be used."""
    skipped: dict[str, str] = {}
    if settings.constellation:
        satellites = settings.constellation.element_sets()
    else:
        assert settings.tle
        wanted = settings.satellite or [pattern for each in files.values() for pattern in each.satellites]
        satellites, skipped = choose_satellites(
            read_elements(settings.tle), wanted, middle_unix_s, str(settings.tle)
        )
    spacecraft = spacecraft_for(satellites, files)
    unowned = "no spacecraft file is for it. Add it to `satellites` in one."
    return (
        satellites,
        spacecraft,
        skipped | {each.name: unowned for each in satellites if each.name not in spacecraft},
    )


def _smallest_footprint_km(footprints_km: list[float]) -> float:
    if max(footprints_km) > MAX_FOOTPRINT_RATIO * min(footprints_km):
        raise FoodsatError(
            f"--spacecraft: footprints of {min(footprints_km):g} and {max(footprints_km):g} km differ more "
            f"than {MAX_FOOTPRINT_RATIO} times, the limit for one plan. Give each kind a plan of its own, "
            "with --name."
        )
    return min(footprints_km)


def _rows_in_view(inputs: PlanInputs, settings: PassOptions) -> int | None:
    """None takes the camera's."""
    if not (settings.cloud or inputs.need_map):
        return 0  # the ground settles every capture, so these policies carry no camera
    return settings.look_ahead if "look_ahead" in settings.model_fields_set else None


def _all_skipped(skipped: dict[str, str]) -> FoodsatError:
    name, reason = next(iter(skipped.items()))
    others = f" The other {len(skipped) - 1:,} cannot be used either." if len(skipped) > 1 else ""
    return FoodsatError(f"{name}: {reason}{others}")


def _members(
    brief: FleetBrief, spacecraft: Mapping[str, Spacecraft], earlier: Earlier, skipped: dict[str, str]
) -> list[Member]:
    """Find each satellite's passes. Enter in `skipped` why any satellite cannot be used."""
    members, passes = [], 0
    for elements in phase(
        [each for each in brief.satellites if each.name in spacecraft], "Following satellites"
    ):
        try:
            member = brief.member(elements, spacecraft[elements.name], earlier.carried.get(elements.name))
        except FoodsatError as error:
            skipped[elements.name] = str(error).removeprefix(f"{elements.name}: ")
            continue
        members.append(member)
        passes += len(member.reach.layouts)
        if passes > MAX_PASSES:
            raise FoodsatError(
                f"These satellites make more than {MAX_PASSES:,} passes, the limit for one plan. Plan fewer "
                "days or satellites."
            )
    return members


def _unreachable(targets: list[Target], members: list[Member], unwanted: Set[int]) -> dict[str, str]:
    """Return by name why each target that is still wanted cannot be captured."""
    obstacles = np.max([member.obstacles for member in members] or [np.zeros(len(targets), int)], axis=0)
    return {
        target.name: OBSTACLES[obstacle]
        for number, (target, obstacle) in enumerate(zip(targets, obstacles.tolist(), strict=True))
        if obstacle != REACHED and number not in unwanted
    }


def open_orbit_passes(
    inputs: PlanInputs,
    settings: PassOptions,
    earlier: Earlier,
    designs: Mapping[str, Spacecraft] | None = None,
) -> OpenedProblem:
    window = settings.window_unix_ms
    satellites, spacecraft, skipped = _fleet(designs or designs_of(settings), settings, sum(window) / 2e3)
    if not spacecraft:
        raise _all_skipped(skipped)
    footprints_km = [
        each.imager.footprint_km
        for each in (*spacecraft.values(), *(one.spacecraft for one in earlier.fleet))
    ]
    cell_km = _smallest_footprint_km(footprints_km) if inputs.need_map else min(footprints_km)
    terrain, share_beyond = _terrain(inputs.need_map, cell_km, settings) if inputs.need_map else (None, 0.0)
    named = read_targets(settings.targets, cell_km) if settings.targets else []
    usual_worth = (terrain.highest_worth if terrain else 0) or 1.0
    targets, planned = earlier.with_targets(
        [each._replace(worth=usual_worth) if each.worth is None else each for each in named]
    )

    brief = FleetBrief(
        settings.name,
        satellites,
        terrain,
        planned,
        window,
        settings.deliver_within_h * HOUR_MS,
        round(settings.time_step_s * 1e3),
        settings.budget or MAX_BUDGET,
        _rows_in_view(inputs, settings),
        settings.min_sun_deg if settings.daylight else None,
    )
    members = _members(brief, spacecraft, earlier, skipped)
    if not (members or earlier.orders):
        raise _all_skipped(skipped)

    layouts = sorted(
        (layout for member in members for layout in member.reach.layouts), key=lambda each: each.start_unix_ms
    )
    errors = inputs.detector.errors.real if inputs.detector else None
    logs = read_logs(settings.captured).laid_on(list(earlier.orders))
    problem = Problem(
        passes=[*earlier.orders, *layouts],
        terrain=terrain,
        targets=targets,
        weather=inputs.weather if settings.cloud else None,
        choices=Choices(
            settings.seed,
            settings.blend,
            cell_km=cell_km,
            pixel_a_cell=settings.pixel_a_cell,
            miss=errors.miss if errors else 0.0,
            false_alarm=errors.false_alarm if errors else 0.0,
        ),
        fleet=[*earlier.fleet, *(member.satellite for member in members)],
        window_unix_ms=window,
        flown=earlier.accounted_for(logs),
    )
    # A day with no pass needs no forecast.
    if settings.forecast and layouts:
        problem = replace(problem, forecasts=_forecasts(settings, problem.sky_grid))
    problem, facts = _with_logs(problem, logs.for_planning, earlier.logged)
    withdrawn = frozenset(number for number, own in enumerate(planned) if own is not targets[number])
    imaged = set(np.flatnonzero(problem.targets_imaged).tolist())
    facts |= {
        "share_beyond_weights": share_beyond,
        "spacecraft_assumed": not settings.spacecraft,
        "spacecraft": spacecraft_facts(member.satellite for member in members),
        "skipped_satellites": skipped,
        "targets": len(named),
        "targets_already_imaged": len(imaged - withdrawn),
        "unreachable_targets": _unreachable(targets, members, withdrawn | imaged),
    }
    return OpenedProblem(problem, facts, [member.reach for member in members], withdrawn)


def _forecasts(settings: PassOptions, grid: Grid) -> Forecasts | None:
    # Imported late: its readers are slow to load.
    from foodsat_ground.weather.forecasts import read_forecasts

    days = read_forecasts(settings.forecast, grid, settings.from_.timestamp() if settings.from_ else None)
    if len(settings.forecast) == len(days) > np.ceil(settings.days):
        raise FoodsatError(
            f"--forecast: there are {len(days)}, but --days is {settings.days:g}. "
            "Give at most one for each day."
        )
    return Forecasts(grid, days[: int(np.ceil(settings.days))]) if days else None


def spacecraft_facts(satellites: Iterable[Satellite]) -> list[Facts]:
    """Return each design once, with the satellites that have it."""
    designs: dict[str, Facts] = {}
    for satellite in satellites:
        limits = satellite.spacecraft.model_dump(exclude={"format", "satellites"})
        design = designs.setdefault(repr(limits), {"satellites": [], **limits})
        design["satellites"].append(satellite.name)
    return list(designs.values())
