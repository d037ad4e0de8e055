"""Starts a Python that has Paddle, and has it run saved models."""

from __future__ import annotations

import json
import os
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pirc.engines import DEFAULT_TIMEOUT_SECONDS, ENGINES
from pirc.engines.packing import feed_of
from pirc.engines.worker import MARK
from pirc.errors import Location, PirError
from pirc.ir import DType, Operation, Program, TensorType
from pirc.ops.structure import FETCH
from pirc.ops.table import table_for
from pirc.saved import bfloat16
from pirc.saved.writer import save_model

_LEAST_START_SECONDS = 10  # importing Paddle takes a few
_SECONDS_TO_ANSWER = 60  # once the worker has stopped a run
_MOST_MESSAGE_CHARACTERS = 400
_ENGINE_WORDS = {"executor": "executor", "predictor": "predictor", "onednn": "oneDNN predictor"}
_ANSWER = re.compile(MARK + rb"(\{.*\})\r?\n")
_PASS_IN_LOG = re.compile(r"Running PIR pass \[(\w+)\]")
_HOW_TO_NAME = "--paddle takes the path of a Python that has paddlepaddle 3.0 or later, such as venv/bin/python"


class Failure(NamedTuple):
    """The way in which a run in Paddle went wrong, with Paddle's message or the first difference."""

    kind: Literal["throws", "crashes", "hangs", "diverges"]
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass
class Outcome:
    """The result of loading one model in Paddle and running it on each feed."""

    runs: list[list[Any]] = field(default_factory=list)  # the outputs of each run, in order; none after a failure
    failure: Failure | None = None
    passes: list[str] = field(default_factory=list)  # those that a predictor ran, or began to
    seconds: float = 0.0
    log: str = ""  # all that Paddle printed
    measured: Any = None  # what the worker's profile or race gave


class Paddle:
    """A connection to a running worker process. `started_paddle` makes one."""

    def __init__(
        self, python: str, worker: subprocess.Popen[bytes], folder: Path, timeout_seconds: float, threads: int
    ) -> None:
        self.python = python
        self.threads = threads
        self.timeout_seconds = timeout_seconds
        self._worker = worker
        self._folder = folder
        self._unread = b""

    @cached_property
    def _greeting(self) -> dict[str, Any]:
        """The worker's first message.

        Only the first use waits for Paddle's import, so earlier work overlaps with it.
        """
        greeting = self._answer(max(self.timeout_seconds, _LEAST_START_SECONDS))
        if "version" not in greeting:
            message = f"it cannot import Paddle: {greeting.get('error')}"
            raise PirError(Location(self.python), message, remedy=_HOW_TO_NAME)
        if greeting["version"].startswith(("1.", "2.")):
            message = f"it has Paddle {greeting['version']}, which cannot load a model.json"
            raise PirError(Location(self.python), message, remedy=_HOW_TO_NAME)
        return greeting

    @property
    def version(self) -> str:
        """Paddle's version, such as `3.3.1`."""
        return str(self._greeting["version"])

    @property
    def engines(self) -> list[str]:
        """The engines that this build has."""
        return [name for name in ENGINES if name != "onednn" or self._greeting["has_onednn"]]

    def title(self, engines: Sequence[str]) -> str:
        """Name these engines for a message, as in `Paddle 3.3.1's executor and predictor`."""
        *others, last = [_ENGINE_WORDS[name] for name in engines]
        return f"Paddle {self.version}'s {', '.join(others)}{' and ' * bool(others)}{last}"

    def run(
        self,
        model: Program,
        feeds: Sequence[Mapping[str, Any]],
        engine: str,
        *,
        without_passes: Sequence[str] = (),
        flags: Mapping[str, object] | None = None,
        timeout_seconds: float | None = None,
        profiles: bool = False,
        rival: Program | None = None,
    ) -> Outcome:
        """Load a model as `packing.packed` makes it, and run it on each feed in turn, in a process of its own.

        Then the last feed may be used to profile it, or to time it in turn with a rival.
        """
        assert self._worker.stdin
        if engine not in self.engines:
            message = f"its Paddle {self.version} was built without oneDNN, so it has no {engine} engine"
            raise PirError(
                Location(self.python), message, remedy="use a build for x86, or the predictor without oneDNN"
            )
        for stale in self._folder.iterdir():
            stale.unlink()
        save_model(model, table_for(model), str(self._folder / "model.json"))
        if rival is not None:
            save_model(rival, table_for(rival), str(self._folder / "rival.json"))
        names = list(feeds[0])
        for index, feed in enumerate(feeds):
            np.savez(self._folder / f"feed_{index}.npz", *(np.asarray(feed[name], order="C") for name in names))
        seconds = timeout_seconds or self.timeout_seconds
        request = {
            "engine": engine, "inputs": names, "runs": len(feeds), "seconds": seconds,
            "without_passes": list(without_passes), "flags": dict(flags or {}), "threads": self.threads,
            "measure": "profile" if profiles else None if rival is None else "race",
        }  # fmt: skip
        start = time.monotonic()
        with suppress(BrokenPipeError):  # the missing answer says more
            self._worker.stdin.write(json.dumps(request).encode() + b"\n")
        status = self._answer(seconds + _SECONDS_TO_ANSWER).get("status")
        log = self._text("log.txt")
        passes = list(dict.fromkeys(_PASS_IN_LOG.findall(log)))
        failure = _failure(status, self._text("error.txt"), log, seconds)
        outcome = Outcome([], failure, passes, time.monotonic() - start, log)
        if request["measure"] and not failure:
            outcome.measured = json.loads(self._text("measured.json"))
        for index in range(0 if outcome.failure else len(feeds)):
            with np.load(self._folder / f"outputs_{index}.npz") as outputs:
                outcome.runs.append(list(map(_widened, model.find(FETCH), outputs.values())))
        return outcome

    def _text(self, name: str) -> str:
        path = self._folder / name
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def _answer(self, seconds: float) -> dict[str, Any]:
        assert self._worker.stdout
        deadline = time.monotonic() + seconds
        while not (answer := _ANSWER.search(self._unread)):
            remaining = deadline - time.monotonic()
            if remaining <= 0 or not select.select([self._worker.stdout], [], [], remaining)[0]:
                message = f"it gave no answer in {seconds:.0f} s when asked to run Paddle"
                raise PirError(Location(self.python), message, remedy=f"{_HOW_TO_NAME}; --timeout allows more time")
            if not (more := self._worker.stdout.read(1 << 16)):
                raise PirError(Location(self.python), "it gave no answer when asked to run Paddle", remedy=_HOW_TO_NAME)
            self._unread = self._unread[-(1 << 16) :] + more
        self._unread = self._unread[answer.end() :]
        return dict(json.loads(answer[1]))


