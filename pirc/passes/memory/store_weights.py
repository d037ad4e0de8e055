"""Store weights at half the width, and widen them where they are read. Paddle's predictor does that once, as it loads.

(%1) = parameter "w" : f32    →    (%2) = parameter "folded_…" : f16
                                   (%1) = cast(%2) : f32
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from pirc.ir import DType, Operation, Program, TensorType, Value
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE, PARAMETER
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.passes.simplify.sensitivity import Hazard, rounding_obstacle
from pirc.rewrite.rewriter import Rewriter

_PART = 1 << 18  # elements
# Rounding alone moves a number by less than half of this.
_MOST_RELATIVE_ERROR = 1e-3
_WEIGHT_SLOTS = {
    **dict.fromkeys(
        op_names(
            "conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose "
            "fused_conv2d_add_act embedding fc linear_v2 fused_gemm_epilogue multihead_matmul"
        ),
        (1,),
    ),
    **dict.fromkeys(op_names("deformable_conv rnn addmm bilinear"), (2,)),
    "pd_op.matmul": (0, 1),
}
_MOVERS = op_names("reshape transpose squeeze unsqueeze flatten slice concat scale")


@dataclass(frozen=True)
class StoreOptions:
    """The options of `store-weights`."""

    dtype: Literal["float16"] = option("float16", help="the width at which float weights are stored")


@register_pass("store-weights", options=StoreOptions)
def store_weights(program: Program, rewriter: Rewriter, options: StoreOptions) -> None:
    """Store the weights of a model's layers as float16, which rounds them; it still computes in float32."""
    if program.weights is None:
        rewriter.report.warn(None, "the program has no weights to store", "start from a saved model")
    for op in program.find(PARAMETER):
        type, array = op.result.type, rewriter.parameters.array(op.result)
        if array is None or not isinstance(type, TensorType) or type.dtype not in (DType.FLOAT32, DType.FLOAT64):
            continue
        narrow, loss = _narrowed(array, options.dtype)
        if reason := _obstacle(op.result, rewriter) or loss:
            rewriter.report.missed(op, "store-weights", reason)
            continue
        rewriter.report.applied(op, "store-weights", f"{op.result} is stored as {options.dtype}")
        stored = rewriter.parameters.make(narrow, type.like(dtype=options.dtype))
        widened = rewriter.build.op("pd_op.cast", [stored], [type], {"dtype": type.dtype})
        widened.adopt_result(0, op.result)
        rewriter.insert_before(op, stored)
        rewriter.insert_before(op, widened)
        rewriter.erase(op)


def _obstacle(value: Value, rewriter: Rewriter) -> str | None:
    """Say why a weight must not be rounded, or return None. Only a layer's matrix, filter or table may be."""
    pending = [value]
    while pending:
        for user, slot in pending.pop().uses:
            name = base_name(user.name)
            if name == COMBINE or (slot == 0 and name in _MOVERS and name == user.name):
                pending += user.results[:1]
            elif slot not in _WEIGHT_SLOTS.get(name, ()) or not _is_layer(user, slot):
                return f"{user.citation} does not use it as a layer's weight"
            elif reason := rounding_obstacle(rewriter.context, user.results[0], Hazard.PHASE):
                return reason
    return None


def _is_layer(op: Operation, slot: int) -> bool:
    """Whether the op uses this operand as a layer's weight.

    An outer product, such as of positions and frequencies, does not, and nor does a table of single numbers. Both use
    each number alone, so its rounding error does not average out.
    """
    shape = getattr(op.operand(slot).type, "shape", ())
    if op.short_name == "matmul" and len(shape) > 1:
        is_last = (slot == 0) != bool(op.attrs.get("transpose_y" if slot else "transpose_x"))
        return bool(shape[-1 if is_last else -2] != 1)
    return op.short_name != "embedding" or shape[-1:] != (1,)


def _narrowed(array: Any, dtype: str) -> tuple[Any, str | None]:
    """Convert an array to the dtype. Also return what the conversion loses, if that is more than rounding."""
    import numpy as np

    is_vector = array.size == max(array.shape, default=1)
    overflows, is_whole, is_lost, worst_error, largest = False, True, False, 0.0, 0.0
    with np.errstate(all="ignore"):
        narrow = array.astype(dtype)
        # A part at a time, since each step makes a copy.
        for start in range(0, array.size, _PART):
            wide, part = (each.reshape(-1)[start : start + _PART] for each in (array, narrow))
            overflows |= (np.isinf(part) != np.isinf(wide)).any()
            is_whole &= (wide == np.round(wide)).all()
            is_finite = np.isfinite(wide)
            error, magnitude = np.abs(part - wide)[is_finite], np.abs(wide)[is_finite]
            # A matrix's smallest numbers vanish in its sums. Each of a vector's is used alone, perhaps as a divisor.
            is_lost |= is_vector and (error > _MOST_RELATIVE_ERROR * magnitude).any()
            worst_error, largest = error.max(initial=worst_error), magnitude.max(initial=largest)
    if overflows:
        return narrow, f"it holds a number too large for {dtype}"
    if worst_error and is_whole:
        return narrow, f"it holds whole numbers that {dtype} cannot"
    is_lost |= worst_error > _MOST_RELATIVE_ERROR * largest
    return narrow, f"it holds a number too small for {dtype}" if is_lost else None
