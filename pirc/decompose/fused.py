"""The fused ops of models that were exported for a GPU.

flash_attn(q, k, v)   →   softmax(q @ kᵀ / √width) @ v
"""

from __future__ import annotations

from pirc.decompose.registry import decomposes
from pirc.decompose.terms import Term, formula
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
    """The op computes in float32 until it multiplies by the weight."""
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


def _after(x: Term, activation: str) -> Term:
    if activation not in ("", "none", "identity", "relu", "silu"):
        raise Refusal(f"its {activation} is approximate on some devices only")
    return x.apply(activation) if activation in ("relu", "silu") else x


@decomposes("fused_conv2d_add_act")
def _conv_add_act(new: Replacement, x: Value, weights: Value, bias: Value | None, residual: Value | None) -> Value:
    attrs = new.op.attrs
    if attrs["split_channels"]:
        raise Refusal("it splits its result")
    kept = ("strides", "paddings", "padding_algorithm", "dilations", "groups", "data_format")
    out = Term(new, new.make("conv2d", x, weights, **{key: attrs[key] for key in kept}))
    out = out + Term(new, bias).along(-1 if attrs["data_format"].endswith("C") else 1, 4) if bias else out
    return _after(out + Term(new, residual) if residual else out, attrs["activation"]).value


@formula("add_group_norm_silu")
def _add_group_norm(
    x: Term,
    residual: Term | None,
    scale: Term | None,
    bias: Term | None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
    activation: str,
) -> tuple[Term, ...]:
    total = x + residual if residual else x
    out = total.apply("group_norm", scale, bias, epsilon=epsilon, groups=groups, data_format=data_format)
    return _after(out, activation), *[total] * bool(residual)


@formula("fused_dropout_add")
def _dropout_add(x: Term, y: Term, seed_tensor: Term | None, *, p: float, is_test: bool, mode: str) -> Term:
    if not is_test:
        raise Refusal("it drops numbers at random")
    return (x if mode == "upscale_in_train" else x * (1 - p)) + y


@formula("multihead_matmul")
def _multihead(x: Term, w: Term, bias: Term, bias_qk: Term | None, *, alpha: float, head_number: int) -> Term:
    packed = x.apply("matmul", w.apply("reshape", [0, -1])) + bias.apply("reshape", [-1])
    heads = packed.apply("reshape", [0, 0, 3, head_number, -1]).apply("transpose", perm=(2, 0, 3, 1, 4))
    q, k, v = (heads.apply("slice", [at], [at + 1], axes=(0,), infer_flags=(1,), decrease_axis=(0,)) for at in range(3))
    scores = q.apply("matmul", k, transpose_y=True) * alpha
    weights = (scores + bias_qk if bias_qk else scores).apply("softmax", axis=-1)
    return weights.apply("matmul", v).apply("transpose", perm=(0, 2, 1, 3)).apply("reshape", [0, 0, -1])


@formula("fused_rotary_position_embedding")
def _rotary(
    q: Term,
    k: Term | None,
    v: Term | None,
    sin: Term | None,
    cos: Term | None,
    position_ids: Term | None,
    *,
    use_neox_rotary_style: bool,
    time_major: bool = False,
) -> tuple[Term, ...]:
    """In Paddle, the neox style rotates pairs of neighbours, and the other style rotates the two halves."""
    width = q.dims[3]
    if sin is None or cos is None or time_major or not isinstance(width, int) or (v and not k):
        raise Refusal("it has no tables of sines and cosines, or another layout than the usual one")
    partners = [place ^ 1 if use_neox_rotary_style else (place + width // 2) % width for place in range(width)]
    signs = Term(
        q.new, q.new.literal([1 if partner < at else -1 for at, partner in enumerate(partners)], q.dtype, [width])
    )
    sin, cos = (table.apply("reshape", [-1, 1, width]) for table in (sin, cos))
    if position_ids is None:
        count = q.apply("shape").apply("slice", [1], [2], axes=(0,), infer_flags=(1,), decrease_axis=())
        sin, cos = (
            table.apply("slice", [0], count, axes=(0,), infer_flags=(-1,), decrease_axis=()) for table in (sin, cos)
        )
    else:
        sin, cos = (table.apply("gather_nd", position_ids.apply("unsqueeze", [-1])) for table in (sin, cos))
    return tuple(x * cos + x.apply("gather", partners, 3) * (sin * signs) for x in (q, k, v) if x)
