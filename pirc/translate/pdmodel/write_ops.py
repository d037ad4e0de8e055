"""The ops of PIR that differ in meaning from the old ones, and so need more than their line of the table."""

from __future__ import annotations

from collections.abc import Callable

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import DType, TensorType, Value
from pirc.ops.dims import least
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE
from pirc.translate.pdmodel.descs import OldVar
from pirc.translate.pdmodel.draft import dtype_code, filling
from pirc.translate.pdmodel.emitter import Untranslatable, float32
from pirc.translate.pdmodel.op_writer import OpWriter
from pirc.translate.pdmodel.table import rows_of_new

_Writer = Callable[[OpWriter], object]
WRITERS: dict[str, _Writer] = {}
# Their integer results are positions, and never negative.
_POSITIONS = op_names("argmax argmin argsort topk nonzero nms kthvalue mode searchsorted randperm multinomial shape")
_REGROUPINGS = op_names("assign cast concat expand flatten reshape slice squeeze stack tile transpose unsqueeze")


def writes(names: str) -> Callable[[_Writer], _Writer]:
    """Register a writer for these ops and their inplace variants."""

    def register(function: _Writer) -> _Writer:
        WRITERS.update(dict.fromkeys(op_names(names), function))
        return function

    return register


def is_writable(name: str) -> bool:
    """Whether the old format has such an op, for some attributes at least."""
    return any(each in WRITERS or rows_of_new(each) for each in (name, base_name(name)))


@writes("assign assign_array assign_out_ share_data memcpy memcpy_d2h memcpy_h2d shadow_feed depend")
def _copy(entry: OpWriter) -> None:
    entry.draft.assign(entry.var(next(iter(entry.operands))), entry.result())


@writes("full")
def _full(entry: OpWriter) -> None:
    """A placeholder gets the declared type of the variable that it stands for, since OpenVINO requires that."""
    value, shape = entry.op.result, entry.attrs["shape"]
    if isinstance(value.type, TensorType) and entry.writer.is_placeholder(value):
        dims = [1 if size < 0 else size for size in value.type.shape]
        entry.writer.held[value] = entry.draft.filled(0, value.type.dtype, dims)
    else:
        entry.draft.filled(_number(entry.attrs["value"]), entry.result().dtype, shape, entry.result())


def _number(value: float | str) -> float:
    return float(value) if isinstance(value, str) else value


@writes("full_int_array assign_value")
def _literal(entry: OpWriter) -> None:
    result = entry.result()
    entry.draft.literal(
        entry.attrs["values" if "values" in entry.attrs else "value"], result.dtype, result.dims, result
    )


@writes("full_with_tensor")
def _full_with_tensor(entry: OpWriter) -> None:
    dtype, numbers = entry.result().dtype, entry.numbers("value")
    if numbers is not None:
        entry.old_attrs.update(filling(numbers[0], dtype))
    if numbers is None or (dtype.is_integer and float32(int(numbers[0])) != int(numbers[0])):
        entry.operands["value"] = entry.draft.cast(entry.var("value"), dtype)
    entry.by_table("pd_op.full_with_tensor")


@writes("full_like fill empty_like")
def _full_like(entry: OpWriter) -> None:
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


@writes("full_batch_size_like")
def _full_for_batch(entry: OpWriter) -> None:
    entry.old_attrs.update(filling(_number(entry.attrs.pop("value")), entry.result().dtype))
    entry.by_table()


@writes("shape shape64")
def _shape(entry: OpWriter) -> None:
    result = entry.result()
    entry.draft.cast(
        entry.draft.apply("shape", {"Input": entry.var("input")}, DType.INT32, result.dims), result.dtype, result
    )


@writes("cast")
def _cast(entry: OpWriter) -> None:
    entry.draft.cast(entry.var("x"), entry.result().dtype, entry.result())


@writes("arange")
def _arange(entry: OpWriter) -> None:
    """The old op has the dtype of its operands."""
    for name in entry.operands:
        entry.operands[name] = entry.draft.cast(entry.var(name), entry.result().dtype)
    entry.by_table()


