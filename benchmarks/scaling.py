"""How every command and pass grows from 10,000 to 100,000 ops, on a real program and on awkward shapes.

usage: python -m benchmarks.scaling [WORD ...]    only the jobs and shapes whose names hold one of the words
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.generated import SHAPES
from benchmarks.measure import PIRC, Command, measure, pass_statistics, print_table, unpack
from pirc.passes.registry import Pass, all_passes

SIZES = {"10k": 10_000, "100k": 100_000}
# Below this, a time at 10,000 ops is mostly noise, and a ratio to it means nothing.
NOISE_SECONDS = 0.02


def _commands(path: Path) -> dict[str, Command]:
    text = path.read_text()
    changed, middle = path.with_suffix(".inplace.pir"), text[text.index("    (%", len(text) // 2) :].split("(")[1]
    return {
        "opt -p inplace": ["opt", path, "-p", "inplace", "-o", changed],
        "opt --remarks": ["opt", path, "-p", "inplace{mode=max}", "--remarks"],
        "opt -p simplify": ["opt", path, "-p", "simplify"],
        "verify": ["verify", path],
        "stats": ["stats", path],
        "log": ["log", path],
        "diff": ["diff", path, changed],
        "audit": ["audit", path, changed],
        "run": ["run", path, "--random-inputs"],
        "check": ["check", path, changed, "--trials", 1],
        "mem": ["mem", path],
        "slice": ["slice", path, "--value", middle.replace(")", ",").partition(",")[0]],
        "graph": ["graph", path],
    }


def _programs(scratch: Path, words: Sequence[str]) -> dict[str, list[Path]]:
    programs = {}
    for shape in _chosen(["transformer", *SHAPES], words):
        if shape == "transformer":
            programs[shape] = [unpack(f"train_{size}", scratch) for size in SIZES]
            continue
        programs[shape] = [scratch / f"{shape.replace(' ', '_')}_{size}.pir" for size in SIZES]
        for path, op_count in zip(programs[shape], SIZES.values(), strict=True):
            path.write_text(str(SHAPES[shape](op_count)))
    return programs


def _chosen(names: Sequence[str], words: Sequence[str]) -> list[str]:
    return [name for name in names if any(word in name for word in words)] or list(names)


def _cell(small: float, large: float) -> str:
    return f"{large:.1f} ×{large / small:.0f}" if small > NOISE_SECONDS else f"{large:.1f}"


def _rows(programs: dict[str, list[Path]], words: Sequence[str]) -> Iterator[list[str]]:
    commands = {path: _commands(path) for paths in programs.values() for path in paths}
    first = next(iter(commands.values()))
    passes = [f"-p {entry.name}" for entry in all_passes() if isinstance(entry, Pass)]

    def seconds(path: Path, job: str) -> float:
        if job not in first:
            return float(pass_statistics(path, job.removeprefix("-p "))[0]["seconds"])
        return measure([*PIRC, *commands[path][job]]).seconds

    # The first job writes the second program that some of the others compare with.
    for job in dict.fromkeys([next(iter(first)), *_chosen([*first, *passes], words)]):
        yield [f"`{job}`", *(_cell(*(seconds(path, job) for path in paths)) for paths in programs.values())]


def main(words: Sequence[str] = ()) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        programs = _programs(Path(scratch), words)
        print_table("Seconds at 100,000 ops, and the growth from 10,000", ["", *programs], _rows(programs, words))


if __name__ == "__main__":
    main(sys.argv[1:])
