"""Finding the op at which two runs diverge.

Ops cannot be paired by name or position after a pass, so values are paired by their contents: a tensor of the second
run is right if the first run made one like it. From a wrong result the trail leads back through wrong operands, to an
op whose operands were all right, or were right until something overwrote them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pirc.errors import Diagnostic
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import Array
from pirc.interp.observer import Observer
from pirc.interp.storage import Stack, arrays_in, buffer_id
from pirc.ir import Operation, Value
from pirc.ops import structure

_PROBES = np.random.default_rng(0).standard_normal((1021, 2))
_NOT_A_NUMBER = 12345.0
_COPYING = frozenset({structure.FETCH, structure.HAS_ELEMENTS, "pd_op.print"})


class _Read(NamedTuple):
    value: Value | None
    producer: "_Made | None"
    overwriter: "_Made | None"  # the last op to write the buffer, if it came after the producer

    @property
    def source(self) -> "_Made | None":
        return self.overwriter or self.producer


@dataclass(eq=False, slots=True)
class _Made:
    """One tensor, by two random projections: an error of relative size e moves them by about e·norm."""

    op: Operation
    value: Value
    time: int
    reads: list[_Read]
    size: int
    projections: Array
    norm: float


def projections(array: Array) -> tuple[Array, float]:
    """Return two random projections of an array, and its norm."""
    numbers = array.real + array.imag if array.dtype.kind == "c" else array
    flat = np.nan_to_num(numbers.astype(np.float64).ravel(), nan=_NOT_A_NUMBER, posinf=1e30, neginf=-1e30)
    whole = flat.size - flat.size % len(_PROBES)
    folded = flat[:whole].reshape(-1, len(_PROBES)).sum(0) @ _PROBES + flat[whole:] @ _PROBES[: flat.size - whole]
    return folded, float(np.linalg.norm(flat))


class Trace(Observer):
    """Follows arrays by identity, which holds through branches, loops, vectors and stacks."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.made: list[_Made] = []
        self._producers: dict[int, _Made | None] = {}
        self._writers: dict[int, _Made] = {}
        self._reads: list[_Read] = []
        self._stack: Stack | None = None  # that of the push which is running

    def read(self, array: Array, value: Value | None = None) -> _Read:
        """Find the op that made an array, and the op that has overwritten it since, if one has."""
        producer, writer = self._producers.get(id(array)), self._writers.get(buffer_id(array))
        return _Read(value, producer, writer if writer and (producer is None or writer.time > producer.time) else None)

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Note where the arrays that the op reads come from."""
        self._stack = operands[0] if op.name == structure.PUSH else None
        call = self.interpreter.calls.get(op)
        skipped = call.facts.no_need_buffer if call else ()
        slots = [slot for slot, each in enumerate(operands) if slot not in skipped and not isinstance(each, Stack)]
        self._reads = [self.read(array, op.operands[slot]) for slot in slots for array in arrays_in(operands[slot])]

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Record each result, with what was read to make it."""
        call = self.interpreter.calls.get(op)
        if self._stack:
            copies = [each for each in self._stack.tuples[-1] if not isinstance(each, Stack)]
            for array, read in zip(arrays_in(copies), self._reads, strict=True):
                self._writers.pop(buffer_id(array), None)
                self._producers[id(array)] = read.source
        if call is None and op.name not in _COPYING:
            return
        for value, content in zip(op.results, results, strict=True):
            for array in arrays_in(content):
                made = _Made(op, value, len(self.made), self._reads, array.size, *projections(array))
                self.made.append(made)
                self._producers[id(array)] = made
                if call and value.index in call.writes:
                    self._writers[buffer_id(array)] = made
                elif not call or value.index not in call.views:
                    # A new buffer may have the address of one that is gone.
                    self._writers.pop(buffer_id(array), None)


class DivergenceFinder:
    """Explains the wrong tensors of the second of two traced runs."""

    def __init__(self, expected: Trace, got: Trace) -> None:
        self._expected, self._got = expected, got
        by_size = defaultdict(list)
        for made in expected.made:
            by_size[made.size].append(tuple(made.projections))
        self._known = {size: np.array(sorted(pairs), order="F") for size, pairs in by_size.items()}

    def _is_right(self, made: _Made, rtol: float) -> bool:
        known, slack = self._known.get(made.size, np.empty((0, 2))), rtol * made.norm
        first, second = made.projections
        low, high = known[:, 0].searchsorted(first - slack), known[:, 0].searchsorted(first + slack, "right")
        return bool((np.abs(known[low:high, 1] - second) <= slack).any())

    def _wrong_sources(self, made: _Made, rtol: float) -> list[_Made]:
        # A constant that the first run lacks is new rather than wrong: the op that uses it is to blame.
        sources = [read.source for read in made.reads if read.source and read.source.reads]
        return [source for source in sources if not self._is_right(source, rtol)]

    def explain(self, expected: Array, got: Array, rtol: float) -> Diagnostic | None:
        """Name the op that made this result wrong."""
        read = self._got.read(got)
        if read.source is None:
            writer = self._expected.read(expected).source
            words = "writes it, and no op of the second program does"
            return self._note(self._expected, writer, words) if writer else None
        made = read.source
        while wrong := self._wrong_sources(made, rtol):
            made = min(wrong, key=lambda each: each.time)
        if made is read.overwriter and self._is_right(made, rtol):
            return self._note(self._got, made, "overwrites it")
        for each in made.reads:
            if writer := each.overwriter:
                fault = f"reads {each.value} after {writer.op.citation} overwrote its buffer"
                return self._note(self._got, made, f"is the first divergence: it {fault}")
        return self._note(self._got, made, "overwrites it" if made is read.overwriter else "is the first divergence")

    def _note(self, trace: Trace, made: _Made, words: str) -> Diagnostic:
        return Diagnostic("note", trace.interpreter.program.locate(made.op), f"{made.value} = {made.op.name} {words}")
