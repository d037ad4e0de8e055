"""Values and their uses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pirc.ir.types import UNKNOWN_TYPE, Type

if TYPE_CHECKING:
    from pirc.ir.attributes import Attributes
    from pirc.ir.blocks import Block
    from pirc.ir.operations import Operation

KWARG_PREFIX = "%kwarg_"


class Value:
    """The result of an op. `uses` is an ordered set of (op, operand slot), which every edit keeps up to date."""

    __slots__ = ("_name", "_type", "index", "op", "uses")

    def __init__(self, name: str, type: Type, op: Operation | None = None, index: int = 0) -> None:
        self._name = name
        self._type = type
        self.op = op
        self.index = index
        self.uses: dict[tuple[Operation, int], None] = {}

    def __repr__(self) -> str:
        return self._name

    @property
    def name(self) -> str:
        """The printed name, such as `%7`."""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name
        self._drop_texts()

    @property
    def type(self) -> Type:
        """The declared type."""
        return self._type

    @type.setter
    def type(self, type: Type) -> None:
        self._type = type
        self._drop_texts()
        for user, slot in self.uses:
            if user.stated_types:
                user.stated_types.pop(slot, None)

    @property
    def block(self) -> Block | None:
        """The block that defines it; None for a value that a fragment uses and never defines."""
        return None if self.op is None else self.op.block

    @property
    def users(self) -> list[Operation]:
        """The ops that use the value, each listed once."""
        return list({user: None for user, _ in self.uses})

    def replace_uses_with(self, other: Value) -> None:
        """Make every consumer of this value read another."""
        for user, slot in list(self.uses):
            user.set_operand(slot, other)

    def _drop_texts(self) -> None:
        if self.op is not None:
            self.op.text = None
        for user, _ in self.uses:
            user.text = None


class BlockArgument(Value):
    """A loop's `%arg_0`, a program's `%kwarg_x`, or, with no block, a fragment's free value."""

    __slots__ = ("attrs", "line", "owner")

    def __init__(self, name: str, type: Type = UNKNOWN_TYPE, attrs: Attributes | None = None, line: int = 0) -> None:
        super().__init__(name, type)
        self.attrs = attrs  # None in the print formats that print no map
        self.line = line
        self.owner: Block | None = None

    @property
    def block(self) -> Block | None:
        """The block that takes the argument, or None for a free value."""
        return self.owner

    @property
    def keyword(self) -> str | None:
        """The name of a keyword argument, such as `x` for `%kwarg_x`, or else None."""
        return self._name[len(KWARG_PREFIX) :] if self._name.startswith(KWARG_PREFIX) else None
