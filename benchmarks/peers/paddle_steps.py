"""Saves training steps, and trains one in Paddle's default Executor. Runs in a Python that has Paddle.

paddle_steps.py save FOLDER [--small] [NAME ...]    writes NAME.json, NAME.pdparams, NAME.pdopt and NAME.npz, a batch
paddle_steps.py train PREFIX STEP.json ...          trains each from PREFIX's start, and prints a line of JSON for it

With --small it writes only NAME.pir, as in tests/corpus/steps.
"""

from __future__ import annotations

import json
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, optimizer
from paddle.base import core
from paddle.vision import models, ops

IS_SMALL = "--small" in sys.argv
BATCH: dict[str, Any] = {}


def size(small: int, full: int) -> int:
    return small if IS_SMALL else full


def given(name: str, shape: list[int], classes: int = 0, dtype: str = "int64") -> Any:
    random = np.random.default_rng(len(BATCH))
    BATCH[name] = random.integers(0, classes, shape).astype(dtype) if classes else random.standard_normal(shape, "f")
    return paddle.static.data(name, shape, BATCH[name].dtype.name)


def classified(scores: Any) -> Any:
    return F.cross_entropy(scores, given("y", scores.shape[:-1], scores.shape[-1]))


def mlp() -> Any:
    width, kinds = size(6, 128), [nn.Tanh, nn.ELU, nn.Sigmoid, nn.Softplus]
    layers = [each for at in range(size(4, 24)) for each in (nn.Linear(width, width), kinds[at % 4]())]
    return classified(nn.Sequential(*layers)(given("x", [size(16, 4096), width])))


def transformer() -> Any:
    width, length = size(8, 96), size(6, 128)
    layer = nn.TransformerEncoderLayer(width, 2, 4 * width, 0.1, "gelu", normalize_before=True)
    words = nn.Embedding(size(9, 200), width)
    hidden = nn.TransformerEncoder(layer, size(1, 8))(words(given("x", [size(2, 8), length], 9)))
    return classified(paddle.matmul(hidden, words.weight, transpose_y=True))


def convnet() -> Any:
    width, hidden = size(3, 16), given("x", [size(4, 16), 3, size(6, 32), size(6, 32)])
    hidden = nn.Conv2D(3, width, 1)(hidden)
    for _ in range(size(2, 14)):
        hidden = F.relu(hidden + nn.BatchNorm2D(width)(nn.Conv2D(width, width, 3, padding=1)(hidden)))
    return classified(nn.Linear(width, 4)(F.adaptive_avg_pool2d(hidden, 1).flatten(1)))


def unet() -> Any:
    width, image = size(2, 12), given("x", [size(2, 8), 2, size(4, 48), size(4, 48)])

    def block(x: Any) -> Any:
        for _ in range(size(1, 3)):
            x = F.silu(nn.GroupNorm(2, width)(nn.Conv2D(x.shape[1], width, 3, padding=1)(x)))
        return x

    def level(x: Any, depth: int) -> Any:
        skip = block(x)
        if not depth:
            return skip
        low = F.interpolate(level(F.max_pool2d(skip, 2), depth - 1), scale_factor=2, mode="bilinear")
        return block(paddle.concat([skip, low], 1))

    return F.mse_loss(nn.Conv2D(width, 2, 1)(level(image, size(1, 3))), image)


def unrolled_lstm() -> Any:
    cell, state = nn.LSTMCell(size(3, 32), size(3, 128)), None
    for step in paddle.unbind(given("x", [size(2, 40), size(4, 256), size(3, 32)])):
        out, state = cell(step, state)
    return classified(out)


def pinn() -> Any:
    x, width = given("x", [size(8, 4096), 1]), size(4, 64)
    x.stop_gradient, u = False, x
    for _ in range(size(1, 8)):
        u = paddle.tanh(nn.Linear(u.shape[1], width)(u))
    u = nn.Linear(width, 1)(u)
    (slope,) = paddle.static.gradients(u, x)
    return (u * slope - paddle.sin(x)).square().mean()


def mixer() -> Any:
    tokens, width = size(3, 64), size(4, 96)
    hidden = given("x", [size(2, 32), tokens, width])
    for _ in range(size(2, 10)):
        hidden += paddle.einsum(
            "bnc,nm->bmc", nn.LayerNorm(width)(hidden), paddle.create_parameter([tokens] * 2, "float32")
        )
        hidden += nn.Linear(width, width)(F.gelu(nn.Linear(width, width)(hidden)))
    return classified(hidden.mean(1))


