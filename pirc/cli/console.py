"""Everything that reaches the terminal. Text from a program is never allowed to act as markup or an escape."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

from pirc.errors import Diagnostic, Location
from pirc.files import blaming, encode

FINDING, BAD_INPUT, BUG = 1, 2, 3  # exit statuses

flags: dict[str, bool] = {}  # --quiet, --annotate and --color; they outlast click's context, as its errors do

_MAX_SHOWN = 6  # diagnostics of one failure
_MAX_MESSAGE = 400
_WINDOW = 100
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "note": "cyan",
    "applied": "green",
    "missed": "magenta",
    "unsafe": "red",
}


def printable(text: str) -> str:
    """Escape control characters, except tabs and newlines."""
    return text if text.isprintable() else re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Escape control characters and line breaks."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def has_colour(stream: TextIO) -> bool:
    """Whether output to this stream should be coloured."""
    if stream is sys.stdout and "colour" in flags:
        return flags["colour"]
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def styled(text: str, stream: TextIO, colour: str | None = None, bold: bool = False) -> str:
    """Colour the text if the stream takes colour."""
    return click.style(text, fg=colour, bold=bold or None) if has_colour(stream) else text


def is_quiet() -> bool:
    """Whether `-q` was given."""
    return flags.get("quiet", False)


@contextmanager
def writing(stream: TextIO) -> Iterator[None]:
    """Guard a write. If the pipe has closed, go on silently: the command must still write its files and exit."""
    with blaming("<stdout>", "write"):
        try:
            yield
        except OSError as error:
            if stream is sys.stdout and not isinstance(error, BrokenPipeError):
                raise
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
            flags["quiet"] = True


def write(text: str, stream: TextIO) -> None:
    """Write text that is already safe to show, as UTF-8 whatever the locale."""
    with writing(stream):
        data = memoryview(encode(text))
        # Unbuffered streams may take only a part.
        while data:
            data = data[stream.buffer.write(data) or 0 :]
        stream.buffer.flush()


def result(text: str = "") -> None:
    """Print one or more lines of a report on stdout."""
    write(printable(text) + "\n", sys.stdout)


def exact_result(text: str) -> None:
    """Print a document on stdout byte for byte, except that a terminal gets no control characters."""
    write(printable(text) if sys.stdout.isatty() else text, sys.stdout)


def program_result(chunks: Iterable[str]) -> None:
    """Print a program's text on stdout, as `exact_result` does or in colour."""
    for chunk in chunks:
        if has_colour(sys.stdout):
            from pirc.text.highlight import coloured

            write(coloured(printable(chunk)), sys.stdout)
        else:
            exact_result(chunk)


def json_result(report: object) -> None:
    """Print a report as JSON on stdout."""
    write(json.dumps(report, indent=2) + "\n", sys.stdout)


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, object]:
    """A diagnostic as `--json` prints it."""
    return {**location_json(diagnostic.location), "message": diagnostic.message}


def location_json(location: Location | None) -> dict[str, object]:
    """A location as `--json` prints it. An unknown line or column is 0."""
    place = location or Location("")
    return {"file": place.path, "line": place.line, "column": place.column}


def terminal_width(stream: TextIO) -> int:
    """The terminal's width in columns, or 80 if it is unknown."""
    from shutil import get_terminal_size

    # shutil honours COLUMNS, but asks only stdout, which may be a file while stderr is a terminal.
    try:
        fallback = os.get_terminal_size(stream.fileno()).columns or 80
    except (OSError, ValueError):
        fallback = 80
    return get_terminal_size((fallback, 24)).columns


def note(text: str) -> None:
    """Print a line on stderr, unless `-q` was given."""
    if not is_quiet():
        write(printable(text) + "\n", sys.stderr)


def labelled(location: Location | None, label: str, message: str, stream: TextIO) -> str:
    """Format `file:line:col: label: message`, so that it is safe to write."""
    if len(message) > _MAX_MESSAGE:
        message = f"{message[: _MAX_MESSAGE // 2]} … {message[-_MAX_MESSAGE // 2 :]}"
    if flags.get("annotate"):
        return _annotation(location, label, message)
    place = styled(f"{one_line(str(location))[-_MAX_MESSAGE:]}:" if location else "pirc:", stream, bold=True)
    return f"{place} {styled(label + ':', stream, _COLOURS.get(label), bold=True)} {one_line(message)}\n"


def _annotation(location: Location | None, label: str, *lines: str) -> str:
    """A workflow command of GitHub Actions. The escapes keep a program's text from starting another."""
    level = {"error": "error", "unsafe": "error", "warning": "warning"}.get(label, "notice")
    place = location or Location("")
    path = one_line(place.path).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    properties = {"file": path, "line": place.line, "col": place.column, "title": "pirc"}
    message = "%0A".join(one_line(line[: 2 * _MAX_MESSAGE]).replace("%", "%25") for line in lines if line)
    return f"::{level} {','.join(f'{key}={value}' for key, value in properties.items() if value)}::{message}\n"


def render(diagnostic: Diagnostic, stream: TextIO) -> str:
    """Format a diagnostic: its place and message, for an error the line with a caret, and then its remedy."""
    if flags.get("annotate"):
        return _annotation(diagnostic.location, diagnostic.severity, diagnostic.message, diagnostic.remedy or "")
    text = labelled(diagnostic.location, diagnostic.severity, diagnostic.message, stream)
    place = diagnostic.location
    if diagnostic.severity == "error" and place and place.source and place.column:
        line, column = place.source.line_text(place.line), place.column - 1
        start = max(0, column - _WINDOW // 2) if column > _WINDOW - 20 else 0
        before = ("…" if start else "") + one_line(line[start:column])
        after = one_line(line[column : start + _WINDOW]) + ("…" if len(line) > start + _WINDOW else "")
        text += f"  {before}{after}\n  {' ' * display_width(before)}{styled('^', stream, 'red', bold=True)}\n"
    return text + (f"  help: {one_line(diagnostic.remedy[:_MAX_MESSAGE])}\n" if diagnostic.remedy else "")


def warn(warnings: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
    """Print diagnostics on stderr, unless `-q` was given."""
    if even_if_quiet or not is_quiet():
        write("".join([render(warning, sys.stderr) for warning in warnings]), sys.stderr)


def fail(diagnostics: Sequence[Diagnostic]) -> None:
    """Print the first few errors on stderr."""
    text, shown = "", 0
    # Notes, such as the programs to choose from, are short and of little use unless all are there.
    most, room = (len(diagnostics), 2500) if diagnostics and diagnostics[-1].severity == "note" else (_MAX_SHOWN, 1500)
    while shown < min(len(diagnostics), most) and len(text) < room:
        text += render(diagnostics[shown], sys.stderr)
        shown += 1
    write(text + (f"… and {len(diagnostics) - shown:,} more\n" if shown < len(diagnostics) else ""), sys.stderr)


def display_width(text: str) -> int:
    """How many columns the text takes on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
