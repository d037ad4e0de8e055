"""Type rules for ops that regroup, reorder, repeat, join and split elements."""

from __future__ import annotations

from math import prod

from pirc.ops.checks import (
    Ints,
    Undecided,
    at_least,
    axes_in,
    axis_in,
    broadcast,
    divided,
    equal,
    has_min_rank,
    has_rank,
    ints,
    known_ints,
    promoted,
    require,
    same_shape,
)
from pirc.ops.dims import UNKNOWN, Dim, Expr, least, maximum, product, total
from pirc.ops.elements import filled
from pirc.ops.registry import op
from pirc.ops.reshaping import reshaped_dims
from pirc.ops.tensors import MAX_VALUES, Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE, REARRANGES, RESIZES


def _regrouped(x: Tensor, dims: list[Dim]) -> tuple[Tensor, Tensor]:
    """Return the result's type, and that of the `xshape` in which Paddle 2.6 keeps the operand's shape."""
    return x.reshaped(dims), x.like((0, *x.dims))


@op("reshape", traits=RESIZES, scratch=(1,))
def reshape(x: Tensor, shape: Ints) -> tuple[Tensor, Tensor]:
    """A 0 in the shape copies the operand's size, and a -1 takes what is left. `pirc.ops.reshaping` has the details."""
    return _regrouped(x, reshaped_dims(x.dims, ints(shape)))


@op("flatten", traits=RESIZES, scratch=(1,))
def flatten(x: Tensor, *, start_axis: int, stop_axis: int) -> tuple[Tensor, Tensor]:
    start, stop = axis_in(start_axis, x.rank), axis_in(stop_axis, x.rank) + 1
    require(start < stop, "start_axis is after stop_axis")
    return _regrouped(x, [*x.dims[:start], product(x.dims[start:stop]), *x.dims[stop:]])


@op("squeeze", traits=RESIZES, scratch=(1,))
def squeeze(x: Tensor, axis: Ints, *, declared: tuple[Inferred, ...]) -> tuple[Tensor, Tensor]:
    """A listed axis is dropped only if its size is 1. An empty list means all axes."""
    listed = set(axes_in(axis, x.rank) or range(x.rank)) & set(range(x.rank))
    dropped = {index for index in listed if x.dims[index] == 1}
    if open_ := {index for index in listed if isinstance(x.dims[index], Expr) and least(x.dims[index]) <= 1}:
        # Whether such an axis is dropped is known only at run time. Later ops rely on the declared rank.
        rank = getattr(declared[0], "rank", None)
        if rank == x.rank - len(dropped | open_):
            dropped |= open_
        elif rank != x.rank - len(dropped):
            raise Undecided
    return _regrouped(x, [size for index, size in enumerate(x.dims) if index not in dropped])


@op("unsqueeze", traits=RESIZES, scratch=(1,))
def unsqueeze(x: Tensor, axis: Ints) -> tuple[Tensor, Tensor]:
    """The axes are inserted one after another, so each counts those before it."""
    dims = list(x.dims)
    for index in known_ints(axis):
        dims.insert(axis_in(index, len(dims) + 1), 1)
    return _regrouped(x, dims)


@op("reshape_grad flatten_grad squeeze_grad unsqueeze_grad")
def regrouping_grad(x: Tensor, out_grad: Tensor, *axis: Inferred, declared: tuple[Inferred, ...]) -> Tensor:
    """The gradient has the shape of `x`. Older versions pass an `xshape`, which has an extra 0 in front."""
    is_xshape = least(x.dims[0] if x.rank else 1) <= 0 and getattr(declared[0], "rank", x.rank) < x.rank
    return out_grad.like(x.dims[is_xshape:])


def _permutation(perm: Ints, rank: int) -> list[int]:
    axes = axes_in(perm, rank)
    require(sorted(axes) == list(range(rank)), f"perm {list(perm)} is not a permutation of the {rank} axes")
    return axes


