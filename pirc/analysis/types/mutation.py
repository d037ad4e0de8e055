"""Finds the values that change after they are made, so that their inferred elements or shape would be out of date."""

from __future__ import annotations

from functools import cached_property, reduce

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.effects import written_operands
from pirc.analysis.liveness import enclosing_loop
from pirc.ir import Operation, Program, ShapedType, Type, Value
from pirc.ops.structure import INPUTS
from pirc.ops.table import OpTable
from pirc.ops.tensors import MAX_VALUES, Inferred, Tensor, declared, joined
from pirc.ops.traits import RESIZES


class Mutation:
    """The values whose elements or shape some later op changes."""

    def __init__(self, program: Program, table: OpTable) -> None:
        self.program, self.table = program, table
        self.overwritten: set[Value] = set()  # their elements change after they are made
        # Their shapes differ at some use. Each maps to the type that always holds, or to None if even the rank changes.
        self.resized: dict[Value, Inferred] = {}
        last_writes: dict[Buffer, Operation] = {}
        resizers: dict[Buffer, list[Operation]] = {}
        for op in program.select(lambda op: (facts := table.facts(op)) is None or facts.writes or op.regions):
            is_resizing = op.name in RESIZES
            for value in written_operands(op, table.facts(op)):
                # Most writes are to large tensors or to float weights, whose elements nobody follows.
                if is_resizing or _may_hold_sizes(value):
                    last_writes[self.aliases.buffer(value)] = op
                if is_resizing:
                    resizers.setdefault(self.aliases.buffer(value), []).append(op)
        for buffer, writer in last_writes.items():
            self.overwritten.update(_made_before(buffer, writer))
        for buffer, writers in resizers.items():
            new_types = {writer.results[0].type for writer in writers if writer.results}
            for value in _made_before(buffer, writers[-1]):
                if isinstance(value.type, ShapedType) and self._is_used_after(value, writers[-1]):
                    self.resized[value] = _covering(value.type, new_types)

    @cached_property
    def aliases(self) -> Aliases:
        """The program's aliases. They are computed only if some op writes a tensor that matters here."""
        return Aliases(self.program, self.table)

    def _is_used_after(self, value: Value, writer: Operation) -> bool:
        """Whether the value may be used after it has been resized, by `writer` or by an earlier op."""
        resizers = [user for user, _ in value.uses if user.name.endswith("_") and user.name in RESIZES]
        first = min(resizers, key=Operation.position, default=writer)
        loop = enclosing_loop(first)
        is_outside_loop = loop is not None and (value.op is None or enclosing_loop(value.op) is not loop)
        return is_outside_loop or any(first.is_before(user) for user, _ in value.uses)


def _covering(own: ShapedType, others: set[Type]) -> Inferred:
    """Return a type with the sizes that all of these share. It is None if their ranks differ."""
    covering = reduce(joined, map(declared, others), declared(own))
    return covering.like(dtype=own.dtype) if isinstance(covering, Tensor) else None


def _may_hold_sizes(value: Value) -> bool:
    type = value.type
    if not isinstance(type, ShapedType):
        return True
    is_weight = value.op is not None and value.op.name in INPUTS and type.dtype.is_float
    return not is_weight and (type.element_count or 0) <= MAX_VALUES


def _made_before(buffer: Buffer, writer: Operation) -> list[Value]:
    values = (value for related in buffer.related() for value in related.values)
    return [value for value in values if value.op is None or value.op.is_before(writer)]
