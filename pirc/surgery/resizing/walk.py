"""The state of one walk over a program, in which pirc follows the changing sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pirc.ir import Operation, Value
from pirc.ops.dims import Dim
from pirc.ops.structure import COMBINE, FED_INPUTS
from pirc.ops.tensors import Inferred, Vector
from pirc.surgery.resizing.carriers import Carriers, InputAxis, Request
from pirc.surgery.resizing.doubts import Doubts, Stuck
from pirc.surgery.resizing.edits import Edit, Size


class Restart(Exception):
    """`Choices` has gained a fact, with which the program must be followed again."""


@dataclass
class Choices:
    """What one walk over the program hands to the next."""

    same: dict[InputAxis, InputAxis] = field(default_factory=dict)  # axes that some op pairs, so that they are one size
    readings: dict[Operation, int] = field(default_factory=dict)  # which `Reshaping` a reshape takes, if not the first
    loop_starts: dict[Operation, dict[tuple[int, int], InputAxis]] = field(default_factory=dict)  # by slot and axis

    def input_axis(self, axis: InputAxis) -> InputAxis:
        """Return the input axis whose symbol this one shares."""
        while axis in self.same:
            axis = self.same[axis]
        return axis


class Operand(NamedTuple):
    """A tensor among an op's operands. `item` picks one of a `vec`."""

    slot: int
    item: int | None
    value: Value | None
    tensor: Any


@dataclass
class Walk:
    """What is known of the ops that the walk has passed, and the edits that they need."""

    request: Request
    choices: Choices
    carriers: Carriers
    doubts: Doubts
    sizes_only: bool
    edits: dict[Operation, list[Edit]] = field(default_factory=dict)
    ambiguous: dict[Operation, int] = field(default_factory=dict)  # reshapes that have several readings, and how many
    guessed: dict[Value, Operation] = field(default_factory=dict)  # the reshape whose reading placed a value's batch
    fed: set[Value] = field(default_factory=set)  # computed from the elements of the inputs
    # These are raised at the end, unless a loop's state turns out to follow the size and a new walk starts.
    in_loops: list[Stuck] = field(default_factory=list)

    def is_fed(self, value: Value) -> bool:
        """Whether the value may depend on the elements of the inputs."""
        return value in self.fed or value.op is None or value.op.name in FED_INPUTS or bool(value.op.regions)

    def roots(self, sizes: Iterable[Dim]) -> frozenset[str]:
        """Return the changing symbols that any of these sizes follows."""
        return frozenset[str]().union(*map(self.carriers.roots, sizes))

    def label(self, sizes: Iterable[Dim]) -> str:
        """Name a changing size among these, as in `x[0]`."""
        return self.carriers.types.label(min(self.roots(sizes)))

    def as_product(self, size: Dim, op: Operation) -> Size:
        """Express a size by what the program can read before the op, or raise Stuck."""
        if (product := self.carriers.as_product(size, op)) is None:
            raise Stuck(op, "it would need a size that no tensor before it has")
        return product

    def unify(self, size: Dim, other: Dim) -> bool:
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


def plain(operand: Any) -> Any:
    """Return an operand as the type rules take it, with a `vec` as a list."""
    return list(operand) if isinstance(operand, Vector) else operand


def listed_operands(op: Operation, operands: Sequence[Inferred]) -> list[Operand]:
    """List the tensors that an op reads, with each `vec` laid out item by item."""
    listed = []
    for slot, (value, operand) in enumerate(zip(op.operands, operands, strict=True)):
        if not isinstance(operand, Vector):
            listed.append(Operand(slot, None, value, operand))
            continue
        is_combined = value is not None and value.op is not None and value.op.name == COMBINE
        for item, tensor in enumerate(operand):
            # Only a combined item can be edited. The others still tell the orders of their axes.
            source = value.op.operands[item] if value and value.op and is_combined else value
            listed.append(Operand(slot, item, source, tensor))
    return listed
