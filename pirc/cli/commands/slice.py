"""`pirc slice`: the part of a program that computes or uses a value."""

from __future__ import annotations

import click

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import find_values, is_model
from pirc.cli import console
from pirc.cli.options import colour_option, command, program_option
from pirc.cli.paths import FILE, OUT, check_outputs
from pirc.cli.terminal import Terminal
from pirc.errors import Diagnostic, counted
from pirc.jobs.outputs import destination, finished, planned, write_program
from pirc.jobs.reading import Origin
from pirc.loading import with_baseline
from pirc.ops.table import table_for
from pirc.surgery.extraction import extract_part


@command(
    "pirc slice model.pir --value %812 --depth 3",
    "pirc slice detector.json --value %1354 --value %1379 -o no_nms/model.json",
    "pirc slice model.json --from %812 -o tail/model.json",
    "pirc slice train.log --program 2 --value %90 | pirc graph - | dot -Tsvg > part.svg",
)
@click.argument("file", type=FILE)
@click.option("--value", "ends", metavar="%N", multiple=True, help="End at this value. May be repeated.")
@click.option("--from", "starts", metavar="%N", multiple=True, help="Make this value an input. May be repeated.")
@click.option("--depth", metavar="K", type=click.IntRange(1), help="Go at most K ops from the value.")
@click.option("--forward", is_flag=True, help="Take the ops that use the value, rather than those that compute it.")
@click.option(
    "-o", "out", metavar="OUT", type=OUT, help="Write the slice here. A name that ends in .json gets a whole model."
)
@colour_option
@program_option
def slice(
    file: str,
    ends: tuple[str, ...],
    starts: tuple[str, ...],
    depth: int | None,
    forward: bool,
    out: str | None,
    choice: str | None,
    paddle_version: str | None,
) -> None:
    """Cut out the part of a program that computes or uses a value.

    The part is a valid program. Its values keep their names, and a value that it uses but does not compute becomes an
    input. With --from alone, the part computes all the outputs that depend on that value.
    """
    if not (ends or starts):
        raise click.UsageError("give --value or --from")
    if starts and (forward or depth):
        raise click.UsageError("--from goes with neither --forward nor --depth")
    path, form = destination(out, None, file)
    check_outputs(planned(path, form, origin := Origin(file, choice), may_replace=False))
    program = origin.read_valid(paddle_version, Terminal())
    with_baseline(program)
    table = table_for(program, paddle_version)
    as_model = form != "text" or (bool(starts) and is_model(program))
    part = extract_part(program, table, starts, ends, depth, forward, as_model)
    for value in find_values(program, ends):
        if not forward and value.block and (owner := value.block.parent):
            message = f"{value.name} is inside {owner.name}, so the slice shows one run of that region"
            console.warn([Diagnostic("note", program.locate(value), message)])
    done = finished(part, table, form) if form != "text" else AnalysisContext(part, paddle_version)
    console.warn(write_program(done.program, done.table, path, form, console.program_result))
    console.note(f"the slice has {counted(len(part.walk()), 'op')}; the program has {len(program.walk()):,}")
