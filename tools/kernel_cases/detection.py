"""Cases for boxes, their suppression, and sampling."""

from functools import partial
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops
from paddle.vision import ops as vision

from tools.kernel_cases.case import Array, between, case, forward, listed, real


def boxes(extent: float, *shape: int) -> Array:
    corners = between(0, extent / 3, *shape, 2)
    return np.concatenate([corners, corners + between(extent / 5, extent * 2 / 3, *shape, 2)], -1)


def scores(*shape: int) -> Array:
    """All differ, since Paddle's order of equal ones is implementation-defined."""
    ranks = real(*shape).ravel().argsort().reshape(shape)
    return np.asarray((ranks + 1) / (ranks.size + 1), np.float32).round(4)


def counts(*numbers: int) -> Array:
    return listed(*numbers).astype("i")


forward("nms", lambda x: ops.nms(x, 0.3), boxes(9, 8))
forward("nms", lambda x, s: vision.nms(x, 0.4, s), boxes(9, 8), scores(8))
for options in [(0.2, 6, 5, 0.4, True, 1.0, 0), (0.1, -1, -1, 0.7, False, 0.8, -1), (2.0, 6, 5, 0.4, True, 1.0, 0)]:
    forward(
        "multiclass_nms3", lambda x, s, o=options: ops.multiclass_nms3(x, s, None, *o), boxes(9, 2, 8), scores(2, 3, 8)
    )
forward(
    "multiclass_nms3",
    lambda x, s, n: ops.multiclass_nms3(x, s, n, 0.1, -1, 4, 0.5, False, 1.0, 2),
    *(boxes(9, 7, 3), scores(7, 3), counts(3, 4)),
)
for decay in [(0.2, 6, 5, 0.2, False, 2.0, 0, True), (0.1, -1, -1, 0.3, True, 2.0, -1, False)]:
    forward("matrix_nms", lambda x, s, o=decay: ops.matrix_nms(x, s, *o), boxes(9, 2, 8), scores(2, 2, 8))
for proposing in [(8, 4, 0.6, 2.0, 1.0, False), (20, 20, 0.8, 3.0, 0.9, True), (8, 4, 0.6, 99.0, 1.0, False)]:
    forward(
        "generate_proposals",
        lambda *operands, o=proposing: ops.generate_proposals(*operands, *o),
        *(scores(2, 2, 2, 3), real(2, 8, 2, 3), between(7, 12, 2, 2), boxes(9, 2, 3, 2), between(0.1, 0.5, 2, 3, 2, 4)),
    )
for is_inclusive in (False, True):
    forward(
        "distribute_fpn_proposals",
        lambda x, n, on=is_inclusive: vision.distribute_fpn_proposals(x, 2, 5, 4, 40, on, n),
        *(boxes(90, 7), counts(3, 4)),
    )
    forward(
        "yolo_box",
        lambda x, size, on=is_inclusive: vision.yolo_box(
            x, size, [3, 4, 9, 7], 2, 0.3, 4, on, None, 1 + on / 5, on, 0.4
        ),
        *(real(2, 14 + 2 * is_inclusive, 2, 3), counts(20, 30, 16, 12).reshape(2, 2)),
    )
    forward(
        "prior_box",
        lambda x, image, on=is_inclusive: vision.prior_box(
            x,
            image,
            [2.0, 3.0],
            [4.0, 5.0],
            [2.0, 1.0],
            flip=on,
            clip=on,
            steps=[2.0 * on, 3.0 * on],
            min_max_aspect_ratios_order=on,
        ),
        *(real(1, 1, 1, 2), real(1, 1, 4, 6)),
    )
    coder = partial(vision.box_coder, box_normalized=is_inclusive)
    forward("box_coder", coder, boxes(9, 3), between(0.1, 0.5, 3, 4), boxes(9, 2))
    forward(
        "box_coder",
        lambda x, y, code=coder, on=is_inclusive: code(x, [0.1, 0.1, 0.2, 0.2], y, "decode_center_size", axis=int(on)),
        *(boxes(9, 3 - is_inclusive), real(2, 3, 4)),
    )
    case(
        "roi_align",
        lambda *operands, on=is_inclusive: vision.roi_align(*operands, (2, 3), 0.5, 2 if on else -1, on),
        *(real(2, 2, 4, 5), boxes(14, 3), counts(1, 2)),
    )
    case("affine_grid", lambda x, on=is_inclusive: F.affine_grid(x, [2, 1, 2, 3], on), real(2, 2, 3))
    for padding in ("zeros", "border", "reflection"):
        for mode in ("bilinear", "nearest"):
            sample = partial(F.grid_sample, mode=mode, padding_mode=padding, align_corners=is_inclusive)
            case("grid_sample", sample, real(2, 2, 3, 4), real(2, 2, 3, 2))
case("affine_grid", lambda x: F.affine_grid(x, [1, 1, 2, 1, 3], False), real(1, 3, 4))
case("grid_sample", F.grid_sample, real(1, 2, 2, 3, 2), between(-1.2, 1.2, 1, 2, 2, 1, 3))
case(
    "roi_pool", lambda *operands: vision.roi_pool(*operands, (2, 3), 0.5), real(2, 2, 4, 5), boxes(14, 3), counts(1, 2)
)
case("psroi_pool", lambda *operands: vision.psroi_pool(*operands, 2, 0.5), real(2, 8, 3, 4), boxes(9, 3), counts(1, 2))


def deformed(x: Any, offset: Any, weights: Any, mask: Any) -> Any:
    return vision.deform_conv2d(x, offset, weights, None, [2, 1], [1, 0], [1, 2], 2, 2, mask)


case("deformable_conv", deformed, real(1, 4, 3, 4), real(1, 16, 2, 2), real(2, 2, 2, 2), real(1, 8, 2, 2))
case("deformable_conv", vision.deform_conv2d, real(2, 2, 3, 3), real(2, 8, 2, 2), real(3, 2, 2, 2))
case("affine_channel", lambda *operands: ops.affine_channel(*operands, "NCHW"), real(1, 2, 2, 2), real(2), real(2))
case("index_sample", paddle.index_sample, real(2, 3), listed([2, 0], [1, 1]))
