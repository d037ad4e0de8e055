"""A program's inputs and outputs, with the outputs' sizes in terms of the inputs'."""

from __future__ import annotations

from typing import NamedTuple

from pirc.analysis.interface import column, program_inputs, program_outputs
from pirc.analysis.types.conditions import describe_conditions
from pirc.analysis.types.inference import Types
from pirc.ir import Value


class Port(NamedTuple):
    """One input or output."""

    name: str
    dtype: str  # or the whole type, of what is no tensor
    shape: tuple[int, ...] | None  # -1 where it varies
    sizes: tuple[str, ...] | None  # the same as expressions, such as `x[2]//4`; `?` depends on data


class Signature(NamedTuple):
    """A program's inputs and outputs, and its conditions on the inputs' sizes in words."""

    inputs: list[Port]
    outputs: list[Port]
    conditions: list[str]


def signature(types: Types) -> Signature:
    """Describe the inputs and outputs in the model's order. Parameters are left out."""

    def port(name: str, value: Value) -> Port:
        tensor = types.tensor(value)
        if tensor is None:
            return Port(name, str(value.type), None, None)
        return Port(name, str(tensor.dtype), tensor.shape, tuple(map(types.spell, tensor.dims)))

    inputs = {name: value for name, value, kind in reversed(program_inputs(types.program)) if kind != "parameter"}
    outputs = sorted(program_outputs(types.program, types.table), key=column)
    return Signature(
        [port(name, value) for name, value in reversed(inputs.items())],
        [port(output.name, output.value) for output in outputs],
        describe_conditions(types),
    )
