"""Shows what a pipeline did."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.errors import counted
from pirc.jobs.optimizing import Totals
from pirc.passes.manager import PassStatistics

if TYPE_CHECKING:
    from pirc.check.passes import PassChecker
    from pirc.check.results import Comparison


def show_checks(checker: PassChecker, export: Comparison | None = None) -> None:
    """Print what `opt --check` compared."""
    console.warn(checker.warnings.values())
    if checker.checked_count:
        judge = f" in {checker.judge}" if checker.judge else ""
        console.note(f"checked {counted(checker.checked_count, 'change')}: every result is equal{judge}")
    elif not (checker.has_skipped or export):
        console.note("nothing changed, so nothing was run")
    if export:
        console.note(
            f"checked the export in {counted(export.trials, 'trial')}: every result is equal in {export.judge}"
        )


def show_remarks(statistics: Sequence[PassStatistics]) -> None:
    """Print the remarks of every pass on stderr."""
    if not console.is_quiet():
        remarks = [remark for entry in statistics for remark in entry.remarks]
        lines = [console.labelled(r.location, r.kind, f"{r.pattern}: {r.message}", sys.stderr) for r in remarks]
        console.write("".join(lines), sys.stderr)


def show_statistics(statistics: Sequence[PassStatistics], totals: Totals) -> None:
    """Print the table of passes and the totals on stderr."""
    if statistics and not console.is_quiet():
        _show_passes([entry for entry in statistics if entry.rewrites or entry.ops_before != entry.ops_after])
    if totals.sizes:
        _show_total(totals)
    if totals.peaks:
        before, after = totals.peaks
        change = f" ({(after - before) / before:+.1%})" if before else ""
        least = ", at the least input sizes" if totals.has_open_inputs else ""
        console.note(f"peak memory: {format_bytes(before)} -> {format_bytes(after)}{change}{least}")


def _show_total(totals: Totals) -> None:
    def change(before: str, after: str) -> str:
        return before if before == after else f"{before} -> {after}"

    ops, weights, flops = zip(*totals.sizes, strict=True)
    parts = [f"{change(*(f'{count:,}' for count in ops))} ops"]
    if any(weights):
        parts.append(f"{change(*map(format_bytes, weights))} of weights")
    if any(flops):
        least = " at the least input sizes" if totals.input_sizes else ""
        parts.append(f"{change(*map(_format_count, flops))} FLOPs{least}")
    console.note(f"total: {', '.join(parts)}")


def _format_count(count: int) -> str:
    power = min((len(str(count)) - 1) // 3, 5) if count < 10**30 else 6
    return "over 1e30" if power > 5 else f"{count / 1000**power:.4g}{' kMGTP'[power]}".strip()


def _show_passes(statistics: Sequence[PassStatistics]) -> None:
    rows: list[list[object]] = []
    for entry in statistics:
        rows.append([entry.name, entry.rewrites, entry.ops_before, entry.ops_after, f"{entry.seconds:.3f}"])
        if set(entry.patterns) - {entry.name}:
            rows += [[f"  {pattern}", count, "", "", ""] for pattern, count in sorted(entry.patterns.items())]
    show_table(["pass", ">rewrites", ">ops before", ">ops after", ">seconds"], rows, sys.stderr)


def statistics_json(statistics: Sequence[PassStatistics], totals: Totals) -> str:
    """The statistics as `--stats-json` writes them."""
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
    memory = dict(zip(("peak_bytes_before", "peak_bytes_after"), totals.peaks, strict=False))
    sizes = {side: size._asdict() for side, size in zip(("before", "after"), totals.sizes, strict=False)}
    return json.dumps({"passes": passes, **sizes, **memory}, indent=2) + "\n"
