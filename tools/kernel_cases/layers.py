"""Cases for matrix products, convolutions, pooling, resizing, normalisation and losses."""

from functools import partial
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import between, case, listed, positive, real, tied, whole

for left, right in [
    ((2, 3), (3, 4)),
    ((2, 2, 3), (3, 2)),
    ((2, 1, 2, 3), (1, 2, 3, 2)),
    ((3,), (3,)),
    ((3,), (2, 3, 2)),
]:
    case("matmul", paddle.matmul, real(*left), real(*right))
case("matmul", paddle.matmul, real(2, 2, 3), real(3))
case("matmul", lambda x, y: paddle.matmul(x, y, True, True), real(2, 3, 2), real(4, 3))
case("matmul", lambda x, y: paddle.matmul(x, y, True), real(3, 2), real(2, 3, 4))
case("bmm", paddle.bmm, real(2, 2, 3), real(2, 3, 2))
case("mv", paddle.mv, real(2, 3), real(3))
case("dot", paddle.dot, real(2, 3), real(2, 3))
case("addmm", lambda b, x, y: paddle.addmm(b, x, y, 0.5, 2.0), real(1, 4), real(2, 3), real(3, 4))
case("linear_v2", lambda x, w, b: ops.linear_v2(x, w, b, False), real(2, 2, 3), real(3, 4), real(4))
case("fc", lambda x, w, b: ops.fc(x, w, b, 2, "relu", False), real(2, 2, 3), real(3, 4), real(4), gradients=False)
case("einsum", lambda x, y: paddle.einsum("bij,bkj->bik", x, y), real(2, 2, 3), real(2, 4, 3))
case("einsum", lambda x, y: paddle.einsum("...ij,k->...ik", x, y), real(2, 2, 3), real(4))

CONVOLUTIONS: list[dict[str, Any]] = [
    {},
    {"stride": 2, "padding": 1},
    {"dilation": 2, "padding": [0, 1, 2, 1]},
    {"stride": 2, "padding": "SAME"},
    {"stride": [1, 2], "padding": "VALID", "data_format": "NHWC"},
]
for options in CONVOLUTIONS:
    image = real(2, 4, 5, 2) if "data_format" in options else real(2, 2, 4, 5)
    case("conv2d", partial(F.conv2d, **options), image, real(3, 2, 2, 3))
    case("conv2d_transpose", partial(F.conv2d_transpose, **options), image[:1], real(2, 1, 2, 3))
case("conv2d", partial(F.conv2d, groups=2), real(1, 4, 3, 3), real(6, 2, 1, 1))
case("depthwise_conv2d", partial(F.conv2d, groups=2, padding=1), real(1, 2, 3, 3), real(4, 1, 3, 3))
case("conv2d_transpose", partial(F.conv2d_transpose, stride=2, output_padding=1), real(1, 2, 2, 2), real(2, 2, 2, 2))
case("conv2d_transpose", partial(F.conv2d_transpose, stride=2, output_size=[5, 4]), real(1, 2, 2, 2), real(2, 2, 2, 2))
case("conv2d_transpose", partial(F.conv2d_transpose, groups=2), real(1, 4, 2, 2), real(4, 2, 2, 2))
case("depthwise_conv2d_transpose", partial(F.conv2d_transpose, groups=2), real(1, 2, 2, 2), real(2, 1, 2, 2))
case("conv3d", partial(F.conv3d, padding=[1, 0, 0]), real(1, 2, 2, 3, 3), real(2, 2, 2, 2, 2))
case("conv3d_transpose", F.conv3d_transpose, real(1, 2, 2, 2, 2), real(2, 1, 2, 2, 2))

