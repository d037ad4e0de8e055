"""paddle_inference.py MODEL INPUTS.npz OUT.npy: run a vision model in Paddle's CPU executor, and print its best time.

Runs in a Python that has Paddle. The file holds the image `x` and every parameter, in the order of their ops.
"""

from __future__ import annotations

import sys
import time
import timeit

import numpy as np
import paddle
from paddle.vision import models


def main() -> None:
    name, inputs, out = sys.argv[1:]
    arrays = dict(np.load(inputs))
    feed = {"x": arrays.pop("x")}
    paddle.enable_static()
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        model = getattr(models, name)()
        model.eval()
        result = model(paddle.static.data("x", feed["x"].shape, "float32"))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    parameters = [op for op in program.global_block().ops if op.name() == "builtin.parameter"]
    for op, array in zip(parameters, arrays.values(), strict=True):
        paddle.static.global_scope().find_var(op.attrs()["parameter_name"]).get_tensor().set(array, paddle.CPUPlace())
    np.save(out, executor.run(program, feed, [result])[0])
    print(min(timeit.repeat(lambda: executor.run(program, feed, [result]), timer=time.process_time, number=1)))


if __name__ == "__main__":
    main()
