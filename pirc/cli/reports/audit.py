"""The report of `pirc audit`, as text and as JSON."""

from __future__ import annotations

import sys

from pirc.audit.rewrites import Audit, Doubt, Finding
from pirc.audit.views import StaleView
from pirc.cli import console
from pirc.errors import counted
from pirc.jobs.auditing import Audits

_LONGEST_CHAIN = 8


def report_audits(audits: Audits, as_json: bool) -> int:
    """Print each audit as it is made, and then the totals. Returns the exit status."""
    rewrite_count = 0
    findings: list[dict[str, object]] = []
    notes: list[str] = []
    doubts: list[Doubt] = []
    stale: list[dict[str, object]] = []
    for heading, found in audits:
        rewrite_count += found.rewrite_count
        findings += [_finding_json(finding) for finding in found.findings]
        doubts += found.doubts
        stale += map(_located_json, found.stale_views)
        if heading:
            notes.append(heading)
        if not as_json:
            _show(heading, found)
    if as_json:
        unaudited = [
            {**console.location_json(doubt.location), "reason": doubt.reason, "rewrites": doubt.rewrite_count}
            for doubt in doubts
        ]
        report = {"rewrites": rewrite_count, "unsafe": findings, "unaudited": unaudited, "notes": notes}
        console.json_result({**report, "stale_views": stale})
    else:
        console.result(_verdict(rewrite_count, len(findings), doubts))
    return console.FINDING if findings else console.BAD_INPUT if doubts else 0


def _verdict(rewrite_count: int, unsafe_count: int, doubts: list[Doubt]) -> str:
    total = counted(rewrite_count, "inplace rewrite")
    if not doubts:
        return f"{total}, {unsafe_count or 'none'} unsafe"
    unknown_count = sum(doubt.rewrite_count for doubt in doubts)
    run_count = sum(not doubt.rewrite_count for doubt in doubts)
    unknown = [f"{unknown_count:,}"] if unknown_count else []
    if run_count:
        unknown.append(f"{counted(run_count, 'run')} of the pass")
    safe_count = rewrite_count - unsafe_count - unknown_count
    return f"{total}, {safe_count:,} safe, {unsafe_count:,} unsafe; {' and '.join(unknown)} not audited"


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
    for view in found.stale_views:
        console.write(console.labelled(view.location, "warning", view.message, sys.stdout), sys.stdout)
    for doubt in found.doubts:
        console.write(console.labelled(doubt.location, "not audited", doubt.reason, sys.stdout), sys.stdout)


def _located_json(found: Finding | StaleView) -> dict[str, object]:
    fields = found._asdict()
    return {**console.location_json(fields.pop("location")), **fields}


def _finding_json(finding: Finding) -> dict[str, object]:
    return {**_located_json(finding), "chain": [link._asdict() for link in finding.chain]}
