"""The forms in which a flight returns its decisions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STEP_LAYOUT = np.dtype(
    [
        *[("row", np.uint32), ("col", np.uint32), ("capture", np.bool_)],
        *[(name, np.int32) for name in ("target", "roll_microdeg", "pitch_microdeg")],
        *[(name, np.int64) for name in ("decided_unix_ms", "start_unix_ms", "end_unix_ms")],
    ],
    align=True,
)
Steps = NDArray[np.void]  # libfoodsat's fs_step, in that layout


class Step(NamedTuple):
    """The cell that a step chose, and whether it captures it. `Flight.manoeuvre` has the rest."""

    row: int
    col: int
    capture: bool


class Track(NamedTuple):
    """The steps of a whole flight. A route's start is not among them."""

    rows: NDArray[np.intp]
    cols: NDArray[np.intp]
    captures: NDArray[np.bool_]


class Manoeuvre(NamedTuple):
    """All that a step asks of the spacecraft. Off an orbit, its times and angles are 0.

    Slew at `decided_unix_ms` to the roll and pitch, and expose from `start_unix_ms` to `end_unix_ms`.
    `target` is a named place's number in the plan's list, or None for a cell. The latitude and longitude
    are those of the footprint's centre.
    """

    row: int
    col: int
    capture: bool
    target: int | None
    decided_unix_ms: int
    start_unix_ms: int
    end_unix_ms: int
    roll_deg: float
    pitch_deg: float
    latitude: float | None
    longitude: float | None
