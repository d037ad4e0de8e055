"""Auditing a pair of programs, or every run of the inplace pass in a log."""

from __future__ import annotations

import gc
from collections.abc import Iterator

from pirc.analysis.verifier import require_valid
from pirc.audit.logs import inplace_runs
from pirc.audit.rewrites import Audit, audit_rewrites
from pirc.errors import Diagnostic, Location, PirError
from pirc.ir import Program
from pirc.jobs.reading import Listener, Origin, Premises, logged_no_need_buffer
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.text.decoding import display_name

Audits = Iterator[tuple[str, Audit]]  # each with its heading


def audit_pair(sides: tuple[Origin, Origin], premises: Premises, listener: Listener) -> Audits:
    before, after = (side.read(listener) for side in sides)
    premises.assume(after, listener)
    names = premises.no_need_buffer or logged_no_need_buffer(sides, after, premises.paddle_version, listener)
    yield "", _audit(before, after, premises, names, listener)


def audit_log(path: str, premises: Premises, listener: Listener) -> Audits:
    is_empty = True
    for dump, before, after, backward in inplace_runs(find_programs(path), premises.paddle_version):
        listener.warn(after.warnings)
        if before is None:
            place = Location(display_name(path), dump.first_line)
            listener.warn([Diagnostic("warning", place, "not audited: the log lacks the program before this pass")])
            continue
        heading = f"program {dump.number}, lines {dump.first_line}-{dump.last_line}: "
        if backward is not None:
            heading += str(backward)
        elif after.block.kwargs:
            heading += "a backward program"
        else:
            heading += "no BackwardProgram goes with it, so every export counts as read"
            heading += " unless --no-need-buffer names it" if premises.no_need_buffer else ""
        is_empty = False
        yield heading, _audit(before, after, premises, backward.no_need_buffer if backward else frozenset(), listener)
        gc.collect()
    if is_empty:
        remedy = (
            "to_static prints one under FLAGS_print_ir=1, unless FLAGS_pir_apply_inplace_pass=0; "
            "for two programs, give both: pirc audit BEFORE AFTER"
        )
        raise PirError(Location(display_name(path)), "no dump follows Paddle's inplace pass here", remedy=remedy)


def _audit(before: Program, after: Program, premises: Premises, names: frozenset[str], listener: Listener) -> Audit:
    version = premises.paddle_version
    listener.warn(require_valid(after, table_for(after, version)))
    return audit_rewrites(before, after, version, premises.no_need_buffer | names, premises.outputs)
