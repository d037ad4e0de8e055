"""Checks that each value is defined once, is in scope wherever it is used, and is printed with one type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pirc.analysis.interface import program_inputs
from pirc.errors import Diagnostic
from pirc.ir import NULL_TYPE, Operation, Program, ShapedType, Type, Value
from pirc.ir.types import may_be_same_shape
from pirc.ops.structure import FETCH, port_name


class _Census:
    """Gathers what the checks need in a single walk, since walks dominate the time on a large program."""

    def __init__(self, program: Program) -> None:
        self.far_uses: list[tuple[Operation, Value]] = []  # all but those of an earlier result of the same block
        self.mistyped: list[Operation] = []  # ops that print an operand with another type than its definition
        arguments = [*program.free_values, *program.block.args, *program.block.kwargs]
        for op in program.select(lambda op: op.regions):
            arguments += [argument for block in op.blocks for argument in (*block.args, *block.kwargs)]
        names = [argument.name for argument in arguments]
        for op in program.walk():
            for result in op.results:
                names.append(result.name)
            for operand in op.operands:
                if operand is not None:
                    definer = operand.op
                    if definer is None or definer.block is not op.block or definer.order >= op.order:
                        self.far_uses.append((op, operand))
            if op.stated_types:
                self.mistyped.append(op)
        self.has_unique_names = len(set(names)) == len(names)


def check_values(program: Program) -> Iterator[Diagnostic]:
    """Report values that are defined twice, used out of scope, or printed with the wrong type."""
    census = _Census(program)
    if not census.has_unique_names:
        yield from _repeated_names(program)
    yield from _check_uses(program, census.far_uses)
    for op in census.mistyped:
        yield from _check_stated_types(program, op)


def check_port_names(program: Program) -> Iterator[Diagnostic]:
    """Report inputs or outputs that share a name and should not. Paddle would make them one variable."""
    inputs: dict[str, Value] = {}
    for name, value, _ in program_inputs(program):
        first = inputs.setdefault(name, value)
        if not _may_be_one(first.type, value.type):
            message = (
                f"the input '{name}' is a {value.type} here, and a {first.type} on line {program.locate(first).line}"
            )
            yield Diagnostic("error", program.locate(value), message, "give each input a name of its own")
    fetched: dict[str, Operation] = {}
    for op in program.find(FETCH):
        earlier = fetched.setdefault(port_name(op), op)
        if earlier.operands != op.operands:
            message = f"the output '{port_name(op)}' is fetched on line {earlier.line} too, from another value"
            yield Diagnostic("error", program.locate(op), message, "give each output a name of its own")


def _may_be_one(first: Type, second: Type) -> bool:
    if not (isinstance(first, ShapedType) and isinstance(second, ShapedType)):
        return True
    return first.dtype is second.dtype and may_be_same_shape(first.shape, second.shape)


def check_dominance(program: Program) -> Iterator[Diagnostic]:
    """Report uses that come before their definition. Values that are never defined are not reported."""
    return _check_uses(program, [use for use in _Census(program).far_uses if use[1].block is not None])


def _check_uses(program: Program, uses: Iterable[tuple[Operation, Value]]) -> Iterator[Diagnostic]:
    for user, value in uses:
        if fault := _visibility_fault(program, user, value):
            yield Diagnostic("error", program.locate(user, value.name), *fault)


def _repeated_names(program: Program) -> Iterator[Diagnostic]:
    first_by_name: dict[str, Value] = {}
    for value in program.values():
        first = first_by_name.setdefault(value.name, value)
        if first is not value:
            message = f"{value.name} is already defined on line {program.locate(first).line}"
            yield Diagnostic("error", program.locate(value), message, "give each value a name of its own")


def _visibility_fault(program: Program, user: Operation, value: Value) -> tuple[str, str | None] | None:
    if value.block is None:
        if value.op is None and program.is_fragment:
            return None
        return f"{value.name} is never defined", None
    anchor = user.ancestor_in(value.block)
    if anchor is None:
        line = program.locate(value).line
        return f"{value.name} is defined inside another region, on line {line}", "yield it, and use that op's result"
    if value.op is None or value.op.order < anchor.order:
        return None
    if value.op is anchor:
        return f"{value.name} is used by the op that defines it", None
    return f"{value.name} is used before it is defined", f"move its definition on line {value.op.line} above this op"


def _check_stated_types(program: Program, op: Operation) -> Iterator[Diagnostic]:
    for slot, stated in (op.stated_types or {}).items():
        operand = op.operands[slot]
        if operand is None:
            yield Diagnostic("error", program.locate(op), f"operand {slot} is absent, so its type must be {NULL_TYPE}")
        else:
            line = program.locate(operand).line
            message = f"{operand.name} is used as {stated}, but is {operand.type} where it appears on line {line}"
            yield Diagnostic("error", program.locate(op, operand.name), message)
