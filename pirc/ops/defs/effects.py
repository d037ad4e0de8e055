"""Type rules and traits for ops that draw random numbers, update parameters, or act outside the program."""

from __future__ import annotations

from typing import Any

from pirc.ir import DType
from pirc.ops.checks import Ints, broadcast, has_float64, has_rank, ints, require, scalar, sizes
from pirc.ops.defs.elementwise import like_first
from pirc.ops.registry import always, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import KEEPS_SHAPE, OPAQUE, RANDOM, RANDOM_EVEN_IN_TESTS, RESIZES, SIDE_EFFECT, UNARY


@op("uniform gaussian randint", traits=RANDOM)
def drawn(shape: Ints, *bounds: Inferred, dtype: DType) -> Tensor:
    """The result is a random tensor of the given shape."""
    return Tensor(sizes(shape), dtype)


@op("truncated_gaussian_random", traits=RANDOM)
def truncated_gaussian(*, shape: Ints, dtype: DType) -> Tensor:
    return drawn(shape, dtype=dtype)


@op("randperm", traits=RANDOM)
def randperm(*, n: int, dtype: DType) -> Tensor:
    return Tensor(sizes(n), dtype)


@op("seed", traits=RANDOM_EVEN_IN_TESTS)
def seed() -> Tensor:
    return Tensor([1], DType.INT32)


@op("multinomial", traits=RANDOM)
def multinomial(x: Tensor, num_samples: Ints) -> Tensor:
    has_rank(x, "x", 1, 2)
    return Tensor((*x.dims[:-1], *ints(num_samples)), DType.INT64)


define("bernoulli exponential gaussian_inplace uniform_inplace poisson standard_gamma", like_first, traits=RANDOM)
define("gaussian_inplace_grad uniform_inplace_grad poisson_grad", like_first)


@op("dropout", traits=RANDOM | UNARY, scratch=(1,))
def dropout(x: Tensor, seed_tensor: Inferred, p: Ints) -> tuple[Tensor, Tensor]:
    """The second result is the mask."""
    share = scalar(p)
    require(not isinstance(share, (int, float)) or 0 <= share <= 1, f"the probability {share} is not between 0 and 1")
    return x.like(), x.like(dtype=DType.UINT8)


@op("fused_dropout_add", traits=RANDOM | KEEPS_SHAPE, scratch=(1,))
def fused_dropout_add(x: Tensor, y: Tensor, seed_tensor: Inferred) -> tuple[Tensor, Tensor]:
    """The second result holds the seed and the offset, from which the gradient draws the mask again."""
    return x.like(broadcast(x.dims, y.dims)), Tensor([2], DType.INT64)


@op("binomial", traits=RANDOM)
def binomial(count: Tensor, prob: Tensor) -> Tensor:
    return count.like(dtype=DType.INT64)


@op("rrelu", traits=RANDOM | KEEPS_SHAPE)
def rrelu(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.like(), x.like()


define("gumbel_softmax", like_first, traits=RANDOM | KEEPS_SHAPE)
define(
    "class_center_sample cudnn_lstm dirichlet dpsgd flash_attn_qkvpacked flash_attn_unpadded "
    "flash_attn_varlen_qkvpacked flashmask_attention fused_attention fused_bias_dropout_residual_layer_norm "
    "fused_dot_product_attention fused_feedforward graph_khop_sampler "
    "memory_efficient_attention pyramid_hash random shuffle_batch tdm_sampler top_p_sampling "
    "uniform_random_batch_size_like uniform_random_batch_size_like_sr "
    "fused_multi_transformer fused_multi_transformer_int8",
    traits=RANDOM,
)
define("nce", traits=RANDOM_EVEN_IN_TESTS)


def _like(target: Any) -> Any:
    if isinstance(target, list):
        return [_like(item) for item in target]
    return target.like() if isinstance(target, Tensor) else None


@op("momentum_ update_loss_scaling_", misdeclared=has_float64)
@op("sgd_ sgd_dense_param_sparse_grad_ adam_ adamw_ check_finite_and_unscale_")
@op("adadelta_ adagrad_ adamax_ asgd_ lamb_ nadam_ radam_ rprop_")
@op("rmsprop_", scratch=(3,))
@op("merged_adam_ merged_momentum_", misdeclared=always)
def updated(*operands: Inferred, writes: dict[int, int]) -> tuple[Inferred, ...]:
    """Each result of an optimiser has the type of the operand that it overwrites."""
    targets = [operands[writes[index]] if index in writes else None for index in range(max(writes, default=0) + 1)]
    return tuple(map(_like, targets))


@op("coalesce_tensor", traits=OPAQUE, scratch=(1,))
def coalesce_tensor(tensors: list[Tensor]) -> tuple[list[Tensor], None]:
    """The tensors keep their types. The size of the fused buffer depends on the device's alignment."""
    return [tensor.like() for tensor in tensors], None


define("set", traits=OPAQUE | RESIZES)
define("share_var select_input select_output cuda_graph distributed_fused_lamb_init", traits=OPAQUE)
# These run code that the program does not show.
define("ap_facade ap_variadic fusion_group tensorrt_engine", traits=OPAQUE)
define(
    "accuracy_check c_sync_calc_stream check_numerics disable_check_model_nan_inf enable_check_model_nan_inf "
    "load_combine read_file save_combine sync_calc_stream",
    traits=SIDE_EFFECT,
)
