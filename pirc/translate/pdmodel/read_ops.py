"""The old ops that differ in meaning from those of PIR, and so need more than their line of the table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from pirc.analysis.effects import uses_running_statistics
from pirc.decompose.resizing import Resizing, may_shrink_to_one
from pirc.decompose.rounding import round_half_away, snapped_grid
from pirc.decompose.terms import Term
from pirc.errors import Diagnostic, Location
from pirc.ir import DType, Value
from pirc.ops.constants import constant_ints
from pirc.ops.tensors import TensorArray
from pirc.translate.pdmodel.emitter import Untranslatable, unsized
from pirc.translate.pdmodel.op_reader import OpReader, dtype_of
from pirc.translate.pdmodel.schema import VarKind
from pirc.translate.pdmodel.scopes import forced

_Reader = Callable[[OpReader], object]
READERS: dict[str, _Reader] = {}
_NO_END = 2**31 - 1
_BY_LOD = "it tells the samples of a batch apart by LoD, which PIR does not have"
_BOUNDS = ("Starts", "Ends", "Strides")
# Paddle 2.6 no longer has these, or not on a CPU. Each computes what the other op does.
SYNONYMS = {"squeeze": "squeeze2", "sync_batch_norm": "batch_norm", "unsqueeze": "unsqueeze2"}
_TYPED_LISTS = ("fp32_values", "fp64_values", "fp16_values", "int32_values", "int64_values", "bool_values")


def _reads(names: str) -> Callable[[_Reader], _Reader]:
    def register(function: _Reader) -> _Reader:
        READERS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _is_array(call: OpReader, value: Value | None) -> bool:
    return isinstance(call.emit.known[value], TensorArray)


@_reads("elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_floordiv elementwise_mod")
@_reads("elementwise_max elementwise_min elementwise_fmax elementwise_fmin elementwise_heaviside elementwise_pow")
@_reads("equal not_equal greater_equal greater_than less_equal less_than")
def _broadcasting(call: OpReader) -> None:
    """The first axis of the operand of lower rank lines up with `axis` of the other."""
    axis = call.attribute("axis", -1)
    if axis != -1:
        ranks = {slot: call.emit.tensor(call.input(slot)).rank for slot in "XY"}
        lower = min(ranks, key=ranks.__getitem__)
        missing = max(ranks.values()) - ranks[lower] - axis
        if ranks["X"] != ranks["Y"] and ranks[lower] and (axis < 0 or missing < 0):
            raise Untranslatable(f"its operands do not line up at axis {axis}")
        if missing > 0 and ranks[lower]:
            added = range(ranks[lower], ranks[lower] + missing)
            call.given[lower] = call.emit.make("unsqueeze", call.input(lower), list(added))
        call.changes["axis"] = -1
    call.by_table()


@_reads("reduce_all reduce_any reduce_amax reduce_amin reduce_max reduce_min reduce_mean reduce_sum")
def _reduction(call: OpReader) -> None:
    if call.attribute("reduce_all"):
        call.changes.update(dim=(), reduce_all=False)
    call.by_table()


@_reads("arg_max arg_min")
def _position_of_extreme(call: OpReader) -> None:
    if call.attribute("dtype") == -1:
        call.changes["dtype"] = 3
    call.by_table()


def _filling(call: OpReader, dtype: DType) -> float:
    """Return the fill value. The string attribute has the digits that the float one lacks."""
    text = call.attribute("str_value")
    number: float = float(text) if text else call.attribute("value")
    if dtype.is_integer and abs(number) < float("inf"):
        return int(text) if text and text.lstrip("-").isdecimal() else int(number)
    return number


@_reads("fill_constant")
def _constant(call: OpReader) -> None:
    emit, dtype = call.emit, dtype_of(call.attribute("dtype"))
    shape = call.operand("ShapeTensor/ShapeTensorList/shape")
    sizes = shape.op.attrs["value"] if shape and shape.op and shape.op.name == "pd_op.full_int_array" else None
    if "ValueTensor" in call.old.inputs or sizes is None:
        value = call.input("ValueTensor") if "ValueTensor" in call.old.inputs else emit.operand(_filling(call, dtype))
        call.by_table({0: value, 1: shape})
    else:
        call.assign("Out", emit.full(_filling(call, dtype), dtype, sizes))


@_reads("fill_constant_batch_size_like")
def _constant_for_batch(call: OpReader) -> None:
    call.changes["value"] = _filling(call, dtype_of(call.attribute("dtype")))
    call.by_table()


@_reads("fill_zeros_like")
def _zeros(call: OpReader) -> None:
    call.assign("Out", call.emit.make("full_like", call.input("X"), 0.0, dtype=call.emit.tensor(call.input("X")).dtype))


@_reads("fill_any_like")
def _constant_like(call: OpReader) -> None:
    if call.attribute("dtype") == -1 and isinstance(number := call.attribute("value"), (int, float)):
        dtype = call.emit.tensor(call.input("X")).dtype
        call.assign("Out", call.emit.make("full_like", call.input("X"), number, dtype=dtype))
    else:
        call.by_table()


def _literal(call: OpReader, dtype: DType) -> Value:
    """Read an op's literal values. Paddle 2 has a list attribute for each dtype, and Paddle 3 has one for all."""
    numbers = next(filter(None, map(call.attribute, (*_TYPED_LISTS, "values"))), ())
    kind = bool if dtype is DType.BOOL else int if dtype.is_integer else float if dtype.is_float else complex
    shape, values = call.attribute("shape", ()), tuple(map(kind, numbers))
    if len(values) != prod(shape) or min(shape, default=0) < 0:
        raise Untranslatable(f"its shape does not hold its {len(values)} values")
    if len(values) < 2 and kind is not complex:
        return call.emit.full(values[0] if values else 0, dtype, shape)  # type: ignore[arg-type]
    return call.emit.literal(values, dtype, shape)


