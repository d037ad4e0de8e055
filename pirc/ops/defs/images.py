"""Type rules for convolution, pooling and resizing, on images of any rank."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pirc.ir import DType
from pirc.ops.checks import Ints, at_least, divided, equal, has_rank, ints, require
from pirc.ops.dims import UNKNOWN, Dim, ceil_divide, maximum, may_be_zero
from pirc.ops.registry import define, op
from pirc.ops.tensors import Element, Inferred, Tensor


def image_parts(x: Tensor, data_format: str) -> tuple[Dim, Dim, tuple[Dim, ...]]:
    """Split an image's shape into the batch, the channels and the spatial sizes."""
    has_rank(x, "the image", 3, 4, 5)
    return (x.dims[0], x.dims[-1], x.dims[1:-1]) if data_format.endswith("C") else (x.dims[0], x.dims[1], x.dims[2:])


def image(x: Tensor, channels: Dim, spatial: Sequence[Dim], data_format: str) -> Tensor:
    """The type of a batch of images with these channels and spatial sizes."""
    return x.like((x.dims[0], *spatial, channels) if data_format.endswith("C") else (x.dims[0], channels, *spatial))


def _per_axis(name: str, numbers: Sequence[Any], count: int) -> Sequence[Any]:
    require(len(numbers) == count, f"{name} must have {count} items, not {len(numbers)}")
    require(all(number > 0 for number in numbers if isinstance(number, int)), f"{name} must be positive")
    return numbers


def _added_padding(paddings: Ints, algorithm: str, count: int) -> list[int]:
    if algorithm == "VALID":
        return [0] * count
    require(
        len(paddings) in (count, 2 * count), f"paddings must have {count} or {2 * count} items, not {len(paddings)}"
    )
    if len(paddings) == count:
        return [2 * width for width in paddings]
    return [before + after for before, after in zip(paddings[::2], paddings[1::2], strict=True)]


