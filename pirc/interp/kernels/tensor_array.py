"""Tensor arrays: the Python lists of a model, which grow at run time."""

import numpy as np

from pirc.interp.kernels.registry import Array, ints, kernel, scalar


@kernel("pd_op.create_array", "pd_op.create_array_like")
def create_array(like: Array = None, *, val: float = 0) -> list[Array]:
    return [np.full_like(item, val) for item in like or ()]


@kernel("pd_op.array_write_", resizes_target=True)
def array_write(array: list[Array], x: Array, i: Array) -> list[Array]:
    position = scalar(i)
    if not 0 <= position <= len(array):
        raise ValueError(f"position {position} is past the end of an array of {len(array)}")
    return [*array[:position], x.copy(), *array[position + 1 :]]


@kernel("pd_op.array_read", "pd_op.slice_array_dense")
def array_read(array: list[Array], i: Array) -> Array:
    return array[scalar(i)].copy()


@kernel("pd_op.array_length")
def array_length(array: list[Array]) -> Array:
    return np.array([len(array)])


@kernel("pd_op.array_to_tensor")
def array_to_tensor(array: list[Array], *, axis: int, use_stack: bool) -> tuple[Array, Array]:
    if use_stack:
        return np.stack(array, axis), np.ones(len(array))
    return np.concatenate(array, axis), np.array([item.shape[axis] for item in array])


@kernel("pd_op.slice_array")
def slice_array(array: list[Array], starts: Array, ends: Array) -> list[Array]:
    return assign_array(array[ints(starts)[0] : ints(ends)[0]])


@kernel("pd_op.assign_array")
def assign_array(array: list[Array]) -> list[Array]:
    return [item.copy() for item in array]


@kernel("pd_op.array_pop", resizes_target=True)
def array_pop(array: list[Array], *, index: int) -> tuple[list[Array], Array]:
    rest = list(array)
    popped = rest.pop(index)
    return rest, popped.copy()
