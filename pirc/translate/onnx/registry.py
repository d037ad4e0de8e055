"""How a function becomes the mapping of an op.

A mapping takes the graph, and then what the op's kernel takes, with a `Wire` for each tensor. It returns the op's first
results, which its caller casts to their inferred dtypes, or raises `Unmappable`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

from pirc.ir import DType, Operation
from pirc.ops.attributes import NEWER_NAMES, missing_defaults
from pirc.ops.registry import base_name, op_names
from pirc.ops.table import OpFacts
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Size, Wire, sizes_in

Mapping: TypeAlias = Callable[..., Any]
Ints: TypeAlias = Sequence[int]
# A list of sizes or axes: an attribute, a tensor, or a `vec` of tensors with one element each.
Listed: TypeAlias = Wire | Sequence[Wire] | Ints | int
_Function = TypeVar("_Function", bound=Mapping)
MAPPINGS: dict[str, Mapping] = {}
COMPLEX_MAPPINGS: dict[str, Mapping] = {}  # for when an operand is complex


def maps(names: str, into: dict[str, Mapping] = MAPPINGS) -> Callable[[_Function], _Function]:
    """Register the function as the mapping of these ops and of their inplace variants."""

    def register(function: _Function) -> _Function:
        assert into.keys().isdisjoint(op_names(names)), names
        into.update(dict.fromkeys(op_names(names), function))
        return function

    return register


def find_mapping(name: str, among: dict[str, Mapping] = MAPPINGS) -> Mapping | None:
    """Look up an op's mapping. An inplace op uses that of its plain variant."""
    return among.get(name) or among.get(base_name(name))


@cache
def _parameters(mapping: Mapping) -> list[inspect.Parameter]:
    return list(inspect.signature(mapping).parameters.values())[1:]


def keywords(mapping: Mapping, op: Operation, facts: OpFacts) -> dict[str, Any]:
    """Collect the attributes that a mapping names, with their defaults.

    An attribute is left out if this version of Paddle passes it as an operand.
    """
    parameters = _parameters(mapping)
    given = {each.name for each in parameters[: len(op.operands)] if each.kind is each.POSITIONAL_OR_KEYWORD}
    takes_all, named = any(each.kind is each.VAR_KEYWORD for each in parameters), {each.name for each in parameters}
    stated = [*missing_defaults(facts, op.attrs).items(), *op.attrs.items()]
    attributes = {NEWER_NAMES.get(key, key): value for key, value in stated}
    return {key: value for key, value in attributes.items() if (takes_all or key in named) and key not in given}


def items(listed: Listed) -> list[Size]:
    """Split a list of integers into its items. Each is a number if it is known, and otherwise a tensor."""
    if isinstance(listed, int | float):
        return [int(listed)]
    if not isinstance(listed, Wire):
        return [item for each in listed for item in items(each)]
    return [
        size if isinstance(size, int) else listed.graph.held_size(size) or listed.flat().cut(0, place, place + 1)
        for place, size in enumerate(sizes_in(listed))
    ]


def ints(listed: Listed, what: str = "axes") -> list[int]:
    """Return a list that ONNX needs before the run, or raise Unmappable if it is computed."""
    numbers = [item for item in items(listed) if isinstance(item, int)]
    if len(numbers) != len(items(listed)):
        raise Unmappable(f"its {what} are known only at run time")
    return numbers


def axis_in(listed: Listed, rank: int) -> int:
    """Return a constant axis, counted from the front."""
    return ints(listed)[0] % max(rank, 1)


def number_in(given: Wire | float | str) -> Any:
    """Return the Python number in an attribute or a constant, or None for a computed tensor."""
    if isinstance(given, Wire):
        return None if given.array is None else given.array.item()
    return float(given) if isinstance(given, str) else given


def scalar(g: Graph, given: Wire | float | str, dtype: DType) -> Wire:
    """Convert an attribute, or a tensor of one element, to a tensor without axes."""
    return given.scalar().cast(dtype) if isinstance(given, Wire) else g.constant(number_in(given), dtype)
