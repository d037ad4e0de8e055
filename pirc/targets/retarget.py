"""Finds the faults that a model would meet in one Paddle, and cures them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier.blame import blaming_bad_ops
from pirc.errors import Diagnostic, PirError
from pirc.ir import Operation, Program
from pirc.ir.baseline import Baseline
from pirc.ops.versions import FORMATS, format_version, table_version
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets import (
    Target,
    alias_faults,
    fusion_faults,
    interpolation,
    kernel_faults,
    layout_faults,
    releases,
)
from pirc.targets.cure import Cure
from pirc.targets.fault import Fault
from pirc.targets.lowering import Lowering

# In the order of their cures, each of which may bring in a later fault.
FAULTS = [
    *releases.FAULTS,
    interpolation.FAULT,
    *kernel_faults.FAULTS,
    *layout_faults.FAULTS,
    *fusion_faults.FAULTS,
    *alias_faults.FAULTS,
]
# Any other fault hangs on the ops around it, so a model may have its pattern and be right by luck until any edit.
_OF_ONE_OP = [
    each for each in (*releases.FAULTS, interpolation.FAULT, *kernel_faults.FAULTS) if each.name != "thin-matmul"
]
_MOST_ROUNDS = 8


class Finding(NamedTuple):
    op: Operation
    fault: Fault
    message: str

    def is_in(self, baseline: Baseline | None) -> bool:
        return baseline is not None and self.fault in _OF_ONE_OP and baseline.has(self.op)

    def diagnostic(self, program: Program, remedy: str) -> Diagnostic:
        return Diagnostic("error", program.locate(self.op), self.message, remedy)


def findings(context: AnalysisContext, target: Target, faults: Sequence[Fault] = FAULTS) -> list[Finding]:
    lowering = Lowering(context, target)
    found = [finding for fault in faults for finding in _findings_of(fault, lowering)]
    return sorted(found, key=lambda finding: finding.op.line)


def target_violations(context: AnalysisContext, target: str) -> list[Diagnostic]:
    return [
        finding.diagnostic(context.program, f"`pirc opt --target {target}` {finding.fault.remedy}")
        for finding in findings(context, Target.named(target))
    ]


def _findings_of(fault: Fault, lowering: Lowering) -> Iterator[Finding]:
    with blaming_bad_ops(lowering.context):
        ops = dict.fromkeys(fault.find(lowering) if str(lowering.target) in fault.targets else ())
    for op in ops:
        pattern, symptom = fault.particulars(op, lowering) if fault.particulars else (fault.pattern, fault.symptom)
        yield Finding(op, fault, f"{op.name}: on {pattern}, {lowering.target.title} {symptom} [{fault.name}]")


def cure_for(rewriter: Rewriter, target: Target) -> None:
    """Make the model right in that Paddle. Raises PirError where there is no cure."""
    if target.has_onednn:  # whoever runs the model may still turn it off
        cure_faults(rewriter, target._replace(has_onednn=False))
    cure_faults(rewriter, target)


def cure_edits(rewriter: Rewriter) -> None:
    """Keep an edited model right in the predictors of the release that wrote it, and of the newest."""
    versions = dict.fromkeys([table_version(format_version(rewriter.program) or 0), max(FORMATS)])
    for target in [*(Target(version, has_onednn=True) for version in versions), Target(max(FORMATS), has_onednn=False)]:
        try:
            cure_faults(rewriter, target, (*FAULTS, fusion_faults.OPEN_RESIDUAL), rewriter.program.baseline)
        except PirError as error:
            # Nobody asked for this target, and the model is right in any other.
            rewriter.report.warnings += [found._replace(severity="warning") for found in error.diagnostics]


def cure_faults(
    rewriter: Rewriter, target: Target, faults: Sequence[Fault] = FAULTS, baseline: Baseline | None = None
) -> None:
    """Given a baseline, an op that had a fault of its own then keeps it: the edits made nothing worse."""
    lowering = Lowering(rewriter.context, target)
    for _ in range(_MOST_ROUNDS):
        before = lowering
        for fault in faults:
            if found := [finding for finding in _findings_of(fault, lowering) if not finding.is_in(baseline)]:
                _cure(found, rewriter, lowering)
                lowering = Lowering(rewriter.context, target)
        if lowering is before:
            return
    if left := [finding for finding in findings(rewriter.context, target, faults) if not finding.is_in(baseline)]:
        raise PirError.of([finding.diagnostic(rewriter.program, "its cure brings the fault back") for finding in left])


def _cure(found: list[Finding], rewriter: Rewriter, lowering: Lowering) -> None:
    refusals = []
    for finding in found:
        rewriter.report.applied(finding.op, finding.fault.name, f"{finding.op.name}: {finding.fault.remedy}")
        try:
            # An earlier cure may have dropped the branch that held it.
            if finding.op.block is not None:
                with blaming_bad_ops(lowering.context):
                    finding.fault.cure(Cure(finding.op, rewriter, lowering))
        except Refusal as refusal:
            refusals.append(finding.diagnostic(rewriter.program, f"there is no cure: {refusal}"))
    if refusals:
        raise PirError.of(refusals)
