"""Makes two runs break near ties in the same way.

Scores that agree to the last few digits may still be sorted into another order, and then everything after the sort
differs. So the second program is run again. Each op that makes such a decision is given the operands that it had in the
first run, if they agree with its own within the tolerance.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pirc.check.evidence import dtype_of
from pirc.check.tolerance import Tolerance
from pirc.interp.call import Machine
from pirc.interp.interpreter import Interpreter
from pirc.interp.observer import Observer
from pirc.interp.storage import is_float_array
from pirc.ir import Operation, Program, TensorType, Value
from pirc.ops.builder import Builder
from pirc.ops.ports import fetch_op, number_fetches
from pirc.ops.registry import op_names
from pirc.ops.structure import FETCH
from pirc.ops.table import OpTable

_ORDERING = op_names(
    "argmax argmin argsort topk kthvalue cummax cummin max_pool2d_with_index max_pool3d_with_index nms multiclass_nms3 "
    "matrix_nms generate_proposals distribute_fpn_proposals viterbi_decode yolo_box roi_pool"
)
_THRESHOLDING = op_names(
    "less_than less_equal greater_than greater_equal floor ceil round rint trunc sign cast floor_divide remainder "
    "heaviside hardshrink thresholded_relu"
)
# At most about this share of the elements lies beside a threshold by chance. Any more are a real difference.
_MOST_TIPPED = 1e-3
_FEWEST_ELEMENTS = 100


def decides(op: Operation) -> bool:
    """Whether a slight change in a float operand may change the result outright."""
    if op.name == "pd_op.cast" and getattr(getattr(op.result.type, "dtype", None), "is_float", True):
        return False
    return op.name in _ORDERING or op.name in _THRESHOLDING


def fetch_decided(model: Program, table: OpTable) -> Callable[[Sequence[Any]], "DecisionLog"] | None:
    """Fetch the computed floats on which the top-level ops decide; None if there are none.

    Returns a function that makes a log from the outputs of a run.
    """
    ops = [op for op in model.block if decides(op)]
    values = [value for op in ops for value in op.inputs if value.op and value.op.operands and _holds_floats(value)]
    build, columns = Builder(model, table), {}
    for value in dict.fromkeys(values):
        fetched = [op.operands[0] for op in model.find(FETCH)]
        if value not in fetched:
            model.block.append(fetch_op(build, f"pirc_decided_{len(fetched)}", value))
        columns[value] = [*fetched, value].index(value)
    number_fetches(model, build)

    def logged(outputs: Sequence[Any]) -> DecisionLog:
        log = DecisionLog()
        for op in (op for op in ops if not columns.keys().isdisjoint(op.inputs)):
            operands = [outputs[columns[value]] if value in columns else None for value in op.operands]
            log.operands.setdefault(op.name, []).append(operands)
        return log

    return logged if columns else None


def _holds_floats(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.dtype.is_float


class DecisionLog(Observer):
    """Keeps the operands of each deciding op of a run."""

    def __init__(self) -> None:
        # By the op's name, in the order of the run. None stands for an operand that is not known.
        self.operands: dict[str, list[list[Any]]] = {}

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Keep a copy of the float operands, since a later op may overwrite them."""
        if decides(op) and any(map(is_float_array, operands)):
            self.operands.setdefault(op.name, []).append(
                [np.array(each) if is_float_array(each) else each for each in operands]
            )


class DecisionReplay(Observer):
    """Replaces the float operands of each deciding op with logged ones that are within the tolerance."""

    def __init__(self, log: DecisionLog, interpreter: Interpreter, tolerance: Tolerance) -> None:
        self.replayed: list[Operation] = []
        self._log, self._calls, self._tolerance = log, interpreter.calls, tolerance

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Swap in the logged operands, if that tips a near tie and is no real difference."""
        logged = self._log.operands.get(op.name, []) if decides(op) else []
        found = next((index for index, each in enumerate(logged) if self._agree(op, each, operands)), None)
        if found is None:
            return
        pairs = zip(logged.pop(found), operands, strict=True)
        taken = [old if is_float_array(new) and old is not None else new for old, new in pairs]
        own, other = (self._calls[op](list(each), Machine()) for each in (operands, taken))
        tipped = sum(map(_tipped_count, own, other))
        is_few = own[0].size >= _FEWEST_ELEMENTS and tipped <= max(1, _MOST_TIPPED * own[0].size)
        is_chance = tipped and (op.name in _ORDERING or is_few)
        if is_chance:
            assert isinstance(operands, list)
            operands[:] = taken
            self.replayed.append(op)

    def _agree(self, op: Operation, logged: Sequence[Any], operands: Sequence[Any]) -> bool:
        if len(logged) != len(operands):
            return False
        for value, old, new in zip(op.operands, logged, operands, strict=True):
            if old is not None and np.shape(old) != np.shape(new):
                return False
            if value is None or old is None or not is_float_array(new):
                continue
            # A threshold is no result of rounding, so one that has moved is a difference.
            tolerance = Tolerance(0, 0) if value.op and not value.op.operands and new.size == 1 else self._tolerance
            if (
                not is_float_array(old)
                or tolerance.gap(old, new, dtype_of(value, new), on_own_scale=True).differing_count
            ):
                return False
        return True


def _tipped_count(own: Any, other: Any) -> int:
    if np.shape(own) != np.shape(other):
        return max(np.size(own), np.size(other), 1)
    if not is_float_array(own):
        return int(np.sum(own != other))
    return int((~np.isclose(own, other, rtol=1e-4, atol=1e-4, equal_nan=True)).sum())
