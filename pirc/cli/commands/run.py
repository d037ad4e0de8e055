"""`pirc run`: interpret a program."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from pirc.analysis.assumptions import Assumptions
from pirc.cli import common, console, running
from pirc.cli.reports.tables import format_bytes, show_table
from pirc.errors import Diagnostic, counted, listed
from pirc.files import blaming, write_file

if TYPE_CHECKING:
    from pirc.interp.call import Allocator
    from pirc.interp.interpreter import Run

_MOST_ELEMENTS_SHOWN = 6


@common.command(
    "pirc run model.pir --inputs x.npz -o y.npz",
    "pirc run model.json --random-inputs",
    "pirc run train.pir --inputs step.npz --output %41 --save-inputs next.npz",
)
@click.argument("file", type=common.FILE)
@click.option("-o", "out", metavar="Y.npz", type=common.FILE, help="Write the outputs here, by name.")
@click.option("--random-inputs", is_flag=True, help="Generate the inputs and parameters that are not given.")
@click.option("--save-inputs", metavar="X.npz", type=common.FILE, help="Write the inputs as the run left them.")
@click.option("--plan", is_flag=True, help="Run inside one arena: memory-optimize's plan, or else that of `pirc mem`.")
@running.options
@common.program_option
def run(file: str, **options: Any) -> int:
    """Run a program with NumPy, and summarise its outputs.

    A saved model runs on its own weights. Exits 1 if an inplace op overwrites a buffer that it is still reading.
    """
    from pirc.interp.archive import flattened

    if "-" in (options["out"], options["save_inputs"]) and (options["as_json"] or sys.stdout.isatty()):
        raise click.UsageError("an .npz file is binary, and cannot share stdout with --json or go to a terminal")
    common.require_one_stdin(file, options["inputs"])
    assumptions = running.read_runnable(file, options["choice"], options)
    common.mention_implied_outputs(assumptions)
    done = _interpret(assumptions, options)
    outputs = flattened({name: held for name, held in done.outputs.items() if name not in assumptions.no_need_buffer})
    _mention_effects(assumptions, done)
    _save(options["out"], outputs)
    _save(options["save_inputs"], flattened(done.inputs))
    if options["as_json"]:
        console.json_result(_json(done, outputs))
    elif not outputs:
        remedy = "name a value with --output %N"
        console.warn([Diagnostic("note", assumptions.program.location, "there are no outputs", remedy)])
    elif "-" not in (options["out"], options["save_inputs"]):
        rows = [(name, array.dtype, str(list(array.shape)), _summary(array)) for name, array in outputs.items()]
        show_table(["output", "dtype", "shape", "values"], rows)
    if done.undefined:
        console.fail(done.undefined)
    return console.FINDING if done.undefined else 0


def _interpret(assumptions: Assumptions, options: dict[str, Any]) -> Run:
    from pirc.check.seeding import Seeder
    from pirc.interp.interpreter import Interpreter
    from pirc.interp.random_streams import RandomStreams

    interpreter, limits = Interpreter(assumptions), running.limits_of(options)
    inputs = running.read_inputs(options["inputs"], limits, assumptions)
    if options["random_inputs"]:
        inputs |= Seeder([interpreter], inputs, limits, options["seed"], options["dynamic_size"]).inputs(0)

    def run_once(allocate: Allocator | None = None) -> Run:
        streams = RandomStreams(options["seed"])
        with running.progress(assumptions) as observer:
            return interpreter.run(inputs, limits=limits, streams=streams, allocate=allocate, observer=observer)

    if not options["plan"]:
        return run_once()
    from pirc.memory.arena import run_in_plan

    done, plan, is_from_ops = run_in_plan(assumptions, inputs, run_once)
    origin = "by the plan on the ops" if is_from_ops else "by a new plan"
    message = f"ran in an arena of {format_bytes(plan.arena_bytes)}, {origin}"
    if plan.demand.unplanned:
        message += f"; {counted(len(plan.demand.unplanned), 'value')} that no plan can hold stayed outside it"
    console.warn([Diagnostic("note", assumptions.program.location, message)])
    return done


def _mention_effects(assumptions: Assumptions, done: Run) -> None:
    program = assumptions.program
    notes = [
        Diagnostic("note", program.locate(op), f"{op.attrs.get('message') or op.operands[0]}: {_summary(array)}")
        for op, array in done.printed
    ]
    if names := sorted(done.overwritten):
        notes.append(Diagnostic("note", program.location, f"changed {counted(len(names), 'input')}: {listed(names)}"))
    console.warn(notes)


def _save(path: str | None, arrays: dict[str, Any]) -> None:
    from pirc.interp.archive import write_arrays

    if path == "-":
        with blaming("<stdout>", "write"):
            write_arrays(sys.stdout.buffer, arrays)
    elif path is not None:
        write_file(path, lambda file: write_arrays(file, arrays))


def _statistics(array: Any) -> dict[str, Any]:
    """Of the finite elements; for complex numbers, of their magnitudes."""
    import numpy as np

    numbers = np.abs(array) if array.dtype.kind == "c" else array
    finite = numbers[np.isfinite(numbers)]
    statistics: dict[str, Any] = {"min": None, "mean": None, "max": None, "not_finite": array.size - finite.size}
    if finite.size:
        mean = (finite / np.float64(finite.size)).sum(dtype=np.float64)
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


def _json(done: Run, outputs: dict[str, Any]) -> dict[str, object]:
    return {
        "outputs": [
            {"name": name, "dtype": str(array.dtype), "shape": array.shape, **_statistics(array)}
            for name, array in outputs.items()
        ],
        "changed_inputs": sorted(done.overwritten),
        "undefined": list(map(console.diagnostic_json, done.undefined)),
    }
