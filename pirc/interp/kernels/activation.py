"""Activation functions and their gradients."""

import math

import numpy as np

from pirc.interp.kernels.registry import Array, along, channel_axis, kernel, unbroadcast
from pirc.interp.kernels.unary import erf, register_map

_GELU_SLOPE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715
_LEAST_SHIFTED = -64


def sigmoid(x: Array) -> Array:
    """The logistic function."""
    return 1 / (1 + np.exp(-x))


def relu(x: Array) -> Array:
    """`max(x, 0)`, which is 0 for NaN, as in Paddle."""
    return np.fmax(x, 0)


def silu(x: Array) -> Array:
    """`x * sigmoid(x)`."""
    return x * sigmoid(x)


def _silu_slope(x: Array) -> Array:
    gate = sigmoid(x)
    return gate * (1 + x * (1 - gate))


def _hardswish_slope(x: Array) -> Array:
    return np.where(x <= -3, 0, np.where(x < 3, x / 3 + 0.5, 1))


register_map("relu", relu, lambda out: out > 0)
register_map("relu6", lambda x: np.clip(x, 0, 6), lambda out: (out > 0) & (out < 6))
register_map("sigmoid", sigmoid, lambda out: out * (1 - out))
register_map("logsigmoid", lambda x: -np.logaddexp(0, -x), lambda x: sigmoid(-x))
register_map("silu", silu)
register_map("swish", silu, _silu_slope)
register_map("hardswish", lambda x: x * np.clip(x + 3, 0, 6) / 6, _hardswish_slope)
register_map("softsign", lambda x: x / (1 + np.abs(x)), lambda x: 1 / (1 + np.abs(x)) ** 2)
register_map("tanh_shrink", lambda x: x - np.tanh(x), lambda x: np.tanh(x) ** 2)


@kernel("pd_op.silu_grad")
def silu_grad(x: Array, out: Array, out_grad: Array) -> Array:
    return out_grad * _silu_slope(x)


@kernel("pd_op.swiglu")
def swiglu(x: Array, y: Array | None) -> Array:
    gate, value = np.split(x, 2, -1) if y is None else (x, y)
    return silu(gate) * value


@kernel("pd_op.swiglu_grad")
def swiglu_grad(x: Array, y: Array | None, out_grad: Array) -> tuple[Array, Array | None]:
    gate, value = np.split(x, 2, -1) if y is None else (x, y)
    grads = out_grad * value * _silu_slope(gate), out_grad * silu(gate)
    return (np.concatenate(grads, -1), None) if y is None else grads


@kernel("pd_op.gelu")
def gelu(x: Array, *, approximate: bool = False) -> Array:
    if approximate:
        return 0.5 * x * (1 + np.tanh(_GELU_SLOPE * (x + _GELU_CUBIC * x * x * x)))
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


@kernel("pd_op.gelu_grad")
def gelu_grad(x: Array, out_grad: Array, *, approximate: bool = False) -> Array:
    if approximate:
        gate = np.tanh(_GELU_SLOPE * (x + _GELU_CUBIC * x * x * x))
        return out_grad * 0.5 * (1 + gate + x * (1 - gate * gate) * _GELU_SLOPE * (1 + 3 * _GELU_CUBIC * x * x))
    return out_grad * 0.5 * (1 + erf(x * math.sqrt(0.5)) + x * _GELU_SLOPE * np.exp(-0.5 * x * x))


@kernel("pd_op.leaky_relu")
def leaky_relu(x: Array, *, negative_slope: float) -> Array:
    return np.where(x > 0, x, x * negative_slope)


@kernel("pd_op.leaky_relu_grad")
def leaky_relu_grad(x: Array, out_grad: Array, *, negative_slope: float) -> Array:
    return np.where(x < 0, out_grad * negative_slope, out_grad)


def _prelu_slopes(x: Array, alpha: Array, data_format: str, mode: str) -> Array:
    if mode == "element":
        return alpha.reshape(x.shape[1:])
    return along(alpha, channel_axis(data_format), x.ndim) if mode == "channel" else alpha.reshape(())


@kernel("pd_op.prelu")
def prelu(x: Array, alpha: Array, *, data_format: str, mode: str) -> Array:
    return np.where(x > 0, x, x * _prelu_slopes(x, alpha, data_format, mode))


@kernel("pd_op.prelu_grad")
def prelu_grad(x: Array, alpha: Array, out_grad: Array, *, data_format: str, mode: str) -> tuple[Array, Array]:
    slopes = _prelu_slopes(x, alpha, data_format, mode)
    alpha_grad = unbroadcast(np.where(x > 0, 0, x * out_grad), slopes.shape)
    return np.where(x > 0, out_grad, out_grad * slopes), alpha_grad.reshape(alpha.shape)


@kernel("pd_op.elu")
def elu(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


@kernel("pd_op.elu_grad")
def elu_grad(x: Array, out: Array, out_grad: Array, *, alpha: float) -> Array:
    return np.where((out if alpha > 0 else x) > 0, out_grad, out_grad * (out + alpha))


@kernel("pd_op.selu")
def selu(x: Array, *, scale: float, alpha: float) -> Array:
    return scale * elu(x, alpha=alpha)


@kernel("pd_op.selu_grad")
def selu_grad(out: Array, out_grad: Array, *, scale: float, alpha: float) -> Array:
    return out_grad * np.where(out > 0, scale, out + scale * alpha)


@kernel("pd_op.celu")
def celu(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x / alpha))


