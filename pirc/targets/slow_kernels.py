"""Keeps ops from oneDNN's scalar kernels, which take 25 to 70 ns an element where a copy takes about one.

It falls back to them for operands in two layouts, for most ways to broadcast, and for a reduction of a convolution's
result. The layouts here are the likely ones, so a wrong guess costs a copy and changes no number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod

from pirc.ir import DType, Operation, Value
from pirc.ops.dims import Dim
from pirc.ops.registry import base_name
from pirc.ops.structure import SPLIT
from pirc.ops.tensors import Tensor
from pirc.rewrite.rule import Refusal
from pirc.targets.cure import KEPT, Cure
from pirc.targets.fusions import Node
from pirc.targets.layouts import CONVOLUTIONS, MAKE_PLAIN, Layout, Layouts
from pirc.targets.predictor import Predictor, items_of, names, only_for
from pirc.targets.tuning import Tuning

_ARITHMETIC = names("add subtract multiply divide")
_COMMUTATIVE = names("add multiply")
_REDUCTIONS = names("max mean min sum")
# The smaller operand has a letter for each axis: `1` if its size is 1, and `n` otherwise. These have a vector kernel.
_FAST_BROADCASTS = re.compile("n?1+n+|[n1]n1+|1+|n1")
_FAST_IN_CHANNELS_LAST = re.compile("n1+n+|11+n+|[n1]n1+|1+")
# The same for what is added to a matmul, of rank 3 to 5.
_FAST_RESIDUALS = (
    *("111", "11n", "1n1", "1nn", "n11", "n1n", "nnn"),
    *("1111", "111n", "1n11", "1nnn", "n111", "n11n", "n1nn", "nnnn"),
    *("11111", "1n111", "nnnnn"),
)
_LEAST_ELEMENTS = 2048  # below this, one more op costs as much as the scalar kernel
_LIKELY_SIZE = 64  # of an open axis other than the first
_MOST_STORED_ELEMENTS = 1 << 16  # the predictor folds an expanded weight into a new one
_FEW_CHANNELS = 4  # a vector register then holds one pixel


def slow_residuals(predictor: Predictor) -> Iterator[Tuning]:
    """Find the adds that would make a whole matmul scalar by fusing with it, as a causal mask does in a batch."""
    for pattern, site, _ in predictor.fuser.fusions:
        if pattern.step != "residual" or site.nodes[0].core.name != "pd_op.matmul":
            continue
        result, added = predictor.tensor(site.value), predictor.tensor(site.other)
        if result and added and result.rank > 2 and _is_worth_an_op(result) and not _fuses_fast(added, result):
            words = "keeps it from the matmul, which oneDNN would run slowly with this broadcast"
            yield Tuning(site.op, "slow-broadcast", words, partial(Cure.keep_from_fusing, value=site.value))


def _fuses_fast(added: Tensor, result: Tensor) -> bool:
    pairs = zip(_aligned(added, result.rank), result.dims, strict=False)
    letters = "".join("." if whole == 1 else "1" if size == 1 else "n" for size, whole in pairs)
    return any(re.fullmatch(letters, fast) for fast in _FAST_RESIDUALS)


def slow_kernels(predictor: Predictor) -> Iterator[Tuning]:
    """Yield at most one tuning for each op. Each assumes the layouts that the earlier ones leave."""
    yield from _slow_paddings(predictor)
    layouts, worst = _LikelyLayouts(predictor), Layouts(predictor)
    for node in predictor.nodes:
        op, name = node.core, base_name(node.core.name)
        if not predictor.runs_in_onednn(op) or node.result in predictor.constants:
            continue
        if _is_thin_upsampling(node, predictor):
            words = "makes it a 1x1 convolution and a pixel shuffle, since oneDNN is slow to make so few channels"
            yield Tuning(op, "few-channels", words, _shuffle_pixels)
        elif name in CONVOLUTIONS:
            is_dense = name == "pd_op.conv2d_transpose" and op.attrs["groups"] == 1
            layouts.note(node, Layout.CHANNELS_LAST if is_dense else worst.of(node.result))
        elif name in _ARITHMETIC:
            yield from _arithmetic(node, layouts, predictor)
        elif name in _REDUCTIONS:
            yield from _reduction(op, layouts, predictor)
        elif _is_thin_pool(op, layouts, predictor):
            words = "puts the channels last, since oneDNN is slow to pool so few in NCHW"
            yield Tuning(op, "few-channels", words, _put_channels_last)
            layouts.note(node, Layout.CHANNELS_LAST)
        elif name not in MAKE_PLAIN or node.kind == "shuffle_channel":
            given = [layouts.of(item) for item in items_of(node.operands[0])]
            # A concat of unlike items takes the first layout that is not blocked.
            layouts.note(node, next((each for each in given if each is not Layout.BLOCKED), Layout.BLOCKED))


class _LikelyLayouts:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._layouts: dict[Value | None, Layout] = {}

    def of(self, value: Value | None) -> Layout:
        if value is not None and value.op is not None and value.op.name.startswith("builtin.") and value.op.operands:
            value = value.op.operands[0]  # an item of a split
        return self._layouts.get(value, Layout.PLAIN)

    def note(self, node: Node, layout: Layout) -> None:
        tensor = self._predictor.tensor(node.result)
        if tensor is None or (tensor.rank >= 4 and set(tensor.dims[2:]) != {1}):
            self._layouts[node.result] = layout


def _likely_count(dims: tuple[Dim, ...]) -> int:
    return prod(size if isinstance(size, int) else _LIKELY_SIZE if axis else 1 for axis, size in enumerate(dims))


def _is_worth_an_op(tensor: Tensor) -> bool:
    return tensor.dtype is DType.FLOAT32 and _likely_count(tensor.dims) >= _LEAST_ELEMENTS


def _aligned(tensor: Tensor, rank: int) -> tuple[Dim, ...]:
    return (1,) * (rank - tensor.rank) + tensor.dims


def _is_whole(tensor: Tensor, result: Tensor) -> bool:
    """Whether the tensor is probably not broadcast. Two open sizes are taken to be the same."""
    return all(
        size != 1 or wanted == 1 for size, wanted in zip(_aligned(tensor, result.rank), result.dims, strict=True)
    )


def _arithmetic(node: Node, layouts: _LikelyLayouts, predictor: Predictor) -> Iterator[Tuning]:
    op = node.core
    x, y, result = map(predictor.tensor, (*op.operands[:2], op.result))
    if x is None or y is None or result is None:
        return
    wholes = [slot for slot, tensor in enumerate((x, y)) if _is_whole(tensor, result)]
    layout = layouts.of(op.operands[wholes[0]]) if wholes else Layout.PLAIN
    # An inplace op must keep the operand that it overwrites.
    if not _is_worth_an_op(result) or op.name.endswith("_") or predictor.may_be_empty(op.result):
        layouts.note(node, layout)
    elif len(wholes) == 2:
        yield from _of_one_shape(node, result, layouts)
    elif wholes:
        yield from _broadcast(node, wholes[0], (y, x)[wholes[0]], result, layouts)
    else:
        larger = int(_likely_count(y.dims) > _likely_count(x.dims))
        is_enough = _is_fast(_aligned((y, x)[larger], result.rank), result, Layout.PLAIN)
        words = "expands an operand, since oneDNN is slow to broadcast both"
        yield Tuning(op, "slow-broadcast", words, partial(_expand_ones, [larger] if is_enough else [0, 1]))


def _of_one_shape(node: Node, result: Tensor, layouts: _LikelyLayouts) -> Iterator[Tuning]:
    """The vector kernel takes two layouts if neither is blocked. It is faster where the first has its channels last."""
    op, given = node.core, list(map(layouts.of, node.core.inputs))
    if given[0] is given[1] or result.dims[1] == 1:
        layouts.note(node, given[0])
        return
    blocked = [value for value, layout in zip(op.inputs, given, strict=True) if layout is Layout.BLOCKED]
    swaps = op.name in _COMMUTATIVE and given[1] is Layout.CHANNELS_LAST
    layouts.note(node, Layout.CHANNELS_LAST if swaps or given[0] is Layout.CHANNELS_LAST else Layout.PLAIN)
    if blocked or swaps:
        words = "copies a blocked operand into NCHW" if blocked else "puts a convolution's result first"
        yield Tuning(
            op, "mixed-layouts", f"{words}, since oneDNN is slow on two layouts", partial(_unmix, blocked, swaps)
        )


def _unmix(blocked: list[Value], swaps: bool, new: Cure) -> None:
    new.copy_plainly(*blocked)
    if swaps:
        new.replace_itself(*new.op.inputs[::-1])


def _broadcast(node: Node, slot: int, smaller: Tensor, result: Tensor, layouts: _LikelyLayouts) -> Iterator[Tuning]:
    op, whole = node.core, node.core.operand(slot)
    layout, dims = layouts.of(whole), _aligned(smaller, result.rank)
    # Paddle itself drops the first of four axes if only the third is broadcast.
    is_dropped = result.rank == 4 and dims == (*result.dims[:2], 1, result.dims[3]) and layout is Layout.PLAIN
    if not is_dropped and not _is_fast(dims, result, layout):
        choices = product(
            *[[size] if size != 1 else {1, wanted} for size, wanted in zip(dims, result.dims, strict=True)]
        )
        fast = [choice for choice in choices if _is_fast(choice, result, layout)]
        least = min(fast, key=lambda choice: (_likely_count(choice), str(choice)), default=result.dims)
        words = "expands an operand, since oneDNN is slow to broadcast along these axes"
        yield Tuning(op, "slow-broadcast", words, partial(_expand, slot, least))
    elif layout is Layout.CHANNELS_LAST and 0 < result.shape[1] <= _FEW_CHANNELS:
        words = "copies the operand into NCHW, since oneDNN is slow on so few channels"
        yield Tuning(op, "few-channels", words, lambda new: new.copy_plainly(whole))
        layout = Layout.PLAIN
    layouts.note(node, layout)


def _is_fast(dims: tuple[Dim, ...], result: Tensor, layout: Layout) -> bool:
    if all(size != 1 or wanted == 1 for size, wanted in zip(dims, result.dims, strict=True)):
        return True
    letters = "".join("1" if size == 1 else "n" for size in dims)
    ways = [letters] if isinstance(dims[0], int) else [letters, "1" + letters[1:]]  # an open batch may be 1
    return all(map((_FAST_BROADCASTS if layout is Layout.PLAIN else _FAST_IN_CHANNELS_LAST).fullmatch, ways))


def _expand(slot: int, wanted: tuple[Dim, ...], new: Cure) -> None:
    """Expand the smaller operand to these sizes if they are known, and else to those of the other operand."""
    whole, smaller = new.op.operand(slot), new.op.operand(1 - slot)
    dims, whole_dims = _aligned(new.tensor(smaller), len(wanted)), new.tensor(whole).dims
    sizes = [size if old == 1 else -1 for old, size in zip(dims, wanted, strict=True)]
    numbers = [size for size in sizes if isinstance(size, int)]
    is_stored = smaller in new.predictor.constants and _likely_count(wanted) > _MOST_STORED_ELEMENTS
    if numbers == sizes and not is_stored:
        new.feed(1 - slot, new.make("expand", smaller, numbers, **KEPT))
    elif len(whole_dims) == len(dims) and all(old in (1, size) for old, size in zip(dims, whole_dims, strict=True)):
        new.feed(1 - slot, new.make("expand", smaller, new.make("shape64", whole), **KEPT))
    else:
        _expand_ones([1 - slot], new)  # either operand may be the one that is broadcast along an open axis


def _expand_ones(slots: list[int], new: Cure) -> None:
    """Expand these operands along each axis where they have a 1 and the other operand has not."""
    rank, operands = new.tensor(new.op.result).rank, new.op.inputs
    for slot in slots:
        own, other = operands[slot], operands[1 - slot]
        pairs = zip(_aligned(new.tensor(own), rank), _aligned(new.tensor(other), rank), strict=True)
        wanted = [size if old == 1 else -1 for old, size in pairs]
        numbers = [size for size in wanted if isinstance(size, int)]
        if numbers != wanted:
            sizes = [_size(new, size, other, axis - rank) for axis, size in enumerate(wanted)]
            new.feed(slot, new.make("expand", own, sizes, **KEPT))
        elif (
            own not in new.predictor.constants
            or abs(prod(numbers)) * prod(new.tensor(own).shape) <= _MOST_STORED_ELEMENTS
        ):
            new.feed(slot, new.make("expand", own, numbers, **KEPT))
        else:
            new.leave_onednn()
            return


def _size(new: Cure, size: Dim, holder: Value, axis: int) -> Value:
    """Make a tensor of one size. An open size is read from an axis of `holder`, which counts from the end."""
    if isinstance(size, int):
        return new.full(size, DType.INT64, (1,))
    start = axis + new.tensor(holder).rank
    return new.make("slice", new.make("shape64", holder), [start], [start + 1], axes=(0,), infer_flags=(1,))


def _reduction(op: Operation, layouts: _LikelyLayouts, predictor: Predictor) -> Iterator[Tuning]:
    """Paddle gives oneDNN only a reduction of the last axes."""
    x, given = predictor.tensor(op.operands[0]), predictor.numbers(op.operands[1]) if op.operands[1:] else [None]
    if x is None or not _is_worth_an_op(x) or None in given:
        return
    axes = sorted({axis % x.rank for axis in given if axis is not None}) or list(range(x.rank))
    long = [axis for axis in axes if x.dims[axis] != 1]
    if not long or axes != list(range(x.rank - len(axes), x.rank)):
        return
    if len(long) < x.rank - long[0]:
        words = "leaves out the axes of size 1, since oneDNN is slow to reduce those"
        yield Tuning(op, "slow-reduction", words, partial(_reduce_long_axes, axes[0], long))
    elif layouts.of(op.operands[0]) is Layout.PLAIN:
        return
    elif op.name == "pd_op.mean" and axes == [2, 3] and x.rank == 4:
        yield Tuning(op, "slow-reduction", "makes it a pool, which oneDNN runs faster", _pool)
    else:
        words = "copies the operand into NCHW, since oneDNN is slow to reduce a convolution's result"
        yield Tuning(op, "slow-reduction", words, lambda new: new.copy_plainly(op.operand(0)))


def _reduce_long_axes(first: int, long: list[int], new: Cure) -> None:
    x = new.op.operand(0)
    if new.op.attrs["keepdim"]:
        new.replace_itself(x, long)
    else:
        new.replace_itself(new.make("flatten", x, start_axis=first, stop_axis=new.tensor(x).rank - 1, **KEPT), [first])


def _pool(new: Cure) -> None:
    attrs = {"strides": (1, 1), "paddings": (0, 0), "ceil_mode": False, "exclusive": True, "data_format": "NCHW"}
    attrs |= {"pooling_type": "avg", "global_pooling": False, "adaptive": True, "padding_algorithm": "EXPLICIT"}
    pooled = new.make("pool2d", new.op.operand(0), [1, 1], **attrs)
    new.replace(pooled if new.op.attrs["keepdim"] else new.make("flatten", pooled, start_axis=1, stop_axis=3))


def _is_thin_pool(op: Operation, layouts: _LikelyLayouts, predictor: Predictor) -> bool:
    """In NCHW, the vector kernel wants four channels."""
    x = predictor.tensor(op.operands[0])
    if op.name != "pd_op.pool2d" or x is None or op.attrs["adaptive"] or op.attrs["global_pooling"]:
        return False
    return layouts.of(op.operands[0]) is Layout.PLAIN and 1 < x.shape[1] < _FEW_CHANNELS and _is_worth_an_op(x)


def _put_channels_last(new: Cure) -> None:
    """Put the operand's channels last, with a convolution that multiplies each channel by 1."""
    channels = new.tensor(new.op.operand(0)).shape[1]
    ones = new.full(1.0, DType.FLOAT32, (channels, 1, 1, 1))
    new.feed(0, new.make("conv2d", new.op.operand(0), ones, groups=channels, **KEPT))


