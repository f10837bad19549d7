"""A flight on a policy: it observes, decides and moves."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.camera import Pose, RawPixels
from foodsat_onboard.model import Levels, Model
from foodsat_onboard.native import check, ffi, lib, pointer_to
from foodsat_onboard.scorer import Scorer
from foodsat_onboard.steps import STEP_LAYOUT, Manoeuvre, Step, Steps, Track
from foodsat_shared import FoodsatError
from foodsat_shared.grid import TILE_PX, UNKNOWN

if TYPE_CHECKING:
    from foodsat_onboard.policy import Policy

CellSlices = tuple[slice, slice]  # rows, columns
LARGEST_AMOUNT = 2**32 - 1  # of storage in kB, and of charge in mWh


class Flight:
    """One flight of a policy. `Policy.start` and `Policy.resume` make it."""

    def __init__(self, policy: Policy, saved: bytes | None = None) -> None:
        self.policy = policy
        self.native = ffi.new("fs_flight *")
        self._memory = ffi.new("uint8_t[]", policy.native.flight_bytes)
        self._step = ffi.new("fs_step *")
        self._scorer: Scorer | None = None
        common = (self.native, policy.native, self._memory, len(self._memory))
        if saved is None:
            check(lib.fs_flight_start(*common), policy.source)
        else:
            check(lib.fs_flight_resume(*common, saved, len(saved)), "saved flight")

    @property
    def done(self) -> bool:
        """Whether no step is left."""
        return bool(self.native.done)

    @property
    def position(self) -> tuple[int, int]:
        """The row and the column."""
        return self.native.row, self.native.col

    @property
    def view(self) -> CellSlices:
        """The cells that the look-ahead camera sees now, as slices of the grid."""
        view = lib.fs_flight_view(self.native)
        return slice(view.row, view.row + view.rows), slice(view.col, view.col + view.cols)

    @property
    def unix_ms(self) -> int | None:
        """When the next step of a pass on an orbit is due."""
        start = self.policy.start_unix_ms
        return None if start is None else start + self.native.state.now_ms

    @property
    def attitude_deg(self) -> tuple[float, float]:
        """The roll and pitch of a pass on an orbit, once its latest capture is over."""
        return self.native.state.roll_microdeg / 1e6, self.native.state.pitch_microdeg / 1e6

    @property
    def last_step(self) -> np.void:
        """The latest step, with all the fields of `fs_step`."""
        return np.frombuffer(bytes(ffi.buffer(self._step)), STEP_LAYOUT)[0]

    @property
    def manoeuvre(self) -> Manoeuvre:
        """What the latest step asks of the spacecraft."""
        return self.policy.manoeuvre(self.last_step)

    def sync(
        self,
        unix_ms: int,
        roll_deg: float | None = None,
        pitch_deg: float = 0.0,
        free_mb: float | None = None,
        charge_wh: float | None = None,
    ) -> None:
        """Tell a pass on an orbit the actual time, and optionally the attitude, free storage and charge."""
        state = {"unix_ms": unix_ms, "has_storage": free_mb is not None, "has_charge": charge_wh is not None}
        state["has_attitude"] = roll_deg is not None or pitch_deg != 0
        roll_deg, free_mb, charge_wh = roll_deg or 0, free_mb or 0, charge_wh or 0
        if not (abs(roll_deg) <= 180 and abs(pitch_deg) <= 90 and free_mb >= 0 and charge_wh >= 0):
            raise FoodsatError(
                "state: roll lies within ±180°, pitch within ±90°, and neither storage nor charge is "
                "negative."
            )
        state["roll_microdeg"], state["pitch_microdeg"] = round(roll_deg * 1e6), round(pitch_deg * 1e6)
        state["free_kb"] = int(min(free_mb * 1e3, LARGEST_AMOUNT))
        state["charge_mwh"] = int(min(charge_wh * 1e3, LARGEST_AMOUNT))
        actual = ffi.new("fs_spacecraft_state *", state)
        check(lib.fs_flight_sync(self.native, actual), self.policy.source)

    def capture_failed(self) -> None:
        """Report that the latest step's capture was not stored, which returns it to the allowance."""
        if lib.fs_flight_capture_failed(self.native) != lib.FS_OK:
            raise FoodsatError(
                "flight: its latest step was no capture of a pass, or has already been reported."
            )

    def seen_by(self, step: np.void) -> tuple[int, int]:
        """Return the latest cloud and need levels seen where a step looks."""
        if step["target"] < 0:
            return self.seen(step["row"], step["col"])
        spot = self.policy.cells + int(step["target"])
        return self.native.cloud[spot], self.native.need[spot]

    def seen(self, row: int, col: int) -> tuple[int, int]:
        """Return the latest cloud and need levels seen in a cell."""
        cell = int(np.ravel_multi_index((row, col), self.policy.shape))
        return self.native.cloud[cell], self.native.need[cell]

    def observe(self, cloud: Levels, need: Levels | None = None, cells: CellSlices | None = None) -> None:
        """Record the levels of `cells`. These default to the view or the grid, whichever has that shape."""
        _check_levels(cloud, need)
        rectangle = self._rectangle(cloud.shape, cells, 1, "cells")
        status = lib.fs_flight_observe(self.native, rectangle, pointer_to(cloud), pointer_to(need))
        check(status, self.policy.source)

    def observe_targets(self, cloud: Levels) -> None:
        """Record a cloud level for each of the policy's targets. Only those in view so far count."""
        levels = pointer_to(self._target_levels(cloud))
        check(lib.fs_flight_observe_targets(self.native, levels), self.policy.source)

    def _target_levels(self, cloud: Levels | None) -> Levels:
        count = self.policy.native.targets
        if cloud is not None and not (
            isinstance(cloud, np.ndarray) and cloud.dtype == np.uint8 and cloud.shape == (count,)
        ):
            raise FoodsatError(
                f"levels: give a uint8 array with one for each of the policy's {count:,} targets."
            )
        return np.full(count, UNKNOWN, np.uint8) if cloud is None else cloud

    @property
    def frame_fault(self) -> str | None:
        """Why nothing was observed from the latest frame: black, saturated, frozen or untimely."""
        state = self.native.frame_state
        return ffi.string(lib.fs_frame_state_text(state)).decode() if state else None

    def look(
        self,
        model: Model,
        frame: Levels,
        valid: NDArray[np.bool_] | None = None,
        cells: CellSlices | None = None,
    ) -> None:
        """Infer and observe a rectified frame that covers `cells`, which default as in `observe`."""
        _check_frame(frame, valid, model)
        cell_px = self.policy.tiles_per_cell * model.tile_px
        rectangle = self._rectangle(frame.shape[:2], cells, cell_px, "pixels")
        height_px, width_px, bands = frame.shape
        pixels = pointer_to(frame)
        mask = pointer_to(None if valid is None else np.asarray(valid, bool).view(np.uint8))
        native_frame = ffi.new("fs_frame *", (pixels, height_px, width_px, width_px * bands, mask, width_px))
        scorer = self._scorer_of(model)
        arena = scorer.arena(lib.fs_flight_look_with_bytes(self.policy.native, scorer.native))
        status = lib.fs_flight_look_with(self.native, scorer.native, native_frame, rectangle, *arena)
        scorer.check(status, self.policy.source)

    def see(self, model: Model, pixels: RawPixels, pose: Pose) -> None:
        """Find the ground in a raw frame of the policy's camera, and infer the footprints that still matter.

        Call it whenever a frame is ready, also during a slew. It neither decides nor moves the clock.
        """
        camera, scorer = self.policy.required_camera, self._scorer_of(model)
        content = camera.content_of(pixels)
        size = camera.height_px, camera.width_px, len(content) // camera.height_px
        frame = ffi.new("fs_raw_frame *", (content, *size, pose.native_fields()))
        arena = scorer.arena(lib.fs_flight_see_bytes(scorer.native))
        scorer.check(lib.fs_flight_see(self.native, scorer.native, frame, *arena), self.policy.source)

    def see_levels(self, cloud: Levels, pose: Pose) -> None:
        """Observe the footprints that `see` would, from a level for each cell and then each listed target."""
        spots = self.policy.spots
        if not isinstance(cloud, np.ndarray) or cloud.dtype != np.uint8 or cloud.size != spots:
            raise FoodsatError(
                f"levels: give a uint8 array of {spots:,}, for the cells and then the targets."
            )
        _ = self.policy.required_camera
        native_pose = ffi.new("fs_pose *", pose.native_fields())
        check(lib.fs_flight_see_levels(self.native, native_pose, pointer_to(cloud)), self.policy.source)

    @property
    def cloud_seen(self) -> Levels:
        """A copy of the cloud level seen in each cell, and then at each listed target."""
        return np.frombuffer(ffi.buffer(self.native.cloud, self.policy.spots), np.uint8).copy()

    def _scorer_of(self, model: Model) -> Scorer:
        if not self._scorer or self._scorer.model is not model:
            if self.policy.on_orbit and (model.sees_need or not model.sees_cloud):
                raise FoodsatError(
                    f"{model.source}: it is no cloud detector, and only a detector steers a pass on an "
                    "orbit. Open the bundle's cloud.bin."
                )
            self._scorer = Scorer(model)
        return self._scorer

    def step(self) -> Step:
        """Decide on what has been seen so far, and take one step."""
        step = self._step
        check(lib.fs_flight_step(self.native, step), self.policy.source)
        return Step(step.row, step.col, step.capture)

    def fly(self, cloud: Levels, need: Levels | None = None) -> Track:
        """Fly to the end, given unchanging levels for the whole grid and seeing one view at a time."""
        steps = self.fly_steps(cloud, need)
        return Track(steps["row"].astype(np.intp), steps["col"].astype(np.intp), steps["capture"].copy())

    def fly_watched(self, watch: Callable[[], None]) -> Steps:
        """Fly to the end, calling `watch` before each step to show the flight what it sees."""
        steps = []
        while not self.done:
            watch()
            self.step()
            steps.append(bytes(ffi.buffer(self._step)))
        return np.frombuffer(b"".join(steps), STEP_LAYOUT)

    def fly_steps(self, cloud: Levels, need: Levels | None = None, targets: Levels | None = None) -> Steps:
        """Fly as `fly` does, with levels for the policy's targets too. Return every field of each step."""
        _check_levels(cloud, need)
        if cloud.shape != self.policy.shape:
            raise FoodsatError(
                f"levels: they are {cloud.shape}, but the policy's grid is {self.policy.shape}."
            )
        steps, count = np.empty(self.policy.max_steps, STEP_LAYOUT), ffi.new("size_t *")
        into = ffi.from_buffer("fs_step[]", steps)
        levels = np.append(cloud, self._target_levels(targets)) if self.policy.native.targets else cloud
        status = lib.fs_flight_fly(self.native, pointer_to(levels), pointer_to(need), into, len(steps), count)
        check(status, self.policy.source)
        return steps[: count[0]]

    def save(self) -> bytes:
        """Return the flight's state, from which `Policy.resume` continues."""
        saved = ffi.new("uint8_t[]", self.policy.native.saved_bytes)
        check(lib.fs_flight_save(self.native, saved, len(saved)), self.policy.source)
        return bytes(ffi.buffer(saved))

    def _rectangle(
        self, size: tuple[int, ...], cells: CellSlices | None, per_cell: int, unit: str
    ) -> tuple[int, ...]:
        """Return (row, col, rows, cols) of the cells that an array of this size covers."""
        if self.done:
            check(lib.FS_FLIGHT_OVER, self.policy.source)
        grid_rows, grid_cols = self.policy.shape
        whole_grid = (slice(0, grid_rows), slice(0, grid_cols))
        choices = (
            {"the cells named": cells} if cells else {"the view": self.view, "the whole grid": whole_grid}
        )
        wanted = []
        for name, (row_slice, col_slice) in choices.items():
            rows, cols = range(grid_rows)[row_slice], range(grid_cols)[col_slice]
            if (size[0] // per_cell, size[1] // per_cell) == (len(rows), len(cols)):
                return rows.start, cols.start, len(rows), len(cols)
            wanted.append(f"{name} ({len(rows) * per_cell}×{len(cols) * per_cell})")
        smaller = ", smaller than a tile" if unit == "pixels" and min(size) < TILE_PX else ""
        raise FoodsatError(
            f"frame: it has {size[0]}×{size[1]} {unit}{smaller}. It must cover {' or '.join(wanted)}, "
            "aligned to the policy's grid."
        )


def _check_levels(cloud: Levels, need: Levels | None) -> None:
    for levels in (cloud,) if need is None else (cloud, need):
        if not isinstance(levels, np.ndarray) or levels.dtype != np.uint8 or levels.ndim != 2:
            raise FoodsatError(
                "levels: give a 2-D uint8 array, with 0 to 254 for 0 to 1, and 255 for unknown."
            )
        if levels.shape != cloud.shape:
            raise FoodsatError(f"levels: need is {levels.shape}, but cloud is {cloud.shape}. Give one shape.")


def _check_frame(frame: Levels, valid: NDArray[np.bool_] | None, model: Model) -> None:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (model.bands,):
        raise model.bad_frame(frame)
    if valid is not None and np.shape(valid) != frame.shape[:2]:
        raise FoodsatError(f"frame: its mask is {np.shape(valid)}, but its pixels are {frame.shape[:2]}.")
