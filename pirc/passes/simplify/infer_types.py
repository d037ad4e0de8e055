"""Declare each value with the most exact type that its op's operands allow.

(%1) = relu(%0) : (2x3xf32) -> -1x-1xf32     →    (%1) = relu(%0) : (2x3xf32) -> 2x3xf32
"""

from __future__ import annotations

from pirc.analysis.types.retyping import retypings
from pirc.ir import Program
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@register_pass("infer-types")
def infer_types(program: Program, rewriter: Rewriter) -> None:
    """Make each result's type as exact as its operands allow, and correct those that are wrong."""
    types, report = rewriter.types, rewriter.report
    for op, fault in types.faults.items():
        if fault.reach == "always":
            report.warn(op, f"{op.name}: {fault.message}", "what follows from it is left unknown")
    for value, exact in retypings(types).items():
        if owner := value.op or (value.block.parent if value.block else None):
            report.applied(owner, "infer-types", f"{value} is {exact}, and was declared {value.type}")
            rewriter.refine_type(value, exact)
