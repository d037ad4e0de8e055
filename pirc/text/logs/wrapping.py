"""Rejoins a line that a terminal or an editor wrapped, or that a log record cut in two."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pirc.text.logs import forms
from pirc.text.logs.lines import Line, Lines
from pirc.text.logs.mending import ends_in_string, whole_op
from pirc.text.logs.prefixes import Prefix

_MAX_PIECES = 500
_MAX_LENGTH = 1 << 20
# The grammar can do without most blanks. These it needs, or they keep the op on the parser's fast path.
_NEEDS_BLANK = re.compile(
    r"(?:<<NULL|\) =|->|[)}] :)\n|\n(?:imag:|partial\(|placements:|= |: \(|->|\[id:)"
    r"|,\n(?:%|<<NULL VALUE)|[\"\]]\n\(|\)\n\{"
)
_PROSE = re.compile(r"[a-z]{2} [a-z]{2}(?!ag:)")  # outside strings, an op never has two such words in a row
_MAY_END = re.compile(r"->|\(cond=|\) ?[{}]|tensor<")
_ARGUMENT = r'%[^\s,()"{}]+(?: ?\{[^{}]*\})?'
_ARGUMENTS = re.compile(rf"\s*(?:\^(?:kw:)?)?(?:{_ARGUMENT}(?:, ?{_ARGUMENT})*)?\s*(?://.*)?")


class Rejoined(NamedTuple):
    """One line of a program, put together from several lines of the file."""

    text: str
    pieces: list[str]
    last_line: int
    skipped: list[Line]  # other output between the pieces
    is_in_strings: bool  # each break is inside a string, so it may be the string's own newline


def rejoin_op(lines: Lines, prefix: Prefix, first: Line) -> Rejoined | None:
    """Join an incomplete op with the lines below it. Returns None, and consumes nothing, if they do not complete it."""

    def finished(text: str) -> str | None:
        return whole_op(text) if _MAY_END.search(text[-2000:]) and not has_note_below(lines, prefix) else None

    return _rejoin(lines, prefix, first, finished)


def has_note_below(lines: Lines, prefix: Prefix) -> bool:
    """Whether the next line holds the symbolic shape that Paddle prints under an op."""
    return prefix.strip(lines.peek()).lstrip().startswith(("{ (shape", "(shape["))


def rejoin_arguments(lines: Lines, prefix: Prefix, first: Line) -> Rejoined | None:
    """Join a wrapped line of block arguments with the lines below it. Returns None if there is nothing to join."""

    def finished(text: str) -> str | None:
        below = prefix.strip(lines.peek()).strip()
        goes_on = below.startswith((",", "{")) or (re.match(r"[\w.]*(?:,| \{)", below) and not text.endswith("}"))
        return text if _ARGUMENTS.fullmatch(text) and not goes_on else None

    return None if finished(first[1]) else _rejoin(lines, prefix, first, finished)


def _rejoin(lines: Lines, prefix: Prefix, first: Line, finished: Callable[[str], str | None]) -> Rejoined | None:
    last_line, text = first
    skipped: list[Line] = []
    if record := forms.GLOG_RECORD.search(text):
        text, skipped = text[: record.start()], [(last_line, text[record.start() :])]
        if whole := finished(text):
            return Rejoined(whole, [text], last_line, skipped, False)
    pieces, taken, is_in_string, is_in_strings = [text], [], False, True
    for line in islice(lines, _MAX_PIECES):
        taken.append(line)
        piece = prefix.strip(line[1]).removesuffix("\r")
        if forms.GLOG_RECORD.match(piece) or prefix.is_from_another_writer(line[1]):
            skipped.append(line)
            continue
        if len(pieces) == 1 or '"' in pieces[-1] or '"' in pieces[-2][-1:]:
            is_in_string = ends_in_string(text)
        unquoted = piece.partition('"')[0]
        is_other = not is_in_string and (forms.is_record(unquoted) or _PROSE.search(unquoted))
        if is_other or len(text) > _MAX_LENGTH or forms.OP_HEAD.match(piece.lstrip()) or forms.FENCE.match(piece):
            break
        # The brace of the next program would complete the header of an op that was cut just before its own.
        if piece.strip() == "{" and prefix.strip(lines.peek()).lstrip().startswith(("(%0)", "(%0,", "^kw:")):
            break
        text = text + piece if is_in_string else _join(text, piece)
        pieces.append(piece)
        is_in_strings &= is_in_string
        if whole := finished(text):
            return Rejoined(whole, pieces, line[0], skipped, is_in_strings and not skipped)
    lines.give_back(taken)
    return None


def _join(text: str, piece: str) -> str:
    """Undo a break outside strings, whether it fell between tokens or within one."""
    left, right = text.rstrip(), piece.lstrip()
    # A shape note is kept as text, so its blanks must come back exactly.
    is_in_note = "{ (" in left or (left.endswith("{") and right.startswith("("))
    if is_in_note:
        is_spaced = left.endswith((",", "{")) or right.startswith("}")
    else:
        is_spaced = _NEEDS_BLANK.search(f"{left[-8:]}\n{right[:16]}") is not None
    return f"{left} {right}" if is_spaced else left + right
