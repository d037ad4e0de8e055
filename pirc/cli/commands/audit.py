"""`pirc audit`: find inplace rewrites that overwrite a buffer which is still needed."""

from __future__ import annotations

import click

from pirc.cli.options import command, json_option, loading_options, only_with, programs_option
from pirc.cli.paths import FILE, two_sides
from pirc.cli.reports.audit import report_audits
from pirc.cli.terminal import Terminal
from pirc.jobs.auditing import audit_log, audit_pair
from pirc.jobs.reading import Choices, LoadOptions


@command(
    "pirc audit before.pir after.pir",
    "FLAGS_print_ir=1 python train.py > train.log 2>&1; pirc audit train.log",
    "pirc audit train.log --program 5 --program 6",
)
@click.argument("first", metavar="BEFORE|LOG", type=FILE)
@click.argument("second", metavar="[AFTER]", type=FILE, required=False)
@loading_options
@programs_option
@json_option
def audit(first: str, second: str | None, choices: Choices, loading: LoadOptions, as_json: bool) -> int:
    """Find inplace rewrites that overwrite a needed buffer.

    Give the program before and after the rewrites, or a FLAGS_print_ir=1 log. Nothing is run. Exits 1 if any is unsafe,
    and else 2 if something could not be audited. Also warns of a write that eager mode would show through a reshape or
    a slice, and that to_static does not.
    """
    if second is None and not any(choices):
        only_with(False, "one pair of programs: give two files, or --program twice", "--shape")
        audits = audit_log(first, loading, Terminal())
    else:
        audits = audit_pair(two_sides(first, second, choices), loading, Terminal())
    return report_audits(audits, as_json)
