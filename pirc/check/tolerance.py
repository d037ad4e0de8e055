"""Whether two tensors hold the same numbers, and if not, how far apart they are."""

from typing import NamedTuple

import numpy as np

from pirc.interp.kernels.registry import Array
from pirc.ir import DType

# Two units in the last place for 16-bit floats. The wider ones leave room for sums taken in another order, and
# float64 for constants printed with six digits.
DEFAULT_RTOL = {
    DType.FLOAT16: 2e-3,
    DType.BFLOAT16: 1.6e-2,
    DType.FLOAT32: 1e-4,
    DType.COMPLEX64: 1e-4,
    DType.FLOAT64: 1e-6,
    DType.COMPLEX128: 1e-6,
}
# A tensor that is zero in exact arithmetic holds only rounding noise, so its own size is no guide below this.
_LEAST_MAGNITUDE = 0.1
_SAMPLE_SIZE = 4096


class Gap(NamedTuple):
    """How a tensor compares with the expected one."""

    informative_count: int  # of elements that are finite on both sides
    differing_count: int = 0
    largest_error: float = 0.0
    worst_index: tuple[int, ...] = ()
    is_negligible: bool = False  # zeros would have passed for these floats


class Tolerance(NamedTuple):
    """Floats agree if |got - expected| <= atol + rtol·|expected|. Integers and booleans must be equal.

    By default rtol goes by the dtype, and atol is that default times the expected tensor's median magnitude.
    """

    rtol: float | None = None
    atol: float | None = None

    def gap(self, expected: Array, got: Array, dtype: DType, on_own_scale: bool = False, slack: float = 1) -> Gap:
        """Compare two tensors. `slack` multiplies the tolerance. With `on_own_scale`, atol has no lower bound."""
        if not expected.size:
            return Gap(0)
        shape, expected, got = expected.shape, expected.ravel(), got.ravel()
        wide = np.float32 if expected.dtype == np.float16 else expected.dtype if dtype in DEFAULT_RTOL else np.float64
        with np.errstate(all="ignore"):
            errors = np.abs(got.astype(wide, copy=False) - expected.astype(wide, copy=False))
            finite, differs, is_negligible = np.isfinite(errors), expected != got, False
            if dtype in DEFAULT_RTOL:
                magnitudes = np.abs(expected.astype(wide, copy=False))
                atol = self._atol(magnitudes[finite], dtype, on_own_scale)
                rtol = DEFAULT_RTOL[dtype] if self.rtol is None else self.rtol
                is_close = finite & (errors <= slack * (atol + rtol * magnitudes))
                differs &= ~(is_close | (np.isnan(expected) & np.isnan(got)))
                is_negligible = bool(0 < magnitudes[finite].max(initial=0) <= atol)
        if not differs.any():
            return Gap(int(finite.sum()), 0, float(errors[finite].max(initial=0)), (), is_negligible)
        worst = int(np.where(differs, np.where(finite, errors, np.inf), -1).argmax())
        index = tuple(map(int, np.unravel_index(worst, shape)))
        return Gap(int(finite.sum()), int(differs.sum()), float(errors[worst]), index)

    def _atol(self, magnitudes: Array, dtype: DType, on_own_scale: bool) -> float:
        if self.atol is not None:
            return self.atol
        sample = magnitudes[:: magnitudes.size // _SAMPLE_SIZE | 1]
        scale = max(_median(sample), _LEAST_MAGNITUDE)
        if on_own_scale:
            scale = min(scale, _median(sample[sample > 0]))
        rtol = DEFAULT_RTOL[dtype] if self.rtol is None else min(self.rtol, DEFAULT_RTOL[dtype])
        # Below the least normal number, floats lose their digits.
        least = float(np.finfo(np.float16 if dtype is DType.FLOAT16 else magnitudes.dtype).tiny)
        return rtol * max(scale, least)


def _median(sample: Array) -> float:
    """Return the lower median, so that a tensor half filled with a huge mask value is judged by its other half."""
    return float(np.sort(sample)[(sample.size - 1) // 2]) if sample.size else 0
