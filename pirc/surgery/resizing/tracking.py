"""Follows each changing size through every op, and plans the edits that the sizes need."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape
from pirc.ir import DType, Operation, TensorType, Value
from pirc.ops import dims
from pirc.ops.checks import Mismatch, Undecided, axes_in, ints
from pirc.ops.defs.shape import flatten
from pirc.ops.dims import UNKNOWN, Dim, Expr
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE, FED_INPUTS, IF, INPUTS, OUTPUTS, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, Vector
from pirc.ops.traits import ELEMENTWISE, RANDOM
from pirc.surgery.resizing import constants
from pirc.surgery.resizing.axes import RAGGED, SHAPE_READERS, Axes, axes_of, tensors_in
from pirc.surgery.resizing.carriers import Carriers, InputAxis, Request
from pirc.surgery.resizing.doubts import HANDING_ON, Doubts, Stuck
from pirc.surgery.resizing.edits import Edit, NewShape, Reorder, Repeat, Size
from pirc.surgery.resizing.orders import Order
from pirc.surgery.resizing.reshaping import CutUp, Reshaping, reshapings

# No constant makes up for how many elements these take, as one does after a sum.
_EXTREMES = op_names("max min amax amin all any")


class Restart(Exception):
    """`Choices` has gained a fact, with which the program must be followed again."""


@dataclass
class Choices:
    """What one walk over the program hands to the next."""

    same: dict[InputAxis, InputAxis] = field(default_factory=dict)  # axes that some op pairs, so that they are one size
    readings: dict[Operation, int] = field(default_factory=dict)  # which `Reshaping` a reshape takes, if not the first
    loop_starts: dict[Operation, dict[tuple[int, int], InputAxis]] = field(default_factory=dict)  # by slot and axis


class _Operand(NamedTuple):
    """A tensor among an op's operands. `item` picks one of a `vec`."""

    slot: int
    item: int | None
    value: Value | None
    tensor: Any


