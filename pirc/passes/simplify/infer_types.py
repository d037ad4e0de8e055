"""Declare each value with the most exact type that its op's operands allow.

(%1) = relu(%0) : (2x3xf32) -> -1x-1xf32     →    (%1) = relu(%0) : (2x3xf32) -> 2x3xf32
"""

from __future__ import annotations

from pirc.analysis.types import Types
from pirc.ir import Program
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@register_pass("infer-types")
def infer_types(program: Program, rewriter: Rewriter) -> None:
    """Make each result's type as exact as its operands allow, and correct those that are wrong."""
    types, report = Types(program, rewriter.table), rewriter.report
    for op, fault in types.faults.items():
        if fault.reach == "always":
            report.warn(op, f"{op.name}: {fault.message}", "what follows from it is left unknown")
    for op in program.walk():
        for value in (*op.results, *(argument for block in op.blocks for argument in block.args)):
            if (exact := types.exact_type(value)) is not value.type:
                report.applied(op, "infer-types", f"{value} is {exact}, and was declared {value.type}")
                rewriter.set_type(value, exact)
