"""Sites as points in space, and blocks of neighbours."""

import numpy as np
from numpy.typing import ArrayLike

from foodsat_ground.data.grid import KM_PER_DEGREE, Floats
from foodsat_ground.learn.scores import Indices

EARTH_RADIUS_KM = np.degrees(KM_PER_DEGREE)


def points_km(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    """Return [..., 3] points on the globe, whose distances know no date line."""
    north, east = np.radians(latitude), np.radians(longitude)
    unit = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return EARTH_RADIUS_KM * np.stack(unit, axis=-1)


def equal_blocks(points: Floats, halvings: int) -> Indices:
    """Number each point's block, halving every block across its longest side so many times."""
    blocks = [np.arange(len(points))]
    for _ in range(halvings):
        halves = []
        for block in blocks:
            along = points[block, np.ptp(points[block], axis=0).argmax()]
            halves += np.array_split(block[np.argsort(along, kind="stable")], min(2, len(block)))
        blocks = halves
    numbers = np.empty(len(points), np.intp)
    for number, block in enumerate(blocks):
        numbers[block] = number
    return numbers
