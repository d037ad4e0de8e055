"""The sizes of a reshape's result, including the runs in which a size turns out to be 0.

A 0 in the shape copies the operand's size on that axis, whether the 0 is a constant or is computed. If the operand is
empty, a 0 means 0 instead. A -1 beside such a 0 is then worked out from the sizes that are not 0, and Paddle requires
the operand to have as many zeros as the shape. Where the two meanings can differ, a size is a formula that covers both.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pirc.ops.checks import divided, equal, require
from pirc.ops.dims import UNKNOWN, Dim, Expr, is_zero_with, maximum, may_be_zero, minimum, product


def reshaped_dims(operand: Sequence[Dim], shape: list[Dim]) -> list[Dim]:
    """Return the sizes that an operand with these sizes has after a reshape. Raises Mismatch."""
    require(
        shape.count(-1) <= 1 and all(size >= -1 for size in shape if isinstance(size, int)),
        f"the shape {shape} may have one -1, and no other negative size",
    )
    if product(operand) == 0:
        left = product(size for size in operand if size) // product(size for size in shape if size not in (0, -1))
        return [size if size != -1 else left if 0 in shape else 0 for size in shape]
    require(0 not in shape[len(operand) :], f"the shape {shape} copies an axis that the operand lacks")
    dims = [_stated_size(operand, axis, size) for axis, size in enumerate(shape)]
    open_axes = [axis for axis, size in enumerate(shape) if size == -1 or size is UNKNOWN]
    rest, others = _without_common(operand, [size for axis, size in enumerate(dims) if axis not in open_axes])
    dims = [UNKNOWN if size == -1 else size for size in dims]
    if not open_axes:
        equal(product(rest), product(others), "the operand has {} elements, and the new shape {}")
    elif len(open_axes) == 1:
        dims[open_axes[0]] = divided(product(rest), product(others), "the operand's {} elements are no multiple of {}")
    if not any(map(may_be_zero, operand)):
        return dims
    # Here the zeros of the operand and of the shape pair up in every run that finishes, so both meanings agree.
    if -1 in shape and not any(map(may_be_zero, others)) and not (0 in shape and any(map(may_be_zero, rest))):
        return dims
    return _allowing_for_empty(operand, shape, dims, open_axes)


def _stated_size(operand: Sequence[Dim], axis: int, size: Dim) -> Dim:
    """Resolve an item of the shape that is 0, or may be 0 while the operand is not empty."""
    if size == 0:
        return operand[axis]
    if axis >= len(operand) or not may_be_zero(size) or is_zero_with(product(operand), size):
        return size
    return maximum(size, (1 - minimum(size, 1)) * operand[axis] * _one_unless_zero(operand))


def _without_common(first: Sequence[Dim], second: Sequence[Dim]) -> tuple[list[Dim], list[Dim]]:
    """Cancel the symbolic sizes that two shapes have in common, which keeps their products small."""
    first, second = list(first), list(second)
    for size in list(first):
        if isinstance(size, Expr) and size is not UNKNOWN and size in second:
            first.remove(size)
            second.remove(size)
    return first, second


def _allowing_for_empty(operand: Sequence[Dim], shape: list[Dim], dims: list[Dim], open_axes: list[int]) -> list[Dim]:
    """Correct the sizes that hold for an operand with elements, so that they hold for an empty one too."""
    dims = [
        size * _one_unless_zero(each for each in operand if not is_zero_with(size, each)) if given == 0 else size
        for given, size in zip(shape, dims, strict=True)
    ]
    stated = [size for axis, size in enumerate(dims) if axis not in open_axes]
    if len(open_axes) != 1 or not any(map(may_be_zero, stated)):
        return dims
    whole, part = (product(map(_unless_zero, sizes)) for sizes in (operand, stated))
    left = whole // part * maximum(_one_unless_zero(operand), 1 - _one_unless_zero(stated))
    dims[open_axes[0]] = left if -1 in shape else UNKNOWN
    return dims


def _unless_zero(size: Dim) -> Dim:
    """Return the size, or 1 in the runs where it is 0."""
    return maximum(size, 1) if may_be_zero(size) else size


def _one_unless_zero(sizes: Iterable[Dim]) -> Dim:
    """Return a size that is 0 if one of these is, and otherwise 1."""
    return product(minimum(size, 1) for size in dict.fromkeys(sizes) if may_be_zero(size))
