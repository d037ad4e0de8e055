"""Builds the graph from a program's lines: nests blocks, resolves names, and fills in the types that go unprinted.

It refuses only what cannot be represented. Undefined or repeated names and contradictory types are kept, for the
verifier to report.
"""

from __future__ import annotations

from collections.abc import Sequence

from pirc.errors import Source, counted
from pirc.ir import NULL_TYPE, UNKNOWN_TYPE, Block, BlockArgument, Operation, Program, Region, Type, Value
from pirc.limits import MAX_REGION_DEPTH
from pirc.ops.kernel import identity_of
from pirc.text.syntax import Argument, BlockLine, Line, Mismatch, OpLine


class Assembler:
    """Builds one program from its parsed lines, which it is given in order."""

    def __init__(self, source: Source) -> None:
        self.program = Program(source)
        self.values: dict[str, Value] = {}
        self.block: Block | None = None  # where the next op goes; None outside the program's braces
        self.depth = 0
        self.is_closed = False
        self._undefined: dict[str, BlockArgument] = {}
        self._loops: list[Operation] = []
        self._takes_keywords = False

    def add(self, item: Line, line: int) -> None:
        """Add the next line. Raises Mismatch if such a line cannot stand here."""
        if self.is_closed:
            raise Mismatch(0, "text follows the brace that closes the program")
        if self.block is None:
            if item != BlockLine("open"):
                raise Mismatch(0, "expected '{' to open the program")
            self.block = self.program.block
        elif isinstance(item, OpLine):
            self._add_op(self.block, item, line)
        elif item.kind in ("open", "else", "close"):
            self._add_brace(self.block, item)
        else:
            self._add_arguments(self.block, item, line)

    def _add_op(self, block: Block, item: OpLine, line: int) -> None:
        for noun, values, types in (
            ("operand", item.operands, item.operand_types),
            ("result", item.results, item.result_types),
        ):
            if types is not None and len(types) != len(values):
                raise Mismatch(0, f"this op has {counted(len(values), noun)} and {counted(len(types), noun + ' type')}")
        operands = [operand and self._use(operand, line) for operand in item.operands]
        if item.is_short:
            item = self._expand_short_op(item, operands)
        op = Operation(identity_of(item.form.label, item.attrs), operands, item.attrs, item.form, line)
        op.id, op.shape_note = item.id, item.shape_note
        if item.operand_types is not None:
            self.state_types(op, item.operand_types)
        for name, type in zip(item.results, item.result_types or [UNKNOWN_TYPE] * len(item.results), strict=True):
            self.define(op.add_result(name, type))
        block.append(op)
        if item.form.syntax != "plain":
            self.open_region(op)
        if item.form.syntax == "loop":
            self._loops.append(op)

    def _expand_short_op(self, item: OpLine, operands: Sequence[Value | None]) -> OpLine:
        from pirc.text.shorthand import expand_short_op

        self._type_loop_values()
        return expand_short_op(item, operands, self.program)

    def _add_brace(self, block: Block, item: BlockLine) -> None:
        owner = block.parent
        if item.kind == "open":
            if block.last is None or block.last.form.syntax != "plain":
                raise Mismatch(0, "this brace opens a block that belongs to no op")
            self.open_region(block.last)
            return
        if item.kind == "else" and (owner is None or owner.form.syntax != "header" or len(owner.regions) > 1):
            raise Mismatch(0, "this `else` follows no `if`")
        self.close_block()
        if owner is not None and item.kind == "else":
            self.open_region(owner)
        elif owner is not None and item.shape_note:
            owner.shape_note = item.shape_note

    def leave_region(self, has_else: bool) -> bool:
        """Handle a `}` or an `} else {` inside a region, for the parser's fast path.

        Returns False and changes nothing if the line needs the full checks of `add`.
        """
        owner = None if self.block is None else self.block.parent
        if owner is None or (has_else and (owner.form.syntax != "header" or len(owner.regions) > 1)):
            return False
        self.block = owner.block
        self.depth -= 1
        if has_else:
            self.open_region(owner)
        return True

    def open_region(self, op: Operation) -> None:
        """Give the op a new region, into which the following ops go."""
        if self.depth >= MAX_REGION_DEPTH:
            raise Mismatch(0, f"regions are nested more than {MAX_REGION_DEPTH} deep")
        self.block = Block()
        self.depth += 1
        op.add_region(Region([self.block]))

    def close_block(self) -> None:
        """Return to the enclosing block. At the top level, this ends the program."""
        owner = None if self.block is None else self.block.parent
        self.block = None if owner is None else owner.block
        self.is_closed = owner is None
        self.depth -= owner is not None

    def _add_arguments(self, block: Block, item: BlockLine, line: int) -> None:
        is_loop = block.parent is not None and block.parent.form.syntax == "loop"
        if block.first is not None:
            raise Mismatch(0, "a block's arguments must come before its ops")
        if item.kind == "args" and (not is_loop or block.args):
            raise Mismatch(0, "only a loop's body starts with a `^` line")
        if item.kind == "keyword" and not self._takes_keywords:
            raise Mismatch(0, "expected an op, or `^kw:` above this keyword argument")
        self._takes_keywords = item.kind != "args"
        if item.kind == "keywords" and item.arguments:
            self.program.style = self.program.style._replace(kwargs_on_one_line=True)
        for name, attrs in item.arguments:
            argument = BlockArgument(name, attrs=attrs, line=line)
            if (argument.keyword is None) != (item.kind == "args"):
                raise Mismatch(0, f"{name}: the names under `^kw:`, and no others, start with %kwarg_")
            self.define(block.add_argument(argument))

    def _use(self, operand: Argument, line: int) -> Value:
        if operand.name not in self.values:
            free = BlockArgument(operand.name, attrs=operand.attrs, line=line)
            self.values[free.name] = self._undefined[free.name] = free
        return self.values[operand.name]

    def define(self, value: Value) -> None:
        """Bind the value's name, and connect any uses that came before this definition."""
        self.values[value.name] = value
        if (early := self._undefined.pop(value.name, None)) is not None:
            for user, slot in list(early.uses):
                stated = (user.stated_types or {}).get(slot, early.type)
                user.set_operand(slot, value)
                if stated is not UNKNOWN_TYPE:
                    self._state_type(user, slot, stated)

    def state_types(self, op: Operation, types: Sequence[Type]) -> None:
        """Record the operand types that the op's line prints.

        An operand with no type yet takes the printed one. A conflicting type is kept for the verifier to report.
        """
        for slot, stated in enumerate(types):
            self._state_type(op, slot, stated)

    def _state_type(self, op: Operation, slot: int, stated: Type) -> None:
        operand = op.operands[slot]
        if operand is not None and operand.type is UNKNOWN_TYPE:
            operand.type = stated
        elif stated is not (NULL_TYPE if operand is None else operand.type):
            if op.stated_types is None:
                op.stated_types = {}
            op.stated_types[slot] = stated

    def _type_loop_values(self) -> None:
        """Give each loop argument and result that still has no type the type of the loop's input."""
        for loop in self._loops:
            for values in (loop.blocks[0].args, loop.results):
                for value, initial in zip(values, loop.operands[1:], strict=False):
                    if value.type is UNKNOWN_TYPE and initial is not None:
                        value.type = initial.type
        self._loops = [loop for loop in self._loops if not loop.blocks[0].args and loop.blocks[0] is self.block]

    def finish(self) -> Program:
        """Return the program. Names that were used and never defined become its free values."""
        self._type_loop_values()
        self.program.free_values = list(self._undefined.values())
        return self.program
