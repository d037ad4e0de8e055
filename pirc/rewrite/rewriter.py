"""The rewriter, which gives a pass its analyses, the edits that keep them valid, and a report to fill in."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import is_removable
from pirc.ir import Attributes, Block, Operation, Type, Value
from pirc.ops.builder import Builder
from pirc.ops.kernel import set_inplace
from pirc.ops.structure import PARAMETER, is_persistable
from pirc.ops.table import OpTable
from pirc.rewrite.guards import Guards
from pirc.rewrite.ordering import EditedOrdering
from pirc.rewrite.parameters import Parameters
from pirc.rewrite.report import Report

if TYPE_CHECKING:
    from pirc.analysis.types import Types


class Rewriter:
    """Edits a program. Each analysis is computed when it is first needed, and an edit updates or drops it."""

    def __init__(self, context: AnalysisContext, report: Report, guards: type[Guards] = Guards) -> None:
        self.program = context.program
        self.context = context
        self.table = context.table
        self.report = report
        self.build = Builder(self.program, self.table, type_of=lambda value: self.types.of(value))
        self.modification_count = 0
        self.variant_count = 0  # of the modifications, those that only made an op its inplace variant
        self._guards = guards
        self._allows_empty_inputs = True
        context.invalidate(keeps_types=True)

    @property
    def ordering(self) -> EditedOrdering:
        """Which ops must stay before which others."""
        return self.context.analysis(EditedOrdering)

    @property
    def types(self) -> Types:
        """The inferred type of each value."""
        return self.context.sound_types if self._allows_empty_inputs else self.context.types

    @contextmanager
    def assuming_no_empty_input(self) -> Iterator[None]:
        """Let rewrites rely on every input having elements. The fused attention ops are defined only for those."""
        self._allows_empty_inputs = False
        try:
            yield
        finally:
            self._allows_empty_inputs = True

    @property
    def guards(self) -> Guards:
        """The checks that veto an edit which Paddle would get wrong."""
        return self.context.analysis(self._guards)

    @property
    def parameters(self) -> Parameters:
        """Reads a saved model's weights, and makes new ones."""
        return self.context.analysis(Parameters)

    def is_needed(self, value: Value) -> bool:
        """Whether an op uses the value, or it is an output."""
        return bool(value.uses) or self.context.is_kept(value)

    def may_share(self, value: Value) -> bool:
        """Whether anything aliases, holds or writes the value."""
        return self.ordering.may_share(value)

    def insert_before(self, anchor: Operation, op: Operation) -> None:
        """Insert a new op before the anchor."""
        if anchor.block is None:
            raise ValueError(f"{anchor.name} is not in the program")
        anchor.block.insert_before(anchor, op)
        op.line = op.line or anchor.line
        self.note_inserted(op)

    def insert_replacements(
        self, block: Block, anchors: Mapping[Operation, Operation | None], taken: Mapping[Value, Value]
    ) -> None:
        """Insert each new op before its anchor.

        Each key of `taken` becomes the new result that it maps to, and keeps its name, its users and its inferred type.
        The op that made it is left with an unused result.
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
        if ordering := self.context.cached(EditedOrdering):
            ordering.add(op)

    def set_operands(self, op: Operation, operands: Iterable[Value | None]) -> None:
        """Replace all the operands of an op."""
        op.set_operands(operands)
        self._drop_analyses()

    def set_operand(self, op: Operation, slot: int, value: Value | None, keeps_types: bool = False) -> None:
        """Make one operand of an op this value."""
        op.set_operand(slot, value)
        self._drop_analyses(keeps_types)

    def set_attrs(self, op: Operation, attrs: Attributes) -> None:
        """Replace an op's attributes."""
        if attrs is not op.attrs:
            op.attrs = attrs
            self._drop_analyses()

    def set_type(self, value: Value, type: Type) -> None:
        """Declare a value with another type."""
        if type is not value.type:
            value.type = type
            self._drop_analyses()

    def refine_type(self, value: Value, type: Type) -> None:
        """Declare a type that inference has already found. The analyses stay valid."""
        self.modification_count += 1
        value.type = type
        self.types.note_declared(value)

    def move_before(self, anchor: Operation, ops: Iterable[Operation]) -> None:
        """Move these ops before the anchor, in order."""
        for op in ops:
            assert op.block is not None and anchor.block is not None
            op.block.remove(op)
            anchor.block.insert_before(anchor, op)
        self._drop_analyses()

    def use_table(self, table: OpTable) -> None:
        """Switch to another release's op table, once every op has been converted to it."""
        self.table = self.context.table = self.build.table = table
        self._drop_analyses()

    def make_inplace(self, op: Operation) -> None:
        """Turn an op into its inplace variant."""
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

    def _drop_analyses(self, keeps_types: bool = False) -> None:
        """Count an edit that the analyses cannot follow, and drop them."""
        self.modification_count += 1
        self.context.invalidate(keeps_types=keeps_types)

    def replace_uses(self, old: Value, new: Value) -> None:
        """Make the users of a result read another value. Ask `merge_obstacle` first."""
        self.modification_count += 1
        if (ordering := self.context.cached(EditedOrdering)) and old.op is not None:
            ordering.merge(new, old, old.op)
        self.guards.note_merged(old, new)
        old.replace_uses_with(new)

    def erase(self, *ops: Operation, with_operands: bool = True) -> None:
        """Erase ops whose results have no other users.

        If `with_operands`, also erase the ops that were there only for them, such as their constants.
        """
        pending, ordering = list(ops), self.context.cached(EditedOrdering)
        while pending:
            self.modification_count += len(pending)
            orphans: dict[Operation, None] = {}
            for op in pending:
                for inner in op.walk() if op.operands or op.regions else ():
                    orphans.update({value.op: None for value in inner.operands if value and value.op})
                    if ordering is not None:
                        ordering.discard(inner)
                    inner.set_operands(())
            for op in pending:
                op.erase()
            if parameters := self.context.cached(Parameters):
                parameters.drop_unused(pending)
            pending = self.dead_among(orphans) if with_operands and orphans else []

    def dead_among(self, ops: Iterable[Operation]) -> list[Operation]:
        """Return those of the ops that can be erased."""
        unused = [op for op in ops if op.block is not None and not (op.results and op.results[0].uses)]
        return [op for op in unused if not any(map(self.is_needed, op.results)) and is_removable(op, self.table)]

    def merge_obstacle(self, old: Value, new: Value, overlooked: Container[Operation] = ()) -> str | None:
        """Say why the users of `old` may not read `new` instead, or return None.

        The caller has shown that the two hold the same numbers at the point where `old` is made.
        """
        if self.context.is_kept(old):
            return self.why_kept(old)
        if is_persistable(old):
            return f"{old} is persistable"
        if new in self.context.unnamed_outputs and not new.uses:
            return f"{new} is an output only because nothing uses it"
        is_shared = self.may_share(old) or self.may_share(new)
        reason = self.sharing_obstacle(old, new, overlooked) if is_shared else None
        return reason or self.guards.merge_obstacle(old, new, overlooked)

    def sharing_obstacle(self, old: Value, new: Value, overlooked: Container[Operation] = ()) -> str | None:
        """Say why it matters whether `old` shares the buffer of the earlier value `new`, or return None."""
        for value in (old, new) if old.op is not None else ():
            if old.op is not None and (writer := self.ordering.writes(value).first_following(old.op, overlooked)):
                other = new if value is old else old
                return f"{writer.citation} writes {value}, which must stay apart from {other}"
        return None

    def export_obstacle(self, old: Value, new: Value) -> str | None:
        """Why an output that is `old` may not become `new`."""
        return self.guards.export_obstacle(old, new)

    def why_kept(self, value: Value) -> str:
        """Why a value must stay although no op uses it."""
        return f"{value} {'may be used by unseen ops' if self.program.is_fragment else 'is an output of the program'}"


def _reorder(block: Block, order: Sequence[Operation]) -> None:
    for op in order:
        block.remove(op)
        block.append(op)
