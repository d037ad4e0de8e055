"""One pipeline on many files, a process for each."""

from __future__ import annotations

import gc
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from pirc.errors import Diagnostic, Location, OverBudget, PirError
from pirc.files import make_folder
from pirc.jobs.folders import mirrored, programs_among
from pirc.jobs.optimizing import OptOptions, optimize, write_optimized
from pirc.jobs.options import PaddleOptions
from pirc.jobs.outputs import destination, planned
from pirc.jobs.overwriting import require_harmless
from pirc.jobs.reading import Listener, LoadOptions, Origin
from pirc.jobs.workers import Died, each_in_a_worker
from pirc.passes.manager import PassStatistics
from pirc.passes.pipeline import parse_pipeline
from pirc.passes.registry import load_pass_file, loaded_files
from pirc.saved import model_named_by


class Done(NamedTuple):
    """The result for one file. Its output is written only if there are no errors."""

    path: str
    errors: Sequence[Diagnostic] = ()
    is_finding: bool = False  # a pass changed a result or missed its budget, and the input is not at fault
    statistics: Sequence[PassStatistics] = ()


class _Recorder(Listener):
    """Keeps a worker's warnings for the listener, which is in another process."""

    def __init__(self) -> None:
        self.warnings: list[tuple[list[Diagnostic], bool]] = []

    def warn(self, diagnostics: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
        self.warnings.append((list(diagnostics), even_if_quiet))


def optimize_files(
    given: Sequence[str],
    folder: str,
    choice: str | None,
    loading: LoadOptions,
    options: OptOptions,
    jobs: int | None,
    listener: Listener,
) -> Generator[Done, None, None]:
    """Run the pipeline on each file, and yield the results in order. A file that fails does not stop the others."""
    parse_pipeline(options.pipeline)  # a misspelt pass is one error, not one for each file
    paths = [model_named_by(path) or path for path in programs_among(given)]
    origins = [Origin(path, choice, out) for path, out in zip(paths, mirrored(paths, given, folder), strict=True)]
    outputs = [planned(*destination(each.out, None, each.path), each, may_replace=True) for each in origins]
    require_harmless(outputs, [*paths, *filter(None, [options.run.inputs]), *loaded_files])
    work = partial(_in_worker, list(loaded_files), loading, options)
    with closing(each_in_a_worker(work, origins, jobs or os.cpu_count() or 1)) as results:
        for path, result in zip(paths, results, strict=True):
            if isinstance(result, Died):
                remedy = "if the system ran out of memory, try fewer files at a time with -j"
                yield Done(path, [Diagnostic("error", Location(path), f"the process for this file {result}", remedy)])
                continue
            for diagnostics, even_if_quiet in result[1].warnings:
                listener.warn(diagnostics, even_if_quiet=even_if_quiet)
            yield result[0]


def _in_worker(
    pass_files: list[str], loading: LoadOptions, options: OptOptions, origin: Origin
) -> tuple[Done, _Recorder]:
    recorder = _Recorder()
    try:
        # Where a process is not forked, it has not seen the user's passes.
        for path in [path for path in pass_files if path not in loaded_files]:
            load_pass_file(path)
        return _optimize_one(origin, loading, options, recorder), recorder
    except PirError as error:
        return Done(origin.path, error.diagnostics, isinstance(error, OverBudget)), recorder
    except MemoryError:
        return Done(origin.path, [Diagnostic("error", Location(origin.path), "out of memory")]), recorder
    finally:
        gc.collect()


def _optimize_one(origin: Origin, loading: LoadOptions, options: OptOptions, listener: Listener) -> Done:
    out, form = destination(origin.out, None, origin.path)
    done = optimize(origin, loading, options, listener, PaddleOptions(), form)
    if change := done.changed_result:
        errors = [Diagnostic("error", Location(origin.path), f"{change.pass_name} changed the result")]
        errors += [Diagnostic("note", each.location, each.message) for each in change.comparison.differences[:1]]
        return Done(origin.path, errors, is_finding=True)
    listener.warn(done.checker.warnings.values() if done.checker else ())
    make_folder(os.path.dirname(str(out)))
    listener.warn(write_optimized(done, out, form, lambda _: None))
    return Done(origin.path, statistics=done.statistics)
