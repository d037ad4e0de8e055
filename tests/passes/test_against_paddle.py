"""Each pass does at least what Paddle's does, and keeps the numbers where Paddle's does not."""

import json
from collections import Counter

import numpy as np
import pytest

import pirc
from tests.support import CORPUS, case_id, cases, read

ELSEWHERE = ("mix2dist", "dist2dense")
ONLY_OURS_REWRITES = ("conv_bias_bn", "dropout_misses", "fc_misses", "silu_misses")


def op_counts(path):
    """With each product that a scale reads, since moving a scale changes no count of ops."""
    ops = pirc.load(path).walk()
    scaled = [user for op in ops if op.name == "pd_op.matmul" for user in op.result.users if user.name == "pd_op.scale"]
    return Counter(op.name for op in ops) + Counter({"scaled product": len(scaled)})


def does_as_much(before, ours, paddles):
    fused = [name for name in paddles if name.startswith(("pd_op.fused_", "pd_op.fc", "pd_op.swish"))]
    rarer = [name for name in before if paddles[name] < before[name]]
    return all(ours[name] <= paddles[name] for name in rarer) and all(ours[name] >= paddles[name] for name in fused)


@pytest.mark.parametrize("folder", [f for f in cases("passes/*/*") if f.parent.name not in ELSEWHERE], ids=case_id)
def test_does_at_least_what_paddle_does_and_keeps_the_results(cli, tmp_path, folder):
    options = json.loads(read(folder / "case.json")).get("options", "")
    before, out = folder / "before.pir", tmp_path / "out.pir"
    cli("opt", before, "-p", f"{folder.parent.name}{{{options}}}", "-o", out)
    if read(before) == read(folder / "after.pir"):
        assert (read(out) != read(before)) == (folder.name in ONLY_OURS_REWRITES)
    else:
        counts, afters = op_counts(before), list(map(op_counts, folder.glob("after*.pir")))
        assert any(does_as_much(counts, op_counts(out), after) for after in afters)
        assert not any(does_as_much(counts, counts, after) for after in afters), "doing nothing would pass"
    if "upstream" not in folder.name:  # too large to run quickly; `p7_small` is the same pattern
        differences = json.loads(cli("check", before, out, "--json", status=None).out)["differences"]
        assert [difference["kind"] for difference in differences] == (["input"] if options else [])


@pytest.mark.parametrize("folder", cases("passes/fused_linear*/miss_*"), ids=case_id)
def test_fuses_no_gradient_that_paddle_rightly_leaves(cli, folder):
    cli("opt", folder / "before.pir", "-p", "fuse-linear-grad", "--expect", folder / "after.pir")


@pytest.mark.parametrize("folder", cases("passes/fused_linear*/p7_*"), ids=case_id)
def test_reshape_matmul_add_prints_exactly_what_paddle_prints(cli, folder):
    assert cli("opt", folder / "before.pir", "-p", "fuse-linear-grad", "--renumber").out == read(folder / "after.pir")


@pytest.mark.parametrize("folder", cases("passes_unsound/*"), ids=case_id)
def test_avoids_the_traps_of_paddles_pass(cli, tmp_path, folder):
    name = json.loads(read(folder / "case.json"))["pass"]
    pipeline = name + "{overwrite-inputs=true}" * (name == "fused_linear_param_grad_add_pass")
    cli("opt", folder / "before.pir", "-p", name, "--check")
    if (folder / "expected.npz").exists():
        cli("opt", folder / "before.pir", "-p", pipeline, "-o", tmp_path / "out.pir")
        cli("run", tmp_path / "out.pir", "--inputs", folder / "inputs.npz", "-o", tmp_path / "got.npz")
        with np.load(tmp_path / "got.npz") as got, np.load(folder / "expected.npz") as expected:
            for key in expected:
                np.testing.assert_allclose(got[key], expected[key], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("path", cases("programs/*/*.pir"), ids=case_id)
def test_every_pass_accepts_every_kind_of_program(cli, path):
    text = cli("opt", path, "-p", "simplify,fuse,inplace{mode=max}", "--remarks").out
    cli("verify", "-", stdin=text.encode())


def test_folded_weights_replace_the_old_ones():
    program = pirc.load(CORPUS / "models/convnet_33/model.json")
    pirc.run_passes(program, "simplify")
    assert not program.find("pd_op.batch_norm_", "pd_op.reshape", "pd_op.sqrt")
    assert len(program.find("builtin.parameter")) == 6
