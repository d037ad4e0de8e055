"""Diagonals, and the linear algebra of batches of matrices."""

import math
from functools import reduce

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Retyped, kernel, scalar


def _diagonal_of(x: Array, offset: int, axes: tuple[int, int]) -> tuple[Array, tuple[Array, ...]]:
    """A view of `x` with the two axes last, and the index of the diagonal in it."""
    matrices = np.moveaxis(x, axes, (-2, -1))
    places = np.arange(matrices.diagonal(offset, -2, -1).shape[-1])
    return matrices, (..., places + max(-offset, 0), places + max(offset, 0))


@kernel("pd_op.diagonal")
def diagonal(x: Array, *, offset: int, axis1: int, axis2: int) -> Array:
    return x.diagonal(offset, axis1, axis2)


@kernel("pd_op.trace")
def trace(x: Array, *, offset: int, axis1: int, axis2: int) -> Array:
    return x.diagonal(offset, axis1, axis2).sum(-1)


@kernel("pd_op.fill_diagonal_tensor")
def fill_diagonal_tensor(x: Array, y: Array, *, offset: int, dim1: int, dim2: int) -> Array:
    out = x.copy()
    matrices, index = _diagonal_of(out, offset, (dim1, dim2))
    matrices[index] = y.reshape(matrices[index].shape) if y.ndim else y
    return out


@kernel("pd_op.fill_diagonal")
def fill_diagonal(x: Array, *, value: float, offset: int, wrap: bool) -> Array:
    out, width = x.copy(), x.shape[1]
    step = sum(math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim))
    places = np.arange(0, x.size if wrap else min(x.size, width * width), step)
    columns = places % width + offset
    out.flat[places[(columns >= 0) & (columns < width)] + offset] = value
    return out


def _embedded(x: Array, offset: int, padding: float, context: Context) -> Array:
    shape = *x.shape[:-1], *[x.shape[-1] + abs(offset)] * 2
    context.require_room(shape)
    return fill_diagonal_tensor(np.full(shape, padding).astype(x.dtype), x, offset=offset, dim1=-2, dim2=-1)


@kernel("pd_op.diag")
def diag(x: Array, *, offset: int, padding_value: float, context: Context) -> Array:
    return x.diagonal(offset) if x.ndim == 2 else _embedded(x.ravel(), offset, padding_value, context)


@kernel("pd_op.diag_embed")
def diag_embed(x: Array, *, offset: int, dim1: int, dim2: int, context: Context) -> Array:
    return np.moveaxis(_embedded(x, offset, 0, context), (-2, -1), (dim1, dim2))


@kernel("pd_op.tril_indices")
def tril_indices(*, rows: int, cols: int, offset: int, context: Context) -> Array:
    context.require_room([rows, cols])
    return np.array(np.tril_indices(rows, offset, cols))


@kernel("pd_op.triu_indices")
def triu_indices(*, row: int, col: int, offset: int, context: Context) -> Array:
    context.require_room([row, col])
    return np.array(np.triu_indices(row, offset, col))


@kernel("pd_op.kron")
def kron(x: Array, y: Array, *, context: Context) -> Array:
    context.require_room([x.size, y.size])
    return np.kron(x, y)


@kernel("pd_op.cross")
def cross(x: Array, y: Array, *, axis: int) -> Array:
    # An axis past the last asks for the first of size 3.
    return np.cross(x, y, axis=axis if axis < x.ndim else x.shape.index(3))


@kernel("pd_op.multi_dot")
def multi_dot(x: list[Array]) -> Array:
    return reduce(np.matmul, x)


def _adjoint(x: Array) -> Array:
    return x.swapaxes(-1, -2).conj()


kernel("pd_op.inverse")(lambda x: np.linalg.inv(x))
kernel("pd_op.det")(lambda x: np.linalg.det(x))
kernel("pd_op.slogdet")(lambda x: np.stack(np.linalg.slogdet(x)))
kernel("pd_op.slogdet_v2")(lambda x: tuple(np.linalg.slogdet(x)))
kernel("pd_op.matrix_power")(lambda x, *, n: np.linalg.matrix_power(x, n))
kernel("pd_op.svdvals")(lambda x: np.linalg.svd(x, compute_uv=False))
kernel("pd_op.svd")(lambda x, *, full_matrices: tuple(np.linalg.svd(x, full_matrices)))
kernel("pd_op.qr")(lambda x, *, mode: (None, np.linalg.qr(x, "r")) if mode == "r" else tuple(np.linalg.qr(x, mode)))
kernel("pd_op.eigh")(lambda x, *, UPLO: tuple(np.linalg.eigh(x, UPLO)))
kernel("pd_op.eigvalsh")(lambda x, *, uplo: tuple(np.linalg.eigh(x, uplo)))


@kernel("pd_op.solve")
def solve(x: Array, y: Array) -> Array:
    is_vector = y.ndim == 1 or y.shape == x.shape[:-1]
    return _solved(x, y[..., None])[..., 0] if is_vector else _solved(x, y)


def _solved(matrices: Array, columns: Array) -> Array:
    # NumPy 1 takes a right side that has one axis fewer for a batch of vectors.
    return np.linalg.solve(matrices, columns[(None,) * (matrices.ndim - columns.ndim)])


