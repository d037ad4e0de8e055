"""What each op does with the axes of its operands, written with labels as in `einsum`.

Axes with one label are paired. An integer or a tuple labels an axis that the op keeps, working on each of its positions
apart. A string labels axes that it pairs and then sums over. None labels an axis that it works along.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import Operation
from pirc.ops.checks import Mismatch, Undecided, axes_in, axis_in, channel_axis
from pirc.ops.registry import base_name, op_names
from pirc.ops.tensors import Tensor, Vector
from pirc.ops.traits import ELEMENTWISE

Labels = list[Hashable]


class Axes(NamedTuple):
    """The labels of an op's first operands, with a `vec` laid out item by item. It works along all the other axes."""

    labels: Sequence[Labels]
    broadcasting: Sequence[int] | None = ()  # the operands in which a size of 1 is broadcast; None for all
    wants_batch_first: bool = False


_Rule = Callable[[Operation, Sequence[Any]], Axes]
_RULES: dict[str, _Rule] = {}
# They take a batch, and list what they find in all its samples along one axis.
RAGGED = op_names("multiclass_nms3 matrix_nms generate_proposals")
# They read no element of their first operand.
SHAPE_READERS = op_names("shape shape64 numel full_like empty_like full_batch_size_like")


def axes_of(op: Operation, operands: Sequence[Any]) -> Axes | None:
    """Label the axes of an op's operands. Returns None if pirc does not know what the op does with them."""
    rule = _RULES.get(base_name(op.name)) or (_elementwise if op.name in ELEMENTWISE else None)
    try:
        return rule(op, operands) if rule else None
    except (Mismatch, Undecided, AttributeError, LookupError, TypeError):
        return None


def tensors_in(operands: Iterable[Any]) -> list[Any]:
    """The operands, with each `vec` laid out item by item."""
    return [item for operand in operands for item in (operand if isinstance(operand, Vector) else [operand])]


def _rule(names: str) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        _RULES.update(dict.fromkeys(op_names(names), rule))
        return rule

    return register


def _along(x: Tensor | None, axes: Iterable[int] = ()) -> Labels:
    """Labels that count from the last axis, as broadcasting does."""
    rank, worked = x.rank if x else 0, set(axes)
    return [None if axis in worked else axis - rank for axis in range(rank)]


def _own(x: Tensor, axes: Iterable[int] = ()) -> Labels:
    """Labels that pair with no other operand's."""
    return [label and ("own", label) for label in _along(x, axes)]


def _setting(op: Operation, operands: Sequence[Any], slot: int, *keys: str) -> Any:
    """Return a setting that is an operand in some versions of Paddle, and an attribute in others."""
    return operands[slot] if slot < len(operands) else next(op.attrs[key] for key in (*keys, "") if key in op.attrs)


@_rule("isnan isinf isfinite complex real imag angle broadcast_tensors")
def _elementwise(op: Operation, operands: Sequence[Any]) -> Axes:
    labels = [_along(x) for x in tensors_in(operands)]
    return Axes(labels, range(1, len(labels)) if op.name.endswith("_") or "masked" in op.name else None)


@_rule("where add_n atan2 isclose nextafter gammaincc")
def _same_shapes(op: Operation, operands: Sequence[Any]) -> Axes:
    """Paddle's Python API expands the operands of these, and their kernels take one shape."""
    return Axes([_along(x) for x in tensors_in(operands[: 2 if op.short_name == "isclose" else None])])


@_rule(
    "transpose unsqueeze squeeze dropout prelu as_real as_complex one_hot embedding sequence_mask diag_embed "
    "memcpy memcpy_h2d memcpy_d2h print share_data shadow_feed quantize_linear dequantize_linear"
)
def _keeps_all(op: Operation, operands: Sequence[Any]) -> Axes:
    return Axes([_along(operands[0])])


@_rule("stack")
def _stack(op: Operation, operands: Sequence[Any]) -> Axes:
    return Axes([_along(x) for x in operands[0]])


@_rule("concat")
def _concat(op: Operation, operands: Sequence[Any]) -> Axes:
    axis = _setting(op, operands, 1, "axis")
    return Axes([_along(x, [axis_in(axis, x.rank)]) for x in operands[0]])


