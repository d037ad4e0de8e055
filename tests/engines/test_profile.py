"""`run --profile` and `check --profile`."""

import json
from types import SimpleNamespace

import pytest

from pirc.cli.reports.profile import show_profile
from pirc.engines.client import Outcome
from pirc.profiling.profile import profile_of
from pirc.profiling.race import Race
from tests.engines.support import REAL_PADDLE, needs_paddle
from tests.support import SAMPLES, data, fetch, ints, model_of, parameter
from tests.targets.support import saved

TWO_BRANCHES = f"""
    {data("x", "1x16x64x64xf32")}
    {parameter("narrow", "8x16x1x1xf32")}
    {parameter("wide", "32x16x7x7xf32")}
    (%a) = conv2d (%x, %narrow) {{struct_name:"/Net/A/"}}
    (%b) = conv2d (%x, %wide) {{struct_name:"/Net/B/"}}
    (%rb) = relu (%b)
    (%ra) = relu (%a)
    {ints("axes", 2, 3)}
    (%y) = mean (%ra, %axes) {{keepdim:true}}
    {fetch("y")}
    {fetch("rb")}"""

X, A, B, Y = (f"cpu_tensor<1x{sizes}xf32>" for sizes in ("16x64x64", "8x64x64", "32x58x58", "8x1x1"))
KERNEL = '"onednn_kernel.phi_kernel"'
LOG = f"""IR after lowering = {{
    (%0) = "data(phi_kernel)" () {{name:"x",op_name:"pd_op.data",struct_name:"pirc 0"}} : () -> {X}
    (%1) = {KERNEL} (%0) {{op_name:"onednn_op.fused_conv2d"}} : ({X}) -> {B}
    (%2) = {KERNEL} (%0) {{op_name:"onednn_op.fused_conv2d"}} : ({X}) -> {A}
    (%3) = {KERNEL} (%2) {{op_name:"onednn_op.mean",struct_name:"pirc 8"}} : ({A}) -> {Y}
    (%4) = "onednn_to_paddle_layout(phi_kernel)" (%1) {{op_name:"pd_op.onednn_to_paddle_layout"}} : ({B}) -> {B}
}}

onednn_verbose,v1,1000.1,primitive,exec,cpu,reorder,jit:uni,undef,src:f32 dst:f32,,,1x16x64x64,2
onednn_verbose,v1,1002.2,primitive,exec,cpu,convolution,brg_conv_fwd:avx2,forward_inference,src:f32,,,mb1,6
onednn_verbose,v1,1011.1,primitive,exec,cpu,reduction,ref:any,undef,src:f32 dst:f32,,,1x8x64x64:1x8x1x1,2.5
"""


def traced(*milliseconds):
    names, events, now = ["fused_conv2d", "fused_conv2d", "mean", "onednn_to_paddle_layout"], [], 1000
    for name, length in zip(names, milliseconds, strict=True):
        events.append([f"onednn_op.{name}", now * 1e6, (now := now + length) * 1e6, []])
    return {"seconds": sum(milliseconds) / 1e3, "events": events}


def test_each_op_gets_its_least_time_its_line_and_its_kernels(capsys):
    measured = {"runs": [traced(10, 9, 3, 0.5), traced(12, 1, 3, 0.5)], "logged": traced(10, 1, 3, 0.5)}
    engine = SimpleNamespace(name="onednn", title="Paddle", paddle=SimpleNamespace(threads=1))
    profile = profile_of(model_of(TWO_BRANCHES), Outcome(log=LOG, measured=measured), engine)
    rows = [(e.source.line, round(e.seconds * 1e3, 1), round(e.layout_seconds * 1e3, 1)) for e in profile.entries]
    assert rows == [(6, 10, 2.5), (10, 3, 0), (5, 1, 0), (6, 0.5, 0.5)]
    assert [entry.is_scalar for entry in profile.entries] == [False, True, False, False]
    show_profile(profile, top=2)
    out = " ".join(capsys.readouterr().out.split())
    assert "takes 16.50 ms" in out and "scalar kernel for 1 op: 3.00 ms (21%)" in out
    assert "69% fused_conv2d 6 25% layout, conv2d + relu /Net/B/" in out and "2 more" in out


@pytest.mark.parametrize(
    ("ratios", "is_above_noise"),
    [
        ([2, 2.1, 1.9, 2, 2.2, 1.8], True),
        ([0.5] * 19 + [3], True),
        ([1.5, 1.4, 1.6, 1.5, 1.3, 0.9], False),  # five of six happen by chance
        ([1.01] * 100, False),
    ],
)
def test_a_difference_must_be_steady_and_large_enough(ratios, is_above_noise):
    assert Race.of("onednn", [(ratio, 1) for ratio in ratios]).is_above_noise == is_above_noise


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--profile"], "--profile goes with --paddle"),
        (["run", "--threads", "2"], "--threads goes with --paddle"),
        (["run", "--top", "2"], "--top goes with"),
        (["check", "--profile", "--paddle", "python"], "--profile goes with two programs"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, words, message):
    assert message in cli(*words, SAMPLES / "mlp.pir", status=2).err


@needs_paddle
@pytest.mark.parametrize("engine", ["executor", "onednn"])
def test_paddles_ops_are_traced_to_their_lines(cli, tmp_path, engine):
    saved(TWO_BRANCHES, tmp_path)
    options = ["--random-inputs", "--paddle", REAL_PADDLE, "--engine", engine, "--threads", "2", "--profile", "--json"]
    entries = json.loads(cli("run", tmp_path / "model.json", *options).out)["profile"]
    assert {(each["line"], each["layer"]) for each in entries if "conv2d" in each["op"]} == {
        (5, "/Net/A/"),
        (6, "/Net/B/"),
    }
    assert [each["line"] for each in entries if each["scalar_kernel"]] == [10] * (engine == "onednn")


@needs_paddle
def test_equal_models_are_timed_in_the_engine_that_is_named(cli):
    listing = SAMPLES / "mlp.pir"
    report = json.loads(
        cli("check", listing, listing, "--paddle", REAL_PADDLE, "--trials", "1", "--profile", "--json").out
    )
    (timing,) = report["timings"]
    assert timing["engine"] == "executor" and timing["rounds"] >= 6
    assert 0 < timing["low"] <= timing["speedup"] <= timing["high"]
