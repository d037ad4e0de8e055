"""Writes the ops that read or assign a slice.

Paddle 2, Paddle 3 and OpenVINO each have their own idea of where a backward slice starts and ends. So every slice is
written as a forward one, over a flipped tensor if need be.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pirc.ops.defs.slicing import NO_END
from pirc.translate.pdmodel.descs import OldVar
from pirc.translate.pdmodel.draft import dtype_code
from pirc.translate.pdmodel.emitter import Untranslatable
from pirc.translate.pdmodel.op_writer import Member, OpWriter
from pirc.translate.pdmodel.write_ops import writes


class _Cut(NamedTuple):
    """A forward slice along one axis of a tensor, which may have to be flipped first."""

    axis: int
    size: int  # -1 if it is not known
    start: Member
    end: Member
    step: Member
    is_flipped: bool

    @property
    def is_empty(self) -> bool:
        """Whether it is known to select nothing. Paddle 2 throws if such a slice ends before it starts."""
        start, end = self.start, self.end
        if not (isinstance(start, int) and isinstance(end, int)) or isinstance(self.step, OldVar):
            return False
        if self.size >= 0:
            return not range(self.size)[start:end]
        return end == 0 or (end <= start and (start < 0) == (end < 0))

    @property
    def may_start_outside(self) -> bool:
        """Whether it may start past the end of the axis, where the old `strided_slice` reads outside the tensor."""
        is_inside = isinstance(self.start, int) and self.start <= max(self.size, 1)
        return not is_inside and not isinstance(self.step, OldVar)


def _clamped(members: Sequence[Member]) -> list[Member]:
    """The old ops hold their bounds in 32 bits."""
    return [each if isinstance(each, OldVar) else max(-NO_END, min(int(each), NO_END)) for each in members]


def _shifted(entry: OpWriter, index: Member, factor: int, offset: int) -> Member:
    if isinstance(index, OldVar):
        return entry.draft.apply("scale", {"X": index}, index.dtype, index.dims, scale=factor, bias=offset)
    return index * factor + offset


def _forward_cuts(entry: OpWriter, x: OldVar, steps_name: str) -> list[_Cut]:
    cuts, bounds = [], [_clamped(entry.each_member(name)) for name in ("starts", "ends", steps_name)]
    for axis, start, end, step in zip(entry.attrs["axes"], *bounds, strict=True):
        if isinstance(step, OldVar) and (isinstance(end, OldVar) or end < 0):
            raise Untranslatable("a step may be negative, and the old op would then read a negative end in another way")
        is_backward = isinstance(step, int) and step < 0
        if is_backward:
            is_open = end == -1 and entry.paddle_version == "2.6"
            start, end, step = (
                _shifted(entry, start, -1, -1),
                _shifted(entry, end, -1, -1),
                _shifted(entry, step, -1, 0),
            )
            start, end = _clamped([start, NO_END if is_open else end])
        cuts.append(_Cut(axis % len(x.dims), x.dims[axis], start, end, step, is_backward))
    return cuts


def _flipped(entry: OpWriter, x: OldVar, cuts: Sequence[_Cut]) -> OldVar:
    axes = [cut.axis for cut in cuts if cut.is_flipped]
    return entry.draft.apply("flip", {"X": x}, x.dtype, x.dims, axis=axes) if axes else x


def _set_bounds(entry: OpWriter, **bounds: Sequence[Member]) -> None:
    """Give the op these bounds, and tell Paddle 2 whether it can infer the result's shape from them."""
    entry.operands.update(bounds)
    is_constant = all(entry.numbers(name) is not None for name in entry.operands if name not in ("input", "x"))
    entry.old_attrs["infer_flags"] = [1 if is_constant else -1] * len(entry.attrs["axes"])


@writes("slice")
def _slice(entry: OpWriter) -> None:
    x, members = entry.var("input"), {name: entry.members(name) for name in ("starts", "ends")}
    bounds = {name: _clamped(each) for name, each in members.items() if each is not None}
    for index, axis in enumerate(entry.attrs["axes"] if len(bounds) == 2 else ()):
        start, end = bounds["starts"][index], bounds["ends"][index]
        if (start, end) == (-1, 0) and axis in entry.attrs["decrease_axis"]:  # which is how Paddle 3 writes `x[-1]`
            bounds["ends"][index] = NO_END
        elif _Cut(axis, x.dims[axis], start, end, 1, False).is_empty:
            bounds["starts"][index] = bounds["ends"][index] = 0
    _set_bounds(entry, **bounds)
    entry.by_table()


@writes("strided_slice")
def _strided_slice(entry: OpWriter) -> None:
    """A plain slice comes first where the old op cannot be trusted with the bounds."""
    x = entry.var("x")
    cuts = _forward_cuts(entry, x, "strides")
    x = _flipped(entry, x, cuts)
    if plain := [cut for cut in cuts if cut.is_empty or cut.may_start_outside]:
        axes = [cut.axis for cut in plain]
        starts, ends = zip(*((0, 0) if cut.is_empty else (cut.start, cut.end) for cut in plain), strict=True)
        strided = entry.attrs
        entry.operands, entry.attrs = {"input": x}, {"axes": axes, "decrease_axis": ()}
        _set_bounds(entry, starts=starts, ends=ends)
        dims = [-1 if axis in axes else size for axis, size in enumerate(x.dims)]
        x, entry.attrs = entry.into(entry.draft.variable("slice", x.dtype, dims), "pd_op.slice"), strided
        cuts = [cut._replace(start=0, end=NO_END) if cut.axis in axes else cut for cut in cuts]
    entry.operands = {"x": x}
    _set_bounds(
        entry, starts=[cut.start for cut in cuts], ends=[cut.end for cut in cuts], strides=[cut.step for cut in cuts]
    )
    entry.by_table()


@writes("set_value set_value_with_tensor")
def _set_value(entry: OpWriter) -> None:
    """OpenVINO takes the values only as a tensor."""
    draft, x, result = entry.draft, entry.var("x"), entry.result()
    cuts = _forward_cuts(entry, x, "steps")
    if any(cut.is_empty for cut in cuts):
        draft.assign(x, result)
        return
    if "values" not in entry.operands:
        entry.operands["values"] = draft.literal(entry.attrs.pop("values"), x.dtype, entry.attrs.pop("shape"))
    entry.operands.update(
        x=_flipped(entry, x, cuts),
        starts=[cut.start for cut in cuts],
        ends=[cut.end for cut in cuts],
        steps=[cut.step for cut in cuts],
    )
    entry.old_attrs["dtype"] = dtype_code(x.dtype)
    if any(cut.is_flipped for cut in cuts):
        assigned = entry.into(draft.like("set_value", x), "pd_op.set_value_with_tensor")
        draft.assign(_flipped(entry, assigned, cuts), result)
    else:
        entry.by_table("pd_op.set_value_with_tensor")


@writes("slice_array slice_array_dense")
def _slice_array(entry: OpWriter) -> None:
    starts, is_item = _clamped(entry.each_member("starts")), "ends" not in entry.operands
    ends = [NO_END if starts == [-1] else _shifted(entry, starts[0], 1, 1)] if is_item else entry.each_member("ends")
    entry.attrs = {"axes": (0,), "decrease_axis": (0,) * is_item}
    _set_bounds(entry, starts=starts, ends=_clamped(ends))
    entry.by_table("pd_op.slice")
