"""The types that type rules take and return: tensors with symbolic sizes, vectors, and tensor arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from pirc.ir import DType, ShapedType, Type, Value, VectorType
from pirc.ir.dtypes import DTYPES_BY_SHORT_NAME
from pirc.ops.dims import UNKNOWN, Dim, product, spell

MAX_VALUES = 64  # the elements of a larger tensor are not followed
# An element that is known before the run. A size that is held in a float tensor stays a Dim.
Element: TypeAlias = Dim | float
_interned: dict[tuple[object, ...], Tensor] = {}


class Tensor:
    """The inferred type of a tensor. It is immutable and interned.

    A dtype of UNDEFINED or a size of UNKNOWN is filled in from the declared type.
    """

    __slots__ = ("dims", "dtype", "values")
    dims: tuple[Dim, ...]
    dtype: DType
    values: tuple[Element, ...] | None  # the elements of a small tensor, in row-major order

    def __new__(cls, dims: Iterable[Dim], dtype: DType, values: Iterable[Element] | None = None) -> Tensor:
        sizes, elements = tuple(dims), None if values is None else tuple(values)
        if elements is not None and len(elements) != product(sizes):
            elements = None
        known = _interned.get(key := (sizes, dtype, elements))
        if known is None:
            known = _interned[key] = object.__new__(cls)
            known.dims, known.dtype, known.values = key
        return known

    def __repr__(self) -> str:
        sizes = [
            str(size) if isinstance(size, int) else "?" if size is UNKNOWN else f"({spell(size)})" for size in self.dims
        ]
        return "x".join([*sizes, self.dtype.short])

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.dims)

    @property
    def count(self) -> Dim:
        """The number of elements, which may be symbolic."""
        return product(self.dims)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape as a type prints it, with -1 for each size that is not a number."""
        return tuple([size if isinstance(size, int) else -1 for size in self.dims])

    def like(self, dims: Iterable[Dim] | None = None, dtype: DType | None = None) -> Tensor:
        """Return a type whose elements are unknown, with another shape or dtype if one is given."""
        return Tensor(self.dims if dims is None else dims, dtype or self.dtype)

    def reshaped(self, dims: Iterable[Dim]) -> Tensor:
        """Return a type with another shape that keeps the known elements."""
        return Tensor(dims, self.dtype, self.values)

    def resized(self, axis: int, *sizes: Dim) -> Tensor:
        """Return a tensor with these sizes, of which there may be none, in place of one axis."""
        return self.like((*self.dims[:axis], *sizes, *self.dims[axis + 1 :]))


class Vector(tuple[Any, ...]):
    """The inferred type of a `vec`. Rules receive and return it as a list."""

    __slots__ = ()


class TensorArray(NamedTuple):
    """The inferred type of a tensor array, which is a list that grows at run time."""

    dtype: DType
    items: tuple[Tensor, ...] | None = None  # None unless every item is known
    item: Tensor | None = None  # a type that covers all items; None if there is none, or no item


# None is a type of which nothing is known, or an absent value.
Inferred: TypeAlias = Tensor | Vector | TensorArray | None


def declared(type: Type) -> Inferred:
    """Convert a declared type to an inferred one. A distributed tensor has its global shape."""
    if isinstance(type, ShapedType):
        return Tensor([UNKNOWN if size < 0 else size for size in type.shape], type.dtype)
    if isinstance(type, VectorType):
        return Vector(map(declared, type.items))
    kind, _, element = type.text.removesuffix(">").partition("<")
    if kind.endswith(("tensor_array", "tensorarray")):
        return TensorArray(DTYPES_BY_SHORT_NAME.get(element.rpartition("x")[2], DType.UNDEFINED))
    return None


def joined(first: Inferred, second: Inferred) -> Inferred:
    """Return the most exact type that covers both."""
    if first is second:
        return first
    if isinstance(first, Tensor) and isinstance(second, Tensor) and first.rank == second.rank:
        dims = [a if a == b else UNKNOWN for a, b in zip(first.dims, second.dims, strict=True)]
        return Tensor(dims, first.dtype if first.dtype is second.dtype else DType.UNDEFINED)
    if isinstance(first, Vector) and isinstance(second, Vector) and len(first) == len(second):
        return Vector(map(joined, first, second))
    return first if first == second else None


def declared_shape(value: Value | None) -> tuple[int, ...]:
    """Return the shape that a value is declared with, which is empty unless it is a tensor."""
    return getattr(value and value.type, "shape", ())
