"""Reading and writing at positions that a tensor gives."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.shape import broadcast_together
from pirc.translate.onnx.registry import Listed, axis_in, items, maps, number_in
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Size, Wire, are_same

_REDUCTIONS = {"add": "add", "mean": "add", "mul": "mul", "multiply": "mul", "amax": "max", "amin": "min"}


@maps("gather index_select")
def _gather(g: Graph, x: Wire, index: Wire, axis: Listed) -> Wire:
    """Paddle takes a column of indices for a vector."""
    is_column = index.rank == 2 and g.result.rank == x.rank
    return x.take(index.squeeze(1) if is_column else index, axis_in(axis, x.rank))


@maps("gather_nd")
def _gather_nd(g: Graph, x: Wire, index: Wire) -> Wire:
    if index.dims[-1] == 0:
        return x.expand([*index.sizes(0, -1), *x.sizes()])
    return g.op("GatherND", x, index.cast(DType.INT64), dims=g.result.dims)


def _put(x: Wire, index: Wire, values: Wire, axis: int = 0, reduction: str = "none") -> Wire:
    """Write whole slices at the indices in a vector."""
    return x.put_along(index.along(axis, x.rank).expand(values.shape()), values, axis, reduction)


@maps("scatter")
def _scatter(g: Graph, x: Wire, index: Wire, updates: Wire, *, overwrite: bool) -> Wire:
    rows = index.flat()
    updates = updates if updates.rank == x.rank else updates.unsqueeze(0)
    updates = updates if are_same(updates.dims[:1], rows.dims) else updates.cut(0, 0, rows.size(0))
    if overwrite:
        return _put(x, rows, updates)
    return _put(_put(x, rows, g.full(updates.shape(), 0, x.dtype)), rows, updates, 0, "add")


def _put_at(g: Graph, x: Wire, coordinates: Sequence[Wire], values: Wire, reduction: str) -> Wire:
    """Compute `x[coordinates] = values`, by flattening the indexed axes into one."""
    count, places = len(coordinates), g.constant(0, DType.INT64)
    for axis, coordinate in enumerate(coordinates):
        size = x.size(axis).scalar()
        places = places * size + coordinate.cast(DType.INT64) % size.at_least(1)
    rest = x.sizes(count)
    values = values.cast(x.dtype).expand([*places.sizes(), *rest]).reshape(places.count(), *rest)
    rows = x.reshape(g.product(x.sizes(0, count)), *rest)
    return _put(rows, places.flat(), values, 0, reduction).reshape(*x.sizes())


@maps("scatter_nd_add")
def _scatter_nd_add(g: Graph, x: Wire, index: Wire, updates: Wire) -> Wire:
    if not isinstance(count := index.dims[-1], int):
        raise Unmappable("how many axes it indexes is known only at run time")
    if not count:
        return x + updates.sum(*range(index.rank - 1))
    return _put_at(g, x, [index[..., axis] for axis in range(count)], updates, "add")


maps("index_add")(lambda g, x, index, add_value, *, axis: _put(x, index, add_value, axis, "add"))


@maps("index_put")
def _index_put(g: Graph, x: Wire, indices: list[Wire], value: Wire, *, accumulate: bool) -> Wire:
    if len(indices) == 1 and indices[0].dtype is DType.BOOL and value.is_single:
        mask, number = indices[0].unsqueeze(*range(indices[0].rank, x.rank)), value.scalar().cast(x.dtype)
        return mask.choose(x + number if accumulate else number, x)
    coordinates: list[Wire] = []
    for index in indices:
        coordinates += [index.nonzero()[axis] for axis in range(index.rank)] if index.dtype is DType.BOOL else [index]
    return _put_at(g, x, coordinates, value, "add" if accumulate else "none")


maps("take_along_axis")(lambda g, x, indices, *, axis: x.take_along(indices, axis))
maps("index_sample")(lambda g, x, index: x.take_along(index, 1))


@maps("put_along_axis")
def _put_along_axis(
    g: Graph, x: Wire, indices: Wire, values: Wire, *, axis: int, reduce: str, include_self: bool = True
) -> Wire:
    if not are_same(values.dims, indices.dims):
        values = values.sliced({each: (0, size, 1) for each, size in enumerate(indices.sizes())})
    if reduce == "assign":
        return x.put_along(indices, values, axis)
    reduction, ones = _REDUCTIONS[reduce], g.full(indices.shape(), 1, x.dtype)
    if not include_self:
        x = x.put_along(indices, {"add": ones - ones, "mul": ones}.get(reduction, values), axis)
    total = x.put_along(indices, values, axis, reduction)
    if reduce != "mean":
        return total
    counts = g.full(x.shape(), include_self, x.dtype).put_along(indices, ones, axis, "add").at_least(1)
    return total / counts if x.dtype.is_float else (total - total % counts) / counts


@maps("masked_select")
def _masked_select(g: Graph, x: Wire, mask: Wire) -> Wire:
    elements, chosen = broadcast_together([x, mask])
    return g.op("Compress", elements, chosen.flat(), dims=[UNKNOWN])


@maps("nonzero")
def _nonzero(g: Graph, condition: Wire) -> Wire:
    if not condition.rank:
        return condition.flat().nonzero().transpose(1, 0)[:, :0]
    return condition.nonzero().transpose(1, 0)


@maps("embedding")
def _embedding(g: Graph, x: Wire, weight: Wire, *, padding_idx: int) -> Wire:
    x = x if x.dtype is DType.INT32 else x.cast(DType.INT64)
    is_zero_already = weight.array is not None and 0 <= padding_idx < len(weight.array)
    if padding_idx == -1 or (is_zero_already and not weight.array[padding_idx].any()):
        return weight.take(x)
    is_padding = x.equals(padding_idx)
    return is_padding[..., None].choose(0, weight.take(x if is_zero_already else is_padding.choose(0, x)))


maps("one_hot")(lambda g, x, num_classes: x[..., None].equals(g.arange(items(num_classes)[0], x.dtype)))


@maps("multiplex")
def _multiplex(g: Graph, inputs: list[Wire], index: Wire) -> Wire:
    rows = index.flat().cast(DType.INT64)
    return g.concat(inputs, 0).take(rows * inputs[0].size(0) + g.arange(rows.size(0)))


def _pooled(g: Graph, messages: Wire, targets: Wire, count: Size, reduction: str) -> Wire:
    """A node that gets no message is 0."""
    targets, zeros = targets.flat(), g.full([count, *messages.sizes(1)], 0, messages.dtype)
    if reduction in ("MAX", "MIN"):
        return _put(_put(zeros, targets, messages), targets, messages, 0, reduction.lower())
    total = _put(zeros, targets, messages, 0, "add")
    if reduction != "MEAN":
        return total
    counts = g.full([count], 0, total.dtype).put_along(targets, g.full(targets.shape(), 1, total.dtype), 0, "add")
    return total / counts.at_least(1).along(0, total.rank)


def _message(x: Wire, y: Wire, operation: str) -> Wire:
    """The axes after the first broadcast."""
    x, y = (each.unsqueeze(*range(1, 1 + max(x.rank, y.rank) - each.rank)) for each in (x, y))
    return x.apply({"ADD": "Add", "MUL": "Mul"}[operation], y)


def _node_count(g: Graph, x: Wire, out_size: Listed) -> Wire:
    given = g.vector(items(out_size)[:1])
    return x.size(0) if number_in(given <= 0) else (given > 0).choose(given, x.size(0))


@maps("segment_pool")
def _segment_pool(g: Graph, x: Wire, segment_ids: Wire, *, pooltype: str) -> Wire:
    count = (segment_ids.flat()[-1:].cast(DType.INT64) + 1).sum(0)
    return _pooled(g, x, segment_ids, count, pooltype)


@maps("send_u_recv")
def _send_u_recv(g: Graph, x: Wire, src_index: Wire, dst_index: Wire, out_size: Listed, *, reduce_op: str) -> Wire:
    return _pooled(g, x.take(src_index.flat()), dst_index, _node_count(g, x, out_size), reduce_op)


@maps("send_ue_recv")
def _send_ue_recv(
    g: Graph, x: Wire, y: Wire, src_index: Wire, dst_index: Wire, out_size: Listed, *, message_op: str, reduce_op: str
) -> Wire:
    messages = _message(x.take(src_index.flat()), y, message_op)
    return _pooled(g, messages, dst_index, _node_count(g, x, out_size), reduce_op)


@maps("send_uv")
def _send_uv(g: Graph, x: Wire, y: Wire, src_index: Wire, dst_index: Wire, *, message_op: str) -> Wire:
    return _message(x.take(src_index.flat()), y.take(dst_index.flat()), message_op)
