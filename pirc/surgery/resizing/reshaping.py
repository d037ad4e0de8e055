"""The shape that a reshape must have once a size changes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from pirc.ir import Value
from pirc.ops import dims
from pirc.ops.dims import Dim, Expr
from pirc.ops.tensors import Tensor
from pirc.surgery.resizing.carriers import Carriers
from pirc.surgery.resizing.orders import (
    Order,
    Position,
    factors_of,
    holding_axis,
    merged_axes,
    order_of,
    own_axes,
    starts_of,
)


class CutUp(Exception):
    """The reshape cuts a changing size into parts, and nothing shows which of them varies."""


class Reshaping(NamedTuple):
    """One reading of a reshape. `[1, 6, 8] → [6, 8]` has several, since the size of 1 may go to several places."""

    dims: list[Dim]
    orders: dict[int, Order]  # by axis
    cut: frozenset[str] = frozenset()  # the changing symbols that the program itself cuts up
    of_ones: frozenset[str] = frozenset()  # those of the factors that were 1
    blocks: list[int] | None = None  # the operand as four axes, of which the middle two must be swapped first
    is_only_reading: bool = True
    is_own_axis: bool = True  # a factor of 1 has an axis to itself, and could have no other


def reshapings(carriers: Carriers, value: Value, x: Tensor, target: Sequence[Dim]) -> list[Reshaping]:
    """List the readings of a reshape, the likeliest first. Raises CutUp."""
    old = carriers.old
    sizes = [x.dims[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(target)]
    before, after = list(map(old, x.dims)), list(map(old, sizes))
    if 0 in before or 0 in after:
        raise CutUp
    after = [prod(before) // -prod(after) if size == -1 else size for size in after]
    placed: list[tuple[Expr, Position]] = []
    ones, cut = [], frozenset[str]()
    for factor, start in factors_of([carriers.order(value, size) for size in x.dims], old):
        stated = [axis for axis, size in enumerate(sizes) if carriers.roots(size) & factor.symbols]
        if old(factor) == 1:
            ones.append((factor, start, stated))
        elif (axis := holding_axis(start, old(factor), after)) is not None and prod(before) == prod(after):
            placed.append((factor, Position(axis, start)))
        elif stated:
            cut |= carriers.roots(factor)
        else:
            raise CutUp

    def reshaping(places: list[tuple[Expr, Position]]) -> Reshaping:
        orders = {place.axis: order_of(place.axis, after, places, old) for _, place in places}
        wanted = [_resized(carriers, size, orders.get(axis, ())) for axis, size in enumerate(sizes)]
        if -1 in wanted:
            wanted[wanted.index(-1)] = x.count // -dims.product(wanted)
        of_ones = frozenset[str]().union(*(carriers.roots(factor) for factor, _, _ in ones))
        return Reshaping(wanted, orders, cut, of_ones)

    # Only a batch may be 1 in a reshape, which the caller sees to. The others get the first place that there is.
    choices = [_places_of_one(x, after, *one) for one in ones]
    if not all(choices):
        raise CutUp
    if not ones:
        return [reshaping(placed)]
    placed += [(one[0], places[0]) for one, places in zip(ones[1:], choices[1:], strict=True)]
    (factor, start, stated), places = ones[0], choices[0]
    is_sure = len(places) == 1 or bool(stated)
    is_own = is_sure and after[places[0].axis] == 1
    found = [reshaping([(factor, place), *placed]) for place in places]
    # Where the size is 1, `simplify` turns a transpose that moves it into a reshape.
    is_plain = len(ones) == 1 and not placed and all(isinstance(size, int) or size is factor for size in x.dims)
    for axis, first in enumerate(starts_of(after)[:-1]) if is_plain and not stated and not is_own else ():
        low, high = sorted((start, first))
        if after[axis] == 1 and low < high and high % low == 0:
            middle = [-1, high // low] if start < first else [high // low, -1]
            moved = reshaping([(factor, Position(axis, first))])
            found.append(moved._replace(blocks=[low, *middle, prod(after) // high]))
    is_only = bool(stated) or len(found) == 1
    found = [each._replace(is_only_reading=is_only, is_own_axis=is_own) for each in found]
    # A shape that opens with a lone 1 has the batch there, also where it comes back from further in.
    homing = [each for each in found if each.blocks and list(each.orders) == [0] and after[1] > 1]
    settled = [each._replace(is_only_reading=True, is_own_axis=True) for each in homing]
    return settled + [each for each in found if each not in homing]


def _places_of_one(x: Tensor, after: list[int], factor: Expr, start: int, stated: list[int]) -> list[Position]:
    own, merged = own_axes(start, after), merged_axes(start, after)
    if stated:
        return [Position(axis, start) for axis in (*own, *merged) if axis in stated]
    if factor in x.dims and (axis := x.dims.index(factor)) in own:
        # The same run of 1s, on the same axes, says that the reshape leaves this part of the shape alone.
        run = [index for index, size in enumerate(x.dims) if index in own and size in (1, factor)]
        own = [axis] if run == own else sorted(own, key=lambda each: each != axis)
    return [Position(axis, start) for axis in own or merged]


def _resized(carriers: Carriers, size: Dim, order: Order) -> Dim:
    """The size of the target, with each factor that it has as a number put in that number's place."""
    for factor in order if size != -1 else ():
        if isinstance(factor, Expr) and not carriers.roots(size) >= carriers.roots(factor):
            size = size // carriers.old(factor) * factor
    return size
