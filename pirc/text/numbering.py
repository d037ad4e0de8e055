"""Numbers values as Paddle's printer does: three counters, each stepping when a value first appears."""

from __future__ import annotations

from collections.abc import Iterable

from pirc.ir import KWARG_PREFIX, Block, Program, Value

_STACK_PREFIXES = ("%stack_", "%inlet_", "%outlet_")


def renumber(program: Program) -> None:
    """Rename every value as Paddle's printer would."""
    _Numbering(program.free_values).number(program.block)
    program.forget_names()


class _Numbering:
    def __init__(self, free_values: Iterable[Value]) -> None:
        self.unnumbered = set(free_values)
        self.results = self.arguments = self.stacks = 0

    def number(self, block: Block) -> None:
        for argument in block.args:
            self._name_argument(argument)
        op = block.first
        while op is not None:
            for result in op.results:
                name = f"%{self.results}"
                if result.name == name:
                    self.results += 1
                elif result.name.startswith(_STACK_PREFIXES) and len(op.results) == len(_STACK_PREFIXES):
                    self.stacks += result.index == 0
                    result.name = f"{_STACK_PREFIXES[result.index]}{self.stacks - 1}"
                else:
                    self._name_result(result)
            if self.unnumbered:
                self._number_free_values(op.inputs)
            if op.regions:
                for body in op.blocks:
                    self.number(body)
            op = op.next

    def _number_free_values(self, operands: list[Value]) -> None:
        for value in operands:
            if value in self.unnumbered and not value.name.startswith(KWARG_PREFIX):
                self.unnumbered.remove(value)
                (self._name_argument if value.name.startswith("%arg") else self._name_result)(value)

    def _name_result(self, value: Value) -> None:
        value.name = f"%{self.results}"
        self.results += 1

    def _name_argument(self, value: Value) -> None:
        is_old = value.name.startswith("%arg") and not value.name.startswith("%arg_")
        value.name = f"%arg{'' if is_old else '_'}{self.arguments}"
        self.arguments += 1
