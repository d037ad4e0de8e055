"""Makes the axes that an op pairs agree with a changing size, by repeating the constants that had the old one."""

from __future__ import annotations

from collections.abc import Hashable
from math import prod
from typing import Any

from pirc.ir import Operation, TensorType, Value
from pirc.ops import dims
from pirc.ops.dims import Dim, Expr
from pirc.ops.registry import op_names
from pirc.ops.structure import WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, Vector
from pirc.ops.traits import RANDOM
from pirc.surgery.resizing import constants
from pirc.surgery.resizing.axes import Axes, tensors_in
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.edits import Repeat
from pirc.surgery.resizing.orders import Order
from pirc.surgery.resizing.walk import Operand, Restart, Walk, plain

# No constant makes up for how many elements these take, as one does after a sum.
_EXTREMES = op_names("max min amax amin all any")


def pair_axes(
    walk: Walk, op: Operation, operands: list[Any], listed: list[Operand], axes: Axes | None
) -> list[Inferred]:
    """Plan the edits that make the op's paired axes agree, and return the operands that it will have."""
    carriers = walk.carriers
    paired: dict[Hashable, list[tuple[int, int]]] = {}
    for index, each in enumerate(listed):
        labels = axes.labels[index] if axes and index < len(axes.labels) else []
        worked = []
        for axis, size in enumerate(getattr(each.tensor, "dims", ())):
            label = labels[axis] if axis < len(labels) else None
            if label is not None:
                paired.setdefault(label, []).append((index, axis))
            if label is None or isinstance(label, str):
                worked.append(size)
                _work_along(walk, op, operands, index, axis, size, axes is not None)
        if roots := walk.roots(worked):
            walk.doubts.note_size(prod(map(carriers.old, worked)), roots)
    if axes and axes.wants_batch_first:
        for result in op.results:
            walk.guessed.pop(result, None)
    operands = list(operands)
    for label, places in paired.items():
        sizes = [listed[index].tensor.dims[axis] for index, axis in places]
        if leaders := [(place, size) for place, size in zip(places, sizes, strict=True) if carriers.roots(size)]:
            (first, _), size = leaders[0]
            order = carriers.order(listed[first].value, size)
            for index, axis in places:
                broadcasts = axes is not None and (axes.broadcasting is None or index in axes.broadcasting)
                is_kept = not isinstance(label, str)
                _match(walk, op, operands, listed[index], axis, size, order, broadcasts and is_kept, is_kept)
    return operands


def _work_along(
    walk: Walk, op: Operation, operands: list[Any], index: int, axis: int, size: Dim, is_known: bool
) -> None:
    if roots := walk.carriers.roots(size):
        if op.name in _EXTREMES:
            walk.doubts.coupled |= roots
            return
        walk.doubts.mix(op, roots)
        old, given = walk.carriers.old(size), list(map(plain, operands))
        is_picked = any(word in op.name for word in ("gather", ".index_", "_along_axis"))
        is_by_constant = is_picked and index == 0 and _has_unread_index(walk, op, given)
        if is_by_constant or ((index == 0 or not is_known) and constants.measures_axis(op, given, axis, old, is_known)):
            walk.doubts.add(op, roots, f"a constant of it may have been worked out from {{}}, which is {old} here")


def _has_unread_index(walk: Walk, op: Operation, operands: list[Any]) -> bool:
    """Whether the op picks positions by a constant whose numbers the walk does not follow."""
    if len(operands) < 2:
        return True
    index = operands[1]
    is_followed = isinstance(index, Tensor) and (index.values is not None or -1 in index.shape)
    return not is_followed and not walk.is_fed(op.operand(1))


