"""Sorting, order statistics, and counting equal elements."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pirc.interp.kernels.indexing import take_along_axis_grad
from pirc.interp.kernels.registry import Array, Context, Ints, Retyped, is_float, kernel, older_signature, scalar


def _register_search(name: str, function: Callable[..., Any]) -> None:
    @kernel(f"pd_op.{name}")
    def search(x: Array, axis: Array, *, keepdims: bool, flatten: bool) -> Array:
        return function(x if flatten else np.atleast_1d(x), None if flatten else int(scalar(axis)), keepdims=keepdims)


_register_search("argmax", np.argmax)
_register_search("argmin", np.argmin)


@kernel("pd_op.argsort")
def argsort(x: Array, *, axis: int, descending: bool) -> tuple[Array, Array]:
    if not x.ndim:
        return x, np.array(0)
    if descending:
        # Sorting the mirrored tensor and mirroring back keeps equal elements in their order.
        order = x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, kind="stable"), axis)
    else:
        order = x.argsort(axis, kind="stable")
    return np.take_along_axis(x, order, axis), order


@kernel("pd_op.topk")
def topk(x: Array, k: Array, *, axis: int, largest: bool) -> tuple[Array, Array]:
    values, order = argsort(x, axis=axis, descending=largest)
    first = np.arange(int(scalar(k))) if x.ndim else 0
    return values.take(first, axis), order.take(first, axis)


@kernel("pd_op.topk_grad")
def topk_grad(x: Array, indices: Array, out_grad: Array, k: Array = None, *, axis: int) -> Array:
    x_grad = np.zeros_like(x)
    np.put_along_axis(x_grad, indices, out_grad, axis)
    return x_grad


@kernel("pd_op.argsort_grad")
def argsort_grad(indices: Array, x: Array, out_grad: Array, *, axis: int) -> Array:
    return topk_grad(x, indices, out_grad, axis=axis)


@kernel("pd_op.kthvalue")
def kthvalue(x: Array, *, k: int, axis: int, keepdim: bool) -> tuple[Array, Array]:
    values, order = argsort(x, axis=axis, descending=False)
    place = [k - 1] if keepdim and x.ndim else k - 1
    return values.take(place, axis), order.take(place, axis)


@kernel("pd_op.kthvalue_grad", "pd_op.mode_grad")
def kthvalue_grad(x: Array, indices: Array, out_grad: Array, *, axis: int, keepdim: bool) -> Array:
    if not x.ndim:
        return out_grad
    indices, out_grad = (each if keepdim else np.expand_dims(each, axis) for each in (indices, out_grad))
    return topk_grad(x, indices, out_grad, axis=axis)


def _places_in_runs(starts_run: Array) -> Array:
    """Along the last axis, how far each element is from the start of its run."""
    places = np.arange(starts_run.shape[-1])
    return places - np.maximum.accumulate(places * starts_run, -1)


@kernel("pd_op.mode")
def most_frequent(x: Array, *, axis: int, keepdim: bool) -> tuple[Array, ...]:
    if not x.ndim:
        return x, np.array(0)
    values, order = argsort(np.moveaxis(x, axis, -1), axis=-1, descending=False)
    last = _places_in_runs(values != np.roll(values, 1, -1)).argmax(-1, keepdims=True)
    found = (np.take_along_axis(each, last, -1) for each in (values, order))
    return tuple(np.moveaxis(each, -1, axis) if keepdim else each[..., 0] for each in found)


def _median_axes(x: Array, axis: Ints) -> list[int]:
    return sorted(each % x.ndim for each in axis) if axis and x.ndim else list(range(x.ndim))


def _median(x: Array, axis: Ints, keepdim: bool, mode: str, skips_nan: bool) -> tuple[Array, Array]:
    axes = _median_axes(x, axis)
    shape = [1 if each in axes else size for each, size in enumerate(x.shape) if keepdim or each not in axes]
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*shape, math.prod(x.shape[each] for each in axes))
    values, order = argsort(rows, axis=-1, descending=False)
    counts = (rows == rows).sum(-1, keepdims=True)
    middle = np.concatenate([(counts - 1) // 2, counts // 2], -1)
    if not skips_nan:
        # NaN sorts last, so the first one follows the numbers.
        middle = np.where(counts < rows.shape[-1], counts, middle)
    pair, positions = (np.take_along_axis(each, middle, -1) for each in (values, order))
    positions = np.where(skips_nan & (counts == 0), -1, positions)
    if mode == "min":
        return pair[..., 0], positions[..., 0]
    return np.where(middle[..., 0] == middle[..., 1], pair[..., 0], pair.sum(-1) / 2), positions


kernel("pd_op.median")(lambda x, *, axis, keepdim, mode: _median(x, axis, keepdim, mode, skips_nan=False))
kernel("pd_op.nanmedian")(lambda x, *, axis, keepdim, mode: _median(x, axis, keepdim, mode, skips_nan=True))


@kernel("pd_op.median_grad", "pd_op.nanmedian_grad")
def median_grad(x: Array, out: Array, medians: Array, out_grad: Array, *, axis: Ints) -> Array:
    axes = _median_axes(x, axis)
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    # The mean of the middle pair has two positions for each result, and the lower of them has one.
    positions = medians.reshape(out.size, -1, 1)
    shares = (positions == np.arange(x.size // out.size)).mean(1)
    return np.moveaxis((shares * out_grad.reshape(-1, 1)).reshape(moved.shape), range(-len(axes), 0), axes)


@older_signature("pd_op.nanmedian_grad")
def median_grad_without_result(x: Array, medians: Array, out_grad: Array, *, axis: Ints) -> Array:
    """The older signature, which does not take the result."""
    return median_grad(x, out_grad, medians, out_grad, axis=axis)


def _running_extremum(operation: np.ufunc, x: Array, axis: int) -> tuple[Array, Array]:
    rows = np.moveaxis(np.atleast_1d(x), axis, -1)
    running = operation.accumulate(rows, -1)
    positions = np.arange(rows.shape[-1]) - _places_in_runs((rows == running) | (rows != rows))
    return np.moveaxis(running, -1, axis).reshape(x.shape), np.moveaxis(positions, -1, axis).reshape(x.shape)


kernel("pd_op.cummax")(lambda x, *, axis: _running_extremum(np.maximum, x, axis))
kernel("pd_op.cummin")(lambda x, *, axis: _running_extremum(np.minimum, x, axis))


@kernel("pd_op.cummax_grad", "pd_op.cummin_grad")
def running_extremum_grad(x: Array, indices: Array, out_grad: Array, *, axis: int) -> Array:
    # The attribute `dtype` is that of the indices.
    return Retyped(take_along_axis_grad(x, indices, out_grad, axis=axis) if x.ndim else out_grad)


def _if_asked(results: tuple[Array, ...], dtype: object, *asked: bool) -> tuple[Array | None, ...]:
    numbers = zip(results[1:], asked, strict=True)
    return Retyped(results[0]), *(Retyped(each.astype(str(dtype))) if is_asked else None for each, is_asked in numbers)


@kernel("pd_op.unique")
def unique(
    x: Array, *, return_index: bool, return_inverse: bool, return_counts: bool, axis: Ints, dtype: object
) -> tuple[Array | None, ...]:
    values, first, inverse, counts = np.unique(x, True, True, True, axis[0] if axis else None)
    return _if_asked((values, first, inverse.ravel(), counts), dtype, return_index, return_inverse, return_counts)


@kernel("pd_op.unique_consecutive")
def unique_consecutive(
    x: Array, *, return_inverse: bool, return_counts: bool, axis: Ints, dtype: object
) -> tuple[Array | None, ...]:
    along = axis[0] if axis else 0
    rows = np.moveaxis(x if axis else x.ravel(), along, 0)
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (rows[1:] != rows[:-1]).any(tuple(range(1, rows.ndim)))
    runs = is_new.cumsum() - 1
    return _if_asked(
        (np.moveaxis(rows[is_new], 0, along), runs, np.bincount(runs)), dtype, return_inverse, return_counts
    )


@kernel("pd_op.searchsorted")
def searchsorted(sequence: Array, values: Array, *, right: bool) -> Array:
    places = np.empty(values.shape, np.int64)
    for row in np.ndindex(*sequence.shape[:-1]):
        places[row] = np.searchsorted(sequence[row], values[row], "right" if right else "left")
    # Paddle puts every value that is not finite last.
    return np.where(np.isfinite(values), places, sequence.shape[-1])


@kernel("pd_op.bincount")
def bincount(x: Array, weights: Array | None, minlength: Array, *, context: Context) -> Array:
    context.require_room([max(int(x.max(initial=0)), int(scalar(minlength)))])
    totals = np.bincount(x, weights, int(scalar(minlength)))
    return totals if weights is None or is_float(weights) else Retyped(totals)


@kernel("pd_op.histogram")
def histogram(
    x: Array, weight: Array | None = None, *, bins: int, min: float, max: float, density: bool = False, context: Context
) -> Array:
    context.require_room([bins])
    low, high = (x.min(), x.max()) if min == max else np.array([min, max]).astype(x.dtype)
    low, high = (low - 1, high + 1) if low == high else (low, high)
    inside = (x >= low) & (x <= high)
    places = np.minimum(((x[inside] - low) * bins / (high - low)).astype(np.int64), bins - 1)
    counts = np.bincount(places, None if weight is None else weight[inside], bins)
    return counts / counts.sum() * bins / (high - low) if density else counts