def window_counts(
    sizes: Sequence[Dim],
    window: Sequence[Dim],
    strides: Ints,
    paddings: Ints,
    algorithm: str = "EXPLICIT",
    dilations: Ints = None,
    ceil_mode: bool = False,
    takes_empty: bool = False,
) -> list[Dim]:
    """Return how many windows fit along each axis, and require room for at least one.

    With `takes_empty`, an axis of size 0 may give no window, as it does in Paddle's pools.
    """
    rank = len(sizes)
    strides, window = _per_axis("strides", strides, rank), _per_axis("the window", window, rank)
    if algorithm == "SAME":
        return [ceil_divide(size, stride) for size, stride in zip(sizes, strides, strict=True)]
    dilations = _per_axis("dilations", dilations or [1] * rank, rank)
    counts = []
    for size, extent, stride, added, dilation in zip(
        sizes, window, strides, _added_padding(paddings, algorithm, rank), dilations, strict=True
    ):
        # Paddle divides as C does, so a window that overhangs by less than a stride still counts.
        smallest = dilation * (extent - 1) + 1 - added - (stride - 1) * (1 + ceil_mode)
        at_least(size, smallest, "an axis of {} is too short for the window, which needs {}")
        counts.append(maximum((size - smallest + 1) // stride, 0 if takes_empty and may_be_zero(size) else 1))
    return counts


@op("conv2d depthwise_conv2d conv3d")
def conv(
    x: Tensor,
    filter: Tensor,
    *,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Tensor:
    """The filter is [filters, channels of a group, *window], or has its channels last like the image."""
    _, channels, sizes = image_parts(x, data_format)
    has_rank(filter, "the filter", x.rank)
    require(groups > 0, "groups must be positive")
    filters, depth, *window = filter.dims
    if data_format.endswith("C") and isinstance(channels, int) and depth * groups != channels == window[-1] * groups:
        filters, *window, depth = filter.dims  # Paddle's layout pass transposes the filter too
    equal(channels, depth * groups, "the image has {} channels, and the filter takes {}")
    divided(filters, groups, "{} filters do not make {} groups")
    return image(x, filters, window_counts(sizes, window, strides, paddings, padding_algorithm, dilations), data_format)


@op("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def conv_transpose(
    x: Tensor,
    filter: Tensor,
    output_size: Ints,
    *,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Tensor:
    """The filter is [channels, filters of a group, *window]. An `output_size` overrides the computed sizes."""
    _, channels, sizes = image_parts(x, data_format)
    has_rank(filter, "the filter", x.rank)
    equal(channels, filter.dims[0], "the image has {} channels, and the filter takes {}")
    rank, counts = len(sizes), []
    axes = zip(
        sizes,
        filter.dims[2:],
        _per_axis("strides", strides, rank),
        _added_padding(paddings, "VALID" if padding_algorithm == "SAME" else padding_algorithm, rank),
        _per_axis("dilations", dilations, rank),
        output_padding or [0] * rank,
        strict=True,
    )
    for size, extent, stride, added, dilation, extra in axes:
        if padding_algorithm == "SAME":  # worked out as for a convolution of the smaller image
            added, dilation = maximum((ceil_divide(size, stride) - 1) * stride + extent - size, 0), 1
        counts.append((size - 1) * stride + (extent - 1) * dilation + 1 - added + extra)
    return image(
        x, filter.dims[1] * groups, _per_axis("the result's sizes", ints(output_size) or counts, rank), data_format
    )


@op("deformable_conv")
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    filter: Tensor,
    mask: Inferred,
    *,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    groups: int,
) -> Tensor:
    """The offsets move the samples, but the result has the shape of a plain convolution's."""
    geometry = {"strides": strides, "paddings": paddings, "dilations": dilations, "groups": groups}
    return conv(x, filter, padding_algorithm="EXPLICIT", data_format="NCHW", **geometry)


@op("pool2d pool3d lp_pool2d")
def pool(
    x: Tensor,
    kernel_size: Ints,
    *,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    """In an adaptive pool, `kernel_size` is the size of the result."""
    _, channels, sizes = image_parts(x, data_format)
    if global_pooling or adaptive:
        counts = [1] * len(sizes) if global_pooling else _per_axis("kernel_size", ints(kernel_size), len(sizes))
    else:
        counts = window_counts(
            sizes, ints(kernel_size), strides, paddings, padding_algorithm, ceil_mode=ceil_mode, takes_empty=True
        )
    return image(x, channels, counts, data_format)


@op("max_pool2d_with_index max_pool3d_with_index")
def max_pool_with_index(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    out = pool(
        x,
        kernel_size,
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        global_pooling=global_pooling,
        adaptive=adaptive,
    )
    return out, out.like(dtype=DType.INT32)


@op("unpool unpool3d")
def unpool(x: Tensor, indices: Tensor, output_size: Ints) -> Tensor:
    return x.like((*x.dims[:2], *ints(output_size)[2 - x.rank :]))


@op("unfold")
def unfold(x: Tensor, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Tensor:
    """The result has a column for each window."""
    has_rank(x, "x", 4)
    top, left, bottom, right = paddings
    rows, columns = window_counts(x.dims[2:], kernel_sizes, strides, (top, bottom, left, right), dilations=dilations)
    return x.like((x.dims[0], x.dims[1] * math.prod(kernel_sizes), rows * columns))


def _scaled(size: Dim, scale: Element) -> Dim:
    if not isinstance(scale, float):
        return size * scale
    if not 0 < scale < 2**31:
        return UNKNOWN
    numerator, denominator = scale.as_integer_ratio()
    if denominator <= 1024:
        return size * numerator // denominator
    if not isinstance(size, int):
        return UNKNOWN
    # Near a whole number it depends on the width of the float, and on digits that text has lost.
    return int(size * scale) if abs(size * scale - round(size * scale)) > 1e-5 * size * scale else UNKNOWN


def interpolate(
    x: Tensor,
    out_size: Tensor | None,
    size_tensor: Ints,
    scale_tensor: Tensor | None,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Sequence[float],
) -> Tensor:
    """The type rule of every interpolation."""
    _, channels, sizes = image_parts(x, data_format)
    scales: Sequence[Element] = scale if scale_tensor is None else scale_tensor.values or [UNKNOWN]
    if size_tensor or out_size:
        counts = ints(size_tensor or out_size)
    elif scales and (scale_tensor or min(scale) > 0):
        factors = _per_axis("scale", list(scales) * (len(sizes) if len(scales) == 1 else 1), len(sizes))
        counts = list(map(_scaled, sizes, factors))
    else:
        counts = ints([out_d, out_h, out_w][-len(sizes) :])
    require(len(counts) == len(sizes), f"it needs {len(sizes)} sizes, not {len(counts)}")
    for count in counts:
        at_least(count, 1, "the result would have a size of {}, below {}")
    return image(x, channels, counts, data_format)


define("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp", interpolate)


@op("grid_sample")
def grid_sample(x: Tensor, grid: Tensor) -> Tensor:
    has_rank(x, "x", 4, 5)
    has_rank(grid, "the grid", x.rank)
    equal(grid.dims[-1], x.rank - 2, "the grid has {} coordinates, not {}")
    return x.like(
        (equal(x.dims[0], grid.dims[0], "x has a batch of {}, and the grid of {}"), x.dims[1], *grid.dims[1:-1])
    )


@op("pixel_shuffle")
def pixel_shuffle(x: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    _, channels, sizes = image_parts(x, data_format)
    channels = divided(channels, upscale_factor**2, "{} channels are no multiple of {}")
    return image(x, channels, [size * upscale_factor for size in sizes], data_format)


@op("pixel_shuffle_grad")
def pixel_shuffle_grad(out_grad: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    _, channels, sizes = image_parts(out_grad, data_format)
    sizes = tuple(divided(size, upscale_factor, "a size of {} is no multiple of {}") for size in sizes)
    return image(out_grad, channels * upscale_factor**2, sizes, data_format)
