"""Traces a value back through the ops that only scale it, move its axes or slice it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pirc.ir import Operation, Value
from pirc.ops.dims import Dim
from pirc.ops.structure import SPLIT
from pirc.passes.simplify.regrouping import SLICE, TRANSPOSE, producer, unwritten_ints, unwritten_scalar
from pirc.patterns import Match


class Permuted(NamedTuple):
    """Stands for `transpose(value, perm)`."""

    value: Value
    perm: tuple[int, ...]

    def then(self, *perm: int) -> Permuted:
        """Apply one more transpose."""
        return Permuted(self.value, tuple(self.perm[axis] for axis in perm))

    def dims(self, match: Match) -> tuple[Dim, ...]:
        """Return the shape after the transpose."""
        return tuple(match.dims(self.value)[axis] for axis in self.perm)

    def made(self, match: Match) -> Value:
        """Build the transpose, unless it moves no axis, and return its result."""
        if list(self.perm) == sorted(self.perm):
            return self.value
        return match.make(TRANSPOSE, [self.value], None, {"perm": self.perm}).result

    def behind(self, transpose: Operation) -> Permuted:
        """Express the same tensor in terms of the operand of `transpose`, which is the op that makes `value`."""
        inner = tuple(axis % len(self.perm) for axis in transpose.attrs["perm"])
        return Permuted(transpose.operand(0), inner).then(*self.perm)


class Piece(NamedTuple):
    """A slice of `whole` that begins at `start` on one axis. `ops` are the ops that cut it out."""

    whole: Value
    axis: int
    start: int
    ops: Sequence[Operation]


def sole_user(value: Value, *names: str) -> Operation | None:
    """The value's only consumer, if that is one of these ops and takes it as its first operand."""
    users = value.users
    return users[0] if len(value.uses) == 1 and users[0].name in names and users[0].operands[0] is value else None


def scaling(match: Match, value: Value) -> tuple[Value, float] | None:
    """If the value is a constant times another value of its type, return that value and the constant."""
    op = producer(value, "pd_op.scale", "pd_op.multiply", "pd_op.divide")
    if op is None or len(op.inputs) != 2 or op.attrs.get("bias"):
        return None
    for source, constant in [op.inputs, op.inputs[::-1]] if op.name == "pd_op.multiply" else [op.inputs]:
        number = unwritten_scalar(match, constant)
        if number and match.type(source) is match.type(value):
            return source, 1 / number if op.name == "pd_op.divide" else number
    return None


def piece_of(match: Match, value: Value) -> Piece | None:
    """If a `slice` on one axis, a `split` or an `unbind` makes the value, say which part of which tensor it is."""
    if cut := producer(value, SLICE):
        axes, starts = cut.attrs.get("axes", ()), unwritten_ints(match, cut.operands[1])
        if len(axes) != 1 or not starts:
            return None
        shape = match.shape(cut.operand(0))
        axis, size = axes[0] % len(shape), shape[axes[0]]
        start = starts[0] if starts[0] >= 0 else max(starts[0] + size, 0)
        return Piece(cut.operand(0), axis, start, [cut]) if size > 0 else None
    items = value.op if value.op and value.op.name == SPLIT else None
    cut = producer(items.operands[0], "pd_op.split", "pd_op.split_with_num", "pd_op.unbind") if items else None
    if items is None or cut is None:
        return None
    is_unbind = cut.name == "pd_op.unbind"
    given = cut.attrs.get("axis") if is_unbind else unwritten_scalar(match, cut.operands[-1])
    if given is None:
        return None
    axis = int(given) % match.type(cut.operand(0)).rank
    sizes = [1 if is_unbind else match.shape(item)[axis] for item in items.results[: value.index]]
    return None if -1 in sizes else Piece(cut.operand(0), axis, sum(sizes), [items, cut])
