"""Comparisons in which real Paddle runs one side, or both."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from pirc.analysis.context import AnalysisContext
from pirc.analysis.training import optimizer_ops
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.expectations import Expectation, differences, lazy_noise, note_agreement, require_informative
from pirc.check.interfaces import interface_notes, order_differences, require_own_weights
from pirc.check.near_ties import DecisionReplay, fetch_decided
from pirc.check.results import Comparison, Difference
from pirc.check.seeding import ORDINARY_TRIALS, Seeder
from pirc.check.tolerance import Tolerance
from pirc.check.updates import fetch_updates
from pirc.engines.client import Engine, Failure, Outcome
from pirc.engines.packing import output_names, packed
from pirc.errors import Diagnostic, PirError
from pirc.interp.call import OpFailure
from pirc.interp.inputs import input_ports, is_needed
from pirc.interp.interpreter import Interpreter, has_kernel
from pirc.ir import Operation, Place, Program, TensorType
from pirc.ops.builder import Builder
from pirc.ops.structure import FETCH, SHADOW_OUTPUT, port_name
from pirc.saved.weights import Weights


def trial_inputs(subjects: Sequence[AnalysisContext], options: CheckOptions) -> Iterator[dict[str, Any]]:
    """Yield the inputs of each trial: the given ones, and new ones for the rest. If all are given, yield once."""
    given = dict(options.inputs)
    known = {*given, *(name for subject in subjects for name in subject.program.weights or ())}
    if all(port.name in known or not is_needed(port, each) for each in subjects for port in input_ports(each.program)):
        yield given
        return
    interpreters = list(map(_interpreter_for_inputs, subjects))
    seeder = Seeder(interpreters, given, options.limits, options.seed, options.dynamic_size)
    if seeder.chooses_sizes:
        with suppress(PirError):
            seeder.first_run(
                lambda generated: interpreters[0].run(generated | given, limits=options.limits, tolerates_types=True)
            )
    for trial in range(options.trials or ORDINARY_TRIALS):
        yield seeder.inputs(trial) | given


def _interpreter_for_inputs(subject: AnalysisContext) -> Interpreter:
    """Make an interpreter to choose inputs with. Ops that pirc cannot run, and their users, are left out."""
    with suppress(PirError):
        return Interpreter(subject)
    part, doomed = subject.program.clone(), set[Operation]()
    for op in part.block:
        operands = [value for inner in op.walk() for value in inner.inputs]
        if any(value.op in doomed for value in operands) or not all(
            has_kernel(each, subject.table) for each in op.walk()
        ):
            doomed.add(op)
    build = Builder(part, subject.table)
    for index, port in enumerate(input_ports(part)):
        if port.value.uses:
            part.block.append(build.op(SHADOW_OUTPUT, [port.value], [], {"output_name": f"pirc_input_{index}"}))
    for op in reversed(part.block.ops):
        if op in doomed:
            op.erase()
    return Interpreter(AnalysisContext(part))


def failure_of(model: Program, expected: Expectation, outcome: Outcome, tolerance: Tolerance) -> Failure | None:
    """How Paddle went wrong in this run, or None if it gave the expected outputs."""
    found = differences(model, expected, outcome, tolerance)
    return outcome.failure or (Failure("diverges", found[0].message) if found else None)


def is_right_but_for_ties(
    model: Program, inputs: Mapping[str, Any], engine: Engine, outcome: Outcome, options: CheckOptions
) -> bool:
    """Whether the interpreter gives Paddle's outputs, once it breaks near ties on the numbers that Paddle had."""
    probed = AnalysisContext(model.clone())
    logged = fetch_decided(probed.program, probed.table) if outcome.runs else None
    if logged is None or not (runs := engine.run(probed.program, inputs).runs):
        return False
    try:
        interpreter = Interpreter(model)
        replay = DecisionReplay(logged(runs[0]), interpreter, options.tolerance)
        run = interpreter.run(inputs, limits=options.limits, observer=replay, tolerates_types=True)
    except (PirError, OpFailure):
        return False
    outputs = [run.outputs[interpreter.output_names[op]] for op in model.find(FETCH)]
    return not differences(model, Expectation(outputs), outcome, options.tolerance)


def compare_in_paddle(
    first: AnalysisContext, second: AnalysisContext, engine: Engine, options: CheckOptions
) -> Comparison:
    """Have Paddle run both programs. Raises PirError if it fails on the first, and Inconclusive if nothing was seen.

    By default, two saved models are compared in each engine in which the first is right. Where the user names a
    predictor that is wrong on the first, the second is compared with the executor's results on the first.
    """
    require_own_weights(first.program, second.program, options.inputs)
    notes = list(interface_notes(first.program, second.program))
    result = Comparison(list(order_differences(first.program, second.program)), notes)
    if result.differences:
        return result
    are_models = first.program.saved is not None and second.program.saved is not None
    is_step = bool(optimizer_ops(first) or optimizer_ops(second))  # which no predictor runs
    result.engines = engine.paddle.engines if engine.is_default and are_models and not is_step else [engine.name]
    by_interpreter = _compared_in_interpreter(first, second, options)
    revealing = [by_interpreter.inputs] if by_interpreter.differences and by_interpreter.inputs else []
    for inputs in chain(trial_inputs([first, second], options), revealing):
        result.trials += 1
        before = packed(first, with_borrowed_weights(first, second, inputs))
        after = packed(second, with_borrowed_weights(second, first, inputs))
        if differing := _interface_differences(before, after):
            return replace(result, differences=differing)
        for model in before, after:
            _fetch_shapes_only(model, second)
        fetch_updates(before, after)
        for name in list(result.engines):
            if differing := _trial(result, before, after, inputs, engine._replace(name=name), options):
                return replace(result, differences=differing, engines=[name], judge=engine.paddle.title([name]))
    result.judge = engine.paddle.title(result.engines)
    # Paddle hands back only outputs and updates, so what else a program leaves in its inputs is for the interpreter.
    result.differences = [
        replace(each, message=f"in pirc's interpreter, {each.message}")
        for each in by_interpreter.differences
        if each.kind == "input" and ("input", each.name) not in result.compared
    ]
    if not result.differences:
        require_informative(result, second.program)
    return result


