"""The dumps of a log as a history: which one each was made from, what changed, and where one op went."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pirc.diff.comparison import ProgramDiff, compare
from pirc.ir import Operation, Program
from pirc.ops.kernel import is_kernel
from pirc.text.dumps import Dump
from pirc.text.printer import print_op

# Titles of dumps that no pass made from the dump above.
_FRESH_START = r"\bbefore\b|(?:forward|backward) ?program is|\borigin(?:al)? program"
_MAX_WAITING = 2  # dumps before a pass whose dump after it has not come yet
_COLLECT_AFTER_OPS = 20_000


Event = Literal["first seen", "added", "changed", "unchanged", "removed"]


class Effect(NamedTuple):
    """What a pass did to the ops. Keyword arguments and free values are left out."""

    parent: int  # the number of the dump that the pass was given
    old_ops: list[Operation]
    origins: dict[Operation, Operation]  # for each op that was not added, the old op that it was
    added: list[Operation]
    removed: list[Operation]
    changed: list[Operation]
    comparison: ProgramDiff | None = None  # None if the two dumps have the same text


class LoggedPass(NamedTuple):
    """One dump of a log, parsed, with what the pass before it changed."""

    dump: Dump
    program: Program
    effect: Effect | None  # None where no pass made this dump from another


def steps(dumps: Iterable[Dump], paddle_version: str | None = None) -> Iterator[LoggedPass]:
    """Parse each dump and compare it with its parent. A graph is freed two steps later, unless the caller keeps it."""
    previous: LoggedPass | None = None
    waiting: dict[str, Dump] = {}
    uncollected_ops = 0
    for dump in dumps:
        program, title = dump.parse(), dump.short_title.casefold()
        # A log may show the forward and the backward program before a pass, and then both after it.
        before = waiting.pop(title.replace("after", "before"), None) if "after" in title else None
        effect = None
        if previous and before and before is not previous.dump:
            effect = _effect(before.number, before.parse(), program, paddle_version)
        elif previous and (before or _may_follow(previous.program, program, title)):
            effect = _effect(previous.dump.number, previous.program, program, paddle_version)
            # Else it is more likely another program than that one transformed.
            if not before and len(effect.origins) < max(len(effect.added), len(effect.removed)):
                effect = None
        if "before" in title:
            waiting = dict([*waiting.items(), (title, dump)][-_MAX_WAITING:])
        yield LoggedPass(dump, program, effect)
        previous, effect = LoggedPass(dump, program, None), None
        uncollected_ops += dump.last_line - dump.first_line
        if uncollected_ops > _COLLECT_AFTER_OPS:
            gc.collect()  # a graph is full of cycles, and the command line turns the collector off
            uncollected_ops = 0


def _may_follow(old: Program, new: Program, title: str) -> bool:
    return not re.search(_FRESH_START, title) and (_is_lowered(new) or not _is_lowered(old))


def _effect(parent: int, old: Program, new: Program, paddle_version: str | None) -> Effect:
    old_ops = old.walk()
    # Most passes of an inference pipeline do nothing.
    if old.source.text == new.source.text:
        return Effect(parent, old_ops, dict(zip(new.walk(), old_ops, strict=False)), [], [], [])
    comparison = compare(old, new, paddle_version=paddle_version)
    kinds = comparison.added, comparison.removed, [change.after for change in comparison.changed]
    added, removed, changed = ([op for op in ops if op.block is not None] for ops in kinds)
    origins = {op: origin for op, origin in comparison.origins().items() if op.block is not None}
    return Effect(parent, old_ops, origins, added, removed, changed, comparison)


def _is_lowered(program: Program) -> bool:
    return any(map(is_kernel, program.block))


class Sighting(NamedTuple):
    """An op as one dump shows it. For `removed`, the line and text are those that it last had."""

    number: int
    title: str
    line: int
    event: Event
    has_id: bool
    text: str


class Tracker:
    """Follows the ops with one id. Lowering and cloning give ops new ids, so their structure links the dumps."""

    def __init__(self, op_id: int) -> None:
        self.op_id = op_id
        self._found: set[Sighting] = set()
        # By dump number and the op's place in it: how it has looked so far, or None once it is being followed.
        self._pasts: dict[int, list[tuple[Sighting, ...] | None]] = {}

    def sightings(self) -> list[Sighting]:
        """Return every sighting so far, in the order of the log."""
        return sorted(self._found)

    def visit(self, step: LoggedPass) -> None:
        """Look for the op in the next dump."""
        dump, effect, title = step.dump, step.effect, step.dump.short_title
        pasts, origins, changed = {}, {}, set()
        if effect and effect.parent in self._pasts:
            pasts = dict(zip(effect.old_ops, self._pasts[effect.parent], strict=True))
            origins, changed = effect.origins, set(effect.changed)
            for op in effect.removed:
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


def _event(has_origin: bool, is_changed: bool, has_parent: bool) -> Event:
    if has_origin:
        return "changed" if is_changed else "unchanged"
    return "added" if has_parent else "first seen"
