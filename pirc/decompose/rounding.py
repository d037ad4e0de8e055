"""Rounding, from `floor`. Paddle 2 takes a half away from zero, and Paddle 3 to the even number."""

from __future__ import annotations

from collections.abc import Callable

from pirc.decompose.terms import Maker
from pirc.ir import Value


def round_half_away(new: Maker, x: Value) -> Value:
    """Round halves away from zero. Adding a half first would be wrong: it takes 0.49999997 to 1."""
    dtype, size = new.tensor(x).dtype, new.make("abs", x)
    below = new.make("floor", size)
    goes_up = new.make("greater_equal", new.make("subtract", size, below), new.full(0.5, dtype))
    rounded = new.make("add", below, new.make("cast", goes_up, dtype=dtype))
    return new.make("where", new.make("less_than", x, new.full(0, dtype)), new.make("scale", rounded, -1.0), rounded)


def round_half_even(new: Maker, x: Value) -> Value:
    """Round halves to the even number."""
    dtype, below = new.tensor(x).dtype, new.make("floor", x)
    rest, half = new.make("subtract", x, below), new.full(0.5, dtype)
    halved = new.make("scale", below, 0.5)
    is_odd = new.make("greater_than", halved, new.make("floor", halved))
    is_tie_up = new.make("logical_and", new.make("greater_equal", rest, half), is_odd)
    goes_up = new.make("logical_or", new.make("greater_than", rest, half), is_tie_up)
    return new.make("add", below, new.make("cast", goes_up, dtype=dtype))


def snapped_grid(new: Maker, x: Value, grid: Value, aligns_corners: bool, rounded: Callable[..., Value]) -> Value:
    """Move the grid of a `grid_sample` onto the nearest pixels, so that the op's own rounding meets no tie."""
    dtype, rank = new.tensor(grid).dtype, new.tensor(x).rank
    sizes = new.make("slice", new.make("shape", x), [2], [rank], axes=(0,), infer_flags=(1,), decrease_axis=())
    sizes = new.make("cast", new.make("flip", sizes, axis=(0,)), dtype=dtype)
    half_span = new.make("scale", sizes, 0.5, bias=-0.5 * aligns_corners)
    margin = 0.0 if aligns_corners else 0.5
    places = new.make(
        "scale", new.make("multiply", new.make("scale", grid, 1.0, bias=1.0), half_span), 1.0, bias=-margin
    )
    # An axis of one pixel has no span, and any coordinate falls on that pixel.
    span = new.make("maximum", half_span, new.full(0.5, dtype))
    snapped = new.make("divide", new.make("scale", rounded(new, places), 1.0, bias=margin), span)
    return new.make("scale", snapped, 1.0, bias=-1.0)
