"""A program with the inputs on which it fails."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs
from pirc.errors import PirError
from pirc.interp.interpreter import Interpreter
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.storage import sized
from pirc.ir import Operation, Program, ShapedType, Value
from pirc.ops import structure
from pirc.ops.builder import Builder
from pirc.ops.constants import FULL, FULL_INT_ARRAY
from pirc.ops.ports import fetch_op, number_fetches

# These ops exist only for their users, and are erased with them.
SUPPLIERS = frozenset({*structure.INPUTS, FULL, FULL_INT_ARRAY, structure.COMBINE, structure.STACK_CREATE})
# These take a vector apart, and go when its producer does.
UNPACKERS = frozenset({structure.SPLIT, structure.ITEM_AT})
_PLUMBING = frozenset({*SUPPLIERS, *UNPACKERS, *structure.OUTPUTS, structure.YIELD})
_UNKNOWN_SIZE = 1 << 20


@dataclass(eq=False)
class Case:
    """A program and its inputs. Values keep their names from one case to the next. Missing inputs are generated."""

    program: Program
    inputs: dict[str, Any] = field(default_factory=dict)
    paddle_version: str | None = None
    no_need_buffer: frozenset[str] = frozenset()

    @property
    def context(self) -> AnalysisContext:
        """A new analysis context for the program as it is now."""
        return AnalysisContext(self.program, self.paddle_version, self.no_need_buffer)

    @cached_property
    def build(self) -> Builder:
        """A builder for new ops in this case's program."""
        return Builder(self.program, self.context.table)

    @property
    def working_ops(self) -> list[Operation]:
        """The ops that compute something, which leaves out inputs, outputs, constants and the packing of vectors."""
        return [op for op in self.program.walk() if op.name not in _PLUMBING]

    @cached_property
    def size(self) -> tuple[int, ...]:
        """The measure that each step of a reduction must lower, so that it ends.

        It is cached, so finish edits first.
        """
        ops, ports = self.program.walk(), program_inputs(self.program)
        carried = sum(len(op.results) for op in ops if op.regions)
        outputs = sum(op.name in structure.OUTPUTS for op in ops)
        shapes = [sized(port.value.type, _UNKNOWN_SIZE) for port in ports if isinstance(port.value.type, ShapedType)]
        return len(self.working_ops), carried, outputs, len(ports), sum(map(sum, shapes))

    def copy(self, ops: Sequence[Operation] = ()) -> tuple[Case, list[Operation]]:
        """Return a copy of the case to edit, and the copies of these ops in it."""
        case = Case(self.program.clone(), dict(self.inputs), self.paddle_version, self.no_need_buffer)
        copies = dict(zip(self.program.walk(), case.program.walk(), strict=True))
        return case, [copies[op] for op in ops]


def first_case(subject: AnalysisContext, inputs: Mapping[str, Any]) -> Case:
    """Make the case that a reduction starts from. Values that the user named as outputs get output ops."""
    case = Case(subject.program, dict(inputs), subject.table.stated_version, subject.no_need_buffer)
    for name, value, _ in subject.unnamed_outputs.values() if subject.extra_outputs else ():
        if case.program.saved is None:
            case.program.block.append(case.build.op(structure.SHADOW_OUTPUT, [value], [], {"output_name": name}))
        else:
            case.program.block.append(fetch_op(case.build, name, value))
            number_fetches(case.program, case.build)
    return case


class Judge(Protocol):
    """Decides whether a candidate still shows the fault."""

    def still_fails(self, case: Case) -> bool:
        """Whether the case fails in the same way as the first case did."""

    def contents(self, case: Case, names: Collection[str]) -> dict[str, Any]:
        """Return what the values of these names hold when the case runs, as far as that is known."""


class _Recorder(Observer):
    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.contents: dict[str, Any] = {}

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        # At its first use rather than its definition, since an inplace op may come between them.
        self._record(op.operands, operands)

    def _record(self, values: Sequence[Value | None], contents: Sequence[Any]) -> None:
        for value, content in zip(values, contents, strict=True):
            if value and value.name in self.names and value.name not in self.contents and hasattr(content, "shape"):
                self.contents[value.name] = content.copy()


def interpreted_contents(case: Case, names: Collection[str], limits: Limits) -> dict[str, Any] | None:
    """Run the case and return the contents of these values, or None if the interpreter cannot run it.

    For a value in a loop, the contents are those of the first iteration.
    """
    recorder = _Recorder(names)
    try:
        Interpreter(case.context).run(case.inputs, limits=limits, observer=recorder, tolerates_types=True)
    except PirError:
        return None
    return recorder.contents
