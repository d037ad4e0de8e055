"""Type rules for the ops that communicate between ranks. Their `ring_id` attribute gives them a side effect."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, Undecided, divided, has_min_rank, has_rank, ints, is_index, require
from pirc.ops.defs.elementwise import like_first
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import define, op
from pirc.ops.tensors import Tensor
from pirc.ops.traits import KEEPS_SHAPE

define(
    "all_reduce all_to_all barrier broadcast reduce c_allreduce_max c_allreduce_sum c_broadcast c_identity "
    "c_reduce_sum c_sync_comm_stream mp_allreduce_sum sync_comm_stream",
    like_first,
    traits=KEEPS_SHAPE,
)


def _gathered(x: Tensor, axis: int, count: int) -> Tensor:
    require(count > 0, "nranks must be positive")
    return x.resized(axis, x.dims[axis] * count) if x.rank else x.like([count])


def _scattered(x: Tensor, axis: int, count: int) -> Tensor:
    require(count > 0, "nranks must be positive")
    has_min_rank(x, "x", 1)
    return x.resized(axis, divided(x.dims[axis], count, "a size of {} cannot be shared among {} ranks"))


@op("all_gather c_allgather")
def all_gather(x: Tensor, *, nranks: int) -> Tensor:
    """The ranks' tensors are joined along the first axis."""
    return _gathered(x, 0, nranks)


@op("reduce_scatter c_reducescatter c_scatter")
def scatter(x: Tensor, *, nranks: int) -> Tensor:
    """Each rank gets an equal part of the first axis."""
    return _scattered(x, 0, nranks)


@op("c_concat")
def concat(x: Tensor, *, nranks: int) -> Tensor:
    """The ranks' tensors are joined along the last axis."""
    return _gathered(x, x.rank - 1, nranks)


@op("c_split c_concat_grad")
def split(x: Tensor, *, nranks: int) -> Tensor:
    """Each rank gets an equal part of the last axis."""
    return _scattered(x, x.rank - 1, nranks)


@op("send_v2")
def send(x: Tensor) -> tuple[()]:
    return ()


@op("recv_v2")
def receive(*, out_shape: Ints, dtype: DType, dynamic_shape: bool = False) -> Tensor:
    """With `dynamic_shape` the sender supplies the shape, so the declared type stands."""
    if dynamic_shape:
        raise Undecided
    return Tensor([UNKNOWN if size == -1 else size for size in ints(out_shape)], dtype)


@op("c_embedding")
def embedding(weight: Tensor, x: Tensor) -> Tensor:
    has_rank(weight, "weight", 2)
    is_index(x, "x")
    return weight.like((*x.dims, weight.dims[1]))


@op("c_softmax_with_cross_entropy")
def softmax_with_cross_entropy(logits: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    has_min_rank(logits, "logits", 1)
    is_index(label, "label")
    return logits.like(), logits.resized(logits.rank - 1, 1)


@op("c_softmax_with_cross_entropy_grad")
def softmax_with_cross_entropy_grad(softmax: Tensor, label: Tensor, loss_grad: Tensor) -> Tensor:
    return softmax.like()
