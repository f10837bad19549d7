"""What stays of a plan when it is made again from a later moment."""

from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from foodsat_ground.passes.coverage.logs import Log
from foodsat_ground.passes.fleet.allowances import state_after
from foodsat_ground.passes.fleet.members import Carried
from foodsat_ground.passes.fleet.pilots import PolicyOrders
from foodsat_ground.passes.fleet.planner import by_satellite
from foodsat_ground.passes.fleet.upload import Uploaded, allowance_of
from foodsat_ground.passes.flight_log import Captures, no_captures
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.store import OlderPlan, read_problem
from foodsat_ground.passes.targets import Target
from foodsat_onboard import Policy
from foodsat_shared.manifest import policy_file


def _is_met_by(new: Target, old: Target) -> bool:
    """Tell whether any picture that was planned for the old request also serves the new one."""
    return (
        (new.from_unix_s or -np.inf) <= (old.from_unix_s or -np.inf)
        and new.duration_s <= old.duration_s
        and new.sensor in ("", old.sensor)
        and new.satellites in ((), old.satellites)
    )


@dataclass(frozen=True)
class Earlier:
    orders: Uploaded = field(default_factory=dict)  # of the passes that start before the new plan
    targets: list[Target] = field(default_factory=list)  # which those passes know by number
    logged: Captures = field(default_factory=no_captures)
    flown: frozenset[str] = frozenset()
    carried: dict[str, Carried] = field(default_factory=dict)  # by satellite

    @property
    def fleet(self) -> list[Satellite]:
        return list(by_satellite(self.orders))

    def with_targets(self, targets: list[Target]) -> tuple[list[Target], list[Target]]:
        """Return all targets, with the earlier ones at their numbers; and the list to plan on.

        In the second, an earlier target that is no longer asked for has a window that has closed.
        """
        fresh = {(each.name, each.latitude, each.longitude): each for each in targets}
        known, planned = [], []
        for old in self.targets:
            key = old.name, old.latitude, old.longitude
            new = fresh.pop(key) if key in fresh and _is_met_by(fresh[key], old) else None
            known.append(new or old)
            planned.append(new or old._replace(until_unix_s=0.0))
        return [*known, *fresh.values()], [*planned, *fresh.values()]

    def accounted_for(self, logs: Log) -> frozenset[str]:
        """Name the passes whose results are known: each satellite's, up to the latest one in the logs.

        Logs that name none of the policies account for every pass before their latest capture.
        """
        passes = by_satellite(self.orders)
        if any(layout.name in logs.policies for layout in self.orders):
            latest_ms = {
                satellite: max(
                    (one.start_unix_ms for one in own if one.name in logs.policies), default=-np.inf
                )
                for satellite, own in passes.items()
            }
        else:
            last_s = np.nan_to_num(logs.captures.unix_s, nan=np.inf).max(initial=-np.inf)
            latest_ms = dict.fromkeys(passes, 1e3 * last_s)
        return self.flown | {
            layout.name
            for satellite, own in passes.items()
            for layout in own
            if layout.start_unix_ms <= latest_ms[satellite]
        }


def _begun_before(layouts: list[OrbitPass], from_unix_ms: int, policies: set[str]) -> list[OrbitPass]:
    """Return those of one satellite's passes that have a policy, and whose chain begins before that time."""
    kept, begun, chained = [], False, False
    for layout in layouts:
        if not layout.follows_on:
            begun, chained = layout.start_unix_ms < from_unix_ms, False
        if begun and layout.name in policies:
            kept.append(replace(layout, follows_on=chained))
            chained = True
    return kept


def earlier_part(bundle: Path, plan_name: str, policies: list[str], from_unix_ms: int) -> Earlier:
    """`policies` are those that the bundle holds for the plan."""
    try:
        problem = read_problem(bundle, plan_name)
    except OlderPlan:
        return Earlier()
    passes, held = by_satellite(problem.passes), set(policies)
    kept = {each: _begun_before(passes.get(each, []), from_unix_ms, held) for each in problem.fleet}
    orders: Uploaded = {
        layout: PolicyOrders(layout, Policy(bundle / policy_file(layout.name)))
        for layout in sorted(chain(*kept.values()), key=lambda each: each.start_unix_ms)
    }
    if not orders:
        return Earlier()
    carried = {}
    allowances = {layout: allowance_of(each.policy) for layout, each in orders.items()}
    for satellite, layouts in kept.items():
        if satellite.span[0] < from_unix_ms or layouts:
            free_ms = max([from_unix_ms, *(one.end_unix_ms + one.slew_rows * one.step_ms for one in layouts)])
            carried[satellite.name] = Carried(free_ms, *state_after(satellite, layouts, allowances, free_ms))
    flown = problem.flown & {each.name for each in orders}
    return Earlier(orders, problem.targets, problem.logged, flown, carried)