@_rule(
    "sum nansum mean max min amax amin prod all any logsumexp p_norm frobenius_norm argmax argmin var std median "
    "nanmedian"
)
def _reduction(op: Operation, operands: Sequence[Any]) -> Axes:
    x, is_whole = operands[0], any(op.attrs.get(key) for key in ("reduce_all", "flatten", "asvector"))
    axes = [] if is_whole else axes_in(_setting(op, operands, 1, "axis"), x.rank)
    return Axes([_along(x, axes or range(x.rank))])


@_rule(
    "softmax log_softmax argsort topk kthvalue mode cumprod cummax cummin logcumsumexp flip roll unbind unstack "
    "repeat_interleave norm maxout slice strided_slice fft_r2c fft_c2c fft_c2r frame"
)
def _along_attribute(op: Operation, operands: Sequence[Any]) -> Axes:
    x, listed = operands[0], _setting(op, (), 0, "axis", "axes", "dim")
    return Axes([_along(x, range(x.rank) if op.attrs.get("flatten") else axes_in(listed, x.rank) or range(x.rank))])


@_rule("cumsum split split_with_num")
def _along_operand(op: Operation, operands: Sequence[Any]) -> Axes:
    x, axis = operands[0], _setting(op, operands, 2 if op.short_name == "split" else 1, "axis")
    return Axes([_along(x, range(x.rank) if op.attrs.get("flatten") else axes_in(axis, x.rank))])


@_rule("tile")
def _tile(op: Operation, operands: Sequence[Any]) -> Axes:
    x, repeats = operands[0], [item for each in tensors_in(operands[1:]) for item in each.values]
    return Axes([_along(x, [axis for axis, count in enumerate(repeats, x.rank - len(repeats)) if count != 1])])


