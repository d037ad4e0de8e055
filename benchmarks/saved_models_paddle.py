"""The half of `benchmarks.saved_models` that runs in Paddle's Python.

usage: export MODEL PREFIX | run ENGINE PREFIX FEED.npz OUT.npz
"""

from __future__ import annotations

import sys
import time
from typing import Any

import numpy as np
import paddle

from pirc.engines.worker import load_model

TIMED_RUNS = 10


def encoder() -> Any:
    layer = paddle.nn.TransformerEncoderLayer(256, 4, 1024)
    return paddle.nn.TransformerEncoder(layer, 6, paddle.nn.LayerNorm(256))


MODELS = {
    "ResNet-50": (paddle.vision.models.resnet50, [3, 224, 224]),
    "MobileNetV3": (paddle.vision.models.mobilenet_v3_large, [3, 224, 224]),
    "encoder": (encoder, [128, 256]),
}


def export(name: str, prefix: str) -> None:
    paddle.seed(0)
    make, shape = MODELS[name]
    net = make()
    # Fresh norms are the identity, and fresh biases zero, which would hide a fold that drops a term.
    for parameter in net.parameters():
        if parameter.ndim == 1 and not parameter.stop_gradient:
            parameter.set_value(parameter + paddle.uniform(parameter.shape, min=-0.3, max=0.3))
    for layer in net.sublayers():
        if isinstance(layer, (paddle.nn.BatchNorm, paddle.nn.BatchNorm2D)):
            layer._momentum = 0.0  # so that one batch sets its statistics
    with paddle.no_grad():
        net(paddle.randn([2, *shape]))
    net.eval()
    paddle.jit.save(net, prefix, [paddle.static.InputSpec([-1, *shape], name="x")])
    np.savez(prefix + ".npz", x=paddle.randn([1, *shape]).numpy())


def loaded(engine: str, prefix: str) -> Any:
    if engine != "jit":
        return load_model(paddle, prefix, "onednn" if engine == "predictor" else engine)  # as it is by default
    layer = paddle.jit.load(prefix)
    layer.eval()
    return lambda feed: [layer(paddle.to_tensor(feed["x"])).numpy()]


def run(engine: str, prefix: str, feed_path: str, out: str) -> None:
    model, feed = loaded(engine, prefix), dict(np.load(feed_path))
    model(feed)
    seconds = []
    for _ in range(TIMED_RUNS):
        start = time.process_time()
        (output,) = model(feed)
        seconds.append(time.process_time() - start)
    np.savez(
        out, output=output, seconds=min(seconds), peak=paddle.base.core.host_memory_stat_peak_value("Allocated", 0)
    )


if __name__ == "__main__":
    (export if sys.argv[1] == "export" else run)(*sys.argv[2:])
