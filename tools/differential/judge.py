"""Holds pirc's interpreter, verifier and pipelines against what Paddle computes for one model."""

from __future__ import annotations

import io
import json
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.cli import main as cli
from pirc.engines import ENGINES
from pirc.engines.client import Paddle
from pirc.interp.interpreter import run
from pirc.interp.storage import describe
from pirc.ops.table import table_for
from pirc.saved.writer import model_json
from pirc.targets import Target
from pirc.targets.retarget import findings

Feed: TypeAlias = dict[str, Any]
Runs: TypeAlias = list[list[Any]] | str  # the outputs of each run, or why there are none

_TOLERANCE = 3e-4  # as a share of an output's largest number, which is taken as at least 1
_FAULTS_OF_CHANCE = {"pad"}  # it writes stray memory, so a run may happen to be right
_NO_INPLACE = {"FLAGS_pir_apply_inplace_pass": False}


def difference(want: Runs, got: Runs) -> str | None:
    """`got` may have fewer runs."""
    if isinstance(want, str) or isinstance(got, str):
        return want if isinstance(want, str) else str(got)
    for number, (expected, outputs) in enumerate(zip(want, got, strict=False), 1):
        if len(expected) != len(outputs):
            return f"there are {len(outputs)} outputs, not {len(expected)}"
        for index, (a, b) in enumerate(zip(expected, outputs, strict=True)):
            if (a.shape, a.dtype) != (b.shape, b.dtype):
                return f"output {index} of run {number} is {describe(b)}, not {describe(a)}"
            slack = _TOLERANCE * np.abs(a[np.isfinite(a)]).max(initial=1) if a.dtype.kind == "f" else 0
            if (wrong := ~np.isclose(b, a, 0, slack, equal_nan=True)).any():
                return f"output {index} of run {number} has {b[wrong][0]:.6g}, not {a[wrong][0]:.6g}"
    return None


def command(*arguments: object) -> tuple[int, str]:
    """The exit status of a command of pirc, and what it printed."""
    printed = io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed):
        status = cli.run(list(map(str, arguments)))
    return status, buffer.getvalue().decode().strip()


def read_feeds(folder: Path) -> list[Feed]:
    """One size, the other, and the first again: a run that overwrites a constant spoils only a later one."""
    with np.load(folder / "feeds.npz") as arrays:
        first, second = ({key[2:]: arrays[key] for key in arrays if key[0] == size} for size in "01")
    return [first, second, first]


@dataclass
class Judge:
    paddle: Paddle
    engines: Sequence[str] = ENGINES
    target: str | None = None
    target_paddle: Paddle | None = None  # runs what the pipelines write, where that is another Paddle
    counts: Counter[str] = field(default_factory=Counter)
    exports: Callable[[Path, Sequence[Sequence[str]], list[Feed], Runs], Iterator[str]] | None = None

    def faults(self, folder: Path, variants: Sequence[Sequence[str]]) -> Iterator[str]:
        """Each variant is the options of one `pirc opt`."""
        path, feeds = folder / "model.json", read_feeds(folder)
        model = pirc.load(path)
        if pirc.print_program(model) != (folder / "model.pir").read_text():
            yield "it does not print as Paddle prints it"
        # Paddle spells a few doubles with another last digit, which reads back the same.
        if json.loads(model_json(model, table_for(model))[0]) != json.loads(path.read_text()):
            yield "it is not saved as Paddle saved it"
        want = _runs(self.paddle, model, feeds, "executor", flags=_NO_INPLACE)
        if isinstance(want, str):
            self.counts["models that Paddle cannot run"] += 1
            (folder / "error.txt").write_text(want)
            return
        self.counts["models"] += 1
        if fault := difference(want, _interpreted(model, feeds[:2])):
            yield f"run: {fault}"
        yield from _complaints(path)
        if self.exports:
            yield from self.exports(folder, variants, feeds, want)
            return
        original = _Original(model, feeds, want)
        judged = set() if self.target else {path.read_bytes()}
        for index, variant in enumerate(variants):
            out, target = folder / str(index) / "model.json", ["--target", self.target] if self.target else []
            arguments = ["opt", str(path), *variant, *target, "-o", str(out)]
            status, printed = command(*arguments, "-q")
            faults = [f"exits {status}: {printed}"] if status else []
            if not status and (written := out.read_bytes()) not in judged:  # other weights have other names
                judged.add(written)
                faults = [*_complaints(out), *self._differences(pirc.load(out), original, "--shape" in variant)]
            yield from (f"pirc {shlex.join(arguments)}\n    {fault}" for fault in faults)

    def _differences(self, model: pirc.Program, original: _Original, has_one_size: bool) -> Iterator[str]:
        promised = self.target and ("onednn" if self.target.endswith("+onednn") else "predictor")
        feeds, want = original.feeds[:: 1 + has_one_size], original.want[:: 1 + has_one_size]
        for engine in [promised] if promised and self.target_paddle else self.engines:
            if engine in original.wrong_engines or (engine, promised) == ("onednn", "predictor"):
                continue
            fault = difference(want, _runs(self.target_paddle or self.paddle, model, feeds, engine))
            # An engine that is wrong on the original is no judge, unless it is the target's.
            if fault and engine != promised and original.is_wrong_in(self.paddle, engine):
                self.counts[f"models on which {engine} is no judge"] += 1
                continue
            self.counts[f"comparisons in {engine}"] += 1
            if fault:
                yield f"{engine}: {fault}"


@dataclass
class _Original:
    model: pirc.Program
    feeds: list[Feed]
    want: list[list[Any]]
    wrong_engines: set[str] = field(default_factory=set)

    def is_wrong_in(self, paddle: Paddle, engine: str) -> bool:
        is_lucky = engine == "onednn" and _FAULTS_OF_CHANCE & {
            each.fault.name for each in findings(AnalysisContext(self.model), Target("3.3", True))
        }
        if is_lucky or difference(self.want, _runs(paddle, self.model, self.feeds, engine)):
            self.wrong_engines.add(engine)
        return engine in self.wrong_engines


def _runs(paddle: Paddle, model: pirc.Program, feeds: list[Feed], engine: str, **options: Any) -> Runs:
    outcome = paddle.run(model, feeds, engine, **options)
    return str(outcome.failure) if outcome.failure else outcome.runs


def _interpreted(model: pirc.Program, feeds: list[Feed]) -> Runs:
    try:
        return [list(run(model, feed).outputs.values()) for feed in feeds]
    except pirc.PirError as error:
        return str(error)


def _complaints(path: Path) -> Iterator[str]:
    status, printed = command("verify", path)
    if status:
        yield f"verify exits {status}: {printed}"
