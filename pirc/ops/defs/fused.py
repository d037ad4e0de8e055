"""Type rules for attention, and for the other fused ops that only a GPU runs."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, broadcast, divided, equal, has_rank, is_index, same_shape
from pirc.ops.defs.images import conv
from pirc.ops.defs.layers import group_norm
from pirc.ops.registry import op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE, RANDOM


@op("flash_attn", traits=RANDOM, scratch=(1, 2, 3))
def flash_attn(q: Tensor, k: Tensor, v: Tensor, seed: Inferred, attn_mask: Tensor | None) -> tuple[Tensor, ...]:
    """The operands are [batch, sequence, head, column]. Several heads of `q` may share one of `k` and `v`."""
    for name, operand in (("q", q), ("k", k), ("v", v)):
        has_rank(operand, name, 4)
    (batch, rows, heads, width), columns = q.dims, k.dims[1]
    same_shape(k.dims[:3], v.dims[:3], "k and v")
    equal(width, k.dims[3], "a head of q has {} columns, and one of k {}")
    divided(heads, k.dims[2], "{} heads of q cannot share {} of k")
    scores = q.like(broadcast((batch, heads, rows, columns), attn_mask.dims if attn_mask else ()))
    return q.resized(3, v.dims[3]), scores, q.like((batch, heads, rows), DType.FLOAT32), Tensor([2], DType.INT64)


@op("multihead_matmul", traits=KEEPS_SHAPE)
def multihead_matmul(x: Tensor, w: Tensor, bias: Tensor, bias_qk: Tensor | None, *, head_number: int) -> Tensor:
    """`w` and `bias` hold the three projections side by side."""
    has_rank(x, "input", 3)
    width = x.dims[2]
    equal(w.count, 3 * width * width, "w has {} elements, not {}")
    equal(bias.count, 3 * width, "bias has {} elements, not {}")
    divided(width, head_number, "{} columns do not make {} heads")
    return x.like()


@op("fused_rotary_position_embedding", traits=KEEPS_SHAPE)
def rotary_embedding(
    q: Tensor, k: Tensor | None, v: Tensor | None, sin: Tensor | None, cos: Tensor | None, position_ids: Tensor | None
) -> tuple[Inferred, ...]:
    """Each of `q`, `k` and `v` that is present gives a result of its own type."""
    has_rank(q, "q", 4)
    divided(q.dims[3], 2, "a head of {} columns does not make {} halves")
    for table in filter(None, (sin, cos)):
        has_rank(table, "a table", 2, 4)
        equal(table.dims[-1], q.dims[3], "a table has {} columns, and a head {}")
    if position_ids:
        is_index(position_ids, "position_ids")
    return tuple(each and each.like() for each in (q, k, v))


@op("fused_conv2d_add_act", scratch=(1,))
def conv_add_act(
    x: Tensor,
    filter: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    *,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> tuple[Tensor, list[Tensor]]:
    windows = {"strides": strides, "paddings": paddings, "dilations": dilations}
    out = conv(x, filter, padding_algorithm=padding_algorithm, groups=groups, data_format=data_format, **windows)
    if bias:
        equal(bias.count, filter.dims[0], "there are {} biases for {} filters")
    return out.like(same_shape(out.dims, residual.dims, "the result and the residual") if residual else None), []


@op("add_group_norm_silu", traits=KEEPS_SHAPE, scratch=(1, 2, 3))
def add_group_norm_silu(
    x: Tensor, residual: Tensor | None, scale: Tensor | None, bias: Tensor | None, *, groups: int, data_format: str
) -> tuple[Tensor, ...]:
    """The results are the normalised tensor, the sum before the norm, and the statistics."""
    total = x.like(broadcast(x.dims, residual.dims if residual else ()))
    out, *statistics = group_norm(total, scale, bias, groups=groups, data_format=data_format)
    return out, total, *statistics
