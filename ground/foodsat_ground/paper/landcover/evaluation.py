"""Evaluating a trained land-cover network."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from foodsat_ground.data.grid import Float32s
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.paper.landcover.classifiers import Classifier, FlightClassifier, Pixels
from foodsat_ground.paper.landcover.settings import VOTER_PX
from foodsat_ground.paper.landcover.tile_voter import tile_network, tiles_of
from foodsat_ground.paper.landcover.training import Subset
from foodsat_ground.predict.export.convert import to_int8
from foodsat_ground.predict.export.pack import open_predictor
from foodsat_ground.predict.network.tensorflow_setup import keras
from foodsat_ground.predict.network.trainer import KerasPredictor

CALIBRATION_TILES = 4096


@dataclass(frozen=True)
class Evaluation:
    network: keras.Model
    tflite: bytes | None  # a flight network's int8 file, from which the figures then come
    validation_accuracy: float
    confusion: NDArray[np.intp]  # [true class, predicted class], of the test pictures

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())


def _calibration_tiles(classifier: Classifier, train: Subset) -> Pixels:
    rng = np.random.default_rng(0)

    def one_tile_each(pictures: Pixels) -> Pixels:
        tiles = tiles_of(classifier.prepare(pictures))
        return tiles[np.arange(len(tiles)), rng.integers(tiles.shape[1], size=len(tiles))]

    return train.at_most(CALIBRATION_TILES).apply(one_tile_each)


def evaluate(
    classifier: Classifier, network: keras.Model, train: Subset, validation: Subset, test: Subset
) -> Evaluation:
    tflite = None
    if isinstance(classifier, FlightClassifier):
        network = tile_network(network, classifier.whitening)
        tflite = to_int8(network, _calibration_tiles(classifier, train))
        int8 = open_predictor(tflite, ModelSpec(tile_px=VOTER_PX))

        def scores(pictures: Pixels) -> Float32s:
            tiles = tiles_of(classifier.prepare(pictures))
            scores = int8.tile_scores(tiles.reshape(-1, *tiles.shape[2:]))
            return scores.reshape(*tiles.shape[:2], -1).mean(axis=1, dtype=np.float32)
    else:
        predict = KerasPredictor(network)

        def scores(pictures: Pixels) -> Float32s:
            return classifier.scores(predict, classifier.prepare(pictures))

    confusion = confusion_matrix(
        test.labels, test.apply(scores).argmax(axis=1), labels=range(classifier.classes)
    )
    return Evaluation(network, tflite, validation.accuracy(validation.apply(scores)), confusion)
