"""Types. They are immutable, keep their spelling, and are interned: two that print alike are one object."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import TypeVar, cast

from pirc.ir.dist_attrs import DistAttr
from pirc.ir.dtypes import DTYPES_BY_SHORT_NAME, DType, named_dtype

_interned: dict[str, Type] = {}
_T = TypeVar("_T", bound="Type")


class Type:
    """A type of which pirc knows only the text, such as `cf.stack`; and the base of the others."""

    __slots__ = ("text",)
    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.text}>"


class ShapedType(Type):
    """`KIND<2x3xf32>`. A size of -1 is known only at run time, and any negative size reads as -1."""

    __slots__ = ("dtype", "element", "kind", "shape")
    kind: str
    shape: tuple[int, ...]
    dtype: DType
    element: str

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def element_count(self) -> int | None:
        """The number of elements, or None if a size is unknown or the count does not fit Paddle's 64 bits."""
        return None if -1 in self.shape or (count := prod(self.shape)) >> 63 else count

    @property
    def least_byte_count(self) -> int:
        """The size in bytes, with each unknown size taken as 1."""
        return min(abs(prod(self.shape)), 2**63) * self.dtype.byte_count

    @property
    def byte_count(self) -> int | None:
        """The size in bytes, or None if a size or the element type is unknown."""
        count = self.element_count
        return None if count is None or self.dtype is DType.UNDEFINED else count * self.dtype.byte_count


class TensorType(ShapedType):
    """A dense tensor in any print format and on any device: `tensor<…>`, `pd_op.tensor<…>`, `cpu_tensor<…>`."""

    __slots__ = ()

    def like(self, shape: Iterable[int] | None = None, dtype: DType | str | None = None) -> TensorType:
        """A tensor type of the same spelling and device, with another shape or element type."""
        return tensor_type(
            self.shape if shape is None else shape, named_dtype(dtype) if dtype else self.element, self.kind
        )


class SelectedRowsType(ShapedType):
    """Some rows of a larger tensor, as the gradient of a sparse embedding is."""

    __slots__ = ()


class DistTensorType(ShapedType):
    """A tensor spread over a mesh. `shape` is the global one."""

    __slots__ = ("layout",)
    layout: DistAttr

    @property
    def local_shape(self) -> tuple[int, ...]:
        """The shape of the piece that one process holds."""
        return self.layout.local_shape(self.shape)


class VectorType(Type):
    """A list of values, printed as `vec[…]`."""

    __slots__ = ("items",)
    items: tuple[Type, ...]

    @staticmethod
    def of(items: Iterable[Type]) -> VectorType:
        """Return the vector type that has these items."""
        return vector_type(items)


def may_be_same_shape(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two declared shapes can be equal at run time, where -1 may be any size."""
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second, strict=True))


def _intern(cls: type[_T], text: str, **fields: object) -> _T:
    known = _interned.get(text)
    if known is None:
        known = _interned[text] = cls()
        known.text = text
        for name, value in fields.items():
            setattr(known, name, value)
    return cast(_T, known)


def interned_types() -> list[Type]:
    """Every type that this process has made."""
    return list(_interned.values())


_S = TypeVar("_S", bound=ShapedType)


def _shaped(cls: type[_S], kind: str, shape: Iterable[int], dtype: DType | str, tail: str = "", **more: object) -> _S:
    sizes = tuple(shape)
    element = dtype.short if isinstance(dtype, DType) else dtype
    text = f"{kind}<{''.join([f'{size}x' for size in sizes])}{element}{tail}>"
    known = DTYPES_BY_SHORT_NAME.get(element, DType.UNDEFINED)
    if min(sizes, default=0) < -1:  # shape inference sometimes does arithmetic on a -1
        sizes = tuple(max(size, -1) for size in sizes)
    return _intern(cls, text, kind=kind, shape=sizes, dtype=known, element=element, **more)


def tensor_type(shape: Iterable[int], dtype: DType | str, kind: str = "tensor") -> TensorType:
    """Return the interned type of a dense tensor. A string for `dtype` is the short name, such as `f32`."""
    return _shaped(TensorType, kind, shape, dtype)


def selected_rows_type(shape: Iterable[int], dtype: DType | str, kind: str = "pd_op.selectedrows") -> SelectedRowsType:
    """The interned type of selected rows."""
    return _shaped(SelectedRowsType, kind, shape, dtype)


def dist_tensor_type(shape: Iterable[int], dtype: DType | str, layout: DistAttr) -> DistTensorType:
    """The interned type of a distributed tensor."""
    return _shaped(DistTensorType, "pd_dist.tensor", shape, dtype, f", {layout}", layout=layout)


def vector_type(items: Iterable[Type]) -> VectorType:
    """The interned type of a vector of these items."""
    types = tuple(items)
    return _intern(VectorType, f"vec[{','.join([item.text for item in types])}]", items=types)


def opaque_type(text: str) -> Type:
    """The interned type for text that pirc does not understand."""
    return _intern(Type, text)


NULL_TYPE = opaque_type("<<NULL TYPE>>")  # of an absent operand or result
UNKNOWN_TYPE = opaque_type("<<UNKNOWN TYPE>>")  # of a block argument whose type the text never shows
STACK_TYPE = opaque_type("cf.stack")
INLET_TYPE = opaque_type("cf.inlet")
OUTLET_TYPE = opaque_type("cf.outlet")
