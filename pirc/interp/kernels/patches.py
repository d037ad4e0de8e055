"""Cutting images and signals into patches, and trading channels for space or time."""

import math
from functools import partial

import numpy as np

from pirc.interp.kernels.convolution import Geometry
from pirc.interp.kernels.registry import Array, Context, Ints, Retyped, Shape, channel_axis, kernel, moved_back


def _geometry(image: Shape, window: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Geometry:
    return Geometry(image, tuple(window), strides, dilations, list(zip(paddings[:2], paddings[2:], strict=True)), 1)


@kernel("pd_op.unfold")
def unfold(x: Array, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints, context: Context) -> Array:
    context.require_room([x.size // math.prod(strides), *kernel_sizes])
    return _geometry(x.shape, kernel_sizes, strides, paddings, dilations).columns(x)[0][:, 0]


@kernel("pd_op.fold")
def fold(
    x: Array,
    *,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    context: Context,
) -> Array:
    image = len(x), x.shape[1] // math.prod(kernel_sizes), *output_sizes
    context.require_room(image)
    return _geometry(image, kernel_sizes, strides, paddings, dilations).overlaid(x)


@kernel("pd_op.frame")
def frame(x: Array, *, frame_length: int, hop_length: int, axis: int) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(x, frame_length, axis)
    return np.moveaxis(frames[::hop_length], -1, 1) if axis == 0 else frames[..., ::hop_length, :].swapaxes(-1, -2)


@kernel("pd_op.overlap_add")
def overlap_add(x: Array, *, hop_length: int, axis: int, context: Context) -> Array:
    frames = x if axis == 0 else np.moveaxis(x, (-1, -2), (0, 1))
    shape = (len(frames) - 1) * hop_length + frames.shape[1], *frames.shape[2:]
    context.require_room(shape)
    signal = np.zeros(shape, x.dtype)
    for index, samples in enumerate(frames):
        signal[index * hop_length :][: len(samples)] += samples
    return Retyped(np.moveaxis(signal, 0, axis))


@kernel("pd_op.stft")
def stft(x: Array, window: Array, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool) -> Array:
    frames = frame(x, frame_length=n_fft, hop_length=hop_length, axis=-1) * window[:, None]
    return (np.fft.rfft if onesided else np.fft.fft)(frames, axis=-2, norm="ortho" if normalized else "backward")


@kernel("pd_op.pixel_shuffle")
def pixel_shuffle(x: Array, *, upscale_factor: int, data_format: str) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    (batch, _, height, width), channels = x.shape, x.shape[1] // upscale_factor**2
    blocks = x.reshape(batch, channels, upscale_factor, upscale_factor, height, width).transpose(0, 1, 4, 2, 5, 3)
    out = blocks.reshape(batch, channels, height * upscale_factor, width * upscale_factor)
    return np.moveaxis(out, 1, channel_axis(data_format))


@kernel("pd_op.pixel_unshuffle")
def pixel_unshuffle(x: Array, *, downscale_factor: int, data_format: str) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    (batch, channels), height, width = x.shape[:2], x.shape[2] // downscale_factor, x.shape[3] // downscale_factor
    blocks = x.reshape(batch, channels, height, downscale_factor, width, downscale_factor).transpose(0, 1, 3, 5, 2, 4)
    out = blocks.reshape(batch, channels * downscale_factor**2, height, width)
    return np.moveaxis(out, 1, channel_axis(data_format))


@kernel("pd_op.pixel_shuffle_grad")
def pixel_shuffle_grad(out_grad: Array, *, upscale_factor: int, data_format: str) -> Array:
    return pixel_unshuffle(out_grad, downscale_factor=upscale_factor, data_format=data_format)


@kernel("pd_op.channel_shuffle")
def channel_shuffle(x: Array, *, groups: int, data_format: str) -> Array:
    axis = channel_axis(data_format)
    return x.take(np.arange(x.shape[axis]).reshape(groups, -1).T.ravel(), axis)


@kernel("pd_op.temporal_shift")
def temporal_shift(x: Array, *, seg_num: int, shift_ratio: float, data_format: str) -> Array:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    clips = x.reshape(len(x) // seg_num, seg_num, *x.shape[1:])
    first, second = (int(np.float32(x.shape[1] * times) * np.float32(shift_ratio)) for times in (1, 2))
    out = clips.copy()
    out[:, :, :second] = 0
    out[:, 1:, :first], out[:, :-1, first:second] = clips[:, :-1, :first], clips[:, 1:, first:second]
    return np.moveaxis(out.reshape(x.shape), 1, channel_axis(data_format))


@kernel("pd_op.temporal_shift_grad")
def temporal_shift_grad(out_grad: Array, *, seg_num: int, shift_ratio: float, data_format: str) -> Array:
    shift = partial(temporal_shift, seg_num=seg_num, shift_ratio=shift_ratio, data_format=data_format)
    return moved_back(shift, out_grad.shape, out_grad)


@kernel("pd_op.channel_shuffle_grad")
def channel_shuffle_grad(out_grad: Array, *, groups: int, data_format: str) -> Array:
    return channel_shuffle(
        out_grad, groups=out_grad.shape[channel_axis(data_format)] // groups, data_format=data_format
    )


@kernel("pd_op.pixel_unshuffle_grad")
def pixel_unshuffle_grad(out_grad: Array, *, downscale_factor: int, data_format: str) -> Array:
    return pixel_shuffle(out_grad, upscale_factor=downscale_factor, data_format=data_format)


@kernel("pd_op.unfold_grad")
def unfold_grad(
    x: Array, out_grad: Array, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Array:
    return _geometry(x.shape, kernel_sizes, strides, paddings, dilations).overlaid(out_grad)


@kernel("pd_op.fold_grad")
def fold_grad(
    x: Array, out_grad: Array, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Array:
    return _geometry(out_grad.shape, kernel_sizes, strides, paddings, dilations).columns(out_grad)[0][:, 0]


@kernel("pd_op.frame_grad")
def frame_grad(x: Array, out_grad: Array, *, frame_length: int, hop_length: int, axis: int) -> Array:
    return moved_back(partial(frame, frame_length=frame_length, hop_length=hop_length, axis=axis), x.shape, out_grad)


@kernel("pd_op.overlap_add_grad")
def overlap_add_grad(x: Array, out_grad: Array, *, hop_length: int, axis: int) -> Array:
    return frame(out_grad, frame_length=x.shape[1 if axis == 0 else -2], hop_length=hop_length, axis=axis)
