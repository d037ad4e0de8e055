"""Shows what a pipeline did."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence

from pirc.cli import console
from pirc.cli.tables import show_table
from pirc.passes.manager import PassStatistics


def show_remarks(statistics: Sequence[PassStatistics]) -> None:
    if not console.is_quiet():
        remarks = [remark for entry in statistics for remark in entry.remarks]
        lines = [console.labelled(r.location, r.kind, f"{r.pattern}: {r.message}", sys.stderr) for r in remarks]
        console.write("".join(lines), sys.stderr)


def show_statistics(statistics: Sequence[PassStatistics]) -> None:
    if console.is_quiet() or not statistics:
        return
    rows: list[list[object]] = []
    for entry in statistics:
        rows.append([entry.name, entry.rewrites, entry.ops_before, entry.ops_after, f"{entry.seconds:.3f}"])
        if set(entry.patterns) - {entry.name}:
            rows += [[f"  {pattern}", count, "", "", ""] for pattern, count in sorted(entry.patterns.items())]
    show_table(["pass", ">rewrites", ">ops before", ">ops after", ">seconds"], rows, sys.stderr)


def statistics_json(statistics: Sequence[PassStatistics], **more: object) -> str:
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
    return json.dumps({"passes": passes, **more}, indent=2) + "\n"
