"""A campaign: what all runs of a simulation share. It can be sent to another process."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.passes.campaign.baselines import blind_pilot, nadir_pilot
from foodsat_ground.passes.campaign.bound import Bound, caps_to_try
from foodsat_ground.passes.campaign.camera.raw_frames import RawCamera
from foodsat_ground.passes.campaign.camera.scene import DaySky, GroundSource, RenderedScene, scene_of
from foodsat_ground.passes.campaign.eyes import ImageryUnder
from foodsat_ground.passes.campaign.greedy import greedy_pilot
from foodsat_ground.passes.campaign.main_camera import MainCamera
from foodsat_ground.passes.campaign.spots import PlacesHeld
from foodsat_ground.passes.districts import Districts, Squares
from foodsat_ground.passes.fleet.ledger import Ledger
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.pilots import Orders, Pilot, policy_pilot
from foodsat_ground.passes.fleet.planner import Allowances, Interruptible, Planner
from foodsat_ground.passes.fleet.upload import Uploaded, allowance_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.satellite import HOUR_MS
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.sky import DailySky
from foodsat_ground.passes.solver.table import Allowance
from foodsat_ground.passes.terrain import Indices
from foodsat_ground.weather.opacity import Opacity, is_cloudy
from foodsat_onboard import Pose

# The clairvoyant flight needs no plan: it knows the clouds, and what has been captured.
POLICIES = ("straight_down", "blind", "ours", "clairvoyant", "greedy")
PILOTS: dict[str, Pilot] = {
    "straight_down": nadir_pilot,
    "blind": blind_pilot,
    "ours": policy_pilot,
    "greedy": greedy_pilot,
}
FIXED_SCHEDULES = ("straight_down", "blind")


class Interruption(threading.Event):
    """Lets Ctrl-C stop the runs that other threads are flying. A copy in another process starts unset."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Interruption, ()

    def checked(self, layouts: Iterable[Pass]) -> Iterator[Pass]:
        for layout in layouts:
            if self.is_set():
                raise KeyboardInterrupt
            yield layout


class RunSky:
    """The clouds of one run. They follow from the seed and the run's number alone."""

    def __init__(self, sky: DailySky | None, seed: int, run: int) -> None:
        self.seed, self._day = (seed, run), -1
        self._days = sky.days(self.seed) if sky else None
        self._grid, self.today = sky.grid if sky else None, np.zeros((1, 1), np.float32)

    @property
    def around(self) -> DaySky | None:
        """The whole sky on the day of the latest pass."""
        return DaySky(self._grid, self.today) if self._grid else None

    def over(self, overflight: Overflight) -> Opacity:
        """Return each spot's opacity. Days must not go back."""
        if self._days is None:
            return np.zeros(len(overflight.sky_cells), np.float32)
        while self._day < overflight.day:
            self._day, self.today = self._day + 1, next(self._days)
        return self.today.ravel()[overflight.sky_cells]


