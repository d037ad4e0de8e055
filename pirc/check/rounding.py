"""Measures how far rounding alone can move a result, by running again with every inexact number perturbed.

This separates noise from a fault where no fixed tolerance can: after a tie, or in a tensor that would be zero in exact
arithmetic.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from pirc.check.tolerance import DEFAULT_RTOL
from pirc.interp.interpreter import Interpreter
from pirc.interp.observer import Observer
from pirc.interp.storage import arrays_in, converted, tensor_types
from pirc.ir import DType, Operation

# A perturbation, relative to the number; and a scale at which a number that was computed exactly is likely to be whole.
_GRAINS = {
    DType.FLOAT16: (1e-3, 2**5),
    DType.BFLOAT16: (8e-3, 2**4),
    DType.FLOAT32: (1e-6, 2**12),
    DType.FLOAT64: (1e-7, 2**12),  # as much as is lost of a constant that is printed with six digits
}
_COMPLEX_PERTURBATIONS = {DType.COMPLEX64: 1e-6, DType.COMPLEX128: 1e-7}
PERTURBED_RUNS = 4
MOST_AMPLIFICATION = 30  # a deep or recurrent network may amplify rounding to this many times the tolerance
MARGIN = 4  # an error up to this many times the largest movement is noise


class Perturber(Observer):
    """Perturbs the last digits of each result. Runs come in opposite pairs, so one of the two breaks any tie."""

    def __init__(self, interpreter: Interpreter, run: int) -> None:
        self._calls = interpreter.calls
        self._random = np.random.default_rng(run // 2)
        self._sign = -1 if run % 2 else 1

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Perturb the op's float results in place, unless they are exact or are views."""
        call = self._calls.get(op)
        # Integers become the same floats in any program.
        is_exact = op.short_name == "cast" and all(each.dtype.is_integer for each in tensor_types(op.operand(0).type))
        if call is None or not op.operands or is_exact:
            return
        for value, content in zip(op.results, results, strict=True):
            for declared, array in zip(tensor_types(value.type), arrays_in(content), strict=False):
                if value.index not in call.views and array.dtype.kind in "fc" and array.flags.writeable:
                    self._perturb(array, declared.dtype)

    def _perturb(self, array: Any, dtype: DType) -> None:
        directions = self._sign * (self._random.integers(0, 2, array.shape, np.int8) * 2 - 1)
        if array.dtype.kind == "c":
            array *= 1 + _COMPLEX_PERTURBATIONS.get(dtype, 0) * directions
        elif dtype in _GRAINS:
            size, scale = _GRAINS[dtype]
            digits = np.frexp(array)[0] * scale
            array[...] = converted(array * (1 + size * directions * (digits != np.floor(digits))), dtype)


def movement(plain: Any, perturbed: Any) -> float:
    """The largest change of an element; infinite where a shape changed, or a number became a NaN."""
    largest = 0.0
    for old, new in zip_longest(arrays_in(plain), arrays_in(perturbed)):
        if old is None or new is None or old.shape != new.shape or (np.isfinite(old) != np.isfinite(new)).any():
            return np.inf
        finite, wide = np.isfinite(old), complex if old.dtype.kind == "c" else float
        changes = np.abs(old[finite].astype(wide) - new[finite])
        # The last digits of a huge element, such as a mask, excuse nothing in the small ones.
        slight = DEFAULT_RTOL.get(DType(old.dtype.name), 0) / (2 * MARGIN) * np.abs(old[finite].astype(wide))
        largest = max(largest, float(changes[changes > slight].max(initial=0)))
    return largest
