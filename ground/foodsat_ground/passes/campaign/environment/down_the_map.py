"""A pass down the map, one row a step."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.environment.episode import CampaignEnvironment, Observation, Outcome
from foodsat_ground.passes.campaign.eyes import frames_that_arrive, terrain_of_pass
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.tasking.camera import SimulatedCamera
from foodsat_ground.weather.opacity import cloud_levels, is_cloudy
from foodsat_onboard import Policy
from foodsat_shared.grid import UNKNOWN


class Stage(NamedTuple):
    rules: MapPass
    policy: Policy  # the bundle's


class MapPassEnvironment(CampaignEnvironment[NDArray[np.int64]]):
    """docs/guides/environment.md gives its spaces."""

    def __init__(self, campaign: Campaign, rules: MapPass) -> None:
        super().__init__(campaign)
        self.stage, self.max_slew = Stage(rules, campaign.uploaded[rules].policy), rules.slew
        rows, cols = rules.shape
        self.worth = campaign.problem.patch_worth[:-1].reshape(rules.shape).astype(float)
        self._view_shape = max(rules.look_ahead, 1), cols
        self.action_space = spaces.MultiDiscrete([2 * self.max_slew + 1, 2])
        parts: dict[str, spaces.Space[Any]] = {
            "cloud": spaces.Box(0, UNKNOWN, self._view_shape, np.uint8),
            "worth": spaces.Box(0, np.float32(self.worth.max() + 1), self._view_shape, np.float32),
            "pass": spaces.Discrete(1),
            "row": spaces.Discrete(rows + 1),
            "col": spaces.Discrete(cols),
            "captures_left": spaces.Discrete(rules.most_captures + 1),
            "rows_to_wait": spaces.Discrete(rules.min_gap + 1),
        }
        if imagery := campaign.imagery:
            self._frame_shape = *(side * imagery.cell_px for side in self._view_shape), imagery.model.bands
            parts["frame"] = spaces.Box(0, 255, self._frame_shape, np.uint8)
        self.observation_space = spaces.Dict(parts)

    def _begin(self) -> Observation:
        rules, imagery, options = self.stage.rules, self._campaign.imagery, self._campaign.options
        met = self._met = self._meet(0)
        self._opacity = met.opacity.reshape(rules.shape)
        self._camera = imagery and SimulatedCamera(
            terrain_of_pass(imagery, rules), self._opacity, options, met.seed
        )
        self._arrives = frames_that_arrive(rules.shape[0], options.lost_frames, met.seed)
        self._row, self._col, self._left, self._wait = 0, rules.start_col, rules.most_captures, 0
        return self._observe()

    def step(self, action: NDArray[np.int64]) -> Outcome:
        """Take (max_slew + columns to move, 1 to capture). What the rules forbid is cut down."""
        self._check_running()
        rules, row, (rows, cols) = self.stage.rules, self._row, self.worth.shape
        move = np.clip(int(action[0]) - self.max_slew, -rules.slew, rules.slew)
        col = self._col = int(np.clip(self._col + move, 0, cols - 1))
        capture = bool(action[1]) and self._left > 0 and self._wait == 0
        reward = self._capture(self._met, row * cols + col) if capture else 0.0
        self._left, self._wait = self._left - capture, rules.min_gap if capture else max(self._wait - 1, 0)
        self._row, self._done = row + 1, row + 1 == rows
        info = {"row": row, "col": col, "capture": capture, "clear": not is_cloudy(self._opacity[row, col])}
        return self._observe(), reward, self._done, False, info

    def _observe(self) -> Observation:
        observation: Observation = {
            "cloud": np.full(self._view_shape, UNKNOWN, np.uint8),
            "worth": np.zeros(self._view_shape, np.float32),
            "pass": 0,
            "row": self._row,
            "col": self._col,
            "captures_left": self._left,
            "rows_to_wait": self._wait,
        }
        _put(observation["worth"], self.worth[self._row : self._row + self._view_shape[0]])
        view = slice(self._row, self._row + self.stage.rules.look_ahead)
        sees = view.stop > view.start and not self._done and self._arrives[self._row]
        if (imagery := self._campaign.imagery) and self._camera:
            observation["frame"] = np.zeros(self._frame_shape, np.uint8)
            if sees:
                (frame, valid), model = self._camera.frame(view), imagery.model
                tiles = model.scores(frame), model.tiles_valid(valid)
                _put(observation["frame"], frame)
                _put(observation["cloud"], model.cells(*tiles, self.stage.policy.tiles_per_cell)[0])
        elif sees:
            _put(observation["cloud"], cloud_levels(self._opacity[view]))
        return observation


def _put(padded: NDArray[Any], part: NDArray[Any]) -> None:
    padded[: len(part)] = part
