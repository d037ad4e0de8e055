"""Steps of transformers and perceptrons."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from tools.differential.images import finished
from tools.differential.net import ROWS, SEQUENCES, Net, Tensor, channels, step
from tools.differential.shapes import sizes


def projected(net: Net, x: Tensor, width: int) -> Tensor:
    inner = x.shape[-1]

    def weight(*shape: int) -> Tensor:
        return net.weight(*shape, fan_in=inner)

    return net.one_of(
        *[lambda: F.linear(x, weight(inner, width), net.weight(width))] * 3,
        lambda: F.linear(x, weight(inner, width)),
        lambda: net.seen(paddle.matmul(x, weight(inner, width))) + net.constant(*net.pick([width], [1, width], [1])),
        lambda: paddle.matmul(x, weight(width, inner), transpose_y=True),
        lambda: paddle.matmul(x, weight(width, inner).T) * net.coefficient(),
        lambda: (x.reshape([-1, inner]) @ weight(inner, width) + net.weight(width)).reshape(
            [*sizes(net, x)[:-1], width]
        ),
    )


@step(ROWS, SEQUENCES, weight=5)
def linear(net: Net, x: Tensor) -> Tensor:
    return finished(net, projected(net, x, channels(x)))


@step(ROWS, SEQUENCES, keeps_shape=False, weight=3)
def resizing_linear(net: Net, x: Tensor) -> Tensor:
    return finished(net, projected(net, x, net.width()))


@step(ROWS, SEQUENCES, weight=2)
def gated(net: Net, x: Tensor) -> Tensor:
    width = net.width()
    gate, value = net.one_of(
        lambda: (projected(net, x, width), projected(net, x, width)),
        lambda: paddle.chunk(projected(net, x, 2 * width), 2, -1),
    )
    return projected(net, net.pick(F.sigmoid, paddle.tanh)(gate) * value, channels(x))


@step(ROWS, SEQUENCES, nests=True)
def equal_layers(net: Net, x: Tensor) -> Tensor:
    """With weights that are large enough to be worth storing once."""
    array = net.numbers.standard_normal((16, 16)).astype("float32") / 4
    wide = projected(net, x, 16)
    first = F.linear(wide, net.stored(array), net.weight(16))
    second = F.linear(net.pick(wide, net.branch(first), wide.tanh()), net.stored(array), net.weight(16))
    return projected(net, net.joined(first, second), channels(x))


@step(ROWS, SEQUENCES, nests=True, weight=3)
def normalized(net: Net, x: Tensor) -> Tensor:
    # A large epsilon, or a row of equal numbers would magnify its rounding errors.
    width, epsilon = channels(x), 0.0009
    x = net.one_of(lambda: x, lambda: net.seen(x + net.branch(x, 1)), lambda: x + net.weight(width))
    return net.one_of(
        lambda: F.layer_norm(x, [width], net.weight(width), net.weight(width), epsilon),
        lambda: F.layer_norm(x, [width], net.weight(width), net.pick(None, net.weight(width)), epsilon),
        lambda: F.layer_norm(x, [width], epsilon=epsilon),
        lambda: paddle.rsqrt(x.pow(2).mean(-1, keepdim=True) + epsilon) * x * net.weight(width),
        lambda: (x - x.mean(-1, keepdim=True)) / paddle.sqrt(x.var(-1, unbiased=False, keepdim=True) + epsilon),
    )


def _rotated(x: Tensor, length: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    angles = paddle.arange(length).astype("float32").unsqueeze(1) * 0.5 ** paddle.arange(half, dtype="float32")
    angles = paddle.concat([angles, angles], -1)
    return x * angles.cos() + paddle.concat([-x[..., half:], x[..., :half]], -1) * angles.sin()


@step(SEQUENCES, weight=4)
def attention(net: Net, x: Tensor) -> Tensor:
    heads, depth = net.pick(1, 2), net.pick(1, 2, 4)
    batch, length, width = sizes(net, x)
    lead = net.pick([0, 0], [batch, length], [batch, -1])
    if net.chance(0.4):
        packed = projected(net, x, 3 * heads * depth).reshape([*lead, 3, heads, depth]).transpose([2, 0, 3, 1, 4])
        q, k, v = net.one_of(lambda: [packed[index] for index in range(3)], lambda: paddle.unbind(packed))
    else:
        parts = [net.seen(projected(net, x, heads * depth)) for _ in range(3)]
        q, k, v = (part.reshape([*lead, heads, depth]).transpose([0, 2, 1, 3]) for part in parts)
    if depth > 1 and net.chance(0.3):
        q, k = _rotated(q, length), _rotated(k, length)
    scores = net.one_of(
        lambda: paddle.matmul(q * depth**-0.5, k, transpose_y=True),
        lambda: paddle.matmul(q, k.transpose([0, 1, 3, 2])) * depth**-0.5,
        lambda: paddle.einsum("bhqd,bhkd->bhqk", q, k) / depth,
    )
    scores = net.one_of(
        lambda: scores,
        lambda: scores + paddle.triu(paddle.full([length, length], net.pick(-1e4, float("-inf"))), 1),
        lambda: scores + (1 - paddle.tril(paddle.ones([length, length]))) * -1e9,
    )
    mixed = F.dropout(net.seen(F.softmax(scores)), 0.1, training=False) @ v
    return projected(net, mixed.transpose([0, 2, 1, 3]).reshape([*lead, heads * depth]), width)


@step(SEQUENCES)
def positioned(net: Net, x: Tensor) -> Tensor:
    batch, length, width = sizes(net, x)
    positions = net.one_of(
        lambda: paddle.arange(length),
        lambda: paddle.ones([batch, length], "int64").cumsum(1) - 1,
        lambda: paddle.arange(length).unsqueeze(0).expand([batch, -1]) // net.pick(1, 2),
    )
    return x + F.embedding(positions % 7, net.weight(7, width))


@step(SEQUENCES, keeps_shape=False)
def class_token(net: Net, x: Tensor) -> Tensor:
    token, batch = net.weight(1, 1, channels(x)), sizes(net, x)[0]
    tokens = net.one_of(lambda: token.expand([batch, -1, -1]), lambda: token.tile([batch, 1, 1]))
    return paddle.concat([tokens, x], 1)


@step(SEQUENCES)
def correlated(net: Net, x: Tensor) -> Tensor:
    bounded = paddle.tanh(x)
    other = net.one_of(lambda: bounded, lambda: F.sigmoid(x))
    product = net.pick(paddle.matmul, paddle.bmm)(bounded, net.seen(other.transpose([0, 2, 1])))
    return F.softmax(net.pick(product, product.transpose([0, 2, 1]))) @ x
