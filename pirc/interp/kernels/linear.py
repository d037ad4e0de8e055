"""Matrix products."""

import numpy as np

from pirc.interp.kernels.registry import Array, kernel, unbroadcast


def _swapped(x: Array, swap: bool = True) -> Array:
    return x.swapaxes(-1, -2) if swap and x.ndim > 1 else x


def as_rows(x: Array) -> Array:
    """All but the last axis, flattened."""
    return x.reshape(-1, x.shape[-1]) if x.size else x.reshape(int(np.prod(x.shape[:-1])), x.shape[-1])


@kernel("pd_op.matmul", "pd_op.bmm", "pd_op.mv")
def matmul(x: Array, y: Array, *, transpose_x: bool = False, transpose_y: bool = False) -> Array:
    x, y = _swapped(x, transpose_x), _swapped(y, transpose_y)
    if x.ndim > 2 and y.ndim == 2:
        # One large product is much faster than one for each batch.
        return (as_rows(x) @ y).reshape(*x.shape[:-1], y.shape[1])
    return x @ y


@kernel("pd_op.matmul_grad", "pd_op.bmm_grad", "pd_op.mv_grad")
def matmul_grad(
    x: Array, y: Array, out_grad: Array, *, transpose_x: bool = False, transpose_y: bool = False
) -> tuple[Array, Array]:
    left, right = _swapped(x, transpose_x), _swapped(y, transpose_y)
    if y.ndim == 1:
        right, out_grad = right[:, None], out_grad[..., None]
    if x.ndim == 1:
        left, out_grad = left[None], out_grad[..., None, :]
    left_grad = unbroadcast(matmul(out_grad, right, transpose_y=True), left.shape)
    if right.ndim == 2:
        right_grad = as_rows(left).T @ as_rows(out_grad)
    else:
        right_grad = unbroadcast(_swapped(left) @ out_grad, right.shape)
    return _swapped(left_grad, transpose_x).reshape(x.shape), _swapped(right_grad, transpose_y).reshape(y.shape)


@kernel("pd_op.addmm", "pd_op.baddbmm")
def addmm(input: Array, x: Array, y: Array, *, alpha: float, beta: float) -> Array:
    return beta * input + alpha * (x @ y)


@kernel("pd_op.addmm_grad", "pd_op.baddbmm_grad")
def addmm_grad(input: Array, x: Array, y: Array, out_grad: Array, *, alpha: float, beta: float) -> tuple[Array, ...]:
    return unbroadcast(beta * out_grad, input.shape), *matmul_grad(x, y, alpha * out_grad)


@kernel("pd_op.linear_v2")
def linear(x: Array, weight: Array, bias: Array, *, transpose_weight: bool = False) -> Array:
    return matmul(x, weight, transpose_y=transpose_weight) + bias


@kernel("pd_op.linear_v2_grad")
def linear_grad(
    x: Array, weight: Array, bias: Array, out_grad: Array, *, transpose_weight: bool = False
) -> tuple[Array, ...]:
    return *matmul_grad(x, weight, out_grad, transpose_y=transpose_weight), unbroadcast(out_grad, bias.shape)


@kernel("pd_op.dot")
def dot(x: Array, y: Array) -> Array:
    return (x * y).sum(-1)


@kernel("pd_op.dot_grad")
def dot_grad(x: Array, y: Array, out_grad: Array) -> tuple[Array, Array]:
    return out_grad[..., None] * y, out_grad[..., None] * x


@kernel("pd_op.einsum")
def einsum(x: list[Array], *, equation: str) -> tuple[Array, None, list[Array]]:
    # The gradient op is given the last result, which is the operands again, and a cache that it can do without.
    return np.einsum(equation, *x, optimize=True), None, x


@kernel("pd_op.einsum_grad")
def einsum_grad(x: list[Array], inner_cache: Array, out_grad: Array, *, equation: str) -> list[Array]:
    left, out = equation.split("->")
    labels, grads = left.split(","), []
    for index, operand in enumerate(x):
        # Ones stand in for the operand, to supply the axes that only it has.
        factors = [np.ones_like(operand) if each == index else factor for each, factor in enumerate(x)]
        grad = np.einsum(f"{left},{out}->{labels[index]}", *factors, out_grad, optimize=True)
        grads.append(unbroadcast(grad, operand.shape))
    return grads


@kernel("pd_op.bilinear")
def bilinear(x: Array, y: Array, weight: Array, bias: Array | None) -> Array:
    return np.einsum("ni,kij,nj->nk", x, weight, y, optimize=True) + (0 if bias is None else bias)


@kernel("pd_op.bilinear_grad")
def bilinear_grad(x: Array, y: Array, weight: Array, out_grad: Array) -> tuple[Array, ...]:
    x_grad, weight_grad, y_grad = einsum_grad([x, weight, y], None, out_grad, equation="ni,kij,nj->nk")
    return x_grad, y_grad, weight_grad, out_grad.sum(0, keepdims=True)
