"""Interpolation as gathers and weighted sums, for a consumer whose own op would sample other pixels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from pirc.decompose.layout import has_channels_last
from pirc.decompose.terms import Maker, Term
from pirc.ir import DType, Value
from pirc.ops import dims
from pirc.ops.dims import Dim
from pirc.ops.structure import COMBINE

_FLOAT = DType.FLOAT32  # Paddle computes positions in it, and a nearest neighbour can depend on the last bit
_CUBIC_SLOPE = -0.75
_SMALL_SIZES = range(1, 1025)


def may_shrink_to_one(size: Dim, count: Dim) -> bool:
    """Whether an axis of several pixels may be resized to a single pixel."""
    if size == 1 or dims.least(count) > 1 or dims.least(count - size) >= 0:
        return False
    symbols = dims.symbols_of(size)
    if len(symbols) != 1 or symbols != dims.symbols_of(count):
        return True
    # Both follow from one size, as in a decoder that goes back to the size of the image.
    pairs = [[dims.evaluate(each, dict.fromkeys(symbols, number)) for each in (size, count)] for number in _SMALL_SIZES]
    return pairs[-1][1] <= 1 or any(new == 1 < old for old, new in pairs)


class Resizing:
    """The sizes and scales of one interpolation, each as a float32 tensor of one element."""

    def __init__(self, new: Maker, operands: Sequence[Value | None], attrs: Mapping[str, Any]) -> None:
        x, self._out_size, self._size_list, self._scale_tensor = operands
        assert x is not None
        self.x, self._new, self._attrs = Term(new, x), new, attrs
        first = 1 if has_channels_last(attrs) else 2
        self.axes = range(first, first + len(self.x.dims) - 2)
        has_scale = self._scale_tensor is not None or min(attrs["scale"], default=0) > 0
        self.is_scaled = has_scale and self._size_list is None

    def _number(self, number: float) -> Term:
        return Term(self._new, self._new.full(number, _FLOAT, [1]))

    def _item(self, vector: Value, index: int) -> Term:
        return Term(self._new, vector).apply("reshape", [-1]).apply("gather", [index], 0).cast(_FLOAT)

    def size(self, axis: int) -> Term:
        """The size of an axis of the operand."""
        size = self.x.dims[axis]
        return self._number(size) if isinstance(size, int) else self._item(self.x.apply("shape").value, axis)

    def scale(self, axis: int) -> Term:
        """The scale of an axis. One scale may serve all axes."""
        index, scales = self.axes.index(axis), self._attrs["scale"]
        if self._scale_tensor is None:
            return self._number(scales[index % len(scales)])
        return self._item(self._scale_tensor, 0 if self._new.tensor(self._scale_tensor).count == 1 else index)

    def count(self, axis: int) -> Term:
        """The size of an axis of the result."""
        index = self.axes.index(axis)
        if (listed := self._size_list) is not None:
            if listed.op is not None and listed.op.name == COMBINE:
                return self._item(listed.op.inputs[index], 0)
            return self._item(listed, index)
        if self._out_size is not None:
            return self._item(self._out_size, index)
        if self.is_scaled:
            return (self.size(axis) * self.scale(axis)).apply("floor")
        return self._number(self._attrs[("out_d", "out_h", "out_w")[index - len(self.axes)]])

    def _range(self, count: Term) -> Term:
        start, step = (Term(self._new, self._new.full(number, DType.INT64, [1])) for number in (0, 1))
        return start.apply("arange", count.cast(DType.INT64), step, dtype=DType.INT64).cast(_FLOAT)

    def with_first_pixels(self, axes: Sequence[int]) -> Value:
        """Return the operand, with each of these axes filled with its first pixel if it is resized to one pixel.

        The result is then that pixel, wherever an engine samples the axis.
        """
        x = self.x
        for axis in axes:
            x = _at(x, self._range(self.size(axis)) * (self.count(axis) > 1).cast(_FLOAT), axis)
        return x.value

    def _ratios(self, samples_first_pixel: bool) -> dict[int, Term]:
        """For each axis, the distance in the operand between two neighbours in the result."""
        pairs, ratios = {axis: (self.size(axis), self.count(axis)) for axis in self.axes}, {}
        is_copy = reduce(Term.__and__, [size.equals(count) for size, count in pairs.values()])
        for axis, (size, count) in pairs.items():
            if self._attrs["align_corners"]:
                ratio = (size - 1) / (count - 1).at_least(1)
            elif self.is_scaled:
                # If no size changes, Paddle copies the image, whatever the scale.
                ratio = is_copy.choose(1, self._number(1) / self.scale(axis))
            else:
                ratio = size / count
            ratios[axis] = ratio * (count > 1).cast(_FLOAT) if samples_first_pixel else ratio
        return ratios

    def by_formula(self, samples_first_pixel: bool) -> Value:
        """Compute the whole interpolation, one axis at a time."""
        result, method, aligns_corners = self.x, self._attrs["interp_method"], self._attrs["align_corners"]
        is_centred = not aligns_corners and (method == "bicubic" or self._attrs["align_mode"] == 0)
        for axis, ratio in reversed(self._ratios(samples_first_pixel).items()):
            indices, last = self._range(self.count(axis)), self.size(axis) - 1
            if method == "nearest":
                result = _at(result, (indices * ratio + 0.5 * aligns_corners).at_most(last).apply("floor"), axis)
            else:
                positions = (indices + 0.5) * ratio - 0.5 if is_centred else indices * ratio
                result = _blended(result, positions, last, axis, is_cubic=method == "bicubic")
        return result.value


def _at(x: Term, positions: Term, axis: int) -> Term:
    return x.apply("gather", positions.cast(DType.INT64), axis)


def _blended(x: Term, positions: Term, last: Term, axis: int, is_cubic: bool) -> Term:
    """Sample an axis at fractional positions, from two neighbouring pixels or from four."""
    positions = positions if is_cubic else positions.at_least(0).at_most(last)
    below, terms = positions.apply("floor"), []
    for offset in (-1, 0, 1, 2) if is_cubic else (0, 1):
        distance = abs(positions - below - offset)
        if not is_cubic:
            weights = 1 - distance
        elif offset in (0, 1):
            weights = (distance * (_CUBIC_SLOPE + 2) - (_CUBIC_SLOPE + 3)) * distance * distance + 1
        else:
            weights = (((distance - 5) * distance + 8) * distance - 4) * _CUBIC_SLOPE
        pixels = _at(x, (below + offset).at_least(0).at_most(last), axis)
        terms.append(pixels * weights.cast(x.dtype).along(axis, len(x.dims)))
    return reduce(Term.__add__, terms)
