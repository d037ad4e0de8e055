"""Constants, which PIR passes as operands made by `full` and `full_int_array`."""

from __future__ import annotations

from math import frexp
from typing import TYPE_CHECKING

from pirc.ir import DType, TensorType, Value
from pirc.ops.structure import COMBINE, FULL, FULL_INT_ARRAY

if TYPE_CHECKING:
    from pirc.ops.tensors import Inferred

__all__ = ["FULL", "FULL_INT_ARRAY", "constant_ints", "constant_scalar", "constant_type"]


def constant_scalar(value: Value | None) -> float | None:
    """Return the number in a one-element `full`, or None. The caller must check that nothing overwrites it."""
    if value is None or value.op is None or value.op.name != FULL:
        return None
    number = value.op.attrs.get("value")
    if not isinstance(value.type, TensorType) or value.type.element_count != 1 or not isinstance(number, (int, float)):
        return None
    # `full` casts its value to its dtype.
    if value.type.dtype in (DType.FLOAT16, DType.BFLOAT16):
        fraction, exponent = frexp(number)
        return number if (fraction * 256).is_integer() and abs(exponent) < 14 else None  # both types hold these
    if value.type.dtype.is_integer:  # a saved model holds it as a double
        return int(number) if isinstance(number, int) or (number.is_integer() and abs(number) < 2**31) else None
    return number if value.type.dtype.is_float else None


def constant_ints(value: Value | None) -> tuple[int, ...] | None:
    """Return the integers in a `full_int_array`, or None. The caller must check that nothing overwrites it."""
    if value is None or value.op is None or value.op.name != FULL_INT_ARRAY:
        return None
    numbers = value.op.attrs.get("value")
    return numbers if type(numbers) is tuple and all(isinstance(number, int) for number in numbers) else None


def constant_type(value: Value) -> Inferred:
    """Return what Paddle knows of an operand when it builds an op: its declared type, and a constant's elements."""
    from pirc.ops.tensors import Tensor, Vector, declared

    if value.op is not None and value.op.name == COMBINE and None not in value.op.operands:
        return Vector(map(constant_type, value.op.inputs))
    stated, number = declared(value.type), constant_scalar(value)
    if not isinstance(stated, Tensor):
        return stated
    return Tensor(stated.dims, stated.dtype, constant_ints(value) if number is None else [number])
