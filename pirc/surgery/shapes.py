"""Fixes or frees the sizes of a program's inputs, and declares every type that follows from them."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from pirc.analysis.interface import program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape, named_shapes
from pirc.analysis.types.retyping import retypings
from pirc.analysis.verifier.types import check_types
from pirc.errors import PirError
from pirc.ir import Operation, Program, Value
from pirc.ops import dims
from pirc.ops.builder import Builder
from pirc.ops.structure import DATA
from pirc.ops.table import OpTable, table_for
from pirc.ops.tensors import declared_shape
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.edits import apply_edits
from pirc.surgery.resizing.pinning import pinned_axes
from pirc.surgery.resizing.planning import changed_axes, plan
from pirc.surgery.resizing.tracking import Tracker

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
    if tracker is not None and not sizes_only:
        _confirm_batches(program, table, tracker)
        if tracker.walk.edits:
            _resize(program.clone(), table, shapes)  # so that an op which refuses the edits leaves the program whole
    _apply(program, table, given, tracker)


def _resize(program: Program, table: OpTable, shapes: Mapping[str, Shape]) -> None:
    given = named_shapes(program, shapes)
    _apply(program, table, given, _planned(program, table, given, sizes_only=False))


def _planned(program: Program, table: OpTable, given: Mapping[Value, Shape], sizes_only: bool) -> Tracker | None:
    """Plan the edits for the new shapes. Returns None if only open sizes change, which needs no edits."""
    ports = [port for port in program_inputs(program) if port.value in given]
    new_sizes = {(port.name, axis): size for port in ports for axis, size in enumerate(given[port.value])}
    if not changed_axes(program, new_sizes):
        return None
    try:
        tracker = plan(Types(program, table), new_sizes, sizes_only)
    except Stuck as stuck:
        # Where the op as it stands cannot take the size, its own complaint says the most.
        complaint = Types(program, table, given).faults.get(stuck.op)
        if complaint is not None and not stuck.is_for_good:
            raise PirError(program.locate(stuck.op), f"{stuck.op.name}: {complaint.message}", remedy=_REMEDY) from None
        raise _refusal(program, stuck.op, stuck.reason) from None
    for (name, axis), op in () if sizes_only else pinned_axes(program).items():
        if (name, axis) in tracker.request.changed:
            message = f"{name}[{axis}] is pinned: an earlier pass may have folded that size into the model"
            raise PirError(program.locate(op), message, remedy="change the size in the model from before the passes")
    return tracker


def _refusal(program: Program, op: Operation, reason: str) -> PirError:
    return PirError(program.locate(op), f"{op.name} keeps the size fixed: {reason}", remedy=_REMEDY)


def _apply(program: Program, table: OpTable, given: Mapping[Value, Shape], tracker: Tracker | None) -> None:
    """Make the planned edits, and declare the types that follow from the new shapes."""
    if tracker is not None:
        apply_edits(program, table, tracker.walk.edits)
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

    carriers = tracker.walk.carriers
    ports = {port.name: declared_shape(port.value) for port in program_inputs(program)}
    for key in sorted(tracker.batches):
        batch, count, place = dims.symbol(key), carriers.changing[key], carriers.types.input_symbols[key]
        axes = {
            name: axis
            for name, shape in ports.items()
            for axis in range(len(shape))
            if tracker.input_axis((name, axis)) == place
        }
        picks = sample_picks(count, key in tracker.walk.doubts.coupled)
        exported, resized = program.clone(), program.clone()
        for copy, size in ((exported, count), (resized, len(picks))):
            shapes = {name: (*ports[name][:axis], size, *ports[name][axis + 1 :]) for name, axis in axes.items()}
            _resize(copy, table, shapes)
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
