"""Builds the ops that take the place of one op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pirc.ir import DType, Operation, Place, Value
from pirc.ops.builder import IllTyped
from pirc.ops.structure import COMBINE, KEEP_KEY
from pirc.ops.tensors import Tensor
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets.lowering import Lowering

# A list of integers becomes a `full_int_array`, one of values a `vec`, and a number a `full`.
Operand = Value | Sequence[int] | Sequence[Value] | float | None
KEPT = {KEEP_KEY: True}  # the attribute of an op that looks useless, and that no pass may drop


class Replacement:
    """Nothing changes until a method that says so is called, so a cure may refuse at any step before."""

    def __init__(self, op: Operation, rewriter: Rewriter, lowering: Lowering) -> None:
        self.op = op
        self.rewriter = rewriter
        self.lowering = lowering  # as it was when the fault was found
        self._new_ops: list[Operation] = []

    def tensor(self, value: Value) -> Tensor:
        if (tensor := self.rewriter.types.tensor(value)) is None:
            raise Refusal(f"{value} is no dense tensor")
        return tensor

    def make(self, name: str, *operands: Operand, **attrs: Any) -> Value:
        """The first result of a new op, which belongs to the layer of the old one."""
        values = list(map(self._value, operands))
        if "struct_name" in self.op.attrs:
            attrs = {"struct_name": self.op.attrs.entries["struct_name"], **attrs}
        try:
            return self._add(self.rewriter.build.op(name if "." in name else f"pd_op.{name}", values, None, attrs))
        except IllTyped as error:
            raise Refusal(str(error)) from None

    def again(self, *operands: Operand, **changes: Any) -> Value:
        """The old op, with these as its first operands and with these attributes changed."""
        rest = self.op.operands[len(operands) :]
        return self.make(self.op.name, *operands, *rest, **{**self.op.attrs.entries, **changes})

    def full(self, number: float, dtype: DType, shape: Sequence[int] = ()) -> Value:
        return self._add(self.rewriter.build.full(number, dtype, shape))

    def literal(self, numbers: Sequence[float], dtype: DType, shape: Sequence[int]) -> Value:
        attrs = {"dtype": dtype, "place": Place("cpu"), "shape": tuple(shape), "values": tuple(numbers)}
        return self.make("assign_value_", self.full(0, dtype, shape), **attrs)

    def _value(self, operand: Operand) -> Value | None:
        if operand is None or isinstance(operand, Value):
            return operand
        if isinstance(operand, int | float):
            return self.full(operand, DType.INT32 if isinstance(operand, int) else DType.FLOAT32, (1,))
        if values := [item for item in operand if isinstance(item, Value)]:
            return self._add(self.rewriter.build.op(COMBINE, values))
        return self._add(self.rewriter.build.full_int_array([item for item in operand if isinstance(item, int)]))

    def _add(self, op: Operation) -> Value:
        op.line = self.op.line
        self._new_ops.append(op)
        return op.result

    def replace(self, *values: Value) -> None:
        """Put the new ops in. These of their results take the names, types and users of the old op's."""
        self._insert(dict(zip(self.op.results, values, strict=False)))
        self.rewriter.erase(self.op)

    def replace_itself(self, *operands: Operand, **changes: Any) -> None:
        """Put in the old op as `again` makes it."""
        values = [*map(self._value, operands), *self.op.operands[len(operands) :]]
        types = [result.type for result in self.op.results]
        copy = self.rewriter.build.op(self.op.name, values, types, {**self.op.attrs.entries, **changes})
        self._add(copy)
        self.replace(*copy.results)

    def keep_from_fusing(self, value: Value) -> None:
        """Put in a second reader. Paddle fuses only through a value that has one, and drops this one afterwards."""
        self.make("numel", value, **KEPT)
        self._insert({})

    def feed(self, slot: int, value: Value) -> None:
        """Put the new ops in, and have the old one read this."""
        self._insert({})
        operands = list(self.op.operands)
        operands[slot] = value
        self.rewriter.set_operands(self.op, operands)

    def _insert(self, taken: dict[Value, Value]) -> None:
        assert self.op.block is not None
        self.rewriter.insert_replacements(self.op.block, dict.fromkeys(self._new_ops, self.op), taken)
        self._new_ops = []

    def in_float64(self) -> None:
        """Put in the old op at a width for which oneDNN has no kernel, so that Paddle's own runs."""
        x = self.op.operand(0)
        self.replace(
            self.make("cast", self.again(self.make("cast", x, dtype=DType.FLOAT64)), dtype=self.tensor(x).dtype)
        )
