"""What stands before each line of a program: a timestamp, a test's number, a rank, `> ` or `// `.

No list of such prefixes could be complete, so each program's is learnt from the line of its first op.
"""

from __future__ import annotations

import re

_CLOCK = r"\d+(?:[-/:.,]\d+)+|\d{9,}"
# Like a clock, but these name a writer: mpirun's `[1,0]`, an IP address, and a host such as `node-1-2`.
_ADDRESS = r"(?<=\[)\d+,\d{1,4}(?=\]<)|\d{1,3}(?:\.\d{1,3}){3}(?![\d.])|(?<=[a-z]-)\d{1,3}(?:-\d{1,3})+(?![\d-])"
_HOST = r"\s*[\w.@-]+(?::| +\|)(?!\S)"  # as pdsh and docker compose write it
_MAX_LENGTH = 300


class Prefix:
    """A pattern for the text that stands before each line of one program."""

    def __init__(self, sample: str = "", padding: int = 0, *, has_fixed_numbers: bool = False) -> None:
        """Match lines that start like `sample`, followed by up to `padding` blanks that are not part of the indent.

        With `has_fixed_numbers`, every number but a time must match exactly, since it may be a rank.
        """
        self.sample = sample.strip()[:_MAX_LENGTH]
        is_host = has_fixed_numbers and re.fullmatch(_HOST, self.sample)
        self._any = re.compile(_HOST if is_host else _pattern(self.sample, False))
        self.has_fixed_numbers = has_fixed_numbers
        self._own = re.compile(rf"{_pattern(self.sample, has_fixed_numbers)}[ \t]{{0,{padding}}}")

    @property
    def writer(self) -> str:
        """A key that is the same for all programs of one rank."""
        return _pattern(self.sample, self.has_fixed_numbers)

    def width(self, line: str) -> int | None:
        """Return the length of the line's prefix, or None if the line lacks it."""
        match = self._own.match(line)
        return match.end() if match else None

    def strip(self, line: str) -> str:
        """Remove the prefix from a line. A line that lacks it is returned unchanged."""
        return line[self.width(line) or 0 :]

    def is_from_another_writer(self, line: str) -> bool:
        """Whether the line has a prefix of this form, but from another rank or host."""
        return self._own.match(line) is None and self._any.match(line) is not None


def _pattern(sample: str, has_fixed_numbers: bool) -> str:
    def generalise(match: re.Match[str]) -> str:
        if match["blank"]:
            return r"\s+"
        if match["level"]:
            return r"[IWEF]\d+"
        if match["clock"] or (match["number"] and not has_fixed_numbers):
            return r"\d+(?!\d)".join(map(re.escape, re.split(r"\d+", match[0])))
        return re.escape(match[0]) + (r"(?!\d)" if match["number"] else "")

    parts = rf"(?P<blank>\s+)|(?P<level>^[IWEF]\d{{4,8}})|(?P<number>{_ADDRESS}|(?!{_CLOCK})\d+)|(?P<clock>{_CLOCK})|."
    return r"\s*" + re.sub(parts, generalise, sample) if sample else ""
