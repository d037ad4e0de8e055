"""Reading and writing at positions that a tensor gives."""

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Context, is_float, kernel, scalar, unbroadcast

_COMBINATIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "multiply": np.multiply,
    "amax": np.maximum,
    "amin": np.minimum,
}


def _added_at(base: Array, index: Any, addends: Array) -> Array:
    """A copy of `base` plus the addends; a position that is named twice gets both."""
    total = np.array(base)
    np.add.at(total, index, addends)
    return total


def _on_axis(index: Array, axis: int, rank: int) -> tuple[Any, ...]:
    return (*[slice(None)] * (axis % rank), index)


def _rows(index: Array) -> Array:
    """Paddle takes a column of indices for a vector."""
    return index.ravel() if index.ndim == 2 and index.shape[1] == 1 else index


def _coordinates(index: Array) -> tuple[Array, ...]:
    return tuple(np.moveaxis(index, -1, 0))


def _along_axis(indices: Array, axis: int) -> tuple[Array, ...]:
    grid = list(np.indices(indices.shape, sparse=True))
    grid[axis] = indices
    return tuple(grid)


@kernel("pd_op.gather", "pd_op.index_select")
def gather(x: Array, index: Array, axis: Array) -> Array:
    return x.take(_rows(index), int(scalar(axis)))


@kernel("pd_op.gather_grad", "pd_op.index_select_grad")
def gather_grad(x: Array, index: Array, out_grad: Array, axis: Array) -> Array:
    return _added_at(np.zeros_like(x), _on_axis(_rows(index), int(scalar(axis)), x.ndim), out_grad)


@kernel("pd_op.gather_nd")
def gather_nd(x: Array, index: Array) -> Array:
    return x[_coordinates(index)]


@kernel("pd_op.gather_nd_grad")
def gather_nd_grad(x: Array, index: Array, out_grad: Array) -> Array:
    return _added_at(np.zeros_like(x), _coordinates(index), out_grad)


@kernel("pd_op.scatter")
def scatter(x: Array, index: Array, updates: Array, *, overwrite: bool) -> Array:
    rows, out = index.ravel(), x.copy()
    updates = updates.reshape(-1, *x.shape[1:])[: rows.size]
    out[rows] = updates if overwrite else 0
    return out if overwrite else _added_at(out, rows, updates)


@kernel("pd_op.scatter_grad")
def scatter_grad(index: Array, updates: Array, out_grad: Array) -> tuple[Array, Array]:
    x_grad = out_grad.copy()
    x_grad[index.ravel()] = 0
    return x_grad, out_grad[_rows(index)]


@kernel("pd_op.scatter_nd_add")
def scatter_nd_add(x: Array, index: Array, updates: Array) -> Array:
    return _added_at(x, _coordinates(index), updates)


@kernel("pd_op.scatter_nd_add_grad")
def scatter_nd_add_grad(index: Array, updates: Array, out_grad: Array) -> tuple[Array, Array]:
    return out_grad, gather_nd(out_grad, index)


@kernel("pd_op.index_add")
def index_add(x: Array, index: Array, add_value: Array, *, axis: int) -> Array:
    return _added_at(x, _on_axis(index, axis, x.ndim), add_value)


@kernel("pd_op.index_add_grad")
def index_add_grad(index: Array, add_value: Array, out_grad: Array, *, axis: int) -> tuple[Array, Array]:
    return out_grad, out_grad.take(index, axis)


@kernel("pd_op.index_put")
def index_put(x: Array, indices: list[Array], value: Array, *, accumulate: bool) -> Array:
    if accumulate:
        return _added_at(x, tuple(indices), value)
    out = x.copy()
    out[tuple(indices)] = value
    return out


@kernel("pd_op.index_put_grad")
def index_put_grad(
    x: Array, indices: list[Array], value: Array, out_grad: Array, *, accumulate: bool
) -> tuple[Array, Array]:
    x_grad = out_grad if accumulate else index_put(out_grad, indices, 0, accumulate=False)
    return x_grad, unbroadcast(out_grad[tuple(indices)], value.shape)


@kernel("pd_op.take_along_axis")
def take_along_axis(x: Array, indices: Array, *, axis: int) -> Array:
    return x[_along_axis(indices, axis)]


@kernel("pd_op.take_along_axis_grad")
def take_along_axis_grad(x: Array, indices: Array, out_grad: Array, *, axis: int) -> Array:
    return _added_at(np.zeros_like(x), _along_axis(indices, axis), out_grad)


@kernel("pd_op.put_along_axis")
def put_along_axis(x: Array, indices: Array, values: Array, *, axis: int, reduce: str, include_self: bool) -> Array:
    out, positions = x.copy(), _along_axis(indices, axis)
    values = values[tuple(slice(size) for size in indices.shape)]
    if reduce == "assign":
        out[positions] = values
        return out
    combine = _COMBINATIONS[reduce]
    if not include_self:
        out[positions] = values if combine.identity is None else combine.identity
    combine.at(out, positions, values)
    if reduce != "mean":
        return out
    counts = np.maximum(_added_at(np.full_like(x, include_self), positions, 1), 1)
    return out / counts if is_float(x) else out // counts


