"""`pirc slice`: the part of a program that computes or uses a value."""

from __future__ import annotations

import click

from pirc.analysis.interface import find_values
from pirc.cli import common, console
from pirc.errors import Diagnostic, counted
from pirc.ops.table import table_for
from pirc.surgery.slicing import slice_program
from pirc.text.printer import print_program


@common.command(
    "pirc slice model.pir --value %812 --depth 3",
    "pirc slice model.pir --value %4 --forward -o part.pir",
    "pirc slice train.log --program 2 --value %90 | pirc graph - | dot -Tsvg > part.svg",
)
@click.argument("file", type=common.FILE)
@click.option("--value", "names", metavar="%N", multiple=True, required=True, help="May be repeated.")
@click.option("--depth", metavar="K", type=click.IntRange(1), help="Go at most K ops from the value.")
@click.option("--forward", is_flag=True, help="The ops that use the value, rather than those that compute it.")
@click.option("-o", "out", metavar="OUT", type=common.FILE, help="Write the slice here.")
@common.program_option
def slice(
    file: str,
    names: tuple[str, ...],
    depth: int | None,
    forward: bool,
    out: str | None,
    choice: str | None,
    paddle_version: str | None,
) -> None:
    """Print the part of a program that computes or uses a value.

    The part is a valid program. Values keep their names, and each cut edge becomes an input.
    """
    program = common.read_valid_program(file, choice, paddle_version)
    values = find_values(program, names)
    part = slice_program(program, table_for(program, paddle_version), values, depth, forward)
    for value in values:
        if not forward and value.block and (owner := value.block.parent):
            message = f"{value.name} is inside {owner.name}, so the slice shows one run of that region"
            console.warn([Diagnostic("note", program.locate(value), message)])
    common.write_document(out, print_program(part))
    console.note(f"the slice has {counted(len(part.walk()), 'op')}; the program has {len(program.walk()):,}")
