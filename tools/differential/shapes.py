"""Steps that move data, and compute with sizes."""

from __future__ import annotations

import paddle

from tools.differential.net import IMAGES, ROWS, SEQUENCES, Net, Tensor, channel_axis, channels, step


def sizes(net: Net, x: Tensor) -> list[Tensor]:
    """A number for the channels, and mostly for what else is known; the rest is read from the tensor."""

    def read(axis: int) -> Tensor:
        size = net.one_of(lambda: paddle.shape(x)[axis], lambda: paddle.shape(x)[axis - x.ndim])
        return net.one_of(
            *[lambda: size] * 8, lambda: size // 1, lambda: size * 2 // 2, lambda: size.astype("int32").astype("int64")
        )

    is_spelt = [axis == channel_axis(x) or (size > 0 and net.chance(0.8)) for axis, size in enumerate(x.shape)]
    return [size if is_spelt[axis] else read(axis) for axis, size in enumerate(x.shape)]


def _between(net: Net, x: Tensor) -> Tensor:
    return net.pick(lambda x: x, lambda x: x, paddle.tanh, lambda x: x * 0.5)(net.seen(x))


@step(weight=3)
def reshaped_and_back(net: Net, x: Tensor) -> Tensor:
    axis, shape = net.random.randrange(x.ndim), sizes(net, x)
    if (free := net.random.randrange(2 * x.ndim)) < x.ndim and free != channel_axis(x):
        shape[free] = -1
    return net.one_of(
        lambda: _between(net, x.unsqueeze(axis)).squeeze(axis),
        lambda: _between(net, x.unsqueeze([0, -1])).squeeze(0).squeeze(-1),
        lambda: _between(net, x.unsqueeze(axis + 1)).flatten(axis, axis + 1),
        lambda: _between(net, x.flatten(axis)).reshape(shape),
        lambda: _between(net, x.reshape([0, -1])).reshape(shape),
        lambda: _between(net, x.reshape([-1]).unsqueeze(0)).reshape(shape),
        lambda: x.reshape(shape),
        lambda: x.expand(shape),
        lambda: x.tile([1] * x.ndim),
    )


@step(weight=2)
def transposed_and_back(net: Net, x: Tensor) -> Tensor:
    extra = net.pick(None, None, net.random.randrange(x.ndim))
    x = x if extra is None else x.unsqueeze(extra)
    first, second = (net.random.sample(range(x.ndim), x.ndim) for _ in range(2))
    if net.chance(0.5):
        x, order = x.transpose(first).transpose(second), [first[axis] for axis in second]
    else:
        x, order = x.transpose(first), first
    x = _between(net, x).transpose([order.index(axis) for axis in range(x.ndim)])
    return x if extra is None else x.squeeze(extra)


