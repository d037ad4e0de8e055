"""Cases for random ops, views, copies, tensor arrays, fused norms, and the types that Paddle declares wrongly."""

from functools import partial
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import between, case, forward, listed, positive, real, whole
from tools.kernel_cases.models import trained

CPU = paddle.CPUPlace()
drawn = partial(case, gradients=False, is_random=True)

drawn("uniform", lambda: [paddle.uniform([2, 3]), paddle.randn([2]), paddle.randint(0, 5, [3]), paddle.randperm(4)])
drawn(
    "bernoulli", lambda x: [paddle.bernoulli(x), paddle.poisson(x), paddle.standard_gamma(x)], between(0.1, 0.9, 2, 3)
)
drawn("binomial", lambda n, p: ops.binomial(n, p), listed(3, 5).astype("f"), between(0.1, 0.9, 2))
drawn("multinomial", lambda x: [paddle.multinomial(x, 2), paddle.multinomial(x[0], 5, True)], positive(2, 3))
drawn("exponential", lambda x: ops.exponential_(x + 1, 2.0), real(3))
drawn(
    "uniform_inplace",
    lambda x: [ops.uniform_inplace(x, 0.0, 1.0, 0, 0, 0, 1.0), ops.gaussian_inplace(x, 0.0, 1.0, 0)],
    real(3),
)
drawn("truncated_gaussian", lambda: ops.truncated_gaussian_random([3], 0.0, 1.0, 0, -2.0, 2.0, paddle.float32, CPU))
drawn("gumbel_softmax", lambda x: [F.gumbel_softmax(x), F.gumbel_softmax(x, hard=True), F.rrelu(x)], real(2, 3))

viewed = partial(case, gradients=False, is_eager=True)
viewed("view_dtype", lambda x: ops.view_dtype(x + 1, paddle.int32) + 0, real(4))
viewed("as_strided", lambda x: ops.as_strided(x + 1, [2, 2], [1, 2], 0) * 2, real(4))
viewed("index_select_strided", lambda x: ops.index_select_strided(x + 1, 1, 0) * 2, real(2, 3))
forward("memcpy", lambda x: ops.memcpy(x, 0), real(2))
forward("memcpy_d2h", lambda x: ops.memcpy_d2h(x, 0), real(2))
forward(
    "fused_rms_norm",
    lambda x, w: ops.fused_rms_norm_quant(x, None, None, w, None, 1e-5, 1, -1.0, 0, 0.0, 0.0)[0],
    real(2, 4),
    real(4),
)
forward(
    "fused_layer_norm",
    lambda x, y, w, b: ops.fused_bias_residual_layernorm(x, None, y, w, b, 1e-5, 1.0, 1, -1.0, 0, 0.0, 0.0)[:2],
    *(real(2, 4), real(2, 4), real(4), real(4)),
)


def listed_tensors(x: Any) -> Any:
    array = paddle.tensor.create_array("float32", [x, x * 2, x * 3])
    rest = ops.slice_array(array, [1], [3])
    return ops.slice_array_dense(rest, [0]), ops.array_pop(ops.assign(array), -1), paddle.tensor.array_length(rest)


def growing(x: Any) -> Any:
    count = paddle.zeros([1], "int64")
    return paddle.static.nn.while_loop(
        lambda count, _: count < 2, lambda count, row: (count + 1, paddle.concat([row, x])), [count, x.tanh()]
    )


forward("tensor_array", listed_tensors, real(2))
forward("growing_loop", growing, real(3))
forward(
    "integer_log",
    lambda x: [getattr(paddle, name)(x) for name in ("log", "log2", "log10", "log1p", "exp", "expm1")],
    whole(1, 9, 4),
)
forward("integer_pow", lambda x: [paddle.pow(x, exponent) for exponent in (2.5, 0.5)], whole(1, 9, 4))
forward("long_arange", lambda: paddle.arange(0, 2000, 0.1, "float32")[-2:])
forward(
    "sum_as", lambda x: [x.sum(dtype=dtype) for dtype in ("bool", "int32", "float64")], listed(1.5, -1.5).astype("f")
)


def quantized(attributes: tuple[Any, ...], x: Any, scale: Any) -> Any:
    return ops.quantize_linear(x, scale, scale * 0, scale[:1], scale[:1], *attributes)[0]


def read_back(x: Any) -> Any:
    array, count = paddle.tensor.create_array("float32", [x * 2]), paddle.zeros([1], "int64")
    array.stop_gradient = False
    return paddle.tensor.array_read(array, count).sin()


trained(
    "sparse_embedding", lambda ids: paddle.nn.Embedding(4, 2, sparse=True)(ids).square().sum(), "SGD", whole(0, 4, 3)
)
case("tensor_array", read_back, real(2))
for dtype in ("float32", "float64", "int64"):
    forward(
        "arange",
        lambda dtype=dtype: [
            paddle.arange(*span, dtype)
            for span in [(0, 0.3, 0.1), (1, 1.6, 0.2), (0.5, 7, 1.5), (0, 0.9, 0.3)]
            if dtype != "int64" or span[2] > 1
        ],
    )
    forward(
        "linspace",
        lambda dtype=dtype: [
            paddle.linspace(*span, dtype) for span in [(0, 10, 4), (-3.5, 7.9, 7), (2, 5, 1), (9, -4, 6)]
        ],
    )


for axis, rounding, ranges in [(-1, 0, 1), (1, 1, 3)]:
    forward(
        "quantize_linear",
        partial(quantized, (axis, 8, -128, 127, rounding, True, False)),
        real(2, 3),
        positive(ranges),
    )
for smooths in (False, True):
    case(
        "yolo_loss",
        lambda x, box, label, score, on=smooths: paddle.vision.ops.yolo_loss(
            x, box.detach(), label, [2, 3, 5, 4, 7, 7], [0, 2], 2, 0.3, 4, score.detach() if on else None, on
        ),
        *(real(2, 14, 2, 2), between(0.1, 0.9, 2, 3, 4), whole(0, 2, 2, 3).astype("i"), between(0.1, 0.9, 2, 3)),
    )
forward(
    "lu", lambda x: [paddle.linalg.lu(x, get_infos=True), paddle.linalg.lu_unpack(*paddle.linalg.lu(x))], real(2, 3, 2)
)
forward("lu_solve", lambda x, b: paddle.linalg.lu_solve(b, *paddle.linalg.lu(x), "T"), real(3, 3), real(3, 2))
forward("eig", lambda x: [part.abs().sort() for part in (*paddle.linalg.eig(x), paddle.linalg.eigvals(x))], real(3, 3))
case("nansum", lambda x: ops.nansum(x.log(), [1], paddle.float32, True), real(3, 4))
for padding in (0, [1, 0, 0, 0]):
    forward("overhanging_conv", partial(F.conv2d, stride=3, padding=padding), real(1, 2, 2, 7), real(2, 2, 4, 3))
