"""Running each pass of a log, before and after."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pirc.audit.logs import backward_of
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.results import Comparison
from pirc.check.tolerance import Tolerance
from pirc.diff.history import steps
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program
from pirc.jobs.options import RunOptions
from pirc.jobs.reading import Listener, LoadOptions
from pirc.jobs.running import input_names, load_inputs, runnable, unknown_inputs
from pirc.loading import find_programs


class CheckedPass(NamedTuple):
    before: int  # the numbers of the two dumps
    after: int
    title: str
    outcome: Comparison | Diagnostic  # or why they could not be compared


def check_log(
    path: str,
    loading: LoadOptions,
    options: RunOptions,
    listener: Listener,
    *,
    tolerance: Tolerance,
    trials: int | None,
) -> Iterator[CheckedPass]:
    """Each pass that changed an op, up to the first that changes a result."""
    dumps = list(find_programs(path))
    checks = CheckOptions(load_inputs(options), tolerance, options.limits, options.seed, trials, options.dynamic_size)
    known_inputs: set[str] = set()

    def compared(before: Program, after: Program) -> Comparison:
        if before.is_fragment or after.is_fragment:
            raise PirError(after.location, "a dump is cut off")
        first, second = (runnable(program, loading, Listener()) for program in (before, after))
        if not loading.no_need_buffer and (backward := backward_of(after, dumps, loading.paddle_version)):
            first.no_need_buffer = second.no_need_buffer = backward.no_need_buffer
        known_inputs.update(input_names(first, second))
        with listener.watch(first, second) as observer:
            return compare(first, second, checks, observer)

    for dump, program, effect in steps(dumps, loading.paddle_version):
        if effect is None or not (effect.added or effect.removed or effect.changed):
            continue
        outcome: Comparison | Diagnostic
        try:
            outcome = compared(dumps[effect.parent - 1].parse(), program)
        except PirError as error:
            outcome = error.diagnostics[0]
        yield CheckedPass(effect.parent, dump.number, dump.short_title, outcome)
        if isinstance(outcome, Comparison) and not outcome.is_equal:
            break
    if known_inputs:
        listener.warn(unknown_inputs(options, checks.inputs, known_inputs))
