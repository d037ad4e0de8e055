"""`pirc audit`: find inplace rewrites that overwrite a buffer which is still needed."""

from __future__ import annotations

import sys

import click

from pirc.audit.rewrites import Audit, Finding
from pirc.cli import common, console
from pirc.cli.terminal import Terminal
from pirc.errors import counted
from pirc.jobs.auditing import audit_log, audit_pair
from pirc.jobs.reading import Premises

_LONGEST_CHAIN = 8


@common.command(
    "pirc audit before.pir after.pir",
    "FLAGS_print_ir=1 python train.py > train.log 2>&1; pirc audit train.log",
    "pirc audit train.log --program 5 --program 6",
)
@click.argument("first", metavar="BEFORE|LOG", type=common.FILE)
@click.argument("second", metavar="[AFTER]", type=common.FILE, required=False)
@common.premises_options
@common.programs_option
@common.json_option
def audit(first: str, second: str | None, choices: common.Choices, premises: Premises, as_json: bool) -> int:
    """Find inplace rewrites that overwrite a needed buffer.

    Give the program before and after the rewrites, or a FLAGS_print_ir=1 log. Nothing is run. Exits 1 if any is unsafe.
    """
    if second is None and not any(choices):
        audits = audit_log(first, premises, Terminal())
    else:
        audits = audit_pair(common.two_sides(first, second, choices), premises, Terminal())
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
