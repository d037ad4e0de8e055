"""Which ops Paddle's own inplace pass rewrites, mistakes and all, worked out in linear time.

docs/inplace.md states the rules. They apply to each block by itself, and nothing here asks the alias analysis.
"""

from __future__ import annotations

from math import inf, prod

from pirc.analysis.context import AnalysisContext
from pirc.ir import NULL_TYPE, Block, Operation, SelectedRowsType, TensorType, Value
from pirc.ops.kernel import backend_of
from pirc.ops.structure import FETCH, IF, SHADOW_OUTPUT, WHILE, is_persistable, terminator
from pirc.ops.table import OpFacts

_FED = ("pd_op.data", "pd_op.feed", "pd_op.shadow_feed")
SHAPE_FREE = ("pd_op.reshape", "pd_op.squeeze", "pd_op.unsqueeze")
_LOOSELY_SIZED = ("pd_op.reshape_grad", "pd_op.add_grad")


def exclusion(op: Operation) -> str | None:
    """Why an op is never rewritten, although it has a variant."""
    if op.name == "pd_op.transpose":
        return "transpose_ works only on strided tensors"
    if op.name in ("pd_op.add_grad", "pd_op.subtract_grad") and backend_of(op) in ("CPU", None):
        return f"the CPU kernel of {op.name} cannot work in place"
    return None


def fits(op: Operation, operand: Value, result: Value) -> bool:
    """Whether Paddle takes the result to have room in the operand's buffer."""
    a, b = operand.type, result.type
    if not (isinstance(a, TensorType) and isinstance(b, TensorType)):
        return a is b and a is not NULL_TYPE
    if a is b and -1 not in a.shape:
        return True
    if a.element != b.element:
        return False
    if op.name in SHAPE_FREE:
        return True
    if op.name not in _LOOSELY_SIZED and any(shape == (-1,) or -1 in shape[1:] for shape in (a.shape, b.shape)):
        return False
    return prod(a.shape) == prod(b.shape)


def is_freeable(value: Value) -> bool:
    """Whether Paddle's executor may free the value's buffer."""
    return isinstance(value.type, (TensorType, SelectedRowsType)) and not is_persistable(value)


class PaddleChoices:
    """Imitates Paddle's inplace pass. Call `chooses` on each op that has a variant, in printed order."""

    def __init__(self, context: AnalysisContext) -> None:
        self.context = context
        self._chosen: dict[Operation, OpFacts] = {}
        self._last_reads: dict[Value, float] = {}
        self._chain_reads: dict[Value, float] = {}
        self._ends: dict[tuple[Value, Block | None], Operation | None] = {}

    def chooses(self, op: Operation, variant: OpFacts) -> bool:
        """Whether Paddle would turn the op into this variant. The answer is recorded for later ops."""
        if exclusion(op):
            return False
        pairs = variant.declared_inplace
        if not pairs:
            return self._some_value_ends_at(op)
        for result, slot in pairs.items():
            operand = op.operands[slot]
            if operand is None or not self._may_overwrite(op, operand, op.results[result]):
                return False
        self._chosen[op] = variant
        return True

    def _may_overwrite(self, op: Operation, operand: Value, result: Value) -> bool:
        return (
            operand.op is not None
            and operand.op.block is op.block
            and self._last_read(operand) == op.order
            and fits(op, operand, result)
            and is_freeable(operand)
            and is_freeable(result)
            and not self._is_pinned(operand, op.block)
            and not _may_be_persistable(operand.op)
            and self._chain_read(operand) <= op.order
        )

    def _reads(self, user: Operation, value: Value) -> bool:
        if user.name == SHADOW_OUTPUT:
            return self.context.exports_contents(user)
        facts = self.context.table.facts(user)
        for slot in facts.declared_no_need_buffer if facts else ():  # noqa: SIM110  (a generator costs more than this)
            if user.operands[slot] is value:
                return False
        return True

    def _last_read(self, value: Value) -> float:
        """The order of its last reader. A read in a nested block is never counted off, so it is always to come."""
        last = self._last_reads.get(value)
        if last is None:
            block, last = value.block, -inf
            for user, _ in value.uses:
                if self._reads(user, value):
                    last = max(last, user.order if user.block is block else inf)
            self._last_reads[value] = last
        return last

    def _chain_read(self, start: Value) -> float:
        """The last read of the value, or of any that it was made from in place."""
        chain: list[Value] = []
        value: Value | None = start
        last = -inf
        while value is not None:
            # Paddle keeps no count of the reads of a value from outside the block, so they never run out.
            if value.op is None or value.op.block is not start.block or (chain and not _precedes(value, chain[-1])):
                last = inf
                break
            if value in self._chain_reads:
                last = self._chain_reads[value]
                break
            chain.append(value)
            facts = self._chosen.get(value.op) or self.context.table.facts(value.op)
            slot = facts.declared_inplace.get(value.index) if facts else None
            value = None if slot is None else value.op.operands[slot]
        for link in reversed(chain):
            last = self._chain_reads[link] = max(last, self._last_read(link))
        return last

    def _is_pinned(self, value: Value, block: Block | None) -> bool:
        if value.op is not None and value.op.name in _FED and value.op.block is block:
            return True
        for user, _ in value.uses:
            if user.name in (FETCH, SHADOW_OUTPUT) and user.block is block and self.context.exports_contents(user):
                return True
        return False

    def _some_value_ends_at(self, op: Operation) -> bool:
        return any(is_freeable(value) and self._end(value, op.block) is op for value in (*op.inputs, *op.results))

    def _end(self, value: Value, block: Block | None) -> Operation | None:
        """The last op in or under the block that reads the value, unless it is pinned; or else the op that makes it."""
        if (value, block) not in self._ends:
            readers = [
                user
                for user in ([] if self._is_pinned(value, block) else value.users)
                if user.name != SHADOW_OUTPUT and user.ancestor_in(block) and self._reads(user, value)
            ]
            self._ends[value, block] = max(readers, key=Operation.position, default=value.op)
        return self._ends[value, block]


def _precedes(first: Value, second: Value) -> bool:
    """Always so of an operand and its op's result, unless the program was taken unverified."""
    return first.op is not None and second.op is not None and first.op.order < second.op.order


def _may_be_persistable(definer: Operation) -> bool:
    """Paddle's one look into control flow: at an op's operands and at what it directly yields."""
    if definer.name not in (IF, WHILE):
        return False
    yielded = [value for block in definer.blocks if (end := terminator(block)) for value in end.inputs]
    return any(map(is_persistable, [*definer.inputs, *yielded]))
