"""Recognises a training step, and finds what it updates."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from pirc.analysis.aliases import Aliases
from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs
from pirc.ir import Operation, TensorType, Value
from pirc.ops.structure import SHADOW_OUTPUT, port_name

_SEED_NAME = re.compile(r"grad_input_\d+")


class Update(NamedTuple):
    """An input that a step overwrites."""

    before: Value
    after: Value  # the last writer's result, or the input itself where no result stands for it


def optimizer_ops(context: AnalysisContext) -> list[Operation]:
    """Return the ops that take a parameter and its gradient. A program that has one is a training step."""

    def is_optimizer(op: Operation) -> bool:
        facts = context.table.facts(op)
        return facts is not None and {"param", "grad"} <= {name.removesuffix("s") for name in facts.operands}

    return context.program.select(is_optimizer)


def updates(context: AnalysisContext) -> dict[str, Update]:
    """Find the float inputs that a training step overwrites: parameters, optimiser state and running statistics."""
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


def backward_start(context: AnalysisContext, live_bytes: Callable[[Operation], int]) -> Operation | None:
    """Return the top-level op that starts the backward part, or None if the program has none.

    A loss that is itself made of gradients gives several such parts. Then this is the one with the most bytes alive.
    """
    ops = context.program.block.ops
    seeds = [at for at, op in enumerate(ops) if op.name == SHADOW_OUTPUT and _SEED_NAME.fullmatch(port_name(op))]
    if seeds:  # a whole program, whose backward range follows the exports of its seeds
        rest = (op for op in ops[seeds[0] :] if op.name != SHADOW_OUTPUT)
        return next(rest, None)
    gradients = [op for op in ops if "_grad" in op.name]
    seeded = [op for op in gradients if any(value.op and value.op.name == "pd_op.full_like" for value in op.inputs)]
    if gradients or not optimizer_ops(context):
        return max([*gradients[:1], *seeded], key=live_bytes, default=None)
    return max(ops, key=live_bytes)  # its gradients have been decomposed into plain ops
