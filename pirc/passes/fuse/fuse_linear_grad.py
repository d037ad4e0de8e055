"""Fuse a linear layer's weight gradient with its accumulation.

F(x, dy, acc) is `fused_linear_param_grad_add`: it adds xᵀ·dy into the buffer of `acc`, and with a bias also sums dy.

1  dh, db = add_grad(h, b, dy)                 →   out, db = F(x, dy, acc)
   dx, dw = matmul_grad(x, w, dh)                  dx = matmul(dy, wᵀ)
   out = add_(acc, dw)
2  dx, dw = matmul_grad(x, w, dy)              →   out, _ = F(x, dy, acc)
   out = add_(acc, dw)                             dx = matmul(dy, wᵀ)
3  out = add_(acc, matmul(xᵀ, dy))             →   out, _ = F(x, dy, acc)
4  out = add_(matmul(xᵀ, dy), acc)             →   as 3
5  dh, db = add_grad(h, b, dy)                 →   out, db = F(x, dy, acc)
   out = add_(acc, matmul(xᵀ, dh))                 add_grad stays if something else uses dh
6  as 5, ending in add_(matmul(xᵀ, dh), acc)   →   as 5
7  p = matmul(reshape(x)ᵀ, reshape(dy))        →   out, _ = F(x, dy, acc)
   out = add_(acc, reshape(p))
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from pirc.ir import NULL_TYPE, DType, Operation, Program, Value
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.patterns import (
    FLOATS,
    Match,
    Node,
    Op,
    Rule,
    Var,
    flattens,
    has_dtype,
    has_min_rank,
    has_rank,
    holds,
    same_dtype,
    spans_last_axis,
)
from pirc.rewrite.rewriter import Rewriter

FUSED = "pd_op.fused_linear_param_grad_add"

x, w, h, b, dy, acc = map(Var, ("x", "w", "h", "b", "dy", "acc"))
bias_grad = Op("pd_op.add_grad", h, b, dy, axis=-1)


def _layer_grad(incoming: Node) -> Op:
    return Op("pd_op.matmul_grad", x, w, incoming, transpose_x=False, transpose_y=False)


def _product(left: Node, right: Node) -> Op:
    return Op("pd_op.matmul", left, right, transpose_x=True, transpose_y=False)


def _dtypes_fit(match: Match) -> bool:
    narrow, wide = match.type(dy).dtype, match.type(acc).dtype
    return narrow is wide or (wide is DType.FLOAT32 and narrow in (DType.FLOAT16, DType.BFLOAT16))


LINEAR = [
    has_min_rank(x, 1),
    has_min_rank(dy, 1),
    holds("x and dy agree but for the last size", lambda m: m.shape(x)[:-1] == m.shape(dy)[:-1], x, dy),
    holds("acc is [K, N]", lambda m: m.shape(acc) == (m.shape(x)[-1], m.shape(dy)[-1]) and min(m.shape(acc)) > 0, acc),
    has_dtype(dy, *FLOATS),
    same_dtype(x, dy),
    holds("acc has the dtype of dy, or float32 for half precision", _dtypes_fit, acc, dy),
]
WEIGHT = [holds("w has the shape of acc", lambda m: m.shape(w) == m.shape(acc), w, acc)]
BIAS = [spans_last_axis(b, dy), holds("h has the shape of dy", lambda m: m.shape(h) == m.shape(dy), h, dy)]


def _fused_op(match: Match, has_bias: bool, near: Op | None = None, inherits: bool = True) -> Operation:
    wide = match.type(acc)
    is_mixed = wide.dtype is not match.type(dy).dtype
    bias_type = wide.like(match.shape(b)) if has_bias else wide.like([0], DType.FLOAT32)
    attrs = {"has_bias": has_bias, "multi_precision": is_mixed}
    return match.make(FUSED, [x, dy, acc, None], [wide, bias_type], attrs, near=near, inherits=inherits)


def _fuse(match: Match, *, out: Op, layer_grad: Op | None = None, sums_bias: bool) -> dict[Node, Value]:
    has_bias = sums_bias and match[bias_grad[1]].type is not NULL_TYPE
    fused = _fused_op(match, has_bias)
    new: dict[Node, Value] = {out: fused.result}
    if has_bias:
        new[bias_grad[1]] = fused.results[1]
    if has_bias and fused.attrs["multi_precision"]:
        narrow = match.type(bias_grad[1])
        new[bias_grad[1]] = match.make("pd_op.cast", [fused.results[1]], [narrow], {"dtype": narrow.dtype}).result
    if layer_grad is not None and match[layer_grad].type is not NULL_TYPE:
        flags = {"transpose_x": False, "transpose_y": True}
        new[layer_grad] = match.make("pd_op.matmul", [dy, w], [match.type(layer_grad)], flags, near=layer_grad).result
    return new


def _from_matmul_grad(name: str, *, sums_bias: bool) -> Rule:
    layer_grad = _layer_grad(bias_grad if sums_bias else dy)
    out = Op("pd_op.add_", acc, layer_grad[1])
    build = partial(_fuse, out=out, layer_grad=layer_grad, sums_bias=sums_bias)
    return Rule(name, match=out, where=LINEAR + WEIGHT + BIAS * sums_bias, build=build)


def _from_matmul(name: str, *, sums_bias: bool, is_swapped: bool = False, may_overwrite: bool = False) -> Rule:
    dw = _product(x, bias_grad if sums_bias else dy)
    out = Op("pd_op.add_", dw, acc) if is_swapped else Op("pd_op.add_", acc, dw)
    where = [has_rank(x, 2), *LINEAR, *BIAS * sums_bias]
    if sums_bias:
        where.append(holds("db is wanted", lambda m: m.rewriter.is_needed(m[bias_grad[1]])))
    if is_swapped:
        # The old ops wrote dw and left acc alone; F overwrites acc, and the caller can see that.
        where.append(holds("acc may be overwritten (overwrite-inputs=true)", lambda _: may_overwrite))
    build = partial(_fuse, out=out, sums_bias=sums_bias)
    return Rule(name, match=out, where=where, build=build, keep=[bias_grad], overwrites_inputs=is_swapped)


def _from_reshapes(name: str) -> Rule:
    flat_x, flat_dy = Op("pd_op.reshape", x, Var("x_shape")), Op("pd_op.reshape", dy, Var("dy_shape"))
    product = _product(flat_x, flat_dy)
    dw = Op("pd_op.reshape", product, Var("dw_shape"))
    out = Op("pd_op.add_", acc, dw)
    stays = holds("the last reshape is [K, N] to [K, N]", lambda m: m.shape(dw) == m.shape(product), product, dw)
    where = [flattens(flat_x, x), flattens(flat_dy, dy), stays, *LINEAR]

    def build(match: Match) -> Value:
        # To match Paddle's output, F goes as early as it can, and inherits no layer or role.
        first = min(flat_x, flat_dy, key=lambda flat: match.op(flat).order)
        return _fused_op(match, has_bias=False, near=first, inherits=False).result

    return Rule(name, match=out, where=where, build=build)


@dataclass(frozen=True)
class LinearGradOptions(DeviceOptions):
    """The options of `fuse-linear-grad`."""

    overwrite_inputs: bool = option(False, help="also fuse add_(dw, acc), though the caller's acc is then overwritten")


@register_pass("fuse-linear-grad", aliases=["fused_linear_param_grad_add_pass"], options=LinearGradOptions)
def fuse_linear_grad(program: Program, rewriter: Rewriter, options: LinearGradOptions) -> None:
    """Fuse a weight gradient and its accumulation into fused_linear_param_grad_add."""
    swapped = partial(_from_matmul, is_swapped=True, may_overwrite=options.overwrite_inputs)
    rules = [
        _from_matmul_grad("bias-matmul-grad-add", sums_bias=True),
        _from_matmul_grad("matmul-grad-add", sums_bias=False),
        _from_matmul("bias-matmul-add", sums_bias=True),
        _from_matmul("matmul-add", sums_bias=False),
        swapped("bias-matmul-add-swapped", sums_bias=True),
        swapped("matmul-add-swapped", sums_bias=False),
        _from_reshapes("reshape-matmul-add"),
    ]
    apply_on_device(rewriter, rules, options)
