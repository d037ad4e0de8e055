"""`pirc graph`: a program as Graphviz DOT."""

from __future__ import annotations

import click

from pirc.cli import console
from pirc.cli.options import command, depth_option, only_with, program_option
from pirc.cli.paths import FILE, REPORT, write_document
from pirc.cli.terminal import Terminal
from pirc.errors import Diagnostic
from pirc.jobs.layers import layer_graph
from pirc.jobs.reading import Origin
from pirc.ops.table import table_for
from pirc.text.dot import print_dot

_MOST_LEGIBLE_OPS = 5000


@command(
    "pirc graph model.pir | dot -Tsvg > model.svg",
    "pirc graph step.json --layers | dot -Tsvg > layers.svg",
    "pirc slice model.pir --value %812 --depth 4 | pirc graph - -o part.dot",
)
@click.argument("file", type=FILE)
@click.option("-o", "out", metavar="OUT", type=REPORT, help="Write the DOT text here.")
@click.option("--layers", "folds", is_flag=True, help="Draw each layer as one box.")
@depth_option
@program_option
def graph(
    file: str, out: str | None, folds: bool, depth: int | None, choice: str | None, paddle_version: str | None
) -> None:
    """Draw a program as a graph, in Graphviz's DOT language.

    Each op is a box, and each use of a value is an arrow. Inplace ops, and the operands that they overwrite, are red.
    Pipe the output into `dot` to get a picture.
    """
    only_with(folds, "--layers", "--depth")
    if out and (suffix := out.rpartition(".")[2].lower()) in ("svg", "png", "pdf"):
        raise click.UsageError(f"-o writes DOT text; for a picture, pipe it into `dot -T{suffix}`")
    program = Origin(file, choice, needs_weights=False).read(paddle_version, Terminal())
    if folds:
        write_document(out, layer_graph(program, depth))
        return
    write_document(out, print_dot(program, table_for(program, paddle_version)))
    if (count := len(program.walk())) > _MOST_LEGIBLE_OPS:
        message = f"Graphviz may take very long to lay out {count:,} ops"
        console.warn(
            [
                Diagnostic(
                    "note", program.location, message, "--layers draws fewer boxes, and `pirc slice` cuts out a part"
                )
            ]
        )
