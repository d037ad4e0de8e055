"""Ops that make a tensor from numbers or shapes. Most are folded, so these are the large ones and the open ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.ops.traits import REARRANGES
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Ints, Listed, items, maps, number_in, scalar
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire


def _filled(g: Graph, shape: Listed, value: Wire | float) -> Wire:
    return scalar(g, value, g.result.dtype).expand(items(shape))


@maps("full")
def _full(g: Graph, output: Wire | None = None, *, shape: Ints, value: float, dtype: DType) -> Wire:
    return scalar(g, value, dtype).expand(shape)


@maps("full_with_tensor")
def _full_with_tensor(g: Graph, first: Any, second: Any) -> Wire:
    """Paddle 2.6 has the shape first."""
    return _filled(g, first, second) if g.operand_names[0] == "shape" else _filled(g, second, first)


@maps("full_like fill empty_like")
def _full_like(g: Graph, x: Wire, value: Wire | float = 0) -> Wire:
    filled = scalar(g, value, g.result.dtype)
    return filled if not x.rank else filled.expand(x.shape())


@maps("full_batch_size_like")
def _full_batch(g: Graph, x: Wire, *, shape: Ints, value: float, input_dim_idx: int, output_dim_idx: int) -> Wire:
    sizes = items(shape)
    sizes[output_dim_idx] = x.size(input_dim_idx)
    return scalar(g, value, g.result.dtype).expand(sizes)


@maps("assign_value")
def _assign_value(g: Graph, output: Wire | None = None, *, shape: Ints, values: Any) -> Wire:
    return g.constant(np.reshape(values, shape), g.result.dtype)


maps("full_int_array")(lambda g, *, value: g.constant(value, DType.INT64))
maps("empty")(lambda g, shape: _filled(g, shape, 0))
maps("shape shape64")(lambda g, x: x.shape())
maps("numel")(lambda g, x: x.count())
maps("is_empty")(lambda g, x: x.count().equals(0))


@maps("arange")
def _arange(g: Graph, *bounds: Wire) -> Wire:
    dtype = DType.FLOAT32 if g.result.dtype is DType.FLOAT16 else g.result.dtype
    start, end, step = (scalar(g, bound, dtype) for bound in bounds)
    if not dtype.is_float or number_in(step) in (1, -1):
        return g.op("Range", start, end, step, dims=[UNKNOWN])
    # Range would count in doubles, and so might make one element more.
    return g.arange(((end - start) / step).apply("Ceil"), dtype) * step + start


@maps("linspace")
def _linspace(g: Graph, start: Wire, stop: Wire, number: Wire) -> Wire:
    first, last, count = (scalar(g, each, DType.FLOAT64) for each in (start, stop, number))
    places = g.arange(number, DType.FLOAT64)
    inner = places * ((last - first) / (count - 1).at_least(1)) + first
    return places.equals((count - 1).at_least(1)).choose(last, inner)


@maps("logspace")
def _logspace(g: Graph, start: Wire, stop: Wire, number: Wire, base: Wire) -> Wire:
    return scalar(g, base, DType.FLOAT64).apply("Pow", _linspace(g, start, stop, number))


@maps("eye")
def _eye(g: Graph, num_rows: Listed, num_columns: Listed) -> Wire:
    rows, columns = g.vector(items(num_rows)), g.vector(items(num_columns))
    return g.arange(rows)[:, None].equals(g.arange((columns < 0).choose(rows, columns)))


@maps("tril_indices triu_indices")
def _triangle_indices(g: Graph, *, offset: int, **sizes: Any) -> Wire:
    rows, columns = (g.arange(sizes[key if key in sizes else key[:-1]]) for key in ("rows", "cols"))
    edge = rows[:, None] + offset
    return (columns <= edge if "tril" in g.source.name else columns >= edge).nonzero()


@maps("as_strided")
def _as_strided(g: Graph, x: Wire, *, dims: Ints, stride: Ints, offset: int) -> Wire:
    if offset % x.dtype.byte_count or (g.source.operand(0).op or g.source).name in REARRANGES:
        raise Unmappable("it reads its operand's memory in another order than that of its elements")
    steps = [
        (g.arange(size) * step).along(axis, len(dims))
        for axis, (size, step) in enumerate(zip(dims, stride, strict=True))
    ]
    return x.flat().take(sum(steps, g.constant(offset // x.dtype.byte_count, DType.INT64)))


@maps("sequence_mask")
def _sequence_mask(g: Graph, lengths: Wire, max_len: Wire | int) -> Wire:
    lengths, width = lengths.cast(DType.INT64), scalar(g, max_len, DType.INT64)
    longest = lengths.reduce("Max", range(lengths.rank))
    return g.arange(width if (number_in(width) or -1) > 0 else (width < 0).choose(longest, width)) < lengths[..., None]
