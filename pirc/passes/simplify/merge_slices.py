"""Take a slice from where its elements come from.

x[a:b][c:d]               →   x[a+c : min(b, a+d)]
concat([x, y])[0:n]       →   x[0:n]               if that lies within x
stack([x, y])[1]          →   y
concat([concat([x, y]), z])   →   concat([x, y, z])
"""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Program, Value
from pirc.ops.defs.slicing import NO_END
from pirc.ops.dims import Dim
from pirc.ops.structure import COMBINE
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import SLICE, absorb_private, producer, unwritten_ints, unwritten_scalar
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

CONCAT, STACK = "pd_op.concat", "pd_op.stack"


class Cut(NamedTuple):
    """The bounds of a slice on one axis. Where the axis has a known size, both bounds lie within it."""

    start: int
    end: int
    is_dropped: bool


def cuts_of(match: Match, op: Operation) -> dict[int, Cut] | None:
    """Return a slice's bounds on each axis that it cuts, or None unless they are constants."""
    starts, ends = (unwritten_ints(match, operand) for operand in op.operands[1:])
    if starts is None or ends is None:
        return None
    dims = match.dims(op.operand(0))
    dropped = {axis % len(dims) for axis in op.attrs.get("decrease_axis", ())}
    axes = [axis % len(dims) for axis in op.attrs["axes"]]
    if len(set(axes)) < len(axes) or not dropped <= set(axes) or not len(axes) == len(starts) == len(ends):
        return None
    return {
        axis: _cut(start, end, axis in dropped, dims[axis]) for axis, start, end in zip(axes, starts, ends, strict=True)
    }


def _cut(start: int, end: int, is_dropped: bool, size: Dim) -> Cut:
    end = NO_END if is_dropped and (start, end) == (-1, 0) else min(end, NO_END)
    if isinstance(size, int):
        start, end, _ = slice(start, end).indices(size)
    return Cut(start, end, is_dropped)


def _sliced(match: Match, x: Value, cuts: dict[int, Cut]) -> Value:
    dims = match.dims(x)
    axes = [axis for axis, cut in sorted(cuts.items()) if cut not in ((0, dims[axis], False), (0, NO_END, False))]
    if not axes:
        return x
    if any(0 <= cuts[axis].end <= cuts[axis].start for axis in axes):
        raise Refusal("the slice is empty")
    bounds = [match.make_constant([cuts[axis][side] for axis in axes]) for side in (0, 1)]
    dropped = [axis for axis in axes if cuts[axis].is_dropped]
    attrs = {"axes": axes, "decrease_axis": dropped, "infer_flags": [1] * len(axes)}
    return match.make(SLICE, [x, *bounds], None, attrs).result


@rule("slice-of-slice", SLICE)
def _slice_of_slice(match: Match, op: Operation) -> Value | None:
    inner = producer(op.operands[0], SLICE)
    if inner is None or (cuts := cuts_of(match, inner)) is None or (outer := cuts_of(match, op)) is None:
        return None
    kept = [axis for axis in range(match.type(inner.operand(0)).rank) if axis not in cuts or not cuts[axis].is_dropped]
    for axis, cut in outer.items():
        if first := cuts.get(kept[axis]):
            if min(first.start, first.end, cut.start, cut.end) < 0:
                raise Refusal(f"a bound counts from the end of axis {axis}, whose size is known only at run time")
            cut = Cut(first.start + cut.start, min(first.end, first.start + cut.end), cut.is_dropped)
        cuts[kept[axis]] = cut
    match.absorb(inner, keep=True)
    return _sliced(match, inner.operand(0), cuts)


def _joined_axis(match: Match, op: Operation) -> int | None:
    axis = op.attrs.get("axis") if op.name == STACK else unwritten_scalar(match, op.operands[1])
    return int(axis) % match.type(op.result).rank if axis is not None else None


