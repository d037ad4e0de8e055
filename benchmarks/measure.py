"""Measuring whole processes, and printing the tables."""

from __future__ import annotations

import json
import lzma
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

PROGRAMS = Path(__file__).parent / "programs"
PEERS = Path(__file__).parent / "peers"
PIRC = [sys.executable, "-m", "pirc"]
# A Python that has paddlepaddle; the comparisons with Paddle are left out without it.
PADDLE_PYTHON = os.environ.get("PADDLE_PYTHON")

Command = Sequence[object]


class Cost(NamedTuple):
    seconds: float  # CPU time, user and system
    peak_megabytes: float


def measure(command: Command, statuses: Sequence[int] = (0, 1)) -> Cost:
    """One run. Exit status 1 is a finding, not a failure."""
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, wait_status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(wait_status)
    if child.returncode not in statuses:
        raise RuntimeError(f"{' '.join(words)} exited {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best_of(*commands: Command, rounds: int = 3) -> list[Cost]:
    """The quickest run of each command. They take turns, so that a change in load falls on all alike."""
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [min(costs) for costs in zip(*runs, strict=True)]


def pass_statistics(path: Path, pipeline: str) -> list[dict[str, Any]]:
    """What `--stats-json` says of each pass, its own time among the rest."""
    report = path.with_suffix(".statistics.json")
    measure([*PIRC, "opt", path, "-p", pipeline, "--stats-json", report])
    return list(json.loads(report.read_text())["passes"])


def unpack(name: str, scratch: Path) -> Path:
    """A program of benchmarks/programs: `train_10k` and `train_100k` are a transformer's training step with Adam."""
    path = scratch / f"{name}.pir"
    path.write_bytes(lzma.decompress((PROGRAMS / f"{name}.pir.xz").read_bytes()))
    return path


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, as the docs quote it. Rows appear as they are measured."""
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
