"""Functions of several tensors, element by element, with broadcasting."""

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

import numpy as np

from pirc.interp.kernels.registry import Array, Retyped, is_float, kernel, scalar, unbroadcast

Pair: TypeAlias = tuple[Array, Array]


def _register(name: str, function: Callable[[Array, Array], Array], grads: Callable[..., Pair] | None = None) -> None:
    """Register an op and its gradient, which `grads(x, y, out_grad)` gives before broadcasting is undone."""
    kernel(f"pd_op.{name}")(lambda x, y: function(x, y))
    if grads:
        kernel(f"pd_op.{name}_grad")(lambda x, y, g: _shaped_like(x, y, grads(x, y, g)))


def _shaped_like(x: Array, y: Array, grads: Pair) -> Pair:
    return unbroadcast(grads[0], x.shape), unbroadcast(grads[1], y.shape)


def _divisor(y: Array) -> Array:
    if not is_float(y) and not y.all():
        raise ValueError("integer division by zero")
    return y


def _divide(x: Array, y: Array) -> Array:
    if is_float(x) or is_float(y):
        return x / y
    # Unlike floor_divide, this is C's division, which rounds towards zero.
    return (x - np.fmod(x, _divisor(y))) // y


def _power(x: Array, y: Array) -> Array:
    return x**y if is_float(x) or (y >= 0).all() else x ** y.astype(np.float64)


def _power_grads(x: Array, y: Array, out_grad: Array) -> Pair:
    x_grad = np.where(y == 0, 0, out_grad * y * _power(x, y - 1))
    return x_grad, np.where((x == 0) & (y >= 0), 0, out_grad * np.log(x) * _power(x, y))


def _winner_grads(x_wins: Array, tie: Array, out_grad: Array) -> Pair:
    x_grad = np.where(tie, out_grad / 2, out_grad * x_wins)
    return x_grad, out_grad - x_grad


_register("add", np.add, lambda x, y, g: (g, g))
_register("subtract", np.subtract, lambda x, y, g: (g, -g))
_register("multiply", np.multiply, lambda x, y, g: (g * y, g * x))
_register("divide", _divide)
_register("floor_divide", lambda x, y: x // _divisor(y))
_register("remainder", lambda x, y: x % _divisor(y), lambda x, y, g: (g, -g * (x // y)))
_register("elementwise_pow", _power, _power_grads)
_register("maximum", np.maximum, lambda x, y, g: _winner_grads(x > y, x == y, g))
_register("minimum", np.minimum, lambda x, y, g: _winner_grads(x < y, x == y, g))
_register("fmax", np.fmax, lambda x, y, g: _winner_grads((x >= y) | np.isnan(y), False, g))
_register("fmin", np.fmin, lambda x, y, g: _winner_grads((x <= y) | np.isnan(y), False, g))
_register("atan2", np.arctan2, lambda x, y, g: (g * y / (x * x + y * y), -g * x / (x * x + y * y)))
_register("complex", lambda real, imag: real + 1j * imag)
_register("trunc_divide", lambda x, y: np.trunc(x / y) if is_float(x) else _divide(x, y))
_register("copysign", np.copysign, lambda x, y, g: (g * np.sign(x) * np.copysign(1, y), g * 0))
_register("heaviside", lambda x, y: np.where(x == 0, y, x > 0), lambda x, y, g: (g * 0, g * (x == 0)))
_register("nextafter", np.nextafter)
_register("equal_all", lambda x, y: Retyped(np.array(np.array_equal(x, y))))
_register("bitwise_left_shift", np.left_shift)
_register("less_than", np.less)
_register("less_equal", np.less_equal)
_register("greater_than", np.greater)
_register("greater_equal", np.greater_equal)
_register("equal", np.equal)
_register("not_equal", np.not_equal)
_register("logical_and", np.logical_and)
_register("logical_or", np.logical_or)
_register("logical_xor", np.logical_xor)
_register("bitwise_and", np.bitwise_and)
_register("bitwise_or", np.bitwise_or)
_register("bitwise_xor", np.bitwise_xor)


@kernel("pd_op.divide_grad")
def divide_grad(x: Array, y: Array, out: Array, out_grad: Array) -> Pair:
    return _shaped_like(x, y, (out_grad / y, -out_grad * out / y))


@kernel("pd_op.add_n", "pd_op.add_n_with_kernel")
def add_n(inputs: list[Array]) -> Array:
    return reduce(np.add, inputs)


@kernel("pd_op.where")
def where(condition: Array, x: Array, y: Array) -> Array:
    return np.where(condition, x, y)


@kernel("pd_op.where_grad")
def where_grad(condition: Array, x: Array, y: Array, out_grad: Array) -> Pair:
    return _shaped_like(x, y, (np.where(condition, out_grad, 0), np.where(condition, 0, out_grad)))


@kernel("pd_op.masked_fill")
def masked_fill(x: Array, mask: Array, value: Array) -> Array:
    return np.where(mask, value, x)


@kernel("pd_op.masked_fill_grad")
def masked_fill_grad(x: Array, mask: Array, value: Array, out_grad: Array) -> Pair:
    return where_grad(~mask, x, value, out_grad)


@kernel("pd_op.lerp")
def lerp(x: Array, y: Array, weight: Array) -> Array:
    return x + weight * (y - x)


@kernel("pd_op.lerp_grad")
def lerp_grad(x: Array, y: Array, weight: Array, out: Array, out_grad: Array) -> Pair:
    return _shaped_like(x, y, (out_grad * (1 - weight), out_grad * weight))


@kernel("pd_op.isclose")
def isclose(x: Array, y: Array, rtol: Array, atol: Array, *, equal_nan: bool) -> Array:
    return np.isclose(x, y, scalar(rtol), scalar(atol), equal_nan)


@kernel("pd_op.allclose")
def allclose(x: Array, y: Array, rtol: Array, atol: Array, *, equal_nan: bool) -> Array:
    return isclose(x, y, rtol, atol, equal_nan=equal_nan).all()


@kernel("pd_op.bitwise_right_shift")
def right_shift(x: Array, y: Array, *, is_arithmetic: bool) -> Array:
    bits = x.dtype if is_arithmetic else f"u{x.itemsize}"
    return x.astype(bits) >> y.astype(bits)
