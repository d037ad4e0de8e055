"""Fuse a convolution with its bias, a residual and a relu into `F`, which is `fused_conv2d_add_act`.

add(conv2d(x, w), b)   →   F(x, w, b)
add(F(x, w, b), r)     →   F(x, w, b, r)
relu(F(x, w, b, r))    →   F(x, w, b, r) {activation:"relu"}
"""

from __future__ import annotations

from pirc.ir import DType, Operation, Program
from pirc.passes.fuse.devices import DeviceOptions, apply_on_device, require_dtype
from pirc.passes.registry import register_pass
from pirc.patterns import Match, Op, Rule, Var, holds, same_dtype, same_shape
from pirc.rewrite.rewriter import Rewriter

FUSED = "pd_op.fused_conv2d_add_act"
_GEOMETRY = ("data_format", "dilations", "groups", "padding_algorithm", "paddings", "strides")
_PLAIN = {"activation": "identity", "exhaustive_search": False, "fuse_alpha": 0.0, "split_channels": ()}

x, w, b, r = Var("x"), Var("w"), Var("b"), Var("r")
conv = Op(("pd_op.conv2d", "pd_op.depthwise_conv2d"), x, w, data_format="NCHW")
biased = Op(FUSED, x, w, b, None, activation="identity", split_channels=())
inactive = Op(FUSED, x, w, b, Var("r", optional=True), activation="identity", split_channels=())


def _is_per_channel(match: Match) -> bool:
    channels = match.shape(w)[0]
    return channels > 0 and match.shape(b) in ((channels, 1, 1), (1, channels, 1, 1))


def _with_bias(match: Match) -> Operation:
    require_dtype(match, [match[x], match[w], match[b]], (DType.FLOAT16, DType.FLOAT32, DType.FLOAT64))
    old = match.op(conv).attrs
    attrs = {**{key: old[key] for key in _GEOMETRY if key in old}, **_PLAIN, "workspace_size_MB": 32}
    return match.make(FUSED, [x, w, b, None], None, attrs)


RULES = [
    Rule(
        "conv-residual",
        match=Op("pd_op.add", biased, r),
        where=[same_dtype(x, r), same_shape(biased, r)],
        build=lambda match: match.remake(match.op(biased), x, w, b, r),
    ),
    Rule(
        "conv-relu",
        match=Op("pd_op.relu", inactive),
        build=lambda match: match.remake(match.op(inactive), activation="relu"),
    ),
]


@register_pass("fuse-conv", aliases=["conv2d_add_act_fuse_pass", "conv2d_add_fuse_pass"], options=DeviceOptions)
def fuse_conv(program: Program, rewriter: Rewriter, options: DeviceOptions) -> None:
    """Fuse an NCHW convolution, its bias, a residual and a relu into fused_conv2d_add_act."""
    where = [holds("b has one number for each channel", _is_per_channel, w, b)]
    bias = Rule("conv-bias", match=Op("pd_op.add", conv, b), where=where, build=_with_bias)
    apply_on_device(rewriter, [bias, *RULES], options)
