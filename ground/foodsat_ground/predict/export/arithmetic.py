"""The numbers of the pointwise layers. Where XNNPACK has a way to round, they follow it."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.predict.export.graph import Operator, Tensor

SCORES = np.arange(-128, 128)
CLAMPS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
CURVES: dict[str, Callable[[Any], Any]] = {"LOGISTIC": lambda x: 1 / (1 + np.exp(-x)), "TANH": np.tanh}
SLOPES = ("QUANTIZE", "LEAKY_RELU")
MULTIPLIER_BITS = 20
LEAST_SCALE, SCALE_LIMIT = np.float32(2**-100), 256


class Refusal(Exception):
    """An operator is used in a way that the engine lacks. The message follows the operator's name."""


def checked_scales(scales: Any) -> Any:
    if not np.all((scales > 0) & (scales < SCALE_LIMIT)):
        raise Refusal(f"with a scale outside 0 to {SCALE_LIMIT}")
    # No int32 sum shows under a smaller scale, so raising it changes nothing.
    return np.maximum(scales, LEAST_SCALE).astype(np.float32)


def _rounded_shift(values: Any, bits: int) -> Any:
    return np.sign(values) * np.floor(np.ldexp(np.abs(values), -bits) + 0.5)


def _times_in_16_bits(values: Any, factor: float) -> tuple[Any, int]:
    """Multiply by the factor's mantissa, and return its exponent too."""
    mantissa, exponent = math.frexp(factor)
    return np.floor(values * min(round(mantissa * 2**15), 2**15 - 1) / 2**15 + 0.5), exponent


def _hard_swish(steps: Any, in_scale: np.float32, scale: np.float32) -> Any:
    """LiteRT computes this one in 16-bit fixed point, and a deep network magnifies any other rounding."""
    fine, fine_scale, int16 = steps.astype(float) * 128, in_scale / 128, (-(2**15), 2**15 - 1)
    value, exponent = _times_in_16_bits(fine, float(fine_scale / scale))
    factor = float(fine_scale / np.float32(3 / 2**15))
    early_bits = max(math.frexp(factor)[1] - 1, 0)
    gate, gate_exponent = _times_in_16_bits(np.ldexp(fine, early_bits).clip(*int16), factor)
    gate = (_rounded_shift(gate, early_bits - gate_exponent).clip(*int16) + 2**15) // 2
    return _rounded_shift(np.trunc(gate * value / 2**15), -exponent)


def lookup_table(operator: Operator, given: Tensor) -> NDArray[np.int8]:
    (in_scale, in_zero), (scale, zero) = given.quantisation, operator.outputs[0].quantisation
    steps = (SCORES - in_zero).astype(np.float32)
    if operator.name in SLOPES:
        slopes = in_scale / scale * np.where(steps < 0, getattr(operator.options, "alpha", 1), 1)
        scores = np.floor(steps * np.rint(256 * slopes) / 256 + 0.5) + zero
    elif operator.name == "HARD_SWISH":
        scores = _hard_swish(steps, in_scale, scale) + zero
    elif operator.name in CLAMPS:
        scores = np.floor((steps * in_scale).clip(*CLAMPS[operator.name]) / scale + 0.5) + zero
    else:
        scores = np.rint(CURVES[operator.name](steps * in_scale) * (1 / scale) + zero)
    return scores.clip(-128, 127).astype(np.int8)


def softmax_numbers(operator: Operator, given: Tensor) -> bytes:
    scale, zero = operator.outputs[0].quantisation
    if not (math.isclose(scale, 1 / 256, rel_tol=1e-3) and zero == -128 and operator.options.beta >= 0):
        raise Refusal("with an unusual scale")
    exponents = -given.scales[0] * np.float32(operator.options.beta) * np.arange(256, dtype=np.float32)
    return np.exp(exponents.astype(float)).astype("<f4").tobytes()


class FixedPointTerms(NamedTuple):
    scale: float
    first: int
    second: int
    product: int
    bias: int
    shift: int

    def to_bytes(self) -> bytes:
        return struct.pack("<f5i40x", *self)

    def steps(self, first: Any, second: Any) -> Any:
        """Return the output less its zero point, as the engine computes it."""
        total = first * self.first + second * self.second + first * second * self.product + self.bias
        return np.rint((total >> self.shift).astype(np.float32) * np.float32(self.scale))


def sum_numbers(
    first: Tensor, second: Tensor, out: Tensor, signs: tuple[int, int] = (1, 1)
) -> FixedPointTerms:
    scales = checked_scales(np.array([first.scales[0], second.scales[0]]) / out.scales[0])
    shift = min(MULTIPLIER_BITS + 1 - math.frexp(scales.max())[1], 30)
    multipliers = [sign * round(math.ldexp(scale, shift)) for sign, scale in zip(signs, scales, strict=True)]
    bias = 2 ** (shift - 1) - multipliers[0] * first.quantisation[1] - multipliers[1] * second.quantisation[1]
    return FixedPointTerms(1, multipliers[0], multipliers[1], 0, bias, shift)


def product_numbers(first: Tensor, second: Tensor, out: Tensor) -> FixedPointTerms:
    (first_scale, first_zero), (second_scale, second_zero) = first.quantisation, second.quantisation
    scale = checked_scales(first_scale * second_scale / out.scales[0])
    return FixedPointTerms(scale, -second_zero, -first_zero, 1, first_zero * second_zero, 0)
