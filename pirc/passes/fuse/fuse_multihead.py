"""Fuse self-attention with its three projections, whether they are apart or packed in one layer.

join_heads(attention(heads(x·wq + bq), heads(x·wk + bk), heads(x·wv + bv)))   →   multihead_matmul(x, w, b, mask)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pirc.ir import DType, Operation, Program, Value
from pirc.ops.dims import Dim
from pirc.passes.fuse.attention import HEADS_SWAP, MATMUL, Attention, attention_before
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device, require_dtype
from pirc.passes.fuse.operands import Permuted, piece_of, sole_user
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import REGROUPINGS, RESHAPE, SLICE, TRANSPOSE, producer, regrouped
from pirc.patterns import Match, Refusal, rule
from pirc.rewrite.rewriter import Rewriter

_THREADS = 1024  # one for each column, or for each pair of them
_PACKED = (2, 0, 3, 1, 4)  # from [batch, sequence, 3, head, column] to [3, batch, head, sequence, column]
_FLAGS = {"transpose_k": True, "transpose_q": False, "transpose_v": False}


class _Projection(NamedTuple):
    """The columns of `x · weight + bias` that begin at `start`."""

    x: Value
    weight: Value
    bias: Value
    start: int


def _multihead(match: Match, product: Operation) -> dict[Value, Value] | None:
    if (found := attention_before(match, product)) is None:
        return None
    batch, heads, length, head_width = found.q.dims(match)
    if not (isinstance(heads, int) and isinstance(head_width, int)):
        raise Refusal("the number of heads and their width must be known")
    width = heads * head_width
    if width > _THREADS * (2 if heads % 2 == head_width % 2 == 0 else 1):
        raise Refusal(f"{heads} heads of {head_width} are too wide for the kernel")
    parts = [_projection(match, operand, width) for operand in found[:3]]
    x = parts[0].x
    if any(part.x is not x for part in parts) or match.dims(x) != (batch, length, width):
        raise Refusal(f"q, k and v are not projections of one [batch, sequence, {width}] tensor")
    tensors = [x, *(each for part in parts for each in part[1:3]), *filter(None, [found.mask])]
    require_dtype(match, tensors, (DType.FLOAT16, DType.FLOAT32))
    if found.mask is None and match.type(x).dtype is DType.FLOAT16:
        raise Refusal("the float16 kernel needs a mask")
    joined = _joined_heads(match, product.result, match.dims(x))
    weight = _packed(match, [(part.weight, part.start) for part in parts], width, (width, 3, width))
    bias = _packed(match, [(part.bias, part.start) for part in parts], width, (3, width))
    attrs = {"alpha": found.factor, "head_number": heads, **_FLAGS}
    return {joined: match.make("pd_op.multihead_matmul", [x, weight, bias, _mask(match, found, x)], None, attrs).result}


def _projection(match: Match, operand: Permuted, width: int) -> _Projection:
    value, start, layout, dims = operand.value, 0, HEADS_SWAP, operand.dims(match)
    if (piece := piece_of(match, value)) and match.type(piece.whole).rank == 5:
        operand = Permuted(piece.whole, (piece.axis, *(axis + (axis >= piece.axis) for axis in operand.perm)))
        _absorb(match, piece.ops)
        while transpose := producer(operand.value, TRANSPOSE):
            match.absorb(transpose)
            operand = operand.behind(transpose)
        value, start, layout = operand.value, piece.start * width, _PACKED  # type: ignore[assignment]
    reshape = producer(value, *REGROUPINGS)
    if operand.perm != layout or reshape is None or match.dims(reshape.operand(0))[:-1] != (dims[0], dims[2]):
        raise Refusal(f"{value} is not a layer's result, cut into heads")
    match.absorb(reshape)
    value = reshape.operand(0)
    if (piece := piece_of(match, value)) and piece.axis == 2 == match.type(piece.whole).rank - 1:
        _absorb(match, piece.ops)
        value, start = piece.whole, start + piece.start
    return _Projection(*_layer(match, value), start)


def _absorb(match: Match, ops: Sequence[Operation]) -> None:
    for op in ops:
        match.absorb(op)


def _layer(match: Match, value: Value) -> tuple[Value, Value, Value]:
    add = producer(value, "pd_op.add")
    for product, bias in (add.inputs, add.inputs[::-1]) if add else ():
        matmul = producer(product, MATMUL)
        if add and matmul and not matmul.attrs.get("transpose_x") and not matmul.attrs.get("transpose_y"):
            x, weight = matmul.inputs
            if match.type(weight).rank == 2 and match.shape(bias) == match.shape(weight)[1:] != (-1,):
                _absorb(match, [add, matmul])
                return x, weight, bias
    raise Refusal(f"{value} does not come from a matmul and a bias")


def _joined_heads(match: Match, result: Value, dims: Sequence[Dim]) -> Value:
    transpose = sole_user(result, TRANSPOSE)
    reshape = sole_user(transpose.result, *REGROUPINGS) if transpose else None
    if not (transpose and reshape and transpose.attrs["perm"] == HEADS_SWAP and match.dims(reshape.result) == dims):
        raise Refusal("no transpose and reshape join the heads again")
    _absorb(match, [transpose, reshape])
    return reshape.result


def _packed(match: Match, parts: list[tuple[Value, int]], width: int, dims: Sequence[int]) -> Value:
    """Put the columns for q, k and v side by side. `simplify` or the predictor later folds the ops that do this."""
    first, axis = parts[0][0], len(dims) - 2
    if parts != [(first, index * width) for index in range(3)] or match.shape(first)[-1] != 3 * width:
        columns = [_columns(match, value, axis, start, width) for value, start in parts]
        first = match.make("pd_op.concat", [columns, match.make_constant(axis, DType.INT32)]).result
    return match.make(RESHAPE, [first, match.make_constant(dims)]).result


def _columns(match: Match, value: Value, axis: int, start: int, count: int) -> Value:
    if match.shape(value)[axis] == count:
        return value
    bounds = [match.make_constant([start]), match.make_constant([start + count])]
    return match.make(SLICE, [value, *bounds], None, {"axes": (axis,), "decrease_axis": (), "infer_flags": (1,)}).result


def _mask(match: Match, found: Attention, x: Value) -> Value | None:
    """Expand the mask to the full shape of the scores.

    The kernel guesses the layout of a smaller mask from its size, and guesses wrongly if the batch size equals the
    sequence length.
    """
    if found.mask is None or match.dims(found.mask) == found.scores:
        return found.mask
    mask = regrouped(match, found.mask, (1, 1, 1, 1, *match.dims(found.mask))[-4:])
    if len(known := [size for size in found.scores if isinstance(size, int)]) == 4:
        return match.make("pd_op.expand", [mask, match.make_constant(known)]).result
    sizes = match.make("pd_op.shape64", [x]).result
    batch, length = (_columns(match, sizes, 0, axis, 1) for axis in (0, 1))
    items = [batch, match.make_constant(match.shape(found.q.value)[found.q.perm[1]], DType.INT64), length, length]
    shape = match.make("pd_op.concat", [items, match.make_constant(0, DType.INT32)]).result
    return match.make("pd_op.expand", [mask, shape]).result


@register_pass("fuse-multihead", aliases=["multihead_matmul_fuse_pass"], options=DeviceOptions)
def fuse_multihead(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse self-attention and its projections into multihead_matmul."""
    with rewriter.assuming_no_empty_input():
        apply_on_device(rewriter, [rule("multihead-matmul", MATMUL)(_multihead)], options)
