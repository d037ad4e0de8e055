"""What `opt --target` spells another way because it is slow, or takes too much memory."""

import json

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.engines.client import Engine
from pirc.engines.packing import packed
from pirc.profiling.profile import run_profiled
from pirc.text.printer import print_program
from tests.engines.support import needs_paddle
from tests.support import data, fetch, ints, model_of, parameter
from tests.targets.support import cure, faults_of, feed_for, outputs_of, saved

IMAGE = data("x", "-1x16x16x16xf32")
CONVOLVED = f"{IMAGE}\n{parameter('w', '16x16x1x1xf32')}\n(%c) = conv2d (%x, %w)\n(%r) = tanh (%c)"
POOL = 'strides:[2,2],paddings:[1,1],ceil_mode:false,exclusive:true,data_format:"NCHW",pooling_type:"max"'
POOL += ',global_pooling:false,adaptive:false,padding_algorithm:"EXPLICIT"'


def product(x, y):
    return f"{data('x', x + 'xf32')}\n{data('s', y + 'xf32')}\n(%y) = multiply (%x, %s)"


def scores(mask):
    return f"""{data("x", "2x4x32x8xf32")}\n{data("s", mask + "xf32")}
        (%m) = matmul (%x, %x) {{transpose_y:true}}\n(%y) = add (%m, %s)"""


def reflected(mode):
    return f"""{CONVOLVED}\n{ints("two", 2)}\n{ints("too", 2)}\n{ints("sizes", 1, 2, 3, 0, 0, 0)}
        (%deep) = unsqueeze (%r, %two)
        (%padded) = pad3d (%deep, %sizes) {{mode:"{mode}",pad_value:0,data_format:"NCDHW"}}
        (%y) = squeeze (%padded, %too)"""


# The listing, and a piece of the text that it becomes.
SLOW = {
    "blocked operand": (
        f"""{CONVOLVED}\n{data("small", "-1x16x8x8xf32")}\n{parameter("up", "16x1x2x2xf32")}\n{ints("size")}
        (%large) = conv2d_transpose (%small, %up, %size) {{strides:[2,2],groups:16}}
        (%y) = add (%large, %r)""",
        '"pd_op.add" (%r, ',
    ),
    "plain operand first": (f"{CONVOLVED}\n(%y) = multiply (%x, %r)", '"pd_op.multiply" (%r, %x)'),
    "modulated filter": (product("1x16x16x3x3", "1x1x16x1x1"), "-> tensor<1x1x16x3x3xf32>"),
    "number for each sample": (product("8x16x32", "8x1x1"), "-> tensor<8x16x1xf32>"),
    "open axes": (product("-1x16x-1x16", "1x16x1x16"), "pd_op.shape64"),
    "outer product": (product("64x1", "1x64"), "pd_op.expand"),
    "bias by head, and mask": (product("1x4x-1x-1", "-1x1x1x-1"), "pd_op.expand"),
    "both slow to broadcast": (product("4x1x16x1x8", "1x8x1x16x1"), "pd_op.expand"),
    "causal mask": (scores("1x1x32x32"), "pd_op.numel"),
    "number for each query": (scores("2x4x32x1"), "pd_op.numel"),
    "mask from a few channels": (
        f"""{CONVOLVED}\n{parameter("up", "16x2x2x2xf32")}\n{ints("size")}
        (%y) = conv2d_transpose (%r, %up, %size) {{strides:[2,2]}}""",
        "pd_op.pixel_shuffle",
    ),
    "rows of a convolution": (f"{CONVOLVED}\n{data('s', '1x16x16x1xf32')}\n(%y) = add (%r, %s)", "pd_op.expand"),
    "mean of pixels": (f"{CONVOLVED}\n{ints('axes', -1, 2)}\n(%y) = mean (%r, %axes) {{keepdim:false}}", "pool2d"),
    "largest of a row": (f"{CONVOLVED}\n{ints('axes', 3)}\n(%y) = max (%r, %axes) {{keepdim:true}}", "reshape"),
    **{
        f"sum with axes of size 1, keepdim {keepdim}": (
            f"{data('x', '64x64x1xf32')}\n{ints('axes', 1, 2)}\n(%y) = sum (%x, %axes) {{keepdim:{keepdim}}}",
            "value:[1]",
        )
        for keepdim in ("true", "false")
    },
    "one channel": (
        f"""{data("x", "1x2x48x48xf32")}\n{parameter("w", "1x2x1x1xf32")}\n{data("s", "1x1x1x1xf32")}
        (%c) = conv2d (%x, %w)\n(%y) = multiply (%c, %s)""",
        "pd_op.reshape",
    ),
    "pool of an image": (
        f"{data('x', '1x3x32x32xf32')}\n{ints('window', 3, 3)}\n(%y) = pool2d (%x, %window) {{{POOL}}}",
        "pd_op.conv2d",
    ),
    "reflected": (reflected("reflect"), '"NDHWC"'),
    "replicated": (reflected("replicate"), '"NDHWC"'),
}
FAST = {
    "by channel": product("8x16x16x16", "1x16x1x1"),
    "by row": product("8x16x32", "8x16x1"),
    "mask": product("8x4x16x16", "8x1x1x16"),
    "padding mask": scores("2x1x1x32"),
    "small": product("2x4x4", "2x1x1"),
    "mean of a plain tensor": f"{IMAGE}\n{ints('axes', 2, 3)}\n(%y) = mean (%x, %axes) {{keepdim:true}}",
    "constant padding": reflected("constant"),
}


