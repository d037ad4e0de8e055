"""Looks around a program's first op for its prefix, its opening brace and its title."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from pirc.text.logs import forms
from pirc.text.logs.lines import Line
from pirc.text.logs.prefixes import Prefix

_RULE = re.compile(r"(?:===-*===|[-=*#~_]{3,}|```.*|~~~.*)?")
_PADDLE_TITLE = re.compile(r"\bIR After \w+ -{3}|\bIRPrinting on |\b(?:Forward|Backward)Program is")
_MAX_UNKNOWN_LINES = 2  # between the opening brace and the first op
_WORD = re.compile(r"[^\W\d_]")


class Opening(NamedTuple):
    """How a program starts: the prefix of its lines, its opening brace and its title."""

    prefix: Prefix
    brace: Line | None  # the line of the opening brace
    title: str
    is_in_sentence: bool = False  # the op follows words that the next line lacks


def find_opening(above: Sequence[Line], lead: str, below: str) -> Opening | None:
    """Work out how a program starts, from the lines around its first op.

    `lead` is the text before the op on its line. Returns None if the op is only a comment inside a program.
    """
    sample = lead.strip()
    loose, fixed = Prefix(sample), Prefix(sample, has_fixed_numbers=True)
    index = _find_brace(above, fixed)
    if index is None and sample:
        index = _find_brace(above, loose)
    if index is not None:
        line = above[index][1]
        if (width := loose.width(line)) is not None:
            rest = line[width:]
            padding = len(rest) - len(rest.lstrip()) if sample or rest.lstrip().startswith("{") else 0
            prefix = Prefix(sample, padding, has_fixed_numbers=fixed.width(line) is not None)
            return Opening(prefix, above[index], title_of(above[: index + 1], prefix))
        if forms.is_comment(sample) and loose.width(below) is None:
            return None
        if index == len(above) - 1 and not forms.is_record(sample) and not forms.is_comment(sample):
            prefix = Prefix(sample, 1) if loose.width(below) is not None else Prefix()
            return Opening(prefix, above[index], title_of(above[: index + 1], prefix))
    if loose.width(below) is not None or (not _WORD.search(sample) and not forms.OP_HEAD.match(below.lstrip())):
        prefix = Prefix(sample, 1 if sample else 0, has_fixed_numbers=fixed.width(below) is not None)
        return Opening(prefix, None, _line_above(above, prefix))
    return Opening(Prefix(), None, sample, is_in_sentence=True)


def _find_brace(above: Sequence[Line], prefix: Prefix) -> int | None:
    """Return the index of the nearest line that ends in a `{` which is still open."""
    patience = _MAX_UNKNOWN_LINES
    for index in reversed(range(len(above))):
        if prefix.is_from_another_writer(above[index][1]):
            continue
        text = prefix.strip(above[index][1]).strip()
        if forms.FENCE.match(text):
            break
        if forms.is_comment(text) or forms.OP_REMNANT.search(text):
            continue
        if forms.opening_brace(text) is not None:
            return None if text.startswith("}") else index
        patience -= not forms.may_interrupt(text)
        if text.count("}") > text.count("{") or patience < 0:
            break
    return None


def title_of(lines: Sequence[Line], prefix: Prefix) -> str:
    """Return the text before the brace that ends the last line.

    If there is none, take the title from the lines above.
    """
    text = prefix.strip(lines[-1][1])
    return text[: forms.opening_brace(text)].rstrip() or _line_above(lines[:-1], prefix)


def _line_above(above: Sequence[Line], prefix: Prefix) -> str:
    texts = [prefix.strip(line).rstrip() for _, line in above if not prefix.is_from_another_writer(line)]
    # Paddle writes a title and its program apart, so other output may come between them.
    patience = _MAX_UNKNOWN_LINES
    for text in reversed(texts):
        if _PADDLE_TITLE.search(text):
            return text[:1000]
        patience -= not (forms.may_interrupt(text.strip()) or _RULE.fullmatch(text.strip()))
        if patience < 0 or forms.FENCE.match(text):
            break
    return next((text[:1000] for text in reversed(texts[-4:]) if not _RULE.fullmatch(text.strip())), "")
