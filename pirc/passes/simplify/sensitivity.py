"""Finds the values whose rounding must not change, because of the ops that consume them.

A count of 49 times 1/49 is at least 1, but a sum of 49 terms of 1/49 may fall short. Models rely on such exact results
wherever they count, mask or subtract from 1. A layer with learnt weights ends that, since its sums land exactly on a
threshold only by chance.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from math import frexp
from typing import Any

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, ShapedType, Value
from pirc.ops.constants import constant_scalar
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import PARAMETERS, WHILE, YIELD, port_name
from pirc.patterns import Match, Refusal


class Hazard(Enum):
    """How an op may magnify a slight change in its operand. Each value is the wording for a remark."""

    EDGE = "may fall on the other side of an edge"
    POLE = "may meet a zero, or a number of the wrong sign"
    ORDER = "may break a tie in another way"
    PHASE = "may take a large angle, of which only the last digits count"


# For each op, its hazard, and the operands that it concerns; None for all.
_CONSUMERS: dict[str, tuple[Hazard, tuple[int, ...] | None]] = {
    name: (hazard, slots)
    for names, hazard, slots in (
        (
            "equal not_equal less_than less_equal greater_than greater_equal equal_all floor ceil round rint trunc "
            "sign floor_divide trunc_divide remainder heaviside hardshrink thresholded_relu nonzero searchsorted "
            "histogram unique unique_consecutive mode logical_not logical_and logical_or logical_xor arange cast",
            Hazard.EDGE,
            None,
        ),
        (
            "log log2 log10 log1p logit sqrt rsqrt reciprocal pow elementwise_pow acos asin acosh atanh erfinv lgamma "
            "digamma bce_loss log_loss cholesky inverse",
            Hazard.POLE,
            (0,),
        ),
        ("divide", Hazard.POLE, (1,)),
        ("atan2", Hazard.POLE, None),
        (
            "argmax argmin argsort topk kthvalue cummax cummin max_pool2d_with_index max_pool3d_with_index nms "
            "multiclass_nms3 matrix_nms generate_proposals viterbi_decode",
            Hazard.ORDER,
            None,
        ),
        ("sin cos tan", Hazard.PHASE, None),
    )
    for name in op_names(names)
}
_LAYERS = op_names(
    "matmul fc linear_v2 conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose"
)
_MOVERS = op_names("reshape transpose squeeze unsqueeze flatten cast assign")
_SHAPE_ONLY = op_names("shape shape64 numel full_like")
# Their results keep their sign whatever the rounding of the operand.
_NEVER_NEGATIVE = op_names("square exp sigmoid softmax softplus p_norm frobenius_norm squared_l2_norm var std")
_NORMS = op_names("layer_norm rms_norm group_norm instance_norm")
_BOUNDED = _NORMS | op_names("softmax sigmoid tanh")
_EXACT_AGAIN = op_names("cast round floor ceil sign shape shape64")
_FEW_OPS = 8
_FEW_NUMBERS = 16
_SAMPLE = 4096


def is_round(weight: Any) -> bool:
    """Whether the weights look chosen rather than learnt, as in a box filter. Their sums are often exact."""
    import numpy as np

    sample = np.abs(weight.flat[:_SAMPLE].astype(np.float64))
    distinct = len(np.unique(sample))
    return bool((sample * 256 % 1 == 0).all()) or distinct <= min(_FEW_NUMBERS, sample.size // 2)


def is_rounded(match: Match, value: Value) -> bool:
    """Whether the value comes from a learnt layer or a norm a few ops earlier, so that its last digit is noise."""
    values = [value]
    for _ in range(_FEW_OPS):
        ops = {each.op: None for each in values if each.op and each.op.name not in _EXACT_AGAIN}
        for op in ops:
            weight = match.weight(op.operands[1]) if op.name in _LAYERS else None
            if op.name in _NORMS or (weight is not None and not is_round(weight)):
                return True
        values = [each for op in ops for each in op.inputs]
    return False


def require_exactness_kept(match: Match, x: Value, weight: Any) -> None:
    """Refuse to scale round weights if their operand may be exact.

    `x[1] - x[0]` is exact, while `0.1·x[1] - 0.1·x[0]` loses digits.
    """
    if weight is not None and is_round(weight) and not is_rounded(match, x):
        raise Refusal(f"the layer's sums of {x} may be exact, and with scaled weights would not be")


def is_power_of_two(factor: Any) -> bool:
    """Whether multiplying by this number, or by each of these, rounds nothing."""
    return all(abs(frexp(number)[0]) == 0.5 for number in getattr(factor, "flat", [factor]))


class Sensitivity:
    """Records the hazards that each value reaches without passing through a learnt layer."""

    def __init__(self, context: AnalysisContext) -> None:
        self._weights = context.program.weights
        self._known = set(context.program.values())
        self._reached: dict[Value, dict[Hazard, Operation]] = {}
        consumers = context.program.select(lambda op: base_name(op.name) in _CONSUMERS)
        pending = [(value, hazard, op) for op in consumers for value, hazard in _consumed(op)]
        while pending:
            value, hazard, consumer = pending.pop()
            if _may_be_rounded(value) and hazard not in self._reached.setdefault(value, {}):
                self._reached[value][hazard] = consumer
                pending += [(source, kind, consumer) for source, kind in self._sources(value, hazard)]

    def hazards(self, value: Value) -> dict[Hazard, Operation]:
        """Return an op for each hazard that the value reaches. A new value is traced through its users."""
        if value not in self._known:
            self._known.add(value)
            self._reached[value] = {
                kind: consumer
                for user in value.users
                for result in user.results
                for hazard, consumer in self.hazards(result).items()
                for source, kind in self._sources(result, hazard)
                if source is value
            } | {hazard: user for user in value.users for source, hazard in _consumed(user) if source is value}
        return self._reached.get(value, {})

    def _sources(self, value: Value, hazard: Hazard) -> Iterator[tuple[Value, Hazard]]:
        op = value.op or (value.block.parent if value.block else None)
        if op is None:
            return
        name = base_name(op.name)
        if op.regions:
            ends = [block.last for block in op.blocks if block.last and block.last.name == YIELD]
            suppliers = [op, *ends] if op.name == WHILE else ends
            yield from ((source, hazard) for supplier in suppliers for source in supplier.inputs)
            return
        is_unsigned = name in _NEVER_NEGATIVE or _is_square(op)
        is_damped = (hazard is Hazard.POLE and is_unsigned) or (hazard is Hazard.PHASE and name in _BOUNDED)
        if name in _SHAPE_ONLY or is_damped or self._is_learnt(op):
            return
        # A difference of two positive numbers has whatever sign their rounding gives it.
        is_signed = hazard is Hazard.POLE and _subtracts(op)
        yield from ((source, Hazard.EDGE if is_signed else hazard) for source in op.inputs)

    def _is_learnt(self, op: Operation) -> bool:
        if op.name not in _LAYERS:
            return False
        producer = op.operand(1).op
        while producer is not None and producer.name in _MOVERS:
            producer = producer.operand(0).op
        if producer is None or producer.name not in PARAMETERS:
            return False
        weight = (self._weights or {}).get(port_name(producer))
        return weight is None or not is_round(weight)


def _may_be_rounded(value: Value) -> bool:
    return not isinstance(value.type, ShapedType) or not (value.type.dtype.is_integer or value.type.dtype == "bool")


def _is_square(op: Operation) -> bool:
    is_product = op.short_name == "multiply" and op.operands[0] is op.operands[1]
    return is_product or (op.short_name == "pow" and op.attrs.get("y") == 2)


def _subtracts(op: Operation) -> bool:
    if base_name(op.short_name) != "scale":
        return base_name(op.short_name) == "subtract"
    return bool((constant_scalar(op.operands[-1]) or 0) * op.attrs.get("bias", 0) < 0)


def _consumed(op: Operation) -> list[tuple[Value, Hazard]]:
    name = base_name(op.name)
    if name not in _CONSUMERS:
        return []
    exponent = op.attrs.get("y")
    is_smooth = name == "pd_op.pow" and isinstance(exponent, (int, float)) and exponent >= 1 and exponent % 1 == 0
    if is_smooth or (name == "pd_op.cast" and _may_be_rounded(op.result)):
        return []
    hazard, slots = _CONSUMERS[name]
    return [(value, hazard) for slot, value in enumerate(op.operands) if value and (slots is None or slot in slots)]


def rounding_obstacle(context: AnalysisContext, value: Value, *hazards: Hazard) -> str | None:
    """Say why the value's rounding must not change, or return None.

    Edges and poles always count. `hazards` are the others that do.
    """
    reached = context.analysis(Sensitivity).hazards(value)
    hazard = next((each for each in (Hazard.EDGE, Hazard.POLE, *hazards) if each in reached), None)
    return hazard and f"{value} would be rounded in another way, and {reached[hazard].citation} {hazard.value}"


def require_free_rounding(match: Match, *weights: Any) -> None:
    """Refuse a match that changes the rounding of its result, if a consumer may show the change.

    Ties count too if any of these weights are round, since those give equal sums.
    """
    context, value = match.rewriter.context, match.root.results[0]
    has_ties = Hazard.ORDER in context.analysis(Sensitivity).hazards(value) and any(map(is_round, weights))
    if reason := rounding_obstacle(context, value, *[Hazard.ORDER] * has_ties):
        raise Refusal(reason)
