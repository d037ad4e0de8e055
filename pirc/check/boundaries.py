"""Finds inputs that lie right at a threshold of the program. Random data seldom does."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pirc.interp.observer import Observer
from pirc.interp.storage import is_float_array
from pirc.ir import Operation

Inputs = dict[str, Any]

_ORDERINGS = frozenset({"greater_equal", "greater_than", "less_equal", "less_than"})
_MOST_DECISIONS = 4
_HALVINGS = 18


class Decisions(Observer):
    """Records the first outcome of each comparison of two single floats, and forwards to another observer."""

    def __init__(self, inner: Observer | None) -> None:
        self.outcomes: dict[Operation, bool] = {}
        self._inner = inner or Observer()
        self._is_deciding = False

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Note whether the op compares two single floats."""
        self._is_deciding = op.short_name in _ORDERINGS and all(
            is_float_array(each) and each.size == 1 for each in operands
        )
        self._inner.before(op, operands)

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Record the outcome of such a comparison, the first time that it runs."""
        if self._is_deciding and op.short_name in _ORDERINGS:
            self.outcomes.setdefault(op, bool(results[0].item()))
        self._inner.after(op, results)


class Boundaries:
    """Bisects between two trials in which a comparison came out differently.

    If two programs have slightly different thresholds, some probe falls between the two.
    """

    def __init__(self) -> None:
        self._sides: dict[Operation, dict[bool, Inputs]] = {}

    def note(self, inputs: Inputs, decisions: Decisions) -> None:
        """Record how the comparisons came out on these inputs."""
        for op, outcome in decisions.outcomes.items():
            self._sides.setdefault(op, {})[outcome] = inputs

    def probes(self) -> Iterator[Inputs]:
        """Yield inputs ever closer to a threshold. Run each, and pass it to `note`, before taking the next."""
        for sides in [sides for sides in self._sides.values() if len(sides) == 2][:_MOST_DECISIONS]:
            for _ in range(_HALVINGS):
                probe = {name: _between(array, sides[False].get(name)) for name, array in sides[True].items()}
                yield probe
                if all(probe is not side for side in sides.values()):
                    break


def _between(first: Any, second: Any) -> Any:
    if first is second or not is_float_array(first):
        return first
    # Trials may differ in size.
    return np.asarray((first + np.resize(second, first.shape)) / 2, first.dtype)
