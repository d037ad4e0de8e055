"""`pirc opt`: parse, verify, run a pipeline of passes, print."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial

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
from pirc.cli.paths import FILE, OUT, REPORT, check_outputs, write_document
from pirc.cli.reports.pipeline import show_checks, show_remarks, show_statistics, statistics_json
from pirc.cli.reports.tables import show_table
from pirc.cli.run_options import RUN_FLAGS, paddle_options, run_options_as
from pirc.cli.terminal import Terminal
from pirc.formats import FORMATS
from pirc.ir import Program
from pirc.jobs.folders import is_tree
from pirc.jobs.optimizing import OptOptions, optimize
from pirc.jobs.options import PaddleOptions
from pirc.jobs.outputs import destination, planned, with_companions, write_program
from pirc.jobs.reading import LoadOptions, Origin
from pirc.ops.table import OpTable
from pirc.translate.onnx import DEFAULT_OPSET, LEAST_OPSET, MOST_OPSET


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
    file = files[0]
    if loading.only_outputs and not loading.outputs:
        raise click.UsageError("--only-outputs goes with --output %N")
    only_with(options.check or paddle.python, "--check", *RUN_FLAGS)
    only_with(paddle.python, "--paddle PYTHON", "--timeout")
    if files[1:] or is_tree(file):
        for_one_file = {
            "--emit": emit,
            "--opset": options.opset,
            "--expect": options.expect,
            "--backward": options.backward,
            "--paddle": paddle.python,
            "--stats-json": stats_json,
            "--html": html,
            "--print-after-all": print_after_all,
            "--peak": options.peak,
            "--inputs -": options.run.inputs == "-",
        }
        for name, is_given in for_one_file.items():
            if is_given:
                raise click.UsageError(f"{name} goes with one file")
        only_with(options.check, "--check, where there are several files", "--inputs")
        return _optimize_many(files, out, choice, loading, options, jobs)
    path, form = destination(out, emit, file)
    only_with(form == "onnx", "-o MODEL.onnx", "--opset")
    only_with(form != "onnx", "a model that Paddle is to run, and the output is ONNX", "--target")
    saves_model = form not in ("text", "compact")
    origin = Origin(file, choice, path)
    check_outputs(planned(path, form, origin, may_replace=True, gets_weights=bool(options.run.inputs)))
    only_with(not options.expect or out, "-o, since --expect prints no program", "--emit")
    if options.run.inputs and not (options.check or paddle.python or saves_model):
        raise click.UsageError("--inputs goes with --check or --paddle, or with -o model.json")
    only_with(options.check or options.target, "--check or --target", "--paddle")
    if paddle.python and options.target and form not in ("text", "compact", "json"):
        raise click.UsageError(f"Paddle judges a model.json for --target, and the output is {form}")
    options = options._replace(measures=bool(stats_json) or not console.is_quiet(), makes_page=bool(html))
    with paddle.started() as engine:
        done = optimize(
            origin,
            loading,
            options,
            Terminal(print_after_all),
            engine,
            "text" if form == "compact" else form,
        )
    if done.page:
        write_document(html, done.page.html())
    if done.changed_result:
        from pirc.cli.reports.comparison import show_comparison

        console.result(f"{done.changed_result.pass_name} changed the result:")
        show_comparison(done.changed_result.comparison)
        return console.FINDING
    if done.cured and done.cured.incurable:
        from pirc.cli.reports.reduction import show_diagnosis

        show_diagnosis(done.cured.incurable)
        console.note("pirc has no cure for this, so it wrote nothing")
        return console.FINDING
    if options.remarks:
        show_remarks(done.statistics)
    if done.checker:
        show_checks(done.checker, done.in_onnxruntime)
    if done.cured:
        verdict = "gives the right numbers" if done.cured.has_numbers else "runs"
        console.note(f"the result {verdict} in {done.cured.judge}")
    if stats_json:
        write_document(stats_json, statistics_json(done.statistics, done.totals))
    if done.against_golden is None or out:
        program, table = done.context.program, done.context.table
        if form == "compact" and path:
            write_document(path, _compact(program, table, path))
        elif form == "compact":
            console.program_result(_compact(program, table, path))
        elif done.exported and path:
            done.exported.save(path)
            console.warn(with_companions(program, path))
        else:
            show = console.program_result if form == "text" else partial(write_document, None)
            console.warn(write_program(program, table, path, form, show))
    show_statistics(done.statistics, done.totals)
    if done.against_golden is None:
        return 0
    from pirc.cli.reports.diff import show_against_golden

    return show_against_golden(done.against_golden)


def _compact(program: Program, table: OpTable, path: str | None) -> Iterator[str]:
    from pirc.text.compact import compact_lines

    width = max(console.terminal_width(sys.stdout), 40) if path is None and sys.stdout.isatty() else None
    return (f"{line}\n" for line in compact_lines(program, table, width))


def _optimize_many(
    files: tuple[str, ...],
    out: str | None,
    choice: str | None,
    loading: LoadOptions,
    options: OptOptions,
    jobs: int | None,
) -> int:
    from pirc.jobs.batch import optimize_files

    if out in (None, "-") or "-" in files or os.path.isfile(out):
        raise click.UsageError("several programs need -o FOLDER, and cannot come from standard input")
    status, rows = 0, []
    with closing(optimize_files(files, str(out), choice, loading, options, jobs, Terminal())) as results:
        for done in results:
            show_remarks(done.statistics)
            if done.errors:
                console.fail(done.errors)
                status = max(status, console.FINDING if done.is_finding else console.BAD_INPUT)
            elif done.statistics:
                change = sum(entry.ops_after - entry.ops_before for entry in done.statistics)
                before = done.statistics[0].ops_before
                rows.append([done.path, sum(entry.rewrites for entry in done.statistics), before, before + change])
    if not console.is_quiet():
        show_table(["file", ">rewrites", ">ops before", ">ops after"], rows, sys.stderr)
    return status