class _Offsets:
    """Caches the offset of each item of a concat or a stack. The list stops at the first item of unknown size."""

    def __init__(self, _context: AnalysisContext) -> None:
        self._known: dict[Operation, list[int]] = {}

    def of(self, match: Match, joining: Operation, parts: Operation, axis: int) -> list[int]:
        if joining not in self._known:
            offsets = [0]
            for part in parts.inputs:
                size = 1 if joining.name == STACK else match.dims(part)[axis : axis + 1][0]
                if not isinstance(size, int) or match.type(part).dtype is not match.type(joining.result).dtype:
                    break
                offsets.append(offsets[-1] + size)
            self._known[joining] = offsets
        return self._known[joining]


@rule("slice-of-concat", SLICE)
def _slice_of_concat(match: Match, op: Operation) -> Value | None:
    joining = producer(op.operands[0], CONCAT, STACK)
    parts = producer(joining.operands[0], COMBINE) if joining else None
    if joining is None or parts is None or (cuts := cuts_of(match, op)) is None:
        return None
    axis = _joined_axis(match, joining)
    if axis is None or axis not in cuts or min(cuts[axis][:2]) < 0:
        return None
    start, end, is_dropped = cuts[axis]
    offsets = match.rewriter.context.analysis(_Offsets).of(match, joining, parts, axis)
    index = bisect_right(offsets, start) - 1
    if index + 1 == len(offsets) or not start < end <= offsets[index + 1]:
        return None
    part, start, end = parts.operand(index), start - offsets[index], end - offsets[index]
    if joining.name == CONCAT:
        cuts[axis] = Cut(start, end, is_dropped)
    elif is_dropped:
        cuts = {other - (other > axis): cut for other, cut in cuts.items() if other != axis}
    else:
        return None
    match.absorb(joining, keep=True)
    # Checking the list takes as long as it is, and matters only if the part may change after it.
    if match.rewriter.ordering.writes(part).ops or parts.block is not op.block:
        match.absorb(parts, keep=True)
    return _sliced(match, part, cuts)


def _nested_items(match: Match, part: Value, outer: Operation) -> Operation | None:
    """Return the `combine` of the concat that makes this part, if that concat can merge into the outer one."""
    inner = producer(part, CONCAT) if len(part.uses) == 1 and part.block is outer.block else None
    nested = producer(inner.operands[0], COMBINE) if inner else None
    is_alike = inner and nested and _joined_axis(match, outer) == _joined_axis(match, inner) is not None
    return nested if is_alike and nested and nested.block is outer.block else None


def _is_nested(match: Match, op: Operation) -> bool:
    """Whether this concat will be merged into another that uses its result."""
    parts = op.result.users[0] if len(op.result.uses) == 1 else None
    outer = parts.result.users[0] if parts and parts.name == COMBINE and len(parts.result.uses) == 1 else None
    return outer is not None and outer.name == CONCAT and _nested_items(match, op.result, outer) is not None


@rule("concat-of-concat", CONCAT)
def _concat_of_concat(match: Match, op: Operation) -> Value | None:
    """Merge a whole tree of concats from its root. Merging pairs would take quadratic time on a chain."""
    parts = producer(op.operands[0], COMBINE)
    if parts is None or _is_nested(match, op):
        return None
    items, pending = [], [(part, True) for part in reversed(parts.inputs)]
    while pending:
        part, is_private = pending.pop()
        if is_private and part.op and (nested := _nested_items(match, part, op)):
            match.absorb(part.op)
            match.absorb(nested, keep=(is_shared := len(nested.result.uses) > 1))
            pending += [(item, not is_shared) for item in reversed(nested.inputs)]
        else:
            items.append(part)
    if not match.absorbed:
        return None
    absorb_private(match, parts)
    return match.remake(op, match.make(COMBINE, items)).result


@register_pass("merge-slices")
def merge_slices(program: Program, rewriter: Rewriter) -> None:
    """Merge slices of slices and of concats, and concats of concats."""
    apply_rules(rewriter, [_slice_of_slice, _slice_of_concat, _concat_of_concat])
