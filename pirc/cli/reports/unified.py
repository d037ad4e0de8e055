"""A comparison as a unified diff: lines as each file has them, and under each change a line that says what it is."""

from __future__ import annotations

import re
from collections.abc import Iterator

import click

from pirc.cli import console
from pirc.diff import Change, OpDifference, ProgramDiff
from pirc.diff.differences import region_of
from pirc.diff.renumbering import summary
from pirc.diff.wording import explain
from pirc.ir import Operation
from pirc.text.printer import print_op

# An op of the first program, its counterpart, or both.
Row = tuple[Operation | None, Operation | None]
Span = tuple[int, int]

_COLOURS = {"-": "red", "+": "green", "?": "yellow", "@": "cyan"}
_OPERAND = re.compile(r"%[^\s,)]+|<<NULL VALUE>>")


def unified_diff(comparison: ProgramDiff, titles: tuple[str, str], context: int, has_colour: bool) -> str:
    """Format a comparison as text that is safe to write. Unchanged lines are those of the second program."""
    writer = _Writer(comparison, has_colour)
    rows = diff_rows(comparison)
    for sign, title in zip(("---", "+++"), titles, strict=True):
        line = f"{sign} {console.one_line(title)}"
        writer.lines.append(click.style(line, bold=True) if has_colour else line)
    marked = [index for index, (old, new) in enumerate(rows) if old is None or new is None or new in writer.changes]
    if comparison.renumbered:
        writer.add("?", " " + summary(comparison.renumbered))
    for start, stop in _hunks(marked, context):
        writer.hunk(rows[start:stop])
    return "\n".join([*writer.lines, ""])


def diff_rows(comparison: ProgramDiff) -> list[Row]:
    """The second program's ops in order, with each removed op after the last op before it that stayed in place."""
    pairs, origins, moved = comparison.pairs, comparison.origins(), comparison.moved
    following: dict[Operation | None, list[Row]] = {}
    anchor = None
    for old in comparison.before_ops:
        new = pairs.get(old)
        if new is None:
            following.setdefault(anchor, []).append((old, None))
        elif new not in moved:
            anchor = new
    rows = following.get(None, [])
    for op in comparison.after_ops:
        rows.append((origins.get(op), op))
        if op in following:
            rows += following[op]
    return rows


def _hunks(marked: list[int], context: int) -> Iterator[Span]:
    first = 0
    for index, row in enumerate(marked):
        if index + 1 == len(marked) or marked[index + 1] - row > 2 * context + 1:
            yield max(0, marked[first] - context), row + context + 1
            first = index + 1


class _Writer:
    def __init__(self, comparison: ProgramDiff, has_colour: bool) -> None:
        self.changes = {change.after: change for change in comparison.changed}
        self.has_colour = has_colour
        self.lines: list[str] = []

    def hunk(self, rows: list[Row]) -> None:
        old, new = (next((row[side] for row in rows if row[side]), None) for side in (0, 1))
        places = [f" {sign}{op.line}" for sign, op in (("-", old), ("+", new)) if op and op.line]
        self.add("@", f"@{''.join(places)} @@{_enclosing(rows[0][1] or rows[0][0])}")
        for old, new in rows:
            if new is None or old is None:
                self._add_op("-" if new is None else "+", old or new)
                continue
            if new.previous is None and (region := region_of(new)) and region.index and new.form.syntax != "loop":
                self.add(" ", _indent(new)[4:] + "} else {")
            if change := self.changes.get(new):
                self._add_change(change)
            else:
                self._add_op(" ", new)

    def _add_change(self, change: Change) -> None:
        for sign, op in (("-", change.before), ("+", change.after)):
            self._add_op(sign, op, _spans(op, change.differences, sign == "+") if self.has_colour else [])
        self.add("?", _indent(change.after) + explain(change))

    def _add_op(self, sign: str, op: Operation | None, spans: list[Span] | None = None) -> None:
        assert op is not None
        text = print_op(op).rstrip()
        if not spans:
            self.add(sign, _indent(op) + text)
            return
        line, done = click.style(sign + _indent(op), fg=_COLOURS[sign]), 0
        for start, stop in sorted(spans):
            if start >= done:
                line += click.style(console.one_line(text[done:start]), fg=_COLOURS[sign])
                line += click.style(console.one_line(text[start:stop]), fg=_COLOURS[sign], reverse=True)
                done = stop
        self.lines.append(line + click.style(console.one_line(text[done:]), fg=_COLOURS[sign]))

    def add(self, sign: str, text: str) -> None:
        line = sign + (text if text.isprintable() else console.one_line(text))
        self.lines.append(click.style(line, fg=_COLOURS[sign]) if self.has_colour and sign != " " else line)


def _indent(op: Operation) -> str:
    parent = op.parent
    return "    " if parent is None else _indent(parent) + "    "


def _enclosing(op: Operation | None) -> str:
    parent = op and op.parent
    return f" in {parent.citation}" if parent else ""


def _spans(op: Operation, differences: list[OpDifference], is_after: bool) -> list[Span]:
    """Where each difference stands in the op's line."""
    text = print_op(op)
    label = text.find(op.form.label)
    operands = [found.span() for found in _OPERAND.finditer(text, max(label, 0))]
    attrs_end = text.find(op.attrs.text, max(label, 0)) + len(op.attrs.text) if op.form.shows_attrs else label
    spans: list[Span] = []
    for kind, key, before, after in differences:
        if (after if is_after else before) is None:
            continue
        if kind == "name":
            spans.append((label, label + len(op.form.label)) if label >= 0 else (0, len(op.result.name)))
        elif kind == "operand" and isinstance(key, int):
            spans += operands[key : key + 1]
        elif kind == "attribute" and (entry := op.attrs.entries.get(str(key))):
            found = re.search(f"(?<=[{{,]){re.escape(f'{key}:{entry.text}')}(?=[,}}])", text)
            spans += [found.span()] if found else []
        elif kind == "type" and isinstance(key, int) and (arrow := text.find(" -> ", attrs_end)) >= 0:
            start = arrow + len(" -> ") + sum(len(result.type.text) + len(", ") for result in op.results[:key])
            spans.append((start, start + len(op.results[key].type.text)))
    return spans
