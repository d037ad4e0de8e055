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

from collections.abc import Iterable, Iterator

from pirc import limits
from pirc.errors import Location, PirError
from pirc.text.dumps import Dump
from pirc.text.logs.scanner import Scanner


def find_dumps(chunks: Iterable[str], path: str) -> Iterator[Dump]:
    """Each program in the text, in order. Only the one being read is in memory."""
    for number, (title, writer, draft) in enumerate(Scanner(chunks, path), 1):
        if number > limits.MAX_PROGRAMS:
            raise PirError(Location(path, draft.first_line), f"a log may hold at most {limits.MAX_PROGRAMS:,} programs")
        yield Dump(number, title, draft.first_line, draft.last_line, draft.parse, writer)