@_reads("assign_value")
def _assign_value(call: OpReader) -> None:
    call.assign("Out", _literal(call, dtype_of(call.attribute("dtype"))))


@_reads("set_value")
def _set_value(call: OpReader) -> None:
    if "ValueTensor" not in call.old.inputs:
        call.given["ValueTensor"] = _literal(call, call.emit.tensor(call.input("Input")).dtype)
    if not call.attribute("steps") and "StepsTensorList" not in call.old.inputs:  # Paddle 2.0 had no steps
        call.changes["steps"] = (1,) * len(call.attribute("axes"))
    ends, steps = (call.operand(f"{name}TensorList/{name.lower()}") for name in ("Ends", "Steps"))
    assert ends is not None and steps is not None
    call.by_table({3: _with_open_ends(call, ends, steps)})


def _with_open_ends(call: OpReader, ends: Value, steps: Value) -> Value | None:
    """Going backwards, the old op reaches the first element with an end of -1. PIR needs an open end for that."""
    emit, lasts, strides = call.emit, constant_ints(ends), constant_ints(steps)
    if min(strides or [0]) > 0 or min(lasts or [-1]) >= 0:
        return ends
    if lasts and strides:
        return emit.operand(
            [-_NO_END if end == -1 and step < 0 else end for end, step in zip(lasts, strides, strict=True)]
        )
    end, step = (Term(emit, value).cast(DType.INT64) for value in (ends, steps))
    return (end.equals(-1) & (step < 0)).choose(-_NO_END, end).value


@_reads("range")
def _range(call: OpReader) -> None:
    call.changes["dtype"] = call.emit.tensor(call.input("Start")).dtype
    call.by_table()


@_reads("scale")
def _scale(call: OpReader) -> None:
    if "BiasTensor" not in call.old.inputs:
        call.by_table()
        return
    emit, x = call.emit, call.input("X")
    bias = emit.cast(emit.make("reshape", call.input("BiasTensor"), []), emit.tensor(x).dtype)
    is_after = call.attribute("bias_after_scale")
    scaled = emit.make("scale", x if is_after else emit.make("add", x, bias), call.operand("ScaleTensor/scale"))
    call.assign("Out", emit.make("add", scaled, bias) if is_after else scaled)


@_reads("pow")
def _power(call: OpReader) -> None:
    if "FactorTensor" not in call.old.inputs:
        call.by_table()
        return
    emit, x = call.emit, call.input("X")
    exponent = emit.cast(emit.make("reshape", call.input("FactorTensor"), []), emit.tensor(x).dtype)
    call.assign("Out", emit.make("elementwise_pow", x, exponent))


@_reads("round")
def _round(call: OpReader) -> None:
    call.assign("Out", round_half_away(call.emit, call.input("X")))