POOLS: list[dict[str, Any]] = [
    {"kernel_size": 2},
    {"kernel_size": 3, "stride": 2, "padding": 1},
    {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
    {"kernel_size": [2, 3], "stride": 2, "padding": "SAME"},
    {"kernel_size": 2, "stride": 1, "padding": [0, 1, 1, 0], "data_format": "NHWC"},
]
for options in POOLS:
    shape = (1, 5, 6, 2) if "data_format" in options else (1, 2, 5, 6)
    case("max_pool2d", partial(F.max_pool2d, **options), tied(*shape))
    case("avg_pool2d", partial(F.avg_pool2d, **options), real(*shape))
    case("avg_pool2d", partial(F.avg_pool2d, exclusive=False, **options), real(*shape))
case("adaptive_pool2d", lambda x: [F.adaptive_avg_pool2d(x, [3, 2]), F.adaptive_avg_pool2d(x, 1)], real(1, 2, 5, 3))
case("adaptive_pool2d", lambda x: F.adaptive_max_pool2d(x, [3, 2], return_mask=True), real(1, 2, 5, 3))
case("max_pool2d_with_index", lambda x: F.max_pool2d(x, 3, 2, 1, return_mask=True), tied(2, 1, 4, 4))
case("pool3d", lambda x: [F.avg_pool3d(x, 2, 1), F.max_pool3d(x, 2, 1)], real(1, 1, 3, 3, 3))
case("max_pool3d_with_index", lambda x: F.max_pool3d(x, 2, 1, return_mask=True), real(1, 1, 3, 3, 3))

RESIZINGS: list[dict[str, Any]] = [{"size": [5, 2]}, {"scale_factor": 1.5}, {"size": [1, 7]}]
for options in RESIZINGS:
    case("nearest_interp", partial(F.interpolate, **options), real(1, 2, 3, 4))
    for alignment in ({}, {"align_corners": True}, {"align_mode": 1}):
        case("bilinear_interp", partial(F.interpolate, mode="bilinear", **options, **alignment), real(1, 1, 3, 4))
case("nearest_interp", partial(F.interpolate, scale_factor=2, data_format="NHWC"), real(1, 2, 2, 3))
case("nearest_interp", lambda x, n: F.interpolate(x, n), real(1, 1, 2, 2), listed(3, 4).astype("i"))
case("linear_interp", partial(F.interpolate, size=[5], mode="linear", data_format="NCW"), real(1, 2, 3))
case(
    "trilinear_interp", partial(F.interpolate, size=[3] * 3, mode="trilinear", data_format="NCDHW"), real(1, 1, 2, 2, 2)
)
case("pixel_shuffle", lambda x: F.pixel_shuffle(x, 2), real(1, 8, 2, 1))
case("pixel_shuffle", lambda x: F.pixel_shuffle(x, 2, "NHWC"), real(1, 2, 1, 8))


def batch_norm(x: Any, scale: Any, bias: Any, *, training: bool, data_format: str) -> Any:
    mean, variance = paddle.full([3], 0.25, x.dtype), paddle.full([3], 1.5, x.dtype)
    out = F.batch_norm(x, mean, variance, scale, bias, training, data_format=data_format)
    return out, mean, variance


for training in (False, True):
    case("batch_norm", partial(batch_norm, training=training, data_format="NCHW"), real(2, 3, 2, 2), real(3), real(3))
    case("batch_norm", partial(batch_norm, training=training, data_format="NHWC"), real(2, 2, 2, 3), real(3), real(3))
case("batch_norm", partial(batch_norm, training=True, data_format="NC"), real(4, 3), real(3), real(3))
case("layer_norm", lambda x, w, b: F.layer_norm(x, [4], w, b), real(2, 2, 4), real(4), real(4))
case("layer_norm", lambda x: F.layer_norm(x, [2, 3]), real(2, 2, 3))
case("group_norm", lambda x, w, b: ops.group_norm(x, w, b, 1e-5, 2, "NCHW"), real(2, 4, 2, 2), real(4), real(4))
case("group_norm", lambda x, w, b: ops.group_norm(x, w, b, 1e-5, 2, "NHWC"), real(2, 2, 2, 4), real(4), real(4))
case("instance_norm", lambda x, w, b: F.instance_norm(x, weight=w, bias=b), real(2, 2, 2, 3), real(2), real(2))

case("cross_entropy", partial(F.cross_entropy, ignore_index=1), real(5, 3), listed(0, 1, 2, 2, 1))
case("cross_entropy", partial(F.cross_entropy, axis=1, reduction="none"), real(2, 3, 2), whole(0, 3, 2, 2))
case("cross_entropy", partial(F.cross_entropy, use_softmax=False), between(0.1, 0.9, 4, 3), whole(0, 3, 4, 1))
case("cross_entropy", lambda x: F.cross_entropy(x, paddle.full([2, 4], 0.25), soft_label=True), real(2, 4))
for reduction in ("mean", "sum", "none"):
    case(
        "nll_loss",
        partial(F.nll_loss, ignore_index=1, reduction=reduction),
        real(4, 3),
        listed(0, 1, 2, 2),
        positive(3),
    )
for reduction in ("mean", "batchmean", "none"):
    case("kldiv_loss", lambda x, y, how=reduction: ops.kldiv_loss(x, y, how, False), real(2, 3), positive(2, 3))
case("bce_loss", F.binary_cross_entropy, between(0.1, 0.9, 4), between(0, 0.9, 4))
for has_weight in (False, True):
    case(
        "sigmoid_cross_entropy_with_logits",
        lambda x, y, w, on=has_weight: ops.sigmoid_cross_entropy_with_logits(x, y, w if on else None, on, -1),
        *(real(2, 4), tied(2, 4), positive(2, 4)),
    )
case("huber_loss", F.smooth_l1_loss, real(8), real(8))
case("label_smooth", F.label_smooth, positive(2, 3))
for mode in ("upscale_in_train", "downscale_in_infer"):
    case("dropout", partial(F.dropout, p=0.25, training=False, mode=mode), real(2, 2), gradients=False)
    case("dropout", partial(F.dropout, p=1.0, mode=mode), real(4))
