"""The bytes of each tensor, with a number for every size.

The inputs' sizes are given or assumed, and type inference carries them forward. What depends on data is guessed, and
listed as a guess.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape, accepted_shapes, named_shapes
from pirc.errors import PirError
from pirc.ir import DistTensorType, Program, TensorType, Type, Value, VectorType
from pirc.ops import dims, tensors
from pirc.ops.structure import OUTPUTS, is_persistable
from pirc.ops.table import OpTable, table_for

MAX_TENSOR_BYTES = 1 << 62
Tensor = tuple[Value, int | None]  # a value, and which item of it if it is a vector


def item_type(value: Value, item: int | None) -> Type:
    """The type of the value, or of one item of a vector."""
    items = value.type.items if isinstance(value.type, VectorType) else ()
    return items[item] if item is not None and item < len(items) else value.type


class Sizes:
    """The concrete size of each tensor in a program.

    `batch` is the size of each input's first -1. Every other -1 is the least size that the program accepts. `shapes`
    gives whole shapes, by the name of an input or of a value such as `%7`.
    """

    def __init__(
        self, program: Program, batch: int = 1, shapes: Mapping[str, Shape] | None = None, table: OpTable | None = None
    ) -> None:
        if batch < 0:
            raise PirError(None, f"the batch size cannot be {batch}")
        self.program = program
        self.assumed: dict[str, Shape] = {}  # for each input that has a -1, or was given a shape
        self._guessed: dict[Tensor, None] = {}
        self._bytes: dict[tuple[Type, object], int | None] = {}
        table, given = table or table_for(program), named_shapes(program, shapes or {})
        self._types = Types(program, table, given)
        if self._types.input_symbols or given:
            self._assume_inputs(batch, given, table)
        self._guesses: dict[str, int] = {}
        self._guess_symbols()

    @property
    def guessed(self) -> list[Tensor]:
        """The values whose sizes were guessed, among those asked for so far."""
        return list(self._guessed)

    def shape(self, value: Value | None, item: int | None = None) -> Shape | None:
        """Return the shape of a dense tensor, or of one process's part of it. It is None for any other type."""
        tensor = None if value is None else self._tensor(value, item)
        if value is None or tensor is None:
            return None
        shape = tensor.shape
        if -1 in shape:
            self._guessed[value, item] = None
            shape = tuple(max(self._guess(size), 0) for size in tensor.dims)
        declared = item_type(value, item)
        is_spread = isinstance(declared, DistTensorType) and len(shape) == declared.rank
        return declared.layout.local_shape(shape) if is_spread else shape  # type: ignore[attr-defined]

    def byte_count(self, value: Value, item: int | None = None) -> int | None:
        """The size in bytes, or None if the type does not give it."""
        key = value.type, self._types.of(value) if item is None else self._tensor(value, item)
        if item is None and key in self._bytes:
            return self._bytes[key]
        tensor, shape = self._tensor(value, item), self.shape(value, item)
        if tensor is None or shape is None or not tensor.dtype.byte_count:
            return None
        byte_count = prod(shape) * tensor.dtype.byte_count
        if byte_count > MAX_TENSOR_BYTES:
            raise PirError(self.program.locate(value), f"{value} is larger than any memory: over 4 EiB")
        if item is None and -1 not in tensor.shape:
            self._bytes[key] = byte_count
        return byte_count

    def _tensor(self, value: Value, item: int | None) -> tensors.Tensor | None:
        inferred = self._types.of(value)
        if item is not None and isinstance(inferred, tensors.Vector):
            inferred = inferred[item] if item < len(inferred) else None
        is_dense = isinstance(item_type(value, item), (TensorType, DistTensorType))
        return inferred if is_dense and isinstance(inferred, tensors.Tensor) else None

    def _assume_inputs(self, batch: int, given: dict[Value, Shape], table: OpTable) -> None:
        first_axes = dict(reversed(self._types.input_symbols.values()))
        sizes = accepted_shapes(self._types, {}, dict.fromkeys(first_axes.items(), batch))
        for name, value, _ in program_inputs(self.program):
            tensor = self._types.tensor(value)
            if tensor is None or (name not in first_axes and value not in given):
                continue
            if -1 in tensor.shape and is_persistable(value):
                raise self._unsized_persistable(value)
            given[value] = self.assumed[name] = tuple(
                sizes.get((name, axis), size) for axis, size in enumerate(tensor.shape)
            )
        if sizes:
            self._types = Types(self.program, table, given)

    def _unsized_persistable(self, value: Value) -> PirError:
        message = f"{value} is persistable, so its size must be known, but it is a {value.type}"
        return PirError(self.program.locate(value), message)

    def _guess_symbols(self) -> None:
        """Guess each size that depends on data from an operand: its same axis, or its number of elements."""
        for key, (value, axis) in self._types.origins.items():
            op, rank = value.op, getattr(value.type, "rank", -1)
            if op is not None and op.name not in OUTPUTS and is_persistable(value):
                raise self._unsized_persistable(value)
            operands = [tensor for operand in (op.inputs if op else ()) if (tensor := self._tensor(operand, 0))]
            alike = next((tensor for tensor in operands if axis < tensor.rank == rank), None)
            if op is not None and op.short_name in ("nonzero", "masked_select") and operands:
                self._guesses[key] = prod(map(self._guess, operands[0].dims))
            elif alike is not None:
                self._guesses[key] = self._guess(alike.dims[axis])

    def _guess(self, size: dims.Dim) -> int:
        try:
            return dims.evaluate(size, {key: self._guesses.get(key, 1) for key in dims.symbols_of(size)})
        except ZeroDivisionError:
            return 1
