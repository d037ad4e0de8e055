"""Constraints that rules have in common. They are tried in order, so ask for a rank before indexing a shape."""

from __future__ import annotations

from collections.abc import Callable

from pirc.ir import DType
from pirc.ir.dtypes import named_dtype
from pirc.ops.structure import PARAMETERS
from pirc.rewrite.match import Match
from pirc.rewrite.pattern import Node
from pirc.rewrite.rule import Constraint

FLOATS = (DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)


def holds(claim: str, test: Callable[[Match], object], *subjects: Node) -> Constraint:
    """Require any condition. `claim` names it in a remark."""
    return Constraint(f'"{claim}"', test, subjects)


def has_rank(node: Node, rank: int) -> Constraint:
    """Require the node's tensor to have this rank."""
    return Constraint(f"has_rank({node}, {rank})", lambda match: match.type(node).rank == rank, [node])


def has_min_rank(node: Node, rank: int) -> Constraint:
    """Require the node's tensor to have at least this rank."""
    return Constraint(f"has_min_rank({node}, {rank})", lambda match: match.type(node).rank >= rank, [node])


def has_dtype(node: Node, *dtypes: DType | str) -> Constraint:
    """Require the node's tensor to have one of these dtypes. Both `float32` and `f32` are accepted."""
    allowed = [named_dtype(dtype) for dtype in dtypes]
    name = f"has_dtype({node}, {', '.join(allowed)})"
    return Constraint(name, lambda match: match.type(node).dtype in allowed, [node])


def same_dtype(*nodes: Node) -> Constraint:
    """Require the nodes to have one dtype. Absent operands do not count."""

    def test(match: Match) -> bool:
        return len({match.type(node).element for node in nodes if match.get(node)}) <= 1

    return Constraint(f"same_dtype({', '.join(map(str, nodes))})", test, nodes)


def same_shape(first: Node, second: Node) -> Constraint:
    """Require two shapes to be equal in every run. Two sizes of -1 count as equal only where that can be proved."""

    def test(match: Match) -> bool:
        is_static = -1 not in match.shape(first)
        if is_static and match.shape(first) == match.shape(second):
            return True
        is_alike = match.type(first).rank == match.type(second).rank
        return is_alike and match.rewriter.types.are_equal(match[first], match[second])

    return Constraint(f"same_shape({first}, {second})", test, [first, second])


def spans_last_axis(vector: Node, tensor: Node) -> Constraint:
    """Require `vector` to be `[N]` and `tensor` to be `[..., N]`, for a known N."""

    def test(match: Match) -> bool:
        return match.shape(vector) == match.shape(tensor)[-1:] and match.shape(vector) not in ((), (-1,))

    return Constraint(f"spans_last_axis({vector}, {tensor})", test, [vector, tensor])


def flattens(flat: Node, whole: Node) -> Constraint:
    """Require `whole` to be `[..., K]` and `flat` to be `[M, K]`, for a known K."""

    def test(match: Match) -> bool:
        a, b = match.shape(flat), match.shape(whole)
        return len(a) == 2 and len(b) >= 2 and a[-1] == b[-1] > 0

    return Constraint(f"flattens({flat}, {whole})", test, [flat, whole])


def is_parameter(node: Node) -> Constraint:
    """Require the node's value to be a parameter."""
    return Constraint(f"is_parameter({node})", lambda match: (op := match[node].op) and op.name in PARAMETERS, [node])
