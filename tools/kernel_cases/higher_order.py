"""Cases for gradients of gradients, which a gradient penalty or a physics-informed network makes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import Array, between, case, listed, positive, real


def differentiated(build: Callable[..., Any]) -> Callable[..., Any]:
    """The gradients of a sum of the results' squares, so that the incoming gradient has a gradient too."""

    def gradients(*operands: Any) -> list[Any]:
        results = [each for each in paddle.utils.flatten(build(*operands)) if not each.stop_gradient]
        variables = [each for each in operands if not each.stop_gradient]
        seeds = [result * result for result in results]
        found = paddle.autograd.ir_backward.grad(results, variables, seeds, create_graph=True, allow_unused=True)
        return [each for each in found if each is not None]

    return gradients


def second(name: str, build: Callable[..., Any], *inputs: Array) -> None:
    """A case that has the gradients as its results, and so records theirs."""
    case(f"second_{name}", differentiated(build), *inputs)


def third(name: str, build: Callable[..., Any], *inputs: Array) -> None:
    second(name, build, *inputs)
    case(f"third_{name}", differentiated(differentiated(build)), *inputs)


def small(*shape: int) -> Array:
    return between(-0.9, 0.9, *shape)


# Paddle has no further gradients of these ops than those below.
for name in ["tanh", "sigmoid", "sin", "cos"]:
    third(name, getattr(ops, name), small(5))
for name in ["abs", "square", "log", "sqrt", "rsqrt"]:
    second(name, getattr(ops, name), small(5) if name in ("abs", "square") else between(0.6, 1.5, 5))
for name in ["relu", "leaky_relu", "elu", "celu", "softplus"]:
    second(name, getattr(F, name), small(5))
second("celu", lambda x: [F.celu(x, 0.5), F.elu(x, 0.5), F.softplus(x, 2, 1)], real(6))
third("pow", lambda x: [ops.pow(x, power) for power in (1, 2, 3, 0.5)], between(0.5, 1, 4))
second("clip", lambda x: x.clip(-0.5, 0.5), small(5))
third("add", paddle.add, small(2, 3), small(3))
third("multiply", paddle.multiply, small(2, 3), small(2, 3))
for name in ["subtract", "multiply", "divide"]:
    second(name, getattr(paddle, name), small(2, 3), between(0.6, 1.2, 3))
second("multiply", paddle.multiply, small(2, 1), small(2, 3))
second("divide", paddle.divide, small(2, 1), positive(2, 3))
third("matmul", paddle.matmul, small(2, 3), small(3, 2))
third("matmul", partial(paddle.matmul, transpose_x=True, transpose_y=True), small(2, 3, 2), small(2, 3))
second("matmul", paddle.matmul, small(2, 3), small(3))
third("linear", F.linear, small(2, 3), small(3, 2), small(2))
second("conv2d", partial(F.conv2d, stride=2, padding=1), small(1, 2, 4, 3), small(2, 2, 2, 2))
second("conv2d", partial(F.conv2d, groups=2, data_format="NHWC"), small(1, 3, 3, 4), small(2, 2, 2, 2))
second("conv3d", F.conv3d, small(1, 1, 3, 2, 3), small(2, 1, 2, 2, 2))
second("avg_pool2d", lambda x: [F.avg_pool2d(x, 2), F.adaptive_avg_pool2d(x, [1, 3])], small(1, 2, 4, 4))


def batch_norm(x: Any, scale: Any, bias: Any, *, is_frozen: bool, layout: str) -> Any:
    mean, variance = (paddle.full([2], value, x.dtype) for value in (0.2, 1.5))
    return F.batch_norm(x, mean, variance, scale, bias, True, data_format=layout, use_global_stats=is_frozen)


for is_frozen, layout in [(False, "NCHW"), (False, "NHWC"), (True, "NCHW")]:
    second("batch_norm", partial(batch_norm, is_frozen=is_frozen, layout=layout), real(2, 2, 3, 2), small(2), small(2))
second("instance_norm", lambda x, w, b: F.instance_norm(x, weight=w, bias=b), real(2, 2, 3, 2), small(2), small(2))

for name, build in {
    "reshape": lambda x: x.reshape([3, 2]),
    "squeeze": lambda x: x.unsqueeze(0).squeeze(0),
    "transpose": lambda x: x.transpose([1, 0]),
    "sum": lambda x: x.sum(1),
    "mean": lambda x: x.mean(0),
    "slice": lambda x: x[:, 1:],
    "concat": lambda x: paddle.concat([x, x * 2], 1),
    "split": lambda x: paddle.split(x, [1, 2], 1),
    "stack": lambda x: paddle.stack([x, x * 2]),
    "expand": lambda x: x.expand([2, 2, 3]),
    "tile": lambda x: x.tile([2, 1]),
    "pad": lambda x: F.pad(x, [1, 0, 0, 1]),
    "pad3d": lambda x: F.pad(x.reshape([1, 1, 2, 3]), [1, 0, 0, 1], "reflect"),
    "repeat_interleave": lambda x: x.repeat_interleave(2, 1),
}.items():
    second(name, build, small(2, 3))
second("gather", lambda x, i: [paddle.gather(x, i), paddle.index_select(x, i, 1)], small(2, 3), listed(1, 1, 0))


def residual(x: Any, w1: Any, b1: Any, w2: Any) -> Any:
    """Burgers' equation, as a physics-informed network has it in its loss."""
    u = paddle.tanh(x @ w1 + b1) @ w2
    (slope,) = paddle.autograd.ir_backward.grad([u], [x], create_graph=True)
    (bend,) = paddle.autograd.ir_backward.grad([slope], [x], create_graph=True)
    return u * slope - 0.1 * bend


case("burgers", residual, small(3, 1), small(1, 4), small(4), small(4, 1))
