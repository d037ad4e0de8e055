"""Running a recorded case in pirc's interpreter. This needs no Paddle."""

import gzip
import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

import pirc
from pirc.interp.implementation_defined import why_implementation_defined
from pirc.interp.interpreter import Interpreter
from pirc.interp.observer import Observer
from pirc.interp.storage import describe
from tools.kernel_cases.case import Array

FOLDER = Path(__file__).parents[2] / "tests" / "interp" / "recorded"
_READERS: dict[str, Callable[[str], Any]] = {"b": "True".__eq__, "c": complex, "f": float}
_TOLERANCES = {"float16": 5e-3}  # text gives attributes to six digits, so float64 is held to no more than float32


def read_cases(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))


def decoded(entry: dict[str, Any]) -> Array:
    read = _READERS.get(np.dtype(entry["dtype"]).kind, int)
    return np.array([read(word) for word in entry["elements"].split()], entry["dtype"]).reshape(entry["shape"])


class _FirstImplementationDefined(Observer):
    def __init__(self) -> None:
        self.found: str | None = None
        self._operands: Sequence[Any] = ()

    def before(self, op: pirc.Operation, operands: Sequence[Any]) -> None:
        self._operands = deepcopy(operands)

    def after(self, op: pirc.Operation, results: Sequence[Any]) -> None:
        is_computed = op.name.startswith("pd_op.") and op.name not in ("pd_op.data", "pd_op.fetch") and not op.regions
        if is_computed and not self.found and (reason := why_implementation_defined(op, self._operands, results)):
            self.found = f"{op.name} {reason}"


def difference(got: Array, expected: Array, is_random: bool) -> str | None:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"is {describe(got)}, not {describe(expected)}"
    agrees = got == expected
    if got.dtype.kind in "fc":
        share = _TOLERANCES.get(got.dtype.name, 1e-4)
        scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0)) or 1
        agrees = np.isclose(got, expected, share, max(min(scale, 1), 0.1) * share / 10, equal_nan=True)
    return None if is_random or agrees.all() else f"has {got[~agrees][:3]}, not {expected[~agrees][:3]}"


def replay(case: dict[str, Any]) -> tuple[str | None, str | None]:
    """Return how pirc's results differ from Paddle's, and why one is implementation-defined, if one is.

    Raises PirError if pirc cannot run the case.
    """
    observer, inputs = _FirstImplementationDefined(), {name: decoded(entry) for name, entry in case["inputs"].items()}
    done = Interpreter(pirc.parse(case["program"])).run(inputs, observer=observer)
    pairs = [(name, got, want) for (name, got), want in zip(done.outputs.items(), case["outputs"], strict=True)]
    pairs += [(name, done.inputs[name], want) for name, want in case["updated"].items()]
    for name, got, want in pairs:
        if fault := difference(got, decoded(want), "is_random" in case):
            return f"{name} {fault}", observer.found
    return None, observer.found
