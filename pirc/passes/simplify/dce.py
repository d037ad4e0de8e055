"""Erase ops whose results nothing uses and that have no effect.

(%1) = exp(%0)     →    (%2) = relu(%0)
(%2) = relu(%0)         fetch(%2)
fetch(%2)
"""

from __future__ import annotations

from pirc.analysis.effects import effect_of, is_removable
from pirc.ir import Program
from pirc.ops.structure import OUTPUTS
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@register_pass("dce", aliases=["dead_code_elimination_pass"])
def dce(program: Program, rewriter: Rewriter) -> None:
    """Erase unused ops and parameters that have no effect."""
    report = rewriter.report
    # Users come after their operands, so one sweep backwards finds whole dead chains.
    for op in reversed(program.walk()):
        if op.results and op.results[0].uses:
            continue
        may_go = is_removable(op, rewriter.table)
        if not (may_go or report.wants_remarks) or any(map(rewriter.is_needed, op.results)):
            continue
        if may_go:
            report.applied(op, "dce", f"nothing uses {op.name}")
            rewriter.erase(op, with_operands=False)
        elif op.results and op.name not in OUTPUTS:
            report.missed(op, "dce", f"nothing uses {op.name}, but it {effect_of(op, rewriter.table)}")
