"""`pirc passes`: list the passes and presets."""

from __future__ import annotations

import click

from pirc.cli import common, console
from pirc.passes.options import options_of
from pirc.passes.registry import Pass, Preset, all_passes, load_pass_file


@common.command("pirc passes", "pirc passes --load my_pass.py")
@click.option("--load", "pass_files", metavar="PASS.py", type=common.FILE, multiple=True, help="Add your own passes.")
@common.json_option
def passes(pass_files: tuple[str, ...], as_json: bool, paddle_version: str | None) -> None:
    """List the passes, their options and aliases, and the presets."""
    for path in pass_files:
        load_pass_file(path)
    singles = [entry for entry in all_passes() if isinstance(entry, Pass)]
    presets = [entry for entry in all_passes() if isinstance(entry, Preset)]
    if as_json:
        console.json_result({"passes": list(map(_pass_json, singles)), "presets": list(map(_preset_json, presets))})
        return
    lines = ["Passes"]
    for entry in singles:
        lines += [f"  {entry.name}{''.join(f'  (also {alias})' for alias in entry.aliases)}", f"      {entry.summary}"]
        for option in options_of(entry.options):
            lines.append(f"      {{{option.usage}}}  {option.help} (default {str(option.default).lower()})")
    lines += ["", "Presets"]
    for preset in presets:
        members = ",".join(preset.passes) + (", repeated until nothing changes" if preset.repeats else "")
        lines += [f"  {preset.name}", f"      {preset.summary}", f"      {members}"]
    console.result("\n".join(lines))


def _pass_json(entry: Pass) -> dict[str, object]:
    options = [
        {"name": option.name, "choices": option.choices, "default": option.default, "help": option.help}
        for option in options_of(entry.options)
    ]
    return {"name": entry.name, "aliases": entry.aliases, "summary": entry.summary, "options": options}


def _preset_json(preset: Preset) -> dict[str, object]:
    return {"name": preset.name, "summary": preset.summary, "passes": preset.passes, "repeats": preset.repeats}
