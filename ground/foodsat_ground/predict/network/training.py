"""Training flight networks for need, bins and cloud, several at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

from foodsat_ground.data.executors import open_executor
from foodsat_ground.predict.examples.dataset import Examples
from foodsat_ground.predict.network.architecture import build_flight_network, initial_weights
from foodsat_ground.predict.network.augmentation import flip_rotate, symmetries
from foodsat_ground.predict.network.backpropagation import Array, gradients
from foodsat_ground.predict.network.batches import TileBatch, TileSampler, TrainingSet
from foodsat_ground.predict.network.optimiser import Optimiser
from foodsat_ground.predict.network.outputs import BINS, CLOUD, NEED, OUTPUT_NAMES, FlightModel, quantise
from foodsat_ground.predict.network.tensorflow_setup import tf, use_one_thread_an_operation
from foodsat_ground.predict.validation.scores import BIN_NAMES, bin_of
from foodsat_ground.predict.whitening import Whitening
from foodsat_ground.progress import track

BATCH_TILES = 96
DEFAULT_EPOCHS = 18
FEWEST_STEPS, MOST_STEPS = 700, 5000
LEARNING_RATE = 0.012
STEPS_A_TURN = 16
# For whitening, calibration and the check. Large tiles hold as much in fewer.
MOST_SAMPLE_TILES, MOST_SAMPLE_BYTES = 2048, 2**22
BIN_WEIGHT, CLOUD_WEIGHT = 0.1, 1.0
# Smoothed labels bound the logits, which share one int8 scale with need.
BIN_SMOOTHING, CLOUD_SMOOTHING = 0.05, 0.004
LEAST_NEED_SPREAD = 1e-3


@dataclass(frozen=True)
class FlightHyperparameters:
    seed: int = 0
    epochs: float | None = None
    learning_rate: float | None = None

    def steps(self, examples: Examples) -> int:
        count, size_px = examples.pictures.pixels.shape[:2]
        steps_an_epoch = count * (size_px // examples.pictures.tile_px) ** 2 / BATCH_TILES
        if self.epochs:
            return max(1, round(self.epochs * steps_an_epoch))
        return int(np.clip(DEFAULT_EPOCHS * steps_an_epoch, FEWEST_STEPS, MOST_STEPS))


def loss_gradient(targets: Array, loss_weights: Array, outputs: Array) -> Array:
    """Squared error for need, and cross-entropy for bins and cloud: each gives prediction − target."""
    predicted = outputs.copy()
    predicted[:, BINS], predicted[:, CLOUD] = softmax(outputs[:, BINS], axis=1), expit(outputs[:, CLOUD])
    predicted -= targets
    predicted *= loss_weights / len(outputs)
    return predicted


class _FlightRun:
    def __init__(
        self,
        examples: Examples,
        training_set: TrainingSet,
        hyperparameters: FlightHyperparameters,
        steps: int,
    ) -> None:
        self._steps_left = steps
        self._sampler = sampler = TileSampler(examples, training_set)
        self._rng = np.random.default_rng(hyperparameters.seed)
        fitting = MOST_SAMPLE_BYTES // np.prod(sampler.tile_shape)
        self._sample_tiles = int(np.clip(fitting, BATCH_TILES, MOST_SAMPLE_TILES))
        tiles, need = sampler.clear_tiles(self._sample_tiles, self._rng)
        self._whitening = Whitening.of(tiles)
        self._need_mean, self._need_spread = float(need.mean()), max(float(need.std()), LEAST_NEED_SPREAD)
        start = initial_weights(tiles.shape[-1], len(OUTPUT_NAMES), self._rng)
        self._optimiser = Optimiser(start, hyperparameters.learning_rate or LEARNING_RATE, steps)

    def _targets(self, batch: TileBatch) -> tuple[Array, Array]:
        """Return each output's target, and its weight in the loss."""
        targets, weights = np.empty((2, len(batch.need), len(OUTPUT_NAMES)), np.float32)
        bins = np.eye(len(BIN_NAMES)) * (1 - BIN_SMOOTHING) + BIN_SMOOTHING / len(BIN_NAMES)
        targets[:, NEED] = (batch.need - self._need_mean) / self._need_spread
        targets[:, BINS] = bins[bin_of(batch.need)]
        targets[:, CLOUD] = batch.cloudy * (1 - CLOUD_SMOOTHING) + CLOUD_SMOOTHING / 2
        weights[:, NEED] = 2 * batch.need_weight
        weights[:, BINS] = BIN_WEIGHT * batch.need_weight[:, None]
        weights[:, CLOUD] = CLOUD_WEIGHT
        return targets, weights

    def advance(self) -> None:
        steps, optimiser = min(STEPS_A_TURN, self._steps_left), self._optimiser
        # Tiles cost less when drawn for many steps at once.
        drawn = self._sampler.batch(steps * BATCH_TILES, self._rng)
        targets, weights = self._targets(drawn)
        for step in range(steps):
            own = slice(step, None, steps)
            # A camera may cross the ground at any heading.
            tiles = self._whitening(flip_rotate(drawn.tiles[own], step % len(symmetries(drawn.tiles))))
            of_loss = partial(loss_gradient, targets[own], weights[own])
            optimiser.apply(gradients(optimiser.weights, tiles, of_loss))
        self._steps_left -= steps

    def finish(self) -> FlightModel:
        network = build_flight_network(self._optimiser.average, self._sampler.tile_shape[0])
        self._whitening.fold_into(network)
        calibration, check = (self._sampler.batch(self._sample_tiles, self._rng).tiles for _ in range(2))
        return quantise(network, self._need_mean, self._need_spread, calibration, check)


def fit_flight_networks(
    examples: Examples, training_sets: Sequence[TrainingSet], hyperparameters: FlightHyperparameters
) -> list[FlightModel]:
    """Train a network on each training set, and convert it."""
    use_one_thread_an_operation()
    steps = hyperparameters.steps(examples)
    # Sums on a GPU, or over several threads, would differ from run to run.
    with tf.device("CPU"), threadpool_limits(1), open_executor(None) as threads:
        runs = [_FlightRun(examples, training_set, hyperparameters, steps) for training_set in training_sets]
        for _ in track(range(-(-steps // STEPS_A_TURN)), "Training"):
            list(threads.map(_FlightRun.advance, runs))
        return [run.finish() for run in track(runs, "Quantising")]
