"""Whether a candidate still fails, by the user's command or by a pipeline of passes."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pirc.check.equivalence import CheckOptions, compare
from pirc.check.in_paddle import trial_inputs
from pirc.errors import PirError
from pirc.files import write_file
from pirc.interp.archive import flattened, write_arrays
from pirc.passes.manager import PassManager
from pirc.passes.pipeline import Loop, Step
from pirc.reduce.case import Case, interpreted_contents
from pirc.saved.writer import save_model
from pirc.text.printer import print_program

_MOST_SHOWN_BYTES = 300


def without_particulars(message: str) -> str:
    """Strip names and numbers from a message, so that it stays the same while the program shrinks."""
    return re.sub(r"'[^']*'|\[[\d, -]*\]|<[^<>]*>|0x\w+|-?\d+", "", message)


class CommandJudge:
    """A candidate fails if the command exits 0. It has the form of the original: text, or a saved model."""

    def __init__(self, command: str, options: CheckOptions, timeout_seconds: float) -> None:
        self.command = command
        self.options = options
        self.timeout_seconds = timeout_seconds
        self.failure = ""  # only the command knows

    def require_failure(self, case: Case) -> None:
        """Raise PirError, quoting the command's last line, unless it exits 0 on the original case."""
        status, said = self._run(case)
        if status != 0:
            how = f"it exits {status}" if status else f"it gives no answer in {self.timeout_seconds:g} s"
            message = f"the test does not succeed on the whole program: {how}" + (f", saying: {said}" if said else "")
            raise PirError(case.program.location, message, remedy="it must exit 0 as long as the fault is there")

    def still_fails(self, case: Case) -> bool:
        """Whether the command exits 0 on this candidate within the time limit."""
        return self._run(case)[0] == 0

    def needs_inputs(self, case: Case) -> bool:
        """Whether the result must be written with its inputs, which is so if the user gave any."""
        return bool(self.options.inputs)

    def contents(self, case: Case, names: Collection[str]) -> dict[str, Any]:
        """Return what these values hold in the interpreter, or nothing if the user gave no inputs."""
        return (interpreted_contents(case, names, self.options.limits) if self.options.inputs else None) or {}

    def _run(self, case: Case) -> tuple[int | None, str]:
        with tempfile.TemporaryDirectory(prefix="pirc-") as folder, tempfile.TemporaryFile() as output:
            path = os.path.join(folder, "program.pir" if case.program.saved is None else "model.json")
            if case.program.saved is None:
                write_file(path, print_program(case.program))
            else:
                save_model(case.program, case.context.table, path)
            if self.options.inputs:
                write_file(os.path.join(folder, "inputs.npz"), lambda file: write_arrays(file, flattened(case.inputs)))
            # The path is an argument of the shell, never a part of what it parses.
            command = ["sh", "-c", self.command.rstrip() + ' "$1"', "sh", path]
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            with subprocess.Popen(command, start_new_session=True, **streams) as test:
                try:
                    status = test.wait(self.timeout_seconds)
                except subprocess.TimeoutExpired:
                    status = None
                finally:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(test.pid, signal.SIGKILL)
            output.seek(max(output.seek(0, os.SEEK_END) - _MOST_SHOWN_BYTES, 0))
            return status, output.read().decode(errors="replace").strip().rpartition("\n")[2]


class PipelineJudge:
    """A candidate fails if the pipeline raises the same error on it, or still changes a result."""

    def __init__(self, steps: Sequence[Step | Loop], options: CheckOptions) -> None:
        self.steps = steps
        self.options = options
        self.failure = ""  # in words, on the smallest case so far
        self._signature = ""

    def require_failure(self, case: Case) -> None:
        """Record how the pipeline fails on the original case, or raise PirError if it does not."""
        if (found := self._failure(case, self.options.inputs)) is None:
            raise PirError(case.program.location, "the pipeline neither fails on this program nor changes a result")
        self._signature, self.failure = found
        with suppress(PirError):  # a pass may crash on a program that cannot be run
            case.inputs = next(trial_inputs([case.context], self.options))

    def still_fails(self, case: Case) -> bool:
        """Whether the pipeline fails in the same way.

        Generated inputs are tried first, since a case that needs no others is simpler.
        """
        return not self.needs_inputs(case) or (bool(case.inputs) and self._fails_on(case, case.inputs))

    def needs_inputs(self, case: Case) -> bool:
        """Whether the user gave inputs, or the failure does not show on generated ones."""
        return bool(self.options.inputs) or not self._fails_on(case, {})

    def contents(self, case: Case, names: Collection[str]) -> dict[str, Any]:
        """Return what these values hold in the interpreter, or nothing if it cannot run the case."""
        return interpreted_contents(case, names, self.options.limits) or {}

    def _fails_on(self, case: Case, inputs: Mapping[str, Any]) -> bool:
        with suppress(PirError):
            if (found := self._failure(case, inputs)) and found[0] == self._signature:
                self.failure = found[1]
                return True
        return False

    def _failure(self, case: Case, inputs: Mapping[str, Any]) -> tuple[str, str] | None:
        """Return the failure's signature and its message, or None if the pipeline is right on the case."""
        before = case.context
        after = before.snapshot()
        try:
            PassManager(after).run(self.steps)
        except Exception as error:
            words = error.message if isinstance(error, PirError) else f"{type(error).__name__}: {error}"
            return without_particulars(words), f"the pipeline fails: {words}"
        if before.program.weights is None and print_program(after.program) == print_program(before.program):
            return None
        for found in compare(before, after, replace(self.options, inputs=inputs)).differences:
            signature = without_particulars(found.message) if found.kind == "failure" else "a result changes"
            return signature, f"after the pipeline, {found.message}"
        return None
