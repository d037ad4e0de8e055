"""Fuse half-precision attention into `flash_attn`, which never holds the scores.

softmax(q · kᵀ · factor + mask) · v   →   flash_attn(q · factor · √width, k, v, mask)
"""

from __future__ import annotations

from math import isclose, sqrt

from pirc.ir import Operation, Program, Value
from pirc.passes.fuse.attention import HEADS_SWAP, MATMUL, Attention, attention_before
from pirc.passes.fuse.devices import HALF_PRECISION, DeviceOptions, apply_on_device, require_dtype
from pirc.passes.fuse.operands import Permuted, sole_user
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import TRANSPOSE, regrouped
from pirc.patterns import Match, Refusal, rule
from pirc.rewrite.rewriter import Rewriter

_WIDEST_HEAD = 256
_ATTRIBUTES = {"causal": False, "dropout": 0.0, "is_test": True, "return_softmax": False, "rng_name": ""}


@rule("flash-attn", MATMUL)
def _flash(match: Match, product: Operation) -> dict[Value, Value] | None:
    if (found := attention_before(match, product)) is None:
        return None
    operands = [found.q.value, found.k.value, found.v.value, *filter(None, [found.mask])]
    require_dtype(match, operands, HALF_PRECISION)
    width = found.q.dims(match)[3]
    if not isinstance(width, int) or width % 8 or not 0 < width <= _WIDEST_HEAD:
        raise Refusal(f"the width of a head must be a known multiple of 8, up to {_WIDEST_HEAD}")
    q, k, v = (operand.then(*HEADS_SWAP).made(match) for operand in found[:3])
    # The kernel always divides by √width. Printed text keeps six digits of the factor.
    if not isclose(rest := found.factor * sqrt(width), 1, rel_tol=1e-5):
        q = match.make("pd_op.scale", [q, match.make_constant(rest)], None, {"bias": 0.0}).result
    fused = match.make("pd_op.flash_attn", [q, k, v, None, _mask(match, found)], None, _ATTRIBUTES)
    old, new = product.result, Permuted(fused.result, HEADS_SWAP)
    if transpose := sole_user(old, TRANSPOSE):
        match.absorb(transpose)
        old, new = transpose.result, new.then(*transpose.attrs["perm"])
    return {old: new.made(match)}


def _mask(match: Match, found: Attention) -> Value | None:
    """Expand the mask over the batch and the keys. The kernel itself broadcasts it only over heads and queries."""
    if found.mask is None:
        return None
    dims = (1, 1, 1, 1, *match.dims(found.mask))[-4:]
    mask, wanted = regrouped(match, found.mask, dims), (found.scores[0], *dims[1:3], found.scores[3])
    if dims == wanted:
        return mask
    if any(not isinstance(size, int) for size, own in zip(wanted, dims, strict=True) if size != own):
        raise Refusal("the mask may be broadcast over a batch or a sequence whose size is not known")
    shape = [size if isinstance(size, int) else -1 for size in wanted]
    return match.make("pd_op.expand", [mask, match.make_constant(shape)]).result


@register_pass("fuse-flash-attn", aliases=["fused_flash_attn_pass"], options=DeviceOptions)
def fuse_flash_attn(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse float16 or bfloat16 attention into flash_attn."""
    with rewriter.assuming_no_empty_input():
        apply_on_device(rewriter, [_flash], options)
