"""Type rules for normalisation, losses and recurrent layers."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import (
    Ints,
    axis_in,
    broadcast,
    channel_axis,
    divided,
    equal,
    has_min_rank,
    has_rank,
    is_index,
    require,
    same_shape,
)
from pirc.ops.defs.elementwise import like_first
from pirc.ops.dims import Dim, product
from pirc.ops.registry import define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import BATCH_NORM, KEEPS_SHAPE, QUANTIZES, RANDOM

_NOTHING = Tensor([0], DType.UINT8)  # only a GPU fills its scratch space


def statistic(x: Tensor, dims: tuple[Dim, ...]) -> Tensor:
    """The type of a mean or a variance. For 16-bit floats it is float32."""
    return Tensor(dims, DType.FLOAT32 if x.dtype.byte_count in (1, 2) else x.dtype)


def _require_each(count: Dim, *weights: Tensor | None) -> Dim:
    for weight in filter(None, weights):
        count = equal(count, weight.count, "it normalises {} channels, but a weight has {} elements")
    return count


@op("batch_norm sync_batch_norm", traits=BATCH_NORM | KEEPS_SHAPE, scratch=(3, 4, 5))
def batch_norm(
    x: Tensor, mean: Tensor, variance: Tensor, scale: Tensor | None, bias: Tensor | None, *, data_format: str = "NCHW"
) -> tuple[Tensor, ...]:
    """After the result come the running mean and variance, those of the batch, and a GPU's scratch space."""
    has_rank(x, "x", 2, 3, 4, 5)
    channels = _require_each(x.dims[channel_axis(data_format, x.rank)], mean, variance, scale, bias)
    return x.like(), mean.like(), variance.like(), statistic(x, (channels,)), statistic(x, (channels,)), _NOTHING


def _row_statistic(x: Tensor, begin: int, declared: Inferred) -> Tensor:
    """Return the type of a norm's mean or variance. Some versions of Paddle flatten its axes into one."""
    return statistic(x, (product(x.dims[:begin]),) if getattr(declared, "rank", 0) == 1 else x.dims[:begin])


def _first_normed_axis(x: Tensor, begin_norm_axis: int, *weights: Tensor | None) -> int:
    begin = axis_in(begin_norm_axis, x.rank)
    _require_each(product(x.dims[begin:]), *weights)
    return begin


@op("layer_norm", traits=KEEPS_SHAPE)
def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, begin_norm_axis: int, declared: tuple[Inferred, ...]
) -> tuple[Tensor, ...]:
    rows = _row_statistic(x, _first_normed_axis(x, begin_norm_axis, scale, bias), declared[1])
    return x.like(), rows, rows


@op("group_norm", traits=KEEPS_SHAPE)
def group_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, groups: int, data_format: str
) -> tuple[Tensor, ...]:
    has_min_rank(x, "x", 2)
    require(groups > 0, "groups must be positive")
    divided(
        _require_each(x.dims[channel_axis(data_format, x.rank)], scale, bias),
        groups,
        "{} channels do not make {} groups",
    )
    return x.like(), *[statistic(x, (x.dims[0], groups))] * 2


@op("instance_norm", traits=KEEPS_SHAPE)
def instance_norm(x: Tensor, scale: Tensor | None, bias: Tensor | None) -> tuple[Tensor, ...]:
    has_rank(x, "x", 2, 3, 4, 5)
    return x.like(), *[statistic(x, (x.dims[0] * _require_each(x.dims[1], scale, bias),))] * 2


@op("instance_norm_grad")
def instance_norm_grad(x: Tensor, *saved: Inferred) -> tuple[Tensor, ...]:
    return x.like(), *[statistic(x, x.dims[1:2])] * 2


def _with_residual(x: Tensor, residual: Tensor | None) -> Tensor:
    return x.like(same_shape(x.dims, residual.dims, "x and the residual") if residual else None)


@op("rms_norm fused_rms_norm_quant", traits=KEEPS_SHAPE, scratch=(1, 2))
def rms_norm(
    x: Tensor,
    *weights: Tensor | None,
    normalized_shape: Ints = (),
    begin_norm_axis: int = -1,
    quant_scale: float = -1,
    declared: tuple[Inferred, ...],
) -> tuple[Tensor | None, ...]:
    """It covers two ops: one takes only a weight, and the other also a bias and a residual."""
    if len(weights) == 1:  # since Paddle 3.3, which gave the op with a residual another name
        begin = _first_normed_axis(x, x.rank - len(normalized_shape), *weights)
        return x.like(), _row_statistic(x, begin, declared[1])
    _, residual, *affine = weights
    out, begin = _with_residual(x, residual), _first_normed_axis(x, begin_norm_axis, *affine)
    summed = out if residual else Tensor([0], DType.FLOAT32)
    return out.like(dtype=DType.UNDEFINED if quant_scale > 0 else None), summed, _row_statistic(x, begin, declared[-1])


