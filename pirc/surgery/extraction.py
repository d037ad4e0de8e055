"""Cuts off a model's head or tail, leaving a whole model."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import find_values, is_model, program_inputs, program_outputs
from pirc.analysis.ordering import Ordering
from pirc.errors import PirError, listed
from pirc.ir import Program, Value
from pirc.ops.builder import Builder
from pirc.ops.ports import data_op, fetch_columns, unused_name
from pirc.ops.structure import FETCH, INPUTS, OUTPUTS, port_name
from pirc.ops.table import OpTable, table_for
from pirc.ops.tensors import declared_shape
from pirc.surgery.closure import ops_using
from pirc.surgery.ports import fetch_values, port_name_for, require_port
from pirc.surgery.resizing.pinning import pin, pinned_axes
from pirc.surgery.slicing import export, slice_program


def extract(program: Program, *, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> Program:
    """The part that computes `outputs` from `inputs`, which are values such as `%7`, as a new program.

    By default the outputs are those of the program that follow from `inputs`. Any other input that they need stays.
    """
    return extract_part(program, table_for(program), inputs, outputs, as_model=is_model(program))


def extract_part(
    program: Program,
    table: OpTable,
    inputs: Sequence[str],
    outputs: Sequence[str],
    depth: int | None = None,
    forward: bool = False,
    as_model: bool = False,
) -> Program:
    """Cut out the part between `inputs` and `outputs`. With `as_model` it gets fetches and the model's weights."""
    if not inputs and not outputs:
        raise PirError(program.location, "name the values to start from, or those to end at")
    whole = program.clone() if inputs else program
    # Found first, since a cut leaves other results unused.
    known = [(output.name, output.value) for output in program_outputs(whole, table)]
    given = _cut(whole, table, find_values(whole, inputs))
    if outputs:
        names = {value: name for name, value in reversed(known) if as_model and is_model(whole)}
        wanted = [(names.get(value) or port_name_for(value), value) for value in find_values(whole, outputs)]
    else:
        reached = {*given, *(result for op in ops_using(whole, table, given, None) for result in op.results)}
        wanted = [(name, value) for name, value in known if value in reached]
    part, copies = slice_program(whole, table, list({value: None for _, value in wanted}), depth, forward)
    if unused := [value.name for value in given if value not in copies]:
        raise PirError(program.location, f"no output of the slice follows from {listed(unused)}")
    wanted = [] if forward else [(name, copies[value]) for name, value in wanted]
    if not as_model:
        export(part, table, wanted)
        return part
    part.baseline, part.target = whole.baseline, whole.target
    part.saved, part.paddle_version, part.weights = whole.saved, whole.paddle_version, copy(whole.weights)
    if pinned_axes(whole):
        _pin_new_inputs(part, {port.name for port in program_inputs(program)})
    if forward:
        wanted = [(port_name_for(each.value), each.value) for each in program_outputs(part, table) if each.op is None]
    taken = set(map(port_name, part.find(*INPUTS, FETCH)))
    columns = fetch_columns(whole) if forward or not outputs else {}
    fetch_values(AnalysisContext(part), {unused_name(name, taken): value for name, value in wanted}, columns)
    return part


def _pin_new_inputs(part: Program, old_names: set[str]) -> None:
    """Pin every fixed size of the new inputs, since any of them may follow from a size that was pinned."""
    new = [port for port in program_inputs(part) if port.name not in old_names]
    pin(part, [(name, axis) for name, value, _ in new for axis, size in enumerate(declared_shape(value)) if size >= 0])


def _cut(program: Program, table: OpTable, values: list[Value]) -> list[Value]:
    """Make each value an input."""
    if not values:
        return []
    context, build = AnalysisContext(program), Builder(program, table)
    types, ordering = context.types, Ordering(context)
    taken = set(map(port_name, program.find(*INPUTS, *OUTPUTS)))
    for value in values:
        require_port(program, value, "an input")
        _require_own_buffer(value, ordering)
    for value in reversed(values):
        if value.op is not None and value.op.name not in INPUTS:
            value.type = types.trusted_type(value)
            data = data_op(build, unused_name(port_name_for(value), taken), require_port(program, value, "an input"))
            data.line = value.op.line
            data.adopt_result(0, value)
            program.block.insert_before(program.block.first, data)
    return values


def _require_own_buffer(value: Value, ordering: Ordering) -> None:
    producer = value.op
    if producer is None or (writer := ordering.writes(value).first_after(producer)) is None:
        return
    for alias in ordering.aliases.buffer(value).values:
        is_older = alias is not value and (alias.op is None or alias.op.is_before(producer))
        if is_older and any(producer.is_before(user) for user in alias.users):
            message = f"{value} cannot be an input: it shares a buffer with {alias}, and {writer.citation} writes that"
            raise PirError(ordering.context.program.locate(value), message)
