"""The predictor fuses few inplace variants, and gives oneDNN only some. A model must not get slower by being edited."""

from __future__ import annotations

from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import written_operands
from pirc.ir import Operation
from pirc.ops.kernel import set_inplace
from pirc.ops.registry import base_name
from pirc.ops.structure import INPUTS, OUTPUTS, is_persistable
from pirc.rewrite.rewriter import Rewriter
from pirc.targets import Target
from pirc.targets.fusion_envelopes import fusion_breaches
from pirc.targets.predictor import PLACED, Predictor


def restore_fusions(rewriter: Rewriter, target: Target) -> None:
    """Turn back each new inplace variant that would cost the predictor a fusion or a kernel.

    No memory is lost there, since the predictor runs its own inplace pass after it has fused.
    """
    baseline, variants = rewriter.program.baseline, dict[Operation, None]()
    for op in rewriter.program.select(lambda op: op.name.endswith("_") and len(op.results) == 1):
        if baseline and not baseline.has(op) and _is_unseen(op, variants, rewriter.context):
            variants[op] = None
    if not variants:
        return
    for op in variants:
        set_inplace(op, False)
    rewriter.context.invalidate(keeps_types=True)
    predictor = Predictor(rewriter.context, target)
    kept_apart = {breach.op for breach in fusion_breaches(predictor)}
    is_faster = [
        (predictor.fuser.nodes[op].steps and op not in kept_apart)
        or (predictor.is_placed(op) and f"{op.name}_" not in PLACED)
        for op in variants
    ]
    for op, stays in zip(variants, is_faster, strict=True):
        if stays:
            rewriter.modification_count += 1
            rewriter.report.applied(op, "lost-fusion", f"{op.name}: oneDNN runs it faster if it is not inplace")
        else:
            set_inplace(op)
    rewriter.context.invalidate(keeps_types=True)


def _is_unseen(op: Operation, earlier: dict[Operation, None], context: AnalysisContext) -> bool:
    """Whether nothing but the op's result shows that it overwrites its first operand."""
    facts, pure = context.table.facts(op), context.table.lookup(base_name(op.name))
    if facts is None or pure is None or not pure.fits(len(op.operands), 1) or pure.shares:
        return False
    if pure.attributes.keys() != facts.attributes.keys() or not op.operands or (value := op.operands[0]) is None:
        return False
    if any(each is not value for each in written_operands(op, facts)):
        return False
    if value.op is None or value.op.block is not op.block or context.is_kept(value) or is_persistable(value):
        return False
    is_own = value.op in earlier or (value.op.name not in INPUTS and _keeps_apart(value.op, context))
    return is_own and all(user is op or (user.is_before(op) and _keeps_apart(user, context)) for user in value.users)


def _keeps_apart(op: Operation, context: AnalysisContext) -> bool:
    facts = context.table.facts(op)
    is_plain = op.name.startswith("pd_op.") and op.name not in OUTPUTS and not op.regions
    # A batch norm shares only its statistics.
    return is_plain and facts is not None and not facts.is_variadic and (not facts.shares or "batch_norm" in op.name)
