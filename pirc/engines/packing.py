"""Makes any program one that Paddle can load: inputs are `data`, outputs are `fetch`, and parameters have weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import Input, Output, named_outputs
from pirc.analysis.training import optimizer_ops
from pirc.errors import Diagnostic, PirError, listed
from pirc.interp.inputs import accept_inputs, input_ports, is_needed
from pirc.interp.storage import NUMPY_DTYPES, is_held, sized
from pirc.ir import (
    INLET_TYPE,
    OUTLET_TYPE,
    STACK_TYPE,
    BlockArgument,
    DType,
    Operation,
    Program,
    TensorType,
    Type,
    Value,
    VectorType,
    tensor_type,
    vector_type,
)
from pirc.ops.builder import Builder
from pirc.ops.kernel import is_kernel
from pirc.ops.ports import data_op, fetch_op, number_fetches, parameter_op
from pirc.ops.structure import DATA, FETCH, INPUTS, SPLIT, port_name
from pirc.saved import bfloat16
from pirc.saved.weights import Weights, stored_values

_SET_PARAMETER = "builtin.set_parameter"
_LOWERING_KEYS = ("kernel_key", "kernel_name", "op_name", "origin_id", "is_inplace")


def packed(subject: AnalysisContext, arrays: Mapping[str, Any]) -> Program:
    """Return a copy of the program as a saved model. The arrays that name its parameters become its weights."""
    model = subject.program.clone()
    copies = dict(zip(subject.program.values(), model.values(), strict=True))
    build = Builder(model, subject.table)
    unnamed = [output._replace(value=copies[value]) for value, output in subject.unnamed_outputs.items()]
    weights = _given_weights(subject, arrays)
    if model.saved is None:
        _undo_lowering(model)
    _fetch_outputs(model, build, unnamed)
    # A step keeps its optimiser's state in persistable `data`, which is fed like any other here.
    if model.saved is None or model.block.kwargs or optimizer_ops(subject):
        _declare_inputs(model, build)
    if model.weights is None:
        model.weights = Weights()
    model.weights.update(weights)
    return model


def feed_of(model: Program, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return the array to feed for each `data` op of a packed model. Paddle needs one even for an unused input."""
    stored = stored_values(model)
    ports = [port for port in input_ports(model) if port.name not in stored]
    accepted = accept_inputs(AnalysisContext(model), ports, arrays)
    feed = {}
    for port in ports:
        type = _tensor_type(model, port)
        if not is_held(type):
            raise PirError(
                model.locate(port.value), f"input '{port.name}' is a {type}, whose elements NumPy cannot hold"
            )
        array = accepted[port.name] if port.name in accepted else np.zeros(sized(type, 1), NUMPY_DTYPES[type.dtype])
        # Paddle takes and gives bfloat16 as its bits.
        feed[port.name] = bfloat16.to_bits(array) if type.dtype is DType.BFLOAT16 else array
    return feed


def missing_weights(subject: AnalysisContext, arrays: Mapping[str, Any]) -> list[Input]:
    """List the parameters that the program needs, and that neither it nor the arrays hold."""
    known = {*arrays, *(subject.program.weights or ())}
    ports = [port for port in input_ports(subject.program) if port.kind == "parameter"]
    return [port for port in ports if port.name not in known and is_needed(port, subject)]


def _given_weights(subject: AnalysisContext, arrays: Mapping[str, Any]) -> dict[str, Any]:
    program = subject.program
    if missing := missing_weights(subject, arrays):
        message = f"there are no weights for {listed([repr(port.name) for port in missing])}"
        raise PirError(program.locate(missing[0].value), message, remedy="give them in an .npz file with --inputs")
    ports = [port for port in input_ports(program) if port.kind == "parameter" and port.name in arrays]
    return accept_inputs(subject, ports, arrays)


def _undo_lowering(model: Program) -> None:
    for op in model.walk():
        if op.name in ("pd_op.shadow_feed", "pd_op.shadow_feed_tensors"):
            op.result.replace_uses_with(op.operand(0))
            op.erase()
        elif is_kernel(op):
            op.rename(op.name)
            op.attrs = op.attrs.without(*_LOWERING_KEYS)
    for value in model.values():
        value.type = _without_device(value.type, model.style.tensor_kind)


def _without_device(type: Type, kind: str) -> Type:
    if isinstance(type, VectorType):
        return vector_type(_without_device(item, kind) for item in type.items)
    if isinstance(type, TensorType) and type.kind.endswith("_tensor"):
        return tensor_type(type.shape, type.element, "tensor" if kind.endswith("_tensor") else kind)
    return type


