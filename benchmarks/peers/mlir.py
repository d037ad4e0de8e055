"""mlir.py IN.pir OUT.mlir: a flat PIR program in MLIR's generic form: the same parsing work, not the same meaning.

Each op becomes an unregistered op with the same operands, results and number of attributes. What MLIR has no literal
for becomes a string.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from pirc import load
from pirc.ir import Attribute, Operation, Program, ShapedType, Type, VectorType

_ELEMENTS = {"b": "i1", "u8": "ui8"}


def to_mlir(program: Program) -> str:
    lines = ['"builtin.module"() ({', '  %null = "pir.null"() : () -> none', *map(_op, program.block), "}) : () -> ()"]
    return "\n".join(lines) + "\n"


def _op(op: Operation) -> str:
    results = f"{', '.join(map(str, op.results))} = " if op.results else ""
    operands = ", ".join(operand.name if operand else "%null" for operand in op.operands)
    attrs = ",".join(f"{key} = {_attribute(entry)}" for key, entry in op.attrs.entries.items())
    given, made = (", ".join(_type(v.type if v else None) for v in values) for values in (op.operands, op.results))
    return f'  {results}"pir.{op.name}"({operands}) {{{attrs}}} : ({given}) -> ({made})'


def _attribute(entry: Attribute) -> str:
    if isinstance(entry.value, float) and "." not in entry.text:
        return entry.text.replace("e", ".0e")
    is_literal = isinstance(entry.value, (int, float)) or type(entry.value) in (tuple, str)
    return entry.text if is_literal else json.dumps(entry.text)


def _type(type: Type | None) -> str:
    if isinstance(type, VectorType):
        return f"tuple<{','.join(map(_type, type.items))}>"
    if isinstance(type, ShapedType):
        sizes = "".join(f"{size}x" if size >= 0 else "?x" for size in type.shape)
        return f"tensor<{sizes}{_ELEMENTS.get(type.element, type.element)}>"
    return "none"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(to_mlir(load(sys.argv[1])))
