"""Type rules for reductions, scans and sorting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from pirc.ir import DType
from pirc.ops.checks import Ints, Undecided, at_least, axes_in, axis_in, broadcast, ints
from pirc.ops.dims import UNKNOWN, Expr, maximum, minimum, product, total
from pirc.ops.elements import converted
from pirc.ops.registry import op
from pirc.ops.tensors import Tensor
from pirc.ops.traits import KEEPS_SHAPE


@op("mean logsumexp")
def reduced(x: Tensor, axis: Ints, *, keepdim: bool = False, reduce_all: bool = False) -> Tensor:
    """The listed axes are dropped, or become 1 with `keepdim`."""
    if UNKNOWN in ints(axis) and not reduce_all:
        if not keepdim:
            raise Undecided
        return x.like([UNKNOWN] * x.rank)
    # An empty list means all.
    axes = range(x.rank) if reduce_all else axes_in(axis, x.rank) or range(x.rank)
    return x.like(1 if index in axes else size for index, size in enumerate(x.dims) if keepdim or index not in axes)


def _with_value(result: Tensor, x: Tensor, function: Callable[[Iterable[Any]], Any]) -> Tensor:
    if x.values is None or result.count != 1 or not x.dtype.is_integer:
        return result
    return Tensor(result.dims, result.dtype, [converted(function(x.values), result.dtype)])


@op("min amin")
def smallest(x: Tensor, axis: Ints, *, keepdim: bool = False, reduce_all: bool = False) -> Tensor:
    """The least of a few known sizes is followed, since models compute shapes with it."""
    return _with_value(reduced(x, axis, keepdim=keepdim, reduce_all=reduce_all), x, partial(_extreme, minimum))


@op("max amax")
def largest(x: Tensor, axis: Ints, *, keepdim: bool = False, reduce_all: bool = False) -> Tensor:
    """The greatest of a few known sizes is followed, since models compute shapes with it."""
    return _with_value(reduced(x, axis, keepdim=keepdim, reduce_all=reduce_all), x, partial(_extreme, maximum))


def _extreme(of_two: Callable[[Any, Any], Any], sizes: Iterable[Any]) -> Any:
    listed = list(sizes)
    return reduce(of_two, listed) if listed else UNKNOWN


@op("sum")
def summed(x: Tensor, axis: Ints, *, keepdim: bool, dtype: DType) -> Tensor:
    """Unless a dtype is given, booleans and int32 are summed as int64."""
    if dtype is DType.UNDEFINED and x.dtype in (DType.BOOL, DType.INT32):
        dtype = DType.INT64
    elif dtype is DType.UNDEFINED and (x.dtype.is_float or x.dtype.byte_count > 4):
        dtype = x.dtype
    return _with_value(Tensor(reduced(x, axis, keepdim=keepdim).dims, dtype), x, total)


@op("prod")
def multiplied(x: Tensor, axis: Ints, *, keepdim: bool = False, reduce_all: bool = False) -> Tensor:
    """The product of a few known sizes is followed, since models count elements with it."""
    return _with_value(reduced(x, axis, keepdim=keepdim, reduce_all=reduce_all), x, product)


@op("all any")
def tested(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    """The result is a boolean, whatever the operand's dtype."""
    return reduced(x, axis, keepdim=keepdim).like(dtype=DType.BOOL)


@op("mean_all")
def mean_all(x: Tensor) -> Tensor:
    return x.like(())


@op("squared_l2_norm")
def squared_l2_norm(x: Tensor) -> Tensor:
    return x.like([1])


@op("reduce_as")
def reduce_as(x: Tensor, target: Tensor) -> Tensor:
    broadcast(x.dims, target.dims)
    return x.like(target.dims, DType.INT64 if x.dtype in (DType.BOOL, DType.INT32) else x.dtype)


@op("p_norm")
def p_norm(x: Tensor, *, axis: int, keepdim: bool, asvector: bool) -> Tensor:
    return reduced(x, axis, keepdim=keepdim, reduce_all=asvector)


@op("argmax argmin")
def search(x: Tensor, axis: Ints, *, keepdims: bool, flatten: bool, dtype: Any = DType.INT64) -> Tensor:
    """The result holds indices. A tensor of rank 0 counts as a vector of one element."""
    dtype = dtype if isinstance(dtype, DType) else DType.UNDEFINED  # a number in Paddle 2.6
    rows = x if x.rank or flatten else x.like([1])
    return reduced(rows, axis, keepdim=keepdims, reduce_all=flatten).like(dtype=dtype)


def _exclusive_fault(attrs: Any) -> str | None:
    return "with exclusive:true it overwrites each element before it adds it" if attrs.get("exclusive", True) else None


@op("cumsum", variant_fault=_exclusive_fault)
def cumsum(x: Tensor, axis: Ints, *, flatten: bool) -> Tensor:
    if not flatten and not isinstance(ints(axis)[0], Expr):
        axis_in(axis, x.rank)
    return x.like([x.count] if flatten else None)


@op("cumprod", traits=KEEPS_SHAPE)
def cumprod(x: Tensor, *, dim: int) -> Tensor:
    return along_axis(x, axis=dim)


@op("softmax log_softmax", traits=KEEPS_SHAPE)
def along_axis(x: Tensor, *, axis: int = -1) -> Tensor:
    """The result has the operand's type, and the axis must exist."""
    axis_in(axis, x.rank)
    return x.like()


@op("argsort")
def argsort(x: Tensor, *, axis: int) -> tuple[Tensor, Tensor]:
    return along_axis(x, axis=axis), x.like(dtype=DType.INT64)


@op("topk")
def topk(x: Tensor, k: Ints, *, axis: int) -> tuple[Tensor, Tensor]:
    axis, (count,) = axis_in(axis, x.rank), ints(k)
    out = x.resized(axis, count) if x.rank else x.like()
    if x.rank:
        at_least(x.dims[axis], count, "the axis has {} elements, fewer than k = {}")
    return out, out.like(dtype=DType.INT64)


@op("kthvalue")
def kthvalue(x: Tensor, *, k: int, axis: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    if x.rank:
        at_least(x.dims[axis_in(axis, x.rank)], k, "the axis has {} elements, fewer than k = {}")
    out = reduced(x, axis, keepdim=keepdim)
    return out, out.like(dtype=DType.INT64)
