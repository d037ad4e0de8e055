"""Pooling of any rank, one spatial axis at a time."""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from pirc.interp.kernels.convolution import padding_pairs
from pirc.interp.kernels.indexing import require_in_range
from pirc.interp.kernels.registry import Array, Context, Ints, Shape, along, channel_axis, ints, kernel
from pirc.interp.kernels.resizing import Taps

# Paddle starts each maximum from here, whatever the element type.
_LOWEST = float(np.finfo(np.float32).min)


class Windows(NamedTuple):
    """The windows along one axis: from `starts` up to `stops`, and what an average divides by."""

    starts: Array
    stops: Array
    divisors: Array

    def taps(self) -> Array:
        """Return a row of positions for each place in the window. A short window repeats its last position."""
        places = np.arange((self.stops - self.starts).max(initial=1))[:, None]
        return np.minimum(self.starts + places, self.stops - 1)

    def averaging(self) -> Taps:
        """Return the positions and weights with which each window is averaged."""
        taps = self.taps()
        return Taps(taps, (self.starts + np.arange(len(taps))[:, None] < self.stops) / self.divisors)


def _adaptive(size: int, count: int) -> Windows:
    starts, stops = np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)
    return Windows(starts, stops, stops - starts)


def _sliding(size: int, extent: int, stride: int, padding: tuple[int, int], attributes: dict[str, Any]) -> Windows:
    # The division rounds towards zero, so a window that is a little larger than the image still counts.
    count = int((size + sum(padding) - extent + (stride - 1) * attributes.get("ceil_mode", False)) / stride) + 1
    first = np.arange(count) * stride - padding[0]
    starts, stops = np.maximum(first, 0), np.minimum(first + extent, size)
    with_padding = np.minimum(first + extent, size + padding[0]) - first
    return Windows(starts, stops, stops - starts if attributes.get("exclusive", True) else with_padding)


def _windows(sizes: Shape, kernel_size: Array, attributes: dict[str, Any]) -> list[Windows]:
    extents, strides = ints(kernel_size), attributes["strides"]
    if attributes["global_pooling"]:
        return [_adaptive(size, 1) for size in sizes]
    if attributes["adaptive"]:
        return [_adaptive(size, count) for size, count in zip(sizes, extents, strict=True)]
    algorithm = attributes.get("padding_algorithm", "EXPLICIT")
    padding = padding_pairs(sizes, extents, strides, attributes["paddings"], algorithm)
    return [_sliding(*axis, attributes) for axis in zip(sizes, extents, strides, padding, strict=True)]


def _combined(operation: np.ufunc, x: Array, windows: list[Windows], neutral: float) -> Array:
    """Each window reduced. One that lies wholly in the padding gives `neutral`."""
    for axis, each in enumerate(windows, 2):
        if (each.starts.tolist(), each.stops.tolist()) == ([0], [x.shape[axis]]):
            x = operation.reduce(x, axis, keepdims=True, initial=neutral)
            continue
        parts = [x.take(tap, axis, mode="clip") for tap in each.taps()]
        for place, part in enumerate(parts):
            np.moveaxis(part, axis, 0)[each.starts + place >= each.stops] = neutral
        x = reduce(operation, parts)
    return x


def _first_maxima(x: Array, windows: list[Windows]) -> tuple[Array, Array]:
    """Each window's maximum, and its flat position in the image: on a tie, the first in row-major order."""
    x = np.fmax(x, _LOWEST)
    positions = np.broadcast_to(np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:]), x.shape)
    for axis, along_axis in reversed(list(enumerate(windows, 2))):
        taps = along_axis.taps()
        candidates = x.take(taps, axis)
        best = candidates.argmax(axis, keepdims=True)
        x = np.take_along_axis(candidates, best, axis).squeeze(axis)
        positions = np.take_along_axis(positions.take(taps, axis), best, axis).squeeze(axis)
    return x, positions


@kernel("pd_op.pool2d", "pd_op.pool3d")
def pool(x: Array, kernel_size: Array, *, data_format: str, pooling_type: str, **attributes: Any) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    windows = _windows(x.shape[2:], kernel_size, attributes)
    if pooling_type == "avg":
        x = _combined(np.add, x, windows, 0)
        x = x / math.prod(along(each.divisors.astype(x.dtype), axis, x.ndim) for axis, each in enumerate(windows, 2))
    else:
        x = np.fmax(_combined(np.fmax, x, windows, _LOWEST), _LOWEST)
    return np.moveaxis(x, 1, channel_axis(data_format))


