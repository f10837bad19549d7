"""The latent Gaussian field: a cell is cloudy where the field exceeds a threshold set by the cover.

Its correlation is a sum of squared-exponential components, exp(-d² / 2 length²). Such a sum can take any
decaying shape that real clouds show, and each component is separable, so it is quick to draw.
SciPy is imported late, because a plan with the chain alone needs none of it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from foodsat_ground.data.grid import Floats

# (length in steps, share of the variance). What the shares leave of 1 is independent from cell to cell.
Components = Sequence[tuple[float, float]]


def threshold(cover: ArrayLike) -> Floats:
    from scipy.special import ndtri

    return -ndtri(np.asarray(cover, float))


def correlation(components: Components, distance_steps: Floats) -> Floats:
    total = sum(share * np.exp(-0.5 * (distance_steps / length) ** 2) for length, share in components)
    return np.where(distance_steps == 0, 1.0, np.minimum(total, 1.0))


def indicator_correlation(cover: float, of_latent: ArrayLike) -> Floats:
    """Return the correlation of two cloud indicators (0 or 1), given that of their latent values."""
    from scipy.special import owens_t

    slope = np.tan(np.arccos(of_latent) / 2)
    return 1 - 2 * owens_t(threshold(cover), slope) / (cover * (1 - cover))


def latent_correlation(cover: float, of_indicators: ArrayLike) -> Floats:
    """Invert `indicator_correlation`."""
    angles = np.linspace(np.pi, 0, 1025)
    return np.cos(
        np.interp(np.asarray(of_indicators, float), indicator_correlation(cover, np.cos(angles)), angles)
    )


def fit_components(cover: float, distance_steps: Floats, of_indicators: Floats) -> Components:
    """Return the components, half an octave apart, whose cloud indicators best have these correlations."""
    from scipy.optimize import nnls

    lengths = 2.0 ** np.arange(-1, np.log2(distance_steps.max()) + 3, 0.5)
    # Matching 1 − correlation, relatively, keeps the short distances right, and they set the run lengths.
    wanted = 1 - latent_correlation(cover, np.clip(of_indicators, 0, 1))
    weights = np.where(distance_steps == 1, 30.0, 1.0) / np.maximum(wanted, 1e-9)
    lost = -np.expm1(-0.5 * (distance_steps[:, None] / lengths) ** 2)
    lost = np.column_stack([lost, np.ones(len(lost)), np.zeros(len(lost))])  # noise, and a constant
    system = np.vstack([lost * weights[:, None], np.full(lost.shape[1], 1e4)])
    shares, _ = nnls(system, np.append(wanted * weights, 1e4), maxiter=10_000)
    shares /= shares.sum()
    components = [*zip(lengths, shares[:-2], strict=True), (8 * lengths[-1], shares[-1])]
    return [(float(length), float(share)) for length, share in components if share > 1e-9]