def _trial(
    result: Comparison, before: Program, after: Program, inputs: dict[str, Any], engine: Engine, options: CheckOptions
) -> list[Difference]:
    """Compare two models in one engine on one set of inputs.

    An engine that is wrong on the first model is removed from `result.engines`.
    """
    expected, got = engine.run(before, inputs), engine.run(after, inputs)
    failure, reference, tolerance = expected.failure, expected, options.tolerance
    if not (failure or got.failure) and _run_differences(after, expected, got, tolerance):
        sides = (before, expected), (after, got)
        if all(is_right_but_for_ties(model, inputs, engine, outcome, options) for model, outcome in sides):
            by_interpreter = _compared_in_interpreter(
                AnalysisContext(before), AnalysisContext(after), replace(options, inputs=inputs)
            )
            if by_interpreter.trials and by_interpreter.is_equal:
                result.compared |= by_interpreter.compared
                result.has_near_ties = True
                return []
    if engine.name != "executor" and (failure or _run_differences(after, expected, got, tolerance)):
        reference = engine._replace(name="executor").run(before, inputs)
        failure = failure_of(before, Expectation(reference.runs[0]), expected, tolerance) if reference.runs else failure
    if failure and len(result.engines) > 1:
        message = f"{engine.title} is no judge, since on this program it {failure}"
        result.warnings.append(Diagnostic("warning", before.location, message))
        result.engines.remove(engine.name)
        return []
    if failure and reference.runs:
        message = f"the executor is the reference, since on this program {engine.title} {failure}"
        warning, expected = Diagnostic("warning", before.location, message), reference
        result.warnings += [] if warning in result.warnings else [warning]
    if expected.failure:
        message = f"cannot compare: on the first program, {engine.title} {expected.failure}"
        raise PirError(before.location, message, remedy="`pirc check FILE --paddle PYTHON` names the op")
    if got.failure:
        return [Difference("failure", "second", after.location, f"on the second program, {engine.title} {got.failure}")]

    def again(given: dict[str, Any]) -> list[Any] | None:
        model = before.clone()
        model.weights = Weights({name: given[name] for name in before.weights or ()})
        return next(iter(engine.run(model, given).runs), None)

    noise = lazy_noise(before, inputs, expected.runs[0], again)
    if not (differing := _run_differences(after, expected, got, tolerance, noise)):
        note_agreement(result, after, Expectation(expected.runs[0]), got)
    return differing


def _compared_in_interpreter(first: AnalysisContext, second: AnalysisContext, options: CheckOptions) -> Comparison:
    """Look for inputs on which the programs differ, so that Paddle can try them.

    The interpreter is quick enough to try ties, extreme numbers and other sizes, and can recognise rounding errors.
    """
    try:
        return compare(first, second, options)
    except PirError:
        return Comparison()


def with_borrowed_weights(side: AnalysisContext, other: AnalysisContext, inputs: dict[str, Any]) -> dict[str, Any]:
    """Return one side's inputs. Printed text has no weights, so it takes those of the model it is compared with."""
    is_printed = side.program.saved is None
    return {**(other.program.weights or {}), **inputs} if is_printed else inputs


def _fetch_shapes_only(model: Program, subject: AnalysisContext) -> None:
    """An export in the no-need-buffer set may be overwritten, so it is fetched as zeros of its shape."""
    names = subject.no_need_buffer.intersection(map(port_name, subject.program.find(SHADOW_OUTPUT)))
    build = Builder(model, subject.table)
    for fetch in [op for op in model.find(FETCH) if port_name(op) in names]:
        value, zero = fetch.operand(0), build.full(0)
        assert isinstance(value.type, TensorType)
        attrs = {"dtype": value.type.dtype, "place": Place("undefined", 0)}
        blank = build.op("pd_op.full_like", [value, zero], [value.type], attrs)
        for op in zero, blank:
            model.block.insert_before(fetch, op)
        fetch.set_operand(0, blank.result)


def _interface_differences(before: Program, after: Program) -> list[Difference]:
    old, new = output_names(before), output_names(after)
    if old == new:
        return []
    return [Difference("output", "", after.location, f"the outputs are {new}, and {old} in the first program")]


def _run_differences(
    model: Program,
    expected: Outcome,
    got: Outcome,
    tolerance: Tolerance,
    noise: Callable[[], Mapping[int, float]] = dict,
) -> list[Difference]:
    """Compare the runs in pairs, since a model may draw random numbers or update its parameters."""
    for run, outputs in enumerate(got.runs):
        wanted = expected.runs[min(run, len(expected.runs) - 1)]
        if found := differences(
            model, Expectation(wanted, noise=noise), Outcome([*[wanted] * run, outputs]), tolerance
        ):
            return found
    return []
