"""Let a convolution do its own padding.

conv(pad(x, zeros), w)     →   conv(x, w), padded more
conv(x, w)[:, :, 1:, 1:]   →   conv(x, w), padded less
"""

from __future__ import annotations

from pirc.ir import Operation, Program, Value
from pirc.ops.defs.slicing import NO_END
from pirc.passes.registry import register_pass
from pirc.passes.simplify.layers import CONVOLUTIONS, padding_attributes, paddings_of
from pirc.passes.simplify.merge_slices import cuts_of
from pirc.passes.simplify.regrouping import (
    REGROUPINGS,
    SLICE,
    absorb_private,
    axis_before,
    producer,
    regrouped,
    unwritten_ints,
    unwritten_scalar,
)
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

Widths = list[tuple[int, int]]


def _spatial_axes(match: Match, conv: Operation) -> range:
    rank = match.type(conv.result).rank
    return range(1, rank - 1) if conv.attrs.get("data_format", "NCHW").endswith("C") else range(2, rank)


def _window(match: Match, conv: Operation) -> tuple[int, ...]:
    window = match.shape(conv.operand(1))[2:]
    if -1 in window:
        raise Refusal(f"the window of {conv.citation} is known only at run time")
    return window


def _zero_widths(match: Match, pad: Operation) -> Widths | None:
    """Return a pad's widths before and after each axis, or None unless it pads with zeros by constant widths."""
    if pad.short_name == "pad":
        value = pad.operands[1] if len(pad.operands) > 1 else None
        number = pad.attrs.get("pad_value") if value is None else unwritten_scalar(match, value)
        given = pad.attrs["paddings"] if number == 0 else None
    else:
        given = unwritten_ints(match, pad.operands[1])
        if given is None or pad.attrs.get("mode") != "constant" or pad.attrs.get("pad_value") != 0:
            return None
        spatial = [*given[4:], *given[2:4], *given[:2]]
        given = [0, 0, *spatial, 0, 0] if pad.attrs.get("data_format", "NCDHW").endswith("C") else [0] * 4 + spatial
    return None if given is None else list(zip(given[::2], given[1::2], strict=True))


def _repadded(match: Match, conv: Operation, x: Value, widths: Widths) -> Value:
    for pair, extent, dilation in zip(widths, _window(match, conv), conv.attrs["dilations"], strict=True):
        if not all(0 <= width <= (extent - 1) * dilation for width in pair):
            raise Refusal(f"a padding of {pair} is negative, or wider than the window")
    return match.remake(conv, x, **padding_attributes(widths)).result


@rule("pad-into-conv", *CONVOLUTIONS)
def _fold_pad(match: Match, conv: Operation) -> Value | None:
    regrouping = producer(conv.operands[0], *REGROUPINGS)
    pad = producer((regrouping or conv).operands[0], "pd_op.pad", "pd_op.pad3d")
    if pad is None or (added := _zero_widths(match, pad)) is None:
        return None
    dims, widths = list(match.dims(conv.operand(0))), []
    for axis, (before, after) in zip(_spatial_axes(match, conv), paddings_of(conv, _window(match, conv)), strict=True):
        source = axis_before(match, regrouping, axis) if regrouping else axis
        more = (0, 0) if source is None else added[source]
        if source is not None:
            added[source] = (0, 0)
        if min(more) < 0:
            raise Refusal(f"{pad.citation} crops")
        dims[axis] -= sum(more)
        widths.append((before + more[0], after + more[1]))
    if any(map(any, added)):
        raise Refusal(f"{pad.citation} pads an axis that the window does not move along")
    for op in filter(None, (regrouping, pad)):
        match.absorb(op, keep=True)
    return _repadded(match, conv, regrouped(match, pad.operand(0), dims), widths)


@rule("crop-into-conv", SLICE)
def _fold_crop(match: Match, op: Operation) -> Value | None:
    conv = producer(op.operands[0], *CONVOLUTIONS)
    cuts = cuts_of(match, op) if conv else None
    if conv is None or cuts is None or not set(cuts) <= set(_spatial_axes(match, conv)):
        return None
    widths = paddings_of(conv, _window(match, conv))
    for index, axis in enumerate(_spatial_axes(match, conv)):
        start, end, is_dropped = cuts.get(axis, (0, NO_END, False))
        size, stride = match.shape(conv.result)[axis], conv.attrs["strides"][index]
        lost = 0 if end == NO_END else -end if end < 0 else size - end if size >= 0 else None
        if lost is None or start < 0 or is_dropped:
            return None
        widths[index] = widths[index][0] - start * stride, widths[index][1] - lost * stride
    absorb_private(match, conv)
    result = _repadded(match, conv, conv.operand(0), widths)
    if match.dims(result) != match.dims(op.result):
        raise Refusal("on a small image the two would give different sizes")
    return result


@register_pass("fold-padding")
def fold_padding(program: Program, rewriter: Rewriter) -> None:
    """Fold a zero pad before a convolution, or a crop after it, into its padding."""
    apply_rules(rewriter, [_fold_pad, _fold_crop])
