"""Renames a program's inputs and outputs, and adds outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import find_values
from pirc.analysis.ordering import Ordering
from pirc.errors import PirError, suggestion
from pirc.ir import Program, TensorType, Value
from pirc.ops.builder import Builder
from pirc.ops.ports import fetch_columns, fetch_op, number_fetches, unused_name
from pirc.ops.structure import FED_INPUTS, FETCH, INPUTS, OUTPUTS, PARAMETERS, port_name


def rename_ports(program: Program, names: Mapping[str, str]) -> None:
    """Give inputs and outputs new names, by their old ones. All change at once, so two may be swapped."""
    ports = program.find(*FED_INPUTS, *OUTPUTS)
    known = {port_name(op) for op in ports}
    if unknown := [old for old in names if old not in known]:
        remedy = suggestion(unknown[0], known) or "`pirc stats` lists them"
        raise PirError(program.location, f"no input or output is named '{unknown[0]}'", remedy=remedy)
    # Paddle keeps inputs, outputs and weights in one scope.
    taken = (known - names.keys()) | set(map(port_name, program.find(*PARAMETERS)))
    for old, new in names.items():
        if new in taken or not new:
            fault = "taken" if new else "empty"
            raise PirError(program.location, f"'{old}' cannot be named '{new}': the name is {fault}")
        taken.add(new)
    for op in ports:
        if port_name(op) in names:
            op.attrs = op.attrs.updated({FED_INPUTS.get(op.name) or OUTPUTS[op.name]: names[port_name(op)]})


def add_outputs(program: Program, values: Sequence[str]) -> list[str]:
    """Fetch these values, such as `%7`, after the other outputs. Returns the outputs' names, such as `value_7`."""
    taken = set(map(port_name, program.find(*INPUTS, *OUTPUTS)))
    named = {unused_name(port_name_for(value), taken): value for value in find_values(program, values)}
    fetch_values(AnalysisContext(program), named, fetch_columns(program))
    return list(named)


def port_name_for(value: Value) -> str:
    """The name that a value gets as a new input or output."""
    return f"value_{value.name[1:]}"


def fetch_values(context: AnalysisContext, named: Mapping[str, Value], columns: Mapping[str, int]) -> None:
    """Add a `fetch` for each value, or for a copy where the value itself would not be safe.

    `columns` has the old columns of outputs, whose order among themselves must stay.
    """
    program, ordering = context.program, Ordering(context)
    build = Builder(program, context.table)
    overwritten = {value for value in named.values() if value.op and ordering.writes(value).first_after(value.op)}
    for value in named.values():
        require_port(program, value, "an output")
    for name, value in named.items():
        line = program.locate(value).line
        # The predictor renames what it fetches, and reads it only at the end.
        is_named = value.op is None or value.op.name in INPUTS or any(user.name == FETCH for user in value.users)
        if is_named or value in overwritten:
            copy = build.op("pd_op.assign", [value], [value.type])
            program.block.insert_before(value.op.next if value.op else program.block.first, copy)
            copy.line, value = line, copy.result
        fetch = fetch_op(build, name, value)
        fetch.line = line
        program.block.append(fetch)
    number_fetches(program, build, columns)


def require_port(program: Program, value: Value, role: str) -> TensorType:
    """Return the value's type, or raise PirError if it cannot be an input or output."""
    if value.block is not program.block:
        raise PirError(program.locate(value), f"{value.name} is defined inside a region, so it cannot be {role}")
    if not isinstance(value.type, TensorType):
        raise PirError(program.locate(value), f"{value.name} is a {value.type}, and {role} must be a tensor")
    return value.type
