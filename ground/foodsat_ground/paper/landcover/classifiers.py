"""The three land-cover networks: how each is built, given its batches and evaluated."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Float32s
from foodsat_ground.paper.landcover import tile_voter
from foodsat_ground.paper.landcover.settings import VOTER_PX, LandcoverOptions, Network
from foodsat_ground.paper.network import BATCH_SIZE, L2, LEARNING_RATE, build_paper_network
from foodsat_ground.paper.resnet import build_resnet
from foodsat_ground.paper.resnet_weights import Weights
from foodsat_ground.predict.network import augmentation
from foodsat_ground.predict.network.tensorflow_setup import keras, tf
from foodsat_ground.predict.network.trainer import KerasPredictor, fastest_precision, one_cycle
from foodsat_ground.predict.whitening import Whitening

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Hyperparameters:
    epochs: float
    learning_rate: float
    l2: float


@dataclass(frozen=True, eq=False)
class Classifier(ABC):
    options: LandcoverOptions
    classes: int
    sample: Pixels  # of the training pictures
    imagenet: Weights | None = None

    default: ClassVar[Hyperparameters]
    batch_size: ClassVar[int]
    label_smoothing: ClassVar[float] = 0.0

    @property
    def bands(self) -> int:
        return 4 if self.options.near_infrared else 3

    @property
    def hyperparameters(self) -> Hyperparameters:
        given = {name: getattr(self.options, name) for name in vars(self.default)}
        return Hyperparameters(
            **vars(self.default) | {name: value for name, value in given.items() if value is not None}
        )

    def prepare(self, pictures: Pixels) -> Pixels:
        """Drop the bands that the network does not take, and blur to the coarser resolution."""
        pictures = pictures[..., : self.bands]
        if self.options.coarsen == 1:
            return pictures
        size = pictures.shape[1:3]
        coarse = tf.image.resize(
            pictures, [max(1, round(side / self.options.coarsen)) for side in size], "area"
        )
        return tf.image.resize(coarse, size).numpy().round().astype(np.uint8)

    @abstractmethod
    def build(self, hyperparameters: Hyperparameters) -> keras.Model: ...

    def build_to_train(self, hyperparameters: Hyperparameters) -> keras.Model:
        with fastest_precision():
            return self.build(hyperparameters)

    def optimizer(self, hyperparameters: Hyperparameters, steps: int) -> keras.Optimizer:
        return one_cycle(hyperparameters.learning_rate, steps, hyperparameters.l2)

    def augment(self, pictures: Pixels, rng: np.random.Generator) -> NDArray[Any]:
        """Augment prepared pictures into a training batch."""
        return pictures

    def quick_scores(self, predict: KerasPredictor, pictures: Pixels) -> Float32s:
        """Score prepared pictures for the training curve."""
        return predict(pictures)

    def scores(self, predict: KerasPredictor, pictures: Pixels) -> Float32s:
        return self.quick_scores(predict, pictures)


class PaperClassifier(Classifier):
    default = Hyperparameters(1, LEARNING_RATE, L2)
    batch_size = BATCH_SIZE

    def build(self, hyperparameters: Hyperparameters) -> keras.Model:
        options = self.options
        return build_paper_network(
            self.classes, options.dense, options.initialiser, hyperparameters.l2, self.bands
        )

    def optimizer(self, hyperparameters: Hyperparameters, steps: int) -> keras.Optimizer:
        return keras.optimizers.Adam(hyperparameters.learning_rate)


class ResnetClassifier(Classifier):
    default = Hyperparameters(8, 0.002, 0.05)
    batch_size = 96
    label_smoothing = 0.1

    def build(self, hyperparameters: Hyperparameters) -> keras.Model:
        return build_resnet(self.classes, self.imagenet)

    def augment(self, pictures: Pixels, rng: np.random.Generator) -> NDArray[Any]:
        return augmentation.random_shift(augmentation.random_flip_rotate(pictures, rng), rng)

    def scores(self, predict: KerasPredictor, pictures: Pixels) -> Float32s:
        return np.mean(
            [predict(augmentation.flip_rotate(pictures, one)) for one in augmentation.symmetries(pictures)],
            axis=0,
        )


class FlightClassifier(Classifier):
    default = Hyperparameters(50, 0.006, 0.05)
    batch_size = 64
    most_training_tiles = 16

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening.of(self.prepare(self.sample))

    def build(self, hyperparameters: Hyperparameters) -> keras.Model:
        return tile_voter.build_voter(self.classes, self.options.seed)

    def build_to_train(self, hyperparameters: Hyperparameters) -> keras.Model:
        return self.build(hyperparameters)

    def augment(self, pictures: Pixels, rng: np.random.Generator) -> NDArray[Any]:
        count = min(
            self.most_training_tiles, (pictures.shape[1] // VOTER_PX) * (pictures.shape[2] // VOTER_PX)
        )
        tiles = augmentation.random_crops(
            augmentation.random_flip_rotate(pictures, rng), (VOTER_PX, VOTER_PX), count, rng
        )
        return self.whitening(tiles)

    def quick_scores(self, predict: KerasPredictor, pictures: Pixels) -> Float32s:
        return predict(self.whitening(tile_voter.tiles_of(pictures)))


CLASSIFIERS: dict[Network, type[PaperClassifier | FlightClassifier | ResnetClassifier]] = {
    "paper": PaperClassifier,
    "flight": FlightClassifier,
    "resnet": ResnetClassifier,
}
