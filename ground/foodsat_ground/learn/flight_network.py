"""The network that flies: convolutions and max pooling only, on a 12×12 tile."""

from typing import Any

import numpy as np

from foodsat_ground.learn.tensorflow_setup import keras
from foodsat_shared.grid import TILE_PX

WIDTHS = (16, 32, 64, 32)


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
