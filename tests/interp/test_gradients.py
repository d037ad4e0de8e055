"""Each gradient kernel against finite differences of the kernels that it is the gradient of."""

import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import KERNELS
from pirc.ops.registry import op_names
from tests.interp.test_kernels import OF_RANKS, RECORDED
from tools.kernel_cases.replay import decoded

CASES = {name: case for name, case in RECORDED.items() if case.get("variables") and "is_random" not in case}
STEP = 1e-6
# pirc gives what Paddle gives, which here is not the derivative.
NOT_DERIVATIVES = {
    "set_value-1": "the overwritten elements keep their gradient",
    "spectral_norm-1": "Paddle's formula is another",
    "warpctc-2": "norm_by_times scales only the gradient",
    "warprnnt-1": "FastEmit scales only the gradient",
}


def widened(text):
    return re.sub(r"(?<=[x<])f(32|16)>", "f64>", text).replace("float32", "float64").replace("float16", "float64")


def agrees(total, gradient, start, seed):
    """Whether a gradient gives the slope of `total` in a random direction; None on a kink."""
    direction = np.random.default_rng(seed).normal(size=start.shape)
    below, at, above = (total(start + step * direction) for step in (-STEP, 0, STEP))
    if (above - at) / STEP != pytest.approx((at - below) / STEP, rel=1e-3, abs=1e-3):
        return None
    return (gradient * direction).sum() == pytest.approx((above - below) / (2 * STEP), rel=1e-4, abs=1e-5)


@cache
def verdicts(name):
    case = CASES[name]
    interpreter = Interpreter(pirc.parse(widened(case["program"])))
    inputs = {key: decoded(entry) for key, entry in case["inputs"].items()}
    inputs = {key: array.astype(float) if array.dtype.kind == "f" else array for key, array in inputs.items()}
    outputs = list(interpreter.run(inputs).outputs.values())
    seeds = {column: inputs[seed] if seed else np.sin(outputs[column]) for column, seed in case["seeds"]}

    def judged(variable, gradient):
        def total(moved):
            results = list(interpreter.run(inputs | {variable: moved}).outputs.values())
            return sum(np.nansum(results[column] * seed) for column, seed in seeds.items())

        return agrees(total, np.nan_to_num(gradient), inputs[variable], 0)

    return list(map(judged, case["variables"], outputs[-len(case["variables"]) :]))


@pytest.mark.parametrize("name", CASES)
def test_recorded_gradient_is_the_derivative(name):
    assert (False in verdicts(name)) == (name.partition("-")[2] in NOT_DERIVATIVES)


def kernel_of(name, *extra, **attributes):
    return lambda *operands: KERNELS[f"pd_op.{name}"].function(*operands, *extra, **attributes)


def assert_derivatives(function, operands, seeds, gradients):
    for index, gradient in enumerate(gradients):

        def total(moved, index=index):
            results = function(*operands[:index], moved, *operands[index + 1 :])
            return sum((result * seed).sum() for result, seed in zip(results, seeds, strict=False))

        assert agrees(total, gradient, operands[index], index)


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape) for shape in shapes]


@pytest.mark.parametrize(
    ("name", "extra", "groups", "shapes"),
    [
        ("conv2d_transpose", [[]], 1, [(2, 2, 2, 3), (2, 3, 2, 2), (2, 3, 4, 4)]),
        ("depthwise_conv2d", [], 2, [(2, 2, 4, 3), (2, 1, 2, 2), (2, 2, 2, 2)]),
    ],
)
def test_double_gradient_that_needs_a_gpu_is_the_derivative(name, extra, groups, shapes):
    attributes = {"strides": [2, 1], "paddings": [0, 0], "dilations": [1, 1], "output_padding": [], "groups": groups}
    attributes |= {"padding_algorithm": "EXPLICIT", "data_format": "NCHW"}
    *operands, of_x, of_weights = normal(*shapes, *shapes[:2])
    gradients = kernel_of(f"{name}_double_grad", *extra, **attributes)(*operands, of_x, of_weights)
    assert_derivatives(kernel_of(f"{name}_grad", *extra, **attributes), operands, [of_x, of_weights], gradients)


@pytest.mark.parametrize("causal", [False, True])
def test_flash_attention_gradient_is_the_derivative(causal):
    context = SimpleNamespace(require_room=lambda shape: None, rounded=lambda array: array)
    *qkv, mask, seed = normal((2, 3, 4, 2), (2, 5, 2, 2), (2, 5, 2, 2), (2, 1, 3, 5), (2, 3, 4, 2))
    options = {"dropout": 0, "causal": causal, "context": context}
    attend = kernel_of("flash_attn", None, mask, return_softmax=False, is_test=False, **options)
    assert_derivatives(attend, qkv, [seed], kernel_of("flash_attn_grad", **options)(*qkv, None, None, None, mask, seed))


def test_every_gradient_kernel_is_held_to_finite_differences():
    confirmed = [CASES[name]["program"] for name in CASES if True in verdicts(name) and False not in verdicts(name)]
    names = {name for text in confirmed for name in re.findall(r'= "(\S+)" \(', text)}
    functions = {KERNELS[name].function for name in names if name in KERNELS}
    left = {name for name, kernel in KERNELS.items() if name.endswith("_grad") and kernel.function not in functions}
    assert left - OF_RANKS == op_names(
        # Tested above, and in test_kernels.py.
        "flash_attn_grad rms_norm_grad fused_rms_norm_quant_grad conv2d_transpose_double_grad "
        # Held to the sequences that they replace.
        "fused_dropout_add_grad fused_gemm_epilogue_grad "
        # Not derivatives.
        "set_value_grad spectral_norm_grad"
    )
