"""Fold a swap of the last two axes into a matmul's flags.

matmul(transpose(x), y)   →   matmul(xᵀ, y)
matmul(x, transpose(y))   →   matmul(x, yᵀ)
transpose(matmul(x, y))   →   matmul(yᵀ, xᵀ)
"""

from __future__ import annotations

from pirc.ir import Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.merge_transposes import permutation
from pirc.patterns import Attr, Match, Op, Rule, Var, apply_rules, has_min_rank, holds
from pirc.rewrite.rewriter import Rewriter

x, y, perm = Var("x"), Var("y"), Attr("perm")
flags = {x: Attr("transpose_x"), y: Attr("transpose_y")}


def _swaps_last_two(match: Match) -> bool:
    axes = permutation(match, perm)
    return len(axes) >= 2 and [*axes[:-2], axes[-1], axes[-2]] == list(range(len(axes)))


def _matmul(left: Var | Op, right: Var | Op) -> Op:
    return Op("pd_op.matmul", left, right, transpose_x=flags[x], transpose_y=flags[y])


def _transpose(operand: Var | Op) -> Op:
    return Op("pd_op.transpose", operand, perm=perm)


def _rule(name: str, root: Op, operands: list[Var], flipped: list[Var]) -> Rule:
    def build(match: Match) -> Value:
        left, right = (bool(match.attr(flags[operand])) != (operand in flipped) for operand in operands)
        return match.make(
            "pd_op.matmul", operands, [match.type(root)], {"transpose_x": left, "transpose_y": right}
        ).result

    where = [holds("the transpose swaps the last two axes", _swaps_last_two), has_min_rank(x, 2), has_min_rank(y, 2)]
    return Rule(name, match=root, where=where, build=build)


RULES = [
    _rule("transposed-x", _matmul(_transpose(x), y), [x, y], flipped=[x]),
    _rule("transposed-y", _matmul(x, _transpose(y)), [x, y], flipped=[y]),
    _rule("transposed-product", _transpose(_matmul(x, y)), [y, x], flipped=[x, y]),
]


@register_pass("fold-matmul-transpose", aliases=["matmul_transpose_fuse_pass"])
def fold_matmul_transpose(program: Program, rewriter: Rewriter) -> None:
    """Fold a transpose of a matmul's operand or result into its flags."""
    apply_rules(rewriter, RULES)
