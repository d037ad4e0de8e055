"""Fuse rotary position embedding, of q and k at once where they share their tables.

x · cos + concat([-x[…, half:], x[…, :half]]) · sin   →   fused_rotary_position_embedding(x, sin, cos)
"""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import NamedTuple

from pirc.ir import NULL_TYPE, DType, Operation, Program, Value
from pirc.ops.structure import COMBINE
from pirc.passes.fuse.attention import HEADS_SWAP
from pirc.passes.fuse.devices import HALF_PRECISION, DeviceOptions, apply_on_device, require_dtype
from pirc.passes.fuse.operands import Permuted, piece_of, scaling
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import RESHAPE, producer, regrouped, unwritten_scalar
from pirc.patterns import Match, Refusal, rule
from pirc.rewrite.rewriter import Rewriter

ADD, MULTIPLY = "pd_op.add", "pd_op.multiply"
_ATTRIBUTES = {"rotary_emb_base": 10000.0, "time_major": False, "use_neox_rotary_style": False}


class _Rotation(NamedTuple):
    x: Value
    sin: Value
    cos: Value
    ops: list[Operation]  # the add comes first


def _rotation(match: Match, add: Operation) -> _Rotation | None:
    terms = [term for value in add.inputs if (term := producer(value, MULTIPLY))]
    for plain, turned in (terms, terms[::-1]) if len(terms) == 2 else ():
        for (x, cos), (swapped, sin) in product(*((term.inputs, term.inputs[::-1]) for term in (plain, turned))):
            if ops := _swapping_halves(match, swapped, x):
                return _Rotation(x, sin, cos, [add, plain, turned, *ops])
    return None


def _swapping_halves(match: Match, value: Value, x: Value) -> list[Operation]:
    """Return the ops that compute the value as `concat([-x[…, half:], x[…, :half]])`, or none."""
    concat = producer(value, "pd_op.concat")
    combine = producer(concat.operands[0], COMBINE) if concat else None
    if not (concat and combine and len(combine.inputs) == 2 and match.dims(value) == match.dims(x)):
        return []
    (negated, front), last = combine.inputs, match.type(x).rank - 1
    back, factor = scaling(match, negated) or (negated, 1)
    half, pieces = match.shape(front)[last], [piece_of(match, front), piece_of(match, back)]
    is_last = unwritten_scalar(match, concat.operands[1]) in (-1, last) and 2 * half == match.shape(x)[last]
    if factor != -1 or not is_last or [each and each[:3] for each in pieces] != [(x, last, 0), (x, last, half)]:
        return []
    return [concat, combine, *filter(None, [negated.op]), *(op for each in pieces if each for op in each.ops)]


def _sibling(match: Match, own: _Rotation) -> _Rotation | None:
    """Find the next rotation that uses the same tables, such as that of k after that of q."""
    adds = [user for term in own.cos.users if term.name == MULTIPLY for user in term.result.users if user.name == ADD]
    later = [add for add in adds if add.block is match.root.block and match.root.is_before(add)]
    other = _rotation(match, min(later, key=lambda add: add.order)) if later else None
    if other is None or other[1:3] != own[1:3] or (layout := _layout(match, own)) != _layout(match, other):
        return None
    (*q_rows, q_heads, _), (*k_rows, k_heads, _) = (Permuted(each.x, layout[0]).dims(match) for each in (own, other))
    # k may have fewer heads, each of which serves a group of q's.
    return other if q_rows == k_rows and q_heads // k_heads * k_heads == q_heads else None


def _fuse(pairs: bool, match: Match, add: Operation) -> dict[Value, Value] | None:
    own = _rotation(match, add)
    other = _sibling(match, own) if own and pairs else None
    if own is None or (pairs and other is None):
        return None
    rotations = [own, other] if other else [own]
    for op in (op for each in rotations for op in each.ops):
        match.absorb(op)
    require_dtype(match, [own.sin, own.cos, *(each.x for each in rotations)], (*HALF_PRECISION, DType.FLOAT32))
    perm, merges_batch = _layout(match, own)
    batch, length, _, width = Permuted(own.x, perm).dims(match)
    rows = batch * length if merges_batch else length
    heads_last = [Permuted(each.x, perm).made(match) for each in rotations]
    operands = [regrouped(match, x, (1, rows, *match.dims(x)[2:])) if merges_batch else x for x in heads_last]
    tables = [regrouped(match, table, (1, rows, 1, width)) for table in (own.sin, own.cos)]
    types = [*(x.type for x in operands), NULL_TYPE, NULL_TYPE][:3]
    fused = match.make(
        "pd_op.fused_rotary_position_embedding", [*[*operands, None, None][:3], *tables, None], types, _ATTRIBUTES
    )
    return {
        each.ops[0].result: Permuted(_shaped_like(match, result, x), perm).made(match)
        for each, result, x in zip(rotations, fused.results, heads_last, strict=False)
    }


def _layout(match: Match, own: _Rotation) -> tuple[tuple[int, ...], bool]:
    """Return the permutation that puts the sequence second, and whether each sample has tables of its own."""
    dims, table = match.dims(own.x), (1, 1, 1, *match.dims(own.sin))[-4:]
    if len(dims) != 4 or 0 in dims or not isinstance(dims[3], int) or dims[3] % 4:
        raise Refusal("the kernel takes rank 4, and heads whose width is a known multiple of 4")
    if table == (1, 1, 1, *match.dims(own.cos))[-4:] and match.type(own.ops[0].result).rank == 4:
        for perm in ((0, 1, 2, 3), HEADS_SWAP):
            if table[0] in (1, dims[0]) and [table[axis] for axis in perm[1:]] == [dims[perm[1]], 1, dims[3]]:
                return perm, table[0] != 1
    raise Refusal("the tables must have a row for each position, which all heads share")


def _shaped_like(match: Match, value: Value, model: Value) -> Value:
    try:
        return regrouped(match, value, match.dims(model))
    except Refusal:
        return match.make(RESHAPE, [value, match.make("pd_op.shape64", [model])]).result


@register_pass("fuse-rope", aliases=["fused_rotary_position_embedding_pass"], options=DeviceOptions)
def fuse_rope(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse rotary position embedding that turns the halves of each head."""
    pair, single = (partial(_fuse, pairs) for pairs in (True, False))
    apply_on_device(rewriter, [rule("rope-pair", ADD)(pair), rule("rope", ADD)(single)], options)
