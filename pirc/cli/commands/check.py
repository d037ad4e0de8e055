"""`pirc check`: whether two programs give the same numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import click

from pirc.cli import console
from pirc.cli.options import (
    command,
    json_option,
    load_option,
    loading_options,
    only_with,
    programs_option,
    rename_option,
)
from pirc.cli.paths import FILE, Choices, two_sides
from pirc.cli.run_options import RUN_FLAGS, paddle_options, run_options
from pirc.cli.terminal import Terminal
from pirc.formats import ONNX, format_by_suffix
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.rank_files import rank_files
from pirc.jobs.reading import LoadOptions, Origin
from pirc.text.decoding import display_name

if TYPE_CHECKING:
    from pirc.profiling.race import Race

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
    from pirc.check.tolerance import Tolerance
    from pirc.cli.reports.comparison import comparison_json, show_comparison
    from pirc.cli.reports.profile import races_json, show_races
    from pirc.jobs.running import check_files, check_paddle

    tolerance = Tolerance(rtol, atol)
    is_of_ranks = bool(rank_files(second or first))
    if is_of_ranks and (paddle.python or renames):
        raise click.UsageError("ranks run only in pirc's interpreter, and under their own names")
    only_with(paddle.python, "--paddle PYTHON", "--profile")
    only_with(second or choices[0] != choices[1], "two programs; `pirc run --profile` takes one", "--profile")
    is_onnx = second is not None and format_by_suffix(second) is ONNX
    only_with(not is_onnx, "two programs, and ONNX Runtime runs an ONNX file", "--paddle", "--no-need-buffer")
    only_with(paddle.python or is_onnx, "--paddle PYTHON, or an ONNX file", "--timeout")
    only_with(
        second or not is_of_ranks,
        "a run, and ranks run only against their distributed program",
        *_FLAGS_THAT_NEED_A_RUN,
    )
    if renames and second is None and choices[0] == choices[1]:
        raise click.UsageError("--rename is for two programs")
    if second is None and choices == (None, None) and not (paddle.python or is_of_ranks):
        from pirc.cli.reports.log_check import show_checked_passes
        from pirc.jobs.logs import check_log

        passes = check_log(first, loading, options, Terminal(), tolerance=tolerance, trials=trials)
        return show_checked_passes(display_name(first), passes, as_json)
    if paddle.python and second is None and choices[0] == choices[1]:
        from pirc.cli.reports.reduction import diagnosis_json, show_diagnosis

        origin = Origin(first, choices[0])
        found = check_paddle(origin, loading, options, paddle, Terminal(), tolerance=tolerance, trials=trials)
        console.warn(found.comparison.warnings)
        if as_json:
            console.json_result(diagnosis_json(found))
        else:
            show_diagnosis(found)
        return console.FINDING if found.failure else 0
    races: list[Race] = []
    if is_of_ranks:
        from pirc.jobs.ranks import check_ranks

        whole = Origin(first, choices[0]) if second else None
        comparison = check_ranks(
            whole, second or first, loading, options, Terminal(), tolerance=tolerance, trials=trials
        )
    elif second and is_onnx:
        from pirc.jobs.exporting import check_onnx_file

        origin, timeout = Origin(first, choices[0]), paddle.timeout
        comparison = check_onnx_file(
            origin, second, loading, options, Terminal(), renames, timeout, tolerance=tolerance, trials=trials
        )
    else:
        sides = two_sides(first, second, choices)
        comparison, races = check_files(
            sides,
            loading,
            options,
            paddle,
            Terminal(),
            tolerance=tolerance,
            trials=trials,
            renames=renames,
            is_timed=profile,
        )
    console.warn(comparison.warnings)
    if as_json:
        console.json_result(comparison_json(comparison) | (races_json(races) if profile else {}))
    else:
        show_comparison(comparison)
        show_races(races)
    return 0 if comparison.is_equal else console.FINDING
