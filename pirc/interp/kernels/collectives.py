"""Collectives. Each rank puts its operand in, gets everyone's in the ring's order, and works out its own result."""

from collections.abc import Callable, Sequence

import numpy as np

from pirc.interp.kernels.activation import log_softmax
from pirc.interp.kernels.registry import Array, Context, kernel
from pirc.ops.collectives import REDUCTIONS

_REDUCERS: dict[str, Callable[..., Array]] = dict(
    zip(REDUCTIONS, (np.sum, np.max, np.min, np.prod, np.mean, np.any, np.all), strict=True)
)


def reduced(pieces: Sequence[Array], reduction: str) -> Array:
    """Combine the pieces that the ranks hold."""
    return _REDUCERS[reduction](pieces, axis=0)


@kernel("pd_op.all_reduce", "pd_op.c_allreduce_sum", "pd_op.mp_allreduce_sum")
def all_reduce(x: Array, *, reduce_type: int = 0, context: Context) -> Array:
    return reduced(context.exchange(x).pieces, REDUCTIONS[reduce_type])


@kernel("pd_op.c_allreduce_max")
def all_reduce_max(x: Array, *, context: Context) -> Array:
    return reduced(context.exchange(x).pieces, "MAX")


@kernel("pd_op.reduce", "pd_op.c_reduce_sum")
def reduce(x: Array, *, root_id: int, reduce_type: int = 0, context: Context) -> Array:
    pieces, place = context.exchange(x)
    return reduced(pieces, REDUCTIONS[reduce_type]) if place == root_id else x


@kernel("pd_op.all_gather", "pd_op.c_allgather")
def all_gather(x: Array, *, context: Context) -> Array:
    return np.concatenate(context.exchange(np.atleast_1d(x)).pieces)


@kernel("pd_op.c_concat")
def concat(x: Array, *, context: Context) -> Array:
    return np.concatenate(context.exchange(x).pieces, -1)


@kernel("pd_op.reduce_scatter", "pd_op.c_reducescatter")
def reduce_scatter(x: Array, *, context: Context) -> Array:
    pieces, place = context.exchange(x)
    return np.split(reduced(pieces, "SUM"), len(pieces))[place]


@kernel("pd_op.all_to_all")
def all_to_all(x: Array, *, context: Context) -> Array:
    pieces, place = context.exchange(x)
    return np.concatenate([np.split(piece, len(pieces))[place] for piece in pieces])


@kernel("pd_op.broadcast", "pd_op.c_broadcast")
def broadcast(x: Array, *, root: int, context: Context) -> Array:
    return context.exchange(x).pieces[root].copy()


@kernel("pd_op.c_scatter")
def scatter(x: Array, *, root: int, context: Context) -> Array:
    pieces, place = context.exchange(x)
    return np.split(pieces[root], len(pieces))[place].copy()


@kernel("pd_op.barrier")
def barrier(x: Array, *, context: Context) -> Array:
    context.exchange(x)
    return x


@kernel("pd_op.send_v2")
def send(x: Array, *, context: Context) -> tuple[()]:
    context.exchange(x)
    return ()


@kernel("pd_op.recv_v2")
def receive(*, context: Context) -> Array:
    return context.exchange(None).pieces[0]


@kernel("pd_op.c_identity", "pd_op.c_sync_comm_stream", "pd_op.sync_comm_stream", "pd_op.mp_allreduce_sum_grad")
def identity(x: Array) -> Array:
    return x


@kernel("pd_op.c_split", "pd_op.c_concat_grad")
def split(x: Array, *, rank: int, nranks: int) -> Array:
    return np.split(x, nranks, -1)[rank]


def _is_own(numbers: Array, first: int, count: int) -> Array:
    """One-hot over this rank's share of a vocabulary, and all false for a number outside it."""
    return numbers[..., None] == first + np.arange(count)


@kernel("pd_op.c_embedding")
def embedding(weight: Array, x: Array, *, start_index: int) -> Array:
    rows = x - start_index
    return np.where(((rows >= 0) & (rows < len(weight)))[..., None], weight.take(rows, 0, mode="clip"), 0)


@kernel("pd_op.c_embedding_grad")
def embedding_grad(weight: Array, x: Array, out_grad: Array, *, start_index: int) -> Array:
    return _is_own(x.ravel(), start_index, len(weight)).T @ out_grad.reshape(x.size, -1)


@kernel("pd_op.c_softmax_with_cross_entropy")
def softmax_with_cross_entropy(
    logits: Array, label: Array, *, ignore_index: int, context: Context
) -> tuple[Array, Array]:
    pieces, place = context.exchange(logits)
    logs, label = log_softmax(np.concatenate(pieces, -1), axis=-1), label.reshape(logits.shape[:-1])
    is_picked = _is_own(label, 0, logs.shape[-1]) & (label != ignore_index)[..., None]
    return np.split(np.exp(logs), len(pieces), -1)[place], -np.where(is_picked, logs, 0).sum(-1, keepdims=True)


@kernel("pd_op.c_softmax_with_cross_entropy_grad")
def softmax_with_cross_entropy_grad(
    softmax: Array, label: Array, loss_grad: Array, *, ignore_index: int, rank: int
) -> Array:
    label, count = label.reshape(softmax.shape[:-1]), softmax.shape[-1]
    return (softmax - _is_own(label, rank * count, count)) * loss_grad * (label != ignore_index)[..., None]
