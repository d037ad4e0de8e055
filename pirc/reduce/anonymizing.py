"""Puts generated numbers in place of the user's weights and inputs, since a reproducer is made to be posted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pirc.check.equivalence import CheckOptions
from pirc.check.in_paddle import trial_inputs
from pirc.check.seeding import SPREAD_COUNT
from pirc.errors import PirError
from pirc.interp.inputs import input_ports
from pirc.ir import Operation, Program, Value
from pirc.ops.structure import COMBINE
from pirc.reduce.case import Case, Judge
from pirc.saved.records import node_of

_MOST_AXES = 18  # an integer tensor with more elements is no list of sizes or paddings
_MOST_SETTINGS = 8  # a constant with more elements is data


def with_generated_values(case: Case, judge: Judge, options: CheckOptions) -> Case | None:
    """Return the case with generated numbers on which it still fails, or None if pirc finds none."""
    with suppress(PirError):
        return next(filter(judge.still_fails, _candidates(case, options)), None)
    return None


def _candidates(case: Case, options: CheckOptions) -> Iterator[Case]:
    weights = case.program.weights or {}
    own = {port.name: case.inputs.get(port.name, weights.get(port.name)) for port in input_ports(case.program)}
    settings = {port.name for port in input_ports(case.program) if _is_setting(port.value, own[port.name], case)}
    kept = {name: own[name] for name in settings}
    bare, _ = case.copy()
    bare.program.weights = None
    trials: Iterable[dict[str, Any]] = [{}] * SPREAD_COUNT
    if any(array is not None for array in own.values()):
        trials = trial_inputs([bare.context], replace(options, inputs=kept, trials=2 * SPREAD_COUNT, dynamic_size=None))
    for trial, generated in enumerate(trials):
        # The fault may depend on the sizes, which are no secret.
        arrays = {name: _resized(generated.get(name), array) for name, array in own.items() if array is not None}
        candidate, _ = case.copy()
        candidate.inputs = {name: array for name, array in arrays.items() if name in case.inputs}
        if candidate.program.weights is not None:
            candidate.program.weights.update({name: array for name, array in arrays.items() if name in weights})
        _generate_constants(candidate, np.random.default_rng([options.seed, trial]))
        _drop_call_stacks(candidate.program)
        yield candidate


def _is_setting(value: Value, array: Any, case: Case) -> bool:
    """Whether the input is a few integers that every user takes as axes or sizes. Those are kept."""

    def is_attribute(each: Value) -> bool:
        return bool(each.uses) and all(
            is_attribute(user.result)
            if user.name == COMBINE
            else (facts := case.context.table.facts(user)) is not None and slot in facts.mutable_attributes
            for user, slot in each.uses
        )

    return (
        isinstance(array, np.ndarray) and array.dtype.kind == "i" and array.size <= _MOST_AXES and is_attribute(value)
    )


def _resized(generated: Any, like: Any) -> Any:
    if isinstance(like, list):
        return list(map(_resized, generated or [None] * len(like), like))
    return np.zeros_like(like) if generated is None else np.resize(generated, like.shape).astype(like.dtype)


def float_tables(program: Program) -> list[Operation]:
    """List the ops that hold a table of floats. A tensor that the model's code made from an array is stored so."""
    return [
        op
        for op in program.find("pd_op.assign_value", "pd_op.assign_value_")
        if type(values := op.attrs.get("values")) is tuple and len(values) > _MOST_SETTINGS
        if op.results and getattr(getattr(op.result.type, "dtype", None), "is_float", False)
    ]


def _generate_constants(case: Case, random: np.random.Generator) -> None:
    for op in float_tables(case.program):
        numbers = (random.integers(1, 256, len(op.attrs["values"])) / 256).tolist()
        op.attrs = op.attrs.updated({"values": case.build.attribute(op.name, "values", tuple(numbers))})


def _drop_call_stacks(program: Program) -> None:
    """A saved op may record the paths and the source lines of the Python code that made it."""
    for op in program.walk():
        node = node_of(op)
        attributes = [each for each in node.get("A", ()) if not (type(each) is dict and each["N"] == "op_callstack")]
        if len(attributes) < len(node.get("A", ())):
            op.stored = {**node, "A": attributes}
