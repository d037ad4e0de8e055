"""Fused ops, as the sequences that they replace: each intermediate is rounded as it was there."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pirc.interp.kernels.activation import gelu, gelu_grad, relu, silu
from pirc.interp.kernels.convolution import conv
from pirc.interp.kernels.linear import as_rows, matmul, matmul_grad
from pirc.interp.kernels.normalization import group_norm, layer_norm, statistic_shape
from pirc.interp.kernels.registry import Array, Context, along, channel_axis, kernel, older_signature

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": relu, "gelu": gelu, "silu": silu}
_ACTIVATIONS |= dict.fromkeys(("", "none", "identity"), np.asarray)


@kernel("pd_op.fc")
def fc(x: Array, w: Array, bias: Array, *, in_num_col_dims: int, activation_type: str, context: Context) -> Array:
    leading = x.shape[:in_num_col_dims]
    product = context.rounded(x.reshape(math.prod(leading), len(w)) @ w)
    biased = product if bias is None else product + bias.ravel()
    return _ACTIVATIONS[activation_type](biased).reshape(*leading, w.shape[1])


@kernel("pd_op.fused_gemm_epilogue")
def fused_gemm_epilogue(
    x: Array, y: Array, bias: Array, *, trans_x: bool, trans_y: bool, activation: str, context: Context
) -> tuple[Array, Array | None]:
    biased = context.rounded(context.rounded(matmul(x, y, transpose_x=trans_x, transpose_y=trans_y)) + bias)
    return _ACTIVATIONS[activation](biased), None if activation == "none" else biased


@kernel("pd_op.fused_gemm_epilogue_grad")
def fused_gemm_epilogue_grad(
    x: Array,
    y: Array,
    reserve_space: Array,
    out_grad: Array,
    *,
    trans_x: bool,
    trans_y: bool,
    activation_grad: str,
    context: Context,
) -> tuple[Array, Array, Array]:
    x_grad, y_grad = matmul_grad(x, y, out_grad, transpose_x=trans_x, transpose_y=trans_y)
    if activation_grad == "relu_grad":
        x_grad = x_grad * (reserve_space > 0)
    elif activation_grad == "gelu_grad":
        x_grad = gelu_grad(reserve_space, context.rounded(x_grad))
    return x_grad, y_grad, as_rows(out_grad).sum(0)


@kernel("pd_op.fused_linear_param_grad_add")
def fused_linear_param_grad_add(
    x: Array, dout: Array, dweight: Array | None, dbias: Array | None, *, has_bias: bool, context: Context
) -> tuple[Array, Array | None]:
    product, total = context.rounded(as_rows(x).T @ as_rows(dout)), context.rounded(as_rows(dout).sum(0))
    bias_grad = None if not has_bias else total if dbias is None else dbias + total
    return product if dweight is None else dweight + product, bias_grad


def _sum_before_norm(
    x: Array, bias: Array | None, residual: Array | None, quant_scale: float, context: Context
) -> Array:
    if quant_scale > 0:
        raise ValueError("quantised results are not implemented")
    for addend in (residual, bias):
        x = x if addend is None else context.rounded(x + addend)
    return x


@older_signature("pd_op.rms_norm")
@kernel("pd_op.fused_rms_norm_quant")
def fused_rms_norm(
    x: Array,
    bias: Array | None,
    residual: Array | None,
    norm_weight: Array,
    norm_bias: Array | None,
    *,
    epsilon: float,
    begin_norm_axis: int,
    quant_scale: float,
    context: Context,
) -> tuple[Array, Array | None, Array]:
    rounded, total = context.rounded, _sum_before_norm(x, bias, residual, quant_scale, context)
    axes, row = tuple(range(begin_norm_axis % x.ndim, x.ndim)), x.shape[begin_norm_axis:]
    # Like the GPU kernel, and like models that write the norm out, it works in float32 up to the weight.
    wide = total.astype(np.promote_types(total.dtype, np.float32))
    inverse = 1 / np.sqrt((wide * wide).mean(axes, keepdims=True) + epsilon)
    out = rounded(wide * inverse) * norm_weight.reshape(row)
    out = out if norm_bias is None else rounded(out) + norm_bias.reshape(row)
    shape = statistic_shape(x, begin_norm_axis, context.declared_shape(2))
    return out, None if residual is None else total, inverse.reshape(shape)


@kernel("pd_op.fused_bias_residual_layernorm")
def fused_bias_residual_layernorm(
    x: Array,
    bias: Array | None,
    residual: Array | None,
    norm_weight: Array | None,
    norm_bias: Array | None,
    *,
    epsilon: float,
    residual_alpha: float,
    begin_norm_axis: int,
    quant_scale: float,
    context: Context,
) -> tuple[Array, Array | None, Array, Array]:
    total = _sum_before_norm(x, bias, None if residual is None else residual * residual_alpha, quant_scale, context)
    out, mean, variance = layer_norm(
        total, norm_weight, norm_bias, epsilon=epsilon, begin_norm_axis=begin_norm_axis, context=context
    )
    # Without both weights the op only adds.
    out = total if norm_weight is None and norm_bias is None else out
    return out, None if residual is None else total, mean.ravel(), variance.ravel()


@kernel("pd_op.fused_conv2d_add_act")
def fused_conv2d_add_act(
    x: Array,
    weights: Array,
    bias: Array | None,
    residual: Array | None,
    *,
    data_format: str,
    activation: str,
    split_channels: Array,
    context: Context,
    **attributes: Any,
) -> tuple[Array, list[Array]]:
    if len(split_channels):
        raise ValueError("split_channels is not implemented")
    out = context.rounded(conv(x, weights, data_format=data_format, **attributes))
    out = out if bias is None else context.rounded(out + along(bias, channel_axis(data_format), 4))
    return _ACTIVATIONS[activation](out if residual is None else context.rounded(out + residual)), []


@kernel("pd_op.add_group_norm_silu")
def add_group_norm_silu(
    x: Array,
    residual: Array | None,
    scale: Array | None,
    bias: Array | None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
    activation: str,
    context: Context,
) -> tuple[Array, Array | None, Array, Array]:
    total = x if residual is None else context.rounded(x + residual)
    out, mean, variance = group_norm(total, scale, bias, epsilon=epsilon, groups=groups, data_format=data_format)
    return _ACTIVATIONS[activation](context.rounded(out)), None if residual is None else total, mean, variance
