"""Finds the runs of Paddle's inplace pass in a log, and the no-need-buffer set that each should have had."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pirc.analysis.interface import named_outputs
from pirc.analysis.no_need_buffer import no_need_buffer_names
from pirc.dialects.table import table_for
from pirc.ir import Program, ShapedType
from pirc.text.dumps import Dump

_AFTER_INPLACE = re.compile(r"after inplace(_pass)?\b", re.IGNORECASE)


class InplaceRun(NamedTuple):
    dump: Dump  # the one after the pass
    before: Program | None  # None where the log starts too late
    after: Program
    backward_number: int | None  # of the dump that the set comes from
    no_need_buffer: frozenset[str]


def inplace_runs(dumps: Iterable[Dump], paddle_version: str | None = None) -> Iterator[InplaceRun]:
    # A log may trace many functions, so each backward program is filed under what its forward one exports.
    backwards: dict[object, tuple[int, frozenset[str]]] = {}
    previous: Dump | None = None
    for dump in dumps:
        if "BackwardProgram" in dump.title and previous is not None and "ForwardProgram" in previous.title:
            backward = dump.parse()
            names = no_need_buffer_names(backward, table_for(backward, paddle_version))
            backwards[_exports(previous.parse())] = dump.number, names
        elif _AFTER_INPLACE.search(dump.title):
            after = dump.parse()
            is_preceded = previous is not None and not _AFTER_INPLACE.search(previous.title)
            before = previous.parse() if previous is not None and is_preceded else None
            yield InplaceRun(dump, before, after, *backwards.get(_exports(after), (None, frozenset())))
        previous = dump


def _exports(program: Program) -> object:
    """What lowering leaves as it is."""
    outputs = [(output.name, output.value.type) for output in named_outputs(program)]
    return tuple((name, type.shape if isinstance(type, ShapedType) else None) for name, type in outputs)
