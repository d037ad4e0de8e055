"""Reductions and scans."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Listed, axis_in, ints, maps
from pirc.translate.onnx.wires import Wire

_LEAST_SHIFTED = -64  # Paddle clips what is left of a softmax's operand once its maximum is taken away


def _register(names: str, function: Callable[[Graph, Wire, list[int], bool], Wire]) -> None:
    @maps(names)
    def reduce(g: Graph, x: Wire, axis: Listed, *, keepdim: bool = False, reduce_all: bool = False) -> Wire:
        listed = ints(axis)
        return function(g, x, list(range(x.rank)) if reduce_all or not listed or not x.rank else listed, keepdim)


def _mean(g: Graph, x: Wire, axes: list[int], keepdim: bool) -> Wire:
    """A mean over an image becomes a global pool, which ONNX Runtime runs in the layout of its convolutions."""
    if keepdim and x.rank == 4 and x.dtype is DType.FLOAT32 and sorted(axis % 4 for axis in axes) == [2, 3]:
        return g.op("GlobalAveragePool", x, dims=(*x.dims[:2], 1, 1))
    return x.reduce("Mean", axes, keepdim)


def _accumulated(g: Graph, kind: str, x: Wire, axes: list[int], keepdim: bool) -> Wire:
    """Sum or multiply over axes. ONNX Runtime reduces integers in float64, so large int64 use a scan instead."""
    is_small = x.dtype is not DType.INT64 or x.elements is not None or x.made_by("Cast", "Shape")
    x = x.cast(g.result.dtype)
    if is_small or x.dtype is not DType.INT64:
        return x.reduce(kind, axes, keepdim)
    for axis in sorted({axis % x.rank for axis in axes}, reverse=True):
        padded = x.pad([(1, 0), *[(0, 0)] * (x.rank - axis - 1)], int(kind == "Prod"))
        running = padded.cumsum(axis) if kind == "Sum" else _scanned(g, padded, axis, 1, Wire.__mul__)
        x = running.take([-1] if keepdim else -1, axis)
    return x


_register("mean", _mean)
maps("mean_all")(lambda g, x: x.reduce("Mean", range(x.rank)))
_register("sum", lambda g, x, axes, keep: _accumulated(g, "Sum", x, axes, keep))
_register("prod", lambda g, x, axes, keep: _accumulated(g, "Prod", x, axes, keep))
_register("max amax", lambda g, x, axes, keep: x.reduce("Max", axes, keep))
_register("min amin", lambda g, x, axes, keep: x.reduce("Min", axes, keep))
_register("logsumexp", lambda g, x, axes, keep: x.reduce("LogSumExp", axes, keep))
_register("any", lambda g, x, axes, keep: x.cast(DType.BOOL).any(*axes, keepdims=keep))
_register("all", lambda g, x, axes, keep: (~x.cast(DType.BOOL)).sum(*axes, keepdims=keep).equals(0))


@maps("softmax")
def _softmax(g: Graph, x: Wire, *, axis: int) -> Wire:
    return (x if x.rank else x.flat()).apply("Softmax", axis=axis)


@maps("log_softmax")
def _log_softmax(g: Graph, x: Wire, *, axis: int) -> Wire:
    logarithms = (x if x.rank else x.flat()).apply("LogSoftmax", axis=axis)
    return logarithms.at_least(logarithms.reduce("Max", [axis], True) + _LEAST_SHIFTED)


@maps("cumsum")
def _cumsum(g: Graph, x: Wire, axis: Listed, *, flatten: bool, exclusive: bool, reverse: bool) -> Wire:
    x = (x.flat() if flatten or not x.rank else x).cast(g.result.dtype)
    sums = x.cumsum(0 if flatten else axis_in(axis, x.rank), exclusive=int(exclusive), reverse=int(reverse))
    # Paddle copies a tensor of one element, even for an exclusive sum.
    return x.count().equals(1).choose(x, sums) if exclusive else sums


def _scanned(g: Graph, x: Wire, axis: int, start: float, join: Callable[[Wire, Wire], Wire], **attrs: Any) -> Wire:
    """ONNX has no scan but the sum, so this is a loop along the axis."""
    rows = (x if x.rank else x.flat()).moveaxis(axis, 0)

    def step(place: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        total = join(carried[0], rows.take(-1 - place if attrs.get("reverse") else place))
        return None, [total, carried[0] if attrs.get("exclusive") else total]

    totals = g.loop(rows.size(0), None, [g.full(rows.sizes(1), start, x.dtype)], step)[1].reshape(*rows.sizes())
    return (totals.flip(0) if attrs.get("reverse") else totals).moveaxis(0, axis)


maps("cumprod")(lambda g, x, *, dim, **attrs: _scanned(g, x, dim, 1, Wire.__mul__, **attrs))


@maps("logcumsumexp")
def _logcumsumexp(g: Graph, x: Wire, *, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Wire:
    def join(total: Wire, row: Wire) -> Wire:
        return total.at_least(row) + ((-abs(total - row)).apply("Exp") + 1).apply("Log")

    rows, lowest = x.flat() if flatten else x, float(np.finfo(str(x.dtype)).min)
    return _scanned(g, rows, 0 if flatten else axis, lowest, join, exclusive=exclusive, reverse=reverse)


@maps("cummax cummin")
def _running_extremum(g: Graph, x: Wire, *, axis: int) -> tuple[Wire, Wire]:
    x, is_max = x if x.rank else x.flat(), "max" in g.source.name
    limits = np.iinfo(str(x.dtype)) if x.dtype.is_integer else None
    start = (limits.min if is_max else limits.max) if limits else -np.inf if is_max else np.inf
    running = _scanned(g, x, axis, start, Wire.at_least if is_max else Wire.at_most)
    places = x.equals(running).choose(g.arange(x.size(axis)).along(axis, x.rank), 0)
    return running, _scanned(g, places, axis, 0, Wire.at_least)
