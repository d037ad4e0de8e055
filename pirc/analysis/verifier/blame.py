"""Type-check the program after a pass raises. Passes assume well-typed ops, since checking them first is slow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pirc.analysis.verifier import verify_fully
from pirc.errors import Diagnostic, PirError
from pirc.ops.table import registered

if TYPE_CHECKING:
    from pirc.analysis.context import AnalysisContext


@contextmanager
def blaming_bad_ops(context: AnalysisContext) -> Iterator[None]:
    """If the body raises and the program has type errors, raise those instead."""
    try:
        yield
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError):
        if errors := list(_errors(context)):
            raise PirError.of(errors) from None
        raise


def _errors(context: AnalysisContext) -> Iterator[Diagnostic]:
    program, table = context.program, context.table
    yield from (found for found in verify_fully(program, table) if found.severity == "error")
    for op in program.walk():
        if facts := table.facts(op):
            lacking = [key for key in facts.attributes if key not in op.attrs]
            yield from (Diagnostic("error", program.locate(op), f"{op.name} lacks {key}") for key in lacking)
        elif registered(op.name, table.version):
            yield Diagnostic("error", program.locate(op), f"{op.name} has the wrong number of operands or results")
