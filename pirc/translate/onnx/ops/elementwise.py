"""Arithmetic, tests and activations. An addition joins the convolution or the product before it."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from pirc.interp.kernels.registry import channel_axis
from pirc.ir import DType
from pirc.ops.dims import least
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import maps, number_in, scalar
from pirc.translate.onnx.wires import Wire, are_same, broadcast

_UNARY = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Reciprocal Sigmoid Sin Sinh Softsign Sqrt Tan Tanh Sign"
)
_LEAST_EXACT_THRESHOLD = 15  # from here on, a softplus is its operand to the last digit of a float32


def _register_unary(kind: str) -> None:
    maps(kind.lower())(
        lambda g, x: (x.cast(DType.FLOAT32) if g.result.dtype.is_float and _is_whole(x) else x).apply(kind)
    )


def _is_whole(x: Wire) -> bool:
    return not x.dtype.is_float


for _kind in _UNARY.split():
    _register_unary(_kind)
maps("assign cast memcpy memcpy_h2d memcpy_d2h share_data shadow_feed shadow_feed_tensors")(lambda g, x: x)
maps("assign_out_")(lambda g, x, output: x)
maps("relu")(lambda g, x: x.at_least(0) if _is_whole(x) else x.apply("Relu"))
maps("floor")(lambda g, x: x if _is_whole(x) else x.apply("Floor"))
maps("ceil")(lambda g, x: x if _is_whole(x) else x.apply("Ceil"))
maps("rsqrt")(lambda g, x: x.apply("Sqrt").apply("Reciprocal"))
maps("isnan")(lambda g, x: g.full(x.shape(), 0, DType.BOOL) if _is_whole(x) else x.apply("IsNaN"))
maps("isinf")(lambda g, x: (x if x.dtype is DType.FLOAT64 else x.cast(DType.FLOAT32)).apply("IsInf"))
maps("logical_not")(lambda g, x: ~x.cast(DType.BOOL))
maps("bitwise_not")(lambda g, x: ~x if x.dtype is DType.BOOL else x.apply("BitwiseNot"))
maps("relu6")(lambda g, x: x.apply("Clip", 0, 6))
maps("silu swish")(lambda g, x: x * x.apply("Sigmoid"))
maps("hardtanh")(lambda g, x, *, t_min, t_max: x.apply("Clip", t_min, t_max))
maps("leaky_relu")(lambda g, x, *, negative_slope: x.apply("LeakyRelu", alpha=float(negative_slope)))
maps("elu")(lambda g, x, *, alpha: x.apply("Elu", alpha=float(alpha)))
maps("selu")(lambda g, x, *, scale, alpha: x.apply("Selu", alpha=float(alpha), gamma=float(scale)))
maps("celu")(lambda g, x, *, alpha: (x / alpha).apply("Elu", alpha=1.0) * alpha if alpha > 0 else _celu(x, alpha))
maps("hardsigmoid")(lambda g, x, *, slope, offset: x.apply("HardSigmoid", alpha=float(slope), beta=float(offset)))
maps("increment")(lambda g, x, *, value: x + value)
maps("add_n add_n_with_kernel")(lambda g, inputs: reduce(Wire.__add__, inputs))


def _celu(x: Wire, alpha: float) -> Wire:
    return (x > 0).choose(x, ((x / alpha).apply("Exp") - 1) * alpha)


@maps("hardswish")
def _hardswish(g: Graph, x: Wire) -> Wire:
    return x.apply("HardSwish") if g.opset >= 14 else x * x.apply("HardSigmoid", alpha=1 / 6, beta=0.5)


@maps("gelu")
def _gelu(g: Graph, x: Wire, *, approximate: bool = False) -> Wire:
    """The nodes are in the order that ONNX Runtime's GELU fusions match."""
    if g.opset >= 20:
        return x.apply("Gelu", approximate="tanh" if approximate else "none")
    if not approximate:
        return x * ((x / math.sqrt(2)).apply("Erf") + 1) * 0.5
    gate = ((x + x.apply("Pow", 3) * 0.044715) * math.sqrt(2 / math.pi)).apply("Tanh") + 1
    # That fusion removes the node that halves, even if it has another reader, or an equal one has.
    is_alone = len(g.source.operand(0).uses) == 1 and x.rank > 0
    return (x * g.constant([0.5], x.dtype)) * gate if is_alone else x * gate * 0.5


@maps("softplus")
def _softplus(g: Graph, x: Wire, *, beta: float, threshold: float) -> Wire:
    softened = (x * beta).apply("Softplus") / beta
    return softened if threshold >= _LEAST_EXACT_THRESHOLD else (x * beta > threshold).choose(x, softened)


@maps("prelu")
def _prelu(g: Graph, x: Wire, alpha: Wire, *, data_format: str, mode: str) -> Wire:
    if mode == "element":
        return x.apply("PRelu", alpha.reshape(*x.sizes(1)))
    is_shared = mode == "all" or alpha.is_single
    return x.apply("PRelu", alpha.scalar() if is_shared else alpha.along(channel_axis(data_format), x.rank))


