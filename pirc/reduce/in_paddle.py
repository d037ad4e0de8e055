"""Compares Paddle with the interpreter, and finds the op and the pass at which it goes wrong.

Fetching every value would hide a fusion's fault. So the model is cut down instead, until every op left is needed.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.check.expectations import (
    Expectation,
    interpreted,
    note_agreement,
    random_outputs_warning,
    require_informative,
)
from pirc.check.in_paddle import failure_of, is_right_but_for_ties, trial_inputs
from pirc.check.results import Comparison
from pirc.check.updates import fetch_updates
from pirc.engines.client import Engine, Failure, Outcome
from pirc.engines.packing import output_names, packed
from pirc.errors import Diagnostic, PirError
from pirc.interp.interpreter import RunError
from pirc.ir import Operation, Program, TensorType
from pirc.ops.structure import WHILE
from pirc.reduce.case import Case, interpreted_contents
from pirc.reduce.cutting import Edit
from pirc.reduce.judges import without_particulars
from pirc.reduce.search import Progress, reduce_case

_LEAST_SECONDS, _SLOWDOWN_ALLOWED = 3, 10
# Leaving one of these out cures whole families of faults, so any other pass says more.
_BROAD_PASSES = ("inplace_pass", "constant_folding_pass", "onednn_placement_pass")


class PaddleJudge:
    """A candidate fails if the engine goes wrong on it as it did on the original, and the candidate is valid."""

    def __init__(self, engine: Engine, options: CheckOptions) -> None:
        self.engine = engine
        self.options = options
        self.executor = engine._replace(name="executor")
        self.comparison = Comparison(engines=[engine.name], judge=engine.title)
        # These two are of the smallest case so far.
        self.failure: Failure | None = None
        self.expected = Expectation([])
        self.passes: list[str] = []
        self.trusts_executor = False
        self._seconds = engine.paddle.timeout_seconds

    def failing_case(self, subject: AnalysisContext) -> Case | None:
        """Return the program as a saved model with the first inputs on which Paddle goes wrong, or None."""
        refusals = []
        for inputs in trial_inputs([subject], self.options):
            model = packed(subject, inputs)
            fetch_updates(model)
            fed = {name: array for name, array in inputs.items() if name not in (model.weights or ())}
            case = Case(model, fed)
            try:
                expected = self.expectation(case)
            except RunError as refusal:
                refusals.append(refusal)
                continue
            outcome = self.engine.run(model, case.inputs)
            self.comparison.trials += 1
            self._warn(*random_outputs_warning(model, expected))
            failure = failure_of(model, expected, outcome, self.options.tolerance)
            if failure and is_right_but_for_ties(model, case.inputs, self.engine, outcome, self.options):
                expected, failure = Expectation(outcome.runs[0]), None
                self.comparison.has_near_ties = True
            if failure:
                self.failure, self.expected, self.passes = failure, expected, outcome.passes
                self._calibrate(case, expected, outcome)
                return case
            note_agreement(self.comparison, model, expected, outcome)
        if not self.comparison.trials:
            raise refusals[0]
        require_informative(self.comparison, subject.program)
        return None

    def _calibrate(self, case: Case, expected: Expectation, failed: Outcome) -> None:
        plain = failed if self.engine == self.executor else self.executor.run(case.program, case.inputs)
        self.trusts_executor = not failure_of(case.program, expected, plain, self.options.tolerance)
        # A damaged heap may hang where it crashed before, and each hang costs the whole limit.
        usual = [each.seconds for each in (plain, failed) if not (each.failure and each.failure.kind == "hangs")]
        self._seconds = min(self._seconds, _LEAST_SECONDS + _SLOWDOWN_ALLOWED * min(usual, default=1))

    def expectation(self, case: Case) -> Expectation:
        """Compute the right outputs in the interpreter. If it lacks a kernel, Paddle's executor judges a predictor."""
        try:
            return interpreted(case.program, case.inputs, self.options)
        except PirError as error:
            if isinstance(error, RunError) or self.engine == self.executor:
                raise
            outcome = self.executor.run(case.program, case.inputs)
            if outcome.failure:
                raise
            self._warn(Diagnostic("warning", error.location, f"Paddle's executor is the reference: {error.message}"))
            return Expectation(outcome.runs[0])

    def _warn(self, *warnings: Diagnostic) -> None:
        if self.failure is None:
            self.comparison.warnings += [each for each in warnings if each not in self.comparison.warnings]

    def still_fails(self, case: Case) -> bool:
        """Whether Paddle goes wrong on the candidate in the same way. If so, the judge keeps this failure."""
        assert self.failure
        try:
            case.inputs = next(trial_inputs([case.context], replace(self.options, inputs=case.inputs)))
            # A loop that a cut has made endless is cheaper to find in the interpreter than by waiting for Paddle.
            expected = self.expectation(case) if case.program.find(WHILE) else None
            outcome = self.engine.run(case.program, case.inputs, timeout_seconds=self._seconds)
            if _signature(outcome.failure) != _signature(self.failure):
                return False
            expected = expected or self.expectation(case)
        except PirError:
            return False
        failure = failure_of(case.program, expected, outcome, self.options.tolerance)
        if failure is None or (self.trusts_executor and self._failure_in(self.executor, case, expected)):
            return False
        self.failure, self.expected = failure, expected
        return True

    def _failure_in(self, engine: Engine, case: Case, expected: Expectation, **options: Any) -> Failure | None:
        outcome = engine.run(case.program, case.inputs, timeout_seconds=self._seconds, **options)
        return failure_of(case.program, expected, outcome, self.options.tolerance)

    def contents(self, case: Case, names: Collection[str]) -> dict[str, Any]:
        """Return what these values hold.

        They come from the interpreter, or from Paddle's executor if the interpreter cannot run the case.
        """
        contents = interpreted_contents(case, names, self.options.limits)
        return self._fetched(case, names) if contents is None else contents

    def _fetched(self, case: Case, names: Collection[str]) -> dict[str, Any]:
        edit = Edit(case)
        values = [value for op in edit.program.block for value in op.results if value.name in names]
        values = [value for value in values if isinstance(value.type, TensorType)]
        for value in values:
            edit.make_output(value)
        outcome = self.executor.run(edit.finish().program, case.inputs)
        fetched = outcome.runs[0][len(output_names(case.program)) :] if outcome.runs else []
        return {value.name: array for value, array in zip(values, fetched, strict=False)}

    def _curing_pass(self, case: Case) -> str | None:
        """Find a pass of the predictor without which Paddle is right on the case."""

        def is_right_without(names: list[str]) -> bool:
            return bool(names) and not self._failure_in(self.engine, case, self.expected, without_passes=names)

        narrow = [name for name in self.passes if name not in _BROAD_PASSES]
        if is_right_without(narrow):
            while len(narrow) > 1:
                half = narrow[len(narrow) // 2 :]
                narrow = half if is_right_without(half) else narrow[: len(narrow) // 2]
        broad = [name for name in _BROAD_PASSES if name in self.passes]
        candidates = narrow + broad if len(narrow) == 1 else broad
        return next((name for name in candidates if is_right_without([name])), None)

    def is_right_on(self, case: Case) -> bool:
        """Whether Paddle is right on an edited copy of the smallest case."""
        return not self._failure_in(self.engine, case, self.expected)

    def diagnosis(self, program: Program, whole: Case, small: Case) -> Diagnosis:
        """Describe the failure, and look for the pass of Paddle that causes it."""
        ops, name = small.working_ops or small.program.walk(), self._curing_pass(small)
        cures_whole = bool(name and self._is_cured_without(name, whole))
        return Diagnosis(program, self.engine.title, self.comparison, self.failure, ops, name, cures_whole)

    def _is_cured_without(self, name: str, case: Case) -> bool:
        outcome = self.engine.run(case.program, case.inputs, without_passes=[name])
        return not failure_of(case.program, self.expectation(case), outcome, self.options.tolerance)


def _signature(failure: Failure | None) -> str:
    """Classify a failure. Wrong numbers count as no failure here, because they are checked later."""
    if failure is None or failure.kind == "diverges":
        return "answers"
    # A damaged heap ends in either, by chance.
    return "dies" if failure.kind in ("crashes", "hangs") else without_particulars(failure.message)


@dataclass
class Diagnosis:
    """How Paddle did on a model. If there is no failure, it gave the interpreter's numbers."""

    program: Program
    engine: str  # in words
    comparison: Comparison
    failure: Failure | None = None
    ops: list[Operation] = field(default_factory=list)  # that fail only together; all is right up to the last one
    curing_pass: str | None = None
    cures_whole_model: bool = False


def diagnose(
    subject: AnalysisContext, engine: Engine, options: CheckOptions, progress: Progress | None = None
) -> Diagnosis:
    """Run the program in Paddle. If that goes wrong, find the ops that cause it."""
    judge = PaddleJudge(engine, options)
    case = judge.failing_case(subject)
    if case is None:
        return Diagnosis(subject.program, engine.title, judge.comparison)
    return judge.diagnosis(subject.program, case, cut_down(case, judge, progress))


def cut_down(case: Case, judge: PaddleJudge, progress: Progress | None) -> Case:
    """Reduce the case to the ops that fail only together. Each gets the same numbers as in the whole program."""
    reduction = reduce_case(case, judge, progress, only_cuts=True)
    if reduction.is_interrupted:
        raise KeyboardInterrupt
    return reduction.best
