"""Ops that rearrange elements. Wherever inference knows the sizes, they are written as constants."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN, Dim, least
from pirc.ops.tensors import Tensor, Vector
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Ints, Listed, axis_in, ints, items, maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Size, Wire, are_same, size_in


@maps("reshape")
def _reshape(g: Graph, x: Wire, shape: Listed) -> Wire:
    dims, given = g.result.dims, items(shape)
    if regrouped := x.regrouped(dims):
        return regrouped
    if any(size_in(size) is UNKNOWN or least(size_in(size)) < 0 for size in given if isinstance(size, Wire)):
        return g.op("Reshape", x, g.vector(given), dims=dims)  # any of them may be a 0 that copies, or the -1
    sizes: list[Size] = []
    for axis, (size, stated) in enumerate(zip(dims, given, strict=True)):
        is_copied = stated == 0 and axis < x.rank
        sizes.append(size if isinstance(size, int) else x.size(axis) if is_copied else stated)
    return x.reshape(*sizes)


@maps("flatten")
def _flatten(g: Graph, x: Wire, *, start_axis: int, stop_axis: int) -> Wire:
    start, stop = start_axis % max(x.rank, 1), stop_axis % max(x.rank, 1) + 1
    if regrouped := x.regrouped(g.result.dims):
        return regrouped
    return x.merged(start, stop)


@maps("squeeze")
def _squeeze(g: Graph, x: Wire, axis: Listed) -> Wire:
    """Paddle keeps a listed axis that is not 1. An open axis is dropped if the result's declared rank says so."""
    listed = sorted({each % x.rank for each in ints(axis)}) if x.rank else []
    open_axes = [
        each for each in listed or range(x.rank) if not isinstance(x.dims[each], int) and least(x.dims[each]) <= 1
    ]
    if open_axes and not listed:
        return g.op("Squeeze", x, dims=g.result.dims)
    ones = [each for each in listed or range(x.rank) if x.dims[each] == 1]
    if g.result.rank != x.rank - len(ones) - len(open_axes):
        raise Unmappable("which axes it drops is known only at run time")
    return x.squeeze(*ones, *open_axes)


@maps("unsqueeze")
def _unsqueeze(g: Graph, x: Wire, axis: Listed) -> Wire:
    """Paddle puts the axes in one after another."""
    is_new = [False] * x.rank
    for each in ints(axis):
        is_new.insert(each % (len(is_new) + 1), True)
    return x.unsqueeze(*(place for place, flag in enumerate(is_new) if flag))


maps("transpose")(lambda g, x, *, perm: x.transpose(*perm))
maps("flip reverse")(lambda g, x, axis: x.flip(*ints(axis)) if x.rank else x)
maps("stack")(lambda g, x, *, axis: g.stack(x, axis))


def _expanded(g: Graph, x: Wire, sizes: Sequence[Size], dims: Sequence[Dim]) -> Wire:
    """Expand to these sizes. Paddle's -1, which keeps a size, is a 1 in ONNX."""
    own, wanted = [*[1] * (len(sizes) - x.rank), *x.dims], list[Size]()
    for size, have, result in zip(sizes, own, dims, strict=True):
        if are_same([have], [result]) or isinstance(size, int):
            wanted.append(size if isinstance(size, int) and size >= 0 else 1)
        else:
            wanted.append(size if least(size_in(size)) >= 0 else abs(size))
    return x.expand(wanted)


maps("expand")(lambda g, x, shape: _expanded(g, x, items(shape), g.result.dims))


@maps("expand_as")
def _expand_as(g: Graph, x: Wire, y: Wire | None, *, target_shape: Ints) -> Wire:
    return _expanded(g, x, target_shape if y is None else y.sizes(), g.result.dims)


def broadcast_together(wires: Sequence[Wire]) -> list[Wire]:
    """Expand each tensor to the shape that they all broadcast to."""
    whole = wires[0]
    for wire in wires[1:]:
        whole = whole.expand(wire.shape())
    return [whole, *(wire.expand(whole.shape()) for wire in wires[1:])]