@_reads("grid_sampler")
def _grid_sample(call: OpReader) -> None:
    """The old op finds the nearest pixel as the old `round` does, so the grid is rounded beforehand."""
    if call.attribute("mode") == "nearest":
        if call.attribute("padding_mode") == "reflection":
            raise Untranslatable("halfway between two reflected pixels, Paddle 3 would take the other one")
        x, grid, aligns = call.input("X"), call.input("Grid"), call.attribute("align_corners")
        call.given["Grid"] = snapped_grid(call.emit, x, grid, aligns, round_half_away)
    call.by_table()


@_reads("hard_swish relu6 swish")
def _fixed_activation(call: OpReader) -> None:
    usual = {"threshold": 6, "scale": 6, "offset": 3, "beta": 1}
    for key in (key for key, value in usual.items() if call.attribute(key, value) != value):
        message = f"{call.old.type} has {key}={call.attribute(key)}, which pirc ignores as Paddle has since 2.5"
        if (warning := Diagnostic("warning", Location(call.reader.path), message)) not in call.reader.program.warnings:
            call.reader.program.warnings.append(warning)
        call.changes[key] = usual[key]
    call.by_table()


@_reads("matmul")
def _scaled_matmul(call: OpReader) -> None:
    alpha, call.changes["alpha"] = call.attribute("alpha"), 1.0
    product = call.by_table().result
    if alpha != 1:
        call.assign("Out", call.emit.make("scale", product, alpha))


def _as_matrix(call: OpReader, x: Value, row_axes: int) -> Value:
    """Reshape to a matrix. The first `row_axes` axes make the rows, and the others the columns."""
    rank = call.emit.tensor(x).rank
    if row_axes in (0, rank):
        return call.emit.make("reshape", x, [-1, 1] if row_axes else [1, -1])
    for start, stop in ((row_axes, rank - 1), (0, row_axes - 1)):
        x = call.emit.make("flatten", x, start_axis=start, stop_axis=stop) if start < stop else x
    return x


@_reads("flatten flatten2")
def _flatten(call: OpReader) -> None:
    call.assign("Out", _as_matrix(call, call.input("X"), call.attribute("axis", 1)))


@_reads("mul")
def _mul(call: OpReader) -> None:
    emit, x, y = call.emit, call.input("X"), call.input("Y")
    kept, rank, columns = call.attribute("x_num_col_dims"), emit.tensor(x).rank, call.attribute("y_num_col_dims")
    if emit.tensor(y).rank != columns + 1:
        raise Untranslatable("the columns of its second operand have several axes")
    rows = emit.make("flatten", x, start_axis=kept, stop_axis=rank - 1) if kept < rank - 1 else x
    call.assign("Out", emit.make("matmul", rows, _as_matrix(call, y, columns)))


@_reads("lookup_table")
def _lookup_table(call: OpReader) -> None:
    """The ids of this old op have an extra last axis of size 1."""
    emit, ids = call.emit, call.input("Ids")
    ids = emit.make("reshape", ids, [0] * (emit.tensor(ids).rank - 1))
    call.assign("Out", emit.make("embedding", ids, call.input("W"), padding_idx=call.attribute("padding_idx")))


@_reads("pad2d")
def _pad2d(call: OpReader) -> None:
    emit, is_last = call.emit, call.attribute("data_format") == "NHWC"
    if "Paddings" in call.old.inputs:
        raise Untranslatable("its paddings are a tensor")
    top, bottom, left, right = call.attribute("paddings")
    depth, mode = [1 if is_last else 2], call.attribute("mode").replace("edge", "replicate")
    attrs = {"mode": mode, "pad_value": call.attribute("pad_value"), "data_format": "NDHWC" if is_last else "NCDHW"}
    padded = emit.make(
        "pad3d", emit.make("unsqueeze", call.input("X"), depth), [left, right, top, bottom, 0, 0], **attrs
    )
    call.assign("Out", emit.make("squeeze", padded, depth))


