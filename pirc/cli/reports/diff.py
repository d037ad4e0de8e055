"""Showing comparisons: as a unified diff, as a table or as JSON."""

from __future__ import annotations

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.cli.reports.unified import diff_rows, unified_diff
from pirc.diff import ProgramDiff, renumbering
from pirc.diff.storage import storage_differences
from pirc.diff.wording import explain
from pirc.errors import Diagnostic, Location, counted, listed
from pirc.ir import Operation
from pirc.text.printer import print_op

CONTEXT = 2  # unchanged ops on each side of a change
_KINDS = ("added", "removed", "changed")


def show_against_golden(comparison: ProgramDiff) -> int:
    """Print how a result differs from the golden program, if it does, and return the exit status."""
    report = DiffReport("unified", has_colour=console.has_colour(sys.stdout))
    titles = f"{comparison.before.source.path} (expected)", f"{comparison.after.source.path} (after the passes)"
    report.add(comparison, titles)
    return report.finish()


@dataclass
class DiffReport:
    """Prints or collects the comparisons of one command, and keeps none of their graphs."""

    form: Literal["unified", "stat", "json"]
    context: int = CONTEXT
    has_colour: bool = False
    is_of_trees: bool = False
    totals: Counter[str] = field(default_factory=Counter)
    entries: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    file_rows: list[list[object]] = field(default_factory=list)

    def add_storage(self, comparison: ProgramDiff, file: str = "") -> None:
        """Differences in how two models are stored are reported, but do not change the exit status."""
        for kind, message in storage_differences(comparison):
            self.entries["storage"].append({"kind": kind, "message": message} | ({"file": file} if file else {}))
            if self.form != "json":
                console.result(console.one_line(f"{file or comparison.after.source.path}: {message}"))

    def add(self, comparison: ProgramDiff, titles: tuple[str, str], file: str = "", path: str = "") -> None:
        """Report one comparison. `file` is its name within two trees.

        Annotations name `path`, which by default is that of the second program.
        """
        if not comparison.differs:
            return
        counts = [len(comparison.added), len(comparison.removed), len(comparison.changed)]
        self.totals.update(dict(zip(_KINDS, counts, strict=True)), files=1, renumbered=len(comparison.renumbered))
        if console.flags.get("annotate"):
            console.warn(_annotations(comparison, path or comparison.after.source.path), even_if_quiet=True)
        if self.form == "unified":
            console.write(unified_diff(comparison, titles, self.context, self.has_colour), sys.stdout)
        elif self.form == "json":
            for kind, entries in _json_entries(comparison).items():
                self.entries[kind] += [{"file": file, **entry} for entry in entries] if self.is_of_trees else entries
        elif self.is_of_trees:
            self.file_rows.append([file, *counts])
        else:
            show_table(["op", ">added", ">removed", ">changed", "what changed"], _rows_by_op(comparison))
            if comparison.renumbered:
                console.result(console.one_line(renumbering.summary(comparison.renumbered)))

    def add_lone_file(self, tree: str, file: str, kind: Literal["files_added", "files_removed"]) -> None:
        """Report a program that only one of the two trees has."""
        self.totals.update(files=1)
        self.entries[kind].append(file)
        if console.flags.get("annotate"):
            message = "only this tree has this program"
            console.warn([Diagnostic("error", Location(os.path.join(tree, file)), message)], even_if_quiet=True)
        if self.form != "json":
            console.result(console.one_line(f"Only in {tree}: {file}"))

    def finish(self) -> int:
        """Print what is left to print, and return the exit status."""
        summary = ", ".join(f"{self.totals[kind]:,} {kind}" for kind in _KINDS)
        if self.totals["renumbered"]:
            summary += f", {counted(self.totals['renumbered'], 'name')} renumbered"
        if self.is_of_trees:
            files = self.totals["files"]
            summary = f"{counted(files, 'file')} {'differs' if files == 1 else 'differ'}: {summary}"
        if not self.totals:
            summary = "no differences in structure" if self.entries["storage"] else "no differences"
        if unreadable := self.entries["unreadable"]:
            summary += f"; {counted(len(unreadable), 'file')} could not be read"
        if self.form == "json":
            keys = (*_KINDS, "files_added", "files_removed", "unreadable") if self.is_of_trees else _KINDS
            extras = [key for key in ("renumbered", "storage") if self.entries[key]]
            console.json_result({key: self.entries[key] for key in (*keys, *extras)})
        elif self.form == "stat":
            show_table(["file", ">added", ">removed", ">changed"], self.file_rows)
            console.result(summary)
        elif self.totals:
            console.note(summary)
        return console.FINDING if self.totals else 0


def _annotations(comparison: ProgramDiff, path: str) -> Iterator[Diagnostic]:
    """A pull request shows only the new file, so a removed op is reported at the op that was before it."""
    changes, line = {change.after: change for change in comparison.changed}, 0
    for old, new in diff_rows(comparison):
        line = new.line if new else line
        if old and not new:
            yield Diagnostic("error", Location(path, line), f"removed: {old.citation} of the first program")
        elif new and not old:
            yield Diagnostic("error", Location(path, line), f"added: {new.name}")
        elif new and new in changes:
            yield Diagnostic("error", Location(path, line), f"changed: {new.name}: {explain(changes[new])}")
    if comparison.renumbered:
        yield Diagnostic("error", Location(path), renumbering.summary(comparison.renumbered))


def _json_entries(comparison: ProgramDiff) -> dict[str, list[dict[str, object]]]:
    return {
        "added": [_json_op(op) for op in comparison.added],
        "removed": [_json_op(op) for op in comparison.removed],
        "changed": [
            {
                "op": change.after.name,
                "before": _json_op(change.before),
                "after": _json_op(change.after),
                "differences": [difference._asdict() for difference in change.differences],
            }
            for change in comparison.changed
        ],
        "renumbered": [each._asdict() for each in comparison.renumbered],
    }


def _json_op(op: Operation) -> dict[str, object]:
    results = [result.name for result in op.results]
    return {"op": op.name, "line": op.line, "results": results, "text": print_op(op).rstrip()}


def _rows_by_op(comparison: ProgramDiff) -> list[list[object]]:
    added = Counter(op.name for op in comparison.added)
    removed = Counter(op.name for op in comparison.removed)
    changed = Counter(change.before.name for change in comparison.changed)
    subjects: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for change in comparison.changed:
        for kind, key, _, after in change.differences:
            subject = {"attribute": str(key), "name": f"→ {after}"}.get(kind, kind)
            subjects[change.before.name][subject] += 1
    totals = added + removed + changed
    rows: list[list[object]] = []
    for name in sorted(totals, key=lambda name: (-totals[name], name)):
        commonest = [subject for subject, _ in subjects[name].most_common()]
        rows.append([name, added[name], removed[name], changed[name], listed(commonest)])
    return rows
