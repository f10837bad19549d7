"""One training run of a land-cover network, and its TensorBoard log. It never sees the test set."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Float32s
from foodsat_ground.paper.landcover.classifiers import Classifier, Hyperparameters, Pixels
from foodsat_ground.paper.landcover.datasets.labelled import Labelled
from foodsat_ground.predict.network.augmentation import batch_indices
from foodsat_ground.predict.network.tensorflow_setup import keras, tf
from foodsat_ground.predict.network.trainer import KerasPredictor, Trainer, TrainingBatch

CURVE_POINTS = 16
CURVE_PICTURES = 1000
BLOCK_PIXELS = 2**22

PROBE_PICTURES = 8
# A histogram of a few thousand values looks like that of millions.
MOST_VALUES = 20_000


@dataclass(frozen=True)
class Subset:
    data: Labelled
    chosen: NDArray[np.intp]

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.data.labels[self.chosen]

    def at_most(self, count: int) -> "Subset":
        return Subset(self.data, np.sort(np.random.default_rng(0).permutation(self.chosen)[:count]))

    def apply(self, function: Callable[[Pixels], NDArray[Any]]) -> NDArray[Any]:
        size = max(1, BLOCK_PIXELS // self.data.pixels[0, ..., 0].size)
        starts = range(0, len(self.chosen), size)
        return np.concatenate([function(self.data.pixels[self.chosen[at : at + size]]) for at in starts])

    def sample(self) -> Pixels:
        return self.at_most(max(1, BLOCK_PIXELS // self.data.pixels[0].size)).apply(np.asarray)

    def accuracy(self, scores: Float32s) -> float:
        return float(np.mean(scores.argmax(axis=1) == self.labels))


@dataclass
class Progress:
    step: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    # The loss and accuracy of each batch since the curve's last point.
    recent: list[tuple[float, float]] = field(default_factory=list)


class TrainingRun:
    def __init__(
        self, classifier: Classifier, hyperparameters: Hyperparameters, train: Subset, validation: Subset
    ) -> None:
        self.classifier, self.hyperparameters = classifier, hyperparameters
        self._train, self._validation = train, validation
        self._batch_size = min(classifier.batch_size, len(train.chosen))
        self.steps = math.ceil(hyperparameters.epochs * len(train.chosen) / self._batch_size)
        self.progress = Progress()
        keras.utils.set_random_seed(classifier.options.seed)
        network = classifier.build_to_train(hyperparameters)
        self._loss = keras.losses.CategoricalCrossentropy(
            from_logits=True, label_smoothing=classifier.label_smoothing
        )
        self.trainer = Trainer(network, classifier.optimizer(hyperparameters, self.steps), self._loss)
        self._predict = KerasPredictor(network)

    def _one_hot(self, labels: NDArray[np.intp]) -> Float32s:
        return np.eye(self.classifier.classes, dtype=np.float32)[labels]

    def batch(self) -> TrainingBatch:
        seed, step = self.classifier.options.seed, self.progress.step
        chosen = self._train.chosen[batch_indices(len(self._train.chosen), self._batch_size, seed, step)]
        pictures = self.classifier.prepare(self._train.data.pixels[chosen])
        augmented = self.classifier.augment(pictures, np.random.default_rng([seed, step, 1]))
        return augmented, self._one_hot(self._train.data.labels[chosen])

    def validate(self, most_pictures: int | None = None) -> tuple[float, float]:
        """Return the loss and the accuracy on validation pictures."""
        subset = self._validation.at_most(most_pictures) if most_pictures else self._validation
        scores = subset.apply(
            lambda some: self.classifier.quick_scores(self._predict, self.classifier.prepare(some))
        )
        return float(self._loss(self._one_hot(subset.labels), scores)), subset.accuracy(scores)

    def step(self) -> None:
        pictures, targets = self.batch()
        loss, scores = self.trainer.step((pictures, targets))
        self.progress.recent.append((loss, float(np.mean(scores.argmax(axis=1) == targets.argmax(axis=1)))))
        self.progress.step += 1

    @property
    def diverged(self) -> bool:
        return any(not math.isfinite(loss) for loss, _ in self.progress.recent[-1:])

    def point_is_due(self) -> bool:
        return self.progress.step * CURVE_POINTS % self.steps < CURVE_POINTS

    def add_point(self) -> dict[str, float]:
        loss, accuracy = np.mean(self.progress.recent, axis=0).tolist()
        point = {"epoch": self.progress.step * self._batch_size / len(self._train.chosen)}
        point |= {"train_loss": loss, "train_accuracy": accuracy}
        # A short training run should not spend longer on its curve than on learning.
        pictures = int(np.clip(self.steps * self._batch_size // (2 * CURVE_POINTS), 100, CURVE_PICTURES))
        point["validation_loss"], point["validation_accuracy"] = self.validate(pictures)
        self.progress.curve.append(point)
        self.progress.recent = []
        return point

    def network(self) -> keras.Model:
        """Return the network as it stands, in float32 whatever it was trained in."""
        network = self.classifier.build(self.hyperparameters)
        network.set_weights(self.trainer.network.get_weights())
        return network


def _histogram(name: str, values: Any) -> None:
    flat = tf.reshape(values, [-1]).numpy()
    tf.summary.histogram(name, flat[:: flat.size // MOST_VALUES + 1].astype("float32"))


def _activates(layer: keras.Layer) -> bool:
    return (
        isinstance(layer, keras.layers.ReLU) or getattr(layer, "activation", None) is keras.activations.relu
    )


class TensorBoardLog:
    def __init__(self, writer: Any, run: TrainingRun) -> None:
        self._writer, self._run = writer, run
        network = run.trainer.network
        outputs = {layer.name: layer.output for layer in network.layers if _activates(layer)}
        self._activations = tf.function(keras.Model(network.inputs[0], outputs), autograph=False)
        if run.progress.step == 0:
            forward = tf.function(network, autograph=False)
            with writer.as_default():
                tf.summary.graph(forward.get_concrete_function(tf.TensorSpec(network.input_shape)).graph)

    def record(self, point: dict[str, float]) -> None:
        trainer = self._run.trainer
        pictures, targets = (part[:PROBE_PICTURES] for part in self._run.batch())
        with self._writer.as_default(step=self._run.progress.step):
            for name, value in point.items():
                tf.summary.scalar("/".join(name.split("_")[::-1]), value)
            for name, values in self._activations(pictures.astype("float32")).items():
                _histogram(f"activations/{name}", values)
            gradients = trainer.gradients((pictures, targets))
            for variable, gradient in zip(trainer.network.trainable_variables, gradients, strict=True):
                if variable.name == "kernel":
                    _histogram(f"weights/{variable.path}", variable.value)
                    _histogram(f"gradients/{variable.path}", gradient)
        self._writer.flush()
