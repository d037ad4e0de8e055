"""Cutting a failing program down, and writing what is left."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.engines.client import Engine
from pirc.errors import Diagnostic, Location, PirError
from pirc.files import write_file
from pirc.formats import JSON, TEXT
from pirc.interp.archive import flattened, write_arrays
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.outputs import destination, planned
from pirc.jobs.overwriting import Planned
from pirc.jobs.reading import Listener, LoadOptions, Origin
from pirc.jobs.running import check_options, read_runnable
from pirc.passes.pipeline import parse_pipeline
from pirc.reduce.anonymizing import float_tables, with_generated_values
from pirc.reduce.case import Case, Judge, first_case
from pirc.reduce.in_paddle import PaddleJudge
from pirc.reduce.judges import CommandJudge, PipelineJudge
from pirc.reduce.reproducer import MODEL_FILE, OTHER_FILES, shows_fault, write_reproducer
from pirc.reduce.search import Reduction, reduce_case
from pirc.saved.writer import save_model
from pirc.text.printer import print_program

Search = Callable[[Case, Judge], Reduction]


class Reduced(NamedTuple):
    """The result of `pirc reduce`, once its files are written."""

    reduction: Reduction
    paths: list[str]  # that were written
    failure: str = ""  # how it fails; empty if the user's command was the judge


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
    keeps_values: bool = False,
) -> Reduced:
    """Reduce a failing program and write the result. Raises PirError if nothing fails.

    The judge is Paddle if the user named one, or else the test command, or else the pipeline.
    """

    def search(case: Case, judge: Judge) -> Reduction:
        with listener.watch_reduction() as progress:
            reduction = reduce_case(case, judge, progress)
        is_private = bool(
            checks.inputs or subject.program.weights or subject.program.saved or float_tables(reduction.best.program)
        )
        return reduction if keeps_values or not is_private else _made_public(reduction, judge, checks)

    steps = parse_pipeline(pipeline)
    path, form = (out, None) if paddle.python else _destination(out, origin)
    out = path or out
    _require_place(out, form)
    with paddle.started() as engine:
        subject = read_runnable(origin, loading, listener)
        checks = check_options(options, listener, subject)
        if engine:
            return _by_paddle(subject, engine, checks, search, out, listener)
    case = first_case(subject, checks.inputs)
    judge = CommandJudge(test, checks, paddle.timeout) if test else PipelineJudge(steps, checks)
    judge.require_failure(case)
    reduction = search(case, judge)
    paths = _write(reduction.best, out, form or TEXT.name, judge.needs_inputs(reduction.best), listener)
    return Reduced(reduction, paths, judge.failure)


def reduction_outputs(origin: Origin, out: str, *, is_report: bool) -> list[Planned]:
    """What a reduction may write: a folder for a report to Paddle, or else a program and its inputs."""
    if is_report:
        model = Planned(os.path.join(out, MODEL_FILE), JSON.name)
        return [model, *(Planned(os.path.join(out, name)) for name in OTHER_FILES)]
    path, form = _destination(out, origin)
    return [planned(path, form, origin, may_replace=False), Planned(path and _inputs_beside(path))]


def _destination(out: str, origin: Origin) -> tuple[str | None, str]:
    """Decide the output's path and format. A folder gets a model.json, whatever the input's format is."""
    path, form = destination(out, None, origin.path)
    return destination(out, JSON.name, origin.path) if path != out and form != TEXT.name else (path, form)


def _inputs_beside(out: str) -> str:
    return os.path.splitext(out)[0] + ".inputs.npz"


def _require_place(out: str, form: str | None) -> None:
    """Check the output's path before the search, whose work would be lost. With no format, it must be a folder."""
    if form is None and os.path.exists(out) and not os.path.isdir(out):
        raise PirError(Location(out), "with --paddle the output is a folder, and this is a file")
    if form is not None and os.path.isdir(out):
        raise PirError(Location(out), "this is a folder", remedy="name a .pir file, or a .json for a saved model")
    if form == TEXT.name and not os.path.isdir(os.path.dirname(out) or "."):
        raise PirError(Location(out), "cannot write it: its folder does not exist")
    if form not in (None, TEXT.name, JSON.name):
        message = f"in the format {form} the program would have other ops than those that fail"
        raise PirError(Location(out), message, remedy="name a .pir file, or a .json for a saved model")


def _made_public(reduction: Reduction, judge: Judge, checks: CheckOptions) -> Reduction:
    if (case := with_generated_values(reduction.best, judge, checks)) is None:
        message = "the fault shows on your own weights and inputs, and on none that pirc generated"
        remedy = "--keep-values writes yours; they are then in the output, so look before you post it"
        raise PirError(reduction.best.program.location, message, remedy=remedy)
    return replace(reduction, best=case)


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


def _write(case: Case, out: str, form: str, with_inputs: bool, listener: Listener) -> list[str]:
    if form == JSON.name:
        listener.warn(save_model(case.program, case.context.table, out))
    else:
        write_file(out, print_program(case.program))
    if not with_inputs:
        return [out]
    beside = _inputs_beside(out)
    write_file(beside, partial(write_arrays, arrays=flattened(case.inputs)))
    return [out, beside]
