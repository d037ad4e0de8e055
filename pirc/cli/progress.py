"""Bars that show which op is running, and how far a reduction has come."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from pirc.analysis.context import AnalysisContext
from pirc.cli import console
from pirc.errors import counted
from pirc.interp.observer import Observer
from pirc.ir import Operation

if TYPE_CHECKING:
    from rich.progress import Progress

    from pirc.reduce.search import Reduction

_SECONDS_BEFORE_PROGRESS = 0.5


class _ProgressBar(Observer):
    """Appears only once the work has proved slow, so that quick runs do not pay for importing Rich."""

    def __init__(self, subjects: Sequence[AnalysisContext], cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._places = {
            op: (subject.program.source.path, index / len(ops))
            for subject in subjects
            for ops in [subject.program.walk()]
            for index, op in enumerate(ops)
        }
        self._due = time.monotonic() + _SECONDS_BEFORE_PROGRESS
        self._bar: Progress | None = None

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due, self._bar = now + 0.1, self._bar or _opened_bar(self._cleanup)
            path, share = self._places[op]
            label = console.one_line(f"{path}:{op.line} {op.name}")
            self._bar.update(self._bar.task_ids[0], description=label, completed=share, refresh=True)


def _opened_bar(cleanup: ExitStack) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    terminal = Console(file=sys.stderr, color_system="auto" if console.has_colour(sys.stderr) else None)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=terminal, transient=True, redirect_stdout=False, redirect_stderr=False)
    bar.add_task("", total=1)
    return cleanup.enter_context(bar)


def _shows_progress() -> bool:
    return sys.stderr.isatty() and not console.is_quiet()


@contextmanager
def progress(*subjects: AnalysisContext) -> Iterator[Observer | None]:
    """Show a progress bar while these programs run, if stderr is a terminal."""
    with ExitStack() as cleanup:
        yield _ProgressBar(subjects, cleanup) if _shows_progress() else None


@contextmanager
def reduction_progress() -> Iterator[Callable[[Reduction], None] | None]:
    """Show a progress bar for a reduction, if stderr is a terminal."""

    def show(state: Reduction) -> None:
        # Each halving takes about as long as the last.
        left, whole = (len(case.working_ops) for case in (state.best, state.original))
        label = f"{counted(left, 'op')} left of {whole:,}, after {counted(state.tests, 'test')}"
        bar.update(bar.task_ids[0], description=label, completed=1 - math.log(left) / math.log(whole + 1))

    if not _shows_progress():
        yield None
        return
    with ExitStack() as cleanup:
        bar = _opened_bar(cleanup)
        yield show
