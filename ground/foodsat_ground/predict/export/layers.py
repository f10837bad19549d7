"""libfoodsat's layers, as docs/reference/model-format.md describes them."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int, int]


class Kind(IntEnum):
    CONVOLUTION = 0
    DEPTHWISE = 1
    AVERAGE = 2
    COMBINATION = 3
    LOOKUP = 4
    SOFTMAX = 5


def windows(size: int, window: int, stride: int, same: bool) -> tuple[int, int]:
    """Return how many windows TensorFlow lays along `size`, and its padding before the first."""
    count = -(-size // stride) if same else (size - window) // stride + 1
    return count, max((count - 1) * stride + window - size, 0) // 2


@dataclass(frozen=True)
class Axis:
    """Along rows or columns: `size` values give `convolved` sums, and those `out` pooled values."""

    size: int
    kernel: int
    stride: int
    pad: int
    convolved: int
    pool: int
    out: int

    @classmethod
    def over(cls, size: int, kernel: int, stride: int = 1, same: bool = False) -> "Axis":
        count, pad = windows(size, kernel, stride, same)
        return cls(size, kernel, stride, pad, count, 1, count)

    def clippings(self) -> list[slice]:
        """Return each different part of the kernel that lies on the input, in the order they occur."""
        starts = (place * self.stride - self.pad for place in range(self.convolved))
        parts = dict.fromkeys((max(-start, 0), min(self.size - start, self.kernel)) for start in starts)
        return [slice(*part) for part in parts]

    def pooled(self, window: int, count: int) -> "Axis":
        return replace(self, pool=self.pool * window, out=count)


@dataclass(frozen=True, kw_only=True)
class Layer:
    kind: Kind
    sources: tuple[int, ...]  # 0 is the tile, and n the result of the nth layer
    rows: Axis
    cols: Axis
    channels: int
    zero: int = 0
    low: int = -128
    high: int = 127

    @property
    def shape(self) -> Shape:
        return self.rows.out, self.cols.out, self.channels

    @property
    def multiply_adds(self) -> int:
        return 0


@dataclass(frozen=True, kw_only=True)
class WindowLayer(Layer):
    """A convolution, a depthwise convolution or an average, with its clamp and its max pooling."""

    weights: NDArray[np.int8]  # [channels, kernel rows, kernel columns, input channels that each one reads]
    biases: NDArray[np.int32]
    scales: NDArray[np.float32]  # from a sum to an output
    in_zero: int

    @property
    def multiply_adds(self) -> int:
        return self.rows.convolved * self.cols.convolved * self.weights.size


@dataclass(frozen=True, kw_only=True)
class PointwiseLayer(Layer):
    """A combination, a look-up or a softmax."""

    numbers: bytes  # as the file holds them
