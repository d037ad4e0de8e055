"""Measuring and planning a program's memory, before and after a pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.engines import ENGINES
from pirc.errors import Diagnostic
from pirc.jobs.reading import Listener, LoadOptions, Origin, mention_implied_outputs
from pirc.memory.buffers import Demand
from pirc.memory.early import EarlyPeak, early_peak
from pirc.memory.plan import Plan, Strategy, aligned_peak_bytes, make_plans
from pirc.memory.sizes import Sizes
from pirc.memory.workspace import Workspace, workspace_of


class MemoryOptions(NamedTuple):
    """The options of `pirc mem` that decide what is measured."""

    pipeline: str
    strategy: Strategy
    align: int
    batch: int
    engine: str = ENGINES[0]


class Figures(NamedTuple):
    """Memory figures in bytes. They are computed at once, because passes may change the program afterwards."""

    no_reuse: int
    arenas: dict[str, int]  # by strategy
    peak: int
    aligned_peak: int
    alignment: int
    early: EarlyPeak
    workspace: Workspace

    @classmethod
    def of(cls, demand: Demand, plans: Mapping[Strategy, Plan], alignment: int, engine: str) -> Figures:
        """Compute all the figures for a program's buffers and their plans."""
        arenas: dict[str, int] = {strategy: plan.arena_bytes for strategy, plan in plans.items()}
        peaks = demand.peak_bytes, aligned_peak_bytes(demand, alignment)
        return cls(demand.total_bytes, arenas, *peaks, alignment, early_peak(demand), workspace_of(demand, engine))


class Measured(NamedTuple):
    """The result of `pirc mem`: a plan, and the figures that its report shows."""

    plan: Plan
    figures: Figures
    before: Figures | None  # the figures before the pipeline, if there is one


def measure_file(
    origin: Origin, loading: LoadOptions, options: MemoryOptions, strategies: Sequence[Strategy], listener: Listener
) -> Measured:
    """Read a program, run the pipeline if there is one, and measure its memory.

    The figures cover all of `strategies`. The plan is for the strategy that the options name.
    """
    context = loading.context_for(origin.read_valid(loading.paddle_version, listener), listener, sizes_only=True)
    mention_implied_outputs(context, listener)
    before = None
    if options.pipeline:
        from pirc.passes.manager import PassManager
        from pirc.passes.pipeline import parse_pipeline

        before = _measure(context, loading, options, strategies)[1]
        for entry in PassManager(context).run(parse_pipeline(options.pipeline)):
            listener.warn(entry.warnings)
    plan, figures = _measure(context, loading, options, strategies)
    if options.batch != 1 and not plan.demand.sizes.assumed:
        listener.warn([Diagnostic("warning", context.program.location, "--batch does nothing: no input has a -1")])
    return Measured(plan, figures, before)


def _measure(
    context: AnalysisContext, loading: LoadOptions, options: MemoryOptions, strategies: Sequence[Strategy]
) -> tuple[Plan, Figures]:
    demand = Demand(context, Sizes(context.program, options.batch, loading.shapes, context.table))
    plans = dict(zip(strategies, make_plans(demand, *strategies, alignment=options.align), strict=True))
    return plans[options.strategy], Figures.of(demand, plans, options.align, options.engine)
