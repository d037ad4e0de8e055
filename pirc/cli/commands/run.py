"""`pirc run`: interpret a program."""

from __future__ import annotations

import sys
from typing import Any

import click

from pirc.cli import console
from pirc.cli.options import command, json_option, load_option, loading_options, only_with, program_option
from pirc.cli.paths import FILE, REPORT
from pirc.cli.run_options import paddle_options, run_options
from pirc.cli.terminal import Terminal
from pirc.errors import Diagnostic
from pirc.files import write_file
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.reading import LoadOptions, Origin


@command(
    "pirc run model.pir --inputs x.npz -o y.npz",
    "pirc run model.json --random-inputs",
    "pirc run model.json --random-inputs --shape x=1x3x640x640 --paddle venv/bin/python --engine onednn --profile",
    "pirc run train.pir --inputs step.npz --output %41 --save-inputs next.npz",
)
@click.argument("file", type=FILE)
@click.option("-o", "out", metavar="Y.npz", type=REPORT, help="Write the outputs here, by name.")
@click.option("--random-inputs", is_flag=True, help="Generate the inputs and parameters that are not given.")
@click.option("--save-inputs", metavar="X.npz", type=REPORT, help="Write the inputs as the run left them.")
@click.option("--plan", is_flag=True, help="Run inside one arena: memory-optimize's plan, or else that of `pirc mem`.")
@click.option("--require-finite", is_flag=True, help="Exit 1 if an op makes a NaN or an infinity.")
@click.option("--profile", is_flag=True, help="With --paddle: show where the time of a warm run goes.")
@click.option("--top", metavar="N", type=click.IntRange(min=1), default=10, help="Rows in each table of the profile.")
@paddle_options
@run_options
@loading_options
@load_option
@json_option
@program_option
def run(
    file: str,
    choice: str | None,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    out: str | None,
    save_inputs: str | None,
    random_inputs: bool,
    plan: bool,
    require_finite: bool,
    profile: bool,
    top: int,
    as_json: bool,
) -> int:
    """Run a program with NumPy or in Paddle, and summarise its outputs.

    A saved model runs on its own weights. Exits 1 if an inplace op overwrites a buffer that it is still reading,
    or if Paddle throws, crashes or hangs.
    """
    from pirc.cli.reports.profile import profile_json, show_profile
    from pirc.cli.reports.run import run_json, show_effects, show_outputs
    from pirc.interp.archive import flattened
    from pirc.jobs.running import PaddleFailure, run_file, run_file_in_paddle

    is_binary = "-" in (out, save_inputs)
    if is_binary and (as_json or profile or sys.stdout.isatty()):
        raise click.UsageError(
            "an .npz file is binary, and cannot share stdout with --json or --profile, or go to a terminal"
        )
    if paddle.python and (plan or save_inputs or require_finite):
        raise click.UsageError(
            "--plan, --save-inputs and --require-finite are for pirc's own interpreter, not for --paddle"
        )
    only_with(paddle.python, "--paddle PYTHON", "--timeout", "--profile")
    only_with(profile and not as_json, "the tables of --profile", "--top")
    only_with(random_inputs, "--random-inputs", "--dynamic-size")
    only_with(random_inputs or not paddle.python, "pirc's own interpreter", "--seed", "--max-iterations")
    if out == save_inputs == "-":
        raise click.UsageError("-o and --save-inputs cannot both use stdout")
    origin = Origin(file, choice)
    try:
        if paddle.python:
            done = run_file_in_paddle(
                origin, loading, options, paddle, Terminal(), generates=random_inputs, profiles=profile
            )
        else:
            done = run_file(
                origin,
                loading,
                options,
                Terminal(),
                generates=random_inputs,
                in_plan=plan,
                needs_all=bool(save_inputs),
            )
    except PaddleFailure as failure:
        console.fail(failure.diagnostics)
        return console.FINDING
    show_effects(done)
    _save(out, done.outputs)
    _save(save_inputs, flattened(done.run.inputs))
    if as_json:
        console.json_result(run_json(done) | (profile_json(done.profile) if done.profile else {}))
    elif done.profile:
        show_profile(done.profile, top)
    elif not (is_binary and done.outputs):
        show_outputs(done)
    findings = list(done.run.undefined)
    if (first := done.first_not_finite) and require_finite:
        findings.append(Diagnostic("error", first.location, first.message))
    elif first:
        console.warn([first])
    if findings:
        console.fail(findings)
    return console.FINDING if findings else 0


def _save(path: str | None, arrays: dict[str, Any]) -> None:
    from pirc.interp.archive import write_arrays

    if path == "-":
        with console.writing(sys.stdout):
            write_arrays(sys.stdout.buffer, arrays)
    elif path is not None:
        write_file(path, lambda file: write_arrays(file, arrays))
