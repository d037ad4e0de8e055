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
from pirc.analysis.training import optimizer_ops, updates
from pirc.analysis.types import Types
from pirc.check.equivalence import compare
from pirc.check.seeding import SPREAD_COUNT, Seeder
from pirc.check.updates import changes
from pirc.interp.interpreter import Interpreter, Run
from pirc.interp.limits import Limits
from pirc.interp.storage import arrays_in
from pirc.ir import DType, Operation, Program
from pirc.ops import traits
from pirc.ops.kernel import set_inplace
from pirc.ops.structure import FULL, FULL_INT_ARRAY, is_persistable
from pirc.ops.table import OpTable
from pirc.text.printer import print_program

Edit = Callable[[Operation], object]

_CORPUS = Path(__file__).parents[1] / "tests/corpus"
_SIBLINGS = [
    "relu relu6", "sigmoid tanh", "sin cos", "silu swish relu", "exp expm1", "sqrt rsqrt", "floor ceil", "abs square",
    "add subtract", "multiply divide", "maximum minimum", "greater_than greater_equal", "less_than less_equal",
    "equal not_equal", "logical_and logical_or", "max min", "argmax argmin", "softmax log_softmax",
    "relu_grad tanh_grad sigmoid_grad gelu_grad", "add_grad subtract_grad multiply_grad", "mean_grad sum_grad",
    "softmax_grad log_softmax_grad", "sin_grad cos_grad square_grad", "hardswish_grad softsign_grad",
    "tanh_double_grad sigmoid_double_grad", "adam_ adamw_",
]  # fmt: skip
_STATE_PAIRS = [("moment1", "moment2"), ("beta1_pow", "beta2_pow"), ("mean_square", "moment"), ("grad", "velocity")]
_ORACLE_TRIALS = 3 * SPREAD_COUNT
_RTOL = 1e-4
_NOISE_MARGIN = 10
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
        yield "operands swapped", "", _swapping(0, 1)
    if first and op.results and op.result.uses and op.result.type is first.type:
        yield "op skipped", "", lambda op: op.result.replace_uses_with(op.operand(0))
    named = dict(zip(facts.operands, op.operands, strict=False))
    incoming = named.get("out_grad")
    if incoming and incoming is not first and op.result.uses and op.result.type is incoming.type:
        slot = facts.operands.index("out_grad")
        yield "op skipped", "", lambda op: op.result.replace_uses_with(op.operand(slot))
    for pair in _STATE_PAIRS:
        if all(map(named.get, pair)):
            yield "operands swapped", " and ".join(pair), _swapping(*map(facts.operands.index, pair))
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


def _swapping(first: int, second: int) -> Edit:
    def swap(op: Operation) -> None:
        operands = list(op.operands)
        operands[first], operands[second] = operands[second], operands[first]
        op.set_operands(operands)

    return swap


def _doubts(subject: AnalysisContext) -> int:
    types = Types(subject.program, subject.table)
    return len(types.faults) + len(types.doubted)


class _Oracle:
    def __init__(self, original: AnalysisContext) -> None:
        interpreter = Interpreter(original)
        seeder, scales = Seeder([interpreter], {}, Limits(), seed=1234), random.Random(0)
        self.runs: list[tuple[dict[str, Any], Run]] = []
        seeder.first_run(partial(interpreter.run, tolerates_types=True))
        self.noise: list[dict[str, float]] = []  # for each run, in each input that a training step updates
        updated, state, idle = updates(original), dict[str, Any](), set[str]()
        wide = Interpreter(_widened(original.program)) if updated else interpreter
        for trial in range(_ORACLE_TRIALS):
            # An optimiser's state goes on from trial to trial, as in a training run of twelve steps.
            inputs = seeder.inputs(trial, resizes=True) | (state if trial % SPREAD_COUNT else {})
            for name, port in seeder.ports.items():
                is_data = port.kind == "data" and not is_persistable(port.value)
                if trial >= SPREAD_COUNT and is_data and np.asarray(inputs[name]).dtype == np.float32:
                    inputs[name] = inputs[name] * np.float32(10 ** scales.uniform(-2, 2))
            try:
                self.runs.append((inputs, interpreter.run(inputs, tolerates_types=True)))
            except pirc.PirError:
                continue
            left = self.runs[-1][1].inputs
            exact = wide.run(inputs, tolerates_types=True).inputs if updated else {}
            self.noise.append({name: _NOISE_MARGIN * _largest_gap(exact[name], left[name]) for name in updated})
            state = seeder.optimizer_state.left_by(left)
            if not trial:
                # A bias before a batch norm has no gradient on paper, so no edit to its update changes anything.
                idle = {name for name in updated if self.noise[0][name] >= _largest_gap(inputs[name], exact[name])}
            self.noise[-1] |= dict.fromkeys(idle, np.inf)

    def verdict(self, mutant: AnalysisContext) -> str:
        interpreter, largest = Interpreter(mutant), 0.0
        for (inputs, expected), noise in zip(self.runs, self.noise, strict=True):
            try:
                got = interpreter.run(inputs, tolerates_types=True)
            except pirc.PirError:
                return _MISSED
            pairs = [(expected.outputs[name], got.outputs[name]) for name in expected.outputs]
            for name in expected.overwritten | got.overwritten:
                pair = expected.inputs[name], got.inputs[name]
                if name not in noise:
                    pairs.append(pair)
                elif _largest_gap(*pair) > noise[name]:
                    pairs.append(changes(expected.starts[name], *pair, DType.FLOAT32))
            largest = max([largest, *(_error(*pair) for pair in pairs)])
            if largest > 2 * _RTOL:  # rtol and atol together
                return _MISSED
        return _SLIGHT if largest else _SAME


def _widened(step: Program) -> Program:
    """In float64, which tells how much of an update is rounding."""
    return pirc.parse(print_program(step).replace("f32>", "f64>").replace("float32", "float64"))


def _largest_gap(old: Any, new: Any) -> float:
    finite = np.isfinite(old)
    return float(np.nan_to_num(np.abs(old[finite].astype(float) - new[finite]), nan=np.inf).max(initial=0))


def _error(expected: Any, got: Any) -> float:
    """Relative to the largest finite number."""
    errors = [0.0]
    for old, new in zip(arrays_in(expected), arrays_in(got), strict=True):
        if old.shape != new.shape:
            return np.inf
        gap = _largest_gap(old, new)
        errors.append(gap and gap / max(np.abs(old[np.isfinite(old)].astype(float)).max(), 1e-30))
    return max(errors)


def _verdicts(path: Path, count: int) -> Iterator[tuple[str, str, str]]:
    original = AnalysisContext(pirc.load(path))
    ops, doubts, oracle = original.program.walk(), _doubts(original), None
    candidates = [(index, *edit) for index, op in enumerate(ops) for edit in _edits(op, original.table)]
    optimizers = optimizer_ops(original)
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
        if ops[index] in optimizers or ops[index].name.endswith("_grad"):
            kind = "in an optimiser" if ops[index] in optimizers else "in a gradient op"
        yield kind, verdict, f"{path}:{ops[index].line}: {ops[index].name} {words}"
        if not (count := count - 1):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="printed programs or saved models")
    parser.add_argument("--count", type=int, default=30, help="mutants of each program")
    parser.add_argument("--missed", action="store_true", help="list the mutants that were missed")
    arguments = parser.parse_args()
    tally: Counter[tuple[str, str]] = Counter()
    patterns = "run/*/*.pir", "models/*/model.json", "steps/*.pir"
    for path in arguments.programs or sorted(path for pattern in patterns for path in _CORPUS.glob(pattern)):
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
