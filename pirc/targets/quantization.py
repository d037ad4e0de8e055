"""The ops of a quantised export, in plain arithmetic that gives the numbers of eager mode.

quantize_linear(x, range)     →   clip(round(x * qmax / range), -qmax - 1, qmax)
dequantize_linear(q, range)   →   q * range / qmax
"""

from __future__ import annotations

from pirc.ir import Value
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal
from pirc.targets.predictor import names

QUANTIZE, DEQUANTIZE = "pd_op.quantize_linear", "pd_op.dequantize_linear"
ROUND_TRIPS = names(
    "fake_quantize_dequantize_moving_average_abs_max fake_quantize_dequantize_abs_max "
    "fake_channel_wise_quantize_dequantize_abs_max"
)
_LEAST_RANGE = 1e-30


def spell_out(new: Replacement) -> None:
    """Replace a quantisation op with plain arithmetic."""
    op, x = new.op, new.op.operand(0)
    name = op.name.removesuffix("_")
    if any(map(new.rewriter.is_needed, op.results[1:])) or not op.attrs.get("is_test", True):
        raise Refusal("it is still learning its range")
    top = float(op.attrs.get("qmax") or 2 ** (op.attrs["bit_length"] - 1) - 1)
    ranges = _ranges(new, name)
    if op.attrs.get("only_observer"):
        new.replace(new.make("assign", x))
    elif name == DEQUANTIZE:
        new.replace(_restored(new, new.make("cast", x, dtype=new.tensor(ranges).dtype), ranges, top))
    else:
        levels = _levels(new, x, ranges, top)
        new.replace(levels if name == QUANTIZE else _restored(new, levels, ranges, top))


def _ranges(new: Replacement, name: str) -> Value:
    """The largest magnitude that is to be kept, shaped to be broadcast."""
    x, axis = new.op.operand(0), new.op.attrs.get("quant_axis", -1)
    rank = new.tensor(x).rank
    if name in ROUND_TRIPS and "moving_average" not in name:
        others, magnitudes = [each for each in range(rank) if each != axis], new.make("abs", x)
        return new.make("max", magnitudes, others, keepdim=True) if others else magnitudes
    if new.op.operands[1] is None:
        raise Refusal("it has no range")
    return new.make("reshape", new.op.operands[1], [-1 if each == axis else 1 for each in range(rank)])


def _levels(new: Replacement, x: Value, ranges: Value, top: float) -> Value:
    dtype = new.tensor(ranges).dtype
    is_tiny = new.make("less_equal", ranges, new.full(_LEAST_RANGE, dtype))
    safe = new.make("where", is_tiny, new.make("scale", ranges, 1.0, bias=1e-6), ranges)
    steps = new.make("multiply", x, new.make("scale", new.make("reciprocal", safe), top))
    if not new.op.attrs.get("round_type", 1):
        return new.make("clip", new.make("round", steps), -top - 1, top)
    # Halves go away from zero.
    steps = new.make("clip", steps, -top, top)
    rounded = new.make("floor", new.make("scale", new.make("abs", steps), 1.0, bias=0.5))
    return new.make("multiply", new.make("sign", steps), rounded)


def _restored(new: Replacement, levels: Value, ranges: Value, top: float) -> Value:
    return new.make("multiply", levels, new.make("divide", ranges, new.full(top, new.tensor(ranges).dtype)))
