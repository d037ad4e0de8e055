"""Fuse dropout with the residual add that follows it.

d, mask = dropout(x, p); out = add(d, y)   →   out, seeds = fused_dropout_add(x, y)
  with add_grad and dropout_grad           →   and fused_dropout_add_grad(seeds, dout), which draws the mask again
"""

from __future__ import annotations

from functools import partial

from pirc.ir import NULL_TYPE, DType, Operation, Program, Value
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device
from pirc.passes.registry import register_pass
from pirc.patterns import FLOATS, Attr, Const, Match, Node, Op, Rule, Var, has_dtype, holds, same_dtype, same_shape
from pirc.rewrite.rewriter import Rewriter

x, y, dout, seed_tensor = Var("x"), Var("y"), Var("dout"), Var("seed_tensor", optional=True)
p, grad_p = Const("p"), Const("grad_p")
MODE = {"is_test": Attr("is_test"), "mode": Attr("mode")}
SEED = {"fix_seed": Attr("fix_seed"), "seed": Attr("seed")}

dropped = Op("pd_op.dropout", x, seed_tensor, p, **MODE, **SEED)
total = Op("pd_op.add", dropped, y)
FITS = [
    has_dtype(x, *FLOATS),
    same_dtype(x, y),
    same_shape(dropped, y),
    holds("p is a number", lambda m: not isinstance(m.constant(p), tuple)),
]


def _forward(match: Match) -> Operation:
    types = [match.type(total), match.type(total).like([2], DType.INT64)]
    attrs = {**MODE, **SEED, "p": float(match.constant(p))}
    # Where the dropout was, if y exists by then, so that the draws keep their order.
    return match.make("pd_op.fused_dropout_add", [x, y, seed_tensor], types, attrs, near=dropped)


def _both(match: Match, *, dx: Op, dy: Node) -> dict[Node, Value]:
    out, seeds = _forward(match).results
    attrs = {**MODE, "fix_seed": SEED["fix_seed"], "p": float(match.constant(p))}
    # Its kernel writes both gradients, so one that nobody wants must still have a tensor.
    backward = match.make("pd_op.fused_dropout_add_grad", [seeds, dout], [match.type(x), match.type(y)], attrs, near=dx)
    gradients = zip((dx, dy), backward.results, strict=True)
    return {total: out, **{node: value for node, value in gradients if match[node].type is not NULL_TYPE}}


def _with_gradient(dropout_slot: int) -> Rule:
    add_grad = Op("pd_op.add_grad", *((y, dropped) if dropout_slot else (dropped, y)), dout, axis=-1)
    dx = Op("pd_op.dropout_grad", dropped[1], add_grad[dropout_slot], grad_p, **MODE)
    where = [*FITS, holds("both use the same p", lambda m: m.constant(p) == m.constant(grad_p))]
    build = partial(_both, dx=dx, dy=add_grad[1 - dropout_slot])
    return Rule("dropout-add-grad", match=[total, add_grad, dx], where=where, build=build)


RULES = [
    _with_gradient(0),
    _with_gradient(1),
    Rule("dropout-add", match=total, where=FITS, build=lambda match: _forward(match).result),
]


@register_pass("fuse-dropout-add", aliases=["fused_dropout_add_pass"], options=DeviceOptions)
def fuse_dropout_add(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse dropout and an add, and their gradients, into fused_dropout_add."""
    apply_on_device(rewriter, RULES, options)
