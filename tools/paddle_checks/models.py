"""Run random saved models in Paddle's three engines, before and after pirc's pipelines.

usage: PADDLE_PYTHON=… python -m tools.paddle_checks.models FOLDER [COUNT [PIPELINE…]]

The models are kept in FOLDER, and made only if it is empty, so one Paddle can make them and another run them.
Exit status 1 means that some model prints, saves or runs differently.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pirc.engines import ENGINES
from pirc.engines.client import Paddle
from pirc.loading import load
from pirc.ops.table import table_for
from pirc.passes.manager import run_passes
from pirc.saved.writer import model_json
from pirc.text.printer import print_program
from tools.paddle_checks.running import difference, make_random_programs, run_twice, started_paddle

PIPELINES = ["inplace{mode=max}", "simplify,inplace"]


def faults(path: Path, pipelines: list[str], paddle: Paddle) -> Iterator[str | None]:
    """None for each comparison that holds."""
    original = load(path)
    yield None if print_program(original) == path.with_suffix(".pir").read_text() else "the text differs"
    yield None if model_json(original, table_for(original))[0] == path.read_text() else "the JSON differs"
    random = np.random.default_rng(0)
    feed = {name: random.standard_normal((3, 4)).astype("float32") for name in "xy"}
    outcomes = {engine: run_twice(paddle, original, feed, engine) for engine in ENGINES}
    want = outcomes["executor"]
    if isinstance(want, str):
        return
    # An engine that already fails on the original, or miscompiles it, says nothing about pirc.
    engines = [engine for engine in ENGINES if not difference(want, outcomes[engine])]
    for pipeline in pipelines:
        program = original.clone()
        run_passes(program, pipeline)
        for engine in engines:
            fault = difference(want, run_twice(paddle, program, feed, engine))
            yield fault and f"{pipeline}, {engine}: {fault}"


def main() -> int:
    paths = sorted(path.with_suffix(".json") for path in make_random_programs("models", *sys.argv[1:3]).glob("*/*.pir"))
    compared = differing = 0
    with started_paddle() as paddle:
        for path in paths:
            for fault in faults(path, sys.argv[3:] or PIPELINES, paddle):
                compared, differing = compared + 1, differing + bool(fault)
                if fault:
                    print(f"{path}: {fault}", flush=True)
    print(f"{len(paths)} models in {compared} comparisons, {differing} differ")
    return int(differing > 0 or not paths)


if __name__ == "__main__":
    sys.exit(main())
