"""Type rules for moments, norms, order statistics, and ops that count equal elements."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, axis_in, broadcast, has_rank, is_index, same_shape
from pirc.ops.defs.reduction import along_axis, cumsum, reduced, summed
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import always, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE

define("var std frobenius_norm", reduced)
define("nansum", summed)
define("logcumsumexp", cumsum)
define("renorm", along_axis, traits=KEEPS_SHAPE)


@op("dist")
def distance(x: Tensor, y: Tensor) -> Tensor:
    """The operands broadcast, and the result is one number."""
    broadcast(x.dims, y.dims)
    return x.like(())


@op("norm", traits=KEEPS_SHAPE, scratch=(1,))
def normalized(x: Tensor, *, axis: int) -> tuple[Tensor, Tensor]:
    """The second result is the norm itself."""
    return x.like(), reduced(x, axis, keepdim=True)


@op("allclose equal_all", misdeclared=always)
def verdict(x: Tensor, y: Tensor, *tolerances: Inferred) -> Tensor:
    """The result is one boolean for the whole tensor."""
    return Tensor((), DType.BOOL)


@op("mode")
def most_frequent(x: Tensor, *, axis: Ints, keepdim: bool) -> tuple[Tensor, Tensor]:
    """The results are the values and their indices."""
    out = reduced(x, axis, keepdim=keepdim)
    return out, out.like(dtype=DType.INT64)


@op("median nanmedian", scratch=(1,))
def median(x: Tensor, *, axis: Ints, keepdim: bool, mode: str) -> tuple[Tensor, Tensor]:
    """Unless the mode is `min`, each median has two indices, since it may be the mean of two elements."""
    out, positions = most_frequent(x, axis=axis, keepdim=keepdim)
    return out, positions if mode == "min" else positions.like((*out.dims, 2))


@op("cummax cummin")
def running_extremum(x: Tensor, *, axis: int, dtype: DType) -> tuple[Tensor, Tensor]:
    """The results are the values and their indices."""
    return along_axis(x, axis=axis), x.like(dtype=dtype)


def _distinct(x: Tensor, axis: Ints, dtype: DType) -> tuple[Tensor, Tensor, Tensor]:
    """Return the types of the distinct items, of an index for each of them, and of an index for each given item."""
    if not axis:
        return x.like([UNKNOWN]), Tensor([UNKNOWN], dtype), Tensor([x.count], dtype)
    along = axis_in(axis, x.rank)
    return x.resized(along, UNKNOWN), Tensor([UNKNOWN], dtype), Tensor([x.dims[along]], dtype)


@op("unique", misdeclared=always)
def unique(
    x: Tensor, *, return_index: bool, return_inverse: bool, return_counts: bool, axis: Ints, dtype: DType
) -> tuple[Tensor | None, ...]:
    out, each, inverse = _distinct(x, axis, dtype)
    return out, each if return_index else None, inverse if return_inverse else None, each if return_counts else None


@op("unique_consecutive", misdeclared=always)
def unique_consecutive(
    x: Tensor, *, return_inverse: bool, return_counts: bool, axis: Ints, dtype: DType
) -> tuple[Tensor | None, ...]:
    out, each, inverse = _distinct(x, axis, dtype)
    return out, inverse if return_inverse else None, each if return_counts else None


@op("searchsorted")
def searchsorted(sequence: Tensor, values: Tensor, *, out_int32: bool) -> Tensor:
    if sequence.rank > 1:
        same_shape(sequence.dims[:-1], values.dims[:-1], "the batches of sequences and of values")
    return values.like(dtype=DType.INT32 if out_int32 else DType.INT64)


@op("bincount", misdeclared=lambda x, weights, *others: weights)
def bincount(x: Tensor, weights: Tensor | None, minlength: Ints) -> Tensor:
    is_index(x, "x")
    has_rank(x, "x", 1)
    if weights is None:
        return Tensor([UNKNOWN], DType.INT64)
    return Tensor([UNKNOWN], DType.FLOAT32 if weights.dtype is DType.FLOAT32 else DType.FLOAT64)


@op("histogram")
def histogram(x: Tensor, *weight: Tensor | None, bins: int, density: bool = False) -> Tensor:
    return Tensor([bins], DType.FLOAT32 if density or any(weight) else DType.INT64)
