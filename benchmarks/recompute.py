"""What `recompute` saves and costs in Paddle's default Executor. Needs PADDLE_PYTHON.

python -m benchmarks.recompute [STEP ...]
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import PADDLE_PYTHON, PEERS, PIRC, Command, print_table

_BUDGET_SHARE = 0.7


def _output(command: Command) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def _peak(*arguments: object) -> int:
    return int(json.loads(_output([*PIRC, "mem", "--json", *arguments]))["peak_bytes"])


def _rows(scratch: Path) -> Iterator[Sequence[object]]:
    peer = [PADDLE_PYTHON, PEERS / "paddle_steps.py"]
    _output([*peer, "save", scratch, *sys.argv[1:]])
    for step in sorted(scratch.glob("*.json")):
        least, fitted = scratch / "least.json", scratch / "fitted.json"
        _output([*PIRC, "opt", step, "-p", "recompute", "-o", least])
        budget = max(int(_BUDGET_SHARE * _peak(step)), _peak(least))
        _output([*PIRC, "opt", step, "-p", f"recompute{{budget={budget}}}", "-o", fitted])
        lines = _output([*peer, "train", step.with_suffix(""), step, least, fitted]).splitlines()
        plain, *edited = map(json.loads, lines)
        ratios = [each[key] / plain[key] for each in edited for key in ("peak_bytes", "seconds")]
        is_same = all(each[key] == plain[key] for each in edited for key in ("losses", "state"))
        predicted = _peak(least, "-p", "inplace") / edited[0]["peak_bytes"]
        yield step.stem, round(plain["peak_bytes"] / 2**20), *ratios, predicted, "yes" if is_same else "NO"


def main() -> None:
    if not PADDLE_PYTHON:
        print("recompute is left out: set PADDLE_PYTHON")
        return
    headers = ["Step", "Peak (MiB)", "Least: peak ×", "time ×", f"Budget of {_BUDGET_SHARE}: peak ×", "time ×"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Recomputation", [*headers, "`mem` ÷ Paddle", "Same to the bit"], _rows(Path(scratch)))


if __name__ == "__main__":
    main()
