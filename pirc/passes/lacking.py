"""The names of Paddle's passes that pirc does not have, so that asking for one gets a clear error."""

from __future__ import annotations

import re

_NAMES = """
    add_shadow_output_after_dead_parameter auto_layout auto_layout_insert auto_layout_simplify auto_mixed_precision
    batch_norm_act_fuse conv2d_bias_fuse conv2d_transpose_bias_bn_fuse conv2d_transpose_bias_fuse
    conv2d_transpose_bn_fuse conv3d_bias_fuse delete_assert_op delete_quant_dequant_linear_op
    delete_weight_dequant_linear_op embedding_eltwise_layernorm_fuse fc_activation_fuse fc_elementwise_layernorm_fuse
    fuse_allreduce_split_to_reducescatter fused_dot_product_attention fused_weight_only_linear horizontal_fuse
    map_op_to_another matmul_activation_fuse matmul_elementwise_add_fuse matmul_reshape_add_fuse
    matmul_transpose_reshape_fuse params_sync_among_devices pd_op_to_kernel remove_shadow_feed
    replace_fetch_with_shadow_output reshape_transpose_matmul_fuse scale_matmul_fuse self_attention_fuse
    shuffle_channel_detect softplus_activation_fuse transfer_layout transpose_flatten_concat_fuse
"""
_FOR_ONE_BACKEND = re.compile(r"(\w+_)?(onednn|xpu|trt|bfloat16|bf16)_(\w+_)?pass")


def is_lacking(name: str) -> bool:
    """Whether this is a pass of Paddle's that pirc does not have."""
    return name.removesuffix("_pass") in _NAMES.split() or bool(_FOR_ONE_BACKEND.fullmatch(name))
