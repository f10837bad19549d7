"""Plans a route mission."""

import numpy as np

from foodsat_ground.route.mdp.discounted import DiscountedPolicy
from foodsat_ground.route.mdp.table import Chain, solve_route
from foodsat_ground.route.mission import RouteMission, route_mission
from foodsat_ground.route.settings import MAX_LOOK_AHEAD, RouteOptions
from foodsat_ground.stage import Facts, naming
from foodsat_ground.tasking.plan import Plan, PlanInputs
from foodsat_ground.tasking.policy_file import PolicyHead, check_grid_fits, policy_bytes
from foodsat_shared import FoodsatError


def plan_route(inputs: PlanInputs, settings: RouteOptions) -> Plan:
    if settings.look_ahead > MAX_LOOK_AHEAD:
        raise FoodsatError(
            f"The look-ahead is {settings.look_ahead}, and a route takes 0 to {MAX_LOOK_AHEAD}. Give less."
        )
    if not inputs.need_map:
        raise FoodsatError("A route needs a need map. Only passes on an orbit with --targets can do without.")
    need_map, grid = inputs.need_map, inputs.need_map.grid
    with naming(inputs.source):
        check_grid_fits(grid.shape)
        mission = route_mission(need_map.need, settings.start, settings.goal, settings.horizon, settings.seed)
    weather = inputs.weather
    if weather.step_km:
        weather = weather.for_cells(None if settings.pixel_a_cell else grid.cell_km())
    table = solve_route(mission, weather.chain, weather.cloud_at_start)
    place_of = grid.places if grid.crs else None
    head = PolicyHead(
        "route", grid.shape, settings.look_ahead, need_map.tiles_per_cell, inputs.model_id, place_of
    )
    facts = {
        "shape": grid.shape,
        "start": mission.start,
        "goal": mission.goal,
        "distance": mission.distance,
        "horizon": mission.horizon,
        "look_ahead": settings.look_ahead,
        "chain": weather.chain,
        "move_cost": table.move_cost,
        "discounted": _discounted(mission, weather.chain, settings.discount) if settings.discount else None,
    }
    return Plan({settings.name: policy_bytes(head, table.to_bytes())}, facts)


def _discounted(mission: RouteMission, chain: Chain, discount: float) -> Facts:
    cells = DiscountedPolicy(mission, chain, discount).fly(np.zeros(mission.moves.shape, bool))
    return {"discount": discount, "arrives": cells[-1] == mission.goal, "cells": cells}
