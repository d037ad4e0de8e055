"""Which top-level ops must stay before which. An op with regions answers for all that is nested in it."""

from __future__ import annotations

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.assumptions import Assumptions
from pirc.analysis.effects import is_random, written_operands
from pirc.analysis.interface import program_inputs
from pirc.ir import Operation, Value
from pirc.ops.structure import FETCH, INPUTS, OUTPUTS, POP, PUSH, RUN_ONCE, WHILE, YIELD, port_name


class Dependencies:
    """`before[i]` holds the indices, in `ops`, of those that must run before `ops[i]`."""

    def __init__(self, assumptions: Assumptions, aliases: Aliases) -> None:
        self.assumptions, self.aliases = assumptions, aliases
        aliases.join_inputs_by_name()
        self.ops = assumptions.program.block.ops
        self.index = {inner: index for index, op in enumerate(self.ops) for inner in op.walk()}
        self.before: list[dict[int, None]] = [{} for _ in self.ops]
        self.barriers: list[int] = []  # ops that nothing may cross
        self._input_names: set[str] | None = None
        self._last_of_kind: dict[str, int] = {}
        self._last_writes: dict[Buffer, int] = {}
        self._reads_since: dict[Buffer, list[int]] = {}
        self._written_parts: dict[Buffer, list[Buffer]] = {}
        table = assumptions.table
        writes = {op: values for op in self.index if (values := written_operands(op, table.facts(op)))}
        self._written = {
            part for values in writes.values() for v in values for part in aliases.buffer(v).with_elements()
        }
        for op, index in self.index.items():
            self._order_by_values(op, index, writes.get(op, []))
            self._order_by_effects(op, index)
        for index, before in enumerate(self.before):
            before.pop(index, None)
        self._fence()

    def _order_by_values(self, op: Operation, index: int, written: list[Value]) -> None:
        before = self.before[index]
        # A use of only the shape counts as a read too, since `reshape_` changes that of its operand.
        for value in op.inputs:
            if value.op is not None:
                before[self.index[value.op]] = None
            for part in self._parts(value):
                if part in self._last_writes:
                    before[self._last_writes[part]] = None
                self._reads_since.setdefault(part, []).append(index)
        for value in written:
            for part in self._parts(value):
                before.update(dict.fromkeys(self._reads_since.pop(part, ())))
                self._last_writes[part] = index

    def _parts(self, value: Value) -> list[Buffer]:
        """Its buffer, and those that it holds, where some op may write them."""
        buffer = self.aliases.buffer(value)
        if not buffer.elements:
            return [buffer] if buffer in self._written else []
        if buffer not in self._written_parts:
            self._written_parts[buffer] = [part for part in buffer.with_elements() if part in self._written]
        return self._written_parts[buffer]

    def _order_by_effects(self, op: Operation, index: int) -> None:
        facts = self.assumptions.table.facts(op)
        if op.name in RUN_ONCE or (op.name == YIELD and op.parent):
            pass
        elif facts is None or op.name == YIELD or self._rebinds_input(op):
            self.barriers.append(index)
        elif facts.has_side_effect or op.name in INPUTS or op.name in OUTPUTS or op.name in (WHILE, PUSH, POP):
            self._keep_order("effects", index)
        if facts is not None and is_random(op, facts):
            self._keep_order("draws", index)
        # Outputs that no op names are numbered by position.
        if not self.assumptions.unnamed_outputs.keys().isdisjoint(op.results):
            self._keep_order("outputs", index)

    def _rebinds_input(self, op: Operation) -> bool:
        """Whether it stores a value under an input's name, which the readers of that input may then see."""
        if op.name not in OUTPUTS or op.name == FETCH:
            return False
        if self._input_names is None:
            self._input_names = {port.name for port in program_inputs(self.assumptions.program)}
        return port_name(op) in self._input_names

    def _keep_order(self, kind: str, index: int) -> None:
        self.before[index][self._last_of_kind.get(kind, index)] = None
        self._last_of_kind[kind] = index

    def _fence(self) -> None:
        if not self.barriers:
            return
        barriers, last = set(self.barriers), -1
        for index, before in enumerate(self.before):
            if last >= 0:
                before[last] = None
            if index in barriers:
                before.update(dict.fromkeys(range(last + 1, index)))
                last = index
