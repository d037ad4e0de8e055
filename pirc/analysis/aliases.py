"""Which values may share a buffer: one union-find over the whole program, through regions and containers.

Most values share with nothing, and get a Buffer only when somebody asks for theirs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pirc.analysis.effects import written_operands
from pirc.ir import Operation, Program, ShapedType, Value
from pirc.ops import traits
from pirc.ops.structure import (
    COMBINE,
    INPUTS,
    ITEM_AT,
    POP,
    PUSH,
    RUN_ONCE,
    SPLIT,
    STACK_CREATE,
    WHILE,
    port_name,
    push_of,
    terminator,
)
from pirc.ops.table import OpTable

_SHADOW_FEED = "pd_op.shadow_feed"  # Paddle never overwrites its result


class Buffer:
    """A class of values that may be one piece of memory.

    The buffer of a vector or a stack has `elements`: the buffers that it holds references to, slot by slot.
    """

    __slots__ = ("elements", "hidden_by", "holders", "is_mixed", "is_rearranged", "merged_into", "values", "writers")

    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self.writers: list[Operation] = []  # ops that may overwrite it directly; see `Aliases.writers`
        self.elements: list[Buffer] = []
        self.holders: list[Buffer] = []
        self.is_mixed = False  # an opaque op may have put it, and whatever it holds, anywhere among its values
        self.is_rearranged = False  # two of its values may lay their elements out differently
        self.hidden_by: Operation | None = None  # an op that makes an alias which Paddle's inplace pass misses
        self.merged_into: Buffer | None = None

    def current(self) -> Buffer:
        """Return the buffer that this one has been merged into, or itself."""
        buffer = self
        while buffer.merged_into is not None:
            buffer = buffer.merged_into
        return buffer

    def with_holders(self) -> list[Buffer]:
        """Return this buffer and every container that holds it, at any depth."""
        return _closure(self, "holders") if self.holders else [self]

    def with_elements(self) -> list[Buffer]:
        """Return this buffer and every buffer that it holds, at any depth."""
        return _closure(self, "elements") if self.elements else [self]

    def related(self) -> list[Buffer]:
        """Return every buffer through which some of this one's memory can be reached."""
        if not self.elements:
            return self.with_holders()
        return list({holder: None for element in self.with_elements() for holder in element.with_holders()})


def _closure(start: Buffer, relation: str) -> list[Buffer]:
    found, seen = [start], {start}
    for buffer in found:
        for other in map(Buffer.current, getattr(buffer, relation)):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


