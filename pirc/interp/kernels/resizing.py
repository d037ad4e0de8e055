"""Changing the resolution of images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Context, channel_axis, ints, kernel

_INTERPOLATIONS = [f"pd_op.{method}_interp" for method in ("nearest", "linear", "bilinear", "trilinear")]


def resample(x: Array, matrices: Sequence[Array]) -> Array:
    """Apply a linear map to each spatial axis. The transposed matrices give the gradient."""
    for axis, matrix in enumerate(matrices, 2):
        x = np.moveaxis(np.tensordot(x, matrix.astype(x.dtype), (axis, 1)), -1, axis)
    return x


def _interpolation(size: int, count: int, scale: float, attributes: dict[str, Any]) -> Array:
    """The weight of each of `size` elements in each of `count` results."""
    corners = attributes["align_corners"]
    # Paddle computes positions in float32, and a nearest neighbour can hang on the last bit.
    ratio = np.float32(
        0 if count == 1 else (size - 1) / (count - 1) if corners else 1 / scale if scale else size / count
    )
    places, unit = np.arange(count, dtype=np.float32), np.eye(size)
    if attributes["interp_method"] == "nearest":
        return unit[np.minimum((places * ratio + 0.5 * corners).astype(int), size - 1)]
    centred = attributes["align_mode"] == 0 and not corners
    sources = np.clip((places + 0.5) * ratio - 0.5 if centred else places * ratio, 0, size - 1)
    return np.maximum(1 - np.abs(sources[:, None] - np.arange(size)), 0)


def _matrices(x: Array, given: Sequence[Array], context: Context, attributes: dict[str, Any]) -> list[Array]:
    out_size, size_tensor, scale_tensor = given
    sizes, scales = x.shape[2:], np.ravel(attributes["scale"] if scale_tensor is None else scale_tensor)
    is_scaled = size_tensor is None and scales.size and scales.min() > 0
    scales = np.broadcast_to(scales if is_scaled else 0, len(sizes)).astype(np.float32)
    if size_tensor is not None or out_size is not None:
        counts = ints(out_size if size_tensor is None else size_tensor)
    elif is_scaled:
        counts = ints(np.array(sizes, np.float32) * scales)
    else:
        counts = tuple(attributes[name] for name in ("out_d", "out_h", "out_w")[-len(sizes) :])
    context.require_room((*x.shape[:2], *counts))
    return [_interpolation(*axis, attributes) for axis in zip(sizes, counts, scales, strict=True)]


@kernel(*_INTERPOLATIONS)
def interpolate(x: Array, *sizes: Array, data_format: str, context: Context, **attributes: Any) -> Array:
    channels = channel_axis(data_format)
    x = np.moveaxis(x, channels, 1)
    return np.moveaxis(resample(x, _matrices(x, sizes, context, attributes)), 1, channels)


@kernel(*(f"{name}_grad" for name in _INTERPOLATIONS))
def interpolate_grad(x: Array, *operands: Array, data_format: str, context: Context, **attributes: Any) -> Array:
    *sizes, out_grad = operands
    channels = channel_axis(data_format)
    matrices = _matrices(np.moveaxis(x, channels, 1), sizes, context, attributes)
    return np.moveaxis(resample(np.moveaxis(out_grad, channels, 1), [each.T for each in matrices]), 1, channels)


@kernel("pd_op.pixel_shuffle")
def pixel_shuffle(x: Array, *, upscale_factor: int, data_format: str) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    batch, _, height, width = x.shape
    blocks = x.reshape(batch, -1, upscale_factor, upscale_factor, height, width).transpose(0, 1, 4, 2, 5, 3)
    out = blocks.reshape(batch, -1, height * upscale_factor, width * upscale_factor)
    return np.moveaxis(out, 1, channel_axis(data_format))


@kernel("pd_op.pixel_shuffle_grad")
def pixel_shuffle_grad(out_grad: Array, *, upscale_factor: int, data_format: str) -> Array:
    out_grad = np.moveaxis(out_grad, channel_axis(data_format), 1)
    batch, height, width = len(out_grad), out_grad.shape[2] // upscale_factor, out_grad.shape[3] // upscale_factor
    blocks = out_grad.reshape(batch, -1, height, upscale_factor, width, upscale_factor).transpose(0, 1, 3, 5, 2, 4)
    return np.moveaxis(blocks.reshape(batch, -1, height, width), 1, channel_axis(data_format))
