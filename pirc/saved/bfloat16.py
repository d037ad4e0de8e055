"""NumPy has no bfloat16. pirc holds one as a float32, and Paddle stores it as the upper 16 bits of that."""

from typing import Any

import numpy as np


def to_bits(array: Any) -> Any:
    """Round an array to bfloat16, with ties to even, and return the bits as uint16. A NaN stays a NaN."""
    array = np.asarray(array, np.float32)
    bits, shift = array.view(np.uint32), np.uint32(16)
    with np.errstate(over="ignore"):
        nearest_even = (bits + np.uint32(0x7FFF) + (bits >> shift & np.uint32(1))) >> shift
    return np.where(np.isnan(array), bits >> shift | np.uint32(0x40), nearest_even).astype(np.uint16)


def from_bits(bits: Any) -> Any:
    """Return the float32 array that holds the same numbers as these bfloat16 bits."""
    return np.asarray(bits.astype(np.uint32) << np.uint32(16)).view(np.float32)
