"""Type rules for the gradients of gradient ops."""

from __future__ import annotations

from pirc.ops.checks import Ints
from pirc.ops.defs.elementwise import like_first
from pirc.ops.defs.images import pool
from pirc.ops.defs.slicing import pad, pad3d
from pirc.ops.registry import by_operand_names, define, op
from pirc.ops.tensors import Inferred, Tensor

define(
    "add_double_grad add_triple_grad batch_norm_double_grad celu_double_grad conv2d_grad_grad "
    "conv2d_transpose_double_grad conv3d_double_grad cos_double_grad cos_triple_grad depthwise_conv2d_double_grad "
    "divide_double_grad elu_double_grad instance_norm_double_grad log_double_grad matmul_double_grad "
    "matmul_triple_grad multiply_double_grad multiply_triple_grad pow_double_grad pow_triple_grad reshape_double_grad "
    "sigmoid_double_grad sigmoid_triple_grad sin_double_grad sin_triple_grad softplus_double_grad square_double_grad "
    "subtract_double_grad tanh_double_grad tanh_triple_grad",
    by_operand_names,
)
define("abs_double_grad clip_double_grad leaky_relu_double_grad relu_double_grad", like_first)
define("pad_double_grad", pad)
define("pad3d_double_grad", pad3d)


@op("sqrt_double_grad rsqrt_double_grad")
def root_double_grad(out: Tensor, *gradients: Inferred) -> tuple[Tensor, Tensor]:
    """Both results have the type of the forward op's result."""
    return out.like(), out.like()


@op("pool2d_double_grad")
def pool_double_grad(
    x: Tensor,
    second: Tensor,
    kernel_size: Ints,
    *,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    data_format: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Tensor:
    """It pools the incoming second gradient as the forward op pooled `x`."""
    return pool(
        second,
        kernel_size,
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        data_format=data_format,
        global_pooling=global_pooling,
        adaptive=adaptive,
        padding_algorithm=padding_algorithm,
    )
