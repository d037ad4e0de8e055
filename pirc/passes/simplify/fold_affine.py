"""Fold a constant scale and shift, by scalar or by channel, into the weights of a convolution or matmul.

(conv(x, w) + c)·k + b    →   conv(x, w·k) + (c·k + b)
conv(x·k + b, w)          →   conv(x, w·k) + Σ w·b          unless it pads, and b is not 0
x·k, x + b                →   scale(x)                      for scalars that no layer takes, so that they can merge

A batch norm with running statistics is such an op. Reshapes, transposes and slices may stand between the two.
"""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import DType, Operation, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.affines import AFFINES, Affine, affine_of, constant_array
from pirc.passes.simplify.layers import (
    ADD,
    CONVOLUTIONS,
    LAYERS,
    MATMUL,
    Layer,
    layer_of,
    paddings_of,
)
from pirc.passes.simplify.regrouping import MOVERS, absorb_private, axis_through, producer
from pirc.passes.simplify.sensitivity import is_power_of_two, is_rounded, require_exactness_kept, require_free_rounding
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

# A larger shift is there to cancel most of its operand, whose lost digits a sum of products would then magnify.
_LARGEST_SHIFT = 16
_MOST_MOVERS = 8
_MOST_PER_BIAS = 64
_LEAST_KEPT = 2**-12  # a shift of this fraction of a bias loses half its digits when added to it


def _movers(value: Value) -> Iterator[Operation]:
    """Yield the ops that only move elements on their way to this value, starting with the last."""
    for _ in range(_MOST_MOVERS):
        if (op := producer(value, *MOVERS)) is None:
            return
        yield op
        value = op.operand(0)


def _moved(match: Match, movers: list[Operation], value: Value) -> Value:
    for mover in reversed(movers):
        value = match.remake(mover, value).result
    return value


@rule("affine-after-layer", *AFFINES)
def _fold_after(match: Match, op: Operation) -> Value | None:
    chains = [(operand, list(_movers(operand))) for operand in op.inputs[:2]]
    layers = {x: (movers, layer_of(match, movers[-1].operand(0) if movers else x)) for x, movers in chains}
    affine = affine_of(match, op) if any(layer for _, layer in layers.values()) else None
    movers, layer = layers[affine.x] if affine else ([], None)
    if affine is None or layer is None:
        return None
    if affine.axis is not None and axis_through(match, movers, affine.axis) != layer.axis:
        return None
    if op.short_name == "add" and not (movers or layer.biasing):
        return None  # it is the layer's bias
    for mover in movers:
        absorb_private(match, mover)
    layer.absorb()
    if not is_power_of_two(affine.factor) or (layer.biasing and affine.shift.any()):
        require_free_rounding(match, layer.weight)
    if not is_power_of_two(affine.factor):
        require_exactness_kept(match, layer.x, layer.weight)
    if layer.biasing and affine.shift.any() and abs(layer.biasing.shift).max() > 1 / _LEAST_KEPT:
        raise Refusal("the layer's bias is so large that it may be there to round the result")
    if affine.axis is None and 0 < abs(affine.shift[0]) < _LEAST_KEPT * abs(layer.bias * affine.factor).max():
        raise Refusal(f"a shift of {affine.shift[0]:g} would be lost in the layer's bias")
    weight = layer.scaled(affine.factor, 1)
    return _moved(match, movers, layer.rebuilt(layer.x, weight, layer.bias * affine.factor + affine.shift))


@rule("affine-before-layer", *LAYERS)
def _fold_before(match: Match, op: Operation) -> Value | None:
    movers = list(_movers(op.operand(0)))
    source = movers[-1].operand(0) if movers else op.operand(0)
    affine = affine_of(match, source.op) if source.index == 0 else None
    layer = layer_of(match, op.result) if affine else None
    if affine is None or layer is None or (source.op and (before := layer_of(match, source)) and before.biasing):
        return None
    if affine.axis is not None and axis_through(match, movers, layer.axis) != affine.axis:
        return None
    for each in (*movers, affine.op):
        absorb_private(match, each)
    layer.absorb()
    bias = 0
    if affine.shift.any() or not is_power_of_two(affine.factor):
        require_free_rounding(match, layer.weight)
    if affine.shift.any():
        _require_shiftable(layer, float(abs(affine.shift).max()))
        bias, moved = layer.shifted(affine.shift)
        _require_no_cancellation(match, affine, moved)
    weight = layer.scaled(affine.factor, 2)
    return layer.rebuilt(_moved(match, movers, affine.x), weight, bias)


def _require_shiftable(layer: Layer, largest: float) -> None:
    op = layer.op
    if op.name not in (MATMUL, *CONVOLUTIONS) or any(map(any, paddings_of(op, layer.weight.shape[3:]))):
        raise Refusal(f"{op.citation} pads with zeros, which the shift does not reach")
    if largest > _LARGEST_SHIFT or layer.match.type(layer.x).dtype is DType.FLOAT16:
        raise Refusal(f"a shift of {largest:g} may cancel digits that the layer would then lose")
    sizes = [size for axis, size in enumerate(layer.match.shape(layer.x)) if axis not in (0, layer.axis)]
    for size, extent, dilation in zip(sizes, layer.weight.shape[3:], op.attrs.get("dilations", ()), strict=False):
        if 0 <= size <= (extent - 1) * dilation:
            raise Refusal(f"the window of {op.citation} overhangs its operand")


def _require_no_cancellation(match: Match, affine: Affine, moved: float) -> None:
    """Refuse to move a shift into a layer if the shift may cancel most of its operand.

    `x - 12` is exact for x near 12, but the layer's sums, whose size is about `moved`, would lose the digits that are
    left. That does not matter if x has already been rounded at its own size, or if a bias rounds the sums about as much
    anyway. Nor does it matter if a batch norm's statistics show that x spreads widely around its mean.
    """
    if "batch_norm" in affine.op.name:
        mean, variance = (constant_array(match, each) for each in affine.op.operands[1:3])
        if (mean**2 <= _LARGEST_SHIFT**2 * variance).all():
            return
    users = match.root.result.users
    biased = layer_of(match, users[0].result) if len(users) == 1 and users[0].name == ADD else None
    is_biased = biased and biased.biasing and moved <= _MOST_PER_BIAS * abs(biased.biasing.shift).mean()
    if not is_biased and not is_rounded(match, affine.x):
        raise Refusal(f"the shift may cancel most of {affine.x}, whose last digits the layer would then lose")


@rule("scalar-to-scale", "add", "subtract", "multiply")
def _to_scale(match: Match, op: Operation) -> Value | None:
    """Turn arithmetic with one number into a `scale`, which Paddle runs faster than a broadcast."""
    affine = affine_of(match, op) if any(getattr(x.type, "element_count", 0) == 1 for x in op.inputs) else None
    if affine is None or affine.axis is not None or match.type(affine.x).dtype is not DType.FLOAT32:
        return None
    if op.short_name == "add" and producer(affine.x, *LAYERS):
        return None
    factor, attrs = match.make_constant(float(affine.factor[0])), {"bias": float(affine.shift[0])}
    return match.make("pd_op.scale", [affine.x, factor], None, attrs).result


@register_pass("fold-affine")
def fold_affine(program: Program, rewriter: Rewriter) -> None:
    """Fold constant scales, shifts and batch norms into the saved weights of convolutions and matmuls."""
    if program.weights:
        apply_rules(rewriter, [_fold_after, _fold_before, _to_scale])
