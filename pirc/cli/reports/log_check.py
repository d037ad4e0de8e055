"""What running the passes of a log showed."""

from __future__ import annotations

from collections.abc import Iterable

from pirc.check.results import Comparison, Inconclusive
from pirc.cli import console
from pirc.cli.reports.comparison import comparison_json, show_comparison
from pirc.errors import Location, counted
from pirc.jobs.logs import CheckedPass


def show_checked_passes(name: str, passes: Iterable[CheckedPass], as_json: bool) -> int:
    """Print the verdict on each pass, and return the exit status. A pass that could not be run has no verdict."""
    entries, equal_count, culprit = [], 0, None
    for before, after, title, outcome in passes:
        entry = {"before": before, "after": after, "title": title}
        if isinstance(outcome, Comparison):
            entries.append(entry | comparison_json(outcome))
            equal_count += outcome.is_equal
            culprit = None if outcome.is_equal else outcome
            verdict = "equal" if outcome.is_equal else "changed the result"
        else:
            entries.append(entry | {"equal": None, "not_checked": console.diagnostic_json(outcome)})
            verdict = f"not checked: {outcome.message}"
        if not as_json:
            console.result(console.one_line(f"{before} -> {after}  {title}".rstrip() + f": {verdict}"))
    unchecked = len(entries) - equal_count - bool(culprit)
    if as_json:
        is_known = culprit or (equal_count and not unchecked)
        console.json_result({"equal": not culprit if is_known else None, "passes": entries})
    elif culprit:
        show_comparison(culprit)
    elif equal_count:
        console.result(f"equal: {counted(equal_count, 'change')}" + f"; {unchecked:,} not checked" * bool(unchecked))
    if not (culprit or equal_count):
        why = "no pass could be run" if entries else "no program here is another after a pass that changed it"
        raise Inconclusive(Location(name), f"nothing was compared: {why}", remedy="give two files, or --program twice")
    return console.FINDING if culprit else 0
