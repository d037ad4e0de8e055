"""Steps with branches and loops."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import paddle

from tools.differential.net import Net, Tensor, step


@contextmanager
def _region(net: Net) -> Iterator[None]:
    outer, net.is_in_region = net.is_in_region, True
    yield
    net.is_in_region = outer


@step(nests=True)
def conditional(net: Net, x: Tensor) -> Tensor:
    condition = net.one_of(
        lambda: x.mean() > 0.0123,
        lambda: paddle.shape(x)[net.random.randrange(x.ndim)] > net.pick(1, 2, 5),
        lambda: paddle.full([1], net.chance(0.5), "bool"),
        lambda: net.weight(1) > 0,
    )
    has_two = net.chance(0.3)

    def arm() -> list[Tensor]:
        result = net.branch(x)
        return [result, net.pick(x, result, -result)] if has_two else [result]

    with _region(net):
        results = paddle.utils.flatten(paddle.static.nn.cond(condition, arm, arm))
    return net.joined(*results) if has_two else results[0]


@step(nests=True, weight=0.7)
def loop(net: Net, x: Tensor) -> Tensor:
    count = net.one_of(lambda: net.pick(0, 1, 3), lambda: paddle.shape(x)[0] % 3)

    def body(iteration: Tensor, carried: Tensor) -> list[Tensor]:
        result = net.branch(carried, 1)
        return [iteration + 1, net.one_of(lambda: result.tanh(), lambda: result.tanh() + x)]

    initial = [paddle.zeros([1], "int64"), net.one_of(lambda: x, lambda: paddle.zeros_like(x))]
    with _region(net):
        result = paddle.static.nn.while_loop(lambda iteration, _: iteration < count, body, initial)[1]
    return net.pick(result, result + x)
