"""Drop ops that only copy, and merge pairs that one op can do.

scale(x, 1), cast(x) to its own dtype, concat([x]), reshape(x) to its own shape, test-mode dropout(x)   →   x
test-mode dropout(x, p) in mode downgrade_in_infer   →   scale(x, 1 - p)
scale(scale(x, a), b)                                →   scale(x, a·b)      if no coefficient that matters is rounded
cast(cast(x))                                        →   cast(x)            if the first loses nothing
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from fractions import Fraction

from pirc.ir import DType, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.sensitivity import is_power_of_two, is_rounded, require_free_rounding
from pirc.patterns import (
    FLOATS,
    Attr,
    Const,
    Constraint,
    Match,
    Op,
    Refusal,
    Rule,
    Var,
    apply_rules,
    has_dtype,
    holds,
)
from pirc.rewrite.rewriter import Rewriter

# For each dtype, the narrowest others that hold all its values.
_WIDER = {
    DType.BOOL: (DType.INT8, DType.UINT8),
    DType.INT8: (DType.INT16, DType.FLOAT16, DType.BFLOAT16),
    DType.UINT8: (DType.INT16, DType.FLOAT16, DType.BFLOAT16),
    DType.INT16: (DType.INT32, DType.FLOAT32),
    DType.INT32: (DType.INT64, DType.FLOAT64),
    DType.FLOAT16: (DType.FLOAT32,),
    DType.BFLOAT16: (DType.FLOAT32,),
    DType.FLOAT32: (DType.FLOAT64,),
}
# The magnitudes that a factor or a bias keeps: Paddle holds it as float32, and casts it to the tensor's dtype.
_RANGES = {DType.FLOAT16: (6.2e-5, 65504.0), DType.INT32: (1, 2**24), DType.INT64: (1, 2**24)}
_FLOAT32_RANGE = (1e-37, 1e38)
_MOST_BIAS_PER_FACTOR = 16

x, p = Var("x"), Const("p")


def _copy(name: str, op: Op, *keep: Op, where: Sequence[Constraint] = ()) -> Rule:
    """Make the rule that replaces an op with its operand `x`, if the two have one type."""
    is_alike = holds("the type stays", lambda m: m.type(x) is m.type(op), x, op)
    return Rule(f"drop-{name}", match=op, keep=keep, where=[is_alike, *where], build=lambda match: match[x])


def _scale(match: Match, factor: float, bias: float) -> Value:
    least, most = _RANGES.get(match.type(x).dtype, _FLOAT32_RANGE)
    for number in (factor, bias):
        if number != 0 and not least <= abs(number) <= most:
            raise Refusal(f"{number:g} is out of range for a scale of {match.type(x).dtype}")
    attrs = {"bias": _as_float32(bias), "bias_after_scale": True}
    return match.make("pd_op.scale", [x, match.make_constant(_as_float32(factor))], [match.type(x)], attrs).result


def _rounded(number: float) -> float:
    """To float32, in which Paddle holds a scale's coefficients."""
    if not abs(number) <= _FLOAT32_RANGE[1]:
        raise Refusal(f"{number:g} is out of range for a scale")
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _as_float32(number: float) -> float:
    """The nearest, in the fewest digits that read back as it."""
    bits = struct.pack("f", number)
    candidates = (float(f"{struct.unpack('f', bits)[0]:.{digits}g}") for digits in range(6, 10))
    return next(candidate for candidate in candidates if struct.pack("f", candidate) == bits)


def _number(match: Match, node: Const) -> float:
    if isinstance(number := match.constant(node), tuple):
        raise Refusal(f"{node} is a list")
    return float(number)


class _Scale:
    """A `scale` op of a pattern, read as x·factor + offset."""

    def __init__(self, name: str, operand: Var | Op) -> None:
        self.factor, self.bias, self.is_bias_last = Const(name), Attr("bias"), Attr("bias_after_scale")
        self.op = Op("pd_op.scale", operand, self.factor, bias=self.bias, bias_after_scale=self.is_bias_last)

    def coefficients(self, match: Match) -> tuple[float, float]:
        factor, bias = _number(match, self.factor), float(match.attr(self.bias))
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
    return _scale(match, factor, offset)


def _scales_a_difference(match: Match) -> bool:
    """As in `(x - 12) * 1000`, where the sum is exact and only then rounded by a factor."""
    steps = []
    for scale in (inner, outer):
        rounds = ["factor"] * (not is_power_of_two(_number(match, scale.factor)))
        adds = ["bias"] * bool(match.attr(scale.bias))
        steps += rounds + adds if match.attr(scale.is_bias_last) else adds + rounds
    return steps[:1] == ["bias"] and "factor" in steps


def _is_lossless(source: DType, target: DType) -> bool:
    return source is target or any(_is_lossless(wider, target) for wider in _WIDER.get(source, ()))


first_cast = Op("pd_op.cast", x)
second_cast = Op("pd_op.cast", first_cast)


def _casts_compose(match: Match) -> bool:
    source, middle, target = (match.type(node).dtype for node in (x, first_cast, second_cast))
    # An integer that does not fit wraps around, while a float that does not is undefined.
    overflows_otherwise = (
        middle.is_float and not source.is_float and target.is_integer and not _is_lossless(source, target)
    )
    return DType.UNDEFINED not in (source, target) and _is_lossless(source, middle) and not overflows_otherwise


def _merge_casts(match: Match) -> Value:
    type = match.type(second_cast)
    return match.make("pd_op.cast", [x], [type], {"dtype": type.dtype}).result


def _test_dropout(mode: str) -> Op:
    return Op(
        "pd_op.dropout", x, Var("seed", optional=True), p if "downgrade" in mode else Var("p"), is_test=True, mode=mode
    )


reshaped = Op("pd_op.reshape", x, Var("shape"))
lone_item = Op("builtin.combine", x)


def _keeps_shape(match: Match) -> bool:
    """A reshape may move elements between two open sizes, and may give an empty tensor any shape at all."""
    return match.dims(x) == match.dims(reshaped)


RULES = [
    _copy("scale", Op("pd_op.scale", x, Const("factor", equals=1), bias=0)),
    _copy("cast", Op("pd_op.cast", x)),
    _copy("concat", Op("pd_op.concat", lone_item, Var("axis")), lone_item),
    _copy("reshape", reshaped, where=[holds("the shape stays in every run", _keeps_shape, x, reshaped)]),
    _copy("dropout", _test_dropout("upscale_in_train")),
    Rule(
        "dropout-to-scale",
        match=_test_dropout("downgrade_in_infer"),
        where=[has_dtype(x, *FLOATS)],
        build=lambda match: _scale(match, 1 - _number(match, p), 0),
    ),
    Rule("merge-scales", match=outer.op, where=[has_dtype(x, *FLOATS, DType.INT32, DType.INT64)], build=_merge_scales),
    Rule(
        "merge-casts",
        match=second_cast,
        where=[holds("the first cast loses nothing", _casts_compose, x, first_cast)],
        build=_merge_casts,
    ),
]


@register_pass("drop-identity", aliases=["identity_op_clean_pass"])
def drop_identity(program: Program, rewriter: Rewriter) -> None:
    """Drop ops that only copy, and merge pairs of scales and of casts."""
    apply_rules(rewriter, RULES)
