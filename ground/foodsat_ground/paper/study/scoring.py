"""The table's columns, each with a 95% interval from a bootstrap of whole regions."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import r2_score

from foodsat_ground.data.grid import Floats
from foodsat_ground.paper.study.predictions import Predictions
from foodsat_ground.predict.validation.scores import NO_SPREAD, Indices, bin_of, correlation_within

RESAMPLES = 1000
NEEDIEST_SHARE = 0.2
WEIGHTS_A_BATCH = 2**20
SCORE_NAMES = {
    "tile_bin": "right bin, tiles",
    "site_bin": "right bin, sites",
    "secure": "secure or insecure",
    "r2": "R²",
    "within_regions": "correlation within regions",
    "neediest_fifth": "neediest fifth found",
}


def _in_top(values: Floats, weights: Floats) -> Floats:
    """Return each site's chance of lying in the top fifth, if ties are broken at random."""
    order = np.argsort(-values, kind="stable")
    _, starts, level = np.unique(-values[order], return_index=True, return_inverse=True)
    tied = np.add.reduceat(weights[:, order], starts, axis=1)
    room = NEEDIEST_SHARE * weights.sum(axis=1, keepdims=True) - (tied.cumsum(axis=1) - tied)
    return np.clip(room / np.maximum(tied, 1), 0, 1)[:, level[np.argsort(order)]]


def _weighted_scores(
    truth: Floats, predictions: Predictions, groups: Indices, threshold: float, weights: Floats
) -> dict[str, Floats]:
    """Score once for each row of `weights`, which says how often each site counts."""
    need, true_bin = predictions.need, bin_of(truth)
    right_tiles = predictions.tile_bins[np.arange(len(truth)), true_bin]
    # Only those wholly inside it, so that a perfect ranking finds all of them, and chance a fifth.
    neediest = weights * (_in_top(truth, weights) == 1)
    return {
        "tile_bin": (weights @ right_tiles) / (weights @ predictions.tile_bins.sum(axis=1)),
        "site_bin": weights @ (predictions.bin == true_bin) / weights.sum(axis=1),
        "secure": weights @ ((need >= threshold) == (truth >= threshold)) / weights.sum(axis=1),
        "within_regions": correlation_within(truth, need, groups, weights),
        "neediest_fifth": (neediest * _in_top(need, weights)).sum(axis=1) / neediest.sum(axis=1),
    }


def _weighted_r2(truth: Floats, needs: Floats, weights: Floats) -> Floats:
    """Return the R² of each column of `needs`, or NaN if the sites that count all have one value."""
    if np.ptp(truth[weights > 0]) <= NO_SPREAD:
        return np.full(needs.shape[1], np.nan)
    truths = np.broadcast_to(truth[:, None], needs.shape)
    return r2_score(truths, needs, sample_weight=weights, multioutput="raw_values")


def resampled_scores(
    truth: Floats, methods: Sequence[Predictions], groups: Indices, threshold: float
) -> list[dict[str, Floats]]:
    """Score each method on the sites as they are, and then on each resample, which all methods share."""
    count = groups.max() + 1
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    times_drawn = np.vstack([np.ones(count), drawn])

    # One call scores all methods, since scikit-learn spends longer checking its inputs than scoring them.
    needs = np.column_stack([predictions.need for predictions in methods])
    r2 = np.array([_weighted_r2(truth, needs, times[groups]) for times in times_drawn])

    batch_count = min(len(times_drawn), len(times_drawn) * len(truth) // WEIGHTS_A_BATCH + 1)
    batches, scores = np.array_split(times_drawn, batch_count), []
    for predictions, own_r2 in zip(methods, r2.T, strict=True):
        with np.errstate(invalid="ignore", divide="ignore"):
            parts = [
                _weighted_scores(truth, predictions, groups, threshold, batch[:, groups]) for batch in batches
            ]
        own = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | {"r2": own_r2}
        scores.append({name: own[name] for name in SCORE_NAMES})
    return scores


def with_interval(resampled: Floats) -> dict[str, float]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")
        low, high = np.nanpercentile(resampled[1:], (2.5, 97.5))
    return {"value": float(resampled[0]), "low": float(low), "high": float(high)}
