"""Runs a pipeline. It times, counts and verifies each pass, so that the passes need not do that themselves."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import verify
from pirc.analysis.verifier.blame import blaming_bad_ops
from pirc.errors import Diagnostic, InternalError, PirError, user_code_error
from pirc.passes.pipeline import Loop, Step
from pirc.passes.registry import Pass
from pirc.rewrite.report import Remark, Report
from pirc.rewrite.rewriter import Rewriter
from pirc.targets.guards import PaddleGuards

MAX_ROUNDS = 50
_PACKAGE = os.path.dirname(os.path.dirname(__file__))

# Called after each run of a pass, with its name and whether it changed the program.
Observer = Callable[[str, bool], None]


class PassStatistics:
    """What one pass did. A pass that a preset repeats has one entry for all its rounds."""

    def __init__(self, name: str, ops_before: int) -> None:
        self.name = name
        self.ops_before = ops_before
        self.ops_after = ops_before
        self.seconds = 0.0
        self.patterns: Counter[str] = Counter()  # rewrites, by pattern
        self.remarks: list[Remark] = []
        self.warnings: list[Diagnostic] = []

    @property
    def rewrites(self) -> int:
        """The number of rewrites over all patterns."""
        return self.patterns.total()

    def __repr__(self) -> str:
        return f"<{self.name}: {self.rewrites} rewrites, {self.ops_before} ops to {self.ops_after}>"


# Called before the observers, with the pass's statistics and its report of this one run.
Recorder = Callable[[PassStatistics, Report, bool], None]


class PassManager:
    """Runs passes on one program, and calls the observers after each."""

    def __init__(
        self,
        context: AnalysisContext,
        wants_remarks: bool = False,
        verifies: bool = True,
        observers: Sequence[Observer] = (),
        recorder: Recorder | None = None,
    ) -> None:
        self.context = context
        self.program = context.program
        self.wants_remarks = wants_remarks
        self.verifies = verifies
        self.observers = observers
        self.recorder = recorder
        self._statistics: dict[int, PassStatistics] = {}
        self._op_count = 0
        self._rewriter: Rewriter | None = None  # kept, with its analyses, for as long as passes change nothing

    def run(self, steps: Sequence[Step | Loop]) -> list[PassStatistics]:
        """Run the steps in order. An implied step is left out of the statistics unless it had something to do."""
        if not steps:
            return []
        self.context.unnamed_outputs  # noqa: B018  (fixes them, before any pass can change what is unused)
        self._op_count = ops_before = self.program.block.op_count
        self._run_steps(steps)
        statistics = list(self._statistics.values())
        # Rounds interleave, so chain each pass's total change to make the columns add up.
        for entry in statistics:
            entry.ops_before, entry.ops_after = ops_before, ops_before + entry.ops_after - entry.ops_before
            ops_before = entry.ops_after
        return statistics

    def _run_steps(self, steps: Sequence[Step | Loop]) -> bool:
        changes = [self._run_loop(step) if isinstance(step, Loop) else self._run_pass(step) for step in steps]
        return any(changes)

    def _run_loop(self, loop: Loop) -> bool:
        """Repeat the steps until each has run once without a change, which may be in the middle of a round."""
        idle_count = turn = 0
        while idle_count < len(loop.steps) and turn < MAX_ROUNDS * len(loop.steps):
            idle_count = 0 if self._run_steps([loop.steps[turn % len(loop.steps)]]) else idle_count + 1
            turn += 1
        if idle_count == len(loop.steps):
            return turn > idle_count
        message = f"{loop.name} was still changing the program after {MAX_ROUNDS} rounds, and stopped there"
        last = next(reversed(self._statistics.values()))
        last.warnings.append(Diagnostic("warning", self.program.location, message, "run it again"))
        return True

    def _run_pass(self, step: Step) -> bool:
        name = step.pass_.name
        entry = self._statistics.setdefault(id(step), PassStatistics(name, self._op_count))
        report = Report(self.program, self.wants_remarks)
        start = time.process_time()
        rewriter = self._rewriter = self._rewriter or Rewriter(self.context, report, PaddleGuards)
        rewriter.report = report
        _call(step, rewriter)
        entry.seconds += time.process_time() - start
        # A user's pass may also edit the graph directly, and then only its report tells of that.
        is_built_in = _is_built_in(step.pass_)
        if not is_built_in:
            self.program.block.note_edit()
            self.context.invalidate()
        has_changed = rewriter.modification_count > 0 or not is_built_in
        if step.is_implied and not (has_changed or report.warnings):
            del self._statistics[id(step)]
            return False
        if has_changed:
            self._rewriter = None
            op_count, self._op_count = self._op_count, self.program.block.op_count
            entry.ops_after += self._op_count - op_count
            self.verifies &= not report.leaves_violations
            # A variant takes the operands of its op, so making one cannot break the structure.
            if self.verifies and not (is_built_in and rewriter.modification_count == rewriter.variant_count):
                self._verify(step.pass_)
        entry.patterns += report.counts
        entry.warnings += [warning for warning in report.warnings if warning not in entry.warnings[-100:]]
        entry.remarks = [remark for remark in entry.remarks if remark.kind == "applied"] + report.remarks
        if self.recorder:
            self.recorder(entry, report, has_changed)
        for observer in self.observers:
            observer(name, has_changed)
        return rewriter.modification_count > 0 or (not is_built_in and bool(report.counts))

    def _verify(self, culprit: Pass) -> None:
        errors = [found for found in verify(self.program, self.context.table) if found.severity == "error"]
        if errors and _is_built_in(culprit):
            raise InternalError(f"{culprit.name} made an invalid program: {errors[0]}")
        if errors:
            raise PirError(errors[0].location, f"{culprit.name} made an invalid program: {errors[0].message}")


def _file_of(pass_: Pass) -> str:
    return str(getattr(getattr(pass_.run, "__code__", None), "co_filename", "<pass>"))


def _is_built_in(pass_: Pass) -> bool:
    return _file_of(pass_).startswith(_PACKAGE + os.sep)


def _call(step: Step, rewriter: Rewriter) -> None:
    try:
        with blaming_bad_ops(rewriter.context) if _is_built_in(step.pass_) else nullcontext():
            step.pass_.run(rewriter.program, rewriter, *([] if step.options is None else [step.options]))
    except Exception as error:
        if isinstance(error, PirError) or _is_built_in(step.pass_):
            raise
        raise user_code_error(error, _file_of(step.pass_)) from error
