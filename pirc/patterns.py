"""The public API for writing a pass as rewrite rules. docs/writing-passes.md shows how."""

from pirc.rewrite.constraints import (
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
from pirc.rewrite.pattern import Attr, Const, Op, Var
from pirc.rewrite.rule import Refusal, Rule

__all__ = [
    "Attr", "Const", "Match", "Op", "Refusal", "Rule", "Var", "apply_rules", "flattens", "has_dtype", "has_min_rank",
    "has_rank", "holds", "is_parameter", "same_dtype", "same_shape", "spans_last_axis",
]  # fmt: skip
