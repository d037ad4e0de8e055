"""Ops whose result is the buffer of their operand, seen another way."""

import numpy as np

from pirc.interp.kernels.registry import Array, Ints, kernel


@kernel("pd_op.share_data", "pd_op.shadow_feed", "pd_op.shadow_feed_tensors")
@kernel("dist_op.shard_tensor", "dist_op.reshard")  # A distributed tensor is held whole.
def share(x: Array) -> Array:
    return x


@kernel("pd_op.view_shape")
def view_shape(x: Array, *, dims: Ints) -> Array:
    return x.reshape([x.shape[axis] if size == 0 and x.size else size for axis, size in enumerate(dims)])


@kernel("pd_op.view_dtype")
def view_dtype(x: Array, *, dtype: str) -> Array:
    return x.view(str(dtype))


@kernel("pd_op.view_slice")
def view_slice(x: Array, *, begin_idx: int, end_idx: int) -> Array:
    return x[begin_idx:end_idx]


@kernel("pd_op.index_select_strided")
def index_select_strided(x: Array, *, index: int, axis: int) -> Array:
    return np.moveaxis(x, axis, 0)[index, ...]


@kernel("pd_op.tensor_unfold")
def tensor_unfold(x: Array, *, axis: int, size: int, step: int) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis, writeable=x.flags.writeable)
    return windows[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]


@kernel("pd_op.as_strided")
def as_strided(x: Array, *, dims: Ints, stride: Ints, offset: int) -> Array:
    # The constructor, unlike NumPy's as_strided, refuses a view that reaches outside the buffer.
    return np.ndarray(dims, x.dtype, x, offset, [step * x.itemsize for step in stride])
