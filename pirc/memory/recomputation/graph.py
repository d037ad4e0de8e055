"""A training program as the planner sees it: forward ops that can run twice, and the results that can be dropped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf, prod

from pirc.analysis.costs import flops_of
from pirc.analysis.effects import effect_of, uses_running_statistics
from pirc.analysis.training import backward_start
from pirc.ir import NULL_TYPE, DType, Operation, TensorType, Value, VectorType
from pirc.memory.buffers import Buffer, Demand
from pirc.ops import traits
from pirc.ops.registry import definition
from pirc.ops.structure import COMBINE, FED_INPUTS, ITEM_AT, KEEP_KEY, OUTPUTS, SPLIT, WHILE, is_persistable
from pirc.ops.table import OpFacts

DROPOUT = "pd_op.dropout"
# Its last two results are caches for its gradient op, which may be its operands' own buffers.
EINSUM = "pd_op.einsum"
STATISTICS = (1, 2)  # the operands of a batch norm that it updates
_GATED_DTYPES = (DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64, DType.INT32, DType.INT64)
# An op that has an operand or attribute of such a name may give something else the second time.
_HIDDEN_STATE = ("seed", "state", "random", "accum")
_SMALL_SHARE = 8  # a result under this part of its op's largest, such as a norm's mean, is always kept
_FLOPS_PER_ELEMENT = 8  # the cost of each element that an op reads or writes, since moving data takes time too


@dataclass(eq=False)
class Node:
    """A forward op that can be copied, along with the ops that pack and unpack its vectors."""

    op: Operation
    index: int
    time: int
    flops: int
    made_bytes: int  # all that a copy allocates, including results that nothing needs
    gated: Value  # the smallest operand that a gate can hold back
    gated_bytes: int
    reads: list[Value]
    deadline: float = inf  # a copy must run by then, before an operand of it or of its sources is overwritten
    sources: list[Activation] = field(default_factory=list)  # those of `reads` that can be dropped
    held: list[Buffer] = field(default_factory=list)  # the buffers of the others
    results: list[Activation] = field(default_factory=list)


@dataclass(eq=False)
class Activation:
    """A forward result that can be dropped after its last forward read."""

    value: Value
    buffers: list[Buffer]  # one, or none for a cache that only shares
    size: int
    node: Node
    forward_end: int
    end: int  # its last read, forward or backward
    backward_uses: list[tuple[Operation, int]] = field(default_factory=list)  # directly, or as an item of a vector
    caches: list[Value] = field(default_factory=list)  # they may hold its buffer, so they must be dropped too


class Graph:
    """The forward ops and activations of a training program.

    Times are those of the demand's timeline, and the backward part begins at the time `turn`.
    """

    def __init__(self, demand: Demand) -> None:
        self.demand, self.context = demand, demand.context
        self.time, self._aliases = demand.timeline.time, demand.liveness.aliases
        start = backward_start(self.context, lambda op: demand.live_bytes[self.time[op]])
        self.turn = 0 if start is None else self.time[start]
        self.nodes: list[Node] = []
        self.activations: dict[Value, Activation] = {}
        self.obstacles: dict[Operation, str] = {}  # for the forward ops that cannot be copied
        self._buffers: dict[object, list[Buffer]] = {}
        for buffer in demand.buffers:
            self._buffers.setdefault(demand.aliases(buffer), []).append(buffer)
        for op in self._data_dependent_ops():
            self._add(op)
        # For each time, the activations that its op is the first backward op to read.
        self.needs: dict[int, list[Activation]] = {}
        for activation in self.activations.values():
            if activation.backward_uses:
                first = min(self.time[user] for user, _ in activation.backward_uses)
                self.needs.setdefault(first, []).append(activation)
        self.needs = dict(sorted(self.needs.items()))

    def buffers_of(self, value: Value) -> list[Buffer]:
        """The buffers that a value may be in; none for an input."""
        return self._buffers.get(self._aliases.buffer(value), [])

    def read_operands(self, op: Operation) -> Iterator[Value]:
        """Yield the operands whose contents an op reads. A `combine` is replaced with its items."""
        for slot, operand in enumerate(op.operands):
            if operand is not None and self.context.reads(op, slot):
                yield from operand.op.inputs if operand.op and operand.op.name == COMBINE else [operand]

    def _data_dependent_ops(self) -> list[Operation]:
        """The forward ops that depend on the batch. What follows from weights alone is left as it is."""
        program = self.context.program
        varying: set[Value] = {*program.block.kwargs}
        varying.update(op.result for op in program.find(*FED_INPUTS) if op.results and not is_persistable(op.result))
        ops = []
        for op in program.block:
            if self.time[op] >= self.turn:
                break
            is_drawn = op.name in traits.RANDOM
            if op.regions or is_drawn or not varying.isdisjoint(self.read_operands(op)):
                varying.update(op.results)
                ops += [op] if op.name not in (COMBINE, SPLIT, ITEM_AT) and op.name not in OUTPUTS else []
        return ops

    def _reads(self, value: Value) -> Iterator[tuple[Operation, int, Operation]]:
        """Yield each use that reads the value, with the op that reads it: the user, or the user of a `combine`."""
        for user, slot in value.uses:
            uses = user.result.uses if user.name == COMBINE else [(user, slot)]
            yield from ((user, slot, reader) for reader, at in uses if self.context.reads(reader, at))

    def _add(self, op: Operation) -> None:
        facts = self.context.table.facts(op)
        if reason := _op_obstacle(op, facts, self) or self._operand_obstacle(op):
            self.obstacles[op] = reason
            return
        assert facts is not None
        reads, sizes = list(dict.fromkeys(self.read_operands(op))), self.demand.sizes
        gateable = [value for value in self.read_operands(op) if _can_gate(op, facts, value)]
        if not gateable:
            self.obstacles[op] = "it has no operand by which its copy could be held back"
            return
        made = {
            value: self._made_in(op, value) for value in tensors_made(op) if value is op.result or op.name != DROPOUT
        }
        made_bytes = {value: sum(buffer.size for buffer in buffers) for value, buffers in made.items()}
        if op.name == EINSUM:  # its copy is given operands of its own, which the first caches then hold
            operands = zip(_caches(op), self.read_operands(op), strict=False)
            made_bytes |= {cache: sizes.byte_count(value) or 0 for cache, value in operands if self.buffers_of(value)}
        gated = min(gateable, key=lambda value: sizes.byte_count(value) or 0)
        elements = sum(prod(sizes.shape(value) or ()) for value in (*reads, *made))
        flops = flops_of(op, lambda value: sizes.shape(value) or ()) + _FLOPS_PER_ELEMENT * elements
        node = Node(
            op,
            len(self.nodes),
            self.time[op],
            flops,
            sum(made_bytes.values()),
            gated,
            sizes.byte_count(gated) or 0,
            reads,
        )
        for value in reads:
            if value in self.activations:
                node.sources.append(self.activations[value])
            else:
                node.held += self.buffers_of(value)
        writer = self._next_write(op)
        node.deadline = min([self.time[writer] if writer else inf, *(each.node.deadline for each in node.sources)])
        largest = max(made_bytes.values(), default=0)
        for value, size in made_bytes.items():
            is_large = size * _SMALL_SHARE >= largest and (value is op.result or op.name not in traits.BATCH_NORM)
            if (is_large or op.name == EINSUM) and (activation := self._activation(value, made[value], size, node)):
                node.results.append(activation)
                self.activations[value] = activation
        self.nodes.append(node)

    def _made_in(self, op: Operation, value: Value) -> list[Buffer]:
        """Return the buffer that the op allocates for the value. There is none if the op only shares one."""
        return [buffer for buffer in self.buffers_of(value) if buffer.producer is op]

    def _activation(self, value: Value, buffers: list[Buffer], size: int, node: Node) -> Activation | None:
        """Describe a result that can be dropped, or return None if anything but plain top-level ops can reach it."""
        block, caches = self.context.program.block, self._caches_of(value)
        if node.op.name != EINSUM or value is node.op.result:
            if writers := self._aliases.writers(value):
                self.obstacles[node.op] = f"{writers[0].citation} overwrites {value}"
            if writers or not buffers or not {value, *caches}.issuperset(self._aliases.buffer(value).values):
                return None
        if any(buffer.is_output for buffer in buffers):
            return None
        found = Activation(value, buffers, size, node, node.time, node.time, caches=caches)
        for user, slot, reader in self._reads(value):
            is_plain = reader.block is user.block is block and not reader.regions and not reader.name.startswith("cf.")
            if not is_plain or reader.name in (SPLIT, ITEM_AT, *OUTPUTS):
                return None
            if self.time[user] < self.turn <= self.time[reader]:
                return None
            found.end = max(found.end, self.time[reader])
            if self.time[reader] < self.turn:
                found.forward_end = max(found.forward_end, self.time[reader])
            else:
                found.backward_uses.append((user, slot))
        first_need = min((self.time[user] for user, _ in found.backward_uses), default=0)
        return found if first_need <= node.deadline else None

    def _caches_of(self, value: Value) -> list[Value]:
        return [cache for _, _, reader in self._reads(value) if reader.name == EINSUM for cache in _caches(reader)]

    def _next_write(self, op: Operation) -> Operation | None:
        """The first later op that overwrites an operand, such as the optimiser's update of a weight."""
        ignored = [op.operands[slot] for slot in STATISTICS if updates_statistics(op)]
        operands = (value for value in self.read_operands(op) if value not in ignored)
        later = (each for value in operands for each in self._aliases.writers(value) if self.time[each] > self.time[op])
        return min(later, key=self.time.__getitem__, default=None)

    def _operand_obstacle(self, op: Operation) -> str | None:
        """Say why a copy of the op might see other operands than the op did, or return None."""
        for value in self.read_operands(op):
            if not isinstance(value.type, TensorType):
                return f"it reads {value}, which is no plain tensor"
            aliases = self._aliases.buffer(value)
            if aliases.is_mixed or aliases.hidden_by or any(user.name == WHILE for user in value.users):
                return f"{value} shares its buffer in a way that Paddle does not follow"
            # Paddle may run the copy in place, unless a gradient op still reads the value.
            is_safe = op.name == EINSUM or (value in self.activations and self.activations[value].backward_uses)
            if self._caches_of(value) and self.buffers_of(value) and not is_safe:
                return f"an einsum may keep {value} in its cache"
        writer = self._next_write(op)
        return f"{writer.citation} overwrites its operand" if writer and self.time[writer] < self.turn else None


