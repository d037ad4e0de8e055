"""The verifier. It collects every violation rather than stopping at the first.

values.py      each value is defined once, before its uses, in the same or an enclosing block, with one type
signatures.py  operand and result counts fit the op table
structure.py   containers, regions, terminators and stacks
layouts.py     distributed layouts fit their tensors and meshes
attributes.py  attributes have the names, kinds and ranges that their ops take
types.py       each op takes its operands' types, and gives those that it declares

The last two are `verify_fully`'s alone: passes need only the structure, which is much quicker to check. blame.py asks
for the rest after a pass raises.
"""

from __future__ import annotations

from collections.abc import Mapping

from pirc.analysis.verifier.layouts import check_layouts
from pirc.analysis.verifier.signatures import check_signatures
from pirc.analysis.verifier.structure import check_structure
from pirc.analysis.verifier.values import check_dominance, check_port_names, check_values
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program
from pirc.ops.table import OpTable


def verify(program: Program, table: OpTable, compares_types: bool = True) -> list[Diagnostic]:
    """Check a program's structure. Violations are errors, and ops that pirc does not know are warnings."""
    table.signatures = table.signatures or program.block.index.signatures
    found = [*check_values(program), *check_signatures(program, table), *check_structure(program, compares_types)]
    return sorted([*found, *check_layouts(program)], key=_line)


def verify_fully(
    program: Program, table: OpTable, shapes: Mapping[str, tuple[int, ...]] | None = None
) -> list[Diagnostic]:
    """Check the structure, and if it is sound, the types and attributes too. `shapes` fixes some inputs' shapes."""
    from pirc.analysis.types import Types
    from pirc.analysis.types.input_sizes import named_shapes
    from pirc.analysis.verifier.attributes import check_attributes
    from pirc.analysis.verifier.types import check_types

    found = verify(program, table)
    clashing = _error_lines(found)
    if clashing and _error_lines(verify(program, table, compares_types=False)):
        return found
    found += [*check_attributes(program, table), *check_port_names(program)]
    faulty = _error_lines(found)
    types = Types(program, table, named_shapes(program, shapes or {}))
    ill_typed = [each for each in check_types(types) if _line(each) not in faulty]
    if clashing:
        found, ill_typed = _causes(program, found, ill_typed)
    return sorted([*found, *ill_typed], key=_line)


def _causes(
    program: Program, clashes: list[Diagnostic], ill_typed: list[Diagnostic]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Drop follow-on errors. A wrong type also clashes with the vector or region that takes it."""

    def readers(diagnostics: list[Diagnostic]) -> set[int]:
        lines = _error_lines(diagnostics)
        return {op.line for op in program.walk() if any(value.op and value.op.line in lines for value in op.inputs)}

    after_type, after_clash = readers(ill_typed), readers(clashes)
    return (
        [each for each in clashes if _line(each) not in after_type],
        [each for each in ill_typed if _line(each) not in after_clash],
    )


def _error_lines(found: list[Diagnostic]) -> set[int]:
    return {_line(diagnostic) for diagnostic in found if diagnostic.severity == "error"}


def _line(diagnostic: Diagnostic) -> int:
    return diagnostic.location.line if diagnostic.location else 0


def require_valid(program: Program, table: OpTable, remedy: str | None = None) -> list[Diagnostic]:
    """Raise PirError if the program's structure is invalid. Otherwise return the warnings."""
    return _raise_errors(verify(program, table), remedy)


def require_analysable(program: Program) -> None:
    """Raise PirError unless the program has the least structure that passes and analyses rely on.

    Types may clash, and names may be repeated or undefined.
    """
    found = [*check_dominance(program), *check_structure(program, compares_types=False), *check_layouts(program)]
    _raise_errors(found, "even unverified, a program with this fault can only be printed")


def _raise_errors(found: list[Diagnostic], remedy: str | None) -> list[Diagnostic]:
    if errors := [diagnostic for diagnostic in found if diagnostic.severity == "error"]:
        first, *more = errors
        raise PirError(first.location, first.message, remedy=first.remedy or remedy, more=more)
    return found
