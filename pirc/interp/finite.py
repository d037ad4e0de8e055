"""Finding the op at which NaN or infinity first appears."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pirc.errors import Diagnostic
from pirc.interp.observer import Observer
from pirc.interp.storage import arrays_in, is_finite
from pirc.ir import Operation, Program
from pirc.ops.structure import INPUTS


def _has_nan(contents: Sequence[Any]) -> bool:
    return any(np.isnan(array).any() for array in arrays_in(list(contents)))


def _is_not_finite(attribute: object) -> bool:
    if isinstance(attribute, tuple):
        return any(map(_is_not_finite, attribute))
    return isinstance(attribute, float) and not math.isfinite(attribute)


class NonFiniteFinder(Observer):
    """Notes the first op that makes an infinity from finite operands, or a NaN from operands that have none.

    An op that is told to make one, such as the `full` of a mask, does not count.
    """

    def __init__(self) -> None:
        self.found: tuple[Operation, str] | None = None
        self.inner = Observer()  # is shown each op too
        self._operands: Sequence[Any] = ()
        self._state_before: tuple[bool, bool] | None = None

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Keep the operands, to tell afterwards whether they were finite."""
        self.inner.before(op, operands)
        self._operands = operands
        # An inplace op's operands can be judged only now. The others' are judged if the need arises.
        self._state_before = self._state() if op.name.endswith("_") and _computes(op) and not self.found else None

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Record the op if it is the first to make a NaN or an infinity."""
        self.inner.after(op, results)
        if (
            not self.found
            and _computes(op)
            and not is_finite(results)
            and not any(map(_is_not_finite, op.attrs.values()))
        ):
            was_finite, had_nan = self._state_before or self._state()
            has_nan = _has_nan(results)
            if was_finite or (has_nan and not had_nan):
                made = "a NaN" if has_nan else "an infinity"
                self.found = op, f"makes {made} from {'finite' if was_finite else 'infinite'} operands"
        self._operands = ()

    def diagnostic(self, program: Program, severity: Literal["warning", "note"]) -> Diagnostic | None:
        """Name the first op that made a NaN or an infinity, if one did."""
        if self.found is None:
            return None
        op, what = self.found
        return Diagnostic(severity, program.locate(op), f"{op.name} is the first op that {what}")

    def _state(self) -> tuple[bool, bool]:
        return is_finite(self._operands), _has_nan(self._operands)


def _computes(op: Operation) -> bool:
    is_plumbing = op.name.startswith(("builtin.", "cf.", "pd_op.array_write"))
    return not (op.regions or is_plumbing or op.name in INPUTS)
