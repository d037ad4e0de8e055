"""Replace an op with the one that Paddle's default predictor runs faster.

prelu(x, a) with one slope   →   prelu(x, [a, a, …]) by channel      oneDNN has only a reference kernel for the first
silu(x)                      →   swish(x)                            which oneDNN fuses into the layer before it
pow(x, 2)                    →   multiply(x, x)                      25 times as fast there
x + x·sigmoid(s)             →   x·(sigmoid(s) + 1)                  one pass over x, where s is smaller
"""

from __future__ import annotations

from pirc.ir import DType, Operation, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.affines import constant_array
from pirc.passes.simplify.regrouping import absorb_private, producer
from pirc.passes.simplify.sensitivity import require_free_rounding
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter


@rule("prelu-by-channel", "prelu")
def _prelu_by_channel(match: Match, op: Operation) -> Value | None:
    slope = match.weight(op.operands[1])
    if op.attrs.get("mode") != "all" or slope is None or slope.size != 1 or match.type(op.result).rank != 4:
        return None
    channels = match.shape(op.result)[1]
    if op.attrs.get("data_format") != "NCHW" or channels < 0:
        raise Refusal("the channels are not a known number on axis 1")
    slopes = match.make_weight(slope.ravel().repeat(channels), op.operand(1))
    return match.remake(op, op.operand(0), slopes, mode="channel").result if channels > 1 else None


@rule("silu-to-swish", "silu")
def _silu_to_swish(match: Match, op: Operation) -> Value | None:
    if match.type(op.result).dtype is not DType.FLOAT32:
        return None
    require_free_rounding(match)
    return match.make("pd_op.swish", op.operands).result


@rule("square-by-product", "pow")
def _square_by_product(match: Match, op: Operation) -> Value | None:
    is_square = op.attrs.get("y") == 2 and match.type(op.result).dtype is DType.FLOAT32
    return match.make("pd_op.multiply", [op.operand(0)] * 2).result if is_square else None


def _is_never_negative(match: Match, gate: Value) -> bool:
    """Whether the gate is at least 0, so that adding 1 to it cannot cancel."""
    clip = producer(gate, "pd_op.clip")
    bounds = [constant_array(match, bound) for bound in clip.operands[1:]] if clip else [None]
    is_clipped = all(bound is not None and (bound >= 0).all() for bound in bounds)
    return is_clipped or producer(gate, "pd_op.sigmoid", "pd_op.hardsigmoid") is not None


@rule("residual-gate", "add")
def _residual_gate(match: Match, op: Operation) -> Value | None:
    for x, gated in (op.inputs, op.inputs[::-1]):
        product = producer(gated, "pd_op.multiply")
        if product is None or x not in product.operands or match.type(op.result).dtype is not DType.FLOAT32:
            continue
        gate = product.operand(product.operands[0] is x)
        if _is_never_negative(match, gate) and match.shape(gate).count(1) > match.shape(x).count(1):
            absorb_private(match, product)
            require_free_rounding(match)
            raised = match.make("pd_op.scale", [gate, match.make_constant(1.0)], None, {"bias": 1.0})
            return match.make("pd_op.multiply", [x, raised.result]).result
    return None


@register_pass("prefer-fast-ops")
def prefer_fast_ops(program: Program, rewriter: Rewriter) -> None:
    """In a model with weights, replace ops with those that oneDNN runs faster."""
    if program.weights:
        apply_rules(rewriter, [_prelu_by_channel, _silu_to_swish, _square_by_product, _residual_gate])