def _fetch_outputs(model: Program, build: Builder, unnamed: list[Output]) -> None:
    """Turn every output into a `fetch`. Those that a saved model has are left as they are, for Paddle to judge."""
    own_fetches = set(model.find(FETCH) if model.saved else ())
    outputs = [*named_outputs(model), *unnamed]
    last_setters = {name: op for name, _, op in outputs if op and op.name == _SET_PARAMETER}
    for name, value, op in outputs:
        if op is not None and op.name == FETCH:
            continue
        if op is not None and not any(result.uses for result in op.results):
            op.erase()
        is_superseded = op is not None and op.name == _SET_PARAMETER and op is not last_setters[name]
        if value.block is model.block and not is_superseded:
            _fetch(model, build, name, value, op.line if op else model.locate(value).line)
    separate_output_names(model, own_fetches)
    number_fetches(model, build)


def _fetch(model: Program, build: Builder, name: str, value: Value, line: int) -> None:
    """Fetch a tensor, or each item of a vector under the name that the interpreter gives it."""
    if isinstance(value.type, VectorType) and value.type.items:
        model.block.append(split := build.op(SPLIT, [value], list(value.type.items)))
        split.line = line
        for item in split.results:
            _fetch(model, build, f"{name}[{item.index}]", item, line)
    elif isinstance(value.type, TensorType):
        model.block.append(fetch := fetch_op(build, name, _with_no_name(model, build, value)))
        fetch.line = line


def _with_no_name(model: Program, build: Builder, value: Value) -> Value:
    """The predictor renames what it fetches, so an input, or a value that is fetched already, needs a copy."""
    if value.op is not None and value.op.name not in INPUTS and all(user.name != FETCH for user in value.users):
        return value
    model.block.append(copy := build.op("pd_op.assign", [value], [value.type]))
    return copy.result


def separate_output_names(model: Program, keeps: Container[Operation] = ()) -> list[Operation]:
    """Rename the second `fetch` of `y` to `y#2`, since Paddle gives one tensor for each name. Returns those renamed."""
    renamed = []
    for fetch, name in zip(model.find(FETCH), distinct_output_names(model), strict=True):
        if name != port_name(fetch) and fetch not in keeps:
            fetch.attrs = fetch.attrs.updated({"name": name})
            renamed.append(fetch)
    return renamed


def unfetched_outputs(subject: AnalysisContext) -> Iterator[Diagnostic]:
    """Warn of each output that `packed` leaves out, such as a tensor array. A stack holds no result, and is skipped."""
    for name, value, op in [*named_outputs(subject.program), *subject.unnamed_outputs.values()]:
        is_fetched = isinstance(value.type, (TensorType, VectorType)) or (op is not None and op.name == FETCH)
        if not is_fetched and value.type not in (STACK_TYPE, INLET_TYPE, OUTLET_TYPE):
            message = f"output '{name}' is left out, since Paddle cannot fetch a {value.type}"
            yield Diagnostic("warning", subject.program.locate(op or value), message)


def _declare_inputs(model: Program, build: Builder) -> None:
    """Replace the inputs with one op for each name, at the top.

    That includes keyword arguments and persistable `data`.
    """
    declared: dict[str, Value] = {}
    anchor = model.block.first
    ports = input_ports(model)
    for port in ports:
        if port.name not in declared and (port.value.uses or (port.value.op and port.value.op.name == DATA)):
            make = parameter_op if port.kind == "parameter" else data_op
            op = make(build, port.name, _tensor_type(model, port))
            op.line = model.locate(port.value).line
            if not isinstance(port.value, BlockArgument):
                op.result.name = port.value.name
            model.block.insert_before(anchor, op)
            declared[port.name] = op.result
    for port in ports:
        if port.value.uses:
            port.value.replace_uses_with(declared[port.name])
        if port.value.op is not None:
            port.value.op.erase()
    model.block.kwargs, model.free_values, model.is_fragment = [], [], False


def _tensor_type(model: Program, port: Input) -> TensorType:
    if not isinstance(port.value.type, TensorType):
        message = f"input '{port.name}' is a {port.value.type}, and a saved model takes only tensors"
        raise PirError(model.locate(port.value), message)
    return port.value.type


def output_names(model: Program) -> list[str]:
    """Return the names of a packed model's outputs, in the order in which Paddle gives them."""
    return [port_name(op) for op in model.find(FETCH)]


def distinct_output_names(model: Program) -> list[str]:
    """Return the names of the outputs as the interpreter has them, where a second `y` is `y#2`."""
    counts, names = Counter[str](), []
    for name in output_names(model):
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return names
