"""Run each op that the inplace pass may rewrite, and its variant, in real Paddle, and compare their numbers.

usage: PADDLE_PYTHON=… python -m tools.paddle_checks.inplace_variants [--all] [OP…]

Exit status 1 means that a variant which the pass chooses is wrong, and needs a `variant_fault`.
With --all the variants that have one are run too, to see whether a newer Paddle has mended them.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from pirc.engines.client import Paddle
from pirc.ir import DType, Operation, Place, Program, TensorType, Value, vector_type
from pirc.jobs.optimizing import run_passes
from pirc.ops import traits
from pirc.ops.builder import Builder
from pirc.ops.registry import all_definitions, redefine
from pirc.ops.structure import COMBINE, DATA, FETCH, PARAMETER
from pirc.ops.table import OpFacts, OpTable, registered_names
from pirc.saved.weights import Weights
from tools.paddle_checks.running import difference, run_twice, started_paddle
from tools.paddle_checks.variant_cases import ATTRIBUTES, CASES, Case, N, Operand, Tensor

TABLE = OpTable("3.3", is_exact=True)
CHANNELS = 32  # enough for oneDNN to lay them out in blocks
CONVOLUTION = {
    "strides": (1, 1), "paddings": (0, 0), "padding_algorithm": "EXPLICIT", "dilations": (1, 1), "groups": 1,
    "data_format": "NCHW",
}  # fmt: skip
DTYPES = (DType.FLOAT32, DType.INT64, DType.BOOL, DType.COMPLEX64)


class Variation(NamedTuple):
    title: str
    case: Case
    dtype: DType = DType.FLOAT32
    is_dynamic: bool = False
    kept: str = ""  # an operand that is the caller's, so that another must be reused
    repeats: bool = False  # operands of one type are one value
    convolves: bool = False  # operands come from a convolution, and so in the predictor have a layout of oneDNN's


def variations(facts: OpFacts) -> Iterator[Variation]:
    cases = CASES.get(facts.name.removeprefix("pd_op."), [Case()])
    for number, case in enumerate(cases):
        yield Variation(f"case {number}", case)
        yield Variation(f"case {number} with an unknown size", case, is_dynamic=True)
    case = cases[0]
    for dtype in DTYPES[1:] if "grad" not in facts.name else ():
        yield Variation(str(dtype), case, dtype)
    if facts.name in traits.ELEMENTWISE and len(facts.operands) - len(facts.mutable_attributes) > 1:
        yield from (Variation(f"one {dtype} value twice", case, dtype, repeats=True) for dtype in DTYPES[:3])
    image, gate = Tensor((N, CHANNELS, 3, 3)), Tensor((N, CHANNELS, 1, 1))
    if case.usual == Tensor() and "grad" not in facts.name:
        yield Variation("after a convolution", case._replace(usual=image), convolves=True)
    if facts.name not in traits.BROADCASTING:
        return
    for name in "xy":
        yield Variation(f"{name} a gate", Case({**case.operands, name: gate}, usual=image), convolves=True)
    # Paddle's own rule takes two sizes of -1 to be equal.
    for rows in (2, 300):
        outgrown = Case({**case.operands, "x": Tensor(batch=1)}, usual=Tensor(batch=rows))
        yield Variation(f"one row against {rows}", outgrown, is_dynamic=True)
    row, wrapped = Tensor((37,)), Tensor((1, 37))
    for dtype in DTYPES[:3]:
        shapes = {"a row": {"y": row}, "a scalar": {"y": Tensor(())}, "a column": {"y": Tensor((N, 1))}}
        for title, operands in shapes.items():
            yield Variation(f"{dtype} with {title}", case._replace(operands={**case.operands, **operands}), dtype, True)
        yield Variation(f"{dtype} that gains an axis", Case({**case.operands, "x": row}, usual=wrapped), dtype)
        if facts.name in traits.COMMUTATIVE:
            yield Variation(f"{dtype} swapped", case, dtype, kept="x")
            yield Variation(f"{dtype} swapped with a row", Case({"x": row}), dtype, True)


class Trial:
    """A program that runs one op on copies of its inputs, and what to feed it."""

    def __init__(self, facts: OpFacts, variation: Variation) -> None:
        self.variation, self.program = variation, Program()
        self.builder, self.random = Builder(self.program, TABLE), np.random.default_rng(0)
        self.feed: dict[str, Any] = {}
        self.made: dict[Tensor, Value] = {}
        kernel = self.random.uniform(-0.2, 0.2, (CHANNELS, CHANNELS, 1, 1))
        self.program.weights = Weights({"kernel": kernel})
        kernel_type = self.builder.tensor(kernel.shape, DType.FLOAT32)
        self.kernel = self.add(self.builder.op(PARAMETER, [], [kernel_type], {"parameter_name": "kernel"})).result
        case = variation.case
        operands = [self.operand(name, case.operands.get(name, case.usual)) for name in facts.operands]
        results = [case.results.get(index, case.usual) for index in range(len(facts.results))]
        attrs = {key: case.attrs[key] if key in case.attrs else ATTRIBUTES[key] for key in facts.attributes}
        types = [self.type(result or case.usual) for result in results]
        op = self.add(self.builder.op(facts.name, operands, types, attrs))
        self.outputs = {value: result for value, result in zip(op.results, results, strict=True) if result}
        for column, value in enumerate(self.outputs):
            self.add(self.builder.op(FETCH, [value], [value.type], {"name": f"output_{column}", "col": column}))

    def add(self, op: Operation) -> Operation:
        self.program.block.append(op)
        return op

    def type(self, tensor: Tensor) -> TensorType:
        shape = tensor.shape if self.variation.is_dynamic else tensor.actual_shape
        return self.builder.tensor(shape, tensor.dtype or self.variation.dtype)

    def operand(self, name: str, operand: Operand) -> Value | None:
        if isinstance(operand, Tensor):
            return self.tensor(name, operand)
        if isinstance(operand, list):
            items = [self.tensor(f"{name}_{index}", item) for index, item in enumerate(operand)]
            return self.add(self.builder.op(COMBINE, items, [vector_type(item.type for item in items)])).result
        if isinstance(operand, float):
            return self.add(self.builder.full(operand)).result
        return None if operand is None else self.add(self.builder.full_int_array(cast(Any, operand))).result

    def tensor(self, name: str, tensor: Tensor) -> Value:
        if self.variation.repeats and tensor in self.made:
            return self.made[tensor]
        type = self.type(tensor)
        low, high = tensor.bounds or ((1, 6) if type.dtype.is_integer else (-1, 1.5))
        numbers = self.random.uniform(low, high, tensor.actual_shape)
        self.feed[name] = np.asarray(numbers > 0.2 if type.dtype is DType.BOOL else numbers).astype(str(type.dtype))
        attrs = {"name": name, "shape": type.shape, "dtype": type.dtype, "place": Place("undefined", 0)}
        value = self.add(self.builder.op(DATA, [], [type], attrs)).result
        if self.variation.convolves and type.rank == 4:
            return self.add(self.builder.op("pd_op.conv2d", [value, self.kernel], [type], CONVOLUTION)).result
        if name != self.variation.kept:
            value = self.made[tensor] = self.add(self.builder.op("pd_op.assign", [value], [type])).result
        return value

    def is_as_declared(self, arrays: list[Any]) -> bool:
        """The types are guessed: `sqrt` of integers, say, gives floats, which no pass would put in their place."""
        declared = [(tensor.actual_shape, self.type(tensor).dtype) for tensor in self.outputs.values()]
        return declared == [(array.shape, str(array.dtype)) for array in arrays[: len(declared)]]


def sweep(facts: OpFacts, paddle: Paddle) -> tuple[Counter[str], list[str]]:
    """How many pairs of runs each engine compared, and how those that differ do."""
    compared, faults = Counter[str](), []
    for variation in variations(facts):
        try:
            trial = Trial(facts, variation)
        except KeyError:  # an attribute for which there is no value to try
            continue
        rewritten = trial.program.clone()
        for mode in ("max", "safe"):
            run_passes(rewritten, f"inplace{{mode={mode}}}")
        for engine in ("executor", "onednn") if rewritten.find(facts.name + "_") else ():
            want = run_twice(paddle, trial.program, trial.feed, engine)
            if isinstance(want, str) or not trial.is_as_declared(want):
                break
            if not facts.is_random:  # the predictor's second `index_put` starts from the result of its first
                want = want[: len(trial.outputs)] * 2
            compared[engine] += 1
            if fault := difference(want, run_twice(paddle, rewritten, trial.feed, engine)):
                faults.append(f"{variation.title}, {engine}: {fault}")
    return compared, faults


def main() -> int:
    arguments = sys.argv[1:]
    if "--all" in arguments:
        arguments.remove("--all")
        for name, entry in list(all_definitions().items()):
            redefine(name, entry._replace(variant_fault=None))
    names = [f"pd_op.{name}" for name in arguments] or registered_names(TABLE.version)
    pairs = [(TABLE.lookup(name), TABLE.lookup(name + "_")) for name in names]
    ops = [op for op, variant in pairs if op and variant and len(op.operands) == len(variant.operands)]
    untried, wrong, total = [], 0, Counter[str]()
    with started_paddle() as paddle:
        for facts in ops:
            compared, faults = sweep(facts, paddle)
            total, wrong = total + compared, wrong + bool(faults)
            if not compared:
                untried.append(facts.name.removeprefix("pd_op."))
            for fault in faults:
                print(f"{facts.name}_: {fault}", flush=True)
    print(f"{len(ops) - len(untried)} variants, {wrong} wrong; comparisons: {dict(total)}")
    print(f"never chosen, or could not be run: {' '.join(untried) or 'none'}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
