"""Reading a program and its inputs, and running it in the interpreter or in Paddle."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import require_valid
from pirc.check.equivalence import CheckOptions
from pirc.check.in_paddle import trial_inputs
from pirc.check.onednn import expand_onednn_ops
from pirc.check.seeding import Seeder
from pirc.engines.packing import output_names, packed, separate_output_names, unfetched_outputs
from pirc.errors import Diagnostic, Location, PirError, listed, suggestion
from pirc.files import blaming
from pirc.interp.archive import flattened, read_arrays
from pirc.interp.call import Allocator
from pirc.interp.finite import NonFiniteFinder
from pirc.interp.inputs import input_ports
from pirc.interp.interpreter import Interpreter, Run, RunError
from pirc.interp.limits import DEFAULT_DYNAMIC_SIZE
from pirc.interp.observer import Observer
from pirc.interp.random_streams import RandomStreams
from pirc.ir import Program
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.reading import Listener, LoadOptions, Origin, mention_implied_outputs
from pirc.memory.arena import run_in_plan
from pirc.memory.attributes import has_plan
from pirc.memory.plan import Plan
from pirc.ops.structure import port_name
from pirc.surgery.closure import ops_computing
from pirc.text.decoding import display_name

if TYPE_CHECKING:
    from pirc.profiling.profile import Profile


class FinishedRun(NamedTuple):
    """The result of `pirc run`, from the interpreter or from Paddle."""

    program: Program
    run: Run
    outputs: dict[str, Any]  # an array for each tensor whose contents count
    plan: Plan | None = None
    is_plan_from_ops: bool = False
    first_not_finite: Diagnostic | None = None
    profile: Profile | None = None


def run_file(
    origin: Origin,
    loading: LoadOptions,
    options: RunOptions,
    listener: Listener,
    *,
    generates: bool,
    in_plan: bool,
    needs_all: bool = False,
) -> FinishedRun:
    """Read a program and run it in the interpreter.

    If it cannot be run whole, run only the ops that lead to the values that the user named, unless `needs_all`.
    """
    whole = read_runnable(origin, loading, listener, is_interpreted=not in_plan)
    mention_implied_outputs(whole, listener)
    inputs = read_inputs(options, listener, whole)
    try:
        return _interpret(whole, inputs, options, listener, generates=generates, in_plan=in_plan)
    except PirError as error:
        if needs_all or not whole.extra_outputs:
            raise
        obstacle = error.diagnostics[0]
    done = _interpret(_leading_to_extra_outputs(whole), inputs, options, listener, generates=generates, in_plan=in_plan)
    message = f"ran only what leads to {listed(whole.extra_outputs)}, since {obstacle.message}"
    listener.warn([Diagnostic("warning", obstacle.location, message)])
    return done


def _leading_to_extra_outputs(whole: AnalysisContext) -> AnalysisContext:
    """Erase every op that the values which the user named do not depend on."""
    program = whole.program
    wanted = {value: output for value, output in whole.unnamed_outputs.items() if output.name == value.name}
    kept = set(ops_computing(program, whole.table, list(wanted), None))
    for op in reversed(program.block.ops):
        if op not in kept:
            op.erase()
    part = copy(whole)
    part.unnamed_outputs = wanted
    return part


def _interpret(
    subject: AnalysisContext,
    given: dict[str, Any],
    options: RunOptions,
    listener: Listener,
    *,
    generates: bool,
    in_plan: bool,
) -> FinishedRun:
    interpreter, limits = Interpreter(subject), options.limits

    def attempt(generated: dict[str, Any]) -> FinishedRun:
        inputs, finder = given | generated, NonFiniteFinder()

        def run_once(allocate: Allocator | None = None) -> Run:
            streams = RandomStreams(options.seed)
            with listener.watch(subject) as progress:
                finder.inner = progress or Observer()
                return interpreter.run(inputs, limits=limits, streams=streams, allocate=allocate, observer=finder)

        try:
            run, plan, is_from_ops = run_in_plan(subject, inputs, run_once) if in_plan else (run_once(), None, False)
        except RunError as error:
            # An index or a size that was made from a NaN fails far from its cause.
            error.diagnostics += filter(None, [finder.diagnostic(subject.program, "note")])
            raise
        outputs = flattened({name: held for name, held in run.outputs.items() if name not in subject.no_need_buffer})
        return FinishedRun(
            subject.program, run, outputs, plan, is_from_ops, finder.diagnostic(subject.program, "warning")
        )

    if not generates:
        return attempt({})
    # A plan on the ops holds for the least sizes, unless it was made for others.
    least = 1 if in_plan and has_plan(subject.program) else DEFAULT_DYNAMIC_SIZE
    seeder = Seeder([interpreter], given, limits, options.seed, options.dynamic_size, least)
    try:
        return seeder.first_run(attempt)
    except RunError as error:
        error.diagnostics += seeder.blame()
        raise


class PaddleFailure(PirError):
    """Paddle threw, crashed or hung on a program."""


def run_file_in_paddle(
    origin: Origin,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    listener: Listener,
    *,
    generates: bool,
    profiles: bool = False,
) -> FinishedRun:
    """Read a program, and run it in the user's Paddle."""
    from pirc.profiling.profile import run_profiled

    with paddle.started() as engine:
        assert engine
        subject = read_runnable(origin, loading, listener)
        mention_implied_outputs(subject, listener)
        checks = check_options(options, listener, subject)
        inputs = next(trial_inputs([subject], checks)) if generates else dict(checks.inputs)
        listener.warn(unfetched_outputs(subject))
        model = packed(subject, inputs)
        for fetch in separate_output_names(model):
            message = f"Paddle loses one of two outputs that share a name, so this one is fetched as {port_name(fetch)}"
            listener.warn([Diagnostic("warning", subject.program.locate(fetch), message)])
        outcome, profile = run_profiled(model, inputs, engine) if profiles else (engine.run(model, inputs), None)
    if outcome.failure:
        remedy = "`pirc check` with the same options names the op"
        raise PaddleFailure(subject.program.location, f"{engine.title} {outcome.failure}", remedy=remedy)
    fetched = zip(output_names(model), outcome.runs[-1], strict=True)
    outputs = {name: array for name, array in fetched if name not in subject.no_need_buffer}
    return FinishedRun(subject.program, Run(outputs, inputs), outputs, profile=profile)