@writes("acos acosh asin asinh atan atanh cos cosh erf erfinv exp expm1 log log10 log1p log2 reciprocal rsqrt")
@writes("sigmoid sin sinh sqrt tan tanh digamma lgamma gammaln i0 i0e i1 i1e cumsum")
def _widening(entry: OpWriter) -> None:
    """Paddle 3 takes integers for these, and converts them."""
    entry.operands["x"] = entry.draft.cast(entry.var("x"), entry.result().dtype)
    entry.by_table()


@writes("atan2")
def _angle(entry: OpWriter) -> None:
    """Paddle converts integers for this op, and OpenVINO does not."""
    entry.operands = {name: entry.draft.cast(entry.var(name), entry.result().dtype) for name in entry.operands}
    entry.by_table()


@writes("linspace")
def _linspace(entry: OpWriter) -> None:
    """OpenVINO gives float32 for float64, so a cast follows, which in Paddle only copies."""
    result = entry.result()
    if result.dtype is not DType.FLOAT64:
        entry.by_table()
        return
    code = dtype_code(result.dtype)
    entry.draft.emit(
        "cast",
        {"X": entry.into(entry.draft.like("linspace", result))},
        {"Out": result},
        {"in_dtype": code, "out_dtype": code},
    )


@writes("floor ceil trunc")
def _whole_number(entry: OpWriter) -> None:
    (_copy if entry.result().dtype.is_integer else OpWriter.by_table)(entry)


@writes("round")
def _round(entry: OpWriter) -> None:
    if "decimals" in entry.attrs:
        raise Untranslatable("the old op rounds a half away from zero")
    entry.draft.emit("round", {"X": entry.var("x")}, {"Out": entry.result()})


def _vector_and_axis(entry: OpWriter) -> tuple[OldVar, int] | None:
    """If the second operand is a vector reshaped to lie along an axis of the first, return both."""
    writer, layer, producer = entry.writer, entry.op.operand(0).op, entry.op.operand(1).op
    if (
        producer is None
        or producer.name not in ("pd_op.reshape", "pd_op.unsqueeze")
        or writer.is_written(producer.result)
    ):
        return None
    if layer and layer.name.endswith("2d_transpose") and writer.members(layer.inputs[-1]) != []:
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


@writes("add subtract multiply divide")
def _arithmetic(entry: OpWriter) -> None:
    """Paddle 2 fuses the bias of a convolution only as a vector with an `axis`."""
    if (found := _vector_and_axis(entry)) is not None:
        entry.operands["y"], entry.old_attrs["axis"] = found
    for name in "xy":
        entry.operands[name] = entry.draft.cast(entry.var(name), entry.result().dtype)
    entry.by_table()


@writes("all any amax amin max min mean prod sum frobenius_norm logsumexp")
def _reduction(entry: OpWriter) -> None:
    """OpenVINO reads an empty list of axes only with `reduce_all`, and never reads `out_dtype`."""
    dtype = entry.result().dtype
    if base_name(entry.op.name) == "pd_op.sum":
        entry.operands["x"] = entry.draft.cast(entry.var("x"), dtype)
        entry.attrs["dtype"] = DType.UNDEFINED if dtype.is_float else dtype
        entry.old_attrs["in_dtype"] = dtype_code(entry.attrs["dtype"])
    if entry.numbers("axis") == []:
        entry.old_attrs["reduce_all"] = True
    entry.by_table()


@writes("argmax argmin")
def _position_of_extreme(entry: OpWriter) -> None:
    """OpenVINO refuses a negative axis."""
    if (axis := entry.numbers("axis")) and (rank := len(entry.var("x").dims)):
        entry.operands["axis"] = [axis[0] % rank]
    entry.by_table()


@writes("unsqueeze")
def _unsqueeze(entry: OpWriter) -> None:
    """Paddle inserts the axes one by one, and OpenVINO all at once. They agree on ascending axes of the result."""
    if (axes := entry.numbers("axis")) == []:
        _copy(entry)
        return
    if axes is not None:
        are_new = [False] * len(entry.var("x").dims)
        for axis in axes:
            are_new.insert(axis % (len(are_new) + 1), True)
        entry.operands["axis"] = [place for place, is_new in enumerate(are_new) if is_new]
    entry.by_table()


