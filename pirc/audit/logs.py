"""Finds the runs of Paddle's inplace pass in a log, and the no-need-buffer set that each should have had."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pirc.analysis.interface import named_outputs
from pirc.analysis.no_need_buffer import no_need_buffer_names
from pirc.errors import PirError, counted
from pirc.ir import Program, ShapedType
from pirc.ops.table import table_for
from pirc.text.dumps import Dump

_AFTER_INPLACE = re.compile(r"after inplace(_pass)?\b", re.IGNORECASE)
_MOST_RANKS = 256  # of which a dump is held


class Backward(NamedTuple):
    """The no-need-buffer set that a `BackwardProgram` dump implies for its forward program."""

    number: int
    no_need_buffer: frozenset[str]

    def __str__(self) -> str:
        return f"{counted(len(self.no_need_buffer), 'no-need-buffer name')}, from program {self.number}"


class InplaceRun(NamedTuple):
    """One run of Paddle's inplace pass, as a log shows it."""

    dump: Dump  # the one after the pass
    before: Program | None  # None where the log starts too late
    after: Program
    backward: Backward | None


def inplace_runs(dumps: Iterable[Dump], paddle_version: str | None = None) -> Iterator[InplaceRun]:
    """Find each run of Paddle's inplace pass in a log, with the programs before and after it."""
    backwards: dict[object, Backward] = {}
    for previous, dump in _with_previous(dumps):
        backwards |= _backward_by_exports(previous, dump, paddle_version)
        if _AFTER_INPLACE.search(dump.title):
            after = dump.parse()
            before = None if previous is None or _AFTER_INPLACE.search(previous.title) else previous.parse()
            exports = _exports(after)
            yield InplaceRun(dump, before, after, backwards.get((dump.writer, exports)) or backwards.get(exports))


def _with_previous(dumps: Iterable[Dump]) -> Iterator[tuple[Dump | None, Dump]]:
    """Pair each dump with the previous one of its rank. A new prefix may be a counter rather than a rank."""
    latest: dict[str, Dump] = {}
    last = None
    for dump in dumps:
        yield latest.pop(dump.writer, last), dump
        last = latest[dump.writer] = dump
        if len(latest) > _MOST_RANKS:
            del latest[next(iter(latest))]


def backward_of(program: Program, dumps: Iterable[Dump], paddle_version: str | None = None) -> Backward | None:
    """The backward program that goes with one of the log's dumps, at any stage of its lowering."""
    backwards: dict[object, Backward] = {}
    for previous, dump in _with_previous(dumps):
        if previous and previous.first_line > program.source.first_line:
            break
        backwards |= _backward_by_exports(previous, dump, paddle_version)
    return backwards.get(_exports(program))


def whole_programs(dumps: Iterable[Dump]) -> Iterator[Dump]:
    """The dumps that `to_static` went on to split: each stands just before a `ForwardProgram`."""
    for previous, dump in _with_previous(dumps):
        if previous is not None and "ForwardProgram" in dump.title and "BackwardProgram" not in previous.title:
            yield previous


def backward_in(program: Program, dumps: Iterable[Dump], paddle_version: str | None = None) -> Backward | None:
    """The backward program for a forward one that may come from another file. Raises PirError if two differ."""
    exports, found = _exports(program), None
    for previous, dump in _with_previous(dumps):
        if other := _backward_by_exports(previous, dump, paddle_version).get(exports):
            if found and found.no_need_buffer != other.no_need_buffer:
                message = f"programs {found.number} and {other.number} of the log could both be its backward program"
                raise PirError(program.location, message, remedy="take one out with `pirc opt LOG --program N -o FILE`")
            found = found or other
    return found


def _backward_by_exports(previous: Dump | None, dump: Dump, paddle_version: str | None) -> dict[object, Backward]:
    """A log may trace many functions, so each backward program is filed under what its forward one exports."""
    if previous is None or "ForwardProgram" not in previous.title or "BackwardProgram" not in dump.title:
        return {}
    backward = dump.parse()
    names = no_need_buffer_names(backward, table_for(backward, paddle_version))
    exports = _exports(previous.parse())
    return dict.fromkeys([exports, (dump.writer, exports)], Backward(dump.number, names))


def _exports(program: Program) -> object:
    """Return the names and shapes of the outputs. Lowering keeps them, so they identify a program."""
    outputs = [(output.name, output.value.type) for output in named_outputs(program)]
    return tuple((name, type.shape if isinstance(type, ShapedType) else None) for name, type in outputs)
