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
_LONGEST_TITLE = 1000
_MAX_READ_AHEAD_BYTES = 128 << 20  # once compressed, which is some gigabytes of a log
# A line that ends in a brace, before an op or a closing brace.
_OPENING = re.compile(r'\{[ \t\r]*\n(?=\}|[^\n]{0,200}?\) = ")')
_OPENS_NO_PROGRAM = re.compile(r"\) =|\}|\)\s*$")  # but a region, a second branch or a function


def find_dumps(chunks: Iterable[str], path: str, reread: Callable[[], Iterable[str]] | None = None) -> Iterator[Dump]:
    """Yield each program in the text, in order. Only the one that is being read is held in memory.

    A log that holds many programs is counted ahead, so that one past the limit is refused long before the scanner
    gets that far. `reread` gives the text again from its start; without it, the rest of the text is buffered.
    """
    pipe = None if reread else _Pipe(chunks)
    for number, (title, writer, draft) in enumerate(Scanner(pipe or chunks, path), 1):
        is_too_many = number > limits.MAX_PROGRAMS
        if number == _MANY_PROGRAMS:
            is_too_many |= pipe.has_too_many() if pipe else bool(reread and any(map(_Tally().add, reread())))
        if is_too_many:
            raise PirError(Location(path, draft.first_line), f"a log may hold at most {limits.MAX_PROGRAMS:,} programs")
        yield Dump(number, title, draft.first_line, draft.last_line, draft.parse, writer, draft.is_whole_file)


class _Tally:
    """Counts programs by their opening braces. It may miss some, which the scanner then counts."""

    def __init__(self) -> None:
        self._count = 0
        self._last_line = "\n"  # of the previous chunk, where a brace may have been waiting for the line below it

    def add(self, chunk: str) -> bool:
        """Count the next chunk, and return whether the log is past the limit."""
        text = self._last_line + chunk
        starts = ((text.rfind("\n", 0, brace.start()), brace.start()) for brace in _OPENING.finditer(text))
        self._count += sum(start >= 0 and not _OPENS_NO_PROGRAM.search(text, start, end) for start, end in starts)
        self._last_line = text[max(text.rfind("\n", 0, -1), 0) :][-_LONGEST_TITLE:]
        return self._count > limits.MAX_PROGRAMS


class _Pipe:
    """The chunks of a text that can be read only once. They are counted as they arrive."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._tally = _Tally()
        self._held: deque[bytes] = deque()  # read ahead, and compressed

    def __iter__(self) -> _Pipe:
        return self

    def __next__(self) -> str:
        if self._held:
            return zlib.decompress(self._held.popleft()).decode("utf-8", "surrogatepass")
        self._tally.add(chunk := next(self._chunks))
        return chunk

    def has_too_many(self) -> bool:
        """Read ahead until the limit on programs is passed, the text ends, or the buffer is full."""
        room, is_too_many = _MAX_READ_AHEAD_BYTES, self._tally.add("")
        while room > 0 and not is_too_many and (chunk := next(self._chunks, None)) is not None:
            self._held.append(zlib.compress(chunk.encode("utf-8", "surrogatepass"), 1))
            room -= len(self._held[-1])
            is_too_many = self._tally.add(chunk)
        return is_too_many
