"""How much of one day's clouds is left on the next."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.weather import latent

NODATA = -1
FEWEST_DAYS = 5
SEASON_DAYS = 60  # before and after
CANDIDATES = np.linspace(0, 0.99, 100)
RESAMPLES = 400


@dataclass(frozen=True)
class Persistence:
    estimate: float
    low: float  # of a 95% interval, from resampling the days
    high: float
    median_gap_days: int

    @property
    def shown(self) -> float:
        """The estimate, or 0 where chance could explain it. Long gaps make a faint likeness look strong."""
        return self.estimate if self.low > 0 else 0.0


def _seasons(states: NDArray[np.int8], days: NDArray[np.int64]) -> Iterator[tuple[slice, Floats]]:
    """Yield each day's season, and how often two of its days differ at each point (NaN with too few)."""
    seen, cloudy = np.zeros((2, states.shape[1]), np.float32)
    start = stop = 0
    for day in days:
        first, last = np.searchsorted(days, [day - SEASON_DAYS, day + SEASON_DAYS + 1])
        for sign, part in (1, states[stop:last]), (-1, states[start:first]):
            seen += sign * (part != NODATA).sum(axis=0)
            cloudy += sign * (part == 1).sum(axis=0)
        start, stop = first, last
        pairs = np.where(seen >= FEWEST_DAYS, seen * (seen - 1), np.nan)
        yield slice(start, stop), 2 * cloudy * (seen - cloudy) / pairs


def _best(misfit: Floats) -> Floats:
    """Return the lowest candidate that fits best. Over long gaps the low ones differ only by rounding."""
    return CANDIDATES[np.argmax(misfit <= misfit.min(axis=-1, keepdims=True) * (1 + 1e-9), axis=-1)]


def fit_persistence(states: NDArray[np.int8], days: NDArray[np.int64], seed: int) -> Persistence | None:
    """Fit the latent Gaussian field's correlation over a day, from `states` [day, point]: 0, 1 or NODATA.

    Each observation is compared with the one before it at the same point. The baseline is how often any two
    days of that season differ there, so that neither a cloudy place nor a wet season passes for persistence.
    """
    if not (states == 0).any() or not (states == 1).any():
        return None
    cover = np.count_nonzero(states == 1) / np.count_nonzero(states != NODATA)
    unlike_by_gap = 1 - latent.indicator_correlation(
        cover, CANDIDATES ** np.arange(2 * SEASON_DAYS + 1)[:, None]
    )
    last_state, last_day = np.full(states.shape[1], NODATA, np.int8), np.zeros(states.shape[1], int)
    misfits, pairs_by_gap = [], np.zeros(SEASON_DAYS + 1)
    for state, day, (season, baseline) in zip(states, days, _seasons(states, days), strict=True):
        known = state != NODATA
        paired = known & (last_day >= day - SEASON_DAYS) & (baseline > 0)
        if paired.any():
            gaps = day - last_day[paired]
            pairs, unlike, usual = (
                np.bincount(gaps, part, SEASON_DAYS + 1)[:, None]
                for part in (None, state[paired] != last_state[paired], baseline[paired])
            )
            # The baseline's own days are somewhat alike too.
            apart = np.bincount(np.abs(days[season, None] - days[season]).ravel())
            in_season = apart @ unlike_by_gap[: len(apart)] / apart[1:].sum()
            expected = usual * unlike_by_gap[: SEASON_DAYS + 1] / in_season
            misfits.append(np.sum((unlike - expected) ** 2 / np.maximum(pairs, 1), axis=0))
            pairs_by_gap += pairs[:, 0]
        last_state[known], last_day[known] = state[known], day
    if not misfits:
        return None
    count = len(misfits)
    resampled = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    low, high = np.quantile(_best(resampled @ np.array(misfits)), [0.025, 0.975])
    median_gap = np.searchsorted(pairs_by_gap.cumsum(), pairs_by_gap.sum() / 2)
    return Persistence(float(_best(np.sum(misfits, axis=0))), float(low), float(high), int(median_gap))
