"""A policy as libfoodsat has loaded it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.camera import Camera, Pose
from foodsat_onboard.flight import Flight
from foodsat_onboard.model import Levels, Model
from foodsat_onboard.native import FileOrBytes, check, ffi, lib, name_and_bytes
from foodsat_onboard.steps import Manoeuvre, Track
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MAIN_POLICY, main_policy_of, no_policy_refusal, policy_file, read_manifest

MISSIONS = {lib.FS_MISSION_ROUTE: "route", lib.FS_MISSION_PASS: "pass"}
NO_ENERGY_LIMIT_MJ = 2**62


class Place(NamedTuple):
    """A cell's centre in degrees. On an orbit, it has the roll and the time at which the pass sees it."""

    latitude: float
    longitude: float
    roll_deg: float
    unix_ms: int | None


class ListedTarget(NamedTuple):
    """A named place that a pass on an orbit may capture."""

    number: int  # in the plan's list of targets
    row: int  # it is in view when this row is
    duration_s: float  # for which it is tracked; 0 where it is swept
    latitude: float
    longitude: float


def _main_policy(bundle: Path) -> tuple[Path, int]:
    """Return the file and the id of a bundle's main policy, or of its only one."""
    listed = read_manifest(bundle)["policies"]
    if not listed:
        raise no_policy_refusal(bundle)
    if (name := main_policy_of(listed)) is None:
        raise FoodsatError(
            f"{bundle}: it has {len(listed):,} policies, and none is `{MAIN_POLICY}`. "
            f"Name one's file, such as {bundle / policy_file(next(iter(listed)))}."
        )
    return bundle / policy_file(name), listed[name]["id"]


class Policy:
    """Opens a policy file, its bytes, or a bundle, of which it takes the main or the only policy.

    `mission` is "route" or "pass", and `shape` is the grid's rows and columns. A cell is `tiles_per_cell`
    tiles wide, and a flight has at most `max_steps` steps. A pass that is `on_orbit` has a `satellite`,
    lasts from `start_unix_ms` to `end_unix_ms`, and may use `max_captures` and `max_energy_wh`.

    `camera` is None without a look-ahead camera. Otherwise it has `width_px`, `height_px`, `bits`,
    `period_s` and `blue_first`, and the `shape` and `dtype` of a raw frame.
    """

    def __init__(self, source: FileOrBytes, *, listed_id: int | None = None) -> None:
        """`listed_id` is the id that a manifest gives for the file."""
        if not isinstance(source, bytes) and Path(source).is_dir():
            source, listed_id = _main_policy(Path(source))
        self.source, self.content = name_and_bytes(source, "policy")
        self.native = native = ffi.new("fs_policy *")
        check(lib.fs_policy_load(native, self.content, len(self.content)), self.source)
        if listed_id not in (None, native.id):
            raise FoodsatError(
                f"{self.source}: it is mismatched: it is not the file that the manifest lists. "
                "Copy the bundle again."
            )
        self.id: int = native.id
        self.model_id: int = native.model_id
        self.mission = MISSIONS[native.mission]
        self.shape: tuple[int, int] = (native.rows, native.cols)
        self.tiles_per_cell: int = native.tiles_per_cell
        self.look_ahead: int = native.look_ahead
        self.max_steps: int = native.max_steps
        self.satellite: str = ffi.string(native.satellite).decode()
        self.on_orbit = bool(native.step_us)  # otherwise it has no clock
        self.start_unix_ms: int | None = native.start_unix_ms if self.on_orbit else None
        self.end_unix_ms: int | None = native.end_unix_ms if self.on_orbit else None
        self.step_us: int = native.step_us
        self.cells: int = native.rows * native.cols
        self.spots: int = self.cells + native.targets
        self.camera = Camera.of(native.camera)  # None where it takes no raw frames
        self.max_captures: int = native.max_captures
        self.max_energy_wh: float = (
            native.max_energy_mj / 3.6e6 if native.max_energy_mj < NO_ENERGY_LIMIT_MJ else np.inf
        )

    @cached_property
    def targets(self) -> list[ListedTarget]:
        """The named places that a pass on an orbit may capture."""
        one, listed = ffi.new("fs_target *"), []
        for index in range(self.native.targets):
            lib.fs_policy_target(self.native, index, one)
            place = one.latitude_microdeg / 1e6, one.longitude_microdeg / 1e6
            listed.append(ListedTarget(one.number, one.row, one.duration_ms / 1e3, *place))
        return listed

    @property
    def required_camera(self) -> Camera:
        """The look-ahead camera. It raises where the policy has none."""
        if not self.camera:
            raise FoodsatError(
                f"{self.source}: it has no camera, so it takes no raw frames. Plan passes on an orbit "
                "for a spacecraft whose file has [lookahead]."
            )
        return self.camera

    def outline(self, spot: int, pose: Pose) -> NDArray[np.float64] | None:
        """Return the x and y of a footprint's corners in a raw frame, clockwise from ahead left.

        `spot` counts the cells row by row, and then the listed targets. None unless all of it is in view.
        """
        found = ffi.new("fs_outline *")
        if not lib.fs_policy_outline(self.native, ffi.new("fs_pose *", pose.native_fields()), spot, found):
            return None
        return np.array([(found.x[corner], found.y[corner]) for corner in (0, 1, 3, 2)]) / lib.FS_SUBPIXELS

    def __reduce__(self) -> tuple[type[Policy], tuple[bytes]]:
        return Policy, (self.content,)

    def start(self) -> Flight:
        """Begin a flight."""
        return Flight(self)

    def resume(self, saved: bytes) -> Flight:
        """Continue a flight from the state that `Flight.save` returned."""
        return Flight(self, saved)

    def fly(self, cloud: Levels, need: Levels | None = None) -> Track:
        """Fly from start to end in one call, given unchanging levels for the whole grid."""
        return Flight(self).fly(cloud, need)

    def check_model(self, model: Model) -> None:
        """Raise if the policy was planned for another model."""
        check(lib.fs_policy_check_model(self.native, model.id), self.source)

    def suits_time(self, unix_ms: int) -> bool:
        """Tell whether the policy may be flown at that time."""
        return bool(lib.fs_policy_check_time(self.native, unix_ms) == lib.FS_OK)

    def place(self, row: int, col: int) -> Place | None:
        """Return where and when a cell's centre lies, or None on a grid that is not georeferenced."""
        place = ffi.new("fs_place *")
        if not lib.fs_policy_place(self.native, row, col, place):
            return None
        return Place(
            place.latitude_microdeg / 1e6,
            place.longitude_microdeg / 1e6,
            place.roll_microdeg / 1e6,
            place.unix_ms if self.on_orbit else None,
        )

    def manoeuvre(self, step: np.void) -> Manoeuvre:
        """Return the times, attitude and place of a step from `Flight.fly_steps`."""
        row, col, capture, target, roll_microdeg, pitch_microdeg, *times = fields = step.item()
        place = ffi.new("fs_place *")
        placed = lib.fs_step_place(self.native, ffi.new("fs_step *", fields), place)
        where = (place.latitude_microdeg / 1e6, place.longitude_microdeg / 1e6) if placed else (None, None)
        number = self.targets[target].number if target >= 0 else None
        return Manoeuvre._make(
            (row, col, capture, number, *times, roll_microdeg / 1e6, pitch_microdeg / 1e6, *where)
        )

    def scrub(self) -> None:
        """Raise if a bit of the loaded file has flipped."""
        check(lib.fs_policy_scrub(self.native), self.source)
