"""The rule of `drop-identity` that merges two `scale` ops, where that loses no digit which matters."""

from __future__ import annotations

import struct
from fractions import Fraction

from pirc.ir import DType, Value
from pirc.passes.simplify.sensitivity import is_power_of_two, is_rounded, require_free_rounding
from pirc.patterns import (
    FLOATS,
    Attr,
    Const,
    Match,
    Op,
    Refusal,
    Rule,
    Var,
    has_dtype,
)

# The magnitudes that a factor or a bias keeps: Paddle holds it as float32, and casts it to the tensor's dtype.
_RANGES = {DType.FLOAT16: (6.2e-5, 65504.0), DType.INT32: (1, 2**24), DType.INT64: (1, 2**24)}
_FLOAT32_RANGE = (1e-37, 1e38)
_MOST_BIAS_PER_FACTOR = 16

x = Var("x")


def make_scale(match: Match, x: Value, factor: float, bias: float) -> Value:
    """Build `x·factor + bias` as one op. Refuse the match if the dtype of `x` cannot hold either number."""
    least, most = _RANGES.get(match.type(x).dtype, _FLOAT32_RANGE)
    for number in (factor, bias):
        if number != 0 and not least <= abs(number) <= most:
            raise Refusal(f"{number:g} is out of range for a scale of {match.type(x).dtype}")
    attrs = {"bias": _as_float32(bias), "bias_after_scale": True}
    return match.make("pd_op.scale", [x, match.make_constant(_as_float32(factor))], [match.type(x)], attrs).result


def _rounded(number: float) -> float:
    """Round a number to float32, in which Paddle holds the coefficients of a scale."""
    if not abs(number) <= _FLOAT32_RANGE[1]:
        raise Refusal(f"{number:g} is out of range for a scale")
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _as_float32(number: float) -> float:
    """Round a number to float32, and return the shortest decimal that reads back as the same float32."""
    bits = struct.pack("f", number)
    candidates = (float(f"{struct.unpack('f', bits)[0]:.{digits}g}") for digits in range(6, 10))
    return next(candidate for candidate in candidates if struct.pack("f", candidate) == bits)


def scalar_of(match: Match, node: Const) -> float:
    """Return the number in a matched constant. Refuse the match if it is a list."""
    if isinstance(number := match.constant(node), tuple):
        raise Refusal(f"{node} is a list")
    return float(number)


class _Scale:
    """A `scale` op of a pattern, read as x·factor + offset."""

    def __init__(self, name: str, operand: Var | Op) -> None:
        self.factor, self.bias, self.is_bias_last = Const(name), Attr("bias"), Attr("bias_after_scale")
        self.op = Op("pd_op.scale", operand, self.factor, bias=self.bias, bias_after_scale=self.is_bias_last)

    def coefficients(self, match: Match) -> tuple[float, float]:
        factor, bias = scalar_of(match, self.factor), float(match.attr(self.bias))
        if not (match.type(x).dtype.is_float or (factor.is_integer() and bias.is_integer())):
            raise Refusal(f"a scale of integers truncates its factor {factor:g} and bias {bias:g}")
        if match.type(x).dtype is match.type(self.factor).dtype is DType.FLOAT64:
            raise Refusal(f"{match[self.factor]} is float64, and would be rounded to float32")
        factor, bias = _rounded(factor), _rounded(bias)
        return factor, bias if match.attr(self.is_bias_last) else bias * factor


inner = _Scale("inner_factor", x)
outer = _Scale("outer_factor", inner.op)


def _merge_scales(match: Match) -> Value:
    (a, b), (c, d) = inner.coefficients(match), outer.coefficients(match)
    factor, offset, dtype = a * c, b * c + d, match.type(x).dtype
    # The first sum may cancel, as in 1 - x + 1e-8, and then the least change in a coefficient is all of the result.
    if dtype is DType.FLOAT64 or (b and dtype.is_float):
        if _rounded(factor) != factor or Fraction(_rounded(offset)) != Fraction(b) * Fraction(c) + Fraction(d):
            raise Refusal("the merged factor or bias would be rounded")
        if abs(b) > _MOST_BIAS_PER_FACTOR * abs(a):
            raise Refusal(f"the bias {b:g} is so large that moving it would change which digits are lost")
    # Two roundings become one, unless one of the two ops only moves the binary point.
    is_exact = (is_power_of_two(a) and not b) or (is_power_of_two(c) and not (b and d))
    if dtype.is_float and not is_exact:
        require_free_rounding(match)
    is_drowned = 0 < abs(b * c) <= _MOST_BIAS_PER_FACTOR * abs(d) and match.attr(outer.is_bias_last)
    if dtype.is_float and _scales_a_difference(match) and not is_drowned and not is_rounded(match, match[x]):
        raise Refusal(f"a bias may cancel most of {match[x]}, whose last digits one scale would lose")
    return make_scale(match, match[x], factor, offset)


def _scales_a_difference(match: Match) -> bool:
    """Whether a bias comes first and a factor that rounds comes later, as in `(x - 12) * 1000`."""
    steps = []
    for scale in (inner, outer):
        rounds = ["factor"] * (not is_power_of_two(scalar_of(match, scale.factor)))
        adds = ["bias"] * bool(match.attr(scale.bias))
        steps += rounds + adds if match.attr(scale.is_bias_last) else adds + rounds
    return steps[:1] == ["bias"] and "factor" in steps


MERGE_SCALES = Rule(
    "merge-scales", match=outer.op, where=[has_dtype(x, *FLOATS, DType.INT32, DType.INT64)], build=_merge_scales
)
