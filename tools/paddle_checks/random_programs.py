"""Builds seeded random programs in Paddle, and records what Paddle makes of each. Needs g++.

usage: PADDLE_PYTHON tools/paddle_checks/random_programs.py FOLDER FIRST_SEED COUNT

It writes SEED_N.json, with a program on either side of Paddle's inplace pass and its no-need-buffer names.
"""

from __future__ import annotations

import ctypes
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

# The tap must be loaded first to stand in front of Paddle.
with tempfile.TemporaryDirectory() as scratch:
    subprocess.run(["g++", "-shared", "-fPIC", Path(__file__).with_name("tap.cc"), "-o", f"{scratch}/t.so"], check=True)
    tap = ctypes.CDLL(f"{scratch}/t.so", mode=ctypes.RTLD_GLOBAL)

import paddle
from paddle import _C_ops as ops
from paddle.nn import functional

WIDTH = 4
LIBRARY = ctypes.c_void_p(ctypes.CDLL(paddle.base.libpaddle.__file__)._handle)
Report = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p)


class Net(paddle.nn.Layer):  # type: ignore[misc]
    """Every value of the pool has the shape [batch, WIDTH]."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self.linear, self.layer_norm = paddle.nn.Linear(WIDTH, WIDTH), paddle.nn.LayerNorm(WIDTH)
        self.batch_norm = paddle.nn.BatchNorm1D(WIDTH)
        self.row = self.create_parameter([1, WIDTH])
        self.random = random.Random(seed)

    def build(self, x: Any, y: Any) -> list[Any]:
        self.random.seed(self.seed)
        self.writes, self.branches = self.random.random() < 0.5, self.random.random() < 0.5
        pool = self.grow([x, y], self.random.randint(3, 16), 0)
        return [pool[-1] * 1.5, *self.random.sample(pool[2:], self.random.randint(0, 2))]

    def pick(self, pool: list[Any]) -> Any:
        return self.random.choice(pool[-2:] if self.random.random() < 0.6 else pool)

    def grow(self, outer: list[Any], steps: int, depth: int) -> list[Any]:
        pool = list(outer)
        for _ in range(steps):
            a, b, chance = self.pick(pool), self.pick(pool), self.random.random()
            if chance < 0.15 and self.branches and depth < 2:
                pool += self.random.choice([self.branch, self.loop])(pool, depth + 1)
            elif chance > 0.85 and self.writes:
                write, operands = self.random.choice([(ops.relu_, [a]), (ops.tanh_, [a]), (ops.add_, [a, b])])
                pool.append(write(*operands))
                if self.random.random() < 0.7:
                    pool = [pool[-1] if value is a else value for value in pool]
            else:
                pool.append(self.random.choice(self.steps(a, b))())
        return pool

    def steps(self, a: Any, b: Any) -> list[Callable[[], Any]]:
        unary = [paddle.tanh, paddle.abs, paddle.sin, paddle.assign, functional.relu, functional.sigmoid]
        unary += [functional.softmax, functional.leaky_relu, functional.silu, self.linear, self.layer_norm]
        statistics = self.batch_norm._mean, self.batch_norm._variance
        return [
            *(partial(function, a) for function in (*unary, self.batch_norm)),
            *(partial(function, a, b) for function in (paddle.add, paddle.subtract, paddle.multiply) * 2),
            lambda: paddle.scale(a, self.random.choice([1.0, 0.5])),
            lambda: a + self.row,
            lambda: paddle.tanh(self.row) * a,
            lambda: paddle.full([1, WIDTH], 0.5) + a,
            lambda: paddle.full([1, WIDTH], 0.5).tanh().add(a.mean(0, keepdim=True)) + b,
            lambda: a.detach(),
            lambda: paddle.add_n([a, b]),
            lambda: paddle.where(a > 0.25, a, b),
            lambda: paddle.full_like(a, 0.5) + b,
            lambda: ops.cast(a, paddle.float32),
            lambda: a.astype("float64").tanh().astype("float32"),
            lambda: a.reshape([-1]).tanh().reshape([-1, WIDTH]),
            lambda: a.unsqueeze(1).flatten(1),
            lambda: a.unsqueeze(0).sin().squeeze(0),
            lambda: a.transpose([1, 0]).tanh().transpose([1, 0]),
            lambda: paddle.concat([part.tanh() for part in paddle.split(a, 2, 1)], 1),
            lambda: functional.dropout(a, 0.25),
            lambda: ops.batch_norm(a, *statistics, None, None, True, 0.9, 1e-5, "NCHW", True, False)[0],
        ]

    def branch(self, pool: list[Any], depth: int) -> list[Any]:
        def arm() -> list[Any]:
            inner = self.grow(pool, self.random.randint(0, 3), depth)
            return [inner[-1], self.pick(inner)]

        return list(paddle.static.nn.cond(self.pick(pool).sum() > 0.3, arm, arm))

    def loop(self, pool: list[Any], depth: int) -> list[Any]:
        def body(iteration: Any, *carried: Any) -> list[Any]:
            inner = self.grow([*pool, *carried], self.random.randint(1, 4), depth)
            return [iteration + 1, inner[-1], self.pick(inner)]

        initial = [paddle.zeros([1], "int64"), self.pick(pool), self.pick(pool)]
        return list(paddle.static.nn.while_loop(lambda iteration, *_: iteration < 2, body, initial)[1:])


def _specs(seed: int) -> list[Any]:
    shape = [[3, WIDTH], [-1, WIDTH]][seed // 4 % 2]
    return [paddle.static.InputSpec(shape, name=name) for name in "xy"]


def _traced(net: Net, seed: int) -> Any:
    build = paddle.jit.not_to_static(lambda x, y: net.build(x, y))

    def forward(x: Any, y: Any) -> Any:
        return build(x, y)

    net.forward = forward
    return paddle.jit.to_static(net, input_spec=_specs(seed), full_graph=True, backend=None)


def run_traced(seed: int) -> None:
    """A forward program with exports, and a backward one with keyword arguments."""
    inputs = [paddle.randn([3, WIDTH]) for _ in "xy"]
    for tensor in inputs:
        tensor.stop_gradient = False
    outputs = _traced(Net(seed), seed)(*(tensor * 1 for tensor in inputs))
    paddle.add_n([output.sum() for output in outputs]).backward()


def run_static(seed: int) -> None:
    """One program, with its gradients and an optimiser half of the time."""
    paddle.enable_static()
    outputs = Net(seed).build(*(paddle.static.data(spec.name, spec.shape) for spec in _specs(seed)))
    if seed % 4 == 1:
        optimiser = random.Random(seed).choice(["SGD", "Momentum", "Adam", "AdamW"])
        getattr(paddle.optimizer, optimiser)(0.1).minimize(outputs[0].mean())
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    executor.run(feed={name: np.ones((3, WIDTH), "float32") for name in "xy"}, fetch_list=outputs)


def record_inplace(folder: Path, seed: int) -> None:
    numbers = count()

    def write(names: bytes, before: bytes, after: bytes) -> None:
        record = {"names": names.decode().split(), "before": before.decode(), "after": after.decode()}
        record["version"] = paddle.__version__.rpartition(".")[0]
        (folder / f"{seed}_{next(numbers)}.json").write_text(json.dumps(record))

    report = Report(write)
    tap.start(LIBRARY, report)
    (run_static if seed % 2 else run_traced)(seed)


def main() -> None:
    folder, first, seed_count = sys.argv[1:]
    os.environ["stride_in_no_check_dy2st_diff"] = "1"  # noqa: SIM112  (how eager mode would differ is of no concern)
    for seed in range(int(first), int(first) + int(seed_count)):
        # Paddle cannot build or run every program, and crashes on some.
        if os.fork() == 0:
            signal.alarm(60)
            paddle.seed(seed)
            try:
                record_inplace(Path(folder), seed)
            except Exception as error:
                print(f"seed {seed}: {' '.join(str(error).split())[-200:]}", file=sys.stderr)
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main()
