"""Infer the operands that hold axes and window sizes.

A backward program is handed the axes, bounds and window sizes of its forward ops as tensors, and its text does not say
what they hold. Random numbers would not run, so small ones are tried until the op makes the shapes that it declares.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain, combinations, islice, product
from typing import Any

import numpy as np

from pirc.interp.call import Call, Machine, OpFailure, quietly
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import Array
from pirc.interp.storage import NUMPY_DTYPES, sized, tensor_types
from pirc.ir import Operation, ShapedType, Type, Value, VectorType
from pirc.limits import MAX_RANK
from pirc.ops.constants import FULL, FULL_INT_ARRAY

_MOST_TRIES = 400


def _ones(declared: Type, dynamic_size: int) -> Array:
    if isinstance(declared, VectorType):
        return [_ones(item, dynamic_size) for item in declared.items]
    if isinstance(declared, ShapedType):
        return np.ones(sized(declared, dynamic_size), NUMPY_DTYPES[declared.dtype])
    return None


def _candidates(call: Call, slot: int, dynamic_size: int) -> list[Array]:
    """List values to try for an operand: axes, or one small number throughout, then shapes, then mixtures."""
    ones = _ones(call.op.operand(slot).type, dynamic_size)
    values = [*call.op.results, *call.op.inputs]
    shapes = [sized(tensor, dynamic_size) for value in values for tensor in tensor_types(value.type)]
    count, name = ones.size, call.facts.operands[slot]
    if count > 2 * MAX_RANK:  # no attribute has more than two numbers for each axis
        return []
    numbers = list(dict.fromkeys([2, 1, 3, *(size for shape in shapes for size in shape)]))
    lists: Iterator[tuple[int, ...]]
    if name in ("axis", "starts", "strides", "steps"):
        axes = combinations(range(max(map(len, shapes))), count)
        lists = axes if name == "axis" else iter([(int(name != "starts"),) * count])
    else:
        whole_shapes = (shape for shape in shapes if len(shape) == count)
        lists = chain(((number,) * count for number in numbers), whole_shapes, product(numbers, repeat=count))
    return [np.reshape(each, ones.shape).astype(ones.dtype) for each in dict.fromkeys(islice(lists, _MOST_TRIES))]


def _fitting(call: Call, calls: Mapping[Operation, Call], slots: list[int], dynamic_size: int) -> dict[int, Array]:
    operands: list[Any] = [None if value is None else _ones(value.type, dynamic_size) for value in call.op.operands]
    for slot, value in enumerate(call.op.operands):
        # Attributes that the program does make are needed too, to tell whether the rest fit.
        if value is not None and value.op is not None and value.op.name in (FULL, FULL_INT_ARRAY):
            with suppress(OpFailure):  # the run itself will say what is wrong with it
                operands[slot] = calls[value.op]([], Machine())[0]
    for choice in islice(product(*(_candidates(call, slot, dynamic_size) for slot in slots)), _MOST_TRIES):
        chosen = dict(zip(slots, choice, strict=True))
        try:
            call([chosen.get(slot, operand) for slot, operand in enumerate(operands)], Machine())
        except OpFailure:
            continue
        return chosen
    return {}


def fitting_attribute_inputs(interpreter: Interpreter, names: Collection[str], dynamic_size: int) -> dict[str, Array]:
    """Values for those of the named inputs that some op takes as an integer attribute."""
    open_ports: dict[Value | None, str] = {
        port.value: port.name
        for port in interpreter.ports
        if port.name in names and isinstance(port.value.type, ShapedType) and port.value.type.dtype.is_integer
    }
    found: dict[str, Array] = {}
    for op, call in interpreter.calls.items():
        # Lowering puts a `shadow_feed` between an input and its users.
        if op.name == "pd_op.shadow_feed" and op.operands[0] in open_ports:
            open_ports[op.result] = open_ports[op.operands[0]]
        slots = [slot for slot in sorted(call.facts.mutable_attributes) if op.operands[slot] in open_ports]
        if any(open_ports[op.operands[slot]] not in found for slot in slots):
            with quietly():
                chosen = _fitting(call, interpreter.calls, slots, dynamic_size)
            for slot, array in chosen.items():
                found.setdefault(open_ports[op.operands[slot]], array)
    return found
