"""Fuse a half-precision linear layer into G, `fused_gemm_epilogue`, and its gradient into G', `…_grad`.

add(matmul(x, w), b)                     →   G(x, w, b)
matmul_grad(x, w, add_grad(h, b, dy))    →   G'(x, w, _, dy)
matmul_grad(x, w, dy); sum(dy)           →   G'(x, w, _, dy)      where the sum is over the rows
act(G(x, w, b))                          →   G(x, w, b) {activation:act}
  with act_grad of the next layer's dx   →   and that layer's G' reads G's reserve space, and applies act_grad itself
"""

from __future__ import annotations

from functools import partial

from pirc.ir import NULL_TYPE, DType, Operation, Program, Value
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device
from pirc.passes.registry import register_pass
from pirc.patterns import (
    Attr,
    Const,
    Constraint,
    Match,
    Node,
    Op,
    Result,
    Rule,
    Var,
    has_dtype,
    has_min_rank,
    has_rank,
    holds,
    same_dtype,
    spans_last_axis,
)
from pirc.rewrite.pattern import as_result
from pirc.rewrite.rewriter import Rewriter

GEMM, GEMM_GRAD = "pd_op.fused_gemm_epilogue", "pd_op.fused_gemm_epilogue_grad"
# The rows of the reserve space must be whole 128-bit words: of mask bits for a relu, of its operand for a gelu.
WIDTH_STEPS = {"relu": 128, "gelu": 8}

x, w, h, b, dy, next_w = map(Var, ("x", "w", "h", "b", "dy", "next_w"))
axes = Const("axes")
trans_x, trans_y, next_trans_y = Attr("trans_x"), Attr("trans_y"), Attr("next_trans_y")
FLAGS = {"trans_x": trans_x, "trans_y": trans_y}

product = Op("pd_op.matmul", x, w, transpose_x=trans_x, transpose_y=trans_y)
layer = Op("pd_op.add", product, b)
bias_grad = Op("pd_op.add_grad", h, b, dy, axis=-1)
copied_dy, row_sum = Op("pd_op.assign", dy), Op("pd_op.sum", dy, axes, keepdim=False)
plain_gemm = Op(GEMM, x, w, b, activation="none", **FLAGS)

LINEAR = [
    has_dtype(x, DType.FLOAT16, DType.BFLOAT16),
    same_dtype(x, w),
    has_min_rank(x, 2),
    has_rank(w, 2),
    holds("w is not empty", lambda m: 0 not in m.shape(w), w),
    holds("only a matrix is transposed", lambda m: m.type(x).rank == 2 or not m.attr(trans_x), x),
]


def _gemm(match: Match, replaced: Op, activation: str) -> Operation:
    type = match.type(replaced)
    reserve = NULL_TYPE if activation == "none" else type
    return match.make(GEMM, [x, w, b], [type, reserve], {"activation": activation, **FLAGS}, near=replaced)


def _gradient_rule(name: str, incoming: Node, db: Op | Result, *where: Constraint) -> Rule:
    layer_grad = Op("pd_op.matmul_grad", x, w, incoming, transpose_x=trans_x, transpose_y=trans_y)
    gradients: list[Node] = [layer_grad[0], layer_grad[1], db]

    def build(match: Match) -> dict[Node, Value]:
        types, attrs = [match[node].type for node in gradients], {"activation_grad": "none", **FLAGS}
        return dict(zip(gradients, match.make(GEMM_GRAD, [x, w, None, dy], types, attrs).results, strict=True))

    anchors = [layer_grad, as_result(db).op]
    return Rule(name, match=anchors, where=[*LINEAR, *where], build=build, keep=[copied_dy])


def _sums_rows(match: Match) -> bool:
    rank, summed = match.type(dy).rank, match.constant(axes)
    return rank > 1 and isinstance(summed, tuple) and sorted(axis % rank for axis in summed) == list(range(rank - 1))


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
        f"a {name}'s width is a multiple of {WIDTH_STEPS[name]}",
        lambda m: (m.shape(act) or (1,))[-1] % WIDTH_STEPS[name] == 0,
        act,
    )
    both = partial(_absorb_with_gradient, name=name, act=act, next_grad=next_grad, act_grad=act_grad)
    return [
        Rule(f"gemm-{name}-grad", match=[act, next_grad, act_grad], where=[is_wide], build=both),
        Rule(f"gemm-{name}", match=act, where=[is_wide], build=lambda m: _gemm(m, act, name).result),
    ]


ROW_SUM = [holds("the sum is over all axes but the last", _sums_rows, dy), same_dtype(dy, row_sum)]
GRADIENTS = [
    _gradient_rule("matmul-add-grad", bias_grad, bias_grad[1], same_dtype(x, b, dy), spans_last_axis(b, h)),
    _gradient_rule("matmul-grad-sum", dy, row_sum, *ROW_SUM),
    _gradient_rule("matmul-grad-sum", copied_dy, row_sum, *ROW_SUM),
]
LAYER = Rule(
    "matmul-add",
    match=layer,
    where=[*LINEAR, same_dtype(x, b), spans_last_axis(b, product)],
    build=lambda m: _gemm(m, layer, "none").result,
)
ACTIVATIONS = _activation_rules("relu") + _activation_rules("gelu", approximate=False)


@register_pass("fuse-gemm-epilogue", aliases=["fused_gemm_epilogue_pass"], options=DeviceOptions)
def fuse_gemm_epilogue(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse a float16 or bfloat16 linear layer, its activation and its gradient into fused_gemm_epilogue."""
    # An add_grad keeps its layer's product in use, and an activation's gradient can only join a fused gradient.
    for rules in (GRADIENTS, [LAYER], ACTIVATIONS):
        apply_on_device(rewriter, rules, options)
