"""Whether turning an op into its inplace variant is safe. The inplace pass and the audit both ask this."""

from __future__ import annotations

from typing import NamedTuple

from pirc.analysis.liveness import Blocker, Liveness
from pirc.ir import Operation, TensorType, Value
from pirc.ops import traits
from pirc.ops.registry import definition
from pirc.ops.structure import is_persistable
from pirc.ops.table import OpFacts


class Conflict(NamedTuple):
    """Why an inplace variant is unsafe. `blocker` is a later need of the buffer, and `reason` any other cause."""

    value: Value  # the operand that would be overwritten
    blocker: Blocker | None = None
    reason: str = ""

    def explain(self, liveness: Liveness) -> str:
        """Describe the conflict for a remark or a finding."""
        return liveness.explain(self.blocker) if self.blocker else self.reason


def overwrite_conflict(
    op: Operation, variant: OpFacts, liveness: Liveness, is_swapped: bool = False
) -> Conflict | None:
    """Say what would go wrong if `op` became `variant`, or return None.

    With `is_swapped`, the op's two operands are swapped first. The answers for different ops do not depend on each
    other, because a buffer that is dead after an op behaves like a new one.
    """
    operands = op.operands[::-1] if is_swapped else op.operands
    for result, slot in variant.writes.items():
        value = operands[slot]
        if value is None:
            continue
        if (why := definition(op.name).variant_fault) and (fault := why(op.attrs)):
            return Conflict(value, reason=f"{variant.name} cannot stand in for it: {fault}")
        if blocker := liveness.blocker(op, value):
            return Conflict(value, blocker)
        if is_persistable(op.results[result]):
            return Conflict(value, reason=f"{op.results[result]} is persistable, and needs a buffer of its own")
        for other_slot, other in enumerate(operands):
            is_read = other_slot != slot and other_slot not in variant.no_need_buffer
            if is_read and other is not None and _overlaps_badly(op, value, other, liveness):
                also = "again" if other is value else f"through its alias {other}"
                return Conflict(value, reason=f"{op.name} reads {value} {also} while it would be writing it")
    return None


def _overlaps_badly(op: Operation, written: Value, read: Value, liveness: Liveness) -> bool:
    if not liveness.aliases.may_alias(written, read):
        return False
    if op.name not in traits.ELEMENTWISE:
        return True
    # An elementwise op reads each element before it writes it, provided that both lay them out alike.
    a, b = written.type, read.type
    is_alike = isinstance(a, TensorType) and isinstance(b, TensorType) and a.shape == b.shape and -1 not in a.shape[1:]
    return read is not written and (not is_alike or liveness.aliases.buffer(written).is_rearranged)
