"""Products, convolutions and norms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from pirc.analysis.effects import uses_running_statistics
from pirc.interp.kernels.convolution import padding_pairs
from pirc.interp.kernels.registry import channel_axis
from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Listed, items, maps, number_in
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire


@maps("matmul bmm mv")
def _matmul(g: Graph, x: Wire, y: Wire, *, transpose_x: bool = False, transpose_y: bool = False) -> Wire:
    swaps = transpose_x and x.rank > 1, transpose_y and y.rank > 1
    is_plain = x.rank == y.rank == 2 and x.dtype.is_float and x not in g.unranked
    if is_plain and any(swaps):
        dims = x.dims[swaps[0]], y.dims[not swaps[1]]
        return g.op("Gemm", x, y, dims=dims, transA=int(swaps[0]), transB=int(swaps[1]))
    x, y = (each.moveaxis(-1, -2) if swap else each for each, swap in zip((x, y), swaps, strict=True))
    return g.op("MatMul", x, y, dims=g.result.dims)


@maps("einsum")
def _einsum(g: Graph, x: list[Wire], *, equation: str) -> Wire:
    """The labels are renamed if need be, since ONNX Runtime accepts only lower-case letters."""
    letters = sorted(set(re.findall("[A-Za-z]", equation)))
    renamed = equation.translate({ord(letter): chr(ord("a") + place) for place, letter in enumerate(letters)})
    return g.op("Einsum", *x, equation=(equation if equation.islower() else renamed).replace(" ", ""))


def known(dims: Sequence[Any], what: str) -> list[int]:
    """Return sizes that an attribute needs as numbers, or raise Unmappable if one is open."""
    if not all(isinstance(size, int) for size in dims):
        raise Unmappable(f"{what} is known only at run time")
    return list(dims)


def pads_of(pairs: Sequence[tuple[int, int]]) -> list[int]:
    """List paddings in ONNX's order: first those before each axis, and then those after."""
    return [pair[side] for side in (0, 1) for pair in pairs]


def _window(weights: Wire, padding_algorithm: str) -> list[int]:
    """Return the filter's sizes. Only SAME padding depends on them, so otherwise an open size counts as 1."""
    if padding_algorithm == "SAME":
        return known(weights.dims[2:], "the size of its filter")
    return [size if isinstance(size, int) else 1 for size in weights.dims[2:]]


def _layout(weights: Wire, attrs: dict[str, Any]) -> dict[str, Any]:
    is_known = all(isinstance(size, int) for size in weights.dims[2:])
    dilations = [1] * (weights.rank - 2) if attrs["padding_algorithm"] == "SAME" else list(attrs["dilations"])
    shape = {"kernel_shape": list(weights.dims[2:])} if is_known else {}
    return {**shape, "strides": list(attrs["strides"]), "dilations": dilations, "group": attrs["groups"]}


@maps("conv2d depthwise_conv2d conv3d")
def _conv(g: Graph, x: Wire, weights: Wire, *, data_format: str, **attrs: Any) -> Wire:
    x, strides, algorithm = x.moveaxis(channel_axis(data_format), 1), attrs["strides"], attrs["padding_algorithm"]
    window, layout = _window(weights, algorithm), _layout(weights, attrs)
    sizes = [size if isinstance(size, int) else 0 for size in x.dims[2:]]
    if algorithm == "SAME" and any(not size and stride > 1 for size, stride in zip(sizes, strides, strict=True)):
        layout["auto_pad"] = "SAME_UPPER"
    else:
        pairs = padding_pairs([size or 1 for size in sizes], window, strides, attrs["paddings"], algorithm)
        for axis, (before, after) in enumerate(pairs):
            # Paddle's division rounds towards zero, so a window that overhangs by less than a stride still counts.
            overhang = (window[axis] - 1) * layout["dilations"][axis] + 1 - (before + sizes[axis] + after)
            pairs[axis] = before, after + overhang * (sizes[axis] > 0 and 0 < overhang < strides[axis])
        layout["pads"] = pads_of(pairs)
    dims = (x.dims[0], weights.dims[0], *[UNKNOWN] * len(window))
    return g.op("Conv", x, weights, dims=dims, **layout).moveaxis(1, channel_axis(data_format))


