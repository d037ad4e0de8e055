"""Lays two versions of a program side by side, and says which values of the one became which of the other."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import zip_longest

from pirc.diff import ProgramDiff
from pirc.page.listing import Lines

ABSENT = -1
# The kinds of row, as model.js reads them. The two lines of an unpaired row have nothing to do with each other.
SAME, CHANGED, UNPAIRED = range(3)
Row = tuple[int, int, int]  # its kind, its line on the left, and its line on the right

_ARGUMENT_NUMBER = re.compile(r"(?<=%arg)_?\d+")


def aligned_runs(comparison: ProgramDiff, left: Lines, right: Lines) -> list[list[int]]:
    """The rows as runs of `[kind, left, right, count]`. An op that moved stands where the right side has it."""
    runs: list[list[int]] = []
    for kind, old, new in _rows(comparison, left, right):
        if (
            runs
            and (last := runs[-1])[0] == kind
            and (old, new) == (_after(last[1], last[3]), _after(last[2], last[3]))
        ):
            last[3] += 1
        else:
            runs.append([kind, old, new, 1])
    return runs


def _after(start: int, count: int) -> int:
    return ABSENT if start == ABSENT else start + count


def _rows(comparison: ProgramDiff, left: Lines, right: Lines) -> Iterator[Row]:
    pairs = [(old, new) for old, new in comparison.pairs.items() if old in left.rows and new in right.rows]
    changed = {change.after for change in comparison.changed}
    rows = {
        right.rows[new]: (CHANGED if new in changed else SAME, left.rows[old], right.rows[new]) for old, new in pairs
    }
    anchors = sorted(rows[right.rows[new]][1:] for _, new in pairs if new not in comparison.moved)
    taken = {row[1] for row in rows.values()}
    old_start = new_start = 0
    for old_stop, new_stop in [*anchors, (len(left.texts), len(right.texts))]:
        if (old_start, new_start) != (old_stop, new_stop):
            olds = [old for old in range(old_start, old_stop) if old not in taken]
            yield from _gap(olds, range(new_start, new_stop), rows, left, right)
        if new_stop in rows:
            yield rows[new_stop]
        old_start, new_start = old_stop + 1, new_stop + 1


def _gap(olds: list[int], news: range, paired: dict[int, Row], left: Lines, right: Lines) -> Iterator[Row]:
    """The lines between two ops that stayed in place. Braces and arguments are paired by their text."""
    places: defaultdict[str | None, deque[int]] = defaultdict(deque)
    for place, old in enumerate(olds):
        places[_structure(left.texts[old])].append(place)
    places.pop(None, None)
    done = 0
    added: list[int] = []
    for new in news:
        alike = places[_structure(right.texts[new])]
        while alike and alike[0] < done:
            alike.popleft()
        if not alike and new not in paired:
            added.append(new)
            continue
        stop = alike.popleft() if alike else done
        yield from _unpaired(olds[done:stop], added)
        yield paired.get(new) or (SAME, olds[stop], new)
        done, added = stop + (new not in paired), []
    yield from _unpaired(olds[done:], added)


def _structure(text: str) -> str | None:
    """Return the text by which a brace or an argument line is paired, or None for the line of an op."""
    text = text.strip()
    return None if text.startswith("(") else "}" if text.startswith("} {") else _ARGUMENT_NUMBER.sub("", text)


def _unpaired(olds: list[int], news: list[int]) -> Iterator[Row]:
    return ((UNPAIRED, old, new) for old, new in zip_longest(olds, news, fillvalue=ABSENT))


def successors(comparison: ProgramDiff) -> list[list[str]]:
    """Old and new names that the rows do not imply: those of a replaced value, and of a renamed argument."""
    found: dict[str, str] = {}
    for old_op, new_op in comparison.pairs.items():
        if old_op.name != new_op.name and len(old_op.operands) != len(new_op.operands):
            continue
        for old, new in zip(old_op.operands, new_op.operands, strict=False):
            if old and new and (old.op not in comparison.pairs if old.op else old.name != new.name and not new.op):
                found.setdefault(old.name, new.name)
    return [list(pair) for pair in found.items()]
