"""Ops that make a tensor from constants or shapes."""

import math

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Ints, ints, kernel, older_layout, scalar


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


@older_layout("pd_op.full_with_tensor")
def full_with_shape_first(shape: Array, value: Array) -> Array:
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
def arange(start: Array, end: Array, step: Array, *, context: Context) -> Array:
    first, stride = scalar(start), scalar(step)
    count = max(math.ceil((scalar(end) - first) / stride), 0)
    context.require_room([count])
    return first + stride * np.arange(count)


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
