"""Sorting, order statistics, and counting equal elements."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Ints, Listed, axis_in, items, maps, scalar
from pirc.translate.onnx.wires import Wire


def _with_an_axis(x: Wire) -> Wire:
    return x if x.rank else x.flat()


@maps("argmax argmin")
def _search(g: Graph, x: Wire, axis: Listed, *, keepdims: bool, flatten: bool) -> Wire:
    kind = "ArgMax" if "max" in g.source.name else "ArgMin"
    return (
        x.flat().argmax(0, keepdims, kind) if flatten or not x.rank else x.argmax(axis_in(axis, x.rank), keepdims, kind)
    )


maps("argsort")(lambda g, x, *, axis, descending: _with_an_axis(x).top(None, axis, descending))
maps("topk")(lambda g, x, k, *, axis, largest: _with_an_axis(x).top(items(k)[0], axis, largest))


@maps("kthvalue")
def _kthvalue(g: Graph, x: Wire, *, k: int, axis: int, keepdim: bool) -> tuple[Wire, ...]:
    return tuple(each.take([k - 1] if keepdim else k - 1, axis) for each in _with_an_axis(x).top(k, axis, False))


@maps("mode")
def _most_frequent(g: Graph, x: Wire, *, axis: int, keepdim: bool) -> tuple[Wire, ...]:
    """Among the most frequent values, Paddle takes the smallest, and gives its last index."""
    values, order = _with_an_axis(x).moveaxis(axis, -1).top(largest=False)
    places = g.arange(values.size(-1))
    earlier_equals = values.unsqueeze(-1).equals(values.unsqueeze(-2)) & (places[:, None] >= places)
    found = [each.take_along(earlier_equals.sum(-1).argmax(-1), -1) for each in (values, order)]
    return tuple(each.moveaxis(-1, axis) if keepdim else each.squeeze(-1) for each in found)


@maps("median nanmedian")
def _median(g: Graph, x: Wire, *, axis: Ints, keepdim: bool, mode: str = "avg") -> tuple[Wire, Wire]:
    axes = sorted(each % x.rank for each in axis) if axis and x.rank else list(range(x.rank))
    others = [each for each in range(x.rank) if each not in axes]
    sizes = [1 if each in axes else x.size(each) for each in range(x.rank) if keepdim or each in others]
    rows = x.transpose(*others, *axes).reshape(*sizes, g.product([x.size(each) for each in axes]))
    is_nan = ~rows.equals(rows)
    order = (is_nan.choose(float("inf"), rows) if x.dtype.is_float else rows).top(largest=False)[1]
    counts = (~is_nan).sum(-1, keepdims=True)
    places = order.take_along(g.concat([(counts - 1).at_least(0) / 2, counts / 2], -1), -1)
    if "nan" not in g.source.name:
        places = is_nan.any(-1, keepdims=True).choose(is_nan.argmax(-1), places)
    pair = rows.take_along(places, -1).cast(g.result.dtype)
    places = counts.equals(0).choose(-1, places) if "nan" in g.source.name else places
    low, high = pair[..., 0], pair[..., 1]
    return (low, places[..., 0]) if mode == "min" else (low.equals(high).choose(low, (low + high) / 2), places)


@maps("unique")
def _unique(g: Graph, x: Wire, *, axis: Ints) -> tuple[Wire, ...]:
    wide = x.cast(DType.INT64 if not x.dtype.is_float else x.dtype if x.dtype is DType.FLOAT64 else DType.FLOAT32)
    dims = [UNKNOWN if each == axis[0] % x.rank else size for each, size in enumerate(x.dims)] if axis else [UNKNOWN]
    outputs = [Wire(g, wide.dtype, dims), *(Wire(g, DType.INT64, [UNKNOWN]) for _ in range(3))]
    return tuple(g.add("Unique", [wide], outputs, {"axis": axis[0]} if axis else {}))


@maps("unique_consecutive")
def _unique_consecutive(g: Graph, x: Wire, *, axis: Ints) -> tuple[Wire, Wire, Wire]:
    along = axis[0] if axis else 0
    rows = (x if axis else x.flat()).moveaxis(along, 0)
    differs = (~rows[1:].equals(rows[:-1])).any(*range(1, rows.rank))
    is_new = g.concat([g.constant([True]), differs], 0).cut(0, 0, rows.size(0))
    starts = is_new.nonzero()[0]
    lengths = g.concat([starts, rows.size(0)], 0)[1:] - starts
    return rows.take(starts).moveaxis(0, along), is_new.cumsum(0) - 1, lengths


@maps("searchsorted")
def _searchsorted(g: Graph, sequence: Wire, values: Wire, *, right: bool) -> Wire:
    dtype = sequence.dtype if sequence.dtype is values.dtype else DType.FLOAT64
    edges, numbers = sequence.cast(dtype), values.cast(dtype)
    edges = edges.unsqueeze(-2) if edges.rank > 1 else edges
    places = (edges <= numbers[..., None] if right else edges < numbers[..., None]).sum(-1)
    # Paddle puts every value that is not finite last.
    return (abs(values) < float("inf")).choose(places, edges.size(-1).scalar()) if values.dtype.is_float else places


def _counted(g: Graph, places: Wire, weights: Wire | None, length: Wire | int) -> Wire:
    addends = g.full(places.shape(), 1, DType.INT64) if weights is None else weights.flat()
    return g.full([length], 0, addends.dtype).put_along(places, addends, 0, "add")


@maps("bincount")
def _bincount(g: Graph, x: Wire, weights: Wire | None, minlength: Listed) -> Wire:
    places = x.flat().cast(DType.INT64)
    return _counted(g, places, weights, g.concat([places + 1, g.vector(items(minlength))], 0).reduce("Max", [0]))


@maps("histogram")
def _histogram(
    g: Graph, x: Wire, weight: Wire | None = None, *, bins: int, min: float, max: float, density: bool = False
) -> Wire:
    x = x.flat()
    low, high = (
        x.reduce(kind, [0]) if min == max else scalar(g, end, x.dtype) for kind, end in (("Min", min), ("Max", max))
    )
    margin = low.equals(high).cast(x.dtype)
    low, high = low - margin, high + margin
    inside = (x >= low) & (x <= high)
    places = ((x.compress(inside) - low) * bins / (high - low)).cast(DType.INT64).at_most(bins - 1)
    counts = _counted(g, places, weight and weight.flat().compress(inside), bins).cast(g.result.dtype)
    return counts / counts.sum(0) * bins / (high - low).cast(counts.dtype) if density else counts
