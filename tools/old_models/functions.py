"""Python with control flow, for Paddle to export. Each function takes a float32 tensor of shape [-1, 4]."""

from collections.abc import Callable
from typing import Any

import paddle
import paddle.nn.functional as F

FUNCTIONS: list[Callable[[Any], Any]] = []


def _exported(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    FUNCTIONS.append(function)
    return function


@_exported
def branches(x: Any) -> Any:
    if x.sum() > 0:
        y, z = x * 2, x[:1]
    else:
        y, z = x - 1, x[:, :2]
    return y, z


@_exported
def branch_without_else(x: Any) -> Any:
    y = x + 1
    if x.sum() > 0:
        y = y * 3
    return y, x


@_exported
def nested_branches(x: Any) -> Any:
    y = x
    if x.sum() > 0:
        if x.max() > 100:
            y = x * 5
    elif x.min() < -1:
        y = y - 7
    else:
        y = y + y
    return y


@_exported
def early_return(x: Any) -> Any:
    if x.sum() > 0:
        return x * 2
    return x - 3


@_exported
def swapping_loop(x: Any) -> Any:
    a, b = x, x * 2
    for _ in range(paddle.shape(x)[0]):
        a, b = b, a + b
    return a, b


@_exported
def growing_loop(x: Any) -> Any:
    y = x[:1]
    while paddle.shape(y)[0] < paddle.shape(x)[0] * 2:
        y = paddle.concat([y, y + 1])
    return y, y.reshape([-1, 2]).mean(0)


@_exported
def nested_loops(x: Any) -> Any:
    total = paddle.zeros([4])
    for row in range(paddle.shape(x)[0]):
        for other in range(row):
            last = x[other] * x[row]
            total = total + last
    return total


@_exported
def loop_with_break(x: Any) -> Any:
    total, count = paddle.zeros([4]), paddle.zeros([], "int64")
    for row in range(paddle.shape(x)[0]):
        if x[row].sum() < 0:
            continue
        if count > 1:
            break
        total, count = total + x[row], count + 1
    return total, count


@_exported
def first_bound_in_loop(x: Any) -> Any:
    for row in range(paddle.shape(x)[0]):
        last = x[row].argmax(keepdim=True)
    return last


@_exported
def appending_loop(x: Any) -> Any:
    rows = []
    for row in range(paddle.shape(x)[0]):
        rows.append(x[row] * 2)
    return paddle.stack(rows), paddle.concat(rows)


@_exported
def appending_in_branch(x: Any) -> Any:
    rows = []
    for row in range(paddle.shape(x)[0]):
        rows.append(x[row])
        if x[row].sum() > 0:
            rows.append(-x[row])
    return paddle.concat(rows), rows[0], rows[-1]


@_exported
def setting_in_loop(x: Any) -> Any:
    out = paddle.zeros_like(x)
    for row in range(paddle.shape(x)[0]):
        out[row] = x[row] + out.sum(0)
    out[:, 1] = 5
    return out


@_exported
def setting_the_next_state(x: Any) -> Any:
    state, total = x + 0, paddle.zeros([4])
    for row in range(paddle.shape(x)[0]):
        following = state * 2
        following[row] = 1
        state, total = following, total + state.sum(0)
    return state, total


@_exported
def computed_sizes(x: Any) -> Any:
    n = paddle.shape(x)[0]
    tiled = paddle.tile(x, [n, 1]).reshape([n, n, 4])[1:n, : n - 1]
    image = F.interpolate(x.reshape([1, 1, n, 4]), size=[n * 2, 6], mode="bilinear")
    return tiled, image, paddle.full([n, 2], 3.5), paddle.expand(x[:1], [n + 1, 4]), paddle.topk(x, n - 1, axis=0)[0]


@_exported
def backward_slices(x: Any) -> Any:
    n = paddle.shape(x)[0]
    return x[::-1], x[:, ::-2], x[-1:-9:-1], paddle.strided_slice(x, [0], [n - 1], [-n], [-1]), x[-1]


@_exported
def halves(x: Any) -> Any:
    grid = paddle.to_tensor([[[[-0.75, -0.5], [0.25, 0.5], [0.0, 1.0]]]]) - 0.25
    sampled = F.grid_sample(x[:2].reshape([1, 1, 2, 4]), grid, mode="nearest", align_corners=False)
    return paddle.round(paddle.floor(x * 4) / 2), sampled
