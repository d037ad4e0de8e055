"""Drop an op whose other operand changes nothing.

x + 0,  x - 0,  x · 1,  x / 1,  x // 1,  x ** 1        →   x      if the 0 or 1 does not broadcast x
an expand, tile, slice or pad that keeps the shape     →   x
"""

from __future__ import annotations

from pirc.ir import Operation, Program, Value
from pirc.ops.constants import FULL, constant_scalar
from pirc.ops.traits import COMMUTATIVE
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import REGROUPINGS, SLICE, unwritten_ints
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

_NEUTRAL = {"pd_op.add": 0, "pd_op.subtract": 0, "pd_op.multiply": 1, "pd_op.divide": 1, "pd_op.floor_divide": 1}
_SPREADING = ("pd_op.expand", "pd_op.expand_as", "pd_op.tile")
_KEEPS_NUMBERS = frozenset([*REGROUPINGS, *_SPREADING, "pd_op.cast"])  # even a cast keeps 0 and 1
_FILLS = ("pd_op.full_like", "pd_op.full_with_tensor")
_DEEPEST = 6


def _is_all(rewriter: Rewriter, value: Value | None, number: int, depth: int = 0) -> bool:
    op = value.op if value else None
    if value is None or op is None or depth > _DEEPEST:
        return False
    if op.name == FULL:
        is_filled = op.attrs.get("value") == number
    elif op.name in _FILLS and (facts := rewriter.table.facts(op)) and "value" in facts.operands:
        fill = op.operands[facts.operands.index("value")]  # Paddle 2.6 has the shape first
        is_filled = constant_scalar(fill) == number and _is_all(rewriter, fill, number, depth)
    elif op.name in _KEEPS_NUMBERS or (_NEUTRAL.get(op.name) == number and depth < _DEEPEST):
        operands = op.operands[: 1 if op.name in _KEEPS_NUMBERS else 2]
        is_filled = all(_is_all(rewriter, operand, number, depth + 1) for operand in operands)
    else:
        array = rewriter.parameters.array(value)
        return bool(array is not None and array.size and array.flat[0] == number and (array == number).all())
    return is_filled and not rewriter.ordering.writes(value).ops


@rule("drop-neutral", *_NEUTRAL)
def _drop_operand(match: Match, op: Operation) -> Value | None:
    for slot in (0, 1) if op.name in COMMUTATIVE else (0,):
        x, other = op.operand(slot), op.operand(1 - slot)
        # An operand that depends on data ends the search at once, so this is quick for nearly every op.
        if not _is_all(match.rewriter, other, _NEUTRAL[op.name]):
            continue
        dtype = match.type(x).dtype
        if op.short_name in ("divide", "floor_divide") and dtype.is_float != (op.short_name == "divide"):
            return None
        if match.dims(x) == match.dims(op.result) and dtype is match.type(op.result).dtype:
            return x
        if not _is_all(match.rewriter, x, _NEUTRAL[op.name]):
            raise Refusal(f"{other} changes no number, but may change the shape or dtype of {x}")
    return None


@rule("drop-power", "pow")
def _drop_power(match: Match, op: Operation) -> Value | None:
    return op.operand(0) if op.attrs.get("y") == 1 else None


@rule("drop-resize", *_SPREADING, SLICE, "pad", "pad3d")
def _drop_resize(match: Match, op: Operation) -> Value | None:
    x = op.operand(0)
    if match.dims(x) != match.dims(op.result):
        return None
    if op.short_name in ("pad", "pad3d"):  # a negative padding may make up for a positive one
        widths = op.attrs.get("paddings") or unwritten_ints(match, op.operands[1])
        return x if widths and not any(widths) else None
    return x


@register_pass("drop-neutral")
def drop_neutral(program: Program, rewriter: Rewriter) -> None:
    """Drop sums with 0, products with 1, and expands, tiles, slices and pads that keep the shape."""
    apply_rules(rewriter, [_drop_operand, _drop_power, _drop_resize])
