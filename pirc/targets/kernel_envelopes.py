"""The cases in which each of oneDNN's kernels is right. An op that has no envelope here is never left to oneDNN."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from pirc.ir import Block, DType, Operation, Value
from pirc.ops import traits
from pirc.ops.dims import Dim, least
from pirc.ops.registry import base_name
from pirc.ops.structure import FULL
from pirc.ops.tensors import Tensor, declared_shape
from pirc.targets import faults, interpolation
from pirc.targets import kernel_cures as cures
from pirc.targets.cure import Cure
from pirc.targets.faults import Breach, Fault, unknown
from pirc.targets.predictor import Predictor, dtype_of, items_of, names

# Gets the op and its first operand, and yields whatever may lie outside.
Envelope: TypeAlias = Callable[[Operation, Tensor, Predictor], Iterator[Breach]]
ENVELOPES: dict[str, Envelope] = {}

MOST_RANK = 6
NARROWER_RANKS = {"pd_op.prelu": range(6), **dict.fromkeys(names("add_n flatten squeeze"), range(1, 7))}
# In Paddle 3.3 these return before they reach oneDNN if there are no elements.
TAKE_EMPTY = names("abs add elu exp gelu hardswish leaky_relu multiply relu relu6 sigmoid sqrt subtract swish tanh")
# These only move elements, so they are right on int8 and uint8 too.
MOVE_BYTES = names("concat shape slice split split_with_num transpose")
_LEAVE_RESULTS_EMPTY = names("layer_norm lrn")  # all but the first, which folding cannot store
_BY_ROWS = names("conv2d conv2d_transpose conv3d depthwise_conv2d fc matmul")
_FAR = 1 << 30  # a bound beyond any size
# These give the same for a number as for a list of one.
_RANK_BLIND = names("reshape flatten if expand tile full_with_tensor arange")


def envelope(op_names: str) -> Callable[[Envelope], Envelope]:
    """Return a decorator that declares the envelope of these ops and of their inplace variants."""

    def declare(function: Envelope) -> Envelope:
        ENVELOPES.update(dict.fromkeys(names(op_names), function))
        return function

    return declare


def kernel_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the first breach of each op that oneDNN would be given."""
    for op in predictor.ops:
        if predictor.is_placed(op) and not _falls_back(op) and (breach := next(_breaches(op, predictor), None)):
            yield breach
    if predictor.target.has_onednn:
        yield from _channels_last_models(predictor)
        for op in predictor.find(FULL):
            if dtype_of(op.result) is DType.FLOAT32 and len(declared_shape(op.result)) > MOST_RANK:
                yield Breach(op, faults.RANK, cures.fill_in_float64)


def _channels_last_models(predictor: Predictor) -> Iterator[Breach]:
    """Paddle takes all of a model for NHWC if the first op that has a format says so, in oneDNN or not."""
    decided: set[Block | None] = set()
    has_image = any(
        (x := predictor.tensor(op.result)) and x.rank > 2 for op in predictor.ops if predictor.is_placed(op)
    )
    for op in predictor.ops:
        key = next((key for key in cures.FORMAT_KEYS if key in op.attrs), None)
        is_folded = bool(op.results) and op.result in predictor.constants  # in a program of its own
        if key and op.attrs[key] == "NHWC" and (is_folded or op.block not in decided) and not predictor.is_placed(op):
            yield Breach(op, faults.CHANNELS_LAST, cures.put_channels_first, has_image)
        elif not is_folded and (key or (op.name == "pd_op.transpose" and predictor.is_placed(op))):
            is_fused_away = predictor.fuser.nodes[op].kind in ("fused_matmul", "shuffle_channel")
            decided.update([] if is_fused_away else [op.block])


def _falls_back(op: Operation) -> bool:
    """Paddle itself hands these to its own kernel, once it has seen their attributes."""
    if base_name(op.name) == "pd_op.cast":
        return dtype_of(op.result) not in (DType.FLOAT32, DType.BFLOAT16)
    return op.name == "pd_op.pad3d" and op.attrs["mode"] != "constant"


def _leave(op: Operation, fault: Fault, is_certain: bool = True) -> Breach:
    return Breach(op, fault, Cure.leave_onednn, is_certain and bool(fault.symptom))


