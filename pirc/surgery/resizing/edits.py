"""The edits that make a program follow a size: a new shape for an op, and an operand repeated or reordered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pirc.ir import DType, Operation, Program, Value
from pirc.ops.builder import Builder
from pirc.ops.structure import COMBINE, INPUTS
from pirc.ops.table import OpTable


class Size(NamedTuple):
    """A number, times the sizes that some tensors have on some axes when the program runs."""

    number: int
    axes: tuple[tuple[Value, int], ...] = ()


class NewShape(NamedTuple):
    """The operand that holds a shape is replaced."""

    slot: int
    sizes: Sequence[Size]


class Repeat(NamedTuple):
    """An operand's first `kept` positions along an axis are repeated. `item` picks one of a `vec`."""

    slot: int
    item: int | None
    axis: int
    kept: int
    times: Size


class Reorder(NamedTuple):
    """A reshape's operand is viewed as four axes, of which the middle two are swapped."""

    sizes: Sequence[Size]


Edit = NewShape | Repeat | Reorder


def apply_edits(program: Program, table: OpTable, edits: Mapping[Operation, Sequence[Edit]]) -> None:
    """Make the edits. The new ops are declared with open sizes, which type inference fills in."""
    replaced = [operand for op in edits for operand in op.inputs]
    for op, listed in edits.items():
        editor = _Editor(Builder(program, table), op)
        for edit in listed:
            editor.apply(edit)
    while replaced:
        producer = replaced.pop().op
        if producer is None or producer.block is None or any(result.uses for result in producer.results):
            continue
        if producer.name not in INPUTS and not producer.regions and not producer.name.endswith("_"):
            replaced += producer.inputs
            producer.erase()


class _Editor:
    """Puts new ops right before one op."""

    def __init__(self, build: Builder, op: Operation) -> None:
        self.build, self.op = build, op

    def apply(self, edit: Edit) -> None:
        op = self.op
        if isinstance(edit, NewShape):
            op.set_operand(edit.slot, self._ints(edit.sizes))
        elif isinstance(edit, Reorder):
            blocks = self._open("reshape", [op.operand(0), self._ints(edit.sizes)], 4)
            op.set_operand(0, self._open("transpose", [blocks], 4, perm=(0, 2, 1, 3)))
        elif edit.item is None:
            op.set_operand(edit.slot, self._repeated(op.operand(edit.slot), edit))
        else:
            combine = op.operand(edit.slot).op
            assert combine is not None
            items = combine.inputs
            items[edit.item] = self._repeated(items[edit.item], edit)
            op.set_operand(edit.slot, self._add(self.build.op(COMBINE, items)))
            if not combine.result.uses:
                combine.erase()

    def _add(self, new: Operation) -> Value:
        assert self.op.block is not None
        new.line = self.op.line
        self.op.block.insert_before(self.op, new)
        return new.result

    def _open(self, name: str, operands: Sequence[Value], rank: int, **attrs: object) -> Value:
        name, dtype = f"pd_op.{name}", getattr(operands[0].type, "dtype", DType.UNDEFINED)
        facts = self.build.table.lookup(name)
        # Paddle 2.6 gives a reshape a second result.
        types = [self.build.tensor([-1] * (rank + index), dtype) for index in range(len(facts.results) if facts else 1)]
        return self._add(self.build.op(name, operands, types, attrs))

    def _constant(self, *numbers: int) -> Value:
        return self._add(self.build.full_int_array(numbers))

    def _slice(self, x: Value, axis: int, start: int, end: int) -> Value:
        operands = [x, self._constant(start), self._constant(end)]
        return self._add(
            self.build.op("pd_op.slice", operands, None, {"axes": (axis,), "infer_flags": (1,), "decrease_axis": ()})
        )

    def _repeated(self, x: Value, edit: Repeat) -> Value:
        shape = getattr(x.type, "shape", ())
        block = x if shape[edit.axis] == edit.kept else self._slice(x, edit.axis, 0, edit.kept)
        counts = [edit.times if axis == edit.axis else Size(1) for axis in range(len(shape))]
        return self._open("tile", [block, self._ints(counts)], len(shape))

    def _ints(self, sizes: Sequence[Size]) -> Value:
        if not any(size.axes for size in sizes):
            return self._constant(*(size.number for size in sizes))
        items = self._add(self.build.op(COMBINE, list(map(self._size, sizes))))
        axis = self._add(self.build.full(0, DType.INT32))
        return self._add(self.build.op("pd_op.concat", [items, axis]))

    def _size(self, size: Size) -> Value:
        factors = [self._slice(self._shape(x), 0, axis, axis + 1) for x, axis in size.axes]
        factors += [self._constant(size.number)] if size.number != 1 or not factors else []
        result = factors[0]
        for factor in factors[1:]:
            result = self._add(self.build.op("pd_op.multiply", [result, factor]))
        return result

    def _shape(self, x: Value) -> Value:
        if self.build.table.lookup("pd_op.shape64"):
            return self._add(self.build.op("pd_op.shape64", [x]))
        narrow = self._add(self.build.op("pd_op.shape", [x]))
        return self._add(self.build.op("pd_op.cast", [narrow], None, {"dtype": DType.INT64}))
