"""Builds, through Paddle's API, programs of the forms that Paddle tests its GPU fusions on, at small sizes.

    PADDLE_PYTHON -m tools.paddle_checks.fusion_programs tests/corpus/fusions

Each `PASS/CASE.pir` gets a `CASE.paddle.pir` beside it, if Paddle's own pass changes it in this build.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle.nn import functional
from paddle.static import data

Tensor = Any
HALF = "float64"  # a CPU build refuses float16, so this stands for it until the text is written


def _weight(name: str, shape: list[int], dtype: str) -> Tensor:
    return paddle.pir.core.create_parameter(dtype, shape, name, initializer=paddle.nn.initializer.Constant(1))


def _heads_first(x: Tensor) -> Tensor:
    return paddle.transpose(x, [0, 2, 1, 3])


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scales_q: bool, casts: bool = False) -> Tensor:
    factor = q.shape[-1] ** -0.5
    scores = paddle.matmul(paddle.scale(q, factor) if scales_q else q, paddle.transpose(k, [0, 1, 3, 2]))
    scores = scores if scales_q else paddle.scale(scores, factor)
    scores = scores if mask is None else paddle.add(scores, mask)
    weights = functional.softmax(scores.cast("float32")).cast(HALF) if casts else functional.softmax(scores)
    return _heads_first(paddle.matmul(weights, v))


def flash(scales_q: bool, casts: bool, has_mask: bool = True) -> Tensor:
    q, k, v = (_heads_first(data(name, [1, 16, 2, 16], HALF)) for name in "qkv")
    return _attend(q, k, v, data("mask", [1, 2, 16, 16], HALF) if has_mask else None, scales_q, casts)


def flash_packed() -> Tensor:
    packed = paddle.transpose(data("x", [1, 16, 3, 2, 16], HALF), [2, 0, 3, 1, 4])
    return _attend(packed[0], packed[1], packed[2], None, scales_q=False)


def vision_transformer() -> Tensor:
    x, bias = data("x", [1, 16, 32], "float32"), data("bias", [96], "float32")
    layer = paddle.add(paddle.matmul(x, _weight("w", [32, 96], "float32")), bias)
    packed = paddle.transpose(paddle.reshape(layer, [1, 16, 3, 4, 8]), [2, 0, 3, 1, 4])
    return paddle.reshape(_attend(packed[0], packed[1], packed[2], None, scales_q=False), [1, 16, 32])


def self_attention(has_mask: bool) -> Tensor:
    x = data("x", [2, 16, 32], "float32")
    layers = [
        paddle.matmul(x, _weight(f"w{n}", [32, 32], "float32")) + _weight(f"b{n}", [32], "float32") for n in "qkv"
    ]
    q, k, v = (_heads_first(paddle.reshape(layer, [0, 0, 4, 8])) for layer in layers)
    mask = data("mask", [2, 1, 1, 16], "float32") if has_mask else None
    return paddle.reshape(_attend(q, k, v, mask, scales_q=True), [0, 0, 32])


def rope() -> list[Tensor]:
    q, k = (data(name, [2, 8, 2, 16], "float32") for name in "qk")
    positions = data("position_ids", [2, 8], "int64")
    cos, sin = (data(name, [1, 8, 1, 16], "float32").squeeze([0, 2])[positions].unsqueeze(2) for name in ("cos", "sin"))
    return [x * cos + paddle.concat([-x[..., 8:], x[..., :8]], -1) * sin for x in (q, k)]


def conv(has_residual: bool, has_relu: bool) -> Tensor:
    out = functional.conv2d(data("x", [3, 1, 8, 8], "float32"), _weight("w", [32, 1, 3, 3], "float32"), padding=1)
    out = paddle.add(out, _weight("b", [1, 32, 1, 1], "float32"))
    out = paddle.add(data("residual", [3, 32, 8, 8], "float32"), out) if has_residual else out
    return functional.relu(out) if has_relu else out


def group_norm(has_silu: bool) -> list[Tensor]:
    total = paddle.add(data("x", [2, 6, 4, 2], HALF), data("residual", [1, 6, 1, 1], HALF))
    out = functional.group_norm(total, 2, 1e-5, _weight("w", [6], HALF), _weight("b", [6], HALF))
    return [functional.silu(out) if has_silu else out, total]


def linear() -> Tensor:
    product = paddle.matmul(data("x", [3, 16], HALF), _weight("w", [16, 8], HALF))
    return functional.relu(paddle.add(product, _weight("b", [8], HALF)))


CASES: dict[str, Callable[[], Tensor]] = {
    "fused_flash_attn_pass/scaled_q": partial(flash, True, False),
    "fused_flash_attn_pass/scaled_q_cast": partial(flash, True, True),
    "fused_flash_attn_pass/scaled_scores": partial(flash, False, False),
    "fused_flash_attn_pass/scaled_scores_cast": partial(flash, False, True),
    "fused_flash_attn_pass/no_mask": partial(flash, False, False, False),
    "fused_flash_attn_pass/packed": flash_packed,
    "multihead_matmul_fuse_pass/vision_transformer": vision_transformer,
    "multihead_matmul_fuse_pass/masked": partial(self_attention, True),
    "multihead_matmul_fuse_pass/no_mask": partial(self_attention, False),
    "fused_rotary_position_embedding_pass/position_ids": rope,
    "conv2d_add_fuse_pass/bias": partial(conv, False, False),
    "conv2d_add_act_fuse_pass/relu": partial(conv, False, True),
    "conv2d_add_act_fuse_pass/residual_relu": partial(conv, True, True),
    "add_norm_fuse_pass/group_norm": partial(group_norm, False),
    "add_norm_fuse_pass/group_norm_silu": partial(group_norm, True),
    "matmul_add_act_fuse_pass/float16": linear,
}


def write_case(path: Path, build: Callable[[], Tensor]) -> None:
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        for index, output in enumerate(paddle.utils.flatten(build())):
            paddle._pir_ops.fetch(paddle.assign(output), f"out{index}", index)
    path.parent.mkdir(parents=True, exist_ok=True)
    before = str(program)
    path.with_suffix(".pir").write_text(before.replace("f64>", "f16>").replace(HALF, "float16"))
    manager = paddle.pir.PassManager(3)
    manager.add_pass(path.parent.name, {})
    manager.run(program)
    if str(program) != before and HALF not in before:
        path.with_suffix(".paddle.pir").write_text(str(program))


if __name__ == "__main__":
    paddle.enable_static()
    for name, build in CASES.items():
        write_case(Path(sys.argv[1]) / name, build)
