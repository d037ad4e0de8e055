"""Cutting images and signals into patches, and trading channels for space or time."""

from __future__ import annotations

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import channel_axis
from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.layers import known
from pirc.translate.onnx.registry import Ints, maps
from pirc.translate.onnx.wires import Size, Wire


def window_places(g: Graph, size: Size, extent: int, stride: int, dilation: int = 1) -> Wire:
    """Return the indices that sliding windows read: a row for each offset, and a column for each window."""
    count = (g.vector([size]) - ((extent - 1) * dilation + 1 - stride)) / stride
    return g.constant(np.arange(extent)[:, None] * dilation, DType.INT64) + g.arange(count) * stride


def _patches(x: Wire, attrs: dict[str, Any]) -> Wire:
    """Cut a padded image into patches, indexed by batch, channel, offset in the window, and window."""
    for axis in (1, 0):
        window = (attrs[key][axis] for key in ("kernel_sizes", "strides", "dilations"))
        x = x.take(window_places(x.graph, x.size(2 + axis), *window), 2 + axis)
    return x.transpose(0, 1, 2, 4, 3, 5)


@maps("unfold")
def _unfold(g: Graph, x: Wire, *, paddings: Ints, kernel_sizes: Ints, **attrs: Any) -> Wire:
    padded = x.pad(list(zip(paddings[:2], paddings[2:], strict=True)))
    patches = _patches(padded, {**attrs, "kernel_sizes": kernel_sizes})
    return patches.merged(4).merged(1, 4)


@maps("fold")
def _fold(g: Graph, x: Wire, *, output_sizes: Ints, paddings: Ints, **attrs: Any) -> Wire:
    height, width = (size + paddings[axis] + paddings[axis + 2] for axis, size in enumerate(output_sizes))
    places = _patches(g.arange(height * width).reshape(1, 1, height, width), attrs).flat()
    channels = x.size(1) / (attrs["kernel_sizes"][0] * attrs["kernel_sizes"][1])
    columns = x.reshape(x.size(0), channels, places.size(0))
    canvas = g.full([x.size(0), channels, height * width], 0, x.dtype)
    image = canvas.put_along(places.expand(columns.shape()), columns, 2, "add").reshape(
        x.size(0), channels, height, width
    )
    return image[:, :, paddings[0] : height - paddings[2], paddings[1] : width - paddings[3]]


@maps("frame")
def _frame(g: Graph, x: Wire, *, frame_length: int, hop_length: int, axis: int) -> Wire:
    places = window_places(g, x.size(axis), frame_length, hop_length)
    return x.take(places.transpose(1, 0) if axis == 0 else places, axis)


@maps("tensor_unfold")
def _tensor_unfold(g: Graph, x: Wire, *, axis: int, size: int, step: int) -> Wire:
    return x.take(window_places(g, x.size(axis), size, step), axis).moveaxis(axis % x.rank, -1)


@maps("overlap_add")
def _overlap_add(g: Graph, x: Wire, *, hop_length: int, axis: int) -> Wire:
    frames = x.transpose(*range(2, x.rank), 1, 0) if axis == 0 else x
    places = g.arange(frames.size(-2))[:, None] + g.arange(frames.size(-1)) * hop_length
    samples = frames.merged(-2)
    silence = g.full([*frames.sizes(0, -2), (frames.size(-1) - 1) * hop_length + frames.size(-2)], 0, x.dtype)
    return silence.put_along(places.flat().expand(samples.shape()), samples, -1, "add").moveaxis(-1, axis)


@maps("pixel_shuffle")
def _pixel_shuffle(g: Graph, x: Wire, *, upscale_factor: int, data_format: str) -> Wire:
    x, n = x.moveaxis(channel_axis(data_format), 1), upscale_factor
    dims = (x.dims[0], x.dims[1] // n**2, x.dims[2] * n, x.dims[3] * n)
    return g.op("DepthToSpace", x, dims=dims, blocksize=n, mode="CRD").moveaxis(1, channel_axis(data_format))


@maps("pixel_unshuffle")
def _pixel_unshuffle(g: Graph, x: Wire, *, downscale_factor: int, data_format: str) -> Wire:
    x, n = x.moveaxis(channel_axis(data_format), 1), downscale_factor
    (batch, channels), height, width = map(x.size, (0, 1)), x.size(2) / n, x.size(3) / n
    blocks = x.reshape(batch, channels, height, n, width, n).transpose(0, 1, 3, 5, 2, 4)
    return blocks.reshape(batch, channels * n**2, height, width).moveaxis(1, channel_axis(data_format))


@maps("channel_shuffle")
def _channel_shuffle(g: Graph, x: Wire, *, groups: int, data_format: str) -> Wire:
    axis = channel_axis(data_format)
    return x.take(g.arange(x.size(axis)).reshape(groups, -1).transpose(1, 0).flat(), axis)


@maps("temporal_shift")
def _temporal_shift(g: Graph, x: Wire, *, seg_num: int, shift_ratio: float, data_format: str) -> Wire:
    x = x.moveaxis(channel_axis(data_format), 1)
    (channels,) = known(x.dims[1:2], "the number of its channels")
    first, second = (int(np.float32(channels * times) * np.float32(shift_ratio)) for times in (1, 2))
    clips = x.reshape(-1, seg_num, *x.sizes(1)).pad([(1, 1), (0, 0), (0, 0), (0, 0)])
    shifted = g.concat([clips[:, :-2, :first], clips[:, 2:, first:second], clips[:, 1:-1, second:]], 2)
    return shifted.reshape(*x.sizes()).moveaxis(1, channel_axis(data_format))


@maps("maxout")
def _maxout(g: Graph, x: Wire, *, groups: int, axis: int) -> Wire:
    axis %= x.rank
    return x.reshape(*x.sizes(0, axis), x.size(axis) / groups, groups, *x.sizes(axis + 1)).reduce("Max", [axis + 1])