class Engine(NamedTuple):
    """One of a Paddle's ways to run a model."""

    paddle: Paddle
    name: str
    is_default: bool = False  # the user named none, so two saved models are compared in all
    is_warmed_up: bool = False  # a predictor first runs on other numbers, which a faulty kernel then holds on to

    @property
    def title(self) -> str:
        """The engine's name for a message, such as `Paddle 3.3.1's executor`."""
        return self.paddle.title([self.name])

    def run(self, model: Program, arrays: Mapping[str, Any], **options: Any) -> Outcome:
        """Run a packed model on these arrays.

        A predictor runs twice, since a run that overwrites a constant spoils only the next one.
        """
        feeds = [feed_of(model, arrays)] * (1 if self.name == "executor" else 2)
        if not self.is_warmed_up or self.name == "executor":
            return self.paddle.run(model, feeds, self.name, **options)
        shifted = {name: np.roll(array, int(array.dtype.kind == "f")) for name, array in feeds[0].items()}
        outcome = self.paddle.run(model, [shifted, *feeds], self.name, **options)
        return replace(outcome, runs=outcome.runs[1:])


@contextmanager
def started_paddle(python: str, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS, threads: int = 1) -> Iterator[Paddle]:
    """Start a worker in this Python. No process and no file outlives the `with`."""
    if not hasattr(os, "fork"):
        raise PirError(None, "--paddle needs a system that can fork, such as Linux, macOS or WSL")
    # Paddle's log names its passes. Threads do not survive a fork, and would make sums depend on their number.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "GLOG_minloglevel": "0", "ONEDNN_VERBOSE_TIMESTAMP": "1"}
    with tempfile.TemporaryDirectory(prefix="pirc-") as folder:
        command = [python, str(Path(__file__).with_name("worker.py")), folder]
        pipe = subprocess.PIPE
        try:
            worker = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
            )
        except OSError as error:
            raise PirError(Location(python), f"cannot start it: {error.strerror}", remedy=_HOW_TO_NAME) from None
        with worker:
            paddle = Paddle(python, worker, Path(folder), timeout_seconds, threads)
            try:
                yield paddle
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(worker.pid, signal.SIGKILL)


def _widened(fetch: Operation, array: Any) -> Any:
    declared = fetch.operand(0).type
    is_bits = isinstance(declared, TensorType) and declared.dtype is DType.BFLOAT16 and array.dtype == np.uint16
    return bfloat16.from_bits(array) if is_bits else array


def _failure(status: int | None, error: str, log: str, seconds: float) -> Failure | None:
    if status is None:
        return Failure("hangs", f"no answer in {seconds:.3g} s")
    if error:
        return Failure("throws", _summary(error))
    if status == 0:
        return None
    # An exception in one of Paddle's own threads ends the process.
    if "  what():" in log:
        return Failure("throws", _summary(log.rpartition("  what():")[2]))
    return Failure("crashes", (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}")


def _summary(error: str) -> str:
    """Return Paddle's own error message, without the stack traces that precede it."""
    starts = list(re.finditer(r"^\s*\w+Error: ", error, re.MULTILINE))
    text = " ".join(error[starts[-1].start() if starts else 0 :].split())
    return text if len(text) <= _MOST_MESSAGE_CHARACTERS else text[:_MOST_MESSAGE_CHARACTERS] + "…"
