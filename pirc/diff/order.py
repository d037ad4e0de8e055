"""The moves that can change what a program does."""

from __future__ import annotations

from collections.abc import Mapping

from pirc.analysis.interface import is_model
from pirc.analysis.ordering import Ordering
from pirc.diff.differences import OpDifference, describe
from pirc.ir import Operation

_REASONS = {
    "buffer": "which may write the same buffer",
    "random": "which also draws random numbers",
    "effect": "which also has a side effect",
}
_MODEL_REASONS = {**_REASONS, "input": "and inputs go by position", "fetch": "and outputs go by position"}


def crossings(
    ordering: Ordering, old_ranks: Mapping[Operation, int], moved: frozenset[Operation]
) -> dict[Operation, OpDifference]:
    """The ops of the second program that changed places with one they depend on through memory or an effect.

    `old_ranks` has its paired ops in order, each with the place of its counterpart.
    """
    found: dict[Operation, OpDifference] = {}
    reasons = _MODEL_REASONS if is_model(ordering.context.program) else _REASONS
    for kind, users, writers in ordering.shared_states():
        if kind not in reasons or moved.isdisjoint(users):
            continue
        ops, reason = [op for op in users if op in old_ranks], reasons[kind]
        for sign, was, now in ((1, "before", "after"), (-1, "after", "before")):
            # Of the ops passed so far, the one that used to be furthest on; and the same among the writers.
            furthest: dict[bool, Operation] = {}
            for op in ops[::sign]:
                rank, writes = sign * old_ranks[op], op in writers
                other = furthest.get(not writes)
                if op in moved and other is not None and sign * old_ranks[other] > rank:
                    why = reason if other in writers else "which reads what this writes"
                    found.setdefault(op, OpDifference("order", None, was, f"{now} {describe(other)}, {why}"))
                for only_writers in (False, True) if writes else (False,):
                    if only_writers not in furthest or sign * old_ranks[furthest[only_writers]] < rank:
                        furthest[only_writers] = op
    return found
