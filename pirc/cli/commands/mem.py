"""`pirc mem`: how much memory a program needs, why, and a plan for it."""

from __future__ import annotations

import click
from click.core import ParameterSource

from pirc.analysis.interface import program_inputs
from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.options import (
    bundled,
    byte_size,
    command,
    json_option,
    load_option,
    loading_options,
    only_with,
    passes_option,
    program_option,
)
from pirc.cli.paths import FILE, REPORT, write_document
from pirc.cli.reports.mem import report_json, show_report
from pirc.cli.terminal import Terminal
from pirc.engines import ENGINES
from pirc.errors import Diagnostic, Location, PirError, counted, listed
from pirc.jobs.memory import MemoryOptions, measure_file
from pirc.jobs.reading import LoadOptions, Origin
from pirc.memory.buffers import Demand
from pirc.memory.plan import DEFAULT_ALIGNMENT, STRATEGIES, Plan


@command(
    "pirc mem model.pir",
    "pirc mem model.json --batch 32 --max-bytes 2GiB",
    "pirc mem model.pir --shape ids=8x128 --plot plan.svg",
    "pirc mem train.pir -p 'inplace{mode=max},schedule'",
)
@click.argument("file", type=FILE)
@passes_option
@load_option
@click.option(
    "--strategy",
    type=click.Choice(STRATEGIES),
    default="offsets",
    help="The plan that --json, --plot and --max-bytes use: one packed arena (the default), or Paddle's clusters.",
)
@click.option(
    "--align", metavar="N", default=DEFAULT_ALIGNMENT, show_default=True, help="Align every offset to this many bytes."
)
@click.option("--batch", metavar="N", type=click.IntRange(1), default=1, help="The size of each input's first -1.")
@click.option(
    "--max-bytes", metavar="SIZE", type=byte_size, help="Exit 1 if the arena is larger, such as 2GiB or 500MB."
)
@click.option(
    "--top", metavar="N", type=click.IntRange(0), default=8, help="How many buffers and layers to list at the peak."
)
@click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default=ENGINES[0],
    help="Whose kernels' workspace to show: Paddle's executor (the default), or its predictor without or with oneDNN.",
)
@click.option("--plot", metavar="PLAN.svg", type=REPORT, help="Draw the arena.")
@loading_options
@program_option
@json_option
@bundled("options", MemoryOptions)
def mem(
    file: str,
    choice: str | None,
    loading: LoadOptions,
    options: MemoryOptions,
    max_bytes: int | None,
    top: int,
    plot: str | None,
    as_json: bool,
) -> int:
    """Show what memory a program needs, and plan one arena for it.

    Inputs and persistable values are the caller's, and are counted apart. With -p, the report compares the program
    before and after the passes.
    """
    if plot == "-" and as_json:
        raise click.UsageError("--plot - and --json cannot both use stdout")
    only_with(not as_json and plot != "-", "the report, and not with --json or --plot -", "--top")
    strategies = [options.strategy] if as_json else STRATEGIES
    plan, figures, before = measure_file(Origin(file, choice), loading, options, strategies, Terminal())
    if options.batch != 1 and not plan.demand.sizes.assumed:
        console.warn(
            [Diagnostic("warning", plan.demand.context.program.location, "--batch does nothing: no input has a -1")]
        )
    if plot:
        _plot(plan, options.strategy, plot)
    if as_json:
        console.exact_result(report_json(plan, options.strategy, figures, before))
    elif plot != "-":
        show_report(plan.demand, figures, before, top)
    if max_bytes is None:
        return 0
    if plan.arena_bytes <= max_bytes:
        console.warn(_budget_doubts(plan.demand))
        if figures.early.exceeds(figures.peak) and figures.early.peak_bytes > max_bytes:
            needed = format_bytes(figures.early.peak_bytes)
            message = f"the budget is met only in the printed order: Paddle's default Executor needs about {needed}"
            console.warn([Diagnostic("warning", plan.demand.context.program.location, message)])
        if (workspace := figures.workspace).op and workspace.peak_bytes > max_bytes:
            needed = format_bytes(workspace.peak_bytes)
            message = f"the budget is met only by the tensors: with this op's workspace, Paddle needs {needed}"
            console.warn([Diagnostic("warning", plan.demand.context.program.locate(workspace.op), message)])
        return 0
    console.fail([_over_budget(plan, max_bytes)])
    return console.FINDING


def _plot(plan: Plan, strategy: str, path: str) -> None:
    from pirc.cli.reports.mem_plot import draw_plan

    write_document(path, draw_plan(plan, strategy))


def _budget_doubts(demand: Demand) -> list[Diagnostic]:
    """CI keeps only the exit status, so a budget that holds only at sizes that pirc chose is an error."""
    place = demand.context.program.location
    has_batch = click.get_current_context().get_parameter_source("batch") is not ParameterSource.DEFAULT
    ports = {port.name: getattr(port.value.type, "shape", ()) for port in program_inputs(demand.context.program)}
    if names := [
        f"'{name}'" for name, shape in ports.items() if shape.count(-1) > has_batch and name in demand.sizes.assumed
    ]:
        message = f"cannot tell: the budget is met with the least size for each -1 in {listed(names)}"
        raise PirError(place, message, remedy="give the real sizes with --batch or --shape")
    if guessed := [value.name for value, _ in demand.sizes.guessed]:
        message = f"cannot tell: the budget is met with a guess at the size of {listed(guessed)}"
        raise PirError(place, message, remedy=f"give the largest that it gets, as in --shape {guessed[0]}=100")
    message = f"the budget does not count {counted(len(demand.unplanned), 'value')} that no plan can hold"
    return [Diagnostic("warning", place, message)] if demand.unplanned else []


def _over_budget(plan: Plan, max_bytes: int) -> Diagnostic:
    demand = plan.demand
    place = Location(demand.context.program.source.path, demand.timeline.ops[demand.peak_time].line)
    message = (
        f"the arena is {format_bytes(plan.arena_bytes)} ({plan.arena_bytes:,} bytes), "
        f"which is {format_bytes(plan.arena_bytes - max_bytes)} over --max-bytes"
    )
    return Diagnostic("error", place, message)
