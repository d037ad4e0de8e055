"""Finds the writes that give other numbers under `to_static` than in eager mode.

In eager mode a reshape or a slice shares its operand's buffer, so it sees a later write. In a program it is a copy.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import written_operands
from pirc.analysis.liveness import Liveness
from pirc.errors import Location
from pirc.ir import Operation, TensorType, Value
from pirc.ops.constants import constant_ints
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import ITEM_AT, OUTPUTS, SHADOW_OUTPUT, SPLIT, port_name

_EAGER_VIEWS = op_names(
    "reshape flatten squeeze unsqueeze transpose slice strided_slice diagonal unbind as_complex as_real"
)
_SLICED_WRITES = op_names("set_value set_value_with_tensor")
_MOST_VIEWS = 200  # of one tensor that are compared with each write to it, so that the audit stays linear


class StaleView(NamedTuple):
    """A write that eager mode would show through another value, which is read afterwards."""

    location: Location
    op: str
    overwrites: str
    stale: str
    view: str  # the op that would share their buffer
    view_line: int
    read_line: int

    @property
    def message(self) -> str:
        """The finding in words."""
        return (
            f"{self.op} overwrites {self.overwrites}, and {self.stale} is read afterwards, at line {self.read_line}: "
            f"eager mode shares their buffer, by {self.view} at line {self.view_line}, and to_static does not"
        )


def stale_views(context: AnalysisContext) -> Iterator[StaleView]:
    """For each of the program's own inplace ops, the first value that it leaves stale."""
    liveness = Liveness(context)
    families = _families(context, liveness)
    for op in context.program.walk() if families else ():
        for written in written_operands(op, facts) if (facts := context.table.facts(op)) and facts.writes else ():
            family = families.get(liveness.aliases.buffer(written), [])
            if found := next(_left_stale(op, written, family, liveness), None):
                stale, view, reader = found
                place = context.program.locate(op)
                yield StaleView(place, op.name, written.name, stale.name, view.name, view.line, reader.line)


def _view_of(value: Value) -> Operation | None:
    """Return the op that would make this value a view of another in eager mode."""
    op = value.op
    if op is not None and op.name in (SPLIT, ITEM_AT) and op.inputs:
        op = op.inputs[0].op
    is_view = op is not None and op.name in _EAGER_VIEWS and op.inputs and isinstance(value.type, TensorType)
    return op if is_view and (op is not value.op or not value.index) else None


def _families(context: AnalysisContext, liveness: Liveness) -> dict[object, list[Value]]:
    """For each buffer of the program, the values that would be in one with it: a tensor, and then its views."""
    buffer, families = liveness.aliases.buffer, dict[object, list[Value]]()
    for value in context.program.values():
        if view := _view_of(value):
            family = families.setdefault(buffer(view.inputs[0]), [view.inputs[0]])
            family.append(value)
            families.setdefault(buffer(value), family)
    return families


def _left_stale(
    write: Operation, written: Value, family: list[Value], liveness: Liveness
) -> Iterator[tuple[Value, Operation, Operation]]:
    aliases = liveness.aliases
    own = next((value for value in islice(family, _MOST_VIEWS) if aliases.may_alias(value, written)), None)
    for value in islice(family, _MOST_VIEWS):
        is_older = value.op is None or value.op.is_before(write)
        if own is None or value is own or not is_older or not (view := _view_of(value) or _view_of(own)):
            continue
        if _are_apart(write, own, value, liveness):
            continue
        if reader := _later_reader(value, write, liveness):
            yield value, view, reader


def _later_reader(value: Value, write: Operation, liveness: Liveness) -> Operation | None:
    """Find an op that reads the value after the write. Exports for the backward program want the old numbers."""
    for alias in liveness.aliases.buffer(value).values:
        for user, slot in alias.uses:
            is_middle = user.name == SHADOW_OUTPUT and port_name(user).startswith(("middle_", "preserved_"))
            is_later = user.name in OUTPUTS or write.is_before(user)
            if is_later and not is_middle and liveness.context.reads(user, slot):
                return None if _is_written_back(user, value, write, liveness) else user
    return None


def _is_written_back(user: Operation, value: Value, write: Operation, liveness: Liveness) -> bool:
    """Whether the user assigns the changed slice back to where it came from, as `x[0] += 1` does."""
    assigns = base_name(user.name) in _SLICED_WRITES and user.operands[0] is value and len(user.inputs) > 1
    return assigns and liveness.aliases.may_alias(user.inputs[1], write.inputs[0])


def _are_apart(write: Operation, written: Value, other: Value, liveness: Liveness) -> bool:
    """Whether the write is known to touch none of the other's elements."""
    mine, theirs = _view_of(written), _view_of(other)
    if mine is not None and mine is theirs:
        return True  # two parts of one `unbind`
    if theirs is None:
        return False
    if liveness.aliases.may_alias(theirs.inputs[0], written):
        mine = write if base_name(write.name) in _SLICED_WRITES else None
    elif mine is None or not liveness.aliases.may_alias(theirs.inputs[0], mine.inputs[0]):
        return False
    first, second = (_window(op) if op else {} for op in (mine, theirs))
    return any(
        max(first[axis][0], second[axis][0]) >= min(first[axis][1], second[axis][1]) for axis in first.keys() & second
    )


def _window(op: Operation) -> dict[int, tuple[float, float]]:
    """For the axes along which a slice or an assignment has known bounds, where it starts and ends."""
    name, source = base_name(op.short_name), op.inputs[0].type
    if name not in ("slice", "strided_slice", "set_value", "set_value_with_tensor") or not isinstance(
        source, TensorType
    ):
        return {}
    starts, ends, *steps = map(constant_ints, op.operands[2 if name == "set_value_with_tensor" else 1 :])
    if starts is None or ends is None or not all(each and min(each) > 0 for each in steps):
        return {}
    window: dict[int, tuple[float, float]] = {}
    for axis, start, end in zip(op.attrs.get("axes", ()), starts, ends, strict=False):
        size = source.shape[axis] if 0 <= axis < source.rank else -1
        if size >= 0 or min(start, end) >= 0:
            # Paddle writes `x[-1]` as from -1 to 0.
            window[axis] = start + size * (start < 0), inf if (start, end) == (-1, 0) else end + size * (end < 0)
    return window
