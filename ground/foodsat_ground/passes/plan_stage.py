"""Plans a pass down the map's rows, or passes on an orbit over a map and named places."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foodsat_ground.passes.camera import check_camera
from foodsat_ground.passes.earlier import Earlier, earlier_part
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.pilots import PolicyOrders
from foodsat_ground.passes.fleet.upload import first_upload
from foodsat_ground.passes.opening import OpenedProblem, open_map_pass, open_orbit_passes
from foodsat_ground.passes.opportunities.layout import MapPass, Pass
from foodsat_ground.passes.phases import slow_phases_shown
from foodsat_ground.passes.schedule import COLUMNS, expected_captures, read_schedule, targets_scheduled
from foodsat_ground.passes.settings import MAX_LOOK_AHEAD, PassOptions
from foodsat_ground.passes.store import problem_bytes, problem_file
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.plan import Plan, PlanInputs, schedule_file
from foodsat_shared import FoodsatError
from foodsat_shared.tables import csv_text
from foodsat_shared.times import utc_text


@slow_phases_shown()
def plan_passes(inputs: PlanInputs, settings: PassOptions) -> Plan:
    check_passes(inputs, settings)
    earlier = Earlier()
    if settings.from_ and inputs.earlier_policies is not None:
        from_unix_ms = settings.window_unix_ms[0]
        earlier = earlier_part(inputs.bundle, settings.name, inputs.earlier_policies, from_unix_ms)
    opened = (
        open_orbit_passes(inputs, settings, earlier)
        if settings.has_orbits
        else open_map_pass(inputs, settings)
    )
    return solve_passes(inputs, settings, opened, earlier)


@slow_phases_shown()
def solve_passes(inputs: PlanInputs, settings: PassOptions, opened: OpenedProblem, earlier: Earlier) -> Plan:
    problem, forecaster = opened.problem, Forecaster(opened.problem)
    upload = first_upload(problem, forecaster, earlier.orders, opened.reaches)
    orders = {**earlier.orders, **upload.orders}
    # A plan that is extended day by day may meet a day with no pass.
    if not orders and (problem.passes or not (settings.captured or inputs.earlier_policies == [])):
        raise _nothing_to_capture(inputs, settings, opened)

    kept = _names(earlier.orders)
    expected = expected_captures(problem, forecaster, orders)
    rows = [row for row in expected if row["policy"] not in kept]
    policies = {layout.name: orders[layout].policy.content for layout in problem.passes if layout in orders}
    scheduled = set(np.flatnonzero(targets_scheduled(problem, rows)).tolist())
    look_ahead = max((layout.look_ahead for layout in problem.passes), default=0)
    facts = {
        "look_ahead": look_ahead,
        "cell_km": problem.choices.cell_km,
        **opened.facts,
        "scheduled_captures": len(rows),
        "scheduled_worth": sum(row["worth"] for row in rows),
        "scheduled_targets": len(scheduled - opened.withdrawn),
        "required_left_out": _required_left_out(opened, expected),
        "upper_bound": upload.upper_bound,
        "kept_passes": len(earlier.orders),
        "replaced_passes": [name for name in inputs.earlier_policies or () if name not in kept],
        "passes": [
            _pass_facts(upload.orders[layout]) for layout in problem.passes if layout in upload.orders
        ],
    }
    schedule = [*_kept_rows(inputs, settings, earlier), *rows]
    files = {
        problem_file(settings.name): problem_bytes(problem),
        schedule_file(settings.name): csv_text(COLUMNS, schedule).encode(),
    }
    if problem.on_orbit and settings.products:
        # Imported late: its libraries are slow to load.
        from foodsat_ground.passes.products.files import products_of

        unreachable = opened.facts.get("unreachable_targets", {})
        products, found = products_of(settings, problem, orders, schedule, inputs.need_map, unreachable)
        files, facts = files | products, facts | found
    return Plan(policies, facts, files)


def _required_left_out(opened: OpenedProblem, schedule: list[dict[str, Any]]) -> list[str]:
    """Name those that a pass reaches, and that no log shows as captured."""
    problem = opened.problem
    offered = {number for layout in problem.passes for number in layout.visits["target"].tolist()}
    served = problem.targets_imaged | targets_scheduled(problem, schedule)
    return [
        problem.targets[number].name
        for number in sorted(offered - opened.withdrawn)
        if problem.targets[number].required and not served[number]
    ]


def _names(layouts: Iterable[Pass]) -> set[str]:
    return {layout.name for layout in layouts}


def check_passes(inputs: PlanInputs, settings: PassOptions) -> None:
    if not (inputs.need_map or settings.targets):
        raise FoodsatError("There is nothing to plan for. Give a need map, or --tle with --targets.")
    if not settings.has_orbits and settings.budget is None:
        raise FoodsatError("--budget: a pass down the map needs it. Give the most captures that it may make.")
    if not settings.has_orbits and settings.look_ahead > MAX_LOOK_AHEAD:
        raise FoodsatError(f"--look-ahead: a pass down the map sees at most {MAX_LOOK_AHEAD} rows. Lower it.")
    if settings.has_orbits and settings.from_ is None:
        raise FoodsatError(
            "--from: passes on an orbit need it. Give the first day in UTC, such as 2026-05-31."
        )
    if settings.has_orbits and inputs.need_map and inputs.need_map.grid.crs is None:
        raise FoodsatError(
            f"{inputs.source}: it is not georeferenced, so no orbit crosses it. Give a GeoTIFF."
        )
    settings.refuse_idle(has_map=bool(inputs.need_map))
    check_camera(settings, inputs.spec)


def _nothing_to_capture(inputs: PlanInputs, settings: PassOptions, opened: OpenedProblem) -> FoodsatError:
    source, problem = inputs.source if inputs.need_map else settings.targets, opened.problem
    if not settings.from_ or (problem.passes and len(problem.logged.cloud)):
        return FoodsatError(
            f"{source}: nothing of any worth is left within reach. Check its values, and the logs."
        )
    if problem.passes:
        return FoodsatError(
            f"{source}: no pass over it has the time, the energy or the downlink for a capture. Check the "
            "spacecraft's limits, or raise --days or --deliver-within-h."
        )
    who = problem.fleet[0].name if len(problem.fleet) == 1 else f"the {len(problem.fleet)} satellites"
    why = "".join(
        f" {name}: {reason}." for name, reason in list(opened.facts["unreachable_targets"].items())[:3]
    )
    days = "one day" if settings.days == 1 else f"{settings.days:g} days"
    return FoodsatError(
        f"{source}: no {'daylight ' * settings.daylight}pass of {who} reaches it in {days} "
        f"from {settings.from_:%Y-%m-%d %H:%M} UTC.{why} Raise --days or --off-nadir-deg, or add satellites."
    )


def _kept_rows(inputs: PlanInputs, settings: PassOptions, earlier: Earlier) -> list[dict[str, Any]]:
    if not earlier.orders:
        return []
    kept = _names(earlier.orders)
    return [
        row for row in read_schedule(inputs.bundle / schedule_file(settings.name)) if row["policy"] in kept
    ]


def _pass_facts(orders: PolicyOrders) -> Facts:
    layout, policy = orders.layout, orders.policy
    rows, cols = layout.shape
    facts = {
        "policy": layout.name,
        "bytes": len(policy.content),
        "rows": rows,
        "cols": cols,
        "budget": policy.max_captures,
    }
    if isinstance(layout, MapPass):
        return facts | {"slew": layout.slew, "min_gap": layout.min_gap}
    return facts | {
        "energy_wh": policy.max_energy_wh,
        "targets": len(policy.targets),
        "satellite": layout.satellite.name,
        "step_s": layout.step_ms / 1e3,
        "start_utc": utc_text(layout.start_unix_ms),
        "end_utc": utc_text(layout.end_unix_ms),
    }
