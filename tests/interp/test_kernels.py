"""Each kernel against Paddle: the cases of tools/kernel_cases, and the sequences that fused ops replace."""

import re

import numpy as np
import pytest

import pirc
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.tolerance import Tolerance
from pirc.interp.interpreter import run
from pirc.interp.kernels.registry import KERNELS
from pirc.ops.registry import definition, op_names
from pirc.ops.table import VERSIONS, registered
from tests.interp.programs import DROPOUT, X, data, export, floats, full, ints, program
from tests.support import CORPUS, case_id, cases
from tools.kernel_cases.replay import FOLDER, read_cases, replay

RECORDED = {
    f"{path.name.removesuffix('.jsonl.gz')}-{case['name']}": case
    for path in sorted(FOLDER.glob("*.jsonl.gz"))
    for case in read_cases(path)
}
FUSED = [
    "add_norm_fuse_pass/add_layer_norm_reused",
    "add_norm_fuse_pass/add_rms_norm",
    "add_norm_fuse_pass/rms_norm",
    "fused_dropout_add_pass/dropout_backward",
    "fused_dropout_add_pass/dropout_forward",
    "fused_gemm_epilogue_pass/backward_gelu_f16",
    "fused_gemm_epilogue_pass/forward_bf16",
    "fused_linear_param_grad_add_pass/mixed_p1_bf16",
    "fused_linear_param_grad_add_pass/mixed_p7_f16",
    "fused_linear_param_grad_add_pass/p1_3d_input",
    "matmul_add_act_fuse_pass/rank3_row_bias",
]


def assert_same(got, expected, rtol=1e-4, atol=1e-5):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(got * 1, expected * 1, rtol, atol)


@pytest.mark.parametrize("name", RECORDED)
def test_kernel_gives_what_paddle_gave(name):
    difference, _ = replay(RECORDED[name])
    assert difference is None


@pytest.mark.parametrize("folder", cases("run/*"), ids=case_id)
def test_model_gives_what_paddle_gave(folder):
    done = run(pirc.load(folder / "program.pir"), dict(np.load(folder / "inputs.npz")))
    for name, expected in np.load(folder / "expected.npz").items():
        assert_same(done.outputs[name], expected, 1e-3, 1e-4)


@pytest.mark.parametrize("case", FUSED)
def test_fused_op_rounds_as_the_sequence_that_it_replaces(case):
    before, after = (pirc.load(CORPUS / "passes" / case / f"{name}.pir") for name in ("before", "after"))
    assert compare(before, after, CheckOptions(tolerance=Tolerance(1e-5, 1e-5))).is_equal


# No recording can hold these: Paddle has no CPU kernel for them, or makes them only while it lowers a program.
# It runs dequantize_linear with the kernel of quantize_linear.
UNRECORDABLE = op_names(
    "add_group_norm_silu flash_attn fused_conv2d_add_act fused_rotary_position_embedding multihead_matmul "
    "add_n_with_kernel dequantize_linear dist_op.reshard dist_op.shard_tensor embedding_sparse_grad fused_dropout_add "
    "fused_dropout_add_grad fused_gemm_epilogue fused_gemm_epilogue_grad fused_linear_param_grad_add "
    "fused_rms_norm_quant_grad memcpy_h2d rms_norm rms_norm_grad seed sgd_dense_param_sparse_grad_ shadow_feed "
    "shadow_feed_tensors split_grad split_with_num_grad tensor_unfold unbind_grad view_shape_grad "
    "conv2d_transpose_double_grad depthwise_conv2d_double_grad flash_attn_grad"
)


# These need several processes, and are held to Paddle's own lowerings in tests/distributed.
OF_RANKS = {name for name, kernel in KERNELS.items() if kernel.function.__module__.endswith(".collectives")}


def test_every_kernel_has_a_recorded_case():
    names = {name for case in RECORDED.values() for name in re.findall(r'= "(\S+)" \(', case["program"])}
    assert {name for name in KERNELS if names.isdisjoint([name, f"{name}_"])} == UNRECORDABLE | OF_RANKS


def test_every_kernel_has_a_type_rule():
    assert not [name for name in KERNELS if definition(name).infer is None]


def test_every_kernel_is_of_an_op_that_paddle_has():
    names = [name for name in KERNELS if not any(registered(name, version) for version in VERSIONS)]
    assert not names


