"""The dependence order: which ops must stay before which, apart from a definition before its uses.

Rewrites, the scheduler, the diff and slices all ask this. Two ops depend on each other if they touch the same state,
such as a buffer or the random stream, and one of them changes it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Any, Literal, NamedTuple

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import is_random, written_operands
from pirc.analysis.interface import program_inputs
from pirc.analysis.liveness import enclosing_loop
from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.structure import (
    COMBINE,
    FED_INPUTS,
    FETCH,
    INPUTS,
    ITEM_AT,
    OUTPUTS,
    POP,
    PUSH,
    RUN_ONCE,
    SPLIT,
    WHILE,
    YIELD,
    port_name,
)

_position = Operation.position


class Timeline:
    """Some ops in printed order. Each query skips the ops in `overlooked`."""

    def __init__(self, ops: list[Operation]) -> None:
        self.ops = sorted(set(ops), key=_position)

    def first_after(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        """Return the first op that is printed after `op`."""
        if not self.ops:
            return None
        for index in range(bisect_right(self.ops, op.position(), key=_position), len(self.ops)):
            if self.ops[index] not in overlooked:
                return self.ops[index]
        return None

    def last_before(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        """Return the last op that is printed before `op`."""
        for index in reversed(range(bisect_left(self.ops, op.position(), key=_position))):
            if self.ops[index] not in overlooked:
                return self.ops[index]
        return None

    def first_following(self, op: Operation, overlooked: Container[Operation] = ()) -> Operation | None:
        """Return the first op that may run after `op`, including in a later iteration of a loop around it."""
        outermost = op
        while (loop := enclosing_loop(outermost)) is not None:
            outermost = loop
        return self.first_after(outermost, overlooked)

    def add(self, op: Operation) -> None:
        """Insert an op at its position, unless it is there already."""
        if self._index(op) is None:
            insort(self.ops, op, key=_position)

    def discard(self, op: Operation) -> None:
        """Remove an op if it is there. It must still be in the program."""
        if (index := self._index(op)) is not None:
            del self.ops[index]

    def _index(self, op: Operation) -> int | None:
        index = bisect_left(self.ops, op.position(), key=_position)
        return index if index < len(self.ops) and self.ops[index] is op else None


_EMPTY = Timeline([])


class SharedState(NamedTuple):
    """The ops that touch one piece of state, in printed order. Two may swap places only if neither is a writer."""

    kind: Literal["buffer", "loop operand", "random", "effect", "input", "fetch", "other port"]
    ops: list[Operation]
    writers: Container[Operation]


class Ordering:
    """The dependences between ops. They are valid until the program is edited."""

    def __init__(self, context: AnalysisContext, aliases: Aliases | None = None) -> None:
        self.context = context
        self.aliases = aliases or Aliases(context.program, context.table)
        # Only the timelines of plain tensors are cached. A container's would change with any edit to its items.
        self._writes: dict[Buffer, Timeline] = {}
        self._accesses: dict[Buffer, Timeline] = {}

    def may_share(self, value: Value) -> bool:
        """Whether anything aliases, holds or writes the value."""
        return self.aliases.shared_buffer(value) is not None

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
        """Return the ops that may read or overwrite the value, through any alias."""
        buffer = self.aliases.buffer(value)
        if buffer.holders or buffer.elements:
            return Timeline(self._readers(buffer.related()))
        if buffer not in self._accesses:
            self._accesses[buffer] = Timeline(self._readers([buffer]))
        return self._accesses[buffer]

    def changed_by(self, op: Operation) -> list[Value]:
        """Return the operands that an op may overwrite, or the stack that it pushes to or pops from."""
        return op.inputs[:1] if op.name in (PUSH, POP) else written_operands(op, self.context.table.facts(op))

    def stack_ops(self, value: Value) -> list[Operation]:
        """Return the pushes and pops of a stack. Any other value has none."""
        return _stack_ops(self.aliases.buffer(value))

    def shared_states(self) -> Iterator[SharedState]:
        """Yield each piece of state that orders ops: written buffers, the random stream, side effects and ports."""
        chains: dict[Any, list[Operation]] = defaultdict(list)
        changed: dict[Buffer, None] = {}
        for op in self.context.program.walk():
            for buffer in map(self.aliases.buffer, self.changed_by(op)):
                if buffer not in changed:
                    changed.update(dict.fromkeys([buffer] if op.name in (PUSH, POP) else buffer.with_elements()))
            for kind in self._chains_of(op):
                chains[kind].append(op)
        for buffer in changed:
            holders = buffer.with_holders()
            writers = [*(op for holder in holders for op in holder.writers), *_stack_ops(buffer)]
            yield SharedState("buffer", Timeline(writers + self._readers(holders)).ops, set(writers))
        # Paddle frees a loop's operands as the loop starts.
        for operand in {value: None for loop in self.context.program.find(WHILE) for value in loop.inputs}:
            users = Timeline(operand.users).ops
            yield SharedState("loop operand", users, {user for user in users if user.name == WHILE})
        for kind, ops in chains.items():
            yield SharedState(kind, ops, set(ops))

    def barriers(self) -> list[Operation]:
        """The ops that nothing may cross: unknown ones, and those that store a value under an input's name."""
        program, table = self.context.program, self.context.table
        input_names = {port.name for port in program_inputs(program)}

        def is_barrier(op: Operation) -> bool:
            if op.name == YIELD:
                return op.parent is None
            if op.name in OUTPUTS and op.name != FETCH and port_name(op) in input_names:
                return True
            return op.name not in RUN_ONCE and table.facts(op) is None

        return list(filter(is_barrier, program.walk()))

    def _chains_of(self, op: Operation) -> Iterator[str]:
        facts = self.context.table.facts(op)
        if op.name in FED_INPUTS or op.name == FETCH:
            yield "fetch" if op.name == FETCH else "input"
        # Outputs that no op names are numbered by position.
        is_unnamed_output = not self.context.unnamed_outputs.keys().isdisjoint(op.results)
        if op.name in INPUTS or op.name in OUTPUTS or is_unnamed_output:
            yield "other port"
        if facts is None or op.regions or op.name in INPUTS or op.name in OUTPUTS or op.name.startswith("cf."):
            return
        if is_random(op, facts):
            yield "random"
        if facts.has_side_effect:
            yield "effect"

    def _readers(self, buffers: list[Buffer]) -> list[Operation]:
        """List the ops that read these buffers.

        An op that needs only the shape counts too, if some writer may change the shape.
        """
        counts_shapes = any(_may_change_type(op) for buffer in buffers for op in buffer.writers)
        return [
            user
            for buffer in buffers
            for value in buffer.values
            for user, slot in value.uses
            if user.block is not None and user.name not in (COMBINE, SPLIT, ITEM_AT)
            if counts_shapes or self.context.reads(user, slot)
        ]


def _stack_ops(buffer: Buffer) -> list[Operation]:
    return [user for value in buffer.values for user, slot in value.uses if user.name in (PUSH, POP) and not slot]


def _may_change_type(writer: Operation) -> bool:
    return writer.name not in traits.ELEMENTWISE or writer.name == "pd_op.cast_"
