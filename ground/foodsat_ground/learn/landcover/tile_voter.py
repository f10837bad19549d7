"""The flight network as a classifier of tiles. A picture's class has the highest mean score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.learn.flight_network import build_flight_network
from foodsat_ground.learn.tensorflow_setup import keras
from foodsat_ground.learn.whitening import Whitening
from foodsat_shared.grid import TILE_PX

# As wide as 64 KiB allows: ten classes take more than one need does.
WIDTHS = (32, 48, 64, 48)


def tiles_of(pictures: NDArray[Any]) -> NDArray[Any]:
    """Return [picture, tile, row, column, ...], from the top left and without the remainder."""
    count, rows, cols, rest = (
        len(pictures),
        *(side // TILE_PX for side in pictures.shape[1:3]),
        pictures.shape[3:],
    )
    grid = pictures[:, : rows * TILE_PX, : cols * TILE_PX].reshape(count, rows, TILE_PX, cols, TILE_PX, *rest)
    return grid.swapaxes(2, 3).reshape(count, rows * cols, TILE_PX, TILE_PX, *rest)


def build_voter(classes: int, seed: int) -> keras.Model:
    """Take whitened [picture, tile, 12, 12, 3] through the flight network, with batch normalisation added.

    The loss falls on the mean of a picture's tiles, since few tiles of a highway show road.
    """
    *body, head = build_flight_network(classes, seed, WIDTHS).layers
    tiles = keras.Input((None, TILE_PX, TILE_PX, 3))
    x = keras.ops.reshape(tiles, (-1, TILE_PX, TILE_PX, 3))
    for layer, following in zip(body, [*body[1:], head], strict=True):
        if isinstance(layer, keras.layers.Conv2D):
            name, changes = layer.name, {"activation": None, "use_bias": False}
            layer = keras.layers.Conv2D.from_config(layer.get_config() | changes)
        x = layer(x)
        # Pooling first leaves a quarter of the values to normalise.
        if isinstance(following, keras.layers.Conv2D):
            x = keras.layers.BatchNormalization(momentum=0.9, scale=False)(x)
            x = keras.layers.ReLU(name=f"{name}_relu")(x)
    return keras.Model(tiles, _MeanOfTiles()([head(x), tiles]), name="voter")


class _MeanOfTiles(keras.layers.Layer):
    def call(self, inputs: list[Any]) -> Any:
        scores, tiles = inputs
        return keras.ops.mean(
            keras.ops.reshape(scores, (keras.ops.shape(tiles)[0], -1, scores.shape[-1])), axis=1
        )

    def compute_output_shape(self, shapes: list[tuple[int | None, ...]]) -> tuple[int | None, ...]:
        return shapes[1][0], shapes[0][-1]


def tile_network(voter: keras.Model, whitening: Whitening) -> keras.Model:
    """Return what flies: one tile in, as pixel − 128, with all normalising folded into the convolutions.

    Batch normalisation's factors are positive, so they may cross the pooling.
    """
    *convolutions, head = (layer for layer in voter.layers if isinstance(layer, keras.layers.Conv2D))
    norms = (layer for layer in voter.layers if isinstance(layer, keras.layers.BatchNormalization))
    weights = []
    for convolution, norm in zip(convolutions, norms, strict=True):
        shift, mean, variance = norm.get_weights()
        factor = 1 / np.sqrt(variance + norm.epsilon)
        weights += [convolution.get_weights()[0] * factor, shift - mean * factor]
    network = build_flight_network(voter.output_shape[-1], 0, WIDTHS)
    network.set_weights([*weights, *head.get_weights()])
    whitening.fold_into(network)
    return network
