"""Exports random models: `PYTHON -m tools.differential.exporter`, for any Python that has Paddle 3.

Each line of stdin is a seed and a folder, and is answered when the folder holds the model, or error.txt.
"""

from __future__ import annotations

import os
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
import paddle

from tools.differential import arithmetic, control, images, sequences, shapes  # noqa: F401  (they register steps)
from tools.differential.net import IMAGES, ROWS, SEQUENCES, Net, Tensor

_MOST_SECONDS = 60
Shape = list[int]


def _input_shapes(net: Net) -> tuple[Shape, Shape]:
    """The two sizes at which the model is run. An axis on which they differ is dynamic."""
    rank, width = net.pick(IMAGES, IMAGES, IMAGES, SEQUENCES, SEQUENCES, ROWS), net.pick(3, net.width())
    batches, others = net.random.sample([1, 2, 3], 2), [net.random.sample([1, 4, 5, 8, 9, 12], 2) for _ in range(2)]
    axes = {IMAGES: [batches, [width] * 2, *others], SEQUENCES: [batches, others[0], [width] * 2]}
    share = net.pick(0, 0.5, 1, 1)
    pairs = [pair if net.chance(share) else [pair[0]] * 2 for pair in axes.get(rank, [batches, [width] * 2])]
    return [first for first, _ in pairs], [second for _, second in pairs]


def _built(net: Net) -> tuple[list[Tensor], list[Tensor], dict[str, Tensor]]:
    """The inputs, the outputs, and the arrays `SIZE/NAME` to feed."""
    first, second = _input_shapes(net)
    declared = [size if size == other else -1 for size, other in zip(first, second, strict=True)]
    fed = {"x": (first, second)}
    inputs = [paddle.static.data("x", declared)]
    x = inputs[0]
    if net.chance(0.3):
        # Two sizes that print as -1 need not be equal: one may be broadcast.
        fed["y"] = (
            first,
            [1 if size < 0 and net.chance(0.5) else real for size, real in zip(declared, second, strict=True)],
        )
        inputs.append(paddle.static.data("y", declared))

        x = net.pick(paddle.add, paddle.multiply, paddle.subtract, paddle.maximum)(net.branch(x), net.branch(inputs[1]))
    last = net.chain(x, net.random.randint(3, 10))
    drawn = [last, *net.random.choices(net.values, k=net.pick(0, 0, 1, 2, 3))]
    # The predictor refuses a value that is fetched twice, and would then be no judge.
    outputs = [each for index, each in enumerate(drawn) if not any(map(each.is_same, drawn[:index]))]
    arrays = {
        f"{index}/{name}": net.numbers.standard_normal(shape).astype("float32")
        for name, pair in fed.items()
        for index, shape in enumerate(pair)
    }
    return inputs, outputs, arrays


def export(seed: int, folder: Path) -> None:
    net = Net(seed)
    inputs, outputs, arrays = _built(net)
    for name, array in net.arrays.items():
        paddle.static.global_scope().var(name).get_tensor().set(array, paddle.CPUPlace())
    executor = paddle.static.Executor(paddle.CPUPlace())
    paddle.static.save_inference_model(str(folder / "model"), inputs, outputs, executor)
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program(str(folder / "model.json"), program)
    (folder / "model.pir").write_text(str(program))
    np.savez(folder / "feeds.npz", **arrays)


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # Paddle prints too
    paddle.enable_static()
    paddle.disable_signal_handler()
    for line in sys.stdin:
        seed, folder = line.rstrip("\n").split(" ", 1)
        # Paddle cannot build every model, and crashes on some.
        if os.fork() == 0:
            signal.alarm(_MOST_SECONDS)
            try:
                export(int(seed), Path(folder))
            except Exception:
                Path(folder, "error.txt").write_text(traceback.format_exc())
            os._exit(0)
        os.wait()
        os.write(answers, b"\n")


if __name__ == "__main__":
    main()