def round_half_away(x: Wire) -> Wire:
    """Round halves away from zero. Adding a half first would be wrong: it takes 0.49999997 to 1."""
    below = abs(x).apply("Floor")
    return (below + (abs(x) - below >= 0.5).cast(x.dtype)) * x.apply("Sign")


@maps("round rint")
def _round(g: Graph, x: Wire, *, decimals: int | None = None) -> Wire:
    if _is_whole(x) and (decimals or 0) >= 0:
        return x
    # Before the op had `decimals`, it rounded halves away from zero rather than to even.
    if decimals is None and "rint" not in g.source.name:
        return round_half_away(x)
    x, unit = x.cast(DType.FLOAT64) if _is_whole(x) else x, 10.0 ** abs(decimals or 0)
    return (x * unit).apply("Round") / unit if (decimals or 0) > 0 else (x / unit).apply("Round") * unit


@maps("scale")
def _scale(g: Graph, x: Wire, scale: Wire | float, *, bias: float = 0, bias_after_scale: bool = True) -> Wire:
    # A factor may be past the range of float16 where the result is not.
    is_large = x.dtype is DType.FLOAT16 and not max(abs(number_in(scale) or math.inf), abs(bias)) < 6e4
    x = x.cast(DType.FLOAT32) if is_large else x
    factor = scalar(g, scale, x.dtype)
    if number_in(factor) == 1:
        return x + bias
    if number_in(factor) == -1 and bias and bias_after_scale:
        return bias - x
    return x * factor + bias if bias_after_scale else (x + bias) * factor


@maps("pow")
def _power(g: Graph, x: Wire, *, y: float) -> Wire:
    if _is_whole(x) and 1 <= y < 64:
        return reduce(Wire.__mul__, [x] * int(y))  # Pow would go through a double
    return x if y == 1 else x.apply("Pow", y)


@maps("clip")
def _clip(g: Graph, x: Wire, low: Wire | float, high: Wire | float) -> Wire:
    bounds = [number_in(bound) for bound in (low, high)]
    if not _is_whole(x):
        return x.apply("Clip", scalar(g, low, x.dtype), scalar(g, high, x.dtype))
    # Integers get float bounds, which may lie outside their range.
    if None not in bounds:
        limits = np.iinfo(str(x.dtype))
        return x.apply("Clip", *(min(max(bound, limits.min), limits.max) for bound in bounds))
    wide = x.cast(DType.FLOAT64)
    inner = (wide > scalar(g, high, wide.dtype)).choose(scalar(g, high, x.dtype), x)
    return (wide < scalar(g, low, wide.dtype)).choose(scalar(g, low, x.dtype), inner)


def _unexpanded(g: Graph, *operands: Wire) -> list[Wire]:
    """Undo the expansion of an operand if the other operands give the result its shape anyway."""
    wires = list(operands)
    for slot, wire in enumerate(operands):
        expand, array = wire.made_by("Expand"), wire.array
        is_uniform = array is not None and array.size > 1 and not wire.name and (array == array.flat[0]).all()
        small = expand.operand(0) if expand else g.constant(array.flat[0]) if is_uniform else wire
        shapes = [each.dims for each in (*wires[:slot], small, *wires[slot + 1 :])]
        if small is not wire and are_same(broadcast(shapes), g.result.dims):
            wires[slot] = small
    return wires


def _paired(g: Graph, x: Wire, y: Wire) -> list[Wire]:
    is_mixed = x.dtype.is_float != y.dtype.is_float
    promoted = DType(np.promote_types(str(x.dtype), str(y.dtype)).name)
    dtype = (x if x.dtype.is_float else y).dtype if is_mixed else promoted
    return _unexpanded(g, x.cast(dtype), y.cast(dtype))


def _register_binary(name: str, kind: str) -> None:
    maps(name)(lambda g, x, y: g.op(kind, *_paired(g, x, y)))


def _register_logic(kind: str) -> None:
    maps(f"logical_{kind.lower()}")(lambda g, x, y: x.cast(DType.BOOL).apply(kind, y.cast(DType.BOOL)))
    maps(f"bitwise_{kind.lower()}")(lambda g, x, y: x.apply(kind if x.dtype is DType.BOOL else f"Bitwise{kind}", y))


_register_binary("subtract", "Sub")
_register_binary("divide", "Div")
_register_binary("maximum", "Max")
_register_binary("minimum", "Min")
_register_binary("elementwise_pow", "Pow")
_register_binary("less_than", "Less")
_register_binary("less_equal", "LessOrEqual")
_register_binary("greater_than", "Greater")
_register_binary("greater_equal", "GreaterOrEqual")
_register_binary("equal", "Equal")
maps("not_equal")(lambda g, x, y: ~g.op("Equal", *_paired(g, x, y)))
for _kind in ("And", "Or", "Xor"):
    _register_logic(_kind)


@maps("equal_all")
def _equal_all(g: Graph, x: Wire, y: Wire) -> Wire:
    if x.rank != y.rank:
        return g.constant(False)
    differences = [~x.shape().equals(y.shape()), ~x.flat().cut(0, 0, y.count()).equals(y.flat().cut(0, 0, x.count()))]
    return ~g.concat(differences, 0).any(0)


