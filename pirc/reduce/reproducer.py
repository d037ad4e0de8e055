"""The folder for a bug report: a model, its inputs, and a script that needs only Paddle and NumPy."""

from __future__ import annotations

import os
import subprocess
from functools import partial
from typing import Any

from pirc.check.expectations import Expectation, fetched_dtypes, tolerance_between_engines
from pirc.check.tolerance import Tolerance
from pirc.engines.client import Failure
from pirc.engines.packing import distinct_output_names, feed_of
from pirc.files import make_folder, write_files
from pirc.interp.archive import write_arrays
from pirc.ir import DType
from pirc.reduce.case import Case
from pirc.reduce.in_paddle import PaddleJudge
from pirc.saved.weights import stored_values
from pirc.saved.writer import save_model

_SCRIPT = "reproduce.py"
MODEL_FILE, OTHER_FILES = "model.json", (_SCRIPT, "inputs.npz", "expected.npz")
_HANG_SECONDS = 30

_OPENING = '''\
"""Fails for as long as Paddle has the fault. Run it in any Python that has paddlepaddle."""

import faulthandler
import os

import numpy as np
import paddle

SEEN = {seen}

faulthandler.dump_traceback_later({seconds}, exit=True)  # a hang is a failure too
os.chdir(os.path.dirname(os.path.abspath(__file__)))
inputs = dict(np.load("inputs.npz"))
'''
_EXECUTOR = """
paddle.enable_static()
executor = paddle.static.Executor(paddle.CPUPlace())
program, names, fetches = paddle.static.load_inference_model("./model", executor)
outputs = executor.run(program, feed=inputs, fetch_list=fetches)
"""
_PREDICTOR = """
config = paddle.inference.Config("model.json", {weights})
config.{switch}_mkldnn()
config.set_cpu_math_library_num_threads(1)
predictor = paddle.inference.create_predictor(config)
for _ in range({runs}):
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).reshape(inputs[name].shape)
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.run()
    outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
"""
_FROM_BFLOAT16 = (
    "outputs[{index}] = (outputs[{index}].astype(np.uint32) << np.uint32(16)).view(np.float32)  # bfloat16\n"
)
_COMPARISON = """
expected = np.load("expected.npz").values()
for got, want, tolerance in zip(outputs, expected, {tolerances}):
    assert (got.shape, got.dtype) == (want.shape, want.dtype), (got.shape, got.dtype)
    if tolerance:  # random numbers have none
        np.testing.assert_allclose(got, want, *tolerance)
"""
_CLOSING = 'print("Paddle", paddle.__version__, "does not show the fault")\n'


def write_reproducer(folder: str, case: Case, judge: PaddleJudge) -> str:
    """Write the folder for the last case that the judge saw fail, and return the path of its script."""
    model, engine, failure, expected = case.program, judge.engine, judge.failure, judge.expected
    assert failure
    # What Paddle said may quote the program, so it is a literal.
    script = _OPENING.format(seen=ascii(f"{engine.title} {failure}"), seconds=_HANG_SECONDS)
    if engine.name == "executor":
        script += _EXECUTOR
    else:
        script += _PREDICTOR.format(
            weights='"model.pdiparams"' if stored_values(model) else '""',
            switch="enable" if engine.name == "onednn" else "disable",
            runs=_runs_needed(failure),
        )
    script += _comparison(expected, fetched_dtypes(model), judge.options.tolerance)
    files: dict[str, Any] = {
        _SCRIPT: script + _CLOSING,
        "inputs.npz": partial(write_arrays, arrays=feed_of(model, case.inputs)),
        "expected.npz": partial(
            write_arrays, arrays=dict(zip(distinct_output_names(model), expected.outputs, strict=True))
        ),
    }
    make_folder(folder)
    save_model(model, case.context.table, os.path.join(folder, MODEL_FILE))
    write_files({os.path.join(folder, name): content for name, content in files.items()})
    return os.path.join(folder, _SCRIPT)


def _comparison(expected: Expectation, dtypes: list[DType], given: Tolerance) -> str:
    tolerances: list[tuple[float, float] | None] = []
    for index, (array, dtype) in enumerate(zip(expected.outputs, dtypes, strict=True)):
        rtol, atol = tolerance_between_engines(array, dtype, given) if array.dtype.kind in "fc" else (0, 0)
        tolerances.append(None if index in expected.random_indices else (rtol, float(f"{atol:.2g}")))
    widenings = [_FROM_BFLOAT16.format(index=index) for index, dtype in enumerate(dtypes) if dtype is DType.BFLOAT16]
    return "".join(widenings) + _COMPARISON.format(tolerances=tolerances)


def _runs_needed(failure: Failure) -> int:
    if failure.kind in ("crashes", "hangs"):
        return 10  # a damaged heap takes a while to show
    return 2 if failure.kind == "throws" or "second run" in failure.message else 1


def shows_fault(script: str, python: str) -> bool:
    """Whether the script fails in a process of its own. A damaged heap need not show there as it did in the search."""
    streams: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.run([python, os.path.abspath(script)], check=False, **streams).returncode != 0
