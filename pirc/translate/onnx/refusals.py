"""The error that names every op in the way of an export, and the slice that would cut them off."""

from __future__ import annotations

import shlex

from pirc.analysis.constants import constant_values
from pirc.analysis.context import AnalysisContext
from pirc.errors import Diagnostic, PirError
from pirc.ir import Operation, TensorType, Value
from pirc.ops.structure import FED_INPUTS, OUTPUTS
from pirc.saved.writer import other_lines

_MOST_VALUES = 40  # in a command that anybody would still paste


class Refusals:
    """The ops that could not be mapped, by name and reason."""

    def __init__(self, context: AnalysisContext) -> None:
        self._context = context
        self._reasons: dict[Operation | None, str] = {}

    def __len__(self) -> int:
        return len(self._reasons)

    def __contains__(self, op: Operation | None) -> bool:
        return op in self._reasons

    def add(self, op: Operation, reason: str) -> None:
        """Record why an op cannot be exported. The reason is printed after the op's name."""
        self._reasons.setdefault(op, reason)

    def raise_all(self) -> None:
        """Raise one error that names all the refused ops, if there are any."""
        program, groups = self._context.program, dict[tuple[str, str], list[Operation]]()
        for op in filter(self.__contains__, program.walk()):
            groups.setdefault((op.name, self._reasons[op]), []).append(op)
        errors = [
            Diagnostic("error", program.locate(ops[0]), f"{name} cannot be exported to ONNX: {why}{other_lines(ops)}")
            for (name, why), ops in groups.items()
        ]
        if errors:
            raise PirError.of([*errors[:-1], errors[-1]._replace(remedy=self._remedy())])

    def _remedy(self) -> str | None:
        values = self._last_values()
        if not 0 < len(values) <= _MOST_VALUES:
            return None
        options = " ".join(f"--value {value}" for value in values)
        path = shlex.quote(self._context.program.source.path)
        return f"this exports all that comes before: pirc slice {path} {options} -o part/model.onnx"

    def _last_values(self) -> list[Value]:
        """Find the last computed tensors before the refused ops, which a slice could export as its outputs."""
        program, constants = self._context.program, constant_values(self._context)
        cut, pending = set[Operation | None](), list(self._context.unnamed_outputs)
        for op in program.block:
            operands = [value for inner in op.walk() for value in inner.inputs if value.block is program.block]
            if any(inner in self for inner in op.walk()) or any(value.op in cut for value in operands):
                cut.add(op)
            if op in cut or op.name in OUTPUTS:
                pending += operands
        last, seen = [], set()
        for value in pending:
            producer = value.op
            if (
                producer is None
                or producer in cut
                or producer.name in FED_INPUTS
                or value in constants
                or value in seen
            ):
                continue
            seen.add(value)
            # A value that a pass made is not in the file, so the slice ends before it.
            if isinstance(value.type, TensorType) and self._is_in_file(value, producer):
                last.append(value)
            else:
                pending += producer.inputs
        return last

    def _is_in_file(self, value: Value, op: Operation) -> bool:
        results = self._context.program.source.line_text(op.line).partition("=")[0]
        return value.name in results.strip(" \t()").split(", ")
