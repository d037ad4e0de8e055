"""The gradients of gradient ops, each derived from its op's first derivatives.

A gradient op takes `grad`, the gradient of the op's result. A double gradient also takes the gradients that come into
that op's results, and a triple gradient those that come into the double gradient's. Any of them may be absent.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pirc.interp.kernels import activation, convolution, linear, pooling, slicing
from pirc.interp.kernels.registry import KERNELS, Array, Context, Ints, kernel, older_signature, unbroadcast

# Given what the gradient op saved, the op's slope and the derivatives of that by what was saved.
Slopes: TypeAlias = Callable[..., Sequence[Array]]


def _or_zeros(given: Array | None, like: Array) -> Array:
    return np.zeros_like(like) if given is None else given


def _register_curve(name: str, slopes: Slopes, *, has_triple: bool = False) -> None:
    """For an op on one element, whose gradient op gives `grad * slope(saved)`."""

    @kernel(f"pd_op.{name}_double_grad")
    def double(saved: Array, grad: Array, second: Array, **attributes: Any) -> tuple[Array, Array]:
        slope, bend, *_ = slopes(saved, attributes)
        return second * grad * bend, second * slope

    def triple(saved: Array, *gradients: Array | None, **attributes: Any) -> tuple[Array, Array, Array]:
        grad, second, of_saved, of_grad = (_or_zeros(each, saved) for each in gradients)
        slope, bend, twist = slopes(saved, attributes)
        saved_grad = second * (of_saved * grad * twist + of_grad * bend)
        return saved_grad, of_saved * second * bend, of_saved * grad * bend + of_grad * slope

    if has_triple:
        kernel(f"pd_op.{name}_triple_grad")(triple)


def _power_slopes(x: Array, attributes: dict[str, Any]) -> list[Array]:
    factors = np.cumprod(attributes["y"] - np.arange(3.0)).tolist()
    return [factor * x ** (attributes["y"] - order) if factor else x * 0 for order, factor in enumerate(factors, 1)]


def _softplus_slopes(x: Array, attributes: dict[str, Any]) -> tuple[Array, Array]:
    beta = attributes["beta"]
    gate = np.where(x * beta > attributes["threshold"], 1, activation.sigmoid(x * beta))
    return gate, beta * gate * (1 - gate)


def _exponential_slopes(x: Array, height: float, rate: float) -> tuple[Array, Array]:
    slope = height * rate * np.exp(x * rate)
    return np.where(x > 0, 1, slope), np.where(x > 0, 0, slope * rate)


_register_curve("tanh", lambda out, _: (1 - out * out, -2 * out, -2), has_triple=True)
_register_curve("sigmoid", lambda out, _: (out * (1 - out), 1 - 2 * out, -2), has_triple=True)
_register_curve("sin", lambda x, _: (np.cos(x), -np.sin(x), -np.cos(x)), has_triple=True)
_register_curve("cos", lambda x, _: (-np.sin(x), -np.cos(x), np.sin(x)), has_triple=True)
_register_curve("pow", _power_slopes, has_triple=True)
_register_curve("log", lambda x, _: (1 / x, -1 / (x * x)))
_register_curve("square", lambda x, _: (2 * x, 2))
_register_curve("softplus", _softplus_slopes)
_register_curve("elu", lambda x, attributes: _exponential_slopes(x, attributes["alpha"], 1))
_register_curve("celu", lambda x, attributes: _exponential_slopes(x, attributes["alpha"], 1 / attributes["alpha"]))

# These two are given the gradient op's result in place of its operand.
kernel("pd_op.sqrt_double_grad")(lambda out, x_grad, second: (-second * x_grad / out, second * 0.5 / out))
kernel("pd_op.rsqrt_double_grad")(lambda out, x_grad, second: (3 * second * x_grad / out, -0.5 * second * out**3))

# Where the slope is constant by pieces, the gradient op is its own gradient.
for _name in ("abs", "relu", "leaky_relu", "clip"):
    kernel(f"pd_op.{_name}_double_grad")(KERNELS[f"pd_op.{_name}_grad"].function)


def _register_product(
    doubles: Sequence[str], product: Callable[..., Array], grads: Callable[..., Array], triple: str = ""
) -> None:
    """For an op that is linear in each of two operands. `grads(x, y, grad)` is its gradient op."""

    def bound(extra: Sequence[Array], attributes: dict[str, Any]) -> tuple[Callable[..., Array], ...]:
        return (
            lambda x, y: product(x, y, *extra, **attributes),
            lambda x, y, grad: grads(x, y, grad, *extra, **attributes),
        )

    @kernel(*(f"pd_op.{name}" for name in doubles))
    def double(
        x: Array, y: Array, grad: Array, of_x: Array | None, of_y: Array | None, *extra: Array, **attributes: Any
    ) -> tuple[Array, ...]:
        (forward, backward), of_x, of_y = bound(extra, attributes), _or_zeros(of_x, x), _or_zeros(of_y, y)
        return *backward(of_x, of_y, grad), forward(of_x, y) + forward(x, of_y)

    def third(x: Array, y: Array, grad: Array, *gradients: Array | None, **attributes: Any) -> tuple[Array, ...]:
        forward, backward = bound((), attributes)
        of_x, of_y, into_x, into_y, into_grad = map(_or_zeros, gradients, (x, y, x, y, grad))
        crossed, direct = backward(into_x, into_y, grad), backward(x, y, into_grad)
        grad_grad = forward(into_x, of_y) + forward(of_x, into_y)
        return *backward(of_x, of_y, into_grad), grad_grad, crossed[0] + direct[0], crossed[1] + direct[1]

    if triple:
        kernel(f"pd_op.{triple}")(third)


def _transposing(function: Callable[..., Array]) -> Callable[..., Array]:
    def call(*operands: Array, transpose_x: bool, transpose_y: bool, **others: Any) -> Array:
        return function(*operands, transpose_x=transpose_x, transpose_y=transpose_y)

    return call


_register_product(
    ["multiply_double_grad"],
    lambda x, y, **_: x * y,
    lambda x, y, grad, **_: (unbroadcast(grad * y, x.shape), unbroadcast(grad * x, y.shape)),
    "multiply_triple_grad",
)
_register_product(
    ["matmul_double_grad"], _transposing(linear.matmul), _transposing(linear.matmul_grad), "matmul_triple_grad"
)
_register_product(
    ["conv2d_grad_grad", "conv3d_double_grad", "depthwise_conv2d_double_grad"], convolution.conv, convolution.conv_grad
)
_register_product(["conv2d_transpose_double_grad"], convolution.conv_transpose, convolution.conv_transpose_grad)


def _sum_double_grad(y: Array, grad: Array, of_x: Array | None, of_y: Array | None, *, sign: int) -> Array:
    return np.broadcast_to(_or_zeros(of_x, grad) + sign * _or_zeros(of_y, y), grad.shape)


kernel("pd_op.add_double_grad")(partial(_sum_double_grad, sign=1))
kernel("pd_op.subtract_double_grad")(partial(_sum_double_grad, sign=-1))


@kernel("pd_op.add_triple_grad")
def add_triple_grad(of_x: Array | None, of_y: Array | None, into_grad: Array) -> tuple[Array | None, ...]:
    return tuple(None if each is None else unbroadcast(into_grad, each.shape) for each in (of_x, of_y))


@kernel("pd_op.divide_double_grad")
def divide_double_grad(
    y: Array, out: Array, grad: Array, x_grad: Array | None, of_x: Array | None, of_y: Array | None
) -> tuple[Array, Array, Array]:
    of_y = _or_zeros(of_y, y)
    grad_grad = (_or_zeros(of_x, out) - of_y * out) / y
    return unbroadcast(-grad_grad * grad / y, y.shape), -of_y * grad / y, grad_grad


@older_signature("pd_op.divide_double_grad")
def divide_double_grad_of_result(
    y: Array, out: Array, grad_x: Array, grad_x_grad: Array | None, grad_y_grad: Array | None
) -> tuple[Array, Array, Array]:
    """The older signature, which takes the result in place of its gradient."""
    return divide_double_grad(y, out, grad_x * y, None, grad_x_grad, grad_y_grad)


# The double gradient of a linear op is the op itself, without any constant that it adds.
@kernel("pd_op.reshape_double_grad")
def reshape_double_grad(grad: Array, second: Array) -> Array:
    return second.reshape(grad.shape)


@kernel("pd_op.pad_double_grad")
def pad_double_grad(second: Array, pad_value: Array, *, paddings: Ints, context: Context) -> Array:
    return slicing.pad(second, 0, paddings=paddings, context=context)


@kernel("pd_op.pad3d_double_grad")
def pad3d_double_grad(second: Array, paddings: Array, *, mode: str, data_format: str, context: Context) -> Array:
    return slicing.pad3d(second, paddings, mode=mode, pad_value=0, data_format=data_format, context=context)


@kernel("pd_op.pool2d_double_grad")
def pool_double_grad(x: Array, second: Array, kernel_size: Array, **attributes: Any) -> Array:
    if attributes["pooling_type"] != "avg":
        raise ValueError("Paddle has it only for averages")
    return pooling.pool(second, kernel_size, **attributes)
