"""The first upload of a plan: a policy for each pass that has something to capture."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from foodsat_ground.data.executors import open_executor
from foodsat_ground.passes.fleet.allowances import turn_wh
from foodsat_ground.passes.fleet.bidders import Reach
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.pilots import PolicyOrders, policy_pilot
from foodsat_ground.passes.fleet.planner import Interruptible, Planner
from foodsat_ground.passes.fleet.prices import schedule_of
from foodsat_ground.passes.opportunities.layout import Pass
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.solver.table import Allowance, pass_policy
from foodsat_onboard import Policy

ENERGY_MARGIN = 1.001  # for the board's rounding

Uploaded = dict[Pass, PolicyOrders]


class FirstUpload(NamedTuple):
    orders: Uploaded
    upper_bound: float | None = None  # on the worth that any schedule could capture


def allowance_of(policy: Policy) -> Allowance:
    return Allowance(policy.max_captures, policy.max_energy_wh)


def first_upload(
    problem: Problem,
    forecaster: Forecaster,
    kept: Mapping[Pass, PolicyOrders],
    reaches: list[Reach],
    interruptible: Interruptible = iter,
) -> FirstUpload:
    """`kept` are the orders of an earlier plan, and `reaches` what each satellite could capture now."""
    pending = {layout: orders for layout, orders in kept.items() if layout.name not in problem.flown}
    if problem.is_certain:
        return _scheduled(problem, pending, reaches)
    planner = Planner(problem, forecaster)
    layouts = [layout for layout in problem.to_fly if layout not in kept]
    known = planner.nothing_known()
    allowances = planner.allowances(layouts, known, {})
    with open_executor(None) as threads:
        orders = planner.orders(policy_pilot, layouts, allowances, known, pending, interruptible, threads)
    return FirstUpload(cast(Uploaded, orders))


def _scheduled(problem: Problem, pending: Mapping[Pass, PolicyOrders], reaches: list[Reach]) -> FirstUpload:
    """There is nothing to learn on board, so each policy lists only what its pass is to capture."""
    worth = problem.target_priority.copy()
    worth[[target.number for orders in pending.values() for target in orders.policy.targets]] = 0
    schedule = schedule_of(reaches, worth, problem.window_unix_ms[0])
    orders: Uploaded = {}
    for layout, (visits, drawn_wh) in phase(list(schedule.passes.items()), "Writing policies"):
        # The board counts its first slew from nadir.
        first_wh = turn_wh(layout.satellite, 180)
        energy_wh = ENERGY_MARGIN * drawn_wh + first_wh if layout.satellite.spacecraft.power else np.inf
        chosen = replace(layout, visits=visits, look_ahead=layout.lead_rows + layout.shape[0])
        spots = np.append(np.zeros(layout.shape[0]), worth[visits["target"]])
        policy = Policy(pass_policy(chosen, problem.head, spots, Allowance(len(visits), energy_wh), None))
        orders[layout] = PolicyOrders(layout, policy)
    # Required targets are planned at a raised worth, so the bound would not be one on the worth reported.
    ranked = any(target.required for target in problem.targets)
    return FirstUpload(orders, None if ranked else schedule.bound)
