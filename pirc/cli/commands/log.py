"""`pirc log`: the programs in a log, and what each pass did."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import click

from pirc.cli import console
from pirc.cli.options import command, html_option, json_option, only_with
from pirc.cli.paths import FILE, write_document
from pirc.cli.reports.tables import show_table
from pirc.diff.history import LoggedPass, Tracker, steps
from pirc.diff.wording import commonest_ops, count_by_name
from pirc.errors import Diagnostic, Location, counted
from pirc.loading import find_programs
from pirc.text.decoding import display_name

_KINDS = ("added", "removed", "changed")
_TITLE_WIDTH = 60


@command(
    "pirc log train.log",
    "pirc log train.log --html passes.html",
    "pirc log train.log.gz --find 29",
    "python train.py 2>&1 | pirc log -",
)
@click.argument("file", type=FILE)
@click.option(
    "--find",
    "op_id",
    metavar="ID",
    type=click.IntRange(0),
    help="Follow one op through the passes. Give the number that Paddle's error calls `Ir OP id`.",
)
@click.option("--changed", "only_changed", is_flag=True, help="List only the passes that changed something.")
@html_option
@json_option
def log(
    file: str, op_id: int | None, only_changed: bool, html: str | None, as_json: bool, paddle_version: str | None
) -> int:
    """List the programs in a log, and what each pass changed.

    Other commands take one of these programs with --program N. With --find, the exit status is 1 if no op has that id.
    """
    only_with(op_id is None or as_json, "the list of programs, which --find replaces", "--changed")
    tracker = None if op_id is None else Tracker(op_id)
    entries, titles, page = [], [], None
    if html:
        from pirc.jobs.pages import LogPage

        page = LogPage(display_name(file), paddle_version)
    for step in steps(find_programs(file), paddle_version):
        console.warn(step.program.warnings)
        entry, count = _entry(step), step.dump.number
        if not only_changed or any(entry[kind] for kind in _KINDS):
            entries.append(entry)
            titles.append(step.dump.short_title)
        if tracker:
            tracker.visit(step)
        if page:
            page.add(step)
        del step  # or its parent would outlive the next parse
    if page:
        write_document(html, page.finish().html())
    if as_json:
        console.json_result({"programs": entries, **({"found": _sightings_json(tracker)} if tracker else {})})
    elif tracker:
        _show_sightings(tracker)
    elif entries:
        _show_entries(entries, titles)
    else:
        console.note("no pass changed anything")
    if tracker and not tracker.sightings():
        message = f"no op in its {counted(count, 'program')} has the id {op_id}"
        remedy = "give the `Ir OP id` of an error from this same run, made with FLAGS_print_ir=1"
        console.warn([Diagnostic("note", Location(display_name(file)), message, remedy)])
        return console.FINDING
    return 0


def _entry(step: LoggedPass) -> dict[str, Any]:
    dump, effect = step.dump, step.effect
    return {
        "number": dump.number,
        "title": dump.title,
        "first_line": dump.first_line,
        "last_line": dump.last_line,
        "ops": len(step.program.walk()),
        "fragment": step.program.is_fragment,
        "made_from": effect and effect.parent,
        **{kind: effect and count_by_name(getattr(effect, kind)) for kind in _KINDS},
    }


def _show_entries(entries: list[dict[str, Any]], titles: list[str]) -> None:
    headers = [">#", "title", ">lines", ">ops", ">from", ">added", ">removed", ">changed", "which"]
    rows = [list(_cells(entry, title)) for entry, title in zip(entries, titles, strict=True)]
    width = len(headers) if any(entry["made_from"] for entry in entries) else headers.index(">from")
    show_table(headers[:width], [row[:width] for row in rows], crops=True)


def _cells(entry: dict[str, Any], title: str) -> Iterator[object]:
    yield str(entry["number"])
    title = title if len(title) <= _TITLE_WIDTH else "…" + title[1 - _TITLE_WIDTH :]
    yield f"{title} (fragment)".lstrip() if entry["fragment"] else title
    yield f"{entry['first_line']}-{entry['last_line']}"
    yield entry["ops"]
    yield str(entry["made_from"] or "")
    yield from ("" if entry[kind] is None else sum(entry[kind].values()) for kind in _KINDS)
    yield commonest_ops([entry[kind] or {} for kind in _KINDS], entry["ops"])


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
