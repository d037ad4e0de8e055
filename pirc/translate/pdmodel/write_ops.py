"""The ops of PIR that differ in meaning from the old ones, and so need more than their line of the table."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import DType, TensorType, Value
from pirc.ops.dims import least
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE
from pirc.translate.pdmodel.descs import OldVar
from pirc.translate.pdmodel.draft import dtype_code, filling
from pirc.translate.pdmodel.emitter import Untranslatable, float32
from pirc.translate.pdmodel.entry import Entry, Member
from pirc.translate.pdmodel.openvino import net_paddings
from pirc.translate.pdmodel.table import rows_of_new

_Writer = Callable[[Entry], object]
WRITERS: dict[str, _Writer] = {}
_NO_END = 2**31 - 1
# Their integer results are positions, and never negative.
_POSITIONS = op_names("argmax argmin argsort topk nonzero nms kthvalue mode searchsorted randperm multinomial shape")
_REGROUPINGS = op_names("assign cast concat expand flatten reshape slice squeeze stack tile transpose unsqueeze")


def _writes(names: str) -> Callable[[_Writer], _Writer]:
    """Register a writer for these ops and their inplace variants."""

    def register(function: _Writer) -> _Writer:
        WRITERS.update(dict.fromkeys(op_names(names), function))
        return function

    return register


def is_writable(name: str) -> bool:
    """Whether the old format has such an op, for some attributes at least."""
    return any(each in WRITERS or rows_of_new(each) for each in (name, base_name(name)))


@_writes("assign assign_array assign_out_ share_data memcpy memcpy_d2h memcpy_h2d shadow_feed depend")
def _copy(entry: Entry) -> None:
    entry.draft.assign(entry.var(next(iter(entry.operands))), entry.result())


@_writes("full")
def _full(entry: Entry) -> None:
    """A placeholder is declared as its variable is, and OpenVINO wants it to be so."""
    value, shape = entry.op.result, entry.attrs["shape"]
    if isinstance(value.type, TensorType) and entry.writer.is_placeholder(value):
        dims = [1 if size < 0 else size for size in value.type.shape]
        entry.writer.held[value] = entry.draft.filled(0, value.type.dtype, dims)
    else:
        entry.draft.filled(_number(entry.attrs["value"]), entry.result().dtype, shape, entry.result())


def _number(value: float | str) -> float:
    return float(value) if isinstance(value, str) else value


@_writes("full_int_array assign_value")
def _literal(entry: Entry) -> None:
    result = entry.result()
    entry.draft.literal(
        entry.attrs["values" if "values" in entry.attrs else "value"], result.dtype, result.dims, result
    )


@_writes("full_with_tensor")
def _full_with_tensor(entry: Entry) -> None:
    dtype, numbers = entry.result().dtype, entry.numbers("value")
    if numbers is not None:
        entry.old_attrs.update(filling(numbers[0], dtype))
    if numbers is None or (dtype.is_integer and float32(int(numbers[0])) != int(numbers[0])):
        entry.operands["value"] = entry.draft.cast(entry.var("value"), dtype)
    entry.by_table("pd_op.full_with_tensor")


@_writes("full_like fill empty_like")
def _full_like(entry: Entry) -> None:
    """The old op takes only a finite float32, and has few kernels."""
    x, dtype = entry.var("x"), entry.result().dtype
    entry.operands.setdefault("value", [0])
    entry.attrs = {"dtype": dtype}
    numbers = entry.numbers("value")
    is_held = numbers and abs(numbers[0]) < 2**24 and (dtype is DType.FLOAT32 or float32(numbers[0]) == numbers[0])
    if is_held and {dtype, x.dtype}.isdisjoint((DType.INT8, DType.UINT8)):
        entry.by_table("pd_op.full_like")
        return
    shape = x.dims if -1 not in x.dims else entry.draft.apply("shape", {"Input": x}, DType.INT32, [len(x.dims)])
    entry.operands = {"value": entry.operands["value"], "shape": shape}
    _full_with_tensor(entry)


@_writes("full_batch_size_like")
def _full_for_batch(entry: Entry) -> None:
    entry.old_attrs.update(filling(_number(entry.attrs.pop("value")), entry.result().dtype))
    entry.by_table()


@_writes("shape shape64")
def _shape(entry: Entry) -> None:
    result = entry.result()
    entry.draft.cast(
        entry.draft.apply("shape", {"Input": entry.var("input")}, DType.INT32, result.dims), result.dtype, result
    )


@_writes("cast")
def _cast(entry: Entry) -> None:
    entry.draft.cast(entry.var("x"), entry.result().dtype, entry.result())


@_writes("arange")
def _arange(entry: Entry) -> None:
    """The old op has the dtype of its operands."""
    for name in entry.operands:
        entry.operands[name] = entry.draft.cast(entry.var(name), entry.result().dtype)
    entry.by_table()


@_writes("acos acosh asin asinh atan atanh cos cosh erf erfinv exp expm1 log log10 log1p log2 reciprocal rsqrt")
@_writes("sigmoid sin sinh sqrt tan tanh digamma lgamma gammaln i0 i0e i1 i1e cumsum")
def _widening(entry: Entry) -> None:
    """Paddle 3 takes integers for these, and converts them."""
    entry.operands["x"] = entry.draft.cast(entry.var("x"), entry.result().dtype)
    entry.by_table()


@_writes("floor ceil trunc")
def _whole_number(entry: Entry) -> None:
    (_copy if entry.result().dtype.is_integer else Entry.by_table)(entry)


@_writes("round")
def _round(entry: Entry) -> None:
    if "decimals" in entry.attrs:
        raise Untranslatable("the old op rounds a half away from zero")
    entry.draft.emit("round", {"X": entry.var("x")}, {"Out": entry.result()})


def _vector_and_axis(entry: Entry) -> tuple[OldVar, int] | None:
    """Where the second operand is a vector that was reshaped to lie along one axis of the first."""
    writer, producer, producer = entry.writer, entry.op.operand(0).op, entry.op.operand(1).op
    if (
        producer is None
        or producer.name not in ("pd_op.reshape", "pd_op.unsqueeze")
        or writer.is_written(producer.result)
    ):
        return None
    if producer and producer.name.endswith("2d_transpose") and writer.members(producer.inputs[-1]) != []:
        return None  # the oneDNN predictor crashes as it fuses the bias of one whose output_size is a variable
    vector, x, y = writer.held[producer.operand(0)], entry.var("x").dims, entry.var("y").dims
    if (
        not isinstance(vector, OldVar)
        or len(vector.dims) != 1
        or vector.dims[0] < 2
        or writer.is_written(producer.operand(0))
    ):
        return None
    axis = len(x) - len(y) + y.index(vector.dims[0]) if vector.dims[0] in y else -1
    return (vector, axis) if len(y) <= len(x) and axis >= 0 and x[axis] == vector.dims[0] else None


@_writes("add subtract multiply divide")
def _arithmetic(entry: Entry) -> None:
    """Paddle 2 fuses the bias of a convolution only as a vector with an `axis`."""
    if (found := _vector_and_axis(entry)) is not None:
        entry.operands["y"], entry.old_attrs["axis"] = found
    for name in "xy":
        entry.operands[name] = entry.draft.cast(entry.var(name), entry.result().dtype)
    entry.by_table()


@_writes("all any amax amin max min mean prod sum frobenius_norm logsumexp")
def _reduction(entry: Entry) -> None:
    """OpenVINO reads an empty list of axes only with `reduce_all`, and never reads `out_dtype`."""
    dtype = entry.result().dtype
    if base_name(entry.op.name) == "pd_op.sum":
        entry.operands["x"] = entry.draft.cast(entry.var("x"), dtype)
        entry.attrs["dtype"] = DType.UNDEFINED if dtype.is_float else dtype
        entry.old_attrs["in_dtype"] = dtype_code(entry.attrs["dtype"])
    if entry.numbers("axis") == []:
        entry.old_attrs["reduce_all"] = True
    entry.by_table()


@_writes("argmax argmin")
def _position_of_extreme(entry: Entry) -> None:
    """OpenVINO refuses a negative axis."""
    if (axis := entry.numbers("axis")) and (rank := len(entry.var("x").dims)):
        entry.operands["axis"] = [axis[0] % rank]
    entry.by_table()


def _clamped(members: Sequence[Member]) -> list[Member]:
    return [each if isinstance(each, OldVar) else max(-_NO_END, min(each, _NO_END)) for each in members]


def _clamp_bounds(entry: Entry, dropped: Sequence[int] = ()) -> None:
    """The old bounds have 32 bits. Paddle 3 writes `x[-1]` as from -1 to 0, which only it reads so."""
    starts, ends = entry.members("starts"), entry.members("ends")
    if starts is not None and ends is not None:
        bounds = zip(entry.attrs["axes"], starts, ends, strict=True)
        ends = [_NO_END if (start, end) == (-1, 0) and axis in dropped else end for axis, start, end in bounds]
    for name, members in (("starts", starts), ("ends", ends)):
        if members is not None:
            entry.operands[name] = _clamped(members)


def _note_computed_bounds(entry: Entry, *names: str) -> None:
    is_constant = all(entry.numbers(name) is not None for name in names)
    entry.old_attrs["infer_flags"] = [1 if is_constant else -1] * len(entry.attrs["axes"])


@_writes("slice")
def _slice(entry: Entry) -> None:
    _clamp_bounds(entry, entry.attrs["decrease_axis"])
    _note_computed_bounds(entry, "starts", "ends")
    entry.by_table()


@_writes("strided_slice")
def _strided_slice(entry: Entry) -> None:
    """Paddle 2 and OpenVINO each have their own idea of where a backward slice ends, so it goes forward over a flip."""
    _clamp_bounds(entry)
    starts, ends, steps = (list(entry.each_member(name)) for name in ("starts", "ends", "strides"))
    x, axes, flipped = entry.var("x"), entry.attrs["axes"], []
    for at, (axis, end, step) in enumerate(zip(axes, ends, steps, strict=True)):
        if isinstance(step, OldVar):
            if isinstance(end, OldVar) or end < 0:
                raise Untranslatable("a stride may be negative, for which the old op reads a negative end otherwise")
        elif step < 0:
            # Before Paddle 3.3 an end of -1 was an open one. Only the declared shape tells which is meant.
            is_open = end == -1 and 0 not in getattr(entry.op.result.type, "shape", ())
            ends[at], steps[at] = _NO_END if is_open else _mirrored(entry, end), -step
            starts[at] = _mirrored(entry, starts[at])
            flipped.append(axis % len(x.dims))
    if 0 in entry.result().dims and 0 not in x.dims:
        raise Untranslatable("the old op cannot give an empty slice")
    if flipped:
        entry.operands["x"] = entry.draft.apply("flip", {"X": x}, x.dtype, x.dims, axis=flipped)
        entry.operands.update(starts=_clamped(starts), ends=_clamped(ends), strides=steps)
    _note_computed_bounds(entry, "starts", "ends", "strides")
    entry.by_table()


def _mirrored(entry: Entry, index: Member) -> Member:
    if isinstance(index, OldVar):
        return entry.draft.apply("scale", {"X": index}, index.dtype, index.dims, scale=-1, bias=-1)
    return -1 - index


@_writes("unsqueeze")
def _unsqueeze(entry: Entry) -> None:
    """Paddle adds the axes one by one, and OpenVINO at once. They agree on ascending places in the result."""
    if (axes := entry.numbers("axis")) == []:
        _copy(entry)
        return
    if axes is not None:
        are_new = [False] * len(entry.var("x").dims)
        for axis in axes:
            are_new.insert(axis % (len(are_new) + 1), True)
        entry.operands["axis"] = [place for place, is_new in enumerate(are_new) if is_new]
    entry.by_table()


@_writes("clip")
def _clip(entry: Entry) -> None:
    """OpenVINO ignores bounds that are tensors, and for integers it overflows on the one that stands for none."""
    draft, x = entry.draft, entry.var("x")
    if not x.dtype.is_integer and entry.numbers("min") and entry.numbers("max"):
        entry.by_table()
        return
    for name, type in (("min", "elementwise_max"), ("max", "elementwise_min")):
        numbers = entry.numbers(name)
        if (
            numbers is None
            or x.dtype.is_float
            or abs(numbers[0]) < 0.99 * 2 ** (8 * x.dtype.byte_count - (x.dtype is not DType.UINT8))
        ):
            bound = draft.filled(numbers[0], x.dtype, []) if numbers else draft.cast(entry.var(name), x.dtype)
            x = draft.apply(type, {"X": x, "Y": draft.reshaped(bound, [])}, x.dtype, x.dims)
    draft.assign(x, entry.result())


@_writes("conv2d_transpose depthwise_conv2d_transpose")
def _transposed_convolution(entry: Entry) -> None:
    """OpenVINO ignores `output_padding`. Cutting less from the far side is the same."""
    if (paddings := net_paddings(entry.op)) is not None:
        entry.attrs.update(paddings=paddings, output_padding=())
    entry.by_table()


@_writes("set_value set_value_with_tensor")
def _set_value(entry: Entry) -> None:
    """OpenVINO takes the values only as a tensor."""
    dtype = entry.var("x").dtype
    if "values" not in entry.operands:
        entry.operands["values"] = entry.draft.literal(entry.attrs.pop("values"), dtype, entry.attrs.pop("shape"))
    _clamp_bounds(entry, entry.attrs["decrease_axes"])
    entry.old_attrs["dtype"] = dtype_code(dtype)
    entry.by_table("pd_op.set_value_with_tensor")


def _may_be_negative(entry: Entry, index: Value, depth: int = 0) -> bool:
    producer, elements = index.op, entry.writer.types.elements(index)
    if elements is not None:
        return any(least(each) < 0 for each in elements if not isinstance(each, float))
    if producer is None or depth > 8 or entry.writer.is_written(index):
        return True
    if producer.name in _POSITIONS:
        return index.index == 0 and producer.short_name in ("argsort", "topk", "kthvalue", "mode")
    followed = (
        producer.inputs if producer.name == COMBINE else producer.inputs[:1] if producer.name in _REGROUPINGS else None
    )
    if producer.name == "pd_op.arange":
        followed = producer.inputs
    return not followed or any(_may_be_negative(entry, value, depth + 1) for value in followed)


@_writes("gather index_select index_add scatter take_along_axis put_along_axis gather_nd scatter_nd_add")
def _indexing(entry: Entry) -> None:
    """Paddle 3 counts a negative index from the end. Paddle 2 throws, or reads outside the tensor."""
    draft, (data, name, *_) = entry.draft, entry.operands
    x, index, value = entry.var(data), entry.var(name), entry.operands[name]
    if not entry.writer.is_from_pdmodel and isinstance(value, Value) and _may_be_negative(entry, value) and x.dims:
        is_nested = "_nd" in entry.op.name
        axes = range(index.dims[-1]) if is_nested else entry.numbers("axis") if "scatter" not in entry.op.name else [0]
        if axes:
            sizes = draft.sizes(x, axes, index.dtype)
            divisor = sizes if index.dims else draft.reshaped(sizes, [])
            entry.operands[name] = draft.apply("elementwise_mod", {"X": index, "Y": divisor}, index.dtype, index.dims)
    entry.by_table()


@_writes("grid_sample")
def _grid_sample(entry: Entry) -> None:
    if entry.attrs["mode"] == "nearest" and entry.attrs["padding_mode"] == "reflection":
        raise Untranslatable("halfway between two reflected pixels, the old op would take the other one")
    entry.by_table()


@_writes("batch_norm")
def _batch_norm(entry: Entry) -> None:
    """In training, the old op always updates the statistics in place."""
    if not uses_running_statistics(entry.attribute) and not entry.op.name.endswith("_"):
        for name in ("mean", "variance"):
            entry.operands[name] = entry.draft.assign(entry.var(name), entry.draft.like(name, entry.var(name)))
    entry.by_table()


@_writes("matrix_rank matrix_rank_tol")
def _matrix_rank(entry: Entry) -> None:
    """The old op gives int32."""
    held, result = entry.writer.held, entry.result()
    narrow = held[entry.op.result] = entry.draft.variable("matrix_rank", DType.INT32, result.dims)
    entry.by_table()
    held[entry.op.result] = entry.draft.cast(narrow, result.dtype, result)


@_writes("rnn")
def _rnn(entry: Entry) -> None:
    """The old op keeps the state of its dropout in an output."""
    entry.operands["dropout_state_in"] = None
    entry.by_table()
    for var in (entry.result(1), entry.result(3)):
        var.dtype = DType.UINT8


@_writes("quantize_linear dequantize_linear")
def _quantize(entry: Entry) -> None:
    greatest = 2 ** (entry.attrs["bit_length"] - 1) - 1
    if (entry.attrs.get("qmin", -greatest - 1), entry.attrs.get("qmax", greatest)) != (-greatest - 1, greatest):
        raise Untranslatable("the old op has only the range that follows from bit_length")
    entry.by_table()


@_writes("create_array")
def _create_array(entry: Entry) -> None:
    """An array needs only to be declared."""
    entry.result()


@_writes("array_write_")
def _array_write(entry: Entry) -> None:
    array, x = entry.var("array"), entry.var("x")
    array.dtype, array.dims = x.dtype, x.dims
    entry.draft.emit("write_to_array", {"X": x, "I": _position(entry)}, {"Out": array})
    entry.writer.held[entry.op.result] = array


def _position(entry: Entry) -> OldVar:
    return entry.draft.reshaped(entry.draft.cast(entry.var("i"), DType.INT64), [1])


@_writes("array_read")
def _array_read(entry: Entry) -> None:
    entry.operands["i"] = _position(entry)
    entry.by_table()


def _next(entry: Entry, index: Member) -> Member:
    if isinstance(index, OldVar):
        return entry.draft.apply("scale", {"X": index}, index.dtype, index.dims, scale=1, bias=1)
    return index + 1


@_writes("slice_array slice_array_dense")
def _slice_array(entry: Entry) -> None:
    is_item = "ends" not in entry.operands
    if is_item:
        (start,) = entry.each_member("starts")
        entry.operands["ends"] = [_NO_END if start == -1 else _next(entry, start)]
    entry.attrs = {"axes": (0,), "decrease_axis": (0,) * is_item}
    _note_computed_bounds(entry, "starts", "ends")
    entry.operands.update({name: _clamped(entry.each_member(name)) for name in ("starts", "ends")})
    entry.by_table("pd_op.slice")
