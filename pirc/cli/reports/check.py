"""The report of `pirc check`, whichever kind of comparison it ran."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pirc.cli import console
from pirc.cli.reports.comparison import comparison_json, show_comparison
from pirc.cli.reports.profile import races_json, show_races
from pirc.jobs.checking import CheckedLog, CheckedPair
from pirc.text.decoding import display_name

if TYPE_CHECKING:
    from pirc.reduce.in_paddle import Diagnosis


def report_check(found: CheckedLog | CheckedPair | Diagnosis, as_json: bool) -> int:
    """Print the verdict, and return the exit status."""
    if isinstance(found, CheckedLog):
        from pirc.cli.reports.log_check import show_checked_passes

        return show_checked_passes(display_name(found.path), found.passes, as_json)
    console.warn(found.comparison.warnings)
    return _report_pair(found, as_json) if isinstance(found, CheckedPair) else _report_diagnosis(found, as_json)


def _report_pair(found: CheckedPair, as_json: bool) -> int:
    comparison, races = found
    if as_json:
        console.json_result(comparison_json(comparison) | ({} if races is None else races_json(races)))
    else:
        show_comparison(comparison)
        show_races(races or [])
    return 0 if comparison.is_equal else console.FINDING


def _report_diagnosis(found: Diagnosis, as_json: bool) -> int:
    from pirc.cli.reports.reduction import diagnosis_json, show_diagnosis

    if as_json:
        console.json_result(diagnosis_json(found))
    else:
        show_diagnosis(found)
    return console.FINDING if found.failure else 0
