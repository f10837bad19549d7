"""What a test flight is told, cue by cue: its frames, the spacecraft's state, and captures that failed."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.tasking.camera import SimulatedCamera
from foodsat_ground.weather.opacity import Opacity, cloud_levels
from foodsat_onboard import Flight, Pose
from foodsat_onboard.camera import RawPixels
from foodsat_shared.link.messages import (
    Cells,
    Cue,
    FailedCapture,
    Observation,
    RawFrame,
    Source,
    TargetLevels,
)

# Both are given the host's flight, which has followed each cue before the next is asked for.
# A script gives all cues of a flight, and a look those of one step.
Script = Callable[[Flight], Iterable[Cue]]
Look = Callable[[Flight], Iterable[Cue]]


def flown_with(look: Look, fails: Callable[[], bool] = lambda: False) -> Script:
    """Make the script of a whole flight. After each capture, `fails` says whether to report it as failed."""

    def script(flight: Flight) -> Iterator[Cue]:
        while not flight.done:
            yield from look(flight)
            if not flight.done and flight.last_step["capture"] and fails():
                yield FailedCapture()

    return script


def camera_frames(camera: SimulatedCamera) -> Look:
    def look(flight: Flight) -> Iterator[Cue]:
        if (view := Cells.of(*flight.view)).is_empty:
            yield Observation()
        else:
            pixels, valid = camera.frame(*view.slices)
            yield Observation(Source.PIXELS, view, np.ascontiguousarray(pixels), valid)

    return look


def cloud_flags(cells: Opacity, targets: Opacity | None = None) -> Look:
    levels = cloud_levels(cells)[..., None]

    def look(flight: Flight) -> Iterator[Cue]:
        if targets is not None and len(targets):
            yield TargetLevels(cloud_levels(targets).tobytes())
        view = Cells.of(*flight.view)
        yield Observation() if view.is_empty else Observation(Source.LEVELS, view, levels[view.slices])

    return look


def _raw_frame(pose: Pose, pixels: NDArray) -> RawFrame:
    unix_ms, *angles = pose.native_fields()
    return RawFrame(unix_ms, tuple(angles), pixels)


def raw_frames(arrived: Callable[[Flight], Iterable[tuple[RawPixels, Pose]]]) -> Look:
    """`arrived` gives the frames that are ready before the next step."""

    def look(flight: Flight) -> Iterator[Cue]:
        for pixels, pose in arrived(flight):
            yield _raw_frame(pose, pixels)
        yield Observation()

    return look


def board_frames() -> Look:
    """A bench has no attitude control, so a raw frame is given the time and attitude of the flight."""
    periods: set[int] = set()

    def look(flight: Flight) -> Iterator[Cue]:
        if not (camera := flight.policy.camera) or flight.unix_ms is None:
            yield Observation(Source.BOARD)
            return
        if (period := flight.native.state.now_ms // camera.period_ms) not in periods:
            periods.add(period)
            yield _raw_frame(Pose(flight.unix_ms, *flight.attitude_deg), np.empty((0, 0, 3), np.uint8))
        yield Observation()

    return look
