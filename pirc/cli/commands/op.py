"""`pirc op`: an op's definition in each version of Paddle, and what pirc can do with it."""

from __future__ import annotations

import click

from pirc.cli.options import command, json_option, load_option
from pirc.cli.reports.op import report_op
from pirc.jobs.describing import describe_op


@command("pirc op layer_norm", "pirc op leaky_relu --paddle-version 3.0 --json")
@click.argument("name")
@load_option
@json_option
def op(name: str, as_json: bool, paddle_version: str | None) -> None:
    """Show an op's operands, attributes and inplace facts in each version."""
    report_op(describe_op(name, paddle_version), as_json)
