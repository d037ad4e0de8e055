"""Choosing among overlapping boxes. A box is a row of left, top, right and bottom, or of a polygon's corners."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pirc.interp.kernels.boxes import clipped, decoded, extents, overlap, polygon_overlap
from pirc.interp.kernels.registry import Array, Context, Retyped, as_wide_as, ints, kernel

_LARGEST_LOG_GROWTH = float(np.log(1000 / 16))


def _best_first(scores: Array, most: int = -1, above: float | None = None) -> Array:
    order = np.argsort(-scores, kind="stable")
    order = order if above is None else order[scores[order] > np.float32(above)]
    return order if most < 0 else order[:most]


def _survivors(boxes: Array, order: Array, threshold: float, offset: int = 0, eta: float = 1) -> Array:
    """Going through `order`, the boxes that overlap no earlier survivor by more than the threshold."""
    boxes, limit = boxes[order], np.float32(threshold)
    worst, kept = np.zeros(len(order), boxes.dtype), []
    for place in range(len(order)):
        if worst[place] <= limit:
            kept.append(place)
            pair = boxes[place], boxes[place:]
            overlaps = overlap(*pair, offset) if boxes.shape[1] == 4 else polygon_overlap(*pair)
            worst[place:] = np.maximum(worst[place:], overlaps)
            limit *= np.float32(eta if eta < 1 and limit > 0.5 else 1)
    return order[kept]


@kernel("pd_op.nms")
def nms(boxes: Array, *, threshold: float) -> Array:
    return _survivors(boxes, np.arange(len(boxes)), threshold)


def _detections(found: list[tuple[Array, Array]], box_size: int) -> tuple[Array, Array, Array]:
    """From each image's rows and positions: all the rows, all the positions, and how many each image has."""
    rows = np.concatenate([np.empty((0, 2 + box_size)), *(rows for rows, _ in found)])
    positions = np.concatenate([np.empty(0, int), *(positions for _, positions in found)])
    return rows, positions[:, None], np.array([len(rows) for rows, _ in found])


def _images(boxes: Array, scores: Array, counts: Array | None) -> Iterator[tuple[Array, Array, Array]]:
    """Each image's boxes, scores and positions in the batch, all indexed by class and then by box."""
    if scores.ndim == 3:
        for image, own in enumerate(scores):
            positions = np.broadcast_to(np.arange(own.shape[1]) + image * own.shape[1], own.shape)
            yield np.broadcast_to(boxes[image], (*own.shape, boxes.shape[-1])), own, positions
    else:
        positions = np.arange(scores.size).reshape(scores.shape)
        for rows in np.split(np.arange(len(scores)), np.cumsum(ints(counts))[:-1]):
            yield boxes[rows].swapaxes(0, 1), scores[rows].T, positions[rows].T


@kernel("pd_op.multiclass_nms3")
def multiclass_nms(
    bboxes: Array,
    scores: Array,
    rois_num: Array | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[Array, Array, Array]:
    if bboxes.shape[-1] not in (4, 8, 16, 24, 32):
        raise ValueError("a box must have 4 numbers, or be a polygon of 8, 16, 24 or 32")
    found = []
    for boxes, own, positions in _images(bboxes, scores, rois_num):
        chosen = []
        for label in range(len(own)):
            if label != background_label:
                order = _best_first(own[label], nms_top_k, score_threshold)
                chosen += [
                    (label, box) for box in _survivors(boxes[label], order, nms_threshold, not normalized, nms_eta)
                ]
        pairs = np.array(chosen if scores.ndim == 3 else sorted(chosen), int).reshape(-1, 2)
        best = np.sort(_best_first(own[tuple(pairs.T)], keep_top_k))
        at = tuple(pairs[best].T)
        found.append((np.column_stack([at[0], own[at], boxes[at]]), positions[at]))
    return _detections(found, bboxes.shape[-1])


def _decays(boxes: Array, *, normalized: bool, use_gaussian: bool, gaussian_sigma: float, **_: Any) -> Array:
    """What each box's score is multiplied by, for overlapping the better ones before it."""
    overlaps = np.tril(overlap(boxes[:, None], boxes, not normalized), -1)
    worst = np.fmax.reduce(overlaps, 1, initial=0)
    decays = np.exp((worst**2 - overlaps**2) * gaussian_sigma) if use_gaussian else (1 - overlaps) / (1 - worst)
    return np.fmin.reduce(decays, 1, initial=1, where=np.tri(len(boxes), k=-1, dtype=bool))


@kernel("pd_op.matrix_nms")
def matrix_nms(
    bboxes: Array,
    scores: Array,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    background_label: int,
    context: Context,
    **attributes: Any,
) -> tuple[Array, Array, Array]:
    found = []
    for boxes, own, positions in _images(bboxes, scores, None):
        decayed = np.full_like(own, -np.inf)
        for label in range(len(own)):
            if label != background_label:
                order = _best_first(own[label], nms_top_k, score_threshold)
                context.require_room([len(order), len(order), 2])
                decayed[label, order] = own[label, order] * _decays(boxes[label, order], **attributes)
        at = np.divmod(_best_first(decayed.ravel(), keep_top_k, post_threshold), own.shape[1])
        found.append((np.column_stack([at[0], decayed[at], boxes[at]]), positions[at]))
    return _detections(found, bboxes.shape[-1])


@kernel("pd_op.generate_proposals")
def generate_proposals(
    scores: Array,
    bbox_deltas: Array,
    im_shape: Array,
    anchors: Array,
    variances: Array,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> tuple[Array, Array, Retyped]:
    anchors, variances, found = anchors.reshape(-1, 4), variances.reshape(-1, 4), []
    for own, deltas, size in zip(np.moveaxis(scores, 1, -1), np.moveaxis(bbox_deltas, 1, -1), im_shape, strict=True):
        order = _best_first(own.ravel(), pre_nms_top_n or -1)
        moves = deltas.reshape(-1, 4)[order] * variances[order]
        moves[:, 2:] = np.minimum(moves[:, 2:], _LARGEST_LOG_GROWTH)
        boxes = clipped(decoded(anchors[order], moves, pixel_offset), size[1::-1] - pixel_offset)
        kept = np.flatnonzero((extents(boxes, pixel_offset) >= max(min_size, 1)).all(1))
        if nms_thresh > 0:
            most = post_nms_top_n if post_nms_top_n > 0 else None
            kept = _survivors(boxes, kept, nms_thresh, pixel_offset, eta)[:most]
        # An image without proposals gets one of zeros.
        found.append(np.column_stack([boxes, own.ravel()[order]])[kept] if kept.size else np.zeros((1, 5)))
    rows = np.concatenate(found)
    return (
        as_wide_as(scores, rows[:, :4]),
        as_wide_as(scores, rows[:, 4:]),
        Retyped(np.array(list(map(len, found)), np.int32)),
    )
