"""Locations in the user's files, diagnostics, errors, and helpers for wording messages."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

_BLOCK_SIZE = 1 << 13


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    path: str
    line: int = 0
    column: int = 0
    source: Source | None = None

    def __str__(self) -> str:
        return ":".join([self.path, *(str(number) for number in (self.line, self.line and self.column) if number)])


class Source:
    """The text of one program, and where it stands in the user's file.

    A program cut out of a log keeps one line of `text` for each line of the file, starting at `first_line`.
    `margins` holds the width of the prefix that was taken off each.
    """

    def __init__(self, path: str, text: str = "", first_line: int = 1, margins: Sequence[int] = ()) -> None:
        self.path = path
        self.text = text
        self.first_line = first_line
        self.margins = margins
        self._blocks: list[tuple[int, int]] = []  # the index and offset of a line every so often
        self._split: tuple[int, list[str]] = 0, []  # the lines of the latest block, after the index of its first

    def __repr__(self) -> str:
        return f"Source({self.path!r})"

    def line_text(self, line: int) -> str:
        """Return the line that has this number in the file, with blanks in place of its prefix."""
        index = line - self.first_line
        if index < 0:
            return ""
        if not 0 <= index - self._split[0] < len(self._split[1]):
            self._split = self._block_of(index)
        start, lines = self._split
        return " " * self._margin(line) + lines[index - start] if index - start < len(lines) else ""

    def _block_of(self, index: int) -> tuple[int, list[str]]:
        """Split only the block that holds this line. Splitting the whole text would take many times its size."""
        text, blocks = self.text, self._blocks
        if not blocks:
            blocks.append((0, 0))
            while end := text.find("\n", blocks[-1][1] + _BLOCK_SIZE) + 1:
                blocks.append((blocks[-1][0] + text.count("\n", blocks[-1][1], end), end))
        at = bisect_right(blocks, (index, len(text))) - 1
        end = blocks[at + 1][1] - 1 if at + 1 < len(blocks) else len(text)
        return blocks[at][0], text[blocks[at][1] : end].split("\n")

    def locate(self, offset: int, since: tuple[int, int] | None = None) -> Location:
        """Return the location of a character of `text`.

        `since` is an earlier offset and its line, from which counting continues.
        """
        start, line = since or (0, self.first_line)
        line += self.text.count("\n", start, offset)
        return Location(self.path, line, offset - self.text.rfind("\n", 0, offset) + self._margin(line), self)

    def _margin(self, line: int) -> int:
        index = line - self.first_line
        return self.margins[index] if 0 <= index < len(self.margins) else 0


class Diagnostic(NamedTuple):
    """An error, a warning or a note, with its location and an optional remedy."""

    severity: Literal["error", "warning", "note"]
    location: Location | None
    message: str
    remedy: str | None = None

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.severity}: {self.message}" + (f"\n  help: {self.remedy}" if self.remedy else "")


class PirError(Exception):
    """Bad input or usage. `diagnostics` holds the first error, and then any others that were found with it."""

    def __init__(
        self, location: Location | None, message: str, *, remedy: str | None = None, more: Iterable[Diagnostic] = ()
    ) -> None:
        self.diagnostics = [Diagnostic("error", location, message, remedy), *more]
        self.location = location
        self.message = message
        super().__init__(str(self.diagnostics[0]))

    def __reduce__(self) -> tuple[object, ...]:
        # An exception is rebuilt from its `args`, which here are not those of the constructor.
        return _restored, (type(self), self.args), vars(self)

    @staticmethod
    def of(diagnostics: Sequence[Diagnostic]) -> PirError:
        """Combine several diagnostics into one exception."""
        first, *more = diagnostics
        return PirError(first.location, first.message, remedy=first.remedy, more=more)


def _restored(kind: type[PirError], args: tuple[object, ...]) -> PirError:
    return kind.__new__(kind, *args)


class UserCodeError(PirError):
    """A user's pass raised an exception, which is this error's `__cause__`."""


class OverBudget(PirError):
    """A limit that the user set cannot be met. The input is not at fault, so the exit status is 1."""


class InternalError(Exception):
    """A bug in pirc or in a pass, rather than a problem with the input."""


def user_code_error(error: Exception, path: str) -> UserCodeError:
    """Turn an exception from the user's Python file into an error at the last line of that file that ran."""
    import traceback

    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    # A file that does not compile has run no line.
    line = lines[-1] if lines else error.lineno if isinstance(error, SyntaxError) else 0
    return UserCodeError(Location(path, line or 0), f"{type(error).__name__}: {error}")


def suggestion(word: str, choices: Iterable[str]) -> str | None:
    """Return a remedy that names the choice nearest to a misspelt word, or None if no choice is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word[:200], list(choices), n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else None


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in `1 op` or `1,200 ops`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    """Join the first few items, as in `a, b` or `a, b and 1,200 more`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def spans(numbers: Iterable[int]) -> str:
    """Format numbers as ranges, as in `0-3, 8`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return listed([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], 8)
