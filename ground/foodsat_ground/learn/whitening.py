"""Spreading colours evenly in all directions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats

# Colour differences smaller than about two levels are noise, and whitening must not blow them up.
NOISE_VARIANCE = 4.0


@dataclass(frozen=True, eq=False)
class Whitening:
    """Ground is nearly all one hue; its small differences in colour are what a network has to see."""

    mean: Floats
    matrix: Floats

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> "Whitening":
        flat = pixels.reshape(-1, pixels.shape[-1]).astype(float)
        variances, axes = np.linalg.eigh(np.cov(flat.T, bias=True))
        return cls(flat.mean(axis=0), axes / np.sqrt(variances + NOISE_VARIANCE) @ axes.T)

    def __call__(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        matrix = self.matrix.astype(np.float32)
        flat = pixels.reshape(-1, len(matrix)).astype(np.float32) @ matrix
        flat -= self.mean.astype(np.float32) @ matrix
        return flat.reshape(pixels.shape)

    def fold_into(self, network: Any) -> None:
        """Make a network that was trained on whitened pixels take each pixel as its value − 128."""
        kernel, bias = network.layers[0].get_weights()
        kernel = np.einsum("pw,yxwf->yxpf", self.matrix, kernel)
        network.layers[0].set_weights([kernel, bias + np.einsum("p,yxpf->f", 128 - self.mean, kernel)])
