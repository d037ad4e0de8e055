"""Builds the ops that take the place of others. Rules, cures and decompositions all make theirs here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pirc.ir import DType, Operation, Place, Type, Value
from pirc.ops.builder import Builder, IllTyped
from pirc.ops.registry import full_name
from pirc.ops.structure import COMBINE
from pirc.rewrite.rule import Refusal

if TYPE_CHECKING:
    from pirc.ops.tensors import Tensor
    from pirc.rewrite.rewriter import Rewriter

# A list of integers becomes a `full_int_array`, one of values a `vec`, and a number a `full`.
Operand = Value | Sequence[int] | Sequence[Value] | float | None
# Where an op came from, which stays true of the ops that replace it.
_INHERITED = ("chunk_id", "op_role", "struct_name")


class Replacement:
    """Builds the ops that will replace `op`.

    The program changes only in `replace`, `insert` and `feed`, so a refusal before those leaves it as it was.
    """

    def __init__(self, op: Operation, rewriter: Rewriter) -> None:
        self.op = op
        self.rewriter = rewriter
        self.builder = Builder(rewriter.program, rewriter.table, False, rewriter.build.type_of)
        self.new_ops: dict[Operation, Operation] = {}  # each with the old op that it should stand near

    def tensor(self, value: Value) -> Tensor:
        """Return a value's inferred type. Raises Refusal unless it is a dense tensor."""
        if (tensor := self.rewriter.types.tensor(value)) is None:
            raise Refusal(f"{value} is no dense tensor")
        return tensor

    def build(
        self,
        name: str,
        operands: Sequence[Operand],
        result_types: Sequence[Type] | None = None,
        attrs: Mapping[str, object] | None = None,
        near: Operation | None = None,
        inherits: bool = True,
    ) -> Operation:
        """Build a new op. If it `inherits`, it takes the layer and role of `near`. Raises IllTyped."""
        near = near or self.op
        inherited = {key: near.attrs.entries[key] for key in _INHERITED if inherits and key in near.attrs}
        values = [self._value(operand, near) for operand in operands]
        return self.add(self.builder.op(name, values, result_types, {**inherited, **(attrs or {})}), near)

    def make(self, name: str, /, *operands: Operand, **attrs: Any) -> Value:
        """Build a new op and return its first result, as in `make("relu", x)`. Raises Refusal."""
        try:
            return self.build(full_name(name), operands, None, attrs).result
        except IllTyped as error:
            raise Refusal(str(error)) from None

    def again(self, *operands: Operand, **changes: Any) -> Value:
        """Make a copy of the old op, with these as its first operands and with these attributes changed."""
        rest = self.op.operands[len(operands) :]
        return self.make(self.op.name, *operands, *rest, **{**self.op.attrs.entries, **changes})

    def full(self, number: float, dtype: DType | str, shape: Sequence[int] = ()) -> Value:
        """Build a tensor whose elements are all this number."""
        return self.add(self.builder.full(number, dtype, shape)).result

    def literal(self, numbers: Sequence[float], dtype: DType, shape: Sequence[int]) -> Value:
        """Build a small tensor whose elements are written in the program's text."""
        attrs = {"dtype": dtype, "place": Place("cpu"), "shape": tuple(shape), "values": tuple(numbers)}
        return self.make("assign_value_", self.full(0, dtype, shape), **attrs)

    def add(self, op: Operation, near: Operation | None = None) -> Operation:
        """Count an op that was built elsewhere among the new ones."""
        self.new_ops[op] = near = near or self.op
        op.line = near.line
        return op

    def _value(self, operand: Operand, near: Operation) -> Value | None:
        if operand is None or isinstance(operand, Value):
            return operand
        if isinstance(operand, int | float):
            return self.full(operand, DType.INT32 if isinstance(operand, int) else DType.FLOAT32, (1,))
        if values := [item for item in operand if isinstance(item, Value)]:
            return self.build(COMBINE, values, near=near).result
        return self.add(self.builder.full_int_array([item for item in operand if isinstance(item, int)])).result

    def insert(self, taken: Mapping[Value, Value] | None = None) -> None:
        """Insert the new ops before the old one. Each key of `taken` becomes the new result that it maps to."""
        assert self.op.block is not None
        self.rewriter.insert_replacements(self.op.block, self.new_ops, taken or {})
        self.new_ops = {}

    def replace(self, *values: Value) -> None:
        """Replace the old op with the new ones. These values take over the names, types and users of its results."""
        self.insert(dict(zip(self.op.results, values, strict=False)))
        self.rewriter.erase(self.op)

    def replace_itself(self, *operands: Operand, **changes: Any) -> None:
        """Replace the old op with the copy that `again` would make, keeping its result types."""
        rest, types = self.op.operands[len(operands) :], [result.type for result in self.op.results]
        self.replace(*self.build(self.op.name, [*operands, *rest], types, {**self.op.attrs.entries, **changes}).results)

    def feed(self, slot: int, value: Value) -> None:
        """Insert the new ops, and make this value an operand of the old op. The operand's shape must not change."""
        self.insert()
        self.rewriter.set_operand(self.op, slot, value, keeps_types=True)
