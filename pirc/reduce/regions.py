"""Takes control flow out of a case: a body takes the place of its op, or an op carries fewer values."""

from __future__ import annotations

from pirc.ir import Operation
from pirc.ops.structure import OUTPUTS, WHILE, terminator
from pirc.reduce.case import Case
from pirc.reduce.cutting import Edit

_PER_RESULT_KEYS = ("stop_gradient", "persistable")


def inline(original: Case, op: Operation, index: int) -> Case | None:
    """Replace an `if` with one of its branches, or a `while` with one iteration.

    Returns None if that cannot be done.
    """
    edit = Edit(original, [op])
    (op,) = edit.ops
    body, is_loop = op.blocks[index], op.name == WHILE
    end = terminator(body)
    yielded = list(end.operands[is_loop:]) if end else []
    if op.block is None or len(yielded) < len(op.results) or len(body.args) > len(op.inputs[is_loop:]):
        return None
    for result, value in zip(op.results, yielded, strict=False):
        if value is not None:
            result.replace_uses_with(value)
        elif result.uses:
            return None
    for argument, operand in zip(body.args, op.inputs[is_loop:], strict=False):
        argument.replace_uses_with(operand)
    for inner in body:
        if inner is not end:
            body.remove(inner)
            op.block.insert_before(op, inner)
    edit.erase(op)
    return edit.finish()


def drop_carried(original: Case, op: Operation, index: int) -> Case | None:
    """Remove one result of an op with regions. Returns None if another op needs it."""
    edit = Edit(original, [op])
    (op,) = edit.ops
    result, slot = op.results[index], index + (op.name == WHILE)
    ends = [terminator(block) for block in op.blocks]
    if any(user.name not in OUTPUTS for user in result.users) or not any(
        other.uses for other in op.results if other is not result
    ):
        return None
    for output in result.users:
        edit.erase(output)
    for holder in [*ends, op] if op.name == WHILE else ends:
        if holder is None or slot >= len(holder.operands):
            return None
        if holder is op and (argument := op.blocks[0].args.pop(index)).uses:
            argument.replace_uses_with(op.operand(slot))
        edit.loosen(filter(None, holder.operands[slot : slot + 1]))
        holder.set_operands([*holder.operands[:slot], *holder.operands[slot + 1 :]])
    op.remove_result(index)
    for place, argument in enumerate(op.blocks[0].args):
        argument.index = place
    flags = {key: op.attrs[key] for key in _PER_RESULT_KEYS if type(op.attrs.get(key)) is tuple}
    op.attrs = op.attrs.updated({key: each[:index] + each[index + 1 :] for key, each in flags.items()})
    return edit.finish()
