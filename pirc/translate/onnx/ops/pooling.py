"""Pooling. ONNX's `ceil_mode` drops a window that Paddle keeps, so more padding at the end stands in for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.convolution import padding_pairs
from pirc.interp.kernels.registry import channel_axis
from pirc.ir import DType
from pirc.ops.dims import UNKNOWN, least
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.layers import pads_of
from pirc.translate.onnx.registry import Ints, Listed, ints, items, maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Size, Wire

_LOWEST = float(np.finfo(np.float32).min)  # Paddle starts each maximum from here
Pairs = list[tuple[int, int]]


def _padding(x: Wire, window: Ints, attrs: dict[str, Any]) -> tuple[Pairs, bool]:
    """Return the padding that gives ONNX the windows that Paddle has, and whether it depends on open sizes."""
    strides, algorithm = attrs["strides"], attrs.get("padding_algorithm", "EXPLICIT")
    sizes = [size if isinstance(size, int) else 0 for size in x.dims[2:]]
    is_open = algorithm == "SAME" and any(not size and stride > 1 for size, stride in zip(sizes, strides, strict=True))
    pairs = padding_pairs([size or 1 for size in sizes], window, strides, attrs["paddings"], algorithm)
    for axis, (before, after) in enumerate(pairs):
        size, extent, stride = sizes[axis], window[axis], strides[axis]
        most = after + (stride - 1) * bool(attrs.get("ceil_mode"))
        # The division rounds towards zero, so a window that is a little larger than the image still counts.
        needed = int((size + before + most - extent) / stride) * stride + extent - size - before
        pairs[axis] = before, max(needed, after) if size else most
    return pairs, is_open


def _pooled(kind: str, x: Wire, window: Ints, strides: Ints, **attrs: Any) -> Wire:
    dims = (*x.dims[:2], *[UNKNOWN] * len(window))
    return x.graph.op(kind, x, dims=dims, kernel_shape=list(window), strides=list(strides), **attrs)


def _fits(pairs: Pairs, window: Ints) -> bool:
    """Whether ONNX Runtime accepts this padding. It refuses one that could hold a whole window."""
    return all(max(pair) < extent for pair, extent in zip(pairs, window, strict=True))


def _sliding(g: Graph, x: Wire, window: Ints, is_max: bool, attrs: dict[str, Any]) -> Wire:
    (pairs, is_open), strides = _padding(x, window, attrs), attrs["strides"]
    kind, is_exclusive = "MaxPool" if is_max else "AveragePool", is_max or attrs["exclusive"]
    if is_open:
        if attrs["ceil_mode"] or not is_exclusive or any(s > k for s, k in zip(strides, window, strict=True)):
            raise Unmappable("its SAME padding depends on sizes that are known only at run time")
        return _pooled(kind, x, window, strides, auto_pad="SAME_UPPER")
    # Paddle counts as much padding after the image as before it, and none past an image that is too small.
    axes = zip(x.dims[2:], pairs, window, strides, strict=True)
    may_overhang = any(least(size) + sum(pair) < extent and stride > 1 for size, pair, extent, stride in axes)
    is_all_counted = all(after <= before for before, after in pairs) and not may_overhang
    if _fits(pairs, window) and (is_exclusive or not any(before for before, _ in pairs)):
        return _pooled(kind, x, window, strides, pads=pads_of(pairs))
    if _fits(pairs, window) and is_all_counted:
        return _pooled(kind, x, window, strides, pads=pads_of(pairs), count_include_pad=1)
    if is_max:
        return _pooled(kind, _padded_apart(x, pairs, _LOWEST), window, strides)
    # What is left of a window that is too large for the image is filled up, so that each has the same share.
    spans = zip(x.sizes(2), pairs, window, strict=True)
    filled = [
        (low, (extent - low - g.vector([size])).at_least(high) if may_overhang else high)
        for size, (low, high), extent in spans
    ]
    means = _pooled(kind, _padded_apart(x, filled), window, strides)
    for axis, ((before, _), extent, stride) in enumerate(zip(pairs, window, strides, strict=True), 2):
        firsts = g.arange(means.size(axis)) * stride - before
        ends = (firsts + extent).at_most(x.size(axis) + before * (not is_exclusive))
        counts = ends - (firsts.at_least(0) if is_exclusive else firsts)
        means = means * (extent / counts.cast(x.dtype)).along(axis, x.rank)
    return means


def _padded_apart(x: Wire, pairs: Sequence[tuple[Size, Size]], value: float = 0) -> Wire:
    """Pad with a Concat. ONNX Runtime would merge a Pad into the pool after it, and then refuse the pool."""
    g = x.graph
    for axis, widths in enumerate(pairs, 2):
        shapes = [[*x.sizes(0, axis), width, *x.sizes(axis + 1)] for width in widths]
        before, after = ([] if shape[axis] == 0 else [g.full(shape, value, x.dtype)] for shape in shapes)
        x = g.concat([*before, x, *after], axis)
    return x


def _bins(g: Graph, size: Wire, count: Size) -> tuple[Wire, Wire]:
    """Where each window of an adaptive pool starts and stops."""
    places, total = g.arange(count), g.vector([count])
    return places * size / total, ((places + 1) * size + (total - 1)) / total


def _adaptive_average(g: Graph, x: Wire, counts: list[Size]) -> Wire:
    sizes = x.dims[2:]
    if all(count == 1 for count in counts):
        if x.dtype is DType.FLOAT64:
            return x.reduce("Mean", range(2, x.rank), True)
        return g.op("GlobalAveragePool", x, dims=(*x.dims[:2], *[1] * len(sizes)))
    pairs = [(size, count) for size, count in zip(sizes, counts, strict=True)]
    window = [size // n for size, n in pairs if isinstance(size, int) and isinstance(n, int) and size % n == 0]
    if len(window) == len(sizes):
        return _pooled("AveragePool", x, window, window)
    for axis, count in reversed(list(enumerate(counts, 2))):
        (starts, stops), places = _bins(g, x.size(axis), count), g.arange(x.size(axis))[:, None]
        shares = ((places >= starts) & (places < stops)).cast(x.dtype) / (stops - starts).cast(x.dtype)
        x = shares.transpose(1, 0) @ x if axis == x.rank - 2 else (x.moveaxis(axis, -1) @ shares).moveaxis(-1, axis)
    return x


@maps("pool2d pool3d")
def _pool(g: Graph, x: Wire, kernel_size: Listed, *, data_format: str, pooling_type: str, **attrs: Any) -> Wire:
    x = x.moveaxis(channel_axis(data_format), 1)
    counts: list[Size] = [1] * (x.rank - 2) if attrs["global_pooling"] else items(kernel_size)
    if not (attrs["adaptive"] or attrs["global_pooling"]):
        result = _sliding(g, x, ints(kernel_size, "window sizes"), pooling_type == "max", attrs)
    elif pooling_type == "avg":
        result = _adaptive_average(g, x, counts)
    elif all(count == 1 for count in counts):
        result = x.reduce("Max", range(2, x.rank), True)
    else:
        raise Unmappable("it is an adaptive max pool, which Paddle's kernels run in different ways")
    return result.moveaxis(1, channel_axis(data_format))


def _first_maxima(g: Graph, x: Wire, bins: list[tuple[Wire, Wire]]) -> tuple[Wire, Wire]:
    """Each window's maximum, and its flat position in the image: on a tie, the first in row-major order."""
    positions = g.arange(g.product(x.sizes(2))).reshape(*x.sizes(2)).expand(x.shape())
    for axis, (starts, stops) in reversed(list(enumerate(bins, 2))):
        lengths = stops - starts
        most = lengths.reduce("Max", [0]) if lengths.array is None else int(lengths.array.max())
        # A short window repeats its last element, which no maximum minds.
        taps = (starts + g.arange(most)[:, None]).at_most(stops - 1)
        candidates = x.take(taps, axis)
        positions = positions.take(taps, axis).take_along(candidates.argmax(axis), axis).squeeze(axis)
        x = candidates.reduce("Max", [axis])
    return x, positions


