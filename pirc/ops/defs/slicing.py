"""Type rules for reading and writing slices, and for padding."""

from __future__ import annotations

from pirc.ops.checks import Ints, at_least, axes_in, has_rank, ints, require
from pirc.ops.dims import UNKNOWN, Dim, ceil_divide, least, maximum, minimum
from pirc.ops.registry import op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE

NO_END = 2**31 - 1  # what Paddle writes for an open end


def position(index: Dim, size: Dim) -> Dim:
    """Return where an index falls on an axis. As in Python, it counts from the end if negative, and is clamped."""
    if least(index) >= NO_END or least(-index) >= NO_END:
        return size if least(index) > 0 else 0
    if least(index) >= 0:
        return 0 if index == 0 else minimum(index, size)
    return maximum(size + index, 0) if least(-index) > 0 else UNKNOWN


def _length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    require(step != 0, "a step is 0")
    if least(step) > 0:
        return ceil_divide(maximum(position(end, size) - position(start, size), 0), step)
    # Versions of Paddle differ on a backward slice that ends at -1.
    if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)) or end == -1:
        return UNKNOWN
    if isinstance(size, int):
        return len(range(size)[start:end:step])
    return ceil_divide(size, -step) if (start == -1 or start >= NO_END) and end <= -NO_END else UNKNOWN


def _sliced(x: Tensor, axes: Ints, starts: Ints, ends: Ints, steps: Ints, dropped: Ints = ()) -> Tensor:
    cut, gone = axes_in(axes, x.rank), axes_in(dropped, x.rank)
    bounds = [ints(starts), ints(ends), [1] * len(cut) if steps is None else ints(steps)]
    require(all(len(numbers) == len(cut) for numbers in bounds) and x.rank, "it needs one start and end for each axis")
    dims, values = list(x.dims), x.values if x.rank == 1 else None
    for axis, start, end, step in zip(cut, *bounds, strict=True):
        # Paddle writes `x[-1]` as from -1 to 0, with the axis dropped.
        end = NO_END if (start, end) == (-1, 0) and axis in gone else end
        dims[axis] = _length(dims[axis], start, end, step)
        is_known = isinstance(start, int) and isinstance(end, int) and isinstance(step, int)
        values = values[start:end:step] if values and is_known else None
        if axis in gone:
            at_least(dims[axis], 1, f"index {start} is out of range on axis {axis}")
    return Tensor([size for axis, size in enumerate(dims) if axis not in gone], x.dtype, values)


@op("slice")
def plain_slice(
    x: Tensor, starts: Ints, ends: Ints, *, axes: Ints, decrease_axis: Ints = (), infer_flags: Ints = ()
) -> Tensor:
    """The axes in `decrease_axis` are dropped from the result."""
    return _sliced(x, axes, starts, ends, None, decrease_axis)


@op("strided_slice")
def strided_slice(x: Tensor, starts: Ints, ends: Ints, strides: Ints, *, axes: Ints) -> Tensor:
    return _sliced(x, axes, starts, ends, strides)


@op("set_value set_value_with_tensor", traits=KEEPS_SHAPE)
def set_value(x: Tensor, *others: Inferred, axes: Ints) -> Tensor:
    axes_in(axes, x.rank)
    return x.like()


def _padded(x: Tensor, widths: list[Dim]) -> Tensor:
    dims = [size + before + after for size, before, after in zip(x.dims, widths[::2], widths[1::2], strict=True)]
    for size in dims:
        at_least(size, 0, "the padding leaves a size of {}, below {}")
    return x.like(dims)


@op("pad")
def pad(x: Tensor, *value: Inferred, paddings: Ints) -> Tensor:
    require(len(paddings) == 2 * x.rank, f"it needs {2 * x.rank} paddings, not {len(paddings)}")
    return _padded(x, ints(paddings))


@op("pad3d")
def pad3d(x: Tensor, paddings: Ints, *, data_format: str, mode: str) -> Tensor:
    """The paddings come in pairs, starting with the last spatial axis."""
    has_rank(x, "x", 5)
    given = ints(paddings)
    require(len(given) == 6, f"it needs 6 paddings, not {len(given)}")
    spatial = [*given[4:], *given[2:4], *given[:2]]
    widths = [0, 0, *spatial, 0, 0] if data_format.endswith("C") else [0, 0, 0, 0, *spatial]
    for index, width in enumerate(widths) if mode == "reflect" else ():
        if width != 0:
            at_least(x.dims[index // 2], width + 1, "to reflect, a size of {} must be at least {}")
    return _padded(x, widths)


@op("crop")
def crop(x: Tensor, shape: Ints, offsets: Ints) -> Tensor:
    """A size of -1 takes all that lies after the offset."""
    spans = zip(x.dims, ints(offsets), ints(shape), strict=True)
    return x.like(whole - start if size == -1 else size for whole, start, size in spans)


@op("reverse", traits=KEEPS_SHAPE)
def reverse(x: Tensor, axis: Ints) -> Tensor:
    return x.like()
