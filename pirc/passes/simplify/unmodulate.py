"""Keep a convolution's filter constant, where each run scales it by channel, as the generators of StyleGAN do.

conv(x, w·s)        →   conv(x·s, w)             if s has a number for each input channel
conv(x, w·d)        →   conv(x, w)·d             if d has one for each output channel
sum((w·s)²)         →   sum(s²·Σw²)              with the axes along which s is constant summed beforehand
"""

from __future__ import annotations

from pirc.ir import DType, Operation, Program, Value
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import (
    REGROUPINGS,
    TRANSPOSE,
    absorb_private,
    axis_through,
    producer,
    unwritten_ints,
)
from pirc.passes.simplify.sensitivity import Hazard, Sensitivity, require_exactness_kept, require_free_rounding
from pirc.passes.simplify.weight_range import largest_magnitude, require_in_range
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

MULTIPLY, TRANSPOSED = "pd_op.multiply", "pd_op.conv2d_transpose"
_MOST_STEPS = 4


def _factors(match: Match, value: Value) -> tuple[Value, Value] | None:
    """Split a float32 product into the operand that has its full shape, and a smaller operand of the same rank."""
    product = producer(value, MULTIPLY)
    shape = match.shape(value) if product else (-1,)
    for whole, factor in (product.inputs, product.inputs[::-1]) if product and -1 not in shape else ():
        is_float32 = match.type(whole).dtype is match.type(factor).dtype is DType.FLOAT32
        is_smaller = match.shape(factor) != shape and len(match.shape(factor)) == len(shape)
        if is_float32 and is_smaller and match.shape(whole) == shape and -1 not in match.shape(factor):
            return whole, factor
    return None


def _scaled_weight(match: Match, value: Value) -> Value | None:
    """If the value is a weight times one or two smaller tensors, return the weight."""
    for _ in range(2):
        if (factors := _factors(match, value)) is None:
            break
        if match.weight(value := factors[0]) is not None:
            return value
    return None


@rule("modulated-filter", "conv2d", "conv2d_transpose")
def _modulated_filter(match: Match, op: Operation) -> Value | None:
    movers: list[Operation] = []
    source = op.operand(1)
    while len(movers) < _MOST_STEPS and (mover := producer(source, *REGROUPINGS, TRANSPOSE)):
        movers.append(mover)
        source = mover.operand(0)
    weight, factors = _scaled_weight(match, source), _factors(match, source)
    if weight is None or factors is None or op.attrs["groups"] != 1 or op.attrs["data_format"] != "NCHW":
        return None
    filters, factor = factors
    if match.weight(factor) is not None:
        return None  # constant folding will make one weight of the product
    varying = [axis for axis, size in enumerate(match.shape(factor)) if size != 1]
    sides = [side for side in (0, 1) if [axis_through(match, movers, side)] == varying]
    if not sides or source.op is None:
        return None
    for mover in movers:
        absorb_private(match, mover)
    match.absorb(source.op, keep=True)
    require_free_rounding(match, match.weight(weight))
    require_exactness_kept(match, op.operand(0), match.weight(weight))
    for mover in reversed(movers):
        filters = match.remake(mover, filters).result
    by_channel = match.make("pd_op.reshape", [factor, match.make_constant([1, -1, 1, 1])]).result
    if sides[0] == (op.name != TRANSPOSED):
        return match.remake(op, match.make(MULTIPLY, [op.operand(0), by_channel]).result, filters).result
    return match.make(MULTIPLY, [match.remake(op, op.operand(0), filters).result, by_channel]).result


@rule("modulated-norm", "sum")
def _modulated_norm(match: Match, op: Operation) -> Value | None:
    square = producer(op.operands[0], MULTIPLY)
    if square is None or square.operands[0] is not square.operands[1] or len(op.operands) < 2:
        return None
    scaled = square.operand(0)
    factors, axes = _factors(match, scaled), unwritten_ints(match, op.operands[1])
    array = match.weight(factors[0]) if factors else None
    if factors is None or array is None or not axes or scaled.op is None:
        return None
    weight, factor = factors
    inner = tuple({axis % array.ndim for axis in axes if match.shape(factor)[axis] == 1 != array.shape[axis]})
    if not inner:
        return None
    absorb_private(match, square)
    match.absorb(scaled.op, keep=True)
    # Both forms have the same sign, so a pole after them does not matter.
    if edge := match.rewriter.context.analysis(Sensitivity).hazards(op.result).get(Hazard.EDGE):
        raise Refusal(f"{op.result} would be rounded in another way, and {edge.citation} {Hazard.EDGE.value}")
    require_in_range(weight, DType.FLOAT32, 1, largest_magnitude(array).item() ** 2)
    sums = match.make_weight((array * array).sum(inner, "float64", keepdims=True), weight)
    # The weight comes first: the factor's square alone may be out of range.
    terms = match.make(MULTIPLY, [match.make(MULTIPLY, [sums, factor]).result, factor])
    return match.remake(op, terms.result).result


@register_pass("unmodulate")
def unmodulate(program: Program, rewriter: Rewriter) -> None:
    """Move a computed scale by channel from a convolution's filter onto its operand or result."""
    if program.weights:
        apply_rules(rewriter, [_modulated_filter, _modulated_norm])
