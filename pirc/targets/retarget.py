"""Finds the faults that a model would meet in one Paddle, and cures them."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier.blame import blaming_bad_ops
from pirc.errors import Diagnostic, PirError
from pirc.ir import Operation, Program
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets import (
    Target,
    TargetName,
    alias_faults,
    fusion_faults,
    interpolation,
    kernel_faults,
    layout_faults,
    releases,
)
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
_MOST_ROUNDS = 8


class Finding(NamedTuple):
    op: Operation
    fault: Fault
    message: str

    @property
    def site(self) -> tuple[str, int]:
        """What stays the same when a pass makes the op anew."""
        return self.fault.name, self.op.line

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


@dataclass(frozen=True)
class RetargetOptions:
    to: TargetName = option("3.3+onednn", help="the Paddle that will run the model")  # noqa: RUF009


@register_pass("retarget", options=RetargetOptions)
def retarget(program: Program, rewriter: Rewriter, options: RetargetOptions) -> None:
    """Cure what one Paddle would refuse, crash on or get wrong, as --target does."""
    target = Target.named(options.to)
    if target.has_onednn:  # whoever runs the model may still turn it off
        cure_faults(rewriter, target._replace(has_onednn=False))
    cure_faults(rewriter, target)


def cure_faults(
    rewriter: Rewriter, target: Target, faults: Sequence[Fault] = FAULTS, tolerated: Container[tuple[str, int]] = ()
) -> None:
    """Leaves alone the findings whose sites are tolerated."""
    lowering = Lowering(rewriter.context, target)
    for _ in range(_MOST_ROUNDS):
        before = lowering
        for fault in faults:
            if found := [finding for finding in _findings_of(fault, lowering) if finding.site not in tolerated]:
                _cure(found, rewriter, lowering)
                lowering = Lowering(rewriter.context, target)
        if lowering is before:
            return
    if left := [finding for finding in findings(rewriter.context, target, faults) if finding.site not in tolerated]:
        raise PirError.of([finding.diagnostic(rewriter.program, "its cure brings the fault back") for finding in left])


def _cure(found: list[Finding], rewriter: Rewriter, lowering: Lowering) -> None:
    refusals = []
    for finding in found:
        rewriter.report.applied(finding.op, finding.fault.name, f"{finding.op.name}: {finding.fault.remedy}")
        try:
            # An earlier cure may have dropped the branch that held it.
            if finding.op.block is not None:
                with blaming_bad_ops(lowering.context):
                    finding.fault.cure(Replacement(finding.op, rewriter, lowering))
        except Refusal as refusal:
            refusals.append(finding.diagnostic(rewriter.program, f"there is no cure: {refusal}"))
    if refusals:
        raise PirError.of(refusals)
