"""The listener of a job that the command line starts."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pirc.analysis.context import AnalysisContext
from pirc.cli import console
from pirc.errors import Diagnostic
from pirc.ir import Program
from pirc.jobs.reading import Listener
from pirc.text.printer import print_program

if TYPE_CHECKING:
    from pirc.interp.observer import Observer
    from pirc.reduce.search import Progress


class Terminal(Listener):
    """Shows a job's warnings and progress on stderr."""

    def __init__(self, prints_after_passes: bool = False) -> None:
        self.prints_after_passes = prints_after_passes

    def warn(self, diagnostics: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
        """Print the diagnostics, unless `-q` hides them."""
        console.warn(diagnostics, even_if_quiet=even_if_quiet)

    def watch(self, *subjects: AnalysisContext) -> AbstractContextManager[Observer | None]:
        """Show a progress bar while these programs run, if stderr is a terminal."""
        from pirc.cli.progress import progress

        return progress(*subjects)

    def watch_reduction(self) -> AbstractContextManager[Progress | None]:
        """Show a progress bar for a reduction, if stderr is a terminal."""
        from pirc.cli.progress import reduction_progress

        return reduction_progress()

    def after_pass(self, name: str, program: Program) -> None:
        """Print the program for `--print-after-all`, under a title that `pirc log` understands."""
        if self.prints_after_passes:
            console.write(console.printable(f"IR after {name} = {print_program(program)}"), sys.stderr)
