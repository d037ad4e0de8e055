"""Verifying every program of some files and folders."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator

from pirc.analysis.verifier import verify_fully
from pirc.errors import Diagnostic, PirError
from pirc.jobs.folders import programs_among
from pirc.jobs.reading import Listener, LoadOptions, announce
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.text.decoding import display_name
from pirc.text.dumps import Dump, choose


def verify_files(
    paths: Iterable[str], choice: str | None, loading: LoadOptions, target: str | None, listener: Listener
) -> Iterator[tuple[str, list[Diagnostic] | PirError]]:
    """Yield each program's name, with its violations or the reason why it cannot be read."""
    is_first = True
    for path in programs_among(paths):
        try:
            for name, dump in _named_dumps(path, choice):
                if not is_first:
                    gc.collect(0)  # only what the last program made, so that many small ones stay quick
                is_first = False
                yield name, _violations(dump, loading, target, listener)
        except PirError as error:
            yield display_name(path), error


def _named_dumps(path: str, choice: str | None) -> Iterator[tuple[str, Dump]]:
    name, dumps = display_name(path), find_programs(path)
    dump: Dump | None = next(dumps) if choice is None else choose(dumps, choice, name)
    while dump:
        following = next(dumps, None) if choice is None else None
        yield f"{name}, program {dump.number}" if choice is None and (following or dump.number > 1) else name, dump
        dump = following


def _violations(
    dump: Dump, loading: LoadOptions, target: str | None, listener: Listener
) -> list[Diagnostic] | PirError:
    try:
        program = announce(dump.parse(), loading.paddle_version, listener)
        found = verify_fully(program, table_for(program, loading.paddle_version), loading.shapes)
        listener.warn(diagnostic for diagnostic in found if diagnostic.severity != "error")
        violations = [diagnostic for diagnostic in found if diagnostic.severity == "error"]
        if violations:
            return violations
        try:
            context = loading.context_for(program, listener, sizes_only=True)
        except PirError as refusal:
            return refusal.diagnostics[:1]
        if target is None:
            return []
        from pirc.targets.retarget import target_diagnostics

        found = target_diagnostics(context, target)
        listener.warn(diagnostic for diagnostic in found if diagnostic.severity != "error")
        return [diagnostic for diagnostic in found if diagnostic.severity == "error"]
    except PirError as error:
        return error
