"""Cases for the rest of `paddle.nn.functional`, and for signals and sequences."""

from functools import partial

import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import between, case, forward, listed, positive, real, whole
from tools.kernel_cases.layers import RESIZINGS

for resizing in [*RESIZINGS, {"scale_factor": 1.5, "align_corners": True}]:
    case("bicubic_interp", partial(F.interpolate, mode="bicubic", **resizing), real(1, 1, 3, 4))
for mode in ("bilinear", "bicubic"):
    case("interp_antialias", partial(F.interpolate, size=[2, 7], mode=mode, antialias=True), real(1, 1, 5, 4))
for mode in ("nearest", "bilinear", "bicubic"):
    forward("interp_same_size", partial(F.interpolate, scale_factor=1.1, mode=mode), real(1, 1, 2, 5))
    forward("interp_one_axis", partial(F.interpolate, scale_factor=[2, 1.1], mode=mode), real(1, 1, 2, 5))
    forward("interp_to_one", partial(F.interpolate, scale_factor=0.4, mode=mode), real(1, 1, 3, 6))
case("lp_pool2d", lambda x: [F.lp_pool2d(x, 2, 2), F.lp_pool2d(x, 3, 3, 2, 1, True)], positive(1, 2, 4, 5))
forward(
    "large_window",
    lambda x: [F.avg_pool2d(x, [3, 2]), F.max_pool2d(x, [3, 2]), F.avg_pool2d(x, 3, exclusive=False)],
    real(1, 1, 2, 4),
)
forward("empty_window", lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True), real(1, 1, 3, 3))
case("unpool", lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2), real(1, 2, 4, 4))
case("unpool3d", lambda x: F.max_unpool3d(*F.max_pool3d(x, 2, return_mask=True), 2), real(1, 1, 2, 4, 2))
for window in (None, 2):
    case(
        "fractional_max_pool2d", lambda x, k=window: F.fractional_max_pool2d(x, [3, 2], k, 0.3, True), real(1, 1, 7, 5)
    )
case("fractional_max_pool3d", lambda x: F.fractional_max_pool3d(x, 2, None, 0.7), real(1, 1, 3, 3, 5))
case("unfold", lambda x: [F.unfold(x, 2), F.unfold(x, [2, 2], [2, 1], [1, 0, 0, 1], [1, 2])], real(1, 2, 3, 4))
case("fold", lambda x: [F.fold(x, [3, 4], 2), F.fold(x, [2, 5], 2, 2, 1)], real(1, 8, 6))
for layout in ("NCHW", "NHWC"):
    case("pixel_unshuffle", lambda x, layout=layout: F.pixel_unshuffle(x, 2, layout), real(1, 2, 4, 2))
    case("channel_shuffle", lambda x, layout=layout: F.channel_shuffle(x, 2, layout), real(1, 4, 1, 6))
    case("temporal_shift", partial(F.temporal_shift, seg_num=2, data_format=layout), real(4, 4, 1, 4))
case("maxout", lambda x: [F.maxout(x, 2), F.maxout(x, 3, -1)], real(1, 4, 2, 3))
case("rrelu", partial(F.rrelu, training=False), real(8))
case("bilinear", F.bilinear, real(2, 3), real(2, 2), real(4, 3, 2), real(1, 4))
case("local_response_norm", lambda x: F.local_response_norm(x, 3), real(1, 4, 2, 2))
case("spectral_norm", lambda *operands: ops.spectral_norm(*operands, 1, 2, 1e-12), real(2, 3, 2), real(3), real(4))
case("log_loss", F.log_loss, between(0.1, 0.9, 4, 1), between(0, 0.9, 4, 1))
case("identity_loss", lambda x: [ops.identity_loss(x, reduction) for reduction in range(3)], real(4))
case(
    "hsigmoid_loss",
    lambda x, y, w, b: F.hsigmoid_loss(x, y, 5, w, b),
    real(4, 3),
    listed(0, 2, 3, 4),
    real(4, 3),
    real(4, 1),
)

for axis in (0, -1):
    case("frame", lambda x, axis=axis: paddle.signal.frame(x, 3, 2, axis), real(5, 6))
    case("overlap_add", lambda x, axis=axis: paddle.signal.overlap_add(x, 2, axis), real(2, 3, 4))
forward("stft", lambda x: paddle.signal.stft(x, 4, 2), real(1, 8))
forward("stft", lambda x, window: ops.stft(x, window, 4, 2, True, True), real(1, 8), real(4))
forward("sequence_mask", lambda x: [F.sequence_mask(x), F.sequence_mask(x, 5, "float32")], listed(3, 0, 2))
forward("gather_tree", F.gather_tree, whole(0, 9, 3, 2, 3), whole(0, 3, 3, 2, 3))
forward(
    "edit_distance",
    lambda *operands: ops.edit_distance(*operands, True),
    whole(0, 3, 2, 5),
    whole(0, 3, 2, 4),
    listed(5, 3),
    listed(4, 2),
)
case(
    "warpctc",
    partial(F.ctc_loss, reduction="none"),
    real(4, 3, 3),
    listed([1, 1], [2, 1], [2, 2]).astype("i"),
    listed(4, 3, 2),
    listed(2, 1, 2),
)
case(
    "warprnnt",
    partial(F.rnnt_loss, reduction="none"),
    *(real(2, 3, 3, 3), whole(1, 3, 2, 2).astype("i"), listed(3, 2).astype("i"), listed(2, 1).astype("i")),
)
for has_ends in (False, True):
    forward(
        "viterbi_decode",
        lambda *operands, on=has_ends: ops.viterbi_decode(*operands, on),
        real(3, 4, 4),
        real(4, 4),
        listed(3, 1, 2),
    )
