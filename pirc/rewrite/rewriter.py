"""What a pass is given: the facts about its program, the edits that keep them true, and a report to fill in."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import is_removable
from pirc.analysis.lazy_aliases import linking_ops
from pirc.analysis.liveness import is_foreign
from pirc.ir import Attributes, Block, Operation, Type, Value
from pirc.ops.builder import Builder
from pirc.ops.kernel import set_inplace
from pirc.ops.structure import OUTPUTS, PARAMETER, WHILE, YIELD, is_persistable
from pirc.ops.table import OpTable
from pirc.rewrite.report import Report
from pirc.targets.guards import Recompilation

if TYPE_CHECKING:
    from pirc.analysis.types import Types
    from pirc.rewrite.ordering import EditedOrdering
    from pirc.rewrite.parameters import Parameters


class Rewriter:
    """Every edit goes through here. Each analysis is made when first wanted; an edit updates it, or drops it."""

    def __init__(self, context: AnalysisContext, report: Report) -> None:
        self.program = context.program
        self.context = context
        self.table = context.table
        self.report = report
        self.build = Builder(self.program, self.table, type_of=lambda value: self.types.of(value))
        self.modification_count = 0
        self.variant_count = 0  # of the modifications, those that only made an op its inplace variant
        self._ordering: EditedOrdering | None = None
        self._private: set[Value] | None = set()  # found to share with nothing; None once an edit may have linked one

    @property
    def ordering(self) -> EditedOrdering:
        if self._ordering is None:
            from pirc.rewrite.ordering import EditedOrdering

            self._ordering = EditedOrdering(self.context)
        return self._ordering

    @property
    def types(self) -> Types:
        return self.context.types

    shapes = types  # its released name

    @cached_property
    def recompilation(self) -> Recompilation:
        return Recompilation(self.program)

    @cached_property
    def parameters(self) -> Parameters:
        from pirc.rewrite.parameters import Parameters

        return Parameters(self)

    def is_needed(self, value: Value) -> bool:
        return bool(value.uses) or self.context.is_kept(value)

    def may_share(self, value: Value) -> bool:
        """False for most values. Their own ops tell as much, which spares some passes the analysis of all others."""
        private = self._private if self._ordering is None else None
        if private is not None and (value in private or not linking_ops(value, self.table)):
            private.add(value)
            return False
        return self.ordering.may_share(value)

    def insert_before(self, anchor: Operation, op: Operation) -> None:
        if anchor.block is None:
            raise ValueError(f"{anchor.name} is not in the program")
        anchor.block.insert_before(anchor, op)
        op.line = op.line or anchor.line
        self.note_inserted(op)

    def insert_replacements(
        self, block: Block, anchors: Mapping[Operation, Operation | None], taken: Mapping[Value, Value]
    ) -> None:
        """Put each new op before its anchor. Each key of `taken` becomes the result that it maps to, keeping its name,
        its users and what is known of it; the op that made it is left with an unused result.
        """
        for op, anchor in anchors.items():
            if op.name == PARAMETER:  # Paddle looks for weights among the top-level ops alone
                self.program.block.insert_before(self.program.block.first, op)
            else:
                block.insert_before(anchor, op)
        for old, new in taken.items():
            assert new.op is not None
            new.op.adopt_result(new.index, old)
        for op in anchors:
            for result in op.results:
                result.name = result.name or self.program.fresh_name()
            self.note_inserted(op)

    def note_inserted(self, op: Operation) -> None:
        """Tell the analyses of an op that was put into a block directly."""
        self.modification_count += 1
        self._private = None
        if self._ordering is not None:
            self._ordering.add(op)

    def set_operands(self, op: Operation, operands: Iterable[Value | None]) -> None:
        op.set_operands(operands)
        self._drop_analyses()

    def set_operand(self, op: Operation, slot: int, value: Value | None) -> None:
        op.set_operand(slot, value)
        self._drop_analyses()

    def set_attrs(self, op: Operation, attrs: Attributes) -> None:
        if attrs is not op.attrs:
            op.attrs = attrs
            self._drop_analyses()

    def set_type(self, value: Value, type: Type) -> None:
        if type is not value.type:
            value.type = type
            self._drop_analyses()

    def refine_type(self, value: Value, type: Type) -> None:
        """Declare what inference already knows, which changes no analysis."""
        self.modification_count += 1
        value.type = type
        self.types.note_declared(value)

    def move_before(self, anchor: Operation, ops: Iterable[Operation]) -> None:
        for op in ops:
            assert op.block is not None and anchor.block is not None
            op.block.remove(op)
            anchor.block.insert_before(anchor, op)
        self._drop_analyses()

    def use_table(self, table: OpTable) -> None:
        """Once every op is as another release has it."""
        self.table = self.context.table = self.build.table = table
        self._drop_analyses()

    def make_inplace(self, op: Operation) -> None:
        set_inplace(op)
        self.variant_count += 1
        self._drop_analyses()

    def try_order(self, order: Sequence[Operation], is_better: Callable[[], bool]) -> bool:
        """Put the top-level ops in this order, and keep it if `is_better` then says so."""
        block, old = self.program.block, self.program.block.ops
        _reorder(block, order)
        if not is_better():
            _reorder(block, old)
            return False
        self._drop_analyses()
        return True

    def _drop_analyses(self) -> None:
        """Count an edit that they cannot follow."""
        self.modification_count += 1
        self._ordering, self._private = None, set()
        self.context.forget_types()
        for name in _CACHED_ANALYSES:
            vars(self).pop(name, None)

    def replace_uses(self, old: Value, new: Value) -> None:
        """Make the users of a result read another value. Ask `merge_obstacle` first."""
        self.modification_count += 1
        if self._private and old not in self._private:
            self._private = None
        if self._ordering is not None and old.op is not None:
            self._ordering.merge(new, old, old.op)
        if "_loops_by_operand" in vars(self) and (loop := self._loops_by_operand.get(old)):
            self._loops_by_operand[new] = loop
        old.replace_uses_with(new)

    def erase(self, *ops: Operation, with_operands: bool = True) -> None:
        """Erase ops that only use one another, then whatever was there only for them, such as their constants."""
        pending = list(ops)
        while pending:
            self.modification_count += len(pending)
            orphans: dict[Operation, None] = {}
            for op in pending:
                for inner in op.walk() if op.operands or op.regions else ():
                    orphans.update({value.op: None for value in inner.operands if value and value.op})
                    if self._ordering is not None:
                        self._ordering.discard(inner)
                    inner.set_operands(())
            for op in pending:
                op.erase()
            if "parameters" in vars(self):
                self.parameters.drop_unused(pending)
            pending = self.dead_among(orphans) if with_operands and orphans else []

    def dead_among(self, ops: Iterable[Operation]) -> list[Operation]:
        unused = [op for op in ops if op.block is not None and not (op.results and op.results[0].uses)]
        return [op for op in unused if not any(map(self.is_needed, op.results)) and is_removable(op, self.table)]

    def merge_obstacle(self, old: Value, new: Value, overlooked: Container[Operation] = ()) -> str | None:
        """Why the users of the result `old` may not read `new`, which holds the same numbers when `old` is made."""
        if self.context.is_kept(old):
            return self.why_kept(old)
        if is_persistable(old):
            return f"{old} is persistable"
        if new in self.context.unnamed_outputs and not new.uses:
            return f"{new} is an output only because nothing uses it"
        if self._loops_by_operand and (reason := self._loop_obstacle(old, new, overlooked)):
            return reason
        # All that a region yields shares with its op's results, except a loop's next condition.
        if not (self._loops_by_operand or self.may_share(old) or self.may_share(new)):
            return None
        return self.sharing_obstacle(old, new, overlooked) or self._hidden_alias_obstacle(old, new)

    def _hidden_alias_obstacle(self, old: Value, new: Value) -> str | None:
        """Paddle's inplace pass runs after ours. It misses some aliases, and only a copy keeps it from their buffer."""
        aliases = self.ordering.aliases
        for value in (old, new):
            if (buffer := aliases.shared_buffer(value)) and buffer.hidden_by:
                return f"{buffer.hidden_by.citation} makes an alias of {value} that Paddle's inplace pass would miss"
        for end in (user for user in old.users if user.name == YIELD and user.parent):
            buffer = aliases.buffer(new)
            makers = [value.op for value in buffer.values if value.op is None or value.op.block is not None]
            if not all(maker and maker.ancestor_in(end.block) for maker in makers):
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

    @cached_property
    def _loops_by_operand(self) -> dict[Value, Operation]:
        """The first loop that takes each value."""
        return {operand: loop for loop in reversed(self.program.find(WHILE)) for operand in loop.inputs}

    def sharing_obstacle(self, old: Value, new: Value, overlooked: Container[Operation] = ()) -> str | None:
        """Why it would show whether or not the result `old` shares the buffer of the earlier value `new`."""
        for value in (old, new) if old.op is not None else ():
            if old.op is not None and (writer := self.ordering.writes(value).first_following(old.op, overlooked)):
                other = new if value is old else old
                return f"{writer.citation} writes {value}, which must stay apart from {other}"
        return None

    def export_obstacle(self, old: Value, new: Value) -> str | None:
        """Paddle exports or fetches a tensor by renaming it, so an export cannot share one with another name."""
        if is_exported_by_name(old) and (is_foreign(new, self.table) or is_exported_by_name(new)):
            return f"{old} is exported, and {new} already has a name outside the program"
        return None

    def why_kept(self, value: Value) -> str:
        return f"{value} {'may be used by unseen ops' if self.program.is_fragment else 'is an output of the program'}"


_CACHED_ANALYSES = [name for name, member in vars(Rewriter).items() if isinstance(member, cached_property)]


def _reorder(block: Block, order: Sequence[Operation]) -> None:
    for op in order:
        block.remove(op)
        block.append(op)


def is_exported_by_name(value: Value) -> bool:
    for user, _ in value.uses:  # noqa: SIM110  (a generator costs more than the search)
        if user.name in OUTPUTS:
            return True
    return False
