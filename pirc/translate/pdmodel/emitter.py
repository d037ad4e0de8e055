"""Appends the ops of a model that is being read, and works out their types.

The sizes that an old file declares are those of a variable's last assignment, as an older Paddle guessed them. A wrong
size would mislead every pass, so sizes come only from the ops' rules. The file fills in ranks and dtypes.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from pirc.ir import (
    Attribute,
    Attributes,
    Block,
    DType,
    Operation,
    Place,
    Type,
    Value,
    opaque_type,
    tensor_type,
    vector_type,
)
from pirc.ir.attributes import attribute
from pirc.ops.attributes import missing_defaults
from pirc.ops.dims import UNKNOWN
from pirc.ops.rules import apply_rule
from pirc.ops.structure import COMBINE, FULL_INT_ARRAY, SPLIT
from pirc.ops.table import registered
from pirc.ops.tensors import Inferred, Tensor, TensorArray, Vector
from pirc.translate.pdmodel.table import RELEASE

ANYWHERE, CPU = Place("undefined", 0), Place("cpu")
Declared = Callable[[], Sequence[Inferred]]  # what the file says of an op's results


class Untranslatable(Exception):
    """An old op has no counterpart in PIR. The message says why."""


def float32(number: float) -> float:
    """The nearest number that 32 bits hold."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return number * float("inf")


def _shortest_attribute(value: Any) -> Attribute:
    """Make an attribute. A float32 is printed with the fewest digits that identify it."""
    if type(value) is tuple and value and type(value[0]) is float:
        return Attribute(value, f"[{','.join(_shortest_attribute(item).text for item in value)}]")
    if type(value) is float and float32(value) == value:
        texts = (f"{value:.{digits}g}" for digits in range(6, 10))
        return Attribute(value, next(text for text in texts if float32(float(text)) == value))
    return attribute(value)


@cache
def type_of(inferred: Inferred) -> Type:
    """Return the type to declare for an inferred one."""
    if isinstance(inferred, Vector):
        return vector_type(map(type_of, inferred))
    if isinstance(inferred, TensorArray):
        return opaque_type(f"pd_op.tensor_array<{inferred.dtype.short}>")
    if inferred is None:
        raise Untranslatable("a variable holds neither a tensor nor an array")
    return tensor_type(inferred.shape, inferred.dtype)


def unsized(inferred: Inferred) -> Inferred:
    """Keep only the rank and the dtype of a type."""
    if isinstance(inferred, Vector):
        return Vector(map(unsized, inferred))
    return inferred.like([UNKNOWN] * inferred.rank) if isinstance(inferred, Tensor) else inferred


def _is_complete(inferred: Inferred) -> bool:
    if isinstance(inferred, Vector):
        return all(map(_is_complete, inferred))
    return inferred is not None and inferred.dtype is not DType.UNDEFINED


def _completed(inferred: Inferred, declared: Inferred) -> Inferred:
    if isinstance(inferred, Tensor) and isinstance(declared, Tensor) and not _is_complete(inferred):
        return inferred.like(dtype=declared.dtype)
    return inferred if _is_complete(inferred) else declared or Tensor([UNKNOWN], DType.FLOAT32)