@op("fused_bias_residual_layernorm", traits=KEEPS_SHAPE, scratch=(1, 2, 3))
def fused_layer_norm(
    x: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    *affine: Tensor | None,
    begin_norm_axis: int,
    quant_scale: float,
) -> tuple[Tensor, ...]:
    """After the result come the sum with the residual, the mean and the variance."""
    out, begin = _with_residual(x, residual), _first_normed_axis(x, begin_norm_axis, *affine)
    rows = Tensor([product(x.dims[:begin])], DType.FLOAT32)
    return out.like(dtype=DType.UNDEFINED if quant_scale > 0 else None), out, rows, rows


@op("cross_entropy_with_softmax", traits=KEEPS_SHAPE)
def cross_entropy(logits: Tensor, label: Tensor, *, axis: int, soft_label: bool) -> tuple[Tensor, Tensor]:
    """The results are the softmax and the loss."""
    axis = axis_in(axis, logits.rank)
    loss = logits.resized(axis, 1)
    if label.rank == logits.rank:
        same_shape((logits if soft_label else loss).dims, label.dims, "the logits and the labels")
    return logits.like(), loss


@op("cross_entropy_with_softmax_grad")
def cross_entropy_grad(label: Tensor, softmax: Tensor, loss_grad: Tensor) -> Tensor:
    return softmax.like()


# Unless the caller asked for the softmax, the gradient is worked out in its buffer.
define("margin_cross_entropy_grad", writes={0: 2})


@op("nll_loss")
def nll_loss(x: Tensor, label: Tensor, weight: Tensor | None, *, reduction: str) -> tuple[Tensor, Tensor]:
    """The second result is the total weight."""
    has_rank(x, "x", 2, 4)
    is_index(label, "the labels")
    losses = same_shape(x.resized(1).dims, label.dims, "the scores and the labels")
    return x.like(losses if reduction == "none" else ()), x.like(())


@op("bce_loss sigmoid_cross_entropy_with_logits", traits=KEEPS_SHAPE)
def pointwise_loss(x: Tensor, label: Tensor, *weight: Inferred) -> Tensor:
    """The result has a loss for each element."""
    return x.like(same_shape(x.dims, label.dims, "the scores and the labels"))


@op("huber_loss", traits=KEEPS_SHAPE)
def huber_loss(x: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    return (x.like(broadcast(x.dims, label.dims)),) * 2


@op("huber_loss_grad fused_dropout_add_grad")
def two_gradients(saved: Inferred, out_grad: Tensor) -> tuple[Tensor, Tensor]:
    """Both gradients have the type of the incoming one."""
    return out_grad.like(), out_grad.like()


@op("kldiv_loss")
def kldiv_loss(x: Tensor, label: Tensor, *, reduction: str) -> Tensor:
    losses = pointwise_loss(x, label)
    return losses if reduction == "none" else x.like(())


define("affine_channel label_smooth log_loss", like_first, traits=KEEPS_SHAPE)


@op("rnn", traits=RANDOM, scratch=(1, 3))
def rnn(
    x: Tensor, pre_state: list[Tensor], *others: Inferred, is_bidirec: bool, hidden_size: int
) -> tuple[Tensor, Tensor, list[Tensor], Tensor]:
    """The results are the outputs, the dropout's state, the final states, and scratch space."""
    has_rank(x, "x", 3)
    for state in pre_state:
        has_rank(state, "each state", 3)
        equal(x.dims[1], state.dims[1], "x has a batch of {}, and the state of {}")
    out = x.resized(2, hidden_size * (1 + is_bidirec))
    return out, _NOTHING, [state.like() for state in pre_state], _NOTHING


@op("identity_loss")
def identity_loss(x: Tensor, *, reduction: int) -> Tensor:
    return x.like(None if reduction == 2 else ())


@op("hsigmoid_loss", scratch=(1, 2))
def hsigmoid_loss(x: Tensor, *others: Inferred) -> tuple[Tensor, None, None]:
    return x.like((x.dims[0], 1)), None, None


@op("quantize_linear dequantize_linear", traits=KEEPS_SHAPE | QUANTIZES, scratch=(1, 2, 3))
def quantized(x: Tensor, scale: Tensor, *others: Inferred) -> tuple[Tensor, None, None, None]:
    """A float keeps its dtype. For any other operand, the declared dtype stands."""
    return x.like(dtype=x.dtype if x.dtype.is_float else DType.UNDEFINED), None, None, None
