"""Cases that show which values share a buffer: one is overwritten, and then the other is read."""

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops as ops

from tools.kernel_cases.case import case, flags, real


def overwritten_through(name: str, derive: Callable[[Any], Any]) -> None:
    def build(x: Any) -> Any:
        source = paddle.sin(x)
        derived = ops.scale_(derive(source), 2.0, 1.0, True)
        # Paddle runs independent ops in any order, so one op reads both.
        return source + derived.reshape([-1, 2])

    case(f"shares_{name}", build, real(2, 2), gradients=False)


def branch(x: Any, flag: Any) -> Any:
    source = paddle.sin(x)
    chosen = paddle.static.nn.cond(flag | ~flag, lambda: source, lambda: source * 2)
    return paddle.concat([ops.scale_(chosen, 2.0, 1.0, True), source])


def loop_result_overwritten_before_its_gradient(x: Any) -> Any:
    count = paddle.zeros([1], "int64")
    _, out = paddle.static.nn.while_loop(
        lambda count, _: count < 2, lambda count, carried: (count + 1, paddle.tanh(carried)), [count, x * 2]
    )
    return ops.exp_(out)


overwritten_through("reshape", lambda x: x.reshape([4]))
overwritten_through("transpose", lambda x: x.transpose([1, 0]))
overwritten_through("slice", lambda x: x[0])
overwritten_through("assign", paddle.assign)
overwritten_through("share_data", lambda x: ops.share_data_(x))
overwritten_through("view_shape", lambda x: ops.view_shape(x, [2, 2]))
overwritten_through("relu_", lambda x: ops.relu_(x))
case("shares_if", branch, real(2), flags(1), gradients=False)
case("shares_stack", loop_result_overwritten_before_its_gradient, real(2))
