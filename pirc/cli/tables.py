"""Tables: Rich on a terminal, and plain aligned text elsewhere, where importing Rich would only slow start-up."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from pirc.cli import console


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO | None = None) -> None:
    """A header that starts with `>` right-aligns its column. Integers get thousands separators."""
    stream = stream or sys.stdout
    cells = [[f"{cell:,}" if type(cell) is int else console.one_line(str(cell)) for cell in row] for row in rows]
    if stream.isatty():
        _show_rich(headers, cells, stream)
        return
    lines = [[header.removeprefix(">") for header in headers], *cells]
    widths = [max(map(console.display_width, column)) for column in zip(*lines, strict=True)]
    text = ""
    for line in lines:
        gaps = [" " * (width - console.display_width(cell)) for cell, width in zip(line, widths, strict=True)]
        padded = [
            gap + cell if h.startswith(">") else cell + gap for h, cell, gap in zip(headers, line, gaps, strict=True)
        ]
        text += "  ".join(padded).rstrip() + "\n"
    console.write(text, stream)


def _show_rich(headers: Sequence[str], cells: list[list[str]], stream: TextIO) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(
            Text(header.removeprefix(">")), justify="right" if header[:1] == ">" else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*map(Text, row))
    Console(file=stream, color_system="auto" if console.has_colour(stream) else None).print(table)


def format_bytes(byte_count: int) -> str:
    """`512 B`, `1.50 MiB`."""
    size = float(abs(byte_count))
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{'-' if byte_count < 0 else ''}{size:,.{0 if unit == 'B' else 2}f} {unit}"
