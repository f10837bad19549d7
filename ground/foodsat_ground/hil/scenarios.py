"""The flights of a trial, over the terrain and under the clouds that `foodsat simulate` gives them."""

import math
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from foodsat_ground.data.imagery import open_imagery
from foodsat_ground.hil.bundle import OpenBundle
from foodsat_ground.hil.scripts import board_frames, camera_frames, cloud_flags, flown_with
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.test_flight import TestFlight
from foodsat_ground.mission.demo.stage import FLIGHT_BOX_DEG, write_blue_marble
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.tasking.camera import SimulatedCamera, TerrainPixels, picture_size_px, terrain_on_grid
from foodsat_ground.tasking.opened import OpenPlan, open_plan
from foodsat_ground.tasking.sky import open_sky
from foodsat_ground.weather.opacity import Opacity
from foodsat_onboard import Policy
from foodsat_onboard.bundle import left_out_words
from foodsat_onboard.tables import network_for
from foodsat_shared import FoodsatError

USUAL_FLIGHTS_A_PLAN = 10
MAX_STEPS = 2_000_000
PICTURE_BANDS = 3
FLAGS = "none, for want of a model or a camera: the board is told each cell's cloud"


def _logged_passes(bundle: OpenBundle, names: list[str]) -> set[str]:
    """Pick the passes on an orbit that were already flown when their plan was last extended."""
    if not (plans := {bundle.plan_of[name] for name in names if bundle.policies[name].on_orbit}):
        return set()
    # Imported late: a route needs none of a pass's libraries.
    from foodsat_ground.passes.store import read_problem

    return {name for plan in plans for name in read_problem(bundle.folder, plan).flown} & set(names)


def _named_policies(bundle: OpenBundle, wanted: str | None) -> list[str]:
    """Return the policy of that name, those of the plan of that name, or else all."""
    if wanted in bundle.superseded:
        raise FoodsatError(f"{bundle.folder}: a newer plan has planned `{wanted}` again. Fly that.")
    if older := [name for name, plan in bundle.needs_upgrade.items() if wanted in (name, plan)]:
        raise FoodsatError(f"{bundle.folder}: {left_out_words(len(older))}")
    if named := [name for name, plan in bundle.plan_of.items() if wanted in (None, name, plan)]:
        return named
    known = ", ".join(dict.fromkeys(bundle.plan_of.values()))
    raise FoodsatError(f"{bundle.folder}: it has no plan or policy `{wanted}`. Its plans: {known}.")


