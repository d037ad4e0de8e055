"""Finds the values whose rank differs from run to run.

`squeeze` drops an open axis only in the runs where its size is 1. The declared rank of its result is a guess, and so is
that of everything computed from it. An inplace op can likewise give a tensor another rank.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pirc.ir import Operation, Value
from pirc.ops.checks import Mismatch, Undecided, axes_in
from pirc.ops.dims import least
from pirc.ops.registry import op_names
from pirc.ops.structure import YIELD

if TYPE_CHECKING:
    from pirc.analysis.types.inference import Types

# These throw unless their first operand has the declared rank.
_NEED_THEIR_RANK = op_names("transpose conv2d depthwise_conv2d conv2d_transpose pool2d bilinear_interp nearest_interp")


def unranked_values(types: Types, reshaped_in_place: Iterable[Value]) -> set[Value]:
    """Return the values whose inferred rank may be wrong in some run that Paddle would finish."""
    squeezes = types.program.find("pd_op.squeeze", "pd_op.squeeze_")
    pending = [op.result for op in squeezes if _squeezes_open_axis(op, types) and not _is_rank_enforced(op.result)]
    pending += reshaped_in_place
    found = set(pending)
    while pending:
        for user, slot in pending.pop().uses:
            if slot == 0 and _restates_shape(user, types):
                continue
            holder = user.parent if user.name == YIELD and user.parent else user
            reached = {*holder.results, *(value for block in holder.blocks for value in block.args)} - found
            found |= reached
            pending += reached
    return found


def _squeezes_open_axis(op: Operation, types: Types) -> bool:
    x, axes = types.tensor(op.operands[0]), types.of(op.operands[-1])
    if x is None or not x.rank:
        return False
    try:
        listed = axes_in(axes, x.rank) or range(x.rank)
    except (Mismatch, Undecided):
        return True
    return any(x.dims[axis] not in (0, 1) and least(x.dims[axis]) <= 1 for axis in listed)


def _is_rank_enforced(value: Value) -> bool:
    return any(user.name in _NEED_THEIR_RANK and not slot and user.block is value.block for user, slot in value.uses)


def _restates_shape(op: Operation, types: Types) -> bool:
    """Whether the op is a reshape that copies no size, so that the rank of its operand does not matter."""
    shape = types.tensor(op.operands[1]) if op.name == "pd_op.reshape" and len(op.operands) == 2 else None
    sizes = shape.values if shape else None
    return sizes is not None and all(isinstance(size, int) and size != 0 for size in sizes)
