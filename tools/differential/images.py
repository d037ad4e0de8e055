"""Steps of convolutional networks."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from tools.differential.arithmetic import activation, batch_normalized, scaled_by_constants, scaled_by_numbers
from tools.differential.net import IMAGES, SEQUENCES, Net, Tensor, channels, step

_KERNELS = ((1, 1), (1, 1), (3, 3), (3, 3), (1, 3), (3, 1), (5, 5))


def _groups(net: Net, *widths: int) -> int:
    return net.pick(1, *(count for count in (1, 2, widths[0]) if not any(width % count for width in widths)))


def convolved(net: Net, x: Tensor, width: int, stride: int = 1, groups: int | None = None, pads: bool = True) -> Tensor:
    (height, breadth), dilation = net.pick(*_KERNELS), net.pick(1, 1, 1, 2)
    groups = groups or _groups(net, channels(x), width)
    weight = net.weight(width, channels(x) // groups, height, breadth, fan_in=channels(x) // groups * height * breadth)
    rows, columns = height // 2 * dilation, breadth // 2 * dilation
    padding = net.pick([rows, columns], [rows, columns], [rows, columns], [2 * rows, 0, 0, 2 * columns])
    if not pads:
        mode, value = net.pick(("constant", 0.0), ("constant", 0.0), ("constant", 0.5), ("replicate", 0.0))
        sides = net.pick([columns, columns, rows, rows], [0, 2 * columns, 2 * rows, 0])
        x = net.seen(F.pad(x, sides, mode, value))
    spelling = net.pick(0, "VALID") if not pads else "SAME" if dilation == 1 and net.chance(0.15) else padding
    return F.conv2d(x, weight, net.weight(width) if net.chance(0.5) else None, stride, spelling, dilation, groups)


def finished(net: Net, x: Tensor) -> Tensor:
    """What follows a layer in real models, and so what rewrites look for."""
    followers = (batch_normalized, 0.4), (scaled_by_constants, 0.3), (scaled_by_numbers, 0.15), (activation, 0.5)
    for follower, probability in followers:
        if net.chance(probability):
            x = follower(net, net.seen(x))
    return x


@step(IMAGES, weight=7)
def convolution(net: Net, x: Tensor) -> Tensor:
    return finished(net, convolved(net, x, channels(x), pads=net.chance(0.85)))


@step(IMAGES, keeps_shape=False, weight=4)
def resizing_convolution(net: Net, x: Tensor) -> Tensor:
    return finished(net, convolved(net, x, net.width(), net.pick(1, 1, 2), pads=net.chance(0.85)))


@step(IMAGES, keeps_shape=False, weight=3)
def summed_convolutions(net: Net, x: Tensor) -> Tensor:
    width, stride = net.pick(channels(x), channels(x), net.width()), net.pick(1, 1, 2)
    groups = net.pick(None, *[_groups(net, channels(x), width)] * 3)
    branches = [convolved(net, x, width, stride, groups) for _ in range(net.pick(1, 2, 2, 3))]
    branches += [x] * (width == channels(x) and stride == 1 and net.chance(0.6))
    branches = [net.seen(batch_normalized(net, each)) if net.chance(0.6) else each for each in branches]
    net.random.shuffle(branches)
    return finished(net, sum(branches[1:], net.pick(branches[0], 0 + branches[0])))


@step(IMAGES, keeps_shape=False, weight=2)
def uneven_convolutions(net: Net, x: Tensor) -> Tensor:
    """Any window and padding. Those that are summed agree in the size of their result, and maybe in nothing else."""
    width, stride, growth = net.pick(channels(x), net.width()), [net.pick(1, 1, 2, 3), net.pick(1, 2)], net.pick(0, 2)

    def branch() -> Tensor:
        window, dilations = ([net.pick(*choices) for _ in range(2)] for choices in [(1, 2, 3, 3), (1, 1, 1, 2)])
        padding = []
        for size, dilation in zip(window, dilations, strict=True):
            total = (size - 1) * dilation + growth
            before = net.pick(total // 2, net.random.randint(0, total))
            padding += [before, total - before]
        weight = net.weight(width, channels(x), *window, fan_in=4 * channels(x))
        return F.conv2d(x, weight, net.pick(None, None, net.weight(width)), stride, padding, dilations)

    result = net.one_of(branch, lambda: branch() + branch())
    if growth and stride == [1, 1]:
        crops = slice(1, None), slice(None, -1), slice(1, -1), slice(None)
        result = result[:, :, net.pick(*crops), net.pick(*crops)]
    return finished(net, result)


@step(IMAGES, keeps_shape=False)
def cropped_convolution(net: Net, x: Tensor) -> Tensor:
    weight = net.weight(net.width(), channels(x), 3, 3, fan_in=9 * channels(x))
    crops = slice(1, None), slice(None, -1), slice(0, 3), slice(None)
    return F.conv2d(x, weight, None, net.pick(1, 1, 2), 2)[:, :, net.pick(*crops), net.pick(*crops)]


@step(IMAGES, keeps_shape=False)
def transposed_convolution(net: Net, x: Tensor) -> Tensor:
    width, (size, stride, padding) = net.width(), net.pick((2, 2, 0), (4, 2, 1), (3, 1, 1))
    groups = _groups(net, channels(x), width)
    weight = net.weight(channels(x), width // groups, size, size, fan_in=channels(x) * size)
    bias = net.weight(width) if net.chance(0.5) else None
    return finished(net, F.conv2d_transpose(x, weight, bias, stride, padding, groups=groups))


@step(IMAGES)
def channels_last(net: Net, x: Tensor) -> Tensor:
    width, moved = channels(x), x.transpose([0, 2, 3, 1])
    weight = net.weight(width, width, 3, 3, fan_in=9 * width)
    result = net.one_of(
        lambda: F.conv2d(moved, weight, net.pick(None, net.weight(width)), padding=1, data_format="NHWC"),
        lambda: F.linear(F.layer_norm(moved, [width]), net.weight(width, width, fan_in=width), net.weight(width)),
    )
    result = net.one_of(
        lambda: result, lambda: batch_normalized(net, result, "NHWC"), lambda: result * net.weight(width)
    )
    return result.transpose([0, 3, 1, 2])


@step(SEQUENCES)
def convolution_in_time(net: Net, x: Tensor) -> Tensor:
    width, size = channels(x), net.pick(1, 3)
    weight, bias = net.weight(width, width, size, fan_in=width * size), net.pick(None, net.weight(width))
    moved = x.transpose([0, 2, 1])
    result = net.one_of(
        lambda: F.conv1d(moved, weight, bias, padding=size // 2),
        lambda: F.conv1d(F.pad(moved, [size - 1, 0], data_format="NCL"), weight, bias),
    )
    result = batch_normalized(net, result, "NCL") if net.chance(0.4) else result
    return (activation(net, result) if net.chance(0.6) else result).transpose([0, 2, 1])


@step(IMAGES)
def normalized_in_groups(net: Net, x: Tensor) -> Tensor:
    scale, shift = net.weight(channels(x)), net.weight(channels(x))
    # A large epsilon, or a group of equal numbers would magnify its rounding errors.
    return net.one_of(
        lambda: F.group_norm(x, _groups(net, channels(x)), epsilon=0.01, weight=scale, bias=shift),
        lambda: F.instance_norm(x, weight=scale, bias=shift, eps=0.01),
    )


@step(IMAGES)
def squeezed_and_excited(net: Net, x: Tensor) -> Tensor:
    summary = net.one_of(lambda: F.adaptive_avg_pool2d(x, 1), lambda: x.mean([2, 3], keepdim=True))
    return x * F.hardsigmoid(convolved(net, F.relu(convolved(net, summary, 2)), channels(x)))


@step(IMAGES, keeps_shape=False, weight=2)
def pooled(net: Net, x: Tensor) -> Tensor:
    return net.one_of(
        lambda: F.max_pool2d(x, 3, net.pick(1, 2), 1),
        lambda: F.max_pool2d(x, 2, 2, "SAME"),
        lambda: F.avg_pool2d(x, 3, net.pick(1, 2), 1, exclusive=net.chance(0.5)),
        lambda: F.avg_pool2d(x, 1),
        lambda: F.adaptive_avg_pool2d(x, net.pick(1, 2, (1, 3))),
    )


@step(IMAGES, keeps_shape=False, weight=1.5)
def interpolated(net: Net, x: Tensor) -> Tensor:
    mode = net.pick("nearest", "nearest", "bilinear", "bicubic")
    size: dict[str, Tensor] = net.one_of(
        lambda: {"scale_factor": net.pick(1, 2, 2, 1.5)},
        lambda: {"size": [net.pick(4, 7), 6]},
        lambda: {"size": paddle.shape(x)[2:] + net.pick(0, 1)},
        lambda: {"size": [paddle.shape(x)[2] * 2, paddle.shape(x)[3]]},
    )
    return F.interpolate(x, mode=mode, align_corners=mode != "nearest" and net.chance(0.3), **size)


@step(IMAGES, nests=True)
def pyramid(net: Net, x: Tensor) -> Tensor:
    coarse = net.branch(convolved(net, x, channels(x), stride=2))
    return x + F.interpolate(coarse, paddle.shape(x)[2:], mode=net.pick("nearest", "bilinear"))


@step(IMAGES, keeps_shape=False)
def padded(net: Net, x: Tensor) -> Tensor:
    sides = [net.pick(0, 1, 1, 2) for _ in range(4)]
    return net.one_of(
        lambda: F.pad(x, sides, "constant", net.pick(0.0, 0.0, -1.0)),
        lambda: F.pad(x, sides, "replicate"),
        lambda: F.pad(x, [0, 0, 0, net.pick(0, 2), *sides]),
    )


@step(IMAGES, keeps_shape=False, weight=0.5)
def pixels_shuffled(net: Net, x: Tensor) -> Tensor:
    return F.pixel_shuffle(convolved(net, x, 8), 2)
