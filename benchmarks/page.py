"""Writing the HTML page for a log of 40 dumps of 5,000 ops, and opening it in headless Chromium."""

from __future__ import annotations

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pirc
from benchmarks.measure import PIRC, measure, print_table, unpack
from pirc.text.numbering import renumber

_DUMP_COUNT, _OP_COUNT, _EDITS_IN_A_PASS = 40, 5000, 3


def _write_log(path: Path, folder: Path) -> None:
    """Each pass drops a few ops, which renumbers all that follow."""
    lines = unpack("train_10k", folder).read_text(encoding="utf-8").splitlines()
    program, chance = pirc.parse("\n".join([*lines[: _OP_COUNT + 1], "}"])), random.Random(0)
    with path.open("w", encoding="utf-8") as log:
        for index in range(_DUMP_COUNT):
            log.write(f"IR after pass_{index} = {pirc.print_program(program)}")
            ops = [
                op
                for op in program.walk()
                if len(op.results) == 1 and op.inputs and op.inputs[0].type is op.result.type
            ]
            for op in chance.sample(ops, _EDITS_IN_A_PASS):
                op.result.replace_uses_with(op.inputs[0])
                op.erase()
            renumber(program)


def _seconds_to_open(chromium: str, page: Path) -> float:
    """From starting the browser until it has drawn the page; the best of three."""
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", f"--screenshot={page.with_suffix('.png')}"]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(
            [chromium, *flags, *["--no-sandbox"] * (os.geteuid() == 0), page.as_uri()], capture_output=True, check=True
        )
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    """Print the table."""
    chromium = shutil.which("chromium") or sys.exit("this benchmark needs chromium")
    with tempfile.TemporaryDirectory() as name:
        log, page, blank = (Path(name, file) for file in ("passes.log", "passes.html", "blank.html"))
        _write_log(log, Path(name))
        blank.write_text("<!DOCTYPE html>")
        writing, listing = (measure([*PIRC, "log", log, *options], [0]).seconds for options in (["--html", page], []))
        opening, starting = (_seconds_to_open(chromium, each) for each in (page, blank))
        print_table(
            f"The page for {_DUMP_COUNT} dumps of {_OP_COUNT:,} ops, which takes {page.stat().st_size / 1e6:.1f} MB",
            ["step", "seconds", "peer", "its seconds"],
            [
                ("write", writing, "pirc log alone", listing),
                ("start Chromium and open", opening, "a blank page", starting),
            ],
        )


if __name__ == "__main__":
    main()
