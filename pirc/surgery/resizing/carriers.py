"""Which axes carry a changing size, what each was in the export, and how a running program can read it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from pirc.analysis.types import Types
from pirc.ir import Block, Operation, Value
from pirc.ops import dims
from pirc.ops.dims import UNKNOWN, Dim, Expr
from pirc.ops.tensors import Tensor
from pirc.ops.traits import RESIZES
from pirc.surgery.resizing.edits import Size
from pirc.surgery.resizing.orders import Order

InputAxis = tuple[str, int]
STAND_IN = 97  # for a size that is open or depends on the data, where only the arithmetic matters
_NO_ROOTS = frozenset[str]()


class Request(NamedTuple):
    """What is asked of the inputs' axes."""

    changed: Mapping[InputAxis, int]  # the size that the export gave each axis that gets another
    samples: Mapping[InputAxis, int]  # for each axis that was open already, a size that the program takes
    fixed: Mapping[InputAxis, int]  # the new sizes, but for -1


class Carriers:
    """Tracks the changing sizes. In `types` each is a symbol, whether it will be free or get another number."""

    def __init__(self, types: Types, request: Request) -> None:
        self.types = types
        self.changing: dict[str, int] = {}  # the old size of each such symbol
        self.orders: dict[Value, dict[Dim, Order]] = {}  # of the merged axes, by their size
        self._request = request
        self._old: dict[str, int] = {}
        self._fixed: dict[str, int] = {}
        self._readable: dict[Block | None, dict[Dim, tuple[Value, int]]] = {}

    def note_inputs(self) -> None:
        """Record the symbols that inference has made so far."""
        places, (changed, samples, fixed) = self.types.input_symbols, self._request
        if len(places) != len(self._old):
            self.changing = {key: changed[place] for key, place in places.items() if place in changed}
            self._old = {key: samples.get(place, STAND_IN) for key, place in places.items()} | self.changing
            self._fixed = {key: fixed[place] for key, place in places.items() if place in fixed}

    def roots(self, size: object) -> frozenset[str]:
        """The changing symbols that a size follows."""
        return size.symbols.intersection(self.changing) if isinstance(size, Expr) else _NO_ROOTS

    def carries(self, tensor: object) -> bool:
        """Whether some axis follows a changing size."""
        return isinstance(tensor, Tensor) and any(map(self.roots, tensor.dims))

    def old(self, size: Dim) -> int:
        """What a size was in the export. Sizes that were open there have stand-ins."""
        if isinstance(size, int):
            return size
        if size is UNKNOWN:
            return STAND_IN
        return dims.evaluate(size, {key: self._old.get(key, STAND_IN) for key in dims.symbols_of(size)})

    def order(self, value: Value | None, size: Dim) -> Order:
        """Return the factors of the value's axis of this size, from the outermost in."""
        if not self.roots(size):
            return (self.old(size),)
        return (self.orders.get(value, {}) if value else {}).get(size, (size,))

    def symbol(self, size: Dim) -> str | None:
        """Return the key of a size that is exactly one axis of an input, or else None."""
        keys = dims.symbols_of(size)
        is_bare = len(keys) == 1 and keys <= self.types.input_symbols.keys() and size is dims.symbol(min(keys))
        return min(keys) if is_bare else None

    def note_readable(self, value: Value, block: Block | None) -> None:
        """Record that the value's sizes can be read from here on in the block."""
        readable = self._readable.setdefault(block, {})
        for axis, size in enumerate(getattr(self.types.tensor(value), "dims", ())):
            if isinstance(size, Expr) and size not in readable and not any(map(_resizes_operand, value.users)):
                readable[size] = value, axis

    def forget_block(self, block: Block | None) -> None:
        """Forget what can be read in a block. A loop's body is walked several times, each from its start."""
        self._readable.pop(block, None)

    def number(self, size: Dim) -> Dim:
        """The size as a number, if the new shapes fix it."""
        is_fixed = size is not UNKNOWN and dims.symbols_of(size) <= self._fixed.keys()
        return dims.evaluate(size, self._fixed) if is_fixed else size

    def as_product(self, size: Dim, user: Operation) -> Size | None:
        """Express a size as a product of sizes that can be read before the op. Returns None if that cannot be done."""
        readable: dict[Dim, tuple[Value, int]] = {}
        holder: Operation | None = user
        while holder is not None:
            readable |= self._readable.get(holder.block, {})
            holder = holder.parent
        axes, scale = [], 1
        while isinstance(rest := self.number(size), Expr):
            whole = [size] if size in readable else readable
            factor = next((each for each in whole if _divides(each, size)), None)
            if factor is None:
                return None
            if isinstance(fixed := self.number(factor), int):
                scale *= fixed
            else:
                axes.append(readable[factor])
            size //= factor
        return Size(scale * rest, tuple(axes))


def _resizes_operand(op: Operation) -> bool:
    return op.name.endswith("_") and op.name in RESIZES


def _divides(factor: Dim, size: Dim) -> bool:
    return size is not UNKNOWN and size // factor * factor == size
