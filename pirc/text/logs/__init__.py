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
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from pirc import limits
from pirc.errors import Location, PirError
from pirc.text.dumps import Dump
from pirc.text.logs.scanner import Scanner

_MANY_PROGRAMS = 1000
_MAX_READ_AHEAD_BYTES = 128 << 20  # once compressed, which is some gigabytes of a log
# A line that ends in a brace, before an op or a closing brace.
_OPENING = re.compile(r'\{[ \t\r]*\n(?=\}|[^\n]{0,200}?\) = ")')
_OPENS_NO_PROGRAM = re.compile(r"\) =|\}|\)\s*$")  # but a region, a second branch or a function


def find_dumps(chunks: Iterable[str], path: str, reread: Callable[[], Iterable[str]] | None = None) -> Iterator[Dump]:
    """Yield each program in the text, in order. Only the one that is being read is held in memory.

    A log that holds many programs is counted ahead, so that one past the limit is refused long before the scanner
    gets that far. `reread` gives the text again from its start; without it, the rest of the text is buffered.
    """
    stream = _ReadAhead(chunks)
    for number, (title, writer, draft) in enumerate(Scanner(stream, path), 1):
        is_too_many = number > limits.MAX_PROGRAMS
        if number == _MANY_PROGRAMS:
            is_too_many |= _has_too_many(reread(), 0) if reread else _has_too_many(stream.ahead(), number)
        if is_too_many:
            raise PirError(Location(path, draft.first_line), f"a log may hold at most {limits.MAX_PROGRAMS:,} programs")
        yield Dump(number, title, draft.first_line, draft.last_line, draft.parse, writer, draft.is_whole_file)


class _ReadAhead:
    """The chunks of a pipe. Those that `ahead` reads are kept, compressed, until the iterator reaches them."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._held: deque[bytes] = deque()

    def __iter__(self) -> _ReadAhead:
        return self

    def __next__(self) -> str:
        if not self._held:
            return next(self._chunks)
        return zlib.decompress(self._held.popleft()).decode("utf-8", "surrogatepass")

    def ahead(self) -> Iterator[str]:
        room = _MAX_READ_AHEAD_BYTES
        while room > 0 and (chunk := next(self._chunks, None)) is not None:
            self._held.append(zlib.compress(chunk.encode("utf-8", "surrogatepass"), 1))
            room -= len(self._held[-1])
            yield chunk


def _has_too_many(chunks: Iterable[str], count: int) -> bool:
    """Add the programs' opening braces to `count`. This may miss some programs, which the scanner then counts."""
    for chunk in chunks:
        starts = ((chunk.rfind("\n", 0, brace.start()), brace.start()) for brace in _OPENING.finditer(chunk))
        count += sum(start >= 0 and not _OPENS_NO_PROGRAM.search(chunk, start, end) for start, end in starts)
        if count > limits.MAX_PROGRAMS:
            return True
    return False