def test_rms_norm_gradient_matches_finite_differences():
    listing = f"""
        {data("%0", "x", "2x3xf64")}
        {data("%1", "w", "3xf64")}
        {data("%2", "g", "2x3xf64")}
        %3, %4 = rms_norm(%0, %1) {{epsilon:0.01,normalized_shape:[3]}} -> 2x3xf64, 2xf64
        %5, %6 = rms_norm_grad(%0, %1, %4, %2) -> 2x3xf64, 3xf64
        %7, %8, %9 = fused_rms_norm_quant_grad(%0, _, _, %1, _, %4, %2) -> 2x3xf64, 3xf64, 3xf64
        {export("%3", "y")}
        {export("%5", "x")}
        {export("%6", "w")}
        {export("%7", "fused")}
    """
    random = np.random.default_rng(0)
    inputs = {name: random.normal(size=shape) for name, shape in (("x", (2, 3)), ("w", 3), ("g", (2, 3)))}
    got = run(program(listing), inputs).outputs
    assert_same(got["y"], inputs["x"] / np.sqrt((inputs["x"] ** 2).mean(1, keepdims=True) + 0.01) * inputs["w"])
    assert_same(got["fused"], got["x"])
    for name in "xw":
        step = 1e-6 * random.normal(size=inputs[name].shape)
        moved = run(program(listing), inputs | {name: inputs[name] + step}).outputs["y"]
        assert ((moved - got["y"]) * inputs["g"]).sum() == pytest.approx((got[name] * step).sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("op", "mean", "deviation"),
    [
        ("uniform(%1, %2, %3) {seed:0} -> 20000xf32", 2, 2 / 12**0.5),
        ("gaussian(%1) {mean:5,seed:0,std:2} -> 20000xf32", 5, 2),
        ("randint(%1) {high:4,low:2} -> 20000xi64", 2.5, 0.5),
        ("randperm() {n:20000} -> 20000xi64", 10000, 20000 / 12**0.5),
        ("poisson(%4)", 0.25, 0.5),
        ("standard_gamma(%4)", 0.25, 0.5),
        ("exponential_(%4) {lam:2}", 0.5, 0.5),
        ("uniform_inplace(%4) {max:3,min:1,seed:0}", 2, 2 / 12**0.5),
        ("gaussian_inplace(%4) {mean:5,seed:0,std:2}", 5, 2),
        ("truncated_gaussian_random() {a:4,b:6,mean:5,seed:0,shape:[20000],std:1} -> 20000xf32", 5, 0.5396),
        ("bernoulli(%4)", 0.25, 0.75**0.5 / 2),
    ],
)
def test_random_op_has_its_distribution(op, mean, deviation):
    constants = "\n".join([ints("%1", 20000), full("%2", 1), full("%3", 3), full("%4", 0.25, "20000xf32")])
    drawn = run(program(f"{constants}\n%5 = {op}\n{export('%5')}"), {}).outputs["out"]
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), rel=0.04)


@pytest.mark.parametrize(
    "ops",
    [
        f"{full('%1', 1, '1xi32')}\n%2 = multinomial(%0, %1) {{replacement:false}} -> 9000x1xi64",
        f"{full('%1', 2, '1xi32')}\n%2 = multinomial(%0, %1) {{replacement:true}} -> 9000x2xi64",
        f"%1 = log(%0)\n%3 = gumbel_softmax(%1) {{axis:-1,hard:true,temperature:2}}\n{full('%4', 1, '1xi64')}\n"
        "%2 = argmax(%3, %4) {flatten:false,keepdims:false} -> 9000xi64",
    ],
)
def test_class_is_drawn_in_proportion_to_its_weight(ops):
    subject = program(f"{data('%0', 'x', '9000x3xf32')}\n{ops}\n{export('%2')}")
    drawn = run(subject, {"x": np.tile(floats(1, 0, 3), (9000, 1))}).outputs["out"]
    assert np.bincount(drawn.ravel()) / drawn.size == pytest.approx([0.25, 0, 0.75], abs=0.02)


def test_dropout_scales_what_it_keeps_and_its_gradient_follows_the_mask():
    listing = f"""
        {full("%0", 3, "4000xf32")}
        {full("%1", 0.25)}
        %2, %3 = dropout(%0, _, %1) {DROPOUT} -> 4000xf32, 4000xu8
        %4 = dropout_grad(%3, %0, %1) {DROPOUT} -> 4000xf32
        {export("%2")}
        {export("%3", "mask")}
        {export("%4", "grad")}
    """
    got = run(program(listing), {}).outputs
    assert got["mask"].mean() == pytest.approx(0.75, abs=0.03)
    assert got["out"].tolist() == got["grad"].tolist() == (got["mask"] * 4.0).tolist()


def test_bfloat16_rounds_halves_to_even_and_keeps_nan():
    got = run(program(f"{X}\n%1 = cast(%0) -> 4xbf16"), {"x": floats(257, 259, np.nan, -np.inf)}).outputs["output_0"]
    np.testing.assert_array_equal(got, [256, 260, np.nan, -np.inf])