@kernel("pd_op.pool2d_grad", "pd_op.pool3d_grad")
def pool_grad(
    x: Array, out: Array, out_grad: Array, kernel_size: Array, *, data_format: str, pooling_type: str, **attributes: Any
) -> Array:
    channels = channel_axis(data_format)
    x, out_grad = np.moveaxis(x, channels, 1), np.moveaxis(out_grad, channels, 1)
    windows = _windows(x.shape[2:], kernel_size, attributes)
    if pooling_type == "avg":
        x_grad = out_grad
        for axis, each in enumerate(windows, 2):
            x_grad = each.averaging().scatter(x_grad, axis, x.shape[axis])
    else:
        x_grad = max_pool_with_index_grad(x, _first_maxima(x, windows)[1], out_grad)
    return np.moveaxis(x_grad, 1, channels)


@kernel("pd_op.max_pool2d_with_index", "pd_op.max_pool3d_with_index")
def max_pool_with_index(x: Array, *, kernel_size: Ints, **attributes: Any) -> tuple[Array, Array]:
    return _first_maxima(x, _windows(x.shape[2:], kernel_size, attributes))


@kernel("pd_op.max_pool2d_with_index_grad", "pd_op.max_pool3d_with_index_grad")
@kernel("pd_op.fractional_max_pool2d_grad", "pd_op.fractional_max_pool3d_grad")
def max_pool_with_index_grad(x: Array, mask: Array, out_grad: Array) -> Array:
    images = math.prod(x.shape[:2])
    positions = mask.reshape(images, -1) + np.arange(images)[:, None] * math.prod(x.shape[2:])
    return np.bincount(positions.ravel(), out_grad.ravel(), x.size).reshape(x.shape)


@kernel("pd_op.lp_pool2d")
def lp_pool(x: Array, *, kernel_size: Ints, norm_type: float, data_format: str, **attributes: Any) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    windows = _windows(x.shape[2:], kernel_size, attributes)
    sums = _combined(np.add, x**norm_type, windows, 0)
    return np.moveaxis(sums ** (1 / norm_type), 1, channel_axis(data_format))


@kernel("pd_op.lp_pool2d_grad")
def lp_pool_grad(
    x: Array, out: Array, out_grad: Array, *, kernel_size: Ints, norm_type: float, data_format: str, **attributes: Any
) -> Array:
    channels = channel_axis(data_format)
    x, grad = np.moveaxis(x, channels, 1), np.moveaxis(out_grad * out ** (1 - norm_type), channels, 1)
    for axis, each in enumerate(_windows(x.shape[2:], kernel_size, attributes), 2):
        grad = each._replace(divisors=1).averaging().scatter(grad, axis, x.shape[axis])
    return np.moveaxis(grad * x ** (norm_type - 1), 1, channels)


@kernel("pd_op.unpool", "pd_op.unpool3d")
def unpool(x: Array, indices: Array, output_size: Array, *, context: Context) -> Array:
    sizes, images = ints(output_size), math.prod(x.shape[:2])
    context.require_room((images, *sizes))
    require_in_range(indices, math.prod(sizes), "index")
    out, count = np.zeros((images, math.prod(sizes)), x.dtype), math.prod(x.shape[2:])
    np.put_along_axis(out, indices.reshape(images, count), x.reshape(images, count), 1)
    return out.reshape(*x.shape[:2], *sizes)


@kernel("pd_op.unpool_grad", "pd_op.unpool3d_grad")
def unpool_grad(x: Array, indices: Array, out: Array, out_grad: Array, output_size: Array = None) -> Array:
    images = math.prod(x.shape[:2])
    return np.take_along_axis(out_grad.reshape(images, -1), indices.reshape(images, -1), 1).reshape(x.shape)


def _fractional(size: int, count: int, extent: int, phase: float) -> Windows:
    ratio, base = np.float32(size - extent) / np.float32(count - (extent > 0)), size // count
    phase *= 1 if extent else float(min((base + 2) / ratio - 1, (size + 1 - base) / ratio - (count - 1)))
    edges = ((np.arange(count + 1, dtype=np.float32) + np.float32(phase)) * ratio).astype(np.int64)
    starts = edges[:-1] - edges[0]
    stops = np.minimum(starts + extent if extent else edges[1:] - edges[0], size)
    return Windows(starts, stops, stops - starts)


@kernel("pd_op.fractional_max_pool2d", "pd_op.fractional_max_pool3d")
def fractional_max_pool(
    x: Array, *, output_size: Ints, kernel_size: Ints, random_u: float, context: Context
) -> tuple[Array, Array]:
    phase = random_u or np.random.default_rng(context.stream("fractional", x.shape)).random()
    axes = zip(x.shape[2:], output_size, kernel_size, strict=True)
    return _first_maxima(x, [_fractional(*axis, phase) for axis in axes])


def has_empty_window(x: Array, kernel_size: Array, attributes: dict[str, Any]) -> bool:
    """Whether some window of the pool lies wholly in the padding."""
    sizes = np.moveaxis(x, channel_axis(attributes.get("data_format", "NCHW")), 1).shape[2:]
    return any((each.stops <= each.starts).any() for each in _windows(sizes, kernel_size, attributes))