def _breaches(op: Operation, predictor: Predictor) -> Iterator[Breach]:
    name, dtype = base_name(op.name), dtype_of(op.operands[0])
    operands = [item for value in op.inputs for item in items_of(value)]
    x = predictor.tensor(operands[0])
    if name in (interpolation.NEAREST, interpolation.BILINEAR) and predictor.target.version == "3.3":
        yield Breach(op, faults.INTERPOLATION, interpolation.cure)
    if name not in ENVELOPES or x is None:
        yield _leave(op, unknown("this op" if x else "an operand of unknown rank"))
        return
    if dtype in (DType.INT8, DType.UINT8) and name not in MOVE_BYTES:
        yield _leave(op, faults.BYTE_KERNEL, name in names("add multiply subtract"))
    ranks = [tensor.rank for value in (*operands, op.result) if (tensor := predictor.tensor(value))]
    if max(ranks) > MOST_RANK or x.rank not in NARROWER_RANKS.get(name, [x.rank]):
        yield _leave(op, faults.RANK)
    if name in _LEAVE_RESULTS_EMPTY and op.result in predictor.constants:
        yield _leave(op, faults.FOLDED_NORM, name == "pd_op.layer_norm")
    yield from _emptiness(op, x, predictor)
    if op.attrs.get("data_format") in cures.CHANNELS_FIRST:
        yield Breach(op, faults.CHANNELS_LAST, cures.put_channels_first, x.rank > 2 and name != "pd_op.prelu")
    yield from ENVELOPES[name](op, x, predictor)


