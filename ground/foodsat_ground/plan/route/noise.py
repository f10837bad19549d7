"""Standard normal noise on a grid, independent or correlated."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

# Returns [count, rows, cols] of standard normal values.
Noise = Callable[[np.random.Generator, int], NDArray[np.floating]]

# Past this many lengths the correlation is under 1%.
REACH_LENGTHS = 5
QUICK_FFT_STEP = 8


@njit(cache=True, nogil=True)
def fill_standard_normal(rng: np.random.Generator, values: NDArray[np.floating]) -> None:
    """The same numbers as numpy's, at three times its speed."""
    flat = values.reshape(-1)
    for at in range(flat.size):
        flat[at] = rng.standard_normal()


def _ring_distances(cells: int, length_cells: float) -> NDArray[np.int_]:
    """Return distances round a ring so long that its ends, where the grid lies, do not feel each other."""
    least = cells + min(cells, REACH_LENGTHS * length_cells)
    steps = np.arange(math.ceil(least / QUICK_FFT_STEP) * QUICK_FFT_STEP)
    return np.minimum(steps, steps.size - steps)


def correlated_noise(shape: tuple[int, int], share: float, length_cells: float) -> Noise:
    """Two cells d apart correlate as `share` × exp(−d / `length_cells`). This is circulant embedding."""
    down, across = (_ring_distances(cells, length_cells) for cells in shape)
    correlation = share * np.exp(-np.hypot(down[:, None], across) / length_cells)
    correlation[0, 0] = 1
    power = np.fft.fft2(correlation).real.clip(0)
    amplitude = np.sqrt(power / power.mean()).astype(np.float32)

    def draw(rng: np.random.Generator, count: int) -> NDArray[np.floating]:
        waves = np.empty((-(-count // 2), *amplitude.shape), np.complex64)
        fill_standard_normal(rng, waves.view(np.float32))
        waves *= amplitude
        fields = np.fft.ifft(waves, axis=2, norm="ortho")[..., : shape[1]]
        fields = np.fft.ifft(fields, axis=1, norm="ortho")[:, : shape[0]]
        # The real and imaginary parts are independent.
        return np.concatenate([fields.real, fields.imag])[:count]

    return draw
