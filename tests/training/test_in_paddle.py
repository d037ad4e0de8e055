"""What pirc wrote goes back to real Paddle and trains, by the scripts that the manual names."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import program_inputs
from pirc.check.shards import counterparts, piece_for
from pirc.interp.interpreter import run
from pirc.ops.distributed import layout_of
from tests.engines.support import REAL_PADDLE, needs_paddle
from tests.support import CORPUS, ROOT, SAMPLES

pytestmark = needs_paddle
PEER = ROOT / "benchmarks" / "peers" / "paddle_steps.py"


def in_paddle(*arguments):
    done = subprocess.run([REAL_PADDLE, *map(str, arguments)], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_recomputed_steps_train_to_the_same_bits_in_less_memory(cli, tmp_path):
    """One has dropouts, and the other running statistics."""
    names = "transformer", "convnet"
    in_paddle(PEER, "save", tmp_path, *names)
    for name in names:
        step, edited = tmp_path / f"{name}.json", tmp_path / "edited" / f"{name}.json"
        cli("opt", step, "-p", "recompute,share-constants,cse,fold-shapes,drop-identity,dce", "-o", edited)
        before, after = map(json.loads, in_paddle(PEER, "train", tmp_path / name, step, edited))
        assert (after["losses"], after["state"]) == (before["losses"], before["state"])
        assert after["peak_bytes"] < 0.6 * before["peak_bytes"]
    lines = in_paddle(SAMPLES / "train_step.py", edited, tmp_path / name, tmp_path / f"{name}.npz", 3)
    assert list(map(float, lines)) == pytest.approx(before["losses"][:3], rel=1e-6)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.skipif(sys.platform != "linux", reason="the script names Linux's loopback interface")
@pytest.mark.parametrize("case", ["data_parallel", "columns_then_rows"])
def test_two_ranks_train_on_gloo_as_the_whole_program_does(cli, tmp_path, case):
    source, steps, random = CORPUS / "ranks" / case / "dist.pir", 3, np.random.default_rng(0)
    whole = pirc.load(source)
    ports = {port.name: port.value for port in program_inputs(whole)}
    start = {name: np.asarray(random.uniform(0.1, 0.4, value.type.shape), np.float32) for name, value in ports.items()}
    cli("split", source, "--ranks", "-o", tmp_path)
    for rank in (0, 1):
        cli("opt", tmp_path / f"rank{rank}.pir", "-o", tmp_path / f"rank{rank}.json")
        pieces = {name: piece_for(start[name], layout_of(value), rank) for name, value in ports.items()}
        np.savez(tmp_path / f"rank{rank}.npz", **pieces)
    port = free_port()
    with ExitStack() as stack:
        commands = ([REAL_PADDLE, SAMPLES / "train_rank.py", tmp_path, rank, port, steps] for rank in (0, 1))
        ranks = [subprocess.Popen(list(map(str, command))) for command in commands]
        for process in ranks:
            stack.callback(process.kill)
        assert [process.wait(100) for process in ranks] == [0, 0]
    state = start
    for _ in range(steps):
        state = run(whole, state).inputs
    trained = [np.load(tmp_path / f"trained{rank}.npz") for rank in (0, 1)]
    assert not np.allclose(state["down"], start["down"])
    for name in trained[0]:
        for _, expected, got in counterparts(
            state[name], layout_of(ports[name]), {0: trained[0][name], 1: trained[1][name]}
        ):
            np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-6)