@step(IMAGES)
def channels_shuffled(net: Net, x: Tensor) -> Tensor:
    batch, width, *plane = sizes(net, x)
    groups = 2 - width % 2
    return x.reshape([batch, groups, width // groups, *plane]).transpose([0, 2, 1, 3, 4]).reshape([-1, width, *plane])


@step(IMAGES, nests=True, weight=2)
def as_tokens(net: Net, x: Tensor) -> Tensor:
    return net.branch(x.flatten(2).transpose([0, 2, 1]), 1).transpose([0, 2, 1]).reshape(sizes(net, x))


@step(keeps_shape=False, weight=1.5)
def other_rank(net: Net, x: Tensor) -> Tensor:
    if x.ndim == IMAGES:
        return net.one_of(
            lambda: x.flatten(2).transpose([0, 2, 1]),
            lambda: x.mean(2, keepdim=True).squeeze(2).transpose([0, 2, 1]),
            lambda: x.transpose([0, 2, 3, 1]).reshape([0, -1, channels(x)]),
            lambda: paddle.nn.functional.adaptive_avg_pool2d(x, 1).flatten(1),
        )
    if x.ndim == SEQUENCES:
        return net.one_of(
            lambda: x.transpose([0, 2, 1]).unsqueeze(net.pick(2, 3)),
            lambda: x[:, net.pick(0, -1)],
            lambda: x.reshape([-1, channels(x)]),
        )
    return net.one_of(lambda: x.unsqueeze(1), lambda: x.unsqueeze([2, 3]), lambda: paddle.stack([x, x.tanh()], 1))


def _sliced(x: Tensor, axis: int, *bounds: Tensor) -> Tensor:
    return x[(slice(None),) * axis + (slice(*bounds),)]


@step(keeps_shape=False, weight=2)
def sliced(net: Net, x: Tensor) -> Tensor:
    """No slice is empty, whatever the size."""
    axis = net.random.randrange(x.ndim)
    for _ in range(net.pick(1, 2)):
        size = sizes(net, x)[axis]
        fixed = (0, 3), (-2, None), (0, 2**31 - 1), (None, None, 2), (None, None, -1), (-100, 5)
        x = net.seen(_sliced(x, axis, *net.pick(*fixed, (size // 2, None), (0, (size + 1) // 2))))
    return x


@step(nests=True, keeps_shape=False, weight=2)
def concatenated(net: Net, x: Tensor) -> Tensor:
    axis = net.pick(channel_axis(x), net.random.randrange(x.ndim))
    whole = net.seen(paddle.concat([net.branch(x), net.branch(x)], net.pick(axis, axis - x.ndim)))
    size = sizes(net, x)[axis]
    return net.one_of(
        lambda: whole,
        lambda: paddle.concat([whole, x], axis),
        lambda: _sliced(whole, axis, *net.pick((0, size), (size, None), (1, None), (0, 1), (-1, None))),
    )


def _some_of(net: Net, x: Tensor, axis: int) -> Tensor:
    """A slice of an axis of known size, with its bounds spelt in any way."""
    size = x.shape[axis]
    start = net.random.randrange(size)
    end = net.random.randint(start + 1, net.pick(size, min(start + 2, size)))
    return _sliced(x, axis, net.pick(start, start - size), net.pick(end, end - size or None))


@step(nests=True, keeps_shape=False, weight=2)
def regrouped_channels(net: Net, x: Tensor) -> Tensor:
    axis = channel_axis(x)
    parts = [x, net.branch(x), x.tanh()]
    net.random.shuffle(parts)
    whole = net.one_of(
        lambda: paddle.concat(parts, axis),
        lambda: paddle.concat([parts[0], paddle.concat(parts[1:], axis - x.ndim)], axis),
        lambda: paddle.concat([paddle.concat(parts[:2], 0), paddle.concat(parts[1:], 0)], net.pick(0, axis)),
        lambda: paddle.stack(parts, axis)[(slice(None),) * axis + (net.pick(0, 1, -1),)],
        lambda: paddle.stack(parts)[net.pick(1, 2), :1],
    )
    for _ in range(net.pick(0, 1, 1, 2)):
        whole = _some_of(net, net.seen(whole), axis)
    return whole


@step(nests=True, weight=1.5)
def split_and_joined(net: Net, x: Tensor) -> Tensor:
    width, axis = channels(x), channel_axis(x)
    if width == 1:
        return paddle.stack(paddle.unstack(x, axis), axis)
    cut = net.random.randrange(1, width)
    first, second = net.one_of(
        lambda: paddle.split(x, [cut, net.pick(-1, width - cut)], axis),
        lambda: (_sliced(x, axis, cut), _sliced(x, axis, cut, None)),
    )
    return paddle.concat(net.pick([first, net.branch(second)], [second, first], [first, second]), axis)


@step(weight=1.5)
def assigned_in_part(net: Net, x: Tensor) -> Tensor:
    where = (slice(None),) * net.random.randrange(x.ndim) + (net.pick(0, -1, slice(0, 1), slice(None, None, 2)),)
    target = net.one_of(lambda: x.clone(), lambda: paddle.zeros_like(x), lambda: x * 2)
    value = net.one_of(net.coefficient, lambda: x[where].tanh())
    if net.is_in_region or net.chance(0.3):
        return paddle.static.setitem(target, where, value) + x
    # What `target[where] = value` becomes in an export.
    return paddle.base.variable_index._setitem_static(target, where, value) + x


@step()
def shifted(net: Net, x: Tensor) -> Tensor:
    axis = net.random.randrange(x.ndim)
    return net.one_of(lambda: paddle.roll(x, net.pick(1, -2, 0), axis), lambda: paddle.flip(x, axis))


@step(weight=1.5)
def scaled_by_a_size(net: Net, x: Tensor) -> Tensor:
    first, second = (paddle.shape(x)[net.random.randrange(x.ndim)] for _ in range(2))
    number = net.one_of(
        lambda: first,
        lambda: first * second // 3,
        lambda: (first - 5) // 2,
        lambda: (4 - first % 4) % 4,
        lambda: paddle.maximum(first, second) - second,
        lambda: paddle.ceil(first.astype("float32") / 4),
        lambda: first / second,
        lambda: first > second,
        lambda: paddle.shape(x).prod() % 5,
        lambda: x.numel() // first % 3,
    )
    return x + paddle.tanh(net.seen(number).astype("float32") * 0.2)


@step(ROWS, SEQUENCES, keeps_shape=False, weight=0.5)
def largest(net: Net, x: Tensor) -> Tensor:
    return paddle.topk(x, (channels(x) + 1) // 2)[0]
