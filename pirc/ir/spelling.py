"""What differs between the versions of Paddle's printer, recorded so that a program prints as it was read."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Form(NamedTuple):
    """How one op is printed.

    plain:   (%1) = LABEL (%0) {attrs} : (T) -> T
    header:  (%1) = LABEL (%0) {attrs} -> T {
    loop:    (%1) = LABEL (cond=%0, inputs=%2) {
    """

    label: str  # the printed name, with its quotes if it had any
    syntax: Literal["plain", "header", "loop"] = "plain"
    shows_attrs: bool = True
    tight: bool = False  # 2.6 has no space before a loop's operands, or before a header's brace


class Style(NamedTuple):
    """How a whole program is printed. Ops that passes add are printed in the same way."""

    indent: Literal["nested", "2.6", "none"] = "nested"
    tensor_kind: str = "tensor"
    tagged: bool = False  # `(Int32)1` rather than `1`
    kwargs_on_one_line: bool = False
