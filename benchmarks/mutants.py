"""How many programs with one op changed `pirc check` catches. The aim is 99% of those that change anything.

python -m benchmarks.mutants [--count N] [--missed] [PROGRAM ...]

Ill-typed mutants are left out, as too easy. Whether one that was missed changes anything is judged by many more
runs, on other seeds and scales. Those can miss a change too, so the share is an upper bound.
"""

from __future__ import annotations

import argparse
import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pirc
from benchmarks.measure import print_table
from pirc.analysis.context import AnalysisContext
from pirc.analysis.types import Types
from pirc.check.equivalence import compare
from pirc.check.seeding import SPREAD_COUNT, Seeder
from pirc.interp.interpreter import Interpreter, Run
from pirc.interp.limits import Limits
from pirc.interp.storage import arrays_in
from pirc.ir import Operation
from pirc.ops import traits
from pirc.ops.kernel import set_inplace
from pirc.ops.structure import FULL, FULL_INT_ARRAY
from pirc.ops.table import OpTable

Edit = Callable[[Operation], object]

_CORPUS = Path(__file__).parents[1] / "tests/corpus"
_SIBLINGS = [
    "relu relu6", "sigmoid tanh", "sin cos", "silu swish relu", "exp expm1", "sqrt rsqrt", "floor ceil", "abs square",
    "add subtract", "multiply divide", "maximum minimum", "greater_than greater_equal", "less_than less_equal",
    "equal not_equal", "logical_and logical_or", "max min", "argmax argmin", "softmax log_softmax",
]  # fmt: skip
_ORACLE_TRIALS = 3 * SPREAD_COUNT
_RTOL = 1e-4
_CAUGHT, _MISSED, _SLIGHT, _SAME = "caught", "missed", "within tolerance", "no change"


def _edits(op: Operation, table: OpTable) -> Iterator[tuple[str, str, Edit]]:
    """Each with its kind and a description."""
    facts = table.facts(op)
    if facts is None or op.regions or not op.name.startswith("pd_op."):
        return
    for group in (names.split() for names in _SIBLINGS if op.short_name in names.split()):
        other = "pd_op." + group[group.index(op.short_name) - 1]
        yield "another op", other, partial(Operation.rename, name=other)
    if op.name in (FULL, FULL_INT_ARRAY):
        yield from (("a constant", f"value:{new}", _setting("value", new)) for new in _others(op.attrs["value"]))
    elif op.operands and op.name != "pd_op.fetch":
        for key in facts.attributes:
            yield from (("an attribute", f"{key}:{new}", _setting(key, new)) for new in _others(op.attrs.get(key)))
    first, second, *_ = *op.operands, None, None
    if first and second and first is not second and first.type is second.type and op.name not in traits.COMMUTATIVE:
        yield "operands swapped", "", lambda op: op.set_operands([op.operands[1], op.operands[0], *op.operands[2:]])
    if first and op.results and op.result.uses and op.result.type is first.type:
        yield "op skipped", "", lambda op: op.result.replace_uses_with(op.operand(0))
    if table.inplace_variant(op) and first and len(first.uses) > 1:
        yield "made inplace", "", set_inplace
    elif facts.writes and op.results and not any(result.uses for result in op.results):
        yield "write dropped", "", Operation.erase


def _others(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1] if float(value).is_integer() else [value * 1.1]
    return [(*value[:-1], value[-1] + 1)] if type(value) is tuple and value and type(value[-1]) is int else []


def _setting(key: str, value: Any) -> Edit:
    return lambda op: setattr(op, "attrs", op.attrs.updated({key: value}))


def _doubts(subject: AnalysisContext) -> int:
    types = Types(subject.program, subject.table)
    return len(types.faults) + len(types.doubted)