maps("broadcast_tensors")(lambda g, inputs: broadcast_together(inputs))


@maps("meshgrid")
def _meshgrid(g: Graph, inputs: list[Wire]) -> list[Wire]:
    vectors = [each.flat() for each in inputs]
    shape = g.vector([each.size(0) for each in vectors])
    return [each.along(axis, len(vectors)).expand(shape) for axis, each in enumerate(vectors)]


@maps("tile")
def _tile(g: Graph, x: Wire, repeat_times: Listed) -> Wire:
    counts = items(repeat_times)
    x, counts = x.unsqueeze(*range(len(counts) - x.rank)), [*[1] * (x.rank - len(counts)), *counts]
    if all(count == 1 or size == 1 for count, size in zip(counts, x.dims, strict=True)):
        return x.expand(counts)
    return g.op("Tile", x, g.vector(counts), dims=[UNKNOWN] * x.rank)


@maps("repeat_interleave")
def _repeat(g: Graph, x: Wire, *, repeats: int, axis: int) -> Wire:
    return x.take(g.arange(x.size(axis) * repeats) / repeats, axis)


def owners(g: Graph, counts: Wire, total: Size) -> Wire:
    """Given the lengths of consecutive runs, return for each of `total` positions the run that it belongs to."""
    return (g.arange(total)[:, None] >= counts.cast(DType.INT64).flat().cumsum(0)).sum(1)


@maps("repeat_interleave_with_tensor_index")
def _repeat_each(g: Graph, x: Wire, repeats: Wire, *, axis: int) -> Wire:
    counts = repeats.cast(DType.INT64).flat().expand([x.size(axis)])
    # Each run marks the place where the next starts, and the marks so far count the runs.
    marks = g.full([counts.sum(0) + 1], 0, DType.INT64).put_along(counts.cumsum(0), counts * 0 + 1, 0, "add")
    return x.take(marks.cumsum(0)[:-1], axis)


@maps("concat")
def _concat(g: Graph, x: list[Wire], axis: Listed) -> Wire:
    """Paddle passes over a tensor without elements, whatever its shape."""
    parts = [part for part in x if 0 not in part.dims] or x
    return g.concat(parts, axis_in(axis, parts[0].rank))


def _parts(g: Graph, x: Wire, axis: int, sizes: Sequence[Size] | None) -> list[Wire]:
    types = g.results[0]
    assert isinstance(types, Vector)
    if len(types) == 1:
        return [x]
    lengths = [each.dims[axis] if isinstance(each, Tensor) and each.rank == x.rank else 1 for each in types]
    outputs = [Wire(g, x.dtype, (*x.dims[:axis], length, *x.dims[axis + 1 :])) for length in lengths]
    counted = {"num_outputs": len(types)} if sizes is None and g.opset >= 18 else {}
    return g.add("Split", [x, *([] if sizes is None else [g.vector(sizes)])], outputs, {"axis": axis, **counted})


@maps("split")
def _split(g: Graph, x: Wire, sections: Listed, axis: Listed) -> list[Wire]:
    along, given = axis_in(axis, x.rank), items(sections)
    if all(least(size_in(size)) >= 0 for size in given):
        return _parts(g, x, along, given)
    sizes = g.vector(given)
    total = sizes.sum(0) if sizes.array is None else int(sizes.array.sum())
    return _parts(g, x, along, items((sizes < 0).choose(x.size(along) - (total + 1), sizes)))


maps("split_with_num")(lambda g, x, axis: _parts(g, x, axis_in(axis, x.rank), None))
maps("unbind unstack")(lambda g, x, *, axis: [part.squeeze(axis) for part in _parts(g, x, axis % x.rank, None)])


@maps("roll")
def _roll(g: Graph, x: Wire, shifts: Listed, *, axis: Ints) -> Wire:
    rolled = x if axis else x.flat()
    for along, shift in zip(axis or [0], items(shifts), strict=True):
        edge = -g.vector([shift]) % rolled.size(along).at_least(1)
        rolled = g.concat([rolled.cut(along, edge), rolled.cut(along, 0, edge)], along)
    return rolled if axis else rolled.reshape(*x.sizes())


