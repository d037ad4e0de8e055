"""The valid programs that mutants are made of."""

from __future__ import annotations

import gzip
import json
import re
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from tools.fuzz.findings import ROOT

_MOST_BYTES = 15_000


class Original(NamedTuple):
    name: str
    text: str
    weights: bytes | None = None


def from_file(path: Path) -> Original:
    weights = path.with_suffix(".pdiparams")
    name = str(path.relative_to(ROOT))
    return Original(name, path.read_bytes().decode(), weights.read_bytes() if weights.exists() else None)


@cache
def _groups() -> list[list[Original]]:
    """Each is drawn from as often as the others, or the rarer kinds of program would hardly come up."""
    paths = [path for folder in ("samples", "tests") for path in sorted((ROOT / folder).rglob("*.pir"))]
    # What a pass made of a program is much like that program.
    files = [from_file(path) for path in paths if path.stat().st_size < _MOST_BYTES and path.stem != "after"]
    # A golden test may be only a command line that names another file.
    files = [each for each in files if "pastes" not in each.name and re.search(r"^ *\{", each.text, re.MULTILINE)]
    recorded = sorted((ROOT / "tests" / "interp" / "recorded").glob("*.jsonl.gz"))
    cases = [json.loads(line) for path in recorded for line in gzip.decompress(path.read_bytes()).splitlines()]
    kernels = [Original(f"the kernel case {case['name']}", case["program"]) for case in cases]
    return [
        files,
        [each for each in files if "/passes" in each.name or "/golden/" in each.name],
        [each for each in files if each.weights or re.search(r"pd_dist\.|cf\.yield|-1x", each.text)],
        kernels,
    ]


def draw_original(rng: Random) -> Original:
    """Small ones more often, since they are quick."""
    return min(rng.sample(rng.choice(_groups()), 2), key=lambda original: len(original.text) * rng.random())
