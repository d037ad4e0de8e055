"""The fused ops of models that were exported for a GPU.

flash_attn(q, k, v)   →   softmax(q @ kᵀ / √width) @ v
"""

from __future__ import annotations

from pirc.decompose.registry import decomposes
from pirc.ir import DType, Value
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal


def _activated(new: Replacement, x: Value, activation: str) -> Value:
    if activation not in ("", "none", "relu"):
        raise Refusal(f"its {activation} is approximate on some devices only")
    return new.make("relu", x) if activation == "relu" else x


@decomposes("fc")
def _fc(new: Replacement, x: Value, weight: Value, bias: Value | None) -> Value:
    attrs, last = new.op.attrs, new.tensor(x).rank - 1
    if attrs.get("padding_weights"):
        raise Refusal("its weights are padded")
    if attrs["in_num_col_dims"] < last:
        x = new.make("flatten", x, start_axis=attrs["in_num_col_dims"], stop_axis=last)
    product = new.make("matmul", x, weight)
    if bias is not None:
        product = new.make("add", product, bias if new.tensor(bias).rank == 1 else new.make("reshape", bias, [-1]))
    return _activated(new, product, attrs["activation_type"])


@decomposes("fused_gemm_epilogue")
def _gemm_epilogue(new: Replacement, x: Value, y: Value, bias: Value) -> Value:
    attrs = new.op.attrs
    product = new.make("matmul", x, y, transpose_x=attrs["trans_x"], transpose_y=attrs["trans_y"])
    return _activated(new, new.make("add", product, bias), attrs["activation"])


def _sum_before_norm(new: Replacement, x: Value, bias: Value | None, residual: Value | None) -> Value:
    if new.op.attrs["quant_scale"] > 0:
        raise Refusal("it quantises its result")
    if residual is not None:
        alpha = float(new.op.attrs.get("residual_alpha", 1))
        x = new.make("add", x, residual if alpha == 1 else new.make("scale", residual, alpha))
    return x if bias is None else new.make("add", x, bias)


@decomposes("fused_bias_residual_layernorm")
def _layer_norm(
    new: Replacement, x: Value, bias: Value | None, residual: Value | None, weight: Value | None, shift: Value | None
) -> tuple[Value, ...]:
    """Without both weights the op only adds."""
    total, attrs = _sum_before_norm(new, x, bias, residual), new.op.attrs
    if weight is None and shift is None:
        out = new.make("assign", total)
    else:
        out = new.make(
            "layer_norm", total, weight, shift, epsilon=attrs["epsilon"], begin_norm_axis=attrs["begin_norm_axis"]
        )
    return (out,) if residual is None else (out, total)


@decomposes("fused_rms_norm_quant")
def _rms_norm(
    new: Replacement, x: Value, bias: Value | None, residual: Value | None, weight: Value, shift: Value | None
) -> tuple[Value, ...]:
    """It works in float32 up to the weight."""
    total, tensor, attrs = _sum_before_norm(new, x, bias, residual), new.tensor(x), new.op.attrs
    if attrs["begin_norm_axis"] % tensor.rank != tensor.rank - 1:
        raise Refusal("it normalises more than the last axis")
    is_narrow = tensor.dtype.byte_count < 4
    wide = new.make("cast", total, dtype=DType.FLOAT32) if is_narrow else total
    squares = new.make("mean", new.make("multiply", wide, wide), [-1], keepdim=True)
    out = new.make("multiply", wide, new.make("rsqrt", new.make("scale", squares, 1.0, bias=attrs["epsilon"])))
    out = new.make("multiply", new.make("cast", out, dtype=tensor.dtype) if is_narrow else out, weight)
    out = out if shift is None else new.make("add", out, shift)
    return (out,) if residual is None else (out, total)


@decomposes("flash_attn")
def _attention(new: Replacement, q: Value, k: Value, v: Value, seed: Value | None, mask: Value | None) -> Value:
    """The operands and the result are [batch, sequence, head, column]."""
    attrs, queries, keys = new.op.attrs, new.tensor(q), new.tensor(k)
    if attrs["dropout"] and not attrs["is_test"]:
        raise Refusal("it drops some weights at random")
    if queries.shape[3] < 1 or queries.dims[2] != keys.dims[2]:
        raise Refusal("its heads share keys, or are not of a known width")
    if attrs["causal"] and queries.dims[1] != keys.dims[1]:
        raise Refusal("it is causal, and may have more keys than queries")
    q, k, v = (new.make("transpose", each, perm=(0, 2, 1, 3)) for each in (q, k, v))
    scores = new.make("matmul", new.make("scale", q, queries.shape[3] ** -0.5), k, transpose_y=True)
    if attrs["causal"]:
        hidden = new.make("full_like", scores, float("-inf"), dtype=queries.dtype)
        scores = new.make("add", scores, new.make("triu", hidden, diagonal=1))
    weights = new.make("softmax", scores if mask is None else new.make("add", scores, mask), axis=-1)
    return new.make("transpose", new.make("matmul", weights, v), perm=(0, 2, 1, 3))
