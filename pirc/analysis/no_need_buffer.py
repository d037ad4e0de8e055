"""Finds the exports of a forward program whose contents its backward program never reads."""

from __future__ import annotations

import re

from pirc.ir import Program, Value
from pirc.ops.structure import COMBINE
from pirc.ops.table import OpTable


def no_need_buffer_names(backward: Program, table: OpTable) -> frozenset[str]:
    """Return the keyword arguments whose contents no op reads. Outputs and their gradients are left out."""
    if backward.is_fragment:
        return frozenset()
    read = values_read(backward, table)
    names = (kwarg.keyword or "" for kwarg in backward.block.kwargs if kwarg not in read)
    return frozenset(name for name in names if not re.fullmatch(r"output_(grad_)?\d+", name))


def values_read(program: Program, table: OpTable) -> set[Value]:
    """Return the values whose contents some op reads.

    The operands of a `builtin.combine` count only if its vector is read.
    """
    read: set[Value] = set()
    for op in reversed(program.walk()):
        facts = table.facts(op)
        if op.name != COMBINE or not read.isdisjoint(op.results):
            skipped = facts.no_need_buffer if facts else ()
            read.update(value for slot, value in enumerate(op.operands) if value is not None and slot not in skipped)
    return read
