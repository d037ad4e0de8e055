"""The buffers that a program allocates, and when each is alive.

A result that is not a view or an inplace result needs memory. It needs it until the last read of anything that may be
an alias of it, which is what the shared liveness analysis tells.
"""

from __future__ import annotations

from collections import Counter
from copy import copy
from functools import cached_property
from typing import NamedTuple

from pirc.analysis.aliases import Buffer as AliasClass
from pirc.analysis.context import AnalysisContext
from pirc.analysis.liveness import Liveness
from pirc.ir import NULL_TYPE, BlockArgument, Operation, Value, VectorType
from pirc.memory.sizes import Sizes, Tensor, item_type
from pirc.memory.spans import Span, load_over_time
from pirc.memory.timeline import Timeline, are_alternatives
from pirc.ops import structure
from pirc.ops.structure import INPUTS, OUTPUTS, is_persistable
from pirc.ops.table import OpTable

_ALLOCATE_NOTHING = {
    *INPUTS, *OUTPUTS, *structure.RUN_ONCE, structure.WHILE, structure.COMBINE, structure.SPLIT, structure.ITEM_AT,
    structure.STACK_CREATE, structure.POP,
}  # fmt: skip


class Buffer:
    """One piece of memory, alive from `start` to `end`, both included."""

    __slots__ = ("copy", "end", "is_output", "reader", "size", "start", "tensors")

    def __init__(self, tensor: Tensor, size: int, start: int) -> None:
        self.tensors = [tensor]  # the tensors made in it; only the branches of an `if` add more
        self.size = size
        self.start = self.end = start
        self.reader: Operation | None = None  # the last op that reads it
        self.is_output = False
        self.copy = 0  # a loop needs a second buffer for a result while it carries that of the iteration before

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """The name of its first tensor. A loop's further copies are numbered, as in `%8#2`."""
        return tensor_name(self.tensors[0]) + (f"#{self.copy + 1}" if self.copy else "")

    @property
    def producer(self) -> Operation:
        """The op that makes its first tensor."""
        op = self.tensors[0][0].op
        assert op is not None, "only results are allocated"
        return op


class Unplanned(NamedTuple):
    """Memory that no plan can hold."""

    tensor: Tensor
    reason: str
    bytes_per_iteration: int | None = None


def tensor_name(tensor: Tensor) -> str:
    """A value's name, with an index if the tensor is an item of a vector."""
    value, item = tensor
    return value.name if item is None else f"{value.name}[{item}]"


def new_tensors(op: Operation, table: OpTable) -> list[Tensor]:
    """List the results that an op allocates. For an unknown op, that is all of them."""
    if op.name in _ALLOCATE_NOTHING:
        return []
    facts = table.facts(op)
    shares = facts.shares if facts else {}
    tensors: list[Tensor] = []
    for result in op.results:
        type = result.type
        if type is NULL_TYPE or (result.index in shares and op.operands[shares[result.index]] is not None):
            continue
        if isinstance(type, VectorType):
            tensors += [(result, item) for item, held in enumerate(type.items) if held is not NULL_TYPE]
        else:
            tensors.append((result, None))
    return tensors


