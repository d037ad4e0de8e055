"""Tensor arrays, as sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Listed, items, maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire


def _sequence(g: Graph, kind: str, dtype: DType, *inputs: Wire, **attrs: Any) -> Wire:
    return g.add(kind, inputs, [Wire(g, dtype, None, is_sequence=True)], attrs)[0]


def empty_sequence(g: Graph, dtype: DType) -> Wire:
    """A tensor array without items."""
    return g.add("SequenceEmpty", [], [Wire(g, dtype, None, is_sequence=True)], {"dtype": dtype})[0]


def _place(g: Graph, i: Listed) -> Wire:
    return g.vector(items(i)[:1]).scalar()


def _collected(g: Graph, dtype: DType, count: Wire, item: Callable[[Wire], Wire]) -> Wire:
    def step(place: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        return None, [_sequence(g, "SequenceInsert", dtype, carried[0], item(place))]

    return g.loop(count, None, [empty_sequence(g, dtype)], step)[0]


maps("create_array")(lambda g: empty_sequence(g, g.results[0].dtype))
maps("assign_array")(lambda g, array: array)


@maps("array_length")
def _length(g: Graph, array: Wire) -> Wire:
    return g.op("SequenceLength", array, dtype=DType.INT64, dims=())


@maps("array_read slice_array_dense")
def _read(g: Graph, array: Wire, i: Listed) -> Wire:
    return g.op("SequenceAt", array, _place(g, i))


@maps("array_write_")
def _write(g: Graph, array: Wire, x: Wire, i: Wire) -> Wire:
    if x.dtype is not array.dtype:
        raise Unmappable("the items of its array differ in dtype")
    place, length = _place(g, i), _length(g, array)

    def appended() -> list[Wire]:
        return [_sequence(g, "SequenceInsert", x.dtype, array, x)]

    def replaced() -> list[Wire]:
        return [
            _sequence(g, "SequenceErase", x.dtype, _sequence(g, "SequenceInsert", x.dtype, array, x, place), place + 1)
        ]

    is_last = place is length or array.made_by("SequenceEmpty")
    return (appended() if is_last else g.branch(place < length, replaced, appended))[0]


@maps("array_pop")
def _pop(g: Graph, array: Wire, *, index: int) -> tuple[Wire, Wire]:
    return _sequence(g, "SequenceErase", array.dtype, array, _place(g, index)), _read(g, array, index)


@maps("array_to_tensor")
def _joined(g: Graph, array: Wire, *, axis: int, use_stack: bool) -> tuple[Wire, Wire]:
    def size(place: Wire, _: list[Wire]) -> tuple[None, list[Wire]]:
        shape = g.op("SequenceAt", array, place, dims=[UNKNOWN] * (g.result.rank - use_stack)).shape()
        return None, [g.constant(1, DType.INT64) if use_stack else shape.take(axis)]

    joined = g.op("ConcatFromSequence", array, axis=axis, new_axis=int(use_stack))
    return joined, g.loop(_length(g, array), None, [], size)[0]


@maps("slice_array")
def _slice(g: Graph, array: Wire, starts: Listed, ends: Listed) -> Wire:
    places = g.arange(_length(g, array)).cut(0, items(starts)[0], items(ends)[0])
    return _collected(g, array.dtype, places.size(0), lambda place: _read(g, array, places.take(place)))


@maps("create_array_like")
def _filled_like(g: Graph, array: Wire, *, val: float = 0) -> Wire:
    def item(place: Wire) -> Wire:
        return g.op("Expand", g.constant(val, array.dtype), _read(g, array, place).shape())

    return _collected(g, array.dtype, _length(g, array), item)
