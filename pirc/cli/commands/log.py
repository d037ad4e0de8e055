"""`pirc log`: the programs in a log, and what each pass did."""

from __future__ import annotations

import click

from pirc.cli.options import command, html_option, json_option, only_with
from pirc.cli.paths import FILE, write_document
from pirc.cli.reports.log import report_log
from pirc.cli.terminal import Terminal
from pirc.jobs.listing import list_log


@command(
    "pirc log train.log",
    "pirc log train.log --html passes.html",
    "pirc log train.log.gz --find 29",
    "python train.py 2>&1 | pirc log -",
)
@click.argument("file", type=FILE)
@click.option(
    "--find",
    "op_id",
    metavar="ID",
    type=click.IntRange(0),
    help="Follow one op through the passes. Give the number that Paddle's error calls `Ir OP id`.",
)
@click.option("--changed", "only_changed", is_flag=True, help="List only the passes that changed something.")
@html_option
@json_option
def log(
    file: str, op_id: int | None, only_changed: bool, html: str | None, as_json: bool, paddle_version: str | None
) -> int:
    """List the programs in a log, and what each pass changed.

    Other commands take one of these programs with --program N. With --find, the exit status is 1 if no op has that id.
    """
    only_with(op_id is None or as_json, "the list of programs, which --find replaces", "--changed")
    listing = list_log(file, op_id, bool(html), paddle_version, Terminal())
    if listing.page:
        write_document(html, listing.page.html())
    return report_log(listing, only_changed, as_json)
