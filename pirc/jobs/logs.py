"""Running each pass of a log, before and after."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pirc.audit.logs import backward_of
from pirc.check.equivalence import compare
from pirc.check.results import Comparison
from pirc.check.tolerance import Tolerance
from pirc.diff.history import steps
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program
from pirc.jobs.options import RunOptions
from pirc.jobs.reading import Listener, Premises
from pirc.jobs.running import check_options, runnable
from pirc.loading import find_programs
from pirc.text.dumps import Dump


class CheckedPass(NamedTuple):
    before: int  # the numbers of the two dumps
    after: int
    title: str
    outcome: Comparison | Diagnostic  # or why they could not be compared


def check_log(
    path: str, premises: Premises, options: RunOptions, listener: Listener, *, tolerance: Tolerance, trials: int | None
) -> Iterator[CheckedPass]:
    """Each pass that changed an op, up to the first that changes a result."""
    dumps: list[Dump] = list(find_programs(path))

    def compared(before: Program, after: Program) -> Comparison:
        if before.is_fragment or after.is_fragment:
            raise PirError(after.location, "a dump is cut off")
        first, second = (runnable(program, premises, Listener()) for program in (before, after))
        if not premises.no_need_buffer and (backward := backward_of(after, dumps, premises.paddle_version)):
            first.no_need_buffer = second.no_need_buffer = backward.no_need_buffer
        checks = replace(check_options(options, Listener(), first, second), tolerance=tolerance, trials=trials)
        with listener.watch(first, second) as observer:
            return compare(first, second, checks, observer)

    for dump, program, effect in steps(dumps, premises.paddle_version):
        if effect is None or not (effect.added or effect.removed or effect.changed):
            continue
        outcome: Comparison | Diagnostic
        try:
            outcome = compared(dumps[effect.parent - 1].parse(), program)
        except PirError as error:
            outcome = error.diagnostics[0]
        yield CheckedPass(effect.parent, dump.number, dump.short_title, outcome)
        if isinstance(outcome, Comparison) and not outcome.is_equal:
            return