@kernel("pd_op.put_along_axis_grad")
def put_along_axis_grad(
    x: Array, indices: Array, values: Array, out: Array, out_grad: Array, *, axis: int, reduce: str, include_self: bool
) -> tuple[Array, Array]:
    positions, used = _along_axis(indices, axis), tuple(slice(size) for size in indices.shape)
    zeros, put = np.zeros_like(x), values[used]
    is_hit = _added_at(zeros, positions, 1) > 0
    # The share that `x` and each value have in the element of the result that they go into.
    own, theirs = np.where(is_hit, include_self and reduce != "assign", 1), np.ones_like(put)
    if reduce == "assign":
        order = np.arange(put.size).reshape(put.shape)
        theirs = put_along_axis(zeros.astype(int), indices, order, axis=axis, reduce=reduce, include_self=True)
        theirs = theirs[positions] == order
    elif reduce in ("mul", "multiply"):
        own, theirs = np.where(is_hit, own * out / x, 1), out[positions] / put
    elif reduce != "add":
        if reduce != "mean":
            own, theirs = own * (x == out), put == out[positions]
        counts = _added_at(own.astype(x.dtype), positions, theirs)
        own, theirs = own / counts, theirs / counts[positions]
    values_grad = np.zeros_like(values)
    values_grad[used] = out_grad[positions] * theirs
    return out_grad * own, values_grad


@kernel("pd_op.masked_select")
def masked_select(x: Array, mask: Array, *, context: Context) -> Array:
    elements, chosen = np.broadcast_arrays(x, mask)
    context.require_room(elements.shape)
    return elements[chosen]


@kernel("pd_op.masked_select_grad")
def masked_select_grad(x: Array, mask: Array, out_grad: Array) -> Array:
    x_grad = np.zeros(np.broadcast_shapes(x.shape, mask.shape), x.dtype)
    x_grad[np.broadcast_to(mask, x_grad.shape)] = out_grad
    return unbroadcast(x_grad, x.shape)


@kernel("pd_op.nonzero")
def nonzero(condition: Array) -> Array:
    return np.argwhere(condition)


def require_in_range(indices: Array, count: int, what: str) -> None:
    """NumPy would count a negative index from the end, where Paddle refuses it."""
    outside = indices[(indices < 0) | (indices >= count)]
    if outside.size:
        raise ValueError(f"{what} {outside.flat[0]} is outside the range 0 to {count - 1}")


@kernel("pd_op.embedding")
def embedding(x: Array, weight: Array, *, padding_idx: int) -> Array:
    padding = (x == padding_idx) & (padding_idx != -1)
    require_in_range(x[~padding], len(weight), "id")
    return np.where(padding[..., None], 0, weight[np.where(padding, 0, x)])


@kernel("pd_op.embedding_grad", "pd_op.embedding_sparse_grad")
def embedding_grad(x: Array, weight: Array, out_grad: Array, *, padding_idx: int) -> Array:
    looked_up = (x != padding_idx) | (padding_idx == -1)
    return _added_at(np.zeros_like(weight), x[looked_up], out_grad[looked_up])


@kernel("pd_op.one_hot")
def one_hot(x: Array, num_classes: Array, *, context: Context) -> Array:
    classes = int(scalar(num_classes))
    context.require_room((*x.shape, classes))
    require_in_range(x, classes, "class")
    return x[..., None] == np.arange(classes)


@kernel("pd_op.index_sample")
def index_sample(x: Array, index: Array) -> Array:
    require_in_range(index, x.shape[1], "index")
    return take_along_axis(x, index, axis=1)


@kernel("pd_op.index_sample_grad")
def index_sample_grad(x: Array, index: Array, out_grad: Array) -> Array:
    return take_along_axis_grad(x, index, out_grad, axis=1)


@kernel("pd_op.multiplex")
def multiplex(inputs: list[Array], index: Array) -> Array:
    return np.stack(inputs)[index.ravel(), np.arange(index.size)]


@kernel("pd_op.multiplex_grad")
def multiplex_grad(inputs: list[Array], index: Array, out_grad: Array) -> list[Array]:
    return list(_added_at(np.zeros_like(inputs), (index.ravel(), np.arange(index.size)), out_grad))


@kernel("pd_op.shard_index")
def shard_index(x: Array, *, index_num: int, nshards: int, shard_id: int, ignore_value: int) -> Array:
    require_in_range(x, index_num, "index")
    shard, place = np.divmod(x, -(-index_num // nshards))
    return np.where(shard == shard_id, place, ignore_value)
