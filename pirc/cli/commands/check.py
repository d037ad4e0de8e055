"""`pirc check`: whether two programs give the same numbers."""

from __future__ import annotations

import math

import click

from pirc.cli.options import (
    command,
    json_option,
    load_option,
    loading_options,
    only_with,
    programs_option,
    rename_option,
)
from pirc.cli.paths import FILE, ONE_SIDE_ONLY
from pirc.cli.run_options import RUN_FLAGS, paddle_options, run_options
from pirc.cli.terminal import Terminal
from pirc.jobs.checking import CheckRequest, run_check
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.reading import Choices, LoadOptions

_FLAGS_THAT_NEED_A_RUN = (
    *RUN_FLAGS,
    "--inputs",
    "--rtol",
    "--atol",
    "--trials",
    "--shape",
    "--output",
    "--no-need-buffer",
    "--program",
)


def _finite(_context: click.Context, _parameter: click.Parameter, number: float | None) -> float | None:
    if number is not None and not 0 <= number < math.inf:
        raise click.BadParameter("it must be a finite number, 0 or more")
    return number


@command(
    "pirc check before.pir after.pir",
    "pirc check model.json out/model.json --inputs x.npz --rtol 1e-3",
    "pirc check train.log",
    "pirc check model.json --paddle venv/bin/python --engine onednn",
    "pirc check model.json out/model.json --paddle venv/bin/python --profile",
    "pirc check model.json model.onnx",
    "pirc check dist.pir ranks/",
)
@click.argument("first", metavar="A", type=FILE)
@click.argument("second", metavar="[B]", type=FILE, required=False)
@click.option(
    "--rtol", metavar="X", type=float, callback=_finite, help="Relative tolerance. The default depends on the dtype."
)
@click.option(
    "--atol",
    metavar="X",
    type=float,
    callback=_finite,
    help="Absolute tolerance. The default depends on the tensor's magnitude.",
)
@click.option(
    "--trials",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many sets of inputs to try. By default 5, or 12 for a small program.",
)
@rename_option("An input or output of A has another name in B.")
@click.option("--profile", is_flag=True, help="With --paddle: if A and B are equal, also time them in turn.")
@paddle_options
@run_options
@loading_options
@load_option
@json_option
@programs_option
def check(
    first: str,
    second: str | None,
    choices: Choices,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    rtol: float | None,
    atol: float | None,
    trials: int | None,
    renames: dict[str, str],
    profile: bool,
    as_json: bool,
) -> int:
    """Run two programs on the same inputs, and compare the results.

    The results are their outputs, and what they leave in their inputs. Inputs not given are generated. Given one log,
    it names the first pass that changed a result, or compares the two dumps that --program picks. Exits 1 if the
    programs differ, and 2 if nothing could be compared.

    With --paddle, Paddle runs both. Given one program, it is compared with pirc's interpreter, and the op at which it
    throws, crashes, hangs or diverges is named.

    If B is an .onnx file, ONNX Runtime runs it at several sizes, and the first op that diverges is named.

    If B is a folder of rank0.pir, rank1.pir…, they run together against the distributed program A. Given that folder
    alone, pirc runs nothing, and looks only for a deadlock or for collectives that disagree.
    """
    from pirc.cli.reports.check import report_check

    request = CheckRequest(first, second, choices, loading, options, paddle, rtol, atol, trials, renames, profile)
    _refuse_unused_options(request)
    return report_check(run_check(request, Terminal()), as_json)


def _refuse_unused_options(request: CheckRequest) -> None:
    kind, python = request.kind, request.paddle.python
    if kind == "ranks" and (python or request.renames):
        raise click.UsageError("ranks run only in pirc's interpreter, and under their own names")
    only_with(python, "--paddle PYTHON", "--profile")
    only_with(request.has_two_sides, "two programs; `pirc run --profile` takes one", "--profile")
    only_with(kind != "onnx", "two programs, and ONNX Runtime runs an ONNX file", "--paddle", "--no-need-buffer")
    only_with(python or kind == "onnx", "--paddle PYTHON, or an ONNX file", "--timeout")
    if kind == "ranks":
        only_with(
            request.second, "a run, and ranks run only against their distributed program", *_FLAGS_THAT_NEED_A_RUN
        )
    if request.renames and not request.has_two_sides:
        raise click.UsageError("--rename is for two programs")
    if kind == "log" and any(request.choices):
        raise click.UsageError(ONE_SIDE_ONLY)
    if kind in ("ranks", "onnx") and request.choices[0] != request.choices[1]:
        raise click.UsageError("give --program once, since only A can be a log here")
