"""How a NumPy function becomes the kernel of an op.

Operands are positional: `None` for `<<NULL VALUE>>`, a list for a `vec`. Attributes are keywords, and a kernel gets
only those that it names. A parameter that may be either, such as the `axis` of `mean`, serves the versions of Paddle in
which it is an operand and those in which it is an attribute. A kernel that names `context` gets a `Context`.

A kernel never writes to an operand, and sees 16-bit floats as float32. It returns an array, or a tuple with an entry
for each result, where `None` is a result without meaning, such as scratch space. Its caller casts, copies and stores.
It casts to the declared element type, except a result that is wrapped in `Retyped`.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pirc.ops.registry import base_name

# Arithmetic on 0-d arrays gives scalars, so NumPy types much of it as Any.
Array: TypeAlias = NDArray[Any] | Any
Ints: TypeAlias = Sequence[int]
Shape: TypeAlias = tuple[int, ...]
Function = TypeVar("Function", bound=Callable[..., Any])


class Exchange(NamedTuple):
    """What a rank learns in a collective."""

    pieces: Sequence[Array]  # what each rank of the ring put in; for a transfer, the sender's comes first
    place: int  # of this rank among them


class Context(Protocol):
    """What a few kernels need to know of the op and the run."""

    @property
    def paddle_version(self) -> str:
        """The version of Paddle whose op this is, for the few ops whose meaning has changed."""

    def declared_shape(self, index: int) -> Ints | None:
        """Return a result's declared shape, for the ops whose shape differs between Paddle's versions."""

    def rounded(self, array: Array) -> Array:
        """The array at the precision of the first operand, as an intermediate of a fused op would have been."""

    def require_room(self, shape: Ints) -> None:
        """Refuse a shape that was computed at run time and is past the size limit, before it is allocated."""

    def exchange(self, piece: Array | None) -> Exchange:
        """Wait until the other ranks of the op's ring have come to their collective."""

    def stream(self, kind: str, shape: Ints, fixed_seed: int = 0, subject: Array | None = None) -> int:
        """The seed for this draw of random numbers; `subject` is the tensor that they will be applied to."""


@dataclass(frozen=True)
class Retyped:
    """A result whose element type Paddle declares wrongly, and which keeps its own."""

    array: Array


@dataclass(frozen=True)
class Kernel:
    """The function that computes an op, and how its results are stored."""

    function: Callable[..., Any]
    # The overwritten operand is only a place for the result, and grows to fit it.
    resizes_target: bool = False

    @cached_property
    def signature(self) -> inspect.Signature:
        """The function's parameters, which tell the operands and attributes that it takes."""
        return inspect.signature(self.function)


KERNELS: dict[str, Kernel] = {}
_OLDER_SIGNATURES: dict[tuple[str, tuple[str, ...]], Kernel] = {}


def kernel(*names: str, resizes_target: bool = False) -> Callable[[Function], Function]:
    """Register the function for these ops, and so for their inplace variants."""

    def register(function: Function) -> Function:
        for name in names:
            assert name not in KERNELS, name
            KERNELS[name] = Kernel(function, resizes_target)
        return function

    return register


def older_signature(*names: str) -> Callable[[Function], Function]:
    """Register the function for the versions of Paddle that call these ops' operands as it calls its parameters."""

    def register(function: Function) -> Function:
        variant = Kernel(function)
        parameters = variant.signature.parameters.values()
        operands = tuple(each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD)
        _OLDER_SIGNATURES.update({(name, operands): variant for name in names})
        return function

    return register


def find_kernel(name: str, operand_names: Iterable[str]) -> Kernel | None:
    """The kernel for an op with these operands, or None if there is none."""
    for candidate in (name, base_name(name)):
        if found := _OLDER_SIGNATURES.get((candidate, tuple(operand_names))) or KERNELS.get(candidate):
            return found
    return None


def ints(value: Array) -> Shape:
    """A list of sizes or axes, given as an attribute, a tensor, or a `vec` of one-element tensors."""
    if isinstance(value, list):
        return tuple(number for item in value for number in ints(item))
    return tuple(int(number) for number in np.ravel(value))


def scalar(value: Array) -> Any:
    """The Python number in a one-element tensor or an attribute: it does not widen the arrays that it meets."""
    return np.asarray(value).item()


def is_float(array: Array) -> bool:
    """Whether the array holds real or complex floats."""
    return array.dtype.kind in "fc"


def unbroadcast(gradient: Array, shape: Shape) -> Array:
    """Sum a gradient over the axes along which an operand of this shape was broadcast."""
    gradient = np.asarray(gradient)
    added = gradient.ndim - len(shape)
    stretched = (added + axis for axis, size in enumerate(shape) if size == 1 != gradient.shape[added + axis])
    axes = (*range(added), *stretched)
    return (gradient.sum(axes) if axes else gradient).reshape(shape)


def moved_back(move: Callable[[Array], Array], shape: Shape, out_grad: Array) -> Array:
    """The gradient of an op that only copies elements or puts in zeros, for an operand of this shape."""
    # Moving the elements' positions tells where each element of the result came from; 0 is none.
    count = math.prod(shape)
    sources = move(np.arange(1, count + 1).reshape(shape))
    return np.bincount(np.ravel(sources), np.ravel(out_grad), count + 1)[1:].reshape(shape)


def along(vector: Array, axis: int, rank: int) -> Array:
    """A vector shaped to broadcast along one axis."""
    return np.reshape(vector, [-1 if each == axis % rank else 1 for each in range(rank)])


def channel_axis(data_format: str) -> int:
    """The axis that holds the channels in this data format."""
    return -1 if data_format.endswith("C") else 1


def as_wide_as(operand: Array, result: Array) -> Array | Retyped:
    """For a result that Paddle declares as float32, even where it is computed from float64."""
    return Retyped(np.asarray(result, np.float64)) if operand.dtype == np.float64 else result
