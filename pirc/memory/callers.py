"""Measures the memory that belongs to the caller, which no plan covers."""

from __future__ import annotations

from typing import NamedTuple

from pirc.analysis.interface import program_inputs
from pirc.ir import NULL_TYPE, Value, VectorType
from pirc.memory.buffers import Demand
from pirc.ops.structure import CONSTANT, is_persistable, port_name


class CallersBytes(NamedTuple):
    """The bytes of the inputs, and of the parameters and other persistable values."""

    inputs: int
    persistable: int
    unknown: list[Value]  # inputs whose types give no size


def callers_bytes(demand: Demand) -> CallersBytes:
    """The size of the inputs and persistable values, which no plan covers."""
    ports = program_inputs(demand.context.program)
    constants = {port_name(op): op.result for op in demand.context.program.find(CONSTANT) if op.results}
    weights = {port.name for port in ports if port.kind == "parameter"} | constants.keys()
    inputs, persistable, unknown = 0, demand.made_persistable_bytes, []
    for name, value in ({port.name: port.value for port in ports} | constants).items():
        type = value.type
        if isinstance(type, VectorType):
            counts = [demand.sizes.byte_count(value, item) for item in range(len(type.items))]
        else:
            counts = [demand.sizes.byte_count(value)]
        if None in counts and type is not NULL_TYPE:
            unknown.append(value)
        if name in weights or is_persistable(value):
            persistable += sum(filter(None, counts))
        else:
            inputs += sum(filter(None, counts))
    return CallersBytes(inputs, persistable, unknown)
