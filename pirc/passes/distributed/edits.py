"""The edits that `mix2dist` and `dist2dense` share."""

from __future__ import annotations

from collections.abc import Mapping

from pirc.analysis.assumptions import Assumptions
from pirc.ir import Attributes, Operation
from pirc.ops.builder import Builder


class AttributeEditor:
    """Makes each distinct edit once: these passes touch every op, and most ops have the map of some other."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._edited: dict[tuple[object, ...], Attributes] = {}

    def update(self, op: Operation, changes: Mapping[str, object], without: tuple[str, ...] = ()) -> None:
        key = op.name, op.attrs.text, without, *changes.items()
        if key not in self._edited:
            spelt = {name: self.builder.attribute(op.name, name, value) for name, value in changes.items()}
            self._edited[key] = op.attrs.without(*without).updated(spelt)
        op.attrs = self._edited[key]


def bypass(op: Operation, assumptions: Assumptions) -> None:
    """Erase an op whose result is its operand, seen another way."""
    value, outputs = op.operand(0), assumptions.unnamed_outputs
    if op.result in outputs:
        outputs[value] = outputs.pop(op.result)._replace(value=value)
    op.result.replace_uses_with(value)
    op.erase()
