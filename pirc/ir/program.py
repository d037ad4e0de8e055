"""A whole program."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from pirc.errors import Diagnostic, Location, Source
from pirc.ir.baseline import Baseline
from pirc.ir.blocks import Block, Region
from pirc.ir.operations import Operation
from pirc.ir.spelling import Style
from pirc.ir.values import BlockArgument, Value


class SavedModel(NamedTuple):
    """The file that a saved model was read from."""

    format: str  # the name of its entry in `formats.py`
    version: int  # of model.json: the release whose ops and attributes the program has
    document: Mapping[str, Any] | None = None  # what else the JSON holds, so that saving can put it back


class Program:
    """One block of ops, and what is known of the file that it came from."""

    def __init__(self, source: Source | None = None, style: Style | None = None) -> None:
        self.block = Block()
        self.source = source or Source("<program>")
        self.style = style or Style()
        self.free_values: list[BlockArgument] = []  # used and never defined
        self.is_fragment = False  # cut off, elided or printed alone: unseen ops may use its values
        self.skipped_lines: Sequence[int] = ()  # of a fragment: those that may hold its ops, but could not be read
        self.warnings: list[Diagnostic] = []  # from the parser
        self.paddle_version: str | None = None  # where the file states it
        self.weights: MutableMapping[str, Any] | None = None  # a saved model's NumPy arrays, by parameter name
        self.saved: SavedModel | None = None  # None if it was read from text
        self.target: str | None = None  # the Paddle whose bugs it has workarounds for, such as `3.3+onednn`
        self.baseline: Baseline | None = None  # its ops as they were read, if somebody may want to know of edits
        self._next_number: int | None = None

    @property
    def location(self) -> Location:
        """The location of the whole file, for diagnostics that concern no single op."""
        return Location(self.source.path)

    def walk(self) -> list[Operation]:
        """A snapshot of the ops at every depth, in printed order."""
        return self.block.walk()

    def find(self, *names: str) -> list[Operation]:
        """The ops that have one of these names, at any depth."""
        return self.select(lambda op: op.name in names)

    def select(self, is_wanted: Callable[[Operation], object]) -> list[Operation]:
        """Return the ops that pass a test, in printed order.

        The test is called once for each group of ops with the same name and counts. So it may look only at an op's
        name, its counts of operands and results, and whether it has regions.
        """
        return self.block.index.select(is_wanted)

    def values(self) -> list[Value]:
        """Every argument, result and free value."""
        values: list[Value] = [*self.free_values, *self.block.args, *self.block.kwargs]
        for op in self.walk():
            values += op.results
            if op.regions:
                values += [argument for block in op.blocks for argument in (*block.args, *block.kwargs)]
        return values

    def fresh_name(self) -> str:
        """A value name that the program does not use."""
        if self._next_number is None:
            digits = [value.name[1:] for value in self.values()]
            self._next_number = max([int(text) for text in digits if text.isdecimal() and len(text) < 99], default=-1)
        self._next_number += 1
        return f"%{self._next_number}"

    def forget_names(self) -> None:
        """Make `fresh_name` scan the names again. Call this after numbering values in any other way."""
        self._next_number = None

    def locate(self, what: Operation | Value, token: str | None = None) -> Location:
        """Return the location of an op or of a value's definition.

        With `token`, point at that word in the op's line.
        """
        if isinstance(what, BlockArgument):
            line, token = what.line, what.name
        elif isinstance(what, Value):
            line, token = what.op.line if what.op else 0, what.name
        else:
            line = what.line
        text = self.source.line_text(line)
        start = text.find(" = ") + 1 if isinstance(what, Operation) else 0
        found = token and re.compile(re.escape(token) + r"(?![\w.])").search(text, start)
        column = found.start() if found else len(text) - len(text.lstrip())
        return Location(self.source.path, line, column + 1 if text else 0, self.source)

    def __deepcopy__(self, _memo: object) -> Program:
        return self.clone()

    def clone(self) -> Program:
        """An independent copy. Types, attributes and weight arrays are immutable, so they are shared."""
        clone = copy(self)
        clone.warnings, clone.weights = list(self.warnings), copy(self.weights)
        clone.free_values = [_clone_argument(value) for value in self.free_values]
        mapping: dict[Value, Value] = dict(zip(self.free_values, clone.free_values, strict=True))
        clone.block = _clone_arguments(self.block, mapping)
        clone_ops(self.block, clone.block, mapping)
        return clone


def clone_ops(ops: Iterable[Operation], into: Block, mapping: dict[Value, Value]) -> None:
    """Append copies of `ops` to a block.

    `mapping` must give the replacement for each operand that is defined outside them. The copied values are added to
    it.
    """
    pairs: list[tuple[Operation, Operation]] = []
    _clone_definitions(ops, into, mapping, pairs)
    # Operands come last, since a program that does not verify may use a value before it defines it.
    for op, clone in pairs:
        clone.set_operands([None if operand is None else mapping[operand] for operand in op.operands])
        clone.stated_types = copy(op.stated_types)


def _clone_definitions(
    ops: Iterable[Operation], into: Block, mapping: dict[Value, Value], pairs: list[tuple[Operation, Operation]]
) -> None:
    for op in ops:
        clone = Operation(op.name, (), op.attrs, op.form, op.line)
        clone.id, clone.shape_note, clone.stored = op.id, op.shape_note, op.stored
        for result in op.results:
            mapping[result] = clone.add_result(result.name, result.type)
        into.append(clone)
        pairs.append((op, clone))
        for region in op.regions:
            clone.add_region(Region(_clone_arguments(block, mapping) for block in region.blocks))
            for block, body in zip(region.blocks, clone.regions[-1].blocks, strict=True):
                _clone_definitions(block, body, mapping, pairs)


def _clone_arguments(block: Block, mapping: dict[Value, Value]) -> Block:
    clone = Block()
    for argument in (*block.args, *block.kwargs):
        mapping[argument] = clone.add_argument(_clone_argument(argument))
    return clone


def _clone_argument(argument: BlockArgument) -> BlockArgument:
    return BlockArgument(argument.name, argument.type, argument.attrs, argument.line)
