"""The files that a command line names, where `-` stands for a standard stream."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from pirc.cli import console
from pirc.files import write_chunks
from pirc.jobs.overwriting import Planned, require_harmless
from pirc.jobs.reading import Choices, Origin, sides_of


class _Noted(click.Path):
    """A path type that records each path among those that the command reads, or those that it writes."""

    def __init__(self, role: str) -> None:
        super().__init__(allow_dash=True, readable=False)  # a file is checked on use, so that failures are worded alike
        self.role = role

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> Any:
        path = super().convert(value, parameter, context)
        if context is not None:
            context.meta.setdefault(self.role, []).append(path)
        return path


FILE = _Noted("pirc.reads")
REPORT = _Noted("pirc.reports")  # an output that is not a program
OUT = click.Path(allow_dash=True, readable=False)  # the command passes this one to `check_outputs` itself

ONE_SIDE_ONLY = "give two files, or one log and --program twice"


def check_outputs(*outputs: Planned) -> None:
    """Refuse these outputs, and the command's reports, if one would destroy a file."""
    noted = click.get_current_context().meta
    require_harmless([*outputs, *map(Planned, noted.get(REPORT.role, ()))], noted.get(FILE.role, ()))


def two_sides(first: str, second: str | None, choices: Choices) -> tuple[Origin, Origin]:
    """Return the two programs that a command compares. Two programs of one log need it named only once."""
    if second is None and choices[0] == choices[1]:
        raise click.UsageError(ONE_SIDE_ONLY)
    return sides_of(first, second, choices)


def require_one_stdin(*paths: str | None) -> None:
    """Refuse a command that names standard input more than once."""
    if paths.count("-") > 1:
        raise click.UsageError("standard input can be read only once")


def write_document(path: str | None, text: str | Iterable[str]) -> None:
    """Write text to the file that `-o` names, or else to stdout."""
    chunks = [text] if isinstance(text, str) else text
    if path is None or path == "-":
        for chunk in chunks:
            console.exact_result(chunk)
    else:
        write_chunks(path, chunks)