@op("transpose", traits=REARRANGES | RESIZES)
def transpose(x: Tensor, *, perm: Ints) -> Tensor:
    return x.like(x.dims[axis] for axis in _permutation(perm, x.rank))


@op("transpose_grad")
def transpose_grad(out_grad: Tensor, *, perm: Ints) -> Tensor:
    axes = _permutation(perm, out_grad.rank)
    return out_grad.like(out_grad.dims[axes.index(axis)] for axis in range(out_grad.rank))


@op("expand")
def expand(x: Tensor, shape: Ints) -> Tensor:
    """A -1 keeps the operand's size, and a -2 is Paddle's mark for a size that it did not know."""
    dims = ints(shape)
    require(len(dims) >= x.rank, f"the shape {dims} has fewer axes than the operand")
    for axis, size in enumerate(x.dims, len(dims) - x.rank):
        if dims[axis] in (-1, -2) or (dims[axis] is UNKNOWN and least(size) > 1):
            dims[axis] = size if dims[axis] != -2 else UNKNOWN
        elif dims[axis] not in (size, UNKNOWN) and least(dims[axis]) < 0 and not isinstance(dims[axis], int):
            # A computed size that comes to -1 keeps the operand's size too.
            dims[axis] = size if least(size) > 1 else maximum(dims[axis], -dims[axis]) if size == 1 else UNKNOWN
        elif least(size) > 1 or dims[axis] == 1:
            dims[axis] = equal(dims[axis], size, f"axis {axis} cannot expand to {{}} from {{}}")
        else:
            broadcast([size], [dims[axis]])
    dims = [UNKNOWN if isinstance(size, int) and size < 0 else size for size in dims]
    if x.values is not None and len(x.values) == 1:
        return filled(dims, x.dtype, x.values[0])
    return x.reshaped(dims)


@op("expand_as")
def expand_as(x: Tensor, y: Tensor | None, *, target_shape: Ints = ()) -> Tensor:
    return expand(x, target_shape if y is None else y.dims)


@op("broadcast_tensors")
def broadcast_tensors(inputs: list[Tensor]) -> list[Tensor]:
    dims = broadcast(*(tensor.dims for tensor in inputs))
    return [tensor.like(dims) for tensor in inputs]


@op("tile")
def tile(x: Tensor, repeat_times: Ints) -> Tensor:
    repeats = [UNKNOWN if count == -1 else count for count in ints(repeat_times)]
    rank = max(x.rank, len(repeats))
    pairs = zip((*[1] * (rank - x.rank), *x.dims), (*[1] * (rank - len(repeats)), *repeats), strict=True)
    return x.like(size * count for size, count in pairs)


@op("repeat_interleave")
def repeat_interleave(x: Tensor, *, repeats: int, axis: int) -> Tensor:
    require(repeats >= 0, "repeats is negative")
    axis = axis_in(axis, x.rank)
    return x.resized(axis, x.dims[axis] * repeats)


def _is_known(axis: Ints) -> bool:
    return all(isinstance(number, int) for number in ints(axis))


@op("concat split_grad split_with_num_grad")
def concat(x: list[Tensor], axis: Ints) -> Tensor:
    """The elements of small vectors are followed, since models build shapes this way."""
    require(x, "there is nothing to join")
    # Paddle passes over empty tensors, whatever their shapes.
    parts = [part for part in x if part.count != 0] or x
    if not _is_known(axis):
        return parts[0].like([UNKNOWN] * parts[0].rank)
    has_min_rank(parts[0], "each part", 1)
    axis = axis_in(axis, parts[0].rank)
    dims = parts[0].resized(axis, 1).dims
    for part in parts:
        has_rank(part, "each part", len(dims))
        dims = same_shape(dims, part.resized(axis, 1).dims, "the parts")
    result = Tensor(dims, promoted(parts)).resized(axis, total(part.dims[axis] for part in parts))
    return _laid_end_to_end(result, parts) if axis == 0 else result


