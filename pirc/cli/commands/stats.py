"""`pirc stats`: what a program holds."""

from __future__ import annotations

import click

from pirc.cli import console
from pirc.cli.options import Shapes, command, depth_option, json_option, only_with, program_option, shapes_option
from pirc.cli.paths import FILE
from pirc.cli.reports.ranks import report_ranks
from pirc.cli.reports.stats import report_statistics
from pirc.cli.terminal import Terminal
from pirc.jobs.rank_files import rank_files, read_ranks
from pirc.jobs.reading import LoadOptions, Origin
from pirc.jobs.stats import file_statistics


@command("pirc stats model.pir", "pirc stats model.json --layers --depth 2", "pirc stats train.log --program 3 --json")
@click.argument("file", type=FILE)
@click.option("--layers", "by_layer", is_flag=True, help="Count ops, weights and FLOPs for each layer.")
@depth_option
@shapes_option
@program_option
@json_option
def stats(
    file: str,
    by_layer: bool,
    depth: int | None,
    shapes: Shapes,
    choice: str | None,
    as_json: bool,
    paddle_version: str | None,
) -> None:
    """Show the inputs and outputs, and count ops and parameter bytes.

    For a distributed program, it also shows the meshes and reshards. For such a program, or a folder with one program
    for each rank, it shows each rank's peak memory and the bytes that the rank sends.
    """
    only_with(by_layer, "--layers", "--depth")
    if rank_files(file):
        from pirc.jobs.ranks import measure_ranks

        only_with(False, "one program, and not with a folder of ranks", "--shape", "--program", "--layers")
        report_ranks(measure_ranks(read_ranks(file, paddle_version, Terminal()), paddle_version), as_json)
        return
    found = file_statistics(Origin(file, choice), LoadOptions(paddle_version, shapes=shapes), Terminal())
    layers = None
    if by_layer:
        from pirc.jobs.layers import measure_layers

        layers, assumes_sizes = measure_layers(found.context, depth)
        if assumes_sizes:
            console.note("the FLOPs are for the smallest inputs that the program takes; --shape sets others")
    report_statistics(found, layers, as_json)
