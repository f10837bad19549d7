"""Whitening: decorrelating the bands, and giving each direction of colour the same variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats

# Colour differences smaller than about two levels are noise, and whitening must not blow them up.
NOISE_VARIANCE = 4.0


def _on_int8_steps(kernel: Floats) -> Floats:
    """Round a kernel [y, x, band, filter] as conversion will, but carry each tap's error to the next.

    Folded taps are large and nearly cancel. Rounded one by one, their errors add up to a false response
    to brightness, larger than all the other int8 errors together.
    """
    by_band = np.moveaxis(kernel, 2, 0)
    taps = by_band.reshape(-1, kernel.shape[-1])
    step = np.maximum(np.abs(taps).max(axis=0), 1e-12) / 127
    rounded = np.diff(np.round(np.cumsum(taps / step, axis=0)), axis=0, prepend=0) * step
    return np.moveaxis(rounded.reshape(by_band.shape), 0, 2)


@dataclass(frozen=True, eq=False)
class Whitening:
    """Ground is nearly all one hue; its small differences in colour are what a network has to see."""

    mean: Floats
    matrix: Floats

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> "Whitening":
        """Keep the bands as near to their own directions as can be (ZCA)."""
        principal = cls.principal(pixels, pixels.shape[-1])
        directions = principal.matrix / np.linalg.norm(principal.matrix, axis=0)
        return cls(principal.mean, principal.matrix @ directions.T)

    @classmethod
    def principal(cls, pixels: NDArray[Any], most_axes: int) -> "Whitening":
        """Keep only the directions in which the colours differ most (PCA)."""
        flat = pixels.reshape(-1, pixels.shape[-1]).astype(float)
        variances, axes = np.linalg.eigh(np.cov(flat.T, bias=True))
        return cls(flat.mean(axis=0), (axes / np.sqrt(variances + NOISE_VARIANCE))[:, -most_axes:])

    def __call__(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        matrix = self.matrix.astype(np.float32)
        flat = pixels.reshape(-1, len(matrix)).astype(np.float32) @ matrix
        whitened = flat.reshape(*pixels.shape[:-1], matrix.shape[1])
        # numpy is slow to broadcast along so short an axis as the bands alone.
        whitened -= np.broadcast_to(self.mean.astype(np.float32) @ matrix, whitened.shape[1:]).copy()
        return whitened

    def fold_into(self, network: Any) -> None:
        """Make a network that was trained on whitened pixels take each pixel as its value − 128."""
        kernel, bias = network.layers[0].get_weights()
        kernel = _on_int8_steps(np.einsum("pw,yxwf->yxpf", self.matrix, kernel))
        network.layers[0].set_weights([kernel, bias + np.einsum("p,yxpf->f", 128 - self.mean, kernel)])