@maps("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def _conv_transpose(g: Graph, x: Wire, weights: Wire, output_size: Listed, *, data_format: str, **attrs: Any) -> Wire:
    """Paddle's result is a range of the full transposed convolution, extended with zeros at its end."""
    x, strides, algorithm = x.moveaxis(channel_axis(data_format), 1), attrs["strides"], attrs["padding_algorithm"]
    window, layout, wanted = _window(weights, algorithm), _layout(weights, attrs), items(output_size)
    pairs = padding_pairs([1] * len(window), window, strides, attrs["paddings"], algorithm)
    extras = attrs["output_padding"] or [0] * len(window)
    befores, afters, ends = list[Wire](), list[Wire](), list[Wire]()
    for axis, stride in enumerate(strides):
        size, (before, after) = x.size(axis + 2), (g.vector([width]) for width in pairs[axis])
        reach = (size - 1) * stride + ((weights.size(axis + 2) - 1) * layout["dilations"][axis] + 1)
        if algorithm == "SAME" and stride > 1:  # Paddle works the padding out from the smaller image
            total = (window[axis] - 1 - (size - 1) % stride).at_least(0)
            before, after = total / 2, total - total / 2
        ends.append(before + wanted[axis] if wanted else reach - (after - extras[axis]))
        afters.append(reach - ends[-1] if wanted else after - extras[axis])
        befores.append(before)
    low, high = ([number_in(width) for width in side] for side in (befores, afters))
    dims = (x.dims[0], weights.dims[1] * attrs["groups"], *[UNKNOWN] * len(window))
    if None not in (*low, *high) and all(-width < stride for width, stride in zip(high, strides, strict=True)):
        layout["pads"] = [*low, *(max(width, 0) for width in high)]
        layout |= {"output_padding": [max(-width, 0) for width in high]} if min(high) < 0 else {}
        result = g.op("ConvTranspose", x, weights, dims=dims, **layout)
    else:
        whole = g.op("ConvTranspose", x, weights, dims=dims, **layout)
        whole = whole.pad([(0, max(pair)) for pair in zip(strides, extras, strict=True)])
        result = whole.sliced({axis: (*span, 1) for axis, span in enumerate(zip(befores, ends, strict=True), 2)})
    return result.moveaxis(1, channel_axis(data_format))


def _factors(g: Graph, sizes: Sequence[Any], dtype: DType, scale: Wire | None, bias: Wire | None) -> list[Wire]:
    return [
        g.full(sizes, neutral, dtype) if given is None else given.cast(dtype).reshape(*sizes)
        for given, neutral in ((scale, 1), (bias, 0))
    ]


def _affine(x: Wire, scale: Wire | None, bias: Wire | None) -> Wire:
    x = x if scale is None else x * scale.cast(x.dtype).along(1, x.rank)
    return x if bias is None else x + bias.cast(x.dtype).along(1, x.rank)


def _standardised(x: Wire, axes: Sequence[int], epsilon: float) -> Wire:
    centred = x - x.reduce("Mean", axes, True)
    return centred / (centred.apply("Pow", 2).reduce("Mean", axes, True) + epsilon).apply("Sqrt")


def _widened(x: Wire, *others: Wire | None) -> Wire:
    """Paddle keeps the weights and the statistics of a float16 norm in float32."""
    is_mixed = any(other is not None and other.dtype is not x.dtype for other in others) or not others
    return x.cast(DType.FLOAT32) if x.dtype is DType.FLOAT16 and is_mixed else x


@maps("batch_norm")
def _batch_norm(
    g: Graph, x: Wire, mean: Wire, variance: Wire, scale: Wire | None, bias: Wire | None, **attrs: Any
) -> tuple[Wire, ...]:
    axis, epsilon = channel_axis(attrs["data_format"]), float(attrs["epsilon"])
    if not uses_running_statistics(g.source.attrs.get):
        x = _widened(x).moveaxis(axis, 1)
        others, kept = [0, *range(2, x.rank)], attrs["momentum"]
        spread = (x - x.reduce("Mean", others, True)).apply("Pow", 2).reduce("Mean", others)
        moved = [old * kept + new * (1 - kept) for old, new in ((mean, x.reduce("Mean", others)), (variance, spread))]
        return _affine(_standardised(x, others, epsilon), scale, bias).moveaxis(1, axis), *moved
    x = _widened(x, mean).moveaxis(axis, 1)
    operands = [*_factors(g, mean.sizes(), x.dtype, scale, bias), mean.cast(x.dtype), variance.cast(x.dtype)]
    return x.apply("BatchNormalization", *operands, epsilon=epsilon).moveaxis(1, axis), mean, variance


@maps("layer_norm")
def _layer_norm(
    g: Graph, x: Wire, scale: Wire | None, bias: Wire | None, *, epsilon: float, begin_norm_axis: int
) -> Wire:
    begin = begin_norm_axis % x.rank
    if begin == x.rank - 1 and (given := scale or bias):
        sizes = [given.count()]
    else:
        sizes = [x.size(axis) for axis in range(begin, x.rank)]
    x = _widened(x, scale, bias) if g.opset >= 17 else _widened(x)
    factor, shift = _factors(g, sizes, x.dtype, scale, bias)
    if g.opset < 17 or x.dtype is DType.FLOAT64:
        return _standardised(x, range(begin - x.rank, 0), epsilon) * factor + shift
    return x.apply("LayerNormalization", factor, shift, axis=begin - x.rank, epsilon=float(epsilon))


def _per_instance(g: Graph, x: Wire, scale: Wire | None, bias: Wire | None, epsilon: float) -> Wire:
    if x.dtype is DType.FLOAT64:
        return _affine(_standardised(x, range(2, x.rank), epsilon), scale, bias)
    return x.apply("InstanceNormalization", *_factors(g, x.sizes(1, 2), x.dtype, scale, bias), epsilon=float(epsilon))


@maps("instance_norm")
def _instance_norm(g: Graph, x: Wire, scale: Wire | None, bias: Wire | None, *, epsilon: float) -> Wire:
    added = [2] * (x.rank == 2)
    return _per_instance(g, _widened(x).unsqueeze(*added), scale, bias, epsilon).squeeze(*added)


@maps("group_norm")
def _group_norm(
    g: Graph, x: Wire, scale: Wire | None, bias: Wire | None, *, epsilon: float, groups: int, data_format: str
) -> Wire:
    x = _widened(x).moveaxis(channel_axis(data_format), 1)
    # A -1 saves nodes where sizes are open, but stands for nothing in an empty batch.
    is_rest = not g.may_vanish(x.dims[0]) and any(isinstance(size, Wire) for size in x.sizes(1))
    length = -1 if is_rest else g.product(x.sizes(1)) / groups
    standard = _per_instance(g, x.reshape(x.size(0), groups, length), None, None, epsilon).reshape(*x.sizes())
    return _affine(standard, scale, bias).moveaxis(1, channel_axis(data_format))
