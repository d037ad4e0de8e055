"""Builds auto-parallel training programs through Paddle's API, and has Paddle lower them. No process communicates.

    PADDLE_PYTHON -m tools.paddle_checks.distributed_programs tests/corpus/ranks

Each folder gets `dist.pir`, Paddle's `rankN.pir` and `rings.json`, and `resharded0.pir`: rank 0 before `dist2dense`.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
from paddle.distributed.auto_parallel.static import mix_to_dist_pass, pir_pass, process_group
from paddle.nn import functional

Tensor = Any
R, S = dist.Replicate(), dist.Shard


class Mesh:
    def __init__(self, *shape: int, first: int = 0) -> None:
        self.mesh = dist.ProcessMesh(first + np.arange(np.prod(shape)).reshape(shape))

    def data(self, name: str, shape: list[int], *placements: Any) -> Tensor:
        return dist.shard_tensor(paddle.static.data(name, shape), self.mesh, list(placements))

    def weight(self, name: str, shape: list[int], *placements: Any) -> Tensor:
        whole = paddle.pir.core.create_parameter("float32", shape, name, initializer=paddle.nn.initializer.Constant(1))
        return dist.shard_tensor(whole, self.mesh, list(placements))

    def take(self, x: Tensor, *placements: Any) -> Tensor:
        return dist.reshard(x, self.mesh, list(placements))


def tensor_parallel() -> Tensor:
    mesh = Mesh(2, 2)
    hidden = functional.gelu(mesh.data("x", [4, 8], S(0), R) @ mesh.weight("up", [8, 16], R, S(1)))
    return paddle.tanh(hidden @ mesh.weight("down", [16, 8], R, S(0)))


def sequence_parallel() -> Tensor:
    mesh = Mesh(2, 2)
    x = mesh.data("x", [4, 6, 8], S(0), S(1))
    normed = functional.layer_norm(x, [8], mesh.weight("gain", [8], R, R), mesh.weight("shift", [8], R, R))
    hidden = functional.gelu(mesh.take(normed, S(0), R) @ mesh.weight("up", [8, 16], R, S(1)))
    return x + mesh.take(hidden @ mesh.weight("down", [16, 8], R, S(0)), S(0), S(1))


def sharded_parameters() -> Tensor:
    mesh = Mesh(2)
    hidden = functional.gelu(mesh.data("x", [4, 8], S(0)) @ mesh.weight("up", [8, 16], S(0)))
    return hidden @ mesh.weight("down", [16, 8], S(0))


def pipeline() -> Tensor:
    first, second = Mesh(2), Mesh(2, first=2)
    hidden = functional.gelu(first.data("x", [4, 8], S(0)) @ first.weight("up", [8, 16], R))
    return second.take(hidden, S(0)) @ second.weight("down", [16, 8], R)


def rows_to_columns() -> Tensor:
    mesh = Mesh(2)
    x = mesh.data("x", [4, 8], S(0))
    both = paddle.concat([x @ mesh.weight("left", [8, 4], R), x @ mesh.weight("right", [8, 4], S(1))], 1)
    return paddle.tanh(mesh.take(both, S(1)) @ mesh.weight("down", [8, 8], R))


def data_parallel() -> Tensor:
    mesh = Mesh(2)
    return functional.gelu(mesh.data("x", [4, 8], S(0)) @ mesh.weight("up", [8, 16], R)) @ mesh.weight(
        "down", [16, 8], R
    )


def columns_then_rows() -> Tensor:
    mesh = Mesh(2)
    hidden = functional.gelu(mesh.data("x", [4, 8], R) @ mesh.weight("up", [8, 16], S(1)))
    return paddle.tanh(0.1 * mesh.take(hidden @ mesh.weight("down", [16, 8], S(0)), R))


# With the number of ranks.
CASES: list[tuple[Callable[[], Tensor], int]] = [
    (tensor_parallel, 4), (sequence_parallel, 4), (sharded_parameters, 2), (pipeline, 4), (rows_to_columns, 2),
    (data_parallel, 2), (columns_then_rows, 2),
]  # fmt: skip


def _training_program(forward: Callable[[], Tensor]) -> Any:
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        loss = paddle.mean(paddle.square(forward()))
        paddle._pir_ops.set_persistable_value(loss, "loss")
    mix_to_dist_pass.apply_mix2dist_pass(program)
    with paddle.static.program_guard(program, startup):
        paddle.optimizer.SGD(0.1).minimize(loss)
    mix_to_dist_pass.apply_mix2dist_pass(program)
    return program


def _write_rank(forward: Callable[[], Tensor], folder: Path, rank: int) -> None:
    """Prints the rank's rings."""
    paddle.enable_static()
    program = _training_program(forward)
    (folder / "dist.pir").write_text(str(program))
    pir_pass.apply_partition_pass(program)
    pir_pass.ReshardPasses.apply_reshard_pass(program)
    pir_pass.RemovePasses.remove_other_rank_op_pass(program)
    pir_pass.RemovePasses.remove_other_rank_input_output_pass(program)
    if rank == 0:
        (folder / "resharded0.pir").write_text(str(program))
    paddle.base.libpaddle.pir.apply_dist2dense_pass(program)
    (folder / f"rank{rank}.pir").write_text(str(program))
    groups = process_group.get_all_process_groups()
    print(json.dumps({group.id: group.ranks for group in groups if f"ring_id:{group.id}," in str(program)}))


def _write_case(name: str, count: int, root: Path) -> None:
    """A process has one rank, which it takes from its environment."""
    (root / name).mkdir(parents=True, exist_ok=True)
    rings = {}
    for rank in range(count):
        place = {"PADDLE_TRAINER_ID": str(rank), "PADDLE_TRAINERS_NUM": str(count)}
        printed = subprocess.check_output([sys.executable, __file__, root, name], env={**os.environ, **place})
        rings[rank] = json.loads(printed.splitlines()[-1])
    (root / name / "rings.json").write_text(json.dumps(rings) + "\n")


if __name__ == "__main__":
    for forward, count in CASES:
        if not sys.argv[2:]:
            _write_case(forward.__name__, count, Path(sys.argv[1]))
        elif sys.argv[2] == forward.__name__:
            _write_rank(forward, Path(*sys.argv[1:]), int(os.environ["PADDLE_TRAINER_ID"]))
