"""The methods that train a network."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from foodsat_ground.data.grid import Floats
from foodsat_ground.paper.network import BATCH_SIZE, LEARNING_RATE, build_paper_network
from foodsat_ground.paper.resnet import build_resnet
from foodsat_ground.paper.study.learner import (
    FLOAT_BYTES,
    Fitted,
    FoldData,
    Learner,
    MethodInputs,
    whole_pictures,
)
from foodsat_ground.paper.study.regression_methods import mean_over_tiles, of_whole_pictures, ridge_on
from foodsat_ground.paper.study.settings import NIGHT_SHARE, RESNET_SHARE, share_of
from foodsat_ground.predict.examples.dataset import Tiles, whole_tiles
from foodsat_ground.predict.kriging.model import KrigingInputs, KrigingModel
from foodsat_ground.predict.network.augmentation import batch_indices, random_flip_rotate, random_shift
from foodsat_ground.predict.network.batches import TrainingSet
from foodsat_ground.predict.network.tensorflow_setup import keras, tf
from foodsat_ground.predict.network.trainer import (
    KerasPredictor,
    Trainer,
    TrainingBatch,
    fastest_precision,
    one_cycle,
)
from foodsat_ground.predict.network.training import FlightHyperparameters, fit_flight_networks
from foodsat_ground.predict.validation.scores import BIN_NAMES, NO_SPREAD, Indices, bin_of

# Networks that start from ImageNet or land cover know only red, green and blue, which come first.
COLOUR_BANDS = 3
RESNET_BATCH = 64
RESNET_LEARNING_RATE = 0.001
RESNET_WEIGHT_DECAY = 0.05
# It halves its input five times, and was trained at the larger size.
RESNET_SIDES_PX = (36, 224)

# Pixels by number, and a target for each.
Source = tuple[Callable[[Indices], Tiles], NDArray[Any]]


def _tile_source(data: FoldData) -> Source:
    pictures, chosen = data.train.pictures, data.fold.train_pictures
    place, rows, cols = np.nonzero(whole_tiles(pictures.valid, pictures.tile_px)[chosen])
    picture, side = chosen[place], pictures.pixels.shape[1] // pictures.tile_px
    grid = pictures.pixels.reshape(
        -1, side, pictures.tile_px, side, pictures.tile_px, pictures.pixels.shape[-1]
    )
    values = data.train.sites.value[pictures.site[picture]]
    return (lambda some: grid[picture[some], rows[some], :, cols[some]]), values


def _picture_source(data: FoldData) -> Source:
    chosen, train = data.fold.train_pictures, data.train
    values = train.sites.value[train.pictures.site[chosen]]
    return (lambda some: whole_pictures(train.pictures, chosen[some])), values


class _Repeatable:
    """Trains one network anew from the same start, which saves building its graph for each fold."""

    def __init__(self, trainer: Trainer, examples: int, batch_size: int, seed: int) -> None:
        self._trainer, self._start, self._seed = trainer, trainer.state(), seed
        self._batch_size = min(batch_size, examples)
        self._steps = math.ceil(examples / batch_size)
        self.size_bytes = FLOAT_BYTES * trainer.network.count_params()

    def fit(self, count: int, batch_of: Callable[[Indices, np.random.Generator], TrainingBatch]) -> None:
        self._trainer.restore(self._start)
        rng = np.random.default_rng(self._seed)
        for step in range(self._steps):
            self._trainer.step(batch_of(batch_indices(count, self._batch_size, self._seed, step), rng))


def _bin_values(values: Floats) -> Floats:
    """What a bin counts for when probabilities become need: the mean of its training values."""
    bins = bin_of(values)
    return np.array(
        [values[bins == one].mean() if one in bins else values.mean() for one in range(len(BIN_NAMES))]
    )


def paper(given: MethodInputs, dense: int) -> Learner:
    """Train the paper's network on tiles, from land-cover weights where those are given."""
    bands = COLOUR_BANDS if given.landcover else given.examples.pictures.pixels.shape[-1]
    keras.utils.set_random_seed(given.seed)
    with fastest_precision():
        network = build_paper_network(len(BIN_NAMES), dense, bands=bands)
    if given.landcover:
        for layer in network.layers[:-1]:
            layer.set_weights(given.landcover.get_layer(layer.name).get_weights())
    optimizer = keras.optimizers.Adam(LEARNING_RATE)
    trainer = Trainer(network, optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    training = _Repeatable(trainer, given.budget, BATCH_SIZE, given.seed)
    predict = KerasPredictor(network)

    def learn(data: FoldData) -> Fitted:
        tiles_of, values = _tile_source(data)
        training.fit(len(values), lambda some, _: (tiles_of(some)[..., :bands], bin_of(values[some])))
        return Fitted(
            training.size_bytes,
            of_pixels=lambda tiles: softmax(predict(tiles[..., :bands]), axis=1),
            bin_values=_bin_values(values),
        )

    return learn


def landcover_features(given: MethodInputs) -> Learner:
    predict = KerasPredictor(given.landcover, "features")
    features = mean_over_tiles(given.examples, lambda tiles: predict(tiles[..., :COLOUR_BANDS]))
    return ridge_on(features, FLOAT_BYTES * given.landcover.count_params())


def _sized(pixels: Tiles) -> NDArray[Any]:
    pixels, side = pixels[..., :COLOUR_BANDS], int(np.clip(pixels.shape[1], *RESNET_SIDES_PX))
    if side == pixels.shape[1]:
        return pixels
    return tf.image.resize(pixels, (side, side), antialias=True).numpy()


class _ResnetRegression:
    def __init__(self, given: MethodInputs, outputs: int, examples: int) -> None:
        keras.utils.set_random_seed(given.seed)
        with fastest_precision():
            self.network = build_resnet(outputs, given.imagenet)
        optimizer = one_cycle(RESNET_LEARNING_RATE, math.ceil(examples / RESNET_BATCH), RESNET_WEIGHT_DECAY)
        trainer = Trainer(self.network, optimizer, keras.losses.MeanSquaredError())
        self.training = _Repeatable(trainer, examples, RESNET_BATCH, given.seed)
        self._predict = KerasPredictor(self.network)

    def fit(self, pixels_of: Callable[[Indices], Tiles], targets: Floats) -> Callable[[Tiles], Floats]:
        mean, spread = targets.mean(axis=0), np.maximum(targets.std(axis=0), NO_SPREAD)
        standard = ((targets - mean) / spread).astype(np.float32).reshape(len(targets), -1)

        def batch_of(some: Indices, rng: np.random.Generator) -> TrainingBatch:
            return _sized(random_shift(random_flip_rotate(pixels_of(some), rng), rng)), standard[some]

        self.training.fit(len(targets), batch_of)
        return lambda pixels: mean + spread * self._predict(pixels, _sized).reshape(-1, *targets.shape[1:])


def resnet(given: MethodInputs, whole: bool) -> Learner:
    regression = _ResnetRegression(given, 1, share_of(given.budget, RESNET_SHARE))
    source = _picture_source if whole else _tile_source
    return lambda data: Fitted(regression.training.size_bytes, of_pixels=regression.fit(*source(data)))


def night_transfer(given: MethodInputs) -> Learner:
    """The network learns once, from night lights alone; only the ridge sees survey values."""
    night = given.night
    assert night
    known = np.flatnonzero(np.isfinite(night.glow).all(axis=1))
    regression = _ResnetRegression(given, night.glow.shape[1], share_of(given.budget, NIGHT_SHARE))
    regression.fit(lambda some: whole_pictures(night.pictures, known[some]), night.glow[known])
    features = KerasPredictor(regression.network, "features")
    return ridge_on(
        of_whole_pictures(given.examples, lambda pixels: features(pixels, _sized)),
        regression.training.size_bytes,
    )


def flight(given: MethodInputs) -> Learner:
    """Where unlabelled tiles are given, the fold's own kriging model labels them, as in `train`."""
    inputs = given.unlabelled and KrigingInputs.of(given.examples, given.lights, given.imagery)

    def learn(data: FoldData) -> Fitted:
        train, fold, pseudo_labels = data.train, data.fold, None
        if inputs and given.unlabelled:
            teacher = KrigingModel(replace(inputs, sites=train.sites).for_fold(fold), fold.train)
            pseudo_labels = given.unlabelled.labelled_by(teacher, train, fold.test)
        hyperparameters = FlightHyperparameters(given.seed, given.flight_epochs)
        (model,) = fit_flight_networks(
            train, [TrainingSet(fold.train_pictures, pseudo_labels=pseudo_labels)], hyperparameters
        )
        return Fitted(len(model.tflite), of_pixels=model.need)

    return learn
