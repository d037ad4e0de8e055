"""Recognises `softmax(q · kᵀ · factor + mask) · v`, wherever its scales, transposes and casts stand."""

from __future__ import annotations

from typing import NamedTuple

from pirc.ir import DType, Operation, Value
from pirc.ops.dims import Dim
from pirc.passes.fuse.operands import Permuted, scaling
from pirc.passes.simplify.regrouping import TRANSPOSE, producer
from pirc.patterns import Match, Refusal

MATMUL = "pd_op.matmul"
HEADS_SWAP = (0, 2, 1, 3)  # between [batch, head, sequence, column] and [batch, sequence, head, column]


class Attention(NamedTuple):
    """The parts of an attention. `q`, `k` and `v` are [batch, head, sequence, column]."""

    q: Permuted
    k: Permuted
    v: Permuted
    factor: float
    mask: Value | None
    scores: tuple[Dim, ...]  # their shape


def attention_before(match: Match, product: Operation) -> Attention | None:
    """Match the attention that ends in this product, and absorb its ops. Return None if there is none."""
    if len(product.inputs) != 2 or product.attrs.get("transpose_x"):
        return None
    softmax = producer(_unwrapped(match, product.operand(0)), "pd_op.softmax")
    if softmax is None:
        return None
    match.absorb(softmax)
    logits, mask = _unwrapped(match, softmax.operand(0)), None
    if add := producer(logits, "pd_op.add"):
        match.absorb(add)
        logits, mask = add.inputs if _scores(match, add.operand(0))[0] else add.inputs[::-1]
    scores, factor, steps = _scores(match, logits)
    if scores is None:
        return None
    if any(match.type(value).rank != 4 for value in (*scores.inputs, *product.inputs)):
        raise Refusal("q, k and v must have rank 4")
    if softmax.attrs.get("axis") not in (-1, 3):
        raise Refusal(f"{softmax.citation} is not over the last axis")
    for step in (*steps, scores):
        match.absorb(step)
    q, q_factor = _operand(match, scores.operand(0), bool(scores.attrs.get("transpose_x")))
    k, k_factor = _operand(match, scores.operand(1), not scores.attrs.get("transpose_y"))
    v, _ = _operand(match, product.operand(1), bool(product.attrs.get("transpose_y")), takes_scales=False)
    found = Attention(q, k, v, factor * q_factor * k_factor, mask, match.dims(scores.result))
    _require_shapes(match, found, softmax.result)
    return found


def _unwrapped(match: Match, value: Value) -> Value:
    """Look through test-mode dropouts, and through casts to and from float32, in which the fused kernels sum."""
    while op := value.op:
        is_idle = op.name == "pd_op.dropout" and op.attrs.get("is_test") and op.attrs.get("mode") == "upscale_in_train"
        if not ((is_idle and value.index == 0) or _is_harmless_cast(match, value)):
            break
        match.absorb(op)
        value = op.operand(0)
    return value


def _is_harmless_cast(match: Match, value: Value) -> bool:
    return bool(producer(value, "pd_op.cast")) and match.type(value).dtype in (
        DType.FLOAT32,
        match.type(match.root.result).dtype,
    )


def _scores(match: Match, value: Value) -> tuple[Operation | None, float, list[Operation]]:
    """Trace a value back to the product of q and k. Return the product, the factor, and the ops in between."""
    factor, steps = 1.0, []
    while value.op and ((scaled := scaling(match, value)) or _is_harmless_cast(match, value)):
        steps.append(value.op)
        value, factor = (scaled[0], factor * scaled[1]) if scaled else (value.op.operand(0), factor)
    return producer(value, MATMUL), factor, steps


def _operand(match: Match, value: Value, is_swapped: bool, takes_scales: bool = True) -> tuple[Permuted, float]:
    operand, factor = Permuted(value, (0, 1, 3, 2) if is_swapped else (0, 1, 2, 3)), 1.0
    is_shared = False
    while (op := operand.value.op) and op.block is match.root.block:
        if producer(operand.value, TRANSPOSE):
            operand = operand.behind(op)
        elif takes_scales and (scaled := scaling(match, operand.value)):
            operand, factor = operand._replace(value=scaled[0]), factor * scaled[1]
        else:
            break
        is_shared = is_shared or len(op.result.uses) > 1
        match.absorb(op, keep=is_shared)
    return operand, factor


def _require_shapes(match: Match, found: Attention, weights: Value) -> None:
    q, k, v = (operand.dims(match) for operand in found[:3])
    if not q[:2] == k[:2] == v[:2]:
        raise Refusal("q, k and v may differ in their batch or their heads")
    if k[3] != v[3]:
        raise Refusal("the heads of k and v differ in width")
    # A size that the mask leaves open can only be 1 or that of the scores, unless theirs may be 1.
    pairs = zip(found.scores, match.dims(weights), strict=False)
    if match.type(weights).rank != 4 or any(size != masked for size, masked in pairs):
        raise Refusal("the mask may be larger than the scores; --shape may settle that")