class Demand:
    """The buffers that a program needs, and their lifetimes in the current order of its ops."""

    def __init__(self, context: AnalysisContext, sizes: Sizes | None = None) -> None:
        self.context = context
        self.sizes = sizes or Sizes(context.program, table=context.table)
        self.timeline = Timeline(context.program)
        self.liveness = Liveness(context)
        self.buffers: list[Buffer] = []
        self.unplanned: list[Unplanned] = []
        self.made_persistable_bytes = 0
        self._latest: dict[AliasClass, list[Buffer]] = {}
        self._classes: dict[AliasClass, _ClassFacts] = {}
        for op in context.program.select(lambda op: op.name not in _ALLOCATE_NOTHING):
            for tensor in new_tensors(op, context.table):
                self._add(tensor, op, self.timeline.time[op])

    def _add(self, tensor: Tensor, op: Operation, time: int) -> None:
        value, item = tensor
        size = self.sizes.byte_count(value, item)
        if size is None:
            self.unplanned.append(Unplanned(tensor, f"the size of a {item_type(value, item)} is not known"))
            return
        if is_persistable(value):
            self.made_persistable_bytes += size
            return
        buffer, is_top_level = Buffer(tensor, size, time), op.block is self.context.program.block
        if is_top_level and self._end_private(buffer, value):
            self.buffers.append(buffer)
            return
        aliases = self.aliases(buffer)
        lifetime = self.liveness.lifetime(aliases)
        if lifetime.last_read is not None:
            buffer.reader = lifetime.last_read.op
            buffer.end = max(time, self.timeline.needed_until(buffer.reader, time))
        if lifetime.exported or (lifetime.foreign and self._facts(aliases).is_persistable):
            buffer.is_output, buffer.end = True, self.timeline.last
        if aliases.writers and not aliases.is_mixed:
            buffer.size = max(size, self._facts(aliases).written_bytes)
        if is_top_level:
            self.buffers.append(buffer)
        else:
            self._add_nested(buffer, aliases, op)

    def _end_private(self, buffer: Buffer, value: Value) -> bool:
        """End a buffer at its last reader, if it has no aliases and only top-level ops use it.

        That is true of most buffers, and spares them the full liveness analysis. Return whether it applied.
        """
        context, times = self.context, self.timeline.time
        if self.liveness.aliases.shared_buffer(value) or context.is_kept(value):
            return False
        end, reader, block = buffer.start, None, context.program.block
        for user, slot in value.uses:
            if user.block is not block or user.name in OUTPUTS:
                return False
            if times[user] > end and context.reads(user, slot):
                end, reader = times[user], user
        buffer.end, buffer.reader = end, reader
        return True

    def aliases(self, buffer: Buffer) -> AliasClass:
        """Return the alias class of a buffer's tensor."""
        value, item = buffer.tensors[0]
        aliases = self.liveness.aliases.buffer(value)
        return aliases.elements[item].current() if item is not None and item < len(aliases.elements) else aliases

    def _add_nested(self, buffer: Buffer, aliases: AliasClass, op: Operation) -> None:
        loops, timeline = self.timeline.loops_around(op), self.timeline
        parts = [self._facts(part) for part in aliases.with_holders()] if loops else []
        if reason := self._why_it_piles_up(aliases, parts, loops):
            self.unplanned.append(Unplanned(buffer.tensors[0], reason, buffer.size))
            return
        # Each argument of a loop can hold on to what one earlier iteration made.
        carried = {loop: sum(part.arguments[loop] for part in parts) for loop in loops}
        if carrier := next((loop for loop in loops if carried[loop]), None):
            buffer.start, buffer.end = timeline.time[carrier], max(buffer.end, timeline.end_of(carrier))
        siblings = self._latest.get(aliases, [])
        previous = siblings[0].tensors[-1][0].op if siblings else None
        if previous and timeline.loops_around(previous) == loops and are_alternatives(previous, op):
            siblings[0].tensors += buffer.tensors  # the copies share this list
            for sibling in siblings:
                sibling.size, sibling.end = max(sibling.size, buffer.size), max(sibling.end, buffer.end)
            return
        self._latest[aliases] = [buffer, *(_copy(buffer, n + 1) for n in range(sum(carried.values())))]
        self.buffers += self._latest[aliases]

    def _why_it_piles_up(self, aliases: AliasClass, parts: list[_ClassFacts], loops: tuple[Operation, ...]) -> str:
        """Say why a loop may keep what every iteration makes, or return an empty string."""
        for loop in reversed(loops):
            if keeper := next((part.keepers[loop] for part in parts if loop in part.keepers), None):
                return f"kept by {keeper.citation} on each iteration of the loop at line {loop.line}"
            is_mixed = any(part.is_mixed for part in aliases.with_holders())
            if is_mixed and self.liveness.lifetime(aliases).birth <= loop.position():
                return f"may be kept by an unknown op on each iteration of the loop at line {loop.line}"
        return ""

    def _facts(self, aliases: AliasClass) -> _ClassFacts:
        if aliases not in self._classes:
            self._classes[aliases] = _ClassFacts(aliases, self)
        return self._classes[aliases]

    def resize(self, sizes: list[int]) -> None:
        """Give the buffers other sizes. Call it before any of the cached figures is read."""
        for buffer, size in zip(self.buffers, sizes, strict=True):
            buffer.size = size

    @cached_property
    def spans(self) -> list[Span]:
        """The start, end and size of each buffer."""
        return [(buffer.start, buffer.end, buffer.size) for buffer in self.buffers]

    @cached_property
    def live_bytes(self) -> list[int]:
        """The bytes that are alive at each op."""
        return load_over_time(self.spans, len(self.timeline.ops))

    @cached_property
    def peak_bytes(self) -> int:
        """The most bytes alive at once, which no plan can beat."""
        return max(self.live_bytes, default=0)

    @property
    def peak_time(self) -> int:
        """The first op at which the peak is reached. The program must have an op."""
        return self.live_bytes.index(self.peak_bytes)

    @property
    def total_bytes(self) -> int:
        """The size of all buffers, with no reuse."""
        return sum(buffer.size for buffer in self.buffers)

    def alive_at(self, time: int) -> list[Buffer]:
        """The buffers that are alive at this time, largest first."""
        return sorted((each for each in self.buffers if each.start <= time <= each.end), key=lambda each: -each.size)

    def value_names(self) -> dict[Buffer, list[str]]:
        """List the values in each buffer. A value that may be in several is listed with the last of them."""
        made = {value for buffer in self.buffers for value, item in buffer.tensors if item is None}
        last_buffers = {self.aliases(buffer): buffer for buffer in self.buffers if not buffer.copy}
        names = {each: [each.name] if each.copy else list(map(tensor_name, each.tensors)) for each in self.buffers}
        for aliases, buffer in last_buffers.items():
            if len(aliases.values) > 1 or buffer.tensors[0][1] is not None:
                names[buffer] += [
                    value.name
                    for value in aliases.values
                    if value not in made and not isinstance(value.type, VectorType) and not _is_callers(value)
                ]
        return names


