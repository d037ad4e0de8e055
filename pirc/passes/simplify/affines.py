"""Recognises the ops that scale and shift a tensor by constants, and gives them all one form."""

from __future__ import annotations

from typing import Any, NamedTuple

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import DType, Operation, Value
from pirc.ops.constants import FULL
from pirc.passes.simplify.regrouping import unwritten_scalar
from pirc.patterns import Match

_BATCH_NORMS = ("pd_op.batch_norm_", "pd_op.batch_norm")
_ARITHMETIC = ("pd_op.add", "pd_op.subtract", "pd_op.multiply", "pd_op.divide")
AFFINES = (*_ARITHMETIC, "pd_op.scale", *_BATCH_NORMS)
FOLDED_DTYPES = (DType.FLOAT16, DType.FLOAT32, DType.FLOAT64)  # the floats that NumPy can compute with


class Affine(NamedTuple):
    """x·factor + shift. Each is an array of float64, with one number, or one for each index of `axis`."""

    op: Operation
    x: Value
    factor: Any
    shift: Any
    axis: int | None


def constant_array(match: Match, value: Value | None) -> Any:
    """The array of a parameter or a one-element `full`, if nothing overwrites it; else None."""
    if value is None or value.op is None or value.op.name != FULL:
        return match.weight(value)
    import numpy as np

    number = unwritten_scalar(match, value)
    is_float = number is not None and match.type(value).dtype in FOLDED_DTYPES
    return np.full(match.shape(value), number, str(match.type(value).dtype)) if is_float else None


def affine_of(match: Match, op: Operation | None) -> Affine | None:
    """The scale and shift that an op applies, or None if it is not such an op."""
    if op is None or op.name not in AFFINES or getattr(op.result.type, "dtype", None) not in FOLDED_DTYPES:
        return None
    import numpy as np

    with np.errstate(all="ignore"):
        found = (_arithmetic if op.name in _ARITHMETIC else _norm if op.name in _BATCH_NORMS else _scale)(match, op)
    if found is None or match.type(found.x).dtype is not match.type(op.result).dtype:
        return None
    factor, shift = (np.asarray(numbers, np.float64).ravel() for numbers in (found.factor, found.shift))
    return found._replace(factor=factor, shift=shift) if np.isfinite([*factor, *shift]).all() else None


def _arithmetic(match: Match, op: Operation) -> Affine | None:
    first, second = (constant_array(match, operand) for operand in op.operands)
    if (first is None) == (second is None) or (second is None and op.short_name == "divide"):
        return None
    x, array = (op.operand(0), second) if first is None else (op.operand(1), first)
    shape = match.shape(x)
    axes = [axis for axis, size in enumerate(array.shape, len(shape) - array.ndim) if size != 1]
    if array.ndim > len(shape) or len(axes) > 1 or (axes and shape[axes[0]] != array.size) or not array.size:
        return None
    numbers = array.astype("float64")
    factor, shift = {
        "add": (1, numbers),
        "subtract": (1, -numbers) if first is None else (-1, numbers),
        "multiply": (numbers, 0),
        "divide": (1 / numbers, 0),
    }[op.short_name]
    return Affine(op, x, factor, shift, axes[0] if axes else None)


def _scale(match: Match, op: Operation) -> Affine | None:
    factor, bias = constant_array(match, op.operands[1]), op.attrs.get("bias", 0)
    if factor is None or factor.size != 1 or not isinstance(bias, (int, float)):
        return None
    shift = bias if op.attrs.get("bias_after_scale", True) else bias * float(factor.flat[0])
    return Affine(op, op.operand(0), factor, shift, None)


def _norm(match: Match, op: Operation) -> Affine | None:
    x, arrays = op.operand(0), [constant_array(match, operand) for operand in op.operands[1:]]
    layout, shape = op.attrs.get("data_format") or op.attrs.get("data_layout", "NCHW"), match.shape(x)
    axis = len(shape) - 1 if layout.endswith("C") else 1
    is_given = [operand is not None for operand in op.operands[1:]]
    if not uses_running_statistics(op.attrs.get) or len(shape) < 2 or is_given[:2] != [True, True]:
        return None
    if [array is not None and array.shape == (shape[axis],) for array in arrays] != is_given:
        return None
    mean, variance, gain, bias = (None if array is None else array.astype("float64") for array in arrays)
    factor = (1 if gain is None else gain) / (variance + op.attrs.get("epsilon", 1e-5)) ** 0.5
    return Affine(op, x, factor, (0 if bias is None else bias) - mean * factor, axis)
