"""Drop ops that only copy, and merge pairs that one op can do.

scale(x, 1), cast(x) to its own dtype, concat([x]), reshape(x) to its own shape, test-mode dropout(x)   →   x
test-mode dropout(x, p) in mode downgrade_in_infer   →   scale(x, 1 - p)
scale(scale(x, a), b)                                →   scale(x, a·b)      if no coefficient that matters is rounded
cast(cast(x))                                        →   cast(x)            if the first loses nothing
"""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import DType, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.scales import MERGE_SCALES, make_scale, scalar_of
from pirc.patterns import (
    FLOATS,
    Const,
    Constraint,
    Match,
    Op,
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
x, p = Var("x"), Const("p")


def _copy(name: str, op: Op, *keep: Op, where: Sequence[Constraint] = ()) -> Rule:
    """Make the rule that replaces an op with its operand `x`, if the two have one type."""
    is_alike = holds("the type stays", lambda m: m.type(x) is m.type(op), x, op)
    return Rule(f"drop-{name}", match=op, keep=keep, where=[is_alike, *where], build=lambda match: match[x])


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
        build=lambda match: make_scale(match, match[x], 1 - scalar_of(match, p), 0),
    ),
    MERGE_SCALES,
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
