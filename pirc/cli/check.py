"""`pirc check`: whether two programs give the same numbers."""

from __future__ import annotations

import math
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from pirc.cli import common, console, running
from pirc.errors import Diagnostic, counted

if TYPE_CHECKING:
    from pirc.interp.equivalence import Comparison, Difference

_MOST_SHOWN = 10


def _finite(_context: click.Context, _parameter: click.Parameter, number: float | None) -> float | None:
    if number is not None and not 0 <= number < math.inf:
        raise click.BadParameter("it must be a finite number, 0 or more")
    return number


@common.command(
    "pirc check before.pir after.pir",
    "pirc check model.json out/model.json --inputs x.npz --rtol 1e-3",
    "pirc check train.log train.log --program 2 --program 3 --no-need-buffer middle_0",
)
@click.argument("first", metavar="A", type=common.FILE)
@click.argument("second", metavar="B", type=common.FILE)
@click.option("--rtol", metavar="X", type=float, callback=_finite, help="Relative tolerance. By default by dtype.")
@click.option("--atol", metavar="X", type=float, callback=_finite, help="Absolute tolerance. By default by magnitude.")
@click.option(
    "--trials", metavar="N", type=click.IntRange(min=1), help="By default 3, or up to 12 to reach each branch."
)
@running.options
@click.option(
    "--program", "choices", metavar="N|TITLE", multiple=True, help="Which program of a log: for both, or each."
)
def check(first: str, second: str, choices: tuple[str, ...], **options: Any) -> int:
    """Run two programs on the same inputs, and compare their outputs and what they leave in their inputs.

    Inputs that are not given are made up. Exits 1 if the programs differ, and 2 if nothing could be compared.
    """
    from pirc.interp.equivalence import CheckOptions, compare
    from pirc.interp.tolerance import Tolerance

    if len(choices) > 2:
        raise click.UsageError("give --program once for both files, or once for each")
    if [first, second, options["inputs"]].count("-") > 1:
        raise click.UsageError("only one file can be stdin")
    picks = (choices * 2)[:2] or (None, None)
    subjects = [running.read_runnable(path, pick, options) for path, pick in zip((first, second), picks, strict=True)]
    common.mention_implied_outputs(subjects[0])
    check_options = CheckOptions(
        inputs=running.read_inputs(options, *subjects),
        tolerance=Tolerance(options["rtol"], options["atol"]),
        limits=running.limits_of(options),
        seed=options["seed"],
        trials=options["trials"],
        dynamic_size=options["dynamic_size"],
    )
    with running.progress(*subjects) as observer:
        comparison = compare(subjects[0], subjects[1], check_options, observer)
    console.warn(comparison.warnings)
    if options["as_json"]:
        console.json_result(_json(comparison))
    else:
        show_comparison(comparison)
    return 0 if comparison.is_equal else console.FINDING


def show_comparison(comparison: Comparison) -> None:
    differences, causes = comparison.differences, set()
    for difference in differences[:_MOST_SHOWN]:
        console.write(console.labelled(difference.location, "error", difference.message, sys.stdout), sys.stdout)
        if difference.cause and difference.cause not in causes:
            causes.add(difference.cause)
            console.write(console.render(difference.cause, sys.stdout), sys.stdout)
    if differences:
        hidden = f", of which {len(differences) - _MOST_SHOWN:,} are not shown" if differences[_MOST_SHOWN:] else ""
        trial = f" in trial {comparison.trials}" if comparison.trials else ""
        console.result(f"different: {counted(len(differences), 'difference')}{trial}{hidden}")
        return
    counts = Counter(kind for kind, _ in comparison.compared)
    nouns = {"output": "output", "input": "changed input", "print": "printed value"}
    compared = ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items() if counts[kind])
    error = (
        f"the largest error is {comparison.largest_error:.2g}"
        if comparison.largest_error
        else "every number is the same"
    )
    console.result(f"equal: {compared} in {counted(comparison.trials, 'trial')}; {error}")


def _difference_json(difference: Difference) -> dict[str, object]:
    error = difference.largest_error
    return {
        "kind": difference.kind,
        "name": difference.name,
        **running.diagnostic_json(Diagnostic("error", difference.location, difference.message)),
        "largest_error": error if error is not None and math.isfinite(error) else None,
        "cause": difference.cause and running.diagnostic_json(difference.cause),
    }


def _json(comparison: Comparison) -> dict[str, object]:
    return {
        "equal": comparison.is_equal,
        "trials": comparison.trials,
        "compared": [{"kind": kind, "name": name} for kind, name in sorted(comparison.compared)],
        "largest_error": comparison.largest_error,
        "differences": list(map(_difference_json, comparison.differences)),
        "warnings": list(map(running.diagnostic_json, comparison.warnings)),
    }
