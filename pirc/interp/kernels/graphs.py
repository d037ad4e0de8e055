"""The ops of `paddle.geometric`: messages along the edges of a graph, and sampling from it."""

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Context, along, ints, kernel

_MESSAGES = {"ADD": np.add, "MUL": np.multiply}
_EXTREMES = {"MAX": np.maximum, "MIN": np.minimum}


def _require_nodes(index: Array, count: int) -> None:
    if index.size and not 0 <= index.min() <= index.max() < count:
        raise IndexError(f"an index is not among the {count} nodes")


def _rows(x: Array, index: Array) -> Array:
    _require_nodes(index, len(x))
    return x[index.ravel()]


def _pooled(messages: Array, targets: Array, count: int, reduction: str, context: Context) -> Array:
    """A node that gets no message is 0."""
    context.require_room((count, *messages.shape[1:]))
    _require_nodes(targets := targets.ravel(), count)
    out = np.zeros((count, *messages.shape[1:]), messages.dtype)
    if reduction in _EXTREMES:
        out[targets] = messages
    _EXTREMES.get(reduction, np.add).at(out, targets, messages)
    return (
        out / along(np.maximum(np.bincount(targets, minlength=count), 1), 0, out.ndim) if reduction == "MEAN" else out
    )


def _message(x: Array, y: Array, operation: str) -> Array:
    """The axes after the first broadcast."""
    rank = max(x.ndim, y.ndim)
    return _MESSAGES[operation](*(np.expand_dims(each, tuple(range(1, 1 + rank - each.ndim))) for each in (x, y)))


def _node_count(x: Array, out_size: Array) -> int:
    return size if (size := ints(out_size)[0]) > 0 else len(x)


@kernel("pd_op.segment_pool")
def segment_pool(x: Array, segment_ids: Array, *, pooltype: str, context: Context) -> tuple[Array, None]:
    """The ids number the runs of rows."""
    ids = segment_ids.ravel()
    if (ids[1:] < ids[:-1]).any():
        raise ValueError("the segment ids are not sorted")
    return _pooled(x, ids, int(ids[-1]) + 1 if ids.size else 0, pooltype, context), None


@kernel("pd_op.send_u_recv")
def send_u_recv(
    x: Array, src_index: Array, dst_index: Array, out_size: Array, *, reduce_op: str, context: Context
) -> tuple[Array, None]:
    """Each edge carries its source's row."""
    return _pooled(_rows(x, src_index), dst_index, _node_count(x, out_size), reduce_op, context), None


@kernel("pd_op.send_ue_recv")
def send_ue_recv(
    x: Array,
    y: Array,
    src_index: Array,
    dst_index: Array,
    out_size: Array,
    *,
    message_op: str,
    reduce_op: str,
    context: Context,
) -> tuple[Array, None]:
    """Each edge carries its source's row, combined with its own."""
    messages = _message(_rows(x, src_index), y, message_op)
    return _pooled(messages, dst_index, _node_count(x, out_size), reduce_op, context), None


@kernel("pd_op.send_uv")
def send_uv(x: Array, y: Array, src_index: Array, dst_index: Array, *, message_op: str) -> Array:
    """A row for each edge, from those of its two ends."""
    return _message(_rows(x, src_index), _rows(y, dst_index), message_op)


@kernel("pd_op.reindex_graph")
def reindex_graph(x: Array, neighbors: Array, count: Array, *buffers: Array) -> tuple[Array, Array, Array]:
    """Nodes are numbered in the order in which they appear. There are counts for each kind of edge."""
    nodes = list(dict.fromkeys([*ints(x), *ints(neighbors)]))
    numbers = {node: number for number, node in enumerate(nodes)}
    targets = np.resize([numbers[node] for node in ints(x)], count.size)
    return np.array([numbers[node] for node in ints(neighbors)]), np.repeat(targets, count.ravel()), np.array(nodes)


def _sampled(
    row: Array, colptr: Array, x: Array, eids: Array, weights: Array, size: int, context: Context
) -> tuple[Array, Array, Array]:
    """A node that has no more neighbours than are asked for gives all of them, in order."""
    generator, starts = np.random.default_rng(context.stream("neighbours", x.shape)), colptr.ravel()
    _require_nodes(x, len(starts) - 1)
    chosen = []
    for node in ints(x):
        edges = np.arange(starts[node], starts[node + 1])
        if 0 <= size < len(edges):
            shares = None if weights is None else weights.ravel()[edges] / weights.ravel()[edges].sum()
            edges = generator.choice(edges, size, replace=False, p=shares)
        chosen.append(edges)
    taken = np.concatenate([np.empty(0, int), *chosen])
    return row.ravel()[taken], np.array(list(map(len, chosen))), None if eids is None else eids.ravel()[taken]


@kernel("pd_op.graph_sample_neighbors")
def sample_neighbors(
    row: Array, colptr: Array, x: Array, eids: Array, perm_buffer: Array, *, sample_size: int, context: Context
) -> Any:
    """The graph is given by columns."""
    return _sampled(row, colptr, x, eids, None, sample_size, context)


@kernel("pd_op.weighted_sample_neighbors")
def weighted_sample_neighbors(
    row: Array,
    colptr: Array,
    edge_weight: Array,
    input_nodes: Array,
    eids: Array,
    *,
    sample_size: int,
    context: Context,
) -> Any:
    """An edge is drawn in proportion to its weight."""
    return _sampled(row, colptr, input_nodes, eids, edge_weight, sample_size, context)
