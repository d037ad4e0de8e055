"""The dependence order of a program that is being edited. The rewriter updates it after each edit."""

from __future__ import annotations

from pirc.analysis.ordering import Ordering
from pirc.ir import Operation, Value


class EditedOrdering(Ordering):
    """An Ordering that stays valid while ops are inserted, erased and merged."""

    def add(self, op: Operation) -> None:
        """Record an op that has just been inserted."""
        facts = self.context.table.facts(op)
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
        """Forget an op that is about to be erased."""
        for buffer in filter(None, map(self.aliases.shared_buffer, filter(None, op.operands))):
            if buffer in self._accesses:
                self._accesses[buffer].discard(op)
            if buffer in self._writes:
                self._writes[buffer].discard(op)

    def merge(self, kept: Value, replaced: Value, op: Operation) -> None:
        """Record that `kept` takes over the uses of `replaced`."""
        if self.may_share(kept) or self.may_share(replaced):
            self._forget_if_apart(kept, replaced)
            self.aliases.join(kept, replaced, op)

    def _forget_if_apart(self, first: Value, second: Value) -> None:
        a, b = self.aliases.buffer(first), self.aliases.buffer(second)
        for buffer in (*a.with_elements(), *b.with_elements()) if a is not b else ():
            self._accesses.pop(buffer, None)
            if b.writers or b.elements or buffer is b:
                self._writes.pop(buffer, None)
