"""Follows a program until the plan of its edits is whole, trying other readings of a reshape where an op is stuck."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape
from pirc.ir import Operation, Value
from pirc.surgery.resizing.carriers import Request
from pirc.surgery.resizing.constants import sources_of
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.tracking import Choices, Restart, Tracker

_MOST_SUSPECTS = 4  # of the reshapes before an op that is stuck, the nearest are read again
_MOST_READINGS = 200  # that are changed in all


def plan(exported: Types, shapes: Mapping[Value, Shape], request: Request, sizes_only: bool) -> Tracker:
    """Walk the program until a walk reaches the end, and return its tracker, or raise Stuck.

    `shapes` has -1 for each changing size.
    """

    def walk(choices: Choices) -> tuple[Tracker, Stuck | None]:
        while True:
            tracker = Tracker(exported, request, choices, sizes_only)
            try:
                tracker.follow(shapes)
            except Restart:
                continue
            except Stuck as stuck:
                return tracker, stuck
            return tracker, None

    tracker, stuck = walk(Choices())
    for _ in range(_MOST_READINGS):
        if stuck is None:
            return tracker
        if stuck.is_for_good:
            break
        for choices in _other_readings(tracker, stuck.op):
            other, still = walk(choices)
            if still is None or still.is_for_good or stuck.op.is_before(still.op):
                tracker, stuck = other, still
                break
        else:
            break
    if stuck is None:
        return tracker
    raise stuck


def _other_readings(tracker: Tracker, stuck: Operation) -> Iterator[Choices]:
    before = {op for value in stuck.inputs for op in sources_of(value)} | {stuck}
    suspects = (op for op in reversed(tracker.ambiguous) if op in before)
    choices = tracker.choices
    for op in islice(suspects, _MOST_SUSPECTS):
        for reading in range(tracker.ambiguous[op]):
            if reading != choices.readings.get(op, 0):
                starts = {loop: dict(axes) for loop, axes in choices.loop_starts.items()}
                yield replace(
                    choices, same=dict(choices.same), readings=choices.readings | {op: reading}, loop_starts=starts
                )
