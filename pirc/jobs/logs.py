"""Running each pass of a log, before and after."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pirc.audit.logs import backward_of
from pirc.check.equivalence import compare
from pirc.check.onednn import expand_onednn_ops
from pirc.check.results import Comparison
from pirc.check.tolerance import Tolerance
from pirc.diff.history import Effect, steps
from pirc.errors import Diagnostic, PirError
from pirc.ir import Program, ShapedType
from pirc.jobs.options import RunOptions
from pirc.jobs.reading import Listener, LoadOptions
from pirc.jobs.running import input_names, load_inputs, runnable, unknown_inputs
from pirc.loading import find_programs
from pirc.ops.structure import CONSTANT, PARAMETERS, port_name


class CheckedPass(NamedTuple):
    """The verdict on one pass of a log, from running the dumps before and after it."""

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
    """Run the program before and after each pass that changed an op. Stop at the first that changes a result."""
    dumps = list(find_programs(path))
    checks = replace(options.for_checking(load_inputs(options)), tolerance=tolerance, trials=trials)
    known_inputs: set[str] = set()
    folded: dict[str, Any] = {}

    def compared(before: Program, after: Program) -> Comparison:
        if before.is_fragment or after.is_fragment:
            raise PirError(after.location, "a dump is cut off")
        if unknown := _new_weights(before, after) - checks.inputs.keys() - folded.keys():
            message = f"it computes weights that a log does not hold, such as '{min(unknown)}'"
            raise PirError(after.location, message)
        after = after.clone()  # the next dump is compared with this one as it was printed
        for program in (before, after):
            expand_onednn_ops(program, loading.paddle_version)
        first, second = (runnable(program, loading, Listener()) for program in (before, after))
        if not loading.no_need_buffer and (backward := backward_of(after, dumps, loading.paddle_version)):
            first.no_need_buffer = second.no_need_buffer = backward.no_need_buffer
        known_inputs.update(input_names(first, second))
        with listener.watch(first, second) as observer:
            return compare(first, second, replace(checks, inputs={**folded, **checks.inputs}), observer)

    for dump, program, effect in steps(dumps, loading.paddle_version):
        if effect is None or not (effect.added or effect.removed or effect.changed):
            continue
        folded.update(_folded_constants(effect))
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


def _new_weights(before: Program, after: Program) -> set[str]:
    old, new = ({*map(port_name, program.find(*PARAMETERS, CONSTANT))} for program in (before, after))
    return new - old


def _folded_constants(effect: Effect) -> Iterator[tuple[str, Any]]:
    """Yield the contents of the weights that a pass made from constants.

    The predictor turns shapes and axes into weights, and generated numbers would not run in their place.
    """
    for op, origin in effect.origins.items():
        for new, old in zip(op.operands, origin.operands, strict=False):
            if not (new and new.op and new.op.name in (CONSTANT, *PARAMETERS) and old and old.op):
                continue
            type, is_literal = new.type, old.op.name.endswith((".full", ".full_int_array"))
            if is_literal and isinstance(type, ShapedType) and type.shape == getattr(old.type, "shape", None):
                with suppress(TypeError, ValueError, OverflowError):  # then it is a weight like any other
                    yield port_name(new.op), np.full(type.shape, old.op.attrs.get("value"), str(type.dtype))
