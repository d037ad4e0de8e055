"""Interpolation: a Resize where that is known to sample as Paddle does, and else Paddle's own formula."""

from __future__ import annotations

from typing import Any

from pirc.interp.kernels.registry import channel_axis
from pirc.interp.kernels.resizing import repeats_pixels, samples_first_pixel
from pirc.ir import DType
from pirc.ops.dims import UNKNOWN, Dim, least
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Listed, items, maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Size, Wire, are_same, size_in

_FLOAT = DType.FLOAT32  # Paddle computes positions in it, and a nearest neighbour can depend on the last bit


@maps("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp interp_antialias")
def _interpolate(
    g: Graph, x: Wire, out_size: Wire | None, size_tensor: Listed | None, scale_tensor: Wire | None, **attrs: Any
) -> Wire:
    channels = channel_axis(attrs["data_format"])
    x = x.moveaxis(channels, 1)
    rank, stated = x.rank - 2, out_size if size_tensor is None else size_tensor
    scales = g.constant(attrs["scale"], _FLOAT) if scale_tensor is None else scale_tensor.cast(_FLOAT).flat()
    is_scaled = size_tensor is None and (scales.array is None or (scales.array.size and scales.array.min() > 0))
    factors = [scales.expand([rank])[axis : axis + 1] for axis in range(rank)] if is_scaled else None
    counts: list[Size] = items(
        [attrs[name] for name in ("out_d", "out_h", "out_w")[-rank:]] if stated is None else stated
    )
    if stated is None and factors:
        counts = [(x.size(axis).cast(_FLOAT) * factor).cast(DType.INT64) for axis, factor in enumerate(factors, 2)]
    inferred = g.result.dims[1:-1] if channels == -1 else g.result.dims[2:]
    dims = [size_in(count) if size is UNKNOWN else size for size, count in zip(inferred, counts, strict=True)]
    if are_same(dims, x.dims[2:]):
        return x.moveaxis(1, channels)  # Paddle copies the image, whatever the scale
    if not x.dtype.is_float and attrs["interp_method"] != "nearest":
        raise Unmappable("it truncates to integers what it has rounded")
    attrs["antialias"] = attrs.get("antialias") or "antialias" in g.source.name
    is_plain = x.dtype in (_FLOAT, DType.FLOAT16) and not attrs["antialias"] and not (factors and stated is not None)
    resized = _resize(g, x, counts, dims, factors, attrs) if is_plain else None
    return (resized or _by_formula(g, x, counts, factors, attrs)).moveaxis(1, channels)


