"""Points at which all scenes are compared, whatever their grids, and the cover map made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import KM_PER_DEGREE, Floats, Grid, nearest_turn
from foodsat_ground.weather.history.legend import Mask
from foodsat_ground.weather.model import CoverMap
from foodsat_ground.weather.persistence import NODATA

BLOCKS = 1024
MOST_BLOCKS_A_SIDE = 128
POINTS_A_BLOCK_SIDE = 5

# One day cannot tell climate from weather, so only its broadest pattern is kept, and only by half.
ONE_DAY_SMOOTHING_KM = 500
ONE_DAY_RELIABILITY = 0.5
SMOOTHINGS_BLOCKS = (0.01, 0.5, 1, 2, 4, 8)


@dataclass(frozen=True)
class Lattice:
    north_deg: float
    west_deg: float
    block_deg: float
    blocks: tuple[int, int]

    def sample(self, cloudy: Mask, valid: Mask, grid: Grid) -> NDArray[np.int8]:
        """Return the scene's state at each point: 0, 1 or NODATA."""
        points = np.indices([POINTS_A_BLOCK_SIDE * side for side in self.blocks])
        down, across = (points + 0.5) / POINTS_A_BLOCK_SIDE
        longitude = nearest_turn(self.west_deg + across * self.block_deg, 0)
        rows, cols = grid.locate(self.north_deg - down * self.block_deg, longitude)
        inside = grid.holds(rows, cols)
        at = rows[inside].astype(int), cols[inside].astype(int)
        states = np.full(inside.shape, NODATA, np.int8)
        states[inside] = np.where(valid[at], cloudy[at], NODATA)
        return states.ravel()

    def _block_sums(self, points: NDArray[np.integer]) -> Floats:
        return points.reshape(self.blocks[0], POINTS_A_BLOCK_SIDE, self.blocks[1], -1).sum((1, 3), float)

    def _anomaly(self, states: NDArray[np.int8], smoothing_blocks: float) -> tuple[Floats, Floats]:
        """Return each block's smoothed cover less the overall cover, and its count of observations."""
        from scipy.ndimage import gaussian_filter

        seen, cloudy = (self._block_sums(points.sum(axis=0)) for points in (states != NODATA, states == 1))
        excess = cloudy - seen * cloudy.sum() / max(seen.sum(), 1)
        above, below = (gaussian_filter(part, smoothing_blocks, mode="constant") for part in (excess, seen))
        return above / np.maximum(below, 1e-12), seen

    def _smoothing_and_reliability(self, states: NDArray[np.int8]) -> tuple[float, float]:
        """Choose them so that each half of the days best predicts the other half."""
        if len(states) == 1:
            smoothing_blocks = ONE_DAY_SMOOTHING_KM / KM_PER_DEGREE / self.block_deg
            return min(smoothing_blocks, max(self.blocks)), ONE_DAY_RELIABILITY
        halves = np.array_split(states, 2)
        truth, weight = np.stack([self._anomaly(half, SMOOTHINGS_BLOCKS[0]) for half in halves[::-1]], axis=1)
        choices = []
        for smoothing in SMOOTHINGS_BLOCKS:
            guess = np.stack([self._anomaly(half, smoothing)[0] for half in halves])
            slope = np.sum(weight * guess * truth) / max(np.sum(weight * guess**2), 1e-12)
            reliability = float(np.clip(slope, 0, 1))
            error = np.sum(weight * (truth - reliability * guess) ** 2)
            choices.append((error, smoothing, reliability))
        _, smoothing, reliability = min(choices)
        # The Spearman–Brown formula, since the whole history is twice as long as a half.
        return smoothing, 2 * reliability / (1 + reliability)

    def cover_map(self, states: NDArray[np.int8], cover: float) -> CoverMap | None:
        """Return the cover by place from `states` [day, point], or None where places do not differ."""
        smoothing, reliability = self._smoothing_and_reliability(states)
        anomaly, seen = self._anomaly(states, smoothing)
        if not (reliability * np.abs(anomaly[seen > 0]) >= 0.01).any():
            return None
        mapped = np.where(seen > 0, np.clip(cover + reliability * anomaly, 0.01, 0.99).round(2), None)  # type: ignore[call-overload]
        return CoverMap(
            north_deg=self.north_deg, west_deg=self.west_deg, block_deg=self.block_deg, cover=mapped.tolist()
        )


def lattice_over(grids: Sequence[Grid]) -> Lattice:
    """Return the lattice over grids that are all georeferenced."""
    along = np.linspace(0, 1, 17)
    places = np.hstack(
        [
            np.reshape(grid.places(along[:, None] * grid.rows - 0.5, along * grid.cols - 0.5), (2, -1))
            for grid in set(grids)
        ]
    )
    latitude, longitude = places[:, np.isfinite(places).all(axis=0)]
    # The history lies opposite the widest gap in longitude, which keeps the date line no edge.
    ordered = np.sort(longitude % 360)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    west, width = ordered[(gaps.argmax() + 1) % len(gaps)], 360 - gaps.max()
    width = 360 if width > 330 else width
    north = min(latitude.max(), 90)
    height = north - latitude.min()
    block = float(f"{max((height * width / BLOCKS) ** 0.5, max(height, width) / MOST_BLOCKS_A_SIDE):.3g}")
    blocks = int(np.ceil(height / block)), int(np.ceil(width / block))
    return Lattice(round(float(north), 6), round(float(nearest_turn(west, 0)), 6), block, blocks)