class Tracker:
    """One walk over a program, which it leaves as it is. Raises Stuck or Restart.

    With `sizes_only` it asks only that the sizes come out right, whatever the numbers.
    """

    carriers: Carriers
    doubts: Doubts

    def __init__(self, exported: Types, request: Request, choices: Choices, sizes_only: bool) -> None:
        self.exported, self.request, self.choices, self.sizes_only = exported, request, choices, sizes_only
        self.edits: dict[Operation, list[Edit]] = {}
        self.ambiguous: dict[Operation, int] = {}  # the reshapes that have several readings, and how many
        self.batches: set[str] = set()
        self._guessed: dict[Value, Operation] = {}  # the reshape on whose reading the place of a value's batch hangs
        self._fed: set[Value] = set()  # computed from the elements of the inputs
        # These are raised at the end, unless a loop's state turns out to follow the size and a new walk starts.
        self._in_loops: list[Stuck] = []
        self._met: dict[Operation, list[Inferred]] = {}

    def follow(self, shapes: Mapping[Value, Shape]) -> Types:
        """The types that the program would have after the edits, with a symbol for each -1 of `shapes`."""
        types = Types(self.exported.program, self.exported.table, shapes, self)
        self._start(types)
        self._conclude()
        return types

    def input_axis(self, axis: InputAxis) -> InputAxis:
        """The axis whose symbol this one has."""
        while axis in self.choices.same:
            axis = self.choices.same[axis]
        return axis

    def _start(self, types: Types) -> None:
        if not hasattr(self, "carriers"):
            self.carriers = Carriers(types, self.request)
            self.doubts = Doubts(self.carriers, self.sizes_only)
        self.carriers.note_inputs()

    def amend(self, op: Operation, operands: list[Inferred], types: Types) -> list[Inferred]:
        """Plan the op's edits, and return the operands that it will have."""
        self._start(types)
        carriers, name = self.carriers, base_name(op.name)
        self.edits.pop(op, None)
        self._met[op] = operands
        if op.previous is None:
            carriers.forget_block(op.block if op.parent else None)
        before = op.previous
        while before is not None and before.name in INPUTS:
            carriers.note_readable(before.result, op.block)
            before = before.previous
        if name not in SHAPE_READERS and any(map(self._is_fed, op.inputs)):
            self._fed.update(op.results)
        listed = _listed(op, operands)
        for each in listed:
            self._check_operand(op, each)
        carrying = [each for each in listed if carriers.carries(each.tensor)]
        self._inherit(op, carrying)
        if op.name in (WHILE, YIELD, IF):
            return self._control(op, operands)
        if name in HANDING_ON or name in SHAPE_READERS or not carrying:
            return operands
        try:
            if name == "pd_op.reshape":
                return self._reshape(op, operands)
            if name == "pd_op.flatten":
                return self._flatten(op, operands)
            if name in ("pd_op.expand", "pd_op.expand_as"):
                return self._expand(op, operands)
        except (CutUp, Mismatch, Undecided, ZeroDivisionError):
            raise Stuck(
                op, f"pirc cannot tell where {self._label(carrying[0].tensor.dims)} goes in its shape"
            ) from None
        if name == "pd_op.squeeze":
            self._squeeze(op, operands)
        return self._pair(op, operands, listed, axes_of(op, operands))

    def _is_fed(self, value: Value) -> bool:
        return value in self._fed or value.op is None or value.op.name in FED_INPUTS or bool(value.op.regions)

    def _roots(self, sizes: Iterable[Dim]) -> frozenset[str]:
        return frozenset[str]().union(*map(self.carriers.roots, sizes))

    def _label(self, sizes: Iterable[Dim]) -> str:
        return self.carriers.types.label(min(self._roots(sizes)))

    def _check_operand(self, op: Operation, operand: _Operand) -> None:
        carriers, value, tensor = self.carriers, operand.value, operand.tensor
        if value is None or not isinstance(tensor, Tensor):
            return
        before = self.exported.tensor(value)
        pairs = zip(before.dims, tensor.dims, strict=False) if before else ()
        if any(isinstance(old, int) and not carriers.types.follows_from_inputs(new) for old, new in pairs):
            raise Stuck(value.op or op.parent or op, f"pirc cannot tell which sizes {value} would have")
        carriers.note_readable(value, op.block)
        seen = frozenset[str]()
        for axis in range(tensor.rank) if carriers.carries(tensor) else ():
            self.doubts.note_size(prod(map(carriers.old, tensor.dims[axis:])), self._roots(tensor.dims[axis:]))
        for size in filter(carriers.roots, tensor.dims):
            for factor in filter(carriers.roots, carriers.order(value, size)):
                roots = carriers.roots(factor)
                self.doubts.note_size(carriers.old(factor), roots)
                self.doubts.mix(value.op or op, roots if carriers.symbol(factor) is None else roots & seen)
                seen |= roots
        if value.op is not None and value.op.name in RAGGED and op.name not in OUTPUTS:
            self.doubts.mix(op, self._roots(getattr(carriers.types.tensor(value.op.operands[0]), "dims", ())))
        # A size that is used as a number makes each sample depend on how many there are.
        if op.name in ELEMENTWISE and any(carriers.carries(carriers.types.tensor(each)) for each in op.inputs):
            self.doubts.mix(op, self._roots(each for each in tensor.values or () if isinstance(each, Expr)))

    def _inherit(self, op: Operation, carrying: list[_Operand]) -> None:
        """Give the results the orders of the operands' axes. They depend on a guess if all the operands do."""
        orders: dict[Dim, Order] = {}
        for each in carrying:
            for size in filter(self.carriers.roots, each.tensor.dims):
                order = self.carriers.order(each.value, size)
                if orders.setdefault(size, order) != order:
                    self.doubts.mix(op, self.carriers.roots(size))
        guesses = [self._guessed.get(each.value) if each.value else None for each in carrying]
        for result in op.results:
            self.carriers.orders[result] = orders
            self._guessed.pop(result, None)
            if guesses and guesses[0] is not None and all(guesses):
                self._guessed[result] = guesses[0]

    def _reshape(self, op: Operation, operands: list[Any]) -> list[Inferred]:
        x, target = operands[0], ints(_plain(operands[1]))
        if UNKNOWN in target:
            self.doubts.mix(op, self._roots(x.dims))
            if any(isinstance(size, int) and self.carriers.old(size) in self.doubts.sizes for size in target):
                raise CutUp
            return operands
        readings = reshapings(self.carriers, op.operand(0), x, target)
        if len(readings) > 1:
            self.ambiguous[op] = len(readings)
        reading = readings[min(self.choices.readings.get(op, 0), len(readings) - 1)]
        self._take_reading(op, reading)
        stated = [x.dims[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(target)]
        if reading.blocks:
            self.edits[op] = [Reorder(list(map(Size, reading.blocks)))]
        elif all(size in (-1, wanted) for size, wanted in zip(stated, reading.dims, strict=True)):
            return operands
        self.edits.setdefault(op, []).append(NewShape(1, self._reshape_sizes(op, x, reading)))
        return [x, Tensor([len(target)], DType.INT64, reading.dims)]

    def _take_reading(self, op: Operation, reading: Reshaping) -> None:
        self.doubts.mix(op, reading.cut)
        if reading.of_ones:
            self.doubts.add(op, reading.of_ones, "at a size of 1 nothing shows where {} goes in its shape")
        orders = {reading.dims[axis]: order for axis, order in reading.orders.items()}
        if any(orders[reading.dims[axis]] != order for axis, order in reading.orders.items()):
            self.doubts.mix(op, self._roots(reading.dims))
        self.carriers.orders[op.result] = orders
        if not reading.is_only_reading:
            self._guessed[op.result] = op
        elif reading.is_own_axis:
            self._guessed.pop(op.result, None)

    def _reshape_sizes(self, op: Operation, x: Tensor, reading: Reshaping) -> list[Size]:
        """Return the reshape's new target. Use constants where 0 and one -1 can express it."""
        kept = () if reading.blocks else x.dims
        sizes = [self.carriers.number(size) for size in reading.dims]
        sizes = [
            0 if isinstance(size, Expr) and kept[axis : axis + 1] == (size,) else size
            for axis, size in enumerate(sizes)
        ]
        open_ = [axis for axis, size in enumerate(sizes) if isinstance(size, Expr)]
        if open_:
            sizes[next((axis for axis in open_ if not self.carriers.as_product(sizes[axis], op)), open_[-1])] = -1
        return [self._as_product(size, op) for size in sizes]

    def _as_product(self, size: Dim, op: Operation) -> Size:
        if (product := self.carriers.as_product(size, op)) is None:
            raise Stuck(op, "it would need a size that no tensor before it has")
        return product

    def _flatten(self, op: Operation, operands: list[Any]) -> list[Inferred]:
        x = operands[0]
        start, stop = axes_in([op.attrs["start_axis"], op.attrs["stop_axis"]], x.rank)
        order: list[Dim] = []
        for factor in (each for size in x.dims[start : stop + 1] for each in self.carriers.order(op.operands[0], size)):
            is_joined = bool(order) and isinstance(factor, int) and isinstance(order[-1], int)
            order += [order.pop() * factor if is_joined else factor]
        merged = flatten(x, start_axis=start, stop_axis=stop)[0].dims[start]
        kept = self.carriers.orders[op.result]
        self.carriers.orders[op.result] = kept | {merged: tuple(factor for factor in order if factor != 1)}
        return operands

    def _squeeze(self, op: Operation, operands: list[Any]) -> None:
        x = operands[0]
        try:
            listed = axes_in(_plain(operands[1]), x.rank) or range(x.rank)
        except (Mismatch, Undecided):
            listed = range(x.rank)
        for size in (x.dims[axis] for axis in listed):
            if self.carriers.roots(size) and self.carriers.old(size) == 1:
                raise Stuck(op, f"it drops the axis of {self._label([size])}")

    def _expand(self, op: Operation, operands: list[Any]) -> list[Inferred]:
        x, carriers = operands[0], self.carriers
        is_like = op.short_name == "expand_as"
        target = ints(_plain(operands[1])) if not is_like else list(operands[1].dims)
        wanted = list(target)
        for axis, size in enumerate(x.dims, len(target) - x.rank):
            if carriers.roots(size) and target[axis] not in (-1, size):
                if self._unify(size, target[axis]) or is_like or target[axis] != carriers.old(size):
                    raise Stuck(op, f"it takes {self._label([size])} only as {carriers.old(size)}")
                wanted[axis] = size
        if wanted == target:
            return operands
        kept = dict(enumerate(x.dims, len(target) - x.rank))
        sizes = [Size(-1) if size == kept.get(axis) else self._as_product(size, op) for axis, size in enumerate(wanted)]
        self.edits[op] = [NewShape(1, sizes)]
        return [x, Tensor([len(wanted)], DType.INT64, wanted)]

    def _unify(self, size: Dim, other: Dim) -> bool:
        """Merge two input sizes that an op pairs, and raise Restart. Returns False if they cannot be merged."""
        keys = [self.carriers.symbol(each) for each in (size, other)]
        if keys[0] is None or keys[1] is None:
            return False
        kept, joined = (self.carriers.types.input_symbols[key] for key in (keys[0], keys[1]))
        changed = self.request.changed
        if changed.get(joined, changed[kept]) != changed[kept]:
            return False
        self.choices.same[joined] = kept
        raise Restart

    def _pair(self, op: Operation, operands: list[Any], listed: list[_Operand], axes: Axes | None) -> list[Inferred]:
        carriers = self.carriers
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
                    self._work_along(op, operands, index, axis, size, axes is not None)
            if roots := self._roots(worked):
                self.doubts.note_size(prod(map(carriers.old, worked)), roots)
        if axes and axes.wants_batch_first:
            for result in op.results:
                self._guessed.pop(result, None)
        operands = list(operands)
        for label, places in paired.items():
            sizes = [listed[index].tensor.dims[axis] for index, axis in places]
            if leaders := [(place, size) for place, size in zip(places, sizes, strict=True) if carriers.roots(size)]:
                (first, _), size = leaders[0]
                order = carriers.order(listed[first].value, size)
                for index, axis in places:
                    broadcasts = axes is not None and (axes.broadcasting is None or index in axes.broadcasting)
                    is_kept = not isinstance(label, str)
                    self._match(op, operands, listed[index], axis, size, order, broadcasts and is_kept, is_kept)
        return operands

    def _work_along(self, op: Operation, operands: list[Any], index: int, axis: int, size: Dim, is_known: bool) -> None:
        if roots := self.carriers.roots(size):
            if op.name in _EXTREMES:
                self.doubts.coupled |= roots
                return
            self.doubts.mix(op, roots)
            old, plain = self.carriers.old(size), list(map(_plain, operands))
            is_picked = "gather" in op.name or "index" in op.name or "_along_axis" in op.name
            is_by_constant = is_picked and index == 0 and not self._is_fed(op.operand(1)) and not _is_small(plain[1])
            if is_by_constant or (
                (index == 0 or not is_known) and constants.measures_axis(op, plain, axis, old, is_known)
            ):
                self.doubts.add(op, roots, f"a constant of it may have been worked out from {{}}, which is {old} here")

    def _match(
        self,
        op: Operation,
        operands: list[Any],
        operand: _Operand,
        axis: int,
        size: Dim,
        order: Order,
        broadcasts: bool,
        may_repeat: bool,
    ) -> None:
        """Make an operand's axis agree with the changing size that the op pairs it with."""
        carriers, own = self.carriers, operand.tensor.dims[axis]
        old, roots = carriers.old(size), carriers.roots(size)
        if own == size:
            return
        if isinstance(own, Expr):
            if not self._unify(size, own) and carriers.roots(own):
                self.doubts.mix(op, roots | carriers.roots(own))
            return
        if own == 1 and broadcasts:
            if old == 1 and operand.tensor.count != 1:
                self.doubts.add(op, roots, "at a size of 1 nothing shows whether its other operand should follow {}")
            if old == 1 and operand.value and not self.sizes_only and self._is_random(operand.value):
                raise Stuck(op, f"all of {self._label([size])} would get the same random numbers")
            return
        if own != old or not may_repeat:
            raise Stuck(op, f"it takes {self._label([size])} only as {carriers.changing[min(roots)]}")
        self._repeat(op, operands, operand, axis, size, order)

    def _is_random(self, value: Value) -> bool:
        if self._is_fed(value) and not (value.op and value.op.name in RANDOM):
            return False
        return any(op.name in RANDOM and not op.attrs.get("is_test") for op in constants.sources_of(value))

    def _repeat(
        self, op: Operation, operands: list[Any], operand: _Operand, axis: int, size: Dim, order: Order
    ) -> None:
        carriers, value, (count, *inner) = self.carriers, operand.value, order
        roots, label = carriers.roots(size), self._label([size])
        refusal = f"it takes {label} only as {carriers.changing[min(roots)]}"
        is_outermost = isinstance(count, Expr) and all(isinstance(factor, int) for factor in inner)
        if value is None or not isinstance(value.type, TensorType) or not is_outermost or self._is_random(value):
            raise Stuck(op, refusal)
        if op.name.endswith("_") and len(value.uses) > 1:
            raise Stuck(op, f"{refusal}, since other ops use {value} too")
        types = carriers.types
        if self._is_fed(value):
            stuck = Stuck(op, f"{refusal}, since {value} does not follow that size")
            if op.parent is None:
                raise stuck
            self._in_loops.append(stuck)
        elif carriers.old(count) == 1:
            self.doubts.add(op, roots, f"at a size of 1 nothing shows how {value} should follow {{}}")
        elif not constants.repeats_along(value, axis, carriers.old(count), types.program, types.table):
            raise Stuck(op, f"{refusal}, since the constant {value} varies along that axis")
        self.doubts.repeated.update(constants.sources_of(value))
        edit = Repeat(
            operand.slot, operand.item, axis, carriers.old(size) // carriers.old(count), self._as_product(count, op)
        )
        self.edits.setdefault(op, []).append(edit)
        items = tensors_in([operands[operand.slot]])
        items[operand.item or 0] = items[operand.item or 0].resized(axis, size)
        operands[operand.slot] = items[0] if operand.item is None else Vector(items)

    def _control(self, op: Operation, operands: list[Any]) -> list[Inferred]:
        """A loop's state must have the size from the start, if the body gives it that."""
        carriers, loop = self.carriers, op if op.name == WHILE else op.parent
        is_in_loop = loop is not None and loop.name == WHILE
        if (op.name != YIELD or is_in_loop) and carriers.carries(operands[0]):
            raise Stuck(op, f"its condition would have an element for each of {self._label(operands[0].dims)}")
        operands = list(operands)
        if op.name == WHILE:
            symbols = {place: dims.symbol(key) for key, place in carriers.types.input_symbols.items()}
            for (slot, axis), place in self.choices.loop_starts.get(op, {}).items():
                size = symbols[self.input_axis(place)]
                self._repeat(op, operands, _Operand(slot, None, op.operands[slot], operands[slot]), axis, size, (size,))
        elif loop is not None and is_in_loop:
            for slot, (argument, yielded) in enumerate(zip(loop.blocks[0].args, operands[1:], strict=False), 1):
                start = getattr(carriers.types.tensor(argument), "dims", ())
                for axis, (first, size) in enumerate(zip(start, getattr(yielded, "dims", ()), strict=False)):
                    key = carriers.symbol(size)
                    if key is not None and first == carriers.changing.get(key):
                        self.choices.loop_starts.setdefault(loop, {})[slot, axis] = carriers.types.input_symbols[key]
                        raise Restart
        return operands

    def _conclude(self) -> None:
        carriers, types = self.carriers, self.carriers.types
        if self._in_loops:
            raise self._in_loops[0]
        first_axes = {self.input_axis(place) for place in self.request.changed if place[1] == 0}
        self.batches = {
            key for key in carriers.changing if types.input_symbols[key] in first_axes
        } - self.doubts.mixed.keys()
        for value in (port.value for port in program_inputs(types.program)):
            sizes = getattr(types.tensor(value), "dims", ())
            for key in (key for key in self._roots(sizes[:1]) if carriers.changing[key] > 1):
                self.doubts.counts |= dict.fromkeys((carriers.changing[key], prod(map(carriers.old, sizes))), key)
        for op, operands in self._met.items():
            if not self.sizes_only:
                self.doubts.find_constants(op, operands)
            if op.name in OUTPUTS:
                self._check_output(op, op.operand(0))
        for op in types.program.block:
            for result in op.results[:1] if op.name not in OUTPUTS else ():
                if not result.uses:
                    self._check_operand(op, _Operand(0, None, result, types.tensor(result)))
        self.batches -= self.doubts.mixed.keys()
        self.doubts.require_batches(self.batches)

    def _check_output(self, op: Operation, value: Value) -> None:
        tensor, carriers = self.carriers.types.tensor(value), self.carriers
        if guess := self._guessed.get(value):
            label = self._label(
                tensor.dims if tensor and carriers.carries(tensor) else map(dims.symbol, carriers.changing)
            )
            raise Stuck(guess, f"at a size of 1 nothing shows where {label} goes in its shape", is_for_good=True)
        for key in self.batches if tensor and tensor.rank and not self._is_fed(value) and not self.sizes_only else ():
            if tensor and tensor.dims[0] == carriers.changing[key]:
                reason = f"nothing shows whether the first axis of {value} should follow {carriers.types.label(key)}"
                raise Stuck(op, reason, is_for_good=True)


def _plain(operand: Any) -> Any:
    return list(operand) if isinstance(operand, Vector) else operand


def _is_small(index: Any) -> bool:
    return isinstance(index, Tensor) and (
        index.values is not None or any(isinstance(size, Expr) for size in index.dims)
    )


def _listed(op: Operation, operands: Sequence[Inferred]) -> list[_Operand]:
    listed = []
    for slot, (value, operand) in enumerate(zip(op.operands, operands, strict=True)):
        if not isinstance(operand, Vector):
            listed.append(_Operand(slot, None, value, operand))
            continue
        is_combined = value is not None and value.op is not None and value.op.name == COMBINE
        for item, tensor in enumerate(operand):
            # Only a combined item can be edited. The others still tell the orders of their axes.
            source = value.op.operands[item] if value and value.op and is_combined else value
            listed.append(_Operand(slot, item, source, tensor))
    return listed
