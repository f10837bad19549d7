"""The cloud detector's network, its training, and its conversion to int8."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.predict.clouds.labelled_tiles import LabelledTiles
from foodsat_ground.predict.examples.dataset import Tiles
from foodsat_ground.predict.export.convert import network_input, to_int8
from foodsat_ground.predict.network.augmentation import flip_rotate, symmetries
from foodsat_ground.predict.network.tensorflow_setup import keras, tf, use_one_thread_an_operation
from foodsat_ground.predict.network.trainer import Trainer, TrainingBatch, one_cycle
from foodsat_ground.predict.whitening import Whitening
from foodsat_shared import FoodsatError
from foodsat_shared.grid import TILE_PX

REAL_TILES, RENDERED_TILES = 96, 48  # of a batch
LEARNING_RATE, WEIGHT_DECAY = 0.02, 0.01
LABEL_SMOOTHING = 0.004  # bounds the logit, which must fit in int8
MOST_REAL_GAIN, MOST_RENDERED_GAIN = 1.4, 1.25  # and their inverses are the least
TINT = 0.02  # the spread of each band's own gain
MOST_NOISE_LEVELS = 2
SAMPLE_BATCHES = 8


def build_detector(seed: int) -> Any:
    """Return a Keras network from [N, 12, 12, 3] to the logit of cloud, [N, 1, 1, 1]."""
    rng = np.random.default_rng(seed)

    # With a plain ReLU, bright cloud sets the int8 steps, and they are too coarse for thin cloud.
    def convolution(name: str, width: int, size: int, stride: int = 1) -> Any:
        start = keras.initializers.HeNormal(int(rng.integers(2**31)))
        return keras.layers.Conv2D(
            width, size, stride, activation="relu6", kernel_initializer=start, name=name
        )

    layers = [
        keras.Input((TILE_PX, TILE_PX, 3)),
        convolution("first", 16, 2, stride=2),
        convolution("second", 32, 2),
        keras.layers.MaxPool2D(5, name="pool"),
        convolution("whole", 32, 1),
        convolution("dense", 32, 1),
        keras.layers.Conv2D(1, 1, kernel_initializer="zeros", name="cloud"),
    ]
    return keras.Sequential(layers, name="detector")


class BatchSampler:
    """Draws cloudy and clear tiles equally often, and varies the camera that took them."""

    def __init__(self, real: LabelledTiles, rendered: LabelledTiles, seed: int) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._groups = [
            (source.tiles, np.flatnonzero(source.cloudy == cloudy), count // 2)
            for source, count in ((real, REAL_TILES), (rendered, RENDERED_TILES))
            for cloudy in (False, True)
        ]
        counts = [count for _, _, count in self._groups]
        self.cloudy = np.repeat(np.array([0, 1, 0, 1], np.float32), counts)
        self._most_gain = np.repeat([MOST_REAL_GAIN, MOST_RENDERED_GAIN], [REAL_TILES, RENDERED_TILES])
        self._grain = rng.standard_normal((1024, TILE_PX**2, 3), np.float32)

    def tiles(self) -> Tiles:
        rng, count = self._rng, len(self.cloudy)
        tiles = np.concatenate(
            [pool[members[rng.integers(len(members), size=n)]] for pool, members, n in self._groups]
        )
        gains = self._most_gain[:, None] ** rng.uniform(-1, 1, (count, 1)) * rng.normal(1, TINT, (count, 3))
        noise = MOST_NOISE_LEVELS * rng.random((count, 1, 1), np.float32) ** 3
        levels = tiles.reshape(count, -1, 3) * gains[:, None].astype(np.float32)
        levels += noise * self._grain[rng.integers(len(self._grain), size=count)] + 0.5
        exposed = levels.clip(0, 255).astype(np.uint8).reshape(tiles.shape)
        return flip_rotate(exposed, int(rng.integers(len(symmetries(exposed)))))

    def sample(self) -> Tiles:
        return np.concatenate([self.tiles() for _ in range(SAMPLE_BATCHES)])


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    tflite: bytes
    check_tiles: Tiles  # calibration did not use them
    check_outputs: NDArray[np.float32]  # the float network's logits on them


def _loss(cloudy: Any, scores: Any) -> Any:
    labels = cloudy * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 2
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, tf.reshape(scores, [-1])))


def fit_detector(
    real: LabelledTiles, rendered: LabelledTiles, steps: int, learning_rate: float | None, seed: int
) -> FittedNetwork:
    """Train a detector, and convert it. Both sets need cloudy and clear tiles."""
    use_one_thread_an_operation()
    sampler = BatchSampler(real, rendered, seed)
    whitening = Whitening.of(sampler.tiles()[:REAL_TILES])

    def next_batch() -> TrainingBatch:
        return tf.constant(whitening(sampler.tiles())), tf.constant(sampler.cloudy)

    # A network this small gains nothing from a GPU, whose sums would differ from run to run.
    with tf.device("CPU"):
        network = build_detector(seed)
        trainer = Trainer(network, one_cycle(learning_rate or LEARNING_RATE, steps, WEIGHT_DECAY), _loss)
        trainer.trace(next_batch())
        for _ in range(steps):
            trainer.step(next_batch())
        whitening.fold_into(network)
        check_tiles = sampler.sample()
        check_outputs = np.asarray(network(network_input(check_tiles)))[:, 0, 0]
        if not np.isfinite(check_outputs).all():
            raise FoodsatError("--learning-rate: training diverged. Give a lower one.")
        # A look-ahead camera also meets space and glare.
        extremes = [np.full_like(check_tiles[:1], level) for level in (0, 255)]
        calibration = np.concatenate([*extremes, sampler.sample()])
        return FittedNetwork(to_int8(network, calibration), check_tiles, check_outputs)
