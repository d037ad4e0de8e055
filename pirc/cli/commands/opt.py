"""`pirc opt`: parse, verify, run a pipeline of passes, print."""

from __future__ import annotations

import os

import click

from pirc.cli import console
from pirc.cli.options import (
    bundled,
    colour_option,
    command,
    html_option,
    load_option,
    loading_options,
    only_with,
    passes_option,
    program_option,
    rename_option,
    target_option,
)
from pirc.cli.paths import FILE, OUT, REPORT, check_outputs
from pirc.cli.reports.opt import OptOutputs, report_batch, report_optimized
from pirc.cli.run_options import RUN_FLAGS, paddle_options, run_options_as
from pirc.cli.terminal import Terminal
from pirc.formats import FORMATS
from pirc.jobs.folders import is_tree
from pirc.jobs.optimizing import OptOptions, optimize
from pirc.jobs.options import PaddleOptions
from pirc.jobs.outputs import destination, planned
from pirc.jobs.reading import LoadOptions, Origin
from pirc.translate.onnx import DEFAULT_OPSET, LEAST_OPSET, MOST_OPSET

_FLAGS_FOR_ONE_FILE = (
    "--emit", "--opset", "--expect", "--backward", "--paddle", "--stats-json", "--html", "--print-after-all", "--peak",
)  # fmt: skip


@command(
    "pirc opt model.pir --passes=inplace",
    "pirc opt model.pir -p 'simplify,fuse,inplace{mode=max}' --check --remarks -o out.pir",
    "pirc opt model.json -p simplify --html passes.html -o out/model.json",
    "pirc opt forward.pir -p inplace --backward backward.pir",
    "pirc opt model.json -p simplify,inplace -o out/model.json",
    "pirc opt model.json --target 3.3+onednn --paddle venv/bin/python -o out/model.json",
    "pirc opt model.json --shape x=1x3x224x224 --rename x=image --output %812 -o out/model.json",
    "pirc opt model.json -p simplify --check -o model.onnx",
    "pirc opt model.pir -p inplace --expect golden.pir",
    "pirc opt models/ -p simplify -o simplified/",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@passes_option
@target_option
@click.option(
    "-o",
    "out",
    metavar="OUT",
    type=OUT,
    help="Write the result here, which may be FILE itself. For a saved model, a name without a suffix is a folder.",
)
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(1),
    help="How many files to work on at a time. By default, one for each core.",
)
@click.option(
    "--emit",
    type=click.Choice([*FORMATS, "compact"]),
    help="The format to write. By default, the suffix of OUT decides. pirc cannot read `compact` back.",
)
@click.option(
    "--opset",
    metavar="N",
    type=click.IntRange(LEAST_OPSET, MOST_OPSET),
    help=f"The ONNX opset. By default it is {DEFAULT_OPSET}, or a newer one if an op needs that.",
)
@click.option("--renumber", "renumbers", is_flag=True, help="Number values as Paddle's printer would.")
@click.option("--remarks", is_flag=True, help="Explain each rewrite, and why a similar one was not made.")
@click.option(
    "--check", is_flag=True, help="Run the program before and after each pass, and exit 1 if a result changes."
)
@run_options_as("run", "The inputs for --check and --paddle, or the weights for saving a printed program as a model.")
@paddle_options
@click.option(
    "--expect",
    metavar="GOLDEN",
    type=FILE,
    help="Compare the result with this program. If they differ, print the diff and exit 1.",
)
@click.option("--peak", is_flag=True, help="Add the change in peak memory to the statistics.")
@click.option("--stats-json", metavar="F", type=REPORT, help="Write the statistics to F as JSON.")
@html_option
@colour_option
@click.option("--print-after-all", is_flag=True, help="Print the program on stderr after each pass.")
@load_option
@click.option(
    "--backward",
    metavar="FILE",
    type=FILE,
    help="The backward program, or a log that holds it. It tells which outputs need only their shape.",
)
@loading_options
@rename_option("Rename an input or output.")
@click.option(
    "--only-outputs", is_flag=True, help="If the program names no outputs, count only the values that --output names."
)
@click.option(
    "--partial", is_flag=True, help="Accept a fragment of a program, and assume that all its values are still needed."
)
@click.option("--no-verify", is_flag=True, help="Accept a program that does not verify.")
@program_option
@bundled("options", OptOptions)
def opt(
    files: tuple[str, ...],
    jobs: int | None,
    choice: str | None,
    loading: LoadOptions,
    options: OptOptions,
    paddle: PaddleOptions,
    out: str | None,
    emit: str | None,
    stats_json: str | None,
    html: str | None,
    print_after_all: bool,
) -> int:
    """Run passes on a program and print the result.

    With no passes, the program comes back byte for byte as Paddle printed it. Statistics go to stderr. If you give
    several files or a folder, OUT is a folder too, and the results keep their relative paths.
    """
    if loading.only_outputs and not loading.outputs:
        raise click.UsageError("--only-outputs goes with --output %N")
    only_with(options.check or paddle.python, "--check", *RUN_FLAGS)
    only_with(paddle.python, "--paddle PYTHON", "--timeout")
    if files[1:] or is_tree(files[0]):
        from pirc.jobs.batch import optimize_files

        _refuse_options_for_one_file(files, out, options)
        return report_batch(optimize_files(files, str(out), choice, loading, options, jobs, Terminal()))
    path, form = destination(out, emit, files[0])
    origin = Origin(files[0], choice, path)
    _refuse_unused_options(form, out, options, paddle)
    check_outputs(planned(path, form, origin, may_replace=True, gets_weights=bool(options.run.inputs)))
    options = options._replace(measures=bool(stats_json) or not console.is_quiet(), makes_page=bool(html))
    done = optimize(origin, loading, options, Terminal(print_after_all), paddle, "text" if form == "compact" else form)
    outputs = OptOutputs(path, form, html, stats_json, options.remarks, has_program=bool(out) or not options.expect)
    return report_optimized(done, outputs)


def _refuse_options_for_one_file(files: tuple[str, ...], out: str | None, options: OptOptions) -> None:
    only_with(False, "one file", *_FLAGS_FOR_ONE_FILE)
    if options.run.inputs == "-":
        raise click.UsageError("--inputs - goes with one file")
    only_with(options.check, "--check, where there are several files", "--inputs")
    if out is None or out == "-" or "-" in files or os.path.isfile(out):
        raise click.UsageError("several programs need -o FOLDER, and cannot come from standard input")


def _refuse_unused_options(form: str, out: str | None, options: OptOptions, paddle: PaddleOptions) -> None:
    is_text = form in ("text", "compact")
    only_with(form == "onnx", "-o MODEL.onnx", "--opset")
    only_with(form != "onnx", "a model that Paddle is to run, and the output is ONNX", "--target")
    only_with(not options.expect or out, "-o, since --expect prints no program", "--emit")
    only_with(options.check or paddle.python or not is_text, "--check or --paddle, or with -o model.json", "--inputs")
    only_with(options.check or options.target, "--check or --target", "--paddle")
    if paddle.python and options.target and not is_text and form != "json":
        raise click.UsageError(f"Paddle judges a model.json for --target, and the output is {form}")
