"""How good predictions of held-out sites are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats

Indices = NDArray[np.intp]

BIN_NAMES = ("exactly 0", "under 0.1", "under 0.2", "under 0.3", "under 0.4", "0.4 or more")
BIN_STARTS = (np.finfo(float).tiny, 0.1, 0.2, 0.3, 0.4)
# Below this spread of shares, what is left is rounding.
NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Scores:
    r2: float
    right_bin: float
    within_groups: float  # NaN where no group has two sites that differ


def bin_of(shares: NDArray[np.floating]) -> Indices:
    """Return the paper's bin of each share, 0 to 5."""
    return np.digitize(shares, BIN_STARTS)


def correlation_within(truth: Floats, predicted: Floats, groups: Indices, weights: Floats) -> Floats:
    """Correlate what is left once each group's mean is taken from both, for each row of site `weights`."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    a, b = (values - (np.bincount(members, values) / sizes)[members] for values in (truth, predicted))
    aa, bb, ab = (weights @ product / weights.sum(axis=-1) for product in (a * a, b * b, a * b))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.select([aa <= NO_SPREAD**2, bb <= NO_SPREAD**2], [np.nan, 0], ab / np.sqrt(aa * bb))


def score(truth: Floats, predicted: Floats, groups: Indices) -> Scores:
    from sklearn.metrics import r2_score  # slow to import, and `map` imports this module too

    return Scores(
        r2=float(r2_score(truth, predicted)) if truth.std() > NO_SPREAD else np.nan,
        right_bin=float(np.mean(bin_of(truth) == bin_of(predicted))),
        within_groups=float(correlation_within(truth, predicted, groups, np.ones(len(truth)))),
    )


def sampling_variances(shares: Floats, children: Floats | None) -> Floats:
    """Return the variance that measuring only so many children puts into each site's share."""
    if children is None or not (several := children > 1).any():
        return np.zeros(len(shares))
    # n p(1 − p) / (n − 1) is unbiased for one child's variance. It is pooled over the sites, since a
    # small site's own figure is often 0.
    shares, counted = shares[several], children[several]
    return np.mean(shares * (1 - shares) * counted / (counted - 1)) / np.maximum(children, 1)


def best_possible_r2(shares: Floats, children: Floats) -> float:
    """Return the R² that a perfect map would get against labels as noisy as these."""
    return max(0.0, float(1 - sampling_variances(shares, children).mean() / shares.var()))
