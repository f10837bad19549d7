"""The ways to fly a route that a simulation compares. All that can fly on board go through libfoodsat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.route.mdp.discounted import DiscountedPolicy
from foodsat_ground.route.mission import RouteMission
from foodsat_ground.route.search.shortest_path import find_route
from foodsat_ground.tasking.camera import SimulatedCamera
from foodsat_ground.tasking.policy_file import PolicyHead, policy_bytes
from foodsat_ground.weather.opacity import Opacity, cloud_levels, is_cloudy
from foodsat_onboard import Policy
from foodsat_onboard.flight import Flight
from foodsat_onboard.model import Model
from foodsat_onboard.native import ffi
from foodsat_onboard.steps import Step

Cells = NDArray[np.intp]  # [moves + 1, 2], from the start on
# From a cloud field and its run's number to the cells flown.
Agent = Callable[[Opacity, int], Cells]


def with_look_ahead(policy: Policy, look_ahead: int) -> Policy:
    """Return the same table with another view."""
    table = bytes(ffi.buffer(policy.native.table, policy.native.table_size))
    return Policy(policy_bytes(PolicyHead("route", policy.shape, look_ahead), table))


def search_agent(mission: RouteMission) -> Agent:
    """The paper's search, which sees no clouds: the neediest of the shortest routes."""
    cells = np.array(find_route(mission.scaled_need, mission.start, mission.goal).cells)
    return lambda opacity, run: cells


def discounted_agent(policy: DiscountedPolicy) -> Agent:
    return lambda opacity, run: np.array(policy.fly(is_cloudy(opacity)))


def cloud_mask_agent(policy: Policy) -> Agent:
    """Knows the clouds within its view exactly."""

    def fly(opacity: Opacity, run: int) -> Cells:
        flight = policy.start()
        start = flight.position
        track = flight.fly(cloud_levels(opacity))
        return np.vstack([start, np.column_stack([track.rows, track.cols])])

    return fly


def cloud_mask_steps(flight: Flight, opacity: Opacity) -> Iterator[Step]:
    levels = cloud_levels(opacity)
    while not flight.done:
        flight.observe(levels)
        yield flight.step()


@dataclass(frozen=True)
class CameraAgent:
    """Knows only what the network makes of the camera's frames."""

    policy: Policy
    model: Model
    camera: Callable[[Opacity, int], SimulatedCamera]

    def steps(self, flight: Flight, opacity: Opacity, run: int) -> Iterator[Step]:
        camera = self.camera(opacity, run)
        while not flight.done:
            view = flight.view
            flight.look(self.model, *camera.frame(*view), view)
            yield flight.step()

    def __call__(self, opacity: Opacity, run: int) -> Cells:
        flight = self.policy.start()
        return np.array([flight.position, *(step[:2] for step in self.steps(flight, opacity, run))])
