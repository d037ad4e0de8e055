"""Move a scale from a product onto the weight, where constant folding can absorb it.

scale(matmul(x, w), k)   →   matmul(x, scale(w, k))
"""

from __future__ import annotations

from pirc.ir import DType, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.sensitivity import is_power_of_two, require_exactness_kept, require_free_rounding
from pirc.passes.simplify.weight_range import largest_magnitude, require_in_range, saved_weight
from pirc.patterns import (
    FLOATS,
    Attr,
    Const,
    Match,
    Op,
    Refusal,
    Rule,
    Var,
    apply_rules,
    has_dtype,
    is_parameter,
    same_dtype,
)
from pirc.rewrite.rewriter import Rewriter

x, w, factor = Var("x"), Var("w"), Const("factor")
FLAGS = {"transpose_x": Attr("transpose_x"), "transpose_y": Attr("transpose_y")}
SCALING = {"bias": 0.0, "bias_after_scale": Attr("bias_after_scale")}
scaled = Op("pd_op.scale", Op("pd_op.matmul", x, w, **FLAGS), factor, **SCALING)


def _scale_weight(match: Match) -> Value:
    dtype, number = match.type(w).dtype, match.constant(factor)
    if isinstance(number, tuple):
        raise Refusal(f"{factor} is a list")
    if dtype.is_float:
        array = saved_weight(match.rewriter.program, match[w])
        largest = 1.0 if array is None else largest_magnitude(array).item()  # printed text does not say
        require_in_range(match[w], dtype, largest, largest * abs(number))
        if not is_power_of_two(number):
            require_free_rounding(match, *[] if array is None else [array])
            require_exactness_kept(match, match[x], array)
    weight = match.make("pd_op.scale", [w, factor], [match.type(w)], SCALING).result
    return match.make("pd_op.matmul", [x, weight], [match.type(scaled)], FLAGS).result


RULE = Rule(
    "fold-matmul-scale",
    match=scaled,
    where=[is_parameter(w), has_dtype(w, *FLOATS, DType.INT32, DType.INT64), same_dtype(x, w)],
    build=_scale_weight,
)


@register_pass("fold-matmul-scale", aliases=["matmul_scale_fuse_pass"])
def fold_matmul_scale(program: Program, rewriter: Rewriter) -> None:
    """Move a constant scale from a matmul's result onto its weight."""
    apply_rules(rewriter, [RULE])
