"""pirc beside mlir-opt, xdsl-opt and Paddle's own inplace pass, each where it is installed."""

from __future__ import annotations

import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import PADDLE_PYTHON, PEERS, PIRC, Command, Cost, best_of, measure, print_table, unpack

Row = Sequence[object]


def _megabytes(cost: Cost) -> object:
    """A child's peak starts from its parent's, so a smaller one cannot be seen from here."""
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return round(cost.peak_megabytes) if cost.peak_megabytes > own + 1 else ""


def _row(job: str, ours: Cost, peer: str, peer_seconds: float, peer_megabytes: object = "") -> Row:
    ratio = f"{ours.seconds / peer_seconds:.3g}"
    return job, f"{ours.seconds:.3f}", _megabytes(ours), peer, f"{peer_seconds:.3f}", peer_megabytes, ratio


def _against(peer: str, command: Command, jobs: dict[str, Command], rounds: int) -> Iterator[Row]:
    theirs, *ours = best_of(command, *([*PIRC, *job] for job in jobs.values()), rounds=rounds)
    for job, cost in zip(jobs, ours, strict=True):
        yield _row(job, cost, f"`{peer}`", theirs.seconds, _megabytes(theirs))


def _translation(path: Path) -> Path:
    # In a process of its own: a child's peak memory starts from its parent's.
    translation = path.with_suffix(".mlir")
    subprocess.run([sys.executable, "-m", "benchmarks.peers.mlir", path, translation], check=True)
    return translation


def _lowered(scratch: Path) -> Path:
    """Ten encoders in the kernel dialect, each with values, ids and parameters of its own."""
    path = unpack("lowered_10k", scratch)
    pieces = re.split(r'(%|origin_id:|parameter_name:"|,name:"|_name:"(?=fetch))(\d*)', path.read_text().strip("{}\n"))
    with path.open("w") as file:
        file.write("{\n")
        for copy in range(10):
            for text, mark, number in zip(pieces[:-1:3], pieces[1::3], pieces[2::3], strict=True):
                is_name = mark.endswith('"')
                file.write(
                    f"{text}{mark}copy{copy}_{number}" if is_name else f"{text}{mark}{int(number) + copy * 10**5}"
                )
            file.write(pieces[-1] + "\n")
        file.write("}\n")
    return path


def _rows(scratch: Path) -> Iterator[Row]:
    large, small = unpack("train_100k", scratch), unpack("train_10k", scratch)
    if mlir_opt := shutil.which("mlir-opt-19") or shutil.which("mlir-opt"):
        saved, changed = scratch / "model.json", scratch / "changed.pir"
        measure([*PIRC, "opt", large, "-o", saved], statuses=[0])
        measure([*PIRC, "opt", large, "-p", "inplace", "-o", changed], statuses=[0])
        jobs: dict[str, Command] = {
            "100,000 ops: `opt --renumber`": ["opt", large, "--renumber"],
            "`opt -p inplace`": ["opt", large, "-p", "inplace"],
            "`verify`, with types": ["verify", large],
            "`diff` with its inplace form": ["diff", large, changed],
            "`opt -p simplify`": ["opt", large, "-p", "simplify"],
            "`mem`": ["mem", large],
            "`model.json` in and out": ["opt", saved, "-o", scratch / "copy.json"],
        }
        lowered = _lowered(scratch)
        lowered_jobs: dict[str, Command] = {
            "100,000 lowered ops: `opt`": ["opt", lowered],
            "lowered: `opt -p inplace`": ["opt", lowered, "-p", "inplace"],
        }
        for path, its_jobs in ((large, jobs), (lowered, lowered_jobs)):
            peer: Command = [mlir_opt, "--allow-unregistered-dialect", _translation(path)]
            yield from _against(Path(mlir_opt).name, peer, its_jobs, 5)
    if xdsl_opt := shutil.which("xdsl-opt"):
        jobs = {"10,000 ops: `opt`": ["opt", small]}
        yield from _against("xdsl-opt", [xdsl_opt, "--allow-unregistered-dialect", _translation(small)], jobs, 2)
    if PADDLE_PYTHON:
        encoder = scratch / "encoder.pir"
        timing: Command = [PADDLE_PYTHON, PEERS / "paddle_inplace.py", 10_000, encoder]
        seconds = float(subprocess.check_output(list(map(str, timing)), stderr=subprocess.DEVNULL))
        (ours,) = best_of([*PIRC, "opt", encoder, "-p", "inplace"], rounds=5)
        yield _row("10,000 kernel ops: `opt -p inplace`", ours, "Paddle's inplace pass alone", seconds)
    jobs = {"13 ops: `opt -p inplace`": ["opt", Path(__file__).parents[1] / "samples" / "mlp.pir", "-p", "inplace"]}
    yield from _against("import click, lark", [sys.executable, "-c", "import click, lark"], jobs, 20)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        headers = ["pirc", "Seconds", "MB", "Peer", "Seconds", "MB", "Ratio"]
        print_table("Beside other tools", headers, _rows(Path(scratch)))


if __name__ == "__main__":
    main()
