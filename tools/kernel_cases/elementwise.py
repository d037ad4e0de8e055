"""Cases for the unary, activation, binary and reduction kernels."""

from functools import partial
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import between, case, flags, listed, positive, real, tied, whole


def call(name: str, *operands: Any, **options: Any) -> Any:
    """Looked up when the case is built, since an older Paddle may lack the function."""
    return (getattr(F, name, None) or getattr(paddle, name))(*operands, **options)


for name in [
    "abs",
    "square",
    "exp",
    "expm1",
    "sin",
    "cos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "erf",
    "floor",
    "ceil",
    "round",
    "trunc",
]:
    case(name, partial(call, name), real(2, 4))
for name in ["sqrt", "rsqrt", "reciprocal", "log", "log2", "log10", "log1p"]:
    case(name, partial(call, name), positive(2, 4))
for name in ["tan", "asin", "acos", "atanh"]:
    case(name, partial(call, name), between(-0.9, 0.9, 2, 4))
for name in ["sign", "isnan", "isinf", "isfinite"]:
    case(
        name, partial(call, name), listed(-2, 0, 3, np.inf, np.nan * (name != "sign") or 1).astype("f"), gradients=False
    )
case("acosh", paddle.acosh, between(1.1, 3, 2, 4))
case("round", paddle.round, listed(0.5, 1.5, 2.5, -0.5, -1.5), gradients=False)
case("gelu", F.gelu, real(2, 4).astype("d"))
case("gelu", partial(F.gelu, approximate=True), real(2, 4))
for name in [
    "relu",
    "relu6",
    "sigmoid",
    "log_sigmoid",
    "silu",
    "swish",
    "gelu",
    "hardswish",
    "hardsigmoid",
    "softsign",
    "tanhshrink",
    "leaky_relu",
    "elu",
    "selu",
    "celu",
    "softplus",
    "mish",
    "hardtanh",
    "hardshrink",
    "softshrink",
    "thresholded_relu",
    "softmax",
    "log_softmax",
]:
    case(name, partial(call, name), np.stack([between(-8, 8, 8), real(8)]))
case("softmax", partial(F.softmax, axis=0), real(3, 2, 2))
case("softplus", partial(F.softplus, beta=2, threshold=1), real(8))
case("prelu", F.prelu, real(2, 3, 2), real(3))
case("prelu", F.prelu, real(2, 3, 2), real(1))
case("swiglu", lambda x, y: ops.swiglu(x, y), real(2, 4), real(2, 4))
case("swiglu", lambda x: ops.swiglu(x, None), real(2, 4))
case("pow", lambda x: [paddle.pow(x, exponent) for exponent in (3, -0.5, 0)], positive(4))
case("pow", lambda x: paddle.pow(x, 2), whole(-5, 5, 4), gradients=False)
case("scale", lambda x: [paddle.scale(x, 2.5, 1), paddle.scale(x, 2.5, 1, bias_after_scale=False)], real(4))
case("scale", lambda x: paddle.scale(x, 2.5, 1.5), whole(-5, 5, 4), gradients=False)
case("clip", lambda x: [x.clip(-1, 1), x.clip(min=0)], real(8))
case("clip", lambda x: [x.clip(-1, 2), x.clip(min=0)], whole(-5, 5, 8), gradients=False)
case("cast", lambda x: [x.cast(to) for to in ("int32", "bool", "float16", "float64")], real(6), gradients=False)
case("cast", lambda x: x.cast("bfloat16").cast("float32"), real(16), gradients=False)
case("assign", lambda x: [paddle.assign(x), paddle.increment(x + 1, 2)], real(1), gradients=False)
case("assign_out", lambda x, y: paddle.assign(x, y * 2), real(3), real(3), gradients=False)
case("not", lambda x, y: [paddle.logical_not(x), paddle.bitwise_not(y)], flags(4), whole(-5, 5, 4), gradients=False)
for name in ["real", "imag", "conj", "angle", "abs"]:
    case("complex", lambda x, y, name=name: call(name, paddle.complex(x, y)), real(3), real(3), gradients=False)

for name in ["add", "subtract", "multiply", "divide", "maximum", "minimum", "remainder"]:
    case(name, partial(call, name), real(2, 1, 3), real(4, 1))
    case(name, partial(call, name), whole(-9, 9, 8), whole(1, 4, 8) * listed(*[1, -1] * 4), gradients=False)
case("add", paddle.add, real(2, 3), real())
case("maximum", lambda x, y: [paddle.maximum(x, y), paddle.minimum(x, y)], tied(9), tied(9))
case("atan2", paddle.atan2, real(4), real(4))
case("elementwise_pow", paddle.pow, positive(2, 3), real(3))
for name in ["floor_divide", "bitwise_and", "bitwise_or", "bitwise_xor"]:
    case(name, partial(call, name), whole(-9, 9, 8), whole(1, 4, 8), gradients=False)
for name in ["less_than", "less_equal", "greater_than", "greater_equal", "equal", "not_equal", "fmax", "fmin"]:
    case(name, partial(call, name), tied(3, 3), tied(3), gradients=False)
case("isclose", partial(paddle.isclose, atol=1.0), real(8), real(8), gradients=False)
for name in ["logical_and", "logical_or", "logical_xor"]:
    case(name, partial(call, name), flags(3, 3), flags(3), gradients=False)
case("add_n", lambda *terms: paddle.add_n(list(terms)), real(3), real(3), real(3))
case("where", paddle.where, flags(2, 3), real(2, 3), real(2, 3))
case("masked_fill", lambda x, mask, value: ops.masked_fill(x, mask, value), real(2, 3), flags(3), real())

for name in ["sum", "mean", "prod", "max", "min", "amax", "amin", "logsumexp"]:
    case(
        name,
        lambda x, name=name: [call(name, x), call(name, x, -1), call(name, x, [0, 2], keepdim=True)],
        real(2, 3, 2),
    )
case("max", lambda x: [x.max(1), x.min(), x.amax(0)], tied(3, 4))
case("sum", lambda x: [x.sum(), x.mean(), x.max()], real())
case("sum", lambda x, y: [x.sum(0), y.sum(dtype="int64")], flags(3, 2), real(6), gradients=False)
case("all", lambda x: [x.all(), x.all(0), x.any(), x.any(1, keepdim=True)], flags(2, 3), gradients=False)
case("reduce_as", lambda x, y: ops.reduce_as(x, y), real(2, 3, 2), real(3, 1), gradients=False)
case("mean_all", lambda x: ops.mean_all(x), real(2, 3))
case("squared_l2_norm", lambda x: ops.squared_l2_norm(x), real(2, 3))
for order in (1.0, 2.0, 3.0, np.inf):
    case("p_norm", lambda x, order=order: ops.p_norm(x, order, 1, 1e-12, False, False), real(2, 3))
case("p_norm", lambda x: ops.p_norm(x, 2.0, -1, 1e-12, True, True), real(2, 3))
case("argmax", lambda x: [x.argmax(), x.argmax(0), x.argmin(-1, keepdim=True)], tied(3, 4), gradients=False)
case("cumsum", lambda x: [x.cumsum(), x.cumsum(0), ops.cumsum(x, -1, False, True, True)], real(2, 3))
case("cumprod", lambda x: paddle.cumprod(x, 1), real(2, 3), gradients=False)
case("topk", lambda x: [paddle.topk(x, 2), paddle.topk(x, 1, 0, largest=False)], real(3, 4))
case("argsort", lambda x: [paddle.sort(x, 0), paddle.sort(x, descending=True), paddle.argsort(x)], real(3, 4))
