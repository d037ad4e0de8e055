"""What is kept of a failure: the smallest input for each kind."""

from __future__ import annotations

import re
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Flaw(Exception):
    """pirc answered, but broke a promise. The first argument names the promise."""


def kind_of(error: BaseException) -> str:
    """The same for failures that one mend would cure."""
    if isinstance(error, Flaw):
        return str(error.args[0])
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if frame.filename.startswith(str(ROOT / "pirc"))), frames[-1])
    return f"{type(error).__name__} in {Path(frame.filename).stem} {frame.name}"


class Findings:
    """A folder with KIND.input and KIND.txt for each kind, so that a run goes on past its first failure."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.sizes: dict[str, int] = {}

    def add(self, kind: str, data: bytes, account: str) -> None:
        path = self.folder / re.sub(r"\W+", "_", kind)[:100]
        if kind not in self.sizes:
            print(f"finding: {path}.txt", flush=True)
        elif len(data) >= self.sizes[kind]:
            return
        self.sizes[kind] = len(data)
        path.with_suffix(".input").write_bytes(data)
        path.with_suffix(".txt").write_text(account, errors="backslashreplace")