class Emitter:
    """Appends ops with inferred types. It is a `Maker`, so decompositions can build with it too."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.known: dict[Value | None, Inferred] = {None: None}
        self.fault_count = 0  # of the ops whose rules refused their operands; the verifier says why
        self._maps: dict[Hashable, Attributes] = {}
        self._lists: dict[tuple[int, ...], Attributes] = {}
        self._outcomes: dict[Hashable, Sequence[Inferred]] = {}

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Append to another block for a while."""
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def tensor(self, value: Value | None) -> Tensor:
        """Return the inferred type of a value, or raise Untranslatable if it is no tensor."""
        if not isinstance(known := self.known[value], Tensor):
            raise Untranslatable("an operand is missing, or is no tensor")
        return known

    def attributes(self, name: str, entries: Mapping[str, Any], result_count: int | None = None) -> Attributes:
        """Build an op's attribute map, with defaults for the entries that are not given."""
        key = name, result_count, repr(entries)
        if key not in self._maps:
            facts = registered(name, RELEASE)
            full = {**(missing_defaults(facts, entries) if facts else {}), **entries}
            if count := len(facts.results) if facts and result_count is None else result_count:
                full["stop_gradient"] = (True,) * count
            self._maps[key] = Attributes({each: _shortest_attribute(full[each]) for each in sorted(full)})
        return self._maps[key]

    def add(
        self, name: str, operands: Sequence[Value | None], attrs: Attributes, types: Sequence[Inferred]
    ) -> Operation:
        """Append an op whose result types are known already."""
        op = Operation(name, operands, attrs)
        for index, inferred in enumerate(types):
            result = Value("", type_of(inferred), op, index)
            op.results.append(result)
            self.known[result] = inferred
        self.block.append(op)
        return op

    def build(
        self, name: str, operands: Sequence[Value | None], attrs: Attributes, declared: Declared = tuple
    ) -> Operation:
        """Append an op, and infer the types of its results with its rule."""
        types = [*map(self.known.__getitem__, operands)]
        key = name, attrs.text, *types
        if (results := self._outcomes.get(key)) is None:
            facts = registered(name, RELEASE)
            assert facts is not None, name
            count = len(facts.results)
            results = apply_rule(facts, types, attrs, (None,) * count).results
            if len(results) == count and all(map(_is_complete, results)):
                self._outcomes[key] = results
            else:
                stated = (*map(unsized, declared()), *[None] * count)[:count]
                outcome = apply_rule(facts, types, attrs, stated)
                self.fault_count += outcome.fault is not None
                results = list(map(_completed, (*outcome.results, *[None] * count), stated))
        return self.add(name, operands, attrs, results)

    def make(self, name: str, /, *operands: Any, **attrs: Any) -> Value:
        """Append an op and return its first result. A number or a list of integers becomes a constant operand."""
        name = f"pd_op.{name}"
        return self.build(name, [*map(self.operand, operands)], self.attributes(name, attrs)).result

    def operand(self, given: Any) -> Value | None:
        """Turn a number, a list of integers or a list of values into one operand."""
        if given is None or isinstance(given, Value):
            return given
        if isinstance(given, (int, float)):
            is_wide = float32(given) != given
            whole, real = (DType.INT64, DType.FLOAT64) if is_wide else (DType.INT32, DType.FLOAT32)
            return self.full(given, real if isinstance(given, float) else whole, (1,), CPU)
        if given and isinstance(given[0], Value):
            return self.combine(given)
        if (numbers := tuple(map(int, given))) not in self._lists:
            self._lists[numbers] = self.attributes(FULL_INT_ARRAY, {"dtype": DType.INT64, "value": numbers})
        return self.build(FULL_INT_ARRAY, (), self._lists[numbers]).result

    def full(self, number: float, dtype: DType, shape: Sequence[int] = (), place: Place = ANYWHERE) -> Value:
        """A tensor that holds one number throughout."""
        return self.make("full", dtype=dtype, place=place, shape=tuple(shape), value=number)

    def literal(self, numbers: Sequence[complex], dtype: DType, shape: Sequence[int]) -> Value:
        """A tensor whose numbers stand in the program's text."""
        return self.make("assign_value", dtype=dtype, place=ANYWHERE, shape=tuple(shape), values=tuple(numbers))

    def combine(self, items: Sequence[Value]) -> Value:
        """Append a `builtin.combine`, and return the `vec` of these values."""
        vector = Vector(self.known[item] for item in items)
        return self.add(COMBINE, items, self.attributes(COMBINE, {}, 1), [vector]).result

    def items(self, vector: Value) -> Sequence[Value]:
        """Append a `builtin.split`, and return the values in a `vec`."""
        known = self.known[vector]
        assert isinstance(known, Vector)
        return self.add(SPLIT, [vector], self.attributes(SPLIT, {}, len(known)), known).results

    def cast(self, value: Value, dtype: DType) -> Value:
        """Convert a value to a dtype, unless it has that dtype already."""
        return value if self.tensor(value).dtype is dtype else self.make("cast", value, dtype=dtype)

    def erase_after(self, last: Operation | None) -> None:
        """Erase the ops that were appended after this one."""
        while self.block.last is not None and self.block.last is not last:
            self.block.last.erase()
