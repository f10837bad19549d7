"""The part of a policy file that all missions share. docs/reference/policy-format.md gives its bytes."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.flight_file import seal
from foodsat_onboard.native import lib
from foodsat_shared import FoodsatError

MISSION_CODES = {"route": 1, "pass": 2}
# The oldest version that holds each mission, so that older boards still take routes.
FORMAT_VERSIONS = {"route": 1, "pass": 2}
MAX_CELLS = 2**24
MAX_CELLS_A_SIDE = 2**16 - 1
MAX_TILES_PER_CELL = lib.FS_MAX_TILES_PER_CELL
SATELLITE_LETTERS = 31

# A policy holds the places of a few cells, its knots, and the board interpolates between them.
KNOT_COUNTS = (2, 3, 5, 7, 9, 13, 17, 25, 33, 49, 65, 97, 129, 257)
PLACE_TOLERANCE_CELLS = 0.02

Indices = NDArray[np.intp]
# From equal-shaped arrays of rows and columns to their latitudes and longitudes.
PlaceOf = Callable[[Indices, Indices], Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class PolicyHead:
    mission: str
    shape: tuple[int, int]
    look_ahead: int
    tiles_per_cell: int = 1
    model_id: int = 0  # 0 suits any model
    place_of: PlaceOf | None = None
    satellite: str = ""
    start_unix_ms: int = 0
    step_us: int = 0  # 0 where the policy has no clock


def check_grid_fits(shape: tuple[int, int]) -> None:
    if max(shape) > MAX_CELLS_A_SIDE or shape[0] * shape[1] > MAX_CELLS:
        raise FoodsatError(
            f"The grid has {shape[0]:,}×{shape[1]:,} cells, but a policy holds at most {MAX_CELLS:,}, and "
            f"{MAX_CELLS_A_SIDE:,} a side. Map a smaller area, or with larger cells."
        )


def policy_bytes(head: PolicyHead, table: bytes) -> bytes:
    check_grid_fits(head.shape)
    if head.tiles_per_cell > MAX_TILES_PER_CELL:
        raise FoodsatError(
            f"A cell is {head.tiles_per_cell:,} tiles wide, and the limit is {MAX_TILES_PER_CELL:,}. "
            "Use smaller cells."
        )
    knots = _knots(head.shape, head.place_of) if head.place_of else np.zeros((0, 0, 3))
    satellite = "".join(letter if " " <= letter <= "~" else "?" for letter in head.satellite)
    fields = struct.pack(
        "<7HIIq32s",
        MISSION_CODES[head.mission],
        head.tiles_per_cell,
        *head.shape,
        head.look_ahead,
        *knots.shape[:2],
        head.model_id,
        head.step_us,
        head.start_unix_ms,
        satellite[:SATELLITE_LETTERS].encode(),
    )
    microdegrees = np.rint(knots * 1e6).astype("<i4")
    return seal(b"FSPL", FORMAT_VERSIONS[head.mission], fields + microdegrees.tobytes() + table)


def _knot_cells(cells: int, knots: int) -> Indices:
    stride = max(1, -(-(cells - 1) // (knots - 1)))
    return np.minimum(np.arange(knots) * stride, cells - 1)


def _knots(shape: tuple[int, int], place_of: PlaceOf) -> NDArray[np.float64]:
    """Return degrees [row, col, 3] on the coarsest lattice from which the board can interpolate."""
    centre_longitude = place_of(np.array([shape[0] // 2]), np.array([shape[1] // 2]))[1][0]

    def sample(rows: Indices, cols: Indices) -> NDArray[np.float64]:
        latitude, longitude = place_of(*np.meshgrid(rows, cols, indexing="ij"))
        # Unwrapped, or the date line would tear the interpolation.
        longitude = (longitude - centre_longitude + 180) % 360 - 180 + centre_longitude
        return np.stack([latitude, longitude, np.zeros_like(latitude)], axis=-1)

    rows, cols = shape
    down = sample(np.arange(rows), _knot_cells(cols, 3))
    across = sample(_knot_cells(rows, 3), np.arange(cols)).swapaxes(0, 1)
    return sample(_fewest_knots(down), _fewest_knots(across))


def _fewest_knots(lines: NDArray[np.float64]) -> Indices:
    """Choose knots along the first axis of degrees [cell, line, 3]."""
    cells = np.arange(len(lines))
    cell_deg = np.abs(np.diff(lines[..., :2], axis=0)).max(initial=0)
    place_deg = max(PLACE_TOLERANCE_CELLS * cell_deg, 1e-6)
    curves = (lines / place_deg).reshape(len(cells), -1).T
    for count in KNOT_COUNTS:
        knots = _knot_cells(len(cells), count)
        if all(np.abs(np.interp(cells, knots, curve[knots]) - curve).max() <= 1 for curve in curves):
            break
    return knots
