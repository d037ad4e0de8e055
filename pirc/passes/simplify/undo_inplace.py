"""Make an op that overwrites a constant give a new tensor instead, so that the constant can be folded.

(%2) = set_value_(full(0), …)    →    (%2) = set_value(full(0), …)

It also keeps a model right on its second run: Paddle's predictor folds the constant into a weight, which it overwrites.
"""

from __future__ import annotations

from pirc.analysis.constants import constant_values
from pirc.analysis.effects import written_operands
from pirc.analysis.interface import is_model
from pirc.ir import Operation, Program, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.registry import base_name
from pirc.ops.structure import INPUTS, is_persistable
from pirc.ops.versions import creation_obstacle
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

_FILLS = ("pd_op.assign_value_", "pd_op.full_")  # their operand is only a place to write


@register_pass("undo-inplace")
def undo_inplace(program: Program, rewriter: Rewriter) -> None:
    """In a model, replace an inplace op on a constant that nothing else reads with its pure variant."""
    writers = program.select(lambda op: op.name.endswith("_") and len(op.results) == 1 and op.operands)
    if not writers or not is_model(rewriter.program):
        return
    constants = constant_values(rewriter.context, filter(rewriter.types.is_known, program.values()))
    for op in writers:
        if op.operands[0] not in constants or not _has_pure_variant(op, rewriter):
            continue
        if reason := _obstacle(op, op.operand(0), rewriter):
            rewriter.report.missed(op, "undo-inplace", reason)
            continue
        rewriter.report.applied(op, "undo-inplace", f"{op.name} overwrites the constant {op.operands[0]}")
        pure = rewriter.build.op(base_name(op.name), _pure_operands(op), [op.result.type], op.attrs.entries)
        pure.adopt_result(0, op.result)
        rewriter.insert_before(op, pure)
        rewriter.erase(op)
    if rewriter.modification_count:
        rewriter.context.invalidate()  # the elements of those constants can be followed now


def _pure_operands(op: Operation) -> list[Value | None]:
    return list(op.operands[op.name in _FILLS :])


def _has_pure_variant(op: Operation, rewriter: Rewriter) -> bool:
    facts, pure = rewriter.table.facts(op), rewriter.table.lookup(base_name(op.name))
    if facts is None or pure is None or is_kernel(op) or facts.is_random or facts.has_side_effect:
        return False
    is_alike = pure.fits(len(_pure_operands(op)), 1) and pure.attributes.keys() == facts.attributes.keys()
    writes_first = written_operands(op, facts) == [op.operands[0]]
    return is_alike and writes_first and not pure.shares and creation_obstacle(rewriter.program, pure.name) is None


def _obstacle(op: Operation, target: Value, rewriter: Rewriter) -> str | None:
    """Say how the write could be seen other than through the op's result, or return None."""
    producer = target.op
    facts = rewriter.table.facts(producer) if producer else None
    if producer is None or producer.name in INPUTS or facts is None or facts.shares or facts.is_variadic:
        return f"{target} shares its buffer with other values"
    if producer.block is not op.block:
        return f"{target} is made outside this block"
    if rewriter.context.is_kept(target) or is_persistable(target):
        return f"{target} is an output, or is persistable"
    other = next((user for user in target.users if user is not op), None)
    return f"{other.citation} also uses {target}" if other else None
