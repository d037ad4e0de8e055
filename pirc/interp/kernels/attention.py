"""Fused attention and rotary embedding. Like the GPU's kernels, they keep their sums in float32."""

import numpy as np

from pirc.interp.kernels.activation import softmax, softmax_grad
from pirc.interp.kernels.linear import matmul_grad
from pirc.interp.kernels.registry import Array, Context, kernel


def _attend(q: Array, k: Array, v: Array, factor: float, mask: Array | None, context: Context) -> Array:
    """The operands and the result are [batch, sequence, head, column]."""
    q, k, v = (each.swapaxes(1, 2) for each in (q, k, v))
    context.require_room((*q.shape[:3], k.shape[2]))
    scores = q @ k.swapaxes(2, 3) * factor
    return (context.rounded(softmax(scores if mask is None else scores + mask, axis=-1)) @ v).swapaxes(1, 2)


def _mask(q: Array, k: Array, given: Array | None, is_causal: bool) -> Array | None:
    if not is_causal:
        return given
    # The last query sees every key.
    hidden = np.triu(np.full((q.shape[1], k.shape[1]), -np.inf, q.dtype), k.shape[1] - q.shape[1] + 1)
    return hidden if given is None else given + hidden


@kernel("pd_op.flash_attn")
def flash_attn(
    q: Array,
    k: Array,
    v: Array,
    fixed_seed_offset: Array | None,
    attn_mask: Array | None,
    *,
    dropout: float,
    causal: bool,
    return_softmax: bool,
    is_test: bool,
    context: Context,
) -> tuple[Array, None, None, None]:
    if return_softmax or (dropout and not is_test):
        raise ValueError("dropout and return_softmax are not implemented")
    k, v = (np.repeat(each, q.shape[2] // k.shape[2], 2) for each in (k, v))
    return _attend(q, k, v, q.shape[3] ** -0.5, _mask(q, k, attn_mask, causal), context), None, None, None


@kernel("pd_op.flash_attn_grad")
def flash_attn_grad(
    q: Array,
    k: Array,
    v: Array,
    out: Array,
    softmax_lse: Array,
    seed_offset: Array,
    attn_mask: Array | None,
    out_grad: Array,
    *,
    dropout: float,
    causal: bool,
    context: Context,
) -> tuple[Array, ...]:
    if dropout:
        raise ValueError("dropout is not implemented")
    mask, factor, sharing = _mask(q, k, attn_mask, causal), q.shape[3] ** -0.5, q.shape[2] // k.shape[2]
    q, out_grad = q.swapaxes(1, 2), out_grad.swapaxes(1, 2)
    k, v = (np.repeat(each, sharing, 2).swapaxes(1, 2) for each in (k, v))
    context.require_room((*q.shape[:3], k.shape[2]))
    weights = softmax(q @ k.swapaxes(2, 3) * factor + (0 if mask is None else mask), axis=-1)
    weights_grad, v_grad = matmul_grad(weights, v, out_grad)
    q_grad, k_grad = matmul_grad(q, k, softmax_grad(weights, weights_grad, axis=-1) * factor, transpose_y=True)
    k_grad, v_grad = (each.reshape(len(each), -1, sharing, *each.shape[2:]).sum(2) for each in (k_grad, v_grad))
    return tuple(each.swapaxes(1, 2) for each in (q_grad, k_grad, v_grad))


@kernel("pd_op.multihead_matmul")
def multihead_matmul(
    x: Array, w: Array, bias: Array, bias_qk: Array | None, *, alpha: float, head_number: int, context: Context
) -> Array:
    packed = context.rounded(context.rounded(x @ w.reshape(x.shape[2], -1)) + bias.ravel())
    q, k, v = np.moveaxis(packed.reshape(*x.shape[:2], 3, head_number, x.shape[2] // head_number), 2, 0)
    return _attend(q, k, v, alpha, bias_qk, context).reshape(x.shape)


@kernel("pd_op.fused_rotary_position_embedding")
def rotary_embedding(
    q: Array,
    k: Array | None,
    v: Array | None,
    sin: Array | None,
    cos: Array | None,
    position_ids: Array | None,
    *,
    use_neox_rotary_style: bool,
    time_major: bool = False,
) -> tuple[Array | None, ...]:
    if sin is None or cos is None:
        raise ValueError("it is implemented only with tables of sines and cosines")
    width = q.shape[3]
    sines, cosines = (table.reshape(-1, width) for table in (sin, cos))
    rows = np.arange(q.shape[0 if time_major else 1])[None] if position_ids is None else position_ids
    rows = (rows.T if time_major else rows)[..., None]

    def rotated(x: Array) -> Array:
        if use_neox_rotary_style:  # which in Paddle means neighbours, not halves
            turned = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
        else:
            turned = np.concatenate([-x[..., width // 2 :], x[..., : width // 2]], -1)
        return x * cosines[rows] + turned * sines[rows]

    return tuple(None if each is None else rotated(each) for each in (q, k, v))
