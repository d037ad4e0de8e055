"""Reading an image at computed places: grids and deformed filters."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.linear import matmul_grad
from pirc.interp.kernels.registry import Array, Context, Shape, ints, kernel


def _pixel_index(x: Array, pixels: Sequence[Array]) -> tuple[Array, tuple[Array, ...]]:
    """Which pixels are inside the image, and an index that is safe for the others too."""
    inside = np.all([(pixel >= 0) & (pixel < size) for pixel, size in zip(pixels, x.shape[2:], strict=True)], 0)
    batch = np.arange(len(x)).reshape(-1, *[1] * (inside.ndim - 1))
    return inside, (batch, *(np.where(inside, pixel, 0).astype(np.int64) for pixel in pixels))


def _at_pixels(x: Array, pixels: Sequence[Array]) -> Array:
    """`x[n, :, *pixels[n, ...]]`, with the channels last, and zero outside the image."""
    inside, index = _pixel_index(x, pixels)
    return np.where(inside[..., None], np.moveaxis(x, 1, -1)[index], 0)


def _corners(places: Sequence[Array]) -> Iterator[tuple[Shape, list[Array], Array]]:
    """Each corner of the cell around the places: which it is, its pixels, and its share along each axis."""
    for corner in itertools.product((0, 1), repeat=len(places)):
        pixels = [np.floor(place) + step for place, step in zip(places, corner, strict=True)]
        yield corner, pixels, [1 - np.abs(place - pixel) for place, pixel in zip(places, pixels, strict=True)]


def _between_pixels(x: Array, places: Sequence[Array]) -> Array:
    """Read the image at fractional places, by linear interpolation."""
    return sum(_at_pixels(x, pixels) * np.expand_dims(math.prod(shares), -1) for _, pixels, shares in _corners(places))


def _at_pixels_grad(x: Array, pixels: Sequence[Array], grad: Array) -> Array:
    inside, index = _pixel_index(x, pixels)
    x_grad = np.zeros_like(x)
    np.add.at(np.moveaxis(x_grad, 1, -1), index, np.where(inside[..., None], grad, 0))
    return x_grad


def _between_pixels_grads(x: Array, places: Sequence[Array], grad: Array) -> tuple[Array, list[Array]]:
    """The gradient of the image, and that of the places along each axis."""
    x_grad: Array = 0
    place_grads: list[Array] = [0] * len(places)
    for corner, pixels, shares in _corners(places):
        x_grad = x_grad + _at_pixels_grad(x, pixels, grad * np.expand_dims(math.prod(shares), -1))
        pull = (_at_pixels(x, pixels) * grad).sum(-1)
        for axis, step in enumerate(corner):
            others = math.prod(shares[:axis] + shares[axis + 1 :])
            place_grads[axis] = place_grads[axis] + pull * others * (1 if step else -1)
    return x_grad, place_grads


def _grid_places(coordinates: Array, size: int, padding_mode: str, align_corners: bool) -> tuple[Array, Array]:
    """The places in pixels, and their derivatives by the coordinates."""
    span, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    places, slopes = (coordinates + 1) * (span / 2) - margin, np.asarray(span / 2)
    if padding_mode == "reflection" and span:
        folded = np.abs(places + margin) % (2 * span)
        slopes = slopes * np.where((places + margin < 0) == (folded < span), -1, 1)
        places = np.minimum(folded, 2 * span - folded) - margin
    if padding_mode == "zeros":
        return places, slopes
    return places.clip(0, size - 1), slopes * ((places > 0) & (places < size - 1))


def _grid_axes(x: Array, grid: Array, padding_mode: str, align_corners: bool) -> Iterator[tuple[Array, ...]]:
    axes = zip(np.moveaxis(grid, -1, 0)[::-1], x.shape[2:], strict=True)
    return zip(*(_grid_places(*axis, padding_mode, align_corners) for axis in axes), strict=True)


@kernel("pd_op.grid_sample")
def grid_sample(x: Array, grid: Array, *, mode: str, padding_mode: str, align_corners: bool, context: Context) -> Array:
    context.require_room((*grid.shape[:-1], x.shape[1]))
    places, _ = _grid_axes(x, grid, padding_mode, align_corners)
    out = _at_pixels(x, [np.rint(place) for place in places]) if mode == "nearest" else _between_pixels(x, places)
    return np.moveaxis(out, -1, 1)


@kernel("pd_op.grid_sample_grad")
def grid_sample_grad(
    x: Array, grid: Array, out_grad: Array, *, mode: str, padding_mode: str, align_corners: bool
) -> tuple[Array, Array]:
    (places, slopes), grad = _grid_axes(x, grid, padding_mode, align_corners), np.moveaxis(out_grad, 1, -1)
    if mode == "nearest":
        return _at_pixels_grad(x, [np.rint(place) for place in places], grad), np.zeros_like(grid)
    x_grad, place_grads = _between_pixels_grads(x, places, grad)
    return x_grad, np.stack([each * slope for each, slope in zip(place_grads, slopes, strict=True)][::-1], -1)


def _grid_points(sizes: Shape, align_corners: bool) -> Array:
    axes = [np.linspace(-1, 1, size) * (1 if align_corners else (size - 1) / size) for size in sizes]
    return np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(sizes)], -1)


@kernel("pd_op.affine_grid")
def affine_grid(theta: Array, output_shape: Array, *, align_corners: bool, context: Context) -> Array:
    sizes = ints(output_shape)[2:]
    context.require_room((len(theta), *sizes, len(sizes)))
    return np.einsum("...k,njk->n...j", _grid_points(sizes, align_corners), theta)


@kernel("pd_op.affine_grid_grad")
def affine_grid_grad(theta: Array, out_grad: Array, output_shape: Array, *, align_corners: bool) -> Array:
    points = _grid_points(out_grad.shape[1:-1], align_corners).reshape(-1, theta.shape[2])
    return out_grad.reshape(len(theta), len(points), theta.shape[1]).swapaxes(1, 2) @ points


def _deformed(x: Array, offset: Array, window: Shape, attributes: dict[str, Any]) -> tuple[Array, list[Array]]:
    """The image with each deformable group as a sample of its own, and where each tap of the filter reads it."""
    groups, sizes = attributes["deformable_groups"], offset.shape[2:]
    shifts = offset.reshape(len(x) * groups, *window, 2, *sizes)
    grid = np.indices((*window, *sizes), x.dtype, sparse=True)
    steps = enumerate(zip(attributes["dilations"], attributes["strides"], attributes["paddings"], strict=False))
    places = [
        grid[axis] * dilation + grid[2 + axis] * stride - padding + shifts[:, :, :, axis]
        for axis, (dilation, stride, padding) in steps
    ]
    return x.reshape(len(shifts), x.shape[1] // groups, *x.shape[2:]), places


@kernel("pd_op.deformable_conv")
def deformable_conv(
    x: Array, offset: Array, weights: Array, mask: Array | None, *, groups: int, context: Context, **attributes: Any
) -> Array:
    window, sizes = weights.shape[2:], offset.shape[2:]
    context.require_room((*x.shape[:2], *window, *sizes))
    columns = _between_pixels(*_deformed(x, offset, window, attributes))
    if mask is not None:
        columns = columns * mask.reshape(*columns.shape[:-1], 1)
    columns = np.moveaxis(columns, -1, 1).reshape(len(x), groups, weights[0].size, math.prod(sizes))
    return (weights.reshape(groups, -1, weights[0].size) @ columns).reshape(len(x), len(weights), *sizes)


@kernel("pd_op.deformable_conv_grad")
def deformable_conv_grad(
    x: Array, offset: Array, weights: Array, mask: Array | None, out_grad: Array, *, groups: int, **attributes: Any
) -> tuple[Array, ...]:
    image, places = _deformed(x, offset, weights.shape[2:], attributes)
    samples = _between_pixels(image, places)
    gate = 1 if mask is None else mask.reshape(*samples.shape[:-1], 1)
    columns = np.moveaxis(samples * gate, -1, 1)
    weights_grad, columns_grad = matmul_grad(
        weights.reshape(groups, -1, weights[0].size),
        columns.reshape(len(x), groups, weights[0].size, -1),
        out_grad.reshape(len(x), groups, len(weights) // groups, -1),
    )
    grad = np.moveaxis(columns_grad.reshape(columns.shape), 1, -1)
    x_grad, place_grads = _between_pixels_grads(image, places, grad * gate)
    return (
        x_grad.reshape(x.shape),
        np.stack(place_grads, 3).reshape(offset.shape),
        weights_grad.reshape(weights.shape),
        None if mask is None else (grad * samples).sum(-1).reshape(mask.shape),
    )
