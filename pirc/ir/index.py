"""Finds a block's ops by name without a walk: most passes want a few kinds of op among very many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from pirc.ir.operations import Operation

OpSignature = tuple[str, int, int]  # the name, and the counts of operands and results


class OpIndex:
    """Holds until an op is inserted, removed or renamed, or its operands, results or regions change in number."""

    def __init__(self, ops: list[Operation]) -> None:
        self._ops = ops
        self._places: dict[tuple[str, int, int, bool], list[int]] = defaultdict(list)
        for place, op in enumerate(ops):
            self._places[op.name, len(op.operands), len(op.results), not op.regions].append(place)

    @property
    def signatures(self) -> set[OpSignature]:
        return {key[:3] for key in self._places}

    def select(self, is_wanted: Callable[[Operation], object]) -> list[Operation]:
        groups = [places for places in self._places.values() if is_wanted(self._ops[places[0]])]
        return list(map(self._ops.__getitem__, sorted(chain.from_iterable(groups))))
