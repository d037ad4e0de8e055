"""Train one rank that pirc lowered, on gloo over the loopback address. Start it once for each rank, with one PORT.

python train_rank.py FOLDER RANK PORT STEPS

FOLDER holds rings.json, and for each rank rankN.json and rankN.npz, with its part of each input and parameter.
The parameters are written to trainedN.npz.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.base import core
from train_step import load_step

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
folder, (rank, port, count) = Path(sys.argv[1]), map(int, sys.argv[2:])
rings = json.loads((folder / "rings.json").read_text())
store = core.TCPStore("127.0.0.1", port, rank == 0, len(rings), 60)
for ring_id, members in rings[str(rank)].items():
    core.CommContextManager.create_gloo_comm_context(store, ring_id, members.index(rank), len(members))

paddle.enable_static()
program, outputs = load_step(str(folder / f"rank{rank}.json"))
arrays, scope = dict(np.load(folder / f"rank{rank}.npz")), paddle.static.global_scope()
inputs = [op.result(0) for op in program.global_block().ops if op.name() in ("pd_op.data", "builtin.parameter")]
state = [value.name for value in inputs if value.persistable]
for name in state:
    scope.var(name).get_tensor().set(arrays.pop(name), paddle.CPUPlace())
executor = paddle.static.Executor(paddle.CPUPlace())
for _ in range(count):
    print(*executor.run(program, arrays, outputs))
np.savez(folder / f"trained{rank}.npz", **{name: np.array(scope.find_var(name).get_tensor()) for name in state})