def check_options(options: RunOptions, listener: Listener, *subjects: AnalysisContext) -> CheckOptions:
    """The settings for comparing these programs, with the user's inputs read."""
    return options.for_checking(read_inputs(options, listener, *subjects))


def read_runnable(
    origin: Origin, loading: LoadOptions, listener: Listener, is_interpreted: bool = False
) -> AnalysisContext:
    """Read a program and verify it. For pirc's interpreter, oneDNN ops become the ops that they stand for."""
    program = origin.read(loading.paddle_version, listener)
    if is_interpreted:
        expand_onednn_ops(program, loading.paddle_version)
    return runnable(program, loading, listener)


def runnable(program: Program, loading: LoadOptions, listener: Listener) -> AnalysisContext:
    """Verify a program, and make the context for running it."""
    # Paddle's passes leave stale operand types behind. Results are checked against their types as they are made.
    for op in program.walk():
        op.stated_types = None
    context = loading.context_for(program, listener)
    require_valid(program, context.table)
    return context


def read_inputs(options: RunOptions, listener: Listener, *subjects: AnalysisContext) -> dict[str, Any]:
    """Read the arrays that `--inputs` names, and warn of those that no program takes."""
    arrays = load_inputs(options)
    listener.warn(unknown_inputs(options, arrays, input_names(*subjects)))
    return arrays


def load_inputs(options: RunOptions) -> dict[str, Any]:
    """Read the arrays that `--inputs` names."""
    path = options.inputs
    if path is None:
        return {}
    with blaming(path, "read"), io.BytesIO(sys.stdin.buffer.read()) if path == "-" else open(path, "rb") as file:
        return read_arrays(file if file.seekable() else io.BytesIO(file.read()), display_name(path), options.limits)


def input_names(*subjects: AnalysisContext) -> set[str]:
    """The names of all inputs and parameters of these programs."""
    return {port.name for subject in subjects for port in input_ports(subject.program)}


def unknown_inputs(options: RunOptions, arrays: Mapping[str, Any], known: set[str]) -> Iterator[Diagnostic]:
    """Warn of arrays whose names no input has."""
    if options.inputs and (unknown := [name for name in arrays if name not in known]):
        more = f", nor {len(unknown) - 1:,} more of its names" if unknown[1:] else ""
        message = f"no input is named '{unknown[0]}'{more}"
        remedy = suggestion(unknown[0], known - set(arrays))
        yield Diagnostic("warning", Location(display_name(options.inputs)), message, remedy)
