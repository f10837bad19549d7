"""The training step of the Keras networks, with state that can be saved and restored at any step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Float32s
from foodsat_ground.predict.network.tensorflow_setup import keras, tf

TrainingBatch = tuple[Any, Any]  # pixels and targets
WARM_UP_SHARE = 0.15
PREDICT_PIXELS = 2**16


def device_name() -> str:
    """Keras trains on a GPU wherever TensorFlow finds one."""
    return "GPU" if tf.config.list_logical_devices("GPU") else "CPU"


@contextmanager
def fastest_precision() -> Iterator[None]:
    """Networks built in this block compute in bfloat16 where the CPU has it, and keep float32 weights."""
    cpu = Path("/proc/cpuinfo")
    native = device_name() == "CPU" and cpu.exists() and "avx512_bf16" in cpu.read_text()
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if native else "float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def one_cycle(learning_rate: float, steps: int, weight_decay: float) -> keras.Optimizer:
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / 25, max(1, steps - warm_up), warmup_target=learning_rate, warmup_steps=warm_up
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer


class KerasPredictor:
    """Runs a network over more pictures than fit in memory as floats."""

    def __init__(self, network: keras.Model, layer: str | None = None) -> None:
        if layer:
            network = keras.Model(network.inputs[0], network.get_layer(layer).output)
        self._run = tf.function(
            lambda pixels: tf.cast(network(pixels), tf.float32), reduce_retracing=True, autograph=False
        )

    def __call__(
        self, pictures: NDArray[Any], resize: Callable[[Any], NDArray[Any]] = np.asarray
    ) -> Float32s:
        # The paper's network enlarges what is smaller than 28×28.
        size = max(1, PREDICT_PIXELS // max(28 * 28, int(np.prod(pictures.shape[1:-1]))))
        starts = range(0, len(pictures), size)
        return np.concatenate(
            [self._run(resize(pictures[at : at + size]).astype(np.float32)).numpy() for at in starts]
        )


class Trainer:
    def __init__(
        self, network: keras.Model, optimizer: keras.Optimizer, loss: Callable[[Any, Any], Any]
    ) -> None:
        self.network, self._optimizer, self._loss = network, optimizer, loss
        optimizer.build(network.trainable_variables)
        self._step = tf.function(self._descend, autograph=False)
        self._probe = tf.function(self._differentiate, autograph=False)

    def _differentiate(self, pixels: Any, targets: Any) -> tuple[Any, Any, list[Any]]:
        with tf.GradientTape() as tape:
            scores = self.network(tf.cast(pixels, tf.float32), training=True)
            loss = self._loss(targets, scores)
            penalised = loss + sum(tf.cast(penalty, tf.float32) for penalty in self.network.losses)
        return loss, scores, tape.gradient(penalised, self.network.trainable_variables)

    def _descend(self, pixels: Any, targets: Any) -> tuple[Any, Any]:
        loss, scores, gradients = self._differentiate(pixels, targets)
        self._optimizer.apply(gradients, self.network.trainable_variables)
        return loss, scores

    def trace(self, batch: TrainingBatch) -> None:
        """Build the step's graph now, for batches of this shape, so that threads need only run it."""
        self._step = self._step.get_concrete_function(*batch)

    def step(self, batch: TrainingBatch) -> tuple[float, Float32s]:
        """Learn from a batch. Return the loss and the scores that it had before."""
        loss, scores = self._step(*batch)
        return float(loss), scores.numpy()

    def gradients(self, batch: TrainingBatch) -> list[Any]:
        """Return each trainable variable's gradient, and leave the network as it was."""
        statistics = [(variable, variable.numpy()) for variable in self.network.non_trainable_variables]
        gradients: list[Any] = self._probe(*batch)[2]
        for variable, value in statistics:
            variable.assign(value)
        return gradients

    def _variables(self) -> list[keras.Variable]:
        return [*self.network.variables, *self._optimizer.variables]

    def state(self) -> list[NDArray[Any]]:
        """Return the weights, the optimiser's moments and the dropout's random state."""
        return [variable.numpy() for variable in self._variables()]

    def restore(self, state: list[NDArray[Any]]) -> None:
        for variable, value in zip(self._variables(), state, strict=True):
            variable.assign(value)
