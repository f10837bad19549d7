"""A flight that follows cues, which are the host's messages to it, and reports the scores of its frames.

The board runs one, and the host runs another to compare it with.
"""

from collections.abc import Callable
from time import perf_counter_ns
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.camera import Pose
from foodsat_onboard.flight import Flight
from foodsat_onboard.model import Model, Scores
from foodsat_onboard.native import check, ffi, lib
from foodsat_onboard.policy import Policy
from foodsat_shared import FoodsatError
from foodsat_shared.link.messages import (
    Cells,
    Cue,
    Decision,
    FailedCapture,
    Observation,
    RawFrame,
    Source,
    SpacecraftState,
    Standing,
    TargetLevels,
    View,
)

# Is given the tiles and their scores, and returns the scores to go on with.
ScoreCheck = Callable[[NDArray[np.uint8], Scores], Scores]


class CuedFlight(Protocol):
    def follow(self, cue: Cue) -> tuple[bytes, int]:
        """Make the library's call for a cue, short of deciding. Return the scores, and their time in ns."""

    def levels(self, cells: Cells) -> bytes:
        """Return the cloud seen in the cells, then their need, then the cloud at each target."""

    def decide(self) -> Decision: ...

    def view(self) -> View: ...

    def standing(self) -> Standing: ...


def cell_px_and_bands(policy: Policy, model: Model | None) -> tuple[int, int]:
    if model is None:
        raise FoodsatError("frame: the bundle has no model to see it with.")
    return policy.tiles_per_cell * model.tile_px, model.bands


def check_cue(cue: Cue, policy: Policy, model: Model | None) -> None:
    """Refuse a frame of the wrong size."""
    if isinstance(cue, RawFrame) and cue.pixels.size:
        cell_px_and_bands(policy, model)
        policy.required_camera.content_of(cue.pixels)
    if not isinstance(cue, Observation) or (cue.source == Source.NOTHING and not cue.pixels.size):
        return
    cell_px, bands = cell_px_and_bands(policy, model) if cue.source == Source.PIXELS else (1, 1)
    (row, col, rows, cols), (grid_rows, grid_cols) = cue.cells, policy.shape
    on_grid = rows and cols and row + rows <= grid_rows and col + cols <= grid_cols
    if not on_grid or cue.pixels.shape != (rows * cell_px, cols * cell_px, bands):
        raise FoodsatError(
            f"frame: it must cover cells of the grid, with {cell_px} pixels a side and {bands} bands."
        )


def cells_in_frame(cue: Cue, policy: Policy) -> Cells | None:
    """Return the cells whose levels may follow from a cue's pixels, or None where it has none."""
    if isinstance(cue, RawFrame) and cue.pixels.size:
        return Cells(0, 0, *policy.shape)
    return cue.cells if isinstance(cue, Observation) and cue.source == Source.PIXELS else None


class _RecordingModel(Model):
    """Keeps the scores and their time. With no `native`, libfoodsat scores through `scores` below."""

    def __init__(self, model: Model, score_check: ScoreCheck) -> None:
        vars(self).update(vars(model), native=None)
        self._score_check = score_check
        self.scored: list[Scores] = []
        self.spent_ns = 0

    def scores(self, frame: NDArray[np.uint8]) -> Scores:
        began_ns = perf_counter_ns()
        self.scored.append(super().scores(frame))
        self.spent_ns += perf_counter_ns() - began_ns
        return self._score_check(frame, self.scored[-1])


class FlightHere:
    """Runs in this process."""

    def __init__(
        self, flight: Flight, model: Model | None, score_check: ScoreCheck = lambda _, scores: scores
    ) -> None:
        self._flight, self._model = flight, _RecordingModel(model, score_check) if model else None

    def follow(self, cue: Cue) -> tuple[bytes, int]:
        flight, model = self._flight, self._model
        if model:
            model.scored, model.spent_ns = [], 0
        match cue:
            case Observation(Source.PIXELS, cells, pixels, valid) if model:
                flight.look(model, pixels, valid, cells.slices)
            case Observation(Source.LEVELS, cells, levels):
                flight.observe(levels[..., 0], None, cells.slices)
            case RawFrame(unix_ms, angles, pixels) if model and pixels.size:
                flight.see(model, pixels, Pose(unix_ms, *(angle / 1e6 for angle in angles)))
            case TargetLevels(cloud):
                flight.observe_targets(np.frombuffer(cloud, np.uint8))
            case SpacecraftState():
                check(lib.fs_flight_sync(flight.native, ffi.new("fs_spacecraft_state *", cue)), "state")
            case FailedCapture():
                flight.capture_failed()
        return (b"".join(part.tobytes() for part in model.scored), model.spent_ns) if model else (b"", 0)

    def levels(self, cells: Cells) -> bytes:
        native, policy = self._flight.native, self._flight.policy
        planes = [np.frombuffer(ffi.buffer(at, policy.spots), np.uint8) for at in (native.cloud, native.need)]
        parts = [plane[: policy.cells].reshape(policy.shape)[cells.slices] for plane in planes]
        return b"".join(part.tobytes() for part in (*parts, planes[0][policy.cells :]))

    def decide(self) -> Decision:
        self._flight.step()
        return Decision._make(self._flight.last_step.item())

    def view(self) -> View:
        return View(Cells.of(*self._flight.view), self._flight.done)

    def standing(self) -> Standing:
        native = self._flight.native
        return Standing(native.frame_state, *(getattr(native.state, name) for name in Standing._fields[1:]))
