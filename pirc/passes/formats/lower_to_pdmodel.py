"""Rewrite a program with the ops that a `.pdmodel` has, preferring those that OpenVINO reads.

swiglu(x, y)                       →   silu(x) * y                the old format lacks it
instance_norm(x)                   →   group_norm(x)              OpenVINO lacks it
conv2d(x, w) + b, with b 1xCx1x1   →   conv2d(x, w) + reshape(b)  Paddle 2 fuses only a bias of one axis
"""

from __future__ import annotations

from pirc.decompose import DECOMPOSITIONS, decompose_all
from pirc.decompose.layout import has_channels_last, with_channels_first
from pirc.decompose.rounding import round_half_even, snapped_grid
from pirc.ir import DType, Operation, Program, TensorType
from pirc.ops.constants import constant_ints
from pirc.ops.dims import UNKNOWN, least
from pirc.ops.registry import base_name, op_names
from pirc.passes.registry import register_pass
from pirc.passes.simplify.dce import dce
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.targets.kernel_cures import SAFE_THRESHOLD, select_by_threshold
from pirc.translate.pdmodel.openvino import rewrite_for_openvino
from pirc.translate.pdmodel.write_ops import is_writable

# The old format has these, but with another meaning or fewer attributes.
_DIFFERING = op_names("cumprod heaviside round thresholded_relu")
_NOT_IN_OPENVINO = op_names(
    "addmm amax amin bitwise_and bitwise_not bitwise_or bitwise_xor channel_shuffle fc hardtanh increment index_sample "
    "instance_norm log_softmax mean_all mish pixel_shuffle prelu reciprocal sign square unbind"
)
_CONVOLUTIONS = op_names("conv2d depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose conv3d")
# OpenVINO refuses a convolution that has its channels last, and misreads such a pool or interpolation.
_CHANNELS_FIRST = _CONVOLUTIONS | op_names(
    "linear_interp bilinear_interp trilinear_interp bicubic_interp nearest_interp pool2d pool3d"
)


@register_pass("lower-to-pdmodel")
def lower_to_pdmodel(program: Program, rewriter: Rewriter) -> None:
    """Decompose the ops that the old format or OpenVINO lacks. Saving a .pdmodel runs this."""
    dce(program, rewriter)
    decompose_all(rewriter, _is_unwanted)
    for op in program.find(*_CHANNELS_FIRST):
        if has_channels_last(op.attrs):
            rewriter.report.applied(op, "channels-first", f"{op.name} stands between two transposes")
            new = Replacement(op, rewriter)
            new.replace(with_channels_first(new))
    rewrite_for_openvino(rewriter)
    for op in program.find("pd_op.grid_sample"):
        _round_grid(op, rewriter)
    for op in program.find("pd_op.divide"):
        _expand_dividend(op, rewriter)
    for op in program.find("pd_op.softplus"):
        _apply_threshold(op, rewriter)
    for op in program.find("pd_op.pool2d"):
        _widen_average(op, rewriter)
    for op in program.find("pd_op.add"):
        _flatten_bias(op, rewriter)


def _is_unwanted(op: Operation) -> bool:
    name = base_name(op.name)
    return name in DECOMPOSITIONS and (name in _DIFFERING or name in _NOT_IN_OPENVINO or not is_writable(op.name))


def _round_grid(op: Operation, rewriter: Rewriter) -> None:
    """Halfway between two pixels, the old op takes the outer one and not the even one."""
    if op.attrs.get("mode") == "nearest" and op.attrs.get("padding_mode") != "reflection":
        new = Replacement(op, rewriter)
        new.feed(1, snapped_grid(new, op.operand(0), op.operand(1), op.attrs["align_corners"], round_half_even))
        rewriter.report.applied(op, "round-grid", "the grid is moved onto the nearest pixels")


def _expand_dividend(op: Operation, rewriter: Rewriter) -> None:
    """If the dividend has fewer elements than the divisor, Paddle 2.6's predictor divides the other way round."""
    x, y = map(rewriter.types.tensor, op.inputs)
    if x is None or y is None or y.dtype is not DType.FLOAT32 or x.dtype is not y.dtype:
        return
    pairs = zip(reversed((1,) * y.rank + x.dims), reversed(y.dims), strict=False)
    if any(other != 1 and (own != other or own is UNKNOWN) and least(own) <= 1 for own, other in pairs):
        new = Replacement(op, rewriter)
        ones = new.make("full_like", op.operand(1), 1.0, dtype=y.dtype)
        new.replace_itself(new.make("multiply", op.operand(0), ones))
        rewriter.report.applied(op, "expand-dividend", "the dividend is broadcast beforehand")


def _apply_threshold(op: Operation, rewriter: Rewriter) -> None:
    """Paddle 2.6's predictor ignores the threshold of a softplus."""
    if op.attrs["threshold"] < SAFE_THRESHOLD:
        select_by_threshold(Replacement(op, rewriter))
        rewriter.report.applied(op, "softplus-threshold", "a where applies the threshold")


def _widen_average(op: Operation, rewriter: Rewriter) -> None:
    """Paddle 2.6's predictor counts all of a window that overhangs the padding, but only in float32."""
    attrs, x = op.attrs, rewriter.types.tensor(op.operands[0])
    is_inclusive = attrs["pooling_type"] == "avg" and not (
        attrs["exclusive"] or attrs["adaptive"] or attrs["global_pooling"]
    )
    if x is None or x.dtype is not DType.FLOAT32 or not is_inclusive:
        return
    lengths = zip(x.shape[2:], constant_ints(op.operands[1]) or (), strict=False)
    if attrs["padding_algorithm"] == "SAME" or any(0 <= size < window for size, window in lengths):
        new = Replacement(op, rewriter)
        new.replace(new.make("cast", new.again(new.make("cast", op.operand(0), dtype=DType.FLOAT64)), dtype=x.dtype))
        rewriter.report.applied(op, "widen-average", "the pool runs in float64, which keeps it from oneDNN")


def _flatten_bias(op: Operation, rewriter: Rewriter) -> None:
    x, bias = op.operand(0), op.operand(1)
    type = bias.type
    if x.op is None or x.op.name not in _CONVOLUTIONS or not isinstance(type, TensorType) or type.rank < 2:
        return
    array = rewriter.parameters.array(bias)
    if array is not None and 1 < array.size == max(type.shape):
        new = Replacement(op, rewriter)
        vector = new.add(rewriter.parameters.make(array.reshape(-1), type.like([array.size])))
        new.replace_itself(x, new.make("reshape", vector.result, type.shape))
        rewriter.report.applied(op, "flatten-bias", "the bias is kept as a vector")
