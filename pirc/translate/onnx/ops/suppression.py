"""Choosing among overlapping boxes, with Paddle's order of rows.

Scores are indexed by image, class and box, and one that is out of the running is -inf. NonMaxSuppression serves where
it measures overlap as Paddle does. Pixel boxes, polygons and a falling threshold take a loop.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.boxes import areas, decoded, extents
from pirc.translate.onnx.ops.layers import known
from pirc.translate.onnx.registry import maps
from pirc.translate.onnx.wires import Wire

_OUT = -math.inf
_LARGEST_LOG_GROWTH = math.log(1000 / 16)


def _overlap(a: Wire, b: Wire, offset: int) -> Wire:
    """Intersection over union, with broadcasting."""
    width, height = (a[..., 2 + at].at_most(b[..., 2 + at]) - a[..., at].at_least(b[..., at]) for at in (0, 1))
    shared = (width + offset) * (height + offset)
    return (width.at_most(height) < 0).choose(0, shared / (areas(a, offset) + areas(b, offset) - shared))


def _polygon_overlap(a: Wire, b: Wire) -> Wire:
    """Intersection over union of polygons.

    A polygon's area is the signed sum of the areas under its edges. Two edges share the area under the lower one.
    """
    g, lines, own = a.graph, list[list[Wire]](), list[Wire]()
    for polygons, axis in ((a.cast(DType.FLOAT64), -1), (b.cast(DType.FLOAT64), -2)):
        xs, ys = polygons[..., ::2], polygons[..., 1::2]
        next_xs, next_ys = (g.concat([each[..., 1:], each[..., :1]], -1) for each in (xs, ys))
        own.append(abs((xs * next_ys - ys * next_xs).sum(-1)) / 2)
        run = next_xs - xs
        slopes = (next_ys - ys) / run.equals(0).choose(1, run)
        parts = xs.at_most(next_xs), xs.at_least(next_xs), xs, ys, slopes, run.apply("Sign")
        lines.append([part.unsqueeze(axis) for part in parts])
    left, right = lines[0][0].at_least(lines[1][0]), lines[0][1].at_most(lines[1][1])
    heights = [[y + (edge - x) * slope for edge in (left, right)] for _, _, x, y, slope, _ in lines]
    # The lower of two lines is their mean, less half the distance between them.
    near, far = (first - second for first, second in zip(*heights, strict=True))
    span = abs(near) + abs(far)
    distance = (near * far < 0).choose((near * near + far * far) / span, span)
    lower = (heights[0][0] + heights[0][1] + heights[1][0] + heights[1][1] - distance) / 4
    shared: Wire = abs((lines[0][5] * lines[1][5] * (right - left).at_least(0) * lower).sum(-1, -2))
    total = own[0] + own[1]
    # Rounding leaves a trace where the areas under the edges should cancel.
    return ((own[0] * own[1]).equals(0) | (shared < total * 1e-9)).choose(0, shared / (total - shared)).cast(a.dtype)


def _most_in_a_row(scores: Wire) -> Wire:
    counts = (scores > _OUT).sum(-1).flat()
    return scores.graph.concat([counts, scores.graph.vector([0])], 0).reduce("Max", [0], True)


def _scattered(like: Wire, order: Wire, values: Wire, rest: float) -> Wire:
    return like.graph.full(like.shape(), rest, values.dtype).put_along(order, values, -1)


def _by_operator(g: Graph, boxes: Wire, scores: Wire, threshold: float, most: int, flat_boxes_meet: bool) -> Wire:
    def selected(boxes: Wire, scores: Wire, threshold: float) -> Wire:
        limits = g.vector([most if most >= 0 else 2**31 - 1]), threshold, float(np.finfo(np.float32).min)
        return g.op("NonMaxSuppression", boxes, scores, *limits, dtype=DType.INT64, dims=(UNKNOWN, 3))

    # ONNX would turn a box around that ends before it starts. In Paddle it overlaps nothing.
    low, high = boxes[..., :2], boxes[..., 2:]
    upright = g.concat([low, high.at_least(low)], -1)
    if flat_boxes_meet:
        # Two boxes without area that touch overlap by 0/0, which Paddle takes for too much.
        is_flat = (high - low).reduce("Min", [-1]).equals(0)[:, None]
        thickened = g.concat([low, high + (abs(high) * 2**-23).at_least(1e-15)], -1)
        rows = [selected(upright, is_flat.choose(_OUT, scores), threshold)]
        rows.append(selected(thickened, is_flat.choose(scores, _OUT), 0))
    else:
        rows = [selected(upright, scores, threshold)]
    chosen = g.concat(rows, 0)
    return g.full(scores.shape(), 0, DType.BOOL).apply("ScatterND", chosen, chosen[:, 0] >= 0)


def _by_loop(
    g: Graph, boxes: Wire, scores: Wire, top: int, most: int, threshold: float, offset: int, eta: float
) -> Wire:
    """Each iteration keeps the best box that is left in each class, and drops those that overlap it."""
    longest = _most_in_a_row(scores)
    ranked, order = scores.top(longest if top < 0 else longest.at_most(top))
    ordered = g.op("GatherND", boxes, order[..., None], dims=(*order.dims, boxes.dims[2]), batch_dims=1)
    places = g.arange(order.size(2))

    def step(_: Wire, carried: list[Wire]) -> tuple[Wire, list[Wire]]:
        left, kept, worst, limit = carried
        best = left.argmax(-1)
        box = g.op("GatherND", ordered, best[..., None], dims=(*best.dims, boxes.dims[2]), batch_dims=2)
        overlap = _overlap(box, ordered, offset) if boxes.dims[2] == 4 else _polygon_overlap(box, ordered)
        worst = overlap.apply("IsNaN").choose(math.inf, overlap).at_least(worst)
        limit = (limit > 0.5).choose(limit * eta, limit) if eta < 1 else limit
        is_best = places.equals(best)
        now_left = left & ~is_best & (worst <= limit)
        return now_left.any(0, 1, 2), [now_left, kept | (left & is_best), worst, limit]

    left, limit = ranked > _OUT, g.constant(np.float32(threshold), boxes.dtype)
    starts = [left, g.full(left.shape(), 0, DType.BOOL), g.full(left.shape(), 0, boxes.dtype), limit]
    return _scattered(scores, order, g.loop(most if most >= 0 else None, left.any(0, 1, 2), starts, step)[1], 0)


def _survivors(
    g: Graph,
    boxes: Wire,
    scores: Wire,
    threshold: float,
    *,
    top: int = -1,
    most: int = -1,
    offset: int = 0,
    eta: float = 1,
    flat_boxes_meet: bool = False,
) -> Wire:
    """Mark the boxes that overlap no better box that is kept.

    Only the `top` best boxes of each class take part. At least the `most` best survivors are marked.
    """
    known(boxes.dims[2:], "the length of a box")
    if boxes.dims[2] != 4 or offset or eta < 1 or boxes.dtype is not DType.FLOAT32 or not 0 <= threshold <= 1:
        return _by_loop(g, boxes, scores, top, most, threshold, offset, eta)
    if top >= 0 and not (isinstance(scores.dims[2], int) and scores.dims[2] <= top):
        whole = scores

        def cut() -> list[Wire]:
            ranked, order = whole.top(whole.size(2).at_most(top))
            return [_scattered(whole, order, ranked, _OUT)]

        (scores,) = g.branch(_most_in_a_row(whole) > top, cut, lambda: [whole])
        scores.known_dims = whole.dims
    return _by_operator(g, boxes, scores, threshold, most, flat_boxes_meet)


@maps("nms")
def _nms(g: Graph, boxes: Wire, *, threshold: float) -> Wire:
    """The boxes come best first."""
    scores = (-g.arange(boxes.size(0), boxes.dtype))[None, None]
    return _survivors(g, boxes.reshape(1, -1, 4), scores, threshold).flat().nonzero()[0]


def _running(g: Graph, scores: Wire, threshold: float, background: int) -> Wire:
    is_in = scores > g.constant(np.float32(threshold), scores.dtype)
    return (is_in & ~g.arange(scores.size(1)).equals(background)[:, None] if background >= 0 else is_in).choose(
        scores, _OUT
    )


def _best_of_each_image(g: Graph, scores: Wire, kept: Wire, most: int) -> tuple[Wire, Wire, Wire]:
    """Keep the `most` best detections of each image, best first.

    Returns a column of image, class and box for each detection, the scores, and the count for each image.
    """
    found = kept.nonzero()
    ranked, order = g.op("GatherND", scores, found.transpose(1, 0), dims=[UNKNOWN]).top()
    found = found.take(order, 1)
    is_in_image = g.arange(scores.size(0))[:, None].equals(found[0])
    if most < 0:
        return found, ranked, is_in_image.sum(1)
    stays = is_in_image & (is_in_image.cumsum(1) <= most)
    places = stays.sum(0).nonzero()[0]
    return found.take(places, 1), ranked.take(places), stays.sum(1)


def _rows(g: Graph, found: Wire, scores: Wire, boxes: Wire, positions: Wire, key: Wire) -> tuple[Wire, Wire]:
    """Build the rows of class, score and box, sorted by `key`, and return them with the index of each box."""
    order = key.top(largest=False)[1]
    columns = [found[1].cast(scores.dtype)[:, None], scores[:, None], boxes.reshape(-1, boxes.size(-1)).take(positions)]
    return g.concat(columns, 1).take(order), positions.take(order)[:, None]


@maps("multiclass_nms3")
def _multiclass_nms(g: Graph, bboxes: Wire, scores: Wire, rois_num: Wire | None, **attrs: Any) -> tuple[Wire, ...]:
    """Rows are sorted by image, class and score. In a second stage they go by box index instead of score."""
    threshold, background, most = attrs["score_threshold"], attrs["background_label"], attrs["keep_top_k"]
    limits = {"top": attrs["nms_top_k"], "offset": int(not attrs["normalized"]), "eta": attrs["nms_eta"]}
    classes = scores.size(1)
    if scores.rank == 3:
        running = _running(g, scores, threshold, background)
        kept = _survivors(g, bboxes, running, attrs["nms_threshold"], most=most, flat_boxes_meet=True, **limits)
        found, best, counts = _best_of_each_image(g, scores, kept, most)
        positions = found[0] * scores.size(2) + found[2]
        return *_rows(g, found, best, bboxes, positions, found[0] * classes + found[1]), counts
    # Each image is padded to the longest, and each of its classes stands as an image of its own.
    lengths = scores.size(0) if rois_num is None else rois_num.cast(DType.INT64).flat()
    starts, longest = lengths.cumsum(0, exclusive=1), lengths.reduce("Max", [0], True)
    is_real = g.arange(longest) < lengths[:, None]
    sources = is_real.choose(starts[:, None] + g.arange(longest), 0)
    running = _running(g, is_real[:, None].choose(scores.take(sources).moveaxis(2, 1), _OUT), threshold, background)
    groups = lengths.size(0) * classes
    own = bboxes.take(sources).moveaxis(2, 1).reshape(groups, longest, *bboxes.sizes(2))
    alone = running.reshape(groups, 1, longest)
    kept = _survivors(g, own, alone, attrs["nms_threshold"], most=most, flat_boxes_meet=True, **limits)
    found, best, counts = _best_of_each_image(g, running, kept.reshape(*running.sizes()), most)
    positions = (starts.take(found[0]) + found[2]) * classes + found[1]
    return *_rows(g, found, best, bboxes, positions, (found[0] * classes + found[1]) * longest + found[2]), counts


@maps("matrix_nms")
def _matrix_nms(g: Graph, bboxes: Wire, scores: Wire, *, nms_top_k: int, **attrs: Any) -> tuple[Wire, ...]:
    """A loop takes one class at a time, since all the overlaps would not fit in memory.

    Rows are sorted by image, and then by score.
    """
    running = _running(g, scores, attrs["score_threshold"], attrs["background_label"])
    classes = scores.size(1).scalar()

    def step(group: Wire, _: list[Wire]) -> tuple[None, list[Wire]]:
        own = running.take(group / classes).take(group % classes)
        # At least one, so that each reduction has an element. One that is out stays out.
        count = (own > _OUT).sum(0)
        ranked, order = own.top((count if nms_top_k < 0 else count.at_most(nms_top_k)).at_least(1).at_most(own.count()))
        boxes, places = bboxes.take(group / classes).take(order), g.arange(order.size(0))
        overlaps = _overlap(boxes[:, None], boxes, int(not attrs["normalized"]))
        is_counted = (places[:, None] > places) & ~overlaps.apply("IsNaN")
        worst = is_counted.choose(overlaps, 0).reduce("Max", [1]).at_least(0)
        if attrs["use_gaussian"]:
            decays = ((worst * worst - overlaps * overlaps) * attrs["gaussian_sigma"]).apply("Exp")
        else:
            decays = (1 - overlaps) / (1 - worst)
        decays = (is_counted & ~decays.apply("IsNaN")).choose(decays, 1).reduce("Min", [1])
        return None, [_scattered(own, order, ranked * decays, _OUT)]

    decayed = g.loop(scores.size(0) * classes, None, [], step)[0].reshape(*scores.sizes())
    kept = decayed > g.constant(np.float32(attrs["post_threshold"]), scores.dtype)
    found, best, counts = _best_of_each_image(g, decayed, kept, attrs["keep_top_k"])
    return *_rows(g, found, best, bboxes, found[0] * scores.size(2) + found[2], found[0]), counts


@maps("generate_proposals")
def _generate_proposals(
    g: Graph, scores: Wire, bbox_deltas: Wire, im_shape: Wire, anchors: Wire, variances: Wire, **attrs: Any
) -> tuple[Wire, Wire, Wire]:
    offset, batch, top, most = (
        int(attrs["pixel_offset"]),
        scores.size(0),
        attrs["pre_nms_top_n"],
        attrs["post_nms_top_n"],
    )
    scores = scores.moveaxis(1, -1).reshape(batch, -1)
    ranked, order = scores.top(scores.size(1).at_most(top) if top > 0 else None)
    deltas = bbox_deltas.moveaxis(1, -1).reshape(batch, -1, 4)
    moves = g.op("GatherND", deltas, order[..., None], dims=(*order.dims, 4), batch_dims=1)
    moves = moves * variances.reshape(-1, 4).take(order)
    priors = anchors.reshape(-1, 4).take(order)
    boxes = decoded(priors, moves[..., :2], moves[..., 2:].at_most(_LARGEST_LOG_GROWTH), offset)
    boxes = boxes.at_most(im_shape.take([1, 0, 1, 0], 1)[:, None].cast(boxes.dtype) - offset).at_least(0)
    kept = extents(boxes, offset).reduce("Min", [-1]) >= max(attrs["min_size"], 1)
    if attrs["nms_thresh"] > 0:
        limits = {"most": most if most > 0 else -1, "offset": offset, "eta": attrs["eta"]}
        kept = _survivors(g, boxes, kept.choose(ranked, _OUT)[:, None], attrs["nms_thresh"], **limits).squeeze(1)
    # An image without proposals gets one of zeros.
    kept = g.concat([kept, ~kept.any(1, keepdims=True)], 1)
    rows = g.concat([boxes, ranked[..., None]], -1).pad([(0, 1), (0, 0)]).reshape(-1, 5).compress(kept.flat())
    return rows[:, :4], rows[:, 4:], kept.sum(1)
