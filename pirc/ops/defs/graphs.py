"""Type rules for `paddle.geometric`: passing messages along the edges of a graph, and sampling from it."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, broadcast, equal, has_min_rank, ints
from pirc.ops.dims import UNKNOWN, Dim, least
from pirc.ops.registry import op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import RANDOM


def _edge_count(src_index: Tensor, dst_index: Tensor) -> Dim:
    has_min_rank(src_index, "src_index", 1)
    has_min_rank(dst_index, "dst_index", 1)
    equal(src_index.dims[0], dst_index.dims[0], "{} edges start, and {} end")
    return src_index.dims[0]


def _node_count(x: Tensor, out_size: Ints) -> Dim:
    """Return the number of rows in the result. An `out_size` of 0 or less means as many as `x` has."""
    has_min_rank(x, "x", 1)
    size = ints(out_size)[0]
    return size if least(size) > 0 else x.dims[0] if isinstance(size, int) or size == x.dims[0] else UNKNOWN


@op("segment_pool", scratch=(1,))
def segment_pool(x: Tensor, segment_ids: Tensor) -> tuple[Tensor, Tensor]:
    """The number of rows depends on the last id, so it is unknown."""
    has_min_rank(x, "x", 1)
    equal(x.dims[0], segment_ids.count, "x has {} rows, and there are {} ids")
    return x.resized(0, UNKNOWN), x.like((UNKNOWN, 1))


@op("send_u_recv", scratch=(1,))
def send_u_recv(x: Tensor, src_index: Tensor, dst_index: Tensor, out_size: Ints) -> tuple[Tensor, Tensor]:
    """The result has a row for each node."""
    _edge_count(src_index, dst_index)
    return x.resized(0, _node_count(x, out_size)), Tensor([UNKNOWN], DType.INT32)


@op("send_ue_recv", scratch=(1,))
def send_ue_recv(x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, out_size: Ints) -> tuple[Tensor, Tensor]:
    """The result has a row for each node."""
    has_min_rank(y, "y", 1)
    equal(y.dims[0], _edge_count(src_index, dst_index), "y has {} rows, for {} edges")
    return x.like((_node_count(x, out_size), *broadcast(x.dims[1:], y.dims[1:]))), Tensor([UNKNOWN], DType.INT32)


@op("send_uv")
def send_uv(x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor) -> Tensor:
    """The result has a row for each edge."""
    return x.like((_edge_count(src_index, dst_index), *broadcast(x.dims[1:], y.dims[1:])))


@op("reindex_graph")
def reindex_graph(x: Tensor, neighbors: Tensor, count: Tensor, *buffers: Inferred) -> tuple[Tensor, ...]:
    """The results are the source of each edge, its destination, and the nodes."""
    return *[neighbors.like([neighbors.count])] * 2, x.like([UNKNOWN])


@op("graph_sample_neighbors weighted_sample_neighbors", traits=RANDOM, scratch=(2,))
def sample_neighbors(row: Tensor, *others: Inferred) -> tuple[Tensor, ...]:
    """The results are the neighbours, the number of them for each node, and the edges."""
    return row.like([UNKNOWN]), Tensor([UNKNOWN], DType.INT32), row.like([UNKNOWN])
