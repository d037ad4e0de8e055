"""Shows what a pipeline did."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pirc.cli import console
from pirc.cli.reports.tables import format_bytes, show_table
from pirc.errors import counted
from pirc.passes.manager import PassStatistics

if TYPE_CHECKING:
    from pirc.check.passes import PassChecker


def show_checks(checker: PassChecker) -> None:
    console.warn(checker.warnings.values())
    if checker.checked_count:
        console.note(f"checked {counted(checker.checked_count, 'change')}: every result is equal")
    elif not checker.has_skipped:
        console.note("nothing changed, so nothing was run")


def show_remarks(statistics: Sequence[PassStatistics]) -> None:
    if not console.is_quiet():
        remarks = [remark for entry in statistics for remark in entry.remarks]
        lines = [console.labelled(r.location, r.kind, f"{r.pattern}: {r.message}", sys.stderr) for r in remarks]
        console.write("".join(lines), sys.stderr)


def show_statistics(statistics: Sequence[PassStatistics], peaks: Sequence[int] = ()) -> None:
    """`peaks` is empty, or holds the peak bytes before and after."""
    if statistics and not console.is_quiet():
        _show_passes(statistics)
    if peaks:
        before, after = peaks
        change = f" ({(after - before) / before:+.1%})" if before else ""
        console.note(f"peak memory: {format_bytes(before)} -> {format_bytes(after)}{change}, with 1 for each -1")


def _show_passes(statistics: Sequence[PassStatistics]) -> None:
    rows: list[list[object]] = []
    for entry in statistics:
        rows.append([entry.name, entry.rewrites, entry.ops_before, entry.ops_after, f"{entry.seconds:.3f}"])
        if set(entry.patterns) - {entry.name}:
            rows += [[f"  {pattern}", count, "", "", ""] for pattern, count in sorted(entry.patterns.items())]
    show_table(["pass", ">rewrites", ">ops before", ">ops after", ">seconds"], rows, sys.stderr)


def statistics_json(statistics: Sequence[PassStatistics], peaks: Sequence[int] = ()) -> str:
    passes = [
        {
            "name": entry.name,
            "rewrites": entry.rewrites,
            "ops_before": entry.ops_before,
            "ops_after": entry.ops_after,
            "seconds": round(entry.seconds, 6),
            "patterns": dict(sorted(entry.patterns.items())),
        }
        for entry in statistics
    ]
    memory = dict(zip(("peak_bytes_before", "peak_bytes_after"), peaks, strict=False))
    return json.dumps({"passes": passes, **memory}, indent=2) + "\n"