def _is_thin_upsampling(node: Node, predictor: Predictor) -> bool:
    """Whether a transposed convolution turns each pixel into a square of its own, with few numbers in all."""
    op = node.core
    if op.name != "pd_op.conv2d_transpose" or node.steps or op.operands[1] not in predictor.constants:
        return False
    x, weight, result = map(predictor.tensor, (*op.operands[:2], op.result))
    if (
        x is None
        or weight is None
        or result is None
        or not _is_worth_an_op(result)
        or predictor.may_be_empty(op.result)
    ):
        return False
    side, attrs = weight.shape[2], op.attrs
    is_tiled = (*weight.shape[2:], *attrs["strides"]) == (side,) * 4 and set(attrs["dilations"]) == {1}
    is_uncut = not any(attrs["paddings"]) and result.dims[2:] == tuple(size * side for size in x.dims[2:])
    is_usual = attrs["groups"] == 1 and attrs["data_format"] == "NCHW"
    return is_tiled and is_uncut and is_usual and side > 1 and weight.shape[1] <= _FEW_CHANNELS < weight.shape[0]


def _shuffle_pixels(new: Cure) -> None:
    x, weight = new.op.operand(0), new.op.operand(1)
    channels, _, side, _ = new.tensor(weight).shape
    filters = new.make("reshape", new.make("transpose", weight, perm=(1, 2, 3, 0)), [-1, channels, 1, 1])
    new.replace(new.make("pixel_shuffle", new.make("conv2d", x, filters), upscale_factor=side, data_format="NCHW"))


