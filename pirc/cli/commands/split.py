"""`pirc split`: the forward and backward programs of a training program, or the ranks of a distributed one."""

from __future__ import annotations

import os

import click

from pirc.cli import console
from pirc.cli.options import command, json_option, program_option
from pirc.cli.paths import FILE, check_outputs
from pirc.cli.reports.ranks import report_ranks
from pirc.cli.reports.split import show_split
from pirc.cli.terminal import Terminal
from pirc.jobs.overwriting import Planned
from pirc.jobs.rank_files import RINGS_FILE, rank_files
from pirc.jobs.reading import Origin
from pirc.jobs.splitting import SPLIT_FILES, split_file


@command(
    "FLAGS_print_ir=1 python train.py > train.log; pirc split train.log -o split",
    "pirc split train.pir --spec spec.json -o split",
    "pirc opt split/forward.pir -p inplace --no-need-buffer @split/split.json",
    "pirc split dist.pir --ranks -o ranks",
)
@click.argument("file", type=FILE)
@click.option("-o", "folder", metavar="DIR", type=click.Path(), required=True, help="Write the files here.")
@click.option("--ranks", "by_rank", is_flag=True, help="Write a distributed program's rankN.pir and rings.json.")
@click.option("--spec", metavar="S.json", type=FILE, help="The ranges, inputs, outputs and gradients.")
@program_option
@json_option
def split(
    file: str,
    folder: str,
    by_rank: bool,
    spec: str | None,
    choice: str | None,
    as_json: bool,
    paddle_version: str | None,
) -> None:
    """Split a program into forward and backward, or into its ranks.

    Writes forward.pir, backward.pir and split.json, which holds the no-need-buffer set. Without --spec, the parts are
    inferred from Paddle's names for the exports: output_N, grad_input_N and grad_output_N.
    """
    if by_rank and spec:
        raise click.UsageError("--spec is for the forward and backward split, not for --ranks")
    names = [*map(os.path.basename, rank_files(folder).values()), RINGS_FILE] if by_rank else SPLIT_FILES
    check_outputs(*(Planned(os.path.join(folder, name)) for name in names))
    if by_rank:
        from pirc.jobs.ranks import write_ranks

        report_ranks(write_ranks(Origin(file, choice), folder, paddle_version, Terminal()), as_json)
        return
    done = split_file(Origin(file, choice), spec, folder, paddle_version, Terminal())
    if as_json:
        console.json_result(done.report)
    else:
        show_split(done.programs, done.memory)
