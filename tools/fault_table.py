"""Writes the manual's table of known faults from the rules: `python -m tools.fault_table`."""

from __future__ import annotations

import re
from pathlib import Path

from pirc.targets import TARGETS
from pirc.targets.fault import WITH_ONEDNN, Fault
from pirc.targets.retarget import FAULTS

_HEAD = "| Rule | In | On | Paddle | `--target` |\n|---|---|---|---|---|\n"
_GROUPS: dict[tuple[str, ...], str] = {TARGETS: "all", WITH_ONEDNN: "oneDNN"}


def _row(fault: Fault) -> str:
    name = f"[{fault.name}](../samples/faults/{fault.name}.pir)"
    where = _GROUPS.get(tuple(fault.targets)) or ", ".join(fault.targets)
    symptom = re.sub(r'"(.*?)"', r"`\1`", fault.symptom)
    return f"| {name} | {where} | {fault.pattern} | {symptom} | {fault.remedy} |\n"


def with_current_table(page: str) -> str:
    """The table ends the page."""
    return page[: page.index(_HEAD)] + _HEAD + "".join(map(_row, FAULTS))


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "docs" / "deploying.md"
    path.write_text(with_current_table(path.read_text("utf-8")), "utf-8")
