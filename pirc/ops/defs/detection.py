"""Type rules for ops on boxes and proposals. The number of boxes often depends on the data."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import DType
from pirc.ops.checks import Ints, equal, has_float64, has_rank
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import always, op
from pirc.ops.tensors import Inferred, Tensor


@op("multiclass_nms3 matrix_nms")
def nms(bboxes: Tensor, scores: Tensor, *rois_num: Inferred) -> tuple[Tensor, ...]:
    """The results are a row for each detection, the index of each, and the number of detections in each image."""
    has_rank(bboxes, "bboxes", 3)
    has_rank(scores, "scores", 2, 3)
    if scores.rank == 3:
        equal(bboxes.dims[1], scores.dims[2], "there are {} boxes, and scores for {}")
    images = scores.dims[0] if scores.rank == 3 else UNKNOWN
    return bboxes.like((UNKNOWN, bboxes.dims[2] + 2)), Tensor((UNKNOWN, 1), DType.INT32), Tensor([images], DType.INT32)


@op("yolo_box", misdeclared=has_float64)
def yolo_box(x: Tensor, img_size: Tensor, *, anchors: Ints, class_num: int, iou_aware: bool) -> tuple[Tensor, Tensor]:
    has_rank(x, "x", 4)
    has_rank(img_size, "img_size", 2)
    batch, channels, height, width = x.dims
    equal(batch, img_size.dims[0], "there are {} images, and {} sizes")
    equal(channels, len(anchors) // 2 * (5 + iou_aware + class_num), "x has {} channels, and the anchors need {}")
    boxes = height * width * (len(anchors) // 2)
    return x.like((batch, boxes, 4)), x.like((batch, boxes, class_num))


@op("prior_box")
def prior_box(
    input: Tensor,
    image: Tensor,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    flip: bool,
) -> tuple[Tensor, Tensor]:
    """Each cell of the feature map gets a box for each distinct aspect ratio and size. The variances match."""
    has_rank(input, "input", 4)
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    boxes = input.like((*input.dims[2:], len(ratios) * len(min_sizes) + len(max_sizes), 4))
    return boxes, boxes


@op("roi_align")
def roi_align(x: Tensor, boxes: Tensor, boxes_num: Inferred, *, pooled_height: int, pooled_width: int) -> Tensor:
    has_rank(x, "x", 4)
    has_rank(boxes, "boxes", 2)
    return x.like((boxes.dims[0], x.dims[1], pooled_height, pooled_width))


# Paddle declares the counts as floats, or not at all.
@op("generate_proposals", misdeclared=always)
def generate_proposals(scores: Tensor, bbox_deltas: Tensor, *others: Inferred) -> tuple[Tensor, ...]:
    """The results are the boxes, their scores, and the number of boxes in each image."""
    has_rank(scores, "scores", 4)
    return scores.like((UNKNOWN, 4)), scores.like((UNKNOWN, 1)), Tensor(scores.dims[:1], DType.INT32)


@op("distribute_fpn_proposals")
def distribute_fpn_proposals(
    rois: Tensor, rois_num: Tensor | None, *, min_level: int, max_level: int
) -> tuple[list[Tensor], list[Tensor] | None, Tensor]:
    """The results are the boxes of each level, their counts, and the index that restores their order."""
    has_rank(rois, "the boxes", 2)
    levels = min(max_level - min_level + 1, 1024)
    counts = [Tensor(rois_num.dims[:1], DType.INT32)] * levels if rois_num else None
    return [rois.like((UNKNOWN, 4))] * levels, counts, Tensor((rois.dims[0], 1), DType.INT32)


@op("nms")
def kept_boxes(boxes: Tensor) -> Tensor:
    """The result holds the indices of the boxes that are kept."""
    has_rank(boxes, "the boxes", 2)
    return Tensor([UNKNOWN], DType.INT64)


@op("box_coder")
def box_coder(priors: Tensor, variances: Inferred, targets: Tensor, *, code_type: str) -> Tensor:
    has_rank(priors, "the prior boxes", 2)
    is_decoding = code_type == "decode_center_size"
    has_rank(targets, "the target boxes", 2 + is_decoding)
    return targets.like(None if is_decoding else (targets.dims[0], priors.dims[0], 4))


@op("yolo_loss", scratch=(1, 2))
def yolo_loss(x: Tensor, *truth: Inferred) -> tuple[Tensor, None, None]:
    has_rank(x, "x", 4)
    return x.like(x.dims[:1]), None, None
