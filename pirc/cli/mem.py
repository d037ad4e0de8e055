"""`pirc mem`: how much memory a program needs, why, and a plan for it."""

from __future__ import annotations

import re
from typing import Any

import click

from pirc.analysis.assumptions import Assumptions
from pirc.cli import common, console
from pirc.cli.mem_report import Figures, report_json, show_report
from pirc.cli.tables import format_bytes
from pirc.errors import Diagnostic, Location
from pirc.memory.buffers import Demand
from pirc.memory.plan import DEFAULT_ALIGNMENT, STRATEGIES, Plan, make_plans
from pirc.memory.sizes import Shape, Sizes

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def _parse_size(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    """`2GiB` and `2G` count in 1,024s, and `2GB` in 1,000s."""
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,30})(?:\.([0-9]{1,30}))? ?(?:([kmgt])(ib?|b)?|b)?", text.strip().lower())
    if found is None:
        raise click.BadParameter(f"expected a size such as 1048576, 500MB or 1.5GiB, not '{text}'")
    whole, fraction, prefix, suffix = found.groups("")
    return int(int(whole + fraction) * (1000 if suffix == "b" else 1024) ** _POWERS[prefix] // 10 ** len(fraction))


def _parse_shapes(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Shape]:
    shapes = {}
    for text in given:
        name, _, sizes = text.rpartition("=")
        if not name or not re.fullmatch(r"[0-9]{1,18}([x,][0-9]{1,18})*", sizes):
            raise click.BadParameter(f"expected a name and a shape, such as ids=8x128, not '{text}'")
        shapes[name] = tuple(map(int, re.split("[x,]", sizes)))
    return shapes


@common.command(
    "pirc mem model.pir",
    "pirc mem model.json --batch 32 --max-bytes 2GiB",
    "pirc mem model.pir --shape ids=8x128 --plot plan.svg",
    "pirc mem train.pir -p 'inplace{mode=max},schedule'",
)
@click.argument("file", type=common.FILE)
@click.option("-p", "--passes", "pipeline", metavar="PIPELINE", multiple=True, help="Show before and after these.")
@click.option(
    "--strategy",
    type=click.Choice(STRATEGIES),
    default="offsets",
    help="The plan that --json, --plot and --max-bytes use: one packed arena (the default), or Paddle's clusters.",
)
@click.option("--align", metavar="N", default=DEFAULT_ALIGNMENT, show_default=True, help="Of every offset, in bytes.")
@click.option("--batch", metavar="N", type=click.IntRange(1), default=1, help="The size of each input's first -1.")
@click.option(
    "--shape",
    "shapes",
    metavar="NAME=8x128",
    multiple=True,
    callback=_parse_shapes,
    help="The shape of an input, or of a value such as %7. May be repeated.",
)
@click.option(
    "--max-bytes", metavar="SIZE", callback=_parse_size, help="Exit 1 if the arena is larger, such as 2GiB or 500MB."
)
@click.option("--top", metavar="N", type=click.IntRange(0), default=8, help="How many buffers to list at the peak.")
@click.option("--plot", metavar="PLAN.svg", type=common.FILE, help="Draw the arena.")
@common.no_need_buffer_option
@common.outputs_option
@common.program_option
@common.json_option
def mem(file: str, pipeline: tuple[str, ...], **options: Any) -> int:
    """Show how much memory a program needs, what holds the peak, and plan one arena for it.

    Inputs and persistable values are the caller's, and are counted apart.
    """
    if options["plot"] == "-" and options["as_json"]:
        raise click.UsageError("--plot - and --json cannot both use stdout")
    program = common.read_valid_program(file, options["choice"], options["paddle_version"])
    assumptions = common.assume(program, options["paddle_version"], options["no_need_buffer"], options["outputs"])
    common.mention_implied_outputs(assumptions)
    before = None
    if pipeline:
        before = _measure(assumptions, options)[0]
        _transform(assumptions, ",".join(filter(None, pipeline)))
    figures, plan = _measure(assumptions, options)
    if options["batch"] != 1 and not plan.demand.sizes.assumed:
        console.warn([Diagnostic("warning", Location(program.source.path), "--batch does nothing: no input has a -1")])
    if options["plot"]:
        _plot(plan, options["strategy"], options["plot"])
    if options["as_json"]:
        console.exact_result(report_json(plan, options["strategy"], figures, before))
    elif options["plot"] != "-":
        show_report(plan.demand, figures, before, options["top"])
    if options["max_bytes"] is None or plan.arena_bytes <= options["max_bytes"]:
        return 0
    console.fail([_over_budget(plan, options["max_bytes"])])
    return console.FINDING


def _measure(assumptions: Assumptions, options: dict[str, Any]) -> tuple[Figures, Plan]:
    demand = Demand(assumptions, Sizes(assumptions.program, options["batch"], options["shapes"]))
    strategies = [options["strategy"]] if options["as_json"] else STRATEGIES
    plans = dict(zip(strategies, make_plans(demand, *strategies, alignment=options["align"]), strict=True))
    return Figures.of(demand, plans, options["align"]), plans[options["strategy"]]


def _transform(assumptions: Assumptions, pipeline: str) -> None:
    from pirc.passes.manager import PassManager
    from pirc.passes.pipeline import parse_pipeline

    for entry in PassManager(assumptions).run(parse_pipeline(pipeline)):
        console.warn(entry.warnings)


def _plot(plan: Plan, strategy: str, path: str) -> None:
    from pirc.cli.mem_plot import draw_plan

    common.write_document(path, draw_plan(plan, strategy))


def _over_budget(plan: Plan, max_bytes: int) -> Diagnostic:
    demand = plan.demand
    place = Location(demand.assumptions.program.source.path, demand.timeline.ops[demand.peak_time].line)
    message = (
        f"the arena is {format_bytes(plan.arena_bytes)} ({plan.arena_bytes:,} bytes), "
        f"which is {format_bytes(plan.arena_bytes - max_bytes)} over --max-bytes"
    )
    return Diagnostic("error", place, message)
