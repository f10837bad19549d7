"""How a need map may be wrong: the draws that Monte Carlo makes of it."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from foodsat_ground.data.error_model import ErrorModel
from foodsat_ground.data.need_map import NeedMap
from foodsat_ground.plan.monte_carlo import Draws, Noise
from foodsat_ground.weather import latent
from foodsat_shared import FoodsatError

CORRELATED, INDEPENDENT = "correlated", "independent"
PICTURE_SIDE_CELLS = 33

# exp(−d) is the mean of the bells exp(−d² / 2z²) over a half-normal z. These cut z into bands.
BELL_EDGES = (0.0, 0.08, 0.24, 0.6, 1.3, math.inf)


@dataclass(frozen=True)
class MapErrors:
    """Normal errors. Those of two cells d apart have correlation `share` × exp(−d / `length_cells`)."""

    sigma: float | NDArray[np.floating]
    source: str  # where sigma came from, in words
    share: float = 0.0
    length_cells: float = 1.0

    def __str__(self) -> str:
        average = " on average" if np.ndim(self.sigma) else ""
        size = f"σ = {np.nanmean(self.sigma):.3g}{average} ({self.source})"
        if not self.share:
            return f"{size}, independent from cell to cell"
        return f"{size}, with a correlation of {self.share:.2f} × exp(−d / {self.length_cells:.3g} cells)"

    def noise(self, shape: tuple[int, int]) -> Noise | None:
        if not self.share:
            return None
        bells = [(z * self.length_cells, self.share * weight) for z, weight in _exponential_bells()]

        def draw(rng: np.random.Generator, count: int) -> Draws:
            return np.stack([latent.draw(bells, shape, rng) for _ in range(count)])

        return draw


def _exponential_bells() -> latent.Bells:
    bells = []
    for low, high in pairwise(BELL_EDGES):
        weight = math.erf(high / 2**0.5) - math.erf(low / 2**0.5)
        mean = (2 / math.pi) ** 0.5 * (math.exp(-(low**2) / 2) - math.exp(-(high**2) / 2)) / weight
        bells.append((mean, weight))
    return bells


def variance_within_pictures(need: NDArray[np.floating]) -> float:
    """The paper's procedure, for a map that comes without a model: each 33×33 block is a picture."""
    rows, cols = np.nonzero(~np.isnan(need))
    values = need[rows, cols].astype(float)
    picture = rows // PICTURE_SIDE_CELLS * need.shape[1] + cols // PICTURE_SIDE_CELLS
    means = np.bincount(picture, values)[picture] / np.bincount(picture)[picture]
    return float(np.mean((values - means) ** 2))


def _saved_errors(need_map: NeedMap) -> ErrorModel | None:
    try:
        return ErrorModel.model_validate(need_map.errors) if need_map.errors else None
    except ValidationError:
        raise FoodsatError("its `errors` tag is corrupt. Make the map again.") from None


def map_errors(
    need_map: NeedMap, sigma: float | None = None, correlation_cells: float | None = None
) -> dict[str, MapErrors]:
    """Return correlated errors, where their correlation is known, and then the paper's independent ones."""
    saved = _saved_errors(need_map)
    best = _best_sigma(need_map, saved, sigma)
    if correlation_cells:
        correlated = replace(best, share=1.0, length_cells=correlation_cells)
    elif saved and (cell_km := need_map.grid.cell_km()):
        correlated = replace(best, share=saved.correlated_share, length_cells=saved.range_km / cell_km)
    else:
        return {INDEPENDENT: best}
    if saved and sigma is None:
        best = MapErrors(saved.tile_variance**0.5, "the spread of tiles within the training pictures")
    return {CORRELATED: correlated, INDEPENDENT: best}


def _best_sigma(need_map: NeedMap, saved: ErrorModel | None, sigma: float | None) -> MapErrors:
    if sigma is not None:
        return MapErrors(sigma, "as given")
    if need_map.std is not None:
        # A cell that lacks its own gets the largest, never none.
        std = np.where(np.isnan(need_map.std), np.nanmax(need_map.std), need_map.std)
        return MapErrors(np.where(np.isnan(need_map.need), np.nan, std), "the map's second band")
    if saved:
        return MapErrors(saved.held_out_std, "the model's error on held-out places")
    spread = variance_within_pictures(need_map.need) ** 0.5
    return MapErrors(spread, "the spread of this map's own cells, since it has no error model")