@kernel("pd_op.triangular_solve")
def triangular_solve(x: Array, y: Array, *, upper: bool, transpose: bool, unitriangular: bool) -> Array:
    triangle = np.where(unitriangular & np.eye(x.shape[-1], dtype=bool), 1, np.triu(x) if upper else np.tril(x))
    triangle = triangle.swapaxes(-1, -2) if transpose else triangle
    out = np.zeros((*np.broadcast_shapes(x.shape[:-2], y.shape[:-2]), *y.shape[-2:]), y.dtype)
    for row in range(x.shape[-1])[:: -1 if upper != transpose else 1]:
        known = (triangle[..., row, :, None] * out).sum(-2)
        out[..., row, :] = (y[..., row, :] - known) / triangle[..., row, row, None]
    return out


@kernel("pd_op.cholesky")
def cholesky(x: Array, *, upper: bool) -> Array:
    return _adjoint(np.linalg.cholesky(_adjoint(x))) if upper else np.linalg.cholesky(x)


@kernel("pd_op.cholesky_solve")
def cholesky_solve(x: Array, factor: Array, *, upper: bool) -> Array:
    for transpose in (upper, not upper):
        x = triangular_solve(factor, x, upper=upper, transpose=transpose, unitriangular=False)
    return x


@kernel("pd_op.matrix_rank_atol_rtol")
def matrix_rank(x: Array, atol: Array, rtol: Array | None, *, hermitian: bool) -> Array:
    sizes = np.abs(np.linalg.eigvalsh(x)) if hermitian else np.linalg.svd(x, compute_uv=False)
    share = np.where(atol == 0, np.finfo(x.dtype).eps * max(x.shape[-2:]), 0) if rtol is None else rtol
    return Retyped(np.asarray((sizes > np.maximum(atol, share * sizes.max(-1))[..., None]).sum(-1)))


@kernel("pd_op.matrix_rank", "pd_op.matrix_rank_tol")
def matrix_rank_above(x: Array, tol: Array, *, use_default_tol: bool, hermitian: bool) -> Array:
    return (
        matrix_rank(x, 0, None, hermitian=hermitian) if use_default_tol else matrix_rank(x, tol, 0, hermitian=hermitian)
    )


def power_iteration(weight: Array, u: Array, v: Array, dim: int, power_iters: int, eps: float) -> tuple[Array, ...]:
    """The weight as a matrix, and better guesses at its first singular vectors."""
    rows = np.moveaxis(weight, dim, 0).reshape(u.size, v.size)
    for _ in range(power_iters):
        v = u @ rows
        v = v / (np.linalg.norm(v) + eps)
        u = rows @ v
        u = u / (np.linalg.norm(u) + eps)
    return rows, u, v


@kernel("pd_op.spectral_norm")
def spectral_norm(weight: Array, u: Array, v: Array, *, dim: int, power_iters: int, eps: float) -> Array:
    rows, u, v = power_iteration(weight, u, v, dim, power_iters, eps)
    return weight / scalar(u @ rows @ v)


@kernel("pd_op.lu")
def lu(x: Array) -> tuple[Array, Array, Retyped]:
    """Both factors in one matrix, each step's pivot row, and the first step without a pivot. Rows count from 1."""
    out, pivots = x.copy(), np.zeros((*x.shape[:-2], min(x.shape[-2:])), np.int32)
    for index in np.ndindex(*x.shape[:-2]):
        matrix = out[index]
        for step in range(pivots.shape[-1]):
            row = step + int(np.abs(matrix[step:, step]).argmax())
            matrix[[step, row]], pivots[index][step] = matrix[[row, step]], row + 1
            matrix[step + 1 :, step] /= matrix[step, step] or 1
            matrix[step + 1 :, step + 1 :] -= np.outer(matrix[step + 1 :, step], matrix[step, step + 1 :])
    is_zero = out.diagonal(0, -2, -1) == 0
    return out, pivots, Retyped(np.asarray(is_zero.any(-1) * (is_zero.argmax(-1) + 1), np.int32))


@kernel("pd_op.lu_unpack")
def lu_unpack(x: Array, pivots: Array) -> tuple[Array, Array, Array]:
    rows, inner = x.shape[-2], min(x.shape[-2:])
    permutations = np.tile(np.eye(rows, dtype=x.dtype), (*x.shape[:-2], 1, 1))
    for *index, step in np.ndindex(*pivots.shape):
        matrix, row = permutations[tuple(index)], pivots[(*index, step)] - 1
        matrix[:, [step, row]] = matrix[:, [row, step]]
    return permutations, np.tril(x, -1)[..., :inner] + np.eye(rows, inner, dtype=x.dtype), np.triu(x)[..., :inner, :]


@kernel("pd_op.lu_solve")
def lu_solve(b: Array, factors: Array, pivots: Array, *, trans: str) -> Array:
    matrix = multi_dot(list(lu_unpack(factors, pivots)))
    return _solved({"N": matrix, "T": matrix.swapaxes(-1, -2), "C": _adjoint(matrix)}[trans], b)


kernel("pd_op.eig")(lambda x: tuple(np.linalg.eig(x)))
kernel("pd_op.eigvals")(lambda x: np.linalg.eigvals(x))