class _Oracle:
    def __init__(self, original: AnalysisContext) -> None:
        interpreter = Interpreter(original)
        seeder, scales = Seeder([interpreter], {}, Limits(), seed=1234), random.Random(0)
        self.runs: list[tuple[dict[str, Any], Run]] = []
        seeder.first_run(partial(interpreter.run, tolerates_types=True))
        for trial in range(_ORACLE_TRIALS):
            inputs = seeder.inputs(trial, resizes=True)
            for name, port in seeder.ports.items():
                if trial >= SPREAD_COUNT and port.kind == "data" and np.asarray(inputs[name]).dtype == np.float32:
                    inputs[name] = inputs[name] * np.float32(10 ** scales.uniform(-2, 2))
            try:
                self.runs.append((inputs, interpreter.run(inputs, tolerates_types=True)))
            except pirc.PirError:
                continue

    def verdict(self, mutant: AnalysisContext) -> str:
        interpreter, largest = Interpreter(mutant), 0.0
        for inputs, expected in self.runs:
            try:
                got = interpreter.run(inputs, tolerates_types=True)
            except pirc.PirError:
                return _MISSED
            pairs = [(expected.outputs[name], got.outputs[name]) for name in expected.outputs]
            pairs += [(expected.inputs[name], got.inputs[name]) for name in expected.overwritten | got.overwritten]
            largest = max([largest, *(_error(*pair) for pair in pairs)])
            if largest > 2 * _RTOL:  # rtol and atol together
                return _MISSED
        return _SLIGHT if largest else _SAME


def _error(expected: Any, got: Any) -> float:
    """Relative to the largest finite number."""
    errors = [0.0]
    for old, new in zip(arrays_in(expected), arrays_in(got), strict=True):
        if old.shape != new.shape:
            return np.inf
        finite = np.isfinite(old)
        gap = np.nan_to_num(np.abs(old[finite].astype(float) - new[finite]), nan=np.inf).max(initial=0)
        errors.append(gap and gap / max(np.abs(old[finite].astype(float)).max(), 1e-30))
    return max(errors)


def _verdicts(path: Path, count: int) -> Iterator[tuple[str, str, str]]:
    original = AnalysisContext(pirc.load(path))
    ops, doubts, oracle = original.program.walk(), _doubts(original), None
    candidates = [(index, *edit) for index, op in enumerate(ops) for edit in _edits(op, original.table)]
    random.Random(0).shuffle(candidates)
    for index, kind, words, edit in candidates:
        mutant = original.snapshot()
        edit(mutant.program.walk()[index])
        try:
            if _doubts(mutant) > doubts:
                continue
            Interpreter(mutant)
        except pirc.PirError:
            continue
        verdict = _CAUGHT
        if compare(original, mutant).is_equal:
            oracle = oracle or _Oracle(original)
            verdict = oracle.verdict(mutant)
        yield kind, verdict, f"{path}:{ops[index].line}: {ops[index].name} {kind} {words}"
        if not (count := count - 1):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="printed programs or saved models")
    parser.add_argument("--count", type=int, default=30, help="mutants of each program")
    parser.add_argument("--missed", action="store_true", help="list the mutants that were missed")
    arguments = parser.parse_args()
    tally: Counter[tuple[str, str]] = Counter()
    for path in arguments.programs or sorted([*_CORPUS.glob("run/*/*.pir"), *_CORPUS.glob("models/*/model.json")]):
        try:
            for kind, verdict, description in _verdicts(path, arguments.count):
                tally.update([(kind, verdict), ("all", verdict)])
                if arguments.missed and verdict == _MISSED:
                    print(description, flush=True)
        except pirc.PirError as error:
            print(f"left out: {error}", flush=True)
    verdicts = _CAUGHT, _MISSED, _SLIGHT, _SAME
    rows = []
    for kind in sorted({kind for kind, _ in tally}, key=lambda kind: (kind == "all", kind)):
        caught, missed, *rest = (tally[kind, verdict] for verdict in verdicts)
        rows.append([kind, caught, missed, *rest, f"{caught / (caught + missed):.1%}" if caught + missed else ""])
    print_table("Mutants that `check` catches", ["change", *verdicts, "share"], rows)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
