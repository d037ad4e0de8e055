"""What running two programs showed, as text and as JSON."""

from __future__ import annotations

import math
import sys
from collections import Counter

from pirc.check.results import Comparison, Difference
from pirc.cli import console
from pirc.errors import counted

_MOST_SHOWN = 10


def show_comparison(comparison: Comparison) -> None:
    """Print the verdict of `check`, with the first few differences."""
    differences, causes = comparison.differences, set()
    judge = f", in {comparison.judge}" if comparison.judge else ""
    for difference in differences[:_MOST_SHOWN]:
        console.write(console.labelled(difference.location, "error", difference.message, sys.stdout), sys.stdout)
        if difference.cause and difference.cause not in causes:
            causes.add(difference.cause)
            console.write(console.render(difference.cause, sys.stdout), sys.stdout)
    if differences:
        hidden = f", of which {len(differences) - _MOST_SHOWN:,} are not shown" if differences[_MOST_SHOWN:] else ""
        trial = f" in trial {comparison.trials}" if comparison.trials else ""
        console.result(f"different: {counted(len(differences), 'difference')}{trial}{judge}{hidden}")
        return
    if not comparison.trials:
        console.result("no deadlock: every collective has a match on the other ranks; nothing was run")
        return
    counts = Counter(kind for kind, _ in comparison.compared)
    nouns = {"output": "output", "input": "changed input", "print": "printed value"}
    compared = ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items() if counts[kind])
    error = (
        f"the largest error is {comparison.largest_error:.2g}"
        if comparison.largest_error
        else "every number is the same"
    )
    error += ", except where rounding decides a near tie" * comparison.has_near_ties
    console.result(f"equal: {compared} in {counted(comparison.trials, 'trial')}{judge}; {error}")


def _difference_json(difference: Difference) -> dict[str, object]:
    error = difference.largest_error
    return {
        "kind": difference.kind,
        "name": difference.name,
        **console.location_json(difference.location),
        "message": difference.message,
        "largest_error": error if error is not None and math.isfinite(error) else None,
        "cause": difference.cause and console.diagnostic_json(difference.cause),
    }


def comparison_json(comparison: Comparison) -> dict[str, object]:
    """The verdict of `check` as `--json` prints it."""
    return {
        "equal": comparison.is_equal,
        "trials": comparison.trials,
        "engines": comparison.engines,
        "compared": [{"kind": kind, "name": name} for kind, name in sorted(comparison.compared)],
        "largest_error": comparison.largest_error,
        "differences": list(map(_difference_json, comparison.differences)),
        "warnings": list(map(console.diagnostic_json, comparison.warnings)),
    }
