"""Golden tests for passes, as a pytest plugin: `pytest -p pirc.testing`.

A `.pir` file that starts with `// RUN: pirc …` is a test, in which `%s` stands for the file. Lines of `// -----` part
it into cases, each with a RUN line of its own or else the first one. The `.out` file beside it holds what each case
must print, parted alike. `--bless` rewrites those.
"""

from __future__ import annotations

import difflib
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

_DIVIDER = "// -----\n"
_RUN = re.compile(r"^// RUN: pirc (.*)", re.MULTILINE)
_TIMES = re.compile(r" +(seconds|\d+\.\d{3})$", re.MULTILINE)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--bless", action="store_true", help="rewrite the .out files of golden tests")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> GoldenFile | None:
    is_golden = file_path.suffix == ".pir" and _RUN.match(_read(file_path))
    return GoldenFile.from_parent(parent, path=file_path) if is_golden else None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


class GoldenFile(pytest.File):
    def collect(self) -> Iterator[GoldenTest]:
        yield GoldenTest.from_parent(self, name=self.path.stem)


class GoldenTest(pytest.Item):
    def runtest(self) -> None:
        golden, printed = self.path.with_suffix(".out"), _DIVIDER.join(self._outputs())
        if self.config.getoption("--bless"):
            golden.write_bytes(printed.encode())
        expected = _read(golden) if golden.exists() else ""
        if printed != expected:
            changes = difflib.unified_diff(expected.splitlines(), printed.splitlines(), golden.name, "now", lineterm="")
            pytest.fail("\n".join([*changes, "If this is right, `--bless` records it."]), pytrace=False)

    def _outputs(self) -> Iterator[str]:
        text, lines_above = _read(self.path), 0
        for case in text.split(_DIVIDER):
            with TemporaryDirectory() as folder:
                # Blank lines keep the line numbers in remarks true.
                (path := Path(folder, self.path.name)).write_text("\n" * lines_above + case, "utf-8")
                words = [
                    word.replace("%s", str(path)) for word in shlex.split((_RUN.findall(case) or _RUN.findall(text))[0])
                ]
                command = [sys.executable, "-m", "pirc", *words]
                done = subprocess.run(command, cwd=self.path.parent, capture_output=True, encoding="utf-8", check=False)
            printed = (done.stdout + _TIMES.sub("", done.stderr)).replace(folder + os.sep, "")
            yield printed + f"[exit {done.returncode}]\n" * bool(done.returncode)
            lines_above += case.count("\n") + 1

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name
