"""Auditing a pair of programs, or every run of the inplace pass in a log."""

from __future__ import annotations

import gc
from collections.abc import Iterator

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import named_outputs
from pirc.analysis.verifier import require_valid, verify
from pirc.audit.logs import InplaceRun, inplace_runs
from pirc.audit.rewrites import Audit, Doubt, audit_rewrites
from pirc.audit.tables import AuditTable
from pirc.audit.views import stale_views
from pirc.errors import Location, PirError
from pirc.ir import Program
from pirc.jobs.reading import Listener, LoadOptions, Origin, logged_no_need_buffer
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.text.decoding import display_name

Audits = Iterator[tuple[str, Audit]]  # each with its heading


def audit_pair(sides: tuple[Origin, Origin], loading: LoadOptions, listener: Listener) -> Audits:
    """Audit the inplace rewrites between two programs."""
    before, after = (side.read(loading.paddle_version, listener) for side in sides)
    loading._replace(no_need_buffer=frozenset(), outputs=()).context_for(before, listener, sizes_only=True)
    loading.context_for(after, listener, sizes_only=True)
    names = loading.no_need_buffer or logged_no_need_buffer(sides, after, loading.paddle_version, listener)
    yield "", audit_programs(before, after, loading, names, listener)


def audit_log(path: str, loading: LoadOptions, listener: Listener) -> Audits:
    """Audit each run of the inplace pass in a log."""
    is_empty = True
    for run in inplace_runs(find_programs(path), loading.paddle_version):
        dump, before, after, backward = run
        is_empty = False
        listener.warn(after.warnings)
        if before is None:
            yield "", audit_run(run, loading, listener)
            continue
        heading = f"program {dump.number}, lines {dump.first_line}-{dump.last_line}: "
        if backward is not None:
            heading += str(backward)
        elif after.block.kwargs:
            heading += "a backward program"
        else:
            heading += "no BackwardProgram goes with it"
            heading += ", so every export is read unless --no-need-buffer names it" if loading.no_need_buffer else ""
        yield heading, audit_run(run, loading, listener)
        gc.collect()
    if is_empty:
        remedy = (
            "to_static prints one under FLAGS_print_ir=1, unless FLAGS_pir_apply_inplace_pass=0; "
            "for two programs, give both: pirc audit BEFORE AFTER"
        )
        raise PirError(Location(display_name(path)), "no dump follows Paddle's inplace pass here", remedy=remedy)


def audit_run(run: InplaceRun, loading: LoadOptions, listener: Listener) -> Audit:
    """Audit one run of the inplace pass in a log."""
    if run.before is None:
        place = Location(run.after.source.path, run.dump.first_line)
        return Audit(0, [], [Doubt(place, "the log lacks the program before this pass", 0)])
    return audit_programs(
        run.before, run.after, loading, run.backward.no_need_buffer if run.backward else None, listener
    )


def audit_programs(
    before: Program, after: Program, loading: LoadOptions, names: frozenset[str] | None, listener: Listener
) -> Audit:
    """Audit the inplace rewrites between two programs, and look for stale views in the first.

    `names` is the no-need-buffer set. It is None if a log lacks the backward program, so that the set is unknown.
    """
    version = loading.paddle_version
    listener.warn(require_valid(after, AuditTable(table_for(after, version))))
    is_unknown = names is None and not loading.no_need_buffer
    middles = [output.name for output in named_outputs(after) if is_unknown and output.name.startswith("middle_")]
    audit = audit_rewrites(before, after, version, loading.no_need_buffer.union(names or ()), loading.outputs, middles)
    context = AnalysisContext(before, version)
    is_valid = not any(found.severity == "error" for found in verify(before, context.table))
    return audit._replace(stale_views=list(stale_views(context)) if is_valid else [])
