"""Reading an image at computed places: grids, regions of interest and deformed filters."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pirc.interp.kernels.boxes import images_of
from pirc.interp.kernels.registry import Array, Context, Ints, ints, kernel
from pirc.interp.kernels.unary import round_half_away


def _at_pixels(x: Array, pixels: Sequence[Array]) -> Array:
    """`x[n, :, *pixels[n, ...]]`, with the channels last, and zero outside the image."""
    inside = np.all([(pixel >= 0) & (pixel < size) for pixel, size in zip(pixels, x.shape[2:], strict=True)], 0)
    batch = np.arange(len(x)).reshape(-1, *[1] * (inside.ndim - 1))
    index = batch, *(np.where(inside, pixel, 0).astype(np.int64) for pixel in pixels)
    return np.where(inside[..., None], np.moveaxis(x, 1, -1)[index], 0)


def _between_pixels(x: Array, places: Sequence[Array]) -> Array:
    """The same at fractional places, by linear interpolation."""
    total: Array = 0
    for corner in itertools.product((0, 1), repeat=len(places)):
        pixels = [np.floor(place) + step for place, step in zip(places, corner, strict=True)]
        weight: Array = math.prod(1 - np.abs(place - pixel) for place, pixel in zip(places, pixels, strict=True))
        total = total + _at_pixels(x, pixels) * weight[..., None]
    return total


def _grid_places(coordinates: Array, size: int, padding_mode: str, align_corners: bool) -> Array:
    span, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    places = (coordinates + 1) * (span / 2) - margin
    if padding_mode == "reflection" and span:
        folded = np.abs(places + margin) % (2 * span)
        places = np.minimum(folded, 2 * span - folded) - margin
    return places if padding_mode == "zeros" else places.clip(0, size - 1)


@kernel("pd_op.grid_sample")
def grid_sample(x: Array, grid: Array, *, mode: str, padding_mode: str, align_corners: bool, context: Context) -> Array:
    context.require_room((*grid.shape[:-1], x.shape[1]))
    axes = zip(np.moveaxis(grid, -1, 0)[::-1], x.shape[2:], strict=True)
    places = [_grid_places(coordinates, size, padding_mode, align_corners) for coordinates, size in axes]
    out = _at_pixels(x, [np.rint(place) for place in places]) if mode == "nearest" else _between_pixels(x, places)
    return np.moveaxis(out, -1, 1)


@kernel("pd_op.affine_grid")
def affine_grid(theta: Array, output_shape: Array, *, align_corners: bool, context: Context) -> Array:
    sizes = ints(output_shape)[2:]
    context.require_room((len(theta), *sizes, len(sizes)))
    axes = [np.linspace(-1, 1, size) * (1 if align_corners else (size - 1) / size) for size in sizes]
    points = np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(sizes)], -1)
    return np.einsum("...k,njk->n...j", points, theta)


@kernel("pd_op.deformable_conv")
def deformable_conv(
    x: Array,
    offset: Array,
    weights: Array,
    mask: Array | None,
    *,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    deformable_groups: int,
    groups: int,
    context: Context,
) -> Array:
    batch, window, sizes = len(x), weights.shape[2:], offset.shape[2:]
    context.require_room((*x.shape[:2], *window, *sizes))
    shifts = offset.reshape(batch * deformable_groups, *window, 2, *sizes)
    grid = np.indices((*window, *sizes), x.dtype, sparse=True)
    places = [
        grid[axis] * dilations[axis] + grid[2 + axis] * strides[axis] - paddings[axis] + shifts[:, :, :, axis]
        for axis in (0, 1)
    ]
    columns = _between_pixels(x.reshape(len(shifts), x.shape[1] // deformable_groups, *x.shape[2:]), places)
    if mask is not None:
        columns = columns * mask.reshape(*columns.shape[:-1], 1)
    columns = np.moveaxis(columns, -1, 1).reshape(batch, groups, weights[0].size, math.prod(sizes))
    return (weights.reshape(groups, -1, weights[0].size) @ columns).reshape(batch, len(weights), *sizes)


def _bin_weights(start: Array, extent: Array, bins: int, ratio: int, size: int, context: Context) -> Array:
    """Along one axis of a region, the weight of each pixel in each bin's average of evenly spread samples."""
    samples = ratio if ratio > 0 else max(math.ceil(extent / bins), 0)
    context.require_room([bins, samples, size])
    places = (start + (np.arange(bins * samples) + 0.5) * extent / (bins * max(samples, 1)))[:, None]
    weights = np.maximum(1 - np.abs(places.clip(0, size - 1) - np.arange(size)), 0) * (places >= -1) * (places <= size)
    return weights.reshape(bins, samples, size).sum(1) / max(samples, 1)


@kernel("pd_op.roi_align")
def roi_align(
    x: Array,
    boxes: Array,
    boxes_num: Array | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    context: Context,
) -> Array:
    out = _room_for_regions(x, (len(boxes), x.shape[1], pooled_height, pooled_width), context)
    for index, (image, box) in enumerate(
        zip(images_of(boxes, boxes_num), boxes * spatial_scale - 0.5 * aligned, strict=True)
    ):
        width, height = np.maximum(box[2:] - box[:2], -np.inf if aligned else 1)
        rows = _bin_weights(box[1], height, pooled_height, sampling_ratio, x.shape[2], context)
        columns = _bin_weights(box[0], width, pooled_width, sampling_ratio, x.shape[3], context)
        used_rows, used_columns = rows.any(0), columns.any(0)
        region = x[image][:, used_rows][:, :, used_columns]
        out[index] = rows[:, used_rows].astype(x.dtype) @ region @ columns[:, used_columns].T.astype(x.dtype)
    return out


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
    corners = (round_half_away(boxes) + np.array([0, 0, 1, 1], x.dtype)) * spatial_scale
    for index, (image, box) in enumerate(zip(images_of(boxes, boxes_num), corners, strict=True)):
        width, height = np.maximum(box[2:] - box[:2], 0.1)
        edges = _edges(height, pooled_height) + box[1], _edges(width, pooled_width) + box[0]
        for row, column, rows, columns in _bins(edges, x.shape[2:]):
            out[index, :, row, column] = maps[image, :, row, column, rows, columns].mean((1, 2))
    return out
