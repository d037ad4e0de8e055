"""Real models from Paddle, before and after a pipeline: their size, and their results and cost in Paddle.

usage: PADDLE_PYTHON=… python -m benchmarks.saved_models [PIPELINE…]

EXPORT_PYTHON may name an older Paddle to export the models with. It is an error if any result changes.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pirc
from benchmarks.measure import PADDLE_PYTHON, PIRC, measure, print_table

MODELS = ("ResNet-50", "MobileNetV3", "encoder")
ENGINES = ("executor", "predictor", "jit")
PIPELINES = ("simplify", "simplify,inplace")
TOLERANCE = 1e-3  # of the largest output: folding reorders float32 arithmetic through fifty layers
HEADERS = (
    "model", "pipeline", "pirc s", "ops", "batch norms", "executor peak MB",
    *(f"{engine} ms" for engine in ENGINES), "largest error",
)  # fmt: skip


def in_paddle(python: str, *arguments: object) -> None:
    command = [python, "-m", "benchmarks.saved_models_paddle", *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr[-2000:]}")


def run_engines(python: str, prefix: Path, feed: Path) -> dict[str, Any]:
    runs = {}
    for engine in ENGINES:
        in_paddle(python, "run", engine, prefix, feed, prefix.with_name("run.npz"))
        runs[engine] = dict(np.load(prefix.with_name("run.npz")))
    return runs


def rows(python: str, name: str, pipelines: Sequence[str], scratch: Path) -> Iterator[list[object]]:
    original, optimised = scratch / "before" / "model", scratch / "after" / "model"
    in_paddle(os.environ.get("EXPORT_PYTHON", python), "export", name, original)
    want = None
    for pipeline in ("", *pipelines):
        cost = measure([*PIRC, "opt", f"{original}.json", "-p", pipeline, "-o", f"{optimised}.json"], statuses=[0])
        prefix = optimised if pipeline else original
        runs = run_engines(python, prefix, original.with_suffix(".npz"))
        want = runs["executor"]["output"] if want is None else want
        error = np.max([np.abs(run["output"] - want) for run in runs.values()]) / np.abs(want).max()
        program = pirc.load(f"{prefix}.json")
        norms = program.find("pd_op.batch_norm", "pd_op.batch_norm_")
        if not error <= TOLERANCE or (norms and "simplify" in pipeline):
            raise RuntimeError(f"{name} after '{pipeline}': an error of {error:.1e}, and {len(norms)} batch norms")
        sizes = [cost.seconds, len(program.walk()), len(norms), float(runs["executor"]["peak"] / 2**20)]
        yield [
            name,
            pipeline or "none",
            *sizes,
            *(float(run["seconds"] * 1e3) for run in runs.values()),
            f"{error:.0e}",
        ]


def main(pipelines: Sequence[str] = PIPELINES) -> None:
    if PADDLE_PYTHON is None:
        print("\nSaved models are left out: set PADDLE_PYTHON to a Python that has paddlepaddle.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        table = (row for name in MODELS for row in rows(PADDLE_PYTHON, name, pipelines, Path(scratch)))
        print_table("Saved models in Paddle (batch 1, one thread, CPU time)", HEADERS, table)


if __name__ == "__main__":
    main(sys.argv[1:] or PIPELINES)