def _whole_factors(sizes: tuple[Dim, ...], dims: list[Dim], factors: list[Wire] | None) -> list[int]:
    """Return the factor by which each axis grows, or an empty list unless all are whole numbers."""
    found = [count // size if size else UNKNOWN for size, count in zip(sizes, dims, strict=True)]
    whole = [n for n, size, count in zip(found, sizes, dims, strict=True) if isinstance(n, int) and n * size == count]
    if factors:
        given = [0.5 if each.array is None else each.array.item() for each in factors]
        whole = [int(each) for each in given if each % 1 == 0]
    return whole if len(whole) == len(sizes) and min(whole) > 0 else []


def _resize(
    g: Graph, x: Wire, counts: list[Size], dims: list[Dim], factors: list[Wire] | None, attrs: dict[str, Any]
) -> Wire | None:
    method, corners = attrs["interp_method"], attrs["align_corners"]
    whole = _whole_factors(x.dims[2:], dims, factors)
    has_many = all(least(size) > 1 for size in dims) or (bool(whole) and min(whole) > 1)
    layout: dict[str, Any]
    if method == "nearest":
        if corners or not whole or not all(map(repeats_pixels, whole, dims)):
            return None
        layout = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    else:
        if method == "bicubic" and not (corners or has_many):
            return None
        # For a result of one pixel, `half_pixel` samples the middle of the axis, and the other mode its start.
        centred = (
            "half_pixel" if has_many or not samples_first_pixel(method, g.paddle_version) else "pytorch_half_pixel"
        )
        is_centred = method == "bicubic" or attrs["align_mode"] == 0
        placing = "align_corners" if corners else centred if is_centred else "asymmetric"
        layout = {"mode": "cubic" if method == "bicubic" else "linear", "coordinate_transformation_mode": placing}
    if whole or factors:
        scales = g.concat([g.constant([1, 1, *whole], _FLOAT), *([] if whole else factors or [])], 0)
        return g.op("Resize", x, None, scales, dims=(*x.dims[:2], *dims), **layout)
    if g.opset >= 18:
        return g.op(
            "Resize", x, None, None, g.vector(counts), dims=(*x.dims[:2], *dims), axes=[*range(2, x.rank)], **layout
        )
    return g.op("Resize", x, None, None, g.vector([*x.sizes(0, 2), *counts]), dims=(*x.dims[:2], *dims), **layout)


def _cubic(distance: Wire, slope: float) -> Wire:
    near = (distance * (slope + 2) - (slope + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * slope
    return (distance <= 1).choose(near, (distance < 2).choose(far, 0))


def _taps(g: Graph, size: Wire, places: Wire, ratio: Wire, attrs: dict[str, Any]) -> tuple[Wire, Wire]:
    """Return the positions and the weights of the pixels that are blended, with a row for each neighbour."""
    is_cubic, last = attrs["interp_method"] == "bicubic", size - 1
    if attrs["antialias"]:
        centres, width = (places + 0.5) * ratio, ratio.at_least(1)
        reach = (width * (1 + is_cubic)).apply("Floor") + 1
        positions = centres.apply("Floor") + (g.arange(reach * 2 + 1, _FLOAT) - reach)[:, None]
        distance = abs(positions + 0.5 - centres) / width
        weights = _cubic(distance, -0.5) if is_cubic else (1 - distance).at_least(0)
        weights = ((positions >= 0) & (positions < size)).choose(weights, 0)
        return positions.at_least(0).at_most(last), weights / weights.sum(0)
    is_centred = not attrs["align_corners"] and (is_cubic or attrs["align_mode"] == 0)
    sources = (places + 0.5) * ratio - 0.5 if is_centred else places * ratio
    sources = sources if is_cubic else sources.at_least(0).at_most(last)
    positions = sources.apply("Floor") + g.constant([[-1], [0], [1], [2]] if is_cubic else [[0], [1]], _FLOAT)
    distance = abs(sources - positions)
    return positions.at_least(0).at_most(last), _cubic(distance, -0.75) if is_cubic else 1 - distance


def _by_formula(g: Graph, x: Wire, counts: list[Size], factors: list[Wire] | None, attrs: dict[str, Any]) -> Wire:
    result, corners = x, attrs["align_corners"]
    for axis in reversed(range(2, x.rank)):
        size, count = x.size(axis).cast(_FLOAT), g.vector([counts[axis - 2]]).cast(_FLOAT)
        ratio = (size - 1) / (count - 1) if corners else 1 / factors[axis - 2] if factors else size / count
        places = g.arange(counts[axis - 2], _FLOAT)
        if attrs["interp_method"] == "nearest":
            sources = places * (count.equals(1).choose(0, ratio) if corners else ratio) + 0.5 * corners
            result = result.take(sources.at_most(size - 1).cast(DType.INT64), axis)
        else:
            if corners or (samples_first_pixel(attrs["interp_method"], g.paddle_version) and not attrs["antialias"]):
                ratio = count.equals(1).choose(0, ratio)
            positions, weights = _taps(g, size, places, ratio, attrs)
            weights = weights.cast(x.dtype).unsqueeze(*range(2, x.rank - axis + 1))
            result = (result.take(positions.cast(DType.INT64), axis) * weights).sum(axis)
    differs = (~g.vector(x.sizes(2)).equals(g.vector(counts))).any(0)
    may_be_copied = (factors or attrs["interp_method"] == "bicubic") and any(not isinstance(n, int) for n in x.dims[2:])
    return g.branch(differs, lambda: [result], lambda: [x])[0] if may_be_copied else result
