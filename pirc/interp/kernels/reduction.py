"""Reductions, norms and scans."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Ints, Shape, ints, kernel, scalar, unbroadcast


def _axes(x: Array, axis: Array, reduce_all: bool = False) -> Shape:
    """The axes to reduce: an empty list means all."""
    listed = ints(axis)
    return tuple(range(x.ndim)) if reduce_all or not listed or not x.ndim else listed


def _spread(reduced: Array, x: Array, axes: Shape) -> Array:
    """A reduction's result, or its gradient, repeated to the shape of its operand."""
    kept = list(x.shape)
    for axis in axes:
        kept[axis] = 1
    return np.broadcast_to(np.reshape(reduced, kept), x.shape)


def _logsumexp(x: Array, axes: Shape, *, keepdims: bool) -> Array:
    peak = np.nan_to_num(x.max(axes, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    total = np.log(np.exp(x - peak).sum(axes, keepdims=True)) + peak
    return total if keepdims else total.squeeze(axes)


def _register(name: str, function: Callable[..., Any]) -> None:
    @kernel(f"pd_op.{name}")
    def reduce(x: Array, axis: Array, *, keepdim: bool = False, reduce_all: bool = False) -> Array:
        return function(x, _axes(x, axis, reduce_all), keepdims=keepdim)


_register("mean", np.mean)
_register("prod", np.prod)
_register("max", np.max)
_register("min", np.min)
_register("amax", np.max)
_register("amin", np.min)
_register("all", np.all)
_register("any", np.any)
_register("logsumexp", _logsumexp)


@kernel("pd_op.sum")
def total(x: Array, axis: Array, *, keepdim: bool, dtype: object = "Undefined") -> Array:
    # Each element is converted before it is added, which matters from floats to integers.
    computed_in = "int64" if dtype == "int32" else str(dtype)
    terms = x.astype(computed_in) if computed_in in ("bool", "int64", "float32", "float64") else x
    return terms.sum(_axes(x, axis), keepdims=keepdim)


@kernel("pd_op.sum_grad")
def sum_grad(x: Array, out_grad: Array, axis: Array, *, reduce_all: bool = False) -> Array:
    return _spread(out_grad, x, _axes(x, axis, reduce_all))


@kernel("pd_op.mean_grad")
def mean_grad(x: Array, out_grad: Array, axis: Array, *, reduce_all: bool = False) -> Array:
    axes = _axes(x, axis, reduce_all)
    return _spread(out_grad / math.prod(x.shape[each] for each in axes), x, axes)


@kernel("pd_op.max_grad", "pd_op.min_grad", "pd_op.amax_grad", "pd_op.amin_grad")
def extremum_grad(x: Array, out: Array, out_grad: Array, axis: Array, *, reduce_all: bool = False) -> Array:
    axes = _axes(x, axis, reduce_all)
    winners = (x == _spread(out, x, axes)).astype(x.dtype)
    return _spread(out_grad, x, axes) * winners / np.maximum(winners.sum(axes, keepdims=True), 1)


@kernel("pd_op.prod_grad")
def prod_grad(x: Array, out: Array, out_grad: Array, axis: Array, *, reduce_all: bool = False) -> Array:
    return _spread(out_grad * out, x, _axes(x, axis, reduce_all)) / x


@kernel("pd_op.logsumexp_grad")
def logsumexp_grad(x: Array, out: Array, out_grad: Array, *, axis: Array, reduce_all: bool = False) -> Array:
    axes = _axes(x, axis, reduce_all)
    return _spread(out_grad, x, axes) * np.exp(x - _spread(out, x, axes))


@kernel("pd_op.reduce_as")
def reduce_as(x: Array, target: Array) -> Array:
    return unbroadcast(x, target.shape)


@kernel("pd_op.reduce_as_grad")
def reduce_as_grad(x: Array, target: Array, out_grad: Array) -> Array:
    return np.broadcast_to(out_grad, x.shape)


@kernel("pd_op.mean_all")
def mean_all(x: Array) -> Array:
    return x.mean()


@kernel("pd_op.mean_all_grad")
def mean_all_grad(x: Array, out_grad: Array) -> Array:
    return mean_grad(x, out_grad, ())


@kernel("pd_op.squared_l2_norm")
def squared_l2_norm(x: Array) -> Array:
    return np.square(x).sum().reshape(1)


@kernel("pd_op.squared_l2_norm_grad")
def squared_l2_norm_grad(x: Array, out_grad: Array) -> Array:
    return 2 * x * scalar(out_grad)


@kernel("pd_op.p_norm")
def p_norm(x: Array, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Array:
    if asvector or (not x.ndim and axis in (0, -1)):
        return np.linalg.norm(x.ravel(), porder).reshape([1] * x.ndim * keepdim)
    return np.linalg.norm(x, porder, axis, keepdim)


@kernel("pd_op.p_norm_grad")
def p_norm_grad(x: Array, out: Array, out_grad: Array, *, porder: float, axis: int, asvector: bool) -> Array:
    axes = _axes(x, axis, asvector)
    if math.isinf(porder):
        return np.sign(x) * _spread(out_grad, x, axes) * (np.abs(x) == _spread(out, x, axes))
    slope = np.sign(x) * (np.abs(x) / _spread(out, x, axes)) ** (porder - 1)
    return np.where((x == 0) | (porder == 0), 0, _spread(out_grad, x, axes) * slope)


def _scan(operation: np.ufunc, x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
    rows = np.moveaxis(np.atleast_1d(x), axis, 0)[:: -1 if reverse else 1]
    running = operation.accumulate(rows)
    if exclusive:
        running = np.concatenate([np.full_like(running[:1], operation.identity), running[:-1]])
    return np.moveaxis(running[:: -1 if reverse else 1], 0, axis).reshape(x.shape)


@kernel("pd_op.cumsum")
def cumsum(x: Array, axis: Array, *, flatten: bool, exclusive: bool, reverse: bool) -> Array:
    # Paddle copies a tensor of one element, even for an exclusive sum.
    exclusive = exclusive and x.size > 1
    return _scan(np.add, x.ravel() if flatten else x, 0 if flatten else int(scalar(axis)), exclusive, reverse)


@kernel("pd_op.cumsum_grad")
def cumsum_grad(x: Array, out_grad: Array, axis: Array, *, flatten: bool, exclusive: bool, reverse: bool) -> Array:
    return cumsum(out_grad, axis, flatten=flatten, exclusive=exclusive, reverse=not reverse).reshape(x.shape)


@kernel("pd_op.cumprod")
def cumprod(x: Array, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Array:
    return _scan(np.multiply, x, dim, exclusive, reverse)


@kernel("pd_op.cumprod_grad")
def cumprod_grad(
    x: Array, out: Array, out_grad: Array, *, dim: int, exclusive: bool = False, reverse: bool = False
) -> Array:
    # Dividing the result by each factor would fail on zeros, so the later factors are gathered step by step.
    factors, grads = (np.moveaxis(np.atleast_1d(each), dim, 0)[:: -1 if reverse else 1] for each in (x, out_grad))
    later = np.zeros_like(grads) if exclusive else grads.copy()
    for place in reversed(range(len(factors) - 1)):
        later[place] = grads[place + exclusive] + factors[place + 1] * later[place + 1]
    later = np.moveaxis(later[:: -1 if reverse else 1], 0, dim).reshape(x.shape)
    return cumprod(x, dim=dim, exclusive=True, reverse=reverse) * later


@kernel("pd_op.logcumsumexp")
def logcumsumexp(x: Array, *, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Array:
    running = _scan(np.logaddexp, x.ravel() if flatten else x, 0 if flatten else axis, exclusive, reverse)
    return np.maximum(running, np.finfo(x.dtype).min)


@kernel("pd_op.logcumsumexp_grad")
def logcumsumexp_grad(
    x: Array, out: Array, out_grad: Array, *, axis: int, flatten: bool, exclusive: bool, reverse: bool
) -> Array:
    def pull(part: Array) -> Array:
        terms = _scan(np.logaddexp, np.log(part) - out, 0 if flatten else axis, exclusive, not reverse)
        return np.exp(terms.reshape(x.shape) + x)

    return pull(np.maximum(out_grad, 0)) - pull(np.maximum(-out_grad, 0))


@kernel("pd_op.nansum")
def nansum(x: Array, axis: Array, *, keepdim: bool, dtype: object = "Undefined") -> Array:
    return total(np.where(x == x, x, 0), axis, keepdim=keepdim, dtype=dtype)


@kernel("pd_op.nansum_grad")
def nansum_grad(x: Array, out_grad: Array, axis: Array, *, reduce_all: bool = False) -> Array:
    return np.where(x == x, sum_grad(x, out_grad, axis, reduce_all=reduce_all), 0)


@kernel("pd_op.var")
def variance(x: Array, *, axis: Ints, keepdim: bool, correction: float) -> Array:
    axes = _axes(x, axis)
    squares = np.square(x - x.mean(axes, keepdims=True)).sum(axes, keepdims=keepdim)
    return squares / max(math.prod(x.shape[each] for each in axes) - correction, 0)


@kernel("pd_op.std")
def deviation(x: Array, *, axis: Ints, keepdim: bool, correction: float) -> Array:
    return np.sqrt(variance(x, axis=axis, keepdim=keepdim, correction=correction))


@kernel("pd_op.var_grad")
def variance_grad(x: Array, out_grad: Array, *, axis: Ints, correction: float) -> Array:
    axes = _axes(x, axis)
    freedom = max(math.prod(x.shape[each] for each in axes) - correction, 0)
    return _spread(out_grad, x, axes) * 2 * (x - x.mean(axes, keepdims=True)) / freedom


@kernel("pd_op.std_grad")
def deviation_grad(x: Array, out: Array, out_grad: Array, *, axis: Ints, correction: float) -> Array:
    return variance_grad(x, np.where(out == 0, 0, out_grad / (2 * out)), axis=axis, correction=correction)


@kernel("pd_op.frobenius_norm")
def frobenius_norm(x: Array, axis: Array, *, keepdim: bool, reduce_all: bool) -> Array:
    return np.sqrt(np.square(x).sum(_axes(x, axis, reduce_all), keepdims=keepdim))


@kernel("pd_op.frobenius_norm_grad")
def frobenius_norm_grad(x: Array, out: Array, out_grad: Array, axis: Array, *, reduce_all: bool) -> Array:
    return x * sum_grad(x, out_grad / (out + 1e-12), axis, reduce_all=reduce_all)


@kernel("pd_op.dist")
def distance(x: Array, y: Array, *, p: float, context: Context) -> Array:
    context.require_room(np.broadcast_shapes(x.shape, y.shape))
    return np.linalg.norm(np.ravel(x - y), p)


@kernel("pd_op.dist_grad")
def distance_grad(x: Array, y: Array, out: Array, out_grad: Array, *, p: float) -> tuple[Array, Array]:
    grad = p_norm_grad(x - y, out, out_grad, porder=p, axis=0, asvector=True)
    return unbroadcast(grad, x.shape), unbroadcast(-grad, y.shape)


@kernel("pd_op.norm")
def normalized(x: Array, *, axis: int, epsilon: float) -> tuple[Array, Array]:
    length = np.sqrt(np.square(x).sum(axis, keepdims=True) + epsilon)
    return x / length, length


@kernel("pd_op.norm_grad")
def normalized_grad(x: Array, norm: Array, out_grad: Array, *, axis: int) -> Array:
    return (out_grad - x * (x * out_grad).sum(axis, keepdims=True) / (norm * norm)) / norm


@kernel("pd_op.renorm")
def renorm(x: Array, *, p: float, axis: int, max_norm: float) -> Array:
    others = tuple(each for each in range(x.ndim) if each != axis % x.ndim)
    lengths = (np.abs(x) ** p).sum(others, keepdims=True) ** (1 / p)
    return x * np.where(lengths > max_norm, max_norm / lengths, 1)


@kernel("pd_op.renorm_grad")
def renorm_grad(x: Array, out_grad: Array, *, p: float, axis: int, max_norm: float) -> Array:
    others = tuple(each for each in range(x.ndim) if each != axis % x.ndim)
    powers = (np.abs(x) ** p).sum(others, keepdims=True)
    pull = (x * out_grad).sum(others, keepdims=True) * np.sign(x) * np.abs(x) ** (p - 1) / powers
    return np.where(powers ** (1 / p) > max_norm, (out_grad - pull) * max_norm / powers ** (1 / p), out_grad)
