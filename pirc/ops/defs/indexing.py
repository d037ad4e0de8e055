"""Type rules for ops that read or write at positions which a tensor gives, and for tensor arrays."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, Undecided, axis_in, equal, has_min_rank, has_rank, ints, is_index, require, scalar
from pirc.ops.defs.shape import concat, stack
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import always, by_operand_names, define, op
from pirc.ops.tensors import Tensor, TensorArray, joined
from pirc.ops.traits import KEEPS_SHAPE

_MOST_ITEMS = 256  # of an array, that are followed one by one


@op("gather index_select")
def gather(x: Tensor, index: Tensor, axis: Ints) -> Tensor:
    """The elements of a small vector are followed, since models pick sizes out of a shape this way."""
    is_index(index, "the index")
    has_min_rank(x, "x", 1)
    # Paddle takes a column of indices for a vector.
    rows = index.dims[:1] if index.dims[1:] == (1,) else index.dims
    if ints(axis) == [UNKNOWN] or len(rows) > 1:
        raise Undecided
    result = x.resized(axis_in(axis, x.rank), *rows)
    if x.rank > 1 or x.values is None or index.values is None:
        return result
    picked = [x.values[at] if isinstance(at, int) and 0 <= at < len(x.values) else UNKNOWN for at in index.values]
    return Tensor(result.dims, x.dtype, picked)


@op("gather_nd")
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    """The last axis of the index says how many leading axes of `x` each entry selects."""
    is_index(index, "the index")
    has_min_rank(index, "the index", 1)
    depth = index.dims[-1]
    if not isinstance(depth, int):
        raise Undecided
    require(depth <= x.rank, f"the index has {depth} coordinates, for a tensor of rank {x.rank}")
    return x.like((*index.dims[:-1], *x.dims[depth:]))


@op("scatter scatter_nd_add index_add put_along_axis", traits=KEEPS_SHAPE)
def scatter(x: Tensor, index: Tensor, updates: Tensor, *, axis: int = 0) -> Tensor:
    is_index(index, "the index")
    axis_in(axis, x.rank)
    return x.like()


@op("index_put", traits=KEEPS_SHAPE)
def index_put(x: Tensor, indices: list[Tensor], value: Tensor) -> Tensor:
    require(len(indices) <= x.rank, f"there are {len(indices)} indices, for a tensor of rank {x.rank}")
    return x.like()


@op("take_along_axis")
def take_along_axis(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    is_index(indices, "the indices")
    has_rank(indices, "the indices", x.rank)
    axis_in(axis, x.rank)
    return x.like(indices.dims)


@op("index_sample")
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    is_index(index, "the index")
    has_rank(x, "x", 2)
    has_rank(index, "the index", 2)
    return x.like((equal(x.dims[0], index.dims[0], "x has {} rows, and the index {}"), index.dims[1]))


@op("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    return x.like([UNKNOWN])


@op("nonzero")
def nonzero(condition: Tensor) -> Tensor:
    return Tensor([UNKNOWN, condition.rank], DType.INT64)


@op("embedding")
def embedding(x: Tensor, weight: Tensor) -> Tensor:
    is_index(x, "the ids")
    has_rank(weight, "the table", 2)
    return weight.like((*x.dims, weight.dims[1]))


define("embedding_sparse_grad", by_operand_names)


@op("one_hot")
def one_hot(x: Tensor, num_classes: Ints) -> Tensor:
    is_index(x, "x")
    return Tensor((*x.dims, *ints(num_classes)), DType.FLOAT32)


@op("create_array")
def create_array(*, dtype: DType) -> TensorArray:
    return TensorArray(dtype, ())


@op("create_array_like")
def create_array_like(array: TensorArray) -> TensorArray:
    return TensorArray(array.dtype, item=array.item and array.item.like())


@op("array_write_")
def array_write(array: TensorArray, x: Tensor, i: Tensor) -> TensorArray:
    """The array's items are followed one by one for as long as the index is known."""
    at, items, written = scalar(i), array.items, x.like()
    common = written if items == () else joined(array.item, written)
    item = common if isinstance(common, Tensor) else None
    if items is None or not isinstance(at, int) or not 0 <= at <= min(len(items), _MOST_ITEMS):
        return TensorArray(x.dtype, None, item)
    return TensorArray(x.dtype, (*items[:at], written, *items[at + 1 :]), item)


@op("array_read slice_array_dense")
def array_read(array: TensorArray, i: Ints) -> Tensor | None:
    """If the index is not known, the result has the type that all items share."""
    (at,) = ints(i)
    if array.items is not None and isinstance(at, int) and -len(array.items) <= at < len(array.items):
        return array.items[at]
    return array.item


@op("array_length")
def array_length(array: TensorArray) -> Tensor:
    return Tensor([1], DType.INT64, None if array.items is None else [len(array.items)])


@op("array_to_tensor", scratch=(1,), misdeclared=always)
def array_to_tensor(array: TensorArray, *, axis: int, use_stack: bool) -> tuple[Tensor | None, Tensor]:
    """The second result has the size of each item along the axis."""
    if array.items:
        out = stack(list(array.items), axis=axis) if use_stack else concat(list(array.items), axis)
        return out, Tensor([len(array.items)], DType.INT32)
    one = array.item and (stack([array.item], axis=axis) if use_stack else array.item)
    return one and one.resized(axis_in(axis, one.rank), UNKNOWN), Tensor([UNKNOWN], DType.INT32)


@op("slice_array")
def slice_array(array: TensorArray, starts: Ints, ends: Ints) -> TensorArray:
    return TensorArray(array.dtype, item=array.item)


@op("assign_array")
def assign_array(array: TensorArray) -> TensorArray:
    return array


@op("array_pop", misdeclared=always)
def array_pop(array: TensorArray, *, index: int) -> tuple[TensorArray, Tensor | None]:
    return TensorArray(array.dtype, item=array.item), array_read(array, index)


@op("multiplex")
def multiplex(inputs: list[Tensor], index: Tensor) -> Tensor:
    is_index(index, "the index")
    return inputs[0].resized(0, index.dims[0])


@op("shard_index", traits=KEEPS_SHAPE)
def shard_index(x: Tensor) -> Tensor:
    is_index(x, "the input")
    return x.like()


@op("repeat_interleave_with_tensor_index")
def repeat_each(x: Tensor, repeats: Tensor, *, axis: int) -> Tensor:
    """The repeats are data, so the size of the axis is unknown."""
    is_index(repeats, "the repeats")
    return x.resized(axis_in(axis, x.rank), UNKNOWN)
