"""The context that owns a program's op table, its outputs and its cached analyses."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pirc.analysis.interface import Output, named_outputs, program_inputs, program_outputs
from pirc.errors import Diagnostic, suggestion
from pirc.ir import Operation, Program, Value
from pirc.ops.structure import OUTPUTS, SHADOW_OUTPUT, port_name
from pirc.ops.table import table_for

if TYPE_CHECKING:
    from pirc.analysis.types import Types

_Analysis = TypeVar("_Analysis")


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


class AnalysisContext:
    """Owns the op table, the program's outputs and every cached analysis. Call `invalidate` after an edit."""

    def __init__(
        self,
        program: Program,
        paddle_version: str | None = None,
        no_need_buffer: Iterable[str] = (),
        outputs: Iterable[str] = (),
        only_outputs: bool = False,
    ) -> None:
        self.program = program
        self.table = table_for(program, paddle_version)
        self.no_need_buffer = frozenset(_names(no_need_buffer))  # exports whose consumer needs only shape and dtype
        self.extra_outputs = _names(outputs)  # names of values, such as `%7`
        self.implies_outputs = not (only_outputs and self.extra_outputs)
        self.made_parameters: set[Operation] = set()  # by any pass, so their arrays may go when they do
        self._analyses: dict[Callable[[AnalysisContext], Any], Any] = {}

    def analysis(self, make: Callable[[AnalysisContext], _Analysis]) -> _Analysis:
        """Return `make(self)`, which is cached until the next `invalidate`."""
        if make not in self._analyses:
            self._analyses[make] = make(self)
        found: _Analysis = self._analyses[make]
        return found

    def cached(self, make: Callable[[AnalysisContext], _Analysis]) -> _Analysis | None:
        """Return an analysis if it is cached, and otherwise None."""
        return self._analyses.get(make)

    def invalidate(self, *, keeps_types: bool = False) -> None:
        """Forget the analyses. A rewrite that keeps the shape of every value may keep the inferred types."""
        self._analyses = {}
        if not keeps_types:
            vars(self).pop("types", None)
            vars(self).pop("sound_types", None)

    @cached_property
    def unnamed_outputs(self) -> dict[Value, Output]:
        """The outputs that no op exports.

        They are found only once, so that a value which a pass leaves unused does not become an output.
        """
        outputs = program_outputs(self.program, self.table, self.extra_outputs, self.implies_outputs)
        return {output.value: output for output in outputs if output.op is None}

    @cached_property
    def types(self) -> Types:
        """The inferred type of each value, assuming that no input is empty."""
        from pirc.analysis.types import Types

        known: Types | None = vars(self).get("sound_types")
        return known if known and not known.input_symbols else Types(self.program, self.table)

    @cached_property
    def sound_types(self) -> Types:
        """The inferred types for every input that the program takes, empty ones too. Rewrites rely on these."""
        from pirc.analysis.types.input_sizes import types_with_empty_inputs

        known: Types | None = vars(self).get("types")
        return known if known and not known.input_symbols else types_with_empty_inputs(self.program, self.table)

    def snapshot(self) -> AnalysisContext:
        """Return a context for a copy of the program as it is now, with the same outputs."""
        variant = copy(self)
        variant.program = self.program.clone()
        variant.invalidate()
        values = dict(zip(self.program.values(), variant.program.values(), strict=True))
        outputs = self.unnamed_outputs.items()
        variant.unnamed_outputs = {values[value]: output._replace(value=values[value]) for value, output in outputs}
        return variant

    def is_kept(self, value: Value) -> bool:
        """Whether the value must keep its contents even if no op uses it, as an unnamed output must."""
        return self.program.is_fragment or value in self.unnamed_outputs

    def exports_contents(self, op: Operation) -> bool:
        """Whether the op hands its operand's contents to the caller."""
        if op.name == SHADOW_OUTPUT and self.no_need_buffer:
            return port_name(op) not in self.no_need_buffer
        return op.name in OUTPUTS

    def reads(self, op: Operation, slot: int) -> bool:
        """Whether the op needs the contents of that operand, and not just its shape."""
        if op.name == SHADOW_OUTPUT:
            return self.exports_contents(op)
        facts = self.table.facts(op)
        return facts is None or slot not in facts.no_need_buffer

    def unknown_names(self) -> list[Diagnostic]:
        """Warn of each name in the no-need-buffer set that no export, input or parameter has."""
        if not self.no_need_buffer:
            return []
        known = {output.name for output in named_outputs(self.program)}
        known |= {port.name for port in program_inputs(self.program)}
        unknown, place = sorted(self.no_need_buffer - known), self.program.location
        warnings = [
            Diagnostic("warning", place, f"no export, input or parameter is named '{name}'", suggestion(name, known))
            for name in unknown[:10]
        ]
        if unknown[10:]:
            warnings.append(Diagnostic("warning", place, f"{len(unknown) - 10} more no-need-buffer names are unknown"))
        return warnings
