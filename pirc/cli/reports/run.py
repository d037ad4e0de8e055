"""What a run gave, as text and as JSON."""

from __future__ import annotations

from typing import Any

import numpy as np

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.errors import Diagnostic, counted, listed
from pirc.jobs.running import FinishedRun

_MOST_ELEMENTS_SHOWN = 6


def show_outputs(done: FinishedRun) -> None:
    """Print a table with a summary of each output."""
    if not done.outputs:
        remedy = "name a value with --output %N"
        console.warn([Diagnostic("note", done.program.location, "there are no outputs", remedy)])
    rows = [(name, array.dtype, str(list(array.shape)), _summary(array)) for name, array in done.outputs.items()]
    show_table(["output", "dtype", "shape", "values"], rows)


def show_effects(done: FinishedRun) -> None:
    """Print notes on what else happened in a run."""
    program, notes = done.program, []
    if plan := done.plan:
        origin = "by the plan on the ops" if done.is_plan_from_ops else "by a new plan"
        message = f"ran in an arena of {format_bytes(plan.arena_bytes)}, {origin}"
        if plan.demand.unplanned:
            message += f"; {counted(len(plan.demand.unplanned), 'value')} that no plan can hold stayed outside it"
        notes.append(Diagnostic("note", program.location, message))
    if mistyped := done.run.mistyped:
        more = f" (and likewise at {counted(len(mistyped) - 1, 'later op')})" if mistyped[1:] else ""
        notes.append(Diagnostic("note", mistyped[0].location, f"a declared type is wrong: {mistyped[0].message}{more}"))
    for op, array in done.run.printed:
        label = op.attrs.get("message") or op.operands[0]
        notes.append(Diagnostic("note", program.locate(op), f"{label}: {_summary(array)}"))
    if names := sorted(done.run.overwritten):
        notes.append(Diagnostic("note", program.location, f"changed {counted(len(names), 'input')}: {listed(names)}"))
    console.warn(notes)


def _statistics(array: Any) -> dict[str, Any]:
    """Summarise the finite elements. Complex numbers count by their magnitude."""
    numbers = np.abs(array) if array.dtype.kind == "c" else array
    finite = numbers[np.isfinite(numbers)]
    statistics: dict[str, Any] = {"min": None, "mean": None, "max": None, "not_finite": array.size - finite.size}
    if finite.size:
        mean = np.divide(finite, finite.size, dtype=np.float64).sum()
        statistics |= {"min": finite.min().item(), "mean": float(mean), "max": finite.max().item()}
    return statistics


def _summary(array: Any) -> str:
    if array.size <= _MOST_ELEMENTS_SHOWN:
        return " ".join(map(_number, array.ravel().tolist()))
    statistics = _statistics(array)
    parts = [f"{key} {_number(statistics[key])}" for key in ("min", "mean", "max") if statistics[key] is not None]
    if statistics["not_finite"]:
        parts.append(f"{statistics['not_finite']:,} not finite")
    return ", ".join(parts)


def _number(number: complex) -> str:
    return str(number) if isinstance(number, int) else f"{number:.4g}"


def run_json(done: FinishedRun) -> dict[str, object]:
    """The result of `run` as `--json` prints it."""
    return {
        "outputs": [
            {"name": name, "dtype": str(array.dtype), "shape": array.shape, **_statistics(array)}
            for name, array in done.outputs.items()
        ],
        "changed_inputs": sorted(done.run.overwritten),
        "first_not_finite": done.first_not_finite and console.diagnostic_json(done.first_not_finite),
        "undefined": list(map(console.diagnostic_json, done.run.undefined)),
    }
