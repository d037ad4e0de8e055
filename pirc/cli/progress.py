"""A bar that shows which op is running."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from pirc.analysis.assumptions import Assumptions
from pirc.cli import console
from pirc.interp.observer import Observer
from pirc.ir import Operation

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_PROGRESS = 0.5


class _ProgressBar(Observer):
    """Appears only once the work has proved slow, so that quick runs do not pay for importing Rich."""

    def __init__(self, subjects: Sequence[Assumptions], cleanup: ExitStack) -> None:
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
            self._due, self._bar = now + 0.1, self._bar or self._open()
            path, share = self._places[op]
            label = console.one_line(f"{path}:{op.line} {op.name}")
            self._bar.update(self._bar.task_ids[0], description=label, completed=share, refresh=True)

    def _open(self) -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        terminal = Console(file=sys.stderr, color_system="auto" if console.has_colour(sys.stderr) else None)
        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=terminal, transient=True, redirect_stdout=False, redirect_stderr=False)
        bar.add_task("", total=1)
        return self._cleanup.enter_context(bar)


@contextmanager
def progress(*subjects: Assumptions) -> Iterator[Observer | None]:
    with ExitStack() as cleanup:
        yield _ProgressBar(subjects, cleanup) if sys.stderr.isatty() and not console.is_quiet() else None
