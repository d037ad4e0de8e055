"""Ops that make a tensor from constants or shapes."""

import math

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Ints, ints, kernel, older_signature, scalar


@kernel("pd_op.full")
def full(*, shape: Array, value: Array) -> Array:
    # A broadcast takes no memory, so the size limit is checked before anything is allocated.
    return np.broadcast_to(scalar(value), ints(shape))


@kernel("pd_op.full_", resizes_target=True)
def full_into(output: Array, *, shape: Ints, value: float) -> Array:
    return full(shape=shape, value=value)


@kernel("pd_op.full_with_tensor")
def full_with_tensor(value: Array, shape: Array) -> Array:
    return full(shape=shape, value=value)


@older_signature("pd_op.full_with_tensor")
def full_with_shape_first(shape: Array, value: Array) -> Array:
    """The older signature, in which the shape comes before the value."""
    return full(shape=shape, value=value)


@kernel("pd_op.full_like", "pd_op.fill")
def full_like(x: Array, value: Array) -> Array:
    return full(shape=x.shape, value=value)


@kernel("pd_op.empty")
def empty(shape: Array) -> Array:
    return full(shape=shape, value=0)


@kernel("pd_op.empty_like")
def empty_like(x: Array) -> Array:
    return empty(x.shape)


@kernel("pd_op.full_int_array")
def full_int_array(*, value: Ints) -> Array:
    return np.array(value, np.int64)


@kernel("pd_op.assign_value", resizes_target=True)
def assign_value(output: Array = None, *, shape: Ints, values: Array) -> Array:
    return np.reshape(values, shape)


@kernel("pd_op.arange")
def arange(start: Array, end: Array, step: Array, *, dtype: object = "float64", context: Context) -> Array:
    computed_in = str(dtype) if dtype in ("float32", "float64", "int32", "int64") else "float32"
    first, last, stride = (np.asarray(scalar(each)).astype(computed_in) for each in (start, end, step))
    count = max(math.ceil((last - first) / stride), 0)
    context.require_room([count])
    # Paddle adds the step again and again, so the rounding errors add up.
    steps = np.full(count, stride)
    steps[:1] = first
    return steps.cumsum()


@kernel("pd_op.linspace")
def linspace(start: Array, stop: Array, number: Array, *, context: Context) -> Array:
    context.require_room(ints(number))
    return np.linspace(scalar(start), scalar(stop), int(scalar(number)))


@kernel("pd_op.eye")
def eye(num_rows: Array, num_columns: Array, *, context: Context) -> Array:
    rows, columns = ints([num_rows, num_columns])
    shape = rows, rows if columns == -1 else columns
    context.require_room(shape)
    return np.eye(*shape, dtype=bool)


@kernel("pd_op.logspace")
def logspace(start: Array, stop: Array, number: Array, base: Array, *, context: Context) -> Array:
    return scalar(base) ** linspace(start, stop, number, context=context)


@kernel("pd_op.full_batch_size_like")
def full_batch_size_like(x: Array, *, shape: Ints, value: float, input_dim_idx: int, output_dim_idx: int) -> Array:
    sizes = list(shape)
    sizes[output_dim_idx] = x.shape[input_dim_idx]
    return full(shape=sizes, value=value)
