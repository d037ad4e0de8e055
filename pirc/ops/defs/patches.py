"""Type rules for ops that cut images and signals into patches, sample them in regions, or take their spectrum."""

from __future__ import annotations

import math

from pirc.ir import DType
from pirc.ops.checks import Ints, at_least, axes_in, axis_in, divided, equal, has_min_rank, has_rank, ints, require
from pirc.ops.defs.detection import roi_align
from pirc.ops.defs.elementwise import COMPLEX
from pirc.ops.defs.images import image, image_parts, interpolate, pixel_shuffle, pixel_shuffle_grad, unfold
from pirc.ops.registry import always, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE, RANDOM

define("interp_antialias", interpolate)


@op("fold")
def fold(
    x: Tensor, *, output_sizes: Ints, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Tensor:
    """It is the inverse of `unfold`, so the number of patches must fit the image."""
    has_rank(x, "x", 3)
    channels = divided(x.dims[1], math.prod(kernel_sizes), "{} rows do not make patches of {}")
    out = x.like((x.dims[0], channels, *output_sizes))
    patches = unfold(out, kernel_sizes=kernel_sizes, strides=strides, paddings=paddings, dilations=dilations)
    equal(x.dims[2], patches.dims[2], "there are {} patches, and the image takes {}")
    return out


@op("frame")
def frame(x: Tensor, *, frame_length: int, hop_length: int, axis: int) -> Tensor:
    """The axis becomes two. The count of frames comes first for axis 0, and last otherwise."""
    along = axis_in(axis, x.rank)
    at_least(x.dims[along], frame_length, "a signal of {} is shorter than a frame of {}")
    count = (x.dims[along] - frame_length) // hop_length + 1
    return x.resized(along, count, frame_length) if axis == 0 else x.resized(along, frame_length, count)


@op("overlap_add", misdeclared=always)
def overlap_add(x: Tensor, *, hop_length: int, axis: int) -> Tensor:
    has_min_rank(x, "x", 2)
    if axis == 0:
        return x.like(((x.dims[0] - 1) * hop_length + x.dims[1], *x.dims[2:]))
    return x.like((*x.dims[:-2], (x.dims[-1] - 1) * hop_length + x.dims[-2]))


@op("stft")
def stft(x: Tensor, window: Tensor, *, n_fft: int, hop_length: int, onesided: bool) -> Tensor:
    frames = frame(x, frame_length=n_fft, hop_length=hop_length, axis=-1)
    return frames.resized(x.rank - 1, n_fft // 2 + 1 if onesided else n_fft).like(dtype=COMPLEX.get(x.dtype))


@op("fft_c2c", traits=KEEPS_SHAPE)
def fft_c2c(x: Tensor, *, axes: Ints) -> Tensor:
    axes_in(axes, x.rank)
    return x.like()


@op("fft_r2c")
def fft_r2c(x: Tensor, *, axes: Ints, onesided: bool) -> Tensor:
    axis = axes_in(axes, x.rank)[-1]
    dtype = DType.COMPLEX128 if x.dtype is DType.FLOAT64 else DType.COMPLEX64
    return x.resized(axis, x.dims[axis] // 2 + 1 if onesided else x.dims[axis]).like(dtype=dtype)


@op("fft_c2r")
def fft_c2r(x: Tensor, *, axes: Ints, last_dim_size: int) -> Tensor:
    axis = axes_in(axes, x.rank)[-1]
    dtype = DType.FLOAT64 if x.dtype is DType.COMPLEX128 else DType.FLOAT32
    return x.resized(axis, last_dim_size or 2 * (x.dims[axis] - 1)).like(dtype=dtype)


@op("pixel_unshuffle")
def pixel_unshuffle(x: Tensor, *, downscale_factor: int, data_format: str) -> Tensor:
    return pixel_shuffle_grad(x, upscale_factor=downscale_factor, data_format=data_format)


@op("pixel_unshuffle_grad")
def pixel_unshuffle_grad(out_grad: Tensor, *, downscale_factor: int, data_format: str) -> Tensor:
    return pixel_shuffle(out_grad, upscale_factor=downscale_factor, data_format=data_format)


@op("channel_shuffle", traits=KEEPS_SHAPE)
def channel_shuffle(x: Tensor, *, groups: int, data_format: str) -> Tensor:
    divided(image_parts(x, data_format)[1], groups, "{} channels do not make {} groups")
    return x.like()


@op("temporal_shift", traits=KEEPS_SHAPE)
def temporal_shift(x: Tensor, *, seg_num: int) -> Tensor:
    has_rank(x, "x", 4)
    divided(x.dims[0], seg_num, "{} frames do not make clips of {}")
    return x.like()


@op("maxout")
def maxout(x: Tensor, *, groups: int, axis: int) -> Tensor:
    axis = axis_in(axis, x.rank)
    return x.resized(axis, divided(x.dims[axis], groups, "{} channels do not make groups of {}"))


@op("fractional_max_pool2d fractional_max_pool3d", traits=RANDOM)
def fractional_max_pool(x: Tensor, *, output_size: Ints) -> tuple[Tensor, Tensor]:
    _, channels, sizes = image_parts(x, "NCHW")
    require(len(output_size) == len(sizes), f"output_size must have {len(sizes)} items, not {len(output_size)}")
    out = image(x, channels, output_size, "NCHW")
    return out, out.like(dtype=DType.INT32)


@op("affine_grid")
def affine_grid(theta: Tensor, output_shape: Ints) -> Tensor:
    has_rank(theta, "theta", 3)
    sizes = ints(output_shape)[2:]
    equal(theta.dims[1], len(sizes), "theta maps to {} coordinates, and the grid has {}")
    return theta.like((theta.dims[0], *sizes, len(sizes)))


@op("roi_pool")
def roi_pool(
    x: Tensor, boxes: Tensor, boxes_num: Inferred, *, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    out = roi_align(x, boxes, boxes_num, pooled_height=pooled_height, pooled_width=pooled_width)
    return out, out.like(dtype=DType.INT64)


@op("psroi_pool")
def psroi_pool(
    x: Tensor, boxes: Tensor, boxes_num: Inferred, *, pooled_height: int, pooled_width: int, output_channels: int
) -> Tensor:
    out = roi_align(x, boxes, boxes_num, pooled_height=pooled_height, pooled_width=pooled_width)
    equal(x.dims[1], output_channels * pooled_height * pooled_width, "x has {} channels, and the bins need {}")
    return out.resized(1, output_channels)
