"""Checks that a weight stays within its dtype's range when a factor is folded into it."""

from __future__ import annotations

from typing import Any

from pirc.ir import DType, Program, Value
from pirc.ops.structure import PARAMETERS, port_name
from pirc.patterns import Refusal

# Where a scaled weight's largest element must lie. Below, the small ones lose their digits. Above, it overflows, or
# its products do before they cancel; float16 sums them in float32.
_RANGES = {DType.FLOAT16: (1e-3, 65504.0), DType.FLOAT64: (1e-150, 1e150)}
_FLOAT32_RANGE = (1e-19, 1e19)


def saved_weight(program: Program, value: Value | None) -> Any:
    """Return the array of a parameter, or None for any other value or a program without weights."""
    if value is None or value.op is None or value.op.name not in PARAMETERS or program.weights is None:
        return None
    return program.weights.get(port_name(value.op))


def largest_magnitude(array: Any, axes: tuple[int, ...] | None = None) -> Any:
    """Return the largest absolute value along these axes, in float64, keeping the axes at size 1.

    Unlike `abs`, it does not copy the array.
    """
    import numpy as np

    ends = array.max(axes, keepdims=True, initial=0), -array.min(axes, keepdims=True, initial=0)
    return np.maximum(*ends, dtype=np.float64)


def require_in_range(weight: Value, dtype: DType, before: float, after: float) -> None:
    """Refuse a match that takes the weight's largest magnitude out of its range, or further out."""
    least, most = _RANGES.get(dtype, _FLOAT32_RANGE)
    if not min(least, before) <= after <= max(most, before) and after != 0:
        raise Refusal(f"the largest number in {weight} would go from {before:g} to {after:g}, out of range for {dtype}")
