"""Reading a program, running a pipeline on it, and writing it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.costs import Gauge, Size
from pirc.analysis.interface import program_inputs
from pirc.analysis.verifier import require_analysable, require_valid
from pirc.errors import Diagnostic, PirError, counted, listed
from pirc.formats import FORMATS, ONNX, TEXT, last_passes
from pirc.ir import Program
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.outputs import with_companions, write_program
from pirc.jobs.reading import Listener, LoadOptions, Origin, backward_names, mention_implied_outputs
from pirc.loading import with_baseline
from pirc.ops.table import table_for
from pirc.passes.manager import Observer, PassManager, PassStatistics
from pirc.passes.pipeline import Loop, Step, parse_pipeline, with_last_passes

if TYPE_CHECKING:
    from pirc.check.equivalence import CheckOptions
    from pirc.check.passes import ChangedResult, PassChecker
    from pirc.check.results import Comparison
    from pirc.diff import ProgramDiff
    from pirc.engines.client import Engine
    from pirc.jobs.pages import PipelinePage
    from pirc.page import Page
    from pirc.reduce.curing import Cured
    from pirc.translate.onnx.saving import Model


class OptOptions(NamedTuple):
    """The options of `pirc opt` that decide what is run, checked and measured."""

    pipeline: str = ""
    renumbers: bool = False
    remarks: bool = False
    check: bool = False
    run: RunOptions = RunOptions()  # for the check; its inputs may also be the weights
    expect: str | None = None  # the path of a golden program
    peak: bool = False
    backward: str | None = None  # the path of the backward program
    partial: bool = False
    no_verify: bool = False
    renames: Mapping[str, str] = {}  # of inputs and outputs, once all else is done
    measures: bool = False  # the program, before and after
    target: str | None = None
    opset: int | None = None  # of ONNX
    makes_page: bool = False


class Totals(NamedTuple):
    """Figures for the whole program.

    Each pair holds the value before and after the pipeline, or is empty if it was not requested.
    """

    sizes: Sequence[Size] = ()
    input_sizes: Mapping[tuple[str, int], int] | None = None  # what the FLOPs take for each -1, by input and axis
    peaks: Sequence[int] = ()  # in bytes
    has_open_inputs: bool = False  # so the peaks are for their least sizes


class Optimized(NamedTuple):
    """The program after a pipeline, with the result of each check and measurement that was requested."""

    context: AnalysisContext
    statistics: Sequence[PassStatistics] = ()
    totals: Totals = Totals()
    checker: PassChecker | None = None
    changed_result: ChangedResult | None = None  # if so the pipeline stopped there, and the program is wrong
    against_golden: ProgramDiff | None = None
    cured: Cured | None = None
    exported: Model | None = None  # the program as ONNX, ready to be saved
    in_onnxruntime: Comparison | None = None
    page: Page | None = None


def run_passes(
    program: Program,
    pipeline: str,
    *,
    paddle_version: str | None = None,
    no_need_buffer: Iterable[str] = (),
    outputs: Iterable[str] = (),
    only_outputs: bool = False,
    remarks: bool = False,
) -> list[PassStatistics]:
    """Verify the program, and change it in place by a pipeline such as `simplify,inplace{mode=max}`."""
    steps = parse_pipeline(pipeline)
    context = AnalysisContext(program, paddle_version, no_need_buffer, outputs, only_outputs)
    require_valid(program, context.table)
    if steps and isinstance(steps[-1], Step) and steps[-1].pass_.describes_ops:
        steps = with_last_passes(steps, last_passes(program, TEXT))  # saving would be too late for them
    return _run(PassManager(context, wants_remarks=remarks), steps)


def _run(manager: PassManager, steps: Sequence[Step | Loop]) -> list[PassStatistics]:
    """Run the steps. In a saved model, also pin the fixed sizes that they may have folded away."""
    program = manager.program
    if program.saved is None or all(isinstance(step, Step) and step.is_implied for step in steps):
        return manager.run(steps)
    from pirc.surgery.resizing.pinning import pinning_hidden_sizes

    with pinning_hidden_sizes(program, manager.context.table):
        return manager.run(steps)


def optimize(
    origin: Origin,
    loading: LoadOptions,
    options: OptOptions,
    listener: Listener,
    paddle: PaddleOptions,
    form: str,
) -> Optimized:
    """Read a program, run the pipeline, and check and measure it as the options ask. Nothing is written.

    If the user named a Paddle, it runs the check and tests the target. A program that is to be saved as a model takes
    its weights from the inputs.
    """
    with paddle.started() as engine:
        return _optimize(origin, loading, options, listener, engine, form)


def write_optimized(
    done: Optimized, out: str | None, form: str, show: Callable[[Iterable[str]], None]
) -> list[Diagnostic]:
    """Write the resulting program, and return the warnings about it. With no `out`, its text is given to `show`."""
    if done.exported and out:
        done.exported.save(out)
        return with_companions(done.context.program, out)
    return write_program(done.context.program, done.context.table, out, form, show)


def _optimize(
    origin: Origin, loading: LoadOptions, options: OptOptions, listener: Listener, engine: Engine | None, form: str
) -> Optimized:
    steps = parse_pipeline(options.pipeline)
    if options.target:
        steps = with_last_passes(steps, f"retarget{{to={options.target}}}", are_implied=False)
    only_prints = form == TEXT.name and not (steps or options.check or loading.shapes or loading.outputs)
    program = origin._replace(needs_weights=not only_prints).read(loading.paddle_version, listener)
    golden = Origin(options.expect, out=origin.out).read(loading.paddle_version, listener) if options.expect else None
    last = last_passes(program, FORMATS[form])
    # Only a model.json is written as it was read.
    is_converted = form != "text" and {form, program.saved.format if program.saved else "json"} != {"json"}
    if last and (steps or loading.outputs or loading.shapes or is_converted):
        require_analysable(with_baseline(program))
        steps = with_last_passes(steps, last)
    if program.saved is not None and loading.outputs:
        from pirc.surgery.ports import add_outputs

        add_outputs(program, loading.outputs)
        loading = loading._replace(outputs=(), only_outputs=False)
    context = _prepare(program, loading, options, listener)
    inputs = _given_inputs(options, context, listener) if options.run.inputs else {}
    if form != "text" and options.run.inputs:
        context = _with_weights(context, inputs, listener, is_optional=options.check or engine is not None)
        program = context.program
    if options.no_verify and (steps or options.peak or options.check):
        require_analysable(program)
    peaks = [_peak_bytes(context)] if options.peak else []
    checker = _checker(context, inputs, options.run, listener, engine) if options.check else None
    gauge = Gauge(context)
    sizes = [gauge.measure()] if steps and options.measures else []
    observers: list[Observer] = [lambda name, _: listener.after_pass(name, program)]
    recording = _recording(program, options.pipeline, loading) if options.makes_page else None
    page, recorder = (recording.page, recording.add_pass) if recording else (None, None)
    manager = PassManager(context, options.remarks or options.makes_page, not options.no_verify, observers, recorder)
    if checker is None:
        statistics = _run(manager, steps)
    else:
        from pirc.check.passes import ChangedResult

        observers.append(checker)
        try:
            statistics = _run(manager, steps)
            checker.finish()
        except ChangedResult as change:
            if recording:
                recording.blame(change.pass_name, change.comparison)
            return Optimized(context, changed_result=change, page=page)
    listener.warn(warning for entry in statistics for warning in entry.warnings)
    cured = None
    if options.target and engine:
        cured = _cure_in_paddle(context, options.target, engine, options.run.for_checking(inputs), listener)
    if sizes:
        # No inplace variant has weights or FLOPs that count.
        sizes.append(gauge.measure() if any(each.name != "inplace" for each in statistics) else sizes[0])
    if options.peak:
        peaks.append(_peak_bytes(context))
    if options.renames:
        from pirc.surgery.ports import rename_ports

        rename_ports(program, options.renames)
    if recording and (cured or options.renames):
        recording.add_last_edits()
    if options.renumbers:
        from pirc.text.numbering import renumber

        renumber(program)
    comparison = None if golden is None else _compare_with_golden(program, golden, loading.paddle_version)
    is_open = options.peak and any(-1 in getattr(port.value.type, "shape", ()) for port in program_inputs(program))
    totals = Totals(sizes, gauge.input_sizes, peaks, is_open)
    done = Optimized(context, statistics, totals, checker, None, comparison, cured, page=page)
    return _exported(done, inputs, options, listener) if form == ONNX.name else done


def _recording(program: Program, pipeline: str, loading: LoadOptions) -> PipelinePage:
    from pirc.jobs.pages import PipelinePage

    return PipelinePage(program, pipeline, loading.paddle_version)


def _exported(done: Optimized, inputs: dict[str, Any], options: OptOptions, listener: Listener) -> Optimized:
    from pirc.translate.onnx.saving import Model

    done.context.invalidate(keeps_types=not options.renames)
    model = Model(done.context, options.opset)
    listener.warn(model.warnings)
    if not options.check:
        return done._replace(exported=model)
    from pirc.check.passes import ChangedResult
    from pirc.jobs.exporting import check_export

    renamed = {options.renames.get(name, name): array for name, array in inputs.items()}
    comparison = check_export(done.context, model, options.run.for_checking(renamed))
    listener.warn(comparison.warnings)
    change = None if comparison.is_equal else ChangedResult("the export", comparison)
    return done._replace(exported=model, in_onnxruntime=comparison, changed_result=change)


def _prepare(program: Program, loading: LoadOptions, options: OptOptions, listener: Listener) -> AnalysisContext:
    if program.is_fragment and not options.partial:
        message = "this is a fragment of a program, and ops that are not shown may use its values"
        place = program.warnings[0].location if program.warnings else program.location
        raise PirError(place, message, remedy="--partial transforms it on that assumption")
    program.is_fragment |= options.partial
    if lines := list(map(str, program.skipped_lines)):
        message = f"the output lacks {counted(len(lines), 'line')} that could not be read: {listed(lines)}"
        listener.warn([Diagnostic("warning", program.location, message)], even_if_quiet=True)
    context = loading.context_for(program, listener)
    if not options.no_verify:
        listener.warn(require_valid(program, context.table, remedy="--no-verify takes the program as it is"))
    if options.backward:
        context.no_need_buffer |= backward_names(program, options.backward, loading.paddle_version, listener)
    return context


def _given_inputs(options: OptOptions, context: AnalysisContext, listener: Listener) -> dict[str, Any]:
    from pirc.jobs.running import read_inputs

    return read_inputs(options.run, listener, context)


def _with_weights(
    context: AnalysisContext, arrays: dict[str, Any], listener: Listener, is_optional: bool
) -> AnalysisContext:
    """Store the arrays as the program's weights.

    With `is_optional` they were given for the check, so they need not hold the weights, and never replace a model's
    own.
    """
    from pirc.engines.packing import missing_weights, packed, unfetched_outputs
    from pirc.ops.builder import Builder
    from pirc.ops.ports import fetch_columns, number_fetches

    if is_optional and (context.program.weights is not None or missing_weights(context, arrays)):
        return context
    listener.warn(unfetched_outputs(context))
    model = packed(context, arrays)
    # Packing numbers the outputs in the order of their ops, but the model's callers rely on their columns.
    number_fetches(model, Builder(model, context.table), fetch_columns(context.program))
    return AnalysisContext(model, context.table.stated_version)


def _checker(
    context: AnalysisContext, inputs: dict[str, Any], run: RunOptions, listener: Listener, engine: Engine | None
) -> PassChecker:
    from pirc.check.passes import PassChecker

    mention_implied_outputs(context, listener)
    return PassChecker(context, run.for_checking(inputs), listener.watch, engine)


def _cure_in_paddle(
    context: AnalysisContext, target: str, engine: Engine, checks: CheckOptions, listener: Listener
) -> Cured:
    from pirc.reduce.curing import cure_in_paddle
    from pirc.targets import Target

    cured = cure_in_paddle(context, Target.named(target), engine, checks, listener.watch_reduction)
    listener.warn(cured.findings)
    return cured


def _peak_bytes(context: AnalysisContext) -> int:
    from pirc.memory.buffers import peak_bytes

    return peak_bytes(context)


def _compare_with_golden(actual: Program, golden: Program, paddle_version: str | None) -> ProgramDiff:
    from pirc.diff import compare

    if actual.saved is not None and golden.saved is not None:
        from pirc.saved.reader import parse_model
        from pirc.saved.writer import model_json

        # Saving rounds a number that a pass computed to its attribute's width, as it did in the golden model.
        text, _ = model_json(actual, table_for(actual, paddle_version))
        actual = parse_model(text, actual.source.path)
    return compare(golden, actual, paddle_version=paddle_version)
