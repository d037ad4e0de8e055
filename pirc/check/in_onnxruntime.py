"""Compares an ONNX file, as ONNX Runtime runs it, with a program in the interpreter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.check.expectations import (
    Expectation,
    differences,
    interpreted,
    note_agreement,
    random_outputs_warning,
    require_informative,
)
from pirc.check.near_ties import DecisionLog, DecisionReplay, decides
from pirc.check.onnx_tracing import Tensors, first_divergence, op_of_failure
from pirc.check.results import Comparison, Difference, quoted
from pirc.check.rounding import MARGIN, MOST_AMPLIFICATION, PERTURBED_RUNS, Perturber, movement
from pirc.check.seeding import Seeder
from pirc.check.sizes import Sizes
from pirc.check.tolerance import Tolerance
from pirc.engines.client import Outcome
from pirc.engines.onnxruntime import OnnxFile, RuntimeFailure
from pirc.engines.packing import feed_of, output_names, packed
from pirc.errors import Diagnostic, PirError
from pirc.interp.call import OpFailure
from pirc.interp.interpreter import Interpreter, RunError
from pirc.interp.observer import Observer
from pirc.ir import Operation, Program
from pirc.ops.structure import FETCH

# The seeder's trials that have ordinary numbers: at the usual sizes, and then at smaller and at larger ones.
_TRIALS = (0, 1, 2, 5, 6)
_MOST_ROUNDING = Tolerance(rtol=MOST_AMPLIFICATION * 1e-3)
_ONE_SAMPLE = 9  # only its sizes are taken


def compare_with_onnx(subject: AnalysisContext, file: OnnxFile, options: CheckOptions) -> Comparison:
    """Run both on the same inputs, and compare their outputs.

    Raises PirError if the interpreter cannot run the program, and Inconclusive if nothing was compared.
    """
    model, result = packed(subject, options.inputs), Comparison(engines=["onnxruntime"], judge=file.title)
    interpreter = Interpreter(model)
    result.differences = list(_interface_differences(model, interpreter, file))
    seeder = Seeder([interpreter], options.inputs, options.limits, options.seed, options.dynamic_size)
    for inputs, expected in () if result.differences else _trials(model, seeder, options):
        result.trials, result.inputs = result.trials + 1, inputs
        if found := _trial(result, interpreter, file, inputs, expected, options):
            sizes = seeder.in_words(inputs)
            result.differences = [replace(each, message=each.message + sizes) for each in found]
            return result
        result.warnings += [each for each in random_outputs_warning(model, expected) if each not in result.warnings]
    if not result.differences:
        require_informative(result, model)
        if unseen := [name for name in file.output_names if ("output", name) not in result.compared]:
            message = f"no number was compared, since it was always empty, random, NaN or infinite: {quoted(unseen)}"
            result.warnings.append(Diagnostic("warning", model.location, message, "give real inputs with --inputs"))
    return result


def _interface_differences(model: Program, interpreter: Interpreter, file: OnnxFile) -> Iterator[Difference]:
    names = output_names(model)
    if names != file.output_names:
        yield Difference("output", "", file.place, f"the outputs are {file.output_names}, and {names} in the program")
    known = {port.name for port in interpreter.ports if port.name not in (model.weights or ())}
    for name in (name for name in file.input_names if name not in known):
        yield Difference("input", name, file.place, f"only the ONNX file has the input '{name}'")


def _trials(model: Program, seeder: Seeder, options: CheckOptions) -> Iterator[tuple[dict[str, Any], Expectation]]:
    """Yield inputs with the interpreter's outputs. Sizes at which the program fails are skipped."""

    def attempt(generated: dict[str, Any]) -> tuple[dict[str, Any], Expectation]:
        inputs = generated | dict(options.inputs)
        return inputs, interpreted(model, inputs, options)

    try:
        yield seeder.first_run(attempt)
    except RunError as error:
        error.diagnostics += seeder.blame()
        raise
    if not seeder.ports:
        return
    plans: list[tuple[int, Sizes | None]] = [(trial, None) for trial in _TRIALS[1:]]
    if seeder.is_resized(_ONE_SAMPLE):
        small = seeder.inputs(_ONE_SAMPLE, resizes=True)
        plans.append((0, {(name, axis): size for name in small for axis, size in enumerate(np.shape(small[name]))}))
    plans += [(0, sizes) for sizes in seeder.size_trials().sizes]
    more = range((options.trials or 0) - len(plans))
    plans += [(12 * (1 + step // len(_TRIALS)) + _TRIALS[step % len(_TRIALS)], None) for step in more]
    for trial, sizes in plans[: options.trials and options.trials - 1]:
        with suppress(RunError):
            yield attempt(seeder.inputs(trial, seeder.is_resized(trial), sizes))


def _trial(
    result: Comparison,
    interpreter: Interpreter,
    file: OnnxFile,
    inputs: dict[str, Any],
    expected: Expectation,
    options: CheckOptions,
) -> list[Difference]:
    model = interpreter.program
    feed = feed_of(model, inputs)
    try:
        outcome = Outcome([file.run(feed)])
    except RuntimeFailure as failure:
        cause = op_of_failure(model, file, str(failure))
        return [Difference("failure", "second", file.place, f"{file.title} {failure}", cause=cause)]
    found = differences(model, expected, outcome, options.tolerance)
    if not found or _is_rounding(interpreter, inputs, expected, outcome, options):
        note_agreement(result, model, expected, outcome)
        return []
    try:
        tensors = Tensors(file, feed)
        if tipped := _tipped_op(interpreter, file, tensors, inputs, options):
            message = f"rounding decides a near tie in {tipped.name}, so both sides were made to break it the same way"
            note, result.has_near_ties = Diagnostic("note", model.locate(tipped), message), True
            result.warnings += [] if note in result.warnings else [note]
            result.compared.update(("output", name) for name in file.output_names)
            return []
    except RuntimeFailure:
        return found
    if not differences(model, expected, Outcome([tensors.outputs]), options.tolerance):
        cause = Diagnostic(
            "note", file.place, "each node is right by itself, so the fault is in ONNX Runtime's fusions"
        )
    else:
        cause = first_divergence(interpreter, inputs, options.limits, tensors, found[0].name)
    return [replace(found[0], cause=cause), *found[1:]]


def _outputs(
    interpreter: Interpreter, inputs: Mapping[str, Any], options: CheckOptions, observer: Observer
) -> list[Any]:
    done = interpreter.run(inputs, limits=options.limits, observer=observer, tolerates_types=True)
    return [done.outputs[interpreter.output_names[op]] for op in interpreter.program.find(FETCH)]


def _is_rounding(
    interpreter: Interpreter, inputs: Mapping[str, Any], expected: Expectation, outcome: Outcome, options: CheckOptions
) -> bool:
    """Whether the errors are small, and no larger than those that perturbing each last digit causes."""
    if options.tolerance != Tolerance() or differences(interpreter.program, expected, outcome, _MOST_ROUNDING):
        return False
    try:
        runs = [_outputs(interpreter, inputs, options, Perturber(interpreter, run)) for run in range(PERTURBED_RUNS)]
    except RunError:
        return False
    return all(
        movement(wanted, got) <= MARGIN * max(movement(wanted, run[index]) for run in runs)
        for index, (wanted, got) in enumerate(zip(expected.outputs, outcome.runs[0], strict=True))
        if index not in expected.random_indices and wanted.dtype.kind == "f"
    )


class _Borrower(Observer):
    """Gives each deciding op the floats that ONNX Runtime had, in place of its own."""

    def __init__(self, interpreter: Interpreter, tensors: Tensors, options: CheckOptions) -> None:
        self.names: set[str] = set()
        self._log, self._tensors = DecisionLog(), tensors
        self.replay = DecisionReplay(self._log, interpreter, options.tolerance)

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        if decides(op):
            is_float = [isinstance(each, np.ndarray) and each.dtype.kind == "f" for each in operands]
            names = [self._tensors.like(each) if flag else None for each, flag in zip(operands, is_float, strict=True)]
            self.names.update(filter(None, names))
            pairs = zip(names, operands, strict=True)
            self._log.operands[op.name] = [
                [name and self._tensors.arrays[name].reshape(own.shape) for name, own in pairs]
            ]
            self.replay.before(op, operands)


def _tipped_op(
    interpreter: Interpreter, file: OnnxFile, tensors: Tensors, inputs: Mapping[str, Any], options: CheckOptions
) -> Operation | None:
    """The op that breaks a near tie, if the outputs agree once the interpreter decides on the file's numbers."""
    model = interpreter.program

    try:
        _outputs(interpreter, inputs, options, finder := _Borrower(interpreter, tensors, options))
        if not finder.names:
            return None
        # Fused nodes round in another way, so only the tensors that are decided on may be kept from fusing.
        fused = Tensors(file, feed_of(model, inputs), finder.names)
        outputs = _outputs(interpreter, inputs, options, borrower := _Borrower(interpreter, fused, options))
    except (PirError, OpFailure):
        return None
    is_right = not differences(model, Expectation(outputs), Outcome([fused.outputs]), options.tolerance)
    return borrower.replay.replayed[0] if is_right and borrower.replay.replayed else None
