"""Flies a policy on frames from files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foodsat_onboard.flight import Flight
from foodsat_onboard.frame_table import REQUIRED, ListedFrame
from foodsat_onboard.frames import Frame, read_bare_pixels, read_frame, read_raw_frame
from foodsat_onboard.log import log_row
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Policy
from foodsat_onboard.progress import track
from foodsat_shared import FoodsatError
from foodsat_shared.words import counted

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

    def finish(self, has_frame: bool) -> None:
        while not self.flight.done:
            self.step(has_frame)

    def pass_over(self, paths: Sequence[Path], cause: str) -> None:
        self.unusable_frames.append(f"{counted(len(paths), 'frame')} from {paths[0]} on: {cause}")

    def check_some_frame_was_read(self) -> None:
        """If no frame could be read, the mistake is the user's rather than the camera's."""
        if self.unusable_frames and not self._frames_read:
            raise FoodsatError(self.unusable_frames[0])


def _covers_grid(frame: Frame, policy: Policy, model: Model) -> bool:
    cell_px = policy.tiles_per_cell * model.tile_px
    return tuple(side_px // cell_px for side_px in frame.pixels.shape[:2]) == policy.shape


def _read_rectified(path: Path, policy: Policy, model: Model) -> Frame:
    camera = policy.camera
    if not (camera and read_bare_pixels(path, camera.shape, camera.dtype) is not None):
        frame = read_frame(path, model.bands)
        if not camera or frame.pixels.shape != camera.shape or _covers_grid(frame, policy, model):
            return frame
    raise FoodsatError(
        "frame: it is a raw frame, which needs its time and attitude. List it in a .csv with the columns "
        f"{', '.join(REQUIRED)}, and give that."
    )


def fly_frames(name: str, flight: Flight, model: Model, paths: Sequence[Path]) -> FlightLog:
    """Take one rectified frame a step. When they run out, a last one of the whole grid serves to the end."""
    flown = FlightLog(name, flight)
    whole_grid: Frame | None = None
    for number, path in enumerate(track(paths, "Frames")):
        if flight.done:
            flown.pass_over(paths[number:], "the flight had ended.")
            break
        used_before, whole_grid = flown.frames_used, None
        with flown.showing(path):
            frame = _read_rectified(path, flight.policy, model)
            flight.look(model, *frame)
            if not flight.frame_fault and _covers_grid(frame, flight.policy, model):
                whole_grid = frame
        flown.step(has_frame=flown.frames_used > used_before)
    flown.check_some_frame_was_read()
    while whole_grid and not flight.done:
        flight.look(model, *whole_grid)
        flown.step(has_frame=True)
    flown.finish(has_frame=False)
    return flown


def fly_raw_frames(name: str, flight: Flight, detector: Model, frames: Sequence[ListedFrame]) -> FlightLog:
    """Show each frame once the flight's clock has reached its time. `frames` are in order of time."""
    flown, camera = FlightLog(name, flight), flight.policy.required_camera
    for path, pose in track(frames, "Frames"):
        while not flight.done and (flight.unix_ms or 0) < pose.unix_ms:
            flown.step(has_frame=flown.frames_used > 0)
        if flight.done:
            break
        with flown.showing(path):
            flight.see(detector, read_raw_frame(path, camera), pose)
    flown.check_some_frame_was_read()
    flown.finish(has_frame=flown.frames_used > 0)
    if later := [path for path, pose in frames if pose.unix_ms > (flight.policy.end_unix_ms or 0)]:
        flown.pass_over(
            later, "taken after this pass. To fly a later one, give its --time or a table of its own."
        )
    return flown
