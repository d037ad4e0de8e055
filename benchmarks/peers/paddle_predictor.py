"""The part of `benchmarks.saved_models` that runs in Paddle's Python.

usage: export MODEL PREFIX | time FEED.npz PREFIX… | slim PREFIX. The last two print JSON on their last line.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import paddle
from paddle import nn

from pirc.engines.worker import load_model

ROUNDS, LOADS = 30, 3


def encoder() -> Any:
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, 1024), 6, nn.LayerNorm(256))


class Branched(nn.Layer):  # type: ignore[misc]
    """As mobile backbones are trained, and often exported: summed branches, with a learnt scale and shift."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        convs = [nn.Conv2D(inputs, outputs, k, stride, k // 2, groups=groups, bias_attr=False) for k in (size, size, 1)]
        self.branches = nn.LayerList([nn.Sequential(conv, nn.BatchNorm2D(outputs)) for conv in convs])
        if inputs == outputs and stride == 1:
            self.branches.append(nn.BatchNorm2D(inputs))
        self.scale, self.shift = (self.create_parameter([1], None, "float32") for _ in range(2))

    def forward(self, x: Any) -> Any:
        total = self.branches[0](x)
        for branch in self.branches[1:]:
            total = total + branch(x)
        return nn.functional.hardswish(total * self.scale + self.shift)


def branched() -> Any:
    widths = [16, 32, 64, 64, 128, 128, 256, 256]
    layers = [nn.Conv2D(3, widths[0], 3, 2, 1)]
    for inputs, outputs in pairwise(widths):
        layers += [Branched(inputs, inputs, 3, 1 + (outputs > inputs), inputs), Branched(inputs, outputs, 1)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(widths[-1], 100))


def keyword_spotter() -> Any:
    """One-dimensional convolutions, which export as four ops each."""
    blocks = [(nn.Pad1D(2), nn.Conv1D(64, 64, 5), nn.BatchNorm1D(64), nn.ReLU()) for _ in range(12)]
    return nn.Sequential(*(layer for block in blocks for layer in block), nn.AdaptiveAvgPool1D(1), nn.Flatten())


MODELS = {
    "ResNet-50": (paddle.vision.models.resnet50, [3, 224, 224]),
    "MobileNetV3": (paddle.vision.models.mobilenet_v3_large, [3, 224, 224]),
    "branched": (branched, [3, 224, 224]),
    "keywords": (keyword_spotter, [64, 100]),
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
        if isinstance(layer, (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D)):
            layer._momentum = 0.0  # so that one batch sets its statistics
    with paddle.no_grad():
        net(paddle.randn([2, *shape]))
    net.eval()
    paddle.jit.save(net, prefix, [paddle.static.InputSpec([-1, *shape], name="x")])
    np.savez(prefix + ".npz", x=paddle.randn([1, *shape]).numpy())


def least_seconds(actions: list[Callable[[], object]], rounds: int) -> list[float]:
    """They take turns, so that a change in load falls on all alike."""

    def seconds(action: Callable[[], object]) -> float:
        start = time.process_time()
        action()
        return time.process_time() - start

    return list(np.min([list(map(seconds, actions)) for _ in range(rounds)], axis=0))


def time_models(feed_path: str, *prefixes: str) -> None:
    """In the default predictor. Loading counts the first run, in which oneDNN sets itself up."""
    feed = dict(np.load(feed_path))
    loads = least_seconds([lambda p=prefix: load_model(paddle, p, "onednn")(feed) for prefix in prefixes], LOADS)  # type: ignore[misc]
    models = [load_model(paddle, prefix, "onednn") for prefix in prefixes]
    runs = least_seconds([lambda model=model: model(feed) for model in models], ROUNDS)  # type: ignore[misc]
    first, *others = (model(feed)[0] for model in models)
    error = max(float(np.abs(other - first).max() / np.abs(first).max()) for other in others)
    print(json.dumps({"loads": loads, "runs": runs, "error": error}))


def slim(prefix: str) -> None:
    """The working nodes of the model as paddle2onnx converts it, before and after onnxslim."""
    import onnx
    import onnxslim
    import paddle2onnx

    path = f"{prefix}.onnx"
    paddle2onnx.export(f"{prefix}.json", f"{prefix}.pdiparams", path, opset_version=17, optimize_tool=None)
    models = onnx.load(path), onnxslim.slim(path)
    print(json.dumps([sum(node.op_type not in ("Constant", "Identity") for node in m.graph.node) for m in models]))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"export": export, "time": time_models, "slim": slim}
    commands[sys.argv[1]](*sys.argv[2:])
