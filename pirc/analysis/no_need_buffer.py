"""Which of a forward program's exports its backward program needs only the shapes of."""

from __future__ import annotations

import re

from pirc.ir import Program, Value
from pirc.ops.structure import COMBINE
from pirc.ops.table import OpTable


def no_need_buffer_names(backward: Program, table: OpTable) -> frozenset[str]:
    """The keyword arguments whose contents nothing reads, at any depth, less those that the caller also gets."""
    if backward.is_fragment:
        return frozenset()
    read = values_read(backward, table)
    names = (kwarg.keyword or "" for kwarg in backward.block.kwargs if kwarg not in read)
    return frozenset(name for name in names if not re.fullmatch(r"output_(grad_)?\d+", name))


def values_read(program: Program, table: OpTable) -> set[Value]:
    """Values whose contents some op needs. A `builtin.combine` needs its operands' only if its vector's are needed."""
    read: set[Value] = set()
    for op in reversed(program.walk()):
        facts = table.facts(op)
        if op.name != COMBINE or not read.isdisjoint(op.results):
            skipped = facts.no_need_buffer if facts else ()
            read.update(value for slot, value in enumerate(op.operands) if value is not None and slot not in skipped)
    return read
