"""The numbers at which a program changes its behaviour. Random data never equals them, and may never come near."""

from collections.abc import Iterator

from pirc.ir import Operation, Program
from pirc.ops.registry import base_name
from pirc.ops.structure import FULL

_COMPARING = frozenset({
    "clip", "equal", "fmax", "fmin", "greater_equal", "greater_than", "heaviside", "less_equal", "less_than", "maximum",
    "minimum", "not_equal",
})  # fmt: skip
_BOUNDS = ("threshold", "t_min", "t_max", "min", "max", "delta", "padding_idx", "ignore_index")
_LARGEST = 1e6  # past this a bound stands for infinity


def thresholds(program: Program) -> set[float]:
    numbers = (number for op in program.walk() for number in _bounds(op))
    return {float(number) for number in numbers if type(number) in (int, float) and abs(number) <= _LARGEST}


def _bounds(op: Operation) -> Iterator[float]:
    family = base_name(op.name).removeprefix("pd_op.").removesuffix("_grad")
    if family in _COMPARING:
        for value in op.inputs:
            # The constant may have been cast, moved to a device, or spread over another tensor's shape.
            maker = value.op
            while maker and len(maker.inputs) == (2 if maker.name == "pd_op.full_like" else 1):
                maker = maker.inputs[-1].op
            if maker and maker.name == FULL:
                yield maker.attrs.get("value")
    elif any(f"{key}:" in op.attrs.text for key in _BOUNDS):
        yield from map(op.attrs.get, _BOUNDS)
