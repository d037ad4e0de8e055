"""Functions of one tensor, element by element."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pirc.interp.kernels.registry import Array, Retyped, is_float, kernel, scalar

Map: TypeAlias = Callable[[Array], Array]


def erf(x: Array) -> Array:
    """The error function, which NumPy lacks."""
    if x.dtype != np.float32:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    # Formula 7.1.26 of Abramowitz and Stegun is as exact as float32 can show.
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.sign(x) * (1 - series * np.exp(-x * x))


def _erf_near_zero(x: Array) -> Array:
    """The formula's error is absolute, so small numbers take the series."""
    squared = x * x
    series = x * (2 / math.sqrt(math.pi)) * (1 - squared * (1 / 3 - squared * (1 / 10 - squared / 42)))
    return np.where(squared < 0.05, series, erf(x)) if x.dtype == np.float32 else erf(x)


def register_map(name: str, function: Map, derivative: Map | None = None) -> None:
    """Register an op and its gradient. The derivative takes what the gradient op does: the input or the output."""
    kernel(f"pd_op.{name}")(lambda x: function(x))
    if derivative:
        kernel(f"pd_op.{name}_grad")(lambda saved, out_grad: out_grad * derivative(saved))


def _widening(function: Map) -> Map:
    """Paddle declares the result for an integer as an integer, but makes float32."""
    return lambda x: function(x) if is_float(x) else Retyped(np.asarray(function(x.astype(np.float32))))


register_map("abs", np.abs, np.sign)
register_map("square", np.square, lambda x: 2 * x)
register_map("sqrt", np.sqrt, lambda out: 0.5 / out)
register_map("rsqrt", lambda x: 1 / np.sqrt(x), lambda out: -0.5 * out * out * out)
register_map("reciprocal", lambda x: 1 / x, lambda out: -out * out)
register_map("exp", _widening(np.exp), lambda out: out)
register_map("expm1", _widening(np.expm1), lambda out: out + 1)
register_map("log", _widening(np.log), lambda x: 1 / x)
register_map("log2", _widening(np.log2), lambda x: 1 / (x * math.log(2)))
register_map("log10", _widening(np.log10), lambda x: 1 / (x * math.log(10)))
register_map("log1p", _widening(np.log1p), lambda x: 1 / (1 + x))
register_map("sin", np.sin, np.cos)
register_map("cos", np.cos, lambda x: -np.sin(x))
register_map("tan", np.tan, lambda x: 1 / np.cos(x) ** 2)
register_map("asin", np.arcsin, lambda x: 1 / np.sqrt(1 - x * x))
register_map("acos", np.arccos, lambda x: -1 / np.sqrt(1 - x * x))
register_map("atan", np.arctan, lambda x: 1 / (1 + x * x))
register_map("sinh", np.sinh, np.cosh)
register_map("cosh", np.cosh, np.sinh)
register_map("tanh", np.tanh, lambda out: 1 - out * out)
register_map("asinh", np.arcsinh, lambda x: 1 / np.sqrt(x * x + 1))
register_map("acosh", np.arccosh, lambda x: 1 / np.sqrt(x * x - 1))
register_map("atanh", np.arctanh, lambda x: 1 / (1 - x * x))
register_map("erf", _erf_near_zero, lambda x: 2 / math.sqrt(math.pi) * np.exp(-x * x))
register_map("floor", np.floor)
register_map("ceil", np.ceil)
register_map("trunc", np.trunc)
register_map("sign", np.sign)
register_map("isnan", np.isnan)
register_map("isinf", np.isinf)
register_map("isfinite", np.isfinite)
register_map("logical_not", np.logical_not)
register_map("bitwise_not", np.invert)
register_map("real", np.real)
register_map("imag", np.imag)
register_map("conj", np.conj)
register_map("angle", np.angle)
register_map("rint", lambda x: np.rint(x) if is_float(x) else x)
register_map("as_real", lambda x: np.stack([x.real, x.imag], -1))
register_map("as_complex", lambda x: np.ascontiguousarray(x).view(np.result_type(x, np.complex64))[..., 0])


@kernel("pd_op.floor_grad", "pd_op.ceil_grad", "pd_op.round_grad", "pd_op.rint_grad", "pd_op.trunc_grad")
@kernel("pd_op.fill_grad", "pd_op.poisson_grad", "pd_op.uniform_inplace_grad", "pd_op.gaussian_inplace_grad")
def zero_grad(out_grad: Array, value: Array = None) -> Array:
    return np.zeros_like(out_grad)


def round_half_away(x: Array) -> Array:
    """Round to the nearest integer, and halves away from zero."""
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


@kernel("pd_op.round")
def rounded(x: Array, *, decimals: int | None = None) -> Array:
    # Before the op had `decimals`, it rounded halves away from zero rather than to even.
    if not is_float(x) and not decimals:
        return x
    return round_half_away(x) if decimals is None else np.round(x, decimals)


@kernel("pd_op.assign", "pd_op.set_value_grad", "pd_op.memcpy", "pd_op.memcpy_h2d", "pd_op.memcpy_d2h")
def copy(x: Array) -> Array:
    return x


@kernel("pd_op.cast")
def cast(x: Array) -> Array:
    # Every result is converted to its declared type.
    return x


@kernel("pd_op.assign_out_", resizes_target=True)
def assign_out(x: Array, output: Array) -> Array:
    return x


@kernel("pd_op.scale")
def scale(x: Array, scale: Array, *, bias: float = 0, bias_after_scale: bool = True) -> Array:
    factor, shift = np.asarray(scalar(scale)).astype(x.dtype), np.asarray(bias).astype(x.dtype)
    return x * factor + shift if bias_after_scale else (x + shift) * factor


@kernel("pd_op.increment")
def increment(x: Array, *, value: float) -> Array:
    return x + np.asarray(value).astype(x.dtype)


@kernel("pd_op.pow")
def power(x: Array, *, y: float) -> Array:
    return x**y if is_float(x) else x ** int(y) if y > -1 else x ** float(int(y))


@kernel("pd_op.pow_grad")
def power_grad(x: Array, out_grad: Array, *, y: float) -> Array:
    return out_grad * y * power(x, y=y - 1) if y else np.zeros_like(x)


@kernel("pd_op.clip")
def clip(x: Array, min: Array, max: Array) -> Array:
    low, high = scalar(min), scalar(max)
    # An integer tensor gets float bounds, which may lie outside its range; comparing leaves large integers exact.
    return np.where(x < low, np.asarray(low).astype(x.dtype), np.where(x > high, np.asarray(high).astype(x.dtype), x))


@kernel("pd_op.clip_grad")
def clip_grad(x: Array, out_grad: Array, min: Array, max: Array) -> Array:
    return np.where((x >= scalar(min)) & (x <= scalar(max)), out_grad, 0)
