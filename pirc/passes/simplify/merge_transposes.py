"""Merge transposes.

transpose(transpose(x, p), q)   →   transpose(x, [p[i] for i in q])
transpose(x, [0, 1, …])         →   x
"""

from __future__ import annotations

from pirc.ir import Program, Value
from pirc.passes.registry import register_pass
from pirc.patterns import Attr, Match, Op, Refusal, Rule, Var, apply_rules, holds
from pirc.rewrite.rewriter import Rewriter

x, p, q = Var("x"), Attr("p"), Attr("q")
first = Op("pd_op.transpose", x, perm=p)
second = Op("pd_op.transpose", first, perm=q)


def permutation(match: Match, perm: Attr) -> list[int]:
    """A captured `perm`, with negative axes counted from the front."""
    given = match.attr(perm)
    axes = [axis + len(given) if axis < 0 else axis for axis in given]
    if sorted(axes) != list(range(len(axes))):
        raise Refusal(f"{list(given)} is not a permutation")
    return axes


def _compose(match: Match) -> Value:
    inner = permutation(match, p)
    perm = [inner[axis] for axis in permutation(match, q)]
    return match.make("pd_op.transpose", [x], [match.type(second)], {"perm": perm}).result


RULES = [
    Rule(
        "drop-transpose",
        match=first,
        where=[holds("no axis moves", lambda m: permutation(m, p) == list(range(m.type(x).rank)))],
        build=lambda match: match[x],
    ),
    Rule(
        "merge-transposes",
        match=second,
        where=[holds("both have one rank", lambda m: len(m.attr(p)) == len(m.attr(q)))],
        build=_compose,
    ),
]


@register_pass("merge-transposes", aliases=["remove_redundant_transpose_pass"])
def merge_transposes(program: Program, rewriter: Rewriter) -> None:
    """Merge two transposes into one, and drop one that moves nothing."""
    apply_rules(rewriter, RULES)
