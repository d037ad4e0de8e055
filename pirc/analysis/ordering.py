"""The reads and writes of each buffer in printed order: how far a read or a write may move.

Unlike Liveness, this stays true through edits, provided that it is told of them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Container

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.assumptions import Assumptions
from pirc.analysis.liveness import enclosing_loop
from pirc.ir import Operation, Value
from pirc.ops.structure import SLICE, SPLIT

_position = Operation.position


class Timeline:
    """Ops in printed order. Each query may name ops to overlook."""

    def __init__(self, ops: list[Operation]) -> None:
        self.ops = sorted(set(ops), key=_position)

    def first_after(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        for index in range(bisect_right(self.ops, op.position(), key=_position), len(self.ops)) if self.ops else ():
            if self.ops[index] not in overlooked:
                return self.ops[index]
        return None

    def last_before(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        for index in reversed(range(bisect_left(self.ops, op.position(), key=_position))):
            if self.ops[index] not in overlooked:
                return self.ops[index]
        return None

    def first_following(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        """The first that may run after `op`, counting the later iterations of the loops around it."""
        outermost = op
        while (loop := enclosing_loop(outermost)) is not None:
            outermost = loop
        return self.first_after(outermost, overlooked)

    def add(self, op: Operation) -> None:
        if self._index(op) is None:
            insort(self.ops, op, key=_position)

    def discard(self, op: Operation) -> None:
        if (index := self._index(op)) is not None:
            del self.ops[index]

    def _index(self, op: Operation) -> int | None:
        index = bisect_left(self.ops, op.position(), key=_position)
        return index if index < len(self.ops) and self.ops[index] is op else None


_EMPTY = Timeline([])


class Ordering:
    def __init__(self, assumptions: Assumptions) -> None:
        self.assumptions = assumptions
        self.aliases = Aliases(assumptions.program, assumptions.table)
        # Sorted once and then kept up to date. Only plain tensors are, since no op changes two of those unseen.
        self._writes: dict[Buffer, Timeline] = {}
        self._accesses: dict[Buffer, Timeline] = {}

    def writes(self, value: Value) -> Timeline:
        """The ops that may overwrite the value, through any alias."""
        if not self.aliases.has_writers:
            return _EMPTY
        buffer = self.aliases.shared_buffer(value)
        if buffer is None:
            return _EMPTY
        if buffer.elements or (buffer.holders and self.aliases.has_written_containers):
            return Timeline(self.aliases.writers(value))
        if buffer.writers and buffer not in self._writes:
            self._writes[buffer] = Timeline([op for op in buffer.writers if op.block is not None])
        return self._writes.get(buffer, _EMPTY)

    def accesses(self, value: Value) -> Timeline:
        """The ops that may read or overwrite it."""
        self.aliases.join_inputs_by_name()
        buffer = self.aliases.buffer(value)
        if buffer.holders or buffer.elements:
            return Timeline([op for other in buffer.related() for op in self._readers(other)])
        if buffer not in self._accesses:
            self._accesses[buffer] = Timeline(self._readers(buffer))
        return self._accesses[buffer]

    def _readers(self, buffer: Buffer) -> list[Operation]:
        uses = [use for value in buffer.values for use in value.uses if use[0].block is not None]
        return [user for user, slot in uses if user.name not in (SPLIT, SLICE) and self.assumptions.reads(user, slot)]

    def add(self, op: Operation) -> None:
        """Call after inserting an op."""
        facts = self.assumptions.table.facts(op)
        for index, slot in facts.shares.items() if facts else ():
            if (operand := op.operands[slot]) is not None:
                self._forget_if_apart(operand, op.results[index])
        self.aliases.add(op)
        for buffer in filter(None, map(self.aliases.shared_buffer, op.inputs)):
            if buffer in self._accesses:
                self._accesses[buffer].add(op)
            if buffer in self._writes and buffer.writers[-1] is op:
                self._writes[buffer].add(op)

    def discard(self, op: Operation) -> None:
        """Call before erasing an op."""
        for buffer in filter(None, map(self.aliases.shared_buffer, op.inputs)):
            if buffer in self._accesses:
                self._accesses[buffer].discard(op)
            if buffer in self._writes:
                self._writes[buffer].discard(op)

    def merge(self, kept: Value, replaced: Value, op: Operation) -> None:
        """Call when `kept` takes over the uses of `replaced`."""
        self._forget_if_apart(kept, replaced)
        self.aliases.join(kept, replaced, op)

    def _forget_if_apart(self, first: Value, second: Value) -> None:
        a, b = self.aliases.buffer(first), self.aliases.buffer(second)
        for buffer in (*a.with_elements(), *b.with_elements()) if a is not b else ():
            self._accesses.pop(buffer, None)
            if b.writers or b.elements or buffer is b:
                self._writes.pop(buffer, None)
