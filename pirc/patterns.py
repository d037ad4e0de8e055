"""The API for writing a pass as rewrite rules, for users and for the built-in passes. See docs/writing-passes.md."""

from pirc.rewrite.constraints import (
    FLOATS,
    flattens,
    has_dtype,
    has_min_rank,
    has_rank,
    holds,
    is_parameter,
    same_dtype,
    same_shape,
    spans_last_axis,
)
from pirc.rewrite.driver import apply_rules
from pirc.rewrite.match import Match
from pirc.rewrite.pattern import Attr, Const, Node, Op, Result, Var
from pirc.rewrite.rule import Constraint, Refusal, Rule, rule

__all__ = [
    "FLOATS", "Attr", "Const", "Constraint", "Match", "Node", "Op", "Refusal", "Result", "Rule", "Var", "apply_rules",
    "flattens", "has_dtype", "has_min_rank", "has_rank", "holds", "is_parameter", "rule", "same_dtype", "same_shape",
    "spans_last_axis",
]  # fmt: skip
