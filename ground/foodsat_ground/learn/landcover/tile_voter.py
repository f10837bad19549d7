"""A flight-size network that scores each 12×12 tile. A picture's class has the highest mean score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.learn.tensorflow_setup import keras
from foodsat_shared.grid import TILE_PX

# Width, kernel, padding, and whether a 2×2 pool follows.
CONVOLUTIONS = ((16, 3, "same", True), (32, 3, "same", True), (32, 3, "same", False), (64, 3, "valid", False))
INPUT_SCALE = 1 / 64


def tiles_of(pictures: NDArray[Any]) -> NDArray[Any]:
    """Return [picture, tile, row, column, ...], from the top left and without the remainder."""
    count, rows, cols, rest = (
        len(pictures),
        *(side // TILE_PX for side in pictures.shape[1:3]),
        pictures.shape[3:],
    )
    grid = pictures[:, : rows * TILE_PX, : cols * TILE_PX].reshape(count, rows, TILE_PX, cols, TILE_PX, *rest)
    return grid.swapaxes(2, 3).reshape(count, rows * cols, TILE_PX, TILE_PX, *rest)


def build_voter(classes: int) -> keras.Model:
    """Take [picture, tile, 12, 12, 3]. The loss falls on the mean, since few tiles of a highway show road."""
    layers = keras.layers
    tiles = keras.Input((None, TILE_PX, TILE_PX, 3))
    x = keras.ops.reshape(layers.Rescaling(INPUT_SCALE, -128 * INPUT_SCALE)(tiles), (-1, TILE_PX, TILE_PX, 3))
    for number, (width, size, padding, pooled) in enumerate(CONVOLUTIONS):
        x = layers.Conv2D(width, size, padding=padding, use_bias=False, name=f"conv{number}")(x)
        # Pooling first leaves a quarter of the values to normalise.
        x = layers.MaxPooling2D(2)(x) if pooled else x
        x = layers.BatchNormalization(momentum=0.9, scale=False, name=f"batch{number}")(x)
        x = layers.ReLU(name=f"relu{number}")(x)
    return keras.Model(
        tiles, _MeanOfTiles()([layers.Conv2D(classes, 1, name="scores")(x), tiles]), name="flight"
    )


class _MeanOfTiles(keras.layers.Layer):
    def call(self, inputs: list[Any]) -> Any:
        scores, tiles = inputs
        return keras.ops.mean(
            keras.ops.reshape(scores, (keras.ops.shape(tiles)[0], -1, scores.shape[-1])), axis=1
        )

    def compute_output_shape(self, shapes: list[tuple[int | None, ...]]) -> tuple[int | None, ...]:
        return shapes[1][0], shapes[0][-1]


def tile_network(voter: keras.Model) -> keras.Model:
    """Return what flies: one tile in, as pixel − 128, with the normalisation folded into the convolutions.

    Its factors are positive, so they may cross the pooling.
    """
    stack, weights = [keras.Input((TILE_PX, TILE_PX, 3))], []
    for number, (width, size, padding, pooled) in enumerate(CONVOLUTIONS):
        (kernel,), norm = voter.get_layer(f"conv{number}").get_weights(), voter.get_layer(f"batch{number}")
        shift, mean, variance = norm.get_weights()
        factor = 1 / np.sqrt(variance + norm.epsilon)
        weights += [kernel * factor * (INPUT_SCALE if number == 0 else 1), shift - mean * factor]
        stack.append(keras.layers.Conv2D(width, size, padding=padding, activation="relu"))
        stack += [keras.layers.MaxPooling2D(2)] if pooled else []
    network = keras.Sequential([*stack, keras.layers.Conv2D(voter.output_shape[-1], 1)])
    network.set_weights([*weights, *voter.get_layer("scores").get_weights()])
    return network
