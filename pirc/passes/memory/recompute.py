"""Compute activations again in the backward part, rather than keep them.

(%2) = tanh(%1)             (%2) = tanh(%1)
…                      →    …
(%9) = tanh_grad(%2, %8)    (%20) = full_like(numel(%8), 1)
                            (%21) = tanh(scale(%1, %20))
                            (%9) = tanh_grad(%21, %8)

Paddle's executor runs any op that is ready, so a plain copy would run in the forward part and save nothing. The `scale`
is a gate: it multiplies by a 1 that exists only once the gradient has come this far.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pirc.analysis.interface import program_inputs
from pirc.analysis.training import backward_start, optimizer_ops
from pirc.byte_sizes import Bytes, format_bytes
from pirc.errors import OverBudget, PirError, listed
from pirc.ir import Program
from pirc.ops.kernel import is_kernel
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter

if TYPE_CHECKING:
    from pirc.analysis.context import AnalysisContext
    from pirc.memory.buffers import Demand
    from pirc.memory.recomputation.graph import Graph
    from pirc.memory.recomputation.simulation import Choice

_MOST_CORRECTIONS = 3
_SAME_PEAK = 1.02


@dataclass(frozen=True)
class RecomputeOptions:
    """The options of `recompute`."""

    budget: Bytes | None = option(None, help="recompute only until the peak fits, as in 2GiB")  # noqa: RUF009
    batch: int | None = option(None, help="the size of each input's first -1")


@register_pass("recompute", options=RecomputeOptions)
def recompute(program: Program, rewriter: Rewriter, options: RecomputeOptions) -> None:
    """Lower a training program's peak by computing activations again where its gradients need them."""
    from pirc.memory.buffers import Demand
    from pirc.memory.early import executor_peak_bytes
    from pirc.memory.recomputation.graph import Graph
    from pirc.memory.recomputation.planning import least_peak
    from pirc.memory.sizes import Sizes
    from pirc.passes.memory.copies import hoist_shape_lists, insert_copies, note_obstacles

    def demand_of(context: AnalysisContext) -> Demand:
        return Demand(context, Sizes(context.program, options.batch or 1, table=context.table))

    if program.is_fragment or program.select(is_kernel):
        what = "a fragment" if program.is_fragment else "a program that is lowered to kernels"
        raise PirError(program.location, f"recompute cannot take {what}", remedy="give it the whole, before lowering")
    demand = demand_of(rewriter.context)
    shapes = {port.name: getattr(port.value.type, "shape", ()) for port in program_inputs(program)}
    if names := [f"'{name}'" for name, shape in shapes.items() if shape.count(-1) > bool(options.batch)]:
        remedy = "give the real sizes with --shape" + ("" if options.batch else ", or with recompute{batch=N}")
        if options.budget is not None:
            raise PirError(program.location, f"a budget means nothing while {listed(names)} has a -1", remedy=remedy)
        rewriter.report.warn(None, f"recompute plans for the least size of each -1 in {listed(names)}", remedy)
    if options.budget is not None and executor_peak_bytes(demand) <= options.budget:
        return
    if backward_start(rewriter.context, lambda _: 0) is None:
        remedy = "give it a training step, or a whole program before it is split"
        rewriter.report.warn(None, "there is nothing to recompute, since the program has no backward part", remedy)
    graph = Graph(demand)
    if hoist_shape_lists(graph, rewriter):
        graph = Graph(demand_of(rewriter.context))
    choice = least_peak(graph)
    if options.budget is not None:
        choice = _fitted(graph, choice, options.budget, demand_of)
    elif graph.turn and not optimizer_ops(rewriter.context):
        choice = _keeping_least(graph, choice, demand_of(rewriter.context))
    if options.budget is None and graph.turn and not choice.groups:
        peak = graph.demand.timeline.ops[graph.demand.peak_time]
        rewriter.report.warn(peak, "no recomputation lowers the peak, which is here")
    note_obstacles(graph, rewriter.report)
    insert_copies(graph, choice, rewriter)


def _keeping_least(graph: Graph, least: Choice, demand: Demand) -> Choice:
    """Choose what a whole program drops, so that its forward half keeps as little as possible.

    The gradients that it returns may set its peak, and would hide any saving, so the search ignores them.
    """
    from pirc.memory.recomputation.graph import Graph
    from pirc.memory.recomputation.planning import least_peak
    from pirc.memory.recomputation.simulation import simulate

    demand.resize([0 if each.is_output and each.start >= graph.turn else each.size for each in demand.buffers])
    values = {each.value for each in least_peak(Graph(demand)).dropped}
    choice = simulate(graph, {each for value, each in graph.activations.items() if value in values})
    return choice if choice.peak_bytes <= _SAME_PEAK * least.peak_bytes else least


def _fitted(graph: Graph, least: Choice, budget: int, demand_of: Callable[[AnalysisContext], Demand]) -> Choice:
    """Find a cheap choice that meets the budget in Paddle's default Executor, or raise OverBudget.

    The simulation only guides the search. Each candidate is measured on an edited copy of the program.
    """
    from pirc.memory.recomputation.planning import cheapest_within

    target = budget
    for _ in range(_MOST_CORRECTIONS):
        if target < least.peak_bytes:
            break
        choice = cheapest_within(graph, least, target)
        if (peak := _peak_with(graph, choice, demand_of)) <= budget:
            return choice
        target = budget - (peak - choice.peak_bytes)
    if (peak := _peak_with(graph, least, demand_of)) <= budget:
        return least
    message = (
        f"recompute cannot meet a budget of {format_bytes(budget)}: "
        f"the least peak that it can reach is {format_bytes(peak)} ({peak:,} bytes)"
    )
    if least.peak_bytes <= budget:
        message += ", since Paddle's default Executor runs some ops earlier than they are printed"
    raise OverBudget(graph.context.program.location, message, remedy=f"use budget={peak}, or a smaller batch")


def _peak_with(graph: Graph, choice: Choice, demand_of: Callable[[AnalysisContext], Demand]) -> int:
    """Apply a choice to a copy of the program, and return the copy's peak in Paddle's default Executor."""
    from pirc.memory.early import executor_peak_bytes
    from pirc.memory.recomputation.graph import Graph
    from pirc.memory.recomputation.simulation import simulate
    from pirc.passes.memory.copies import insert_copies

    context = graph.context.snapshot()
    twin = Graph(demand_of(context))
    pairs = zip(graph.activations.values(), twin.activations.values(), strict=True)
    dropped = {copy for original, copy in pairs if original in choice.dropped}
    insert_copies(twin, simulate(twin, dropped), Rewriter(context, Report(context.program)))
    return executor_peak_bytes(demand_of(context))
