"""`pirc reduce`: cut a failing program down."""

from __future__ import annotations

import click

from pirc.cli import console
from pirc.cli.options import (
    command,
    json_option,
    load_option,
    loading_options,
    only_with,
    passes_option,
    program_option,
)
from pirc.cli.paths import FILE, check_outputs
from pirc.cli.run_options import paddle_options, run_options
from pirc.cli.terminal import Terminal
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.reading import LoadOptions, Origin


@command(
    "pirc reduce model.json --paddle venv/bin/python --engine onednn --inputs x.npz -o report",
    "pirc reduce train.pir --test './still_crashes.sh' -o small.pir",
    "pirc reduce model.pir --load my_pass.py -p my-pass -o small.pir",
)
@click.argument("file", type=FILE)
@click.option(
    "-o", "out", metavar="OUT", type=click.Path(), required=True, help="Write it here; with --paddle, a folder."
)
@click.option(
    "--test", metavar="CMD", help="A shell command that is given a path, and exits 0 if the fault is still there."
)
@click.option("--keep-values", is_flag=True, help="Write your own weights and inputs, rather than generated ones.")
@passes_option
@load_option
@paddle_options
@run_options
@loading_options
@json_option
@program_option
def reduce(
    file: str,
    choice: str | None,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    out: str,
    test: str | None,
    pipeline: str,
    keep_values: bool,
    as_json: bool,
) -> int:
    """Cut a failing program down to the few ops that make it fail.

    It fails as long as the --test exits 0, the passes crash or change a result, or Paddle goes wrong. After Ctrl-C,
    OUT is the smallest program so far. Its weights and inputs are generated, so that it can be posted in public.
    """
    from pirc.cli.reports.reduction import reduction_json, show_reduction
    from pirc.jobs.reducing import reduce_file, reduction_outputs

    if sum(map(bool, (test, pipeline, paddle.python))) != 1:
        raise click.UsageError("say what fails with one of --test, --passes and --paddle")
    if out == "-":
        raise click.UsageError("-o must name a file, or with --paddle a folder")
    only_with(not pipeline, "--test or --paddle", "--timeout")
    origin = Origin(file, choice)
    check_outputs(*reduction_outputs(origin, out, is_report=paddle.python is not None))
    done = reduce_file(
        origin, loading, options, paddle, Terminal(), test=test, pipeline=pipeline, out=out, keeps_values=keep_values
    )
    if as_json:
        console.json_result(reduction_json(done))
    else:
        show_reduction(done)
    if done.reduction.is_interrupted:
        raise KeyboardInterrupt
    return 0
