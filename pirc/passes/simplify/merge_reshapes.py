"""Make one op of a chain that only regroups elements.

reshape(squeeze(flatten(x)))             →   reshape(x), or x
transpose(x) that moves only sizes of 1  →   reshape(x)
relu(squeeze(conv(x)))                   →   squeeze(relu(conv(x))), where Paddle can fuse the two
"""

from __future__ import annotations

from pirc.ir import Operation, Program, Value
from pirc.ops.dims import least
from pirc.passes.registry import register_pass
from pirc.passes.simplify.layers import CONVOLUTIONS
from pirc.passes.simplify.regrouping import (
    REGROUPINGS,
    RESHAPE,
    TRANSPOSE,
    absorb_private,
    producer,
    regrouped,
)
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

# Those that oneDNN computes inside a convolution, and gets right there.
_ACTIVATIONS = ("gelu", "hardsigmoid", "hardswish", "relu", "relu6", "sigmoid", "swish", "tanh")


@rule("merge-reshapes", *REGROUPINGS)
def _merge(match: Match, op: Operation) -> Value | None:
    if not producer(op.result, *REGROUPINGS):
        return None
    inner, dims = producer(op.operands[0], *REGROUPINGS), match.dims(op.result)
    if match.dims(op.operand(0)) == dims:
        return op.operand(0)
    if inner is None:
        return None
    match.absorb(inner, keep=True)
    try:
        return regrouped(match, inner.operand(0), dims)
    except Refusal:
        # A computed shape serves as it is, unless a 0 in it copies a size of the operand.
        sizes = match.rewriter.types.elements(op.operands[1]) if op.name == RESHAPE else None
        if not sizes or not all(size == -1 or (not isinstance(size, float) and least(size) >= 1) for size in sizes):
            raise
        return match.remake(op, inner.operand(0)).result


@rule("transpose-to-reshape", TRANSPOSE)
def _transpose_of_ones(match: Match, op: Operation) -> Value | None:
    if 1 not in match.shape(op.operand(0)):
        return None
    before = match.dims(op.operand(0))
    moved = [axis % len(before) for axis in op.attrs["perm"] if before[axis] != 1]
    return regrouped(match, op.operand(0), match.dims(op.result)) if moved == sorted(moved) else None


@rule("activate-before-reshape", *_ACTIVATIONS)
def _activate_first(match: Match, op: Operation) -> Value | None:
    regrouping = producer(op.operands[0], *REGROUPINGS)
    if regrouping is None:
        return None
    bias = producer(source := regrouping.operand(0), "pd_op.add")
    if len(source.uses) > 1 or not producer(bias.operands[0] if bias else source, *CONVOLUTIONS):
        return None
    absorb_private(match, regrouping)
    activated = match.remake(op, source)
    return match.make(regrouping.name, [activated, *regrouping.operands[1:]], None, regrouping.attrs.entries).result


@register_pass("merge-reshapes")
def merge_reshapes(program: Program, rewriter: Rewriter) -> None:
    """Merge chains of reshape, squeeze, unsqueeze and flatten, with transposes that move only sizes of 1."""
    apply_rules(rewriter, [_merge, _transpose_of_ones, _activate_first])
