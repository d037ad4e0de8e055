"""Listing the programs of a log, with what each pass changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.diff.history import LoggedPass, Tracker, steps
from pirc.diff.wording import count_by_name
from pirc.jobs.reading import Listener
from pirc.loading import find_programs
from pirc.text.decoding import display_name

if TYPE_CHECKING:
    from pirc.page import Page

CHANGE_KINDS = ("added", "removed", "changed")


class LogListing(NamedTuple):
    """What a log holds. It keeps none of the graphs."""

    name: str
    entries: list[dict[str, Any]]  # one for each program, as `--json` prints it
    short_titles: list[str]
    tracker: Tracker | None
    page: Page | None


def list_log(
    path: str, op_id: int | None, makes_page: bool, paddle_version: str | None, listener: Listener
) -> LogListing:
    """Read every program of a log, and compare it with the one that it was made from. With `op_id`, follow that op."""
    name, tracker = display_name(path), None if op_id is None else Tracker(op_id)
    entries, titles, page = [], [], None
    if makes_page:
        from pirc.jobs.pages import LogPage

        page = LogPage(name, paddle_version)
    for step in steps(find_programs(path), paddle_version):
        listener.warn(step.program.warnings)
        entries.append(_entry(step))
        titles.append(step.dump.short_title)
        if tracker:
            tracker.visit(step)
        if page:
            page.add(step)
        del step  # or its parent would outlive the next parse
    return LogListing(name, entries, titles, tracker, page.finish() if page else None)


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
        **{kind: effect and count_by_name(getattr(effect, kind)) for kind in CHANGE_KINDS},
    }
