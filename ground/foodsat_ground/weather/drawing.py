"""Drawing the latent Gaussian field: white noise on knots, convolved along rows and then along columns."""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from foodsat_ground.weather.latent import Components

Field = NDArray[np.float32]
# For each cell along an axis, its first knot and the weights of the knots from there on.
Mixer = tuple[NDArray[np.int64], Field]

UNCORRELATED_BELOW_STEPS = 0.25
FINE_LENGTH_STEPS = 1.0
KNOT_SPACING_LENGTHS = 0.8
REACH_KNOTS = 3
TAPS = 2 * REACH_KNOTS + 1


@lru_cache(maxsize=256)
def _mixer(cells: int, length: float) -> Mixer:
    taps = np.arange(TAPS) - REACH_KNOTS
    if length < FINE_LENGTH_STEPS:
        # A component this narrow falls between knots, so take its root from its spectrum.
        offsets = np.fft.fftfreq(16, 1 / 16)
        root = np.fft.ifft(np.sqrt(np.fft.fft(np.exp(-0.5 * (offsets / length) ** 2)).real)).real
        first, weights = np.arange(cells), np.tile(root[taps], (cells, 1))
    else:
        position = np.arange(cells) / (KNOT_SPACING_LENGTHS * length)
        first = np.rint(position)
        weights = np.exp(-((KNOT_SPACING_LENGTHS * ((first - position)[:, None] + taps)) ** 2))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return first.astype(np.int64), weights.astype(np.float32)


# A matrix product would wake BLAS threads, which stall on busy cores and sum in an order of their own.
@njit(cache=True, nogil=True)
def _add_component(field: Field, knots: Field, gain: float, down: Mixer, across: Mixer) -> None:
    (first_rows, row_weights), (first_cols, col_weights) = down, across
    lines = np.empty((len(knots), field.shape[1]), np.float32)
    for line in range(len(knots)):
        for col in range(field.shape[1]):
            total = np.float32(0)
            for tap in range(TAPS):
                total += col_weights[col, tap] * knots[line, np.uint64(first_cols[col] + tap)]
            lines[line, col] = total * np.float32(gain)
    for row in range(len(field)):
        for tap in range(TAPS):
            weight, mixed = row_weights[row, tap], lines[first_rows[row] + tap]
            for col in range(field.shape[1]):
                field[row, col] += weight * mixed[col]


def draw_latent(components: Components, shape: tuple[int, int], rng: np.random.Generator) -> Field:
    """Return a field of standard normal values with the components' correlation."""
    smooth = [(length, share) for length, share in components if length >= UNCORRELATED_BELOW_STEPS]
    field = rng.standard_normal(shape, np.float32)
    field *= max(1 - sum(share for _, share in smooth), 0) ** 0.5
    for length, share in smooth:
        down, across = _mixer(shape[0], length), _mixer(shape[1], length)
        knots = rng.standard_normal((int(down[0][-1]) + TAPS, int(across[0][-1]) + TAPS), np.float32)
        _add_component(field, knots, share**0.5, down, across)
    return field
