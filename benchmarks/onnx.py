"""pirc's ONNX export, against paddle2onnx followed by onnxslim: nodes, and time in ONNX Runtime.

usage: ONNX_PYTHON=… python -m benchmarks.onnx [FOLDER…]

ONNX_PYTHON has paddlepaddle, paddle2onnx, onnxslim, and the onnxruntime with which onnxslim folds constants.
A FOLDER holds a saved model, and its inputs as inputs.npz.
Without any, a few models are exported from Paddle. One on which the two files disagree is shown and not counted.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks.measure import PEERS, PIRC, measure, print_table
from benchmarks.saved_models import MODELS, TOLERANCE, in_paddle

HEADERS = ("model", "nodes", "peer's nodes", "÷", "ms", "peer's ms", "÷")
_LEAST_ROUNDS, _LEAST_SECONDS = 10, 0.3


def node_count(graph: Any) -> int:
    """With those of branches and loops, and without constants."""
    return sum((node.op_type != "Constant") + sum(node_count(each.g) for each in node.attribute) for node in graph.node)


def session(path: Path) -> Any:
    """On one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def least_milliseconds(sessions: list[Any], feeds: list[dict[str, Any]]) -> list[float]:
    """They take turns, so that a change in load falls on all alike."""
    rounds, end = list[list[float]](), time.process_time() + _LEAST_SECONDS
    while len(rounds) < _LEAST_ROUNDS or time.process_time() < end:
        rounds.append([])
        for each, feed in zip(sessions, feeds, strict=True):
            start = time.process_time()
            each.run(None, feed)
            rounds[-1].append(1e3 * (time.process_time() - start))
    return list(np.min(rounds, axis=0))


def compared(ours: Path, theirs: Path, inputs: Path) -> list[float] | str:
    """Both counts of nodes and both times, or why there are none."""
    if not theirs.exists():
        return "not converted"
    arrays, sessions = np.load(inputs), [session(ours)]
    try:
        sessions.append(session(theirs))
        feeds = [{port.name: arrays[port.name] for port in each.get_inputs()} for each in sessions]
        other = sessions[1].run(None, feeds[1])
    except Exception:  # ONNX Runtime's errors share no class
        return "does not run"
    for a, b in zip(sessions[0].run(None, feeds[0]), other, strict=True):
        if a.shape != b.shape or not np.allclose(a, b, 0, TOLERANCE * np.abs(a).max(initial=0)):
            return "other results"
    return [*(node_count(onnx.load(path).graph) for path in (ours, theirs)), *least_milliseconds(sessions, feeds)]


def rows(python: str, models: dict[str, tuple[Path, Path]], scratch: Path) -> Iterator[list[object]]:
    """The peer gets each model in the form of Paddle 3.0, on which it is right more often."""
    folders = [scratch / str(place) for place in range(len(models))]
    for folder, (model, _) in zip(folders, models.values(), strict=True):
        measure([*PIRC, "opt", model, "-p", "simplify", "-o", folder / "ours.onnx"], statuses=[0])
        measure([*PIRC, "opt", model, "--target", "3.0", "-o", folder / "model.json"], statuses=[0, 2])
    subprocess.run([python, PEERS / "paddle_onnx.py", *folders], capture_output=True, check=True)
    ratios = []
    for folder, (name, (_, inputs)) in zip(folders, models.items(), strict=True):
        found = compared(folder / "ours.onnx", folder / "peer.onnx", inputs)
        if isinstance(found, str):
            yield [name, "", found, "", "", "", ""]
            continue
        ratios.append((found[0] / found[1], found[2] / found[3]))
        yield [name, *found[:2], ratios[-1][0], *map(float, found[2:]), float(ratios[-1][1])]
    nodes, times = map(statistics.geometric_mean, zip(*ratios, strict=True))
    yield [f"geometric mean of {len(ratios)}", "", "", nodes, "", "", times]


def main() -> None:
    """Print the table."""
    if not (python := os.environ.get("ONNX_PYTHON")):
        print("\nONNX is left out: set ONNX_PYTHON to a Python that has paddlepaddle, paddle2onnx and onnxslim.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        models = {folder.name: (folder, folder / "inputs.npz") for folder in map(Path, sys.argv[1:])}
        for name in () if models else MODELS:
            in_paddle(python, "export", name, prefix := Path(scratch, name, "model"))
            models[name] = prefix.parent, prefix.with_suffix(".npz")
        print_table("ONNX, against paddle2onnx and onnxslim", HEADERS, rows(python, models, Path(scratch)))


if __name__ == "__main__":
    main()
