"""Making, coding and sorting the boxes of detectors. A box is a row of left, top, right and bottom."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels import boxes as kernels
from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.shape import owners
from pirc.translate.onnx.registry import Ints, maps
from pirc.translate.onnx.wires import Wire


def extents(boxes: Wire, offset: int) -> Wire:
    """Return the widths and heights of boxes. The offset is 1 where a box includes its last pixel."""
    return boxes[..., 2:] - boxes[..., :2] + offset


def areas(boxes: Wire, offset: int) -> Wire:
    """Return the area of each box, which is 0 for one that ends before it starts."""
    sides = extents(boxes, 0)
    sides = (sides < 0).choose(0, sides + offset) if offset else sides.at_least(0)
    return sides[..., 0] * sides[..., 1]


def _around(centres: Wire, sizes: Wire, offset: int = 0) -> Wire:
    return centres.graph.concat([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def decoded(priors: Wire, shifts: Wire, growths: Wire, offset: int) -> Wire:
    """Move boxes by fractions of their size, and scale them by the exponentials of `growths`."""
    sizes = extents(priors, offset)
    return _around(shifts * sizes + (priors[..., :2] + sizes / 2), growths.apply("Exp") * sizes, offset)


def _cells(g: Graph, image: Wire, dtype: DType) -> Wire:
    """The column and the row of each cell."""
    shape = g.vector([*image.sizes(2), 1])
    return g.concat([g.arange(image.size(3 - at), dtype).along(1 - at, 3).expand(shape) for at in (0, 1)], -1)


@maps("box_coder")
def _box_coder(
    g: Graph,
    priors: Wire,
    prior_variances: Wire | None,
    targets: Wire,
    *,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: Sequence[float],
) -> Wire:
    offset, spread = int(not box_normalized), prior_variances or g.constant([variance or [1] * 4], priors.dtype)
    if code_type == "decode_center_size":
        moves = targets * spread.unsqueeze(axis)
        return decoded(priors.unsqueeze(axis), moves[..., :2], moves[..., 2:], offset)
    sizes, targets = extents(priors, offset), targets[:, None]
    shifts = ((targets[..., :2] + targets[..., 2:]) / 2 - (priors[:, :2] + sizes / 2)) / sizes
    return g.concat([shifts, abs(extents(targets, offset) / sizes).apply("Log")], -1) / spread


@maps("prior_box")
def _prior_box(g: Graph, features: Wire, image: Wire, **attrs: Any) -> tuple[Wire, Wire]:
    """If the sizes are fixed, the boxes are computed here and written as a constant."""
    own = {key: attrs[key] for key in kernels.prior_box.__annotations__ if key in attrs}
    shapes = [(0, 0, *each.dims[2:]) for each in (features, image)]
    if all(isinstance(size, int) for shape in shapes for size in shape):
        boxes, variances = kernels.prior_box(*map(np.empty, shapes), **own)  # type: ignore[arg-type]
        return g.constant(boxes, g.result.dtype), g.constant(variances, g.result.dtype)
    # The boxes of one cell, in pixels, around its centre.
    pixel = np.empty((0, 0, 1, 1))
    corners = g.constant(kernels.prior_box(pixel, pixel, **{**own, "offset": 0, "clip": False})[0], g.result.dtype)
    whole, cells = (g.vector(each.sizes(2)[::-1]).cast(corners.dtype) for each in (image, features))
    steps = (
        g.constant([own["step_w"], own["step_h"]], whole.dtype) if own["step_w"] and own["step_h"] else whole / cells
    )
    centres = (_cells(g, features, whole.dtype)[:, :, None] + own["offset"]) * steps
    placed = (g.concat([centres] * 2, -1) + corners) / g.concat([whole] * 2, 0)
    variances = g.constant(own["variances"], placed.dtype).expand(placed.shape())
    return placed.apply("Clip", 0, 1) if own["clip"] else placed, variances


@maps("yolo_box")
def _yolo_box(g: Graph, x: Wire, img_size: Wire, *, anchors: Ints, class_num: int, **attrs: Any) -> tuple[Wire, Wire]:
    count, stretch, factor = len(anchors) // 2, attrs["scale_x_y"], attrs["iou_aware_factor"]
    batch, cells = x.size(0), x.sizes(2)
    fields = x[:, count * attrs["iou_aware"] :].reshape(batch, count, 5 + class_num, *cells).moveaxis(2, -1)
    gates = fields.apply("Sigmoid")
    confidence = gates[..., 4:5]
    if attrs["iou_aware"]:
        confidence = confidence.apply("Pow", 1 - factor) * x[:, :count, ..., None].apply("Sigmoid").apply("Pow", factor)
    whole = img_size.flip(1).cast(x.dtype).unsqueeze(1, 2, 3)
    cell = whole / g.vector(cells[::-1]).cast(x.dtype)
    centres = (gates[..., :2] * stretch + (_cells(g, x, x.dtype) - (stretch - 1) / 2)) * cell
    priors = g.constant(np.reshape(anchors, (count, 1, 1, 2)) / (2 * attrs["downsample_ratio"]), x.dtype)
    reach = fields[..., 2:4].apply("Exp") * (priors * cell)
    low, high = centres - reach, centres + reach
    boxes = g.concat([low.at_least(0), high.at_most(whole - 1)] if attrs["clip_bbox"] else [low, high], -1)
    is_unsure = confidence < attrs["conf_thresh"]
    scores = is_unsure.choose(0, confidence) * gates[..., 5:]
    return is_unsure.choose(0, boxes).reshape(batch, -1, 4), scores.reshape(batch, -1, class_num)


@maps("distribute_fpn_proposals")
def _distribute(
    g: Graph, rois: Wire, rois_num: Wire | None, *, min_level: int, max_level: int, **attrs: Any
) -> tuple[list[Wire], list[Wire], Wire]:
    """The levels are found by comparing with powers of 2, so that no logarithm has to be rounded."""
    scales = areas(rois, int(attrs["pixel_offset"])).apply("Sqrt") / attrs["refer_scale"] + 1e-6
    edges = [2.0 ** (level - attrs["refer_level"]) for level in range(min_level + 1, max_level + 1)]
    levels = (scales[:, None] >= g.constant(edges, rois.dtype)).sum(1)
    sizes = rois.size(0) if rois_num is None else rois_num.flat()
    is_in_image = g.arange(sizes.size(0))[:, None].equals(owners(g, sizes, rois.size(0)))
    members = [levels.equals(level) for level in range(len(edges) + 1)]
    counts = [(is_in_image & member).sum(1) for member in members]
    places = levels.top(largest=False)[1].top(largest=False)[1]
    return [rois.compress(member) for member in members], counts, places[:, None]
