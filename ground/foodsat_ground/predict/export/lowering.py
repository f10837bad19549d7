"""Lowering a graph of TFLite's operators to libfoodsat's layers."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foodsat_ground.data.model.tflite_file import DAMAGE, damaged
from foodsat_ground.predict.export import pointwise_operators as pointwise
from foodsat_ground.predict.export import window_operators as window
from foodsat_ground.predict.export.arithmetic import CLAMPS, CURVES, SLOPES, Refusal
from foodsat_ground.predict.export.builder import Builder, Value, activation_of
from foodsat_ground.predict.export.graph import RESHAPES, Graph, Operator
from foodsat_ground.predict.export.layers import Kind, Layer
from foodsat_shared import FoodsatError

LOWERINGS: dict[str, Callable[[Builder, Operator], Value]] = {
    "CONV_2D": window.convolution,
    "DEPTHWISE_CONV_2D": window.depthwise,
    "FULLY_CONNECTED": window.dense,
    "PAD": window.pad,
    "MAX_POOL_2D": window.max_pool,
    "AVERAGE_POOL_2D": window.average_pool,
    "MEAN": window.global_average,
    "REDUCE_MAX": window.global_max,
    "SOFTMAX": pointwise.softmax,
    "CONCATENATION": pointwise.concatenation,
    **dict.fromkeys(("ADD", "SUB", "MUL"), pointwise.combination),
    **dict.fromkeys((*CLAMPS, *CURVES, *SLOPES, "HARD_SWISH"), pointwise.function),
    **dict.fromkeys(RESHAPES, pointwise.reshape),
}
KEEP_THE_SCALE = {"PAD", "MAX_POOL_2D", "AVERAGE_POOL_2D", "REDUCE_MAX", *RESHAPES}


class Unpackable(FoodsatError):
    """The network may be sound, but libfoodsat cannot run it."""

    def __init__(self, source: str, reasons: list[str]) -> None:
        self.reasons = reasons
        super().__init__(
            f"{source}: libfoodsat cannot take {'; '.join(reasons)}. docs/methods/engine.md lists what it "
            "takes. Change the network, or fly it on LiteRT."
        )


def _take(builder: Builder, operator: Operator) -> None:
    given, out = operator.inputs[0], operator.outputs[0]
    if out.type != "int8":
        raise Refusal(f"in {out.type}")
    if not (out.scales.size == 1 and 0 < out.scales[0] < math.inf and -128 <= out.zero_points[0] <= 127):
        raise Refusal("without one int8 scale and zero point")
    if operator.name in KEEP_THE_SCALE and given and out.quantisation != given.quantisation:
        raise Refusal("that changes the scale")
    value = replace(LOWERINGS[operator.name](builder, operator), tensor=out)
    builder.define(out, builder.clamped(value, activation_of(operator)))


def lower(graph: Graph, source: str = "model.tflite") -> list[Layer]:
    """Raise Unpackable, naming every operator that the engine lacks. The last layer gives the scores."""
    name = "an output"
    try:
        # Keras's Flatten computes its shape with SHAPE, STRIDED_SLICE and PACK, which touch no pixel.
        operators = [operator for operator in graph.operators if operator.outputs[0].type != "int32"]
        if lacking := sorted({operator.name for operator in operators} - LOWERINGS.keys()):
            raise Unpackable(source, [", ".join(lacking)])
        builder = Builder(graph, operators)
        with np.errstate(all="ignore"):
            for operator in operators:
                name = operator.name
                _take(builder, operator)
            name = "an output"
            scores = builder.changeable(builder.value_of(graph.output), max(Kind))
        return builder.layers[: scores.result]
    except Refusal as refusal:
        raise Unpackable(source, [f"{name} {refusal}"]) from None
    except (*DAMAGE, KeyError, ZeroDivisionError):
        raise damaged(source) from None
