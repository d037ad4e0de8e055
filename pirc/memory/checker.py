"""Checks a plan, with other algorithms than those that made it.

Placement is checked by a sweep over sorted addresses, where the planners use trees and heaps. Lifetimes are checked by
following each buffer forward through the ops, where the liveness analysis groups aliases and looks for the last read.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, Union

from pirc.ir import Block, Operation, Value, VectorType
from pirc.memory.buffers import Buffer, Demand, tensor_name
from pirc.ops.structure import COMBINE, ITEM_AT, OUTPUTS, RUN_ONCE, SPLIT, WHILE, terminator


class Overlap(NamedTuple):
    """A fault in a plan, and the op at which it shows."""

    op: Operation
    message: str


def check_placement(
    buffers: Sequence[Buffer], offsets: Sequence[int], arena_bytes: int, alignment: int = 1
) -> list[Overlap]:
    """Find the buffers that are misaligned or outside the arena, and the first two that overlap while alive."""
    faults = [
        Overlap(buffer.producer, f"{buffer.name} at offset {offset:,} is misaligned, or outside the arena")
        for buffer, offset in zip(buffers, offsets, strict=True)
        if offset < 0 or offset % alignment or offset + buffer.size > arena_bytes
    ]
    # The latest buffer at each address, in address order. One that has ended stays until another takes its place.
    lows: list[int] = []
    highs: list[int] = []
    occupants: list[Buffer] = []
    for buffer, low in sorted(zip(buffers, offsets, strict=True), key=lambda placed: placed[0].start):
        high = low + buffer.size
        if low == high:
            continue
        first, last = bisect_left(highs, low + 1), bisect_left(lows, high)
        if last == first + 1 and occupants[first].end < buffer.start:  # the usual case, and quicker than slices
            lows[first], highs[first], occupants[first] = low, high, buffer
            continue
        for other in occupants[first:last]:
            if other.end >= buffer.start:
                message = f"{buffer.name} at offset {low:,} overlaps {other.name}, which is still alive"
                return [*faults, Overlap(buffer.producer, message)]
        lows[first:last], highs[first:last], occupants[first:last] = (low,), (high,), (buffer,)
    return faults


def check_lifetimes(demand: Demand) -> list[Overlap]:
    """Find the tensors that do not fit their buffers, and each read of a buffer after it has ended."""
    return _LifetimeChecker(demand).faults


# A value's home is the first to end of the buffers that it may be in. A vector has one for each item.
_Home = Union[Buffer, list["_Home"], None]  # noqa: UP007  (the name is not yet defined)


class _LifetimeChecker:
    def __init__(self, demand: Demand) -> None:
        self.context, self.timeline = demand.context, demand.timeline
        self.faults: list[Overlap] = []
        self.homes: dict[Value | None, _Home] = {}
        self._first_items: dict[int, tuple[_Home, Buffer | None]] = {}
        for buffer in demand.buffers:
            for value, item in buffer.tensors:
                self._place(value, item, buffer, demand.sizes.byte_count(value, item) or 0)
        self._follow(self.context.program.block)
        for value in self.context.unnamed_outputs:
            self._read(value, None, self.timeline.last)

    def _place(self, value: Value, item: int | None, buffer: Buffer, size: int) -> None:
        assert value.op is not None
        if size > buffer.size or not buffer.start <= self.timeline.time[value.op] <= buffer.end:
            self.faults.append(Overlap(value.op, f"{tensor_name((value, item))} does not fit its buffer"))
        if item is None or not isinstance(value.type, VectorType):
            self.homes[value] = buffer
        else:
            items = self.homes.get(value) or [None] * len(value.type.items)
            assert isinstance(items, list)
            items[item], self.homes[value] = buffer, items

    def _follow(self, block: Block) -> None:
        context, homes, time = self.context, self.homes, self.timeline.time
        for op in block:
            if not (op.operands or op.regions):
                continue
            if op.name in (SPLIT, ITEM_AT):
                self._unpack(op)
                continue
            is_plain = block.region is None and op.name not in OUTPUTS  # it needs an operand now, and no longer
            for slot, operand in enumerate(op.operands):
                home = homes.get(operand)
                if home is None or (is_plain and type(home) is Buffer and home.end >= time[op]):
                    continue
                if context.reads(op, slot):
                    self._read(operand, op, self.timeline.last if context.exports_contents(op) else time[op])
            if op.regions:
                self._follow_regions(op)
            elif op.name == COMBINE and op.results:
                homes[op.result] = [homes.get(operand) for operand in op.operands]
            elif facts := context.table.facts(op):
                for result, slot in facts.shares.items():
                    if op.operands[slot] in homes:
                        homes[op.results[result]] = homes[op.operands[slot]]

    def _unpack(self, op: Operation) -> None:
        items = self.homes.get(op.operands[0]) if op.operands else None
        index = op.attrs.get("index") if op.name == ITEM_AT else 0
        if isinstance(items, list) and isinstance(index, int) and index >= 0:
            self.homes.update(zip(op.results, items[index : index + len(op.results)], strict=False))

    def _follow_regions(self, op: Operation) -> None:
        skipped = 1 if op.name == WHILE else 0  # the condition
        sources = [op.operands[1:]] if op.name == WHILE else []
        for block in op.blocks:
            if sources:
                self.homes.update(zip(block.args, map(self.homes.get, sources[0]), strict=False))
            self._follow(block)
            if (end := terminator(block)) and (op.name == WHILE or op.name in RUN_ONCE):
                sources.append(end.operands[skipped:])
        for result, *values in zip(op.results, *sources, strict=False):
            if values:
                self.homes[result] = self._first_to_end([self.homes.get(value) for value in values])

    def _first_to_end(self, home: _Home) -> Buffer | None:
        if not isinstance(home, list):
            return home
        if id(home) not in self._first_items:
            buffers = filter(None, map(self._first_to_end, home))
            self._first_items[id(home)] = home, min(buffers, key=lambda buffer: buffer.end, default=None)
        return self._first_items[id(home)][1]

    def _read(self, value: Value | None, reader: Operation | None, time: int) -> None:
        buffer = self._first_to_end(self.homes.get(value))
        if buffer is None:
            return
        for loop in self.timeline.loops_around(reader) if reader else ():
            if buffer.start <= self.timeline.time[loop]:
                time = max(time, self.timeline.end_of(loop))
        if time > buffer.end:
            self.faults.append(Overlap(reader or buffer.producer, f"{value} is needed after {buffer.name} has ended"))
