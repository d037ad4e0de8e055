"""Memory plans: how tight they are, what passes buy, how long planning takes, and how near Paddle's allocator."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pirc
from benchmarks.measure import PADDLE_PYTHON, PEERS, PIRC, best_of, print_table, unpack
from pirc.analysis.context import AnalysisContext
from pirc.memory.buffers import Demand
from pirc.memory.plan import make_plans
from pirc.memory.workspace import workspace_of

MODELS = ("resnet50", "mobilenetv2", "densenet121", "bert_infer", "bert_train", "resnet18_train", "vgg16_train")
PADDLE_MODELS = (
    "bert_infer",
    "bert_train",
    "mobilenetv2_infer",
    "mobilenetv2_train",
    "resnet50_infer",
    "resnet50_train",
    "densenet121_infer",
    "vgg16_infer",
)  # fmt: skipfrom pirc.memory.workspace import workspace_of

MIB = 1 << 20


def plan_rows(scratch: Path) -> Iterator[list[object]]:
    """Each pass runs on what the one before it left."""
    for name in MODELS:
        program = pirc.load(unpack(name, scratch))
        for pipeline in ("", "inplace{mode=max}", "schedule"):
            if pipeline:
                pirc.run_passes(program, pipeline)
            demand = Demand(AnalysisContext(program))
            clusters, offsets = (plan.arena_bytes for plan in make_plans(demand, "clusters", "offsets"))
            sizes = [size / MIB for size in (demand.total_bytes, clusters, offsets, demand.peak_bytes)]
            yield ["" if pipeline else name, pipeline and f"`{pipeline}`", *sizes, f"{offsets / demand.peak_bytes:.4f}"]


def speed_rows(scratch: Path) -> Iterator[list[object]]:
    commands = (["mem"], ["mem", "--json"], ["opt", "-p", "memory-optimize"], ["opt", "-p", "schedule"])
    for name in ("train_10k", "train_100k"):
        path = unpack(name, scratch)
        baseline, *costs = best_of(*([*PIRC, *command, path] for command in (["opt"], *commands)))
        for command, cost in zip(commands, costs, strict=True):
            yield [name, f"`{' '.join(command)}`", cost.seconds, cost.seconds / baseline.seconds, cost.peak_megabytes]


def paddle_rows(scratch: Path, python: str) -> Iterator[list[object]]:
    """Paddle's executor runs its inplace pass, so the prediction is of the program after ours."""
    for name in PADDLE_MODELS:
        path = scratch / "model.pir"
        command = [python, str(PEERS / "paddle_memory.py"), name, str(path)]
        measured = int(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
        program = pirc.load(path)
        pirc.run_passes(program, "inplace")
        demand = Demand(AnalysisContext(program))
        padded = workspace_of(demand, "executor").peak_bytes
        predictions = [cell for size in (demand.peak_bytes, padded) for cell in (size / MIB, f"{size / measured:.3f}")]
        yield [name, measured / MIB, *predictions]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        headers = ["model", "after", "no reuse", "clusters", "offsets", "bound", "offsets / bound"]
        print_table("Memory plans (MiB)", headers, plan_rows(scratch))
        headers = ["program", "command", "seconds", "× parse and print", "peak MB"]
        print_table("Time to plan", headers, speed_rows(scratch))
        if PADDLE_PYTHON:
            headers = ["model", "Paddle", "predicted", "ratio", "with convolution workspace", "ratio"]
            print_table("Peak against Paddle's CPU allocator (MiB)", headers, paddle_rows(scratch, PADDLE_PYTHON))


if __name__ == "__main__":
    main()
