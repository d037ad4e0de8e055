"""Writes the manual's table of known faults from their definitions: `python -m tools.fault_table`."""

from __future__ import annotations

import re
from pathlib import Path

from pirc.targets.faults import FAULTS, Fault

WITHOUT_SAMPLE = ("development-format", "no-weights")  # they are faults of the files
_HEAD = "| Fault | Seen in | On | Paddle | `--target` |\n|---|---|---|---|---|\n"


def _row(fault: Fault) -> str:
    name = fault.name if fault.name in WITHOUT_SAMPLE else f"[{fault.name}](../samples/faults/{fault.name}.pir)"
    symptom = re.sub(r'"(.*?)"', r"`\1`", fault.symptom)
    return f"| {name} | {fault.target} | {fault.pattern} | {symptom} | {fault.remedy} |\n"


def with_current_table(page: str) -> str:
    """The table ends the page."""
    return page[: page.index(_HEAD)] + _HEAD + "".join(map(_row, FAULTS.values()))


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "docs" / "faults.md"
    path.write_text(with_current_table(path.read_text("utf-8")), "utf-8")
