"""Aliases that are found only around the values that somebody asks about."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from pirc.analysis.aliases import Aliases, Buffer
from pirc.ir import Operation, Program, Value
from pirc.ops import traits
from pirc.ops.structure import INPUTS, YIELD, port_name, terminator
from pirc.ops.table import OpTable


class LazyAliases(Aliases):
    """Each buffer is as `Aliases` has it. Most sharing in a training step is the optimizer's, which nobody asks about.

    It holds until the program is edited, and `links` has only those found so far.
    """

    def __init__(self, program: Program, table: OpTable, pushes_copy: bool = False) -> None:
        super().__init__(Program(), table, pushes_copy)
        self._program = program
        self._explored: set[Value] = set()
        self._added: set[Operation] = set()

    def buffer(self, value: Value) -> Buffer:
        self._explore(value)
        return super().buffer(value)

    def shared_buffer(self, value: Value) -> Buffer | None:
        self._explore(value)
        return super().shared_buffer(value)

    def may_alias(self, first: Value, second: Value) -> bool:
        self._explore(first)  # which reaches the second, if they have anything to do with each other
        return super().may_alias(first, second)

    def _explore(self, start: Value) -> None:
        if start in self._explored:
            return
        self._explored.add(start)
        pending, found = [start], []
        for value in pending:
            for op in self._linking_ops(value):
                if op not in self._added:
                    self._added.add(op)
                    found.append(op)
                    reached = set(self._linked_values(op)) - self._explored
                    self._explored |= reached
                    pending += reached
        for op in sorted(found, key=Operation.position):
            self.add(op)

    def _linking_ops(self, value: Value) -> list[Operation]:
        namesakes = self._inputs[port_name(value.op)] if value.op is not None and value.op.name in INPUTS else []
        return [*namesakes, *linking_ops(value, self.table)]

    def _linked_values(self, op: Operation) -> list[Value]:
        if op.name not in INPUTS and (shares := _shares(op, self.table)) is not None:
            return [
                value for index, slot in shares.items() for value in (op.results[index], op.operands[slot]) if value
            ]
        ends = filter(None, map(terminator, op.blocks))
        inner = [*(value for block in op.blocks for value in block.args), *(v for end in ends for v in end.inputs)]
        return [*op.inputs, *op.results, *inner]

    @cached_property
    def _inputs(self) -> dict[str, list[Operation]]:
        by_name = defaultdict(list)
        for op in self._program.find(*INPUTS):
            by_name[port_name(op)].append(op)
        return by_name


def linking_ops(value: Value, table: OpTable) -> list[Operation]:
    """Those of its own ops that may make it share with another value, or write it."""
    maker, ops = value.op or (value.block.parent if value.block else None), []
    if maker is not None and (
        maker.name in INPUTS or (shares := _shares(maker, table)) is None or value.index in shares
    ):
        ops.append(maker)
    for user, slot in value.uses:
        if user.name == YIELD and user.parent is not None:
            ops.append(user.parent)
        if (shares := _shares(user, table)) is None or slot in shares.values():
            ops.append(user)
    return ops


def _shares(op: Operation, table: OpTable) -> dict[int, int] | None:
    """The only results and operands that it links; None if it may link any."""
    facts = table.facts(op)
    if facts is None or facts.is_variadic or op.regions:
        return None
    return None if facts.shares and op.name in traits.MAY_RETURN_ONLY_ITEM else facts.shares
