"""Finds a block's ops by name without a walk: most passes want a few kinds of op among very many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from pirc.ir.operations import Operation

OpSignature = tuple[str, int, int]  # the name, and the counts of operands and results


class OpIndex:
    """Ops grouped by signature. It is valid until an op is inserted or removed, or its signature changes."""

    def __init__(self, ops: list[Operation]) -> None:
        self._ops = ops
        self._places: dict[tuple[str, int, int, bool], list[int]] = defaultdict(list)
        for place, op in enumerate(ops):
            self._places[op.name, len(op.operands), len(op.results), not op.regions].append(place)

    @property
    def signatures(self) -> set[OpSignature]:
        """The distinct signatures of the ops."""
        return {key[:3] for key in self._places}

    def select(self, is_wanted: Callable[[Operation], object]) -> list[Operation]:
        """Return the ops of each group whose first op passes the test, in printed order."""
        groups = [places for places in self._places.values() if is_wanted(self._ops[places[0]])]
        return list(map(self._ops.__getitem__, sorted(chain.from_iterable(groups))))
