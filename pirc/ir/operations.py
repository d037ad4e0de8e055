"""Operations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pirc.ir.attributes import NO_ATTRIBUTES, Attributes
from pirc.ir.spelling import Form
from pirc.ir.types import Type
from pirc.ir.values import Value

if TYPE_CHECKING:
    from pirc.ir.blocks import Block, Region

# Sorts as the text does: an op's order, then for each level of nesting a region's index and an op's order.
Position = tuple[float, ...]


class Operation:
    """One op. `name` is its identity in every dialect: `"relu(phi_kernel)"` is named `pd_op.relu` too.

    An absent operand is None. Change operands with `set_operand` and the name with `rename`.
    """

    __slots__ = (
        "_attrs", "block", "form", "id", "line", "name", "next", "operands", "order", "previous", "regions",
        "results", "shape_note", "stated_types", "stored", "text",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        operands: Iterable[Value | None] = (),
        attrs: Attributes = NO_ATTRIBUTES,
        form: Form | None = None,
        line: int = 0,
    ) -> None:
        self.name = name
        self.operands: Sequence[Value | None] = []
        self.results: list[Value] = []
        self._attrs = attrs
        self.regions: tuple[Region, ...] = ()
        self.form = form or Form(f'"{name}"')
        self.line = line  # in the user's file; a new op takes that of the op it replaces
        self.id: int | None = None  # `[id:N]`
        self.shape_note = ""  # the `{ (shape[…], data[…]) }` of a shape dump
        self.stated_types: dict[int, Type] | None = None  # printed operand types that contradict the definition
        self.stored: object = None  # its record in a saved model, which holds what text loses
        self.text: str | None = None  # the line as it was read, until an edit outdates it
        self.block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self.order = 0
        if operands:
            self.set_operands(operands)

    def __repr__(self) -> str:
        return f"({', '.join(map(repr, self.results))}) = {self.name}({', '.join(map(repr, self.operands))})"

    @property
    def attrs(self) -> Attributes:
        """The op's attributes. They are immutable, so assign `attrs.updated(…)` to change one."""
        return self._attrs

    @attrs.setter
    def attrs(self, attrs: Attributes) -> None:
        self._attrs = attrs
        self.text = None

    @property
    def short_name(self) -> str:
        """`relu` for `pd_op.relu`. Other dialects keep their prefix."""
        return self.name.removeprefix("pd_op.")

    @property
    def citation(self) -> str:
        """The op as a message names it, such as `pd_op.relu at line 7`."""
        return f"{self.name} at line {self.line}" if self.line else self.name

    @property
    def result(self) -> Value:
        """The first result."""
        return self.results[0]

    @property
    def inputs(self) -> list[Value]:
        """The operands that are present."""
        return [operand for operand in self.operands if operand is not None]

    @property
    def blocks(self) -> list[Block]:
        """The blocks of the op's regions, in order."""
        return [block for region in self.regions for block in region.blocks]

    @property
    def parent(self) -> Operation | None:
        """The op whose region holds this one."""
        return None if self.block is None else self.block.parent

    def operand(self, slot: int) -> Value:
        """Return the operand in this slot, or raise LookupError if it is absent."""
        operand = self.operands[slot]
        if operand is None:
            raise LookupError(f"{self.name} has no operand {slot}")
        return operand

    def add_result(self, name: str, type: Type) -> Value:
        """Add a result with this name and type."""
        self.results.append(Value(name, type, self, len(self.results)))
        self._note_signature()
        return self.results[-1]

    def remove_result(self, index: int) -> None:
        """Remove a result that has no uses."""
        del self.results[index]
        for later in self.results[index:]:
            later.index -= 1
        self._note_signature()

    def adopt_result(self, index: int, value: Value) -> Value:
        """Make this op define `value` as its result `index`. The value keeps its name and its uses.

        The op that defined it gets this op's old result in exchange, which is returned.
        """
        donor, own = value.op, self.results[index]
        if donor is None:
            raise ValueError(f"{value.name} is not a result")
        own.replace_uses_with(value)
        donor.results[value.index], own.op, own.index = own, donor, value.index
        self.results[index], value.op, value.index = value, self, index
        self.text = donor.text = None
        return own

    def add_region(self, region: Region) -> None:
        """Add a region to the op."""
        region.op, region.index = self, len(self.regions)
        self.regions += (region,)
        if self.block is not None:
            self.block.note_edit()

    def rename(self, name: str, label: str | None = None) -> None:
        """Change the op's name, and keep its operands, attributes and results."""
        old, text = self.form.label, self.text
        self.name = name
        self.form = Form(label or f'"{name}"', *self.form[1:])
        self._note_signature()
        # The inplace pass renames a large share of all ops, and this is cheaper than printing them anew.
        self.text = text.replace(f" = {old} ", f" = {self.form.label} ", 1) if text and f" = {old} " in text else None

    def _note_signature(self) -> None:
        self.text = None
        if self.block is not None:
            self.block.note_edit(keeps_ops=True)

    def set_operand(self, slot: int, value: Value | None) -> None:
        """Make one operand this value."""
        if (old := self.operands[slot]) is not None:
            del old.uses[self, slot]
        if value is not None:
            value.uses[self, slot] = None
        self.operands[slot] = value  # type: ignore[index]  # read-only to everyone else
        if self.stated_types:
            self.stated_types.pop(slot, None)
        self.text = None

    def set_operands(self, values: Iterable[Value | None]) -> None:
        """Replace all the operands."""
        new = list(values)
        for slot, value in enumerate(self.operands):
            if value is not None:
                del value.uses[self, slot]
        for slot, value in enumerate(new):
            if value is not None:
                value.uses[self, slot] = None
        if len(new) != len(self.operands):
            self._note_signature()
        self.operands = new
        self.stated_types = self.text = None

    def walk(self) -> list[Operation]:
        """This op and all that are nested in it, in printed order."""
        return [self, *(op for block in self.blocks for op in block.walk())] if self.regions else [self]

    def erase(self) -> None:
        """Remove the op from the program, with every op that is nested in it. Its results must be unused."""
        for result in self.results:
            if result.uses:
                raise ValueError(f"cannot erase {self.name}: {result.name} is still used")
        for op in reversed(self.walk()) if self.regions else (self,):
            if op.operands:
                op.set_operands(())
            if op.block is not None:
                op.block.remove(op)

    def position(self) -> Position:
        """A key that sorts ops as the text does. Compare only keys that were taken since the last insertion."""
        key: Position = (self.order,)
        block = self.block
        while block is not None and block.region is not None and block.region.op is not None:
            key = (block.region.op.order, block.region.index, *key)
            block = block.region.op.block
        return key

    def is_before(self, other: Operation) -> bool:
        """Whether this op is printed before the other. An op comes before those nested in it."""
        return self.order < other.order if self.block is other.block else self.position() < other.position()

    def ancestor_in(self, block: Block | None) -> Operation | None:
        """The op of `block` that is this one or holds it."""
        op: Operation | None = self
        while op is not None and op.block is not block:
            op = op.parent
        return op
