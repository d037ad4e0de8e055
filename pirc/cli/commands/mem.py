"""`pirc mem`: how much memory a program needs, why, and a plan for it."""

from __future__ import annotations

import click
from click.core import ParameterSource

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
from pirc.jobs.budget import budget_warnings, over_budget, require_known_sizes
from pirc.jobs.memory import MemoryOptions, measure_file
from pirc.jobs.reading import LoadOptions, Origin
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
    "--max-bytes", metavar="SIZE", type=byte_size, help="Exit 1 if the program needs more, such as 2GiB or 500MB."
)
@click.option(
    "--top", metavar="N", type=click.IntRange(0), default=8, help="How many buffers and layers to list at the peak."
)
@click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default=ENGINES[0],
    help="Whose kernels' workspace to count: Paddle's executor (the default), or its predictor without or with oneDNN.",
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
    if plot:
        _plot(plan, options.strategy, plot)
    if as_json:
        console.exact_result(report_json(plan, options.strategy, figures, before))
    elif plot != "-":
        show_report(plan.demand, figures, before, top)
    if max_bytes is None:
        return 0
    if error := over_budget(plan, figures, max_bytes):
        console.fail([error])
        return console.FINDING
    has_batch = click.get_current_context().get_parameter_source("batch") is not ParameterSource.DEFAULT
    require_known_sizes(plan.demand, has_batch)
    console.warn(budget_warnings(plan.demand))
    return 0


def _plot(plan: Plan, strategy: str, path: str) -> None:
    from pirc.cli.reports.mem_plot import draw_plan

    write_document(path, draw_plan(plan, strategy))
