"""Type rules for inputs, outputs, constants, containers and views.

Control flow and stacks have no rules here, because `analysis/types/inference.py` follows them itself.
"""

from __future__ import annotations

from typing import Any

from pirc.ir import DType
from pirc.ops.checks import Ints, Undecided, axis_in, divided, ints, require, scalar, sizes
from pirc.ops.dims import UNKNOWN, Dim, ceil_divide, maximum, product
from pirc.ops.elements import converted, filled
from pirc.ops.registry import always, by_operand_names, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import OPAQUE, REARRANGES, RESIZES, SIDE_EFFECT

define("data feed pd.feed builtin.parameter builtin.get_parameter builtin.constant")
define("builtin.shadow_output builtin.set_parameter if while cf.yield cf.tuple_push cf.tuple_pop")
define("cf.stack_create", traits=SIDE_EFFECT)


@op("cf.has_elements", traits=SIDE_EFFECT)  # its answer changes with each push and pop
def has_elements(stack: Inferred) -> Tensor:
    return Tensor([1], DType.BOOL)


@op("builtin.combine")
def combine(*items: Inferred) -> list[Inferred]:
    return list(items)


@op("builtin.split")
def split_vector(vector: list[Inferred]) -> tuple[Inferred, ...]:
    return tuple(vector)


@op("builtin.slice")
def vector_item(vector: list[Inferred], *, index: int) -> Inferred:
    return vector[index]


@op("fetch pd.fetch memcpy memcpy_h2d memcpy_d2h print")
def same(x: Inferred, *others: Inferred) -> Inferred:
    """The result has the type and the elements of the first operand."""
    return x


# The registry declares none of these as a view, and even marks some of their operands no-need-buffer.
define("share_data", same, views={0: 0}, variant_fault=lambda _: "its result is already its operand's buffer")
define("share_data_sr shadow_feed shadow_feed_tensors npu_identity", same, views={0: 0})
define("depend", same, views={0: 0}, traits=SIDE_EFFECT)
define("onednn_to_paddle_layout", views={0: 0})
# Where no communication is needed, these lower to nothing.
define("dist_op.shard_tensor dist_op.reshard", same, views={0: 0})
define("dist_op.dist_reshape dist_op.dtensor_to_local dist_op.dtensor_from_local", views={0: 0})
define("dist_op.moe_global_mesh_tensor dist_op.moe_sub_mesh_tensors", traits=OPAQUE)


@op("view_shape", views={0: 0})
def view_shape(x: Tensor, *, dims: Ints) -> Tensor:
    from pirc.ops.defs.shape import reshape

    return reshape(x, dims)[0]


@op("view_dtype", views={0: 0}, traits=REARRANGES, misdeclared=always)
def view_dtype(x: Tensor, *, dtype: DType) -> Tensor:
    """The last axis grows or shrinks so that a row keeps its number of bytes."""
    if not x.rank or not dtype.byte_count or not x.dtype.byte_count:
        raise Undecided
    width = divided(x.dims[-1] * x.dtype.byte_count, dtype.byte_count, "a row of {} bytes is no multiple of {}")
    return x.like((*x.dims[:-1], width), dtype)


# A view's gradient is the same view of the incoming gradient.
define("view_shape_grad view_dtype_grad", by_operand_names, views={0: 1})


@op("view_slice", views={0: 0}, traits=REARRANGES)
def view_slice(x: Tensor, *, begin_idx: int, end_idx: int) -> Tensor:
    return x.resized(0, end_idx - begin_idx)


@op("index_select_strided", views={0: 0}, traits=REARRANGES)
def index_select_strided(x: Tensor, *, axis: int) -> Tensor:
    return x.resized(axis_in(axis, x.rank))


