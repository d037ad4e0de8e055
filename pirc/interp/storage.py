"""How the values of a running program are held in NumPy arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, Ints, Shape
from pirc.ir import DType, ShapedType, Type, VectorType
from pirc.saved import bfloat16

_NOT_HELD = (DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2, DType.UNDEFINED)
NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {
    dtype: np.dtype("float32" if dtype is DType.BFLOAT16 else dtype.value) for dtype in DType if dtype not in _NOT_HELD
}


@dataclass(eq=False)
class Stack:
    """What `cf.stack_create` makes; its three results are this one object."""

    tuples: list[list[Any]] = field(default_factory=list)


def converted(array: Array, dtype: DType) -> Array:
    """A row-major array of this element type, which is `array` itself if it is one. bfloat16 is held as float32."""
    held = NUMPY_DTYPES[dtype]
    array = np.asarray(array)
    if array.dtype.kind == "c" and held.kind not in "cb":
        array = array.real
    array = np.asarray(array, held, order="C")
    return bfloat16.from_bits(bfloat16.to_bits(array)) if dtype is DType.BFLOAT16 else array


def tensor_types(declared: Type) -> list[ShapedType]:
    """The type itself, or the tensor types in a vector."""
    if isinstance(declared, VectorType):
        return [tensor for item in declared.items for tensor in tensor_types(item)]
    return [declared] if isinstance(declared, ShapedType) else []


def is_held(declared: Type) -> bool:
    """Whether NumPy can hold its elements."""
    return all(tensor.dtype in NUMPY_DTYPES for tensor in tensor_types(declared))


def sized(declared: ShapedType, dynamic_size: int) -> Shape:
    """The declared shape, with this size for each -1."""
    return tuple(dynamic_size if size < 0 else size for size in declared.shape)


def has_shape(actual: Ints, declared: Ints) -> bool:
    """Whether an array's shape fits a declared one."""
    return actual == declared or (
        len(actual) == len(declared) and all(want in (-1, size) for size, want in zip(actual, declared, strict=True))
    )


def buffer_id(array: Array) -> int:
    """Return an id that all the views of one allocation share, while it lives."""
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return id(array)


def arrays_in(content: Any) -> Iterator[Array]:
    """The tensors of a value: itself, or the items of a `vec`, a tensor array or a stack."""
    pending = [content]
    seen: set[Stack] = set()  # a stack may hold itself
    while pending:
        item = pending.pop()
        if isinstance(item, np.ndarray):
            yield item
        elif isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, Stack) and item not in seen:
            seen.add(item)
            pending.append(item.tuples)


def is_finite(contents: Sequence[Any]) -> bool:
    """Whether no array holds a NaN or an infinity."""
    return all(np.isfinite(array).all() for array in arrays_in(list(contents)) if array.dtype.kind in "fc")


def is_unchanged(before: Any, after: Any) -> bool:
    """Whether the contents are the same to the bit."""
    pairs = zip(arrays_in(before), arrays_in(after), strict=False)
    return before is after or isinstance(before, Stack) or all(old.tobytes() == new.tobytes() for old, new in pairs)


def describe(content: Any) -> str:
    """Describe a value's contents for a message, as in `float32[2,3]`."""
    if isinstance(content, np.ndarray):
        return f"{content.dtype}[{','.join(map(str, content.shape))}]"
    if isinstance(content, list):
        return f"a list of {len(content)}"
    return "a stack" if isinstance(content, Stack) else "nothing"


def is_float_array(content: Any) -> bool:
    """Whether a value holds one tensor of floats."""
    return isinstance(content, np.ndarray) and content.dtype.kind == "f"
