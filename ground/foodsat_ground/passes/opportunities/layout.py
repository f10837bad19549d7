"""The shape of a pass: a lattice of footprints, and on an orbit also its times, attitudes and named places.

A pass's spots are the cells of its lattice, row by row, and then its visits.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.earth import earth_fixed_km
from foodsat_ground.orbits.ephemeris import Ephemeris, boresights, ground_points, places_of
from foodsat_ground.passes.lookahead import LookAheadCamera
from foodsat_ground.passes.satellite import Satellite

_WHOLE_NUMBERS = "target", "first_ms", "step_ms", "count", "duration_ms", "row", "col"
# A run of start times for one named place. A duration of 0 is a sweep.
VISIT = np.dtype([*((name, np.int64) for name in _WHOLE_NUMBERS), ("point", np.float64, 3)])
Visits = NDArray[np.void]


class Centres(NamedTuple):
    latitude: Floats
    longitude: Floats
    heading: Floats  # [..., north | east] of the track, as a unit vector


@dataclass(frozen=True, eq=False)
class MapPass:
    """A pass down a map's rows, whose camera moves a few columns from one row to the next."""

    name: str
    shape: tuple[int, int]
    look_ahead: int
    budget: int
    slew: int
    min_gap: int  # rows that must lie between two captures
    start_col: int  # where the camera points before the first row
    visits: Visits = field(default_factory=lambda: np.zeros(0, VISIT))
    start_unix_ms = 0

    @property
    def most_captures(self) -> int:
        return min(self.budget, -(-self.shape[0] // (self.min_gap + 1)))


@dataclass(frozen=True, eq=False)
class OrbitPass:
    """What one policy flies.

    Times are milliseconds from its start, and row r lies below at `lead_rows` + r steps.
    """

    name: str
    satellite: Satellite
    ephemeris: Ephemeris
    end_ms: int
    step_ms: int
    lead_rows: int
    slew_rows: int  # enough for any slew
    rows_ahead: tuple[int, ...]  # how far ahead each pitch looks; the first is 0
    attitudes: Floats  # [pitch, col, roll | pitch] in degrees; NaN beyond the limit off nadir
    mapped: NDArray[np.bool_]  # the rows in which the map may be captured
    visits: Visits  # in order along the track
    look_ahead: int
    budget: int
    follows_on: bool = False  # it continues the satellite's previous pass, with which it shares a budget

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mapped), self.attitudes.shape[1]

    @property
    def start_unix_ms(self) -> int:
        return self.ephemeris.start_unix_ms

    @property
    def end_unix_ms(self) -> int:
        return self.start_unix_ms + self.end_ms

    @property
    def start_col(self) -> int:
        return self.shape[1] // 2

    @property
    def footprint_km(self) -> float:
        return self.satellite.spacecraft.imager.footprint_km

    @property
    def camera(self) -> LookAheadCamera | None:
        return self.satellite.spacecraft.lookahead if self.look_ahead else None

    @cached_property
    def most_captures(self) -> int:
        return min(self.budget, int(self.mapped.sum()) + len(self.visits))

    def centres(self) -> Centres:
        """Return where each cell lies, [row, col]."""
        middles_ms = (self.lead_rows + np.arange(len(self.mapped))) * self.step_ms + self.step_ms // 2
        return centres_at(self.ephemeris, middles_ms, self.attitudes[0, :, 0])


Pass = MapPass | OrbitPass


def centres_at(ephemeris: Ephemeris, at_ms: ArrayLike, roll_deg: Floats) -> Centres:
    """Return where a satellite looks, [time, roll], with no pitch."""
    frames = ephemeris.frames(at_ms)
    points = ground_points(frames[:, :1], boresights(roll_deg, 0) @ frames[:, 1:])
    return Centres(*places_of(points), _north_and_east(points, frames[:, None, 1]))


def headings_at(ephemeris: Ephemeris, at_ms: Floats, latitude: Floats, longitude: Floats) -> Floats:
    """Return how footprints at these places are turned, in degrees clockwise from north."""
    north, east = _north_and_east(earth_fixed_km(latitude, longitude), ephemeris.frames(at_ms)[:, 1]).T
    return np.degrees(np.arctan2(east, north)) % 360


def _north_and_east(points: Floats, directions: Floats) -> Floats:
    x, y, z, dx, dy, dz = (vectors[..., axis] for vectors in (points, directions) for axis in range(3))
    squared = x * x + y * y
    north, east = (dz * squared - z * (x * dx + y * dy)) / np.sqrt(squared + z * z), x * dy - y * dx
    return np.stack([north, east], axis=-1) / np.sqrt(north**2 + east**2)[..., None]
