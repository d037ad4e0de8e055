"""What Paddle does to a saved model as it loads it, and so what a pass must keep for the model to stay right there.

Equal under pirc's interpreter is not enough, since Paddle's own passes have faults that a rewrite can expose.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from functools import cached_property

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.interface import is_model
from pirc.ir import Operation, Program, TensorType, Value
from pirc.ops.structure import FED_INPUTS, port_name

_PROVENANCE = re.compile(r'(struct_name|origin_id|op_callstack):("[^"]*"|\d+|\[[^]]*\]),?')


def constant_values(program: Program, given: Iterable[Value] = ()) -> set[Value]:
    """What follows from constants, weights and those values alone, and so what the predictor folds."""
    constants = set(given)
    for op in program.walk():
        if op.name not in FED_INPUTS and not op.regions and constants.issuperset(op.inputs):
            constants.update(op.results)
    return constants


class Recompilation:
    """Each obstacle is a reason or None. A program that is no model has none."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.applies = is_model(program)
        self._obstacles_by_buffer: dict[Buffer, str | None] = {}

    def overwrite_obstacle(self, op: Operation, value: Value, aliases: Aliases) -> str | None:
        """Why `op` may not become one that overwrites the value, although nothing reads that afterwards."""
        if not self.applies:
            return None
        buffer = aliases.buffer(value)
        if buffer not in self._obstacles_by_buffer:
            values = [alias for part in buffer.with_elements() for alias in part.values]
            self._obstacles_by_buffer[buffer] = next(filter(None, map(self._why_shared, values)), None)
        if repeat := self.repeats.get(op):
            return f"Paddle would merge it with the {repeat.citation}"
        return self._obstacles_by_buffer[buffer]

    def new_op_obstacle(self, op: Operation) -> str | None:
        if not self.applies or op.name != "pd_op.matmul" or not op.attrs.get("transpose_y"):
            return None
        x, y = (operand.type for operand in op.inputs)
        if isinstance(x, TensorType) and isinstance(y, TensorType) and x.rank >= 2 and max(x.rank, y.rank) > 2:
            inner_sizes = {x.shape[-2 if op.attrs.get("transpose_x") else -1], *y.shape[-1:]}
            if inner_sizes <= {1, -1}:
                return "oneDNN gets a batched matmul wrong if y is transposed and the inner size is 1, as it may be"
        return None

    def _why_shared(self, value: Value) -> str | None:
        if value in self.constants:
            return f"the predictor folds {value} into a weight, which every later run reads"
        if value.op is not None and (repeat := self.repeats.get(value.op)):
            return f"Paddle would merge {value} with the result of the {repeat.citation}"
        return None

    @cached_property
    def constants(self) -> set[Value]:
        return constant_values(self.program)

    @cached_property
    def repeats(self) -> dict[Operation, Operation]:
        """For each op that computes what another does, that other.

        Paddle merges such ops unless one is inplace or is overwritten. Left apart under oneDNN, each reads the operand
        through an alias that Paddle's inplace pass does not see, and the first overwrites it.
        """
        firsts: dict[Hashable, Operation] = {}
        repeats: dict[Operation, Operation] = {}
        stand_ins: dict[Value | None, Value] = {}
        for op in self.program.walk():
            if op.regions or not op.results:
                continue
            spelt = port_name(op) if op.name in FED_INPUTS else _PROVENANCE.sub("", op.attrs.text)
            first = firsts.setdefault((op.name, spelt, *[stand_ins.get(value, value) for value in op.operands]), op)
            if first is not op:
                repeats[op] = first
                repeats.setdefault(first, op)
                stand_ins.update(zip(op.results, first.results, strict=False))
        return repeats
