"""Gives each use of a `full` or `full_int_array` its own constant, since Paddle's fusions do not match shared ones."""

from __future__ import annotations

from pirc.ir import Operation, Program
from pirc.ops.constants import FULL, FULL_INT_ARRAY
from pirc.ops.structure import COMBINE, OUTPUTS, is_persistable
from pirc.ops.table import OpTable
from pirc.saved.records import Record, node_of

Use = tuple[Operation, int]


def with_unshared_constants(program: Program, table: OpTable) -> Program:
    """Return a copy of the program in which no constant is shared, or the program itself if none is.

    A constant that the model already shared when it was read stays shared.
    """
    if not any(_surplus_uses(constant, table) for constant in program.find(FULL, FULL_INT_ARRAY)):
        return program
    program = program.clone()
    for constant in program.find(FULL, FULL_INT_ARRAY):
        for user, slot in _surplus_uses(constant, table):
            own = Operation(constant.name, (), constant.attrs, constant.form, constant.line)
            own.stored = constant.stored
            user.set_operand(slot, own.add_result(program.fresh_name(), constant.result.type))
            assert user.block is not None
            user.block.insert_before(user, own)
    return program


def stays_shared(constant: Operation, table: OpTable) -> bool:
    """Whether the constant has several uses, and saving will not give them separate copies."""
    return len(constant.result.uses) > 1 and not _surplus_uses(constant, table)


def _surplus_uses(constant: Operation, table: OpTable) -> list[Use]:
    if len(constant.results) != 1 or len(constant.result.uses) < 2 or is_persistable(constant.result):
        return []
    if not all(_only_reads(user, slot, table) for user, slot in constant.result.uses):
        return []
    uses = sorted(constant.result.uses, key=lambda use: (use[0].position(), use[1]))
    new = [use for use in uses if not _is_as_read(constant, *use)]
    return new[1:] if len(new) == len(uses) else new


def _only_reads(user: Operation, slot: int, table: OpTable) -> bool:
    """Whether it makes no difference to the op, or to any later one, which buffer holds that operand."""
    if user.name == COMBINE:
        return all(_only_reads(*use, table) for result in user.results for use in result.uses)
    facts = table.facts(user)
    return not (facts is None or facts.is_variadic or user.name in OUTPUTS or slot in facts.shares.values())


def _is_as_read(constant: Operation, user: Operation, slot: int) -> bool:
    if constant.stored is None or user.stored is None:
        return False
    if type(constant.stored) is Record and type(user.stored) is Record:
        return user.stored.operands[slot : slot + 1] == constant.stored.results[:1]
    number = node_of(constant)["O"][0]["%"]
    return any(operand["%"] == number for operand in node_of(user).get("I", [])[slot : slot + 1])
