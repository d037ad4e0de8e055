"""The report of `pirc log`, as text and as JSON."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.diff.history import Tracker
from pirc.diff.wording import commonest_ops
from pirc.errors import Diagnostic, Location, counted
from pirc.jobs.listing import CHANGE_KINDS, LogListing

_TITLE_WIDTH = 60


def report_log(listing: LogListing, only_changed: bool, as_json: bool) -> int:
    """Print the programs of a log, or the sightings of one op. Returns the exit status."""
    tracker = listing.tracker
    shown = [
        (entry, title)
        for entry, title in zip(listing.entries, listing.short_titles, strict=True)
        if not only_changed or any(entry[kind] for kind in CHANGE_KINDS)
    ]
    if as_json:
        found = {"found": _sightings_json(tracker)} if tracker else {}
        console.json_result({"programs": [entry for entry, _ in shown], **found})
    elif tracker:
        _show_sightings(tracker)
    elif shown:
        _show_entries(shown)
    else:
        console.note("no pass changed anything")
    if tracker and not tracker.sightings():
        message = f"no op in its {counted(len(listing.entries), 'program')} has the id {tracker.op_id}"
        remedy = "give the `Ir OP id` of an error from this same run, made with FLAGS_print_ir=1"
        console.warn([Diagnostic("note", Location(listing.name), message, remedy)])
        return console.FINDING
    return 0


def _show_entries(shown: list[tuple[dict[str, Any], str]]) -> None:
    headers = [">#", "title", ">lines", ">ops", ">from", ">added", ">removed", ">changed", "which"]
    rows = [list(_cells(entry, title)) for entry, title in shown]
    width = len(headers) if any(entry["made_from"] for entry, _ in shown) else headers.index(">from")
    show_table(headers[:width], [row[:width] for row in rows], crops=True)


def _cells(entry: dict[str, Any], title: str) -> Iterator[object]:
    yield str(entry["number"])
    title = title if len(title) <= _TITLE_WIDTH else "…" + title[1 - _TITLE_WIDTH :]
    yield f"{title} (fragment)".lstrip() if entry["fragment"] else title
    yield f"{entry['first_line']}-{entry['last_line']}"
    yield entry["ops"]
    yield str(entry["made_from"] or "")
    yield from ("" if entry[kind] is None else sum(entry[kind].values()) for kind in CHANGE_KINDS)
    yield commonest_ops([entry[kind] or {} for kind in CHANGE_KINDS], entry["ops"])


def _sightings_json(tracker: Tracker) -> list[dict[str, object]]:
    return [
        {"program": seen.number, "line": seen.line, "event": seen.event, "has_id": seen.has_id, "op": seen.text}
        for seen in tracker.sightings()
    ]


def _show_sightings(tracker: Tracker) -> None:
    for seen in tracker.sightings():
        heading = console.styled(console.one_line(f"{seen.number}  {seen.title}".rstrip()), sys.stdout, bold=True)
        place = "" if seen.event == "removed" else f", line {seen.line}"
        id_note = f", has id {tracker.op_id}" if seen.has_id else ""
        text = f"{heading}{place}: {seen.event}{id_note}\n"
        if seen.event not in ("unchanged", "removed"):
            text += f"    {console.one_line(seen.text)}\n"
        console.write(text, sys.stdout)
