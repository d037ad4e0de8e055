"""The ONNX graph that is being built. It folds constants, shares equal nodes, and knows where each size is held."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pirc.ir import DType, Operation
from pirc.ops.dims import UNKNOWN, Dim, least, product, symbols_of
from pirc.ops.tensors import Inferred, Tensor
from pirc.translate.onnx import standard
from pirc.translate.onnx.standard import NeedsOpset, Unmappable
from pirc.translate.onnx.wires import Operand, Size, Wire, broadcast, size_in

MOST_FOLDED = 1 << 18  # elements by which a constant may outgrow those that it is made from
MOST_SHARED = 1024  # elements of a constant that is looked up by its contents
# The body of a loop. It takes the iteration's number and the carried values. It returns whether to go on, and the new
# carried values followed by the outputs to stack.
Step = Callable[[Wire, list[Wire]], tuple[Wire | None, Sequence[Wire]]]


@dataclass(eq=False)
class Node:
    """One use of an operator."""

    kind: str
    inputs: list[Wire | None]
    outputs: list[Wire]
    attrs: dict[str, Any]
    origin: Operation | None

    def operand(self, slot: int) -> Wire:
        """Return an input that is known to be present."""
        wire = self.inputs[slot]
        assert wire is not None
        return wire


@dataclass(eq=False)
class Body:
    """The main graph, a branch, or the body of a loop."""

    inputs: list[Wire] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Wire] = field(default_factory=list)


class Graph:
    """The graph that is being built. New nodes go to the innermost body that is open.

    `origin` is the op that is being mapped, and `results` holds the inferred types of its results.
    """

    def __init__(self, opset: int, input_symbols: Collection[str]) -> None:
        self.opset = opset
        self.body = Body()
        self.origin: Operation | None = None
        self.results: list[Inferred] = []
        self.operand_names: Sequence[str] = ()
        self.paddle_version = ""  # of the op that is being mapped
        self.unranked: set[Wire] = set()  # what follows from a squeeze of whichever axes are 1
        self._input_symbols = frozenset(input_symbols)
        self._constants: dict[Hashable, Wire] = {}
        self._nodes: ChainMap[Hashable, Node] = ChainMap()
        self._holders: ChainMap[Dim, tuple[Wire, int]] = ChainMap()  # a tensor with an axis of that size
        self._numbers: ChainMap[Dim, Wire] = ChainMap()  # a tensor whose one element is that size

    @property
    def source(self) -> Operation:
        """The op that is being mapped."""
        assert self.origin is not None
        return self.origin

    @property
    def result(self) -> Tensor:
        """The inferred type of the first result of the op that is being mapped."""
        if not isinstance(tensor := self.results[0], Tensor):
            raise Unmappable("the type of its result is not known")
        return tensor

    def require(self, opset: int) -> None:
        """Raise NeedsOpset if the graph's opset is older than this one."""
        if self.opset < opset:
            raise NeedsOpset(opset)

    def constant(self, content: Any, dtype: DType | None = None) -> Wire:
        """Make a constant, by default in the dtype of its contents. Small constants that are equal share one wire."""
        array = np.asarray(content) if dtype is None else np.asarray(content).astype(str(dtype), copy=False)
        key = (array.dtype, array.shape, array.tobytes()) if array.size <= MOST_SHARED else None
        if (wire := self._constants.get(key)) is None:
            wire = Wire(self, DType(array.dtype.name), array.shape)
            wire.array = array
            if key:
                self._constants[key] = wire
        return wire

    def add(self, kind: str, inputs: Sequence[Wire | None], outputs: list[Wire], attrs: dict[str, Any]) -> list[Wire]:
        """Append a node and return its outputs.

        If an earlier node computes the same, return that node's outputs instead.
        """
        self.require(standard.SINCE_OPSET.get(kind, 0))
        if self.opset > standard.UNTIL_OPSET.get(kind, self.opset):
            raise Unmappable(f"ONNX Runtime has no {kind} past opset {standard.UNTIL_OPSET[kind]}")
        node = Node(kind, list(inputs), outputs, attrs, self.origin)
        if kind not in standard.RANDOM and kind not in ("Identity", "If", "Loop"):
            node = self._nodes.setdefault((kind, *inputs, len(outputs), repr(attrs)), node)
        if node.outputs is outputs:
            self.body.nodes.append(node)
            for wire in outputs:
                wire.node = node
        return node.outputs

    def computed_in(self, kind: str, dtype: DType) -> DType:
        """Return the dtype in which ONNX Runtime can run an operator on operands of the given dtype."""
        known = standard.RUNS_ON.get(kind, standard.DTYPES)
        if dtype in known:
            return dtype
        if dtype in standard.NARROW and DType.INT32 in known:
            return DType.INT32
        raise Unmappable(f"ONNX Runtime has no {kind} for {dtype}")

    def op(
        self,
        kind: str,
        *operands: Operand | Sequence[int] | None,
        dtype: DType | None = None,
        dims: Sequence[Dim] | None = None,
        **attrs: Any,
    ) -> Wire:
        """Add a node and return its output, or fold it if all operands are constant.

        A number among the operands takes the dtype of the first tensor, and a list becomes a vector of int64.
        """
        own = next(each.dtype for each in operands[kind == "Where" :] if isinstance(each, Wire))
        dtype = dtype or (DType.BOOL if kind in standard.TESTS else None)
        inputs = [self._input(operand, own) for operand in operands]
        wires = [wire for wire in inputs if wire is not None]
        if kind in standard.ELEMENTWISE:
            shapes = [wire.known_dims for wire in wires]
            dims = None if None in shapes else broadcast([wire.dims for wire in wires])
        if kind in standard.FOLDS and all(wire.array is not None for wire in wires) and dims is not None:
            count = product(dims)
            if isinstance(count, int) and count <= MOST_FOLDED + max(wire.array.size for wire in wires):
                return self.constant(standard.FOLDS[kind](*(wire.array for wire in wires), **attrs), dtype or own)
        if (wide := self.computed_in(kind, own)) is not own:
            first = int(kind == "Where")
            inputs[first:] = [wire.cast(wide) if wire and wire.dtype is own else wire for wire in inputs[first:]]
        return self.add(kind, inputs, [Wire(self, dtype or wide, dims)], attrs)[0].cast(dtype or own)

    def _input(self, operand: Operand | Sequence[int] | None, dtype: DType) -> Wire | None:
        if operand is None or isinstance(operand, Wire):
            return operand
        return self.constant(operand, DType.INT64 if isinstance(operand, Sequence) else dtype)

    def concat(self, parts: Sequence[Wire], axis: int) -> Wire:
        """Join tensors along an axis. A single tensor needs no node."""
        if len(parts) == 1:
            return parts[0]
        dims, axis = list(parts[0].dims), axis % parts[0].rank
        dims[axis] = sum(part.dims[axis] for part in parts)
        return self.op("Concat", *parts, dims=dims, axis=axis)

    def stack(self, parts: Sequence[Wire], axis: int) -> Wire:
        """Join tensors along a new axis."""
        return self.concat([part.unsqueeze(axis) for part in parts], axis)

    def vector(self, sizes: Sequence[Size]) -> Wire:
        """Join integers into one vector of int64.

        Neighbouring constants are merged, and so are neighbouring sizes of one tensor.
        """
        parts: list[Wire] = []
        for size in sizes:
            part = size.cast(DType.INT64).flat() if isinstance(size, Wire) else self.constant([size], DType.INT64)
            last, this = parts[-1].made_by("Shape") if parts else None, part.made_by("Shape")
            if parts and parts[-1].array is not None and part.array is not None:
                parts[-1] = self.concat([parts[-1], part], 0)
            elif last and this and last.inputs == this.inputs and last.attrs.get("end", -1) == this.attrs.get("start"):
                parts[-1] = self.measure(this.operand(0), last.attrs["start"], this.attrs["end"])
            else:
                parts.append(part)
        return self.concat(parts, 0) if parts else self.constant([], DType.INT64)

    def product(self, sizes: Sequence[Size]) -> Wire:
        """Multiply sizes, giving a vector of one int64. The known ones go first, so that they fold."""
        total = self.vector([1])
        for size in sorted(sizes, key=lambda size: isinstance(size, Wire)):
            total = self.vector([size]) if total.array is not None and total.array.item() == 1 else total * size
        return total

    def arange(self, count: Size, dtype: DType = DType.INT64) -> Wire:
        """Make the vector 0, 1, …, count - 1."""
        end = count.cast(DType.INT64).scalar() if isinstance(count, Wire) else self.constant(count, DType.INT64)
        length = size_in(count)
        return self.op("Range", 0, end, 1, dims=[length if least(length) >= 0 else UNKNOWN]).cast(dtype)

    def full(self, shape: Wire | Sequence[Size], number: float, dtype: DType) -> Wire:
        """A tensor that holds one number throughout."""
        return self.constant(number, dtype).expand(shape)

    def measure(self, tensor: Wire, start: int, end: int) -> Wire:
        """Read the sizes of a range of axes at run time, as a vector."""
        if end - start == tensor.rank or self.opset < 15:
            part = tensor.shape().cut(0, start, end)
            part.elements = part.elements or (None if part.array is not None else tensor.dims[start:end])
            return part
        return self.op("Shape", tensor, dtype=DType.INT64, dims=[end - start], start=start, end=end)

    def note_sizes(self, wire: Wire) -> None:
        """Remember the sizes that a value has or holds, so that they need not be worked out again."""
        for axis, size in enumerate(wire.known_dims or ()):
            if symbols_of(size):
                self._holders.setdefault(size, (wire, axis))
        if wire.elements and len(wire.elements) == 1 and not isinstance(size_held := wire.elements[0], float | int):
            self._numbers.setdefault(size_held, wire)

    def held_size(self, size: Dim) -> Wire | None:
        """Return a size as a vector of one element, or None if it is not a number and no value in scope has it."""
        if isinstance(size, int):
            return self.vector([size])
        if size in self._holders:
            tensor, axis = self._holders[size]
            return self.measure(tensor, axis, axis + 1)
        if size is UNKNOWN or size not in self._numbers:
            return None
        vector = self.vector([self._numbers[size]])
        vector.elements = (size,)
        return vector

    def may_vanish(self, size: Dim) -> bool:
        """Whether a size may be 0 though no input is empty, as the number of detections may."""
        return least(size) < 1 and (size is UNKNOWN or size == 0 or not symbols_of(size) <= self._input_symbols)

    @contextmanager
    def _inner(self, inputs: list[Wire]) -> Iterator[Body]:
        outer = self.body, self._nodes, self._holders, self._numbers, self.origin, self.results
        self.body, self._nodes = Body(inputs), self._nodes.new_child()
        self._holders, self._numbers = self._holders.new_child(), self._numbers.new_child()
        try:
            yield self.body
        finally:
            self.body, self._nodes, self._holders, self._numbers, self.origin, self.results = outer

    def finish(self, outputs: Sequence[Wire]) -> None:
        """Give the open body its outputs. ONNX needs a separate node in that body for each, so some are copied."""
        unclaimed = {wire for node in self.body.nodes for wire in node.outputs}
        for wire in outputs:
            self.body.outputs.append(wire if wire in unclaimed else self.copy(wire))
            unclaimed.discard(wire)

    def copy(self, wire: Wire) -> Wire:
        """Add an Identity node, so that the same contents can have a second name."""
        self.require(14 if wire.is_sequence else 0)
        return self.add("Identity", [wire], [Wire(self, wire.dtype, wire.known_dims, wire.is_sequence)], {})[0]

    def branch(self, condition: Wire, *sides: Callable[[], Sequence[Wire]]) -> list[Wire]:
        """Add an If. Each of the two functions builds one branch and returns its outputs."""
        if condition.array is not None:
            return list(sides[not condition.array.item()]())
        bodies = []
        for side in sides:
            with self._inner([]) as body:
                self.finish(side())
            bodies.append(body)
        results = []
        for first, second in zip(*(body.outputs for body in bodies), strict=True):
            if (first.dtype, first.is_sequence) != (second.dtype, second.is_sequence):
                raise Unmappable("its branches give values of different types")
            a, b = first.known_dims, second.known_dims
            is_ranked = a is not None and b is not None and len(a) == len(b)
            dims = [x if x == y else UNKNOWN for x, y in zip(a or (), b or (), strict=False)]
            results.append(Wire(self, first.dtype, dims if is_ranked else None, first.is_sequence))
        return self.add("If", [condition], results, dict(zip(("then_branch", "else_branch"), bodies, strict=True)))

    def loop(
        self,
        count: Size | None,
        condition: Wire | None,
        starts: Sequence[Wire],
        step: Step,
        arguments: Sequence[Wire] | None = None,
    ) -> list[Wire]:
        """Add a Loop, and return the final carried values followed by the stacked outputs of all iterations.

        The carried values keep their shapes, unless `arguments` declares others.
        """
        carried = list(arguments or [Wire(self, wire.dtype, wire.known_dims, wire.is_sequence) for wire in starts])
        most = None if count is None else self.vector([count]).scalar()
        first = self.constant(True) if condition is None else condition.scalar()
        index, going = Wire(self, DType.INT64, ()), Wire(self, DType.BOOL, ())
        with self._inner([index, going, *carried]) as body:
            going_on, made = step(index, carried)
            self.finish([going if going_on is None else going_on.scalar(), *made])
        results = [Wire(self, wire.dtype, wire.known_dims, wire.is_sequence) for wire in carried]
        stacked = UNKNOWN if count is None or going_on is not None else size_in(count)
        results += [Wire(self, wire.dtype, (stacked, *wire.dims)) for wire in made[len(carried) :]]
        return self.add("Loop", [most, first, *starts], results, {"body": body})
