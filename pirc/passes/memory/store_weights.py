"""Store weights at half the width, and widen them where they are read. Paddle's predictor does that once, as it loads.

(%1) = parameter "w" : f32    →    (%2) = parameter "folded_…" : f16
                                   (%1) = cast(%2) : f32
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from pirc.ir import DType, Operation, Program, TensorType
from pirc.ops.structure import OUTPUTS, PARAMETER
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

# Rounding alone moves a number by less than half of this.
_MOST_RELATIVE_ERROR = 1e-3


@dataclass(frozen=True)
class StoreOptions:
    dtype: Literal["float16"] = option("float16", help="the width at which float weights are stored")


@register_pass("store-weights", options=StoreOptions)
def store_weights(program: Program, rewriter: Rewriter, options: StoreOptions) -> None:
    """Store a model's float weights as float16, which rounds them; it still computes as it did."""
    if program.weights is None:
        rewriter.report.warn(None, "the program has no weights to store", "start from a saved model")
    for op in program.find(PARAMETER):
        type, array = op.result.type, rewriter.parameters.array(op.result)
        if array is None or not isinstance(type, TensorType) or type.dtype not in (DType.FLOAT32, DType.FLOAT64):
            continue
        narrow, loss = _narrowed(array, options.dtype)
        if reason := _obstacle(op, rewriter) or loss:
            rewriter.report.missed(op, "store-weights", reason)
            continue
        rewriter.report.applied(op, "store-weights", f"{op.result} is stored as {options.dtype}")
        stored = rewriter.parameters.make(narrow, type.like(dtype=options.dtype))
        widened = rewriter.build.op("pd_op.cast", [stored], [type], {"dtype": type.dtype})
        widened.adopt_result(0, op.result)
        rewriter.insert_before(op, stored)
        rewriter.insert_before(op, widened)
        rewriter.erase(op)


def _obstacle(op: Operation, rewriter: Rewriter) -> str | None:
    for user, slot in op.result.uses:
        facts = rewriter.table.facts(user)
        # Such as a batch norm's statistics, where the mean may be far larger than the spread.
        if facts is None or slot in facts.shares.values() or user.regions or user.name in OUTPUTS:
            return f"{user.citation} takes the weight's own buffer"
    return None


def _narrowed(array: Any, dtype: str) -> tuple[Any, str | None]:
    """With what it loses, if that is more than rounding."""
    import numpy as np

    with np.errstate(all="ignore"):
        narrow = array.astype(dtype)
        error = np.abs(narrow - array)
    if (np.isinf(narrow) != np.isinf(array)).any():
        return narrow, f"it holds a number too large for {dtype}"
    # A matrix's smallest numbers vanish in its sums. Each of a vector's is used alone, perhaps as a divisor.
    is_finite, is_vector = np.isfinite(array), array.size == max(array.shape, default=1)
    scale = np.abs(array[is_finite]) if is_vector else np.abs(array[is_finite]).max(initial=0)
    is_lost = (error[is_finite] > _MOST_RELATIVE_ERROR * scale).any()
    return narrow, f"it holds a number too small for {dtype}" if is_lost else None
