"""Newer ops, in terms of those that every release from 3.0 has.

masked_fill(x, mask, value)   →   where(mask, value, x)
"""

from __future__ import annotations

from pirc.decompose.layout import require_unwritten
from pirc.decompose.registry import decomposes
from pirc.ir import DType, Value
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal


@decomposes("masked_fill")
def _masked_fill(new: Replacement, x: Value, mask: Value, value: Value) -> Value:
    """`where` does not broadcast."""
    dims = new.tensor(new.op.result).dims
    whole = next((operand for operand in (x, mask) if new.tensor(operand).dims == dims), None)
    whole = whole or new.make("logical_or", mask, new.make("cast", x, dtype=DType.BOOL))
    operands = [
        operand if new.tensor(operand).dims == dims else new.make("expand", operand, new.make("shape64", whole))
        for operand in (mask, value, x)
    ]
    return new.make("where", *operands)


@decomposes("linear_v2")
def _linear(new: Replacement, x: Value, weight: Value, bias: Value) -> Value:
    return new.make("add", new.make("matmul", x, weight, transpose_y=new.op.attrs["transpose_weight"]), bias)


@decomposes("depthwise_conv2d_bias")
def _depthwise_conv(new: Replacement, x: Value, weight: Value, bias: Value | None) -> Value:
    result = new.make("depthwise_conv2d", x, weight, **new.op.attrs.entries)
    shape = [-1, 1, 1] if new.op.attrs["data_format"] == "NCHW" else [-1]
    return result if bias is None else new.make("add", result, new.make("reshape", bias, shape))


@decomposes("nansum")
def _nansum(new: Replacement, x: Value) -> Value:
    attrs = new.op.attrs
    if new.tensor(x).dtype.is_float:
        x = new.make("where", new.make("isnan", x), new.make("full_like", x, 0.0, dtype=new.tensor(x).dtype), x)
    return new.make("sum", x, attrs["axis"], dtype=attrs["dtype"], keepdim=attrs["keepdim"])


@decomposes("var")
def _variance(new: Replacement, x: Value) -> Value:
    attrs, dtype = new.op.attrs, new.tensor(x).dtype
    centred = new.make("subtract", x, new.make("mean", x, attrs["axis"], keepdim=True))
    squares = new.make("sum", new.make("multiply", centred, centred), attrs["axis"], keepdim=attrs["keepdim"])
    counts = [new.make("cast", new.make("numel", each), dtype=dtype) for each in (x, squares)]
    freedom = new.make("scale", new.make("divide", *counts), 1.0, bias=-attrs["correction"])
    return new.make("divide", squares, new.make("relu", freedom))


@decomposes("std")
def _deviation(new: Replacement, x: Value) -> Value:
    return new.make("sqrt", _variance(new, x))


@decomposes("median")
def _median(new: Replacement, x: Value) -> Value:
    attrs, dtype = new.op.attrs, new.tensor(x).dtype
    if not dtype.is_float:
        raise Refusal("an older release's nanmedian rounds the median of integers")
    median = new.make("nanmedian", x, **attrs.entries)
    has_nan = new.make("any", new.make("isnan", x), axis=attrs["axis"], keepdim=attrs["keepdim"])
    return new.make("where", has_nan, new.make("full_like", median, float("nan"), dtype=dtype), median)


@decomposes("rms_norm")
def _rms_norm(new: Replacement, x: Value, scale: Value | None, *older_operands: Value | None) -> Value:
    if older_operands:
        raise Refusal("Paddle 3.3 calls it fused_rms_norm_quant, which runs only on a GPU")
    axes = range(-len(new.op.attrs["normalized_shape"]), 0)
    squares = new.make("mean", new.make("multiply", x, x), axes, keepdim=True)
    result = new.make("multiply", x, new.make("rsqrt", new.make("scale", squares, 1.0, bias=new.op.attrs["epsilon"])))
    return result if scale is None else new.make("multiply", result, scale)


@decomposes("trunc_divide")
def _truncated_quotient(new: Replacement, x: Value, y: Value) -> Value:
    quotient = new.make("divide", x, y)
    return new.make("trunc", quotient) if new.tensor(x).dtype.is_float else quotient


@decomposes("view_shape")
def _view(new: Replacement, x: Value) -> Value:
    require_unwritten(new, x)
    return new.make("reshape", x, new.op.attrs["dims"])
