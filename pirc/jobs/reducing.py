"""Cutting a failing program down, and writing what is left."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.engines.client import Engine
from pirc.errors import Diagnostic, Location, PirError
from pirc.files import write_file
from pirc.interp.archive import flattened, write_arrays
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.outputs import destination
from pirc.jobs.reading import Listener, LoadOptions, Origin
from pirc.jobs.running import check_options, read_runnable
from pirc.passes.pipeline import parse_pipeline
from pirc.reduce.case import Case, Judge, first_case
from pirc.reduce.in_paddle import PaddleJudge
from pirc.reduce.judges import CommandJudge, PipelineJudge
from pirc.reduce.reproducer import shows_fault, write_reproducer
from pirc.reduce.search import Reduction, reduce_case
from pirc.saved.writer import save_model
from pirc.text.printer import print_program

Search = Callable[[Case, Judge], Reduction]


class Reduced(NamedTuple):
    reduction: Reduction
    paths: list[str]  # that were written
    failure: str = ""  # in words, where pirc was the judge


def reduce_file(
    origin: Origin,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    listener: Listener,
    *,
    test: str | None,
    pipeline: str,
    out: str,
) -> Reduced:
    """By Paddle if there is one, else by the test, else by the pipeline. Raises PirError if nothing fails."""

    def search(case: Case, judge: Judge) -> Reduction:
        with listener.watch_reduction() as progress:
            return reduce_case(case, judge, progress)

    steps = parse_pipeline(pipeline)
    if paddle.python is None and not os.path.isdir(out):
        out = destination(out, None, origin.path)[0] or out
    _require_place(out, is_folder=paddle.python is not None)
    with paddle.started() as engine:
        subject = read_runnable(origin._replace(out=out), loading, listener)
        checks = check_options(options, listener, subject)
        if engine:
            return _by_paddle(subject, engine, checks, search, out, listener)
    case = first_case(subject, checks.inputs)
    judge = CommandJudge(test, checks, paddle.timeout) if test else PipelineJudge(steps, checks)
    judge.require_failure(case)
    reduction = search(case, judge)
    paths = _write(reduction.best, out, judge.needs_inputs(reduction.best), listener)
    return Reduced(reduction, paths, judge.failure)


def _require_place(out: str, is_folder: bool) -> None:
    """Before the search, whose work would otherwise be lost."""
    if is_folder and os.path.exists(out) and not os.path.isdir(out):
        raise PirError(Location(out), "with --paddle the output is a folder, and this is a file")
    if not is_folder and os.path.isdir(out):
        raise PirError(Location(out), "this is a folder", remedy="name a .pir file, or a .json for a saved model")
    if not is_folder and not out.lower().endswith(".json") and not os.path.isdir(os.path.dirname(out) or "."):
        raise PirError(Location(out), "cannot write it: its folder does not exist")


def _by_paddle(
    subject: AnalysisContext, engine: Engine, checks: CheckOptions, search: Search, out: str, listener: Listener
) -> Reduced:
    judge = PaddleJudge(engine, checks)
    case = judge.failing_case(subject)
    listener.warn(judge.comparison.warnings)
    if case is None:
        remedy = "try another --engine, or real inputs with --inputs"
        raise PirError(subject.program.location, f"{engine.title} is right on this program", remedy=remedy)
    reduction = search(case, judge)
    script = write_reproducer(out, reduction.best, judge)
    if not reduction.is_interrupted and not shows_fault(script, engine.paddle.python):
        message = "it did not fail when it was tried, so the fault comes and goes"
        listener.warn([Diagnostic("warning", Location(script), message, "run it several times")])
    return Reduced(reduction, [script], f"{engine.title} {judge.failure}")


def _write(case: Case, out: str, with_inputs: bool, listener: Listener) -> list[str]:
    if out.lower().endswith(".json"):
        listener.warn(save_model(case.program, case.context.table, out))
    else:
        write_file(out, print_program(case.program))
    if not with_inputs:
        return [out]
    beside = os.path.splitext(out)[0] + ".inputs.npz"
    write_file(beside, partial(write_arrays, arrays=flattened(case.inputs)))
    return [out, beside]
