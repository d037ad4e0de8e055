"""The results of `reduce` and of `check --paddle`, as text and as JSON."""

from __future__ import annotations

import sys

from pirc.cli import console
from pirc.cli.reports.comparison import comparison_json, show_comparison
from pirc.errors import Diagnostic, counted, listed
from pirc.ir import Operation
from pirc.jobs.reducing import Reduced
from pirc.ops.layers import layer_of, layer_path
from pirc.reduce.in_paddle import Diagnosis

_MOST_SHOWN = 8


def show_reduction(done: Reduced) -> None:
    """Print what `reduce` kept, and which files it wrote."""
    search = done.reduction
    before, left = search.original.working_ops, [op.name for op in search.best.working_ops]
    verb = "interrupted; so far reduced" if search.is_interrupted else "reduced"
    counts = f"{counted(len(before), 'op')} to {len(left):,} in {counted(search.tests, 'test')}"
    console.result(f"{verb} {counts}: {listed(left, _MOST_SHOWN)}")
    if done.failure:
        console.result(console.one_line(done.failure))
    console.result(f"wrote {' and '.join(done.paths)}")


def reduction_json(done: Reduced) -> dict[str, object]:
    """The result of `reduce` as `--json` prints it."""
    search = done.reduction
    return {
        "ops_before": len(search.original.working_ops),
        "ops_after": len(search.best.working_ops),
        "tests": search.tests,
        "interrupted": search.is_interrupted,
        "failure": done.failure or None,
        "files": done.paths,
    }


def _layer(op: Operation) -> str | None:
    return layer if layer_path(layer := layer_of(op)) else None


def _title(op: Operation) -> str:
    return (f"{op.result} = " if op.results else "") + op.name + (f" in layer {layer}" if (layer := _layer(op)) else "")


def show_diagnosis(found: Diagnosis) -> None:
    """Print the op at which Paddle goes wrong, or that it is right."""
    if found.failure is None:
        show_comparison(found.comparison)
        return
    locate, (*others, culprit) = found.program.locate, found.ops
    message = f"{found.engine} {found.failure.kind} at {_title(culprit)}"
    lines = [console.labelled(locate(culprit), "error", message, sys.stdout)]
    lines.append(f"  {console.one_line(found.failure.message)}\n")
    notes = [Diagnostic("note", locate(op), f"it does so only with {_title(op)}") for op in others[-_MOST_SHOWN:]]
    if found.curing_pass:
        what = "the whole model is" if found.cures_whole_model else "this much is"
        remedy = f'config.delete_pass("{found.curing_pass}")' if found.cures_whole_model else None
        notes.append(Diagnostic("note", None, f"{what} right without Paddle's {found.curing_pass}", remedy))
    console.write("".join(lines + [console.render(note, sys.stdout) for note in notes]), sys.stdout)


def diagnosis_json(found: Diagnosis) -> dict[str, object]:
    """The result of `check --paddle` as `--json` prints it."""
    ops = [
        {"op": op.name, **console.location_json(found.program.locate(op)), "layer": _layer(op)}
        for op in found.ops[::-1]
    ]
    return {
        **comparison_json(found.comparison),
        "equal": found.failure is None,
        "engine": found.engine,
        "failure": found.failure and {**found.failure._asdict(), "ops": ops, "curing_pass": found.curing_pass},
    }
