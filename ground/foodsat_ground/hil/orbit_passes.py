"""The scripts of passes on an orbit: their starting states and frames, as in `foodsat simulate`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path

import numpy as np

from foodsat_ground.hil import scripts
from foodsat_ground.hil.saved_frames import SavedFrames
from foodsat_ground.hil.scripts import Script
from foodsat_ground.passes.campaign.campaign import Campaign, RunSky
from foodsat_ground.passes.fleet.pilots import PassFlown, Rests
from foodsat_ground.passes.opportunities.graph import Rest
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_onboard import Flight, Policy
from foodsat_onboard.flight import LARGEST_AMOUNT
from foodsat_shared.link.messages import Cue, Observation, SpacecraftState

# How far off the plan a pass may start: late by a share of its length, and off nadir.
LATEST_START, WIDEST_START_DEG = 0.4, 15


def _state_at(rest: Rest, start_unix_ms: int) -> SpacecraftState:
    roll, pitch = round(rest.roll_deg * 1e6), round(rest.pitch_deg * 1e6)
    return SpacecraftState(max(rest.unix_ms, start_unix_ms), True, roll_microdeg=roll, pitch_microdeg=pitch)


def _state_off_plan(layout: OrbitPass, policy: Policy, rng: np.random.Generator) -> SpacecraftState:
    """Draw a late start off nadir, with storage and charge that may fall short of the allowances."""
    craft, late_ms = layout.satellite.spacecraft, int(rng.uniform(0, LATEST_START) * layout.end_ms)
    roll_deg, pitch_deg = rng.uniform(-WIDEST_START_DEG, WIDEST_START_DEG, 2) * (1, craft.attitude.pitch)
    state = _state_at(Rest(layout.start_unix_ms + late_ms, roll_deg, pitch_deg), 0)
    if craft.imager.capture_mb:
        free_kb = rng.uniform(0.5, 1.5) * policy.max_captures * craft.imager.capture_mb * 1e3
        state = state._replace(has_storage=True, free_kb=int(min(free_kb, LARGEST_AMOUNT)))
    if craft.power:
        charge_mwh = rng.uniform(craft.power.reserve_wh, craft.power.battery_wh) * 1e3
        state = state._replace(has_charge=True, charge_mwh=int(charge_mwh))
    return state


class OrbitPasses:
    """Passes must be flown in order, since one of a chain starts as the one before has left the satellite."""

    def __init__(self, campaign: Campaign, off_plan: bool) -> None:
        self._campaign, self._off_plan = campaign, off_plan
        self._rests: dict[int, Rests] = defaultdict(Rests)  # by run

    def pass_over(self, layout: OrbitPass) -> None:
        """A pass that is not flown may still end a chain."""
        for rests in self._rests.values():
            rests.before(layout)

    def script(
        self, layout: OrbitPass, policy: Policy, run: int, fails: Callable[[], bool], save_in: Path | None
    ) -> Script:
        """`save_in` is the folder in which to keep this flight's raw frames."""

        def script(flight: Flight) -> Iterator[Cue]:
            rest = self._rests[run].before(layout)
            if self._off_plan:
                seed = self._campaign.options.seed, run, policy.id
                yield _state_off_plan(layout, policy, np.random.default_rng(seed))
            else:
                yield _state_at(rest or Rest(0), layout.start_unix_ms)
            for cue in scripts.flown_with(self._look(layout, run, save_in), fails)(flight):
                yield cue
                if isinstance(cue, Observation) and flight.last_step["capture"]:
                    rest = Rest(int(flight.last_step["end_unix_ms"]), *flight.attitude_deg)
            self._rests[run].after(layout, PassFlown(np.zeros(0, np.int32), rest))

        return script

    def _look(self, layout: OrbitPass, run: int, save_in: Path | None) -> scripts.Look:
        campaign = self._campaign
        if layout.camera and campaign.sky:
            camera = campaign.raw_camera(layout, run)
            if not save_in:
                return scripts.raw_frames(partial(camera.frames, whole=False))
            saved = SavedFrames(save_in)
            return scripts.raw_frames(lambda flight: starmap(saved.add, camera.frames(flight)))
        overflight, orders = campaign.problem.overflight(layout), campaign.uploaded[layout]
        opacity = RunSky(campaign.sky, campaign.options.seed, run).over(overflight)
        targets = opacity[orders.listed_spots()] if orders.policy.targets else None
        return scripts.cloud_flags(opacity[: overflight.cells].reshape(layout.shape), targets)
