"""The layers lowered so far, and where each tensor's values lie among their results."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from foodsat_ground.data.model.tflite_file import enum_names
from foodsat_ground.predict.export.arithmetic import CLAMPS, Refusal, checked_scales
from foodsat_ground.predict.export.graph import Graph, Operator, Tensor
from foodsat_ground.predict.export.layers import Axis, Kind, Layer, PointwiseLayer, Shape, WindowLayer

ACTIVATION_NAMES = enum_names(schema.ActivationFunctionType)


@dataclass(frozen=True)
class Value:
    """A tensor as the engine holds it."""

    tensor: Tensor
    result: int  # 0 is the tile, and n the result of the nth layer
    shape: Shape  # how its values lie, whatever shape the tensor has been given
    shared: bool = False  # whether another operator reads that result too
    padding: Any = None  # [rows and columns, before and after], which the next convolution must add

    def picture(self) -> Shape:
        """Return its rows, columns and channels, unless a reshape has hidden them."""
        if self.tensor.shape[1:] != self.shape and self.padding is None:
            raise Refusal("after a reshape")
        return self.shape

    def channels_last(self) -> "Value":
        """Return itself, unless a reshape has moved its channels off the last axis."""
        if self.tensor.shape[-1] != self.shape[2]:
            raise Refusal("after a reshape")
        return self


def activation_of(operator: Operator) -> str:
    return ACTIVATION_NAMES[getattr(operator.options, "fusedActivationFunction", 0)]


class Builder:
    def __init__(self, graph: Graph, operators: list[Operator]) -> None:
        self.layers: list[Layer] = []
        self.batch, rows, cols, bands = graph.input.shape
        self._readers = Counter([graph.output, *(given for each in operators for given in each.inputs)])
        self._values: dict[Tensor | None, Value] = {}
        self.define(graph.input, Value(graph.input, 0, (rows, cols, bands)))

    def define(self, tensor: Tensor, value: Value) -> None:
        if value.padding is None and math.prod(tensor.shape) != self.batch * math.prod(value.shape):
            raise Refusal("that mixes tiles")
        self._values[tensor] = replace(value, tensor=tensor, shared=value.shared or self._readers[tensor] > 1)

    def value_of(self, tensor: Tensor | None, padded: bool = False) -> Value:
        if tensor not in self._values:
            raise Refusal("on a constant")
        if self._values[tensor].padding is not None and not padded:
            raise Refusal("after a PAD")
        return self._values[tensor]

    def _append(self, layer: Layer, out: Tensor) -> Value:
        self.layers.append(layer)
        return Value(out, len(self.layers), layer.shape)

    def window(
        self, kind: Kind, given: Value, out: Tensor, rows: Axis, cols: Axis, weights: Any, **numbers: Any
    ) -> Value:
        """`numbers` are the scales, and the biases or zero points where they are not the usual ones."""
        channels = len(weights)
        numbers = {
            "in_zero": given.tensor.quantisation[1],
            "zero": out.quantisation[1],
            "biases": 0,
        } | numbers
        numbers["scales"] = checked_scales(np.broadcast_to(numbers["scales"], channels))
        numbers["biases"] = np.broadcast_to(numbers["biases"], channels).astype(np.int32)
        shape: dict[str, Any] = {"rows": rows, "cols": cols, "channels": channels}
        return self._append(
            WindowLayer(kind=kind, sources=(given.result,), weights=weights, **shape, **numbers), out
        )

    def pixelwise(self, kind: Kind, given: Value, out: Tensor, weights: Any, **numbers: Any) -> Value:
        """A layer with a 1×1 kernel, whose `weights` are [channels, input channels that each one reads]."""
        rows, cols = (Axis.over(size, 1) for size in given.shape[:2])
        return self.window(kind, given, out, rows, cols, weights.astype(np.int8)[:, None, None], **numbers)

    def average(self, given: Value, out: Tensor, rows: Axis, cols: Axis, **numbers: Any) -> Value:
        ones = np.broadcast_to(np.int8(1), (given.shape[2], rows.kernel, cols.kernel, 1))
        return self.window(Kind.AVERAGE, given, out, rows, cols, ones, **numbers)

    def pointwise(self, kind: Kind, given: list[Value], out: Tensor, numbers: bytes) -> Value:
        rows, cols, channels = given[0].shape
        layer = PointwiseLayer(
            kind=kind,
            sources=tuple(value.result for value in given),
            rows=Axis.over(rows, 1),
            cols=Axis.over(cols, 1),
            channels=channels,
            zero=out.quantisation[1],
            numbers=numbers,
        )
        return self._append(layer, out)

    def changeable(self, given: Value, last_kind: Kind) -> Value:
        """Return `given` if its layer, of a kind up to `last_kind`, serves nothing else; or else a copy."""
        if not given.result:
            return self.pixelwise(Kind.CONVOLUTION, given, given.tensor, np.eye(given.shape[2]), scales=1)
        if given.shared or self.layers[given.result - 1].kind > last_kind:
            return self.pixelwise(Kind.AVERAGE, given, given.tensor, np.ones((given.shape[2], 1)), scales=1)
        return given

    def change(self, given: Value, **fields: Any) -> Value:
        layer = self.layers[given.result - 1] = replace(self.layers[given.result - 1], **fields)
        return replace(given, shape=layer.shape)

    def clamped(self, given: Value, activation: str) -> Value:
        if activation not in CLAMPS:
            raise Refusal(f"with a fused {activation}")
        if activation == "NONE":
            return given
        given = self.changeable(given, Kind.COMBINATION)
        (scale, zero), layer = given.tensor.quantisation, self.layers[given.result - 1]
        limits = np.array(CLAMPS[activation], np.float32) / scale + np.float32(zero)
        low, high = np.rint(limits).clip(layer.low, layer.high).astype(int).tolist()
        return self.change(given, low=low, high=high)
