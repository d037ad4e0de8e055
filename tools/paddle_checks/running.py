"""What the checks share: the Paddle that PADDLE_PYTHON names, and strict comparisons of its runs."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from pirc.engines import client
from pirc.ir import Program
from pirc.saved.weights import Weights

Outcome = list[Any] | str  # the outputs of two runs in a row, or why there are none


def paddle_python() -> str:
    return os.environ.get("PADDLE_PYTHON") or sys.exit("set PADDLE_PYTHON to a Python that has paddlepaddle")


def started_paddle() -> AbstractContextManager[client.Paddle]:
    # In any other order, Paddle's executor fails at random on some programs with regions.
    os.environ["FLAGS_new_executor_sequential_run"] = "1"  # noqa: SIM112
    return client.started_paddle(paddle_python())


def run_twice(paddle: client.Paddle, program: Program, feed: Mapping[str, Any], engine: str) -> Outcome:
    """Paddle's inplace pass is off, so that the ops that run are the program's."""
    program.weights = program.weights or Weights()
    outcome = paddle.run(program, [feed, feed], engine, flags={"FLAGS_pir_apply_inplace_pass": False})
    return str(outcome.failure) if outcome.failure else [*outcome.runs[0], *outcome.runs[1]]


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


def make_random_programs(folder: str, count: str = "200") -> Path:
    """Fill the folder as random_programs.py does, unless an earlier run has."""
    os.makedirs(folder, exist_ok=True)
    if not os.listdir(folder):
        script = Path(__file__).with_name("random_programs.py")
        subprocess.run([paddle_python(), script, folder, "0", count], check=True, capture_output=True)
    return Path(folder)