def _match(
    walk: Walk,
    op: Operation,
    operands: list[Any],
    operand: Operand,
    axis: int,
    size: Dim,
    order: Order,
    broadcasts: bool,
    may_repeat: bool,
) -> None:
    """Make an operand's axis agree with the changing size that the op pairs it with."""
    carriers, own = walk.carriers, operand.tensor.dims[axis]
    old, roots = carriers.old(size), carriers.roots(size)
    if own == size:
        return
    if isinstance(own, Expr):
        if not walk.unify(size, own) and carriers.roots(own):
            walk.doubts.mix(op, roots | carriers.roots(own))
        return
    if own == 1 and broadcasts:
        if old == 1 and operand.tensor.count != 1:
            walk.doubts.add(op, roots, "at a size of 1 nothing shows whether its other operand should follow {}")
        if old == 1 and operand.value and not walk.sizes_only and _is_random(walk, operand.value):
            raise Stuck(op, f"all of {walk.label([size])} would get the same random numbers")
        return
    if own != old or not may_repeat:
        raise Stuck(op, f"it takes {walk.label([size])} only as {carriers.changing[min(roots)]}")
    _repeat(walk, op, operands, operand, axis, size, order)


def _is_random(walk: Walk, value: Value) -> bool:
    if walk.is_fed(value) and not (value.op and value.op.name in RANDOM):
        return False
    return any(op.name in RANDOM and not op.attrs.get("is_test") for op in constants.sources_of(value))


def _repeat(
    walk: Walk, op: Operation, operands: list[Any], operand: Operand, axis: int, size: Dim, order: Order
) -> None:
    carriers, value, (count, *inner) = walk.carriers, operand.value, order
    roots, label = carriers.roots(size), walk.label([size])
    refusal = f"it takes {label} only as {carriers.changing[min(roots)]}"
    is_outermost = isinstance(count, Expr) and all(isinstance(factor, int) for factor in inner)
    if value is None or not isinstance(value.type, TensorType) or not is_outermost or _is_random(walk, value):
        raise Stuck(op, refusal)
    if op.name.endswith("_") and len(value.uses) > 1:
        raise Stuck(op, f"{refusal}, since other ops use {value} too")
    types = carriers.types
    if walk.is_fed(value):
        stuck = Stuck(op, f"{refusal}, since {value} does not follow that size")
        if op.parent is None:
            raise stuck
        walk.in_loops.append(stuck)
    elif carriers.old(count) == 1:
        walk.doubts.add(op, roots, f"at a size of 1 nothing shows how {value} should follow {{}}")
    elif not constants.repeats_along(value, axis, carriers.old(count), types.program, types.table):
        raise Stuck(op, f"{refusal}, since the constant {value} varies along that axis")
    walk.doubts.repeated.update(constants.sources_of(value))
    edit = Repeat(
        operand.slot, operand.item, axis, carriers.old(size) // carriers.old(count), walk.as_product(count, op)
    )
    walk.edits.setdefault(op, []).append(edit)
    items = tensors_in([operands[operand.slot]])
    items[operand.item or 0] = items[operand.item or 0].resized(axis, size)
    operands[operand.slot] = items[0] if operand.item is None else Vector(items)


def follow_control_flow(walk: Walk, op: Operation, operands: list[Any]) -> list[Inferred]:
    """A loop's state must have the size from the start, if the body gives it that."""
    carriers, loop = walk.carriers, op if op.name == WHILE else op.parent
    is_in_loop = loop is not None and loop.name == WHILE
    if (op.name != YIELD or is_in_loop) and carriers.carries(operands[0]):
        raise Stuck(op, f"its condition would have an element for each of {walk.label(operands[0].dims)}")
    operands = list(operands)
    if op.name == WHILE:
        symbols = {place: dims.symbol(key) for key, place in carriers.types.input_symbols.items()}
        for (slot, axis), place in walk.choices.loop_starts.get(op, {}).items():
            size = symbols[walk.choices.input_axis(place)]
            _repeat(walk, op, operands, Operand(slot, None, op.operands[slot], operands[slot]), axis, size, (size,))
    elif loop is not None and is_in_loop:
        for slot, (argument, yielded) in enumerate(zip(loop.blocks[0].args, operands[1:], strict=False), 1):
            start = getattr(carriers.types.tensor(argument), "dims", ())
            for axis, (first, size) in enumerate(zip(start, getattr(yielded, "dims", ()), strict=False)):
                key = carriers.symbol(size)
                if key is not None and first == carriers.changing.get(key):
                    walk.choices.loop_starts.setdefault(loop, {})[slot, axis] = carriers.types.input_symbols[key]
                    raise Restart
    return operands
