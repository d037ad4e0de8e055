"""Tables: Rich on a terminal, and plain aligned text elsewhere, where importing Rich would only slow start-up."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TextIO

from pirc.cli import console

_GAP = 2
_NARROWEST_FOLD = 5


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO | None = None, crops: bool = False
) -> None:
    """Print a table, unless it has no rows.

    A header that starts with `>` right-aligns its column, and integers get thousands separators. On a terminal that is
    too narrow, words fold, or with `crops` are cut short.
    """
    stream = stream or sys.stdout
    cells = [[f"{cell:,}" if type(cell) is int else console.one_line(str(cell)) for cell in row] for row in rows]
    if not cells:
        return
    columns = []
    for header, texts in zip(headers, zip(*cells, strict=True), strict=True):
        title = header.removeprefix(">")
        columns.append(_Column(title, title != header, max(map(console.display_width, (title, *texts)))))
    if stream.isatty():
        _show_rich(columns, cells, stream, crops)
    else:
        _show_plain(columns, cells, stream)


class _Column(NamedTuple):
    title: str
    is_right_aligned: bool
    width: int

    def pad(self, cell: str) -> str:
        gap = " " * (self.width - console.display_width(cell))
        return gap + cell if self.is_right_aligned else cell + gap


def _show_plain(columns: list[_Column], cells: list[list[str]], stream: TextIO) -> None:
    lines = [[column.title for column in columns], *cells]
    padded = [(" " * _GAP).join(map(_Column.pad, columns, line)).rstrip() for line in lines]
    console.write("\n".join(padded) + "\n", stream)


def _show_rich(columns: list[_Column], cells: list[list[str]], stream: TextIO, crops: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # The box's blank divider is one half of the gap, and the padding the other.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title, is_number, width in columns:
        # Words may fold, but a number never does.
        least = width if is_number else min(width, _NARROWEST_FOLD)
        justify: Literal["left", "right"] = "right" if is_number else "left"
        table.add_column(Text(title), justify=justify, min_width=least, no_wrap=is_number, overflow="fold")
    for row in cells:
        table.add_row(*(Text(cell, no_wrap=True, overflow="ellipsis") if crops else Text(cell) for cell in row))
    colours: Literal["auto"] | None = "auto" if console.has_colour(stream) else None
    Console(file=stream, width=console.terminal_width(stream), color_system=colours).print(table, crop=False)
