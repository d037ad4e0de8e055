"""Compares training steps by the updates that they make.

An error that is large relative to the update is still small relative to the weight, and would be missed there.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs
from pirc.analysis.training import updates
from pirc.check.rounding import MARGIN, PERTURBED_RUNS, movement
from pirc.engines.packing import output_names
from pirc.interp.storage import describe
from pirc.ir import DType, Program
from pirc.ops.builder import Builder
from pirc.ops.ports import fetch_op, number_fetches

# Two units in the last place, which is what storing an updated number may cost.
_LAST_DIGITS = {DType.FLOAT16: 2**-9, DType.BFLOAT16: 2**-6, DType.FLOAT32: 2**-22, DType.FLOAT64: 2**-51}
_PERTURBATIONS = {"float16": 2**-10, "float32": 2**-20, "float64": 2**-23}
_FETCH_PREFIX = "update of '"


def changes(start: Any, expected: Any, got: Any, dtype: DType) -> tuple[Any, Any]:
    """Return what each of two runs added to a tensor. Differences in the tensor's last digit are left out."""
    if dtype not in _LAST_DIGITS or not describe(start) == describe(expected) == describe(got):
        return expected, got
    with np.errstate(all="ignore"):
        is_rounding = np.abs(got - expected) <= _LAST_DIGITS[dtype] * np.abs(expected)
        return np.asarray(expected - start), np.asarray(np.where(is_rounding, expected, got) - start)


def fetch_updates(*models: Program) -> None:
    """Add an output to each training step for each input that any of them updates. It holds the update."""
    contexts = list(map(AnalysisContext, models))
    found = list(map(updates, contexts))
    inputs = [{port.name: port.value for port in program_inputs(model)} for model in models]
    names = sorted({name for each in found for name in each if all(name in ports for ports in inputs)})
    for context, updated, ports in zip(contexts, found, inputs, strict=True):
        model, build = context.program, Builder(context.program, context.table)
        for name in names:
            before, after = updated.get(name) or (ports[name], ports[name])
            assert before.op is not None
            copy = build.op("pd_op.assign", [before], [before.type])
            change = build.op("pd_op.subtract", [after, copy], [before.type])
            model.block.insert_before(before.op.next, copy)
            model.block.append(change)
            model.block.append(fetch := fetch_op(build, f"{_FETCH_PREFIX}{name}'", change.result))
            copy.line = change.line = fetch.line = (after.op or before.op).line
        if names:
            number_fetches(model, build)


def subject_of(output_name: str) -> tuple[Literal["input", "output"], str]:
    """What an output stands for: itself, or the input whose update it is."""
    name = output_name.removeprefix(_FETCH_PREFIX)
    return ("output", name) if name == output_name else ("input", name[:-1])


def update_indices(model: Program) -> list[int]:
    """Which outputs `fetch_updates` added."""
    return [index for index, name in enumerate(output_names(model)) if name.startswith(_FETCH_PREFIX)]


def update_noise(
    run: Callable[[dict[str, Any]], list[Any] | None],
    inputs: Mapping[str, Any],
    outputs: list[Any],
    indices: Iterable[int],
) -> dict[int, float]:
    """The error in each of these outputs that rounding explains, found by running again on perturbed inputs.

    Adam takes a full step even where the gradient is only rounding error, so no fixed tolerance would do.
    """
    noise = dict.fromkeys(indices, 0.0)
    for number in range(PERTURBED_RUNS):
        random, sign = np.random.default_rng(number // 2), -1 if number % 2 else 1
        if again := run({name: _perturbed(inputs[name], random, sign) for name in sorted(inputs)}):
            noise = {index: max(most, MARGIN * movement(outputs[index], again[index])) for index, most in noise.items()}
    return noise


def _perturbed(array: Any, random: np.random.Generator, sign: int) -> Any:
    # A lone number is a setting, such as a rate or a count of steps.
    if not isinstance(array, np.ndarray) or array.dtype.name not in _PERTURBATIONS or array.size == 1:
        return array
    return (array * (1 + sign * _PERTURBATIONS[array.dtype.name] * random.choice([-1, 1], array.shape))).astype(
        array.dtype
    )
