"""Holds each model's exports against Paddle's results: ONNX in ONNX Runtime, and a .pdmodel in Paddle 2.6."""

from __future__ import annotations

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pirc.engines.onnxruntime import OnnxFile, RuntimeFailure
from pirc.translate.onnx import LEAST_OPSET
from tools.differential.judge import Feed, Runs, command, difference
from tools.pdmodel_cases import results_in

FORMATS = ("onnx", "pdmodel")
_OPSETS = (None, None, None, *range(LEAST_OPSET, 24))


@dataclass
class Exports:
    """A refusal that names an op is no fault. Paddle 2.6 is slow to start, so its models wait for `old_faults`."""

    forms: Sequence[str]
    counts: Counter[str]
    old_python: str | None = None
    _waiting: dict[Path, tuple[int, str, Runs]] = field(default_factory=dict)

    def faults(self, folder: Path, variants: Sequence[Sequence[str]], feeds: list[Feed], want: Runs) -> Iterator[str]:
        """Each variant is the options of one `pirc opt`."""
        seed = int(folder.name)
        for form, (index, variant) in ((form, each) for form in self.forms for each in enumerate(variants)):
            out, opset = folder / f"{form}{index}" / f"model.{form}", _OPSETS[(seed + index) % len(_OPSETS)]
            options = [*variant, *(["--opset", str(opset)] if opset and form == "onnx" else []), "-o", str(out)]
            status, printed = command(*(arguments := ["opt", str(folder / "model.json"), *options]), "-q")
            spelt, sizes = f"pirc {shlex.join(arguments)}", range(1 if "--shape" in variant else 2)
            if refusal := status == 2 and "onnx.checker" not in printed and re.search(r"pd_op\S+ cannot be", printed):
                self.counts[f"{form} exports refused for {refusal[0].split()[0]}"] += 1
            elif status:
                yield f"{spelt}\n    exits {status}: {printed}"
            elif form == "pdmodel":
                for size in sizes:
                    shutil.copytree(out.parent, copy := folder / f"{form}{index}_{size}", dirs_exist_ok=True)
                    np.savez(copy / "inputs.npz", **feeds[size])
                    self._waiting[copy] = seed, spelt, [want[size]]  # type: ignore[list-item]
                shutil.rmtree(out.parent)
            else:
                self.counts["comparisons in ONNX Runtime"] += 1
                if fault := difference(want, _in_onnxruntime(out, [feeds[size] for size in sizes])):
                    yield f"{spelt}\n    ONNX Runtime: {fault}"
                else:
                    shutil.rmtree(out.parent)

    def old_faults(self) -> Iterator[tuple[int, str]]:
        """Each with its seed."""
        results = results_in(str(self.old_python), "paddle", list(self._waiting))
        for (folder, (seed, spelt, want)), got in zip(self._waiting.items(), results, strict=True):
            self.counts["comparisons in Paddle 2.6"] += 1
            if fault := difference(want, got if isinstance(got, str) else [got]):
                yield seed, f"{spelt}\n    Paddle 2.6: {fault}"
            shutil.rmtree(folder)


def _in_onnxruntime(path: Path, feeds: list[Feed]) -> Runs:
    try:
        return list(map(OnnxFile(str(path)).run, feeds))
    except RuntimeFailure as failure:
        return str(failure)
