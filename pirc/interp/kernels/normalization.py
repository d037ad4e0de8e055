"""Batch, layer, group, instance and RMS normalisation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pirc.analysis.effects import uses_running_statistics
from pirc.interp.kernels.registry import Array, Context, Ints, Shape, along, channel_axis, kernel, older_signature


def _standardised(x: Array, axes: Shape, epsilon: float) -> tuple[Array, Array, Array]:
    """`x` with mean 0 and variance 1 over the axes, and the mean and the biased variance that it had."""
    mean = x.mean(axes, keepdims=True)
    centred = x - mean
    variance = np.square(centred).mean(axes, keepdims=True)
    return centred / np.sqrt(variance + epsilon), mean, variance


def _standardised_grad(standard: Array, grad: Array, inverse_deviation: Array, axes: Shape) -> Array:
    pull = grad.mean(axes, keepdims=True) + standard * (grad * standard).mean(axes, keepdims=True)
    return (grad - pull) * inverse_deviation


def _affine(x: Array, scale: Array | None, bias: Array | None, axis: int) -> Array:
    x = x if scale is None else x * along(scale, axis, x.ndim)
    return x if bias is None else x + along(bias, axis, x.ndim)


def _other_axes(x: Array, axis: int) -> Shape:
    return tuple(each for each in range(x.ndim) if each != axis % x.ndim)


def _affine_grads(standard: Array, out_grad: Array, axis: int) -> tuple[Array, Array]:
    others = _other_axes(out_grad, axis)
    return (out_grad * standard).sum(others), out_grad.sum(others)


@kernel("pd_op.batch_norm")
def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    scale: Array | None,
    bias: Array | None,
    *,
    momentum: float,
    epsilon: float,
    data_format: str,
    **attributes: Any,
) -> tuple[Array, ...]:
    axis = channel_axis(data_format)
    if uses_running_statistics(attributes.get):
        factor = (1 if scale is None else scale) / np.sqrt(variance + epsilon)
        out = x * along(factor, axis, x.ndim)
        out += along((0 if bias is None else bias) - mean * factor, axis, x.ndim)
        return out, mean, variance, None, None, None
    standard, batch_mean, batch_variance = _standardised(x, _other_axes(x, axis), epsilon)
    batch_mean, batch_variance = batch_mean.ravel(), batch_variance.ravel()
    return (
        _affine(standard, scale, bias, axis),
        momentum * mean + (1 - momentum) * batch_mean,
        momentum * variance + (1 - momentum) * batch_variance,
        batch_mean,
        1 / np.sqrt(batch_variance + epsilon),
        None,
    )


@kernel("pd_op.batch_norm_grad")
def batch_norm_grad(
    x: Array,
    scale: Array | None,
    bias: Array | None,
    mean_out: Array,
    variance_out: Array,
    saved_mean: Array,
    saved_variance: Array,
    reserve_space: Array,
    out_grad: Array,
    *,
    epsilon: float,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
) -> tuple[Array, ...]:
    axis, is_frozen = channel_axis(data_format), is_test or use_global_stats
    mean = along(mean_out if is_frozen else saved_mean, axis, x.ndim)
    inverse = along(1 / np.sqrt(variance_out + epsilon) if is_frozen else saved_variance, axis, x.ndim)
    standard, grad = (x - mean) * inverse, _affine(out_grad, scale, None, axis)
    x_grad = grad * inverse if is_frozen else _standardised_grad(standard, grad, inverse, _other_axes(x, axis))
    return x_grad, *_affine_grads(standard, out_grad, axis)


def _as_matrix(x: Array, begin_norm_axis: int) -> Array:
    return x.reshape(math.prod(x.shape[:begin_norm_axis]), math.prod(x.shape[begin_norm_axis:]))


def statistic_shape(x: Array, begin_norm_axis: int, declared: Ints | None) -> Ints:
    """Some versions of Paddle keep the leading axes of a row statistic, and some flatten them."""
    return [-1] if len(declared or ()) == 1 else x.shape[:begin_norm_axis]


@kernel("pd_op.layer_norm")
def layer_norm(
    x: Array, scale: Array | None, bias: Array | None, *, epsilon: float, begin_norm_axis: int, context: Context
) -> tuple[Array, Array, Array]:
    standard, mean, variance = _standardised(_as_matrix(x, begin_norm_axis), (1,), epsilon)
    shape = statistic_shape(x, begin_norm_axis, context.declared_shape(1))
    return _affine(standard, scale, bias, 1).reshape(x.shape), mean.reshape(shape), variance.reshape(shape)


@kernel("pd_op.layer_norm_grad")
def layer_norm_grad(
    x: Array,
    scale: Array | None,
    bias: Array | None,
    mean: Array,
    variance: Array,
    out_grad: Array,
    *,
    epsilon: float,
    begin_norm_axis: int,
) -> tuple[Array, ...]:
    inverse, out_grad = 1 / np.sqrt(variance.reshape(-1, 1) + epsilon), _as_matrix(out_grad, begin_norm_axis)
    standard = (_as_matrix(x, begin_norm_axis) - mean.reshape(-1, 1)) * inverse
    x_grad = _standardised_grad(standard, _affine(out_grad, scale, None, 1), inverse, (1,))
    return x_grad.reshape(x.shape), *_affine_grads(standard, out_grad, 1)


@kernel("pd_op.group_norm")
def group_norm(
    x: Array, scale: Array | None, bias: Array | None, *, epsilon: float, groups: int, data_format: str
) -> tuple[Array, Array, Array]:
    x = np.moveaxis(x, channel_axis(data_format), 1)
    standard, mean, variance = _standardised(x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups), (2,), epsilon)
    out = _affine(standard.reshape(x.shape), scale, bias, 1)
    return np.moveaxis(out, 1, channel_axis(data_format)), mean[..., 0], variance[..., 0]


def _grouped_grads(x: Array, scale: Array | None, mean: Array, inverse: Array, out_grad: Array) -> tuple[Array, ...]:
    """The gradients for groups of channels that each have one `mean`; the channels come second."""
    inverse = inverse.reshape(-1, 1)
    standard = (x.reshape(mean.size, -1) - mean.reshape(-1, 1)) * inverse
    x_grad = _standardised_grad(standard, _affine(out_grad, scale, None, 1).reshape(standard.shape), inverse, (1,))
    return x_grad.reshape(x.shape), *_affine_grads(standard.reshape(x.shape), out_grad, 1)


@kernel("pd_op.group_norm_grad")
def group_norm_grad(
    x: Array,
    scale: Array | None,
    bias: Array | None,
    y: Array,
    mean: Array,
    variance: Array,
    y_grad: Array,
    *,
    epsilon: float,
    data_format: str,
) -> tuple[Array, ...]:
    axis, inverse = channel_axis(data_format), 1 / np.sqrt(variance + epsilon)
    x_grad, *others = _grouped_grads(np.moveaxis(x, axis, 1), scale, mean, inverse, np.moveaxis(y_grad, axis, 1))
    return np.moveaxis(x_grad, 1, axis), *others


@kernel("pd_op.instance_norm")
def instance_norm(x: Array, scale: Array | None, bias: Array | None, *, epsilon: float) -> tuple[Array, Array, Array]:
    out, mean, variance = group_norm(x, scale, bias, epsilon=epsilon, groups=x.shape[1], data_format="NCHW")
    return out, mean.ravel(), 1 / np.sqrt(variance.ravel() + epsilon)


@kernel("pd_op.instance_norm_grad")
def instance_norm_grad(
    x: Array, scale: Array | None, bias: Array | None, saved_mean: Array, saved_variance: Array, y_grad: Array
) -> tuple[Array, ...]:
    return _grouped_grads(x, scale, saved_mean, saved_variance, y_grad)


@older_signature("pd_op.instance_norm_grad")
def instance_norm_grad_without_bias(
    x: Array, scale: Array | None, saved_mean: Array, saved_variance: Array, y_grad: Array
) -> tuple[Array, ...]:
    """The older signature, which has no bias operand."""
    return _grouped_grads(x, scale, saved_mean, saved_variance, y_grad)


@kernel("pd_op.rms_norm")
def rms_norm(
    x: Array, scale: Array | None, *, normalized_shape: Ints, epsilon: float, context: Context
) -> tuple[Array, Array]:
    begin = x.ndim - len(normalized_shape)
    rows = _as_matrix(x, begin)
    inverse = 1 / np.sqrt(np.square(rows).mean(1, keepdims=True) + epsilon)
    out = _affine(rows * inverse, scale, None, 1)
    return out.reshape(x.shape), inverse.reshape(statistic_shape(x, begin, context.declared_shape(1)))


@kernel("pd_op.rms_norm_grad")
def rms_norm_grad(x: Array, scale: Array | None, invvar: Array, y_grad: Array) -> tuple[Array, Array]:
    inverse, y_grad = invvar.reshape(-1, 1), y_grad.reshape(invvar.size, -1)
    standard, grad = x.reshape(y_grad.shape) * inverse, _affine(y_grad, scale, None, 1)
    x_grad = (grad - standard * (grad * standard).mean(1, keepdims=True)) * inverse
    return x_grad.reshape(x.shape), (y_grad * standard).sum(0).reshape(-1 if scale is None else scale.shape)


@older_signature("pd_op.rms_norm_grad")
@kernel("pd_op.fused_rms_norm_quant_grad")
def fused_rms_norm_grad(
    x: Array, bias: Array, residual: Array, norm_weight: Array, norm_bias: Array, inv_var: Array, out_grad: Array
) -> tuple[Array, ...]:
    total = sum(term for term in (x, bias, residual) if term is not None)
    return *rms_norm_grad(total, norm_weight, inv_var, out_grad), out_grad.reshape(inv_var.size, -1).sum(0)


@kernel("pd_op.affine_channel")
def affine_channel(x: Array, scale: Array, bias: Array, *, data_format: str) -> Array:
    return _affine(x, scale, bias, channel_axis(data_format))


@kernel("pd_op.affine_channel_grad")
def affine_channel_grad(x: Array, scale: Array, bias: Array, out_grad: Array, *, data_format: str) -> tuple[Array, ...]:
    axis = channel_axis(data_format)
    return _affine(out_grad, scale, None, axis), *_affine_grads(x, out_grad, axis)


def _second_grads(
    standard: Array, inverse: Array, scale: Array | None, grad: Array, incoming: Sequence[Array], axis: int, axes: Shape
) -> tuple[Array, ...]:
    """The gradients of a norm's gradient op, for `x`, the scale and `grad`.

    `incoming` has those of its three results. The statistics were taken over `axes`, or with none are constants.
    """

    def through(each: Array) -> Array:
        return _standardised_grad(standard, each, inverse, axes) if axes else each * inverse

    def mean(each: Array) -> Array:
        return each.mean(axes, keepdims=True)

    of_x, of_scale, of_bias = incoming
    of_x = np.zeros_like(grad) if of_x is None else of_x
    of_scale = np.zeros(grad.shape[axis], grad.dtype) if of_scale is None else of_scale
    pulled, pushed = through(grad), through(of_x)
    x_grad = _affine(pulled, of_scale, None, axis)
    if axes:
        bend = standard * mean(of_x * pulled) + pushed * mean(grad * standard) + pulled * mean(of_x * standard)
        x_grad = x_grad - _affine(bend * inverse, scale, None, axis)
    grad_grad = _affine(pushed, scale, None, axis) + _affine(standard, of_scale, of_bias, axis)
    return x_grad, (of_x * pulled).sum(_other_axes(grad, axis)), grad_grad


@kernel("pd_op.batch_norm_double_grad")
def batch_norm_double_grad(
    x: Array,
    scale: Array | None,
    mean_out: Array,
    variance_out: Array,
    saved_mean: Array,
    saved_variance: Array,
    grad_out: Array,
    *incoming: Array,
    epsilon: float,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
) -> tuple[Array, ...]:
    axis, is_frozen = channel_axis(data_format), is_test or use_global_stats
    mean = along(mean_out if is_frozen else saved_mean, axis, x.ndim)
    inverse = along(1 / np.sqrt(variance_out + epsilon) if is_frozen else saved_variance, axis, x.ndim)
    axes = () if is_frozen else _other_axes(x, axis)
    return _second_grads((x - mean) * inverse, inverse, scale, grad_out, incoming, axis, axes)


@kernel("pd_op.instance_norm_double_grad")
def instance_norm_double_grad(
    x: Array, scale: Array | None, saved_mean: Array, saved_variance: Array, grad_y: Array, *incoming: Array
) -> tuple[Array, ...]:
    mean, inverse = (each.reshape(x.shape[:2] + (1,) * (x.ndim - 2)) for each in (saved_mean, saved_variance))
    return _second_grads((x - mean) * inverse, inverse, scale, grad_y, incoming, 1, tuple(range(2, x.ndim)))
