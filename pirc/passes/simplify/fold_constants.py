"""Run pure ops on constants now, and keep their results.

(%1) = parameter "w"            →    (%2) = parameter "folded_5d41…"
(%2) = transpose(%1)

A result becomes a new parameter where the program has weights. Printed text has none, so there only a result whose
elements are all equal is kept, as a `full`. An op is left alone if its result is implementation-defined.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pirc.analysis.effects import effect_of
from pirc.errors import PirError
from pirc.ir import NULL_TYPE, DType, Operation, Place, Program, TensorType, Type, Value, VectorType
from pirc.ops import traits
from pirc.ops.constants import FULL, FULL_INT_ARRAY
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import COMBINE, FED_INPUTS, INPUTS, OUTPUTS, PARAMETER, SPLIT, is_persistable, port_name
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.passes.simplify.sensitivity import Hazard, Sensitivity
from pirc.rewrite.rewriter import Rewriter

_SOURCES = (FULL, FULL_INT_ARRAY, PARAMETER)
_FULL_DTYPES = (DType.BOOL, DType.INT32, DType.INT64, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)
_EXACT_IN_A_DOUBLE = 2**53


@dataclass(frozen=True)
class FoldOptions:
    """The options of `fold-constants`."""

    max_bytes: int = option(
        1 << 20, help="by how many bytes an op's results may outgrow the weights that they come from"
    )


@register_pass("fold-constants", aliases=["constant_folding_pass"], options=FoldOptions)
def fold_constants(program: Program, rewriter: Rewriter, options: FoldOptions) -> None:
    """Evaluate pure ops on constants and never-written parameters."""
    folder = _Folder(rewriter, options.max_bytes)
    foldable = [op for op in _candidates(program) if folder.admits(op)]
    folder.evaluate(foldable)
    # Backwards, so that only the last op of a constant chain leaves a tensor behind.
    for op in reversed(foldable):
        if op.block is not None:
            folder.fold(op)


def _image_sizes(op: Operation) -> list[tuple[int, ...]]:
    """Return the height and width of each operand of a `prior_box`, if they are fixed. It reads nothing else."""
    sizes = [getattr(value.type, "shape", ())[2:] for value in op.inputs] if op.name == "pd_op.prior_box" else []
    return sizes if all(len(pair) == 2 and min(pair) > 0 for pair in sizes) else []


def _read(op: Operation) -> list[Value]:
    """Return the operands that must be constant for the op's results to be constant."""
    return [] if _image_sizes(op) else op.inputs


def _candidates(program: Program) -> list[Operation]:
    """Quickly find the ops that may be constant. It skips the many constants that only feed a non-constant op."""
    found: dict[Operation | None, bool] = {}
    for op in program.select(lambda op: op.name not in FED_INPUTS):
        for operand in () if op.name == "pd_op.prior_box" and _image_sizes(op) else op.operands:
            if operand is not None and operand.op not in found:
                break
        else:
            found[op] = op.name not in _SOURCES
            if op.operands:
                found.update((operand.op, True) for operand in _read(op))
    return [op for op, is_wanted in found.items() if op and is_wanted]


