"""The compact view of a program. It omits most types and routine attributes, and inlines small constants."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from pirc.ir import NULL_TYPE, Block, Operation, Program, Value
from pirc.ops.attributes import ROUTINE_ATTRIBUTES, default_value
from pirc.ops.layers import NO_LAYER, assign_layers, layer_path
from pirc.ops.structure import COMBINE, FULL, FULL_INT_ARRAY, INPUTS, OUTPUTS, port_name
from pirc.ops.table import OpTable

_INDENT = "  "


def compact_lines(program: Program, table: OpTable, width: int | None = None) -> Iterator[str]:
    """Yield the compact view, with a heading wherever the layer changes. Lines longer than `width` are wrapped."""
    for line in _Listing(program, table).block(program.block, ""):
        hang = " " * (len(line) - len(line.lstrip()) + 4)
        yield from textwrap.wrap(line, width, subsequent_indent=hang) if width and len(line) > width else [line]


class CompactPrinter:
    """Prints single ops in the compact form."""

    def __init__(self, table: OpTable) -> None:
        self._table = table
        self._attribute_words: dict[tuple[str, str], list[str]] = {}

    def line(self, op: Operation) -> str:
        """Format the op's own line, without its indent or its regions."""
        results = () if op.name in OUTPUTS else op.results
        names = ", ".join([result.name if result.type is not NULL_TYPE else "_" for result in results])
        return f"{names} = " * bool(names) + self._call(op) + " {" * bool(op.regions)

    def _call(self, op: Operation) -> str:
        operands = list(op.operands)
        while operands and operands[-1] is None:
            operands.pop()
        words = list(map(_operand, operands))
        if op.name in INPUTS or op.name in OUTPUTS:
            type = f" : {op.result.type}" if op.name in INPUTS and op.results else ""
            return f"{op.short_name.removeprefix('builtin.')}({', '.join([*words, repr(port_name(op))])}){type}"
        return f"{op.short_name}({', '.join(words + self._attributes(op))})"

    def _attributes(self, op: Operation) -> list[str]:
        if (words := self._attribute_words.get((op.name, op.attrs.text))) is None:
            facts = self._table.fitting(op.name, len(op.operands), len(op.results))
            words = self._attribute_words[op.name, op.attrs.text] = [
                f"{key}={entry.text}"
                for key, entry in op.attrs.entries.items()
                if key not in ROUTINE_ATTRIBUTES and not (facts and entry.value == default_value(facts, key))
            ]
        return words


class _Listing:
    def __init__(self, program: Program, table: OpTable) -> None:
        self.printer = CompactPrinter(table)
        self.layers = assign_layers(program)
        self.layer = ""  # that of the last heading

    def block(self, block: Block, indent: str) -> Iterator[str]:
        if arguments := [*block.args, *block.kwargs]:
            yield f"{indent}^{', '.join(argument.name for argument in arguments)}"
        for op in block:
            if is_inlined(op):
                continue
            is_port = op.name in INPUTS or op.name in OUTPUTS
            if not is_port and (layer := self.layers.get(op, "")) != self.layer:
                self.layer = layer
                yield f"{indent}// {'/'.join(layer_path(layer)) or NO_LAYER}"
            yield indent + self.printer.line(op)
            for index, inner in enumerate(op.blocks, 1):
                yield from self.block(inner, indent + _INDENT)
                yield indent + ("}" if index == len(op.blocks) else "} else {")


def is_inlined(op: Operation) -> bool:
    """Whether the compact view shows this op only inside the ops that use it."""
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
    if value.op is None or not is_inlined(value.op):
        return value.name
    if value.op.name == COMBINE:
        return f"[{', '.join(map(_operand, value.op.operands))}]"
    return value.op.attrs.entries["value"].text
