"""Golden tests for passes, as a pytest plugin: `pytest -p pirc.testing`. docs/writing-passes.md describes the files."""

from __future__ import annotations

import difflib
import io
import os
import re
import shlex
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pytest

import pirc
from pirc.cli.console import BAD_INPUT, BUG
from pirc.cli.main import run
from pirc.interp.storage import converted, is_held
from pirc.saved.weights import stored_values

_DIVIDER = "// -----\n"
_RUN = re.compile(r"^// RUN: (not )?pirc (.*)", re.MULTILINE)
_WEIGHT = re.compile(r"^// WEIGHT: (\S+) = (.*)", re.MULTILINE)
_TIMES = re.compile(r" +(seconds|\d+\.\d{3})$", re.MULTILINE)


class _Reply(NamedTuple):
    status: int
    printed: str
    is_meant_to_fail: bool

    def fault(self) -> str | None:
        """Say why this reply must not be recorded as a golden output, or return None."""
        if self.status not in range(BUG):
            return "pirc crashed"
        if self.is_meant_to_fail:
            return None if self.status else "the RUN line says `not pirc`, but the command succeeded"
        return "the command failed; if it should, write `// RUN: not pirc …`" if self.status == BAD_INPUT else None


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--bless`."""
    parser.addoption("--bless", action="store_true", help="rewrite the .out files of golden tests")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> GoldenFile | None:
    """Collect each `.pir` file that starts with a RUN line."""
    is_golden = file_path.suffix == ".pir" and _RUN.match(_read(file_path))
    return GoldenFile.from_parent(parent, path=file_path) if is_golden else None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


class GoldenFile(pytest.File):
    """A `.pir` file, all of whose cases make one test."""

    def collect(self) -> Iterator[GoldenTest]:
        """Yield the file's only test."""
        yield GoldenTest.from_parent(self, name=self.path.stem)


class GoldenTest(pytest.Item):
    """Compares what the cases of a file print with the `.out` file beside it."""

    def runtest(self) -> None:
        """With `--bless`, record the output instead, unless a case failed unexpectedly."""
        golden, replies = self.path.with_suffix(".out"), list(self._replies())
        printed = _DIVIDER.join(reply.printed for reply in replies)
        if golden.exists() and _read(golden) == printed:
            return
        for number, reply in enumerate(replies, 1):
            if fault := reply.fault():
                pytest.fail(f"case {number}: {fault}\n{reply.printed}", pytrace=False)
        if self.config.getoption("--bless"):
            golden.write_bytes(printed.encode())
            return
        expected = _read(golden).splitlines() if golden.exists() else []
        changes = difflib.unified_diff(expected, printed.splitlines(), golden.name, "now", lineterm="")
        pytest.fail("\n".join([*changes, "If this is right, `--bless` records it."]), pytrace=False)

    def _replies(self) -> Iterator[_Reply]:
        text, lines_above = _read(self.path), 0
        for case in text.split(_DIVIDER):
            negation, command = (_RUN.findall(case) or _RUN.findall(text))[0]
            with TemporaryDirectory() as folder:
                # Blank lines keep the line numbers in remarks true.
                (path := Path(folder, self.path.name)).write_text("\n" * lines_above + case, "utf-8")
                if "%model" in command:
                    _save_with_weights(path, case)
                model = str(path.with_suffix(".json"))
                words = [word.replace("%model", model).replace("%s", str(path)) for word in shlex.split(command)]
                # A user's file registers passes and ops for good, so it gets a process of its own.
                runner = _run_apart if any(word.startswith("--load") for word in words) else _run_here
                status, out, err = runner(words, self.path.parent)
            printed = (out + _TIMES.sub("", err)).replace(folder + os.sep, "")
            yield _Reply(status, printed + f"[exit {status}]\n" * bool(status), bool(negation))
            lines_above += case.count("\n") + 1

    def reportinfo(self) -> tuple[Any, int, str]:
        """Return the location that pytest prints for a failure."""
        return self.path, 0, self.name


def _save_with_weights(path: Path, case: str) -> None:
    """Save the case as a model. Generated weights are multiples of 1/4, so they fold exactly on every machine."""
    given = dict(_WEIGHT.findall(case))
    try:
        program = pirc.load(path)
        program.weights = {}
        for name, value in stored_values(program).items():
            if isinstance(type := value.type, pirc.TensorType):
                seeded = np.random.RandomState(zlib.crc32(name.encode())).randint(1, 9, type.shape) / 4
                if not is_held(type):
                    raise ValueError(f"pirc cannot generate weights of {type.dtype}")
                numbers = np.full(type.shape, float(given.pop(name))) if name in given else seeded
                program.weights[name] = converted(numbers, type.dtype)
        if given:
            raise ValueError(f"it has no parameter named '{min(given)}'")
        pirc.save(program, path.with_suffix(".json"))
    except (pirc.PirError, ValueError) as error:
        raise pytest.fail.Exception(f"the case cannot be saved as %model: {error}", pytrace=False) from None


def _run_apart(words: list[str], folder: Path) -> tuple[int, str, str]:
    command = [sys.executable, "-m", "pirc", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    return done.returncode, done.stdout, done.stderr


def _run_here(words: list[str], folder: Path) -> tuple[int, str, str]:
    buffers = io.BytesIO(), io.BytesIO()
    out, err = (io.TextIOWrapper(buffer, "utf-8", write_through=True) for buffer in buffers)
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.chdir(folder)
        status = run(words)
    return status, buffers[0].getvalue().decode(), buffers[1].getvalue().decode()