def _laid_end_to_end(result: Tensor, parts: list[Tensor]) -> Tensor:
    count = result.count
    if not isinstance(count, int) or count > MAX_VALUES or not any(part.values for part in parts):
        return result
    values = [value for part in parts for value in part.values or [UNKNOWN] * prod(part.shape)]
    return Tensor(result.dims, result.dtype, values)


@op("stack unbind_grad unstack_grad")
def stack(x: list[Tensor], *, axis: int) -> Tensor:
    """The elements of small tensors are followed, since models build shapes this way."""
    require(x, "there is nothing to stack")
    dims = x[0].dims
    for part in x[1:]:
        dims = same_shape(dims, part.dims, "the parts")
    axis = axis_in(axis, len(dims) + 1)
    result = Tensor((*dims[:axis], len(x), *dims[axis:]), promoted(x))
    return _laid_end_to_end(result, x) if axis == 0 or result.count == len(x) else result


def _parts(x: Tensor, axis: int, sizes: list[Dim]) -> list[Tensor]:
    parts = [x.resized(axis, size) for size in sizes]
    if x.values is None or axis != 0 or not all(isinstance(size, int) for size in sizes):
        return parts
    values = iter(x.values)
    return [Tensor(part.dims, part.dtype, [next(values) for _ in range(part.count)]) for part in parts]  # type: ignore[arg-type]


@op("split")
def split(x: Tensor, sections: Ints, axis: Ints) -> list[Tensor]:
    """One section may be -1, and takes what the others leave."""
    sizes = ints(sections)
    if not _is_known(axis):
        return [x.like([UNKNOWN] * x.rank)] * len(sizes)
    has_min_rank(x, "x", 1)
    axis = axis_in(axis, x.rank)
    require(
        sizes.count(-1) <= 1 and all(size >= -1 for size in sizes if isinstance(size, int)),
        "only one section may be -1, and no other negative",
    )
    given = total(size for size in sizes if size != -1)
    if -1 in sizes:
        at_least(x.dims[axis], given, "the axis has {} elements, and the sections need {}")
    else:
        equal(x.dims[axis], given, "the axis has {} elements, and the sections add up to {}")
    return _parts(x, axis, [x.dims[axis] - given if size == -1 else size for size in sizes])


@op("split_with_num")
def split_with_num(x: Tensor, axis: Ints, *, num: int) -> list[Tensor]:
    require(0 < num <= 1 << 20, f"num {num} is out of range")
    if not _is_known(axis):
        return [x.like([UNKNOWN] * x.rank)] * num
    has_min_rank(x, "x", 1)
    axis = axis_in(axis, x.rank)
    return _parts(x, axis, [divided(x.dims[axis], num, "{} elements do not make {} equal parts")] * num)


@op("unbind unstack")
def unstack(x: Tensor, *, axis: int, num: int = 0, declared: tuple[Inferred, ...]) -> list[Tensor]:
    """If the size of the axis is open, the declared number of results gives it."""
    has_min_rank(x, "x", 1)
    axis = axis_in(axis, x.rank)
    count = num or (len(declared[0]) if isinstance(declared[0], tuple) else x.dims[axis])
    if not isinstance(count, int) or count > 1 << 20:
        raise Undecided
    equal(x.dims[axis], count, "the axis has {} elements, for {} results")
    return [part.reshaped(x.resized(axis).dims) for part in _parts(x, axis, [1] * count)]


@op("meshgrid")
def meshgrid(inputs: list[Tensor]) -> list[Tensor]:
    return [tensor.like(other.count for other in inputs) for tensor in inputs]


@op("flip roll", traits=KEEPS_SHAPE)
def flip(x: Tensor, *shifts: Inferred, axis: Ints) -> Tensor:
    axes_in(axis, x.rank)
    return x.like()


@op("tril triu", traits=KEEPS_SHAPE)
def triangle(x: Tensor) -> Tensor:
    """These keep the shape of a batch of matrices."""
    has_min_rank(x, "x", 2)
    return x.like()
