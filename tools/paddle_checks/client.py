"""Runs a program in Paddle, through a saved model that pirc writes."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pirc.ir import Program
from pirc.ops.table import table_for
from pirc.saved.weights import Weights
from pirc.saved.writer import save_model

ENGINES = ("executor", "predictor", "jit")
Outcome = list[Any] | str  # the outputs of two runs in a row, or why there are none


def paddle_python() -> str:
    return os.environ.get("PADDLE_PYTHON") or sys.exit("set PADDLE_PYTHON to a Python that has paddlepaddle")


class Paddle:
    def __init__(self, worker: subprocess.Popen[str], scratch: Path) -> None:
        self.worker = worker
        self.scratch = scratch

    def run(self, program: Program, feed: Mapping[str, Any], engine: str, own_inplace: bool = False) -> Outcome:
        """Unless `own_inplace`, Paddle's inplace pass is off, so that the ops that run are the program's."""
        assert self.worker.stdin and self.worker.stdout
        prefix, inputs, out = (str(self.scratch / name) for name in ("model", "feed.npz", "out.npz"))
        program.weights = program.weights or Weights()
        save_model(program, table_for(program), prefix + ".json")
        np.savez(inputs, **feed)
        request = {"prefix": prefix, "feed": inputs, "out": out, "engine": engine, "own_inplace": own_inplace}
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        failure: str | None = json.loads(self.worker.stdout.readline())
        return failure or list(np.load(out).values())


@contextmanager
def started_paddle() -> Iterator[Paddle]:
    command = [paddle_python(), str(Path(__file__).with_name("worker.py"))]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    # In any other order, Paddle's executor fails at random on some programs with regions.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "FLAGS_new_executor_sequential_run": "1"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True, env=environment) as worker,
    ):
        yield Paddle(worker, Path(scratch))


def difference(want: list[Any], got: Outcome) -> str | None:
    if isinstance(got, str):
        return got
    for index, (a, b) in enumerate(zip(want, got, strict=True)):
        run, output = divmod(index, len(want) // 2)
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return f"output {output} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}"
        if not np.allclose(a, b, rtol=1e-4, atol=1e-5, equal_nan=True):
            return f"output {output} has other numbers" + " in the second run" * run
    return None


def make_random_programs(task: str, folder: str, count: str = "200") -> Path:
    """Fill the folder as random_programs.py does, unless an earlier run has."""
    os.makedirs(folder, exist_ok=True)
    if not os.listdir(folder):
        script = Path(__file__).with_name("random_programs.py")
        subprocess.run([paddle_python(), script, task, folder, "0", count], check=True, capture_output=True)
    return Path(folder)
