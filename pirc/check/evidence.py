"""Compares the outputs of two runs, and keeps track of what the trials have shown."""

import math
import zlib
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

from pirc.check.results import Comparison, Difference
from pirc.check.rounding import MARGIN, MOST_AMPLIFICATION, movement
from pirc.check.tolerance import Gap, Tolerance
from pirc.check.updates import changes
from pirc.errors import counted
from pirc.interp.kernels.registry import Array
from pirc.interp.storage import arrays_in, describe, tensor_types
from pirc.ir import DType, Program, Value


class Pair(NamedTuple):
    """One result that a caller can see, with its contents in both runs."""

    kind: Literal["output", "input", "print"]
    name: str
    value: Value  # in the second program
    expected: Any
    got: Any
    is_shape_only: bool = False
    start: Any = None  # of an input that a training step updates, which is judged by how it changes

    def judged(self) -> tuple[Any, Any]:
        """What is compared: the two contents, or the two updates."""
        if self.start is None:
            return self.expected, self.got
        return changes(self.start, self.expected, self.got, dtype_of(self.value, self.got))

    @property
    def title(self) -> str:
        """How a message refers to this result."""
        if self.start is not None:
            return f"the update of '{self.name}'"
        return f"{self.kind} '{self.name}'" + (", after the run," if self.kind == "input" else "")


class Suspect(NamedTuple):
    """A result that differs, though perhaps only by rounding."""

    pair: Pair
    difference: Difference
    may_be_noise: bool

    def is_noise(self, perturbed: Pair | None) -> bool:
        """Whether the difference is no larger than what perturbing the last digits does to this result."""
        if perturbed is None or not self.may_be_noise:
            return False
        moved = max(map(movement, self.pair.judged(), perturbed.judged()))
        return (self.difference.largest_error or math.inf) <= MARGIN * moved


class Evidence:
    """What the trials so far have shown of each result, by its kind and name."""

    def __init__(self, second: Program, tolerance: Tolerance, result: Comparison) -> None:
        self.second, self.tolerance, self.result = second, tolerance, result
        self.only_nan: dict[tuple[str, str], Pair] = {}
        self.negligible: dict[tuple[str, str], bool] = {}
        self.fingerprints: dict[str, set[int]] = {}  # of each output's contents

    def suspect(self, pair: Pair, is_lenient: bool) -> Suspect | None:
        """Compare one result. `is_lenient` is for trials with extreme inputs, where any error may be rounding."""

        def differs(words: str, may_be_noise: bool, largest_error: float | None = None) -> Suspect:
            place = self.second.locate(pair.value)
            difference = Difference(pair.kind, pair.name, place, f"{pair.title} {words}", largest_error)
            return Suspect(pair, difference, may_be_noise)

        suspect, tolerance, key = None, self.tolerance, (pair.kind, pair.name)
        slack = MOST_AMPLIFICATION if tolerance == Tolerance() else 1
        for expected, got in zip_longest(*map(arrays_in, pair.judged())):
            if describe(expected) != describe(got):
                return differs(f"is {describe(got)}, not {describe(expected)}", is_lenient)
            if pair.is_shape_only:
                continue
            if is_lenient and expected.dtype == got.dtype:
                # What becomes of an overflow or of 0/0 is for a pass to choose.
                got = np.where(np.isfinite(expected), got, expected)
            dtype = dtype_of(pair.value, got)
            gap = tolerance.gap(expected, got, dtype, on_own_scale=True)
            if gap.differing_count:
                # Adam makes a whole step of a gradient that is all rounding, so an update of any size may be noise.
                is_bounded = not is_lenient and (pair.start is None or slack == 1)
                if is_bounded and tolerance.gap(expected, got, dtype, slack=slack).differing_count:
                    return differs(_in_words(gap, expected, got), False, gap.largest_error)
                if suspect is None or gap.largest_error > (suspect.difference.largest_error or 0):
                    suspect = differs(_in_words(gap, expected, got), True, gap.largest_error)
            if not is_lenient:
                self.result.largest_error = max(self.result.largest_error, gap.largest_error)
            if gap.informative_count:
                self.result.compared.add(key)
                self.negligible[key] = gap.is_negligible and self.negligible.get(key, True)
            elif got.size:
                self.only_nan[key] = pair._replace(expected=None, got=None)
        if pair.kind == "output" and not pair.is_shape_only:
            self.fingerprints.setdefault(pair.name, set()).add(_fingerprint(pair.expected))
        return suspect


def _fingerprint(content: Any) -> int:
    """Hash a value's contents. A tensor that is one number throughout has the same hash at any size."""
    flat = [array.ravel() for array in arrays_in(content)]
    return hash(tuple(zlib.crc32((each[:1] if (each == each[:1]).all() else each).tobytes()) for each in flat))


def dtype_of(value: Value, array: Array) -> DType:
    """Return a value's dtype. The interpreter holds bfloat16 as float32, so the declared type decides that."""
    is_bfloat16 = array.dtype == np.float32 and any(each.dtype is DType.BFLOAT16 for each in tensor_types(value.type))
    return DType.BFLOAT16 if is_bfloat16 else DType(array.dtype.name)


def _in_words(gap: Gap, expected: Array, got: Array) -> str:
    size = f", by up to {gap.largest_error:.3g}" if np.isfinite(gap.largest_error) else ""
    extent = f"{gap.differing_count:,} of {counted(got.size, 'element')}{size}"
    return f"differs in {extent}: {element_in_words(expected, got, gap.worst_index)}"


def element_in_words(expected: Array, got: Array, index: tuple[Any, ...]) -> str:
    """Describe one differing element, such as `at [0,2] it is 0, not 1`."""
    where = f"at [{','.join(map(str, index))}] it" if index else "it"
    numbers = [f"{array[index]:.7g}" if array.dtype.kind in "fc" else str(array[index]) for array in (got, expected)]
    return f"{where} is {numbers[0]}, not {numbers[1]}"
