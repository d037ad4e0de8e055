"""Where a size goes when a reshape merges axes.

`[B, 2, 6] → [B·2, 6]` and `[2, B, 6] → [2·B, 6]` have one shape and different meanings. So a merged axis has an
*order*: its factors from the outermost in, each a changing size or the number of positions between two of those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from pirc.ops.dims import Dim, Expr

Order = tuple[Dim, ...]
OldSize = Callable[[Dim], int]


class Position(NamedTuple):
    """Where a factor lies in a reshape's result."""

    axis: int
    start: int  # the product of the old sizes that are outside it, on this axis and on those before


def starts_of(sizes: Iterable[int]) -> list[int]:
    """For each axis, the product of the sizes before it; and last the product of all."""
    return list(accumulate(sizes, mul, initial=1))


def factors_of(orders: Iterable[Order], old: OldSize) -> list[tuple[Expr, int]]:
    """The changing factors of a tensor's axes, each with its start."""
    flat = [factor for order in orders for factor in order]
    starts = starts_of(map(old, flat))
    return [(factor, start) for factor, start in zip(flat, starts, strict=False) if isinstance(factor, Expr)]


def holding_axis(start: int, size: int, after: Sequence[int]) -> int | None:
    """The one axis that holds a factor larger than 1 whole; None if the reshape cuts it up."""
    starts = starts_of(after)
    fits = (axis for axis in range(len(after)) if start % starts[axis] == 0 == starts[axis + 1] % (start * size))
    return next(fits, None)


def own_axes(start: int, after: Sequence[int]) -> list[int]:
    """The axes of size 1 that a factor of 1 may be."""
    return [axis for axis, first in enumerate(starts_of(after)[:-1]) if (first, after[axis]) == (start, 1)]


def merged_axes(start: int, after: Sequence[int]) -> list[int]:
    """The larger axes that a factor of 1 may be part of, first that of which it would be the outermost."""
    starts = starts_of(after)
    fits = [
        axis for axis in range(len(after)) if after[axis] > 1 and start % starts[axis] == 0 == starts[axis + 1] % start
    ]
    return fits[::-1]


def order_of(axis: int, after: Sequence[int], placed: Iterable[tuple[Expr, Position]], old: OldSize) -> Order:
    """Return the order of one axis of a reshape's result."""
    reached, end = starts_of(after)[axis : axis + 2]
    order: list[Dim] = []
    for factor, place in sorted(placed, key=lambda each: each[1].start):
        if place.axis == axis:
            order += [place.start // reached, factor]
            reached = place.start * old(factor)
    return tuple(factor for factor in (*order, end // reached) if factor != 1)
