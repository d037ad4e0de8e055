"""Run pure ops on constants now, and keep their results.

(%1) = parameter "w"            →    (%2) = parameter "folded_0"
(%2) = transpose(%1)

A result becomes a new parameter where the program has weights. Printed text has none, so there only a result whose
elements are all equal is kept, as a `full`.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import Any

from pirc.analysis.effects import effect_of
from pirc.errors import PirError
from pirc.ir import NULL_TYPE, DType, Operation, Place, Program, TensorType, Type, Value, VectorType
from pirc.ops.constants import FULL, FULL_INT_ARRAY
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import COMBINE, INPUTS, OUTPUTS, PARAMETER, SPLIT, is_persistable, port_name
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

_SOURCES = (FULL, FULL_INT_ARRAY, PARAMETER)
_FULL_DTYPES = (DType.BOOL, DType.INT32, DType.INT64, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)
_EXACT_IN_A_DOUBLE = 2**53


@dataclass(frozen=True)
class FoldOptions:
    max_bytes: int = option(
        1 << 20, help="by how many bytes an op's results may outgrow the weights that they come from"
    )


@register_pass("fold-constants", aliases=["constant_folding_pass"], options=FoldOptions)
def fold_constants(program: Program, rewriter: Rewriter, options: FoldOptions) -> None:
    """Evaluate pure ops on constants and never-written parameters."""
    folder = _Folder(rewriter, options.max_bytes)
    foldable = [op for op in program.walk() if folder.admits(op)]
    # Backwards, so that only the last op of a constant chain leaves a tensor behind.
    for op in reversed(foldable):
        if op.block is not None and op.name not in (*_SOURCES, COMBINE):
            folder.fold(op)


def _byte_count(type: Type) -> int | None:
    if isinstance(type, VectorType):
        counts = list(map(_byte_count, type.items))
        return None if None in counts else sum(filter(None, counts))
    return type.byte_count if isinstance(type, TensorType) else 0 if type is NULL_TYPE else None


class _Folder:
    def __init__(self, rewriter: Rewriter, max_bytes: int) -> None:
        self.rewriter = rewriter
        self.program = rewriter.program
        self.max_bytes = max_bytes
        self.weight_bytes: dict[Value, int] = {}  # for each constant value, how much of it comes from weights
        self.contents: dict[Value, Any] = {}  # None where the interpreter failed
        ports = self.program.find(*INPUTS, *OUTPUTS) if self.program.weights is not None else []
        self.rebound = {port_name(op) for op in ports if op.name in OUTPUTS}
        taken = {port_name(op) for op in ports}
        self.names = (name for number in count() if (name := f"folded_{number}") not in taken)

    def admits(self, op: Operation) -> bool:
        """Whether the op's results are constant. Ask in printed order."""
        if not all(operand in self.weight_bytes for operand in op.inputs) or op.regions or is_kernel(op):
            return False
        if any(value.type is NULL_TYPE for value in op.inputs) or (op.name in (COMBINE, SPLIT) and None in op.operands):
            return False
        weights = self.program.weights or {}
        if op.name in INPUTS and (op.name != PARAMETER or not weights or port_name(op) not in weights):
            return False
        sizes = [_byte_count(result.type) for result in op.results]
        facts = self.rewriter.table.facts(op)
        if None in sizes or facts is None or effect_of(op, self.rewriter.table) or "empty" in op.name:
            return False
        if any(self.rewriter.ordering.writes(result).ops for result in op.results):
            return False
        if port_name(op) in self.rebound if op.name == PARAMETER else any(map(is_persistable, op.results)):
            return False
        made = sum(filter(None, sizes))
        from_weights = made if op.name == PARAMETER else sum(self.weight_bytes[value] for value in set(op.inputs))
        if made > from_weights + self.max_bytes:
            if op.name not in _SOURCES:
                self.rewriter.report.missed(op, "fold-constants", f"it makes {made:,} bytes, which is over max-bytes")
            return False
        self.weight_bytes.update(
            (result, min(from_weights, size or 0)) for result, size in zip(op.results, sizes, strict=True)
        )
        return True

    def fold(self, op: Operation) -> None:
        wanted = [result for result in op.results if self.rewriter.is_needed(result)]
        if not wanted or any(isinstance(result.type, VectorType) for result in wanted):
            return
        reason = next(filter(None, map(self._obstacle, wanted)), None) or self._evaluate(op)
        constants = [] if reason else [self._constant(result) for result in wanted]
        if reason or None in constants:
            lack = "its elements differ, and " + (
                "text holds no weights" if self.program.weights is None else "it may be a size"
            )
            self.rewriter.report.missed(op, "fold-constants", reason or lack)
            return
        self.rewriter.report.applied(op, "fold-constants", f"{op.name} is constant")
        for result, constant in zip(wanted, filter(None, constants), strict=True):
            if constant.name == PARAMETER and self.program.weights is not None:
                self.program.weights[port_name(constant)] = self.contents[result]
            constant.adopt_result(0, result)
            constant.line = op.line
            self.rewriter.insert_before((constant.name == PARAMETER and self.program.block.first) or op, constant)
        self.rewriter.erase(op)

    def _obstacle(self, result: Value) -> str | None:
        if self.rewriter.assumptions.is_kept(result):
            return self.rewriter.why_kept(result)
        # What leaves the program, or enters control flow, may be overwritten by whoever gets it.
        escape = next(
            (user for user in result.users if user.regions or user.name in OUTPUTS or user.name[:3] == "cf."), None
        )
        return f"{escape.citation} needs {result} in a buffer of its own" if escape else None

    def _evaluate(self, root: Operation) -> str | None:
        """Fill in the contents of the op's results, or say why that cannot be done."""
        pending = [root]
        while pending:
            op = pending[-1]
            if missing := [value.op for value in op.inputs if value not in self.contents and value.op]:
                pending += missing
                continue
            if op.results[0] not in self.contents:
                self.contents.update(zip(op.results, self._run(op), strict=True))
            pending.pop()
        failure = self.contents[root.result]
        return failure.message if isinstance(failure, PirError) else None

    def _run(self, op: Operation) -> list[Any]:
        from pirc.interp.interpreter import evaluate

        operands = [None if value is None else self.contents[value] for value in op.operands]
        try:
            if failure := next((operand for operand in operands if isinstance(operand, PirError)), None):
                raise failure
            if op.name == PARAMETER:
                return [(self.program.weights or {})[port_name(op)]]
            if op.name in (COMBINE, SPLIT):
                return [operands] if op.name == COMBINE else list(operands[0] or ())
            return evaluate(op, operands, self.rewriter.table)
        except PirError as error:
            return [error] * len(op.results)

    def _constant(self, result: Value) -> Operation | None:
        array, type, build = self.contents[result], result.type, self.rewriter.build
        if not isinstance(type, TensorType):
            return None
        if not self.weight_bytes[result] and type.dtype in _FULL_DTYPES and array.size:
            number = array.flat[0].item()
            is_uniform = array.tobytes() == array.flat[0].tobytes() * array.size
            if is_uniform and (type.dtype.is_float or abs(number) < _EXACT_IN_A_DOUBLE):
                attrs = {
                    "dtype": type.dtype,
                    "place": Place("undefined", 0),
                    "shape": type.shape,
                    "value": float(number),
                }
                return build.op(FULL, [], [type], attrs)
        # Paddle infers shapes from the ops that make its integer operands, and could not from a parameter.
        if self.program.weights is None or not (self.weight_bytes[result] or type.dtype.is_float):
            return None
        flags = {
            "is_distributed": False,
            "is_parameter": True,
            "need_clip": True,
            "persistable": True,
            "trainable": False,
        }
        attrs = {key: (flag,) for key, flag in flags.items()}
        return build.op(PARAMETER, [], [type], {**attrs, "parameter_name": next(self.names)})
