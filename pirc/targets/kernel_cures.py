"""Cures that keep an op in oneDNN, or in float32, where leaving oneDNN altogether would be slow."""

from __future__ import annotations

from pirc.ir import DType, Value
from pirc.ops.constants import constant_scalar
from pirc.ops.registry import base_name
from pirc.rewrite.replacement import Replacement
from pirc.targets.cure import KEPT, Cure
from pirc.targets.predictor import names, only_for

CHANNELS_FIRST = {"NHWC": "NCHW", "NDHWC": "NCDHW"}
FORMAT_KEYS = ("data_format", "data_layout")
SAFE_THRESHOLD = 12  # from here on, softplus and the identity agree to the last digits of a float32
_UNARY = names("relu relu6 gelu hardswish hardsigmoid leaky_relu sigmoid silu swish tanh")


def as_pad3d(new: Cure) -> None:
    """Replace a pad of the last three axes with a `pad3d`."""
    x, paddings, number = new.op.operand(0), new.op.attrs["paddings"], constant_scalar(new.op.operands[1])
    rank = new.tensor(x).rank
    pairs = [paddings[2 * axis : 2 * axis + 2] for axis in reversed(range(rank))] + [(0, 0)] * 3
    if number is None or rank > 5 or any(map(any, pairs[3:])) or min(paddings) < 0:
        new.leave_onednn()
        return
    added = list(range(5 - rank))
    sizes = [size for pair in pairs[:3] for size in pair]
    deep = new.make("unsqueeze", x, added) if added else x
    padded = new.make("pad3d", deep, sizes, mode="constant", pad_value=float(number), data_format="NCDHW")
    new.replace(new.make("squeeze", padded, added) if added else padded)


def select_by_threshold(new: Replacement) -> None:
    """Apply a softplus's threshold with a `where`. Beyond it, the result is the operand."""
    x, attrs = new.op.operand(0), new.op.attrs
    scaled = x if attrs["beta"] == 1 else new.make("scale", x, float(attrs["beta"]))
    is_linear = new.make("greater_than", scaled, new.full(attrs["threshold"], new.tensor(x).dtype))
    new.replace(new.make("where", is_linear, x, new.again(threshold=20.0)))


def transpose_apart(new: Cure) -> None:
    """Move a matmul's transposition into an op of its own. The flags mean nothing for a vector."""
    (x, y), attrs = new.op.inputs, new.op.attrs
    rank = new.tensor(y).rank
    if rank > 1 and attrs["transpose_y"]:
        y = new.make("transpose", y, perm=(*range(rank - 2), rank - 1, rank - 2), **KEPT)
    new.replace_itself(x, y, transpose_x=attrs["transpose_x"] and new.tensor(x).rank > 1, transpose_y=False)


def count_from_the_front(new: Cure) -> None:
    """Replace the negative axes of a transpose, a slice or a split, and a split's section of -1."""
    op, x = new.op, new.op.operand(0)
    tensor = new.tensor(x)
    if "split" not in op.name:
        keys = [key for key in ("perm", "axes", "decrease_axis") if key in op.attrs]
        new.replace_itself(**{key: tuple(axis % tensor.rank for axis in op.attrs[key]) for key in keys})
        return
    (axis,) = new.predictor.numbers(op.operands[-1])
    sections = new.predictor.numbers(op.operands[1]) if op.name == "pd_op.split" else []
    if axis is None or (-1 in sections[:-1] and (None in sections or tensor.shape[axis] < 0)):
        new.leave_onednn()
        return
    known = [size for size in sections if size is not None]
    rest = tensor.shape[axis] - sum(known) - 1
    spelt = [[rest if size == -1 else size for size in known]] if -1 in sections[:-1] else op.inputs[1:-1]
    new.replace_itself(x, *spelt, axis % tensor.rank)


