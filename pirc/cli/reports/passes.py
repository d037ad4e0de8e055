"""The report of `pirc passes`, as text and as JSON."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence

from pirc.cli import console
from pirc.passes.options import Option, options_of
from pirc.passes.registry import Pass, Preset


def report_passes(entries: Sequence[Pass | Preset], as_json: bool) -> None:
    """Print the passes with their options, and then the presets."""
    singles = [entry for entry in entries if isinstance(entry, Pass)]
    presets = [entry for entry in entries if isinstance(entry, Preset)]
    if as_json:
        console.json_result({"passes": list(map(_pass_json, singles)), "presets": list(map(_preset_json, presets))})
        return
    console.result("Passes")
    for entry in singles:
        options = map(_describe, options_of(entry.options))
        _show_entry(entry.name + "".join(f"  (also {alias})" for alias in entry.aliases), entry.summary, *options)
    console.result("\nPresets")
    for preset in presets:
        members = ",".join(preset.passes) + (", repeated until nothing changes" if preset.repeats else "")
        _show_entry(preset.name, preset.summary, members)


def _describe(option: Option) -> str:
    default = str(option.default).lower() if option.type is bool else option.default
    return f"{{{option.usage}}}  {option.help}" + ("" if default is None else f" (default {default})")


def _show_entry(heading: str, *details: str) -> None:
    console.result(f"  {heading}")
    width = max(console.terminal_width(sys.stdout), 30) if sys.stdout.isatty() else sys.maxsize
    for detail in filter(None, details):
        console.result(textwrap.fill(detail, width, initial_indent=" " * 6, subsequent_indent=" " * 8))


def _pass_json(entry: Pass) -> dict[str, object]:
    options = [
        {"name": option.name, "choices": option.choices, "default": option.default, "help": option.help}
        for option in options_of(entry.options)
    ]
    return {"name": entry.name, "aliases": entry.aliases, "summary": entry.summary, "options": options}


def _preset_json(preset: Preset) -> dict[str, object]:
    return {"name": preset.name, "summary": preset.summary, "passes": preset.passes, "repeats": preset.repeats}
