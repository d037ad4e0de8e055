"""`pirc passes`: list the passes and presets."""

from __future__ import annotations

from pirc.cli.options import command, json_option, load_option
from pirc.cli.reports.passes import report_passes
from pirc.passes.registry import all_passes


@command("pirc passes", "pirc passes --load my_pass.py")
@load_option
@json_option
def passes(as_json: bool, paddle_version: str | None) -> None:
    """List the passes, their options, and the presets."""
    report_passes(all_passes(), as_json)