def normalise_rows(new: Cure) -> None:
    """Flatten a layer norm's operand to a matrix, and restore its shape afterwards."""
    if any(map(new.rewriter.is_needed, new.op.results[1:])):
        new.leave_onednn()
        return
    x, axis = new.op.operand(0), new.op.attrs["begin_norm_axis"]
    rows = new.make("flatten", x, start_axis=axis, stop_axis=new.tensor(x).rank - 1, **KEPT)
    rows = new.make("flatten", rows, start_axis=0, stop_axis=axis - 1) if axis else new.make("unsqueeze", rows, [0])
    new.replace(new.make("reshape", new.again(rows, begin_norm_axis=1), new.make("shape64", x)))


def complete_affine(new: Cure) -> None:
    """Give a norm ones for a missing scale, and zeros for a missing bias."""
    *others, scale, bias = new.op.operands
    model = scale or bias or new.op.operand(1)
    dtype = new.tensor(model).dtype
    scale = scale or new.make("full_like", model, 1.0, dtype=dtype, **KEPT)
    new.replace_itself(*others, scale, bias or new.make("full_like", model, 0.0, dtype=dtype, **KEPT))


def reshape_apart(new: Cure) -> None:
    """Replace a slice that drops its axes with one that keeps them, and a reshape."""
    new.replace(new.make("reshape", new.again(decrease_axis=()), [], **KEPT))


def put_channels_first(new: Cure) -> None:
    """Run the op in NCHW, between two transposes."""
    x = new.op.operand(0)
    rank = new.tensor(x).rank
    first = {key: CHANNELS_FIRST[new.op.attrs[key]] for key in FORMAT_KEYS if key in new.op.attrs}
    if rank < 3 or new.op.attrs.get("mode") == "all":
        new.replace_itself(**first)
        return
    to_first, to_last = (0, rank - 1, *range(1, rank - 1)), (0, *range(2, rank), 1)
    result = new.again(_transposed(new, x, to_first), **first)
    assert result.op is not None
    new.replace(new.make("transpose", result, perm=to_last), *result.op.results[1:])


def _transposed(new: Cure, x: Value, perm: tuple[int, ...]) -> Value:
    """Between two NHWC ops, even with an activation between them, the transposes cancel."""
    step = only_for(x, *_UNARY)
    undone = only_for(step.operands[0] if step else x, "pd_op.transpose")
    is_inverse = undone is not None and [undone.attrs["perm"][axis] for axis in perm] == sorted(perm)
    # Only this op may read the source, or another might overwrite it meanwhile.
    if undone is None or not is_inverse or len(undone.operand(0).uses) > 1:
        return new.make("transpose", x, perm=perm)
    return new.make(base_name(step.name), undone.operand(0), **step.attrs.entries) if step else undone.operand(0)


def equalise_ranks(new: Cure) -> None:
    """Give both operands of a binary op as many axes as its result has."""
    rank = new.tensor(new.op.result).rank
    lacking = [list(range(rank - new.tensor(operand).rank)) for operand in new.op.inputs]
    pairs = zip(new.op.inputs, lacking, strict=True)
    new.replace_itself(*[new.make("unsqueeze", operand, axes, **KEPT) if axes else operand for operand, axes in pairs])


def fill_in_float64(new: Cure) -> None:
    """Make a `full` in float64 and cast it, so that oneDNN is not given it."""
    wide = new.full(new.op.attrs["value"], DType.FLOAT64, new.tensor(new.op.result).shape)
    new.replace(new.make("cast", wide, dtype=DType.FLOAT32, **KEPT))


def pad_beforehand(new: Cure) -> None:
    """Move a convolution's padding into a pad before it."""
    op, paddings = new.op, list(new.op.attrs["paddings"])
    if new.tensor(op.operand(0)).rank != 4 or min(paddings) < 0:
        new.leave_onednn()
        return
    top, bottom, left, right = paddings if len(paddings) == 4 else [size for size in paddings for _ in range(2)]
    deep = new.make("unsqueeze", op.operand(0), [2])
    padded = new.make("pad3d", deep, [left, right, top, bottom, 0, 0], mode="constant", pad_value=0.0, **KEPT)
    new.replace_itself(new.make("squeeze", padded, [2], **KEPT), paddings=(0, 0))


