"""Reorder independent ops so that fewer bytes are alive at once.

(%1) = grad(…)     →    (%1) = grad(…)
(%2) = grad(…)          sgd_(%w, %1)
sgd_(%w, %1)            (%2) = grad(…)
sgd_(%v, %2)            sgd_(%v, %2)
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from pirc.ir import Operation, Program
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@dataclass(frozen=True)
class ScheduleOptions:
    """The options of `schedule`."""

    batch: int = option(1, help="the size of each input's first -1")


@register_pass("schedule", options=ScheduleOptions)
def schedule(program: Program, rewriter: Rewriter, options: ScheduleOptions) -> None:
    """Reorder the top-level ops where that lowers the peak of live bytes."""
    from pirc.memory.buffers import Demand
    from pirc.memory.scheduling import Dependencies, best_order, moved_ops
    from pirc.memory.sizes import Sizes

    demand = Demand(rewriter.context, Sizes(program, options.batch))
    if not demand.peak_bytes:
        return
    dependencies = Dependencies(rewriter.ordering)
    for barrier in (dependencies.ops[index] for index in dependencies.barriers):
        rewriter.report.missed(barrier, "schedule", f"no op is moved across {barrier.name}: its effects are not known")
    order = best_order(demand, dependencies)
    if not rewriter.try_order(order, lambda: Demand(rewriter.context, demand.sizes).peak_bytes < demand.peak_bytes):
        message = f"no order was found that needs less than the {demand.peak_bytes:,} bytes alive here"
        rewriter.report.missed(demand.timeline.ops[demand.peak_time], "schedule", message)
        return
    for op in moved_ops(dependencies.ops, order):
        rewriter.report.applied(op, "schedule", partial(_new_place, op))


def _new_place(op: Operation) -> str:
    if op.previous is None:
        return f"{op.name} now runs first"
    return f"{op.name} now runs after {op.previous.name} from line {op.previous.line}"
