"""Follows a changing size through the ops that are given a shape, and plans their new shapes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pirc.ir import DType, Operation
from pirc.ops.checks import Mismatch, Undecided, axes_in, ints
from pirc.ops.defs.shape import flatten
from pirc.ops.dims import UNKNOWN, Dim, Expr
from pirc.ops.tensors import Inferred, Tensor
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.edits import NewShape, Reorder, Size
from pirc.surgery.resizing.reshaping import CutUp, Reshaping, reshapings
from pirc.surgery.resizing.walk import Walk, plain


def _reshape(walk: Walk, op: Operation, operands: list[Any]) -> list[Inferred]:
    x, target = operands[0], ints(plain(operands[1]))
    if UNKNOWN in target:
        walk.doubts.mix(op, walk.roots(x.dims))
        if any(isinstance(size, int) and walk.carriers.old(size) in walk.doubts.sizes for size in target):
            raise CutUp
        return operands
    if walk.roots(x.dims[:1]) and walk.roots(target[:1]) - walk.roots(x.dims):
        walk.unify(x.dims[0], target[0])  # the shape has the batch of another input
    readings = reshapings(walk.carriers, op.operand(0), x, target)
    if len(readings) > 1:
        walk.ambiguous[op] = len(readings)
    reading = readings[min(walk.choices.readings.get(op, 0), len(readings) - 1)]
    _take_reading(walk, op, reading)
    stated = [x.dims[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(target)]
    if reading.blocks:
        walk.edits[op] = [Reorder(list(map(Size, reading.blocks)))]
    elif all(size in (-1, wanted) for size, wanted in zip(stated, reading.dims, strict=True)):
        return operands
    walk.edits.setdefault(op, []).append(NewShape(1, _reshape_sizes(walk, op, x, reading)))
    return [x, Tensor([len(target)], DType.INT64, reading.dims)]


def _take_reading(walk: Walk, op: Operation, reading: Reshaping) -> None:
    walk.doubts.mix(op, reading.cut)
    if reading.of_ones:
        walk.doubts.add(op, reading.of_ones, "at a size of 1 nothing shows where {} goes in its shape")
    orders = {reading.dims[axis]: order for axis, order in reading.orders.items()}
    if any(orders[reading.dims[axis]] != order for axis, order in reading.orders.items()):
        walk.doubts.mix(op, walk.roots(reading.dims))
    walk.carriers.orders[op.result] = orders
    if not reading.is_only_reading:
        walk.guessed[op.result] = op
    elif reading.is_own_axis:
        walk.guessed.pop(op.result, None)


def _reshape_sizes(walk: Walk, op: Operation, x: Tensor, reading: Reshaping) -> list[Size]:
    """Return the reshape's new target. Use constants where 0 and one -1 can express it."""
    kept = () if reading.blocks else x.dims
    sizes = [walk.carriers.number(size) for size in reading.dims]
    sizes = [
        0 if isinstance(size, Expr) and kept[axis : axis + 1] == (size,) else size for axis, size in enumerate(sizes)
    ]
    open_ = [axis for axis, size in enumerate(sizes) if isinstance(size, Expr)]
    if open_:
        sizes[next((axis for axis in open_ if not walk.carriers.as_product(sizes[axis], op)), open_[-1])] = -1
    return [walk.as_product(size, op) for size in sizes]


def _flatten(walk: Walk, op: Operation, operands: list[Any]) -> list[Inferred]:
    x = operands[0]
    start, stop = axes_in([op.attrs["start_axis"], op.attrs["stop_axis"]], x.rank)
    order: list[Dim] = []
    for factor in (each for size in x.dims[start : stop + 1] for each in walk.carriers.order(op.operands[0], size)):
        is_joined = bool(order) and isinstance(factor, int) and isinstance(order[-1], int)
        order += [order.pop() * factor if is_joined else factor]
    merged = flatten(x, start_axis=start, stop_axis=stop)[0].dims[start]
    kept = walk.carriers.orders[op.result]
    walk.carriers.orders[op.result] = kept | {merged: tuple(factor for factor in order if factor != 1)}
    return operands


def _expand(walk: Walk, op: Operation, operands: list[Any]) -> list[Inferred]:
    x, carriers = operands[0], walk.carriers
    is_like = op.short_name == "expand_as"
    target = ints(plain(operands[1])) if not is_like else list(operands[1].dims)
    wanted = list(target)
    for axis, size in enumerate(x.dims, len(target) - x.rank):
        if carriers.roots(size) and target[axis] not in (-1, size):
            if walk.unify(size, target[axis]) or is_like or target[axis] != carriers.old(size):
                raise Stuck(op, f"it takes {walk.label([size])} only as {carriers.old(size)}")
            wanted[axis] = size
    if wanted == target:
        return operands
    kept = dict(enumerate(x.dims, len(target) - x.rank))
    sizes = [Size(-1) if size == kept.get(axis) else walk.as_product(size, op) for axis, size in enumerate(wanted)]
    walk.edits[op] = [NewShape(1, sizes)]
    return [x, Tensor([len(wanted)], DType.INT64, wanted)]


def require_kept_by_squeeze(walk: Walk, op: Operation, operands: list[Any]) -> None:
    """Raise Stuck if a squeeze drops an axis only because a changing size was 1."""
    x = operands[0]
    try:
        listed = axes_in(plain(operands[1]), x.rank) or range(x.rank)
    except (Mismatch, Undecided):
        listed = range(x.rank)
    for size in (x.dims[axis] for axis in listed):
        if walk.carriers.roots(size) and walk.carriers.old(size) == 1:
            raise Stuck(op, f"it drops the axis of {walk.label([size])}")


def note_tiling(walk: Walk, op: Operation, operands: list[Any]) -> None:
    """Record the order of each axis that is tiled as many times as a changing size says."""
    x, orders = operands[0], dict(walk.carriers.orders[op.result])
    try:
        counts = ints(plain(operands[1]))
    except (Mismatch, Undecided):
        return
    for size, count in zip(getattr(x, "dims", ())[::-1], counts[::-1], strict=False):
        is_merged = isinstance(size, int) and size > 1 and walk.carriers.roots(count)
        if is_merged and orders.setdefault(size * count, (count, size)) != (count, size):
            walk.doubts.mix(op, walk.carriers.roots(count))
    walk.carriers.orders[op.result] = orders


# Each returns the operands that the op will have, or raises CutUp.
SHAPERS: dict[str, Callable[[Walk, Operation, list[Any]], list[Inferred]]] = {
    "pd_op.reshape": _reshape,
    "pd_op.flatten": _flatten,
    "pd_op.expand": _expand,
    "pd_op.expand_as": _expand,
}
