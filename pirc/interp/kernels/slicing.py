"""Reading and writing slices, and padding."""

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import (
    Array,
    Context,
    Ints,
    channel_axis,
    ints,
    kernel,
    moved_back,
    scalar,
    unbroadcast,
)

_PAD_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _window(x: Array, axes: Ints, starts: Array, ends: Array, steps: Array, context: Context) -> Array:
    """A view of `x`, sliced along `axes` as in Python. Only in Paddle 2 does a backward slice to -1 reach the start."""
    index: list[Any] = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, ints(starts), ints(ends), ints(steps), strict=True):
        is_open = end == -1 and step < 0 and context.paddle_version == "2.6"
        index[axis] = slice(start, None if is_open else end, step)
    return x[(*index, ...)]


@kernel("pd_op.slice")
def plain_slice(x: Array, starts: Array, ends: Array, *, axes: Ints, decrease_axis: Ints = ()) -> Array:
    index: list[Any] = [slice(None)] * x.ndim
    for axis, start, end in zip(axes, ints(starts), ints(ends), strict=True):
        # Paddle writes `x[-1]` as from -1 to 0, with the axis dropped.
        index[axis] = slice(start, None if (start, end) == (-1, 0) and axis in decrease_axis else end)
    return x[(*index, ...)].squeeze(tuple(decrease_axis))


@kernel("pd_op.slice_grad")
def slice_grad(x: Array, out_grad: Array, starts: Array, ends: Array, *, axes: Ints, decrease_axis: Ints = ()) -> Array:
    x_grad = np.zeros(x.shape, out_grad.dtype)
    window = plain_slice(x_grad, starts, ends, axes=axes, decrease_axis=decrease_axis)
    window[...] = out_grad.reshape(window.shape)
    return x_grad


@kernel("pd_op.strided_slice")
def strided_slice(x: Array, starts: Array, ends: Array, strides: Array, *, axes: Ints, context: Context) -> Array:
    return _window(x, axes, starts, ends, strides, context)


@kernel("pd_op.strided_slice_grad")
def strided_slice_grad(
    x: Array, out_grad: Array, starts: Array, ends: Array, strides: Array, *, axes: Ints, context: Context
) -> Array:
    x_grad = np.zeros(x.shape, out_grad.dtype)
    _window(x_grad, axes, starts, ends, strides, context)[...] = out_grad
    return x_grad


@kernel("pd_op.set_value_with_tensor")
def set_value_with_tensor(
    x: Array,
    values: Array,
    starts: Array,
    ends: Array,
    steps: Array,
    *,
    axes: Ints,
    decrease_axes: Ints,
    context: Context,
) -> Array:
    out = x.copy()
    # Unlike `slice`, this op takes the range from -1 to 0 to be empty, even if it drops the axis.
    if (window := _window(out, axes, starts, ends, steps, context)).size:
        window = window.squeeze(tuple(decrease_axes))
        window[...] = values.reshape(window.shape) if values.size == window.size else values
    return out


@kernel("pd_op.set_value")
def set_value(
    x: Array,
    starts: Array,
    ends: Array,
    steps: Array,
    *,
    axes: Ints,
    decrease_axes: Ints,
    shape: Ints,
    values: Array,
    context: Context,
) -> Array:
    given = np.reshape(values, shape)
    return set_value_with_tensor(x, given, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, context=context)


@kernel("pd_op.set_value_with_tensor_grad")
def set_value_with_tensor_grad(
    values: Array,
    out_grad: Array,
    starts: Array,
    ends: Array,
    steps: Array,
    *,
    axes: Ints,
    decrease_axes: Ints,
    context: Context,
) -> tuple[Array, Array]:
    x_grad = out_grad.copy()
    if not (window := _window(x_grad, axes, starts, ends, steps, context)).size:
        return x_grad, np.zeros_like(values)
    taken = window.squeeze(tuple(decrease_axes)).copy()
    window[...] = 0
    return x_grad, taken.reshape(values.shape) if values.size == taken.size else unbroadcast(taken, values.shape)


def _padded(x: Array, widths: Array, mode: str, value: float, context: Context) -> Array:
    context.require_room(ints(np.add(x.shape, widths.sum(1))))
    if mode == "constant" and (widths < 0).any():
        x = x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)]
        widths = np.maximum(widths, 0)
    return np.pad(x, widths, constant_values=value) if mode == "constant" else np.pad(x, widths, _PAD_MODES[mode])


def _padded_grad(x: Array, out_grad: Array, widths: Array, mode: str, context: Context) -> Array:
    return moved_back(lambda each: _padded(each, widths, mode, 0, context), x.shape, out_grad)


@kernel("pd_op.pad")
def pad(x: Array, pad_value: Array, *, paddings: Ints, context: Context) -> Array:
    return _padded(x, np.reshape(paddings, (-1, 2)), "constant", scalar(pad_value), context)


@kernel("pd_op.pad_grad")
def pad_grad(x: Array, out_grad: Array, pad_value: Array, *, paddings: Ints, context: Context) -> Array:
    return _padded_grad(x, out_grad, np.reshape(paddings, (-1, 2)), "constant", context)


def _pad3d_widths(paddings: Array, data_format: str) -> Array:
    spatial = np.reshape(ints(paddings), (3, 2))[::-1]
    return np.pad(spatial, [(2, 0) if channel_axis(data_format) == 1 else (1, 1), (0, 0)])


@kernel("pd_op.pad3d")
def pad3d(x: Array, paddings: Array, *, mode: str, pad_value: float, data_format: str, context: Context) -> Array:
    return _padded(x, _pad3d_widths(paddings, data_format), mode, pad_value, context)


@kernel("pd_op.pad3d_grad")
def pad3d_grad(x: Array, out_grad: Array, paddings: Array, *, mode: str, data_format: str, context: Context) -> Array:
    return _padded_grad(x, out_grad, _pad3d_widths(paddings, data_format), mode, context)


@kernel("pd_op.crop")
def crop(x: Array, shape: Array, offsets: Array) -> Array:
    spans = zip(ints(offsets), ints(shape), strict=True)
    return x[tuple(slice(start, None if size == -1 else start + size) for start, size in spans)]


@kernel("pd_op.crop_grad")
def crop_grad(x: Array, out_grad: Array, offsets: Array) -> Array:
    return moved_back(lambda each: crop(each, out_grad.shape, offsets), x.shape, out_grad)
