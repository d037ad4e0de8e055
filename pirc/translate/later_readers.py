"""Finds the values through which an inplace op's write is seen later, for a format in which the op has to copy."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.analysis.aliases import Aliases
from pirc.analysis.liveness import enclosing_loop
from pirc.ir import Block, Operation, Value
from pirc.ops.registry import op_names
from pirc.ops.structure import COMBINE, INPUTS, ITEM_AT, SPLIT, WHILE, is_persistable, port_name, terminator
from pirc.ops.table import OpTable

# These may resize their target.
ASSIGNMENTS = op_names("assign_ assign_out_ assign_value_ full_ array_write_ array_pop")
_REGROUPING = op_names("flatten_ reshape_ squeeze_ unsqueeze_")  # their operand keeps its elements, and its shape too
_Instance = tuple[Value, Operation | None]  # a value, and the loop in an earlier iteration of which it was made


def later_readers(op: Operation, target: Value, aliases: Aliases) -> list[Value]:
    """List the values made before the op that may share memory with its operand `target`, and are read after it."""
    if op.name in _REGROUPING:
        return []
    values = [value for buffer in aliases.buffer(target).related() for value in buffer.values]
    read_later = [value for value in values if _is_made_before(value, op) and _is_read_after(value, op, aliases.table)]
    own = _origins(target, aliases.table) if read_later else set()
    return [value for value in read_later if not own.isdisjoint(_origins(value, aliases.table))]


def is_inside(block: Block | None, op: Operation) -> bool:
    """Whether the block lies in one of the op's regions, at any depth."""
    return block is not None and block.parent is not None and block.parent.ancestor_in(op.block) is op


def _is_made_before(value: Value, op: Operation) -> bool:
    holder = op.ancestor_in(value.block)
    return holder is not None and (value.op is None or value.op.is_before(holder))


def _readers(value: Value, op: Operation, table: OpTable) -> list[Operation]:
    """List the users of a value that could see the write. One that needs only the shape sees only a resizing."""
    return [
        user
        for user, slot in value.uses
        if op.name in ASSIGNMENTS or not ((facts := table.facts(user)) and slot in facts.no_need_buffer)
    ]


def _is_read_after(value: Value, op: Operation, table: OpTable) -> bool:
    """Whether a value is read after the op: by a later op, by the next iteration of a loop, or by the next run."""
    is_weight = value.op is not None and value.op.name in INPUTS and is_persistable(value)
    readers = _readers(value, op, table)
    if is_weight or any(op.is_before(user) for user in readers):
        return True
    loop = enclosing_loop(op)
    while loop is not None and not is_inside(value.block, loop):
        if any(is_inside(user.block, loop) for user in readers):
            return True
        loop = enclosing_loop(loop)
    return False


def _origins(value: Value, table: OpTable) -> set[object]:
    """Find where a value's memory may come from.

    This is finer than `Aliases`, which joins a loop's values in one iteration with those in the next.
    """
    seen: set[_Instance] = set()
    pending: list[_Instance] = [(value, None)]
    while pending:
        value, loop = pending.pop()
        instance = value, loop if loop and is_inside(value.block, loop) else None
        if instance not in seen:
            seen.add(instance)
            pending += _sources(*instance, table)
    return {port_name(value.op) if value.op and value.op.name in INPUTS else (value, loop) for value, loop in seen}


def _sources(value: Value, loop: Operation | None, table: OpTable) -> Iterator[_Instance]:
    op = value.op or (value.block.parent if value.block else None)
    if op is None:
        return
    skipped = op.name == WHILE  # its condition
    for end in filter(None, map(terminator, op.blocks)):
        yield end.operand(value.index + skipped), loop or (None if value.op else op)
    facts = table.facts(op)
    if skipped:
        yield op.operand(value.index + 1), loop
    elif op.name in (COMBINE, SPLIT, ITEM_AT) or (facts is None and not op.regions):
        yield from ((operand, loop) for operand in op.inputs)
    elif facts and value.index in facts.shares and (shared := op.operands[facts.shares[value.index]]):
        yield shared, loop
