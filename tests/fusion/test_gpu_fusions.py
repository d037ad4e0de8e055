"""Fusions whose ops only a GPU runs. The interpreter judges them, and Paddle's own passes judge its kernels."""

import pytest

import pirc
from pirc.analysis.verifier import verify_fully
from pirc.check.equivalence import compare
from pirc.ops.table import table_for
from tests.simplify.support import becomes, refusal, working_ops
from tests.support import CORPUS, case_id, cases, data, fetch, full, ints, parameter

FUSED = {
    "add_norm_fuse_pass": "add_group_norm_silu",
    "conv2d_add_act_fuse_pass": "fused_conv2d_add_act",
    "conv2d_add_fuse_pass": "fused_conv2d_add_act",
    "fused_flash_attn_pass": "flash_attn",
    "fused_rotary_position_embedding_pass": "fused_rotary_position_embedding",
    "matmul_add_act_fuse_pass": "fc",
    "multihead_matmul_fuse_pass": "multihead_matmul",
}
REPLACED = {"add", "conv2d", "group_norm", "matmul", "multiply", "relu", "silu", "softmax"}


@pytest.mark.parametrize("path", [path for path in cases("fusions/*/*") if ".paddle" not in path.name], ids=case_id)
def test_program_of_paddles_test_becomes_one_fused_op(path):
    before, after = pirc.load(path), pirc.load(path)
    pirc.run_passes(after, path.parent.name)
    ops = working_ops(after).split()
    assert ops.count(FUSED[path.parent.name]) == 1
    # The adds of the rotary case that remain wrap negative positions.
    assert REPLACED.isdisjoint(ops) or ("rotary" in path.parent.name and "multiply" not in ops)
    assert verify_fully(after, table_for(after)) == []
    assert compare(before, after).is_equal


@pytest.mark.parametrize("path", cases("fusions/*/*.paddle.pir"), ids=case_id)
def test_kernel_agrees_with_what_paddles_pass_replaced(path):
    fused = pirc.load(path)
    assert FUSED[path.parent.name] in working_ops(fused)
    assert compare(pirc.load(str(path).replace(".paddle", "")), fused).is_equal


@pytest.mark.parametrize("case", ["conv2d_add_fuse_pass/bias", "multihead_matmul_fuse_pass/masked"])
def test_preset_keeps_float32_runnable_on_a_cpu_unless_told(cli, case):
    path, fused = CORPUS / "fusions" / f"{case}.pir", FUSED[case.partition("/")[0]]
    plain = cli("opt", path, "-p", "fuse", "--remarks")
    assert (fused in plain.out, "`fuse{gpu}` allows it" in plain.err) == (False, True)
    assert fused in cli("opt", path, "-p", "fuse{gpu}").out


@pytest.mark.parametrize("name", ["transfer_layout_pass", "conv_activation_onednn_fuse_pass", "horizontal_fuse_pass"])
def test_pass_that_only_paddle_has_is_called_that(cli, name):
    error = cli("opt", CORPUS / "fusions/conv2d_add_fuse_pass/bias.pir", "-p", name, status=2).err
    assert f"pirc does not have Paddle's {name}" in error
    assert "did you mean" not in error


def attention(q="2x2x4x8xf16", kv="2x2x6x8xf16", mask="2x1x1x6xf16", factor=0.25, axis=-1, between=(), more=()):
    return [
        *(data(name, type) for name, type in {"q": q, "k": kv, "v": kv, "mask": mask}.items()),
        "(%s) = matmul (%q, %k) {transpose_y:true}",
        full("factor", factor),
        "(%scaled) = scale (%s, %factor) {bias:0}",
        "(%masked) = add (%mask, %scaled)",
        f"(%p) = softmax (%masked) {{axis:{axis}}}",
        *between,
        f"(%y) = matmul (%{'d' if between else 'p'}, %v)",
        *more,
    ]


def dropout(attrs):
    return [full("rate", 0.5), f"(%d, %kept) = dropout (%p, <<NULL VALUE>>, %rate) {{{attrs}}}"]


@pytest.mark.parametrize(
    ("changes", "extra"),
    [
        ({"factor": 0.353553}, ""),
        ({}, "scale"),
        ({"factor": 0.353553, "mask": "4x6xf16"}, "reshape expand"),
        ({"factor": 0.353553, "between": dropout('is_test:true,mode:"upscale_in_train"')}, ""),
    ],
)
def test_flash_attention_keeps_any_factor_and_mask(changes, extra):
    ops = becomes("fuse-flash-attn", *attention(**changes)).split()
    assert [op for op in ops if op != "transpose"] == [*extra.split(), "flash_attn"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"q": "2x2x4x8xf32", "kv": "2x2x6x8xf32", "mask": "6xf32"}, "takes one of float16, bfloat16, not float32"),
        ({"q": "2x2x4x4xf16", "kv": "2x2x6x4xf16"}, "a known multiple of 8"),
        ({"kv": "2x1x6x8xf16"}, "may differ in their batch or their heads"),
        ({"q": "1x2x4x8xf16", "kv": "1x2x6x8xf16"}, "the mask may be larger"),
        ({"q": "2x4x8xf16", "kv": "2x6x8xf16", "mask": "6xf16"}, "must have rank 4"),
        ({"axis": 2}, "is not over the last axis"),
        ({"more": [fetch("p")]}, "%p is also used"),
        ({"between": dropout('is_test:true,mode:"downgrade_in_infer"')}, ""),
    ],
)
def test_flash_attention_is_refused(changes, reason):
    assert reason in refusal("fuse-flash-attn", *attention(**changes))


