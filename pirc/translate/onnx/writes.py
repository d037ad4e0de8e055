"""ONNX tensors never change. So an inplace op makes a new one, which all who would have seen the write read instead."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from pirc.analysis.aliases import Aliases
from pirc.analysis.effects import written_operands
from pirc.analysis.interface import Output
from pirc.ir import Operation, Program, Value
from pirc.ops import traits
from pirc.ops.structure import COMBINE, FETCH, IF, INPUTS, PARAMETERS, WHILE, is_persistable, terminator
from pirc.ops.table import OpTable
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.watchers import ASSIGNMENTS, is_inside, watchers

_SCRATCH = ("pd_op.rnn", "pd_op.rnn_")  # they write only the state of cuDNN's dropout


class Writes:
    """Which values each op changes."""

    def __init__(self, program: Program, table: OpTable, outputs: Sequence[Output]) -> None:
        self._program, self._table = program, table
        # A fetch takes a copy when it runs. Any other output is read at the end.
        self._read_last = [output.value for output in outputs if output.op is None or output.op.name != FETCH]
        self._homes: dict[Value, Value] = {}

    @cached_property
    def aliases(self) -> Aliases:
        """Most models write nothing, and never need them."""
        return Aliases(self._program, self._table)

    def of(self, op: Operation) -> list[tuple[Value, Value]]:
        """Each earlier value that is read after the op has changed it, with the result that it then equals."""
        facts = self._table.facts(op)
        if facts is None or op.regions or op.name in _SCRATCH or not written_operands(op, facts):
            return []
        changes = []
        for index, slot in facts.writes.items():
            if (target := op.operands[slot]) is not None:
                changes += [(value, op.results[index]) for value in self._readers(op, target)]
        return changes

    def within(self, op: Operation) -> list[Value]:
        """The values from outside a branch or a loop that the ops inside it change."""
        found: dict[Value, None] = {}
        for inner in op.walk():
            try:
                found.update((value, None) for value, _ in self.of(inner) if not is_inside(value.block, op))
            except Unmappable:
                continue  # that op is refused when its turn comes
        return list(found)

    def _readers(self, op: Operation, target: Value) -> list[Value]:
        home, readers = self._home(target), []
        late = [value for value in self._read_last if self.aliases.may_alias(value, target)]
        for value in [*watchers(op, target, self.aliases), *(v for v in late if v.op is None or v.op.is_before(op))]:
            is_vector = value.op is not None and value.op.name == COMBINE
            held = value.op.inputs if value.op and is_vector else [value]
            readers += [each for each in held if self.aliases.may_alias(each, target)]
        if other := next((value for value in readers if self._home(value) is not home), None):
            raise Unmappable(f"it may write {other} through an alias, and ONNX tensors have none")
        is_weight = home.op is not None and home.op.name in INPUTS
        if home.op and is_weight and (home.op.name in PARAMETERS or is_persistable(home)):
            # Running statistics that nothing reads do not show in any output.
            is_unread = all(user is op for user in home.users) and not any(each.uses for each in op.results[1:3])
            if op.name in traits.BATCH_NORM and is_unread:
                return []
            raise Unmappable(f"it changes the weight {home} for the next run, and an ONNX model has no state")
        return list(dict.fromkeys(readers))

    def _home(self, start: Value) -> Value:
        """The earliest value that is the same tensor in every run."""
        chain, value = [], start
        while value not in self._homes:
            self._homes[value] = value
            chain.append(value)
            if (earlier := self._earlier(value)) is not None:
                value = earlier
        self._homes.update(dict.fromkeys(chain, self._homes[value]))
        return self._homes[start]

    def _earlier(self, value: Value) -> Value | None:
        op = value.op or (value.block.parent if value.block else None)
        if op is None:
            return None
        ends = [end for end in map(terminator, op.blocks) if end]
        if op.name == WHILE and ends:
            yielded, argument = ends[0].operand(value.index + 1), op.blocks[0].args[value.index]
            while yielded is not argument and yielded.op and (earlier := self._earlier(yielded)):
                yielded = earlier
            return op.operand(value.index + 1) if yielded is argument else None
        if op.name == IF:
            homes = {self._home(end.operand(value.index)) for end in ends}
            return homes.pop() if len(homes) == 1 else None
        facts = self._table.facts(op)
        if facts is None or value.index not in facts.shares or op.name in traits.MAY_RETURN_ONLY_ITEM:
            return None
        is_plain = op.name in ASSIGNMENTS or not (op.name in traits.REARRANGES or op.name in traits.RESIZES)
        return op.operands[facts.shares[value.index]] if is_plain else None
