"""Follows a program until the plan of its edits is whole, trying other readings of a reshape where an op is stuck."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, islice
from math import inf

from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import accepted_shapes
from pirc.ir import Operation, Program
from pirc.ops import dims
from pirc.ops.tensors import declared_shape
from pirc.surgery.resizing.carriers import STAND_IN, InputAxis, Request
from pirc.surgery.resizing.constants import sources_of
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.tracking import Tracker
from pirc.surgery.resizing.walk import Choices, Restart

_MOST_SUSPECTS = 4  # of the reshapes before an op that is stuck, the nearest are read again
_MOST_READINGS = 200  # that are changed in all


class OutOfWalks(Exception):
    """The plan needs more walks over the program than the caller allowed."""


def plan(
    exported: Types, new_sizes: Mapping[InputAxis, int], sizes_only: bool = False, most_walks: float = inf
) -> Tracker:
    """Walk the program until a walk reaches the end, and return its tracker, or raise Stuck.

    `new_sizes` gives axes of the inputs their sizes, where -1 frees one.
    """
    changed = changed_axes(exported.program, new_sizes)
    samples = accepted_shapes(exported, dict.fromkeys(exported.input_symbols.values(), STAND_IN))
    request = Request(changed, samples, {axis: size for axis, size in new_sizes.items() if size >= 0})
    shapes = {
        port.value: tuple(
            -1 if (port.name, axis) in changed else size for axis, size in enumerate(declared_shape(port.value))
        )
        for port in program_inputs(exported.program)
        if any((port.name, axis) in changed for axis in range(len(declared_shape(port.value))))
    }
    walks = count()

    def walk(choices: Choices) -> tuple[Tracker, Stuck | None]:
        while next(walks) < most_walks:
            tracker = Tracker(exported, request, choices, sizes_only)
            try:
                tracker.follow(shapes)
            except Restart:
                continue
            except Stuck as stuck:
                return tracker, stuck
            return tracker, None
        raise OutOfWalks

    tracker, stuck = walk(Choices())
    for _ in range(_MOST_READINGS):
        if stuck is None or stuck.is_for_good:
            break
        for choices in _other_readings(tracker, stuck.op):
            other, still = walk(choices)
            if still is None or still.is_for_good or stuck.op.is_before(still.op):
                tracker, stuck = other, still
                break
        else:
            break
    if stuck is not None:
        raise stuck
    _require_other_sizes(tracker)
    return tracker


def changed_axes(program: Program, new_sizes: Mapping[InputAxis, int]) -> dict[InputAxis, int]:
    """Return the fixed axes of the inputs that get another size, each with the size that it has."""
    return {
        (port.name, axis): old
        for port in program_inputs(program)
        for axis, old in enumerate(declared_shape(port.value))
        if 0 <= old != new_sizes.get((port.name, axis), old)
    }


def _require_other_sizes(tracker: Tracker) -> None:
    """Raise Stuck if the program accepts a freed axis only at its old size."""
    types, changing, request = tracker.walk.carriers.types, tracker.walk.carriers.changing, tracker.request
    base = {key: tracker.walk.carriers.old(dims.symbol(key)) for key in types.input_symbols}
    for key, old in changing.items():
        if types.input_symbols[key] in request.fixed:
            continue
        together = [other for other, size in changing.items() if size == old]
        trials = [
            base | dict.fromkeys(moved, size)
            for size in (*range(old + 1, old + 65), 2 * old, *range(max(old - 64, 2), old))
            for moved in ([key], together)
        ]
        for condition, op in types.conditions.items():
            is_concerned = key in condition.symbols and condition.symbols <= base.keys()
            if is_concerned and not (trials := list(filter(condition.holds, trials))):
                raise Stuck(op, f"it takes {types.label(key)} only as {old}", is_for_good=True)


def _other_readings(tracker: Tracker, stuck: Operation) -> Iterator[Choices]:
    before = {op for value in stuck.inputs for op in sources_of(value)} | {stuck}
    suspects = (op for op in reversed(tracker.walk.ambiguous) if op in before)
    choices = tracker.choices
    for op in islice(suspects, _MOST_SUSPECTS):
        for reading in range(tracker.walk.ambiguous[op]):
            if reading != choices.readings.get(op, 0):
                starts = {loop: dict(axes) for loop, axes in choices.loop_starts.items()}
                yield replace(
                    choices, same=dict(choices.same), readings=choices.readings | {op: reading}, loop_starts=starts
                )
