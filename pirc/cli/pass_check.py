"""`pirc opt --check`: runs the program around each pass."""

from __future__ import annotations

from typing import Any

from pirc.analysis.assumptions import Assumptions
from pirc.cli import console, running
from pirc.cli.check import show_comparison
from pirc.errors import Diagnostic, PirError, counted
from pirc.interp.equivalence import CheckOptions, compare, snapshot
from pirc.interp.limits import Limits


class ChangedResult(Exception):
    """A pass changed what the program computes. The differences have been shown."""


class PassChecker:
    """An observer for the pass manager."""

    def __init__(self, assumptions: Assumptions, inputs_path: str | None) -> None:
        self.assumptions = assumptions
        self.before = snapshot(assumptions)
        self.checked: list[str] = []
        self.warnings: dict[str, Diagnostic] = {}
        given: dict[str, Any] = {"inputs": inputs_path, **vars(Limits())}
        self.options = CheckOptions(inputs=running.read_inputs(given, assumptions))

    def __call__(self, pass_name: str, has_changed: bool) -> None:
        if not has_changed:
            return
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
        self.checked.append(pass_name)
        self.before = snapshot(self.assumptions)

    def conclude(self) -> None:
        console.warn(self.warnings.values())
        runs = counted(len(self.checked), "change")
        console.note(
            f"checked {runs}: every result is equal" if self.checked else "nothing changed, so nothing was run"
        )