@_rule("pad")
def _pad(op: Operation, operands: Sequence[Any]) -> Axes:
    return Axes([_along(operands[0], [index // 2 for index, width in enumerate(op.attrs["paddings"]) if width])])


@_rule("diagonal trace")
def _diagonal(op: Operation, operands: Sequence[Any]) -> Axes:
    x = operands[0]
    return Axes([_along(x, axes_in([op.attrs["axis1"], op.attrs["axis2"]], x.rank))])


@_rule("tril triu inverse det cholesky")
def _matrices(op: Operation, operands: Sequence[Any]) -> Axes:
    x = operands[0]
    return Axes([_along(x, [x.rank - 2, x.rank - 1])])


@_rule("layer_norm rms_norm fc swiglu stft")
def _rows(op: Operation, operands: Sequence[Any]) -> Axes:
    x = operands[0]
    last = -len(op.attrs.get("normalized_shape") or [0])
    begin = axis_in(op.attrs.get("begin_norm_axis", op.attrs.get("in_num_col_dims", last)), x.rank)
    alike = [each if isinstance(each, Tensor) and each.rank == x.rank > 2 else None for each in operands[1:]]
    return Axes([_along(each, range(begin, x.rank)) for each in (x, *alike)])


@_rule("batch_norm sync_batch_norm")
def _batch_norm(op: Operation, operands: Sequence[Any]) -> Axes:
    x, attrs, is_fixed = operands[0], op.attrs, uses_running_statistics(op.attrs.get)
    return Axes([_along(x, [channel_axis(attrs.get("data_format", "NCHW"), x.rank)] if is_fixed else range(x.rank))])


# For each op on a batch of images, the operands that have the batch.
_IMAGE_OPS = {
    **dict.fromkeys(
        op_names(
            "conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose depthwise_conv2d_transpose pool2d pool3d "
            "lp_pool2d max_pool2d_with_index max_pool3d_with_index nearest_interp linear_interp bilinear_interp "
            "trilinear_interp bicubic_interp pad3d pixel_shuffle pixel_unshuffle channel_shuffle unfold fold "
            "group_norm instance_norm affine_channel"
        ),
        (0,),
    ),
    **dict.fromkeys(op_names("grid_sample unpool unpool3d yolo_box multiclass_nms3 matrix_nms"), (0, 1)),
    "pd_op.deformable_conv": (0, 1, 3),
    "pd_op.generate_proposals": (0, 1, 2),
}


@_rule(" ".join(_IMAGE_OPS))
def _images(op: Operation, operands: Sequence[Any]) -> Axes:
    slots = _IMAGE_OPS[base_name(op.name)]
    labels: list[Labels] = [[0] if slot in slots else [] for slot in range(slots[-1] + 1)]
    # All but a convolution work on each channel apart, and a model may keep part of its batch there.
    if any(word in op.name for word in ("pool", "interp", "pad3d")) and op.attrs.get("data_format", "NC")[1] == "C":
        labels = [[0, 1] if each else [] for each in labels]
    return Axes(labels, wants_batch_first=True)


@_rule("matmul bmm mv linear_v2")
def _matmul(op: Operation, operands: Sequence[Any]) -> Axes:
    def labels(x: Tensor, last: Labels, is_swapped: object) -> Labels:
        return [*_along(x)[:-2], *(last[::-1] if is_swapped else last)] if x.rank > 1 else ["inner"]

    swaps = op.attrs.get("transpose_x"), op.attrs.get("transpose_y") or op.attrs.get("transpose_weight")
    both = [labels(operands[0], [-2, "inner"], swaps[0]), labels(operands[1], ["inner", -1], swaps[1])]
    return Axes(both, () if op.short_name == "bmm" else None)


@_rule("einsum")
def _einsum(op: Operation, operands: Sequence[Any]) -> Axes:
    terms, kept = op.attrs["equation"].replace(" ", "").split("->")

    def named(letters: str) -> Labels:
        return [(letter,) if letter in kept else letter for letter in letters]

    labels = []
    for term, x in zip(terms.split(","), operands[0], strict=True):
        before, _, after = term.partition("...")
        spare = range(len(before + after) - x.rank, 0)
        labels.append([*named(before), *(axis if "..." in kept else None for axis in spare), *named(after)])
    return Axes(labels, None)


@_rule("flash_attn")
def _attention(op: Operation, operands: Sequence[Any]) -> Axes:
    return Axes([[0], [0], [0], [], [0] if operands[4] else []], (4,), wants_batch_first=True)


@_rule("rnn")
def _recurrent(op: Operation, operands: Sequence[Any]) -> Axes:
    states, weights = operands[1:3]
    by_sample: Labels = [None, 0]
    return Axes([by_sample, *(by_sample for _ in states), *([] for _ in weights), [0]])


@_rule("gather index_select")
def _gather(op: Operation, operands: Sequence[Any]) -> Axes:
    x = operands[0]
    return Axes([_along(x, [axis_in(_setting(op, operands, 2, "axis"), x.rank)]), _own(operands[1])])


@_rule("gather_nd")
def _gather_nd(op: Operation, operands: Sequence[Any]) -> Axes:
    x, index = operands
    return Axes([_along(x, range(index.dims[-1])), _own(index, [index.rank - 1])])


@_rule("take_along_axis index_sample")
def _take(op: Operation, operands: Sequence[Any]) -> Axes:
    x, index = operands
    return Axes([_along(x, [axis_in(op.attrs.get("axis", 1), x.rank)]), _along(index)])


@_rule("put_along_axis cross_entropy_with_softmax")
def _all_along_one(op: Operation, operands: Sequence[Any]) -> Axes:
    axis = axis_in(op.attrs["axis"], operands[0].rank)
    return Axes([_along(x, [axis]) for x in operands if x.rank == operands[0].rank])


@_rule("set_value set_value_with_tensor")
def _set_value(op: Operation, operands: Sequence[Any]) -> Axes:
    x = operands[0]
    target, dropped = _along(x, axes_in(op.attrs["axes"], x.rank)), axes_in(op.attrs["decrease_axes"], x.rank)
    part = [label for axis, label in enumerate(target) if axis not in dropped]
    if "tensor" not in op.name or op.attrs["none_axes"]:
        return Axes([target])
    rank = operands[1].rank
    return Axes([target, [*[None] * rank, *part][-rank:] if rank else []], (1,))
