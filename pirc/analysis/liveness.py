"""When each buffer is last read, and so whether an op may overwrite it."""

from __future__ import annotations

from math import inf
from typing import Literal, NamedTuple

from pirc.analysis.aliases import Aliases, Buffer
from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Position, Value
from pirc.ops.structure import FED_INPUTS, INPUTS, ITEM_AT, OUTPUTS, RUN_ONCE, SPLIT, is_persistable, port_name
from pirc.ops.table import OpTable


class Use(NamedTuple):
    """One use of a value by an op."""

    position: Position
    op: Operation
    value: Value


class Lifetime(NamedTuple):
    """The lifetime of one buffer, including the uses of its aliases and of the containers that hold it."""

    foreign: Value | None  # one of its values that belongs to the caller: an input, a parameter, persistable
    exported: Value | None  # one that the caller reads after the run
    birth: Position  # of its first definition
    last_read: Use | None  # a write counts as a read


class Blocker(NamedTuple):
    """The reason why `value` may not be overwritten.

    Its buffer is also that of `alias`, which belongs to the caller or is still read by `reader`.
    """

    kind: Literal["foreign", "exported", "read", "next iteration"]
    value: Value
    alias: Value
    reader: Operation | None = None


class Liveness:
    """The lifetimes of a program's buffers.

    They are valid until ops or operands change. Safely turning an op into its inplace variant does not change them.
    """

    def __init__(self, context: AnalysisContext, aliases: Aliases | None = None) -> None:
        self.context = context
        self.aliases = aliases or Aliases(context.program, context.table)
        self._own: dict[Buffer, Lifetime] = {}
        self._whole: dict[Buffer, Lifetime] = {}

    @classmethod
    def in_paddle(cls, context: AnalysisContext) -> Liveness:
        """Compute liveness as Paddle's executor has it, for judging Paddle's own rewrites."""
        return cls(context, Aliases(context.program, context.table, pushes_copy=True))

    def lifetime(self, buffer: Buffer) -> Lifetime:
        """Return a buffer's lifetime, including the uses of the containers that hold it."""
        if not buffer.holders:
            return self._own_lifetime(buffer)
        if buffer not in self._whole:
            parts = [self._own_lifetime(part) for part in buffer.with_holders()]
            self._whole[buffer] = Lifetime(
                next((part.foreign for part in parts if part.foreign), None),
                next((part.exported for part in parts if part.exported), None),
                min(part.birth for part in parts),
                max((part.last_read for part in parts if part.last_read), key=lambda use: use.position, default=None),
            )
        return self._whole[buffer]

    def _own_lifetime(self, buffer: Buffer) -> Lifetime:
        if (known := self._own.get(buffer)) is not None:
            return known
        context = self.context
        foreign = exported = None
        last_read: tuple[Position, Operation, Value] | None = None
        birth: Position = (inf,)
        for value in buffer.values:
            if foreign is None and is_foreign(value, context.table):
                foreign = value
            if exported is None and context.is_kept(value):
                exported = value
            if (made := _argument_birth(value) if value.op is None else value.op.position()) < birth:
                birth = made
            for user, slot in value.uses:
                # These hand an element back without reading the others.
                if user.name not in (SPLIT, ITEM_AT) and context.reads(user, slot):
                    if user.name in OUTPUTS and context.exports_contents(user):
                        exported = exported or value
                    position = user.position()
                    if last_read is None or position > last_read[0]:
                        last_read = position, user, value
        lifetime = self._own[buffer] = Lifetime(foreign, exported, birth, last_read and Use(*last_read))
        return lifetime

    def blocker(self, op: Operation, value: Value) -> Blocker | None:
        """Say why `op` may not overwrite its operand `value`, or return None if nothing needs the old contents."""
        is_private = len(value.uses) == 1 and self.aliases.shared_buffer(value) is None and value.op is not None
        if is_private and value.block is op.block and not self._belongs_outside(value):
            return None  # the usual case, which needs no lifetime
        position, loop = op.position(), enclosing_loop(op)
        for buffer in self.aliases.buffer(value).with_elements():
            foreign, exported, birth, last_read = self.lifetime(buffer)
            if foreign is not None:
                return Blocker("foreign", value, foreign)
            if exported is not None:
                return Blocker("exported", value, exported)
            if last_read is not None and last_read.position > position:
                return Blocker("read", value, last_read.value, last_read.op)
            # The next iteration may read any buffer that was made before the loop, if only in this op.
            if loop is not None and birth <= loop.position():
                return Blocker("next iteration", value, value, loop)
        return None

    def _belongs_outside(self, value: Value) -> bool:
        return self.context.is_kept(value) or is_foreign(value, self.context.table)

    def explain(self, blocker: Blocker) -> str:
        """Describe a blocker for a remark or a finding."""
        kind, value, alias, reader = blocker
        if reader is not None and kind == "next iteration":
            return f"{value} outlives one iteration of {reader.citation}, so the next may read it"
        if reader is not None:
            through = "" if alias is value else f", through its alias {alias}"
            return f"{value} is still read by {reader.citation}{through}"
        role = _foreign_role(alias) if kind == "foreign" else self._export_role(alias)
        return f"{value} is {role}" if alias is value else f"{value} may share its buffer with {alias}, which is {role}"

    def _export_role(self, value: Value) -> str:
        export = next((user for user in value.users if self.context.exports_contents(user)), None)
        if export is not None:
            return f"exported as '{port_name(export)}' at line {export.line}"
        if value in self.context.unnamed_outputs:
            return "an output of the program"
        return "open to the unseen ops around this fragment"


def is_foreign(value: Value, table: OpTable) -> bool:
    """Whether the value itself belongs to the caller."""
    if value.op is None:
        return value.block is None or value.block.parent is None or value not in value.block.args
    if value.op.name in INPUTS or is_persistable(value):
        return True
    # An op that we do not know, with no operands to alias, may return anything at all.
    return not value.op.operands and not value.op.regions and table.facts(value.op) is None


def _foreign_role(value: Value) -> str:
    if value.op is None:
        return "an argument that the caller passes in"
    if value.op.name in INPUTS:
        return f"the {'input' if value.op.name in FED_INPUTS else 'parameter'} '{port_name(value.op)}'"
    return "persistable" if is_persistable(value) else f"made by {value.op.name}, which pirc does not know"


def _argument_birth(argument: Value) -> Position:
    owner = argument.block.parent if argument.block else None
    return (-inf,) if owner is None else owner.position()


def enclosing_loop(op: Operation) -> Operation | None:
    """The nearest op around this one that may run it more than once."""
    parent = op.parent
    while parent is not None and parent.name in RUN_ONCE:
        parent = parent.parent
    return parent