def ctc() -> Any:
    scores = nn.Linear(4, 5)(F.hardswish(nn.utils.weight_norm(nn.Linear(3, 4))(given("x", [6, 2, 3]))))
    lengths = [paddle.full([2], length, "int64") for length in (6, 2)]
    return F.ctc_loss(scores, paddle.assign(np.array([[1, 2], [3, 3]], "int32")), *lengths)


def detector() -> Any:
    image = given("x", [1, 2, 5, 5])
    features = ops.DeformConv2D(2, 2, 2)(image, nn.Conv2D(2, 8, 2)(image))
    boxes = paddle.assign(np.array([[0.2, 0.3, 2.5, 3.1], [1.1, 0.4, 3.3, 2.2]], "float32"))
    regions = ops.roi_align(F.leaky_relu(features), boxes, paddle.full([1], 2, "int32"), 2)
    return F.smooth_l1_loss(nn.Linear(8, 4)(regions.flatten(1)), given("y", [2, 4]))


def vision(make: Callable[..., Any]) -> Callable[[], Any]:
    return lambda: classified(make(num_classes=10)(given("x", [8, 3, 96, 96])))


def clipped_adamw(rate: float) -> Any:
    return optimizer.AdamW(rate, grad_clip=nn.ClipGradByGlobalNorm(1.0))


STEPS: dict[str, tuple[Callable[[], Any], Callable[[float], Any]]] = {
    "mlp": (mlp, optimizer.SGD),
    "transformer": (transformer, optimizer.AdamW),
    "convnet": (convnet, optimizer.Momentum),
    "unet": (unet, optimizer.RMSProp),
    "unrolled_lstm": (unrolled_lstm, clipped_adamw),
    "mixer": (mixer, optimizer.SGD),
    "pinn": (pinn, optimizer.Adam),
}
if IS_SMALL:
    STEPS |= {"ctc": (ctc, optimizer.Lamb), "detector": (detector, optimizer.Adagrad)}
    for name in ("Adadelta", "Adamax", "ASGD", "NAdam", "RAdam", "Rprop"):
        STEPS[name.lower()] = lambda: classified(F.mish(nn.Linear(3, 4)(given("x", [5, 3])))), getattr(optimizer, name)
else:
    STEPS["mobilenet_v2"] = vision(models.mobilenet_v2), optimizer.Momentum
    STEPS["densenet121"] = vision(models.densenet121), optimizer.Momentum


def save(folder: Path, name: str) -> None:
    BATCH.clear()
    paddle.seed(0)
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup), paddle.utils.unique_name.guard():
        loss = STEPS[name][0]()
        STEPS[name][1](1e-3).minimize(loss)
        paddle._pir_ops.fetch(loss, "loss", 0)
    if IS_SMALL:
        (folder / f"{name}.pir").write_text(str(program))
        return
    with paddle.static.scope_guard(paddle.static.Scope()):
        paddle.static.Executor(paddle.CPUPlace()).run(startup)
        paddle.static.save(program, str(folder / name))
    np.savez(folder / name, **BATCH)


def train(prefix: str, path: str) -> dict[str, Any]:
    program, executor, batch = (
        paddle.static.Program(),
        paddle.static.Executor(paddle.CPUPlace()),
        np.load(f"{prefix}.npz"),
    )
    core.deserialize_pir_program(path, program)
    (fetch,) = [op for op in program.global_block().ops if op.name() == "pd_op.fetch"]
    loss, scope = fetch.operand_source(0), paddle.static.Scope()
    program.global_block().remove_op(fetch)
    state = {
        **paddle.load(f"{prefix}.pdparams", return_numpy=True),
        **paddle.load(f"{prefix}.pdopt", return_numpy=True),
    }
    for name, array in state.items():
        scope.var(name).get_tensor().set(array, paddle.CPUPlace())
    paddle.seed(1)
    resident, losses, seconds, peaks = core.host_memory_stat_current_value("Allocated", 0), [], [], []
    for _ in range(4):
        core.host_memory_stat_reset_peak_value("Allocated", 0)
        start = time.process_time()
        losses.append(executor.run(program, dict(batch), [loss], scope=scope)[0].item())
        seconds.append(time.process_time() - start)
        peaks.append(core.host_memory_stat_peak_value("Allocated", 0) - resident)
    digest = zlib.crc32(b"".join(np.array(scope.find_var(name).get_tensor()).tobytes() for name in sorted(state)))
    # The least of each, since a thread of Paddle's frees buffers, and may be late.
    return {"peak_bytes": min(peaks), "seconds": min(seconds), "losses": losses, "state": digest}


def main() -> None:
    paddle.enable_static()
    command, place, *names = (word for word in sys.argv[1:] if word != "--small")
    for name in names or STEPS:
        if command == "save":
            save(Path(place), name)
        else:
            print(json.dumps(train(place, name)), flush=True)


if __name__ == "__main__":
    main()
