"""Activations and arithmetic.

swiglu(x, y)   →   silu(x) * y
"""

from __future__ import annotations

from pirc.decompose.registry import decomposes
from pirc.decompose.rounding import round_half_even
from pirc.ir import DType, Value
from pirc.ops.registry import base_name
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal


@decomposes("swiglu")
def _swiglu(new: Replacement, x: Value, y: Value | None) -> Value:
    if y is None:
        halves = new.make("split_with_num", x, new.tensor(x).rank - 1, num=2)
        x, y = new.build("builtin.split", [halves]).results
    return new.make("multiply", new.make("silu", x), y)


@decomposes("prelu")
def _prelu(new: Replacement, x: Value, alpha: Value) -> Value:
    """Slopes that are known allow a cheaper form."""
    tensor, attrs, slopes = new.tensor(x), new.op.attrs, new.rewriter.parameters.array(alpha)
    if slopes is not None and slopes.size and slopes.min() == slopes.max():
        return new.make("leaky_relu", x, negative_slope=float(slopes.flat[0]))
    if attrs["mode"] == "all":
        alpha = new.make("reshape", alpha, [])
    elif attrs["mode"] == "channel" and not attrs["data_format"].endswith("C") and tensor.rank > 2:
        alpha = new.make("reshape", alpha, [-1, *[1] * (tensor.rank - 2)])
    scaled = new.make("multiply", x, alpha)
    if slopes is not None and slopes.size and 0 < slopes.min() <= slopes.max() <= 1:
        return new.make("maximum", x, scaled)
    return new.make("where", new.make("greater_than", x, new.full(0, tensor.dtype)), x, scaled)


@decomposes("thresholded_relu")
def _thresholded_relu(new: Replacement, x: Value) -> Value:
    attrs, dtype = new.op.attrs, new.tensor(x).dtype
    passes = new.make("greater_than", x, new.full(attrs["threshold"], dtype))
    return new.make("where", passes, x, new.make("full_like", x, float(attrs.get("value", 0)), dtype=dtype))


@decomposes("hardtanh")
def _hardtanh(new: Replacement, x: Value) -> Value:
    return new.make("clip", x, float(new.op.attrs["t_min"]), float(new.op.attrs["t_max"]))


@decomposes("mish")
def _mish(new: Replacement, x: Value) -> Value:
    softened = new.make("softplus", x, beta=1.0, threshold=new.op.attrs["lambda"])
    return new.make("multiply", x, new.make("tanh", softened))


@decomposes("square")
def _square(new: Replacement, x: Value) -> Value:
    return new.make("multiply", x, x)


@decomposes("reciprocal")
def _reciprocal(new: Replacement, x: Value) -> Value:
    dtype = new.tensor(new.op.result).dtype
    return new.make(
        "divide", new.full(1, dtype), x if new.tensor(x).dtype is dtype else new.make("cast", x, dtype=dtype)
    )


@decomposes("increment")
def _increment(new: Replacement, x: Value) -> Value:
    return new.make("scale", x, 1.0, bias=new.op.attrs["value"])


@decomposes("bitwise_and bitwise_or bitwise_xor bitwise_not")
def _logical(new: Replacement, *operands: Value) -> Value:
    if new.tensor(operands[0]).dtype is not DType.BOOL:
        raise Refusal("it works on the bits of integers")
    return new.make(base_name(new.op.name).replace("bitwise", "logical"), *operands)


@decomposes("round rint")
def _round(new: Replacement, x: Value) -> Value:
    decimals, dtype = new.op.attrs.get("decimals", 0), new.tensor(x).dtype
    if base_name(new.op.name) == "pd_op.round" and "decimals" not in new.op.attrs:
        raise Refusal("it is from before Paddle rounded a half to even")
    if not dtype.is_float:
        if decimals < 0 or not dtype.is_integer:
            raise Refusal(f"it rounds {dtype}")
        return new.make("assign", x)
    if not decimals:
        return round_half_even(new, x)
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    unit = new.full(10.0 ** abs(decimals), dtype)
    return new.make(back, round_half_even(new, new.make(there, x, unit)), unit)


@decomposes("copysign")
def _copysign(new: Replacement, x: Value, y: Value) -> Value:
    """The reciprocal shows the sign of a zero."""
    dtype = new.tensor(x).dtype
    zero, sign = new.full(0, dtype), y
    if dtype.is_float:
        sign = new.make("add", y, new.make("divide", new.full(1, dtype), y))
    is_negative = new.make("cast", new.make("less_than", sign, zero), dtype=dtype)
    return new.make("multiply", new.make("abs", x), new.make("scale", is_negative, -2.0, bias=1.0))


@decomposes("sign")
def _sign(new: Replacement, x: Value) -> Value:
    dtype = new.tensor(x).dtype
    if "complex" in dtype:
        raise Refusal("complex numbers have no order")
    zero, result = new.full(0, dtype), x  # a zero and a NaN stay as they are
    # Both tests are `less_than`, since OpenVINO's `greater_than` is true for a NaN.
    for pair, sign in (((zero, x), 1.0), ((x, zero), -1.0)):
        result = new.make("where", new.make("less_than", *pair), new.make("full_like", x, sign, dtype=dtype), result)
    return result


@decomposes("bitwise_left_shift bitwise_right_shift")
def _shift(new: Replacement, x: Value, y: Value) -> Value:
    """A shift by a known count is a multiplication or a division by a power of 2."""
    dtype, counts = new.tensor(x).dtype, new.rewriter.types.elements(y) or ()
    if not counts or not all(isinstance(count, int) and 0 <= count < 8 * dtype.byte_count - 1 for count in counts):
        raise Refusal("it shifts by a count that is not known, or by all the bits")
    if "right" in new.op.name and not new.op.attrs["is_arithmetic"] and dtype is not DType.UINT8:
        raise Refusal("it shifts the sign bit too")
    powers = new.literal([2**count for count in counts if isinstance(count, int)], dtype, new.tensor(y).shape)
    return new.make("floor_divide" if "right" in new.op.name else "multiply", x, powers)
