"""A small graph, built op by op. Each op runs in the interpreter as it is added, at two sizes."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from pirc.interp.call import Call, Machine, OpFailure, quietly
from pirc.interp.storage import converted
from pirc.ir import DType, Operation, Program, SavedModel, TensorType, Value
from pirc.ops.builder import Builder, IllTyped
from pirc.ops.ports import data_op, fetch_op, number_fetches, parameter_op
from pirc.ops.structure import COMBINE, SPLIT
from pirc.ops.table import OpTable
from pirc.ops.versions import NEWEST_FORMAT
from pirc.saved.weights import Weights
from pirc.targets.kernel_table import kernels_of

Item = TypeVar("Item")
Size = tuple[int, int]  # in the first run and in the second
_MOST_ELEMENTS = 20_000
_LARGEST = 1e3


class Unfit(Exception):
    """The choices made so far give no valid graph."""


def require(claim: object) -> None:
    if not claim:
        raise Unfit


class Graph:
    """Types are declared as Paddle would: from the operands' declared types and constants alone."""

    def __init__(self, seed: str) -> None:
        self.dice = random.Random(seed)
        self.numbers = np.random.default_rng(self.dice.getrandbits(64))
        self.program = Program()
        self.program.saved, self.program.paddle_version = SavedModel("json", NEWEST_FORMAT), "3.3"
        self.program.weights = self.weights = Weights()
        self.build = Builder(self.program, OpTable("3.3"))
        self.feeds: tuple[dict[str, Any], ...] = ({}, {})
        self.expected: tuple[list[Any], ...] = ([], [])
        self.contents: dict[Value, list[Any]] = {}  # in each run

    def pick(self, *options: Item) -> Item:
        return self.dice.choice(options)

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def sizes(self, x: Value) -> list[Size]:
        first, second = self.contents[x]
        return list(zip(first.shape, second.shape, strict=True))

    def input(self, sizes: Sequence[Size], dtype: DType, shape: Sequence[int] | None = None) -> Value:
        """An axis is declared open where its two sizes differ, and where `shape` has it so."""
        require(all(map(min, sizes)))  # an open size is taken to be at least 1
        name = f"x{len(self.feeds[0])}"
        stated = shape or [first for first, _ in sizes]
        declared = [-1 if first != second or size < 0 else first for (first, second), size in zip(sizes, stated)]  # noqa: B905
        op = self._append(data_op(self.build, name, self.build.tensor(declared, dtype)))
        for run, feed in enumerate(self.feeds):
            feed[name] = self._random([size[run] for size in sizes], dtype)
        self.contents[op.result] = [feed[name] for feed in self.feeds]
        return op.result

    def weight(self, shape: Sequence[int], dtype: DType, scale: float = 1, is_positive: bool = False) -> Value:
        require(min(shape, default=1) > 0)
        name, array = f"w{len(self.weights)}", self._random(shape, dtype)
        if dtype.is_float:
            array = converted(np.abs(array) + 0.5 if is_positive else array * scale, dtype)
        self.weights[name] = array
        op = parameter_op(self.build, name, self.build.tensor(shape, dtype))
        self.program.block.insert_before(self.program.block.first, op)
        self.contents[op.result] = [array, array]
        return op.result

    def _random(self, shape: Sequence[int], dtype: DType) -> Any:
        require(np.prod(shape) <= _MOST_ELEMENTS)
        if dtype.is_float:
            return converted(self.numbers.standard_normal(shape), dtype)
        low, high = {DType.UINT8: (0, 256), DType.INT8: (-128, 128), DType.BOOL: (0, 2)}.get(dtype, (-9, 10))
        return converted(self.numbers.integers(low, high, shape), dtype)

    def full(self, number: float, dtype: DType = DType.FLOAT32, shape: Sequence[int] = (1,)) -> Value:
        return self._run(self.build.full(number, dtype, shape))[0]

    def op(self, name: str, *operands: Any, **attrs: Any) -> Value:
        """The first result. A list of integers, a list of values and a number become what Paddle makes of them."""
        values = list(map(self._operand, operands))
        kernels, first = kernels_of(f"pd_op.{name}"), values[0]
        if kernels and first is not None:
            item = first.op.operand(0) if first.op and first.op.name == COMBINE else first
            require(name == "where" or dtype_of(item) in kernels.cpu)
        try:
            result = self._run(self.build.op(f"pd_op.{name}", values, None, attrs))[0]
        except IllTyped:
            raise Unfit from None
        if "strides" in attrs or name.endswith("_interp"):  # no window is larger than its image
            require(all(0 not in array.shape[1:] for array in self.contents[result]))
        return result

    def items(self, vector: Value) -> list[Value]:
        op = self._append(self.build.op(SPLIT, [vector]))
        self.contents |= {item: [run[item.index] for run in self.contents[vector]] for item in op.results}
        return op.results

    def _operand(self, given: Any) -> Value | None:
        if given is None or isinstance(given, Value):
            return given
        if isinstance(given, int | float):
            return self.full(given, DType.INT32 if isinstance(given, int) else DType.FLOAT32)
        if not (given and isinstance(given[0], Value)):
            return self._run(self.build.full_int_array(given))[0]
        vector = self._append(self.build.op(COMBINE, given)).result
        self.contents[vector] = [[self.contents[item][run] for item in given] for run in (0, 1)]
        return vector

    def _run(self, op: Operation) -> list[Value]:
        try:
            call = Call(self._append(op), self.build.table)
            with quietly():
                runs = [call([each and self.contents[each][run] for each in op.operands], Machine()) for run in (0, 1)]
        except OpFailure:
            raise Unfit from None
        for array in (run[0] for run in runs if not isinstance(run[0], list)):
            require(array.size <= _MOST_ELEMENTS and (array.dtype.kind != "f" or (np.abs(array) < _LARGEST).all()))
        self.contents |= {result: [run[result.index] for run in runs] for result in op.results}
        return op.results

    def _append(self, op: Operation) -> Operation:
        self.program.block.append(op)
        return op

    def finish(self, outputs: Sequence[Value]) -> None:
        for index, value in enumerate(outputs):
            self._append(fetch_op(self.build, f"y{index}", value))
            for run, arrays in enumerate(self.expected):
                arrays.append(self.contents[value][run])
        number_fetches(self.program, self.build)
        for line, op in enumerate(self.program.walk(), 2):
            op.line = line


def shape_of(x: Value) -> tuple[int, ...]:
    assert isinstance(x.type, TensorType)
    return x.type.shape


def rank_of(x: Value) -> int:
    return len(shape_of(x))


def dtype_of(x: Value) -> DType:
    assert isinstance(x.type, TensorType)
    return x.type.dtype
