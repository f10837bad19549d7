"""The network that flies: convolutions and max pooling only, on a 12×12 tile."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.learn.tensorflow_setup import keras
from foodsat_shared.grid import TILE_PX

WIDTHS = (16, 32, 64, 32)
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


def build_flight_network(outputs: int, seed: int, widths: tuple[int, int, int, int] = WIDTHS) -> Any:
    """Return a Keras network from [N, 12, 12, 3] to [N, 1, 1, outputs]."""
    seeds = iter(np.random.default_rng(seed).integers(2**31, size=len(widths)).tolist())

    # No padding, so that whitening folds in exactly. Names are fixed, since they end up in the file.
    def convolution(name: str, width: int, size: int) -> Any:
        start = keras.initializers.HeNormal(next(seeds))
        return keras.layers.Conv2D(width, size, activation="relu", kernel_initializer=start, name=name)

    layers = [
        keras.Input((TILE_PX, TILE_PX, 3)),
        convolution("first", widths[0], 3),
        keras.layers.MaxPool2D(name="pool"),
        convolution("second", widths[1], 3),
        convolution("third", widths[2], 3),
        convolution("dense", widths[3], 1),
        keras.layers.Conv2D(outputs, 1, kernel_initializer="zeros", name="scores"),
    ]
    return keras.Sequential(layers, name="flight")