@op("tensor_unfold", views={0: 0}, traits=REARRANGES)
def tensor_unfold(x: Tensor, *, axis: int, size: int, step: int) -> Tensor:
    require(step > 0, "step must be positive")
    axis = axis_in(axis, x.rank)
    return x.like((*x.resized(axis, (x.dims[axis] - size) // step + 1).dims, size))


@op("as_strided", views={0: 0}, traits=REARRANGES, misdeclared=always)
def as_strided(x: Tensor, *, dims: Ints) -> Tensor:
    return x.like(sizes(dims))


@op("full")
def full(*, shape: Ints, value: Any, dtype: DType) -> Tensor:
    # A placeholder for a variable that a loop or a branch will assign may have a -1 in its shape.
    return filled([UNKNOWN if size == -1 else size for size in ints(shape)], dtype, value)


@op("full_", traits=RESIZES)
def full_into(output: Inferred, *, shape: Ints, value: Any, dtype: DType) -> Tensor:
    """The operand is only the tensor to overwrite, so its type does not matter."""
    return full(shape=shape, value=value, dtype=dtype)


@op("full_int_array")
def full_int_array(*, value: Ints, dtype: DType = DType.INT64) -> Tensor:
    return Tensor([len(value)], dtype, value)


@op("full_with_tensor")
def full_with_tensor(value: Ints, shape: Ints, *, dtype: DType, operand_names: tuple[str, ...]) -> Tensor:
    if operand_names[0] == "shape":  # in Paddle 2.6
        value, shape = shape, value
    return filled(sizes(shape), dtype, scalar(value))


@op("full_like")
def full_like(x: Tensor, value: Tensor, *, dtype: DType = DType.UNDEFINED) -> Tensor:
    return filled(x.dims, x.dtype if dtype is DType.UNDEFINED else dtype, scalar(value))


@op("fill fill_grad")
def fill(x: Tensor, value: Tensor) -> Tensor:
    return full_like(x, value)


@op("empty")
def empty(shape: Ints, *, dtype: DType) -> Tensor:
    return Tensor(sizes(shape), dtype)


@op("empty_like")
def empty_like(x: Tensor, *, dtype: DType = DType.UNDEFINED) -> Tensor:
    return x.like(dtype=None if dtype is DType.UNDEFINED else dtype)


@op("assign_value", traits=RESIZES)
def assign_value(*output: Inferred, shape: Ints, dtype: DType, values: tuple[Any, ...]) -> Tensor:
    dims = sizes(shape)
    require(len(values) == product(dims), f"the shape {dims} does not hold its {len(values)} values")
    return Tensor(dims, dtype, [converted(value, dtype) for value in values] if len(values) <= 64 else None)


@op("assign_out_", traits=RESIZES)
def assign_out(x: Inferred, output: Inferred) -> Inferred:
    """The output takes the type of `x`, even if it had another shape before."""
    return x


@op("arange")
def arange(start: Tensor, end: Tensor, step: Tensor, *, dtype: DType = DType.UNDEFINED) -> Tensor:
    """The elements of a short range are followed. A count that depends on rounding is unknown."""
    first, last, stride = (scalar(operand) for operand in (start, end, step))
    dtype = start.dtype if dtype is DType.UNDEFINED else dtype
    if dtype.is_integer:
        # The bounds and the step are cut to integers before the steps are counted.
        first, last, stride = (converted(number, dtype) for number in (first, last, stride))
    require(stride != 0, "the step is 0")
    whole: list[Dim] = [
        number if not isinstance(number, float) else int(number) if number.is_integer() else UNKNOWN
        for number in (first, last, stride)
    ]
    if not isinstance(whole[2], int) or UNKNOWN in whole:
        # How many steps of a fraction fit depends on rounding, unless the range ends well inside one.
        numbers = [number for number in (first, last, stride) if isinstance(number, (int, float))]
        steps = (numbers[1] - numbers[0]) / numbers[2] if len(numbers) == 3 else 0
        is_clear = 0 < steps < 1000 and (0.01 < steps % 1 < 0.99 or all(number * 1024 % 1 == 0 for number in numbers))
        return Tensor([-int(-steps // 1) if is_clear else UNKNOWN], dtype)
    sign = 1 if whole[2] > 0 else -1
    count = maximum(ceil_divide(sign * (whole[1] - whole[0]), sign * whole[2]), 0)
    is_small = isinstance(count, int) and count <= 64
    return Tensor([count], dtype, [whole[0] + index * whole[2] for index in range(count)] if is_small else None)  # type: ignore[arg-type]


@op("linspace")
def linspace(start: Tensor, stop: Tensor, number: Tensor, *, dtype: DType) -> Tensor:
    return Tensor(sizes(number), dtype)


@op("eye")
def eye(num_rows: Ints, num_columns: Ints, *, dtype: DType) -> Tensor:
    """A `num_columns` of -1 means as many as there are rows."""
    rows, columns = ints([num_rows, num_columns])
    return Tensor([rows, rows if columns == -1 else columns], dtype)


@op("shape")
def shape(x: Tensor, *, declared: tuple[Inferred, ...]) -> Tensor:
    # Paddle widened it for one release before it added `shape64`.
    is_wide = getattr(declared[0], "dtype", None) is DType.INT64
    return Tensor([x.rank], DType.INT64 if is_wide else DType.INT32, x.dims)


@op("shape64")
def shape64(x: Tensor) -> Tensor:
    return Tensor([x.rank], DType.INT64, x.dims)


@op("numel")
def numel(x: Tensor) -> Tensor:
    return Tensor([], DType.INT64, [x.count])


@op("is_empty")
def is_empty(x: Tensor) -> Tensor:
    return Tensor((), DType.BOOL)


@op("logspace")
def logspace(start: Tensor, stop: Tensor, number: Tensor, base: Tensor, *, dtype: DType) -> Tensor:
    return linspace(start, stop, number, dtype=dtype)


@op("full_batch_size_like")
def batch_size_like(x: Tensor, *, shape: Ints, dtype: DType, input_dim_idx: int, output_dim_idx: int) -> Tensor:
    """One axis of the shape is replaced with a size of `x`."""
    return Tensor(shape, dtype).resized(output_dim_idx, x.dims[input_dim_idx])