@maps("max_pool2d_with_index max_pool3d_with_index")
def _max_pool_with_index(g: Graph, x: Wire, *, kernel_size: Ints, **attrs: Any) -> tuple[Wire, Wire]:
    if any(step != 1 for step in attrs.get("dilations", ())):
        raise Unmappable("its window is dilated")
    if attrs["adaptive"] or attrs["global_pooling"]:
        counts = [1] * (x.rank - 2) if attrs["global_pooling"] else kernel_size
        return _first_maxima(g, x, [_bins(g, x.size(axis), count) for axis, count in enumerate(counts, 2)])
    pairs, _ = _padding(x, kernel_size, attrs)
    if not _fits(pairs, kernel_size):
        raise Unmappable("one of its windows may lie wholly in the padding")
    layout = {"kernel_shape": list(kernel_size), "strides": list(attrs["strides"]), "pads": pads_of(pairs)}
    outputs = [Wire(g, dtype, g.result.dims) for dtype in (g.computed_in("MaxPool", x.dtype), DType.INT64)]
    maxima, places = g.add("MaxPool", [x], outputs, layout)
    return maxima, places % g.product(x.sizes(2))  # ONNX counts through the whole batch


@maps("unpool unpool3d")
def _unpool(g: Graph, x: Wire, indices: Wire, output_size: Listed) -> Wire:
    sizes = items(output_size)
    places, values = (each.merged(2) for each in (indices, x))
    zeros = g.full([*x.sizes(0, 2), g.product(sizes)], 0, x.dtype)
    return zeros.put_along(places, values, 2).reshape(*x.sizes(0, 2), *sizes)
