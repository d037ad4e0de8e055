"""Reading an image at computed places: grids, deformed filters and regions."""

from __future__ import annotations

from typing import Any

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.elementwise import round_half_away
from pirc.translate.onnx.ops.layers import known
from pirc.translate.onnx.ops.shape import owners
from pirc.translate.onnx.registry import Listed, items, maps
from pirc.translate.onnx.wires import Wire


@maps("grid_sample")
def _grid_sample(g: Graph, x: Wire, grid: Wire, *, mode: str, padding_mode: str, align_corners: bool) -> Wire:
    g.require(20 if x.rank > 4 else 16)
    mode = "linear" if mode == "bilinear" and g.opset >= 20 else mode
    dims = (*x.dims[:2], *grid.dims[1:-1])
    return g.op(
        "GridSample", x, grid, dims=dims, mode=mode, padding_mode=padding_mode, align_corners=int(align_corners)
    )


@maps("affine_grid")
def _affine_grid(g: Graph, theta: Wire, output_shape: Listed, *, align_corners: bool) -> Wire:
    sizes = items(output_shape)[2:]
    rank = len(sizes)
    columns = theta.unsqueeze(*range(1, rank + 1))
    grid = columns[..., rank]
    for axis, size in enumerate(sizes):
        count = g.vector([size]).cast(theta.dtype)
        line = g.arange(size, theta.dtype) * 2 / (count - 1).at_least(1) - 1
        line = line if align_corners else line * ((count - 1) / count)
        grid = grid + line.along(axis + 1, rank + 2) * columns[..., rank - 1 - axis]
    return grid


@maps("deformable_conv")
def _deformable_conv(g: Graph, x: Wire, offset: Wire, weights: Wire, mask: Wire | None, **attrs: Any) -> Wire:
    """This uses GridSample and MatMul, since only the newest runtimes have DeformConv."""
    g.require(16)
    filters, depth, *window = known(weights.dims, "the size of its filter")
    groups, parts, taps = attrs["groups"], attrs["deformable_groups"], window[0] * window[1]
    batch, height, width = x.size(0), offset.size(2), offset.size(3)
    shifts = offset.reshape(batch * parts, taps, 2, height, width)
    coordinates = []
    for axis, size in enumerate((height, width)):
        in_window = [divmod(tap, window[1])[axis] * attrs["dilations"][axis] for tap in range(taps)]
        starts = g.constant(in_window, x.dtype).along(0, 3) + (0.5 - attrs["paddings"][axis])
        centres = starts + (g.arange(size, x.dtype) * attrs["strides"][axis]).along(axis + 1, 3)
        coordinates.append((shifts[:, :, axis] + centres) * (2 / x.size(axis + 2).cast(x.dtype)) - 1)
    grid = g.stack(coordinates[::-1], -1).reshape(batch * parts, taps, height * width, 2)
    images = x.reshape(batch * parts, depth * groups // parts, *x.sizes(2))
    columns = _grid_sample(g, images, grid, mode="bilinear", padding_mode="zeros", align_corners=False)
    if mask is not None:
        columns = columns * mask.reshape(batch * parts, 1, taps, height * width)
    columns = columns.reshape(batch, groups, depth * taps, height * width)
    return (weights.reshape(groups, filters // groups, depth * taps) @ columns).reshape(batch, filters, height, width)


def _images(g: Graph, boxes: Wire, boxes_num: Wire | None) -> Wire:
    """The image that each box belongs to."""
    return g.full([boxes.size(0)], 0, DType.INT64) if boxes_num is None else owners(g, boxes_num, boxes.size(0))


@maps("roi_align")
def _roi_align(g: Graph, x: Wire, boxes: Wire, boxes_num: Wire | None, *, aligned: bool, **attrs: Any) -> Wire:
    g.require(16 if aligned else 0)
    placing: dict[str, Any] = {"coordinate_transformation_mode": "half_pixel" if aligned else "output_half_pixel"}
    return g.op(
        "RoiAlign",
        x,
        boxes,
        _images(g, boxes, boxes_num),
        dims=g.result.dims,
        output_height=attrs["pooled_height"],
        output_width=attrs["pooled_width"],
        sampling_ratio=max(attrs["sampling_ratio"], 0),
        spatial_scale=float(attrs["spatial_scale"]),
        **(placing if g.opset >= 16 else {}),
    )


@maps("roi_pool")
def _roi_pool(g: Graph, x: Wire, boxes: Wire, boxes_num: Wire | None, *, spatial_scale: float, **attrs: Any) -> Wire:
    regions = g.concat([_images(g, boxes, boxes_num).cast(boxes.dtype)[:, None], boxes], 1)
    bins = [attrs["pooled_height"], attrs["pooled_width"]]
    return g.op("MaxRoiPool", x, regions, dims=g.result.dims, pooled_shape=bins, spatial_scale=float(spatial_scale))


@maps("psroi_pool")
def _psroi_pool(g: Graph, x: Wire, boxes: Wire, boxes_num: Wire | None, *, spatial_scale: float, **attrs: Any) -> Wire:
    """Each bin averages a map of its own, over the pixels that it touches."""
    bins = attrs["output_channels"], attrs["pooled_height"], attrs["pooled_width"]
    corners = (round_half_away(boxes) + g.constant([0, 0, 1, 1], boxes.dtype)) * spatial_scale
    shares = []
    for axis in (0, 1):
        start, count, pixels = corners[:, 1 - axis, None], bins[axis + 1], g.arange(x.size(axis + 2), x.dtype)
        extent = (corners[:, 3 - axis, None] - start).at_least(0.1)
        edges = (g.arange(count + 1, x.dtype) * (extent / count) + start)[..., None]
        inside = ((pixels >= edges[:, :-1].apply("Floor")) & (pixels < edges[:, 1:].apply("Ceil"))).cast(x.dtype)
        shares.append(inside / inside.sum(-1, keepdims=True).at_least(1))
    images = _images(g, boxes, boxes_num)

    def step(box: Wire, _: list[Wire]) -> tuple[None, list[Wire]]:
        own = x.take(images.take(box)).reshape(*bins, *x.sizes(2))
        rows, columns = shares[0].take(box)[:, None, None], shares[1].take(box)[..., None]
        return None, [(rows @ own @ columns).squeeze(-1, -2)]

    return g.loop(boxes.size(0), None, [], step)[0].reshape(boxes.size(0), *bins)