@dataclass(frozen=True, eq=False)
class Campaign:
    problem: Problem
    uploaded: Uploaded  # the bundle's own policies
    sky: DailySky | None  # None where cloud does not matter
    options: CampaignOptions
    districts: Districts | Squares | None = None  # squares lie on the pooled grid
    truth: Layer | None = None  # true need, pooled
    share_without_truth: float = 0.0
    imagery: ImageryUnder | None = None
    main_camera: MainCamera | None = None  # without it, the board knows which pictures are cloudy
    policies: tuple[str, ...] = POLICIES  # without the clairvoyant flight there is no bound either
    interruption: Interruption = field(default_factory=Interruption)

    @cached_property
    def true_worth(self) -> tuple[Layer, Floats]:
        """The worth of each patch and of each target, by which captures are graded."""
        problem = self.problem
        patch_worth = problem.patch_worth if self.truth is None else problem.patch_worth_by(self.truth)
        return patch_worth, problem.target_worth

    @cached_property
    def total_worth(self) -> float:
        return sum(float(each.sum(dtype=float)) for each in self.true_worth)

    @cached_property
    def patch_districts(self) -> Indices:
        """The number of the square that each patch lies in, or -1 for none."""
        if not (isinstance(self.districts, Squares) and self.problem.terrain):
            return np.full(len(self.problem.patch_worth), -1, np.int32)
        return np.nan_to_num(self.problem.terrain.patches.sample(self.districts.layer), nan=-1).astype(
            np.int32
        )

    @cached_property
    def places_held(self) -> PlacesHeld:
        return PlacesHeld(self.problem, self.districts if isinstance(self.districts, Districts) else None)

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.problem, Forecaster(self.problem))

    @cached_property
    def first_allowances(self) -> Allowances:
        """Those of the bundle. A pass that has no policy gets what the others leave, for the baselines."""
        problem, layouts = self.problem, self.problem.to_fly
        given = {layout: allowance_of(orders.policy) for layout, orders in self.uploaded.items()}
        rest = [layout for layout in layouts if layout not in given]
        if problem.is_certain:
            # A schedule's allowances fit only its own captures.
            return self.planner.allowances(layouts, self.planner.nothing_known(), {})
        return given | self.planner.allowances(rest, self.planner.nothing_known(), given)

    @cached_property
    def upload_numbers(self) -> dict[Pass, int]:
        """For each pass, the latest upload that reaches its satellite in time. The bundle is number 0."""
        layouts, every_h = self.problem.to_fly, self.options.replan_every_h
        numbers: dict[Pass, int] = dict.fromkeys(layouts, 0)
        latest: dict[str, int] = {}
        for layout in layouts if every_h and not self.problem.is_certain else ():
            assert isinstance(layout, OrbitPass) and every_h
            satellite = layout.satellite
            if not layout.follows_on:
                sent_ms = satellite.last_contact(layout.start_unix_ms) - self.problem.window_unix_ms[0]
                latest[satellite.name] = int(max(sent_ms, 0) // (every_h * HOUR_MS))
            numbers[layout] = latest.get(satellite.name, 0)
        return numbers

    @property
    def upload_count(self) -> int:
        return len({0, *self.upload_numbers.values()})

    def upload_unix_ms(self, number: int) -> float:
        return self.problem.window_unix_ms[0] + number * (self.options.replan_every_h or 0) * HOUR_MS

    @property
    def first_passes(self) -> list[Pass]:
        """Those that fly on the first upload."""
        return [layout for layout, number in self.upload_numbers.items() if number == 0]

    def first_orders(self, policy: str, interruptible: Interruptible = iter) -> dict[Pass, Orders]:
        if policy == "ours":
            return {layout: self.uploaded[layout] for layout in self.first_passes if layout in self.uploaded}
        known = self.planner.nothing_known()
        return self.orders_of(policy, self.first_passes, self.first_allowances, known, {}, interruptible)

    def orders_of(
        self,
        policy: str,
        layouts: list[Pass],
        allowances: Allowances,
        known: Ledger,
        pending: dict[Pass, Orders],
        interruptible: Interruptible,
    ) -> dict[Pass, Orders]:
        dodges = policy not in FIXED_SCHEDULES
        return self.planner.orders(
            PILOTS[policy], layouts, allowances, known, pending, interruptible, dodges_clouds=dodges
        )

    def fill_caches(self) -> None:
        """Work out the cached properties now, so that threads and other processes do not each repeat that."""
        for name in ("first_allowances", "upload_numbers", "true_worth", "patch_districts", "places_held"):
            getattr(self, name)

    def _surroundings(
        self, layout: OrbitPass, run: int
    ) -> tuple[Opacity, DaySky | None, GroundSource | None]:
        sky = RunSky(self.sky, self.options.seed, run)
        spots = sky.over(self.problem.overflight(layout))
        return spots, sky.around, self.imagery.ground if self.imagery else None

    def _camera_seed(self, layout: OrbitPass, run: int) -> tuple[int, int, int]:
        return self.options.seed, run, self.problem.to_fly.index(layout)

    def raw_camera(self, layout: OrbitPass, run: int) -> RawCamera:
        """Return the camera of a pass in that run. Its `frames(flight)` are what a board is shown."""
        return RawCamera(
            layout, *self._surroundings(layout, run), self.options, self._camera_seed(layout, run)
        )

    def scene_in_view(self, layout: OrbitPass, run: int, pose: Pose) -> RenderedScene:
        """Return the ground and the clouds of a pass in that run, as far as the camera sees from `pose`."""
        return scene_of(layout, *self._surroundings(layout, run), self._camera_seed(layout, run), pose)

    @property
    def _patches_a_footprint(self) -> int:
        return self.problem.terrain.patches.side**2 if self.problem.terrain else 1

    def bound_with(self, cap: float) -> Bound:
        return Bound(*self.true_worth, self._patches_a_footprint, cap)

    def bound_captures(self, layout: Pass, allowances: list[Allowance]) -> int:
        """Return the most captures that any policy was allowed."""
        own = self.uploaded[layout].policy.max_captures if layout in self.uploaded else 0
        return max(own, *(each.captures for each in allowances))

    @property
    def chooses_cap(self) -> bool:
        """A single pass shares no ground, so its bound is tightest with no cap."""
        return "clairvoyant" in self.policies and len(self.problem.to_fly) > 1

    def best_cap(self, interruptible: Interruptible = iter) -> float:
        """Any cap gives a bound. Return the one that gives the lowest under the first run's clouds."""
        if not self.chooses_cap:
            return np.inf
        problem, allowances = self.problem, self.first_allowances
        all_captures = sum(each.captures for each in allowances.values())
        caps = caps_to_try(*self.true_worth, self._patches_a_footprint, all_captures)
        bounds, sky = [self.bound_with(cap) for cap in caps], RunSky(self.sky, self.options.seed, 0)
        for layout in interruptible(problem.to_fly):
            if captures := self.bound_captures(layout, [allowances[layout]]):
                overflight = problem.overflight(layout)
                clear = ~is_cloudy(sky.over(overflight))
                for bound in bounds:
                    bound.add(overflight, clear, captures, roughly=True)
        return float(caps[np.argmin([bound.total() for bound in bounds])])
