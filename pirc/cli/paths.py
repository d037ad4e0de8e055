"""The files that a command line names, where `-` stands for a standard stream."""

from __future__ import annotations

from collections.abc import Iterable

import click

from pirc.cli import console
from pirc.files import write_chunks
from pirc.jobs.outputs import require_no_model
from pirc.jobs.reading import Origin

# Existence is checked on reading, so that every failure is worded alike.
FILE = click.Path(allow_dash=True, readable=False)

# The program of a log to take for each side of a comparison.
Choices = tuple[str | None, str | None]


def two_sides(first: str, second: str | None, choices: Choices) -> tuple[Origin, Origin]:
    """The programs of a command that compares. Two programs of one log need it named only once."""
    if second is None and choices[0] == choices[1]:
        raise click.UsageError("give two files, or one log and --program twice")
    second = first if second is None else second
    require_one_stdin(first, second)
    return Origin(first, choices[0]), Origin(second, choices[1])


def require_one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise click.UsageError("standard input can be read only once")


def write_document(path: str | None, text: str | Iterable[str]) -> None:
    """To the file that `-o` names, or else to stdout."""
    chunks = [text] if isinstance(text, str) else text
    if path is None or path == "-":
        for chunk in chunks:
            console.exact_result(chunk)
    else:
        require_no_model(path)
        write_chunks(path, chunks)