def self_attention(x="-1x-1x8xf32", key_source="x", perm="[0,2,1,3]", mask=True):
    dtype = x.rpartition("x")[2]
    lines = [data("x", x), "(%other) = tanh (%x)", ints("heads", 0, 0, 2, 4), ints("whole", 0, 0, 8), ints("last", 2)]
    for name, source in {"q": "x", "k": key_source, "v": "x"}.items():
        lines += [
            parameter(f"w{name}", f"8x8x{dtype}"),
            parameter(f"b{name}", f"8x{dtype}"),
            f"(%{name}1) = matmul (%{source}, %w{name})",
            f"(%{name}2) = add (%{name}1, %b{name})",
            f"(%{name}3) = reshape (%{name}2, %heads)",
            f"(%{name}) = transpose (%{name}3) {{perm:{perm}}}",
        ]
    lines += [ints("middle", 1, 2), "(%row) = mean (%x, %last)", "(%mask) = unsqueeze (%row, %middle)"]
    lines += ["(%s) = matmul (%q, %k) {transpose_y:true}", "(%masked) = add (%s, %mask)" if mask else ""]
    lines += [f"(%p) = softmax (%{'masked' if mask else 's'})", "(%o) = matmul (%p, %v)"]
    return [*filter(None, lines), f"(%t) = transpose (%o) {{perm:{perm}}}", "(%y) = reshape (%t, %whole)"]


@pytest.mark.parametrize("before", ["", "simplify,"])
def test_multihead_expands_its_mask_to_sizes_of_the_run(before):
    assert becomes(f"{before}fuse-multihead", *self_attention()).endswith("concat expand multihead_matmul")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"key_source": "other"}, "not projections of one"),
        ({"x": "2x2x8xf32", "perm": "[0,1,2,3]"}, "is not a layer's result, cut into heads"),
        ({"x": "2x3x8xf16", "mask": False}, "the float16 kernel needs a mask"),
        ({"x": "2x3x8xf64"}, "not float64"),
    ],
)
def test_multihead_is_refused(changes, reason):
    assert reason in refusal("fuse-multihead", *self_attention(**changes))


def rotation(x="2x3x2x8xf32", table="3x1x8xf32", factor=-1, halves=("back", "front"), width=8):
    return [
        *(data(name, type) for name, type in {"x": x, "sin": table, "cos": table}.items()),
        *(ints(name, bound) for name, bound in {"zero": 0, "half": width // 2, "end": width}.items()),
        "(%front) = slice (%x, %zero, %half) {axes:[3],decrease_axis:[],infer_flags:[1]}",
        "(%back) = slice (%x, %half, %end) {axes:[3],decrease_axis:[],infer_flags:[1]}",
        full("factor", factor),
        full("axis", -1, "1xi32"),
        f"(%negated) = scale (%{halves[0]}, %factor) {{bias:0}}",
        f"(%both) = builtin.combine (%negated, %{halves[1]})",
        "(%turned) = concat (%both, %axis)",
        "(%a) = multiply (%cos, %x)",
        "(%b) = multiply (%turned, %sin)",
        "(%y) = add (%b, %a)",
    ]


@pytest.mark.parametrize("table", ["3x1x8xf32", "2x8xf32", "2x3x1x8xf32", "2x1x2x8xf32"])
def test_rope_takes_either_layout_and_a_table_for_each_sample(table):
    ops = set(becomes("fuse-rope", *rotation(table=table)).split())
    assert ops - {"reshape", "transpose"} == {"fused_rotary_position_embedding"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"factor": -2}, ""),
        ({"halves": ("front", "back")}, ""),
        ({"table": "3x2x8xf32"}, "a row for each position"),
        ({"table": "8xf32"}, "a row for each position"),
        ({"x": "2x3x2x6xf32", "table": "3x1x6xf32", "width": 6}, "a known multiple of 4"),
    ],
)
def test_rope_is_refused(changes, reason):
    assert reason in refusal("fuse-rope", *rotation(**changes))


def convolution(bias="4x1x1xf32", residual="1x4x4x4xf32"):
    inputs = [data("x", "1x2x4x4xf32"), parameter("w", "4x2x1x1xf32"), parameter("b", bias), data("r", residual)]
    return [*inputs, "(%c) = conv2d (%x, %w)", "(%d) = add (%c, %b)", "(%e) = add (%r, %d)", "(%y) = relu (%e)"]


def test_conv_takes_only_a_bias_by_channel_and_a_residual_of_its_own_shape():
    assert becomes("fuse-conv", *convolution()) == "fused_conv2d_add_act"
    assert becomes("fuse-conv", *convolution(residual="3x4x4x4xf32")) == "fused_conv2d_add_act add relu"
    assert "one number for each channel" in refusal("fuse-conv", *convolution(bias="4xf32"))


def group_norm(x="2x3x3x4xf16", residual="2x3x3x4xf16"):
    dtype = x.rpartition("x")[2]
    inputs = [data("x", x), data("r", residual), parameter("w", f"4x{dtype}"), parameter("b", f"4x{dtype}")]
    return [*inputs, "(%s) = add (%r, %x)", '(%y, %m, %v) = group_norm (%s, %w, %b) {data_format:"NHWC",groups:2}']


def test_group_norm_takes_half_precision_and_a_whole_or_per_channel_residual():
    assert becomes("fuse-add-norm", *group_norm()) == "add_group_norm_silu"
    assert becomes("fuse-add-norm", *group_norm(residual="4xf16")) == "reshape add_group_norm_silu"
    assert "neither the image's shape" in refusal("fuse-add-norm", *group_norm(residual="2x1x1x4xf16"))
    assert "half-precision" in refusal("fuse-add-norm", *group_norm("2x3x3x4xf32", "2x3x3x4xf32"))
