"""Follows each changing size through every op, and plans the edits that the sizes need."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape
from pirc.ir import Operation, Value
from pirc.ops import dims
from pirc.ops.checks import Mismatch, Undecided
from pirc.ops.dims import Dim, Expr
from pirc.ops.registry import base_name
from pirc.ops.structure import IF, INPUTS, OUTPUTS, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import ELEMENTWISE
from pirc.surgery.resizing.axes import RAGGED, SHAPE_READERS, axes_of
from pirc.surgery.resizing.carriers import Carriers, InputAxis, Request
from pirc.surgery.resizing.doubts import HANDING_ON, Doubts, Stuck
from pirc.surgery.resizing.orders import Order
from pirc.surgery.resizing.pairing import follow_control_flow, pair_axes
from pirc.surgery.resizing.reshaping import CutUp
from pirc.surgery.resizing.shaping import SHAPERS, note_tiling, require_kept_by_squeeze
from pirc.surgery.resizing.walk import Choices, Operand, Walk, listed_operands

_BROADCASTS = ("pd_op.expand", "pd_op.full_with_tensor")


class Tracker:
    """One walk over a program, which it leaves as it is. Raises Stuck or Restart.

    With `sizes_only` it asks only that the sizes come out right, whatever the numbers.
    """

    walk: Walk  # from the first op on

    def __init__(self, exported: Types, request: Request, choices: Choices, sizes_only: bool) -> None:
        self.exported, self.request, self.choices, self.sizes_only = exported, request, choices, sizes_only
        self.batches: set[str] = set()
        self._uniform: set[Value] = set()  # the same all along their changing axes, which therefore fit any order
        self._noted: set[tuple[tuple[Dim, ...], ...]] = set()
        self._met: dict[Operation, list[Inferred]] = {}

    def follow(self, shapes: Mapping[Value, Shape]) -> None:
        """Infer the types that the program would have after the edits, with a symbol for each -1 of `shapes`."""
        self._start(Types(self.exported.program, self.exported.table, shapes, self))
        self._conclude()

    def input_axis(self, axis: InputAxis) -> InputAxis:
        """Return the input axis whose symbol this one shares."""
        return self.choices.input_axis(axis)

    def _start(self, types: Types) -> None:
        if not hasattr(self, "walk"):
            carriers = Carriers(types, self.request)
            self.walk = Walk(self.request, self.choices, carriers, Doubts(carriers, self.sizes_only), self.sizes_only)
        self.walk.carriers.note_inputs()

    def amend(self, op: Operation, operands: list[Inferred], types: Types) -> list[Inferred]:
        """Plan the op's edits, and return the operands that it will have."""
        self._start(types)
        walk, carriers, name = self.walk, self.walk.carriers, base_name(op.name)
        walk.edits.pop(op, None)
        self._met[op] = operands
        if op.previous is None:
            carriers.forget_block(op.block if op.parent else None)
        before = op.previous
        while before is not None and before.name in INPUTS:
            carriers.note_readable(before.result, op.block)
            before = before.previous
        if name not in SHAPE_READERS and any(map(walk.is_fed, op.inputs)):
            walk.fed.update(op.results)
        listed = listed_operands(op, operands)
        for each in listed:
            self._check_operand(op, each)
        carrying = [each for each in listed if carriers.carries(each.tensor)]
        self._inherit(op, carrying)
        if name in _BROADCASTS and not any(user.name.endswith("_") for user in op.result.users):
            self._uniform.discard(op.result)
            if all(each.value in self._uniform for each in carrying):
                self._uniform.add(op.result)
        if op.name in (WHILE, YIELD, IF):
            return follow_control_flow(walk, op, operands)
        if name == "pd_op.tile":
            note_tiling(walk, op, operands)
        if name in HANDING_ON or name in SHAPE_READERS or not carrying:
            return operands
        if name in SHAPERS:
            try:
                return SHAPERS[name](walk, op, operands)
            except (CutUp, Mismatch, Undecided, ZeroDivisionError):
                label = walk.label(carrying[0].tensor.dims)
                raise Stuck(op, f"pirc cannot tell where {label} goes in its shape") from None
        if name == "pd_op.squeeze":
            require_kept_by_squeeze(walk, op, operands)
        return pair_axes(walk, op, operands, listed, axes_of(op, operands))

    def _check_operand(self, op: Operation, operand: Operand) -> None:
        walk, carriers, value, tensor = self.walk, self.walk.carriers, operand.value, operand.tensor
        if value is None or not isinstance(tensor, Tensor):
            return
        before = self.exported.tensor(value)
        if -1 in tensor.shape:
            self._note_sizes(op, value, before.dims if before else (), tensor.dims)
        carriers.note_readable(value, op.block)
        if value.op is not None and value.op.name in RAGGED and op.name not in OUTPUTS:
            walk.doubts.mix(op, walk.roots(getattr(carriers.types.tensor(value.op.operands[0]), "dims", ())))
        # A size that is used as a number makes each sample depend on how many there are.
        if tensor.values and op.name in ELEMENTWISE:
            is_applied = any(carriers.carries(carriers.types.tensor(each)) for each in op.inputs)
            walk.doubts.mix(op, walk.roots(each for each in tensor.values if is_applied and isinstance(each, Expr)))

    def _note_sizes(self, op: Operation, value: Value, before: tuple[Dim, ...], sizes: tuple[Dim, ...]) -> None:
        """Record what a value's changing sizes were. A large program has few distinct shapes, and each counts once."""
        walk, carriers = self.walk, self.walk.carriers
        changing = () if value in self._uniform else filter(carriers.roots, sizes)
        factors = tuple(factor for size in changing for factor in carriers.order(value, size))
        if (before, sizes, factors) in self._noted:
            return
        self._noted.add((before, sizes, factors))
        pairs = zip(before, sizes, strict=False)
        if any(isinstance(old, int) and not carriers.types.follows_from_inputs(new) for old, new in pairs):
            raise Stuck(value.op or op.parent or op, f"pirc cannot tell which sizes {value} would have")
        for axis in range(len(sizes)) if walk.roots(sizes) else ():
            walk.doubts.note_size(prod(map(carriers.old, sizes[axis:])), walk.roots(sizes[axis:]))
        seen = frozenset[str]()
        for factor in filter(carriers.roots, factors):
            roots = carriers.roots(factor)
            walk.doubts.note_size(carriers.old(factor), roots)
            walk.doubts.mix(value.op or op, roots if carriers.symbol(factor) is None else roots & seen)
            seen |= roots

    def _inherit(self, op: Operation, carrying: list[Operand]) -> None:
        """Give the results the orders of the operands' axes. They depend on a guess if all the operands do."""
        orders: dict[Dim, Order] = {}
        for each in (each for each in carrying if each.value not in self._uniform):
            for size in filter(self.walk.carriers.roots, each.tensor.dims):
                order = self.walk.carriers.order(each.value, size)
                if orders.setdefault(size, order) != order:
                    self.walk.doubts.mix(op, self.walk.carriers.roots(size))
        guesses = [self.walk.guessed.get(each.value) if each.value else None for each in carrying]
        for result in op.results:
            self.walk.carriers.orders[result] = orders
            self.walk.guessed.pop(result, None)
            if guesses and guesses[0] is not None and all(guesses):
                self.walk.guessed[result] = guesses[0]

    def _conclude(self) -> None:
        carriers, types = self.walk.carriers, self.walk.carriers.types
        if self.walk.in_loops:
            raise self.walk.in_loops[0]
        first_axes = {self.input_axis(place) for place in self.request.changed if place[1] == 0}
        self.batches = {
            key for key in carriers.changing if types.input_symbols[key] in first_axes
        } - self.walk.doubts.mixed.keys()
        for value in (port.value for port in program_inputs(types.program)):
            sizes = getattr(types.tensor(value), "dims", ())
            for key in (key for key in self.walk.roots(sizes[:1]) if carriers.changing[key] > 1):
                self.walk.doubts.counts |= dict.fromkeys((carriers.changing[key], prod(map(carriers.old, sizes))), key)
        for op, operands in self._met.items():
            if not self.sizes_only:
                self.walk.doubts.find_constants(op, operands)
            if op.name in OUTPUTS:
                self._check_output(op, op.operand(0))
        for op in types.program.block:
            for result in op.results[:1] if op.name not in OUTPUTS else ():
                if not result.uses:
                    self._check_operand(op, Operand(0, None, result, types.tensor(result)))
        self.batches -= self.walk.doubts.mixed.keys()
        self.walk.doubts.require_batches(self.batches)

    def _check_output(self, op: Operation, value: Value) -> None:
        tensor, carriers = self.walk.carriers.types.tensor(value), self.walk.carriers
        if guess := self.walk.guessed.get(value):
            label = self.walk.label(
                tensor.dims if tensor and carriers.carries(tensor) else map(dims.symbol, carriers.changing)
            )
            raise Stuck(guess, f"at a size of 1 nothing shows where {label} goes in its shape", is_for_good=True)
        for key in (
            self.batches if tensor and tensor.rank and not self.walk.is_fed(value) and not self.sizes_only else ()
        ):
            if tensor and tensor.dims[0] == carriers.changing[key]:
                reason = f"nothing shows whether the first axis of {value} should follow {carriers.types.label(key)}"
                raise Stuck(op, reason, is_for_good=True)
