"""A saved model has no lines of its own, so errors point into its printed text."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from pirc.errors import Source
from pirc.ir import Block, Program
from pirc.text.printer import print_program


class PrintedSource(Source):
    """The printed text of a saved model. It is made only when a line is needed, from an unedited copy of the model."""

    def __init__(self, path: str, read_again: Callable[[], Program]) -> None:
        super().__init__(path)
        self._read_again = read_again
        del self.text

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        """The model as it prints before any pass has run."""
        return print_program(self._read_again())


def number_lines(program: Program) -> None:
    """Give each op and argument the line on which it is printed."""
    kwargs = program.block.kwargs
    for kwarg in kwargs:
        kwarg.line = 3 + kwarg.index
    _number_block(program.block, 2)


def _number_block(block: Block, line: int) -> int:
    """Number a block's lines as the printer lays them out, and return the number of the line after it."""
    line += len(block.kwargs) + bool(block.kwargs)
    for op in block.ops:
        op.line = line
        line += 1 + op.attrs.text.count("\n")
        for index, inner in enumerate(op.blocks) if op.regions else ():
            for argument in inner.args:
                argument.line = op.line + 1
            # Before each block stands a brace, a list of arguments or an `else`; a header holds its first brace.
            line = _number_block(
                inner, line + {"plain": 1 + bool(index), "loop": 1, "header": bool(index)}[op.form.syntax]
            )
        if op.regions:
            line += 1 + (op.form.syntax == "plain")
    return line
