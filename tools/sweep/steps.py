"""Each step applies one kind of op to a value, with attributes and further operands drawn from all that it takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pirc.ir import DType, Value
from tools.sweep.graph import Graph, Size, dtype_of, rank_of, require, shape_of

Step = Callable[[Graph, Value], Value]
STEPS: dict[str, Step] = {}
CHANNELS = (1, 2, 3, 4, 4, 6, 8, 16, 20, 32)


def step(function: Step) -> Step:
    STEPS[function.__name__.removeprefix("_")] = function
    return function


def _axis(g: Graph, x: Value, extra: int = 0) -> int:
    require(rank_of(x) + extra)
    return g.dice.randrange(rank_of(x) + extra) - (rank_of(x) + extra) * g.chance(0.3)


def _axes(g: Graph, x: Value) -> list[int]:
    chosen = g.dice.sample(range(rank_of(x)), min(rank_of(x), g.pick(1, 1, 2, 3)))
    return [axis - rank_of(x) * g.chance(0.2) for axis in (sorted(chosen) if g.chance(0.7) else chosen)]


def _other(g: Graph, sizes: Sequence[Size], x: Value, shape: Sequence[int] | None = None) -> Value:
    """A further operand: a weight, a constant, an input, something computed, or an earlier value of that shape."""
    dtype, is_fixed = dtype_of(x), all(first == second > 0 for first, second in sizes)
    earlier = [
        each for each, (a, _) in g.contents.items() if isinstance(a, np.ndarray) and a.ndim > 1 and each is not x
    ]
    earlier = [each for each in earlier if g.sizes(each) == list(sizes) and dtype_of(each) is dtype]
    if earlier and g.chance(0.5):
        return g.pick(*earlier)
    if is_fixed and g.chance(0.6):
        fixed = [first for first, _ in sizes]
        if g.chance(0.15):
            return g.full(2, dtype, fixed)
        return g.op("reshape", g.weight([math.prod(fixed)], dtype), fixed) if g.chance(0.3) else g.weight(fixed, dtype)
    value = g.input(sizes, dtype, shape)
    if dtype is DType.FLOAT32 and len(sizes) == 4 and shape_of(value)[1] > 0 and g.chance(0.3):
        return _pointwise(g, value)
    return g.op(g.pick("tanh", "sin"), value) if dtype.is_float and g.chance(0.4) else value


def _pointwise(g: Graph, x: Value) -> Value:
    channels = shape_of(x)[1]
    groups = g.pick(1, channels, channels // 4 if channels % 4 == 0 else 1)
    return g.op("conv2d", x, g.weight([channels, channels // groups, 1, 1], dtype_of(x), 0.5), groups=groups)


def _broadcast_with(g: Graph, x: Value) -> Value:
    """In either direction, or both, and perhaps only at run time."""
    sizes, shape, way = g.sizes(x), list(shape_of(x)), g.pick("same", "same", "channel", "last", "some", "any", "one")
    if way == "channel":
        sizes = [size if axis == 1 else (1, 1) for axis, size in enumerate(sizes)][g.pick(0, 0, 1) :]
    elif way == "last":
        sizes = [*[(1, 1)] * g.pick(0, 0, 1), *sizes[-1:]]
    elif way == "one":
        sizes = [(1, 1)] * g.pick(0, 1, len(sizes))
    elif way in ("some", "any"):
        sizes = [g.pick(size, size, (1, 1), (size[0], 1) if open_ < 0 else size) for size, open_ in zip(sizes, shape)]  # noqa: B905
        sizes = sizes[g.pick(0, 0, 1, 2) :]
    if way == "any":
        sizes = [(2, 2)] * g.pick(0, 1) * (len(sizes) == len(shape)) + [
            (3, 3) if size == own == (1, 1) else size
            for size, own in zip(sizes, g.sizes(x)[-len(sizes) :])  # noqa: B905
        ]
    return _other(g, sizes, x, shape if way == "same" else None)


def _binary(name: str, g: Graph, x: Value) -> Value:
    a, b = g.pick(*[(x, other := x if g.chance(0.05) else _broadcast_with(g, x))] * 2, (other, x))
    if name == "divide":
        require(dtype_of(x).is_float)
        if any((np.abs(array) < 0.05).any() for array in g.contents[b]):
            b = g.op("exp", g.op("sin", b))
    return g.op(name, a, b)


for _name in ("add", "subtract", "multiply", "divide", "maximum"):
    STEPS[_name] = partial(_binary, _name)


def _unary(name: str, choices: dict[str, Sequence[Any]], g: Graph, x: Value) -> Value:
    if name == "sqrt":
        x = x if all((array > 0.01).all() for array in g.contents[x]) else g.op("exp", x)
    if name == "round":
        require(all((np.abs(array * 10 % 1 - 0.5) > 1e-3).all() for array in g.contents[x]))
        require(all((np.abs(array % 1 - 0.5) > 1e-4).all() for array in g.contents[x]))
    require(name != "exp" or dtype_of(x).is_float)
    return g.op(name, x, **{key: g.pick(*options) for key, options in choices.items()})


_UNARY: dict[str, dict[str, Sequence[Any]]] = {
    **dict.fromkeys("abs exp hardswish relu relu6 sigmoid sqrt swish tanh silu sin square assign".split(), {}),  # noqa: RUF024, SIM905
    "elu": {"alpha": (1.0, 0.5, -0.5)},
    "gelu": {"approximate": (False, True)},
    "hardsigmoid": {"slope": (0.2, 1 / 6, -0.3), "offset": (0.5, 0.3)},
    "leaky_relu": {"negative_slope": (0.1, 0.0, -0.3, 1.5)},
    "mish": {"lambda": (20.0,)},
    "round": {"decimals": (0, 0, 1)},
    "softplus": {"beta": (1.0, 1.0, 2.5, -1.0), "threshold": (20.0, 20.0, 0.5)},
}
for _name, _choices in _UNARY.items():
    STEPS[_name] = partial(_unary, _name, _choices)


@step
def _scale(g: Graph, x: Value) -> Value:
    factor = g.pick(2.0, 0.5, 3.0, -1.0, 1.0, 0.0) if dtype_of(x).is_float else g.pick(2.0, 1.0, -1.0)
    given = g.input([(1, 1)], DType.FLOAT32) if g.chance(0.1) and dtype_of(x).is_float else factor
    return g.op("scale", x, given, bias=g.pick(0.0, 0.0, 0.0, 1.0, 1e-7), bias_after_scale=g.pick(True, True, False))


@step
def _clip(g: Graph, x: Value) -> Value:
    low, high = g.pick((-0.5, 0.7), (0.0, 6.0), (0.25, 100.0), (-3.0, -1.0), (1.0, 1.0))
    require(dtype_of(x).is_float or (low, high) != (-0.5, 0.7))
    if g.chance(0.15):
        return g.op("clip", x, low, g.op("exp", g.op("abs", g.input([(1, 1)], DType.FLOAT32))))
    return g.op("clip", x, low, high)


@step
def _cast(g: Graph, x: Value) -> Value:
    dtype = g.pick(DType.FLOAT32, DType.FLOAT64, DType.INT32, DType.INT64, DType.BOOL, DType.UINT8, DType.INT8)
    if dtype_of(x).is_float and not dtype.is_float:
        require(all((np.abs(array - np.rint(array)) > 1e-4).all() for array in g.contents[x]))
        require(dtype is not DType.UINT8 or all((array > 0).all() and (array < 255).all() for array in g.contents[x]))
        require(dtype is not DType.INT8 or all((np.abs(array) < 127).all() for array in g.contents[x]))
    return g.op("cast", x, dtype=dtype)


@step
def _dropout(g: Graph, x: Value) -> Value:
    mode = g.pick("upscale_in_train", "downgrade_in_infer")
    return g.op("dropout", x, None, 0.25, is_test=True, mode=mode, seed=0, fix_seed=False)


def _format(g: Graph, x: Value) -> tuple[str, int]:
    """The data_format, and the number of channels."""
    is_last = g.chance(0.2)
    channels = shape_of(x)[-1 if is_last else 1]
    require(channels > 0)
    return [["NCHW", "NHWC"], ["NCDHW", "NDHWC"]][rank_of(x) == 5][is_last], channels


def _window(g: Graph, count: int, is_plain: bool) -> dict[str, Any]:
    paddings = [g.pick(0, 0, 1, 1, 2, 3) for _ in range(count * g.pick(1, 1, 2))]
    return {
        "strides": tuple(g.pick(1, 1, 2, 3) for _ in range(count)) if not is_plain else (1,) * count,
        "paddings": tuple(paddings) if not is_plain else (g.pick(0, 1),) * count,
        "padding_algorithm": g.pick(*["EXPLICIT"] * 5, "SAME", "VALID"),
    }


def _convolution(name: str, g: Graph, x: Value) -> Value:
    count = 3 if name == "conv3d" else 2
    require(rank_of(x) == count + 2)
    data_format, channels = _format(g, x)
    divisors = [groups for groups in (1, 1, 1, 2, 4, channels) if channels % groups == 0]
    groups = channels if name.startswith("depthwise") else g.pick(*divisors)
    width, is_plain = groups * g.pick(1, 1, 2, 4, *[g.pick(*CHANNELS)] * 3 * (groups == 1)), g.chance(0.5)
    kernel = [g.pick(1, 3)] * count if is_plain else [g.pick(1, 2, 3, 3, 5) for _ in range(count)]
    attrs: dict[str, Any] = _window(g, count, is_plain) | {"groups": groups, "data_format": data_format}
    attrs["dilations"] = tuple(1 if is_plain else g.pick(1, 1, 2) for _ in range(count))
    shape = [channels, width // groups, *kernel] if "transpose" in name else [width, channels // groups, *kernel]
    weight = g.weight(shape, dtype_of(x), (channels // groups * math.prod(kernel)) ** -0.5)
    if g.chance(0.1):
        weight = g.op("multiply", weight, g.input([], dtype_of(x)))
    if "transpose" not in name:
        return g.op(name, x, weight, **attrs)
    extra = tuple(g.dice.randrange(stride) for stride in attrs["strides"]) if g.chance(0.3) else ()
    return g.op(name, x, weight, [], output_padding=extra, **attrs)


for _name in ("conv2d", "depthwise_conv2d", "conv3d", "conv2d_transpose"):
    STEPS[_name] = partial(_convolution, _name)


@step
def _bias(g: Graph, x: Value) -> Value:
    """As `paddle.nn` adds one."""
    require(rank_of(x) >= 2)
    is_last = rank_of(x) < 4 or (x.op is not None and str(x.op.attrs.get("data_format")).endswith("C"))
    is_last |= x.op is not None and x.op.name == "pd_op.matmul"
    bias = g.weight([shape_of(x)[-1 if is_last else 1]], dtype_of(x))
    if is_last and rank_of(x) < 4:
        return g.op("add", x, bias)
    ones = [1] * (rank_of(x) - 2)
    return g.op("add", x, g.op("reshape", bias, [1, *ones, -1] if is_last else [1, -1, *ones]))


@step
def _batch_norm(g: Graph, x: Value) -> Value:
    require(2 <= rank_of(x) <= 5)
    data_format = g.pick("NCHW", "NCHW", "NCHW", "NHWC")
    if x.op is not None and x.op.attrs.get("data_format") in ("NCHW", "NHWC") and g.chance(0.9):
        data_format = x.op.attrs["data_format"]
    shape, dtype = [shape_of(x)[1 if data_format == "NCHW" else -1]], dtype_of(x)
    is_batch = g.chance(0.12) and all(array.size >= 4 * shape[0] for array in g.contents[x])
    state = [g.weight(shape, dtype), g.weight(shape, dtype, is_positive=True)]
    affine = [None if g.chance(0.08) else g.weight(shape, dtype) for _ in range(2)]
    attrs = {"use_global_stats": not is_batch and g.chance(0.8), "trainable_statistics": is_batch, "is_test": True}
    attrs |= {"epsilon": g.pick(1e-5, 1e-5, 1e-3, 0.1), "momentum": 0.9, "data_format": data_format}  # type: ignore[dict-item]
    return g.op(
        "batch_norm" if is_batch else g.pick("batch_norm_", "batch_norm_", "batch_norm"), x, *state, *affine, **attrs
    )


@step
def _layer_norm(g: Graph, x: Value) -> Value:
    require(rank_of(x))
    axis = g.pick(rank_of(x) - 1, rank_of(x) - 1, g.dice.randrange(rank_of(x)))
    require(min(shape_of(x)[axis:]) > 0 and (size := math.prod(shape_of(x)[axis:])) > 2)
    require(all((array.reshape(-1, size).std(1) > 0.05).all() for array in g.contents[x]))
    affine = [None if g.chance(0.2) else g.weight([size], dtype_of(x)) for _ in range(2)]
    return g.op("layer_norm", x, *affine, epsilon=1e-5, begin_norm_axis=axis)


@step
def _group_norm(g: Graph, x: Value) -> Value:
    require(rank_of(x) == 4 and all(array.size and array[0].std() > 0.05 for array in g.contents[x]))
    data_format, channels = _format(g, x)
    affine = [g.weight([channels], dtype_of(x)) for _ in range(2)]
    return g.op("group_norm", x, *affine, epsilon=1e-2, groups=1, data_format=data_format)


@step
def _prelu(g: Graph, x: Value) -> Value:
    if rank_of(x) < 2 or g.chance(0.5):
        return g.op("prelu", x, g.weight([1], dtype_of(x)), data_format="NCHW", mode="all")
    data_format = g.pick("NCHW", "NCHW", "NHWC")
    slope = g.weight([shape_of(x)[1 if data_format == "NCHW" else -1]], dtype_of(x))
    return g.op("prelu", x, slope, data_format=data_format, mode="channel")


@step
def _softmax(g: Graph, x: Value) -> Value:
    return g.op(g.pick("softmax", "softmax", "log_softmax"), x, axis=_axis(g, x) if rank_of(x) else g.pick(0, -1))


@step
def _pool2d(g: Graph, x: Value) -> Value:
    require(rank_of(x) == 4)
    kind, is_adaptive, is_plain = g.pick("max", "avg"), g.chance(0.3), g.chance(0.3)
    attrs: dict[str, Any] = _window(g, 2, is_plain) | {
        "data_format": _format(g, x)[0],
        "global_pooling": g.chance(0.05),
    }
    window = [g.pick(1, 2, 3, 3, 4) for _ in range(2)]
    if is_adaptive:
        attrs |= {"strides": (1, 1), "paddings": (0, 0), "padding_algorithm": "EXPLICIT", "global_pooling": False}
    else:
        require(max(attrs["paddings"]) < min(window))
    attrs |= {"ceil_mode": not is_adaptive and g.chance(0.35), "exclusive": is_adaptive or g.chance(0.6)}
    return g.op("pool2d", x, window, pooling_type="avg" if is_adaptive else kind, adaptive=is_adaptive, **attrs)


@step
def _interpolate(g: Graph, x: Value) -> Value:
    require(3 <= rank_of(x) <= 5 and dtype_of(x).is_float)
    count, is_last = rank_of(x) - 2, g.chance(0.25)
    method = g.pick(
        *[["linear"], ["nearest", "nearest", "bilinear", "bilinear", "bicubic"], ["nearest", "trilinear"]][count - 1]
    )
    data_format = "NHWC" if is_last else "NCHW"  # at any rank
    sizes = dict.fromkeys(("out_d", "out_h", "out_w"), -1)
    scale = [g.pick(2.0, 2.0, 1.5, 0.5, 3.0)] * count if g.chance(0.6) else []
    if not scale:
        sizes |= {key: g.pick(2, 4, 6, 7) for key in list(sizes)[-count:]}
    aligns = method != "nearest" and g.chance(0.3)
    attrs = {"scale": tuple(scale), "interp_method": method, "align_corners": aligns, "align_mode": g.pick(0, 0, 1)}
    return g.op(f"{method}_interp", x, None, None, None, data_format=data_format, **sizes, **attrs)


@step
def _pad(g: Graph, x: Value) -> Value:
    require(rank_of(x))
    paddings = tuple(g.pick(0, 0, 0, 1, 2) for _ in range(2 * rank_of(x)))
    return g.op("pad", x, g.pick(0.0, 2.0), paddings=paddings)


@step
def _pad3d(g: Graph, x: Value) -> Value:
    require(rank_of(x) == 5)
    mode = g.pick("constant", "constant", "constant", "reflect", "replicate", "circular")
    paddings = [g.pick(0, 0, 1, 2, *[-1] * (mode == "constant" and g.chance(0.2))) for _ in range(6)]
    return g.op("pad3d", x, paddings, mode=mode, pad_value=g.pick(0.0, 2.0), data_format=g.pick("NCDHW", "NDHWC"))


@step
def _matmul(g: Graph, x: Value) -> Value:
    require(rank_of(x))
    is_first, flips = g.chance(0.7), [g.chance(0.25), g.chance(0.25)]
    sizes, own_flip, other_flip = g.sizes(x), flips[not is_first], flips[is_first]
    inner = sizes[-1] if len(sizes) == 1 or is_first != own_flip else sizes[-2]
    matrix = [inner, (width := g.pick(*CHANNELS), width)][:: 1 if is_first != other_flip else -1]
    batch = g.pick([], [], sizes[:-2], sizes[:-2], [g.pick(size, (1, 1)) for size in sizes[:-2]], [(2, 2), *sizes[:-2]])
    other = _other(g, [inner] if g.chance(0.1) else [*batch, *matrix], x)
    return g.op("matmul", *((x, other) if is_first else (other, x)), transpose_x=flips[0], transpose_y=flips[1])


@step
def _linear(g: Graph, x: Value) -> Value:
    require(rank_of(x) and shape_of(x)[-1] > 0)
    width, dtype = g.pick(*CHANNELS), dtype_of(x)
    product = g.op("matmul", x, g.weight([shape_of(x)[-1], width], dtype, shape_of(x)[-1] ** -0.5))
    return g.op("add", product, g.weight(g.pick([width], [width], [1, width]), dtype)) if g.chance(0.8) else product


@step
def _tensordot(g: Graph, x: Value) -> Value:
    require(rank_of(x) >= 2 and min(shape_of(x)[1:]) > 0)
    *lead, inner = shape_of(x)
    weight = g.op("reshape", g.weight([inner, 2, 2], dtype_of(x), inner**-0.5), [inner, 4])
    return g.op("reshape", g.op("matmul", g.op("reshape", x, [-1, inner]), weight), [*lead, 4])


@step
def _reduce(g: Graph, x: Value) -> Value:
    name, axes = g.pick("sum", "sum", "mean", "mean", "max", "min"), [] if g.chance(0.2) else _axes(g, x)
    require(dtype_of(x).is_float or name != "mean")
    attrs = {"dtype": g.pick(*[DType.UNDEFINED] * 4, DType.FLOAT64, DType.FLOAT32)} if name == "sum" else {}
    return g.op(name, x, axes, keepdim=g.chance(0.5), **attrs)


@step
def _transpose(g: Graph, x: Value) -> Value:
    rank = rank_of(x)
    perm = g.dice.sample(range(rank), rank)
    if rank > 2 and g.chance(0.4):
        perm = [0, 2, 1, *range(3, rank)]
    return g.op("transpose", x, perm=tuple(axis - rank * (axis == perm[0] and g.chance(0.15)) for axis in perm))


@step
def _reshape(g: Graph, x: Value) -> Value:
    """Splits one axis, joins two, or both. An open size is copied with 0, or left to -1, or computed."""
    shape: list[int] = list(shape_of(x))
    for way in g.pick(["split"], ["join"], ["split", "join"], ["join", "split"], ["join", "join"], []):
        axis = g.dice.randrange(len(shape)) if shape else 0
        if way == "split":
            size = shape[axis] if shape else 1
            factor = g.pick(*[each for each in (1, 2, 2, 3, 4) if size > 0 and size % each == 0] or [1])
            shape[axis : axis + 1] = g.pick([factor, size // factor], [size // factor, factor])
        elif len(shape) > 1:
            pair = shape[axis : axis + 2]
            shape[axis : axis + 2] = [-1 if -1 in pair else math.prod(pair)]
    for axis, size in enumerate(shape[: rank_of(x)]):
        if list(shape_of(x)[: axis + 1]) == [own or shape_of(x)[at] for at, own in enumerate(shape[: axis + 1])]:
            shape[axis] = 0 if (size < 0 and shape.count(-1) > 1) or g.chance(0.2) else size
    if shape and -1 not in shape and g.chance(0.3):
        shape[g.dice.randrange(len(shape))] = -1
    return g.op("reshape", x, shape)


@step
def _heads(g: Graph, x: Value) -> Value:
    """As attention splits its heads, or joins them."""
    shape = shape_of(x)
    if len(shape) == 3:
        require(shape[2] > 0 and shape[2] % 2 == 0)
        return g.op("transpose", g.op("reshape", x, [0, 0, 2, shape[2] // 2]), perm=g.pick((0, 2, 1, 3), (0, 2, 3, 1)))
    require(len(shape) == 4 and min(shape[1], shape[3]) > 0)
    return g.op("reshape", g.op("transpose", x, perm=(0, 2, 1, 3)), [0, g.pick(0, -1), shape[1] * shape[3]])


@step
def _shuffle(g: Graph, x: Value) -> Value:
    """A channel shuffle, or what looks like one."""
    require(rank_of(x) == 4 and min(shape_of(x)[1:]) > 0)
    batch, channels, height, width = shape_of(x)
    groups = g.pick(*[each for each in (1, 2, 3, 4) if channels % each == 0])
    first = g.pick(*[[batch, groups, channels // groups, height, width]] * 3, [batch, channels, height, 1, width])
    moved = g.op("transpose", g.op("reshape", x, first), perm=g.pick(*[(0, 2, 1, 3, 4)] * 4, (0, 1, 2, 3, 4)))
    return g.op("reshape", moved, [batch, first[1] * first[2], *g.pick(first[3:], first[3:], first[:2:-1])])


@step
def _flatten(g: Graph, x: Value) -> Value:
    start, stop = sorted(g.dice.randrange(max(rank_of(x), 1)) for _ in range(2))
    return g.op("flatten", x, start_axis=start, stop_axis=stop)


@step
def _squeeze(g: Graph, x: Value) -> Value:
    ones = [axis for axis, size in enumerate(shape_of(x)) if size == 1]
    require(ones or g.chance(0.3))
    axes = g.dice.sample(ones, g.dice.randint(1, len(ones))) if ones and g.chance(0.8) else g.pick(_axes(g, x), [])
    require(all(shape_of(x)[axis] >= 0 for axis in axes or range(rank_of(x))))
    return g.op("squeeze", x, [axis - rank_of(x) * (axis >= 0 and g.chance(0.3)) for axis in axes])


@step
def _unsqueeze(g: Graph, x: Value) -> Value:
    return g.op("unsqueeze", x, [_axis(g, x, 1) for _ in range(g.pick(1, 1, 1, 2))])


@step
def _expand(g: Graph, x: Value) -> Value:
    return g.op("expand", x, [2] * g.pick(0, 1) + [3 if size == 1 else -1 for size in shape_of(x)])


@step
def _slice(g: Graph, x: Value) -> Value:
    require(axes := [axis % rank_of(x) for axis in _axes(g, x)])  # Paddle's own kernel misreads a negative one
    bounds = [g.pick((0, 1), (1, 2), (-1, 99), (0, -1), (1, 99), (0, 99), (-9, 2), (2, 1), (1, 3)) for _ in axes]
    is_single = [bound in ((0, 1), (1, 2), (-1, 99)) for bound in bounds]
    dropped = tuple(axis % rank_of(x) for axis, is_one in zip(axes, is_single, strict=True) if is_one and g.chance(0.5))
    starts, ends = map(list, zip(*bounds, strict=True))
    result = g.op("slice", x, starts, ends, axes=tuple(axes), infer_flags=(1,) * len(axes), decrease_axis=dropped)
    # Only a selection is taken to come out empty at some sizes and not at others.
    require(0 in shape_of(result) or all(a.size or not b.size for a, b in zip(g.contents[result], g.contents[x])))  # noqa: B905
    return result


@step
def _split(g: Graph, x: Value) -> Value:
    axis = _axis(g, x)
    size = shape_of(x)[axis]
    axis += rank_of(x) * (axis < 0 and -1 in shape_of(x))
    if size > 0 and g.chance(0.5):
        parts = g.op("split_with_num", x, axis, num=g.pick(*[each for each in (1, 2, 2, 3) if size % each == 0]))
    else:
        require(min(g.sizes(x)[axis]) > 1)
        parts = g.op("split", x, g.pick([1, -1], [-1, 1], *[[1, size - 1], [size, 0]] * (size > 0)), axis)
    return g.pick(*g.items(parts))


@step
def _join(g: Graph, x: Value) -> Value:
    name = g.pick("concat", "concat", "concat", "stack", "stack", "add_n")
    axis, sizes = _axis(g, x, name != "concat"), g.sizes(x)
    if name == "concat" and g.chance(0.5):
        sizes[axis] = (size := g.pick(1, 3, 8), size)
    items = [x, *[_other(g, sizes, x) for _ in range(g.pick(0, 1, 1, 2))], *[x] * g.chance(0.1)]
    g.dice.shuffle(items)
    return g.op(name, items, *[axis] * (name == "concat"), **{"axis": axis} if name == "stack" else {})


@step
def _blocked(g: Graph, x: Value) -> Value:
    """Leaves its channels in blocks, the last of which is mostly padding."""
    require(rank_of(x) == 4 and dtype_of(x) is DType.FLOAT32 and shape_of(x)[1] > 0)
    depth = shape_of(x)[1]
    return g.op("conv2d_transpose", x, g.weight([depth, g.pick(1, 3, 4, 18), 1, 1], DType.FLOAT32, depth**-0.5), [])


@step
def _inception(g: Graph, x: Value) -> Value:
    """A concat of convolutions."""
    require(rank_of(x) == 4 and shape_of(x)[1] > 0)
    ends = g.pick([], [], ["bias"], ["batch_norm"], ["relu"], ["bias", "relu"])
    items = [_pointwise(g, x) for _ in range(g.pick(1, 2, 3))]
    for name in ends:
        items = [STEPS[name](g, item) for item in items]
    return g.op("concat", items, g.pick(1, 1, 0, 2))


@step
def _select(g: Graph, x: Value) -> Value:
    """Rows chosen by data: some in the first run, and none in the second."""
    require(rank_of(x))
    flags = g.input(g.sizes(x)[:1], DType.BOOL)
    g.contents[flags][0][:1], g.contents[flags][1][:] = True, False
    return g.op("gather_nd", x, g.op("nonzero", flags))


@step
def _where(g: Graph, x: Value) -> Value:
    return g.op("where", g.input(g.sizes(x), DType.BOOL, shape_of(x)), x, _other(g, g.sizes(x), x, shape_of(x)))


@step
def _gather(g: Graph, x: Value) -> Value:
    require(all(array.size for array in g.contents[x]))
    return g.op("index_select", x, [0, 0], axis=_axis(g, x) % rank_of(x))


@step
def _like_another(g: Graph, x: Value) -> Value:
    """Reads only the shape."""
    require(rank_of(x))
    return g.op("reshape", g.op("flatten", _other(g, g.sizes(x), x), start_axis=0, stop_axis=-1), g.op("shape64", x))
