"""Collects the versions of a program, and writes them as one HTML file that needs nothing else."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, Literal, NamedTuple

from pirc.diff import ProgramDiff, renumbering
from pirc.diff.wording import commonest_ops, count_by_name, explain
from pirc.errors import Location
from pirc.ir import Operation, Program
from pirc.page.alignment import SAME, aligned_runs, successors
from pirc.page.listing import Encoder, Lines, lines_of
from pirc.text.highlight import TOKENS


class Note(NamedTuple):
    """A remark or a finding. It stands at the op of its line, on that side; without such an op, above the code."""

    kind: str
    message: str
    location: Location | None = None
    side: Literal["before", "after"] = "after"


class _Stored(NamedTuple):
    listing: int
    layers: list[str]  # of each line


class Version:
    """One entry of the page. It keeps no op, so that a long log does not keep its graphs."""

    def __init__(self, number: int, stored: _Stored, data: dict[str, Any]) -> None:
        self.number = number
        self.stored = stored
        self.data = data
        self.is_listed = True
        self.notes: list[Note] = []
        self.parent: Version | None = None
        self.rows_by_line: dict[int, int] = {}  # of its ops, by their line in the user's file
        self.edited_rows_by_line: dict[int, int] = {}  # the same for the parent's ops that it removed or changed

    @property
    def has_changes(self) -> bool:
        """Whether any op differs from the parent's."""
        return any(self.data.get("counts", ()))

    def follow(self, parent: Version) -> None:
        """Make it the successor of a version that has the same lines."""
        self.parent, self.data["runs"] = parent, [[SAME, 0, 0, len(self.stored.layers)]]


class Page:
    """The page for one command."""

    def __init__(self, title: str, paddle_version: str | None) -> None:
        self.title = title
        self.versions: list[Version] = []
        self._encoder = Encoder(paddle_version)
        self._listings: list[str] = []
        self._stored: dict[bytes, _Stored] = {}

    def add(
        self,
        title: str,
        program: Program,
        parent: Version | None = None,
        comparison: ProgramDiff | None = None,
        label: str = "",
    ) -> Version:
        """Add the program as it is now. A comparison is with `parent`; without one, the two must be alike."""
        lines = lines_of(program)
        old_lines = lines_of(comparison.before) if comparison else lines
        inherited = {}
        if parent and comparison:
            layers = parent.stored.layers
            inherited = {new: layers[old_lines.rows[old]] for old, new in comparison.pairs.items() if old.block}
        data = {"title": title, "label": label, "ops": len(lines.rows), "numbers": _line_numbers(lines)}
        version = Version(len(self.versions), self._store(program, lines, inherited), data)
        version.rows_by_line = _rows_by_line(lines, list(lines.rows))
        if parent:
            version.follow(parent)
        if parent and comparison:
            data |= self._changes(comparison, old_lines, lines)
            edited = [*comparison.removed, *(change.before for change in comparison.changed)]
            version.edited_rows_by_line = _rows_by_line(old_lines, edited)
            if comparison.renumbered:
                version.notes.append(Note("note", renumbering.summary(comparison.renumbered)))
        self.versions.append(version)
        return version

    def add_unchanged(self, title: str, parent: Version) -> Version:
        """Add a pass that left the program as it was."""
        data = {key: parent.data[key] for key in ("label", "ops", "numbers")}
        version = Version(len(self.versions), parent.stored, {**data, "title": title})
        version.follow(parent)
        version.rows_by_line = parent.rows_by_line
        self.versions.append(version)
        return version

    def html(self) -> Iterator[str]:
        """The file, in pieces. The browser parses each listing only when it is shown."""
        script = _asset("model.js") + _asset("view.js")
        digest = b64encode(sha256(script.encode()).digest()).decode()
        head, _, tail = _asset("page.html").partition("$data")
        yield Template(head).substitute(title=escape(self.title), style=_asset("page.css"), digest=digest)
        index = {
            "tokens": TOKENS,
            "templates": list(self._encoder.templates),
            "layers": list(self._encoder.layer_names),
            "versions": list(map(_version_data, self.versions)),
        }
        for name, text in [("index", _json(index)), *((f"listing-{n}", text) for n, text in enumerate(self._listings))]:
            yield f'<script type="application/json" id="{name}">{text}</script>\n'
        yield Template(tail).substitute(script=script)

    def _store(self, program: Program, lines: Lines, inherited: dict[Operation, str]) -> _Stored:
        key = sha256("\n".join(lines.texts).encode(errors="backslashreplace")).digest()
        if key not in self._stored:
            listing, layers = self._encoder.listing(program, lines, inherited)
            self._stored[key] = _Stored(len(self._listings), layers)
            self._listings.append(_json(listing))
        return self._stored[key]

    def _changes(self, comparison: ProgramDiff, left: Lines, right: Lines) -> dict[str, Any]:
        changes = [change for change in comparison.changed if change.after in right.rows]
        return {
            "counts": [len(comparison.added), len(comparison.removed), len(comparison.changed)],
            "which": _commonest(comparison),
            "runs": aligned_runs(comparison, left, right),
            "reasons": {right.rows[change.after]: self._encoder.line(explain(change)) for change in changes},
            "successors": successors(comparison),
        }


def _line_numbers(lines: Lines) -> list[list[int]]:
    """Each op shows its line in the user's file, as messages do. This is `[row, line]` wherever those jump."""
    jumps = [[0, 1]]
    for op, row in lines.rows.items():
        if op.line - row != jumps[-1][1] - jumps[-1][0]:
            jumps.append([row, op.line])
    return jumps


def _commonest(comparison: ProgramDiff) -> str:
    kinds = comparison.added, comparison.removed, [change.after for change in comparison.changed]
    return commonest_ops([count_by_name(ops) for ops in kinds], len(comparison.after_ops))


def _rows_by_line(lines: Lines, ops: Sequence[Operation]) -> dict[int, int]:
    """The ops that replace one all have its line. The last of them has its result."""
    return {op.line: lines.rows[op] for op in ops if op.line and op in lines.rows}


def _version_data(version: Version) -> dict[str, Any]:
    parent, notes = version.parent, []
    for kind, message, location, side in version.notes:
        line = location.line if location else 0
        if side == "before" and parent:
            row = version.edited_rows_by_line.get(line, parent.rows_by_line.get(line))
        else:
            row, side = version.rows_by_line.get(line), "after"
        notes.append({"kind": kind, "message": message, "side": int(side == "after"), "row": row})
    links = {"listing": version.stored.listing, "parent": parent and parent.number, "listed": version.is_listed}
    return {**version.data, **links, "notes": notes}


def _json(data: object) -> str:
    """Write JSON with no `<` in it, so that no text of a program can end the element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return files("pirc.page").joinpath(name).read_text("utf-8")
