"""The ops that a value depends on, or that depend on it, through operands and through memory."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable
from math import inf

from pirc.analysis.aliases import Buffer
from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import is_random
from pirc.analysis.ordering import Ordering
from pirc.ir import Block, Operation, Program, ShapedType, Value
from pirc.ops.structure import INPUTS
from pirc.ops.table import OpTable


def ops_computing(program: Program, table: OpTable, values: list[Value], depth: int | None) -> list[Operation]:
    """Return the ops within `depth` steps before the values, in order.

    An op with regions is taken whole, unless it holds one of the values: then the ops in it are taken one by one.
    """
    closure = _Closure(AnalysisContext(program, table.stated_version), values)
    closure.go_back([(value, inf if depth is None else depth) for value in values])
    return closure.in_order()


def ops_using(program: Program, table: OpTable, values: list[Value], depth: int | None) -> list[Operation]:
    """Return the top-level ops within `depth` steps after the values, and the ops that they need, in order."""
    closure = _Closure(AnalysisContext(program, table.stated_version), [])
    closure.go_forward(values, inf if depth is None else depth)
    return closure.in_order()


def outside_operands(op: Operation) -> list[Value]:
    """The values that an op, or any op nested in it, uses and does not define."""
    if not op.regions:
        return op.inputs
    ops = op.walk()
    blocks = {block for inner in ops for block in inner.blocks}
    return list({value: None for inner in ops for value in inner.inputs if value.block not in blocks})


class _Places:
    """A set of op positions. Each is taken out only once, which keeps long chains of writes linear."""

    def __init__(self, places: Iterable[int]) -> None:
        self.places = sorted(set(places))

    def take_between(self, start: float, stop: float) -> list[int]:
        span = slice(bisect_right(self.places, start), bisect_left(self.places, stop))
        taken = self.places[span]
        del self.places[span]
        return taken


class _Closure:
    def __init__(self, context: AnalysisContext, opening: list[Value]) -> None:
        program, self.table = context.program, context.table
        self.ordering = Ordering(context)
        self.aliases = self.ordering.aliases
        around = {block for value in opening for block in _enclosing_blocks(value)} | {program.block}
        opened = {block.parent for block in around}
        # The ops that are kept or dropped as one; and for every op, the index of the one that it is or is in.
        self.units = [op for op in program.walk() if op.block in around and op not in opened]
        self.places = {inner: place for place, unit in enumerate(self.units) for inner in unit.walk()}
        self.kept: set[int] = set()
        self._cut: set[Value] = set()
        self._uncuttable: set[Buffer] = set()
        self._writes: dict[Buffer, _Places] = {}
        self._reads: dict[Buffer, _Places] = {}

    def in_order(self) -> list[Operation]:
        return [self.units[place] for place in sorted(self.kept)]

    def go_back(self, wanted: Iterable[tuple[Value, float]], readers: Iterable[int] = ()) -> None:
        """Keep what defines each value while it has steps left, and then what those ops and `readers` must have."""
        queue = deque((place, 0.0) for place in readers)

        def keep(place: int, steps: float) -> None:
            if place not in self.kept:
                self.kept.add(place)
                queue.append((place, steps - 1))

        def want(value: Value, steps: float) -> bool:
            """Returns whether the slice computes the value, rather than being given its contents."""
            if value.op not in self.places:
                return True
            place = self.places[value.op]
            if place in self.kept or steps > 0 or not self._can_be_cut(value):
                keep(place, steps)
                return True
            self._cut.add(value)
            return False

        for value, steps in wanted:
            want(value, steps)
        while queue:
            reader, steps = queue.popleft()
            for value in outside_operands(self.units[reader]):
                if want(value, steps) and (writers := self._writes_before(reader, value)):
                    for alias in self._stop_cutting(value):
                        want(alias, steps)
                    for writer in writers:
                        keep(writer, steps)

    def go_forward(self, values: list[Value], depth: float) -> None:
        # A value inside a region is seen from outside through the op that holds it.
        layer = {place for value in values for place in self._places_using(value)}
        while layer and depth > 0:
            self.kept |= layer
            layer = {later for place in layer for later in self._affected_by(place)} - self.kept
            depth -= 1
        self.go_back([], sorted(self.kept))

    def _places_using(self, value: Value) -> list[int]:
        owner = value.block.parent if value.block else None
        return [self.places[op] for op in ([owner] if owner else value.users)]

    def _affected_by(self, place: int) -> list[int]:
        unit = self.units[place]
        affected = [self.places[user] for result in unit.results for user, _ in result.uses]
        for op in unit.walk():
            for value in self.ordering.changed_by(op):
                buffer = self.aliases.buffer(value)
                if buffer not in self._reads:
                    self._reads[buffer] = _Places(map(self.places.__getitem__, self.ordering.accesses(value).ops))
                affected += self._reads[buffer].take_between(place, inf)
        return affected

    def _can_be_cut(self, value: Value) -> bool:
        """Whether an input can replace the value. A constant, which needs no operands, is clearer as itself."""
        op = value.op
        assert op is not None
        facts = self.table.facts(op)
        is_leaf = op.name in INPUTS or not (op.operands or op.regions or facts is None or is_random(op, facts))
        return isinstance(value.type, ShapedType) and not is_leaf and self.aliases.buffer(value) not in self._uncuttable

    def _writes_before(self, reader: int, value: Value) -> list[int]:
        """The ops, not handed out before, that may change the value between its definition and that reader."""
        buffer = self.aliases.buffer(value)
        if buffer not in self._writes:
            writers = [*self.ordering.writes(value).ops, *self.ordering.stack_ops(value)]
            self._writes[buffer] = _Places(self.places[op] for op in writers if op in self.places)
        # An input may have been written under another op of the same name, before this one.
        start = -1 if value.op is None or value.op.name in INPUTS else self.places.get(value.op, -1)
        return self._writes[buffer].take_between(start, reader)

    def _stop_cutting(self, value: Value) -> list[Value]:
        """A write reaches a value through its aliases, so they must stay linked. Returns those already cut."""
        buffer = self.aliases.buffer(value)
        if buffer in self._uncuttable:
            return []
        related = {*buffer.with_holders(), *buffer.with_elements()}
        self._uncuttable |= related
        return [alias for other in related for alias in other.values if alias in self._cut]


def _enclosing_blocks(value: Value) -> list[Block]:
    blocks, block = [], value.block
    while block is not None:
        blocks.append(block)
        block = block.parent.block if block.parent else None
    return blocks
