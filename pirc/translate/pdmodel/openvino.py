"""Rewrites the ops that OpenVINO would read without complaint and compute differently from Paddle.

Each function here looks at one op. It returns None if both engines get the op right, or the values of a form that they
both get right. If there is no such form, it raises Refusal, and the model is marked so that OpenVINO does not load it.
`python -m tools.pdmodel_cases --openvino` finds such ops.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from pirc.analysis.effects import uses_running_statistics
from pirc.decompose.layout import has_channels_last
from pirc.decompose.resizing import Resizing, may_shrink_to_one
from pirc.decompose.terms import Term
from pirc.interp.kernels import boxes
from pirc.interp.kernels.convolution import padding_pairs
from pirc.interp.kernels.resizing import repeats_pixels, samples_first_pixel
from pirc.ir import DType, Operation, Value
from pirc.ops.constants import constant_ints
from pirc.ops.dims import UNKNOWN, Dim, least
from pirc.ops.registry import base_name, op_names
from pirc.ops.tensors import Element
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal

_Form: TypeAlias = Value | tuple[Value, ...] | None
_Rewrite: TypeAlias = Callable[..., _Form]
_Pairs: TypeAlias = list[tuple[int, int]]  # the padding before and after each spatial axis
_REWRITES: dict[str, _Rewrite] = {}


def rewrite_for_openvino(rewriter: Rewriter) -> None:
    """Rewrite the ops that OpenVINO would get wrong. If one has no other form, keep OpenVINO from loading the model."""
    refused: dict[str, Operation] = {}
    for op in rewriter.program.select(lambda op: base_name(op.name) in _REWRITES):
        new = Replacement(op, rewriter)
        try:
            form = _REWRITES[base_name(op.name)](new, *op.operands)
        except Refusal as refusal:
            refused.setdefault(str(refusal), op)
            form = None
        if form is None:
            for unused in new.new_ops:  # or they would still count as users of their operands
                unused.set_operands(())
        else:
            rewriter.report.applied(op, "openvino-form", f"{op.name} takes a form that OpenVINO gets right too")
            new.replace(*(form if isinstance(form, tuple) else (form,)))
    for reason, op in refused.items():
        message = f"Paddle 2 runs this model, but OpenVINO will not load it, since it would get this {op.name} wrong"
        rewriter.report.warn(op, f"{message}: {reason}")
    if refused:
        _add_op_that_openvino_lacks(rewriter)


def _add_op_that_openvino_lacks(rewriter: Rewriter) -> None:
    """OpenVINO translates every op, even one whose result is unused. This one costs Paddle nothing."""
    last = rewriter.program.block.last
    assert last is not None
    new = Replacement(last, rewriter)
    new.make("is_empty", new.full(0, DType.FLOAT32, [1]))
    new.insert()


def _rewrites(names: str) -> Callable[[_Rewrite], _Rewrite]:
    def register(function: _Rewrite) -> _Rewrite:
        _REWRITES.update(dict.fromkeys(op_names(names), function))
        return function

    return register


def _sliced(x: Term, axes: Sequence[int], ends: Sequence[int] | Value) -> Term:
    """Keep the first elements along some axes."""
    return x.apply("slice", [0] * len(axes), ends, axes=tuple(axes), infer_flags=(1,) * len(axes), decrease_axis=())


def _padded(x: Term, pairs: _Pairs) -> Term:
    """Pad the spatial axes with zeros. OpenVINO has only `pad3d`, so an image becomes a volume for it."""
    if not any(map(any, pairs)):
        return x
    widths = [width for pair in reversed(pairs) for width in pair]
    if len(pairs) == 3:
        return x.apply("pad3d", widths, mode="constant", pad_value=0.0, data_format="NCDHW")
    return _padded(x.apply("unsqueeze", [2]), [(0, 0), *pairs]).apply("squeeze", [2])


def _explicit_padding(new: Replacement, x: Value, window: Sequence[Dim]) -> _Pairs:
    """Return an op's padding as numbers. SAME padding depends on the size of each axis that has a stride."""
    attrs, sizes = new.op.attrs, new.tensor(x).dims[2:]
    known = [1 if stride == 1 else size for size, stride in zip(sizes, attrs["strides"], strict=True)]
    if attrs["padding_algorithm"] == "SAME" and not all(isinstance(size, int) for size in (*known, *window)):
        raise Refusal("its SAME padding depends on sizes that are known only at run time")
    return padding_pairs(known, window, attrs["strides"], attrs["paddings"], attrs["padding_algorithm"])  # type: ignore[arg-type]


