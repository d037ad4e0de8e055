"""Type rules for diagonals, and for the linear algebra of batches of matrices."""

from __future__ import annotations

from functools import reduce

from pirc.ir import DType
from pirc.ops.checks import Undecided, axes_in, axis_in, broadcast, equal, has_min_rank, has_rank, require, same_shape
from pirc.ops.defs.elementwise import COMPLEX, like_first, real_part
from pirc.ops.defs.linear import matmul
from pirc.ops.dims import Dim, maximum, minimum
from pirc.ops.registry import always, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE

define("fill_diagonal fill_diagonal_tensor spectral_norm", like_first, traits=KEEPS_SHAPE)


def _two_axes(first: int, second: int, rank: int) -> list[int]:
    axes = axes_in([first, second], rank)
    require(axes[0] != axes[1], f"the two axes must differ, but both are {axes[0]}")
    return axes


@op("diagonal")
def diagonal(x: Tensor, *, offset: int, axis1: int, axis2: int) -> Tensor:
    axes = _two_axes(axis1, axis2, x.rank)
    length = maximum(minimum(x.dims[axes[0]] + min(offset, 0), x.dims[axes[1]] - max(offset, 0)), 0)
    return x.like([*(size for axis, size in enumerate(x.dims) if axis not in axes), length])


@op("diag")
def diag(x: Tensor, *, offset: int) -> Tensor:
    """A vector becomes the diagonal of a matrix, and a matrix gives its diagonal."""
    has_rank(x, "x", 0, 1, 2)
    return x.like([x.count + abs(offset)] * 2) if x.rank < 2 else diagonal(x, offset=offset, axis1=0, axis2=1)


@op("trace")
def trace(x: Tensor, *, axis1: int, axis2: int) -> Tensor:
    return x.like(diagonal(x, offset=0, axis1=axis1, axis2=axis2).dims[:-1])


@op("diag_embed")
def diag_embed(x: Tensor, *, offset: int, dim1: int, dim2: int) -> Tensor:
    has_min_rank(x, "the input", 1)
    shape = list(x.dims[:-1])
    for axis in sorted(_two_axes(dim1, dim2, x.rank + 1)):
        shape.insert(axis, x.dims[-1] + abs(offset))
    return x.like(shape)


@op("tril_indices")
def tril_indices(*, rows: int, cols: int, offset: int, dtype: DType) -> Tensor:
    def staircase(steps: int) -> int:
        return max(steps, 0) * (steps + 1) // 2

    # Row i has i + 1 + offset elements, but at least none and at most all.
    count = staircase(rows + offset) - staircase(offset) - staircase(rows + offset - cols) + staircase(offset - cols)
    return Tensor((2, count), dtype)


@op("triu_indices")
def triu_indices(*, row: int, col: int, offset: int, dtype: DType) -> Tensor:
    return tril_indices(rows=col, cols=row, offset=-offset, dtype=dtype)


@op("kron")
def kron(x: Tensor, y: Tensor) -> Tensor:
    left, right = ((1,) * (max(x.rank, y.rank) - each.rank) + each.dims for each in (x, y))
    return x.like(a * b for a, b in zip(left, right, strict=True))


@op("cross")
def cross(x: Tensor, y: Tensor, *, axis: int) -> Tensor:
    """An axis beyond the rank is Paddle's way to ask for the first axis of size 3."""
    out = x.like(same_shape(x.dims, y.dims, "x and y"))
    if axis < x.rank:
        equal(out.dims[axis_in(axis, x.rank)], 3, "the vectors have {} elements, not {}")
    return out


@op("multi_dot")
def multi_dot(x: list[Tensor]) -> Tensor:
    return reduce(matmul, x)


