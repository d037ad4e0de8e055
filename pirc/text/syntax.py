"""The parsed form of each line, before names are resolved."""

from __future__ import annotations

from typing import Literal, NamedTuple

from pirc.ir import Attributes, Form, Type


class Argument(NamedTuple):
    """A value's name, and the map that follows a block argument's first appearance."""

    name: str
    attrs: Attributes | None = None


class OpLine(NamedTuple):
    """The line of one op. Its operands and results are still only names."""

    line: int  # within the text that the grammar was given
    results: list[str]
    form: Form
    id: int | None
    operands: list[Argument | None]
    attrs: Attributes
    operand_types: list[Type] | None  # None where the op's syntax prints none
    result_types: list[Type] | None
    shape_note: str = ""

    @property
    def is_short(self) -> bool:
        """Whether the op was written without its signature, so that its types must be inferred."""
        return self.form.syntax == "plain" and self.operand_types is None


class BlockLine(NamedTuple):
    """Any line that is not an op: `{`, `} else {`, `}`, `^%arg_0`, `^kw:`, or one keyword argument."""

    kind: Literal["open", "else", "close", "args", "keywords", "keyword"]
    arguments: tuple[Argument, ...] = ()
    shape_note: str = ""


Line = OpLine | BlockLine


class Mismatch(Exception):
    """The grammar rejects some text. `offset` is the position of the error within that text."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message