def _padding_attributes(pairs: _Pairs) -> dict[str, object]:
    return {"paddings": tuple(width for pair in pairs for width in pair), "padding_algorithm": "EXPLICIT"}


@_rewrites("conv2d depthwise_conv2d")
def _convolution(new: Replacement, x: Value, weights: Value) -> _Form:
    """With SAME padding, Paddle ignores the dilations, and OpenVINO does not."""
    is_dilated = new.op.attrs["padding_algorithm"] == "SAME" and max(new.op.attrs["dilations"]) > 1
    return new.again(dilations=(1, 1)) if is_dilated else None


@_rewrites("conv2d_transpose depthwise_conv2d_transpose")
def _transposed_convolution(new: Replacement, x: Value, weights: Value, output_size: Value) -> _Form:
    """OpenVINO ignores SAME, `output_padding` and `output_size`. Each only changes how much is cut from the edges."""
    attrs, has_size = new.op.attrs, constant_ints(output_size) != ()
    is_same, extras = attrs["padding_algorithm"] == "SAME", attrs["output_padding"] or (0, 0)
    if not (is_same or has_size or any(extras)):
        return None
    pairs = _explicit_padding(new, x, new.tensor(weights).dims[2:])
    # With an `output_size`, the result is made a stride too long, and sliced.
    afters = [-1 if has_size else after - extra for (_, after), extra in zip(pairs, extras, strict=True)]
    # Each row of zeros after the operand makes the result a stride longer.
    rows = [-(min(after, 0) // stride) for after, stride in zip(afters, attrs["strides"], strict=True)]
    steps = zip(pairs, afters, rows, attrs["strides"], strict=True)
    cuts = [(before, 0 if has_size else after + count * stride) for (before, _), after, count, stride in steps]
    operand = _padded(Term(new, x), [(0, count) for count in rows]).value
    dilations = (1, 1) if is_same else attrs["dilations"]
    result = new.again(operand, weights, [], output_padding=(), dilations=dilations, **_padding_attributes(cuts))
    return _sliced(Term(new, result), (2, 3), output_size).value if has_size else result


@_rewrites("pool2d pool3d max_pool2d_with_index max_pool3d_with_index")
def _pool(new: Replacement, x: Value, size_operand: Value | None = None) -> _Form:
    attrs = new.op.attrs
    given = attrs["kernel_size"] if size_operand is None else new.rewriter.types.elements(size_operand) or ()
    window = [size for size in given if isinstance(size, int)]
    if attrs["global_pooling"] or len(window) < new.tensor(x).rank - 2:
        return None  # OpenVINO refuses a window that is computed
    if attrs["adaptive"]:
        return _adaptive_pool(new, x, window) if 1 in window and max(window) > 1 else None
    is_inclusive = attrs.get("pooling_type") == "avg" and not attrs["exclusive"]
    return _inclusive_average(new, x, window) if is_inclusive else None


def _adaptive_pool(new: Replacement, x: Value, counts: Sequence[int]) -> _Form:
    """If one axis is pooled to a size of 1, OpenVINO pools all so. So that axis is reduced first, and pooled to 2."""
    if any(map(new.rewriter.is_needed, new.op.results[1:])):
        raise Refusal("it pools every axis to a size of 1 if it pools one so")
    axes = [axis for axis, count in enumerate(counts, 2) if count == 1]
    reduced = new.make("mean" if new.op.attrs.get("pooling_type") == "avg" else "max", x, axes, keepdim=True)
    counts = tuple(max(count, 2) for count in counts)
    pooled = new.again(reduced, counts) if new.op.operands[1:] else new.again(reduced, kernel_size=counts)
    return _sliced(Term(new, pooled), axes, [1] * len(axes)).value


def _inclusive_average(new: Replacement, x: Value, window: Sequence[int]) -> _Form:
    """Paddle counts as much padding after the image as there is before it. OpenVINO counts the whole window."""
    attrs, pairs = new.op.attrs, _explicit_padding(new, x, window)
    overhangs = attrs["ceil_mode"] and max(attrs["strides"]) > 1
    if not overhangs and all(after <= before for before, after in pairs):
        return None
    if overhangs and any(after < before for before, after in pairs):
        raise Refusal("it counts the padding of the last window in another way")
    counted = _padded(Term(new, x), [(before, min(before, after)) for before, after in pairs])
    uncounted = [(0, max(after - before, 0)) for before, after in pairs]
    return new.again(counted.value, exclusive=True, **_padding_attributes(uncounted))


@_rewrites("linear_interp bilinear_interp trilinear_interp bicubic_interp nearest_interp")
def _interpolation(new: Replacement, x: Value, out_size: Value | None, *others: Value | None) -> _Form:
    attrs, resizing = new.op.attrs, Resizing(new, new.op.operands, new.op.attrs)
    sizes, counts = new.tensor(x).dims[2:], new.tensor(new.op.result).dims[2:]
    method, scales = attrs["interp_method"], np.broadcast_to(attrs["scale"] or 0, len(sizes)).tolist()
    takes_first = samples_first_pixel(method, new.rewriter.table.version)
    if not resizing.is_scaled:
        scales = [0] * len(sizes)
    elif out_size is not None or others[-1] is not None or not all(map(_is_plain_scale, scales, sizes)):
        return resizing.by_formula(takes_first)
    if method == "nearest":
        is_repetition = not attrs["align_corners"] and all(map(_repeats, sizes, counts, scales))
        return None if is_repetition else resizing.by_formula(takes_first)
    # For a result of one pixel, OpenVINO samples the middle of the axis, and Paddle 2 its start.
    is_centred = not attrs["align_corners"] and (method == "bicubic" or attrs["align_mode"] == 0)
    axes = zip(resizing.axes, sizes, counts, scales, strict=True)
    shrunk = [axis for axis, size, count, scale in axes if is_centred and scale < 1 and may_shrink_to_one(size, count)]
    if not shrunk:
        return None
    if method == "bicubic" or not takes_first:
        return resizing.by_formula(takes_first)
    return new.again(resizing.with_first_pixels(shrunk))


def _is_plain_scale(scale: float, size: Dim) -> bool:
    """Whether OpenVINO applies a scale as Paddle does. It rounds sizes otherwise, and skips an axis that keeps its."""
    may_keep_size = 1 < scale < 1.5 and least(size) * (scale - 1) < 1
    return scale * 64 % 1 == 0 and not may_keep_size


def _repeats(size: Dim, count: Dim, scale: float) -> bool:
    """Whether the nearest neighbours along an axis are just each pixel several times over."""
    factor = scale or (count // size if size else 0)
    if not isinstance(factor, int | float) or factor < 1 or factor % 1:
        return False
    return bool(scale or int(factor) * size == count) and repeats_pixels(int(factor), count)


@_rewrites("batch_norm")
def _batch_norm(new: Replacement, x: Value, mean: Value, variance: Value, *affine: Value | None) -> _Form:
    """OpenVINO always uses the stored statistics, and so does Paddle 2's predictor. So the batch's own are given."""
    if uses_running_statistics(new.op.attrs.get):
        return None
    if any(map(new.rewriter.is_needed, new.op.results[3:])):
        raise Refusal("it always uses the stored statistics")
    attrs, rank = new.op.attrs, new.tensor(x).rank
    channels = rank - 1 if has_channels_last(attrs) else 1
    wide, axes = Term(new, x).cast(new.tensor(mean).dtype), [axis for axis in range(rank) if axis != channels]
    own_mean = wide.apply("mean", axes, keepdim=False)
    centred = wide - own_mean.along(channels, rank)
    own_variance = (centred * centred).apply("mean", axes, keepdim=False)
    running = []
    for stored, own in ((mean, own_mean), (variance, own_variance)):
        moved = Term(new, stored) * attrs["momentum"] + own * (1 - attrs["momentum"])
        running.append((moved.apply("assign_out_", stored) if new.op.name.endswith("_") else moved).value)
    frozen = {**attrs.entries, "is_test": True, "use_global_stats": True, "trainable_statistics": False}
    return new.make("batch_norm", x, own_mean.value, own_variance.value, *affine, **frozen), *running


@_rewrites("p_norm")
def _norm(new: Replacement, x: Value) -> _Form:
    """OpenVINO ignores `asvector`."""
    rank = new.tensor(x).rank
    if not new.op.attrs["asvector"] or rank < 2:
        return None
    norm = new.again(new.make("reshape", x, [-1]), asvector=False, axis=0, keepdim=True)
    return new.make("reshape", norm, [1] * new.tensor(new.op.result).rank)


@_rewrites("floor_divide")
def _floor_divide(new: Replacement, x: Value, y: Value) -> _Form:
    """OpenVINO does not round a quotient of floats down, and gives a quotient of two single numbers an axis."""
    result = new.tensor(new.op.result)
    if new.op.name.endswith("_") and result.dtype.is_float:
        return new.make("floor_", new.again())
    if new.op.name.endswith("_") or (result.rank and not result.dtype.is_float):
        return None
    quotient = new.make("floor", new.again()) if result.dtype.is_float else new.again()
    return quotient if result.rank else new.make("reshape", quotient, [])


@_rewrites("gather")
def _gather(new: Replacement, x: Value, index: Value, axis: Value) -> _Form:
    """Paddle takes a column of indices for a vector, and OpenVINO keeps both of its axes."""
    return new.again(x, new.make("reshape", index, [-1])) if new.tensor(index).rank == 2 else None


@_rewrites("arange")
def _range(new: Replacement, *bounds: Value) -> _Form:
    """Paddle adds a fractional step again and again, and counts the steps in the result's dtype. OpenVINO does neither.

    Paddle 2 also throws if the end lies before the start, where OpenVINO counts the steps backwards.
    """
    dtype = new.tensor(new.op.result).dtype
    first, last, stride = (next(iter(new.rewriter.types.elements(bound) or ()), UNKNOWN) for bound in bounds)
    has_whole_steps = not dtype.is_float or all(isinstance(n, int | float) and n % 1 == 0 for n in (first, stride))
    direction = stride if isinstance(stride, int | float) else 0
    if has_whole_steps and direction and _is_in_order(*(first, last)[:: 1 if direction > 0 else -1]):
        return None
    start, end, step = (Term(new, bound).apply("reshape", [1]).cast(dtype) for bound in bounds)
    if has_whole_steps:
        is_in_order = (start < end).equals(step > 0) if not direction else start < end if direction > 0 else end < start
        return new.again(start.value, is_in_order.choose(end, start).value, step.value)
    if (length := new.tensor(new.op.result).shape[0]) >= 0:
        count = Term(new, new.full(length, DType.INT64, [1]))
    else:
        count = ((end - start) / step).apply("ceil").at_least(0).cast(DType.INT64)
    steps = new.make("concat", [start.value, step.apply("expand", count.at_least(1).value).value], 0)
    sums = Term(new, steps).apply("cumsum", 0, flatten=False, exclusive=False, reverse=False)
    return _sliced(sums, [0], count.value).value


def _is_in_order(lower: Element, upper: Element) -> bool:
    """Whether a range is known not to end before it starts."""
    if isinstance(lower, int | float) and isinstance(upper, int | float):
        return lower <= upper
    low, high = (math.ceil(each) if isinstance(each, float) else each for each in (lower, upper))
    return least(high - low) >= 0


@_rewrites("prior_box")
def _prior_box(new: Replacement, features: Value, image: Value) -> _Form:
    """OpenVINO has one step for both axes, and it ignores the offset if it works the steps out itself."""
    attrs = new.op.attrs
    if attrs["step_w"] == attrs["step_h"] and (attrs["step_w"] or attrs["offset"] == 0.5):
        return None
    shapes = [(0, 0, *new.tensor(each).shape[2:]) for each in (features, image)]
    if min(map(min, shapes)) < 0:
        raise Refusal("it has one step for both axes, and no offset without a step")
    own = {key: attrs[key] for key in boxes.prior_box.__annotations__ if key in attrs}
    arrays, dtype = boxes.prior_box(*map(np.empty, shapes), **own), new.tensor(new.op.result).dtype
    return tuple(new.literal(array.ravel().tolist(), dtype, array.shape) for array in arrays)


@_rewrites("multiclass_nms3")
def _suppression(new: Replacement, bboxes: Value, scores: Value, rois_num: Value | None) -> _Form:
    """Sorting the rows again would make Paddle 2 throw whenever nothing is detected."""
    if new.tensor(scores).rank == 2:
        raise Refusal("it puts the detections of a second stage in another order")
    return None


@_rewrites("generate_proposals")
def _proposals(new: Replacement, *operands: Value) -> _Form:
    raise Refusal("it gives no row for an image without proposals, where Paddle gives a row of zeros")


@_rewrites("array_write array_length array_to_tensor slice_array slice_array_dense")
def _tensor_array(new: Replacement, array: Value, *operands: Value) -> _Form:
    """OpenVINO holds an array as the concatenation of its items, so it can only append to one and concatenate it."""
    op, name = new.op, base_name(new.op.short_name)
    if name == "array_write":
        is_right = (position := operands[1].op) is not None and position.name == "pd_op.array_length"
    elif name == "array_length":
        is_right = all((user.name, slot) == ("pd_op.array_write_", 2) for user, slot in op.result.uses)
    else:
        is_right = name == "array_to_tensor" and not op.attrs["use_stack"]
    if not is_right:
        raise Refusal("it can only append to a tensor array, and concatenate the items")
    return None
