"""A policy file, as libfoodsat has loaded it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from foodsat_onboard.flight import Flight, Levels, Track
from foodsat_onboard.native import FileOrBytes, check, ffi, lib, name_and_bytes

if TYPE_CHECKING:
    from foodsat_onboard.model import Model

MISSIONS = {lib.FS_MISSION_ROUTE: "route", lib.FS_MISSION_PASS: "pass"}


class Place(NamedTuple):
    latitude: float
    longitude: float
    roll_deg: float
    unix_ms: int | None


class Policy:
    def __init__(self, source: FileOrBytes) -> None:
        self.source, self.content = name_and_bytes(source, "policy")
        self.native = native = ffi.new("fs_policy *")
        check(lib.fs_policy_load(native, self.content, len(self.content)), self.source)
        self.id: int = native.id
        self.model_id: int = native.model_id
        self.mission = MISSIONS[native.mission]
        self.shape: tuple[int, int] = (native.rows, native.cols)
        self.tiles_per_cell: int = native.tiles_per_cell
        self.look_ahead: int = native.look_ahead
        self.max_steps: int = native.max_steps
        self.satellite: str = ffi.string(native.satellite).decode()
        self.start_unix_ms: int | None = native.start_unix_ms if native.step_us else None
        self.step_us: int = native.step_us

    def __reduce__(self) -> tuple[type[Policy], tuple[bytes]]:
        return Policy, (self.content,)

    def start(self) -> Flight:
        return Flight(self)

    def resume(self, saved: bytes) -> Flight:
        """Go on from what `Flight.save` returned."""
        return Flight(self, saved)

    def fly(self, cloud: Levels, need: Levels | None = None) -> Track:
        """Fly from start to end in one call, under still levels for the whole grid."""
        return Flight(self).fly(cloud, need)

    def check_model(self, model: Model) -> None:
        check(lib.fs_policy_check_model(self.native, model.id), self.source)

    def suits_time(self, unix_ms: int) -> bool:
        return bool(lib.fs_policy_check_time(self.native, unix_ms) == lib.FS_OK)

    def place(self, row: int, col: int) -> Place | None:
        """Return where and when a cell's centre lies, or None on a grid that has no place."""
        place = ffi.new("fs_place *")
        if not lib.fs_policy_place(self.native, row, col, place):
            return None
        return Place(
            place.latitude_microdeg / 1e6,
            place.longitude_microdeg / 1e6,
            place.roll_microdeg / 1e6,
            place.unix_ms if self.step_us else None,
        )

    def scrub(self) -> None:
        check(lib.fs_policy_scrub(self.native), self.source)
