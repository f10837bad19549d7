"""The grid of a real pass: a row for each step along the ground track, and columns across it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foodsat_ground.data.elements.element_set import ElementSet
from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.track import EARTH, GroundTrack, earth_fixed_km, ground_track

EARTH_RADIUS_KM = 6371.0


class Clock(NamedTuple):
    start_unix_ms: int
    step_us: int
    rows: int

    @property
    def unix_s(self) -> Floats:
        return self.start_unix_ms / 1e3 + np.arange(self.rows) * (self.step_us / 1e6)

    def cropped(self, first: int, end: int) -> "Clock":
        return Clock(self.start_unix_ms + round(first * self.step_us / 1000), self.step_us, end - first)


@dataclass(frozen=True)
class Swath:
    """Cells' centres, [row, col]. Columns run from the left of the track to its right."""

    satellite: str
    clock: Clock
    latitude: Floats
    longitude: Floats
    roll_deg: Floats

    def slew_columns(self, slew_deg_s: float) -> int:
        """Return how many columns the satellite can roll in a step, wherever it starts."""
        roll, limit_deg = self.roll_deg, slew_deg_s * self.clock.step_us / 1e6
        for columns in range(1, roll.shape[1]):
            if self.largest_turn_deg(columns) > limit_deg:
                return columns - 1
        return roll.shape[1] - 1

    def largest_turn_deg(self, columns: int) -> float:
        before, after = self.roll_deg[:-1], self.roll_deg[1:]
        turns = after[:, columns:] - before[:, :-columns], before[:, columns:] - after[:, :-columns]
        return float(np.max(turns, initial=0))


def reach_km(height_km: float, off_nadir_deg: float) -> float:
    """Return how far from the track a roll looks, on a round Earth."""
    roll = np.radians(off_nadir_deg)
    incidence = np.arcsin(min((1 + height_km / EARTH_RADIUS_KM) * np.sin(roll), 1))
    return float(EARTH_RADIUS_KM * (incidence - roll))


def _across(track: GroundTrack, offsets_km: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the latitude, longitude and roll of places to the right of the track."""
    start = track.longitude[:, None], track.latitude[:, None], track.heading_deg[:, None] + 90
    longitude, latitude, _ = EARTH.fwd(*np.broadcast_arrays(*start, offsets_km * 1000))
    position = earth_fixed_km(track.latitude, track.longitude, track.height_km)[:, None]
    down = earth_fixed_km(track.latitude, track.longitude)[:, None] - position
    look = earth_fixed_km(latitude, longitude) - position
    roll = np.arctan2(np.linalg.norm(np.cross(down, look), axis=-1), (down * look).sum(axis=-1))
    return latitude, longitude, np.sign(offsets_km) * np.degrees(roll)


def lay_swath(satellite: ElementSet, clock: Clock, cell_km: float, off_nadir_deg: float) -> Swath:
    track = ground_track(satellite, clock.unix_s)
    side = int(reach_km(track.height_km.min(), off_nadir_deg) / cell_km)
    cells = _across(track, np.arange(-side, side + 1) * cell_km)
    # The Earth is not quite round, so the outermost columns may lie just too far.
    too_far = int((np.abs(cells[2]).max(axis=0) > off_nadir_deg).sum() + 1) // 2
    return Swath(satellite.name, clock, *(part[:, too_far : 2 * side + 1 - too_far] for part in cells))