@_reads("bilinear_interp nearest_interp bicubic_interp trilinear_interp linear_interp")
def _first_interpolation(call: OpReader) -> None:
    """In these oldest ops, the scale only sets the size of the result. The later ops also sample by it."""
    emit, x, scale = call.emit, call.input("X"), call.attribute("scale", 0.0)
    keys = ("out_d", "out_h", "out_w", "interp_method", "align_corners", "align_mode")
    attrs = {key: call.attribute(key) for key in keys}
    size, sizes, rank = call.operand("OutSize"), call.operand("SizeTensor"), emit.tensor(x).rank
    layout, factors = call.attribute("data_layout"), call.inputs("Scale")
    if not (size or sizes) and not factors and scale > 0 and scale.is_integer():
        attrs["scale"] = (scale,) * (rank - 2)
    elif not (size or sizes) and (factors or scale > 0):
        first = 1 if layout.endswith("C") else 2
        bounds = {"axes": (0,), "infer_flags": (1,), "decrease_axis": ()}
        own = emit.cast(emit.make("slice", emit.make("shape", x), [first], [first + rank - 2], **bounds), DType.FLOAT32)
        size = emit.cast(emit.make("scale", own, factors[0] if factors else scale), DType.INT32)
    resized = emit.make(call.old.type, x, size, sizes, None, data_format=layout, **attrs)
    if call.old.type in ("linear_interp", "trilinear_interp"):
        resized = _sampling_first_pixel(call, resized)
    call.assign("Out", resized)


@_reads("linear_interp_v2 trilinear_interp_v2")
def _linear_interpolation(call: OpReader) -> None:
    call.assign("Out", _sampling_first_pixel(call, call.by_table().result))


def _sampling_first_pixel(call: OpReader, resized: Value) -> Value:
    """For a result of one pixel, Paddle 2 samples the start of an axis. These ops of Paddle 3.3 sample its middle."""
    emit, op = call.emit, resized.op
    assert op is not None
    resizing, counts = Resizing(emit, op.operands, op.attrs), emit.tensor(resized).dims
    is_centred = not op.attrs["align_corners"] and op.attrs["align_mode"] == 0
    is_enlarged = not any(op.operands[1:]) and min(op.attrs["scale"], default=0) >= 1
    axes = [axis for axis in resizing.axes if may_shrink_to_one(resizing.x.dims[axis], counts[axis])]
    if not (is_centred and axes) or is_enlarged:
        return resized
    again = emit.build(op.name, [resizing.with_first_pixels(axes), *op.operands[1:]], op.attrs)
    op.erase()
    return again.result


@_reads("squeeze2")
def _squeeze(call: OpReader) -> None:
    """The declared rank shows whether an axis of unknown size is dropped. Old files declare rank 1 for rank 0."""
    x, axes = call.emit.tensor(call.input("X")), call.attribute("axes")
    is_single = x.rank == len(axes) and set(x.shape) <= {1, -1} and call.output("Out").dims == (1,)
    if is_single and -1 in x.shape and all(isinstance(axis, int) for axis in axes):
        call.assign("Out", call.emit.make("reshape", call.input("X"), []))
    else:
        call.by_table()


@_reads("split")
def _split(call: OpReader) -> None:
    if call.attribute("num"):
        call.changes["sections"] = ()
    call.by_table()


@_reads("slice")
def _slice(call: OpReader) -> None:
    x = call.input("Input")
    if not _is_array(call, x):
        if not call.attribute("infer_flags"):
            call.changes["infer_flags"] = (1,) * len(call.attribute("axes"))
        call.by_table()
    elif call.output("Out").kind != VarKind.ARRAY:
        call.assign("Out", call.emit.make("slice_array_dense", x, call.operand("StartsTensor/StartsTensorList/starts")))
    else:
        bounds = (call.operand(f"{end}Tensor/{end}TensorList/{end.lower()}") for end in ("Starts", "Ends"))
        call.assign("Out", call.emit.make("slice_array", x, *bounds))


def _python_ends(call: OpReader, dropped: Sequence[int]) -> Value | None:
    """Convert the ends of a strided slice.

    Going backwards, the old op reaches the first element with an end of -1, and with no other end.
    """
    emit, x, axes = call.emit, call.input("Input"), call.attribute("axes")
    starts, ends, strides = (call.operand(f"{end}Tensor/{end}TensorList/{end.lower()}") for end in _BOUNDS)
    firsts, lasts, steps = (constant_ints(operand) for operand in (starts, ends, strides))
    sizes = [emit.tensor(x).shape[axis] for axis in axes]
    if (
        lasts
        and steps
        and all(step > 0 or end > -2 or size >= 0 for end, step, size in zip(lasts, steps, sizes, strict=True))
    ):
        new = []
        for axis, start, end, step, size in zip(axes, firsts or [0] * len(axes), lasts, steps, sizes, strict=True):
            if (start, end) == (-1, 0) and axis in dropped:
                end = _NO_END
            elif step < 0 and end < 0:
                end = -_NO_END if end == -1 else max(end + size, 0)
            new.append(end)
        return emit.operand(new)
    if ends is None or strides is None or min(steps or [0]) > 0 or min(lasts or [-1]) >= 0:
        return ends
    wide = DType.INT64
    ends, zero, count = emit.cast(ends, wide), emit.full(0, wide), [len(axes)]
    own = emit.cast(emit.make("gather", emit.make("shape", x), list(axes), 0), wide)
    moved = emit.make("maximum", emit.make("add", ends, own), zero)
    moved = emit.make("where", emit.make("equal", ends, emit.full(-1, wide)), emit.full(-_NO_END, wide, count), moved)
    are_negative = [emit.make("less_than", each, zero) for each in (ends, emit.cast(strides, wide))]
    return emit.make("where", emit.make("logical_and", *are_negative), moved, ends)