@maps("where")
def _where(g: Graph, condition: Wire, x: Wire, y: Wire) -> Wire:
    return g.op("Where", *_unexpanded(g, condition, x, y))


@maps("masked_fill")
def _masked_fill(g: Graph, x: Wire, mask: Wire, value: Wire) -> Wire:
    return _where(g, mask, value.cast(x.dtype), x)


@maps("multiply")
def _multiply(g: Graph, x: Wire, y: Wire) -> Wire:
    """A product with an `rsqrt` becomes a quotient, which saves a node and lets ONNX Runtime fuse an RMS norm."""
    x, y = _paired(g, x, y)
    for factor, other in ((x, y), (y, x)):
        if (inverse := factor.made_by("Reciprocal")) and inverse.operand(0).made_by("Sqrt"):
            return other / inverse.operand(0)
    return x * y


@maps("add")
def _add(g: Graph, x: Wire, y: Wire) -> Wire:
    for value, wire, bias in zip(g.source.inputs, (x, y), (y, x), strict=True):
        is_alone = len(value.uses) == 1 and wire.node is not None and wire.node.origin is value.op
        may_join = is_alone and value.block is g.source.block and bias.array is not None and bias.dtype is wire.dtype
        if may_join and are_same(broadcast([wire.dims, bias.dims]), wire.dims) and (joined := _with_bias(wire, bias)):
            return joined
    return g.op("Add", *_paired(g, x, y))


def _with_bias(wire: Wire, bias: Wire) -> Wire | None:
    g, node = wire.graph, wire.node
    bias = bias.unsqueeze(*range(wire.rank - bias.rank))
    if node and node.kind == "Transpose":
        inner = _with_bias(node.operand(0), bias.transpose(*np.argsort(node.attrs["perm"]).tolist()))
        return inner and inner.transpose(*node.attrs["perm"])
    if not node or node.kind not in ("Conv", "ConvTranspose", "Gemm", "MatMul") or node.inputs[2:]:
        return None
    if node.kind in ("Gemm", "MatMul"):
        if not wire.dtype.is_float or any(node.operand(slot).rank != 2 for slot in (0, 1)) or wire in g.unranked:
            return None
        row = bias.flat() if bias.dims[0] == 1 else bias
        return g.op("Gemm", *node.inputs, row, dims=wire.dims, **node.attrs)
    if bias.array.size != bias.dims[1] or not isinstance(wire.dims[1], int):
        return None
    return g.op(node.kind, *node.inputs, bias.flat().expand([wire.dims[1]]), dims=wire.dims, **node.attrs)


def _is_natural(x: Wire) -> bool:
    if x.array is not None:
        return bool((x.array >= 0).all())
    return x.elements is not None and all(least(each) >= 0 for each in x.elements if not isinstance(each, float))


@maps("bitwise_left_shift bitwise_right_shift")
def _shift(g: Graph, x: Wire, y: Wire, *, is_arithmetic: bool) -> Wire:
    """BitShift takes only unsigned integers, so this is arithmetic on a power of 2."""
    bits, is_left = 8 * x.dtype.byte_count, "left" in g.source.name
    powers, x, y = g.constant(1 << np.arange(64), DType.INT64), x.cast(DType.INT64), y.cast(DType.INT64)
    is_past = (y < 0) | (y >= bits)
    count = is_past.choose(0, y)
    if is_left:
        return is_past.choose(0, x * powers.take(count))
    divisor = powers.take(count.at_most(62))
    shifted = (is_past | count.equals(63)).choose(-(x < 0).cast(DType.INT64), (x - x % divisor) / divisor)
    if is_arithmetic:
        return shifted
    # The sign bit counts as a digit, and is moved too.
    carried = (x < 0) & (count > 0)
    return is_past.choose(0, shifted + carried.choose(powers.take((bits - count).at_most(63)), 0))


def _divided(x: Wire, y: Wire) -> tuple[Wire, Wire]:
    """Return C's remainder of floats, and where its sign differs from the divisor's, which Python corrects."""
    rest = x.apply("Mod", y, fmod=1)
    return rest, ~rest.equals(0) & (rest < 0).apply("Xor", y < 0)


@maps("remainder")
def _remainder(g: Graph, x: Wire, y: Wire) -> Wire:
    x, y = _paired(g, x, y)
    if _is_whole(x):
        return x % y
    rest, is_opposed = _divided(x, y)
    return is_opposed.choose(rest + y, rest)


@maps("floor_divide")
def _floor_divide(g: Graph, x: Wire, y: Wire) -> Wire:
    """ONNX divides integers towards zero."""
    x, y = _paired(g, x, y)
    if _is_whole(x):
        return x / y if _is_natural(x) and _is_natural(y) else (x - x % y) / y
    rest, is_opposed = _divided(x, y)
    return y.equals(0).choose(x / y, ((x - rest) / y).apply("Round") - is_opposed.cast(x.dtype))
