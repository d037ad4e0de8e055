"""Reading and writing slices, and padding."""

from __future__ import annotations

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import channel_axis
from pirc.ir import DType
from pirc.ops.dims import least
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Ints, Listed, items, maps, number_in, scalar
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import END, Size, Wire, size_in

_FAR = 2**31 - 1  # as Paddle writes an open end


def _window(x: Wire, axes: Ints, starts: Listed, ends: Listed, steps: Listed) -> Wire:
    """Slice as Python does, and keep every axis."""
    g, cuts = x.graph, dict[int, tuple[Size, Size, Size]]()
    for axis, start, end, step in zip(axes, items(starts), items(ends), items(steps), strict=True):
        if isinstance(step, Wire) and least(size_in(step)) < 0:
            raise Unmappable("whether it runs forwards is known only at run time")
        if isinstance(step, int) and step < 0:
            if g.paddle_version == "2.6":  # where a backward slice to -1 reaches the start
                end = (-END if end == -1 else end) if isinstance(end, int) else end.equals(-1).choose(-END, end)
            if not (isinstance(start, int) and start >= -1 and isinstance(end, int) and end < _FAR):
                # Backwards, ONNX clamps a start before the axis onto it, and reads the largest end as an open one.
                x, step = x.flip(axis), -step
                start, end = (-1 - g.vector([bound]) for bound in (start, end))
        cuts[axis] = start, end, step
    return x.sliced(cuts)


@maps("slice")
def _slice(g: Graph, x: Wire, starts: Listed, ends: Listed, *, axes: Ints, decrease_axis: Ints = ()) -> Wire:
    """An index is one Gather, where a slice would need a Squeeze too."""
    bounds = {axis: pair for axis, *pair in zip(axes, items(starts), items(ends), strict=True)}
    kept = [axis for axis in axes if axis not in decrease_axis]
    result = x.sliced({axis: (bounds[axis][0], bounds[axis][1], 1) for axis in kept})
    for axis in sorted(decrease_axis, key=lambda axis: -(axis % x.rank)):
        result = result.take(g.vector(bounds[axis][:1]).scalar(), axis % x.rank)
    return result


@maps("strided_slice")
def _strided_slice(g: Graph, x: Wire, starts: Listed, ends: Listed, strides: Listed, *, axes: Ints) -> Wire:
    return _window(x, axes, starts, ends, strides)


@maps("set_value_with_tensor")
def _set_slice(
    g: Graph, x: Wire, values: Wire, *bounds: Listed, axes: Ints, decrease_axes: Ints, none_axes: Ints = ()
) -> Wire:
    """Slicing a tensor of the elements' positions in the same way tells where the values go."""
    starts, ends, steps = bounds
    if len(axes) == 1:
        places = _window(g.arange(x.size(axes[0])), [0], starts, ends, steps)
        sizes = x.sizes()
        sizes[axes[0]] = places.size(0)
        index = places.along(axes[0], x.rank).expand(sizes)
    else:
        index = _window(g.arange(x.count()).reshape(*x.sizes()), axes, starts, ends, steps)
    values = _fitted(values.cast(x.dtype), index, decrease_axes, none_axes)
    if len(axes) == 1:
        return x.put_along(index, values, axes[0])
    return x.flat().put_along(index.flat(), values.flat(), 0).reshape(*x.sizes())


def _fitted(values: Wire, window: Wire, dropped: Ints, added: Ints) -> Wire:
    """Paddle broadcasts the values against the window as Python indexed it."""
    if values.is_single:
        return values.scalar().expand(window.shape())
    if (count := number_in(values.count())) is not None and count == number_in(window.count()):
        return values.reshape(*window.sizes())
    sizes: list[Size] = []
    for axis, size in enumerate(window.sizes()):
        sizes += [1] * sum(each == axis for each in added) + [size] * (axis not in dropped)
    sizes += [1] * sum(each >= window.rank for each in added)
    # A dropped axis has one element, or none if its index is a -1 that was computed.
    with_dropped = [1 if axis in dropped else size for axis, size in enumerate(window.sizes())]
    return values.expand(sizes).reshape(*with_dropped).expand(window.shape())


@maps("set_value")
def _set_slice_to_numbers(g: Graph, x: Wire, *bounds: Listed, shape: Ints, values: Any, **attrs: Any) -> Wire:
    axes = {key: attrs.get(key, ()) for key in ("axes", "decrease_axes", "none_axes")}
    return _set_slice(g, x, g.constant(np.reshape(values, shape), x.dtype), *bounds, **axes)


@maps("pad")
def _pad(g: Graph, x: Wire, pad_value: Wire | float, *, paddings: Ints) -> Wire:
    value = 0 if number_in(pad_value) == 0 else scalar(g, pad_value, x.dtype)
    return x.pad(list(zip(paddings[::2], paddings[1::2], strict=True)), value)


@maps("pad3d")
def _pad3d(g: Graph, x: Wire, paddings: Listed, *, mode: str, pad_value: float, data_format: str) -> Wire:
    given = items(paddings)
    widths: list[tuple[Size, Size]] = [(0, 0), *zip(given[4::-2], given[5::-2], strict=True)]
    widths.insert(1 if channel_axis(data_format) == 1 else 4, (0, 0))
    # Paddle pads an image as a volume, between an unsqueeze and a squeeze.
    lifted = x.made_by("Unsqueeze")
    added = lifted.operand(1).array.tolist() if lifted else []
    added = [axis for axis in added if widths[axis] == (0, 0)]
    x, widths = x.squeeze(*added), [pair for axis, pair in enumerate(widths) if axis not in added]
    if mode != "circular":
        modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge"}
        return x.pad(widths, pad_value * (mode == "constant"), modes[mode]).unsqueeze(*added)
    for axis, (before, after) in enumerate(widths):
        if (before, after) != (0, 0):
            x = x.take((g.arange(x.size(axis) + before + after) - before) % x.size(axis), axis)
    return x.unsqueeze(*added)


@maps("crop")
def _crop(g: Graph, x: Wire, shape: Listed, offsets: Listed) -> Wire:
    cuts: dict[int, tuple[Size, Size, Size]] = {}
    for axis, (start, size) in enumerate(zip(items(offsets), items(shape), strict=True)):
        length = g.vector([size])
        cuts[axis] = start, (length < 0).choose(g.constant(END, DType.INT64), length + start), 1
    return x.sliced(cuts)
