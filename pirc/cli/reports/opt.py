"""The report of `pirc opt`: the resulting program, and what the pipeline did to it."""

from __future__ import annotations

import json
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.paths import write_document
from pirc.cli.reports.tables import show_table
from pirc.errors import counted
from pirc.jobs.optimizing import Optimized, Totals, write_optimized
from pirc.passes.manager import PassStatistics

if TYPE_CHECKING:
    from pirc.check.passes import PassChecker
    from pirc.check.results import Comparison
    from pirc.jobs.batch import Done


class OptOutputs(NamedTuple):
    """What the user asked `opt` to write or print."""

    path: str | None  # of the program; None for stdout
    form: str
    html: str | None
    stats_json: str | None
    has_remarks: bool
    has_program: bool


def report_optimized(done: Optimized, outputs: OptOutputs) -> int:
    """Write the results of one run of the pipeline, and return the exit status. A wrong program is not written."""
    if done.page:
        write_document(outputs.html, done.page.html())
    if _show_failure(done):
        return console.FINDING
    if outputs.has_remarks:
        _show_remarks(done.statistics)
    if done.checker:
        _show_checks(done.checker, done.in_onnxruntime)
    if done.cured:
        verdict = "gives the right numbers" if done.cured.has_numbers else "runs"
        console.note(f"the result {verdict} in {done.cured.judge}")
    if outputs.stats_json:
        write_document(outputs.stats_json, _statistics_json(done.statistics, done.totals))
    if outputs.has_program:
        _write_program(done, outputs.path, outputs.form)
    _show_statistics(done.statistics, done.totals)
    if done.against_golden is None:
        return 0
    from pirc.cli.reports.diff import show_against_golden

    return show_against_golden(done.against_golden)


def report_batch(results: Generator[Done, None, None]) -> int:
    """Print each file's remarks and errors as it finishes, and then a table of all. Returns the exit status."""
    status, rows = 0, []
    with closing(results):
        for done in results:
            _show_remarks(done.statistics)
            if done.errors:
                console.fail(done.errors)
                status = max(status, console.FINDING if done.is_finding else console.BAD_INPUT)
            elif done.statistics:
                change = sum(entry.ops_after - entry.ops_before for entry in done.statistics)
                before = done.statistics[0].ops_before
                rows.append([done.path, sum(entry.rewrites for entry in done.statistics), before, before + change])
    if not console.is_quiet():
        show_table(["file", ">rewrites", ">ops before", ">ops after"], rows, sys.stderr)
    return status


def _show_failure(done: Optimized) -> bool:
    """Print why the resulting program is wrong, and return whether it is."""
    if done.changed_result:
        from pirc.cli.reports.comparison import show_comparison

        console.result(f"{done.changed_result.pass_name} changed the result:")
        show_comparison(done.changed_result.comparison)
        return True
    if done.cured and done.cured.incurable:
        from pirc.cli.reports.reduction import show_diagnosis

        show_diagnosis(done.cured.incurable)
        console.note("pirc has no cure for this, so it wrote nothing")
        return True
    return False


def _write_program(done: Optimized, path: str | None, form: str) -> None:
    if form != "compact":
        show = console.program_result if form == "text" else partial(write_document, None)
        console.warn(write_optimized(done, path, form, show))
        return
    from pirc.text.compact import compact_lines

    width = max(console.terminal_width(sys.stdout), 40) if path is None and sys.stdout.isatty() else None
    lines = (f"{line}\n" for line in compact_lines(done.context.program, done.context.table, width))
    if path:
        write_document(path, lines)
    else:
        console.program_result(lines)


def _show_checks(checker: PassChecker, export: Comparison | None = None) -> None:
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


def _show_remarks(statistics: Sequence[PassStatistics]) -> None:
    """Print the remarks of every pass on stderr."""
    if not console.is_quiet():
        remarks = [remark for entry in statistics for remark in entry.remarks]
        lines = [console.labelled(r.location, r.kind, f"{r.pattern}: {r.message}", sys.stderr) for r in remarks]
        console.write("".join(lines), sys.stderr)


def _show_statistics(statistics: Sequence[PassStatistics], totals: Totals) -> None:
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


def _statistics_json(statistics: Sequence[PassStatistics], totals: Totals) -> str:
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