def _emptiness(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    name, facts = base_name(op.name), predictor.context.table.facts(op)
    data = [value for slot, value in enumerate(op.operands) if facts and slot not in facts.mutable_attributes]
    empty = list(filter(predictor.may_be_empty, [*data, op.result]))
    # A concat passes over its empty items, if it has another.
    if name == "pd_op.concat" and any(min(declared_shape(item), default=1) > 0 for item in items_of(op.operands[0])):
        return
    if not empty or (name in TAKE_EMPTY and predictor.target.version == "3.3"):
        return
    is_certain = any(_has_no_rows(value, predictor) for value in empty)
    is_by_rows = name in _BY_ROWS and empty == [op.operands[0], op.result] and x.rank >= 2 and min(x.shape[1:]) > 0
    if name == "pd_op.matmul":
        y = predictor.tensor(op.operands[1])
        is_by_rows &= y is not None and y.rank == 2 and not op.attrs["transpose_x"]
    fault = faults.SLICE_BOUNDS if name == "pd_op.slice" and empty == [op.result] else faults.EMPTY_TENSOR
    yield Breach(op, fault, cures.with_spare_row if is_by_rows else Cure.leave_onednn, is_certain)


def _has_no_rows(value: Value | None, predictor: Predictor) -> bool:
    return (tensor := predictor.tensor(value)) is not None and 0 in tensor.dims


@envelope(
    "abs add_n cast clip concat elu exp flatten gelu hardswish leaky_relu log_softmax lrn matmul_with_flatten max mean "
    "min relu relu6 reshape round scale shape sigmoid softmax sqrt squeeze stack swish tanh"
)
def _any_attributes(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    yield from ()


@envelope("add subtract multiply divide")
def _arithmetic(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    """The kernel has short cuts for the broadcasts of two models, which others fall into."""
    y, result = predictor.tensor(op.operands[1]), predictor.tensor(op.result)
    if y is None or result is None:
        yield _leave(op, unknown("an operand of unknown rank"))
        return
    if base_name(op.name) == "pd_op.divide" and x.dims != result.dims:
        yield _leave(op, unknown("a division whose numerator is broadcast"))
    lower, higher = sorted((x, y), key=lambda tensor: tensor.rank)
    if 2 <= lower.rank < higher.rank == 4 and may_be_one(higher.dims[2]) and lower.dims[-2] not in (1, higher.dims[2]):
        is_larger = higher.dims[2] == 1 and (1,) * (4 - lower.rank) + lower.dims == result.dims
        is_certain = is_larger and higher.dims[:2] + higher.dims[3:] == result.dims[:2] + result.dims[3:]
        yield Breach(op, faults.LOWER_RANK, cures.equalise_ranks, is_certain and lower.dims[0] != 1)
    if base_name(op.name) == "pd_op.subtract" and result.rank == 3 and result.dims not in (x.dims, y.dims):
        is_square = x.dims == (result.dims[0], 1, result.dims[1]) and y.dims == (*result.dims[:2], 1)
        yield from [] if is_square else [_leave(op, unknown("a subtraction that broadcasts both operands"))]


@envelope("sum")
def _sum(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if op.attrs["dtype"] not in (DType.UNDEFINED, x.dtype):
        yield _leave(op, faults.SUM_DTYPE)


@envelope("softplus")
def _softplus(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if op.attrs["threshold"] < cures.SAFE_THRESHOLD:
        yield Breach(op, faults.SOFTPLUS_THRESHOLD, cures.select_by_threshold)


@envelope("mish")
def _mish(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if op.attrs["lambda"] < cures.SAFE_THRESHOLD:
        yield _leave(op, unknown("a mish with a low threshold"))


@envelope("prelu")
def _prelu(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if op.attrs["mode"] == "element":
        yield _leave(op, unknown("a prelu with a slope for each element"))


@envelope("pad")
def _pad(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    yield Breach(op, faults.PAD, cures.as_pad3d)


@envelope("pad3d")
def _pad3d(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    sizes = predictor.context.types.elements(op.operands[1])
    if sizes is None or any(isinstance(size, float) or least(size) < 0 for size in sizes):
        yield _leave(op, faults.NEGATIVE_PADDING, any((size or 0) < 0 for size in predictor.numbers(op.operands[1])))


@envelope("matmul")
def _matmul(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    y = predictor.tensor(op.operands[1])
    if y is None:
        yield _leave(op, unknown("an operand of unknown rank"))
    elif (x.rank == 1 and op.attrs["transpose_x"]) or (y.rank == 1 and op.attrs["transpose_y"]):
        yield Breach(op, faults.THIN_MATMUL, cures.transpose_apart)
    elif op.attrs["transpose_y"] and may_be_one(y.dims[-1]) and y.dims[-2] != 1:
        yield Breach(op, faults.THIN_MATMUL, cures.transpose_apart, y.dims[-1] == 1 and max(x.rank, y.rank) > 2)


def may_be_one(size: Dim) -> bool:
    """Whether a size is 1 at some size of the inputs."""
    return size == 1 or (not isinstance(size, int) and least(size) <= 1)


@envelope("fc")
def _linear(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    """The kernel holds on to the buffers that its weight and its bias had in the first run."""
    if not predictor.constants.issuperset(op.inputs[1:]):
        yield Breach(op, faults.COMPUTED_BIAS, cures.add_bias_apart if op.operands[2] else Cure.leave_onednn)


@envelope("transpose")
def _transpose(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if min(op.attrs["perm"], default=0) < 0:
        yield Breach(op, faults.NEGATIVE_AXIS, cures.count_from_the_front)


@envelope("split split_with_num")
def _split(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    sections = predictor.numbers(op.operands[1])[:-1] if op.name == "pd_op.split" else []
    (axis,) = predictor.numbers(op.operands[-1])
    if axis is None or any(number is not None and number < 0 for number in [*sections, axis]):
        yield Breach(op, faults.NEGATIVE_AXIS, cures.count_from_the_front, axis is not None)


@envelope("slice")
def _slice(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if min(op.attrs["axes"], default=0) < 0:
        yield Breach(op, faults.NEGATIVE_AXIS, cures.count_from_the_front)
    starts, ends = (predictor.numbers(each) for each in op.operands[1:])
    for axis, start, end in zip(op.attrs["axes"], starts, ends, strict=False):
        size = x.shape[axis] if x.shape[axis] >= 0 else _FAR
        if start is not None and start < -max(least(x.dims[axis]), 1):
            yield _leave(op, faults.SLICE_BOUNDS, size < _FAR)
        if start is not None and end is not None and _position(end, size) <= _position(start, size):
            yield _leave(op, faults.SLICE_BOUNDS)
    if _is_number(op.result, predictor) and op.attrs.get("decrease_axis") and _rank_matters(op.result, predictor):
        yield Breach(op, faults.SLICE_TO_NUMBER, cures.reshape_apart)


def _position(bound: int, size: int) -> int:
    return bound + size if bound < 0 else min(bound, size)


def _is_number(value: Value, predictor: Predictor) -> bool:
    return (tensor := predictor.tensor(value)) is not None and tensor.rank == 0


def _rank_matters(number: Value, predictor: Predictor) -> bool:
    """Whether some op, or the caller, would notice a list of one in the place of this number."""
    pending, seen = [number], {number}
    while pending:
        for user, slot in pending.pop().uses:
            facts = predictor.context.table.facts(user)
            if base_name(user.name) in _RANK_BLIND or (facts and slot in facts.mutable_attributes):
                continue
            if user.name not in traits.ELEMENTWISE:
                return True
            if _is_number(user.result, predictor) and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return False


@envelope("layer_norm")
def _layer_norm(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if not (op.attrs["begin_norm_axis"] == x.rank - 1 and 2 <= x.rank <= 5):
        yield Breach(op, faults.LAYER_NORM_AXES, cures.normalise_rows)
    if list(op.operands[1:]).count(None) == 1:
        yield Breach(op, faults.NORM_WITHOUT_AFFINE, cures.complete_affine)


@envelope("batch_norm")
def _batch_norm(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    if None in op.operands[3:]:
        yield Breach(op, faults.NORM_WITHOUT_AFFINE, cures.complete_affine)
    # The predictor sets `is_test` on every op that it gives to oneDNN.
    if not (op.attrs["is_test"] or op.attrs["use_global_stats"] or op.attrs["trainable_statistics"]):
        yield _leave(op, unknown("a batch norm in training mode"))


@envelope("bilinear_interp nearest_interp")
def _interpolation(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    """Before 3.3 the kernel runs. It takes every pixel to be a cell, as Paddle's does only for these settings."""
    is_bilinear = op.name == interpolation.BILINEAR and not op.attrs["align_corners"] and op.attrs["align_mode"] == 0
    result = predictor.tensor(op.result)
    if x.rank != 4 or not (
        result and interpolation.whole_factors(op, x, result) and (is_bilinear or op.name == interpolation.NEAREST)
    ):
        yield _leave(op, unknown("interpolation by other than a whole factor"))


@envelope("pool2d")
def _pool(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    attrs, window = op.attrs, predictor.numbers(op.operands[1])
    if attrs["global_pooling"] or (attrs["adaptive"] and window == [1, 1]):
        return
    if None in window or len(window) != 2:
        yield _leave(op, unknown("a window that is computed"))
    elif attrs["adaptive"]:
        if any(size % length != 0 for size, length in zip(x.dims[2:], window, strict=True) if length):
            yield _leave(op, unknown("an adaptive pool whose windows may differ in size"))
        return
    for axis, (size, length, stride) in enumerate(zip(x.dims[2:], window, attrs["strides"], strict=False)):
        assert length is not None
        before, after = _paddings(op, axis)
        is_same = attrs["padding_algorithm"] == "SAME"
        overhangs = attrs["ceil_mode"] and (size + before + after - length) % stride != 0
        is_mean = attrs["pooling_type"] == "avg"
        if is_mean and not attrs["exclusive"] and (overhangs or is_same or before != after):
            yield _leave(op, faults.AVERAGE_POOL_CEIL, isinstance(size, int) or not is_same)
        if isinstance(size, int):
            last_start = -(-(size + before + after - length) // stride) * stride - before
            if (overhangs and last_start >= size) or size + before + after < length:
                yield _leave(op, faults.POOL_PAST_THE_EDGE, overhangs and not is_same and size >= length and is_mean)
        elif is_mean and not attrs["exclusive"] and least(size) + before + after < length:
            yield _leave(op, unknown("a window that may be larger than the image"))
        if overhangs and stride + after > length:  # Paddle pads the end by a whole stride
            yield _leave(op, faults.POOL_PAST_THE_EDGE, False)
        if (attrs["ceil_mode"] and (is_same or len(set(attrs["paddings"])) > 1)) or max(before, after) >= length:
            yield _leave(op, unknown("this padding"))


def _paddings(op: Operation, axis: int) -> tuple[int, int]:
    """Return the padding before and after one spatial axis. With `SAME` it is not known here."""
    paddings = op.attrs["paddings"]
    if op.attrs["padding_algorithm"] != "EXPLICIT":
        return 0, 0
    return paddings[2 * axis : 2 * axis + 2] if len(paddings) > len(op.attrs["strides"]) else (paddings[axis],) * 2


@envelope("conv2d depthwise_conv2d conv3d conv2d_transpose")
def _convolution(op: Operation, x: Tensor, predictor: Predictor) -> Iterator[Breach]:
    weight = predictor.tensor(op.operands[1])
    if weight is None or op.operands[1] not in predictor.constants:
        yield Breach(op, faults.COMPUTED_FILTER, cures.convolve_without_cache, False)
        return
    result, strides = predictor.tensor(op.result), op.attrs["strides"]
    if op.name != "pd_op.conv2d_transpose" and result and x.dims[1] == 1 and min(strides[-1], weight.shape[-1]) > 1:
        is_column = may_be_one(result.dims[-1]) and set(result.dims[2:-1]) != {1} and 1 in strides[:-1]
        is_certain = x.rank == 4 and result.dims[-1] == 1 and op.attrs["dilations"][-1] == 1
        yield from [_leave(op, faults.CONVOLUTION_TO_COLUMN, is_certain)] if is_column else []
    for axis, (length, dilation) in enumerate(zip(weight.shape[2:], op.attrs["dilations"], strict=False)):
        before, after = _paddings(op, axis)
        if op.name == "pd_op.conv2d_transpose":
            extra = op.attrs["output_padding"][axis] if op.attrs["output_padding"] else 0
            if extra > after or (before != after and extra) or op.attrs["padding_algorithm"] == "SAME":
                yield _leave(op, unknown("this padding"))
            continue
        reach = (length - 1) * dilation
        overshoots = dilation > 1 and before != after and least(x.dims[2 + axis]) <= reach
        if min(before, after) < 0 or max(before, after) > reach or overshoots:
            yield Breach(op, faults.CONVOLUTION_OF_PADDING, cures.pad_beforehand, False)
