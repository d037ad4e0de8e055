"""Making, coding and sorting the boxes of detectors. A box is a row of left, top, right and bottom."""

import math
from collections.abc import Sequence

import numpy as np

from pirc.interp.kernels.activation import sigmoid
from pirc.interp.kernels.registry import Array, Ints, as_wide_as, ints, kernel


def extents(boxes: Array, offset: int) -> Array:
    """Widths and heights. The offset is 1 where a box includes its last pixel."""
    return boxes[..., 2:] - boxes[..., :2] + offset


def areas(boxes: Array, offset: int) -> Array:
    """The area of each box, or 0 for one that is inverted."""
    return np.where((extents(boxes, 0) < 0).any(-1), 0, extents(boxes, offset).prod(-1))


def overlap(a: Array, b: Array, offset: int) -> Array:
    """Intersection over union, with broadcasting."""
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = (sides + offset).prod(-1)
    return np.where((sides < 0).any(-1), 0, shared / (areas(a, offset) + areas(b, offset) - shared))


def _edges(polygons: Array) -> tuple[Array, Array]:
    starts = polygons.astype(np.float64).reshape(*polygons.shape[:-1], polygons.shape[-1] // 2, 2)
    return starts, np.roll(starts, -1, -2)


def _shared_area(a: Array, b: Array) -> Array:
    """The area that two polygons share.

    A polygon's area is the signed sum of the areas under its edges. Two edges share the area under the lower one.
    """
    pairs = [each[..., None, :] for each in _edges(a)], [each[..., None, :, :] for each in _edges(b)]
    left = np.maximum(*(np.minimum(start[..., 0], end[..., 0]) for start, end in pairs))
    right = np.minimum(*(np.maximum(start[..., 0], end[..., 0]) for start, end in pairs))
    heights, sign = [], 1
    for start, end in pairs:
        run, rise = np.moveaxis(end - start, -1, 0)
        heights.append([start[..., 1] + (x - start[..., 0]) * rise / np.where(run, run, 1) for x in (left, right)])
        sign = sign * np.sign(run)
    # The lower of two lines is their mean, less half the distance between them.
    near, far = (first - second for first, second in zip(*heights, strict=True))
    span = np.abs(near) + np.abs(far)
    distance = np.where(near * far < 0, (near**2 + far**2) / np.where(span, span, 1), span) / 2
    lower = np.sum(heights, (0, 1)) / 4 - distance / 2
    return np.abs((sign * np.maximum(right - left, 0) * lower).sum((-1, -2)))


def polygon_overlap(a: Array, b: Array) -> Array:
    """As `overlap`, of polygons that do not cross themselves. A row holds the x and the y of each corner in turn."""
    own = [
        np.abs((start[..., 0] * end[..., 1] - start[..., 1] * end[..., 0]).sum(-1)) / 2
        for start, end in map(_edges, (a, b))
    ]
    shared = _shared_area(a, b)
    # Rounding leaves a trace where the areas under the edges should cancel.
    is_apart = (own[0] * own[1] == 0) | (shared < 1e-9 * (own[0] + own[1]))
    return np.where(is_apart, 0, shared / np.where(is_apart, 1, own[0] + own[1] - shared))


def _around(centres: Array, sizes: Array, offset: int = 0) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def decoded(priors: Array, moves: Array, offset: int) -> Array:
    """Boxes moved by shares of their size, and grown by the exponentials of the last two numbers."""
    sizes = extents(priors, offset)
    return _around(moves[..., :2] * sizes + (priors[..., :2] + sizes / 2), np.exp(moves[..., 2:]) * sizes, offset)


def clipped(boxes: Array, corner: Array) -> Array:
    """Clip boxes to the image that ends at this corner."""
    return np.maximum(np.minimum(boxes, np.tile(corner, 2)), 0)


def images_of(boxes: Array, counts: Array | None) -> Array:
    """The image that each box belongs to."""
    sizes = (len(boxes),) if counts is None else ints(counts)
    if sum(sizes) != len(boxes):
        raise ValueError(f"the images have {sum(sizes)} boxes in all, but {len(boxes)} are given")
    return np.repeat(np.arange(len(sizes)), sizes)


def _cells(height: int, width: int) -> Array:
    """The column and the row of each cell."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1)


@kernel("pd_op.box_coder")
def box_coder(
    priors: Array,
    prior_variances: Array | None,
    targets: Array,
    *,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: Sequence[float],
) -> Array:
    offset = int(not box_normalized)
    spread = np.array([variance or [1] * 4], priors.dtype) if prior_variances is None else prior_variances
    if code_type == "decode_center_size":
        return decoded(np.expand_dims(priors, axis), targets * np.expand_dims(spread, axis), offset)
    sizes, targets = extents(priors, offset), targets[:, None]
    shifts = ((targets[..., :2] + targets[..., 2:]) / 2 - (priors[:, :2] + sizes / 2)) / sizes
    return np.concatenate([shifts, np.log(np.abs(extents(targets, offset) / sizes))], -1) / spread


@kernel("pd_op.prior_box")
def prior_box(
    features: Array,
    image: Array,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    flip: bool,
    clip: bool,
    step_w: float,
    step_h: float,
    offset: float,
    min_max_aspect_ratios_order: bool,
) -> tuple[Array, Array]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for index, least in enumerate(min_sizes):
        own = [(least * math.sqrt(ratio), least / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = math.sqrt(least * max_sizes[index])
            own.insert(1 if min_max_aspect_ratios_order else len(own), (side, side))
        sizes += own
    whole = np.array(image.shape[:1:-1])
    steps = (step_w, step_h) if step_w and step_h else whole / features.shape[:1:-1]
    centres = (_cells(*features.shape[2:])[:, :, None] + offset) * steps
    boxes = _around(centres / whole, np.array(sizes) / whole)
    return boxes.clip(0, 1) if clip else boxes, np.broadcast_to(variances, boxes.shape)


@kernel("pd_op.yolo_box")
def yolo_box(
    x: Array,
    img_size: Array,
    *,
    anchors: Ints,
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool,
    scale_x_y: float,
    iou_aware: bool,
    iou_aware_factor: float,
) -> tuple[Array, Array]:
    (batch, _, height, width), count = x.shape, len(anchors) // 2
    fields = np.moveaxis(x[:, count * iou_aware :].reshape(batch, count, 5 + class_num, height, width), 2, -1)
    confidence = sigmoid(fields[..., 4:5])
    if iou_aware:
        confidence = confidence ** (1 - iou_aware_factor) * sigmoid(x[:, :count, ..., None]) ** iou_aware_factor
    whole = img_size[:, None, None, None, ::-1].astype(x.dtype)
    cell = whole / np.array([width, height], x.dtype)
    centres = (
        _cells(height, width).astype(x.dtype) + sigmoid(fields[..., :2]) * scale_x_y - (scale_x_y - 1) / 2
    ) * cell
    priors = np.array(anchors, x.dtype).reshape(count, 1, 1, 2)
    boxes = _around(centres, np.exp(fields[..., 2:4]) * priors * cell / downsample_ratio)
    if clip_bbox:
        boxes = np.concatenate([np.fmax(boxes[..., :2], 0), np.fmin(boxes[..., 2:], whole - 1)], -1)
    is_unsure, total = confidence < conf_thresh, count * height * width
    scores = np.where(is_unsure, 0, confidence * sigmoid(fields[..., 5:]))
    return np.where(is_unsure, 0, boxes).reshape(batch, total, 4), as_wide_as(
        x, scores.reshape(batch, total, class_num)
    )


@kernel("pd_op.distribute_fpn_proposals")
def distribute_fpn_proposals(
    rois: Array,
    rois_num: Array | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[list[Array], list[Array], Array]:
    wanted = np.floor(np.log2(np.sqrt(areas(rois, pixel_offset)) / refer_scale + 1e-6) + refer_level)
    levels, images = wanted.clip(min_level, max_level), images_of(rois, rois_num)
    members = [levels == level for level in range(min_level, max_level + 1)]
    counts = [np.bincount(images[member], minlength=1 if rois_num is None else rois_num.size) for member in members]
    return [rois[member] for member in members], counts, np.argsort(np.argsort(levels, kind="stable"))[:, None]


def _logistic_loss(logits: Array, targets: Array) -> Array:
    return np.logaddexp(0, logits) - logits * targets


@kernel("pd_op.yolo_loss")
def yolo_loss(
    x: Array,
    gt_box: Array,
    gt_label: Array,
    gt_score: Array | None,
    *,
    anchors: Ints,
    anchor_mask: Ints,
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    use_label_smooth: bool,
    scale_x_y: float,
) -> tuple[Array, Array, Array]:
    """A true box is a row of centre and size, as shares of the image, which Paddle takes to be square."""
    batch, _, height, width = x.shape
    fields = np.moveaxis(x.reshape(batch, len(anchor_mask), 5 + class_num, height, width), 2, -1)
    priors = np.reshape(anchors, (-1, 2)) / (downsample_ratio * height)
    centres = (_cells(height, width) + sigmoid(fields[..., :2]) * scale_x_y - (scale_x_y - 1) / 2) / height
    predicted = _around(centres, np.exp(fields[..., 2:4]) * priors[list(anchor_mask), None, None])
    is_given: Array = (gt_box[..., 2:] >= 1e-6).all(-1)
    truths = _around(gt_box[..., :2], gt_box[..., 2:])
    overlaps = overlap(predicted[..., None, :], truths[:, None, None, None], 0)
    is_near = (overlaps > ignore_thresh) & is_given[:, None, None, None]
    # Each cell holds the score of its true box, 0 for the background, or -1 to be ignored.
    objectness, matches = np.where(is_near.any(-1), -1.0, 0), np.full(is_given.shape, -1)
    losses, smoothing = np.zeros(batch), min(1 / class_num, 1 / 40) * use_label_smooth
    for image, index in np.argwhere(is_given):
        centre, size = np.split(gt_box[image, index], 2)
        best = int(overlap(_around(0, priors), _around(0, size), 0).argmax())
        if best in anchor_mask:
            matches[image, index], cell = anchor_mask.index(best), (centre * (width, height)).astype(int)
            at = image, matches[image, index], cell[1], cell[0]
            box_loss = _logistic_loss(fields[at][:2], centre * height - cell) + np.abs(
                fields[at][2:4] - np.log(size / priors[best])
            )
            class_loss = _logistic_loss(
                fields[at][5:], np.where(np.arange(class_num) == gt_label[image, index], 1 - smoothing, smoothing)
            )
            objectness[at] = 1 if gt_score is None else gt_score[image, index]
            losses[image] += objectness[at] * ((2 - size.prod()) * box_loss.sum() + class_loss.sum())
    is_object = objectness > 1e-5
    object_loss = _logistic_loss(fields[..., 4], is_object) * np.where(is_object, objectness, objectness > -0.5)
    return losses + object_loss.sum((1, 2, 3)), objectness, matches


@kernel("pd_op.yolo_loss_grad")
def yolo_loss_grad(
    x: Array,
    gt_box: Array,
    gt_label: Array,
    gt_score: Array | None,
    objectness: Array,
    matches: Array,
    loss_grad: Array,
    *,
    anchors: Ints,
    anchor_mask: Ints,
    class_num: int,
    downsample_ratio: int,
    use_label_smooth: bool,
) -> tuple[Array, None, None, None]:
    batch, _, height, width = x.shape
    fields = np.moveaxis(x.reshape(batch, len(anchor_mask), 5 + class_num, height, width), 2, -1)
    priors = np.reshape(anchors, (-1, 2))[list(anchor_mask)] / (downsample_ratio * height)
    grad, smoothing = np.zeros_like(fields), min(1 / class_num, 1 / 40) * use_label_smooth
    for image, index in np.argwhere(matches >= 0):
        (centre, size), anchor = np.split(gt_box[image, index], 2), int(matches[image, index])
        cell, score = (centre * (width, height)).astype(int), 1 if gt_score is None else gt_score[image, index]
        at, weight = (image, anchor, cell[1], cell[0]), score * (2 - size.prod())
        # Of two boxes in one cell, Paddle keeps the gradient of the later.
        grad[at][:2] = weight * (sigmoid(fields[at][:2]) - (centre * height - cell))
        grad[at][2:4] = weight * np.where(fields[at][2:4] > np.log(size / priors[anchor]), 1, -1)
        classes = np.where(np.arange(class_num) == gt_label[image, index], 1 - smoothing, smoothing)
        grad[at][5:] = score * (sigmoid(fields[at][5:]) - classes)
    is_object = objectness > 1e-5
    grad[..., 4] = (sigmoid(fields[..., 4]) - is_object) * np.where(is_object, objectness, objectness > -0.5)
    return np.moveaxis(grad, -1, 2).reshape(x.shape) * loss_grad.reshape(-1, 1, 1, 1), None, None, None