@pytest.mark.parametrize("name", SLOW)
def test_a_slow_op_is_no_fault_and_is_spelt_another_way_once(name):
    listing, piece = SLOW[name]
    model = model_of(f"{listing}\n{fetch('y')}")
    assert faults_of(model) == [] and piece not in print_program(model)
    cure(model)
    assert piece in (text := print_program(model))
    cure(model)
    assert print_program(model) == text


@pytest.mark.parametrize("name", FAST)
def test_what_is_fast_is_left_alone(name, tmp_path):
    model = saved(f"{FAST[name]}\n{fetch('y')}", tmp_path)
    text = print_program(model)
    cure(model)
    assert print_program(model) == text


@needs_paddle
@pytest.mark.parametrize("name", SLOW)
def test_paddle_then_is_right_without_a_scalar_kernel(name, tmp_path, paddle):
    model = saved(f"{SLOW[name][0]}\n{fetch('y')}", tmp_path)
    (expected,), feed = outputs_of(model), feed_for(model)
    cure(model)
    outcome, profile = run_profiled(packed(AnalysisContext(model), feed), feed, Engine(paddle, "onednn"))
    np.testing.assert_allclose(outcome.runs[-1][0], expected, rtol=1e-4, atol=1e-4)
    assert not any(entry.is_scalar for entry in profile.entries)


def convolution(size, window=9):
    return f"""{data("x", f"1x20x{size}x{size}xf32")}\n{parameter("w", f"2x20x{window}x{window}xf32")}
        (%y) = conv2d (%x, %w) {{paddings:[{window // 2},{window // 2}]}}\n{fetch("y")}"""


@pytest.mark.parametrize(
    ("listing", "target", "count"),
    [
        (convolution(-1), "3.3", 20),
        (convolution(-1), "3.3+onednn", 1),
        (convolution(16), "3.3", 1),
        (convolution(-1, window=3), "3.3", 1),
    ],
    ids=["open size", "oneDNN", "small image", "small filter"],
)
def test_a_convolution_is_split_where_its_workspace_dwarfs_the_tensors(listing, target, count, tmp_path):
    cure(model := saved(listing, tmp_path), target)
    assert len(model.find("pd_op.conv2d")) == count


def test_mem_names_the_op_whose_workspace_raises_the_peak(cli, tmp_path):
    saved(convolution(100), tmp_path)
    path, unfolded = tmp_path / "model.json", 20 * 9 * 9 * 100 * 100 * 4
    workspace = json.loads(cli("mem", path, "--json").out)["workspace"]
    assert (workspace["op"]["line"], workspace["bytes"], workspace["peak_bytes"]) == (4, unfolded, unfolded + 80_000)
    assert "conv2d, line 4, takes 61.80 MiB of workspace" in cli("mem", path).out
    assert "with this op's workspace" in cli("mem", path, "--max-bytes", "1MiB", status=1).err
    cli("mem", path, "--max-bytes", "1MiB", "--engine", "onednn")
    assert "workspace" not in cli("mem", path, "--engine", "onednn").out


def test_a_saved_model_has_no_inplace_variant_that_would_cost_a_fusion(tmp_path):
    model = saved(f"{CONVOLVED}\n(%s) = sin (%r)\n(%y) = relu (%s)\n{fetch('y')}", tmp_path)
    pirc.run_passes(model, "inplace{mode=max}")
    assert model.find("pd_op.tanh_")
    pirc.save(model, tmp_path / "out.json")
    written = [op.short_name for op in pirc.load(tmp_path / "out.json").block]
    assert written[2:6] == ["conv2d", "tanh", "sin_", "relu_"]
