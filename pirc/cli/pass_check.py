"""`pirc opt --check`: runs the program around each pass."""

from __future__ import annotations

from pirc.analysis.assumptions import Assumptions
from pirc.check.equivalence import CheckOptions, compare, snapshot
from pirc.cli import console, running
from pirc.cli.reports.comparison import show_comparison
from pirc.errors import Diagnostic, PirError, counted
from pirc.interp.limits import Limits
from pirc.text.printer import print_program

_UNCHECKABLE = {"dist2dense": "it changes shapes on purpose"}


class ChangedResult(Exception):
    """A pass changed what the program computes. The differences have been shown."""


class PassChecker:
    """An observer for the pass manager."""

    def __init__(self, assumptions: Assumptions, inputs_path: str | None) -> None:
        self.assumptions = assumptions
        self.before = snapshot(assumptions)
        self.checked_count = 0
        self.has_skipped = False
        self.warnings: dict[str, Diagnostic] = {}
        self.options = CheckOptions(inputs=running.read_inputs(inputs_path, Limits(), assumptions))

    def __call__(self, pass_name: str, has_changed: bool) -> None:
        if not has_changed or self._is_as_before():
            return
        if pass_name in _UNCHECKABLE:
            console.warn([Diagnostic("note", None, f"--check skips {pass_name}, since {_UNCHECKABLE[pass_name]}")])
            self.has_skipped = True
        else:
            self._check(pass_name)
        self.before = snapshot(self.assumptions)

    def _is_as_before(self) -> bool:
        """A user's pass always counts as a change. Text tells whether it was, unless there is more than text."""
        old, new = self.before.program, self.assumptions.program
        return new.stored is None and not new.weights and print_program(old) == print_program(new)

    def _check(self, pass_name: str) -> None:
        try:
            with running.progress(self.before, self.assumptions) as observer:
                comparison = compare(self.before, self.assumptions, self.options, observer)
        except PirError as error:
            error.diagnostics.append(Diagnostic("note", None, f"so --check cannot vouch for {pass_name}"))
            raise
        self.warnings.update((warning.message, warning) for warning in comparison.warnings)
        if not comparison.is_equal:
            console.result(f"{pass_name} changed the result:")
            show_comparison(comparison)
            raise ChangedResult
        self.checked_count += 1

    def conclude(self) -> None:
        console.warn(self.warnings.values())
        if self.checked_count:
            console.note(f"checked {counted(self.checked_count, 'change')}: every result is equal")
        elif not self.has_skipped:
            console.note("nothing changed, so nothing was run")