@_reads("strided_slice")
def _strided_slice(call: OpReader) -> None:
    """PIR's op cannot drop axes, so a squeeze follows it."""
    emit = call.emit
    dropped, call.changes["decrease_axis"] = call.attribute("decrease_axis", ()), ()
    result = call.by_table({2: _python_ends(call, dropped)}).result
    if dropped:
        sliced = emit.tensor(result)
        like = sliced.like(size for axis, size in enumerate(sliced.dims) if axis not in dropped)
        operands = [result, emit.operand(dropped)]
        call.assign(
            "Out", emit.build("pd_op.squeeze", operands, emit.attributes("pd_op.squeeze", {}), lambda: [like]).result
        )


@_reads("roi_align roi_pool psroi_pool distribute_fpn_proposals warpctc edit_distance")
def _counted(call: OpReader) -> None:
    """Without an input that counts the rows of each sample, these ops use LoD, which PIR lacks."""
    if call.old.inputs.keys().isdisjoint(("RoisNum", "LogitsLength", "HypsLength")):
        raise Untranslatable(_BY_LOD)
    call.by_table()


@_reads("multiclass_nms multiclass_nms2 multiclass_nms3")
def _suppression(call: OpReader) -> None:
    """The oldest of these ops returns a single -1 if it finds nothing."""
    emit = call.emit
    if emit.tensor(call.input("Scores")).rank == 2 and "RoisNum" not in call.old.inputs:
        raise Untranslatable(_BY_LOD)
    found = call.by_table().result
    if call.old.type == "multiclass_nms":
        has_rows = emit.make("greater_than", emit.make("numel", found), emit.full(0, DType.INT64))
        nothing = emit.full(-1, emit.tensor(found).dtype, (1, 1))
        call.assigned[call.output("Out")] = call.reader.regions.choose(has_rows, call.output("Out"), found, nothing)


@_reads("batch_norm")
def _batch_norm(call: OpReader) -> None:
    """In training mode, the old op updates the running statistics in place."""
    call.by_table(is_inplace=not uses_running_statistics(call.attribute))


@_reads("matrix_rank")
def _matrix_rank(call: OpReader) -> None:
    call.assign("Out", call.emit.cast(call.by_table().result, DType.INT32))


@_reads("rnn")
def _rnn(call: OpReader) -> None:
    """PIR takes the state of its dropout as an operand."""
    call.by_table({4: call.emit.full(0, DType.UINT8)})


@_reads("quantize_linear dequantize_linear")
def _quantize(call: OpReader) -> None:
    greatest = 2 ** min(call.attribute("bit_length") - 1, 31) - 1
    call.changes.update(qmin=call.attribute("qmin", -greatest - 1), qmax=call.attribute("qmax", greatest))
    call.by_table()


@_reads("assign")
def _assign(call: OpReader) -> None:
    var, reader = call.output("Out"), call.reader
    if reader.variables.is_dead(var) or call.old.inputs.get("X", [var.name]) == [var.name]:
        return
    x = forced(reader.binding(reader.find(call.old.inputs["X"][0])))
    call.assigned[var] = x and call.emit.make("assign_array" if _is_array(call, x) else "assign", x)


@_reads("write_to_array")
def _write_to_array(call: OpReader) -> None:
    emit, array, x = call.emit, call.reader.value(call.output("Out").name), call.input("X")
    if not _is_array(call, array):
        raise Untranslatable("it writes to what is no array")
    item = emit.tensor(x)
    emit.known[array] = like = TensorArray(item.dtype, None, unsized(item))  # type: ignore[arg-type]
    emit.add("pd_op.array_write_", [array, x, call.input("I")], emit.attributes("pd_op.array_write_", {}), [like])