def _slow_paddings(predictor: Predictor) -> Iterator[Tuning]:
    """oneDNN pads only with a constant. Paddle's kernel makes a call for each element, or in NDHWC for each pixel."""
    for op in predictor.find("pd_op.squeeze"):
        pad = only_for(op.operands[0], "pd_op.pad3d")
        deep = only_for(pad.operands[0], "pd_op.unsqueeze") if pad else None
        if pad is None or deep is None or "_" in op.name[-1] + deep.name[-1] or op.result in predictor.constants:
            continue
        x, sizes = predictor.tensor(deep.operands[0]), predictor.numbers(pad.operands[1])
        is_image = all(predictor.numbers(each.operands[1]) == [2] for each in (op, deep)) and sizes[4:] == [0, 0]
        if (
            x is None
            or None in sizes
            or not is_image
            or pad.attrs["mode"] == "constant"
            or pad.attrs["data_format"] != "NCDHW"
        ):
            continue
        if x.shape[1] > 2 and _is_worth_an_op(x) and not predictor.may_be_empty(op.result):
            yield Tuning(op, "slow-padding", "pads all channels of a pixel at once", partial(_pad_pixels, pad, deep))


def _pad_pixels(pad: Operation, deep: Operation, new: Cure) -> None:
    if new.rewriter.ordering.writes(deep.operand(0)).ops:
        raise Refusal("the image may be overwritten before it is padded")
    last = new.make("unsqueeze", new.make("transpose", deep.operand(0), perm=(0, 2, 3, 1)), [1])
    sizes = [size or 0 for size in new.predictor.numbers(pad.operands[1])]
    padded = new.make("pad3d", last, sizes, **{**pad.attrs.entries, "data_format": "NDHWC"})
    # Unlike a squeeze, this stays out of oneDNN, which takes long to start an op.
    image = new.make(SPLIT, new.make("unbind", padded, axis=1))
    new.replace(new.make("transpose", image, perm=(0, 3, 1, 2)))
