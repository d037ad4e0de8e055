"""Fold a batch norm that uses its running statistics into the convolution before it.

With k = scale / sqrt(variance + epsilon), in plain ops that constant folding turns into weights:

batch_norm(conv(x, w))       →   conv(x, w·k) + (bias - mean·k)
batch_norm(conv(x, w) + c)   →   conv(x, w·k) + (bias - (mean - c)·k)
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import DType, Program, TensorType, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.sensitivity import require_exactness_kept, require_free_rounding
from pirc.passes.simplify.weight_range import largest_magnitude, require_in_range, saved_weight
from pirc.patterns import FLOATS, Attr, Match, Op, Rule, Var, apply_rules, has_dtype, has_min_rank, holds, same_dtype
from pirc.rewrite.rewriter import Rewriter

x, w, c, mean, variance = map(Var, ("x", "w", "c", "mean", "variance"))
gain, bias, output_size = Var("scale", optional=True), Var("bias", optional=True), Var("output_size")
epsilon, conv_format, norm_format = Attr("epsilon"), Attr("conv_format"), Attr("norm_format")

CONVOLUTION = Op(("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d"), x, w, data_format=conv_format)
# Its filter has the output channels second, and only with one group are they all there.
TRANSPOSED = Op("pd_op.conv2d_transpose", x, w, output_size, data_format=conv_format, groups=1)


def _along(axis: int, rank: int, size: int) -> tuple[int, ...]:
    return tuple(size if index == axis % rank else 1 for index in range(rank))


def _channel_axis(match: Match, data_format: Attr) -> int:
    return -1 if match.attr(data_format).endswith("C") else 1


def _filter_axis(conv: Op) -> int:
    return 1 if conv is TRANSPOSED else 0


def _channel_shape(match: Match, conv: Op) -> tuple[int, ...]:
    return _along(_channel_axis(match, conv_format), match.type(w).rank, match.shape(w)[_filter_axis(conv)])


def _require_weight_in_range(match: Match, conv: Op) -> None:
    filters, variances, gains = (saved_weight(match.rewriter.program, match.get(node)) for node in (w, variance, gain))
    if filters is None or variances is None:
        return
    import numpy as np

    others = tuple(axis for axis in range(filters.ndim) if axis != _filter_axis(conv))
    largest = largest_magnitude(filters, others).ravel()
    with np.errstate(all="ignore"):
        scaled = largest * np.abs(1 if gains is None else gains) / np.sqrt(variances + match.attr(epsilon))
    require_in_range(match[w], match.type(w).dtype, float(largest.max(initial=0)), float(scaled.max(initial=0)))


def _fold(match: Match, *, conv: Op, norm: Op, has_conv_bias: bool) -> Value:
    _require_weight_in_range(match, conv)
    filters = saved_weight(match.rewriter.program, match[w])
    require_free_rounding(match, *[] if filters is None else [filters])
    require_exactness_kept(match, match[x], filters)
    vector, weight = match.type(mean), match.type(w)

    def apply(name: str, *operands: Var | Value, **attrs: object) -> Value:
        return match.make(f"pd_op.{name}", operands, [vector], attrs).result

    def reshape(value: Var | Value, shape: Sequence[int]) -> Value:
        return match.make("pd_op.reshape", [value, match.make_constant(shape)], [vector.like(shape)]).result

    def cast(value: Value, dtype: DType) -> Value:
        """A half-precision convolution has float32 statistics."""
        if not isinstance(value.type, TensorType) or value.type.dtype is dtype:
            return value
        return match.make("pd_op.cast", [value], [value.type.like(dtype=dtype)], {"dtype": dtype}).result

    shifted = apply("scale", variance, match.make_constant(1.0), bias=epsilon, bias_after_scale=True)
    k = apply("divide", gain, apply("sqrt", shifted)) if match.get(gain) else apply("rsqrt", shifted)
    per_filter = reshape(k, _along(_filter_axis(conv), weight.rank, vector.shape[0]))
    product = match.make(
        "pd_op.multiply", [cast(match[w], vector.dtype), per_filter], [weight.like(dtype=vector.dtype)]
    )
    new_weight = cast(product.result, weight.dtype)

    centre = apply("subtract", mean, reshape(cast(match[c], vector.dtype), vector.shape)) if has_conv_bias else mean
    lost = apply("multiply", centre, k)
    if match.get(bias):
        offset = apply("subtract", bias, lost)
    else:
        offset = apply("scale", lost, match.make_constant(-1.0), bias=0.0, bias_after_scale=True)

    old = match.op(conv)
    new = match.make(old.name, [x, new_weight, *old.operands[2:]], [old.result.type], old.attrs.entries, near=conv)
    per_channel = cast(reshape(offset, _channel_shape(match, conv)), weight.dtype)
    return match.make("pd_op.add", [new.result, per_channel], [match.type(norm)]).result


def _rule(conv: Op, has_conv_bias: bool) -> Rule:
    normed = Op("pd_op.add", conv, c) if has_conv_bias else conv
    norm = Op(
        ("pd_op.batch_norm_", "pd_op.batch_norm"),
        normed,
        mean,
        variance,
        gain,
        bias,
        epsilon=epsilon,
        data_format=norm_format,
    )

    def has_channel_vectors(match: Match) -> bool:
        shapes = {match.shape(node) for node in (mean, variance, gain, bias) if match.get(node)}
        return shapes == {(match.shape(w)[_filter_axis(conv)],)} and -1 not in match.shape(w)

    def adds_by_channel(match: Match) -> bool:
        wanted = _channel_shape(match, conv)
        return (1,) * (len(wanted) - match.type(c).rank) + match.shape(c) == wanted

    where = [
        holds("the norm uses its running statistics", lambda m: uses_running_statistics(m.op(norm).attrs.get)),
        holds(
            "both have the channels on one axis",
            lambda m: _channel_axis(m, conv_format) == _channel_axis(m, norm_format),
        ),
        has_dtype(w, *FLOATS),
        has_dtype(mean, DType.FLOAT32, DType.FLOAT64),
        same_dtype(x, w, c),
        same_dtype(mean, variance, gain, bias),
        has_min_rank(w, 4),
        holds("the statistics have one number for each filter", has_channel_vectors, w, mean),
        *([holds("c has one number for each channel", adds_by_channel, c)] if has_conv_bias else []),
    ]
    build = partial(_fold, conv=conv, norm=norm, has_conv_bias=has_conv_bias)
    return Rule("conv-bias-bn" if has_conv_bias else "conv-bn", match=norm, where=where, build=build)


RULES = [_rule(conv, has_conv_bias) for conv in (CONVOLUTION, TRANSPOSED) for has_conv_bias in (False, True)]


@register_pass("fold-conv-bn", aliases=["conv2d_bn_fuse_pass"])
def fold_conv_bn(program: Program, rewriter: Rewriter) -> None:
    """Fold an inference-mode batch norm into the weights of the convolution before it."""
    apply_rules(rewriter, RULES)
