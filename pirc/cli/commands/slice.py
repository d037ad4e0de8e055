"""`pirc slice`: the part of a program that computes or uses a value."""

from __future__ import annotations

import click

from pirc.cli import console
from pirc.cli.options import colour_option, command, program_option
from pirc.cli.paths import FILE, OUT, check_outputs
from pirc.cli.terminal import Terminal
from pirc.errors import counted
from pirc.jobs.outputs import destination, planned, write_program
from pirc.jobs.reading import Origin
from pirc.jobs.slicing import SliceOptions, slice_file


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
    done = slice_file(origin, SliceOptions(ends, starts, depth, forward), form, paddle_version, Terminal())
    console.warn(write_program(done.context.program, done.context.table, path, form, console.program_result))
    console.note(f"the slice has {counted(done.op_count, 'op')}; the program has {done.whole_op_count:,}")
