"""Follows inplace ops. An ONNX tensor never changes, so such an op makes a new one, which the later readers get."""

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
from pirc.translate.later_readers import ASSIGNMENTS, is_inside, later_readers
from pirc.translate.onnx.standard import Unmappable

_SCRATCH = ("pd_op.rnn", "pd_op.rnn_")  # they write only the state of cuDNN's dropout


class Writes:
    """Which values each op changes."""

    def __init__(self, program: Program, table: OpTable, outputs: Sequence[Output]) -> None:
        self._program, self._table = program, table
        # A fetch takes a copy when it runs. Any other output is read at the end.
        self._read_last = [output.value for output in outputs if output.op is None or output.op.name != FETCH]
        self._earliest: dict[Value, Value] = {}

    @cached_property
    def aliases(self) -> Aliases:
        """The alias analysis. It is run on demand, since most models write nothing."""
        return Aliases(self._program, self._table)

    def of(self, op: Operation) -> list[tuple[Value, Value]]:
        """List the earlier values that are read after the op changes them, each with the result that replaces it."""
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
        source, readers = self._earliest_alias(target), []
        late = [value for value in self._read_last if self.aliases.may_alias(value, target)]
        for value in [
            *later_readers(op, target, self.aliases),
            *(v for v in late if v.op is None or v.op.is_before(op)),
        ]:
            is_vector = value.op is not None and value.op.name == COMBINE
            held = value.op.inputs if value.op and is_vector else [value]
            readers += [each for each in held if self.aliases.may_alias(each, target)]
        if other := next((value for value in readers if self._earliest_alias(value) is not source), None):
            raise Unmappable(f"it may write {other} through an alias, and ONNX tensors have none")
        is_weight = source.op is not None and source.op.name in INPUTS
        if source.op and is_weight and (source.op.name in PARAMETERS or is_persistable(source)):
            # Running statistics that nothing reads do not show in any output.
            is_unread = all(user is op for user in source.users) and not any(each.uses for each in op.results[1:3])
            if op.name in traits.BATCH_NORM and is_unread:
                return []
            raise Unmappable(f"it changes the weight {source} for the next run, and an ONNX model has no state")
        return list(dict.fromkeys(readers))

    def _earliest_alias(self, start: Value) -> Value:
        """The earliest value that is the same tensor in every run."""
        chain, value = [], start
        while value not in self._earliest:
            self._earliest[value] = value
            chain.append(value)
            if (earlier := self._earlier(value)) is not None:
                value = earlier
        self._earliest.update(dict.fromkeys(chain, self._earliest[value]))
        return self._earliest[start]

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
            sources = {self._earliest_alias(end.operand(value.index)) for end in ends}
            return sources.pop() if len(sources) == 1 else None
        facts = self._table.facts(op)
        if facts is None or value.index not in facts.shares or op.name in traits.MAY_RETURN_ONLY_ITEM:
            return None
        is_plain = op.name in ASSIGNMENTS or not (op.name in traits.REARRANGES or op.name in traits.RESIZES)
        return op.operands[facts.shares[value.index]] if is_plain else None
