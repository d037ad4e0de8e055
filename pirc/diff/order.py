"""The moves that can change what a program does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.effects import is_random
from pirc.diff.differences import Difference, describe
from pirc.ir import Operation, Program
from pirc.ops.structure import COMBINE, INPUTS, OUTPUTS, POP, PUSH, SLICE, SPLIT
from pirc.ops.table import OpTable

# Ops that pass buffers on without touching them.
_CONTAINER_OPS = (COMBINE, SLICE, SPLIT)


def crossings(
    program: Program, table: OpTable, old_ranks: Mapping[Operation, int], moved: frozenset[Operation]
) -> dict[Operation, Difference]:
    """The ops of the second program that changed places with one they depend on through memory or an effect.

    `old_ranks` has its paired ops in order, each with the place of its counterpart.
    """
    new_ranks = {op: rank for rank, op in enumerate(old_ranks)}
    found: dict[Operation, Difference] = {}
    for writers, readers, reason in _shared_state(program, table):
        if moved.isdisjoint(writers) and moved.isdisjoint(readers):
            continue
        ops = sorted(filter(new_ranks.__contains__, {*writers, *readers}), key=new_ranks.__getitem__)
        for sign, was, now in ((1, "before", "after"), (-1, "after", "before")):
            # Of the ops passed so far, the one that used to be furthest on; and the same among the writers.
            furthest: dict[bool, Operation] = {}
            for op in ops[::sign]:
                rank, writes = sign * old_ranks[op], op in writers
                other = furthest.get(not writes)
                if op in moved and other is not None and sign * old_ranks[other] > rank:
                    why = reason if other in writers else "which reads what this writes"
                    found.setdefault(op, Difference("order", None, was, f"{now} {describe(other)}, {why}"))
                for only_writers in (False, True) if writes else (False,):
                    if only_writers not in furthest or sign * old_ranks[furthest[only_writers]] < rank:
                        furthest[only_writers] = op
    return found


def _shared_state(program: Program, table: OpTable) -> Iterator[tuple[set[Operation], list[Operation], str]]:
    """For each thing that ops may change: those that write it, those that read it, and how to say so."""
    aliases = Aliases(program, table)
    aliases.join_inputs_by_name()
    streams, effects = set(), set()
    written: dict[Buffer, set[Operation]] = {}
    for op in program.walk():
        facts = table.facts(op)
        if op.name in (PUSH, POP) and op.inputs:
            written.setdefault(aliases.buffer(op.inputs[0]), set()).add(op)
        elif facts is None or facts.writes:
            for buffer in {aliases.buffer(operand) for operand in op.inputs}:
                if buffer.writers and buffer not in written:
                    for element in buffer.with_elements():
                        written.setdefault(element, set()).update(buffer.writers)
        if facts is None or op.regions or op.name in OUTPUTS or op.name in INPUTS or op.name.startswith("cf."):
            continue
        if is_random(op, facts):
            streams.add(op)
        elif facts.has_side_effect:
            effects.add(op)

    @cache
    def readers(buffer: Buffer) -> list[Operation]:
        return [
            user
            for value in buffer.values
            for user, slot in value.uses
            if user.name not in _CONTAINER_OPS and not ((facts := table.facts(user)) and slot in facts.no_need_buffer)
        ]

    for buffer, writers in written.items():
        reading = [op for holder in buffer.with_holders() for op in readers(holder)]
        yield writers | set(buffer.writers), reading, "which may write the same buffer"
    yield streams, [], "which also draws random numbers"
    yield effects, [], "which also has a side effect"
