"""How every command and pass grows from 10,000 to 100,000 ops, on a real program and on awkward shapes.

Saved models of awkward shapes go through `simplify` and the cures, and three with 1 GiB of weights show the memory.

usage: python -m benchmarks.scaling [WORD ...]    only the tables (programs, models, memory), jobs and shapes whose
                                                  names hold one of the words
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.generated import SHAPES
from benchmarks.generated_models import LARGE, MODELS
from benchmarks.measure import PIRC, Command, Cost, measure, pass_statistics, print_table, unpack
from pirc.passes.registry import Pass, all_passes

SIZES = {"10k": 10_000, "100k": 100_000}
MODEL_SIZES = (2_000, 20_000)
MODEL_JOBS = (["-p", "simplify"], ["--target", "3.3+onednn"])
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


def _model(shape: str, size: int, scratch: Path) -> Path:
    # In a process of its own: a child's peak memory starts from its parent's.
    path = scratch / str(size) / "model.json"
    measure([sys.executable, "-m", "benchmarks.generated_models", shape, size, path], statuses=[0])
    return path


def _optimize(path: Path, options: Sequence[str]) -> Cost:
    return measure([*PIRC, "opt", path, *options, "-o", path.parent / "out" / path.name], statuses=[0])


def _model_rows(scratch: Path, words: Sequence[str]) -> Iterator[list[str]]:
    for shape in _chosen(list(MODELS), words):
        paths = [_model(shape, size, scratch) for size in MODEL_SIZES]
        yield [shape, *(_cell(*(_optimize(path, job).seconds for path in paths)) for job in MODEL_JOBS)]


def _memory_rows(scratch: Path) -> Iterator[list[object]]:
    for shape in LARGE:
        path = _model(shape, 16, scratch)
        others = ("dce", "fold-matmul-scale,fold-constants", "store-weights") if shape == "scaled" else ()
        for pipeline in ("simplify", *others):
            cost = _optimize(path, ["-p", pipeline])
            yield [shape, f"`{pipeline}`", cost.seconds, round(cost.peak_megabytes)]


def main(words: Sequence[str] = ()) -> None:
    tables = [table for table in ("programs", "models", "memory") if table in words] or ["programs", "models", "memory"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "programs" in tables:
            programs = _programs(scratch, words)
            print_table("Seconds at 100,000 ops, and the growth from 10,000", ["", *programs], _rows(programs, words))
        if "models" in tables:
            headers = ["model", *(f"`{' '.join(job)}`" for job in MODEL_JOBS)]
            print_table("Seconds at 20,000 ops, and the growth from 2,000", headers, _model_rows(scratch, words))
        if "memory" in tables:
            print_table("Sixteen weights of 64 MiB", ["model", "passes", "seconds", "MiB"], _memory_rows(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
