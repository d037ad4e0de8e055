"""Fuse a normalisation with the residual add before it. The fused ops return the sum too, for its other users.

rsqrt(mean(pow(s, 2), -1) + epsilon) · s · w   →   RMS(s, w)      also with a half-precision s cast to float32 and back
s = add(x, r); RMS(s, w)                       →   out, s = RMS(x, r, w)
s = add(x, r); layer_norm(s, w, b)             →   out, s, … = fused_bias_residual_layernorm(x, r, w, b)
"""

from __future__ import annotations

from math import prod

from pirc.ir import DType, Program, Value
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device
from pirc.passes.fuse.group_norm import add_group_norm
from pirc.passes.registry import register_pass
from pirc.patterns import (
    Attr,
    Const,
    Match,
    Node,
    Op,
    Rule,
    Var,
    has_dtype,
    holds,
    same_dtype,
    same_shape,
    spans_last_axis,
)
from pirc.rewrite.rewriter import Rewriter

RMS_NAMES = ("pd_op.fused_rms_norm_quant", "pd_op.rms_norm")  # in 3.3, and before it
NO_QUANTISATION = {"quant_max_bound": 0.0, "quant_min_bound": 0.0, "quant_round_type": 0, "quant_scale": -1.0}
DTYPES = (DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)

x, r, w, b, axes = Var("x"), Var("r"), Var("w"), Var("b"), Const("axes")
epsilon, first_axis = Attr("epsilon"), Attr("first_axis")
total, widened = Op("pd_op.add", x, r), Op("pd_op.cast", x, dtype=DType.FLOAT32)
RESIDUAL = [has_dtype(x, *DTYPES), same_dtype(x, r), same_shape(x, r)]


def _rms(match: Match, residual: Var | None) -> list[Value]:
    type = match.type(x)
    name = next((name for name in RMS_NAMES if match.rewriter.table.lookup(name)), RMS_NAMES[0])
    types = [type, type if residual else type.like([0], DType.FLOAT32), type.like(type.shape[:-1], DType.FLOAT32)]
    attrs = {"begin_norm_axis": type.rank - 1, "epsilon": epsilon, **NO_QUANTISATION}
    return match.make(name, [x, None, residual, w, None], types, attrs).results


def _rms_rule(normed: Node, square: Op) -> Rule:
    mean = Op("pd_op.mean", square, axes, keepdim=True)
    shifted = Op("pd_op.scale", mean, Const("factor", equals=1), bias=epsilon)
    scaled = Op("pd_op.multiply", Op("pd_op.rsqrt", shifted), normed)
    narrowed = scaled if normed is x else Op("pd_op.cast", scaled)
    is_last = holds("the mean is over the last axis", lambda m: m.constant(axes) in ((-1,), (m.type(x).rank - 1,)), x)
    where = [has_dtype(x, *DTYPES), same_dtype(x, w, narrowed), spans_last_axis(w, x), is_last]
    return Rule(
        "rms-norm", match=Op("pd_op.multiply", narrowed, w), where=where, build=lambda match: _rms(match, None)[0]
    )


rms_of_total = Op(RMS_NAMES, total, None, None, w, None, epsilon=epsilon, begin_norm_axis=first_axis, **NO_QUANTISATION)
layer_norm = Op("pd_op.layer_norm", total, w, b, epsilon=epsilon, begin_norm_axis=first_axis)


def _add_rms(match: Match) -> dict[Node, Value]:
    out, summed, _ = _rms(match, r)
    return {rms_of_total: out, total: summed}


def _as_float32(match: Match, node: Var) -> Value:
    type = match.type(node)
    if type.dtype is DType.FLOAT32:
        return match[node]
    return match.make("pd_op.cast", [node], [type.like(dtype=DType.FLOAT32)], {"dtype": DType.FLOAT32}).result


def _add_layer_norm(match: Match) -> dict[Node, Value]:
    type = match.type(total)
    rows = type.shape[: match.attr(first_axis)]
    statistic = type.like([-1 if -1 in rows else prod(rows)], DType.FLOAT32)
    operands = [x, None, r, _as_float32(match, w), _as_float32(match, b)]
    attrs = {"begin_norm_axis": first_axis, "epsilon": epsilon, "residual_alpha": 1.0, **NO_QUANTISATION}
    fused = match.make("pd_op.fused_bias_residual_layernorm", operands, [type, type, statistic, statistic], attrs)
    return {layer_norm: fused.results[0], total: fused.results[1]}


RULES = [
    *(_rms_rule(normed, Op("pd_op.pow", normed, y=2)) for normed in (x, widened)),
    *(_rms_rule(normed, Op("pd_op.square", normed)) for normed in (x, widened)),
    *(_rms_rule(normed, Op("pd_op.multiply", normed, normed)) for normed in (x, widened)),
    Rule(
        "add-rms-norm",
        match=rms_of_total,
        where=[*RESIDUAL, holds("it norms the last axis", lambda m: m.attr(first_axis) == m.type(x).rank - 1, x)],
        build=_add_rms,
    ),
    Rule(
        "add-layer-norm",
        match=layer_norm,
        where=[*RESIDUAL, holds("begin_norm_axis is in range", lambda m: 0 < m.attr(first_axis) < m.type(x).rank, x)],
        build=_add_layer_norm,
    ),
    add_group_norm,
]


@register_pass("fuse-add-norm", aliases=["add_norm_fuse_pass", "group_norm_silu_fuse_pass"], options=DeviceOptions)
def fuse_add_norm(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse RMS norm, and a residual add with the RMS, layer or group norm after it."""
    apply_on_device(rewriter, RULES, options, "a GPU, or a CPU with AVX-512")
