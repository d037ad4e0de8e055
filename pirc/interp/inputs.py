"""Checking the arrays that a caller gives against what a program declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import Input, program_inputs
from pirc.errors import Diagnostic, Location, PirError, counted, suggestion
from pirc.interp.storage import NUMPY_DTYPES, Stack, converted, describe, has_shape, is_held
from pirc.ir import OUTLET_TYPE, STACK_TYPE, DType, Program, ShapedType, Type, VectorType
from pirc.ops.registry import base_name
from pirc.ops.structure import CONSTANT, port_name
from pirc.saved import bfloat16

_DROPOUT_STATE = ("pd_op.rnn", 4)
_LISTING_WIDTH = 320
_HOW_TO_GIVE = "give an .npz file with --inputs, or have them generated with --random-inputs"


def input_ports(program: Program) -> list[Input]:
    """The inputs, and the constants that Paddle's folding leaves among a model's weights."""
    constants = [Input(port_name(op), op.result, "parameter") for op in program.find(CONSTANT)]
    return program_inputs(program) + constants


def is_needed(port: Input, context: AnalysisContext) -> bool:
    """Whether running the program needs a value for this input."""
    # A recurrent layer's dropout state is cuDNN's scratch space, and an export holds no tensor for it.
    is_read = any((base_name(user.name), slot) != _DROPOUT_STATE for user, slot in port.value.uses)
    return is_read or port.value in context.unnamed_outputs


def _accepted(given: Any, declared: Type) -> Any:
    """The content in its declared type. Raises ValueError, with words to follow the input's name."""
    if isinstance(declared, VectorType):
        if not isinstance(given, list) or len(given) != len(declared.items):
            raise ValueError(f"must be a list of {counted(len(declared.items), 'tensor')}")
        return list(map(_accepted, given, declared.items))
    if declared in (STACK_TYPE, OUTLET_TYPE) and not isinstance(given, Stack):
        raise ValueError("must be a stack that the forward program filled")
    if not isinstance(declared, ShapedType):
        return given
    if not is_held(declared):
        raise ValueError(f"is declared {declared}, whose elements NumPy cannot hold")
    array, held = np.asarray(given), NUMPY_DTYPES[declared.dtype]
    if declared.dtype is DType.BFLOAT16 and array.dtype == np.uint16:
        array = bfloat16.from_bits(array)
    are_integers = array.dtype.kind in "iu" and held.kind in "iu"
    if not has_shape(array.shape, declared.shape) or not (are_integers or np.can_cast(array.dtype, held, "same_kind")):
        raise ValueError(f"is {describe(array)}, but is declared {declared}")
    accepted = converted(array, declared.dtype)
    if are_integers and array.dtype != held and not np.array_equal(accepted, array):
        raise ValueError(f"has numbers that do not fit {declared.dtype}")
    return accepted


def accept_inputs(context: AnalysisContext, ports: list[Input], given: Mapping[str, Any]) -> dict[str, Any]:
    """What each input is to hold: the given array, or else the model's weight. Raises all the faults together."""
    program, weights = context.program, context.program.weights or {}
    accepted: dict[str, Any] = {}
    faults: dict[str, Diagnostic] = {}
    missing: dict[str, Input] = {}
    for port in ports:
        source = given if port.name in given else weights if port.kind == "parameter" else {}
        if port.name in source:
            try:
                accepted[port.name] = _accepted(source[port.name], port.value.type)
            except ValueError as fault:
                faults[port.name] = Diagnostic("error", program.locate(port.value), f"input '{port.name}' {fault}")
        elif is_needed(port, context):
            missing.setdefault(port.name, port)
    errors = list(faults.values())
    if missing:
        first = next(iter(missing.values()))
        names = [f"'{name}'" + (f" ({port.value.type})" if len(missing) < 6 else "") for name, port in missing.items()]
        remedy = suggestion(first.name, given.keys() - {port.name for port in ports})
        errors[:0] = listing("no value is given for", names, program.locate(first.value), remedy or _HOW_TO_GIVE)
    if errors:
        raise PirError.of(errors)
    return accepted


def listing(opening: str, names: list[str], place: Location, remedy: str | None = None) -> list[Diagnostic]:
    """Make an error that lists all these names. It continues in notes if one line would be too long."""
    lines: list[list[str]] = [[]]
    for name in names:
        if sum(map(len, lines[-1])) + 2 * len(lines[-1]) + len(name) > _LISTING_WIDTH and lines[-1]:
            lines.append([])
        lines[-1].append(name)
    first, *rest = map(", ".join, lines)
    notes = [Diagnostic("note", None, f"nor for {line}") for line in rest]
    return [Diagnostic("error", place, f"{opening} {first}", remedy), *notes]