class Aliases:
    """The buffers of a program. Distinct inputs are taken to be distinct tensors.

    Paddle's executor copies what `cf.tuple_push` is given. The IR does not promise that, so passes take a stack to
    hold references; `pushes_copy` is for judging Paddle's own rewrites.
    """

    def __init__(self, program: Program, table: OpTable, pushes_copy: bool = False) -> None:
        self.table = table
        self.pushes_copy = pushes_copy
        self.links: list[tuple[Value, Value, Operation]] = []  # each step by which two values came to share
        self.has_writers = self.has_written_containers = False
        self._buffers: dict[Value, Buffer] = {}
        self._inputs_by_name: dict[str, Operation] = {}
        for op in program.select(self._may_link):
            self.add(op)

    def _may_link(self, op: Operation) -> bool:
        facts = self.table.facts(op)
        return op.name in INPUTS or facts is None or facts.is_variadic or bool(facts.shares or op.regions)

    def buffer(self, value: Value) -> Buffer:
        """Return the buffer of a value."""
        buffer = self._buffers.get(value)
        if buffer is None:
            buffer = self._buffers[value] = Buffer([value])
        return buffer

    def shared_buffer(self, value: Value) -> Buffer | None:
        """Return a value's buffer, or None if nothing aliases, holds or writes the value, as is usual."""
        return self._buffers.get(value)

    def may_alias(self, first: Value, second: Value) -> bool:
        """Whether two values may share memory, directly or through the containers that they are."""
        a, b = self._buffers.get(first), self._buffers.get(second)
        if a is None or b is None:
            return first is second
        if not (a.elements or b.elements):
            return a is b
        return not set(a.with_elements()).isdisjoint(b.with_elements())

    def writers(self, value: Value) -> list[Operation]:
        """The ops that may overwrite the value, or what it holds, through any alias."""
        buffer = self.buffer(value)
        return [op for other in buffer.related() for op in other.writers if op.block is not None]

    def add(self, op: Operation) -> None:
        """Record the aliases that one op makes. The ops nested in it must be added separately."""
        if op.name in INPUTS:
            # Two input ops of one name are one tensor.
            first = self._inputs_by_name.setdefault(port_name(op), op)
            if first is not op and first.results and op.results:
                self.join(first.result, op.result, op)
            return
        facts = self.table.facts(op)
        if facts is not None and (facts.shares or not facts.is_variadic) and not op.regions:
            if not facts.shares:
                return
            for result, slot in facts.shares.items():
                self.join(op.operands[slot], op.results[result], op)
                if result not in facts.writes and op.name != _SHADOW_FEED:
                    self.buffer(op.results[result]).hidden_by = op
            if op.name in traits.REARRANGES:
                self.buffer(op.result).is_rearranged = True
            elif op.name in traits.MAY_RETURN_ONLY_ITEM:
                self._add_only_item(op)
        elif op.regions or facts is None:
            self._add_regions_or_opaque(op)
        else:
            self._add_container(op)
        for value in written_operands(op, facts):
            self.buffer(value).writers.append(op)
            self.has_writers = True
            self.has_written_containers |= not isinstance(value.type, ShapedType)

    def _add_only_item(self, op: Operation) -> None:
        items = op.operands[0]
        if items is not None and len(getattr(items.type, "items", ())) == 1:
            self._hold(items, [(0, op.result)], op)

    def _add_regions_or_opaque(self, op: Operation) -> None:
        yields = [end.operands for block in op.blocks if (end := terminator(block))]
        if op.name == WHILE and op.regions:
            # A result is the operand if the loop never runs; else what the body yields, which it also gets next.
            for group in (op.operands[1:], op.blocks[0].args, *(yielded[1:] for yielded in yields)):
                self._join_pairwise(op.results, group, op)
        elif op.name in RUN_ONCE and not any(block.args for block in op.blocks):
            for yielded in yields:
                self._note_hidden_yields(op, yielded)
            for yielded in yields:
                self._join_pairwise(op.results, yielded, op)
        else:
            inner = [*(value for yielded in yields for value in yielded), *(a for b in op.blocks for a in b.args)]
            self._mix([value for value in (*op.operands, *inner, *op.results) if value is not None], op)

    def _note_hidden_yields(self, op: Operation, yielded: Sequence[Value | None]) -> None:
        """Mark the aliases that Paddle misses: a branch yields an outer value, or one value twice."""
        counts = Counter(yielded)
        for value in filter(None, counts):
            if counts[value] > 1 or value.op is None or value.op.parent is not op:
                self.buffer(value).hidden_by = op

    def _add_container(self, op: Operation) -> None:
        first = op.operands[0] if op.operands else None
        if op.name in (SPLIT, ITEM_AT) and first is not None and first.op is not None and first.op.name == COMBINE:
            for result in op.results:
                self.buffer(result).hidden_by = op
        if op.name == COMBINE and op.results:
            self._hold(op.result, enumerate(op.operands), op)
        elif op.name in (PUSH, POP) and self.pushes_copy:
            self._join_repeated_items(op)
        elif op.name == PUSH and first is not None:
            self._hold(first, enumerate(op.operands[1:]), op)
        elif op.name in (SPLIT, POP) and first is not None:
            self._hold(first, enumerate(op.results), op)
        elif op.name == ITEM_AT and first is not None and op.results:
            index = op.attrs.get("index")
            if isinstance(index, int) and 0 <= index < len(getattr(first.type, "items", ())):
                self._hold(first, [(index, op.result)], op)
            else:
                self._mix([first, op.result], op)
        elif op.name == STACK_CREATE:
            self._join_pairwise(op.results, op.results[1:], op)

    def _join_repeated_items(self, op: Operation) -> None:
        """Join the popped copies of a value that was pushed twice, since Paddle copies it only once."""
        push = push_of(op) if op.name == POP else None
        first_copies: dict[Value | None, Value] = {}
        for pushed, popped in zip(push.operands[1:] if push else (), op.results, strict=False):
            if (first := first_copies.setdefault(pushed, popped)) is not popped:
                self.join(first, popped, op)

    def join(self, first: Value | None, second: Value | None, op: Operation) -> None:
        """Record that `op` may make the two values share a buffer."""
        if first is not None and second is not None:
            self.links.append((first, second, op))
            buffer = self.buffer(first)
            if second in self._buffers:
                self._merge([(buffer, self._buffers[second])])
            else:
                buffer.values.append(second)
                self._buffers[second] = buffer

    def _join_pairwise(self, firsts: Sequence[Value], seconds: Sequence[Value | None], op: Operation) -> None:
        for first, second in zip(firsts, seconds, strict=False):
            self.join(second, first, op)

    def _mix(self, values: list[Value], op: Operation) -> None:
        for value in values:
            self.join(values[0], value, op)
        if values:
            buffer = self.buffer(values[0])
            buffer.is_mixed = buffer.is_rearranged = True
            self._merge(list(_collapse(buffer)))

    def _hold(self, container: Value, items: Iterable[tuple[int, Value | None]], op: Operation) -> None:
        for index, item in items:
            if item is None:
                continue
            holder = self.buffer(container)
            self.links.append((container, item, op))
            while len(holder.elements) <= index and not holder.is_mixed:
                holder.elements.append(Buffer([]))
                holder.elements[-1].holders.append(holder)
            self._merge([(holder if holder.is_mixed else holder.elements[index], self.buffer(item))])

    def _merge(self, pairs: list[tuple[Buffer, Buffer]]) -> None:
        while pairs:
            kept, gone = (buffer.current() for buffer in pairs.pop())
            if kept is gone:
                continue
            if len(kept.values) + len(kept.holders) < len(gone.values) + len(gone.holders):
                kept, gone = gone, kept
            gone.merged_into = kept
            for value in gone.values:
                self._buffers[value] = kept
            kept.values += gone.values
            kept.writers += gone.writers
            kept.holders += gone.holders
            kept.hidden_by = kept.hidden_by or gone.hidden_by
            kept.is_mixed |= gone.is_mixed
            kept.is_rearranged |= gone.is_rearranged
            if gone.elements:
                pairs += zip(kept.elements, gone.elements, strict=False)
                kept.elements = max(kept.elements, gone.elements, key=len)
            if kept.is_mixed:
                pairs += _collapse(kept)


def _collapse(buffer: Buffer) -> Iterator[tuple[Buffer, Buffer]]:
    elements, buffer.elements = buffer.elements, []
    return ((buffer, element) for element in elements)
