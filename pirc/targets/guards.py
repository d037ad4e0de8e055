"""The edits that a pass must not make, since Paddle compiles the program again before it runs it.

Equal under pirc's interpreter is not enough, since Paddle's own passes have faults that a rewrite can expose.
"""

from __future__ import annotations

from collections.abc import Container

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.constants import constant_values, repeated_ops
from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import is_model
from pirc.analysis.liveness import is_foreign
from pirc.ir import Operation, TensorType, Value
from pirc.ops import traits
from pirc.ops.structure import OUTPUTS, WHILE, YIELD
from pirc.rewrite.guards import Guards
from pirc.rewrite.ordering import EditedOrdering


class PaddleGuards(Guards):
    """Vetoes the edits that would expose a fault in Paddle's own passes. Some apply only to a model."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._is_model = is_model(context.program)
        self._obstacles_by_buffer: dict[Buffer, str | None] = {}
        # The first loop that takes each value.
        self._loops_by_operand = {value: loop for loop in context.program.find(WHILE)[::-1] for value in loop.inputs}

    def note_merged(self, old: Value, new: Value) -> None:
        """Remember that a loop which took `old` now takes `new`."""
        if loop := self._loops_by_operand.get(old):
            self._loops_by_operand[new] = loop

    def merge_obstacle(self, old: Value, new: Value, overlooked: Container[Operation]) -> str | None:
        """Say why Paddle needs the two values apart: for quantisation, a loop or a hidden alias."""
        if old.op is not None and old.op.name in traits.QUANTIZES:
            return "engines look for quantisation ops in pairs"
        if self._loops_by_operand:
            return self._loop_obstacle(old, new, overlooked) or self._hidden_alias_obstacle(old, new)
        # All that a region yields shares with its op's results, except a loop's next condition.
        ordering = self.context.analysis(EditedOrdering)
        return self._hidden_alias_obstacle(old, new) if ordering.may_share(old) or ordering.may_share(new) else None

    def _hidden_alias_obstacle(self, old: Value, new: Value) -> str | None:
        """Paddle's inplace pass runs after ours. It misses some aliases, and only a copy keeps it from their buffer."""
        aliases = self.context.analysis(EditedOrdering).aliases
        for value in (old, new):
            if (buffer := aliases.shared_buffer(value)) and buffer.hidden_by:
                return f"{buffer.hidden_by.citation} makes an alias of {value} that Paddle's inplace pass would miss"
        for end in (user for user in old.users if user.name == YIELD and user.parent):
            buffer = aliases.buffer(new)
            producers = [value.op for value in buffer.values if value.op is None or value.op.block is not None]
            if not all(producer and producer.ancestor_in(end.block) for producer in producers):
                return f"{end.citation} would yield an alias of {new} that Paddle's inplace pass would miss"
        return None

    def _loop_obstacle(self, old: Value, new: Value, overlooked: Container[Operation]) -> str | None:
        """Paddle frees a loop's operands as the loop starts, even where a later op still needs one."""
        for taken, other in ((new, old), (old, new)):
            if loop := self._loops_by_operand.get(taken):
                users = (user for user, _ in other.uses if user not in overlooked)
                if loop.block is not new.block or not all(user.is_before(loop) for user in users):
                    return f"{loop.citation} takes over its operands, so {old} and {new} must stay apart"
        return None

    def export_obstacle(self, old: Value, new: Value) -> str | None:
        """Paddle exports or fetches a tensor by renaming it, so an export cannot share one with another name."""
        if is_exported_by_name(old) and (is_foreign(new, self.context.table) or is_exported_by_name(new)):
            return f"{old} is exported, and {new} already has a name outside the program"
        return None

    def overwrite_obstacle(self, op: Operation, value: Value, aliases: Aliases) -> str | None:
        """Paddle merges repeated ops unless one is inplace or is overwritten. Left apart under oneDNN, each reads the
        operand through an alias that Paddle's inplace pass does not see, and the first overwrites it.
        """
        if not self._is_model:
            return None
        buffer = aliases.buffer(value)
        if buffer not in self._obstacles_by_buffer:
            values = [alias for part in buffer.with_elements() for alias in part.values]
            self._obstacles_by_buffer[buffer] = next(filter(None, map(self._why_shared, values)), None)
        if repeat := self.context.analysis(repeated_ops).get(op):
            return f"Paddle would merge it with the {repeat.citation}"
        return self._obstacles_by_buffer[buffer]

    def new_op_obstacle(self, op: Operation) -> str | None:
        """Say why oneDNN would get this new op wrong, if it would."""
        if not self._is_model or op.name != "pd_op.matmul" or not op.attrs.get("transpose_y"):
            return None
        x, y = (operand.type for operand in op.inputs)
        if isinstance(x, TensorType) and isinstance(y, TensorType) and x.rank >= 2 and max(x.rank, y.rank) > 2:
            inner_sizes = {x.shape[-2 if op.attrs.get("transpose_x") else -1], *y.shape[-1:]}
            if inner_sizes <= {1, -1}:
                return "oneDNN gets a batched matmul wrong if y is transposed and the inner size is 1, as it may be"
        return None

    def _why_shared(self, value: Value) -> str | None:
        if value in self.context.analysis(constant_values):
            return f"the predictor folds {value} into a weight, which every later run reads"
        if value.op is not None and (repeat := self.context.analysis(repeated_ops).get(value.op)):
            return f"Paddle would merge {value} with the result of the {repeat.citation}"
        return None


def is_exported_by_name(value: Value) -> bool:
    """Whether an op names the value as an output."""
    for user, _ in value.uses:  # noqa: SIM110  (a generator costs more than the search)
        if user.name in OUTPUTS:
            return True
    return False
