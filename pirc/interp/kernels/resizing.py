"""Changing the resolution of images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pirc.interp.kernels.registry import Array, Context, along, channel_axis, ints, is_float, kernel

_INTERPOLATIONS = [f"pd_op.{method}_interp" for method in ("nearest", "linear", "bilinear", "trilinear", "bicubic")]
_MOST_PIXELS = 1 << 16  # along an open axis, up to which `repeats_pixels` tries a factor


def samples_first_pixel(method: str, paddle_version: str) -> bool:
    """Whether an axis that is resized to one pixel is sampled at its start. Paddle 3.3 changed this for two methods."""
    return method not in ("linear", "trilinear") or paddle_version < "3.3"


def repeats_pixels(factor: int, count: object) -> bool:
    """Whether Paddle's float32 arithmetic repeats each pixel exactly `factor` times, for a result of this size."""
    indices = np.arange(count if isinstance(count, int) else _MOST_PIXELS)
    return bool(((indices.astype(np.float32) * np.float32(1 / factor)).astype(int) == indices // factor).all())


class Taps(NamedTuple):
    """Along one axis, the elements that go into each result: a row of positions and of weights for each tap."""

    positions: Array
    weights: Array

    def gather(self, x: Array, axis: int) -> Array:
        """Resample one axis, as the weighted sum of the taps."""
        if len(self.positions) == 1:
            return x.take(self.positions[0], axis)
        weights = self.weights.astype(x.dtype if is_float(x) else np.float32)
        return sum(
            x.take(tap, axis) * along(weight, axis, x.ndim) for tap, weight in zip(self.positions, weights, strict=True)
        )

    def scatter(self, grad: Array, axis: int, size: int) -> Array:
        """Compute the gradient of `gather`, for an axis that had this size."""
        grad = np.moveaxis(grad, axis, 0)
        total = np.zeros((size, *grad.shape[1:]), grad.dtype)
        for tap, weight in zip(self.positions, self.weights.astype(grad.dtype), strict=True):
            np.add.at(total, tap, grad * along(weight, 0, grad.ndim))
        return np.moveaxis(total, 0, axis)


def _cubic(distance: Array, slope: float) -> Array:
    near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * slope
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _copying(positions: Array) -> Taps:
    return Taps(positions[None], np.ones((1, len(positions))))


def _smoothing(size: int, centres: Array, ratio: float, is_cubic: bool) -> Taps:
    """A filter that widens as the image shrinks, against aliasing."""
    width = max(ratio, 1)
    reach = int(width * (1 + is_cubic)) + 1
    positions = np.floor(centres).astype(np.int64) + np.arange(-reach, reach + 1)[:, None]
    distance = np.abs(positions + 0.5 - centres) / width
    weights = (
        (_cubic(distance, -0.5) if is_cubic else np.maximum(1 - distance, 0)) * (positions >= 0) * (positions < size)
    )
    return Taps(positions.clip(0, size - 1), weights / weights.sum(0))


def _interpolation(size: int, count: int, scale: float, attributes: dict[str, Any], paddle_version: str) -> Taps:
    corners, method = attributes["align_corners"], attributes["interp_method"]
    # Paddle computes positions in float32, and a nearest neighbour can depend on the last bit.
    takes_first = samples_first_pixel(method, paddle_version) and not attributes.get("antialias")
    if count == 1 and (corners or takes_first):
        ratio = np.float32(0)
    else:
        ratio = np.float32((size - 1) / (count - 1) if corners else 1 / scale if scale else size / count)
    places = np.arange(count, dtype=np.float32)
    if attributes.get("antialias"):
        return _smoothing(size, (places + 0.5) * ratio, float(ratio), method == "bicubic")
    if method == "nearest":
        return _copying(np.minimum((places * ratio + 0.5 * corners).astype(int), size - 1))
    is_centred = not corners and (method == "bicubic" or attributes["align_mode"] == 0)
    sources = (places + 0.5) * ratio - 0.5 if is_centred else places * ratio
    if method == "bicubic":
        positions = np.floor(sources) + np.arange(-1, 3)[:, None]
        weights = _cubic(np.abs(sources - positions), -0.75)
    else:
        sources = sources.clip(0, size - 1)
        positions = np.floor(sources) + np.arange(2)[:, None]
        weights = 1 - np.abs(sources - positions)
    return Taps(positions.clip(0, size - 1).astype(np.int64), weights)


def _taps(x: Array, given: Sequence[Array], context: Context, attributes: dict[str, Any]) -> list[Taps]:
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
    if counts == sizes:
        # Paddle copies the image, whatever the scale.
        return [_copying(np.arange(size)) for size in sizes]
    return [
        _interpolation(*axis, attributes, context.paddle_version) for axis in zip(sizes, counts, scales, strict=True)
    ]


@kernel(*_INTERPOLATIONS)
def interpolate(x: Array, *sizes: Array, data_format: str, context: Context, **attributes: Any) -> Array:
    channels = channel_axis(data_format)
    x = np.moveaxis(x, channels, 1)
    for axis, taps in reversed(list(enumerate(_taps(x, sizes, context, attributes), 2))):
        x = taps.gather(x, axis)
    return np.moveaxis(x, 1, channels)


@kernel(*(f"{name}_grad" for name in _INTERPOLATIONS))
def interpolate_grad(x: Array, *operands: Array, data_format: str, context: Context, **attributes: Any) -> Array:
    *sizes, out_grad = operands
    channels = channel_axis(data_format)
    x, grad = np.moveaxis(x, channels, 1), np.moveaxis(out_grad, channels, 1)
    for axis, taps in enumerate(_taps(x, sizes, context, attributes), 2):
        grad = taps.scatter(grad, axis, x.shape[axis])
    return np.moveaxis(grad, 1, channels)


@kernel("pd_op.interp_antialias")
def interpolate_smoothly(x: Array, *sizes: Array, context: Context, **attributes: Any) -> Array:
    return interpolate(x, *sizes, context=context, antialias=True, **attributes)


@kernel("pd_op.interp_antialias_grad")
def interpolate_smoothly_grad(x: Array, *operands: Array, context: Context, **attributes: Any) -> Array:
    return interpolate_grad(x, *operands, context=context, antialias=True, **attributes)
