"""Fixes or frees the sizes of a program's inputs, and declares every type that follows from them."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import TYPE_CHECKING

from pirc.analysis.interface import program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape, accepted_shapes, named_shapes
from pirc.analysis.types.retyping import retypings
from pirc.analysis.verifier.types import check_types
from pirc.errors import PirError
from pirc.ir import Operation, Program, Value
from pirc.ops import dims
from pirc.ops.builder import Builder
from pirc.ops.structure import DATA
from pirc.ops.table import OpTable, table_for

if TYPE_CHECKING:
    from pirc.surgery.resizing.tracking import Tracker

_SAMPLE = 97  # stands for an input size that was open already, where only the arithmetic matters
_REMEDY = "export the model again with that size, or None, in its InputSpec"


def set_input_shapes(
    program: Program, shapes: Mapping[str, Shape], table: OpTable | None = None, *, sizes_only: bool = False
) -> None:
    """Give inputs these shapes, by name, where -1 frees an axis. An error names the op that cannot take them.

    With `sizes_only` the program will only be measured, so a constant that changes no size is no reason to refuse.
    """
    table = table or table_for(program)
    given = named_shapes(program, shapes)
    tracker = _planned(program, table, given, sizes_only)
    if tracker is not None:
        if not sizes_only:
            _confirm_batches(program, table, tracker)
        _edit(program, table, tracker)
    _declare(program, table, given)


def changed_axes(program: Program, given: Mapping[Value, Shape]) -> dict[tuple[str, int], int]:
    """The inputs' fixed axes that get another size, by name and axis, each with the size that it has."""
    return {
        (port.name, axis): old
        for port in program_inputs(program)
        for axis, (old, new) in enumerate(zip(_shape(port.value), given.get(port.value, ()), strict=False))
        if 0 <= old != new
    }


def _shape(value: Value) -> Shape:
    return getattr(value.type, "shape", ())


def _planned(program: Program, table: OpTable, given: Mapping[Value, Shape], sizes_only: bool) -> Tracker | None:
    """Plan the edits for the new shapes. Returns None if only open sizes change, which needs no edits."""
    changed = changed_axes(program, given)
    if not changed:
        return None
    from pirc.surgery.resizing.carriers import Request
    from pirc.surgery.resizing.doubts import Stuck
    from pirc.surgery.resizing.planning import plan

    named = {port.value: port.name for port in program_inputs(program) if port.value in given}
    fixed = {(name, axis): size for value, name in named.items() for axis, size in enumerate(given[value]) if size >= 0}
    symbolic = {
        value: tuple(-1 if (name, axis) in changed else size for axis, size in enumerate(_shape(value)))
        for value, name in named.items()
    }
    exported = Types(program, table)
    samples = accepted_shapes(exported, dict.fromkeys(exported.input_symbols.values(), _SAMPLE))
    try:
        tracker = plan(exported, symbolic, Request(changed, samples, fixed), sizes_only)
    except Stuck as stuck:
        # Where the op as it stands cannot take the size, its own complaint says the most.
        complaint = Types(program, table, given).faults.get(stuck.op)
        if complaint is not None and not stuck.is_for_good:
            raise PirError(program.locate(stuck.op), f"{stuck.op.name}: {complaint.message}", remedy=_REMEDY) from None
        raise _refusal(program, stuck.op, stuck.reason) from None
    _require_other_sizes(tracker)
    return tracker


def _refusal(program: Program, op: Operation, reason: str) -> PirError:
    return PirError(program.locate(op), f"{op.name} keeps the size fixed: {reason}", remedy=_REMEDY)


def _require_other_sizes(tracker: Tracker) -> None:
    """Raise an error if the program accepts a freed axis only at its old size."""
    types, changing, request = tracker.carriers.types, tracker.carriers.changing, tracker.request
    base = {key: tracker.carriers.old(dims.symbol(key)) for key in types.input_symbols}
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
                raise _refusal(types.program, op, f"it takes {types.label(key)} only as {old}")


def _edit(program: Program, table: OpTable, tracker: Tracker) -> None:
    from pirc.surgery.resizing.edits import apply_edits

    apply_edits(program, table, tracker.edits)


def _declare(program: Program, table: OpTable, given: Mapping[Value, Shape]) -> None:
    types = Types(program, table, given)
    refusals = [found for found in check_types(types, results=False) if found.severity == "error"]
    if refusals:
        raise PirError.of(refusals)
    for value, exact in retypings(types).items():
        value.type = exact
    build = Builder(program, table)
    for value, shape in given.items():
        if value.op is not None and value.op.name == DATA and "shape" in value.op.attrs:
            value.op.attrs = value.op.attrs.updated({"shape": build.attribute(DATA, "shape", shape)})


def _confirm_batches(program: Program, table: OpTable, tracker: Tracker) -> None:
    """Change each batch in a copy of the program, and run the two."""
    from pirc.interp.interpreter import RunError
    from pirc.surgery.resizing.samples import BatchAxis, mixed_output, sample_picks

    carriers = tracker.carriers
    ports = {port.name: _shape(port.value) for port in program_inputs(program)}
    for key in sorted(tracker.batches):
        batch, count, place = dims.symbol(key), carriers.changing[key], carriers.types.input_symbols[key]
        axes = {
            name: axis
            for name, shape in ports.items()
            for axis in range(len(shape))
            if tracker.input_axis((name, axis)) == place
        }
        picks = sample_picks(count, key in tracker.doubts.coupled)
        exported, resized = program.clone(), program.clone()
        for copy, size in ((exported, count), (resized, len(picks))):
            shapes = {name: (*ports[name][:axis], size, *ports[name][axis + 1 :]) for name, axis in axes.items()}
            given = named_shapes(copy, shapes)
            if edits := _planned(copy, table, given, sizes_only=False):
                _edit(copy, table, edits)
            _declare(copy, table, given)
        outputs, producers = {}, {}
        for output in program_outputs(program, table):
            for axis, dim in enumerate(carriers.types.shape(output.value) or ()):
                order = carriers.order(output.value, dim)
                if batch in order and (len(order) == 1 or dim.symbols == {key}):  # type: ignore[union-attr]
                    at = order.index(batch)
                    outputs[output.name] = BatchAxis(
                        axis, *(prod(map(carriers.old, part)) for part in (order[:at], order[at + 1 :]))
                    )
                    producers[output.name] = output.value.op
        label = carriers.types.label(key)
        try:
            mixed = mixed_output(exported, resized, count, picks, axes, outputs)
        except RunError as error:
            raise PirError(error.location, f"with another {label}, {error.message}", remedy=_REMEDY) from None
        if mixed is not None and (op := producers[mixed]) is not None:
            raise _refusal(program, op, f"with another {label}, the samples of '{mixed}' do not stay independent")
