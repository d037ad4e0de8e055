"""Finds the programs in any text: a log, an issue, a comment in source code.

lines.py     numbers the lines, cleans them, and skims text that holds no program
forms.py     what an op, an elision or a log record looks like
scanner.py   looks for a first op
opening.py   from a first op, finds the prefix (prefixes.py), the opening brace and the title
body.py      follows the program to its end, noting what it skips
wrapping.py  rejoins broken lines; mending.py tells where an op ends, and reads one with `...` in it
draft.py     parses what was collected, and says whether it is a fragment
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from pirc import limits
from pirc.errors import Location, PirError
from pirc.text.dumps import Dump
from pirc.text.logs.scanner import Scanner

_MANY_PROGRAMS = 1000
# A line that ends in a brace, before an op or a closing brace.
_OPENING = re.compile(r'\{[ \t\r]*\n(?=\}|[^\n]{0,200}?\) = ")')
_OPENS_NO_PROGRAM = re.compile(r"\) =|\}|\)\s*$")  # but a region, a second branch or a function


def find_dumps(chunks: Iterable[str], path: str, reread: Callable[[], Iterable[str]] | None = None) -> Iterator[Dump]:
    """Each program in the text, in order. Only the one being read is in memory.

    If the text can be read again, one that has too many programs is refused long before the scanner gets that far.
    """
    for number, (title, writer, draft) in enumerate(Scanner(chunks, path), 1):
        if number > limits.MAX_PROGRAMS or (number == _MANY_PROGRAMS and reread and _has_too_many(reread())):
            raise PirError(Location(path, draft.first_line), f"a log may hold at most {limits.MAX_PROGRAMS:,} programs")
        yield Dump(number, title, draft.first_line, draft.last_line, draft.parse, writer)


def _has_too_many(chunks: Iterable[str]) -> bool:
    """By the programs' opening braces. It may miss some, and those are left to the scanner."""
    count = 0
    for chunk in chunks:
        starts = ((chunk.rfind("\n", 0, brace.start()), brace.start()) for brace in _OPENING.finditer(chunk))
        count += sum(start >= 0 and not _OPENS_NO_PROGRAM.search(chunk, start, end) for start, end in starts)
        if count > limits.MAX_PROGRAMS:
            return True
    return False
