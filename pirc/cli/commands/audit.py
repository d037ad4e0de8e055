"""`pirc audit`: find inplace rewrites that overwrite a buffer which is still needed."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from typing import Any

import click

from pirc.analysis.verifier import require_valid
from pirc.audit.logs import inplace_runs
from pirc.audit.rewrites import Audit, Finding, audit_rewrites
from pirc.cli import common, console
from pirc.errors import Diagnostic, Location, PirError, counted
from pirc.ir import Program
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.text.decoding import display_name

_LONGEST_CHAIN = 8
_Audits = Iterator[tuple[str, Audit]]  # each with its heading


@common.command(
    "pirc audit before.pir after.pir",
    "FLAGS_print_ir=1 python train.py > train.log 2>&1; pirc audit train.log",
    "pirc audit train.log --program 5 --program 6",
)
@click.argument("first", metavar="BEFORE|LOG", type=common.FILE)
@click.argument("second", metavar="[AFTER]", type=common.FILE, required=False)
@common.no_need_buffer_option
@common.outputs_option
@common.programs_option
@common.json_option
def audit(first: str, second: str | None, choices: common.Choices, as_json: bool, **options: Any) -> int:
    """Find inplace rewrites that overwrite a needed buffer.

    Give the program before and after the rewrites, or a FLAGS_print_ir=1 log. Nothing is run. Exits 1 if any is unsafe.
    """
    if second is None and not any(choices):
        audits = _audit_log(first, options)
    else:
        audits = _audit_pair(common.two_sides(first, second, choices), choices, options)
    rewrite_count = 0
    findings: list[dict[str, object]] = []
    notes: list[str] = []
    for heading, found in audits:
        rewrite_count += found.rewrite_count
        findings += [_finding_json(finding) for finding in found.findings]
        if heading:
            notes.append(heading)
        if not as_json:
            _show(heading, found)
    if as_json:
        console.json_result({"rewrites": rewrite_count, "unsafe": findings, "notes": notes})
    else:
        console.result(f"{counted(rewrite_count, 'inplace rewrite')}, {len(findings) or 'none'} unsafe")
    return console.FINDING if findings else 0


def _audit(before: Program, after: Program, options: dict[str, Any], names: frozenset[str]) -> Audit:
    version = options["paddle_version"]
    console.warn(require_valid(after, table_for(after, version)))
    return audit_rewrites(before, after, version, options["no_need_buffer"] | names, options["outputs"])


def _audit_pair(paths: tuple[str, str], choices: common.Choices, options: dict[str, Any]) -> _Audits:
    before, after = map(common.read_program, paths, choices)
    version, given = options["paddle_version"], options["no_need_buffer"]
    common.assume(after, version, given)
    yield "", _audit(before, after, options, given or common.logged_no_need_buffer(paths, after, version))


def _audit_log(path: str, options: dict[str, Any]) -> _Audits:
    is_empty = True
    for dump, before, after, backward in inplace_runs(find_programs(path), options["paddle_version"]):
        console.warn(after.warnings)
        if before is None:
            place = Location(display_name(path), dump.first_line)
            console.warn([Diagnostic("warning", place, "not audited: the log lacks the program before this pass")])
            continue
        heading = f"program {dump.number}, lines {dump.first_line}-{dump.last_line}: "
        if backward is not None:
            heading += str(backward)
        elif after.block.kwargs:
            heading += "a backward program"
        else:
            heading += "no BackwardProgram goes with it, so every export counts as read"
            heading += " unless --no-need-buffer names it" if options["no_need_buffer"] else ""
        is_empty = False
        yield heading, _audit(before, after, options, backward.no_need_buffer if backward else frozenset())
        gc.collect()
    if is_empty:
        remedy = (
            "to_static prints one under FLAGS_print_ir=1, unless FLAGS_pir_apply_inplace_pass=0; "
            "for two programs, give both: pirc audit BEFORE AFTER"
        )
        raise PirError(Location(display_name(path)), "no dump follows Paddle's inplace pass here", remedy=remedy)


def _show(heading: str, found: Audit) -> None:
    if heading:
        console.result(heading)
    for finding in found.findings:
        headline = f"{finding.result} = {finding.op} overwrites {finding.overwrites}"
        console.write(console.labelled(finding.location, "unsafe", headline, sys.stdout), sys.stdout)
        steps = [f"{a} may share its buffer with {b}, by {op} at line {line}" for a, b, op, line in finding.chain]
        if len(steps) > _LONGEST_CHAIN:
            steps[_LONGEST_CHAIN - 2 : -1] = [f"… {len(steps) - _LONGEST_CHAIN + 1:,} more steps …"]
        console.result("\n".join(f"  {console.one_line(step)}" for step in [*steps, finding.reason]))


def _finding_json(finding: Finding) -> dict[str, object]:
    fields = finding._asdict()
    place = console.location_json(fields.pop("location"))
    return {**place, **fields, "chain": [link._asdict() for link in finding.chain]}
