"""Muon for the hidden kernels and Adam for the rest, with a moving average of the weights.

Muon (Jordan et al., 2024) gives each direction of a kernel the same step. Brightness and colour have far
larger gradients than texture, so Adam alone needs about three times the steps to learn it.
"""

import numpy as np

from foodsat_ground.predict.network.backpropagation import Array, Weights

MOMENTUM, SQUARES_MOMENTUM, EPSILON = 0.9, 0.999, 1e-7
# Each round of this polynomial moves a matrix's singular values towards 1.
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 4
ADAM_STEP = 0.2  # its usual root mean square, which Muon's step is scaled to
# Without it, a dead unit's momentum decays to subnormal numbers, on which many CPUs are slow.
LEAST_GRADIENT = 1e-12
WARM_UP_SHARE = 0.05
AVERAGED_SHARE = 0.2  # of the steps: the time constant of the average
WEIGHT_DECAY = 0.01
HIDDEN_KERNELS = slice(0, -2, 2)  # kernels and biases alternate, and the last pair gives the outputs


def orthogonalised(matrix: Array) -> Array:
    """Return the matrix with the same singular vectors, whose larger singular values are all near 1."""
    if len(matrix) < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + EPSILON)
    for _ in range(ROUNDS):
        gram = matrix.T.copy() @ matrix  # numpy's path for a matrix times itself is slower
        matrix = linear * matrix + matrix @ (cubic * gram + quintic * gram @ gram)
    return matrix


class Optimiser:
    def __init__(self, start: Weights, learning_rate: float, steps: int) -> None:
        self._learning_rate, self._steps, self._step = learning_rate, steps, 0
        self._shapes = [each.shape for each in start]
        # One vector for all layers, since a call to numpy costs more than a small layer does.
        self._weights, self._average = (np.concatenate(start, axis=None) for _ in range(2))
        self._momentum, self._squares, self._move = np.zeros((3, len(self._weights)), np.float32)
        self.weights, self.average = self._by_layer(self._weights), self._by_layer(self._average)
        momenta, moves = self._by_layer(self._momentum), self._by_layer(self._move)
        self._hidden = list(zip(momenta[HIDDEN_KERNELS], moves[HIDDEN_KERNELS], strict=True))

    def _by_layer(self, vector: Array) -> list[Array]:
        parts = np.split(vector, np.cumsum([np.prod(shape) for shape in self._shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def apply(self, gradients: Weights) -> None:
        self._step += 1
        step, gradient = self._step, np.concatenate(gradients, axis=None) + LEAST_GRADIENT
        self._momentum += (1 - MOMENTUM) * (gradient - self._momentum)
        self._squares += (1 - SQUARES_MOMENTUM) * (gradient**2 - self._squares)
        unbiased = (1 - SQUARES_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
        self._move[:] = unbiased * self._momentum / (np.sqrt(self._squares) + EPSILON)
        for (momentum, move), own in zip(self._hidden, gradients[HIDDEN_KERNELS], strict=True):
            ahead = MOMENTUM * momentum + (1 - MOMENTUM) * own
            move[:] = ADAM_STEP * max(move.shape) ** 0.5 * orthogonalised(ahead)

        rate = self._learning_rate * min(1, step / (WARM_UP_SHARE * self._steps))
        self._weights -= rate * (self._move + WEIGHT_DECAY * self._weights)
        self._average += (self._weights - self._average) / max(1, min(step, AVERAGED_SHARE * self._steps))
