"""Which values are the same in every run, and which ops compute the same as another."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Value
from pirc.ops.structure import FED_INPUTS, port_name

_PROVENANCE = re.compile(r'(struct_name|origin_id|op_callstack|pirc_keep):("[^"]*"|\w+|\[[^]]*\]),?')


def constant_values(context: AnalysisContext, given: Iterable[Value] = ()) -> set[Value]:
    """The values that follow from constants, weights and the given values alone."""
    constants = set(given)
    for op in context.program.walk():
        if op.name not in FED_INPUTS and not op.regions and constants.issuperset(op.inputs):
            constants.update(op.results)
    return constants


def repeated_ops(context: AnalysisContext) -> dict[Operation, Operation]:
    """Map each op that computes the same as another op to one such op."""
    firsts: dict[Hashable, Operation] = {}
    repeats: dict[Operation, Operation] = {}
    stand_ins: dict[Value | None, Value] = {}
    for op in context.program.walk():
        if op.regions or not op.results:
            continue
        attrs = port_name(op) if op.name in FED_INPUTS else _PROVENANCE.sub("", op.attrs.text).rstrip(",}")
        first = firsts.setdefault((op.name, attrs, *[stand_ins.get(value, value) for value in op.operands]), op)
        if first is not op:
            repeats[op] = first
            repeats.setdefault(first, op)
            stand_ins.update(zip(op.results, first.results, strict=False))
    return repeats