@kernel("pd_op.celu_grad")
def celu_grad(x: Array, out_grad: Array, *, alpha: float) -> Array:
    return np.where(x > 0, out_grad, out_grad * np.exp(x / alpha))


@kernel("pd_op.softplus")
def softplus(x: Array, *, beta: float, threshold: float) -> Array:
    return np.where(x * beta > threshold, x, np.logaddexp(0, x * beta) / beta)


@kernel("pd_op.softplus_grad")
def softplus_grad(x: Array, out_grad: Array, *, beta: float, threshold: float) -> Array:
    return np.where(x * beta > threshold, out_grad, out_grad * sigmoid(x * beta))


def _mish_slope(x: Array) -> Array:
    gate = np.tanh(np.logaddexp(0, x))
    return gate + x * (1 - gate * gate) * sigmoid(x)


register_map("mish", lambda x: x * np.tanh(np.logaddexp(0, x)), _mish_slope)


@kernel("pd_op.hardsigmoid")
def hardsigmoid(x: Array, *, slope: float, offset: float) -> Array:
    return np.clip(x * slope + offset, 0, 1)


@kernel("pd_op.hardsigmoid_grad")
def hardsigmoid_grad(out: Array, out_grad: Array, *, slope: float) -> Array:
    return out_grad * ((out > 0) & (out < 1)) * slope


@kernel("pd_op.hardtanh")
def hardtanh(x: Array, *, t_min: float, t_max: float) -> Array:
    return np.clip(x, t_min, t_max)


@kernel("pd_op.hardtanh_grad")
def hardtanh_grad(x: Array, out_grad: Array, *, t_min: float, t_max: float) -> Array:
    return out_grad * ((x > t_min) & (x < t_max))


@kernel("pd_op.hardshrink")
def hardshrink(x: Array, *, threshold: float) -> Array:
    return x * (np.abs(x) >= threshold)


@kernel("pd_op.softshrink")
def softshrink(x: Array, *, threshold: float) -> Array:
    return x - np.clip(x, -threshold, threshold)


@kernel("pd_op.hardshrink_grad")
def hardshrink_grad(x: Array, out_grad: Array, *, threshold: float) -> Array:
    return out_grad * (np.abs(x) >= threshold)


@kernel("pd_op.softshrink_grad")
def softshrink_grad(x: Array, out_grad: Array, *, threshold: float) -> Array:
    return out_grad * (np.abs(x) > threshold)


@kernel("pd_op.thresholded_relu")
def thresholded_relu(x: Array, *, threshold: float, value: float = 0) -> Array:
    return np.where(x > threshold, x, value)


@kernel("pd_op.thresholded_relu_grad")
def thresholded_relu_grad(x: Array, out_grad: Array, *, threshold: float) -> Array:
    return out_grad * (x > threshold)


def _shifted(x: Array, axis: int) -> Array:
    """Taking the maximum away keeps exp from overflowing. Paddle clips what is left, so no weight is ever 0."""
    peak = x.max(axis, keepdims=True, initial=np.finfo(x.dtype).min)
    return np.maximum(x - peak, _LEAST_SHIFTED)


@kernel("pd_op.softmax")
def softmax(x: Array, *, axis: int) -> Array:
    weights = np.exp(_shifted(x, axis))
    return weights / weights.sum(axis, keepdims=True)


@kernel("pd_op.softmax_grad", "pd_op.gumbel_softmax_grad")
def softmax_grad(out: Array, out_grad: Array, *, axis: int) -> Array:
    return out * (out_grad - (out * out_grad).sum(axis, keepdims=True))


@kernel("pd_op.log_softmax")
def log_softmax(x: Array, *, axis: int) -> Array:
    shifted = _shifted(x, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@kernel("pd_op.log_softmax_grad")
def log_softmax_grad(out: Array, out_grad: Array, *, axis: int) -> Array:
    return out_grad - np.exp(out) * out_grad.sum(axis, keepdims=True)


@kernel("pd_op.stanh")
def stanh(x: Array, *, scale_a: float, scale_b: float) -> Array:
    return scale_b * np.tanh(scale_a * x)


@kernel("pd_op.stanh_grad")
def stanh_grad(x: Array, out_grad: Array, *, scale_a: float, scale_b: float) -> Array:
    return out_grad * scale_a * scale_b * (1 - np.tanh(scale_a * x) ** 2)


@kernel("pd_op.logit")
def logit(x: Array, *, eps: float) -> Array:
    x = np.clip(x, eps, 1 - eps) if eps else x
    return np.log(x / (1 - x))


@kernel("pd_op.logit_grad")
def logit_grad(x: Array, out_grad: Array, *, eps: float) -> Array:
    return np.where((x < eps) | (x > 1 - eps), 0 if eps else np.nan, out_grad / (x * (1 - x)))


@kernel("pd_op.maxout")
def maxout(x: Array, *, groups: int, axis: int) -> Array:
    x = np.moveaxis(x, axis, -1)
    return np.moveaxis(x.reshape(*x.shape[:-1], x.shape[-1] // groups, groups).max(-1), -1, axis)


@kernel("pd_op.maxout_grad")
def maxout_grad(x: Array, out: Array, out_grad: Array, *, groups: int, axis: int) -> Array:
    x, out_grad = np.moveaxis(x, axis, -1), np.moveaxis(out_grad, axis, -1)
    winners = x.reshape(*out_grad.shape, groups).argmax(-1, keepdims=True)
    return np.moveaxis((out_grad[..., None] * (winners == np.arange(groups))).reshape(x.shape), -1, axis)
