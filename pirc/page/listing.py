"""One program as the page stores it.

A pass renumbers every value after its first edit, so two dumps share few whole lines. Each line is therefore stored as
the number of a template, which all dumps share, followed by the names and ids that fill the template's holes.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.costs import Gauge
from pirc.analysis.layer_sizes import layer_sizes
from pirc.analysis.verifier import require_analysable
from pirc.errors import PirError
from pirc.ir import Operation, Program
from pirc.ops.layers import assign_layers, layer_path
from pirc.ops.structure import INPUTS, OUTPUTS
from pirc.text.compact import CompactPrinter, is_inlined
from pirc.text.printer import program_lines

_split_at_holes = re.compile(r'(%[^\s,()"{}\[\]]+|(?<=id:)\d+)').split
_ARGUMENT_ATTRIBUTES = re.compile(r" \{[^{}]*\}")
# What a line holds, as model.js reads it.
_OP, _INLINED, _PORT, _NO_OP = "o", "i", "p", "-"


class Lines(NamedTuple):
    """A program's printed lines, and the index of each op's own line."""

    texts: list[str]
    rows: dict[Operation, int]


def lines_of(program: Program) -> Lines:
    """Print the program. Only the line of an op starts with a bracket."""
    texts = list(program_lines(program))
    rows = [row for row, text in enumerate(texts) if text.lstrip().startswith("(")]
    return Lines(texts, dict(zip(program.walk(), rows, strict=True)))


class Encoder:
    """Holds the templates and layer names that the listings of a page share."""

    def __init__(self, paddle_version: str | None) -> None:
        self.paddle_version = paddle_version
        self.templates: dict[tuple[str, ...], int] = {}
        self.layer_names: dict[str, int] = {"": 0}
        self._printer: CompactPrinter | None = None

    def line(self, text: str) -> str:
        """Encode a line as the number of its template followed by what fills the holes, as in `7 %12 %10`."""
        parts = _split_at_holes(text)
        number = self.templates.setdefault(tuple(parts[::2]), len(self.templates))
        return " ".join([str(number), *parts[1::2]])

    def listing(
        self, program: Program, lines: Lines, inherited: Mapping[Operation, str]
    ) -> tuple[dict[str, Any], list[str]]:
        """The program as JSON data, and the layer of each line."""
        context = AnalysisContext(program, self.paddle_version)
        printer = self._printer = self._printer or CompactPrinter(context.table)
        layers = assign_layers(program, inherited)
        ops = {row: op for op, row in lines.rows.items()}
        compact, kinds = [], []
        for row, text in enumerate(lines.texts):
            op = ops.get(row)
            indent = " " * ((len(text) - len(text.lstrip())) // 2)
            compact.append(indent + (printer.line(op) if op else _ARGUMENT_ATTRIBUTES.sub("", text.lstrip())))
            kinds.append(_kind(op))
        row_layers = [layers.get(ops[row], "") if row in ops else "" for row in range(len(lines.texts))]
        numbers = {layer: self._layer_number(layer_path(layer)) for layer in dict.fromkeys(row_layers)}
        sizes = layer_sizes(lines.rows, layers, _flops(context)) if layers else {}
        data = {
            "full": list(map(self.line, lines.texts)),
            "compact": list(map(self.line, compact)),
            "kinds": "".join(kinds),
            "layers": [numbers[layer] for layer in row_layers] if layers else [],
            "sizes": [[self._layer_number(path), *size] for path, size in sizes.items()],
        }
        return data, row_layers

    def _layer_number(self, path: tuple[str, ...]) -> int:
        return self.layer_names.setdefault("/".join(path), len(self.layer_names))


def _kind(op: Operation | None) -> str:
    if op is None:
        return _NO_OP
    return _PORT if op.name in INPUTS or op.name in OUTPUTS else _INLINED if is_inlined(op) else _OP


def _flops(context: AnalysisContext) -> dict[Operation, int]:
    gauge = Gauge(context)
    try:
        require_analysable(context.program)
        gauge.measure()
    except PirError:
        return {}  # a broken program is worth showing too
    return gauge.flops
