"""The edits that `mix2dist` and `dist2dense` share."""

from __future__ import annotations

from collections.abc import Mapping

from pirc.ir import Attributes, Operation
from pirc.rewrite.rewriter import Rewriter


class AttributeEditor:
    """Makes each distinct edit once: these passes touch every op, and most ops have the map of some other."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self._edited: dict[tuple[object, ...], Attributes] = {}

    def update(self, op: Operation, changes: Mapping[str, object], without: tuple[str, ...] = ()) -> None:
        key = op.name, op.attrs.text, without, *changes.items()
        if key not in self._edited:
            spelt = {name: self.rewriter.build.attribute(op.name, name, value) for name, value in changes.items()}
            self._edited[key] = op.attrs.without(*without).updated(spelt)
        if self._edited[key].text != op.attrs.text:
            self.rewriter.set_attrs(op, self._edited[key])


def bypass(op: Operation, rewriter: Rewriter) -> None:
    """Erase an op whose result is its operand, seen another way."""
    value, outputs = op.operand(0), rewriter.assumptions.unnamed_outputs
    if op.result in outputs:
        outputs[value] = outputs.pop(op.result)._replace(value=value)
    rewriter.replace_uses(op.result, value)
    rewriter.erase(op, with_operands=False)
