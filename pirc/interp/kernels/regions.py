"""Pooling the regions of interest of an image."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.boxes import images_of
from pirc.interp.kernels.registry import Array, Context, Ints, kernel
from pirc.interp.kernels.unary import round_half_away


def _bin_weights(start: Array, extent: Array, bins: int, ratio: int, size: int, context: Context) -> Array:
    """Along one axis of a region, the weight of each pixel in each bin's average of evenly spread samples."""
    samples = ratio if ratio > 0 else max(math.ceil(extent / bins), 0)
    context.require_room([bins, samples, size])
    places = (start + (np.arange(bins * samples) + 0.5) * extent / (bins * max(samples, 1)))[:, None]
    weights = np.maximum(1 - np.abs(places.clip(0, size - 1) - np.arange(size)), 0) * (places >= -1) * (places <= size)
    return weights.reshape(bins, samples, size).sum(1) / max(samples, 1)


def _aligned_regions(
    x: Array, boxes: Array, boxes_num: Array | None, context: Context, attributes: dict[str, Any]
) -> Iterator[tuple[tuple[Any, ...], Array, Array]]:
    """For each box: the index of the pixels that it reads, and their weights in each row and column of bins."""
    is_aligned, ratio = attributes["aligned"], attributes["sampling_ratio"]
    corners = boxes * attributes["spatial_scale"] - 0.5 * is_aligned
    for image, box in zip(images_of(boxes, boxes_num), corners, strict=True):
        width, height = np.maximum(box[2:] - box[:2], -np.inf if is_aligned else 1)
        rows = _bin_weights(box[1], height, attributes["pooled_height"], ratio, x.shape[2], context).astype(x.dtype)
        columns = _bin_weights(box[0], width, attributes["pooled_width"], ratio, x.shape[3], context).astype(x.dtype)
        used_rows, used_columns = rows.any(0), columns.any(0)
        index = image, *np.ix_(np.arange(x.shape[1]), used_rows, used_columns)
        yield index, rows[:, used_rows], columns[:, used_columns]


@kernel("pd_op.roi_align")
def roi_align(x: Array, boxes: Array, boxes_num: Array | None, *, context: Context, **attributes: Any) -> Array:
    bins = attributes["pooled_height"], attributes["pooled_width"]
    out = _room_for_regions(x, (len(boxes), x.shape[1], *bins), context)
    for box, (index, rows, columns) in enumerate(_aligned_regions(x, boxes, boxes_num, context, attributes)):
        out[box] = rows @ x[index] @ columns.T
    return out


@kernel("pd_op.roi_align_grad")
def roi_align_grad(
    x: Array, boxes: Array, boxes_num: Array | None, out_grad: Array, *, context: Context, **attributes: Any
) -> Array:
    x_grad = np.zeros_like(x)
    for box, (index, rows, columns) in enumerate(_aligned_regions(x, boxes, boxes_num, context, attributes)):
        x_grad[index] += rows.T @ out_grad[box] @ columns
    return x_grad


def _room_for_regions(x: Array, shape: Ints, context: Context) -> Array:
    context.require_room(shape)
    return np.zeros(shape, x.dtype)


def _bins(edges: Sequence[Array], sizes: Ints) -> Iterator[tuple[int, int, slice, slice]]:
    """The row and column of each bin that holds a pixel, and its pixels. Fractional edges are rounded outwards."""
    spans = [
        [slice(*np.clip([np.floor(low), np.ceil(high)], 0, size).astype(int)) for low, high in itertools.pairwise(axis)]
        for axis, size in zip(edges, sizes, strict=True)
    ]
    for (row, rows), (column, columns) in itertools.product(*map(enumerate, spans)):
        if rows.start < rows.stop and columns.start < columns.stop:
            yield row, column, rows, columns


def _edges(extent: Array, bins: int) -> Array:
    return np.arange(bins + 1, dtype=extent.dtype) * (extent / extent.dtype.type(bins))


@kernel("pd_op.roi_pool")
def roi_pool(
    x: Array,
    boxes: Array,
    boxes_num: Array | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    context: Context,
) -> tuple[Array, Array]:
    out = _room_for_regions(x, (len(boxes), x.shape[1], pooled_height, pooled_width), context)
    sources, positions = np.full(out.shape, -1), np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    corners = round_half_away(boxes * spatial_scale)
    for index, (image, box) in enumerate(zip(images_of(boxes, boxes_num), corners, strict=True)):
        width, height = np.maximum(box[2:] - box[:2] + 1, 1)
        edges = (
            _edges(height, pooled_height) + np.array([box[1]], float),
            _edges(width, pooled_width) + np.array([box[0]], float),
        )
        for row, column, rows, columns in _bins(edges, x.shape[2:]):
            pixels = x[image, :, rows, columns].reshape(x.shape[1], -1)
            out[index, :, row, column] = pixels.max(1)
            sources[index, :, row, column] = positions[rows, columns].ravel()[pixels.argmax(1)]
    return out, sources


@kernel("pd_op.roi_pool_grad")
def roi_pool_grad(x: Array, boxes: Array, boxes_num: Array | None, arg_max: Array, out_grad: Array) -> Array:
    planes = np.reshape(images_of(boxes, boxes_num), (-1, 1)) * x.shape[1] + np.arange(x.shape[1])
    positions = planes[..., None, None] * math.prod(x.shape[2:]) + arg_max
    return np.bincount(positions[arg_max >= 0], out_grad[arg_max >= 0], x.size).reshape(x.shape)


def _sensitive_bins(
    x: Array, boxes: Array, boxes_num: Array | None, bins: Ints, spatial_scale: float
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Each bin's index in the result, and that of its pixels in an image that has a map for each bin."""
    corners = (round_half_away(boxes) + np.array([0, 0, 1, 1], x.dtype)) * spatial_scale
    for index, (image, box) in enumerate(zip(images_of(boxes, boxes_num), corners, strict=True)):
        width, height = np.maximum(box[2:] - box[:2], 0.1)
        edges = _edges(height, bins[0]) + box[1], _edges(width, bins[1]) + box[0]
        for row, column, rows, columns in _bins(edges, x.shape[2:]):
            yield np.s_[index, :, row, column], np.s_[image, :, row, column, rows, columns]


@kernel("pd_op.psroi_pool")
def psroi_pool(
    x: Array,
    boxes: Array,
    boxes_num: Array | None,
    *,
    pooled_height: int,
    pooled_width: int,
    output_channels: int,
    spatial_scale: float,
    context: Context,
) -> Array:
    out = _room_for_regions(x, (len(boxes), output_channels, pooled_height, pooled_width), context)
    maps = x.reshape(len(x), *out.shape[1:], *x.shape[2:])
    for place, pixels in _sensitive_bins(x, boxes, boxes_num, out.shape[2:], spatial_scale):
        out[place] = maps[pixels].mean((1, 2))
    return out


@kernel("pd_op.psroi_pool_grad")
def psroi_pool_grad(x: Array, boxes: Array, boxes_num: Array | None, out_grad: Array, *, spatial_scale: float) -> Array:
    maps = np.zeros((len(x), *out_grad.shape[1:], *x.shape[2:]), x.dtype)
    for place, pixels in _sensitive_bins(x, boxes, boxes_num, out_grad.shape[2:], spatial_scale):
        maps[pixels] += out_grad[place][:, None, None] / maps[pixels][0].size
    return maps.reshape(x.shape)
