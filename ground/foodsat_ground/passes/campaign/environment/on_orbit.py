"""Passes on an orbit, one choice a step: take an opportunity, or wait."""

from typing import Any

import numpy as np
from gymnasium import spaces

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.environment.episode import CampaignEnvironment, Observation, Outcome
from foodsat_ground.passes.campaign.environment.steering import Offer, Steering, horizon_rows, most_offered
from foodsat_ground.passes.campaign.eyes import watch_for
from foodsat_ground.passes.fleet.pilots import PassFlown, PolicyOrders, Rests, policy_pilot
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.weather.opacity import cloud_levels, is_cloudy
from foodsat_onboard.native import ffi
from foodsat_shared.grid import UNKNOWN

WAIT = 0
NO_OFFER = Offer(np.zeros(0, np.int32), np.zeros(0))
# A space needs a finite bound. No pass can draw this much.
UNLIMITED_WH = 1e6


class OrbitEnvironment(CampaignEnvironment[np.int64]):
    """docs/guides/environment.md gives its spaces. Slot 0 of each array stands for waiting."""

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        problem, allowances = campaign.problem, campaign.first_allowances
        self._layouts = layouts = [each for each in problem.to_fly if isinstance(each, OrbitPass)]
        self._orders = dict(campaign.uploaded)
        self._slots = slots = 1 + max(map(most_offered, layouts))
        self.action_space = spaces.Discrete(slots)

        def listed(low: float, high: float, dtype: Any = np.float32) -> spaces.Box:
            return spaces.Box(dtype(low), dtype(high), (slots,), dtype)

        patch_km = problem.terrain.patches.patch_km if problem.terrain else np.inf
        patches = round(max(each.footprint_km for each in layouts) / patch_km) ** 2
        highest = max(patches * float(problem.patch_worth.max()), problem.target_worth.max(initial=0))
        longest_s = max(each.end_ms + horizon_rows(each) * each.step_ms for each in layouts) / 1e3
        self.observation_space = spaces.Dict(
            {
                "mask": spaces.MultiBinary(slots),
                "worth": listed(0, 1.01 * highest + 1),
                "cloud": listed(0, UNKNOWN, np.uint8),
                "starts_in_s": listed(0, longest_s),
                "ends_in_s": listed(0, longest_s),
                "energy_wh": listed(0, UNLIMITED_WH),
                "target": listed(-1, len(problem.targets), np.int32),
                "pass": spaces.Discrete(len(layouts)),
                "seconds_left": spaces.Box(0, np.float32(longest_s), (1,), np.float32),
                "attitude_deg": spaces.Box(-90, 90, (2,), np.float32),
                "captures_left": spaces.Discrete(max(each.captures for each in allowances.values()) + 1),
                "energy_left_wh": spaces.Box(0, UNLIMITED_WH, (1,), np.float32),
            }
        )

    def _begin(self) -> Observation:
        self._rests = Rests()
        self._start_pass(0)
        self._advance()
        return self._observe()

    def step(self, action: int | np.int64) -> Outcome:
        """Take the opportunity in that slot. Slot 0, and any that the mask leaves out, waits for a row."""
        self._check_running()
        steering, slot, reward = self._steering, int(action), 0.0
        info: dict[str, Any] = {"pass": self._number, "capture": WAIT < slot <= len(self._offer.nodes)}
        if info["capture"]:
            node = int(self._offer.nodes[slot - 1])
            steering.capture(node, float(self._offer.energies_wh[slot - 1]))
            spot = int(steering.graph.spot[node])
            reward = self._capture(self._met, spot)
            info |= {
                "clear": not is_cloudy(self._met.opacity[spot]),
                "satellite": steering.layout.satellite.name,
                "start_unix_ms": steering.layout.start_unix_ms + int(steering.graph.start[node]),
                "end_unix_ms": steering.rest.unix_ms,
                "roll_deg": steering.rest.roll_deg,
                "pitch_deg": steering.rest.pitch_deg,
            }
        else:
            steering.wait()
        self._advance()
        self._done = not len(self._offer.nodes)
        return self._observe(), reward, self._done, False, info

    def _start_pass(self, number: int) -> None:
        campaign, layout = self._campaign, self._layouts[number]
        met, allowance = self._meet(number), campaign.first_allowances[layout]
        self._number, self._met, self._worth = number, met, self._known.worth_left(met.overflight)
        self._steering = Steering(layout, self._worth, allowance, self._rests.before(layout))
        self._levels = np.full(len(met.opacity), UNKNOWN if campaign.sky else 0, np.uint8)
        if campaign.sky and not self._steering.done:
            # The flight is never stepped. It says what is in view, and keeps what has been seen.
            orders = self._orders.get(layout) or self._orders.setdefault(layout, self._plan_to_see_by())
            self._flight, self._listed = orders.policy.start(), orders.listed_spots()
            self._watch = watch_for(
                layout, met.opacity, campaign.imagery, campaign.options, met.seed, self._sky.around
            )

    def _plan_to_see_by(self) -> PolicyOrders:
        """For a pass to which the bundle left nothing, though the agent may have."""
        campaign, overflight = self._campaign, self._met.overflight
        worth = campaign.planner.nothing_known().worth_left(overflight)
        outlook = campaign.planner.forecaster.outlook(overflight)
        allowance = campaign.first_allowances[overflight.layout]
        return policy_pilot(campaign.problem, overflight, worth, allowance, outlook)

    def _advance(self) -> None:
        """Go on to the next moment at which there is a choice."""
        self._offer = NO_OFFER
        while not self._steering.done or self._number + 1 < len(self._layouts):
            steering = self._steering
            if steering.done:
                self._rests.after(steering.layout, PassFlown(NO_OFFER.nodes, steering.rest))
                self._start_pass(self._number + 1)
                continue
            if self._campaign.sky:
                self._look()
            self._offer = steering.offer()
            if len(self._offer.nodes):
                return
            steering.wait()

    def _look(self) -> None:
        steering, flight, listed, opacity = self._steering, self._flight, self._listed, self._met.opacity
        cells = self._met.overflight.cells
        flight.sync(steering.layout.start_unix_ms + steering.now_ms, *steering.rest[1:])
        if flight.done:
            return
        if self._watch:
            self._watch(flight, listed)
        else:
            flight.observe(cloud_levels(opacity[:cells].reshape(steering.layout.shape)[flight.view]))
            flight.observe_targets(cloud_levels(opacity[listed]))
        seen = np.frombuffer(ffi.buffer(flight.native.cloud, cells + len(listed)), np.uint8)
        self._levels[:cells], self._levels[listed] = seen[:cells], seen[cells:]

    def _observe(self) -> Observation:
        steering, overflight, (nodes, energies_wh) = self._steering, self._met.overflight, self._offer
        graph, spots = steering.graph, steering.graph.spot[nodes]

        def listed(values: Any, dtype: Any = np.float32, empty: int = 0) -> np.ndarray:
            slots = np.full(self._slots, empty, dtype)
            slots[1 : 1 + len(nodes)] = values
            return slots

        mask = listed(1, np.int8)
        mask[WAIT] = 1
        targets = np.append(-1, overflight.targets)[np.maximum(spots - overflight.cells + 1, 0)]
        return {
            "mask": mask,
            "worth": listed(self._worth[spots]),
            "cloud": listed(self._levels[spots], np.uint8, UNKNOWN),
            "starts_in_s": listed((graph.start[nodes] - steering.now_ms) / 1e3),
            "ends_in_s": listed((graph.end[nodes] - steering.now_ms) / 1e3),
            "energy_wh": listed(energies_wh),
            "target": listed(targets, np.int32, -1),
            "pass": self._number,
            "seconds_left": np.array([max(steering.layout.end_ms - steering.now_ms, 0) / 1e3], np.float32),
            "attitude_deg": np.array(steering.rest[1:], np.float32),
            "captures_left": steering.captures_left,
            "energy_left_wh": np.array([min(steering.energy_left_wh, UNLIMITED_WH)], np.float32),
        }
