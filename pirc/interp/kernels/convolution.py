"""Convolutions of any rank: strided windows, then a matrix product for each group."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Ints, Shape, channel_axis, ints, kernel


def padding_pairs(
    sizes: Ints, window: Ints, strides: Ints, paddings: Ints, padding_algorithm: str
) -> list[tuple[int, int]]:
    """The padding before and after each spatial axis."""
    if padding_algorithm == "VALID":
        return [(0, 0)] * len(sizes)
    if padding_algorithm == "SAME":
        steps = zip(sizes, window, strides, strict=True)
        totals = [max((-(-size // stride) - 1) * stride + extent - size, 0) for size, extent, stride in steps]
        return [(total // 2, total - total // 2) for total in totals]
    if len(paddings) == len(sizes):
        return [(each, each) for each in paddings]
    return list(zip(paddings[::2], paddings[1::2], strict=True))


@dataclass(frozen=True)
class Geometry:
    """Where the windows of a filter fall on an image whose channels come second."""

    image: Shape
    window: Shape
    strides: Ints
    dilations: Ints
    padding: list[tuple[int, int]]
    groups: int

    @classmethod
    def of(cls, image: Shape, weights: Array, attributes: dict[str, Any]) -> "Geometry":
        """Work out the geometry from an op's attributes. With SAME padding, Paddle ignores the dilations."""
        window, strides, algorithm = weights.shape[2:], attributes["strides"], attributes["padding_algorithm"]
        dilations = [1] * len(window) if algorithm == "SAME" else attributes["dilations"]
        padding = padding_pairs(image[2:], window, strides, attributes["paddings"], algorithm)
        return cls(image, window, strides, dilations, padding, attributes["groups"])

    def with_overhang(self) -> "Geometry":
        """Paddle's division rounds towards zero, so a window that overhangs by less than a stride still counts."""
        padding = []
        axes = zip(self.image[2:], self.window, self.strides, self.dilations, self.padding, strict=True)
        for size, extent, stride, dilation, (before, after) in axes:
            overhang = (extent - 1) * dilation + 1 - (before + size + after)
            padding.append((before, after + overhang if 0 < overhang < stride else after))
        return replace(self, padding=padding)

    def _windows(self, padded: Array) -> Array:
        """A view indexed by batch, channel, place in the window and place in the result."""
        rank = len(self.window)
        spans = [(size - 1) * dilation + 1 for size, dilation in zip(self.window, self.dilations, strict=True)]
        spatial = tuple(range(2, 2 + rank))
        view = np.lib.stride_tricks.sliding_window_view(padded, spans, spatial, writeable=padded.flags.writeable)
        steps: list[Any] = [..., *(slice(None, None, step) for step in (*self.strides, *self.dilations))]
        return np.moveaxis(view[tuple(steps)], spatial, range(-rank, 0))

    def _canvas(self, dtype: np.dtype[Any]) -> tuple[Array, Array]:
        """A padded image of zeros, and the view of it without the padding."""
        spans = list(zip(self.image[2:], self.padding, strict=True))
        padded = np.zeros((*self.image[:2], *(size + sum(pair) for size, pair in spans)), dtype)
        inner: list[Any] = [..., *(slice(before, before + size) for size, (before, _) in spans)]
        return padded, padded[tuple(inner)]

    def columns(self, image: Array) -> tuple[Array, Shape]:
        """Lay each window out as a column (im2col), and return the columns with the result's spatial shape."""
        padded = image
        if any(map(any, self.padding)):
            padded, inner = self._canvas(image.dtype)
            inner[...] = image
        windows = self._windows(padded)
        places = windows.shape[-len(self.window) :]
        depth = self.image[1] // self.groups * math.prod(self.window)
        return windows.reshape(len(image), self.groups, depth, math.prod(places)), places

    def _by_group(self, weights: Array) -> Array:
        return weights.reshape(self.groups, len(weights) // self.groups, -1)

    def _result_by_group(self, out: Array) -> Array:
        return out.reshape(len(out), self.groups, out.shape[1] // self.groups, math.prod(out.shape[2:]))

    def convolve(self, image: Array, weights: Array) -> Array:
        """Multiply each group's filters with its columns."""
        columns, places = self.columns(image)
        return (self._by_group(weights) @ columns).reshape(len(image), len(weights), *places)

    def weights_grad(self, image: Array, out_grad: Array) -> Array:
        """The gradient of the filters, summed over the batch."""
        products = self._result_by_group(out_grad) @ self.columns(image)[0].swapaxes(-1, -2)
        return products.sum(0).reshape(out_grad.shape[1], -1, *self.window)

    def image_grad(self, weights: Array, out_grad: Array) -> Array:
        """The gradient of the image, which is also the transposed convolution of `out_grad`."""
        return self.overlaid(self._by_group(weights).swapaxes(-1, -2) @ self._result_by_group(out_grad))

    def overlaid(self, columns: Array) -> Array:
        """The image in which each column is added to its window."""
        padded, inner = self._canvas(columns.dtype)
        windows = self._windows(padded)
        columns = columns.reshape(windows.shape)
        # Windows overlap, but the elements at one place in the window do not.
        for place in np.ndindex(*self.window):
            index = (slice(None), slice(None), *place)
            windows[index] += columns[index]
        return inner


@kernel("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d")
def conv(x: Array, weights: Array, *, data_format: str, **attributes: Any) -> Array:
    channels = channel_axis(data_format)
    x = np.moveaxis(x, channels, 1)
    geometry = Geometry.of(x.shape, weights, attributes).with_overhang()
    return np.moveaxis(geometry.convolve(x, weights), 1, channels)


@kernel("pd_op.conv2d_grad", "pd_op.depthwise_conv2d_grad", "pd_op.conv3d_grad")
def conv_grad(x: Array, weights: Array, out_grad: Array, *, data_format: str, **attributes: Any) -> tuple[Array, Array]:
    channels = channel_axis(data_format)
    x, out_grad = np.moveaxis(x, channels, 1), np.moveaxis(out_grad, channels, 1)
    geometry = Geometry.of(x.shape, weights, attributes).with_overhang()
    return np.moveaxis(geometry.image_grad(weights, out_grad), 1, channels), geometry.weights_grad(x, out_grad)


def _transposed_geometry(x: Array, weights: Array, sizes: Shape, attributes: dict[str, Any]) -> Geometry:
    """The convolution whose gradient the transposed one is. Paddle works out its padding from the smaller image."""
    small = Geometry.of(x.shape, weights, attributes)
    extras = attributes["output_padding"] or [0] * len(small.window)
    axes = zip(x.shape[2:], small.window, small.strides, small.dilations, small.padding, extras, strict=True)
    sizes = sizes or tuple(
        (size - 1) * stride + (extent - 1) * dilation + 1 - sum(pair) + extra
        for size, extent, stride, dilation, pair, extra in axes
    )
    return replace(small, image=(len(x), weights.shape[1] * small.groups, *sizes))


@kernel("pd_op.conv2d_transpose", "pd_op.depthwise_conv2d_transpose", "pd_op.conv3d_transpose")
def conv_transpose(x: Array, weights: Array, output_size: Array, *, data_format: str, **attributes: Any) -> Array:
    channels = channel_axis(data_format)
    x = np.moveaxis(x, channels, 1)
    geometry = _transposed_geometry(x, weights, ints(output_size), attributes)
    return np.moveaxis(geometry.image_grad(weights, x), 1, channels)


@kernel("pd_op.conv2d_transpose_grad", "pd_op.depthwise_conv2d_transpose_grad", "pd_op.conv3d_transpose_grad")
def conv_transpose_grad(
    x: Array, weights: Array, out_grad: Array, output_size: Array, *, data_format: str, **attributes: Any
) -> tuple[Array, Array]:
    channels = channel_axis(data_format)
    x, out_grad = np.moveaxis(x, channels, 1), np.moveaxis(out_grad, channels, 1)
    geometry = _transposed_geometry(x, weights, out_grad.shape[2:], attributes)
    return np.moveaxis(geometry.convolve(out_grad, weights), 1, channels), geometry.weights_grad(out_grad, x)
