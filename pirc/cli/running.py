"""What the commands that run programs share: their options, their inputs, and progress on a terminal."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pirc.analysis.assumptions import Assumptions
from pirc.analysis.verifier import require_valid
from pirc.cli import common, console
from pirc.cli.reports.tables import format_bytes
from pirc.errors import Diagnostic, Location, suggestion
from pirc.files import blaming
from pirc.interp.limits import DEFAULT_DYNAMIC_SIZE, Limits
from pirc.interp.observer import Observer
from pirc.ir import Operation
from pirc.text.decoding import display_name

if TYPE_CHECKING:
    from rich.progress import Progress

_Command = TypeVar("_Command", bound=Callable[..., Any])
_POSITIVE = click.IntRange(min=1)
_SECONDS_BEFORE_PROGRESS = 0.5
_OPTIONS = [
    click.option("--inputs", metavar="X.npz", type=common.FILE, help="Inputs and parameters, by name."),
    click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="For all that is random."),
    click.option(
        "--dynamic-size",
        metavar="N",
        type=_POSITIVE,
        help=f"The size of each -1 in a generated input: by default as in the given ones, or {DEFAULT_DYNAMIC_SIZE}.",
    ),
    click.option(
        "--max-iterations",
        "--max-trips",
        metavar="N",
        type=_POSITIVE,
        default=Limits.max_iterations,
        show_default=True,
        help="The most iterations of one loop.",
    ),
    click.option(
        "--max-tensor-bytes",
        metavar="SIZE",
        type=common.byte_size,
        default=format_bytes(Limits.max_tensor_bytes),
        show_default=True,
        help="The most that one tensor may take.",
    ),
    common.no_need_buffer_option,
    common.outputs_option,
    common.json_option,
]


def options(function: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def limits_of(given: dict[str, Any]) -> Limits:
    return Limits(given["max_iterations"], given["max_tensor_bytes"])


def read_runnable(path: str, choice: str | None, given: dict[str, Any]) -> Assumptions:
    program = common.read_program(path, choice)
    # Paddle's passes leave stale operand types behind. Results are checked against their types as they are made.
    for op in program.walk():
        op.stated_types = None
    assumptions = common.assume(program, given["paddle_version"], given["no_need_buffer"], given["outputs"])
    require_valid(program, assumptions.table)
    return assumptions


def read_inputs(path: str | None, limits: Limits, *subjects: Assumptions) -> dict[str, Any]:
    """The arrays of `--inputs`, with a warning for those that no program takes."""
    from pirc.interp.archive import read_arrays
    from pirc.interp.inputs import input_ports

    if path is None:
        return {}
    with blaming(path, "read"), io.BytesIO(sys.stdin.buffer.read()) if path == "-" else open(path, "rb") as file:
        arrays = read_arrays(file if file.seekable() else io.BytesIO(file.read()), display_name(path), limits)
    known = {port.name for subject in subjects for port in input_ports(subject.program)}
    if unknown := [name for name in arrays if name not in known]:
        more = f", nor {len(unknown) - 1:,} more of its names" if unknown[1:] else ""
        message = f"no input is named '{unknown[0]}'{more}"
        remedy = suggestion(unknown[0], known - set(arrays))
        console.warn([Diagnostic("warning", Location(display_name(path)), message, remedy)])
    return arrays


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
