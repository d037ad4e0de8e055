"""Keep a model from the faults of the Paddle that will run it. Saving an edited model ends with this pass.

Any rewrite can complete a fault's pattern: merging two ops gives a value a second consumer, and dropping a copy lets
two ops fuse. So the patterns are looked for once, after all edits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pirc.analysis.constants import constant_values
from pirc.analysis.training import optimizer_ops
from pirc.ir import Program
from pirc.ir.baseline import Baseline
from pirc.ops.structure import IF
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.passes.simplify.fold_if import inline_if_known
from pirc.rewrite.rewriter import Rewriter
from pirc.targets import Target, TargetName


@dataclass(frozen=True)
class RetargetOptions:
    """The options of `retarget`."""

    to: Literal[TargetName, "keep"] = option(
        "3.3+onednn", help="the Paddle that will run the model; or keep it right wherever it was before it was edited"
    )


@register_pass("retarget", options=RetargetOptions)
def retarget(program: Program, rewriter: Rewriter, options: RetargetOptions) -> None:
    """Cure what one Paddle would refuse, crash on or get wrong, as --target does."""
    if options.to != "keep":
        program.target = options.to
    elif program.baseline is None or program.baseline.describes(program.walk()):
        return
    elif program.target is None and optimizer_ops(rewriter.context):
        return  # No predictor runs a training step, and its cures would cost the executor memory.
    from pirc.targets.retarget import cure_edits, cure_for

    for op in [op for op in program.find(IF) if op.operands[0] in rewriter.context.analysis(constant_values)]:
        if op.block is not None and inline_if_known(op, rewriter):
            rewriter.report.applied(op, "constant-if", f"{op.name}: puts the branch in its place")
    if program.target is None:
        cure_edits(rewriter)
    else:
        cure_for(rewriter, Target.named(program.target))
    program.baseline = Baseline(program.walk())
