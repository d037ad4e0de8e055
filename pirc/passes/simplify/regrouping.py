"""Ops that only regroup or move their operand's elements, and how an axis moves through them."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import Operation, Value
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.dims import Dim, least, product
from pirc.patterns import Match, Refusal

RESHAPE, SQUEEZE, UNSQUEEZE, TRANSPOSE, SLICE = (
    f"pd_op.{name}" for name in ("reshape", "squeeze", "unsqueeze", "transpose", "slice")
)
REGROUPINGS = (RESHAPE, SQUEEZE, UNSQUEEZE, "pd_op.flatten")
MOVERS = (*REGROUPINGS, TRANSPOSE, SLICE)  # each element of the result is one of the operand's


def producer(value: Value | None, *names: str) -> Operation | None:
    """Return the op that makes the value, if it has one of these names and no other result."""
    op = value.op if value else None
    return op if op and op.name in names and len(op.results) == 1 and op.operands and op.operands[0] else None


def absorb_private(match: Match, op: Operation) -> None:
    """Count an op as matched, but refuse at once if an op outside the match uses its result."""
    if other := next(
        (user for user, _ in op.result.uses if user is not match.root and user not in match.absorbed), None
    ):
        raise Refusal(f"{op.result} is also used at line {other.line}, by {other.name}")
    match.absorb(op)


def constant_shape(match: Match, before: Sequence[Dim], after: Sequence[Dim]) -> list[int] | None:
    """Find a constant shape that reshapes `before` into `after` in every run, or return None.

    A 0 in it copies a size of the operand, and one -1 takes what is left.
    """
    shape = [
        size if isinstance(size, int) else 0 if tuple(before[axis : axis + 1]) == (size,) else -1
        for axis, size in enumerate(after)
    ]
    may_be_zero = [axis for axis, size in enumerate(after) if least(size) < 1]
    if not may_be_zero:
        return shape if shape.count(-1) < 2 else None
    (axis, *others), open_ = may_be_zero, [size for size in shape if size < 1]
    if others or after[axis] == 0:
        return None
    # With no elements a 0 means 0, and a -1 beside it is worked out from the sizes that are not 0. Older releases
    # throw there, so a size that the data may well make 0 never comes with a -1.
    is_alone = [size for size in before if least(size) < 1] == [after[axis]]
    is_beside = sorted(open_) == [-1, 0] and shape[axis] == 0 and is_alone
    is_left_open = (open_ == [-1] or is_beside) and match.rewriter.types.follows_from_inputs(after[axis])
    return shape if open_ == [0] or is_left_open else None


def _added_ones(shorter: Sequence[Dim], longer: Sequence[Dim]) -> list[int] | None:
    """Return the axes at which inserting sizes of 1 turns the shorter shape into the longer, or None."""
    axes: list[int] = []
    for axis, size in enumerate(longer):
        if tuple(shorter[axis - len(axes) :][:1]) != (size,):
            axes.append(axis)
    return axes if len(axes) == len(longer) - len(shorter) and all(longer[axis] == 1 for axis in axes) else None


def regrouped(match: Match, x: Value, dims: Sequence[Dim]) -> Value:
    """Give `x` this shape with at most one op, which reads no size at run time. Raises Refusal if none can."""
    before = match.dims(x)
    if tuple(dims) == before:
        return x
    if (shape := constant_shape(match, before, dims)) is not None:
        return match.make(RESHAPE, [x, match.make_constant(shape)]).result
    if axes := _added_ones(before, dims):
        return match.make(UNSQUEEZE, [x, match.make_constant(axes)]).result
    if axes := _added_ones(dims, before):
        return match.make(SQUEEZE, [x, match.make_constant(axes)]).result
    raise Refusal("more than one size of the new shape is known only at run time")


def axis_before(match: Match, mover: Operation, axis: int) -> int | None:
    """Return the axis of the operand that becomes this axis of the result unchanged, or None."""
    before, after = match.dims(mover.operand(0)), match.dims(mover.result)
    if mover.name == TRANSPOSE:
        return int(mover.attrs["perm"][axis]) % len(before)
    if mover.name == SLICE:
        dropped, cut = ({each % len(before) for each in mover.attrs.get(key, ())} for key in ("decrease_axis", "axes"))
        kept = [each for each in range(len(before)) if each not in dropped]
        return kept[axis] if len(kept) == len(after) and kept[axis] not in cut else None
    wanted = after[axis], product(after[axis + 1 :])
    return next((each for each, size in enumerate(before) if (size, product(before[each + 1 :])) == wanted), None)


def axis_through(match: Match, movers: Sequence[Operation], axis: int | None) -> int | None:
    """Follow an axis back through a chain of ops, which is listed from its last op to its first."""
    for mover in movers:
        axis = None if axis is None else axis_before(match, mover, axis)
    return axis


def unwritten_ints(match: Match, value: Value | None) -> tuple[int, ...] | None:
    """Return the integers in a constant that no op overwrites, or None."""
    return None if value is None or match.rewriter.ordering.writes(value).ops else constant_ints(value)


def unwritten_scalar(match: Match, value: Value | None) -> float | None:
    """Return the number in a constant that no op overwrites, or None."""
    return None if value is None or match.rewriter.ordering.writes(value).ops else constant_scalar(value)
