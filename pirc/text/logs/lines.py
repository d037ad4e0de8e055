"""The numbered lines of a stream of text, without what terminals and editors add to them."""

from __future__ import annotations

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from pirc import limits
from pirc.errors import Location, PirError

Line = tuple[int, str]

LOOKBACK = 40  # how many lines above a program's first op may hold its brace and its title

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_GREP_COLOUR = re.compile(r"\x1b\[[\d;]*m\x1b\[K")
_STAND_INS = {
    **dict.fromkeys("\0\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\xad", ""),
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("“”", '"'),
}
_NOISE = re.compile(f"[\x1b{''.join(_STAND_INS)}]|&(?:gt|quot);")
_CLEAN = str.maketrans(_STAND_INS)
_STRING = re.compile(r'(?<=[:\[,])"[^"]*"')
_OPEN_BRACE = re.compile(r"\{[ \t\r]*\n")


class Lines:
    """An iterator over numbered lines that supports pushing lines back.

    While `is_skimming` is set, it skips text that cannot start a program.
    """

    def __init__(self, chunks: Iterable[str], path: str) -> None:
        self.is_skimming = True
        self._pieces = _whole_lines(chunks, path)
        self._ready: deque[Line] = deque()
        self._next_number = 1

    def __iter__(self) -> Iterator[Line]:
        ready = self._ready
        while ready or self._refill():
            yield ready.popleft()

    def peek(self) -> str:
        """Return the next line without consuming it, or an empty string at the end."""
        return self._ready[0][1] if self._ready or self._refill() else ""

    def give_back(self, lines: Sequence[Line]) -> None:
        """Push lines back, so that they are read next, in this order."""
        self._ready.extendleft(reversed(lines))

    def _refill(self) -> bool:
        text = next(self._pieces, None)
        if text is None:
            return False
        first = self._next_number
        self._next_number += text.count("\n")
        has_noise = ("\x1b" in text or "\0" in text or "&" in text or not text.isascii()) and _NOISE.search(text)
        if has_noise:
            text = "\n".join(map(_cleaned, text.split("\n")))
        is_long = self._next_number - first > 2 * LOOKBACK
        if is_long and self.is_skimming and not _may_start_program(text):
            self._ready += enumerate(text.split("\n", 1)[:1], first)
            self._ready += enumerate(text.rsplit("\n", LOOKBACK + 1)[1:-1], self._next_number - LOOKBACK)
        else:
            self._ready += enumerate(text.split("\n")[:-1], first)
        return True


def _may_start_program(text: str) -> bool:
    return ") =" in text or "^kw" in text or ("}" in text and _OPEN_BRACE.search(text) is not None)


def is_coloured(text: str) -> bool:
    """Whether the text has terminal escapes outside the program's own strings."""
    return any("\x1b" in line and _cleaned(line) != line for line in io.StringIO(text, "\n"))


def _whole_lines(chunks: Iterable[str], path: str) -> Iterator[str]:
    """Regroup the chunks so that each ends in a newline."""
    held: list[str] = []
    held_size = 0
    for chunk in chunks:
        end = chunk.rfind("\n") + 1
        if end:
            yield "".join([*held, chunk[:end]])
            held, held_size = [], 0
        held.append(chunk[end:])
        held_size += len(chunk) - end
        if held_size > limits.MAX_LINE_BYTES:
            raise PirError(Location(path), f"a line of a log may have at most {limits.MAX_LINE_BYTES >> 20} MiB")
    if held_size:
        yield "".join([*held, "\n"])


def _cleaned(line: str) -> str:
    line = _GREP_COLOUR.sub("", line) if "\x1b" in line else line
    # Where only an attribute's string has such characters, they are the program's own.
    if not _NOISE.search(line) or not _NOISE.search(_STRING.sub("", line)):
        return line
    if "&gt;" in line or "&quot;" in line:
        from html import unescape

        line = unescape(line).replace("\n", " ")
    return _ESCAPE.sub("", line).translate(_CLEAN)
