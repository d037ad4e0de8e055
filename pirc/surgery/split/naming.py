"""Infers the parts of a whole program from the names that Paddle gives its exports.

forward ops, exports `output_*`, seeds, exports `grad_input_*`, backward ops, exports `grad_output_*`

An export of a value that has a name already takes that name instead, so position counts as much as the name. The
exports `preserved_*` are Paddle's bookkeeping across its passes, and stand anywhere among these.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pirc.errors import PirError
from pirc.ir import Operation, Program, ShapedType, Value
from pirc.ir.types import may_be_same_shape
from pirc.ops.structure import FED_INPUTS, PARAMETERS, SHADOW_OUTPUT, port_name, result_flag
from pirc.surgery.split.parts import Gradient, Parts, numbered_gradients, own_name


def parts_from_names(program: Program) -> Parts:
    """Find the forward and backward parts from the names of Paddle's exports."""
    places = [index for index, op in enumerate(program.block) if not _is_bookkeeping(op)]
    ops = [op for op in program.block if not _is_bookkeeping(op)]
    exports = {index: port_name(op) for index, op in enumerate(ops) if op.name == SHADOW_OUTPUT}
    seeds = _seed_exports(exports)
    output_exports = [index for index in exports if not seeds or index < seeds.start]
    if not seeds or not output_exports:
        is_named = any(re.fullmatch(r"output_\d+", exports[index]) for index in output_exports)
        found = {"the outputs (output_N)": is_named, "the seeds (grad_input_N)": bool(seeds)}
        raise _unknown_parts(program, " or ".join(part for part, is_found in found.items() if not is_found))
    backward = range(seeds.stop, _first_gradient_export(exports, seeds.stop, len(ops)))
    gradient_exports = [ops[index] for index in exports if index >= backward.stop and ops[index].inputs]
    if backward and not gradient_exports:
        raise _unknown_parts(program, "the gradients (grad_output_N)")

    forward = range(output_exports[-1] + 1)
    inputs = [op.result for op in ops[: forward.stop] if op.name in FED_INPUTS and op.results]
    params = [op.result for op in ops[: forward.stop] if op.name in PARAMETERS and op.results]
    params.sort(key=lambda value: own_name(value) or "")
    outputs = [value for index in output_exports for value in ops[index].inputs]
    output_grads = [ops[index].operands[0] for index in seeds]
    seeded = [output for output, seed in zip(outputs, output_grads, strict=False) if seed is not None]
    gradients = _gradients(gradient_exports, inputs, params, _reached(ops[: forward.stop], seeded))
    places.append(places[-1] + 1)
    forward, backward = (range(places[part.start], places[part.stop]) for part in (forward, backward))
    return Parts(forward, backward, inputs + params, outputs, output_grads, gradients)


def _is_bookkeeping(op: Operation) -> bool:
    return op.name == SHADOW_OUTPUT and bool(re.fullmatch(r"preserved_(index|value)_\d+", port_name(op)))


def _unknown_parts(program: Program, what: str) -> PirError:
    message = f"cannot tell the program's parts: no builtin.shadow_output names {what}"
    return PirError(program.location, message, remedy="state the parts with --spec")


def _seed_exports(exports: dict[int, str]) -> range:
    """Find the exports of the seeds. A seed that is also a gradient is exported twice, so a repeat ends the run."""
    names = {index: name for index, name in exports.items() if re.fullmatch(r"grad_input_\d+", name)}
    start, seen = min(names, default=0), set[str]()
    while (name := names.get(start + len(seen))) is not None and name not in seen:
        seen.add(name)
    return range(start, start + len(seen))


def _first_gradient_export(exports: dict[int, str], start: int, op_count: int) -> int:
    named = (index for index, name in exports.items() if index >= start and re.fullmatch(r"grad_output_\d+", name))
    first = next(named, op_count)
    while first > start and first - 1 in exports:
        first -= 1
    return first


def _carries_gradient(value: Value) -> bool:
    return not result_flag(value, "stop_gradient")


def _reached(ops: Sequence[Operation], outputs: Iterable[Value]) -> set[Value]:
    """The values to which a gradient can flow back from these outputs. An op with regions counts as one."""
    reached = set(outputs)
    for op in reversed(ops):
        if not reached.isdisjoint(op.results):
            used = [value for inner in op.walk() for value in inner.inputs] if op.regions else op.inputs
            reached.update(filter(_carries_gradient, used))
    return reached


def _gradients(
    exports: list[Operation], inputs: list[Value], params: list[Value], reached: set[Value]
) -> list[Gradient]:
    """Infer which input or parameter each gradient belongs to. Paddle exports them in order, inputs first."""
    values = [op.inputs[0] for op in exports]
    trainable = list(filter(_carries_gradient, inputs + params))
    for candidates in ([source for source in trainable if source in reached], trainable):
        owners = _first_fit(values, candidates)
        if owners is not None and owners[::-1] == _first_fit(values[::-1], candidates[::-1]):
            by_owner = dict(zip(owners, values, strict=True))
            return [
                *numbered_gradients("input_grad", inputs, map(by_owner.get, inputs)),
                *numbered_gradients("param_grad", params, map(by_owner.get, params)),
            ]
    return [Gradient(port_name(op), value, None) for op, value in zip(exports, values, strict=True)]


def _first_fit(gradients: list[Value], candidates: list[Value]) -> list[Value] | None:
    """For each gradient in turn, the next candidate of its shape; None if they run out."""
    remaining, owners = iter(candidates), []
    for gradient in gradients:
        owner = next((candidate for candidate in remaining if _may_be_alike(gradient, candidate)), None)
        if owner is None:
            return None
        owners.append(owner)
    return owners


def _may_be_alike(first: Value, second: Value) -> bool:
    a, b = first.type, second.type
    if not (isinstance(a, ShapedType) and isinstance(b, ShapedType)):
        return a is b
    return may_be_same_shape(a.shape, b.shape)
