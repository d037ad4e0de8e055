"""Fuse the SiLU activation.

multiply(x, sigmoid(x))   →   swish(x)
"""

from __future__ import annotations

from pirc.ir import Program
from pirc.passes.registry import register_pass
from pirc.patterns import FLOATS, Op, Rule, Var, apply_rules, has_dtype
from pirc.rewrite.rewriter import Rewriter

x = Var("x")
SILU = Rule(
    "fuse-silu",
    match=Op("pd_op.multiply", Op("pd_op.sigmoid", x), x),
    where=[has_dtype(x, *FLOATS)],
    build=lambda match: match.make("pd_op.swish", [x], [match.type(x)]).result,
)


@register_pass("fuse-silu", aliases=["silu_fuse_pass"])
def fuse_silu(program: Program, rewriter: Rewriter) -> None:
    """Fuse x * sigmoid(x) into swish."""
    apply_rules(rewriter, [SILU])