@op("baddbmm")
def baddbmm(input: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return x.like(broadcast(matmul(x, y).dims, input.dims))


@op("bilinear")
def bilinear(x: Tensor, y: Tensor, weight: Tensor, bias: Inferred) -> Tensor:
    for tensor, name, rank in ((x, "x", 2), (y, "y", 2), (weight, "the weight", 3)):
        has_rank(tensor, name, rank)
    same_shape((x.dims[1], y.dims[1]), weight.dims[1:], "the features and the weight")
    return x.like((equal(x.dims[0], y.dims[0], "x has {} rows, and y {}"), weight.dims[0]))


@op("bilinear_grad")
def bilinear_grad(x: Tensor, y: Tensor, weight: Tensor, out_grad: Tensor) -> tuple[Tensor, ...]:
    return x.like(), y.like(), weight.like(), out_grad.like((1, out_grad.dims[1]))


def _matrices(x: Tensor) -> tuple[tuple[Dim, ...], Dim, Dim]:
    """Split a shape into the batch axes, the rows and the columns."""
    has_min_rank(x, "x", 2)
    return x.dims[:-2], x.dims[-2], x.dims[-1]


@op("cholesky inverse matrix_power", traits=KEEPS_SHAPE)
def square(x: Tensor) -> Tensor:
    """These take square matrices, and keep their shape."""
    batch, rows, columns = _matrices(x)
    return x.like((*batch, *[equal(rows, columns, "a matrix of {} by {} is not square")] * 2))


@op("det", misdeclared=always)  # by Paddle 2.6, with its operand's shape
def det(x: Tensor) -> Tensor:
    return x.like(square(x).dims[:-2])


@op("slogdet", misdeclared=always)
def slogdet(x: Tensor) -> Tensor:
    """The signs and the logarithms are stacked along a new first axis."""
    return x.like((2, *det(x).dims))


@op("slogdet_v2")
def slogdet_apart(x: Tensor) -> tuple[Tensor, Tensor]:
    """The signs and the logarithms are two results."""
    return det(x), real_part(det(x))


@op("triangular_solve")
def triangular_solve(x: Tensor, y: Tensor) -> Tensor:
    return y.like(matmul(square(x), y).dims)


@op("solve")
def solve(x: Tensor, y: Tensor) -> Tensor:
    if y.rank == x.rank - 1 > 1 and y.dims == x.dims[:-1]:
        return y.like()  # a batch of vectors
    if y.rank == x.rank - 1 > 1 and -1 in (*x.shape, *y.shape):
        raise Undecided
    return triangular_solve(x, y)


@op("cholesky_solve lu_solve")
def solve_by_factor(b: Tensor, factor: Tensor, *pivots: Inferred) -> Tensor:
    """The right-hand side comes first, and the factorised matrix second."""
    return triangular_solve(factor, b)


@op("svd")
def svd(x: Tensor, *, full_matrices: bool) -> tuple[Tensor, ...]:
    batch, rows, columns = _matrices(x)
    left, right = (rows, columns) if full_matrices else [minimum(rows, columns)] * 2
    return x.like((*batch, rows, left)), svdvals(x), x.like((*batch, right, columns))


@op("svdvals")
def svdvals(x: Tensor) -> Tensor:
    batch, rows, columns = _matrices(x)
    return real_part(x).like((*batch, minimum(rows, columns)))


@op("qr")
def qr(x: Tensor, *, mode: str) -> tuple[Tensor | None, Tensor]:
    batch, rows, columns = _matrices(x)
    inner = rows if mode == "complete" else minimum(rows, columns)
    return None if mode == "r" else x.like((*batch, rows, inner)), x.like((*batch, inner, columns))


@op("lu")
def lu(x: Tensor) -> tuple[Tensor, ...]:
    """The results are the factors, the pivots, and a status for each matrix."""
    return x.like(), svdvals(x).like(dtype=DType.INT32), Tensor(x.dims[:-2], DType.INT32)


@op("lu_unpack", scratch=(0, 1, 2))
def lu_unpack(x: Tensor, pivots: Tensor) -> tuple[Tensor | None, ...]:
    return x.like((*x.dims[:-1], x.dims[-2])), *qr(x, mode="reduced")


@op("eigh eigvalsh")
def eigh(x: Tensor) -> tuple[Tensor, Tensor]:
    return svdvals(square(x)), square(x)


@op("eig eigvals")
def eig(x: Tensor) -> tuple[Tensor, ...]:
    """The eigenvalues and eigenvectors are complex, even for a real matrix."""
    return tuple(part.like(dtype=COMPLEX.get(x.dtype, x.dtype)) for part in eigh(x))


@op("matrix_rank matrix_rank_tol matrix_rank_atol_rtol", misdeclared=always)
def matrix_rank(x: Tensor, *tolerances: Tensor | None) -> Tensor:
    return Tensor(broadcast(_matrices(x)[0], *(each.dims for each in tolerances if each)), DType.INT64)
