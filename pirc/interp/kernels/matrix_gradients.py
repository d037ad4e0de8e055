"""The gradients of diagonals and of linear algebra, for real numbers."""

from functools import reduce

import numpy as np

from pirc.interp.kernels import matrix
from pirc.interp.kernels.linear import matmul_grad
from pirc.interp.kernels.registry import Array, Context, kernel, moved_back, scalar, unbroadcast


def _swapped(x: Array) -> Array:
    if x.dtype.kind == "c":
        raise ValueError("it is implemented only for real numbers")
    return x.swapaxes(-1, -2)


@kernel("pd_op.diagonal_grad")
def diagonal_grad(x: Array, out_grad: Array, *, offset: int, axis1: int, axis2: int) -> Array:
    return moved_back(lambda each: each.diagonal(offset, axis1, axis2), x.shape, out_grad)


@kernel("pd_op.trace_grad")
def trace_grad(x: Array, out_grad: Array, *, offset: int, axis1: int, axis2: int) -> Array:
    spread = np.broadcast_to(out_grad[..., None], x.diagonal(offset, axis1, axis2).shape)
    return diagonal_grad(x, spread, offset=offset, axis1=axis1, axis2=axis2)


@kernel("pd_op.diag_grad")
def diag_grad(x: Array, out_grad: Array, *, offset: int, context: Context) -> Array:
    return moved_back(
        lambda each: matrix.diag(each, offset=offset, padding_value=0, context=context), x.shape, out_grad
    )


@kernel("pd_op.fill_diagonal_grad")
def fill_diagonal_grad(out_grad: Array, *, offset: int, wrap: bool) -> Array:
    return matrix.fill_diagonal(out_grad, value=0, offset=offset, wrap=wrap)


@kernel("pd_op.fill_diagonal_tensor_grad")
def fill_diagonal_tensor_grad(out_grad: Array, *, offset: int, dim1: int, dim2: int) -> Array:
    return matrix.fill_diagonal_tensor(out_grad, np.zeros(()), offset=offset, dim1=dim1, dim2=dim2)


@kernel("pd_op.kron_grad")
def kron_grad(x: Array, y: Array, out_grad: Array) -> tuple[Array, Array]:
    x_grad = moved_back(lambda each: np.kron(each, np.ones(y.shape, int)), x.shape, out_grad * np.kron(x * 0 + 1, y))
    y_grad = moved_back(lambda each: np.kron(np.ones(x.shape, int), each), y.shape, out_grad * np.kron(x, y * 0 + 1))
    return x_grad, y_grad


@kernel("pd_op.cross_grad")
def cross_grad(x: Array, y: Array, out_grad: Array, *, axis: int) -> tuple[Array, Array]:
    return matrix.cross(y, out_grad, axis=axis), matrix.cross(out_grad, x, axis=axis)


@kernel("pd_op.multi_dot_grad")
def multi_dot_grad(x: list[Array], out_grad: Array) -> list[Array]:
    grads = []
    for last in reversed(range(1, len(x))):
        out_grad, grad = matmul_grad(reduce(np.matmul, x[:last]), x[last], out_grad)
        grads.append(grad)
    return [out_grad, *grads[::-1]]


@kernel("pd_op.inverse_grad")
def inverse_grad(out: Array, out_grad: Array) -> Array:
    return -_swapped(out) @ out_grad @ _swapped(out)


@kernel("pd_op.slogdet_v2_grad")
def log_determinant_grad(x: Array, sign: Array, logdet: Array, sign_grad: Array, logdet_grad: Array) -> Array:
    return np.asarray(logdet_grad)[..., None, None] * _swapped(np.linalg.inv(x))


@kernel("pd_op.det_grad")
def determinant_grad(x: Array, out: Array, out_grad: Array) -> Array:
    return log_determinant_grad(x, None, None, None, out * out_grad)


@kernel("pd_op.matrix_power_grad")
def matrix_power_grad(x: Array, out: Array, out_grad: Array, *, n: int) -> Array:
    base, count = np.linalg.inv(x) if n < 0 else x, abs(n)
    powers = [np.linalg.matrix_power(_swapped(base), each) for each in range(count)]
    grad = sum((powers[each] @ out_grad @ powers[-1 - each] for each in range(count)), np.zeros_like(x))
    return inverse_grad(base, grad) if n < 0 else grad


@kernel("pd_op.solve_grad")
def solve_grad(x: Array, y: Array, out: Array, out_grad: Array) -> tuple[Array, Array]:
    is_vector = y.ndim == 1 or y.shape == x.shape[:-1]
    out, out_grad = (out[..., None], out_grad[..., None]) if is_vector else (out, out_grad)
    y_grad = np.linalg.solve(_swapped(x), out_grad)
    return unbroadcast(-y_grad @ _swapped(out), x.shape), unbroadcast(y_grad[..., 0] if is_vector else y_grad, y.shape)


@kernel("pd_op.cholesky_grad")
def cholesky_grad(out: Array, out_grad: Array, *, upper: bool) -> Array:
    lower, grad = (_swapped(out), _swapped(out_grad)) if upper else (out, out_grad)
    middle = np.tril(_swapped(lower) @ grad) * (1 - np.eye(out.shape[-1]) / 2)
    inverse = np.linalg.inv(lower)
    one_sided = _swapped(inverse) @ middle @ inverse
    return (one_sided + _swapped(one_sided)) / 2


@kernel("pd_op.cholesky_solve_grad")
def cholesky_solve_grad(x: Array, factor: Array, out: Array, out_grad: Array, *, upper: bool) -> tuple[Array, Array]:
    x_grad = matrix.cholesky_solve(out_grad, factor, upper=upper)
    both = -x_grad @ _swapped(out) - out @ _swapped(x_grad)
    factor_grad = np.triu(np.triu(factor) @ both) if upper else np.tril(both @ np.tril(factor))
    return unbroadcast(x_grad, x.shape), unbroadcast(factor_grad, factor.shape)


@kernel("pd_op.svdvals_grad")
def singular_values_grad(x: Array, s_grad: Array) -> Array:
    left, _, right = np.linalg.svd(x, full_matrices=False)
    return left * s_grad[..., None, :] @ right


@kernel("pd_op.spectral_norm_grad")
def spectral_norm_grad(
    weight: Array, u: Array, v: Array, out_grad: Array, *, dim: int, power_iters: int, eps: float
) -> Array:
    rows, u, v = matrix.power_iteration(weight, u, v, dim, power_iters, eps)
    sigma, direction = scalar(u @ rows @ v), np.outer(u, v).reshape(np.moveaxis(weight, dim, 0).shape)
    # Paddle's formula is not the derivative, which has the sum of `out_grad * weight` where this has a product of sums.
    return out_grad * (1 - np.moveaxis(direction, 0, dim) * weight.sum() / sigma) / sigma