def contents_of(value: Value, rewriter: Rewriter) -> Any:
    """Compute the array of a value that depends only on constants and weights, or return None."""
    ops: set[Operation] = set()
    pending = [value]
    while pending:
        if (op := pending.pop().op) is None or op.name in FED_INPUTS:
            return None
        if op not in ops:
            ops.add(op)
            pending += _read(op)
    folder = _Folder(rewriter, FoldOptions.max_bytes)
    contents: dict[Value | None, Any] = {None: None}
    for op in sorted(ops, key=Operation.position):
        if not folder.admits(op):
            return None
        contents.update(zip(op.results, folder.run(op, [*map(contents.get, op.operands)]), strict=True))
    return None if isinstance(contents[value], str) else contents[value]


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
        self.refusals: dict[Operation, str | None] = {}  # for each op that might be folded; None where it can be
        self.numbers: dict[Value, float] = {}  # the results that become a `full`
        self.arrays: dict[Value, Any] = {}  # the results that may become a parameter
        self.folded_uses = Counter[Value]()
        self.rebound = set(map(port_name, self.program.find(*OUTPUTS))) if self.program.weights is not None else set()

    def admits(self, op: Operation) -> bool:
        """Whether the op's results are constant. Call it on ops in printed order."""
        if not all(operand in self.weight_bytes for operand in _read(op)) or op.regions or is_kernel(op):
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
        if op.name in traits.QUANTIZES:
            self.rewriter.report.missed(op, "fold-constants", "engines look for quantisation ops in pairs")
            return False
        made = sum(filter(None, sizes))
        from_weights = made if op.name == PARAMETER else sum(self.weight_bytes[value] for value in set(_read(op)))
        if made > from_weights + self.max_bytes:
            if op.name not in _SOURCES:
                self.rewriter.report.missed(op, "fold-constants", f"it makes {made:,} bytes, which is over max-bytes")
            return False
        self.weight_bytes.update(
            (result, min(from_weights, size or 0)) for result, size in zip(op.results, sizes, strict=True)
        )
        return True

    def _obstacle(self, result: Value) -> str | None:
        if self.rewriter.context.is_kept(result):
            return self.rewriter.why_kept(result)
        # What leaves the program, or enters control flow, may be overwritten by whoever gets it.
        escape = next(
            (user for user in result.users if user.regions or user.name in OUTPUTS or user.name[:3] == "cf."), None
        )
        return f"{escape.citation} needs {result} in a buffer of its own" if escape else None

    def _wanted(self, op: Operation) -> list[Value]:
        return [result for result in op.results if self.rewriter.is_needed(result)]

    def evaluate(self, foldable: list[Operation]) -> None:
        """Decide which ops can be folded. Only the tensors that a later op reads, or that may be stored, are held."""
        readers, schedule = Counter[Value](), []
        for op in reversed(foldable):
            wanted = [] if op.name in (*_SOURCES, COMBINE) else self._wanted(op)
            if wanted and not any(isinstance(result.type, VectorType) for result in wanted):
                self.refusals[op] = next(filter(None, map(self._obstacle, wanted)), None)
            if self._is_folded(op) or any(readers[result] for result in op.results):
                readers.update(_read(op))
                schedule.append(op)
        contents: dict[Value | None, Any] = {None: None}
        for op in reversed(schedule):
            results = self.run(op, [*map(contents.get, op.operands)])
            contents.update((result, each) for result, each in zip(op.results, results, strict=True) if readers[result])
            if self._is_folded(op):
                self.refusals[op] = next(
                    filter(None, (self._keep(each, results[each.index]) for each in self._wanted(op))), None
                )
            for value in _read(op):
                self.rewriter.parameters.release(value)
                readers[value] -= 1
                if not readers[value]:
                    del contents[value]
            if self._is_folded(op):
                self._release_operands(op)

    def _is_folded(self, op: Operation) -> bool:
        return self.refusals.get(op, "") is None

    def _release_operands(self, op: Operation) -> None:
        """Forget the arrays that only this op needed, since it is going to be folded."""
        for value in op.inputs:
            self.folded_uses[value] += 1
            if self.folded_uses[value] == len(value.uses):
                self.arrays.pop(value, None)
                if value.op and value.op.name == COMBINE and not self.rewriter.context.is_kept(value):
                    self._release_operands(value.op)

    def run(self, op: Operation, operands: list[Any]) -> list[Any]:
        """Evaluate an op. If that is not possible, each result is a string that says why."""
        from pirc.interp.implementation_defined import why_implementation_defined
        from pirc.interp.interpreter import evaluate

        if sizes := _image_sizes(op):
            import numpy as np

            operands = [np.broadcast_to(np.float32(0), (1, 1, *pair)) for pair in sizes]
        reason = next((operand for operand in operands if isinstance(operand, str)), None)
        if reason is None:
            if op.name == PARAMETER:
                return [(self.program.weights or {})[port_name(op)]]
            try:
                results = evaluate(op, operands, self.rewriter.table)
                doubt = why_implementation_defined(op, operands, results)
                if not (reason := f"{op.citation} {doubt}" if doubt else self._rounding_obstacle(op, operands)):
                    return results
            except PirError as error:
                reason = error.message
        return [reason] * len(op.results)

    def _rounding_obstacle(self, op: Operation, operands: list[Any]) -> str | None:
        """Say why the op must not be folded if Paddle may round it differently, or return None.

        NumPy's last digit of a logarithm or a long sum need not be Paddle's, and a comparison could show that.
        """
        from pirc.interp.implementation_defined import is_rounded_alike

        if is_rounded_alike(op, operands):
            return None
        hazards = (self.rewriter.context.analysis(Sensitivity).hazards(result) for result in op.results)
        edge = next((each[Hazard.EDGE] for each in hazards if Hazard.EDGE in each), None)
        return f"Paddle may round it in another way, and {edge.citation} {Hazard.EDGE.value}" if edge else None

    def _keep(self, result: Value, content: Any) -> str | None:
        """Note the constant that would replace the result, or say why there can be none."""
        if isinstance(content, str):
            return content
        type = result.type
        if not isinstance(type, TensorType):
            return f"{result} is not a tensor"
        if not self.weight_bytes[result] and type.dtype in _FULL_DTYPES and content.size:
            number, bits = content.flat[0].item(), content.view(f"u{content.itemsize}")
            if (bits == bits.flat[0]).all() and (type.dtype.is_float or abs(number) < _EXACT_IN_A_DOUBLE):
                self.numbers[result] = float(number)
                return None
        if self.program.weights is None:
            return "its elements differ, and text holds no weights"
        # Paddle infers shapes from the ops that make its integer operands, and could not from a parameter.
        if not (self.weight_bytes[result] or type.dtype.is_float):
            return "its elements differ, and it may be a size"
        self.arrays[result] = content
        return None

    def fold(self, op: Operation) -> None:
        wanted = self._wanted(op)
        if op not in self.refusals or not wanted:
            return
        if reason := self.refusals[op]:
            self.rewriter.report.missed(op, "fold-constants", reason)
            return
        self.rewriter.report.applied(op, "fold-constants", f"{op.name} is constant")
        for result in wanted:
            constant = self._constant(result)
            constant.adopt_result(0, result)
            constant.line = op.line
            self.rewriter.insert_before((constant.name == PARAMETER and self.program.block.first) or op, constant)
        self.rewriter.erase(op)

    def _constant(self, result: Value) -> Operation:
        type = result.type
        assert isinstance(type, TensorType)
        if result in self.arrays:
            return self.rewriter.parameters.make(self.arrays.pop(result), type)
        attrs = {
            "dtype": type.dtype,
            "place": Place("undefined", 0),
            "shape": type.shape,
            "value": self.numbers[result],
        }
        return self.rewriter.build.op(FULL, [], [type], attrs)
