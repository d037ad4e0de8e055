"""paddle_inplace.py OPS OUT.pir: print the CPU seconds of Paddle's inplace pass alone, on an encoder of about OPS ops.

Writes the program that the pass was given to OUT.pir. Runs in a Python that has Paddle 3, and needs g++.
"""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

OPS_PER_LAYER = 50
TAP_SOURCE = Path(__file__).parents[2] / "tools" / "paddle_checks" / "tap.cc"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["g++", "-shared", "-fPIC", TAP_SOURCE, "-o", f"{scratch}/tap.so"], check=True)
        tap = ctypes.CDLL(f"{scratch}/tap.so", mode=ctypes.RTLD_GLOBAL)
    # Only now, so that the tap stands in front of it.
    import numpy as np
    import paddle

    def finish(_names: bytes, before: bytes, _after: bytes) -> None:
        Path(sys.argv[2]).write_bytes(before)
        print(ctypes.c_double.in_dll(tap, "inplace_seconds").value, flush=True)
        os._exit(0)  # building the executor would take minutes

    report = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 3)(finish)
    tap.start(ctypes.c_void_p(ctypes.CDLL(paddle.base.libpaddle.__file__)._handle), report)
    paddle.enable_static()
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        hidden = paddle.static.data("x", [1, 2, 8])
        for _ in range(int(sys.argv[1]) // OPS_PER_LAYER):
            hidden = paddle.nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)(hidden)
    feed = {"x": np.ones((1, 2, 8), "float32")}
    paddle.static.Executor(paddle.CPUPlace()).run(program, feed=feed, fetch_list=[hidden])
    sys.exit("the inplace pass did not run")


if __name__ == "__main__":
    main()