class TestFlights:
    def __init__(
        self, bundle: OpenBundle, settings: HilSettings, slow_link: bool, report_folder: Path
    ) -> None:
        self._save_frames_in = report_folder if settings.save_frames else None
        self._bundle, self._settings = bundle, settings
        self._model = bundle.need.model if bundle.need else None
        self._from_pixels = bool(settings.imagery or (self._model and self._model.bands == PICTURE_BANDS))
        named = _named_policies(bundle, settings.name)
        # The plan no longer has the clouds of their days, which the board's own frames do not need.
        self.logged = set() if settings.board_frames or settings.runs == 0 else _logged_passes(bundle, named)
        self._plans: dict[str, list[str]] = {}
        for name in (each for each in named if each not in self.logged):
            self._plans.setdefault(bundle.plan_of[name], []).append(name)
        if not self._plans:
            raise FoodsatError(
                f"{bundle.folder}: the logs account for {settings.name or 'all its passes'}, so there is "
                "nothing to fly. Choose or plan a later pass, or give --runs 0 to upload only."
            )
        self._check_settings([bundle.policies[name] for names in self._plans.values() for name in names])
        self._runs = self._runs_by_policy(1 if slow_link or settings.board_frames else USUAL_FLIGHTS_A_PLAN)
        self.frames: dict[str, None] = {}  # what the board is shown, in words, as it is met
        self.clouds: dict[str, None] = {}  # each sky's description, as it is met

    def _check_settings(self, chosen: list[Policy]) -> None:
        bundle, settings = self._bundle, self._settings
        if settings.board_frames:
            is_blind = not all(network_for(policy, bundle.need, bundle.detector) for policy in chosen)
        else:
            is_blind = bool(settings.imagery) and not (bundle.need or all(each.on_orbit for each in chosen))
        if is_blind:
            raise FoodsatError(
                f"{bundle.folder}: it has no model to see frames with. Add one with `foodsat export`."
            )
        settings.refuse_idle(
            has_pass=any(policy.mission == "pass" for policy in chosen),
            has_orbit_pass=any(policy.on_orbit for policy in chosen),
            has_camera=any(policy.camera for policy in chosen),
            sends_frames=any(policy.camera if policy.on_orbit else self._from_pixels for policy in chosen),
        )

    def _runs_by_policy(self, usual_flights_a_plan: int) -> dict[str, int]:
        given = self._settings.runs
        runs = {
            name: math.ceil(usual_flights_a_plan / len(names)) if given is None else given
            for names in self._plans.values()
            for name in names
        }
        if sum(count * self._bundle.policies[name].max_steps for name, count in runs.items()) > MAX_STEPS:
            raise FoodsatError(
                f"--runs: that may be more than the limit of {MAX_STEPS:,} steps. Ask for fewer."
            )
        return runs

    def __len__(self) -> int:
        return sum(self._runs.values())

    def __iter__(self) -> Iterator[TestFlight]:
        for plan, names in self._plans.items() if len(self) else ():
            if self._settings.board_frames:
                self.frames["the board's own"] = None
                for name in names:
                    for run in range(self._runs[name]):
                        script = flown_with(board_frames(), self._failures(name, run))
                        yield TestFlight(name, run, self._bundle.policies[name], script)
            else:
                opened = open_plan(self._bundle.folder, plan)
                is_route = opened.record["mission"] == "route"
                yield from self._routes(opened) if is_route else self._passes(opened)

    def _failures(self, name: str, run: int) -> Callable[[], bool]:
        is_pass = self._bundle.policies[name].mission == "pass"
        chance = random.Random(f"{self._settings.seed} {run} {name}")
        return lambda: is_pass and chance.random() < self._settings.failed_captures

    def _ground_words(self) -> str:
        return self._settings.imagery.name if self._settings.imagery else "NASA's Blue Marble"

    def _routes(self, opened: OpenPlan) -> Iterator[TestFlight]:
        settings, grid, policy = self._settings, opened.need_map.grid, opened.policies[opened.name]
        sky = open_sky(settings, opened.weather, grid.cell_km())
        self.clouds[sky.description] = None
        places = grid.all_places()
        if settings.imagery and opened.spec:
            cell_px = opened.spec.tile_px * policy.tiles_per_cell
            terrain: TerrainPixels | None = terrain_on_grid(
                settings.imagery, grid, cell_px, opened.spec.pixels
            )
        else:
            terrain = self._demo_terrain(policy)
        for run in range(self._runs[opened.name]):
            seed = settings.seed, run
            yield self._test_flight(opened.name, run, terrain, sky.draw(grid.shape, seed, places), seed)

    def _passes(self, opened: OpenPlan) -> Iterator[TestFlight]:
        # Imported late: a route needs none of the campaign's libraries.
        from foodsat_ground.hil.orbit_passes import OrbitPasses
        from foodsat_ground.passes.campaign.campaign import RunSky
        from foodsat_ground.passes.campaign.eyes import terrain_of_pass
        from foodsat_ground.passes.campaign.opening import open_campaign
        from foodsat_ground.passes.opportunities.layout import OrbitPass

        shared = CampaignOptions.model_fields.keys() & HilSettings.model_fields.keys() - {"runs"}
        given = {name: value for name, value in self._settings.given().items() if name in shared}
        campaign = open_campaign(opened, CampaignOptions.model_construct(set(), **given))
        orbit_passes = OrbitPasses(campaign, self._settings.off_plan)
        if campaign.sky:
            self.clouds[campaign.sky.sky.description] = None
        elif len(self._plans) == 1:
            # With no cloud to look for, a pass on an orbit is sent no frames either.
            self._settings.refuse_idle(has_cloud=False, sends_frames=not campaign.problem.on_orbit)
        for number, layout in enumerate(campaign.problem.to_fly):
            name, runs = layout.name, range(self._runs.get(layout.name, 0))
            if isinstance(layout, OrbitPass):
                orbit_passes.pass_over(layout)
                raw_words = f"raw frames, rendered over {self._ground_words()}"
                is_raw = layout.camera and campaign.sky
                for run in runs:
                    self.frames[raw_words if is_raw else FLAGS] = None
                    policy, save_in = opened.policies[name], None
                    if is_raw:  # only the first such flight is kept
                        save_in, self._save_frames_in = self._save_frames_in, None
                    script = orbit_passes.script(layout, policy, run, self._failures(name, run), save_in)
                    yield TestFlight(name, run, policy, script)
            elif runs:
                overflight = campaign.problem.overflight(layout)
                terrain = (
                    terrain_of_pass(campaign.imagery, layout)
                    if campaign.imagery
                    else self._demo_terrain(opened.policies[name])
                )
                for run in runs:
                    sky = RunSky(campaign.sky, campaign.options.seed, run)
                    opacity = sky.over(overflight)[: overflight.cells].reshape(layout.shape)
                    yield self._test_flight(name, run, terrain, opacity, (*sky.seed, number))

    def _test_flight(
        self, name: str, run: int, terrain: TerrainPixels | None, opacity: Opacity, seed: tuple[int, ...]
    ) -> TestFlight:
        camera = SimulatedCamera(terrain, opacity, self._settings, seed) if terrain else None
        self.frames[self._ground_words() if camera else FLAGS] = None
        script = flown_with(
            camera_frames(camera) if camera else cloud_flags(opacity), self._failures(name, run)
        )
        return TestFlight(name, run, self._bundle.policies[name], script, camera)

    @cached_property
    def _demo_picture(self) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            write_blue_marble(Path(folder) / "flight.tif", FLIGHT_BOX_DEG)
            imagery = open_imagery(Path(folder) / "flight.tif")
            return imagery.read(imagery.grid.window)[0]

    def _demo_terrain(self, policy: Policy) -> TerrainPixels | None:
        """Lay the demo's picture on the grid pixel for pixel, wherever the plan lies, mirrored to fill."""
        if not (self._model and self._from_pixels):
            return None
        cell_px = self._model.tile_px * policy.tiles_per_cell
        height, width = picture_size_px(policy.shape, cell_px, "Use --board-frames")
        part = self._demo_picture[:height, :width]
        pixels = np.pad(part, ((0, height - part.shape[0]), (0, width - part.shape[1]), (0, 0)), "symmetric")
        return TerrainPixels(pixels, np.broadcast_to(True, (height, width)), cell_px)
