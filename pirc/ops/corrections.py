"""Where Paddle's op registry is wrong or silent. Names leave out `pd_op.`; maps are from result to operand."""

from __future__ import annotations

from pirc.ir import Operation


def op_names(names: str) -> frozenset[str]:
    return frozenset(name if "." in name else f"pd_op.{name}" for name in names.split())


# The result is the operand's buffer, and nothing is written. The registry declares none of these as a view, and
# even marks some of their operands no-need-buffer.
VIEWS: dict[str, dict[int, int]] = {
    **{
        name: {0: 0} for name in op_names("share_data share_data_ share_data_sr shadow_feed shadow_feed_tensors depend")
    },
    **{name: {0: 0} for name in op_names("npu_identity onednn_to_paddle_layout")},
    **{
        name: {0: 0}
        for name in op_names("view_shape view_dtype view_slice as_strided index_select_strided tensor_unfold")
    },
    # A view's gradient is the same view of the incoming gradient.
    **{name: {0: 1} for name in op_names("view_shape_grad view_dtype_grad")},
    # Where no communication is needed, these lower to nothing.
    **{name: {0: 0} for name in op_names("dist_op.shard_tensor dist_op.reshard dist_op.dist_reshape")},
    **{name: {0: 0} for name in op_names("dist_op.dtensor_to_local dist_op.dtensor_from_local")},
    # Its cache holds each input transposed, or the input itself where that needs no transpose.
    "pd_op.einsum": {1: 0},
}

# Given a list of one tensor, these may return that very tensor, as `einsum("ij->ij")` does, or a new one.
MAY_RETURN_ONLY_ITEM = op_names("einsum")

# Views in which element i of the result need not be element i of the operand.
REARRANGING_VIEWS = op_names("view_dtype view_slice as_strided index_select_strided tensor_unfold transpose_")

# Ops that write an operand, and return it, with no `inplace` map to say so. A `view` map counts as one too.
UNDECLARED_WRITES: dict[str, dict[int, int]] = {
    "pd_op.fused_linear_param_grad_add": {0: 2, 1: 3},
    # Unless the caller asked for the softmax, the gradient is worked out in its buffer.
    "pd_op.margin_cross_entropy_grad": {0: 2},
}

# These declare that they write their running statistics, and do not when they only use them.
BATCH_NORMS = op_names("batch_norm_ sync_batch_norm_")

# Ops whose sharing of buffers no map can state, so they are treated like ops that we have never seen.
OPAQUE = op_names(
    "set set_ share_var share_buffer coalesce_tensor coalesce_tensor_ select_input select_output cuda_graph "
    "distributed_fused_lamb_init distributed_fused_lamb_init_ dist_op.moe_global_mesh_tensor "
    "dist_op.moe_sub_mesh_tensors "
    # These run code that the program does not show.
    "ap_facade ap_variadic fusion_group tensorrt_engine"
)

# The registry has no trait for randomness. It holds for inplace variants too; `is_test:true` turns it off in most ops.
RANDOM = op_names(
    "bernoulli binomial class_center_sample cudnn_lstm dirichlet dpsgd dropout exponential flash_attn "
    "flash_attn_qkvpacked flash_attn_unpadded flash_attn_varlen_qkvpacked flashmask_attention fractional_max_pool2d "
    "fractional_max_pool3d fused_attention fused_bias_dropout_residual_layer_norm fused_dot_product_attention "
    "fused_dropout_add fused_feedforward gaussian gaussian_inplace graph_khop_sampler graph_sample_neighbors "
    "gumbel_softmax memory_efficient_attention multinomial nce poisson pyramid_hash randint random randperm rnn rrelu "
    "seed shuffle_batch standard_gamma tdm_sampler top_p_sampling truncated_gaussian_random uniform uniform_inplace "
    "uniform_random_batch_size_like uniform_random_batch_size_like_sr weighted_sample_neighbors "
    "fused_multi_transformer fused_multi_transformer_int8"
)
RANDOM_EVEN_IN_TESTS = op_names("nce seed")

# Effects outside the program that have no trait. So has every op with a `ring_id`, which talks to other processes.
SIDE_EFFECTS = op_names(
    "accuracy_check c_sync_calc_stream c_sync_calc_stream_ check_numerics depend disable_check_model_nan_inf "
    "enable_check_model_nan_inf load_combine read_file save_combine sync_calc_stream sync_calc_stream_ "
    # Its answer changes with each push and pop.
    "cf.has_elements cf.stack_create"
)

# Element i of each result depends only on element i of each operand, after broadcasting. The registry's traits for
# this are missing before 3.3, incomplete in it, and include `inverse`.
_UNARY = (
    "abs acos acosh asin asinh assign atan atanh bitwise_not cast ceil celu clip cos cosh digamma dropout elu erf "
    "erfinv exp expm1 floor gammaln gelu hardshrink hardsigmoid hardswish hardtanh i0 increment leaky_relu lgamma log "
    "log10 log1p log2 logical_not logit logsigmoid mish polygamma pow reciprocal relu relu6 rint round rsqrt scale "
    "sigmoid sign silu sin sinh softplus softshrink softsign sqrt square swish tan tanh tanh_shrink thresholded_relu "
    "trunc"
)
UNARY = op_names(_UNARY)
BROADCASTING = op_names(
    "add bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide elementwise_pow "
    "equal floor_divide greater_equal greater_than lerp less_equal less_than logical_and logical_or "
    "logical_xor masked_fill maximum minimum multiply not_equal remainder subtract trunc_divide where"
)
UNARY_GRADIENTS = frozenset(name + "_grad" for name in UNARY)
ELEMENTWISE = UNARY | BROADCASTING | UNARY_GRADIENTS

COMMUTATIVE = op_names(
    "add multiply maximum minimum logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor equal not_equal"
)

# Inplace variants that do not compute what their op does, and why. tools/paddle_checks/inplace_variants.py finds them.
WRONG_VARIANTS: dict[str, str] = {
    "pd_op.share_data": "its result is already its operand's buffer",
    "pd_op.masked_fill_grad": "it zeroes the masked gradient before it sums that for the fill value",
    "pd_op.cumsum": "with exclusive:true it overwrites each element before it adds it",
}
# Those of them that are wrong only where this attribute is true.
WRONG_ONLY_WITH = {"pd_op.cumsum": "exclusive"}


def variant_fault(op: Operation) -> str | None:
    """Why the op's variant would give other numbers; None if it would not."""
    key = WRONG_ONLY_WITH.get(op.name)
    return WRONG_VARIANTS.get(op.name) if key is None or op.attrs.get(key, True) else None
