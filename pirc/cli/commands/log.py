"""`pirc log`: the programs in a log, and what each pass did."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import click

from pirc.cli import console
from pirc.cli.options import command, json_option, only_with
from pirc.cli.paths import FILE
from pirc.cli.reports.tables import show_table
from pirc.diff.history import LoggedPass, Tracker, steps
from pirc.errors import Diagnostic, Location, counted
from pirc.ir import Operation
from pirc.loading import find_programs
from pirc.text.decoding import display_name

_KINDS = {"added": "+", "removed": "-", "changed": "~"}
_NAMES_SHOWN = 3
_TITLE_WIDTH = 60


@command("pirc log train.log", "pirc log train.log.gz --find 29", "python train.py 2>&1 | pirc log -")
@click.argument("file", type=FILE)
@click.option(
    "--find",
    "op_id",
    metavar="ID",
    type=click.IntRange(0),
    help="Follow the op with this [id:N] or origin_id; Paddle's errors call it `Ir OP id`.",
)
@click.option("--changed", "only_changed", is_flag=True, help="List only the passes that changed something.")
@json_option
def log(file: str, op_id: int | None, only_changed: bool, as_json: bool, paddle_version: str | None) -> int:
    """List the programs in a log, and what each pass changed.

    Any command takes one of them with --program N. With --find, exits 1 if no op has that id.
    """
    only_with(op_id is None or as_json, "the list of programs, which --find replaces", "--changed")
    tracker = None if op_id is None else Tracker(op_id)
    entries, titles = [], []
    for step in steps(find_programs(file), paddle_version):
        console.warn(step.program.warnings)
        entry, count = _entry(step), step.dump.number
        if not only_changed or any(entry[kind] for kind in _KINDS):
            entries.append(entry)
            titles.append(step.dump.short_title)
        if tracker:
            tracker.visit(step)
        del step  # or its parent would outlive the next parse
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
        **{kind: effect and _by_name(getattr(effect, kind)) for kind in _KINDS},
    }


def _by_name(ops: Iterable[Operation]) -> dict[str, int]:
    return dict(Counter(op.name for op in ops).most_common())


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
    yield _which(entry)


def _which(entry: dict[str, Any]) -> str:
    """The commonest ops of each kind: `+fc×2 -add×2 -matmul×2`."""
    words = []
    for kind, sign in _KINDS.items():
        counts = entry[kind] or {}
        if kind == "changed" and len(counts) > _NAMES_SHOWN and 2 * sum(counts.values()) > entry["ops"]:
            words.append("~most")
            continue
        for name, count in list(counts.items())[:_NAMES_SHOWN]:
            words.append(sign + name.rpartition(".")[2] + (f"×{count}" if count > 1 else ""))
        if len(counts) > _NAMES_SHOWN:
            words.append(sign + "…")
    return " ".join(words)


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