def with_spare_row(new: Cure) -> None:
    """Give an op that treats each row by itself one more row, so that it never sees an empty tensor."""
    x = new.op.operand(0)
    tensor = new.tensor(x)
    longer = new.make("concat", [x, new.full(0, tensor.dtype, (1, *tensor.shape[1:]))], 0, **KEPT)
    # Unlike `slice`, this one never runs in oneDNN.
    new.replace(new.make("strided_slice", new.again(longer), [0], [-1], [1], axes=(0,), **KEPT))


def convolve_without_cache(new: Cure) -> None:
    """Compute a convolution with ops that do not keep their filter from one run to the next."""
    op, attrs = new.op, new.op.attrs
    x, weight, result = (new.tensor(value) for value in (op.operand(0), op.operand(1), op.result))
    is_usual = x.rank == 4 and attrs["padding_algorithm"] == "EXPLICIT" and len(attrs["paddings"]) == 2
    if not is_usual or -1 in weight.shape[1:] or new.predictor.may_be_empty(op.operand(0)):
        new.leave_onednn()
    elif op.name == "pd_op.conv2d_transpose" and not new.predictor.numbers(op.operands[2]):
        _transpose_as_volume(new)
    elif op.name != "pd_op.conv2d_transpose" and weight.shape[0] > 0:
        _multiply_patches(new, weight.shape, result.shape)
    else:
        new.leave_onednn()


def _transpose_as_volume(new: Cure) -> None:
    """Run a 2-D transposed convolution as a 3-D one, which oneDNN is not given."""
    attrs = new.op.attrs
    x, weight = (new.make("unsqueeze", operand, [2]) for operand in new.op.inputs[:2])
    deep = {key: (first, *attrs[key]) for key, first in (("strides", 1), ("paddings", 0), ("dilations", 1))}
    extra = (0, *attrs["output_padding"]) if attrs["output_padding"] else ()
    volume = new.make(
        "conv3d_transpose", x, weight, groups=attrs["groups"], output_padding=extra, output_size=(), **deep
    )
    new.replace(new.make("squeeze", volume, [2]))


def _multiply_patches(new: Cure, filter_shape: tuple[int, ...], result_shape: tuple[int, ...]) -> None:
    (x, weight), attrs, (width, depth, *window) = new.op.inputs, new.op.attrs, filter_shape
    if result_shape[2:].count(-1) == 2:
        new.leave_onednn()
        return
    groups, inner = attrs["groups"], depth * window[0] * window[1]
    steps = {key: attrs[key] for key in ("strides", "dilations")}
    patches = new.make("unfold", x, kernel_sizes=tuple(window), paddings=attrs["paddings"] * 2, **steps)
    # A reshape is a copy in oneDNN, and such a filter mostly comes from one.
    source = only_for(weight, "pd_op.reshape")
    if source is not None and not new.rewriter.ordering.writes(source.operand(0)).ops:
        weight = source.operand(0)
    rows = new.make("reshape", weight, [1, groups, width // groups, inner])
    product = new.make("matmul", rows, new.make("reshape", patches, [0, groups, inner, -1]))
    new.replace(new.make("reshape", product, [0, width, *result_shape[2:]]))


def select_by_sign(new: Cure) -> None:
    """Replace a prelu that has one slope with one that has a slope for each channel, or with a `where`."""
    x, slope = new.op.inputs
    tensor = new.tensor(x)
    if tensor.rank >= 2 and tensor.shape[1] > 1:
        new.replace_itself(x, new.make("expand", slope, [tensor.shape[1]]), mode="channel", data_format="NCHW")
        return
    is_positive = new.make("greater_than", x, new.full(0, tensor.dtype))
    new.replace(new.make("where", is_positive, x, new.make("multiply", x, new.make("reshape", slope, []))))


def add_bias_apart(new: Cure) -> None:
    """Replace an fc with one that has no bias, and an add."""
    x, weight, bias = new.op.inputs
    if weight not in new.predictor.constants:
        new.leave_onednn()
        return
    total = new.make("add", new.again(x, weight, None, activation_type=""), bias)
    activation = new.op.attrs.get("activation_type")
    new.replace(new.make(activation, total) if activation else total)
