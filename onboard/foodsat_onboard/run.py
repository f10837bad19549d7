"""Flies a policy on frames from files."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foodsat_onboard.flight import Flight
from foodsat_onboard.frame_table import REQUIRED, ListedFrame
from foodsat_onboard.frames import Frame, read_frame, read_raw_frame
from foodsat_onboard.log import log_row
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Policy
from foodsat_shared import FoodsatError

UNREADABLE = "unreadable"
FAULTS = {
    "black": "it is black",
    "saturated": "it is saturated",
    "frozen": "it is frozen: it has the pixels of the frame before",
    "untimely": "it was not taken during the pass",
}


class FlightLog:
    """Takes a flight through its frames and steps, and keeps what became of each."""

    def __init__(self, name: str, flight: Flight) -> None:
        self.name, self.flight = name, flight
        self.rows: list[dict[str, Any]] = []
        self.unusable_frames: list[str] = []  # why each was passed over
        self.frames_used = self.steps_without_frame = 0
        self._frames_read = 0
        self._faults: list[str] = []

    @contextmanager
    def showing(self, path: Path) -> Iterator[None]:
        """One bad frame must not end a flight."""
        try:
            yield
        except FoodsatError as error:
            self._faults.append(UNREADABLE)
            self.unusable_frames.append(str(error).replace("frame: it", f"{path}: it", 1))
            return
        self._frames_read += 1
        if fault := self.flight.frame_fault:
            self._faults.append(fault)
            self.unusable_frames.append(f"{path}: {FAULTS[fault]}.")
        else:
            self.frames_used += 1

    def step(self, has_frame: bool) -> None:
        self.flight.step()
        self.steps_without_frame += not has_frame
        self.rows.append(
            log_row(self.name, self.flight, len(self.rows) + 1, self.flight.last_step, self._faults)
        )
        self._faults.clear()

    def check_some_frame_was_read(self) -> None:
        """Nothing but unreadable frames is a mistake to report."""
        if self.unusable_frames and not self._frames_read:
            raise FoodsatError(self.unusable_frames[0])


def _covers_grid(frame: Frame, policy: Policy, model: Model) -> bool:
    cell_px = policy.tiles_per_cell * model.tile_px
    return tuple(side_px // cell_px for side_px in frame.pixels.shape[:2]) == policy.shape


def _refuse_raw(frame: Frame, policy: Policy, model: Model) -> None:
    if policy.camera and frame.pixels.shape == policy.camera.shape and not _covers_grid(frame, policy, model):
        raise FoodsatError(
            "frame: it is a raw frame, which needs its time and attitude. List it in a .csv with the columns "
            f"{', '.join(REQUIRED)}, and give that."
        )


def fly_frames(name: str, flight: Flight, model: Model | None, paths: Sequence[Path]) -> FlightLog:
    """Take one frame a step. One of the whole grid serves until the next; with none, the table decides."""
    flown, frames = FlightLog(name, flight), iter(paths)
    whole_grid: Frame | None = None
    while not flight.done:
        used_before = flown.frames_used
        if model and (path := next(frames, None)):
            whole_grid = None
            with flown.showing(path):
                frame = read_frame(path, model.bands)
                _refuse_raw(frame, flight.policy, model)
                flight.look(model, *frame)
                if not flight.frame_fault and _covers_grid(frame, flight.policy, model):
                    whole_grid = frame
        elif model and whole_grid:
            flight.look(model, *whole_grid)
        flown.step(has_frame=flown.frames_used > used_before or whole_grid is not None)
    flown.check_some_frame_was_read()
    return flown


def fly_raw_frames(name: str, flight: Flight, detector: Model, frames: Sequence[ListedFrame]) -> FlightLog:
    """Show each frame once the flight's clock has reached its time. `frames` are in order of time."""
    flown, camera, waiting = FlightLog(name, flight), flight.policy.required_camera, deque(frames)
    while not flight.done:
        while waiting and waiting[0].pose.unix_ms <= (flight.unix_ms or 0):
            path, pose = waiting.popleft()
            with flown.showing(path):
                flight.see(detector, read_raw_frame(path, camera), pose)
        flown.step(has_frame=flown.frames_used > 0)
    flown.check_some_frame_was_read()
    if later := [path for path, pose in waiting if pose.unix_ms > (flight.policy.end_unix_ms or 0)]:
        flown.unusable_frames.append(
            f"{len(later):,} frame(s) from {later[0]} on: taken after this pass. To fly a later one, give "
            "its --time or a table of its own."
        )
    return flown
