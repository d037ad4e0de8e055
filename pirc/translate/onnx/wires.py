"""A tensor of the ONNX graph. Its operators and methods add nodes, and mean what they mean in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN, Dim, product
from pirc.ops.tensors import Element
from pirc.translate.onnx.standard import Unmappable

if TYPE_CHECKING:
    from pirc.translate.onnx.graph import Graph, Node

Dims: TypeAlias = tuple[Dim, ...]
Size: TypeAlias = "int | Wire"  # a wire holds one integer
Operand: TypeAlias = "Wire | float"
PARTS = {DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}  # the dtype of each part
END = 2**63 - 1  # of a slice, forwards; backwards it is -END


def are_same(first: Sequence[Dim], second: Sequence[Dim]) -> bool:
    """Whether two shapes are equal in every run."""
    return tuple(first) == tuple(second) and UNKNOWN not in first


class Wire:
    """A tensor, or a sequence of tensors. It is a constant if it has an `array`, and an input if it has no `node`."""

    __iter__ = None  # or Python would index it without end

    def __init__(self, graph: Graph, dtype: DType, dims: Sequence[Dim] | None, is_sequence: bool = False) -> None:
        self.graph, self.dtype, self.is_sequence = graph, dtype, is_sequence
        self.known_dims = None if dims is None else tuple(dims)
        self.array: Any = None
        self.node: Node | None = None
        self.name = ""  # that of an input or a weight
        self.elements: tuple[Element, ...] | None = None  # of a shape, as type inference knows them
        self.is_value = False  # it holds a value of the program, and not an intermediate of a mapping

    @property
    def dims(self) -> Dims:
        """The tensor's sizes, of which some may be open. Raises Unmappable if its rank is not known."""
        if self.known_dims is None:
            raise Unmappable("the rank of a tensor is known only at run time")
        return self.known_dims

    @property
    def rank(self) -> int:
        """The number of axes. Raises Unmappable if that is not known."""
        return len(self.dims)

    @property
    def is_single(self) -> bool:
        """Whether it has one element in every run."""
        return self.known_dims is not None and all(size == 1 for size in self.known_dims)

    def made_by(self, *kinds: str) -> Node | None:
        """Return the node that makes this tensor, if it is of one of these kinds."""
        return self.node if self.node is not None and self.node.kind in kinds else None

    def apply(self, kind: str, *others: Operand | None, **attrs: Any) -> Wire:
        """Add a node with this as its first input. The result has this shape, broadcast if the node is elementwise."""
        return self.graph.op(kind, self, *others, dims=self.known_dims, **attrs)

    def __add__(self, other: Operand) -> Wire:
        return self if _is_number(other, 0) else self.apply("Add", other)

    def __sub__(self, other: Operand) -> Wire:
        return self if _is_number(other, 0) else self.apply("Sub", other)

    def __mul__(self, other: Operand) -> Wire:
        return self if _is_number(other, 1) else self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> Wire:
        """Divide. Unlike in NumPy, a quotient of integers is rounded towards zero."""
        return self if _is_number(other, 1) else self.apply("Div", other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> Wire:
        return self.graph.op("Sub", other, self)

    def __rtruediv__(self, other: float) -> Wire:
        return self.graph.op("Div", other, self)

    def __mod__(self, other: Operand) -> Wire:
        return self.apply("Mod", other)

    def __neg__(self) -> Wire:
        return self.apply("Neg")

    def __abs__(self) -> Wire:
        return self.apply("Abs")

    def __lt__(self, other: Operand) -> Wire:
        return self.apply("Less", other)

    def __le__(self, other: Operand) -> Wire:
        return self.apply("LessOrEqual", other)

    def __gt__(self, other: Operand) -> Wire:
        return self.apply("Greater", other)

    def __ge__(self, other: Operand) -> Wire:
        return self.apply("GreaterOrEqual", other)

    def __and__(self, other: Wire) -> Wire:
        return self.apply("And", other)

    def __or__(self, other: Wire) -> Wire:
        return self.apply("Or", other)

    def __invert__(self) -> Wire:
        return self.apply("Not")

    def __matmul__(self, other: Wire) -> Wire:
        batch = broadcast([self.dims[:-2], other.dims[:-2]])
        return self.graph.op("MatMul", self, other, dims=(*batch, *self.dims[-2:-1], *other.dims[1:][-1:]))

    def equals(self, other: Operand) -> Wire:
        """Compare element by element. `==` compares the wires themselves."""
        return self.apply("Equal", other)

    def at_least(self, other: Operand) -> Wire:
        """The larger of each pair of elements."""
        return self.apply("Max", other)

    def at_most(self, other: Operand) -> Wire:
        """The smaller of each pair of elements."""
        return self.apply("Min", other)

    def choose(self, if_true: Operand, if_false: Operand) -> Wire:
        """`where`, with this as the condition."""
        return self.graph.op("Where", self, if_true, if_false)

    def cast(self, dtype: DType) -> Wire:
        """Convert to another dtype. A cast back to a dtype from which nothing was lost is left out."""
        if dtype is self.dtype:
            return self
        if (cast := self.made_by("Cast")) and (source := cast.operand(0)).dtype is dtype:
            is_size = self.elements is not None and dtype.is_integer and self.dtype in (DType.INT32, DType.INT64)
            is_wider = self.dtype.byte_count > dtype.byte_count and (self.dtype.is_float or not dtype.is_float)
            if is_size or is_wider:
                return source
        return self.graph.op("Cast", self, dtype=dtype, to=dtype)

    def size(self, axis: int) -> Wire:
        """Return the size of an axis, as a vector of one int64."""
        axis %= self.rank
        return self.graph.held_size(self.dims[axis]) or self.graph.measure(self, axis, axis + 1)

    def sizes(self, start: int = 0, stop: int | None = None) -> list[Size]:
        """Return the sizes of a range of axes, as numbers where they are known."""
        axes = range(self.rank)[start:stop]
        return [size if isinstance(size := self.dims[axis], int) else self.size(axis) for axis in axes]

    def shape(self) -> Wire:
        """Return the shape as a vector of int64, which is a constant if all sizes are known."""
        if self.known_dims is not None and isinstance(product(size or 1 for size in self.known_dims), int):
            return self.graph.constant(self.known_dims, DType.INT64)
        rank = UNKNOWN if self.known_dims is None else self.rank
        return self.graph.op("Shape", self, dtype=DType.INT64, dims=[rank])

    def count(self) -> Wire:
        """Return the number of elements, as a tensor without axes."""
        if isinstance(count := product(self.dims), int):
            return self.graph.constant(count, DType.INT64)
        return self.graph.op("Size", self, dtype=DType.INT64, dims=())

    def reshape(self, *sizes: Size) -> Wire:
        """Give the tensor these sizes, of which one may be -1. If none is, a 0 means an empty axis."""
        dims = [UNKNOWN if _is_number(size, -1) else size_in(size) for size in sizes]
        if dims.count(UNKNOWN) == 1 and isinstance(count := product(self.dims), int):
            rest = product(size for size in dims if size is not UNKNOWN)
            dims = [count // rest if size is UNKNOWN and isinstance(rest, int) and rest else size for size in dims]
        if regrouped := self.regrouped(dims):
            return regrouped
        g, has_rest = self.graph, any(_is_number(size, -1) for size in sizes)
        shape = g.vector(sizes)
        if g.opset >= 14 and not has_rest:
            return g.op("Reshape", self, shape, dims=dims, allowzero=1)
        if has_rest or not any(map(g.may_vanish, dims)):
            return g.op("Reshape", self, shape, dims=dims)
        empty, filled = lambda: [g.full(shape, 0, self.dtype)], lambda: [g.op("Reshape", self, shape, dims=dims)]
        return g.branch(self.count().equals(0), empty, filled)[0]

    def regrouped(self, dims: Sequence[Dim]) -> Wire | None:
        """Reshape with a constant shape, in which 0 copies a size and -1 stands for the rest.

        Returns None if no constant can describe these sizes.
        """
        source: Wire | None = self
        while source is not None and source.known_dims is not None:
            if are_same(source.dims, dims):
                return source
            source = node.operand(0) if (node := source.made_by("Reshape", "Squeeze", "Unsqueeze")) else None
        own, target = self.known_dims or (), []
        for axis, size in enumerate(dims):
            is_copied = are_same(own[axis : axis + 1], [size])
            target.append(size if isinstance(size, int) and size else 0 if is_copied else -1)
        # Nothing follows for the -1 from a tensor without elements.
        copied = [size for size, number in zip(dims, target, strict=True) if number == 0]
        if target.count(-1) > 1 or (-1 in target and (0 in dims or any(map(self.graph.may_vanish, copied)))):
            return None
        earlier = None if copied else self.made_by("Reshape", "Squeeze", "Unsqueeze")
        return self.graph.op("Reshape", earlier.operand(0) if earlier else self, target, dims=dims)

    def merged(self, start: int, stop: int | None = None) -> Wire:
        """Join a range of axes into one. Unlike a reshape with -1, this works on an empty tensor too."""
        sizes, axes = self.sizes(), range(self.rank)[start:stop]
        before, after = slice(axes.start), slice(axes.stop, None)
        may_be_empty = any(map(self.graph.may_vanish, (*self.dims[before], *self.dims[after])))
        return self.reshape(
            *sizes[before], self.graph.product(sizes[start:stop]) if may_be_empty else -1, *sizes[after]
        )

    def flat(self) -> Wire:
        """Lay the elements out as a vector."""
        return self if self.known_dims and self.rank == 1 else self.reshape(-1)

    def scalar(self) -> Wire:
        """Return the only element, as a tensor without axes."""
        if (shape := self.made_by("Shape")) and "start" in shape.attrs:
            return shape.operand(0).shape().take(shape.attrs["start"])
        return self.reshape()

    def unsqueeze(self, *axes: int) -> Wire:
        """Insert axes of size 1. The positions are those that they have in the result."""
        if not axes:
            return self
        dims, places = list(self.dims), sorted(axis % (self.rank + len(axes)) for axis in axes)
        for axis in places:
            dims.insert(axis, 1)
        if (earlier := self.made_by("Squeeze")) and _axes_of(earlier) == places:
            return earlier.operand(0)
        if (earlier := self.made_by("Unsqueeze")) and (inner := _axes_of(earlier)):
            kept = [axis for axis in range(len(dims)) if axis not in places]
            return earlier.operand(0).unsqueeze(*places, *(kept[axis] for axis in inner))
        return self.graph.op("Unsqueeze", self, places, dims=dims)

    def squeeze(self, *axes: int) -> Wire:
        """Drop these axes, which must have a size of 1."""
        if not axes:
            return self
        places = sorted({axis % self.rank for axis in axes})
        if (earlier := self.made_by("Unsqueeze")) and _axes_of(earlier) == places:
            return earlier.operand(0)
        dims = [size for axis, size in enumerate(self.dims) if axis not in places]
        return self.graph.op("Squeeze", self, places, dims=dims)

    def along(self, axis: int, rank: int) -> Wire:
        """Shape the elements so that they broadcast along one axis of a tensor of this rank."""
        return self.flat().unsqueeze(*range(1, rank - axis % rank))

    def transpose(self, *axes: int) -> Wire:
        """Put the axes in this order. Two transposes in a row become one."""
        perm, source = [axis % self.rank for axis in axes], self
        dims = [self.dims[axis] for axis in perm]
        if earlier := self.made_by("Transpose"):
            perm, source = [earlier.attrs["perm"][axis] for axis in perm], earlier.operand(0)
        return source if perm == sorted(perm) else self.graph.op("Transpose", source, dims=dims, perm=perm)

    def moveaxis(self, source: int, target: int) -> Wire:
        """Move one axis to another position."""
        perm = [axis for axis in range(self.rank) if axis != source % self.rank]
        perm.insert(target % self.rank, source)
        return self.transpose(*perm)

    def expand(self, shape: Wire | Sequence[Size]) -> Wire:
        """Broadcast against a shape."""
        vector = shape if isinstance(shape, Wire) else self.graph.vector(shape)
        dims = broadcast([self.dims, sizes_in(vector)])
        return self if are_same(dims, self.dims) else self.graph.op("Expand", self, vector, dims=dims)

    def take(self, index: Wire | int | Sequence[int], axis: int = 0) -> Wire:
        """Gather the elements at these indices along an axis."""
        index, axis = index if isinstance(index, Wire) else self.graph.constant(index, DType.INT64), axis % self.rank
        dims = (*self.dims[:axis], *index.dims, *self.dims[axis + 1 :])
        return self.graph.op("Gather", self, index, dims=dims, axis=axis)

    def take_along(self, index: Wire, axis: int) -> Wire:
        """NumPy's `take_along_axis`, without broadcasting."""
        return self.graph.op("GatherElements", self, index, dims=index.dims, axis=axis % self.rank)

    def put_along(self, index: Wire, values: Wire, axis: int, reduction: str = "none") -> Wire:
        """Return a copy with the values put at these indices.

        This uses ScatterElements, since ONNX Runtime handles repeated indices in order there, and not in ScatterND.
        """
        if reduction == "none":
            return self.apply("ScatterElements", index, values, axis=axis % self.rank)
        self.graph.require(18 if reduction in ("max", "min") else 16)
        dtype = DType.FLOAT32 if self.dtype is DType.FLOAT16 else self.dtype
        attrs = {"axis": axis % self.rank, "reduction": reduction}
        return self.cast(dtype).apply("ScatterElements", index, values.cast(dtype), **attrs).cast(self.dtype)

    def compress(self, mask: Wire, axis: int = 0) -> Wire:
        """Keep the elements along an axis that a vector of booleans selects."""
        return self.take(mask.nonzero()[0], axis)

    def nonzero(self) -> Wire:
        """Find the elements that are not zero. The result has a row for each axis and a column for each element."""
        return self.graph.op("NonZero", self.cast(DType.BOOL), dtype=DType.INT64, dims=[self.rank, UNKNOWN])

    def sliced(self, cuts: dict[int, tuple[Size, Size, Size]]) -> Wire:
        """Slice several axes, each by a start, an end and a step as ONNX reads them."""
        dims, kept = list(self.dims), {}
        for axis, (start, end, step) in cuts.items():
            size, dims[axis] = dims[axis], UNKNOWN
            if isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
                if isinstance(size, int):
                    dims[axis] = len(range(size)[start:end:step])
                elif abs(end) >= 2**31 - 1 and (start, step, end > 0) in ((0, 1, True), (-1, -1, False)):
                    dims[axis] = size
                if step == 1 and are_same([dims[axis]], [size]):
                    continue
            kept[axis % self.rank] = start, end, step
        if not kept:
            return self
        starts, ends, steps = zip(*kept.values(), strict=True)
        bounds = [starts, ends, list(kept), *([] if all(_is_number(step, 1) for step in steps) else [steps])]
        return self.graph.op("Slice", self, *map(self.graph.vector, bounds), dims=dims)

    def cut(self, axis: int, start: Size, end: Size = END, step: Size = 1) -> Wire:
        """Slice one axis."""
        return self.sliced({axis: (start, end, step)})

    def flip(self, *axes: int) -> Wire:
        """Reverse the order of the elements along these axes."""
        return self.sliced(dict.fromkeys(axes, (-1, -END, -1)))

    def __getitem__(self, key: Any) -> Wire:
        items = list(key) if isinstance(key, tuple) else [key]
        if ... in items:
            at, named = items.index(...), sum(item is not None for item in items) - 1
            items[at : at + 1] = [slice(None)] * (self.rank - named)
        cuts = dict(enumerate(item for item in items if item is not None))
        spans = {axis: item for axis, item in cuts.items() if isinstance(item, slice)}
        result = self.sliced(
            {axis: (s.start or 0, END if s.stop is None else s.stop, s.step or 1) for axis, s in spans.items()}
        )
        for axis in sorted(cuts.keys() - spans.keys(), reverse=True):
            result = result.take(cuts[axis], axis)
        kept = [item for item in items if not isinstance(item, int)]
        return result.unsqueeze(*(axis for axis, item in enumerate(kept) if item is None))

    def reduce(self, kind: str, axes: Sequence[int], keepdims: bool = False) -> Wire:
        """Reduce over some axes. `kind` is Sum, Max and so on. If no axis is given, nothing is reduced."""
        if not (places := sorted({axis % self.rank for axis in axes})):
            return self
        dims = [1 if axis in places else size for axis, size in enumerate(self.dims) if keepdims or axis not in places]
        if kind == "Sum" or self.graph.opset >= 18:
            return self.graph.op(f"Reduce{kind}", self, places, dims=dims, keepdims=int(keepdims))
        return self.graph.op(f"Reduce{kind}", self, dims=dims, axes=places, keepdims=int(keepdims))

    def sum(self, *axes: int, keepdims: bool = False) -> Wire:
        """Add up over some axes. Booleans are counted in int64."""
        return (self.cast(DType.INT64) if self.dtype is DType.BOOL else self).reduce("Sum", axes, keepdims)

    def any(self, *axes: int, keepdims: bool = False) -> Wire:
        """Whether any boolean along some axes is true.

        It counts them, since a maximum of no elements is not defined.
        """
        return self.sum(*axes, keepdims=keepdims) > 0

    def cumsum(self, axis: int, **attrs: int) -> Wire:
        """Compute running sums along an axis. Booleans are counted in int64."""
        terms = self.cast(DType.INT64) if self.dtype is DType.BOOL else self
        return terms.apply("CumSum", self.graph.constant(axis % self.rank, DType.INT64), **attrs)

    def argmax(self, axis: int, keepdims: bool = True, kind: str = "ArgMax") -> Wire:
        """Find the index of the largest element along an axis, and the first such index if there is a tie."""
        axis %= self.rank
        dims = (*self.dims[:axis], *[1] * keepdims, *self.dims[axis + 1 :])
        return self.graph.op(kind, self, dtype=DType.INT64, dims=dims, axis=axis, keepdims=int(keepdims))

    def top(self, count: Size | None = None, axis: int = -1, largest: bool = True) -> tuple[Wire, Wire]:
        """Return the largest elements, by default all, in order and with their indices. Equal ones keep their order."""
        axis %= self.rank
        wanted = self.size(axis) if count is None else self.graph.vector([count])
        dims = (*self.dims[:axis], self.dims[axis] if count is None else size_in(count), *self.dims[axis + 1 :])
        wide = self.cast(self.graph.computed_in("TopK", self.dtype))
        outputs = [Wire(self.graph, dtype, dims) for dtype in (wide.dtype, DType.INT64)]
        values, places = self.graph.add("TopK", [wide, wanted], outputs, {"axis": axis, "largest": int(largest)})
        return values.cast(self.dtype), places

    def pad(self, widths: Sequence[tuple[Size, Size]], value: Operand = 0, mode: str = "constant") -> Wire:
        """Pad the last axes. Each pair in `widths` is the padding before and after one axis."""
        pairs = [*[(0, 0)] * (self.rank - len(widths)), *widths]
        if all(_is_number(width, 0) for pair in pairs for width in pair):
            return self
        dims = [size + size_in(low) + size_in(high) for size, (low, high) in zip(self.dims, pairs, strict=True)]
        pads = self.graph.vector([pair[side] for side in (0, 1) for pair in pairs])
        return self.graph.op("Pad", self, pads, *([] if _is_number(value, 0) else [value]), dims=dims, mode=mode)


@dataclass(frozen=True)
class Complex:
    """ONNX has no operators on complex numbers, so their parts are kept apart."""

    real: Wire
    imag: Wire


def _is_number(operand: object, number: int) -> bool:
    return isinstance(operand, int | float) and operand == number


def _axes_of(node: Node) -> list[int] | None:
    return node.operand(1).array.tolist() if node.inputs[1:] else None


def sizes_in(vector: Wire) -> list[Dim]:
    """Return what is known of each integer in a small tensor."""
    if vector.array is not None:
        return [int(number) for number in vector.array.flat]
    if vector.elements is not None:
        return [UNKNOWN if isinstance(element, float) else element for element in vector.elements]
    if (shape := vector.made_by("Shape")) and (dims := shape.operand(0).known_dims) is not None:
        return list(dims[shape.attrs.get("start") : shape.attrs.get("end")])
    if concat := vector.made_by("Concat"):
        return [size for part in concat.inputs if part for size in sizes_in(part)]
    if not isinstance(count := product(vector.dims), int):
        raise Unmappable("the length of a list of sizes is known only at run time")
    return [UNKNOWN] * count


def size_in(size: Size) -> Dim:
    """Return what is known of one integer: a number, a formula, or nothing."""
    return sizes_in(size)[0] if isinstance(size, Wire) else size


def broadcast(shapes: Sequence[Sequence[Dim]]) -> Dims:
    """The shape of an elementwise result."""
    rank, dims = max(map(len, shapes)), []
    for axis in range(-rank, 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        numbers = [size for size in sizes if isinstance(size, int)]
        dims.append(numbers[0] if numbers else UNKNOWN if len(sizes) > 1 else next(iter(sizes), 1))
    return tuple(dims)
