"""The numbers at which a program changes its behaviour. Random data never equals them, and may never come near."""

from collections.abc import Iterator, Sequence
from typing import Any

from pirc.ir import Operation, Program, Value
from pirc.ops.constants import constant_scalar
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import PARAMETERS, port_name

_ELEMENTWISE = op_names(
    "clip equal fmax fmin greater_equal greater_than heaviside less_equal less_than maximum minimum not_equal"
)
COMPARING = _ELEMENTWISE | op_names("min max cast")  # the ops by which a model may compare two sizes
_BOUNDS = ("threshold", "t_min", "t_max", "min", "max", "delta", "padding_idx", "ignore_index")
_LARGEST = 1e6  # past this a bound stands for infinity
_LARGEST_ID = 2**53
_MOST_LISTED = 16


def thresholds(programs: Sequence[Program]) -> tuple[list[float], list[float]]:
    """Return the thresholds of all the programs, and then those that some of the programs lack."""
    found = [{number for op in program.walk() for number in _thresholds(op, program)} for program in programs]
    every = set[float]().union(*found)
    return sorted(every), sorted(every - every.intersection(*found))


def _thresholds(op: Operation, program: Program) -> Iterator[float]:
    name = base_name(op.name).removesuffix("_grad")
    if name in _ELEMENTWISE:
        numbers = [number for value in op.inputs for number in _constants(value, program)]
    elif any(f"{key}:" in op.attrs.text for key in _BOUNDS):
        numbers = list(map(op.attrs.get, _BOUNDS))
    else:
        return
    largest = _LARGEST_ID if name in ("pd_op.equal", "pd_op.not_equal") else _LARGEST
    for number in (float(each) for each in numbers if type(each) in (int, float) and abs(each) <= largest):
        yield number
        yield from (each for value in op.inputs if (each := _before_scales(value, number)) != number)


def _constants(value: Value, program: Program) -> Sequence[Any]:
    # The constant may have been cast, moved to a device, or spread over another tensor's shape.
    producer = value.op
    while producer and len(producer.inputs) == (2 if producer.name == "pd_op.full_like" else 1):
        if "values" in producer.attrs:
            break
        producer = producer.inputs[-1].op
    if producer is not None and producer.name in PARAMETERS:
        weight = (program.weights or {}).get(port_name(producer))
        return weight.ravel().tolist() if weight is not None and weight.size <= _MOST_LISTED else ()
    held = producer.attrs.get("value", producer.attrs.get("values")) if producer else None
    return held[:_MOST_LISTED] if type(held) is tuple else [held]


def _before_scales(value: Value, number: float) -> float:
    """What an input must hold for the value, a few casts and scales later, to be the number."""
    producer = value.op
    while producer is not None and producer.short_name in ("cast", "scale") and producer.inputs:
        factor, bias = constant_scalar(producer.operands[-1]), producer.attrs.get("bias", 0)
        if producer.short_name == "scale" and factor and isinstance(bias, (int, float)):
            number = (
                (number - bias) / factor if producer.attrs.get("bias_after_scale", True) else number / factor - bias
            )
        producer = producer.inputs[0].op
    return number
