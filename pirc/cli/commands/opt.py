"""`pirc opt`: parse, verify, run a pipeline of passes, print."""

from __future__ import annotations

import sys
from typing import Any

import click

from pirc.analysis.assumptions import Assumptions
from pirc.analysis.verifier import require_analysable, require_valid
from pirc.cli import common, console
from pirc.cli.reports.pipeline import show_remarks, show_statistics, statistics_json
from pirc.errors import Diagnostic, PirError, counted, listed
from pirc.ir import Program
from pirc.ops.table import table_for
from pirc.passes.manager import Observer, PassManager, PassStatistics
from pirc.passes.pipeline import Loop, Step, parse_pipeline
from pirc.text.printer import print_program, program_chunks

_Steps = list[Step | Loop]
_Statistics = list[PassStatistics]


@common.command(
    "pirc opt model.pir --passes=inplace",
    "pirc opt model.pir -p 'simplify,fuse,inplace{mode=max}' --check --remarks -o out.pir",
    "pirc opt forward.pir -p inplace --backward backward.pir",
    "pirc opt model.json -p simplify,inplace -o out/model.json",
    "pirc opt model.pir -p inplace --expect golden.pir",
)
@click.argument("file", type=common.FILE)
@common.passes_option
@click.option("-o", "out", metavar="OUT", type=common.FILE, help="Write the result here; it may be FILE.")
@click.option("--emit", type=click.Choice(["text", "json"]), help="By default text, or JSON if OUT ends in .json.")
@click.option("--renumber", "renumbers", is_flag=True, help="Number values as Paddle's printer would.")
@click.option("--remarks", is_flag=True, help="Explain each rewrite, and each near miss.")
@click.option("--check", is_flag=True, help="Run the program around each pass; exit 1 if a result changes.")
@click.option("--inputs", metavar="X.npz", type=common.FILE, help="Inputs for --check; the rest are generated.")
@click.option(
    "--expect", metavar="GOLDEN", type=common.FILE, help="Compare the result with this; exit 1 with the diff."
)
@click.option("--peak", is_flag=True, help="Add the change in peak memory to the statistics.")
@click.option("--stats-json", metavar="F", type=common.FILE, help="Write the statistics to F as JSON.")
@click.option("--print-after-all", is_flag=True, help="Print the program on stderr after each pass.")
@common.load_option
@click.option("--backward", metavar="FILE", type=common.FILE, help="Work out the no-need-buffer set from this program.")
@common.no_need_buffer_option
@common.outputs_option
@click.option("--partial", is_flag=True, help="Take a fragment, assuming that unseen ops may use any of its values.")
@click.option("--no-verify", is_flag=True, help="Take a program that does not verify as it is.")
@common.program_option
def opt(file: str, pipeline: str, **options: Any) -> int:
    """Run passes on a program and print the result.

    With no passes, a program comes back byte for byte as Paddle printed it. Statistics go to stderr.
    """
    steps = parse_pipeline(pipeline)
    if options["inputs"] and not options["check"]:
        raise click.UsageError("--inputs goes with --check")
    common.require_one_stdin(file, options["expect"], options["backward"], options["inputs"])
    program = common.read_program(file, options["choice"])
    golden = common.read_program(options["expect"]) if options["expect"] else None
    assumptions = _prepare(program, options)
    if options["no_verify"] and (steps or options["peak"] or options["check"]):
        require_analysable(program)
    peaks = [_peak_bytes(assumptions)] if options["peak"] else []
    statistics = _run_checked(assumptions, steps, options) if options["check"] else _run(assumptions, steps, options)
    if statistics is None:
        return console.FINDING
    if options["peak"]:
        peaks.append(_peak_bytes(assumptions))
    if options["renumbers"]:
        from pirc.text.numbering import renumber

        renumber(program)
    if options["stats_json"]:
        common.write_document(options["stats_json"], statistics_json(statistics, peaks))
    if golden is None or options["out"]:
        _emit(assumptions, options["out"], options["emit"])
    show_statistics(statistics, peaks)
    if golden is None:
        return 0
    from pirc.cli.reports.diff import expect

    return expect(program, golden, options["paddle_version"])


def _run(assumptions: Assumptions, steps: _Steps, options: dict[str, Any], *observers: Observer) -> _Statistics:
    if options["print_after_all"]:
        observers = (lambda name, _: _print_after(name, assumptions.program), *observers)
    statistics = PassManager(assumptions, options["remarks"], not options["no_verify"], observers).run(steps)
    for entry in statistics:
        console.warn(entry.warnings)
    show_remarks(statistics)
    return statistics


def _run_checked(assumptions: Assumptions, steps: _Steps, options: dict[str, Any]) -> _Statistics | None:
    from pirc.cli.pass_check import ChangedResult, PassChecker

    common.mention_implied_outputs(assumptions)
    checker = PassChecker(assumptions, options["inputs"])
    try:
        statistics = _run(assumptions, steps, options, checker)
    except ChangedResult:
        return None
    checker.conclude()
    return statistics


def _peak_bytes(assumptions: Assumptions) -> int:
    from pirc.memory.buffers import peak_bytes

    return peak_bytes(assumptions)


def _prepare(program: Program, options: dict[str, Any]) -> Assumptions:
    if program.is_fragment and not options["partial"]:
        message = "this is a fragment of a program, and ops that are not shown may use its values"
        place = program.warnings[0].location if program.warnings else program.location
        raise PirError(place, message, remedy="--partial transforms it on that assumption")
    program.is_fragment |= options["partial"]
    if lines := list(map(str, program.skipped_lines)):
        message = f"the output lacks {counted(len(lines), 'line')} that could not be read: {listed(lines)}"
        console.warn([Diagnostic("warning", program.location, message)], even_if_quiet=True)
    assumptions = common.assume(program, options["paddle_version"], options["no_need_buffer"], options["outputs"])
    if not options["no_verify"]:
        console.warn(require_valid(program, assumptions.table, remedy="--no-verify takes the program as it is"))
    if options["backward"]:
        from pirc.analysis.no_need_buffer import no_need_buffer_names

        backward = common.read_program(options["backward"])
        if not backward.block.kwargs:
            message = "this is no backward program: it has no `^kw:` arguments"
            raise PirError(backward.location, message)
        assumptions.no_need_buffer |= no_need_buffer_names(backward, table_for(backward, options["paddle_version"]))
    return assumptions


def _print_after(pass_name: str, program: Program) -> None:
    console.write(console.printable(f"IR after {pass_name} = {print_program(program)}"), sys.stderr)


def _emit(assumptions: Assumptions, out: str | None, form: str | None) -> None:
    if form == "text" or (form is None and not (out or "").lower().endswith(".json")):
        common.write_document(out, program_chunks(assumptions.program))
        return
    from pirc.saved.writer import model_json, save_model

    if out is None or out == "-":
        text, warnings = model_json(assumptions.program, assumptions.table)
        common.write_document(out, text)
    else:
        warnings = save_model(assumptions.program, assumptions.table, out)
    console.warn(warnings)
