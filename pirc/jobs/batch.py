"""One pipeline on many files, a process for each."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

from pirc.errors import Diagnostic, Location, PirError
from pirc.files import blaming
from pirc.jobs.folders import mirrored
from pirc.jobs.optimizing import OptOptions, optimize
from pirc.jobs.outputs import destination, write_program
from pirc.jobs.reading import Listener, Origin, Premises
from pirc.passes.manager import PassStatistics
from pirc.passes.pipeline import parse_pipeline
from pirc.passes.registry import load_pass_file, loaded_files
from pirc.saved import model_named_by


class Done(NamedTuple):
    """Of one file. Its output is written only if there are no errors."""

    path: str
    warnings: list[Diagnostic]
    errors: Sequence[Diagnostic] = ()
    has_changed_result: bool = False
    statistics: Sequence[PassStatistics] = ()


class _Notebook(Listener):
    def __init__(self) -> None:
        self.warnings: list[Diagnostic] = []

    def warn(self, diagnostics: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
        self.warnings += diagnostics


def optimize_files(
    paths: list[str], folder: str, choice: str | None, premises: Premises, options: OptOptions, jobs: int | None
) -> Iterator[Done]:
    """In the order given. A file that fails does not stop the others."""
    parse_pipeline(options.pipeline)  # a misspelt pass is one error, not one for each file
    sources = [model_named_by(path) or path for path in paths]
    origins = [Origin(source, choice, out) for source, out in zip(sources, mirrored(sources, folder), strict=True)]
    pool = ProcessPoolExecutor(
        min(jobs or os.cpu_count() or 1, len(paths)), initializer=_load, initargs=(loaded_files,)
    )
    try:
        yield from pool.map(partial(_optimize_one, premises, options), origins)
    finally:
        pool.shutdown(cancel_futures=True)


def _load(paths: list[str]) -> None:
    """Where a process is not forked, it has not seen the user's passes."""
    for path in [path for path in paths if path not in loaded_files]:
        load_pass_file(path)


def _optimize_one(premises: Premises, options: OptOptions, origin: Origin) -> Done:
    notes = _Notebook()
    try:
        out, form = destination(origin.out, None, origin.path)
        done = optimize(origin, premises, options, notes, None, form == "json")
        if change := done.changed_result:
            errors = [Diagnostic("error", Location(origin.path), f"{change.pass_name} changed the result")]
            errors += [Diagnostic("note", each.location, each.message) for each in change.comparison.differences[:1]]
            return Done(origin.path, notes.warnings, errors, has_changed_result=True)
        notes.warn(done.checker.warnings.values() if done.checker else ())
        with blaming(str(out), "create"):
            os.makedirs(os.path.dirname(str(out)), exist_ok=True)
        notes.warn(write_program(done.assumptions.program, done.assumptions.table, out, form, lambda _: None))
        return Done(origin.path, notes.warnings, statistics=done.statistics)
    except PirError as error:
        return Done(origin.path, notes.warnings, error.diagnostics)
    finally:
        gc.collect()
