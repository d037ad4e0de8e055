"""Compares the outputs of another engine, such as Paddle or ONNX Runtime, with those that are expected."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pirc.check.equivalence import CheckOptions
from pirc.check.evidence import element_in_words
from pirc.check.results import Comparison, Difference, Inconclusive
from pirc.check.tolerance import Tolerance
from pirc.check.updates import subject_of, update_indices, update_noise
from pirc.engines.client import Outcome
from pirc.engines.packing import output_names
from pirc.errors import Diagnostic, counted
from pirc.interp.interpreter import Interpreter
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import describe, is_unchanged
from pirc.ir import DType, Program, TensorType
from pirc.ops.structure import FETCH

# Two engines share no kernel, so they differ by more than two runs of one do.
_RTOL = {DType.FLOAT16: 1e-2, DType.BFLOAT16: 5e-2, DType.FLOAT64: 1e-5, DType.COMPLEX128: 1e-5}
_USUAL_RTOL = 1e-3
_LEAST_SCALE = 1e-3  # a tensor that is zero in exact arithmetic holds only rounding noise
_OUTLIER_RATIO = 1e3


@dataclass
class Expectation:
    """The right outputs of a packed model, in order."""

    outputs: list[Any]
    random_indices: Collection[int] = ()  # only the shape of such an output is compared
    # For a training step: the error that rounding explains in each update, by index. It costs several runs.
    noise: Callable[[], Mapping[int, float]] = dict


def interpreted(model: Program, inputs: Mapping[str, Any], options: CheckOptions) -> Expectation:
    """Run a model in the interpreter, and return the outputs that another engine should give.

    Paddle draws other random numbers, even from a fixed seed. So runs with other seeds find the outputs that depend on
    them.
    """
    interpreter = Interpreter(model)

    def outputs(streams: RandomStreams, given: Mapping[str, Any] = inputs) -> list[Any]:
        run = interpreter.run(given, limits=options.limits, streams=streams, tolerates_types=True)
        return [run.outputs[interpreter.output_names[op]] for op in model.find(FETCH)]

    first = outputs(streams := RandomStreams(options.seed, overrides_seeds=True))
    noise = lazy_noise(
        model, inputs, first, lambda given: outputs(RandomStreams(options.seed, overrides_seeds=True), given)
    )
    if not streams.has_drawn:
        return Expectation(first, noise=noise)
    others = [outputs(RandomStreams(options.seed + step, overrides_seeds=True)) for step in (1, 2, 3)]
    varying = {index for other in others for index, array in enumerate(first) if not is_unchanged(array, other[index])}
    return Expectation(first, varying, noise)


def lazy_noise(
    model: Program, inputs: Mapping[str, Any], outputs: list[Any], run: Callable[[dict[str, Any]], list[Any] | None]
) -> Callable[[], Mapping[int, float]]:
    """Return a function that measures the rounding error of each update. That takes several runs, so it is put off."""
    return cache(lambda: update_noise(run, {**(model.weights or {}), **inputs}, outputs, update_indices(model)))


def tolerance_between_engines(
    expected: Any, dtype: DType, given: Tolerance, least_scale: float = _LEAST_SCALE
) -> tuple[float, float]:
    """Return rtol and atol. The scale is the largest magnitude, leaving out outliers such as a mask of -1e9."""
    rtol = _RTOL.get(dtype, _USUAL_RTOL) if given.rtol is None else given.rtol
    if given.atol is not None:
        return rtol, given.atol
    magnitudes = np.abs(expected[np.isfinite(expected) & (expected != 0)]).astype(np.float64)
    if not magnitudes.size:
        return rtol, rtol * least_scale
    scale = magnitudes[magnitudes <= _OUTLIER_RATIO * np.quantile(magnitudes, 0.25)].max()
    return rtol, rtol * max(float(scale), least_scale)


def fetched_dtypes(model: Program) -> list[DType]:
    """The declared dtype of each output, in order."""
    types = [op.operand(0).type for op in model.find(FETCH)]
    return [type.dtype if isinstance(type, TensorType) else DType.UNDEFINED for type in types]


def _gap_in_words(expected: Any, got: Any, dtype: DType, tolerance: Tolerance, is_random: bool = False) -> str | None:
    if describe(expected) != describe(got):
        return f"is {describe(got)}, not {describe(expected)}"
    if is_random:
        return None
    with np.errstate(all="ignore"):
        differs = expected != got
        if expected.dtype.kind in "fc":
            rtol, atol = tolerance_between_engines(expected, dtype, tolerance)
            differs = ~np.isclose(got, expected, rtol, atol, equal_nan=True)
        if not differs.any():
            return None
        errors = np.nan_to_num(np.abs(got.astype(complex) - expected.astype(complex)), nan=np.inf)
    index = np.unravel_index(np.where(differs, errors, -1).argmax(), expected.shape)
    extent = f"{differs.sum():,} of {counted(got.size, 'element')}"
    return f"differs in {extent}: {element_in_words(expected, got, index)}"


def _update_gap(expected: Expectation, index: int, got: Any, dtype: DType, tolerance: Tolerance) -> str | None:
    """Compare an update relative to its own size, however small, and allow for the error that rounding explains."""
    wanted = expected.outputs[index]
    rtol, atol = tolerance_between_engines(wanted, dtype, tolerance, least_scale=0)
    words = _gap_in_words(wanted, got, dtype, Tolerance(rtol, atol))
    if words is None or tolerance != Tolerance():
        return words
    return _gap_in_words(wanted, got, dtype, Tolerance(rtol, atol + expected.noise().get(index, 0)))


def differences(model: Program, expected: Expectation, outcome: Outcome, tolerance: Tolerance) -> list[Difference]:
    """Compare an engine's runs with the expected outputs, and return the differences of the first run that has any."""
    ports = list(zip(model.find(FETCH), output_names(model), fetched_dtypes(model), strict=True))
    for run, outputs in enumerate(outcome.runs):
        if len(outputs) != len(ports):
            message = f"there are {counted(len(outputs), 'output')}, not {len(ports)}"
            return [Difference("output", "", model.location, message)]
        found, updated = [], set(update_indices(model)).difference(expected.random_indices)
        for index, (fetch, name, dtype) in enumerate(ports):
            is_random = index in expected.random_indices
            if index in updated:
                if words := _update_gap(expected, index, outputs[index], dtype, tolerance):
                    found.append(Difference(*subject_of(name), model.locate(fetch.operand(0)), f"the {name} {words}"))
            elif words := _gap_in_words(expected.outputs[index], outputs[index], dtype, tolerance, is_random):
                message = f"{'in the second run, ' * bool(run)}output '{name}' {words}"
                found.append(Difference("output", name, model.locate(fetch.operand(0)), message))
        if found:
            return found
    return []


def note_agreement(result: Comparison, model: Program, expected: Expectation, outcome: Outcome) -> None:
    """Record which outputs were compared, and the largest error among them."""
    for index, name in enumerate(output_names(model)):
        want, got = expected.outputs[index], outcome.runs[0][index]
        if (finite := np.isfinite(want)).any() and index not in expected.random_indices:
            result.compared.add(subject_of(name))
            error = np.abs(want[finite].astype(complex) - got[finite]).max()
            result.largest_error = max(result.largest_error, float(error))


def require_informative(result: Comparison, program: Program) -> None:
    """Raise Inconclusive if no output had numbers to compare."""
    if not result.compared:
        message = "nothing was compared: every output is empty, random, NaN or infinite"
        raise Inconclusive(
            program.location, message, remedy="give real inputs with --inputs, or name a value with --output"
        )


def random_outputs_warning(model: Program, expected: Expectation) -> list[Diagnostic]:
    """A warning that names the outputs of which only the shape is compared, if there are any."""
    names = [repr(name) for index, name in enumerate(output_names(model)) if index in expected.random_indices]
    message = f"only the shape is compared of what depends on random numbers: {', '.join(names[:5])}"
    return [Diagnostic("warning", model.location, message)] if names else []
