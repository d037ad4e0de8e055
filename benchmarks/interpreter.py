"""Inference in the interpreter, as a ratio to Paddle's CPU executor. The aim is at most 5, for ResNet-50.

Both run on one thread, on the same seeded image and weights, after a first run that is not timed.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

import pirc
from benchmarks.measure import PADDLE_PYTHON, PEERS, PIRC, print_table, unpack
from pirc.interp.interpreter import Interpreter

# The name of each in benchmarks/programs, and in paddle.vision.
_MODELS = {"resnet50": "resnet50", "mobilenetv2": "mobilenet_v2", "densenet121": "densenet121"}
# A BLAS reads these when it is loaded, which is why each side gets a process of its own.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _numbers_printed_by(*command: object) -> list[float]:
    done = subprocess.run(list(map(str, command)), env=os.environ | _ONE_THREAD, capture_output=True, check=True)
    return [float(word) for word in done.stdout.split()]


def _time_interpreter(program: str, inputs: str, out: str) -> None:
    interpreter, arrays = Interpreter(pirc.load(program)), dict(np.load(inputs))
    tracemalloc.start()
    np.save(out, *interpreter.run(arrays).outputs.values())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(min(timeit.repeat(lambda: interpreter.run(arrays), timer=time.process_time, number=1)), peak_bytes)


def _row(name: str, scratch: Path) -> list[object]:
    program, inputs = unpack(name, scratch), scratch / "inputs.npz"
    ours, theirs = scratch / "pirc.npy", scratch / "paddle.npy"
    seeding = [*PIRC, "run", str(program), "--random-inputs", "--save-inputs", str(inputs)]
    subprocess.run(seeding, capture_output=True, check=True)
    seconds, peak_bytes = _numbers_printed_by(sys.executable, "-m", __spec__.name, program, inputs, ours)
    row = [name, round(peak_bytes / 2**20), round(seconds * 1000)]
    if PADDLE_PYTHON is None:
        return [*row, "", "", ""]
    peer = PEERS / "paddle_inference.py"
    (peer_seconds,) = _numbers_printed_by(PADDLE_PYTHON, peer, _MODELS[name], inputs, theirs)
    error = np.abs(np.load(ours) - np.load(theirs)).max() / np.abs(np.load(theirs)).max()
    return [*row, round(peer_seconds * 1000), seconds / peer_seconds, f"{error:.0e}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        headers = ["Model", "Peak MB beside the weights", "pirc, ms", "Paddle, ms", "Ratio", "Relative error"]
        print_table("Inference on one image, one thread", headers, (_row(name, Path(folder)) for name in _MODELS))


if __name__ == "__main__":
    if sys.argv[1:]:
        _time_interpreter(*sys.argv[1:])
    else:
        main()