def updates_statistics(op: Operation) -> bool:
    """Whether the op is a batch norm in training. It then writes its statistics, even without an underscore."""
    return op.name in traits.BATCH_NORM and not uses_running_statistics(op.attrs.get)


def unpacker(value: Value) -> Operation | None:
    """The `builtin.split` that alone uses a vector."""
    users = value.users
    return users[0] if len(users) == 1 and users[0].name == SPLIT and users[0].block is value.block else None


def tensors_made(op: Operation) -> Iterator[Value]:
    """Yield an op's results. A vector that is split is replaced with its items."""
    for result in op.results:
        split = unpacker(result) if isinstance(result.type, VectorType) else None
        yield from split.results if split else [result] if result.type is not NULL_TYPE else []


def _caches(einsum: Operation) -> list[Value]:
    return list(tensors_made(einsum))[1:]


def _can_gate(op: Operation, facts: OpFacts, value: Value) -> bool:
    slots = [slot for slot, operand in enumerate(op.operands) if operand is value]
    is_setting = not facts.mutable_attributes.isdisjoint(slots)
    is_statistic = op.name in traits.BATCH_NORM and not set(STATISTICS).isdisjoint(slots)
    return isinstance(value.type, TensorType) and value.type.dtype in _GATED_DTYPES and not (is_setting or is_statistic)


def _op_obstacle(op: Operation, facts: OpFacts | None, graph: Graph) -> str | None:
    if op.regions:
        return "it holds other ops"
    if facts is None or definition(op.name).infer is None or "op_dist_attr" in op.attrs:
        return "pirc does not know enough of it"
    if KEEP_KEY in op.attrs:
        return f"it has {KEEP_KEY}"
    if not all(isinstance(value.type, TensorType) for value in tensors_made(op)):
        return "its results are no plain tensors"
    if op.name == EINSUM:
        is_plain = all(_can_gate(op, facts, value) for value in graph.read_operands(op))
        return None if is_plain else "its operands cannot be copied for its caches"
    if op.name == DROPOUT:
        has_mask = op.attrs.get("is_test") or op.results[1].type is not NULL_TYPE
        return None if has_mask else "it has no mask to apply again"
    if op.name in traits.BATCH_NORM and not facts.has_side_effect:
        return None
    if effect := effect_of(op, graph.context.table):
        return f"it {effect}"
    if facts.shares:
        return "its result is a view"
    is_stateful = any(word in name for name in (*facts.operands, *facts.attributes) for word in _HIDDEN_STATE)
    return "it may give other numbers the second time" if is_stateful else None
