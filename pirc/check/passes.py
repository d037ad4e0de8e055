"""Running a program before and after each pass."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.in_paddle import compare_in_paddle
from pirc.check.results import Comparison
from pirc.engines.client import Engine
from pirc.errors import Diagnostic, PirError
from pirc.interp.observer import Observer
from pirc.text.printer import print_program

_UNCHECKABLE = {
    "dist2dense": "it changes shapes on purpose",
    "partition": "a rank cannot run alone",
    "store-weights": "it rounds on purpose",
}

Watch = Callable[[AnalysisContext, AnalysisContext], AbstractContextManager[Observer | None]]


class PassChecker:
    """An observer for the pass manager, which stops at the first pass that changes a result."""

    def __init__(
        self, context: AnalysisContext, options: CheckOptions, watch: Watch, engine: Engine | None = None
    ) -> None:
        self.checked_count = 0
        self.has_skipped = False
        self.judge = ""  # the engines of Paddle that found the results equal
        self.warnings: dict[str, Diagnostic] = {}  # by message
        self._context, self._options, self._watch = context, options, watch
        self._engine = engine
        self._original = self._before = context.snapshot()

    def __call__(self, pass_name: str, has_changed: bool) -> None:
        """Compare the program with what it was before this pass. Raises ChangedResult if they differ."""
        if not has_changed or self._is_as_before():
            return
        if pass_name in _UNCHECKABLE:
            message = f"--check skips {pass_name}, since {_UNCHECKABLE[pass_name]}"
            self.warnings[message] = Diagnostic("note", None, message)
            self.has_skipped = True
        else:
            self._check(pass_name)
        self._before = self._context.snapshot()

    def finish(self) -> None:
        """Compare the final model with the original in Paddle's predictors too.

        The models in between need not be right there, since the workarounds for Paddle's bugs come last.
        """
        is_model = self._context.program.saved is not None
        if self._engine and self._engine.is_default and is_model and self.checked_count and not self.has_skipped:
            comparison = compare_in_paddle(self._original, self._context, self._engine, self._options)
            self.warnings.update((warning.message, warning) for warning in comparison.warnings)
            self.judge = comparison.judge
            if not comparison.is_equal:
                raise ChangedResult("the pipeline", comparison)

    def _is_as_before(self) -> bool:
        """Whether the program is unchanged. A user's pass always reports a change, so the text is compared."""
        old, new = self._before.program, self._context.program
        return new.saved is None and not new.weights and print_program(old) == print_program(new)

    def _compare(self) -> Comparison:
        if self._engine:
            return compare_in_paddle(
                self._before, self._context, self._engine._replace(is_default=False), self._options
            )
        with self._watch(self._before, self._context) as observer:
            return compare(self._before, self._context, self._options, observer)

    def _check(self, pass_name: str) -> None:
        try:
            comparison = self._compare()
        except PirError as error:
            error.diagnostics.append(Diagnostic("note", None, f"so --check cannot vouch for {pass_name}"))
            raise
        self.warnings.update((warning.message, warning) for warning in comparison.warnings)
        if not comparison.is_equal:
            raise ChangedResult(pass_name, comparison)
        self.judge = comparison.judge
        self.checked_count += 1


class ChangedResult(Exception):
    """A pass changed what the program computes."""

    def __init__(self, pass_name: str, comparison: Comparison) -> None:
        super().__init__(pass_name, comparison)
        self.pass_name, self.comparison = pass_name, comparison
