"""Follows the elements of the small tensors from which a model computes its shapes. A doubtful one is unknown."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN, Dim, Expr, least, product
from pirc.ops.tensors import MAX_VALUES, Element, Tensor

_INTEGER_BITS = {DType.INT32: 31, DType.INT64: 63}
_EXACT_IN_FLOAT32 = 2**24


def converted(number: Any, dtype: DType) -> Element:
    """Return a number as a tensor of that dtype would hold it. Booleans are 0 and 1."""
    if isinstance(number, Expr):
        if dtype is DType.BOOL:
            return 1 if least(number) > 0 else UNKNOWN
        return number if dtype in (*_INTEGER_BITS, DType.FLOAT32, DType.FLOAT64) else UNKNOWN
    if not isinstance(number, (int, float)) or not abs(number) < 1e38:
        return UNKNOWN
    if dtype is DType.BOOL:
        return int(number != 0)
    if dtype in _INTEGER_BITS:
        return int(number) if abs(number + 0.5) < 2 ** _INTEGER_BITS[dtype] else UNKNOWN
    if dtype not in (DType.FLOAT32, DType.FLOAT64):
        return UNKNOWN
    held: float = struct.unpack("f", struct.pack("f", number))[0] if dtype is DType.FLOAT32 else float(number)
    return int(held) if held.is_integer() and abs(held) <= _EXACT_IN_FLOAT32 else held


def filled(dims: Sequence[Dim], dtype: DType, number: Any) -> Tensor:
    """The inferred type of a tensor that holds one number throughout."""
    count = product(dims)
    is_small = isinstance(count, int) and 0 <= count <= MAX_VALUES
    return Tensor(dims, dtype, [converted(number, dtype)] * count if is_small else None)  # type: ignore[operator]


def computed(result: Tensor, function: Callable[..., Any], *operands: Tensor) -> Tensor:
    """Apply a function to the operands' elements, and return `result` with those that it gives.

    Each operand must have as many known elements as the result, or just one. Otherwise `result` is unchanged.
    """
    columns = [operand.values for operand in operands if operand.values]
    if len(columns) < len(operands):
        return result
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        return result
    rows = zip(*(column * (count // len(column)) for column in columns), strict=True)
    return Tensor(result.dims, result.dtype, [converted(_apply(function, row), result.dtype) for row in rows])


def _apply(function: Callable[..., Any], row: tuple[Element, ...]) -> Any:
    kinds = set(map(type, row))
    if UNKNOWN in row or {Expr, float} <= kinds:
        return UNKNOWN
    try:
        return function(*row)
    except (ArithmeticError, TypeError, ValueError):  # TypeError: only numbers have this function
        return UNKNOWN


def floor_divide(x: Any, y: Any) -> Any:
    """Divide integers. The result is unknown for an inexact negative quotient, on which Paddle's versions differ."""
    if float in (type(x), type(y)):
        return UNKNOWN
    return x // y if min(least(x), least(y)) >= 0 or x % y == 0 else UNKNOWN


def remainder(x: Any, y: Any) -> Any:
    """Compute `x % y` for integers and sizes. The result is unknown for floats."""
    return x % y if float not in (type(x), type(y)) else UNKNOWN


def compared(*outcomes: int) -> Callable[[Any, Any], Element]:
    """Make a comparison of sizes. `outcomes` are its results for less than, equal to, and greater than."""

    def compare(x: Any, y: Any) -> Element:
        low, high = least(x - y), -least(y - x)
        possible = {
            outcome for outcome, can in zip(outcomes, (low < 0, low <= 0 <= high, high > 0), strict=True) if can
        }
        return possible.pop() if len(possible) == 1 else UNKNOWN

    return compare


def rounding(function: Callable[[float], int]) -> Callable[[Any], Element]:
    """Extend a rounding function to symbolic sizes, which are whole numbers already."""
    return lambda x: x if isinstance(x, Expr) else function(x)


floor, ceil = rounding(math.floor), rounding(math.ceil)
