"""Ops that only move elements.

channel_shuffle(x)   →   gather(x, the new order of the channels)
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from pirc.decompose.registry import decomposes
from pirc.ir import Value
from pirc.ops.defs.slicing import NO_END
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal


def _channels(new: Replacement, x: Value) -> int:
    if new.op.attrs["data_format"] != "NCHW" or (channels := new.tensor(x).shape[1]) < 1:
        raise Refusal("the channels are not a known number on axis 1")
    return channels


@decomposes("channel_shuffle")
def _channel_shuffle(new: Replacement, x: Value) -> Value:
    groups, channels = new.op.attrs["groups"], _channels(new, x)
    order = [group * (channels // groups) + place for place in range(channels // groups) for group in range(groups)]
    return new.make("gather", x, order, 1)


@decomposes("pixel_shuffle")
def _pixel_shuffle(new: Replacement, x: Value) -> Value:
    factor = new.op.attrs["upscale_factor"]
    channels = _channels(new, x) // factor**2
    # With axes of 1 in place, the reshape copies the height and the width, whether or not they are known.
    blocks = new.make("reshape", new.make("unsqueeze", x, [2, 3]), [0, channels, factor, factor, 0, 0])
    rows = new.make("flatten", new.make("transpose", blocks, perm=(0, 1, 4, 2, 5, 3)), start_axis=4, stop_axis=5)
    return new.make("flatten", rows, start_axis=2, stop_axis=3)


@decomposes("index_sample")
def _index_sample(new: Replacement, x: Value, index: Value) -> Value:
    return new.make("take_along_axis", x, index, axis=1)


@decomposes("unbind")
def _unbind(new: Replacement, x: Value) -> Value:
    return new.make("unstack", x, axis=new.op.attrs["axis"], num=len(getattr(new.op.result.type, "items", ())))


def require_unwritten(new: Replacement, x: Value) -> None:
    """Refuse if anything writes the buffer. A view decomposes into a copy, which would not see that write."""
    if writers := new.rewriter.ordering.aliases.writers(x):
        raise Refusal(f"{writers[0].citation} writes the buffer that it shares")


def _sliced(new: Replacement, x: Value, axis: int, start: int, end: int, dropped: tuple[int, ...] = ()) -> Value:
    require_unwritten(new, x)
    return new.make("slice", x, [start], [end], axes=(axis,), infer_flags=(1,), decrease_axis=dropped)


@decomposes("view_slice")
def _view_slice(new: Replacement, x: Value) -> Value:
    return _sliced(new, x, 0, new.op.attrs["begin_idx"], new.op.attrs["end_idx"])


@decomposes("index_select_strided")
def _one_index(new: Replacement, x: Value) -> Value:
    axis, index = new.op.attrs["axis"] % new.tensor(x).rank, new.op.attrs["index"]
    return _sliced(new, x, axis, index, index + 1 or NO_END, (axis,))


def _layout_key(attrs: Container[str]) -> str:
    """The name of the attribute that holds a layout such as NHWC. Some ops of Paddle 2.6 call it `data_layout`."""
    return "data_layout" if "data_layout" in attrs else "data_format"


def has_channels_last(attrs: Mapping[str, Any]) -> bool:
    """Whether an op with these attributes has a layout such as NHWC."""
    return bool(attrs.get(_layout_key(attrs), "").endswith("C"))


def with_channels_first(new: Replacement) -> Value:
    """Rebuild an op that has its channels last as one that has them first, between two transposes."""
    x, key = new.op.operand(0), _layout_key(new.op.attrs)
    last, layout = new.tensor(x).rank - 1, f"NC{new.op.attrs[key][1:-1]}"
    result = new.again(new.make("transpose", x, perm=(0, last, *range(1, last))), **{key: layout})
    return new.make("transpose", result, perm=(0, *range(2, last + 1), 1))
