"""Lowering the operators that work over windows of pixels: convolutions, dense layers and poolings."""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from foodsat_ground.predict.export.arithmetic import Refusal
from foodsat_ground.predict.export.builder import Builder, Value
from foodsat_ground.predict.export.graph import Operator
from foodsat_ground.predict.export.layers import Axis, Kind, windows

# LiteRT's average pooling rounds a tie away from zero, and the engine to even.
PAST_A_TIE = 1 + 2**-20


def _constants(operator: Operator, given: Value) -> tuple[Any, dict[str, Any]]:
    """Return the weights as the file shapes them, and the layer's scales and biases."""
    _, kernel, bias = [*operator.inputs, None][:3]
    if kernel is None or kernel.content is None or (bias and bias.content is None):
        raise Refusal("with computed weights")
    if kernel.type != "int8" or (bias and bias.type != "int32"):
        raise Refusal(f"with {kernel.type} weights and {bias.type if bias else 'no'} biases")
    weights = kernel.content.view(np.int8).reshape(kernel.shape)
    if kernel.zero_points.any() or weights.min() == -128:
        raise Refusal("with weights that are not symmetric, from −127 to 127")
    # In float32 and in this order, as XNNPACK does it.
    scales = given.tensor.scales[0] * kernel.scales / operator.outputs[0].scales[0]
    return weights, {
        "scales": scales,
        "biases": bias.content.view("<i4") if bias and bias.content is not None else 0,
    }


def _integers(operator: Operator) -> Any:
    constant = operator.inputs[1]
    if constant is None or constant.content is None or constant.type != "int32":
        raise Refusal("with computed axes")
    return constant.content.view("<i4")


def _sliding(operator: Operator, given: Value, kernel: tuple[int, int]) -> list[Axis]:
    options = operator.options
    if (getattr(options, "dilationHFactor", 1), getattr(options, "dilationWFactor", 1)) != (1, 1):
        raise Refusal("with dilation")
    same, axes = options.padding == schema.Padding.SAME, []
    padding = [(0, 0)] * 2 if given.padding is None else given.padding
    for size, taps, stride, (before, after) in zip(
        given.picture(), kernel, (options.strideH, options.strideW), padding, strict=False
    ):
        axis = Axis.over(size + before + after, taps, stride, same)
        axis = replace(axis, size=size, pad=axis.pad + before)
        if axis.pad >= taps or axis.out > size or (axis.out - 1) * stride >= size + axis.pad:
            raise Refusal("after a PAD that is too wide")
        axes.append(axis)
    return axes


def pad(builder: Builder, operator: Operator) -> Value:
    given, widths = builder.value_of(operator.inputs[0]), _integers(operator).reshape(-1, 2)
    given.picture()
    if widths[[0, -1]].any() or widths.min() < 0:
        raise Refusal("of channels")
    return replace(given, padding=widths[1:3].tolist())


def convolution(builder: Builder, operator: Operator) -> Value:
    given = builder.value_of(operator.inputs[0], padded=True)
    flattened = given.tensor.shape[1:3] == (1, 1) and given.shape[:2] != (1, 1)
    if flattened:
        return dense(builder, operator)
    weights, numbers = _constants(operator, given)
    rows, cols = _sliding(operator, given, weights.shape[1:3])
    if weights.shape[3] != given.shape[2]:
        raise Refusal("in groups")
    return builder.window(Kind.CONVOLUTION, given, operator.outputs[0], rows, cols, weights, **numbers)


def dense(builder: Builder, operator: Operator) -> Value:
    given, out = builder.value_of(operator.inputs[0]), operator.outputs[0]
    weights, numbers = _constants(operator, given)
    (height, width, channels), depth = given.shape, weights.shape[-1]
    if operator.name == "CONV_2D":
        # On one pixel, only the tap that lies on it counts.
        weights = weights[:, (weights.shape[1] - 1) // 2, (weights.shape[2] - 1) // 2]
    if weights.ndim != 2 or depth not in (height * width * channels, channels):
        raise Refusal("after a reshape")
    if depth == channels:
        return builder.pixelwise(Kind.CONVOLUTION, given, out, weights, **numbers)
    rows, cols = Axis.over(height, height), Axis.over(width, width)
    return builder.window(
        Kind.CONVOLUTION, given, out, rows, cols, weights.reshape(-1, *given.shape), **numbers
    )


def depthwise(builder: Builder, operator: Operator) -> Value:
    given = builder.value_of(operator.inputs[0], padded=True)
    weights, numbers = _constants(operator, given)
    rows, cols = _sliding(operator, given, weights.shape[1:3])
    kind, weights, channels = Kind.DEPTHWISE, weights.swapaxes(0, 3), given.shape[2]
    if len(weights) != channels:
        # With a depth multiplier, it is a convolution whose other weights are zero.
        reads = np.eye(channels, dtype=np.int8).repeat(len(weights) // channels, axis=0)
        kind, weights = Kind.CONVOLUTION, weights * reads[:, None, None]
    return builder.window(kind, given, operator.outputs[0], rows, cols, weights, **numbers)


def _whole_picture(builder: Builder, operator: Operator) -> Value:
    given = builder.value_of(operator.inputs[0])
    given.picture()
    if set((_integers(operator) % 4).tolist()) != {1, 2}:
        raise Refusal("over other axes than rows and columns")
    return given


def global_average(builder: Builder, operator: Operator) -> Value:
    given, out = _whole_picture(builder, operator), operator.outputs[0]
    rows, cols = (Axis.over(size, size) for size in given.shape[:2])
    scale = given.tensor.scales[0] / out.scales[0] * (np.float32(1) / np.float32(rows.size * cols.size))
    return builder.average(given, out, rows, cols, scales=scale)


def average_pool(builder: Builder, operator: Operator) -> Value:
    given, options = builder.value_of(operator.inputs[0]), operator.options
    rows, cols = _sliding(operator, given, (options.filterHeight, options.filterWidth))
    if any(axis.clippings() != [slice(0, axis.kernel)] for axis in (rows, cols)):
        raise Refusal("with padding")
    scale = PAST_A_TIE / (rows.kernel * cols.kernel)
    return builder.average(given, operator.outputs[0], rows, cols, scales=scale, in_zero=0, zero=0)


def _pooled(builder: Builder, given: Value, sizes: tuple[int, ...], counts: list[int]) -> Value:
    given = builder.changeable(given, Kind.AVERAGE)
    layer, axes = builder.layers[given.result - 1], []
    for axis, window, count in zip((layer.rows, layer.cols), sizes, counts, strict=True):
        # What an earlier pooling left out must not enter this one's last window.
        kept = replace(axis, convolved=min(axis.convolved, axis.out * axis.pool))
        axes.append(kept.pooled(min(window, axis.out), count))
    return builder.change(given, rows=axes[0], cols=axes[1])


def max_pool(builder: Builder, operator: Operator) -> Value:
    given, options, counts = builder.value_of(operator.inputs[0]), operator.options, []
    sizes, strides = (options.filterHeight, options.filterWidth), (options.strideH, options.strideW)
    for size, window, stride in zip(given.picture(), sizes, strides, strict=False):
        count, padding = windows(size, window, stride, options.padding == schema.Padding.SAME)
        if padding or (window != stride and count > 1):
            raise Refusal(f"of {sizes[0]}×{sizes[1]} with stride {stride} and padding {padding}")
        counts.append(count)
    return _pooled(builder, given, sizes, counts)


def global_max(builder: Builder, operator: Operator) -> Value:
    given = _whole_picture(builder, operator)
    return _pooled(builder, given, given.shape[:2], [1, 1])
