"""A program for reading: no types but the inputs', no routine attributes, and small constants where they are used."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from pirc.ir import NULL_TYPE, Block, Operation, Program, Value
from pirc.ops.attributes import ROUTINE_ATTRIBUTES, default_value
from pirc.ops.structure import COMBINE, FULL, FULL_INT_ARRAY, INPUTS, OUTPUTS, port_name
from pirc.ops.table import OpTable

_INDENT = "  "


def compact_lines(program: Program, table: OpTable, width: int | None = None) -> Iterator[str]:
    """With a width, a longer line is folded."""
    for line in _block_lines(program.block, table, ""):
        hang = " " * (len(line) - len(line.lstrip()) + 4)
        yield from textwrap.wrap(line, width, subsequent_indent=hang) if width and len(line) > width else [line]


def _block_lines(block: Block, table: OpTable, indent: str) -> Iterator[str]:
    if arguments := [*block.args, *block.kwargs]:
        yield f"{indent}^{', '.join(argument.name for argument in arguments)}"
    for op in block:
        if _is_inlined(op):
            continue
        names = [
            result.name if result.type is not NULL_TYPE else "_" for result in op.results if op.name not in OUTPUTS
        ]
        yield indent + f"{', '.join(names)} = " * bool(names) + _call(op, table) + " {" * bool(op.blocks)
        for index, inner in enumerate(op.blocks, 1):
            yield from _block_lines(inner, table, indent + _INDENT)
            yield indent + ("}" if index == len(op.blocks) else "} else {")


def _is_inlined(op: Operation) -> bool:
    if op.name not in (FULL, FULL_INT_ARRAY, COMBINE) or len(op.results) != 1 or not op.result.uses:
        return False
    if op.name == COMBINE:
        return len(op.result.uses) == 1 and not any(value.op and value.op.name == COMBINE for value in op.inputs)
    is_small = op.name == FULL_INT_ARRAY or op.attrs.get("shape") in ((), (1,))
    # A constant that an op overwrites keeps its name, or its other users would seem to read the literal.
    return (
        is_small
        and "value" in op.attrs
        and not any(user.name.endswith("_") and not slot for user, slot in op.result.uses)
    )


def _operand(value: Value | None) -> str:
    if value is None:
        return "_"
    if value.op is None or not _is_inlined(value.op):
        return value.name
    if value.op.name == COMBINE:
        return f"[{', '.join(map(_operand, value.op.operands))}]"
    return value.op.attrs.entries["value"].text


def _call(op: Operation, table: OpTable) -> str:
    operands = list(op.operands)
    while operands and operands[-1] is None:
        operands.pop()
    words = list(map(_operand, operands))
    if op.name in INPUTS or op.name in OUTPUTS:
        type = f" : {op.result.type}" if op.name in INPUTS and op.results else ""
        return f"{op.short_name.removeprefix('builtin.')}({', '.join([*words, repr(port_name(op))])}){type}"
    facts = table.fitting(op.name, len(op.operands), len(op.results))
    for key, entry in op.attrs.entries.items():
        if key not in ROUTINE_ATTRIBUTES and not (facts and entry.value == default_value(facts, key)):
            words.append(f"{key}={entry.text}")
    return f"{op.short_name}({', '.join(words)})"
