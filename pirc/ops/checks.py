"""Helpers for type rules: they read operands and attributes, and state what must be true of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, TypeAlias

from pirc.ir import DType
from pirc.ops import dims
from pirc.ops.dims import UNKNOWN, Dim, Expr
from pirc.ops.tensors import Element, Tensor

# Sizes or axes, as an attribute, a tensor, or a `vec` of one-element tensors: versions of Paddle differ in which.
Ints: TypeAlias = Any


class Mismatch(Exception):
    """Raised when Paddle would refuse the op. The message says why, and is printed after the op's name."""


class Undecided(Exception):
    """Raised when too little is known to infer even the rank. The results then keep their declared types."""


class Condition(NamedTuple):
    """A requirement that an op has on sizes that are known only at run time."""

    kind: Literal["equal", "broadcast", "at least"]
    first: Dim
    second: Dim

    @property
    def symbols(self) -> frozenset[str]:
        """The open sizes that the condition depends on."""
        return dims.symbols_of(self.first) | dims.symbols_of(self.second)

    def holds(self, values: Mapping[str, int]) -> bool:
        """Whether the condition holds with these numbers for its symbols."""
        try:
            a, b = dims.evaluate(self.first, values), dims.evaluate(self.second, values)
        except ZeroDivisionError:
            return False
        return a >= b if self.kind == "at least" else a == b or (self.kind == "broadcast" and 1 in (a, b))


CONDITIONS: ContextVar[list[Condition]] = ContextVar("conditions")  # those that the running rule has stated


def require(holds: object, complaint: str) -> None:
    """Raise Mismatch unless the claim holds."""
    if not holds:
        raise Mismatch(complaint)


def _require_or_record(condition: Condition, complaint: str) -> None:
    """Check a condition on numbers, or record one on symbols. `complaint` has a `{}` for each of the two sizes."""
    if not condition.symbols and UNKNOWN not in condition[1:]:
        require(condition.holds({}), complaint.format(*condition[1:]))
    elif UNKNOWN not in condition[1:]:
        CONDITIONS.get([]).append(condition)


def equal(first: Dim, second: Dim, complaint: str) -> Dim:
    """Require two sizes to be equal, and return the more exact one. `complaint` has a `{}` for each size."""
    if first != second:
        _require_or_record(Condition("equal", first, second), complaint)
    return second if first is UNKNOWN or isinstance(second, int) else first


def at_least(size: Dim, bound: Dim, complaint: str) -> None:
    """Require a size to reach a bound. For an open size, record that as a condition."""
    if dims.least(size - bound) < 0:
        _require_or_record(Condition("at least", size, bound), complaint)


def divided(size: Dim, divisor: Dim, complaint: str) -> Dim:
    """Divide a size, and require that no remainder is left. `complaint` has a `{}` for each of the two."""
    require(divisor != 0, complaint.format(size, divisor))
    quotient = size // divisor
    equal(size, quotient * divisor, complaint.replace("{}", "{0}", 1).replace("{}", str(divisor), 1))
    return quotient


def broadcast(*shapes: Sequence[Dim]) -> tuple[Dim, ...]:
    """Return the shape to which these shapes broadcast, and require that they do."""
    result: list[Dim] = []
    for index, column in enumerate(zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1), 1):
        size = column[0]
        for other in column[1:]:
            if size != other and 1 not in (size, other):
                _require_or_record(
                    Condition("broadcast", size, other), f"sizes {{}} and {{}} on axis {-index} do not broadcast"
                )
            size = dims.broadcast_size(size, other)
        result.append(size)
    return tuple(result[::-1])


def same_shape(first: Sequence[Dim], second: Sequence[Dim], what: str) -> tuple[Dim, ...]:
    """Require two shapes to be equal, and return the more exact sizes."""
    require(len(first) == len(second), f"{what} must have one rank, not {len(first)} and {len(second)}")
    pairs = enumerate(zip(first, second, strict=True))
    return tuple(equal(a, b, f"{what} must agree on axis {axis}, but have {{}} and {{}}") for axis, (a, b) in pairs)


def has_rank(x: Tensor, name: str, *ranks: int) -> None:
    """Require the operand to have one of these ranks."""
    require(x.rank in ranks, f"{name} must have rank {' or '.join(map(str, ranks))}, not {x.rank}")


def has_min_rank(x: Tensor, name: str, rank: int) -> None:
    """Require the operand to have at least this rank."""
    require(x.rank >= rank, f"{name} must have rank {rank} or more, not {x.rank}")


def has_float64(*operands: object) -> bool:
    """Whether any operand is float64. It serves as `misdeclared` for ops that Paddle always declares as float32."""
    return any(isinstance(operand, Tensor) and operand.dtype is DType.FLOAT64 for operand in operands)


def is_index(x: Tensor, name: str) -> None:
    """Require the operand to hold integers."""
    require(x.dtype.is_integer or x.dtype is DType.UNDEFINED, f"{name} must hold integers, not {x.dtype}")


def axis_in(axis: Ints, rank: int) -> int:
    """Check an axis against a rank, and count it from the front. A tensor of rank 0 takes axis 0 or -1."""
    (number,), count = known_ints(axis), max(rank, 1)
    require(-count <= number < count, f"axis {number} is out of range for rank {rank}")
    return number % count


def axes_in(axes: Ints, rank: int) -> list[int]:
    """Check axes against a rank, and count them from the front."""
    return [axis_in(axis, rank) for axis in known_ints(axes)]


def ints(given: Ints) -> list[Dim]:
    """Return the integers of an operand or attribute, which may be symbolic.

    Raises Undecided if it is not known how many there are.
    """
    if isinstance(given, (list, tuple)):
        return [number for item in given for number in ints(item)]
    if not isinstance(given, Tensor):
        return [_whole(given)]
    if given.values is not None:
        return list(map(_whole, given.values))
    if not isinstance(count := given.count, int) or count > 1024:
        raise Undecided
    return [UNKNOWN] * count


def known_ints(given: Ints) -> list[int]:
    """The integers of an operand or attribute. Raises Undecided if one depends on an open size."""
    numbers = ints(given)
    if any(isinstance(number, Expr) for number in numbers):
        raise Undecided
    return numbers  # type: ignore[return-value]


def sizes(given: Ints) -> list[Dim]:
    """Return the integers as the shape of a new tensor, in which none may be negative."""
    shape = ints(given)
    require(not any(isinstance(size, int) and size < 0 for size in shape), f"the shape {shape} has a negative size")
    return shape


def scalar(given: Tensor | float) -> Element:
    """Return the only element of a tensor, or an attribute as it is."""
    if not isinstance(given, Tensor):
        return given
    return given.values[0] if given.values else UNKNOWN


def _whole(number: Element | None) -> Dim:
    if isinstance(number, float):
        return int(number) if abs(number) < 2**63 else UNKNOWN
    return UNKNOWN if number is None else number + 0


def channel_axis(data_format: str, rank: int) -> int:
    """The axis that holds the channels in this data format."""
    return rank - 1 if data_format.endswith("C") else min(1, rank - 1)


def promoted(tensors: Iterable[Tensor]) -> DType:
    """Return the dtype of arithmetic on these tensors.

    Paddle's versions differ on a mix of dtypes that includes integers, so the result is UNDEFINED for that.
    """
    dtypes = {tensor.dtype for tensor in tensors}
    if len(dtypes) == 1:
        return dtypes.pop()
    if not dtypes or not all(dtype.is_float for dtype in dtypes):
        return DType.UNDEFINED
    return DType.FLOAT64 if DType.FLOAT64 in dtypes else DType.FLOAT32
