"""Steps that work on each element, or along one axis."""

from __future__ import annotations

from functools import partial

import paddle
import paddle.nn.functional as F

from tools.differential.net import Net, Tensor, channel_axis, channels, step

_ACTIVATIONS = (
    *[F.relu] * 4, F.relu6, F.sigmoid, F.silu, F.swish, F.hardswish, F.hardsigmoid, F.gelu, F.mish, F.elu, F.selu,
    F.softplus, F.softsign, F.hardtanh, F.log_sigmoid, F.leaky_relu, paddle.tanh, paddle.abs, paddle.sin, paddle.cos,
    paddle.erf, paddle.neg, partial(F.gelu, approximate=True), partial(F.leaky_relu, negative_slope=0.2),
)  # fmt: skip


@step(weight=4)
def activation(net: Net, x: Tensor) -> Tensor:
    return net.pick(*_ACTIVATIONS)(x)


@step(weight=2)
def spelt_out_activation(net: Net, x: Tensor) -> Tensor:
    return net.one_of(
        lambda: x * net.seen(F.sigmoid(x)),
        lambda: F.sigmoid(x) * x,
        lambda: x * F.relu6(x + 3) / 6,
        lambda: 0.5 * x * (1 + paddle.erf(x / 2**0.5)),
        lambda: paddle.clip(x, net.pick(-1.0, 0.0, None), net.pick(1.0, 6.0)),
        lambda: paddle.where(x > 0, x, x * 0.1),
        lambda: x * (x > 0).astype("float32"),
        lambda: paddle.masked_fill(x, x < 0, 0.0),
        lambda: paddle.sqrt(x * x + 1),
        lambda: paddle.exp(-paddle.abs(x)),
        lambda: paddle.log(1 - F.sigmoid(x) * 0.9 + 1e-8),
        lambda: paddle.tanh(x) ** net.pick(2, 3),
        lambda: paddle._C_ops.pow(x, 1.0),
        lambda: F.prelu(x, net.weight(net.pick(1, max(x.shape[1], 1)))),
    )


@step(weight=3)
def scaled_by_numbers(net: Net, x: Tensor) -> Tensor:
    a, b = net.coefficient(), net.pick(0.0, net.coefficient())
    return net.one_of(
        lambda: net.seen(x * a) + b,
        lambda: (x - b) / a,
        lambda: b - x,
        lambda: x * a,
        lambda: paddle.scale(x, a, b, bias_after_scale=net.chance(0.5)),
    )


@step(weight=4)
def scaled_by_constants(net: Net, x: Tensor) -> Tensor:
    def constant() -> Tensor:
        return net.constant(*net.broadcast_shape(x))

    return net.one_of(
        lambda: net.seen(constant() * x) + constant(),
        lambda: (x - constant()) / net.positive(*net.broadcast_shape(x)),
        lambda: x * constant(),
        lambda: x + constant(),
        lambda: constant() + x,
        lambda: constant() - x,
    )


@step(weight=2)
def copied(net: Net, x: Tensor) -> Tensor:
    return net.one_of(
        lambda: paddle.assign(x),
        lambda: x.detach(),
        lambda: paddle.cast(x, "float32"),
        lambda: net.pick(paddle.assign, paddle.tanh, F.relu)(x.astype("float64") * 0.1 + 0.2).astype("float32"),
        lambda: x.astype("float64").astype("float32"),
        lambda: F.dropout(x, 0.25, training=False, mode=net.pick("upscale_in_train", "downscale_in_infer")),
        lambda: paddle.concat([x], net.pick(0, -1)),
        lambda: x + paddle.zeros_like(x),
        lambda: paddle.ones_like(x) * x,
        lambda: paddle.full_like(x, 0.5) - x,
    )


@step(weight=0.5)
def overwritten(net: Net, x: Tensor) -> Tensor:
    # Paddle's executor does not order a write inside a region against the reads outside it.
    if net.is_in_region:
        return x
    fresh = x * net.coefficient()
    return net.one_of(lambda: paddle._C_ops.relu_(fresh), lambda: paddle._C_ops.add_(fresh, x))


@step(weight=2)
def along_an_axis(net: Net, x: Tensor) -> Tensor:
    axis = net.random.randrange(-x.ndim, x.ndim)
    reduce = net.pick(paddle.mean, paddle.mean, paddle.max, paddle.min, paddle.logsumexp)
    return net.one_of(
        lambda: F.softmax(x, axis),
        lambda: F.log_softmax(paddle.tanh(x), axis),
        lambda: net.joined(x, reduce(x, axis, keepdim=True)),
        lambda: net.joined(x, reduce(x, axis).unsqueeze(axis)),
        lambda: x + paddle.mean(x),
        lambda: x / (paddle.linalg.norm(x, 2, axis, keepdim=True) + 1),
        lambda: paddle.cumsum(x, axis) * 0.3,
        lambda: paddle.sort(x, axis, descending=net.chance(0.5)),
    )


def batch_normalized(net: Net, x: Tensor, data_format: str | None = None) -> Tensor:
    data_format = data_format or {2: "NC", 3: "NLC", 4: "NCHW"}[x.ndim]
    width = x.shape[data_format.index("C")]
    statistics = net.weight(width), net.positive(width), net.weight(width), net.weight(width)
    return F.batch_norm(x, *statistics, epsilon=net.pick(1e-5, 1e-3), data_format=data_format)


step(weight=1.5)(batch_normalized)


@step(nests=True, weight=3)
def parallel_branches(net: Net, x: Tensor) -> Tensor:
    first, second = net.branch(x, 1), net.branch(x)
    return paddle.add_n([first, second, x]) if net.chance(0.15) else net.joined(first, second)


@step(nests=True, weight=1.5)
def repeated_work(net: Net, x: Tensor) -> Tensor:
    function = net.pick(*_ACTIVATIONS, lambda x: x * 2 + 1, lambda x: x.mean(channel_axis(x), keepdim=True) + x)
    return net.joined(net.branch(net.seen(function(x))), net.seen(function(x)))


@step(weight=0.5)
def looked_up(net: Net, x: Tensor) -> Tensor:
    width = channels(x)
    indices = paddle.assign(net.numbers.integers(0, width, width))
    return net.one_of(
        lambda: paddle.gather(x, indices, channel_axis(x)),
        lambda: paddle.index_select(x, paddle.arange(width - 1, -1, -1), channel_axis(x)),
    )
