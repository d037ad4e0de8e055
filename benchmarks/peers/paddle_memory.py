"""paddle_memory.py MODEL OUT.pir: write a model's program, run it, and print what Paddle's CPU allocator measured.

Runs in a Python that has Paddle. The figure is the peak, in bytes, above what was allocated before the run.
"""

from __future__ import annotations

import os
import sys
import time
from typing import Any

# Ops run in printed order.
os.environ.update(FLAGS_new_executor_sequential_run="1")

import numpy as np
import paddle
from paddle import nn
from paddle.base import core
from paddle.vision import models


def encoder() -> Any:
    layers = [nn.TransformerEncoderLayer(768, 12, 3072, activation="gelu") for _ in range(12)]
    return nn.Sequential(nn.Embedding(1000, 768), *layers)


def perceptron() -> Any:
    return nn.Sequential(*(layer for _ in range(8) for layer in (nn.Linear(1024, 1024), nn.GELU())))


IMAGE = [1, 3, 224, 224]
# How to make each, its input's shape, and its input's dtype. A name that ends in `_train` adds Adam.
MODELS = {
    "bert": (encoder, [8, 128], "int64"),
    "mlp": (perceptron, [2048, 1024], "float32"),
    "densenet121": (models.densenet121, IMAGE, "float32"),
    "mobilenetv2": (models.mobilenet_v2, IMAGE, "float32"),
    "resnet50": (models.resnet50, IMAGE, "float32"),
    "vgg16": (models.vgg16, IMAGE, "float32"),
}


def main() -> None:
    name, _, mode = sys.argv[1].partition("_")
    make, shape, dtype = MODELS[name]
    paddle.enable_static()
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        model = make()
        if mode == "train":
            model.train()
        else:
            model.eval()
        result = model(paddle.static.data("x", shape, dtype))
        if mode == "train":
            result = result.mean()
            paddle.optimizer.Adam().minimize(result)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    feed = core.DenseTensor()
    feed.set(np.ones(shape, dtype), paddle.CPUPlace())
    # A second thread frees each buffer some time after its last read. So wait for it before a run, and take the run
    # in which it lagged least.
    peaks = []
    for _ in range(3 if mode == "train" else 7):
        time.sleep(0.2)
        core.host_memory_stat_reset_peak_value("Allocated", 0)
        resident = core.host_memory_stat_current_value("Allocated", 0)
        executor.run(program, feed={"x": feed}, fetch_list=[result])
        peaks.append(core.host_memory_stat_peak_value("Allocated", 0) - resident)
    with paddle.static.program_guard(program, startup):
        paddle._pir_ops.fetch(result, "out", 0)
    with open(sys.argv[2], "w") as file:
        file.write(str(program))
    print(min(peaks))


if __name__ == "__main__":
    main()
