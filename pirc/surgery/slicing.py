"""Cuts the part that computes or uses some values out of a program, as a program of its own.

(%1) = relu(%0)                                (%1) = data {name:"value_1"}
(%2) = exp(%1)     → the value %2, depth 1 →   (%2) = exp(%1)
(%3) = sin(%2)                                 shadow_output(%2) {output_name:"value_2"}
"""

from __future__ import annotations

from pirc.analysis.interface import program_inputs
from pirc.ir import (
    KWARG_PREFIX,
    NO_ATTRIBUTES,
    NULL_TYPE,
    UNKNOWN_TYPE,
    BlockArgument,
    DType,
    Program,
    TensorType,
    Value,
    clone_ops,
)
from pirc.ops.builder import Builder
from pirc.ops.ports import data_op, unused_name
from pirc.ops.structure import SHADOW_OUTPUT
from pirc.ops.table import OpTable
from pirc.surgery.closure import ops_computing, ops_using, outside_operands
from pirc.surgery.ports import port_name_for


def slice_program(
    program: Program, table: OpTable, values: list[Value], depth: int | None = None, forward: bool = False
) -> tuple[Program, dict[Value, Value]]:
    """Return the slice, without outputs, and its copy of each value. Values that it only uses become inputs."""
    ops = (ops_using if forward else ops_computing)(program, table, values, depth)
    defined = {result for op in ops for result in op.results}
    shown = [value for value in values if not forward or value.block in (program.block, None)]
    needed = {value: None for op in ops for value in outside_operands(op)} | dict.fromkeys(shown)
    part = _Part(program, table)
    for value in needed:
        if value not in defined:
            part.add_input(value)
    clone_ops(ops, part.program.block, part.copies)
    return part.program, part.copies


def export(part: Program, table: OpTable, outputs: list[tuple[str, Value]]) -> None:
    """Name these values as outputs, with `shadow_output` ops."""
    for name, value in outputs:
        if value.type not in (NULL_TYPE, UNKNOWN_TYPE):
            part.block.append(Builder(part, table).op(SHADOW_OUTPUT, [value], [], {"output_name": name}))


class _Part:
    def __init__(self, whole: Program, table: OpTable) -> None:
        self.whole = whole
        self.program = Program(whole.source, whole.style)
        self.builder = Builder(whole, table)
        self.copies: dict[Value, Value] = {}
        self.input_names = {port.name for port in program_inputs(whole)}

    def add_input(self, value: Value) -> None:
        if isinstance(value, BlockArgument) and value.keyword is not None:
            self._add_keyword(value, BlockArgument(value.name, value.type, value.attrs))
            return
        name = unused_name(port_name_for(value), self.input_names)
        if isinstance(value.type, TensorType) and value.type.dtype is not DType.UNDEFINED:
            self._add_data(value, value.type, name)
        else:
            attrs = None if self.whole.style.kwargs_on_one_line else NO_ATTRIBUTES
            self._add_keyword(value, BlockArgument(KWARG_PREFIX + name, value.type, attrs))

    def _add_keyword(self, value: Value, argument: BlockArgument) -> None:
        self.copies[value] = self.program.block.add_argument(argument)

    def _add_data(self, value: Value, type: TensorType, name: str) -> None:
        op = data_op(self.builder, name, type)
        # A result cannot be called `%arg_0`.
        if value.name[1:].isdecimal():
            op.result.name = value.name
        self.program.block.append(op)
        self.copies[value] = op.result
