"""Tells a training step from a model, and finds what it updates."""

from __future__ import annotations

from typing import NamedTuple

from pirc.analysis.aliases import Aliases
from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs
from pirc.ir import Operation, TensorType, Value


class Update(NamedTuple):
    """An input that a step overwrites."""

    before: Value
    after: Value  # the last writer's result, or the input itself where no result stands for it


def optimizer_ops(context: AnalysisContext) -> list[Operation]:
    """The ops that take a parameter and its gradient. A program that has one is a training step."""

    def is_optimizer(op: Operation) -> bool:
        facts = context.table.facts(op)
        return facts is not None and {"param", "grad"} <= {name.removesuffix("s") for name in facts.operands}

    return context.program.select(is_optimizer)


def updates(context: AnalysisContext) -> dict[str, Update]:
    """The float inputs that a training step overwrites, by name: parameters, optimiser state and running statistics."""
    if not optimizer_ops(context):
        return {}
    aliases, found = Aliases(context.program, context.table), dict[str, Update]()
    for name, value, _ in program_inputs(context.program):
        writers = aliases.writers(value)
        if writers and isinstance(value.type, TensorType) and value.type.dtype.is_float:
            last = max(writers, key=Operation.position)
            results = last.results if last.block is context.program.block else []
            alike = (each for each in results if each.type is value.type and aliases.may_alias(each, value))
            found.setdefault(name, Update(value, next(alike, value)))
    return found
