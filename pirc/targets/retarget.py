"""Finds what may go wrong with a model in one Paddle, and cures it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier.blame import blaming_bad_ops
from pirc.errors import Diagnostic, PirError
from pirc.ir import Operation, Program
from pirc.ops.versions import FORMATS, format_version, table_version
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets import Target, faults
from pirc.targets.aliasing import alias_breaches
from pirc.targets.cure import Cure
from pirc.targets.faults import Breach
from pirc.targets.fusion_envelopes import fusion_breaches
from pirc.targets.kernel_envelopes import kernel_breaches
from pirc.targets.layouts import layout_breaches
from pirc.targets.loading import general_pass_breaches, unsupported_ops
from pirc.targets.lost_fusions import restore_fusions
from pirc.targets.predictor import Predictor
from pirc.targets.releases import release_breaches
from pirc.targets.slow_kernels import slow_kernels, slow_residuals
from pirc.targets.tuning import tune
from pirc.targets.wide_convolutions import wide_convolutions

Stage: TypeAlias = Callable[[Predictor], Iterable[Breach]]
# What these find depends on the ops around an op, so a model may have it and be right by luck until any edit.
_OF_NEIGHBOURS: list[Stage] = [general_pass_breaches, fusion_breaches, layout_breaches, alias_breaches]
# So do these faults of kernels.
_OF_CHANCE = (faults.CHANNELS_LAST, faults.FOLDED_NORM, faults.PAD, faults.SLICE_TO_NUMBER, faults.THIN_MATMUL)
# In the order of their cures, each of which may bring in a breach of any stage.
STAGES: list[Stage] = [release_breaches, unsupported_ops, kernel_breaches, *_OF_NEIGHBOURS]
_MOST_ROUNDS = 40


def findings(context: AnalysisContext, target: Target) -> list[Breach]:
    """Return one breach for each op and fault, in the order of their lines."""
    predictor = Predictor(context, target)
    found: dict[tuple[Operation, str], Breach] = {}
    for breach in (breach for stage in STAGES for breach in _breaches(stage, predictor)):
        if breach.is_certain or (breach.op, breach.fault.name) not in found:
            found[breach.op, breach.fault.name] = breach
    return sorted(found.values(), key=lambda breach: breach.op.line)


def target_diagnostics(context: AnalysisContext, name: str) -> list[Diagnostic]:
    """Return an error for each known fault, and a warning for each op that is only not known to be right."""
    target = Target.named(name)
    return [
        _diagnostic(
            breach, context.program, target, breach.fault.remedy and f"`pirc opt --target {name}` {breach.fault.remedy}"
        )
        for breach in findings(context, target)
    ]


def _diagnostic(breach: Breach, program: Program, target: Target, remedy: str) -> Diagnostic:
    op, fault = breach.op, breach.fault
    if breach.is_certain:
        words = f"on {fault.pattern}, {target.title} {fault.symptom}"
    elif fault.symptom:
        words = (
            f"at some sizes or on some processors this may be {fault.pattern}, on which {target.title} {fault.symptom}"
        )
    else:
        words = f"{target.title} is not known to be right on {fault.pattern}"
    message = f"{op.name}: {words} [{fault.name}]"
    return Diagnostic("error" if breach.is_certain else "warning", program.locate(op), message, remedy or None)


def _breaches(stage: Stage, predictor: Predictor) -> list[Breach]:
    with blaming_bad_ops(predictor.context):
        return list(stage(predictor))


def cure_for(rewriter: Rewriter, target: Target) -> None:
    """Make the model right in that Paddle, and no slower than it need be. Raises PirError where there is no cure."""
    if target.has_onednn:
        restore_fusions(rewriter, target)
    # Whoever runs the model may still turn oneDNN off.
    targets = list(dict.fromkeys([target, target._replace(has_onednn=False)]))
    _require_none(_cure_all(rewriter, targets, STAGES).values())
    for find in (slow_residuals, slow_kernels) if target.has_onednn else (wide_convolutions,):
        predictor = Predictor(rewriter.context, target)
        with blaming_bad_ops(predictor.context):
            tunings = list(find(predictor))
        if tune(rewriter, predictor, tunings):
            _require_none(_cure_all(rewriter, targets, STAGES).values())


def cure_edits(rewriter: Rewriter) -> None:
    """Keep an edited model right in the predictors of the release that wrote it, and of the newest.

    An op that was there before and lies outside its kernel's envelope is left: the edits made that no worse.
    Raises PirError if a new op has a known fault that has no cure.
    """
    baseline, newest = rewriter.program.baseline, max(FORMATS)
    restore_fusions(rewriter, Target(newest, has_onednn=True))

    def breaches_of_new_ops(predictor: Predictor) -> Iterable[Breach]:
        quantized = (breach for breach in unsupported_ops(predictor) if breach.fault is faults.QUANTIZATION)
        for breach in (*quantized, *kernel_breaches(predictor)):
            if breach.fault in _OF_CHANCE or not (baseline and baseline.has(breach.op)):
                yield breach

    versions = dict.fromkeys([table_version(format_version(rewriter.program) or 0), newest])
    targets = [*(Target(version, has_onednn=True) for version in versions), Target(newest, has_onednn=False)]
    left = _cure_all(rewriter, targets, [breaches_of_new_ops, *_OF_NEIGHBOURS]).values()
    _require_none([each for each in left if each.breach.is_certain and not (baseline and baseline.has(each.breach.op))])
    # The model had these ops before, or they are only not known to be right, and nobody asked for these targets.
    rewriter.report.warnings += [each.diagnostic._replace(severity="warning") for each in left]


class _Uncured(NamedTuple):
    breach: Breach
    diagnostic: Diagnostic


def _require_none(uncured: Collection[_Uncured]) -> None:
    if uncured:
        raise PirError.of([each.diagnostic for each in uncured])


def _cure_all(rewriter: Rewriter, targets: Sequence[Target], stages: Sequence[Stage]) -> dict[Operation, _Uncured]:
    """Cure all that can be cured, and return the rest. Each round takes the first stage that has any breach."""
    left: dict[Operation, _Uncured] = {}
    for _ in range(_MOST_ROUNDS):
        predictors = [Predictor(rewriter.context, target) for target in targets]
        searches = (
            (predictor, [breach for breach in _breaches(stage, predictor) if breach.op not in left])
            for stage in stages
            for predictor in predictors
        )
        predictor, found = next((search for search in searches if search[1]), (predictors[0], []))
        if not found:
            return left
        left |= _cure(found, rewriter, predictor)
    return {breach.op: _uncured(breach, predictor, "its cure brings the fault back") for breach in found} | left


def _uncured(breach: Breach, predictor: Predictor, remedy: str) -> _Uncured:
    diagnostic = _diagnostic(breach, predictor.context.program, predictor.target, remedy)
    return _Uncured(breach, diagnostic._replace(severity="error"))


def _cure(found: list[Breach], rewriter: Rewriter, predictor: Predictor) -> dict[Operation, _Uncured]:
    left = {}
    for breach in found:
        # An earlier cure may have replaced the op, or dropped the branch that held it.
        if breach.op.block is None:
            continue
        rewriter.report.applied(breach.op, breach.fault.name, f"{breach.op.name}: {breach.fault.remedy}")
        try:
            with blaming_bad_ops(predictor.context):
                breach.cure(Cure(breach.op, rewriter, predictor))
        except Refusal as refusal:
            left[breach.op] = _uncured(breach, predictor, f"there is no cure: {refusal}")
    return left
