"""For `pdmodel_cases`: run the model in each folder that standard input lists. It needs only NumPy and the engine."""

import json
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

MOST_SECONDS = 20


def in_paddle(folder: Path, inputs: dict[str, Any]) -> Any:
    """In Paddle 2.6's executor."""
    paddle = import_module("paddle")
    paddle.enable_static()
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor = paddle.static.Executor(paddle.CPUPlace())
        program, names, outputs = paddle.static.load_inference_model(str(folder / "model"), executor)
        fetched = executor.run(program, {name: inputs[name] for name in names}, outputs, return_numpy=False)
        return list(map(np.array, fetched))


def in_openvino(folder: Path, inputs: dict[str, Any]) -> Any:
    """On its CPU plugin, in float32."""
    model = (
        import_module("openvino")
        .Core()
        .compile_model(folder / "model.pdmodel", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    )
    results = model({port: inputs[next(name for name in port.names if name in inputs)] for port in model.inputs})
    return [results[port] for port in model.outputs]


if __name__ == "__main__":
    for folder in map(Path, json.load(sys.stdin)):
        (folder / "started").write_text("", encoding="utf-8")
        signal.alarm(MOST_SECONDS)
        try:
            run = in_openvino if sys.argv[1] == "openvino" else in_paddle
            np.savez(folder / "got.npz", *run(folder, dict(np.load(folder / "inputs.npz"))))
        except Exception as error:
            (folder / "started").write_text(" ".join(str(error).split())[-300:], encoding="utf-8")