class _ClassFacts:
    """Caches the facts that take a walk over an alias class, since many buffers may share one class."""

    def __init__(self, aliases: AliasClass, demand: Demand) -> None:
        self.aliases, self.demand = aliases, demand

    @cached_property
    def is_persistable(self) -> bool:
        """Whether an op makes a persistable alias, which hands the buffer to the caller."""
        return any(value.op and value.op.name not in INPUTS and is_persistable(value) for value in self.aliases.values)

    @cached_property
    def written_bytes(self) -> int:
        """The size of the largest inplace result. `cast_` and `assign_out_` may outgrow their operand."""
        sizes, table, buffer = self.demand.sizes, self.demand.context.table, self.demand.liveness.aliases.buffer
        written = [op.results[index] for op in self.aliases.writers if (f := table.facts(op)) for index in f.writes]
        return max((sizes.byte_count(value) or 0 for value in written if buffer(value) is self.aliases), default=0)

    @cached_property
    def arguments(self) -> Counter[Operation | None]:
        """For each loop, how many tensors of this class it carries from one iteration to the next."""
        counts = Counter(v.block.parent for v in self.aliases.values if isinstance(v, BlockArgument) and v.block)
        width = len(self.aliases.with_elements()) if counts else 0
        return Counter({loop: count * max(1, width - 1) for loop, count in counts.items()})

    @cached_property
    def keepers(self) -> dict[Operation, Operation]:
        """For each loop, an op in it that pushes or exports one of these values."""
        users = (user for value in self.aliases.values for user, _ in value.uses)
        keepers = (user for user in users if user.name == structure.PUSH or user.name in OUTPUTS)
        return {loop: keeper for keeper in keepers for loop in self.demand.timeline.loops_around(keeper)}


def _copy(buffer: Buffer, number: int) -> Buffer:
    clone = copy(buffer)
    clone.copy = number
    return clone


def _is_callers(value: Value) -> bool:
    return value.op.name in INPUTS if value.op else value.block is None or value.block.parent is None


def peak_bytes(context: AnalysisContext) -> int:
    """The most bytes that the program has alive at once, with the least size for each -1 of an input."""
    return Demand(context).peak_bytes
