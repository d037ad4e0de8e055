"""The general means by which an op is kept from a fault."""

from __future__ import annotations

from collections.abc import Mapping

from pirc.ir import DType, Operation, Value, VectorType
from pirc.ops.structure import COMBINE, KEEP_KEY, OUTPUTS, SPLIT, WHILE, YIELD
from pirc.rewrite.replacement import Operand, Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets.kernel_table import kernels_of
from pirc.targets.predictor import Predictor, dtype_of

KEPT = {KEEP_KEY: True}  # the attribute of an op that looks useless, and that no pass may drop


class Cure(Replacement):
    """The general edits that keep an op from a fault. Each public method edits the program, or raises Refusal."""

    def __init__(self, op: Operation, rewriter: Rewriter, predictor: Predictor) -> None:
        super().__init__(op, rewriter)
        self.predictor = predictor  # as it was when the breach was found

    def keep_from_fusing(self, value: Value) -> None:
        """Put in a second consumer. Paddle fuses only through a value that has one, and drops this one afterwards."""
        self.make("numel", value, **KEPT)
        self.insert()

    def copy_plainly(self, *values: Value) -> None:
        """Have the op read these operands, or these items of a list, in Paddle's own layout."""
        self._read_copies({value: self._plain_copy(value) for value in dict.fromkeys(values)})

    def copy_outside_onednn(self, *values: Value) -> None:
        """Have a yield or an output read copies of these values that do not have oneDNN's type."""
        self._read_copies({value: self.make("assign", value, **KEPT) for value in dict.fromkeys(values)})

    def _read_copies(self, copies: Mapping[Value, Value]) -> None:
        for slot, operand in enumerate(list(self.op.operands)):
            if operand is not None and operand in copies:
                self.feed(slot, copies[operand])
            elif operand and operand.op and operand.op.name == COMBINE and copies.keys() & operand.op.inputs:
                self.feed(slot, self.make(COMBINE, *[copies.get(item, item) for item in operand.op.inputs]))
                self.rewriter.erase(*self.rewriter.dead_among([operand.op]))

    def _plain_copy(self, value: Value) -> Value:
        """oneDNN's reshape copies into the plain layout, and so does the way to any kernel that it lacks."""
        rank = self.tensor(value).rank
        if rank and not self.predictor.may_be_empty(value):
            copy = self.make("reshape", value, [0] * rank, **KEPT)
            if self.op.name == "pd_op.transpose":  # or a matmul would take in both
                self.make("numel", copy, **KEPT)
            return copy
        return self.make("assign", value, **KEPT)

    def leave_onednn(self) -> None:
        """Run the op in a wider dtype, for which oneDNN has no kernel, so that Paddle's own runs."""
        op, narrow = self.op, dtype_of(self.op.operands[0]) if self.op.operands else None
        wide = DType.FLOAT64 if narrow is not None and narrow.is_float else DType.INT32
        kernels, facts = kernels_of(op.name), self.rewriter.table.facts(op)
        if narrow is None or narrow.byte_count >= wide.byte_count or not (facts and kernels and wide in kernels.cpu):
            raise Refusal(f"Paddle has no wider kernel for {op.name}")
        if any(op.operands[slot] is not None for result, slot in facts.writes.items() if result == 0):
            self._copy_instead()
            return
        operands = [
            value if slot in facts.mutable_attributes or _keeps_dtype(op, slot) else self._widened(value, narrow, wide)
            for slot, value in enumerate(op.operands)
        ]
        changes = {"dtype": DType.UNDEFINED} if op.name == "pd_op.sum" and op.attrs["dtype"] is narrow else {}
        made = self.again(*operands, **changes).op
        assert made is not None
        is_needed = [index == 0 or self.rewriter.is_needed(old) for index, old in enumerate(op.results)]
        pairs = zip(op.results, made.results, is_needed, strict=True)
        self.insert({old: self._narrowed(new, old) for old, new, needed in pairs if needed})
        self.rewriter.erase(op)

    def _copy_instead(self) -> None:
        from pirc.decompose import decompose

        decompose(self)

    def _widened(self, value: Value | None, narrow: DType, wide: DType) -> Operand:
        if value is None or dtype_of(value) is not narrow:
            return value
        if isinstance(value.type, VectorType):
            return [self.make("cast", item, dtype=wide, **KEPT) for item in self._items(value)]
        return self.make("cast", value, dtype=wide, **KEPT)

    def _narrowed(self, new: Value, old: Value) -> Value:
        if dtype_of(new) is dtype_of(old):
            return new
        if isinstance(new.type, VectorType):
            return self.make(
                COMBINE, *[self.make("cast", item, dtype=dtype_of(old), **KEPT) for item in self._items(new)]
            )
        return self.make("cast", new, dtype=dtype_of(old), **KEPT)

    def _items(self, vector: Value) -> list[Value]:
        is_listed = vector.op is not None and vector.op.name == COMBINE
        return vector.op.inputs if vector.op and is_listed else self.build(SPLIT, [vector]).results

    def give_own_buffer(self) -> None:
        """Paddle gives a persistable result a buffer of its own. It merges equal ops, so all of them get one."""
        for op in [value.op for value in self.predictor.merged_with(self.op.result)]:
            if op is not None and op.block is not None:
                Cure(op, self.rewriter, self.predictor)._pin()

    def _pin(self) -> None:
        """Give this op a buffer of its own. If an output or a loop would take that buffer, it gets a copy."""
        op = self.op
        pinned = self.again(persistable=(True,) * len(op.results), **KEPT)
        assert pinned.op is not None
        facts = [self.rewriter.table.facts(user) for user in op.result.users]
        is_handed_on = any(each is None or each.shares or each.name in (*OUTPUTS, YIELD, WHILE) for each in facts)
        self.replace(self.make("assign", pinned, **KEPT) if is_handed_on else pinned, *pinned.op.results[1:])


def _keeps_dtype(op: Operation, slot: int) -> bool:
    """An interpolation's scale is a float32 whatever it resizes."""
    return slot > 0 and op.name.endswith("_interp")
