"""A way to fly passes: what it uploads for one, and what that upload then captures.

Ours flies in libfoodsat.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.opportunities.graph import Rest
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.solver.table import Allowance, Blend, Outlook, pass_policy
from foodsat_ground.passes.terrain import Indices
from foodsat_onboard import Policy
from foodsat_onboard.flight import Flight
from foodsat_onboard.steps import Steps
from foodsat_shared.grid import LEVEL_ONE

Flags = NDArray[np.bool_]
# Shows a flight what its camera sees, before each step. It is given the spot of each listed target.
Watch = Callable[[Flight, NDArray[np.intp]], None]


class PassFlown(NamedTuple):
    """What one flight of a pass captured."""

    spots: Indices
    rest: Rest | None  # how it ended, for a pass that follows on
    steps: Steps | None = None  # the board's decisions, and its finished flight
    flight: Flight | None = None
    end_ms: NDArray | None = None  # a baseline's: when each capture ends, and its worth by the plan
    worth: NDArray | None = None


class Orders(Protocol):
    """What a satellite holds for one pass."""

    def fly(self, clear: Flags, rest: Rest | None) -> PassFlown:
        """Fly under exact flags for each spot, from nadir or from `rest`."""


class Pilot(Protocol):
    def __call__(
        self, problem: Problem, overflight: Overflight, worth: Floats, allowance: Allowance, outlook: Outlook
    ) -> Orders: ...


@dataclass(frozen=True)
class PolicyOrders:
    layout: Pass
    policy: Policy

    def start(self, rest: Rest | None) -> Flight:
        flight = self.policy.start()
        if rest:
            flight.sync(max(rest.unix_ms, self.layout.start_unix_ms), rest.roll_deg, rest.pitch_deg)
        return flight

    def listed_spots(self) -> NDArray[np.intp]:
        """Return the spot of each target that the policy lists."""
        (rows, cols), targets = self.layout.shape, self.layout.visits["target"]
        order = np.argsort(targets)
        return (
            rows * cols
            + order[np.searchsorted(targets[order], [each.number for each in self.policy.targets])]
        )

    def fly(self, clear: Flags, rest: Rest | None, watch: Watch | None = None) -> PassFlown:
        """With `watch`, the flight sees only what that shows it."""
        (rows, cols), flight = self.layout.shape, self.start(rest)
        listed = self.listed_spots() if self.policy.targets else np.zeros(0, np.intp)
        if watch:
            steps = flight.fly_watched(lambda: watch(flight, listed))
        else:
            levels = ~clear * np.uint8(LEVEL_ONE)
            steps = flight.fly_steps(levels[: rows * cols].reshape(rows, cols), targets=levels[listed])
        captures = steps[steps["capture"]]
        spots = (captures["row"] * cols + captures["col"]).astype(np.int32)
        if len(listed):
            spots = np.where(captures["target"] < 0, spots, listed[captures["target"]]).astype(np.int32)
        if len(spots) and isinstance(self.layout, OrbitPass):
            rest = Rest(int(captures["end_unix_ms"][-1]), *flight.attitude_deg)
        return PassFlown(spots, rest, steps, flight)


def policy_pilot(
    problem: Problem, overflight: Overflight, worth: Floats, allowance: Allowance, outlook: Outlook
) -> PolicyOrders:
    blend = None
    if problem.choices.blend and problem.terrain:
        need = problem.terrain.patch_need[overflight.patches]
        known = np.isfinite(need).sum(axis=1)
        blend = Blend(
            problem.choices.blend, np.where(known, np.nansum(need, axis=1) / np.maximum(known, 1), np.nan)
        )
    content = pass_policy(overflight.layout, problem.head, worth, allowance, outlook, blend)
    return PolicyOrders(overflight.layout, Policy(content))


class Rests:
    """How each satellite was left by its latest pass."""

    def __init__(self) -> None:
        self._latest: dict[str, Rest | None] = {}

    def before(self, layout: Pass) -> Rest | None:
        if not isinstance(layout, OrbitPass):
            return None
        if not layout.follows_on:
            self._latest[layout.satellite.name] = None
        return self._latest.get(layout.satellite.name)

    def after(self, layout: Pass, flown: PassFlown) -> None:
        if isinstance(layout, OrbitPass):
            self._latest[layout.satellite.name] = flown.rest
