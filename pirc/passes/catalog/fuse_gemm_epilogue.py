"""Fuse a half-precision linear layer into G, `fused_gemm_epilogue`, and its gradient into G', `…_grad`.

add(matmul(x, w), b)                     →   G(x, w, b)
  with add_grad and matmul_grad          →   and G'(x, w, _, dy)
act(G(x, w, b))                          →   G(x, w, b) {activation:act}
  with act_grad of the next layer's dx   →   and that layer's G' reads G's reserve space, and applies act_grad itself
"""

from __future__ import annotations

from functools import partial

from pirc.ir import NULL_TYPE, DType, Operation, Program, Value
from pirc.passes.registry import register_pass
from pirc.patterns import (
    Attr,
    Match,
    Op,
    Rule,
    Var,
    apply_rules,
    has_dtype,
    has_min_rank,
    has_rank,
    holds,
    same_dtype,
    spans_last_axis,
)
from pirc.rewrite.pattern import Node
from pirc.rewrite.rewriter import Rewriter

GEMM, GEMM_GRAD = "pd_op.fused_gemm_epilogue", "pd_op.fused_gemm_epilogue_grad"
# The GPU keeps a relu's mask as bits, in rows that must be whole 128-bit words.
RELU_WIDTH = 128

x, w, b, dy, next_w = map(Var, ("x", "w", "b", "dy", "next_w"))
trans_x, trans_y, next_trans_y = Attr("trans_x"), Attr("trans_y"), Attr("next_trans_y")
FLAGS = {"trans_x": trans_x, "trans_y": trans_y}

product = Op("pd_op.matmul", x, w, transpose_x=trans_x, transpose_y=trans_y)
layer = Op("pd_op.add", product, b)
bias_grad = Op("pd_op.add_grad", product, b, dy, axis=-1)
layer_grad = Op("pd_op.matmul_grad", x, w, bias_grad, transpose_x=trans_x, transpose_y=trans_y)
plain_gemm = Op(GEMM, x, w, b, activation="none", **FLAGS)

LINEAR = [
    has_dtype(x, DType.FLOAT16, DType.BFLOAT16),
    same_dtype(x, w, b),
    has_min_rank(x, 2),
    has_rank(w, 2),
    spans_last_axis(b, product),
    holds("only a matrix is transposed", lambda m: m.type(x).rank == 2 or not m.attr(trans_x), x),
]


def _gemm(match: Match, replaced: Op, activation: str) -> Operation:
    type = match.type(replaced)
    reserve = NULL_TYPE if activation == "none" else type
    return match.make(GEMM, [x, w, b], [type, reserve], {"activation": activation, **FLAGS}, near=replaced)


def _fuse_with_gradient(match: Match) -> dict[Node, Value]:
    gradients: list[Node] = [layer_grad[0], layer_grad[1], bias_grad[1]]
    types, attrs = [match[node].type for node in gradients], {"activation_grad": "none", **FLAGS}
    forward = _gemm(match, layer, "none")
    backward = match.make(GEMM_GRAD, [x, w, None, dy], types, attrs, near=layer_grad)
    return {layer: forward.result, **dict(zip(gradients, backward.results, strict=True))}


def _absorb_with_gradient(match: Match, *, name: str, act: Op, next_grad: Op, act_grad: Op) -> dict[Node, Value]:
    gradients: list[Node] = [act_grad, next_grad[1], next_grad[2]]
    types = [match[node].type for node in gradients]
    attrs = {"activation_grad": f"{name}_grad", "trans_x": False, "trans_y": next_trans_y}
    out, reserve = _gemm(match, act, name).results
    backward = match.make(GEMM_GRAD, [out, next_w, reserve, dy], types, attrs, near=next_grad)
    return {act: out, **dict(zip(gradients, backward.results, strict=True))}


def _activation_rules(name: str, **attrs: object) -> list[Rule]:
    act = Op(f"pd_op.{name}", plain_gemm, **attrs)
    next_grad = Op(GEMM_GRAD, act, next_w, None, dy, activation_grad="none", trans_x=False, trans_y=next_trans_y)
    # relu_grad reads the activation's result, and gelu_grad its operand.
    act_grad = Op(f"pd_op.{name}_grad", act if name == "relu" else plain_gemm, next_grad, **attrs)
    is_wide = holds(
        f"a relu's width is a multiple of {RELU_WIDTH}",
        lambda m: name != "relu" or (m.shape(act) or (1,))[-1] % RELU_WIDTH == 0,
        act,
    )
    both = partial(_absorb_with_gradient, name=name, act=act, next_grad=next_grad, act_grad=act_grad)
    return [
        Rule(f"gemm-{name}-grad", match=[act, next_grad, act_grad], where=[is_wide], build=both),
        Rule(f"gemm-{name}", match=act, where=[is_wide], build=lambda m: _gemm(m, act, name).result),
    ]


LAYERS = [
    Rule("matmul-add-grad", match=[layer, bias_grad, layer_grad], where=LINEAR, build=_fuse_with_gradient),
    Rule("matmul-add", match=layer, where=LINEAR, build=lambda m: _gemm(m, layer, "none").result),
]
ACTIVATIONS = _activation_rules("relu") + _activation_rules("gelu", approximate=False)


@register_pass("fuse-gemm-epilogue", aliases=["fused_gemm_epilogue_pass"])
def fuse_gemm_epilogue(program: Program, rewriter: Rewriter) -> None:
    """Fuse a float16 or bfloat16 linear layer, its activation and its gradient into fused_gemm_epilogue."""
    # All the layers first: an activation's gradient can only join the next layer's once that is fused.
    apply_rules(rewriter, LAYERS)
    apply_rules(rewriter, ACTIVATIONS)