@maps("tril triu")
def _triangle(g: Graph, x: Wire, *, diagonal: int) -> Wire:
    is_upper = "triu" in g.source.name
    if g.opset >= 14:
        return x.apply("Trilu", g.constant(diagonal, DType.INT64), upper=int(is_upper))
    offsets = g.arange(x.size(-1)) - g.arange(x.size(-2))[:, None]
    return (offsets >= diagonal if is_upper else offsets <= diagonal).choose(x, 0)


def _diagonal_places(g: Graph, matrices: Wire, offset: int) -> Wire:
    """Return the indices of a diagonal in a flattened matrix."""
    rows, columns = matrices.size(-2), matrices.size(-1)
    count = (rows - max(-offset, 0)).at_most(columns - max(offset, 0)).at_least(0)
    return g.arange(count) * (columns + 1) + (columns * -offset if offset < 0 else offset)


def _matrices_last(x: Wire, first: int, second: int) -> tuple[Wire, list[int]]:
    axes = [first % x.rank, second % x.rank]
    perm = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    return x.transpose(*perm), sorted(range(x.rank), key=perm.__getitem__)


@maps("diagonal")
def _diagonal(g: Graph, x: Wire, *, offset: int, axis1: int, axis2: int) -> Wire:
    matrices, _ = _matrices_last(x, axis1, axis2)
    return matrices.merged(-2).take(_diagonal_places(g, matrices, offset), -1)


@maps("fill_diagonal_tensor")
def _fill_diagonal(g: Graph, x: Wire, y: Wire, *, offset: int, dim1: int, dim2: int) -> Wire:
    matrices, back = _matrices_last(x, dim1, dim2)
    places = _diagonal_places(g, matrices, offset)
    places = places.expand([*matrices.sizes(0, -2), places.size(0)])
    values = y.reshape(*places.sizes()) if y.rank else y.expand(places.shape())
    filled = matrices.merged(-2).put_along(places, values, -1)
    return filled.reshape(*matrices.sizes()).transpose(*back)


@maps("fill_diagonal")
def _fill_diagonal_number(g: Graph, x: Wire, *, value: float, offset: int, wrap: bool) -> Wire:
    if x.rank != 2:
        raise Unmappable("it has more than two axes")
    rows, width = g.arange(x.size(0))[:, None], x.size(1)
    rows = rows % (width + 1) if wrap else rows
    return ((rows + offset).equals(g.arange(width)) & (rows < width)).choose(g.constant(value, x.dtype), x)


def _embedded(g: Graph, x: Wire, offset: int, padding: float) -> Wire:
    places = g.arange(x.size(-1) + abs(offset))
    columns = x.pad([(max(offset, 0), max(-offset, 0))]).unsqueeze(-2)
    return (places[:, None] + offset).equals(places).choose(columns, padding)


@maps("diag")
def _diag(g: Graph, x: Wire, *, offset: int, padding_value: float) -> Wire:
    if x.rank == 2:
        return _diagonal(g, x, offset=offset, axis1=0, axis2=1)
    return _embedded(g, x.flat(), offset, padding_value)


@maps("diag_embed")
def _diag_embed(g: Graph, x: Wire, *, offset: int, dim1: int, dim2: int) -> Wire:
    matrices = _embedded(g, x, offset, 0)
    return matrices.transpose(*_matrices_last(matrices, dim1, dim2)[1])


@maps("kron")
def _kron(g: Graph, x: Wire, y: Wire) -> Wire:
    rank = max(x.rank, y.rank)
    x, y = (each.unsqueeze(*range(rank - each.rank)) for each in (x, y))
    blocks = x.unsqueeze(*range(1, 2 * rank, 2)) * y.unsqueeze(*range(0, 2 * rank, 2))
    return blocks.reshape(*(x.size(axis) * y.size(axis) for axis in range(rank)))
