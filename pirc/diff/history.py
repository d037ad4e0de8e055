"""The dumps of a log as a history: which one each was made from, what changed, and where one op went."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pirc.dialects.kernel import is_kernel
from pirc.diff.comparison import Comparison, compare
from pirc.ir import Operation, Program
from pirc.text.dumps import Dump
from pirc.text.printer import print_op

# Titles of dumps that no pass made from the dump above.
_FRESH_START = r"\bbefore\b|(?:forward|backward) ?program is|\borigin(?:al)? program"
_MAX_WAITING = 2  # dumps before a pass whose dump after it has not come yet
_COLLECT_AFTER_OPS = 20_000


class Step(NamedTuple):
    dump: Dump
    program: Program
    parent: int | None  # the number of the dump that a pass made this one from
    comparison: Comparison | None


def steps(dumps: Iterable[Dump], paddle_version: str | None = None) -> Iterator[Step]:
    """Parse each dump and compare it with its parent. A graph is freed two steps later, unless the caller keeps it."""
    previous: Step | None = None
    waiting: dict[str, Dump] = {}
    uncollected_ops = 0
    for dump in dumps:
        program, title = dump.parse(), dump.short_title.casefold()
        # A log may show the forward and the backward program before a pass, and then both after it.
        before = waiting.pop(title.replace("after", "before"), None) if "after" in title else None
        comparison, parent = None, before or (previous and previous.dump)
        if parent and previous and (before or not re.search(_FRESH_START, title)):
            old = previous.program if parent is previous.dump else parent.parse()
            comparison = _compare_relatives(old, program, before is not None, paddle_version)
            del old
        if "before" in title:
            waiting = dict([*waiting.items(), (title, dump)][-_MAX_WAITING:])
        yield Step(dump, program, parent.number if parent and comparison else None, comparison)
        previous, comparison = Step(dump, program, None, None), None
        uncollected_ops += dump.last_line - dump.first_line
        if uncollected_ops > _COLLECT_AFTER_OPS:
            gc.collect()
            uncollected_ops = 0


def _compare_relatives(old: Program, new: Program, is_related: bool, paddle_version: str | None) -> Comparison | None:
    """None where the new program is more likely another one than the old one transformed."""
    if not is_related and _is_lowered(old) and not _is_lowered(new):
        return None
    comparison = compare(old, new, paddle_version=paddle_version)
    is_alike = 2 * len(comparison.pairs) >= max(len(comparison.before_ops), len(comparison.after_ops))
    return comparison if is_related or is_alike else None


def _is_lowered(program: Program) -> bool:
    return any(map(is_kernel, program.block))


class Sighting(NamedTuple):
    """An op as one dump shows it. For `removed`, the line and text are those that it last had."""

    number: int
    title: str
    line: int
    event: Literal["first seen", "added", "changed", "unchanged", "removed"]
    has_id: bool
    text: str


class Tracker:
    """Follows the ops with one id. Lowering and cloning give ops new ids, so their structure links the dumps."""

    def __init__(self, op_id: int) -> None:
        self.op_id = op_id
        self._found: set[Sighting] = set()
        # By dump number and the op's place in it: how it has looked so far, and whether it is being followed.
        self._pasts: dict[int, list[tuple[Sighting, ...] | None]] = {}

    def sightings(self) -> list[Sighting]:
        return sorted(self._found)

    def visit(self, step: Step) -> None:
        dump, comparison, title = step.dump, step.comparison, step.dump.short_title
        pasts, origins, changed = {}, {}, set()
        if comparison and step.parent in self._pasts:
            pasts = dict(zip(comparison.before.walk(), self._pasts[step.parent], strict=True))
            origins, changed = comparison.origins(), {change.after for change in comparison.changed}
            for op in comparison.removed:
                if pasts.get(op, ()) is None:
                    self._found.add(Sighting(dump.number, title, op.line, "removed", False, print_op(op)))
        histories: list[tuple[Sighting, ...] | None] = []
        for op in step.program.walk():
            past = pasts.get(origins[op], ()) if op in origins else ()
            has_id = self._has_id(op)
            is_followed = has_id or past is None
            if is_followed or not past or op in changed:
                event = _event(op in origins, op in changed, bool(pasts))
                past = (*(past or ()), Sighting(dump.number, title, op.line, event, has_id, print_op(op)))
            if is_followed:
                self._found.update(past or ())
            histories.append(None if is_followed else past)
        self._pasts[dump.number] = histories
        if len(self._pasts) > 2 * _MAX_WAITING:
            del self._pasts[min(self._pasts)]

    def _has_id(self, op: Operation) -> bool:
        if op.id == self.op_id:
            return True
        return str(self.op_id) in op.attrs.text and op.attrs.get("origin_id") == self.op_id


def _event(
    has_origin: bool, is_changed: bool, has_parent: bool
) -> Literal["first seen", "added", "changed", "unchanged"]:
    if has_origin:
        return "changed" if is_changed else "unchanged"
    return "added" if has_parent else "first seen"
