"""What running an op does besides making its results."""

from __future__ import annotations

from collections.abc import Callable

from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.structure import FED_INPUTS, HAS_ELEMENTS, KEEP_KEY, RUN_ONCE, STACK_CREATE, WHILE, YIELD
from pirc.ops.table import OpFacts, OpTable


def uses_running_statistics(attribute: Callable[[str], object]) -> bool:
    """Whether a batch norm reads its mean and variance, rather than updating them. Pass it `op.attrs.get`."""
    return bool(attribute("use_global_stats") or (attribute("is_test") and not attribute("trainable_statistics")))


def written_operands(op: Operation, facts: OpFacts | None) -> list[Value]:
    """Return the operands that the op itself may overwrite. Writes by its nested ops are not included."""
    if facts is None:
        return [] if op.name in RUN_ONCE else op.inputs
    if op.name == WHILE:
        # Paddle keeps each iteration's condition in the variable of the first, so two loops cannot share one.
        return op.inputs[:1]
    if not facts.writes or (op.name in traits.BATCH_NORM and uses_running_statistics(op.attrs.get)):
        return []
    return [operand for slot in facts.writes.values() if (operand := op.operands[slot]) is not None]


def is_random(op: Operation, facts: OpFacts) -> bool:
    """Whether the op draws random numbers, given its `is_test` attribute."""
    return facts.is_random and (op.name in traits.RANDOM_EVEN_IN_TESTS or not op.attrs.get("is_test"))


def is_removable(op: Operation, table: OpTable) -> bool:
    """Whether the op may be erased once its results are unused."""
    # These two must stay in order with the pushes and pops, but change nothing themselves.
    return op.name in (STACK_CREATE, HAS_ELEMENTS) or effect_of(op, table) is None


def effect_of(op: Operation, table: OpTable) -> str | None:
    """Say why the op must run even if its results are unused, or return None. The words follow the op's name."""
    facts = table.facts(op)
    if op.regions:
        if op.name not in RUN_ONCE:
            return "may never end" if facts else "is not known to pirc"
        for inner in (inner for block in op.blocks for inner in block if inner.name != YIELD):
            if effect := effect_of(inner, table):
                return effect if inner.regions else f"holds {inner.citation}, which {effect}"
        return None
    if facts is None:
        return "is not known to pirc"
    if op.name in FED_INPUTS:
        return "is an input"
    if KEEP_KEY in op.attrs:
        return "keeps Paddle from a fault"
    if facts.has_side_effect:
        return "has a side effect"
    if written := written_operands(op, facts):
        return f"writes {written[0].name}"
    return "draws random numbers" if is_random(op, facts) else None
