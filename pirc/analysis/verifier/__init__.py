"""The verifier. It collects every violation rather than stopping at the first.

values.py      each value is defined once, before its uses, in the same or an enclosing block, with one type
signatures.py  operand and result counts fit the op table
structure.py   containers, regions, terminators and stacks
layouts.py     distributed layouts fit their tensors and meshes
attributes.py  attributes have the names, kinds and ranges that their ops take
types.py       each op takes its operands' types, and gives those that it declares

The last two are `verify_fully`'s alone: passes need only the structure, which is much quicker to check.
"""

from __future__ import annotations

from collections.abc import Mapping

from pirc.analysis.verifier.census import Census
from pirc.analysis.verifier.layouts import check_layouts
from pirc.analysis.verifier.signatures import check_signatures
from pirc.analysis.verifier.structure import STRUCTURAL_NAMES, check_structure
from pirc.analysis.verifier.values import check_uses, check_values
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program
from pirc.ops.table import OpTable


def verify(program: Program, table: OpTable) -> list[Diagnostic]:
    """Violations are errors. Ops that pirc does not know are warnings."""
    census = Census(program, STRUCTURAL_NAMES)
    found = [*check_values(census), *check_signatures(census, table), *check_structure(census), *check_layouts(census)]
    return sorted(found, key=_line)


def verify_fully(
    program: Program, table: OpTable, shapes: Mapping[str, tuple[int, ...]] | None = None
) -> list[Diagnostic]:
    """With types and attributes too, once the structure is sound. `shapes` are those of some inputs, by name."""
    from pirc.analysis.types import Types
    from pirc.analysis.types.input_sizes import named_shapes
    from pirc.analysis.verifier.attributes import check_attributes
    from pirc.analysis.verifier.types import check_types

    found = verify(program, table)
    if any(diagnostic.severity == "error" for diagnostic in found):
        return found
    found += check_attributes(program, table)
    faulty = {_line(diagnostic) for diagnostic in found if diagnostic.severity == "error"}
    types = Types(program, table, named_shapes(program, shapes or {}))
    return sorted([*found, *(each for each in check_types(types) if _line(each) not in faulty)], key=_line)


def _line(diagnostic: Diagnostic) -> int:
    return diagnostic.location.line if diagnostic.location else 0


def require_valid(program: Program, table: OpTable, remedy: str | None = None) -> list[Diagnostic]:
    """Raise the violations if there are any; else return the warnings."""
    return _raise_errors(verify(program, table), remedy)


def require_analysable(program: Program) -> None:
    """The least that passes and analyses rely on. Types may clash, and names may be repeated or undefined."""
    census = Census(program, STRUCTURAL_NAMES)
    defined = [(user, value) for user, value in census.far_uses if value.block is not None]
    found = [*check_uses(program, defined), *check_structure(census, compares_types=False), *check_layouts(census)]
    _raise_errors(found, "even unverified, a program with this fault can only be printed")


def _raise_errors(found: list[Diagnostic], remedy: str | None) -> list[Diagnostic]:
    if errors := [diagnostic for diagnostic in found if diagnostic.severity == "error"]:
        first, *more = errors
        raise PirError(first.location, first.message, remedy=first.remedy or remedy, more=more)
    return found
