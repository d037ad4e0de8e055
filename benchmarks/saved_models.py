"""Models exported from Paddle, before and after `simplify`: their time in the default predictor, and their ops.

usage: PADDLE_PYTHON=… [ONNX_PYTHON=…] python -m benchmarks.saved_models

ONNX_PYTHON also has paddle2onnx and onnxslim. It is an error if any result changes.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pirc
from benchmarks.measure import PADDLE_PYTHON, PIRC, measure, print_table

MODELS = ("ResNet-50", "MobileNetV3", "branched", "keywords", "encoder")
TOLERANCE = 1e-3  # of the largest output: folding reorders float32 arithmetic through fifty layers
HEADERS = ("model", "run ms", "times as fast", "load ms", "ops", "pirc removes", "onnxslim removes")
_FREE = ("builtin.parameter", "pd_op.full", "pd_op.full_int_array", "pd_op.data", "pd_op.fetch")


def in_paddle(python: str, *arguments: object) -> Any:
    command = [python, "-m", "benchmarks.peers.paddle_predictor", *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return None if arguments[0] == "export" else json.loads(done.stdout.splitlines()[-1])


def row(python: str, name: str, scratch: Path) -> list[object]:
    def change(pair: list[float], digits: int) -> str:
        return " → ".join(f"{seconds * 1e3:.{digits}f}" for seconds in pair)

    def share(counts: list[int]) -> str:
        return f"{1 - counts[1] / counts[0]:.0%}"

    before, after = scratch / "before" / "model", scratch / "after" / "model"
    in_paddle(python, "export", name, before)
    measure([*PIRC, "opt", f"{before}.json", "-p", "simplify", "-o", f"{after}.json"], statuses=[0])
    timed = in_paddle(python, "time", f"{before}.npz", before, after)
    if not timed["error"] <= TOLERANCE:
        raise RuntimeError(f"{name} has an error of {timed['error']:.1e} after simplify")
    ops = [sum(op.name not in _FREE for op in pirc.load(prefix).walk()) for prefix in (before, after)]
    peer = share(in_paddle(os.environ["ONNX_PYTHON"], "slim", before)) if "ONNX_PYTHON" in os.environ else ""
    runs = timed["runs"]
    return [
        name,
        change(runs, 1),
        runs[0] / runs[1],
        change(timed["loads"], 0),
        f"{ops[0]} → {ops[1]}",
        share(ops),
        peer,
    ]


def main() -> None:
    if PADDLE_PYTHON is None:
        print("\nSaved models are left out: set PADDLE_PYTHON to a Python that has paddlepaddle.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row(PADDLE_PYTHON, name, Path(scratch)) for name in MODELS)
        print_table("simplify, in Paddle's default predictor (batch 1, one thread, CPU time)", HEADERS, rows)


if __name__ == "__main__":
    main()
