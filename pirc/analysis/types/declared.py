"""Combines an inferred type with the declared one, which may be wrong."""

from __future__ import annotations

from enum import IntEnum

from pirc.ir import DType, TensorType, Type, VectorType, vector_type
from pirc.ops.dims import UNKNOWN, Dim
from pirc.ops.tensors import Inferred, Tensor, TensorArray, Vector


class Agreement(IntEnum):
    """How well a declared type agrees with the inferred one."""

    CONFIRMED = 0
    UNCONFIRMED = 1  # it has a number where the size varies, or may
    CONTRADICTED = 2


def merge_declared(inferred: Inferred, declared: Inferred, is_trusted: bool = True) -> tuple[Inferred, Agreement]:
    """Fill in what a rule left open from the declared type, and say how well the two agree.

    Sizes are filled in only if `is_trusted`, which says that the op's operands had their declared types.
    """
    if isinstance(declared, Vector):
        if not isinstance(inferred, Vector) or len(inferred) != len(declared):
            merged = [merge_declared(None, item, is_trusted) for item in declared]
            return Vector(item for item, _ in merged), Agreement.CONTRADICTED if inferred else _worst(merged)
        merged = [merge_declared(a, b, is_trusted) for a, b in zip(inferred, declared, strict=True)]
        return Vector(item for item, _ in merged), _worst(merged)
    if isinstance(declared, Tensor) and isinstance(inferred, Vector):
        return declared, Agreement.CONTRADICTED
    if not isinstance(declared, Tensor):
        is_alike = declared is None or isinstance(inferred, TensorArray)
        return inferred if is_alike else declared, Agreement.CONFIRMED
    if inferred is None and is_trusted:
        return declared, Agreement.CONFIRMED
    if isinstance(inferred, TensorArray):  # Paddle types an empty array as a tensor
        return inferred, Agreement.CONFIRMED
    return _merge_tensor(inferred or declared.like([UNKNOWN] * declared.rank), declared, is_trusted)  # type: ignore[arg-type]


def _worst(merged: list[tuple[Inferred, Agreement]]) -> Agreement:
    return max((agreement for _, agreement in merged), default=Agreement.CONFIRMED)


def _merge_tensor(inferred: Tensor, declared: Tensor, is_trusted: bool) -> tuple[Tensor, Agreement]:
    dtype = declared.dtype if DType.UNDEFINED in (inferred.dtype, declared.dtype) else inferred.dtype
    is_alike = inferred.rank == declared.rank and declared.dtype is dtype
    agreement = Agreement.CONFIRMED if is_alike else Agreement.CONTRADICTED
    dims: list[Dim] = list(inferred.dims)
    for axis, stated in enumerate(declared.dims if inferred.rank == declared.rank else ()):
        if dims[axis] is UNKNOWN and is_trusted:
            dims[axis] = stated
        elif stated is not UNKNOWN and dims[axis] != stated:
            agreement = max(agreement, Agreement.CONTRADICTED if isinstance(dims[axis], int) else Agreement.UNCONFIRMED)
    return Tensor(dims, dtype, inferred.values), agreement


def as_type(inferred: Inferred, like: Type) -> Type:
    """Return the most exact printable type, in the style of `like`. Only dense tensors and their vectors change."""
    if isinstance(like, VectorType) and isinstance(inferred, Vector) and len(inferred) == len(like.items):
        return vector_type(map(as_type, inferred, like.items))
    if not isinstance(like, TensorType) or not isinstance(inferred, Tensor):
        return like
    is_same = inferred.shape == like.shape and inferred.dtype is like.dtype
    return like if is_same else like.like(inferred.shape, None if inferred.dtype is DType.UNDEFINED else inferred.dtype)


def without_values(inferred: Inferred) -> Inferred:
    """Return the same type, without what is known of its elements."""
    if isinstance(inferred, Vector):
        return Vector(map(without_values, inferred))
    return inferred.like() if isinstance(inferred, Tensor) else inferred
