"""Inputs at which a program only just takes a decision. Random data seldom puts a sum right beside its threshold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pirc.interp.observer import Observer
from pirc.ir import Operation

Inputs = dict[str, Any]

_ORDERINGS = frozenset({"greater_equal", "greater_than", "less_equal", "less_than"})
_MOST_DECISIONS = 4
_HALVINGS = 18


class Decisions(Observer):
    """Notes how each comparison of two single floats first came out in a run, and passes all on to another observer."""

    def __init__(self, inner: Observer | None) -> None:
        self.outcomes: dict[Operation, bool] = {}
        self._inner = inner or Observer()
        self._is_deciding = False

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        self._is_deciding = op.short_name in _ORDERINGS and all(_is_float(each) and each.size == 1 for each in operands)
        self._inner.before(op, operands)

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        if self._is_deciding and op.short_name in _ORDERINGS:
            self.outcomes.setdefault(op, bool(results[0].item()))
        self._inner.after(op, results)


class Boundaries:
    """Bisects between two trials that decided differently, which leads through any gap between two thresholds."""

    def __init__(self) -> None:
        self._sides: dict[Operation, dict[bool, Inputs]] = {}

    def note(self, inputs: Inputs, decisions: Decisions) -> None:
        for op, outcome in decisions.outcomes.items():
            self._sides.setdefault(op, {})[outcome] = inputs

    def probes(self) -> Iterator[Inputs]:
        """Each is to be run and noted before the next is taken."""
        for sides in [sides for sides in self._sides.values() if len(sides) == 2][:_MOST_DECISIONS]:
            for _ in range(_HALVINGS):
                probe = {name: _between(array, sides[False].get(name)) for name, array in sides[True].items()}
                yield probe
                if all(probe is not side for side in sides.values()):
                    break


def _is_float(content: Any) -> bool:
    return isinstance(content, np.ndarray) and content.dtype.kind == "f"


def _between(first: Any, second: Any) -> Any:
    if first is second or not _is_float(first):
        return first
    # Trials may differ in size.
    return np.asarray((first + np.resize(second, first.shape)) / 2, first.dtype)