@writes("clip")
def _clip(entry: OpWriter) -> None:
    """OpenVINO ignores bounds that are tensors. On integers it also overflows on the bound that stands for no limit."""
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


def _may_be_negative(entry: OpWriter, index: Value, depth: int = 0) -> bool:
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


@writes("gather index_select index_add scatter take_along_axis put_along_axis gather_nd scatter_nd_add")
def _indexing(entry: OpWriter) -> None:
    """Paddle 3 counts a negative index from the end. Paddle 2 throws, or reads outside the tensor."""
    draft, (data, name, *_) = entry.draft, entry.operands
    x, index, value = entry.var(data), entry.var(name), entry.operands[name]
    if "axis" in entry.operands and (axis := entry.numbers("axis")) and x.dims:
        entry.operands["axis"] = [axis[0] % len(x.dims)]  # Paddle 2 cannot gather one element along a negative axis
    if not entry.writer.is_from_pdmodel and isinstance(value, Value) and _may_be_negative(entry, value) and x.dims:
        is_nested = "_nd" in entry.op.name
        axes = range(index.dims[-1]) if is_nested else entry.numbers("axis") if "scatter" not in entry.op.name else [0]
        if axes:
            sizes = draft.sizes(x, axes, index.dtype)
            divisor = sizes if index.dims else draft.reshaped(sizes, [])
            entry.operands[name] = draft.apply("elementwise_mod", {"X": index, "Y": divisor}, index.dtype, index.dims)
    entry.by_table()


@writes("grid_sample")
def _grid_sample(entry: OpWriter) -> None:
    if entry.attrs["mode"] == "nearest" and entry.attrs["padding_mode"] == "reflection":
        raise Untranslatable("halfway between two reflected pixels, the old op would take the other one")
    entry.by_table()


@writes("batch_norm")
def _batch_norm(entry: OpWriter) -> None:
    """In training, the old op always updates the statistics in place."""
    if not uses_running_statistics(entry.attribute) and not entry.op.name.endswith("_"):
        for name in ("mean", "variance"):
            entry.operands[name] = entry.draft.assign(entry.var(name), entry.draft.like(name, entry.var(name)))
    entry.by_table()


@writes("matrix_rank matrix_rank_tol")
def _matrix_rank(entry: OpWriter) -> None:
    """The old op gives int32."""
    result = entry.result()
    entry.draft.cast(entry.into(entry.draft.variable("matrix_rank", DType.INT32, result.dims)), result.dtype, result)


@writes("rnn")
def _rnn(entry: OpWriter) -> None:
    """The old op keeps the state of its dropout in an output."""
    entry.operands["dropout_state_in"] = None
    entry.by_table()
    for var in (entry.result(1), entry.result(3)):
        var.dtype = DType.UINT8


@writes("quantize_linear dequantize_linear")
def _quantize(entry: OpWriter) -> None:
    greatest = 2 ** (entry.attrs["bit_length"] - 1) - 1
    if (entry.attrs.get("qmin", -greatest - 1), entry.attrs.get("qmax", greatest)) != (-greatest - 1, greatest):
        raise Untranslatable("the old op has only the range that follows from bit_length")
    entry.by_table()


@writes("create_array")
def _create_array(entry: OpWriter) -> None:
    """An array needs only to be declared."""
    entry.result()


@writes("array_write_")
def _array_write(entry: OpWriter) -> None:
    array, x = entry.var("array"), entry.var("x")
    array.dtype, array.dims = x.dtype, x.dims
    entry.draft.emit("write_to_array", {"X": x, "I": _position(entry)}, {"Out": array})
    entry.writer.held[entry.op.result] = array


def _position(entry: OpWriter) -> OldVar:
    return entry.draft.reshaped(entry.draft.cast(entry.var("i"), DType.INT64), [1])


@writes("array_read")
def _array_read(entry: OpWriter) -> None:
    entry.operands["i"] = _position(entry)
    entry.by_table()
