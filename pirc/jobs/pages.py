"""Fills the HTML page from a pipeline, a log or a comparison."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from pirc.audit.logs import inplace_runs
from pirc.audit.rewrites import Audit
from pirc.check.results import Comparison
from pirc.diff import ProgramDiff, compare
from pirc.diff.history import LoggedPass
from pirc.diff.storage import storage_differences
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program
from pirc.jobs.auditing import audit_programs, audit_run
from pirc.jobs.diffing import Found
from pirc.jobs.reading import Listener, LoadOptions, Origin, logged_no_need_buffer
from pirc.page import Note, Page, Version
from pirc.passes.manager import PassStatistics
from pirc.rewrite.report import Report
from pirc.text.dumps import Dump

_AFTER_PASS = re.compile(r"^after (\S+) pass$")


class PipelinePage:
    """Records the program after each pass of `opt`."""

    def __init__(self, program: Program, pipeline: str, paddle_version: str | None) -> None:
        title = f"pirc opt {program.source.path}" + f" -p {pipeline}" * bool(pipeline)
        self.page = Page(title, paddle_version)
        self._program, self._paddle_version = program, paddle_version
        self._snapshot = program.clone()
        self._latest = self.page.add("input", self._snapshot)
        self._latest_runs: dict[PassStatistics, Version] = {}

    def add_pass(self, statistics: PassStatistics, report: Report, has_changed: bool) -> None:
        """Add one run of a pass. A preset repeats its passes, and only the last round keeps its missed remarks."""
        if earlier := self._latest_runs.get(statistics):
            earlier.notes = [note for note in earlier.notes if note.kind != "missed"]
            earlier.is_listed = bool(earlier.notes) or earlier.has_changes
        version = self._add(statistics.name) if has_changed else self.page.add_unchanged(statistics.name, self._latest)
        version.notes += [
            Note(
                kind,
                f"{pattern}: " * (pattern != statistics.name) + message,
                place,
                "before" if kind == "applied" else "after",
            )
            for kind, place, pattern, message in report.remarks
        ]
        version.notes += map(_note, report.warnings)
        self._latest_runs[statistics] = version

    def add_last_edits(self) -> None:
        """Show what was done to the program after the passes, if anything."""
        if compare(self._snapshot, self._program, paddle_version=self._paddle_version).differs:
            self._add("after the passes")

    def blame(self, pass_name: str, comparison: Comparison) -> None:
        """Note that the last run of this pass changed a result."""
        runs = [each for each in self.page.versions if each.data["title"] == pass_name and each.has_changes]
        for difference in comparison.differences:
            notes = (runs or [self._latest])[-1].notes
            notes.append(Note("error", f"this pass changed the result: {difference.message}", difference.location))
            notes += map(_note, filter(None, [difference.cause]))

    def _add(self, title: str) -> Version:
        before, self._snapshot = self._snapshot, self._program.clone()
        comparison = compare(before, self._snapshot, ordered=True, paddle_version=self._paddle_version)
        self._latest = self.page.add(title, self._snapshot, self._latest, comparison)
        return self._latest


class LogPage:
    """Records the dumps of a log."""

    def __init__(self, name: str, paddle_version: str | None) -> None:
        self.page = Page(f"pirc log {name}", paddle_version)
        self._loading = LoadOptions(paddle_version)
        self._dumps: list[Dump] = []

    def add(self, step: LoggedPass) -> None:
        """Add the next dump."""
        dump, effect, versions = step.dump, step.effect, self.page.versions
        parent = versions[effect.parent - 1] if effect else None
        title = _AFTER_PASS.sub(r"\1", dump.short_title) or f"line {dump.first_line}"
        version = self.page.add(title, step.program, parent, effect and effect.comparison, str(dump.number))
        version.notes += map(_note, step.program.warnings)
        if parent and parent.number and "before" in parent.data["title"].casefold():
            parent.is_listed = False  # the pass shows it on its left
        # A pass may print programs of its own, so the same text need not be the last one.
        twins = (each for each in reversed(versions[:-1]) if each.stored is version.stored)
        if parent is None and (twin := next(twins, None)):
            version.follow(twin)
        self._dumps.append(dump)

    def finish(self) -> Page:
        """Audit each run of the inplace pass, and return the page."""
        for run in inplace_runs(self._dumps, self._loading.paddle_version):
            version = self.page.versions[run.dump.number - 1]
            version.notes += _audit_notes(partial(audit_run, run, self._loading, Listener()))
        return self.page


class DiffPage:
    """Records what `diff` finds in two files, or in two trees."""

    def __init__(self, sides: tuple[Origin, Origin], paddle_version: str | None) -> None:
        self.page = Page(" ".join(["pirc diff", *dict.fromkeys(side.path for side in sides)]), paddle_version)
        self._sides, self._loading = sides, LoadOptions(paddle_version)

    def add(self, title: str, found: Found) -> None:
        """Add one comparison, with what `audit` says of the ops that became inplace."""
        if not isinstance(found, ProgramDiff):
            side = "first" if found == "files_removed" else "second"
            message = found.message if isinstance(found, PirError) else f"only the {side} tree has this program"
            self.page.add(title, Program()).notes.append(Note("error", message))
            return
        before = self.page.add(title, found.before)
        before.is_listed = False
        notes = self.page.add(title, found.after, before, found).notes
        notes += [Note("note", message) for _, message in storage_differences(found)]
        if any(change.after.name == change.before.name + "_" for change in found.changed):
            notes += _audit_notes(partial(self._audit, found))

    def finish(self) -> Page:
        """Return the page."""
        if not self.page.versions:
            self.page.add("no differences", Program())
        return self.page

    def _audit(self, found: ProgramDiff) -> Audit:
        names = logged_no_need_buffer(self._sides, found.after, self._loading.paddle_version, Listener())
        return audit_programs(found.before, found.after, self._loading, names or None, Listener())


def _note(diagnostic: Diagnostic) -> Note:
    return Note(diagnostic.severity, diagnostic.message, diagnostic.location)


def _audit_notes(run_audit: Callable[[], Audit]) -> Iterator[Note]:
    try:
        audit = run_audit()
    except PirError as error:
        yield Note("not audited", error.message, error.location)
        return
    for finding in audit.findings:
        yield Note("unsafe", f"{finding.op} overwrites {finding.overwrites}; {finding.reason}", finding.location)
    for doubt in audit.doubts:
        yield Note("not audited", doubt.reason, doubt.location)
    for view in audit.stale_views:
        yield Note("warning", view.message, view.location, "before")
